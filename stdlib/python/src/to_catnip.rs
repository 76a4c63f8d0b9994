//! Python objects as Catnip values.

use std::sync::{Arc, Mutex, PoisonError};

use catnipc_runtime::core::context::check_stack;
use catnipc_runtime::protocol::{call, index, module};
use catnipc_runtime::types::bytes::{self, ByteArray};
use catnipc_runtime::types::decimal::Decimal;
use catnipc_runtime::types::range::Range;
use catnipc_runtime::types::set::Set;
use catnipc_runtime::types::{complex, dict, number};
use catnipc_runtime::{Args, List, Name, Result, Tuple, Value};
use dashu_int::IBig;
use foldhash::HashMap;

use super::copies::Copies;
use super::ffi::{Exact, Gil, Py};
use super::glue::{ask, glue};
use super::object::PythonObject;
use super::{handles, synchronised, wrappers};

/// A program may make classes without end, and each one that is remembered stays alive.
const MOST_KINDS: usize = 1024;

/// What `classify`, in the glue, says of a type.
pub struct Kind {
    /// Kept so that its address is not used again.
    _class: Py,
    treatment: Treatment,
    pub name: String,
    pub type_of: String,
    pub is_callable: bool,
    pub is_iterator: bool,
    pub is_iterable: bool,
    pub is_sized: bool,
    pub is_module: bool,
    pub is_exception: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    /// It stands for a Catnip value, whose capsule is this attribute.
    Proxy(&'static str),
    /// It derives from a type that converts, and loses the rest.
    Plain,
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
        static KINDS: Mutex<Option<HashMap<usize, Arc<Kind>>>> = Mutex::new(None);
        let lock = || KINDS.lock().unwrap_or_else(PoisonError::into_inner);
        let class = gil.type_of(object);
        if let Some(kind) = lock().as_ref().and_then(|kinds| kinds.get(&class.address())) {
            return Ok(kind.clone());
        }
        let kind = Arc::new(Kind::classify(gil, object, gil.share(&class))?);
        let forgotten = lock().take_if(|kinds| kinds.len() >= MOST_KINDS);
        drop(forgotten);
        Ok(lock().get_or_insert_default().entry(class.address()).or_insert_with(|| kind.clone()).clone())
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
                "plain" => Treatment::Plain,
                "set" => Treatment::Set,
                "frozenset" => Treatment::FrozenSet,
                "bytearray" => Treatment::ByteArray,
                "decimal" => Treatment::Decimal,
                "rebuilt" => Treatment::Rebuilt,
                "tuple" => Treatment::Tuple,
                _ => Treatment::Kept,
            },
            _class: class,
            name: name?.into(),
            type_of: type_of?.into(),
            is_callable: has("callable"),
            is_iterator: has("iterator"),
            is_iterable: has("iterable"),
            is_sized: has("sized"),
            is_module: has("module"),
            is_exception: has("exception"),
        })
    }
}

impl Copies {
    #[inline]
    #[allow(clippy::wrong_self_convention)]
    pub fn to_catnip(&mut self, gil: Gil, object: &Py) -> Result<Value> {
        Ok(match gil.exact(object) {
            Exact::Int if let Some(n) = gil.as_int(object) => n.into(),
            Exact::Float => gil.as_float(object).into(),
            Exact::Str => gil.as_text(object)?.into(),
            Exact::Bool(truth) => truth.into(),
            Exact::None => Value::NONE,
            exact => self.compound_to_catnip(gil, object, exact)?,
        })
    }

    pub fn all_to_catnip(&mut self, gil: Gil, objects: &[Py]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(objects.len());
        for object in objects {
            values.push(self.to_catnip(gil, object)?);
        }
        Ok(values)
    }

    fn compound_to_catnip(&mut self, gil: Gil, object: &Py, exact: Exact) -> Result<Value> {
        if let Some(value) = self.value_of(object).cloned().or_else(|| synchronised::value_of(object)) {
            return Ok(value);
        }
        check_stack()?;
        Ok(match exact {
            Exact::Int => IBig::from_le_bytes(gil.as_bytes(&ask(gil, "int_to_bytes", [object])?)?).into(),
            Exact::Bytes => bytes::from_slice(gil.as_bytes(object)?),
            Exact::List => self.copy_to_catnip(gil, object, List::new())?,
            Exact::Dict => self.copy_to_catnip(gil, object, dict::new())?,
            Exact::Tuple => self.tuple_to_catnip(gil, object)?,
            _ if object.address() == glue().absent.address() => Value::UNSET,
            _ if let Some(handle) = gil.function_handle(object) => handles::get(handle)?,
            _ if let Some(value) = wrappers::find(object) => value,
            _ => self.object_to_catnip(gil, object)?,
        })
    }

    fn tuple_to_catnip(&mut self, gil: Gil, tuple: &Py) -> Result<Value> {
        self.all_to_catnip(gil, &gil.items(tuple)).map(Tuple::from_vec)
    }

    fn object_to_catnip(&mut self, gil: Gil, object: &Py) -> Result<Value> {
        let kind = Kind::of(gil, object)?;
        Ok(match kind.treatment {
            Treatment::Proxy(attribute) => handles::get(gil.capsule_handle(&gil.attribute(object, attribute)?)?)?,
            Treatment::Plain => self.to_catnip(gil, &ask(gil, "plain", [object])?)?,
            Treatment::Set => self.copy_to_catnip(gil, object, Set::new(false).into())?,
            Treatment::ByteArray => self.copy_to_catnip(gil, object, ByteArray::of(Vec::new()))?,
            Treatment::FrozenSet => {
                Set::of(&self.tuple_to_catnip(gil, &ask(gil, "contents", [object])?)?, true)?.into()
            }
            Treatment::Decimal => Decimal::parse(gil.as_str(&ask(gil, "str", [object])?)?)?.into(),
            Treatment::Rebuilt if let Some(value) = self.rebuild(gil, object)? => value,
            Treatment::Tuple => PythonObject::value(gil.share(object), kind, Some(self.tuple_to_catnip(gil, object)?)),
            Treatment::Rebuilt | Treatment::Kept => PythonObject::value(gil.share(object), kind, None),
        })
    }

    /// An equal value of the library's own type. A program that has not imported that type has no use for it.
    fn rebuild(&mut self, gil: Gil, object: &Py) -> Result<Option<Value>> {
        let [module, name, arguments] = &gil.items(&ask(gil, "recipe", [object])?)[..] else { return Ok(None) };
        let arguments = self.all_to_catnip(gil, &gil.items(arguments))?;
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
}
