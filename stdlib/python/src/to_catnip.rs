//! Python objects as Catnip values.

use std::sync::Arc;

use catnipc_runtime::core::context::check_stack;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::{call, index, module};
use catnipc_runtime::types::bytes::{self, ByteArray};
use catnipc_runtime::types::decimal::Decimal;
use catnipc_runtime::types::range::Range;
use catnipc_runtime::types::set::Set;
use catnipc_runtime::types::{complex, dict, number};
use catnipc_runtime::{Args, List, Name, Result, Tuple, Value, program_local};
use dashu_int::IBig;
use foldhash::HashMap;

use super::ffi::{Exact, Gil, Py};
use super::glue::{ask, glue};
use super::object::PythonObject;
use super::twins::{self, Link};
use super::{classes, functions, handles, moving, retained, strings};

/// A program may make classes without end, and each one that is remembered stays alive.
const MOST_KINDS: usize = 1024;

program_local! {
    /// By the address of the type.
    static KINDS: SharedRefCell<HashMap<usize, Arc<Kind>>> = SharedRefCell::default();
}

/// What `classify`, in the glue, says of a type.
pub struct Kind {
    /// It is kept, so its address is not used again.
    pub class: Py,
    treatment: Treatment,
    pub name: String,
    pub type_of: String,
    pub is_callable: bool,
    pub is_iterator: bool,
    pub is_iterable: bool,
    pub is_sized: bool,
    pub is_module: bool,
    pub is_exception: bool,
    /// Whether the truth, the hash and the comparisons of an object are those of its base.
    pub equals_base: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    /// It stands for a Catnip value, whose capsule is this attribute.
    Proxy(&'static str),
    /// It stays a Python object, which serves as the number, the string or the bytes that its type derives from.
    Derived,
    /// It is `numpy.float64` or `numpy.str_`, whose objects are only their base, and are made anew when they cross.
    Scalar,
    /// It is `type`.
    Class,
    /// It is the type of bound methods.
    Method,
    Set,
    FrozenSet,
    ByteArray,
    Decimal,
    /// The library has the same type.
    Rebuilt,
    /// It stays a Python object, which serves as a tuple too.
    Tuple,
    Kept,
}

impl Kind {
    fn of(gil: Gil, object: &Py) -> Result<Arc<Kind>> {
        let class = gil.type_of(object);
        if let Some(kind) = KINDS.borrow().get(&class.address()) {
            return Ok(kind.clone());
        }
        let kind = Arc::new(Kind::classify(gil, object, gil.share(&class))?);
        let is_full = KINDS.borrow().len() >= MOST_KINDS;
        let _forgotten = is_full.then(|| KINDS.take());
        Ok(KINDS.borrow_mut().entry(class.address()).or_insert_with(|| kind.clone()).clone())
    }

    fn classify(gil: Gil, object: &Py, class: Py) -> Result<Kind> {
        let answer = gil.items(&ask(gil, "classify", [&class])?);
        let [treatment, name, type_of, abilities] = [0, 1, 2, 3].map(|at| gil.as_str(&answer[at]));
        let abilities = abilities?;
        let has = |ability| abilities.split(' ').any(|each| each == ability);
        Ok(Kind {
            treatment: match treatment? {
                _ if gil.is_instance(object, glue().get("Proxy")) => Treatment::Proxy("_catnip"),
                _ if gil.is_instance(object, glue().get("StructClass")) => Treatment::Proxy("_catnip_type"),
                "derived" => Treatment::Derived,
                "scalar" => Treatment::Scalar,
                "class" => Treatment::Class,
                "method" => Treatment::Method,
                "set" => Treatment::Set,
                "frozenset" => Treatment::FrozenSet,
                "bytearray" => Treatment::ByteArray,
                "decimal" => Treatment::Decimal,
                "rebuilt" => Treatment::Rebuilt,
                "tuple" => Treatment::Tuple,
                _ => Treatment::Kept,
            },
            class,
            name: name?.into(),
            type_of: type_of?.into(),
            is_callable: has("callable"),
            is_iterator: has("iterator"),
            is_iterable: has("iterable"),
            is_sized: has("sized"),
            is_module: has("module"),
            is_exception: has("exception"),
            equals_base: has("equals_base"),
        })
    }

    pub fn is_scalar(&self) -> bool {
        self.treatment == Treatment::Scalar
    }
}

/// What becomes of the container whose items are being converted.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Lasting,
    /// It is about to be freed, and with it each item that nothing else holds.
    Dying,
}

/// Converts an object that Python may go on using.
#[inline]
pub fn to_catnip(gil: Gil, object: &Py) -> Result<Value> {
    convert(gil, object, true)
}

/// Converts a result, which needs to be no twin if nothing else holds it.
#[inline]
pub fn adopt(gil: Gil, object: Py) -> Result<Value> {
    let is_kept = gil.references(&object) > 1;
    // A set seldom takes its items back, so one that Python is done with is copied at once.
    if !is_kept && gil.is_plain_set(&object) {
        copy_of_set(gil, &object, false)
    } else {
        convert(gil, &object, is_kept)
    }
}

fn copy_of_set(gil: Gil, set: &Py, is_frozen: bool) -> Result<Value> {
    Set::of(&tuple_to_catnip(gil, &gil.to_tuple(set)?, Owner::Lasting)?, is_frozen).map(Value::from)
}

/// Converts what [`Gil::items`] has given.
pub fn all(gil: Gil, items: &[Py], owner: Owner) -> Result<Vec<Value>> {
    let mut values = Vec::with_capacity(items.len());
    for item in items {
        values.push(convert(gil, item, owner == Owner::Lasting || gil.references(item) > 2)?);
    }
    Ok(values)
}

