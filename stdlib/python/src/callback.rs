//! Python calls Catnip: functions, and the operations behind the proxies of other values.

use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_abi::value_type::Type;
use catnipc_builtins::filesystem::environment;
use catnipc_runtime::core::error::RECURSION_ERROR;
use catnipc_runtime::core::interrupt::alarm;
use catnipc_runtime::core::sync;
use catnipc_runtime::host::console::finish;
use catnipc_runtime::host::{run, standard};
use catnipc_runtime::protocol::call::{self, Arguments, BoundMethod};
use catnipc_runtime::protocol::compare::{self, contains, truth};
use catnipc_runtime::protocol::format::format_field;
use catnipc_runtime::protocol::hash::of_path;
use catnipc_runtime::protocol::index::{get_item, length, set_item};
use catnipc_runtime::protocol::iter::{self, iterator, reversed};
use catnipc_runtime::protocol::text::{repr, to_string};
use catnipc_runtime::protocol::{arith, attribute, foreign, hash};
use catnipc_runtime::types::dict::DictView;
use catnipc_runtime::types::structs;
use catnipc_runtime::{Args, Builtin, Error, Keywords, List, Name, Rest, Result, Text, Value, builtins};

use super::ffi::{Gil, Py, Raised};
use super::functions::{own_method, parameters, provenance};
use super::state::{random_imported, zone_changed};
use super::streams::{original_stream, reconfigure_stream};
use super::to_catnip::to_catnip;
use super::to_python::to_python;
use super::{errors, hand_over, handles, interpreter};
use crate::lock_order;

/// Calls the function of a handle. The last of `arguments` are the values of the keywords `names`.
#[inline]
pub fn call(gil: Gil, handle: usize, arguments: &[Py], names: &[Py]) -> std::result::Result<Py, Raised> {
    lock_order::enter(gil, |gil| convert_and_call(gil, handle, arguments, names).map_err(|error| fail(gil, &error)))
}

#[cold]
fn fail(gil: Gil, error: &Error) -> Raised {
    if error.is(&RECURSION_ERROR) {
        // Python goes on, and would keep the memory that the recursion took.
        run::release_unused_stack();
    }
    errors::to_python(gil, error)
}

#[inline]
fn convert_and_call(gil: Gil, handle: usize, arguments: &[Py], names: &[Py]) -> Result<Py> {
    standard::note_peer_ran();
    let function = handles::get(handle)?;
    let (mut values, mut keywords) = (Arguments::new(), Vec::new());
    for argument in arguments {
        values.push(to_catnip(gil, argument)?);
    }
    for name in names {
        keywords.push(Name::of_text(&gil.as_text(name)?));
    }
    if interpreter::is_embedded() {
        // The call may loop until another thread has run. A module leaves its host's threads as they are.
        alarm::set();
    }
    let outcome = gil.lent(|| call_for_python(&function, Args::with_keywords(&values, &keywords)));
    let result = outcome.and_then(|result| to_python(gil, &result));
    drop((function, values));
    hand_over(gil).and(result)
}

pub const ANY_OR_UNSET: Type = Type::ANY.or(Type::UNSET);

/// The functions that the proxies call. An unset result stands for `NotImplemented`, or for the end of an iterator.
pub static NATIVES: &[Builtin] = builtins![
    invoke as "call"(callee, arguments; ; keywords),
    getattr(object, name),
    setattr(object, name, value),
    dir(object),
    repr(object),
    to_string as "str"(object),
    format_field as "format"(object, spec),
    hash_of as "hash"(object),
    truth(object),
    binary(symbol, left, right) [program_state, returns(ANY_OR_UNSET)],
    comparison as "compare"(symbol, left, right) [program_state, returns(ANY_OR_UNSET)],
    unary(symbol, operand) [program_state, returns(ANY_OR_UNSET)],
    contains(container, item),
    length(object),
    get_item(container, key),
    set_item(container, key, item),
    iterator(iterable),
    next(iterator) [changes(iterator), program_state, returns(ANY_OR_UNSET)],
    reversed(sequence),
    has_instance(class, object),
    parameters(function),
    provenance(function),
    viewed_item(view, key),
    viewed_keys(view),
    own_method(wrapper, name),
    shallow_copy(instance),
    record_variable(name, value),
    record_digit_limit(limit),
    original_stream(number),
    reconfigure_stream(number; ; keywords),
    random_imported(),
    zone_changed(),
    of_path as "hash_of_path"(text),
    finish(),
];

