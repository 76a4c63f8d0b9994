//! Catnip values as Python objects.

use catnipc_abi::layout::TypeId;
use catnipc_builtins::filesystem::environment;
use catnipc_builtins::type_object::TypeObject;
use catnipc_runtime::core::context::check_stack;
use catnipc_runtime::protocol::{attribute, call, index, iter, text};
use catnipc_runtime::types::set::Set;
use catnipc_runtime::types::slice::Slice;
use catnipc_runtime::types::structs::{self, StructType};
use catnipc_runtime::types::{bytes, exception};
use catnipc_runtime::{List, Name, Object, Result, Value, View};
use smallvec::SmallVec;

use super::ffi::{Gil, Py};
use super::glue::{ask, glue, texts};
use super::moving::{self, Container};
use super::object::PythonObject;
use super::pickling::Class;
use super::twins::{self, Link};
use super::{errors, functions, handles, strings};

#[inline]
pub fn to_python(gil: Gil, value: &Value) -> Result<Py> {
    Ok(match value.view() {
        View::Int(n) => gil.int(n)?,
        // Python finds a NaN in a container by its identity, which here is its value.
        View::Float(x) if x.to_bits() == f64::NAN.to_bits() => gil.share(glue().get("NAN")),
        View::Float(x) => gil.float(x)?,
        View::Bool(truth) => gil.bool(truth),
        View::Str(string) => strings::to_python(gil, value, string)?,
        View::None if value.is_unset() => gil.share(&glue().absent),
        View::None => gil.none(),
        _ if value.type_id() == TypeId::STRUCT_TYPE => ask(gil, "struct_type", [&struct_class(gil, value)?])?,
        _ if let Some(object) = twins::object_of(gil, value) => object,
        _ => compound_to_python(gil, value)?,
    })
}

/// Converts a subscript. A tuple needs no twin for that.
#[inline]
pub fn key_to_python(gil: Gil, key: &Value) -> Result<Py> {
    match key.as_tuple().filter(|_| !key.has_twin()) {
        Some(items) => Ok(gil.tuple(&all_to_python(gil, items)?)?),
        None => to_python(gil, key),
    }
}

pub fn all_to_python(gil: Gil, values: &[Value]) -> Result<SmallVec<[Py; 8]>> {
    values.iter().map(|value| to_python(gil, value)).collect()
}

/// Converts a value that has no twin yet.
fn compound_to_python(gil: Gil, value: &Value) -> Result<Py> {
    check_stack()?;
    let with_twin = |object: Py| {
        // Python has one empty tuple, and one `bytes` of each single byte.
        twins::add(gil, value, &object, if gil.references(&object) == 1 { Link::BothWays } else { Link::ToPython });
        object
    };
    Ok(match value.view() {
        View::Tuple(items) => with_twin(gil.tuple(&all_to_python(gil, items)?)?),
        View::Big(n) => ask(gil, "int_from_bytes", [&gil.bytes(&n.to_le_bytes())?])?,
        View::Instance(instance) => {
            let class = struct_class(gil, &structs::type_of(instance))?;
            twins::find_or_make(gil, value, |handle| Ok(ask(gil, "instance", [&class, &gil.capsule(handle)?])?))?
        }
        View::Variant(number) => ask(
            gil,
            "variant",
            [&gil.int(number.into())?, &gil.str(text::type_name(value))?, &gil.capsule(handles::add(value.clone()))?],
        )?,
        _ if let Some(Slice { bounds: [start, stop, step] }) = value.downcast() => {
            gil.slice(&[to_python(gil, start)?, to_python(gil, stop)?, to_python(gil, step)?])?
        }
        _ if let Some(data) = bytes::as_bytes(value) => with_twin(gil.bytes(data)?),
        _ if value.as_object().is_some_and(|object| object.type_name() == environment::TYPE_NAME) => {
            let name = if value.plain().is(&environment::variables()) { "os.environ" } else { "os.environb" };
            ask(gil, "library_member", [&gil.str(name)?])?
        }
        _ if let Some(object) = value.downcast::<PythonObject>() => with_twin(object.object(gil)?),
        _ if let Some(Class(kind)) = value.downcast() => struct_class(gil, kind)?,
        _ if let Some(container) = Container::of(value) => moving::to_twin(gil, value, container)?,
        _ if let Some(function) = functions::twin(gil, value) => function?,
        _ if let Some(equal) = equal_object(gil, value)? => with_twin(equal),
        _ => twins::find_or_make(gil, value, |handle| {
            let (name, abilities) = (gil.str(text::type_name(value)), gil.str(&abilities(value)));
            let capsule = gil.capsule(handle)?;
            Ok(ask(gil, "proxy", [&name?, &abilities?, &capsule])?)
        })?,
    })
}

