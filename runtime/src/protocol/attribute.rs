//! Reading, writing and calling attributes.

use std::borrow::Cow;
use std::cell::Cell;
use std::ptr;

use catnipc_abi::ids::CallShapeId;

use crate::core::program::program;
use crate::core::{delegation, error, sync};
use crate::protocol::call::{self, BoundMethod};
use crate::protocol::text;
use crate::types::structs::{Member, SumType, with_type};
use crate::{Args, Builtin, Closure, Error, Instance, Name, Result, Text, TextBuf, Value, View, concat_text};

/// What a name means on a value.
enum Found {
    /// Called without the receiver.
    Plain(Value),
    Method(Value),
    Builtin(&'static Builtin),
    /// Only Python can tell.
    Foreign,
}

/// The cached result of one search of a table of methods.
#[derive(Clone, Copy)]
struct Search {
    table: &'static [Builtin],
    name: Name,
    found: Option<&'static Builtin>,
}

/// An error suggests no name from among more than this many, since collecting them would make each miss slow.
pub(crate) const MOST_CANDIDATES: usize = 500;

const REMEMBERED_SEARCHES: usize = 256;

thread_local! {
    static SEARCHES: [Cell<Option<Search>>; REMEMBERED_SEARCHES] =
        const { [const { Cell::new(None) }; REMEMBERED_SEARCHES] };
}

/// The library's method `name` of `object`. Names are compared as text only the first time.
#[inline]
fn builtin_method(name: Name, object: &Value) -> Option<&'static Builtin> {
    let table = (program().library.methods)(object);
    if table.is_empty() {
        return None;
    }
    SEARCHES.with(|searches| {
        let slot = &searches[(table.as_ptr().addr() / align_of::<Builtin>() + name.0 as usize) % REMEMBERED_SEARCHES];
        match slot.get() {
            Some(search) if search.name == name && ptr::eq(search.table, table) => search.found,
            _ => {
                let text = name.text();
                let found = table.iter().find(|method| method.name == text);
                slot.set(Some(Search { table, name, found }));
                found
            }
        }
    })
}

#[inline(always)]
fn find(name: Name, object: &Value) -> Result<Found> {
    find_or(name, object, missing)
}

#[inline(always)]
fn find_or(name: Name, object: &Value, missing: fn(Name, &Value) -> Error) -> Result<Found> {
    if let Some(instance) = object.as_instance() {
        return with_type(instance, |kind| match kind.member(name) {
            Some(Member::Field(at)) => Ok(Found::Plain(instance.field(at as usize))),
            Some(Member::Method(at)) => Ok(Found::Method(kind.function(at).clone())),
            Some(Member::Static(at)) => Ok(Found::Plain(kind.function(at).clone())),
            None => Err(missing(name, object)),
        });
    }
    builtin_method(name, object)
        .map_or_else(|| find_unlisted(name, object, missing), |method| Ok(Found::Builtin(method)))
}

fn find_unlisted(name: Name, object: &Value, missing: fn(Name, &Value) -> Error) -> Result<Found> {
    let own = match object.view() {
        View::Variant(variant) => {
            return SumType::method_of(variant, name).map(Found::Method).ok_or_else(|| missing(name, object));
        }
        View::Object(contents) if contents.foreign().is_some() => return Ok(Found::Foreign),
        View::Object(contents) => contents.attribute(object, name),
        _ => None,
    };
    if own.is_none()
        && let Some(inherited) = builtin_method(name, object.plain())
    {
        return Ok(Found::Builtin(inherited));
    }
    let found =
        own.or_else(|| (program().library.attribute)(object, name)).or_else(|| delegation::attribute(object, name));
    found.unwrap_or_else(|| Err(missing(name, object))).map(Found::Plain)
}