fn invoke(callee: &Value, Rest(positional): Rest, keywords: Keywords) -> Result<Value> {
    call_for_python(callee, Args { positional, keywords })
}

/// A worker's call of the library goes ahead during another's update, since Python may be holding a lock that the other
/// needs, as `logging` does while it writes. A call of the program's own code waits.
#[inline(always)]
fn call_for_python(callee: &Value, args: Args) -> Result<Value> {
    let is_of_library =
        || callee.downcast::<BoundMethod>().map_or(callee, |bound| &bound.function).downcast::<&Builtin>().is_some();
    if sync::is_in_section() && !is_of_library() {
        return sync::between_updates(|| call::call(callee, args));
    }
    call::call(callee, args)
}

fn getattr(object: &Value, name: &Text) -> Result<Value> {
    attribute::get(Name::of_text(name), object)
}

fn setattr(object: &Value, name: &Text, value: &Value) -> Result<()> {
    attribute::set(Name::of_text(name), object, value)
}

fn dir(object: &Value) -> Value {
    List::of(attribute::names(object).into_iter().map(Value::from))
}

fn record_variable(name: &Text, value: &Value) -> Result<()> {
    environment::record(&name.to_os()?, value.as_text().map(Text::to_os).transpose()?.as_deref())
}

fn record_digit_limit(limit: i64) {
    catnipc_runtime::types::number::digit_limit::record(limit as usize);
}

fn hash_of(object: &Value) -> Result<i64> {
    hash::hash(object)
}

/// A Python operand is not asked, since Python is already doing that.
fn binary(symbol: &str, left: &Value, right: &Value) -> Result<Value> {
    let op = BinaryOp::ALL.into_iter().find(|op| op.symbol() == symbol);
    let ask = |op, own: &Value| own.as_object().filter(|object| object.foreign().is_none())?.binary(op, left, right);
    let result =
        op.and_then(|op| structs::binary(op, left, right).or_else(|| ask(op, left)).or_else(|| ask(op, right)));
    result.unwrap_or(Ok(Value::UNSET))
}

fn comparison(symbol: &str, left: &Value, right: &Value) -> Result<Value> {
    let op = CompareOp::ALL.into_iter().find(|op| op.symbol() == symbol);
    let result = op.and_then(|op| match foreign::of(right) {
        Some(_) => structs::compare(op, left, right),
        None => Some(compare::compare(op, left, right)),
    });
    result.unwrap_or(Ok(Value::UNSET))
}

fn unary(symbol: &str, operand: &Value) -> Result<Value> {
    UnaryOp::ALL.into_iter().find(|op| op.symbol() == symbol).map_or(Ok(Value::UNSET), |op| arith::unary(op, operand))
}

fn has_instance(class: &Value, object: &Value) -> Result<bool> {
    catnipc_builtins::globals::is_own_instance(object, class)
}

fn next(iterator: &Value) -> Result<Value> {
    Ok(iter::next(iterator)?.unwrap_or(Value::UNSET))
}

fn viewed_item(view: &DictView, key: &Value) -> Result<Value> {
    get_item(view.dict(), key)
}

fn viewed_keys(view: &DictView) -> Result<Value> {
    iterator(view.dict())
}

fn shallow_copy(instance: &Value) -> Option<Value> {
    instance.as_instance().map(structs::shallow_copy)
}
