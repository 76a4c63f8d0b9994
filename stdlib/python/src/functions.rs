//! Catnip functions as Python objects, and the attributes that they have there.

use catnipc_abi::metadata::FunctionInfo;
use catnipc_runtime::protocol::attribute;
use catnipc_runtime::protocol::call::{self, BoundMethod};
use catnipc_runtime::{Builtin, Name, Rest, Result, Tuple, Value};

use super::ffi::{Gil, Py};
use super::glue::{self, ask, glue};
use super::to_catnip::to_catnip;
use super::to_python::to_python;
use super::twins::{self, Link};

/// The twin of a function. A closure has attributes and binds, as a `def` does, and a bound one is one of Python's
/// methods. A builtin is one of Python's built-in functions.
pub fn twin(gil: Gil, value: &Value) -> Option<Result<Py>> {
    let built_in = |name, handle| gil.function(name, &glue().module_name, handle);
    if let Some(closure) = value.as_closure() {
        let info = closure.info();
        // A function that the compiler has made up has no signature.
        let name = Some(&info.signature.qualified_name).filter(|name| !name.is_empty()).unwrap_or(&info.name);
        return Some(twins::find_or_make(gil, value, |handle| {
            Ok(ask(gil, "function_twin", [&built_in(name, handle)?])?)
        }));
    }
    if let Some(wrapped) = wrapped_by(value) {
        // The attributes that the wrapping function already has.
        let attributes = attribute::get(Name::of("__dict__"), value).unwrap_or_default();
        return Some(twins::find_or_make(gil, value, |handle| {
            let call = built_in("wrapper", handle)?;
            Ok(ask(gil, "wrapper_twin", [&call, &to_python(gil, &wrapped)?, &to_python(gil, &attributes)?])?)
        }));
    }
    let function = match value.downcast::<BoundMethod>() {
        Some(method) if method.function.as_closure().is_some() => return Some(method_twin(gil, value, method)),
        Some(method) => &method.function,
        None => value,
    };
    let name = function.downcast::<&Builtin>()?.name;
    Some(twins::find_or_make(gil, value, |handle| Ok(built_in(name, handle)?)))
}

fn method_twin(gil: Gil, value: &Value, BoundMethod { receiver, function }: &BoundMethod) -> Result<Py> {
    let method = ask(gil, "bind", [&to_python(gil, function)?, &to_python(gil, receiver)?])?;
    twins::add(gil, value, &method, Link::BothWays);
    Ok(method)
}

/// Our own form of a bound method of Python's, if both its function and its receiver are ours.
pub fn own_bound_method(gil: Gil, method: &Py) -> Result<Option<Value>> {
    let receiver = gil.attribute(method, "__self__")?;
    if !gil.is_instance(&receiver, glue().get("Proxy")) {
        return Ok(None);
    }
    let function = twins::value_of(gil, &gil.attribute(method, "__func__")?).filter(|it| it.as_closure().is_some());
    let receiver = to_catnip(gil, &receiver)?;
    Ok(function.map(|function| Value::object(BoundMethod { receiver, function })))
}

/// The function that a result of `functools.wraps`, `lru_cache` or `cached` stands for.
fn wrapped_by(value: &Value) -> Option<Value> {
    let object = value.as_object().filter(|object| object.is_callable() && object.foreign().is_none())?;
    (object.type_name() != "type").then(|| object.attribute(value, Name::of("__wrapped__"))?.ok())?
}

/// The source of a parameter's default, which is empty unless that is a literal.
fn default_of(info: &FunctionInfo, at: usize) -> Option<&str> {
    info.has_default[at].then(|| info.signature.defaults.get(at).and_then(Option::as_deref).unwrap_or_default())
}

/// The names of a closure's parameters, the [sources of their defaults](default_of), their annotations and then that
/// of the result, and whether the last parameter is variadic. `None` for any other function.
pub fn parameters(function: &Value) -> Option<Value> {
    let info = function.as_closure()?.info();
    Some(Tuple::of([
        Tuple::from_vec(info.params.iter().map(|&name| name.into()).collect()),
        Tuple::from_vec((0..info.params.len()).map(|at| default_of(info, at).into()).collect()),
        Tuple::from_vec(info.signature.annotations.iter().map(|written| written.as_deref().into()).collect()),
        info.variadic.into(),
    ]))
}

/// The name of a closure's file, unless that is the main one, and the digest of its text. `None` for any other function.
pub fn provenance(function: &Value) -> Option<Value> {
    let signature = &function.as_closure()?.info().signature;
    Some(Tuple::of([signature.module.as_deref().into(), signature.digest.into()]))
}

/// An attribute that only the twin of a function or of a type has, or else an unset value.
pub fn twin_attribute(object: &Value, name: &Value) -> Result<Value> {
    if glue::is_loaded() {
        super::ask("twin_attribute", Rest(&[object.clone(), name.clone()]))
    } else {
        Ok(Value::UNSET)
    }
}

/// Sets an attribute on the twin of a function, and returns whether that takes any.
pub fn set_twin_attribute(function: &Value, name: &Value, value: &Value) -> Result<bool> {
    let is_taken = glue::is_loaded() && (function.as_closure().is_some() || wrapped_by(function).is_some());
    if is_taken {
        super::ask("setattr", Rest(&[function.clone(), name.clone(), value.clone()]))?;
    }
    Ok(is_taken)
}

/// A method that a wrapper of the library has, such as `cache_clear`, or else `None`.
pub fn own_method(wrapper: &Value, name: &str) -> Result<Option<Value>> {
    let methods = wrapper.as_object().filter(|_| call::is_callable(wrapper)).map_or(&[][..], |it| it.methods());
    methods.iter().any(|method| method.name == name).then(|| attribute::get(Name::of(name), wrapper)).transpose()
}