#[cold]
pub fn missing(name: Name, object: &Value) -> Error {
    let lack = match object.view() {
        View::Instance(_) => format!("'{}' has no attribute '", text::type_name(object)),
        View::Variant(_) => format!("'{object:?}' has no attribute '"),
        _ => format!("'{}' object has no attribute '", text::type_name(object)),
    };
    let error = Error::attribute(concat_text![lack, name.exact(), "'"]);
    if object.as_object().is_some_and(|contents| contents.added_attributes() > MOST_CANDIDATES) {
        return error;
    }
    error.among(
        name.text(),
        unsorted_names(object).into_iter().map(|known| match known {
            Cow::Borrowed(known) => known.escaped(),
            Cow::Owned(known) => known.escaped().into_owned().into(),
        }),
    )
}

/// `object.name`.
pub fn get(name: Name, object: &Value) -> Result<Value> {
    match object.as_object().and_then(|contents| contents.field(name)) {
        Some(value) => Ok(value.clone()),
        None => get_or(name, object, missing),
    }
}

/// `object.name`, or `None` in place of an `AttributeError`, whose message it does not build.
pub fn try_get(name: Name, object: &Value) -> Result<Option<Value>> {
    match get_or(name, object, |_, _| Error::attribute("")) {
        Err(error) if error.is(&error::ATTRIBUTE_ERROR) => Ok(None),
        found => found.map(Some),
    }
}

#[inline(always)]
fn get_or(name: Name, object: &Value, missing: fn(Name, &Value) -> Error) -> Result<Value> {
    let function = match find_or(name, object, missing)? {
        Found::Plain(value) => return Ok(value),
        Found::Method(function) => function,
        Found::Builtin(method) => Value::object(method),
        Found::Foreign => {
            let own = object.as_object().and_then(|contents| contents.attribute(object, name));
            return own.unwrap_or_else(|| Err(missing(name, object)));
        }
    };
    Ok(Value::object(BoundMethod { receiver: object.clone(), function }))
}

/// `object.name = value`.
pub fn set(name: Name, object: &Value, value: &Value) -> Result<()> {
    object.write_barrier();
    if let Some(instance) = object.as_instance() {
        return set_field(name, instance, value);
    }
    let stored = object.as_object().and_then(|contents| contents.set_attribute(name, value));
    stored.or_else(|| delegation::set_attribute(object, name, value)).unwrap_or_else(|| Err(read_only(name, object)))
}

fn set_field(name: Name, instance: &Instance, value: &Value) -> Result<()> {
    with_type(instance, |kind| match kind.member(name) {
        Some(Member::Field(_)) if instance.is_frozen() => Err(Error::type_error(format!(
            "cannot mutate '{}' after it has been hashed (used as dict/set key)",
            kind.name
        ))),
        Some(Member::Field(at)) => kind.check_field(at as usize, value).map(|value| instance.store(at as usize, value)),
        _ => Err(Error::attribute(format!("'{}' has no field '{name}'", kind.name))
            .among(name.text(), kind.member_names().map(Name::text))),
    })
}

/// The error for changing an attribute of a value that allows none to be changed.
#[cold]
pub fn read_only(name: Name, object: &Value) -> Error {
    let kind = text::type_name(object);
    Error::attribute(match find(name, object) {
        Ok(Found::Plain(_)) => format!("attribute '{name}' of '{kind}' objects is not writable"),
        Ok(_) => format!("'{kind}' object attribute '{name}' is read-only"),
        Err(_) => format!("'{kind}' object has no attribute '{name}' and no __dict__ for setting new attributes"),
    })
}

/// `receiver.name(...)`, where the receiver is the first of `args`.
#[inline]
pub fn call_method(name: Name, args: Args) -> Result<Value> {
    call_found(name, find(name, &args.positional[0])?, args)
}