/// The object of one of Python's own types that equals a value of the library.
fn equal_object(gil: Gil, value: &Value) -> Result<Option<Py>> {
    Ok(Some(if let Some(recipe) = value.as_object().and_then(|object| object.counterpart(value)) {
        super::delegation::make_counterpart(gil, &recipe?)?
    } else if let Some(set) = value.downcast::<Set>() {
        gil.set(&gil.tuple(&all_to_python(gil, &set.iter().collect::<Vec<_>>())?)?, true)?
    } else if let Some(items) = value.plain().as_tuple()
        && let Ok(fields) = attribute::get(Name::of("_fields"), value)
    {
        let (fields, items) = (to_python(gil, &fields)?, gil.tuple(&all_to_python(gil, items)?)?);
        ask(gil, "named_tuple", [&gil.str(text::type_name(value))?, &fields, &items])?
    } else if let Some(class) = exception::as_class(value) {
        ask(gil, "exception_class", [&texts(gil, class.lineage().map(|class| class.name))?])?
    } else if let Some(class) = exception::class_of(value) {
        errors::exception_to_python(gil, class, value)?
    } else if let Some(kind) = TypeObject::from_value(value) {
        ask(gil, "library_member", [&gil.str(kind.name)?])?
    } else {
        return Ok(None);
    }))
}

/// The protocols that the proxy of a value must have, and no others, since Python's code looks for them.
fn abilities(value: &Value) -> String {
    // No container has a list for a key, so this asks for nothing that it could find or make.
    let is_indexed = |object: &dyn Object| object.get_item(&List::new()).is_some();
    let abilities = [
        ("callable", call::is_callable(value)),
        ("sized", index::try_length(value).is_some()),
        ("iterator", value.as_object().is_some_and(|object| object.is_iterator())),
        ("iterable", iter::is_iterable(value)),
        ("indexed", value.as_object().is_some_and(is_indexed)),
    ];
    let methods = value.as_object().map_or(&[][..], Object::methods).iter().map(|method| method.name);
    let special = methods.filter(|name| matches!(*name, "__enter__" | "__exit__" | "__fspath__"));
    abilities.into_iter().filter(|&(_, has)| has).map(|(name, _)| name).chain(special).collect::<Vec<_>>().join(" ")
}

/// The class of a struct type's instances.
fn struct_class(gil: Gil, struct_type: &Value) -> Result<Py> {
    twins::find_or_make(gil, struct_type, |handle| {
        let capsule = gil.capsule(handle)?;
        let kind = struct_type.downcast::<StructType>().expect("each caller has a struct type");
        let lineage = texts(gil, kind.lineage().iter().copied())?;
        let fields = texts(gil, kind.shape.fields.iter().map(|field| field.name.text()))?;
        let members = texts(gil, kind.member_names().map(Name::text))?;
        let required = gil.int(kind.shape.fields.iter().filter(|field| !field.has_default).count() as i64)?;
        Ok(ask(gil, "struct_class", [&lineage, &fields, &required, &members, &capsule])?)
    })
}
