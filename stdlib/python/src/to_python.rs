//! Catnip values as Python objects.

use catnipc_abi::layout::{TAG_BITS, TypeId};
use catnipc_abi::metadata::FunctionInfo;
use catnipc_builtins::filesystem::environment;
use catnipc_builtins::type_object::TypeObject;
use catnipc_runtime::core::context::check_stack;
use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::protocol::call::{self, BoundMethod};
use catnipc_runtime::protocol::{attribute, index, iter, text};
use catnipc_runtime::types::bytes::{self, ByteArray};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::exception;
use catnipc_runtime::types::set::Set;
use catnipc_runtime::types::structs::{self, StructType};
use catnipc_runtime::{Builtin, Name, Result, Value, View};

use super::copies::Copies;
use super::ffi::{Gil, Py};
use super::glue::{ask, glue, texts};
use super::object::PythonObject;
use super::{handles, synchronised};

impl Copies {
    #[inline]
    #[allow(clippy::wrong_self_convention)]
    pub fn to_python(&mut self, gil: Gil, value: &Value) -> Result<Py> {
        Ok(match value.view() {
            View::Int(n) => gil.int(n)?,
            View::Float(x) => gil.float(x)?,
            View::Bool(truth) => gil.bool(truth),
            View::Str(text) => gil.text(text.as_text())?,
            View::None if value.is_unset() => gil.share(&glue().absent),
            View::None => gil.none(),
            _ => self.compound_to_python(gil, value)?,
        })
    }

    pub fn all_to_python(&mut self, gil: Gil, values: &[Value]) -> Result<Vec<Py>> {
        let mut objects = Vec::with_capacity(values.len());
        for value in values {
            objects.push(self.to_python(gil, value)?);
        }
        Ok(objects)
    }

    fn compound_to_python(&mut self, gil: Gil, value: &Value) -> Result<Py> {
        if let Some(object) = value.downcast::<PythonObject>() {
            return object.object(gil);
        }
        if let Some(object) =
            self.object_of(value).map(|object| gil.share(object)).or_else(|| synchronised::object_of(gil, value))
        {
            return Ok(object);
        }
        check_stack()?;
        Ok(match value.view() {
            View::List(_) => self.copy_to_python(gil, value, gil.list()?)?,
            View::Tuple(items) => gil.tuple(&self.all_to_python(gil, items)?)?,
            View::Big(n) => ask(gil, "int_from_bytes", [&gil.bytes(&n.to_le_bytes())?])?,
            View::Instance(instance) => {
                ask(gil, "instance", [&struct_class(gil, &structs::type_of(instance))?, &capsule(gil, value)?])?
            }
            View::Variant(number) => ask(
                gil,
                "variant",
                [&gil.int(number.into())?, &gil.str(text::type_name(value))?, &capsule(gil, value)?],
            )?,
            _ if value.type_id() == TypeId::DICT => self.copy_to_python(gil, value, gil.dict()?)?,
            _ if let Some(function) = function(gil, value) => function?,
            _ => self.object_to_python(gil, value)?,
        })
    }