#[inline(always)]
fn call_found(name: Name, found: Found, args: Args) -> Result<Value> {
    match found {
        Found::Builtin(method) => {
            sync::before_method(method, &args.positional[0]);
            method.invoke(args)
        }
        Found::Method(function) => call::call(&function, args),
        Found::Foreign => {
            let (receiver, positional) = args.positional.split_first().expect("a method has a receiver");
            let foreign = crate::protocol::foreign::of(receiver).expect("it has just been found to be Python's");
            foreign.call_method(name, Args { positional, keywords: args.keywords })
        }
        Found::Plain(callee) => {
            call::call(&callee, Args { positional: &args.positional[1..], keywords: args.keywords })
        }
    }
}

#[inline]
fn method_call(shape: CallShapeId, arguments: &[Value]) -> (Name, Args<'_>) {
    let shape = call::shape(shape);
    (
        shape.method.expect("the shape of a method call names the method"),
        Args::with_keywords(arguments, &shape.keywords),
    )
}

pub(crate) fn call_method_shaped(shape: CallShapeId, arguments: &[Value]) -> Result<Value> {
    let (name, args) = method_call(shape, arguments);
    call_method(name, args)
}

/// Calls the method that has a known place in a known table. The table's number is above the low 16 bits.
#[inline]
pub(crate) fn call_listed_method(place: u32, arguments: &[Value]) -> Result<Value> {
    let method = &(program().library.method_table)(place as usize >> u16::BITS)[usize::from(place as u16)];
    sync::before_method(method, &arguments[0]);
    method.invoke(Args::new(arguments))
}

/// Like `call_method_shaped`, but a closure is only staged: see [`call::stage`].
pub(crate) fn stage_method_shaped(shape: CallShapeId, arguments: &[Value]) -> Result<Value> {
    let (name, args) = method_call(shape, arguments);
    match find(name, &arguments[0])? {
        Found::Method(function) => call::stage(&function, args),
        Found::Plain(callee) => call::stage(&callee, Args { positional: &arguments[1..], keywords: args.keywords }),
        found => call_found(name, found, args),
    }
}

/// How far [`start_method_call`] went.
pub enum Started {
    /// The result. It is unset if the method is a closure whose arguments needed binding, which is left as a tail call.
    Done(Value),
    /// The method is this closure, whose parameters are the arguments as they stand. It has not run.
    Closure(Value),
}

/// Like `call_method_shaped`, for a back end that enters closures itself.
#[inline]
pub fn start_method_call(shape: CallShapeId, arguments: &[Value]) -> Result<Started> {
    let (name, args) = method_call(shape, arguments);
    let fits = |closure: &Closure| args.keywords.is_empty() && closure.takes_exactly(arguments.len());
    match find(name, &arguments[0])? {
        Found::Method(function) if function.as_closure().is_some_and(fits) => Ok(Started::Closure(function)),
        Found::Method(ref function) if let Some(closure) = function.as_closure() => {
            crate::core::call::leave_tail_call(closure, args, None);
            Ok(Started::Done(Value::UNSET))
        }
        found => call_found(name, found, args).map(Started::Done),
    }
}

fn unsorted_names(object: &Value) -> Vec<Cow<'static, Text>> {
    let text = |name: Name| Cow::from(name.exact());
    let mut names: Vec<_> = match object.view() {
        View::Instance(instance) => with_type(instance, |kind| kind.member_names().map(text).collect()),
        View::Variant(variant) => SumType::method_names_of(variant).map(text).collect(),
        View::Object(contents) => contents.attribute_names().into_iter().map(Cow::from).collect(),
        _ => Vec::new(),
    };
    let tables = [object, object.plain()].map(program().library.methods);
    names.extend(tables.into_iter().flatten().map(|method| Text::new(method.name).into()));
    names
}

/// The sorted names of the methods of `object`, and of the attributes that it lists.
pub fn names(object: &Value) -> Vec<TextBuf> {
    let mut names: Vec<_> = unsorted_names(object).into_iter().map(Cow::into_owned).collect();
    names.sort_unstable();
    names.dedup();
    names
}