/// `is_kept` tells whether the object may be met again, when it must give the same value.
#[inline]
fn convert(gil: Gil, object: &Py, is_kept: bool) -> Result<Value> {
    Ok(match gil.exact(object) {
        Exact::Int if let Some(n) = gil.as_int(object) => n.into(),
        Exact::Float => gil.as_float(object).into(),
        Exact::Str => strings::to_catnip(gil, object, is_kept)?,
        Exact::Bool(truth) => truth.into(),
        Exact::None => Value::NONE,
        _ if is_kept && let Some(value) = twins::value_of(gil, object) => value,
        exact => compound_to_catnip(gil, object, exact, is_kept)?,
    })
}

fn compound_to_catnip(gil: Gil, object: &Py, exact: Exact, is_kept: bool) -> Result<Value> {
    check_stack()?;
    let owner = if is_kept { Owner::Lasting } else { Owner::Dying };
    let value = match exact {
        Exact::Int => return Ok(IBig::from_le_bytes(gil.as_bytes(&ask(gil, "int_to_bytes", [object])?)?).into()),
        Exact::Bytes => bytes::from_slice(gil.as_bytes(object)?),
        Exact::List => return Ok(moving::forward_to(gil, object, List::new())),
        Exact::Dict => return Ok(moving::forward_to(gil, object, dict::new())),
        Exact::Tuple => tuple_to_catnip(gil, object, owner)?,
        _ if object.address() == glue().absent.address() => return Ok(Value::UNSET),
        // A proxy that only this reference holds.
        _ if !is_kept && let Some(value) = twins::value_of(gil, object) => return Ok(value),
        _ if let Some(handle) = gil.function_handle(object) => return handles::get(handle),
        _ => return object_to_catnip(gil, object, owner),
    };
    Ok(with_twin(gil, object, value, owner))
}

/// Makes an object that lasts the twin of the equal value that was made from it.
fn with_twin(gil: Gil, object: &Py, value: Value, owner: Owner) -> Value {
    if owner == Owner::Lasting {
        twins::add(gil, &value, object, Link::BothWays);
        retained::note_copy(gil, &value, object);
    }
    value
}

fn with_base(gil: Gil, object: &Py, kind: Arc<Kind>, base: Value, owner: Owner) -> Value {
    let value = PythonObject::value(gil, object, kind, Some(base));
    if owner == Owner::Lasting {
        retained::note_copy(gil, &value, object);
    }
    value
}

fn tuple_to_catnip(gil: Gil, tuple: &Py, owner: Owner) -> Result<Value> {
    all(gil, &gil.items(tuple), owner).map(Tuple::from_vec)
}

fn object_to_catnip(gil: Gil, object: &Py, owner: Owner) -> Result<Value> {
    let kind = Kind::of(gil, object)?;
    let equal = match kind.treatment {
        Treatment::Proxy(attribute) => return handles::get(gil.capsule_handle(&gil.attribute(object, attribute)?)?),
        Treatment::Derived => {
            let base = adopt(gil, ask(gil, "plain", [object])?)?;
            return Ok(with_base(gil, object, kind, base, owner));
        }
        Treatment::Scalar => match gil.float_within(object) {
            Some(x) => PythonObject::scalar(kind, x.into()),
            None => PythonObject::scalar(kind, gil.as_text(object)?.into()),
        },
        Treatment::Class if let Some(class) = classes::own(gil, object)? => return Ok(class),
        Treatment::Method if let Some(method) = functions::own_bound_method(gil, object)? => method,
        Treatment::Set => return Ok(moving::forward_to(gil, object, Set::new(false).into())),
        Treatment::ByteArray => return Ok(moving::forward_to(gil, object, ByteArray::of(Vec::new()))),
        Treatment::FrozenSet => copy_of_set(gil, object, true)?,
        Treatment::Decimal => Decimal::parse(gil.as_str(&ask(gil, "str", [object])?)?)?.into(),
        Treatment::Rebuilt if let Some(value) = rebuild(gil, object)? => value,
        Treatment::Tuple => {
            let items = tuple_to_catnip(gil, object, Owner::Lasting)?;
            return Ok(with_base(gil, object, kind, items, owner));
        }
        Treatment::Rebuilt | Treatment::Class | Treatment::Method | Treatment::Kept => {
            return Ok(PythonObject::value(gil, object, kind, None));
        }
    };
    Ok(with_twin(gil, object, equal, owner))
}

/// An equal value of the library's own type. A program that has not imported that type has no use for it.
fn rebuild(gil: Gil, object: &Py) -> Result<Option<Value>> {
    let [module, name, arguments] = &gil.items(&ask(gil, "recipe", [object])?)[..] else { return Ok(None) };
    let arguments = all(gil, &gil.items(arguments), Owner::Lasting)?;
    Ok(Some(match (gil.as_str(name)?, &arguments[..]) {
        ("complex", [real, imag]) => complex::from_parts(number::to_f64(real)?, number::to_f64(imag)?),
        ("range", [start, stop, step]) => Value::object(Range::new(start, stop, step)?),
        ("slice", [start, stop, step]) => index::make_slice(start, stop, step),
        (name, _) => match module::imported_library(gil.as_str(module)?) {
            Some(module) => call::call(&module::import_name(Name::of(name), &module)?, Args::new(&arguments))?,
            None => return Ok(None),
        },
    }))
}