    fn object_to_python(&mut self, gil: Gil, value: &Value) -> Result<Py> {
        let name = gil.str(text::type_name(value))?;
        Ok(if let Some(data) = bytes::as_bytes(value) {
            gil.bytes(data)?
        } else if value.as_object().is_some_and(|object| object.type_name() == environment::TYPE_NAME) {
            let name = if value.plain().is(&environment::variables()) { "os.environ" } else { "os.environb" };
            ask(gil, "library_member", [&gil.str(name)?])?
        } else if let Some(recipe) = value.as_object().and_then(|object| object.counterpart(value)) {
            let Recipe { function, arguments } = recipe?;
            gil.call(&super::glue::function(gil, function)?, &self.all_to_python(gil, &arguments)?, None)?
        } else if let Some(set) = value.downcast::<Set>().filter(|set| set.is_frozen()) {
            ask(gil, "frozenset", [&gil.tuple(&self.all_to_python(gil, &set.iter().collect::<Vec<_>>())?)?])?
        } else if value.downcast::<Set>().is_some()
            || value.downcast::<ByteArray>().is_some()
            || value.plain().downcast::<Dict>().is_some()
        {
            let factory = attribute::get(Name::of("default_factory"), value).unwrap_or_default();
            let empty = ask(gil, "empty", [&name, &self.to_python(gil, &factory)?])?;
            self.copy_to_python(gil, value, empty)?
        } else if let Some(items) = value.plain().as_tuple()
            && let Ok(fields) = attribute::get(Name::of("_fields"), value)
        {
            let (fields, items) = (self.to_python(gil, &fields)?, gil.tuple(&self.all_to_python(gil, items)?)?);
            ask(gil, "named_tuple", [&name, &fields, &items])?
        } else if value.downcast::<StructType>().is_some() {
            ask(gil, "struct_type", [&struct_class(gil, value)?])?
        } else if let Some(class) = exception::as_class(value) {
            ask(gil, "exception_class", [&texts(gil, class.lineage().map(|class| class.name))?])?
        } else if let Some(class) = exception::class_of(value) {
            let arguments = self.to_python(gil, &attribute::get(Name::of("args"), value)?)?;
            ask(gil, "exception", [&texts(gil, class.lineage().map(|class| class.name))?, &arguments])?
        } else if let Some(kind) = TypeObject::from_value(value) {
            ask(gil, "library_member", [&gil.str(kind.name)?])?
        } else {
            ask(gil, "proxy", [&name, &gil.str(&abilities(value))?, &capsule(gil, value)?, &address(gil, value)?])?
        })
    }
}

fn capsule(gil: Gil, value: &Value) -> Result<Py> {
    Ok(gil.capsule(handles::add(value.clone()))?)
}

fn address(gil: Gil, value: &Value) -> Result<Py> {
    Ok(gil.int((value.word() >> TAG_BITS) as i64)?)
}

/// The protocols that the proxy of a value must have, and no others, since Python's code looks for them.
fn abilities(value: &Value) -> String {
    let abilities = [
        ("callable", call::is_callable(value)),
        ("sized", index::try_length(value).is_some()),
        ("iterator", value.as_object().is_some_and(|object| object.is_iterator())),
        ("iterable", iter::is_iterable(value)),
        ("indexed", !call::is_callable(value)),
    ];
    abilities.into_iter().filter(|&(_, has)| has).map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}

/// The one object that stands for `value` for as long as Python holds it. What `make` returns keeps `value` alive.
fn only_object(gil: Gil, value: &Value, make: impl FnOnce() -> Result<Py>) -> Result<Py> {
    let key = address(gil, value)?;
    let known = ask(gil, "recall", [&key, &glue().absent])?;
    Ok(if known.address() == glue().absent.address() { ask(gil, "remember", [&key, &make()?])? } else { known })
}

/// The class of a struct type's instances.
fn struct_class(gil: Gil, struct_type: &Value) -> Result<Py> {
    only_object(gil, struct_type, || {
        let kind = struct_type.downcast::<StructType>().expect("each caller has a struct type");
        let lineage = texts(gil, kind.lineage().iter().copied())?;
        let fields = texts(gil, kind.shape.fields.iter().map(|field| field.name.text()))?;
        Ok(ask(gil, "struct_class", [&lineage, &fields, &capsule(gil, struct_type)?])?)
    })
}

/// A closure, a builtin or a bound method, as one of Python's built-in functions, which are the quickest to call.
fn function(gil: Gil, value: &Value) -> Option<Result<Py>> {
    let bound = value.downcast::<BoundMethod>().map(|method| &method.function);
    let function = bound.unwrap_or(value);
    let (name, parameters) = match function.as_closure().map(|closure| closure.info()) {
        Some(info) => (info.name.as_str(), Some(parameters(info, bound.is_some()))),
        None => (function.downcast::<&Builtin>()?.name, None),
    };
    let make = || Ok(gil.function(name, parameters.as_deref(), &glue().module_name, handles::add(value.clone()))?);
    // A method is bound anew at each read, so its identity means nothing.
    Some(if bound.is_some() { make() } else { only_object(gil, value, make) })
}

fn parameters(info: &FunctionInfo, is_bound: bool) -> String {
    let written = info.params.iter().enumerate().skip(is_bound.into()).map(|(at, name)| match info.has_default[at] {
        _ if info.variadic && at + 1 == info.params.len() => format!("*{name}"),
        true => format!("{name}=..."),
        false => name.to_string(),
    });
    written.collect::<Vec<_>>().join(", ")
}
