//! Catnip functions as Python objects, and the attributes that they have there.

use catnipc_abi::metadata::FunctionInfo;
use catnipc_runtime::protocol::attribute;
use catnipc_runtime::protocol::call::{self, BoundMethod};
use catnipc_runtime::{Builtin, Name, Rest, Result, Tuple, Value};

use super::ffi::{Gil, Py};
use super::glue::{self, ask, glue};
use super::to_python::to_python;
use super::twins;

/// The twin of a function. A closure has attributes and binds, as a `def` does. A builtin or a bound method is one of
/// Python's built-in functions.
pub fn twin(gil: Gil, value: &Value) -> Option<Result<Py>> {
    let built_in = |name, parameters: Option<&str>, handle| gil.function(name, parameters, &glue().module_name, handle);
    if let Some(closure) = value.as_closure() {
        let name = closure.info().name.as_str();
        return Some(twins::find_or_make(gil, value, |handle| {
            Ok(ask(gil, "function_twin", [&built_in(name, None, handle)?])?)
        }));
    }
    if let Some(wrapped) = wrapped_by(value) {
        // The attributes that the wrapping function already has.
        let attributes = attribute::get(Name::of("__dict__"), value).unwrap_or_default();
        return Some(twins::find_or_make(gil, value, |handle| {
            let call = built_in("wrapper", None, handle)?;
            Ok(ask(gil, "wrapper_twin", [&call, &to_python(gil, &wrapped)?, &to_python(gil, &attributes)?])?)
        }));
    }
    let function = value.downcast::<BoundMethod>().map_or(value, |method| &method.function);
    let (name, parameters) = match function.as_closure().map(|closure| closure.info()) {
        Some(info) => (info.name.as_str(), Some(parameters_of_method(info))),
        None => (function.downcast::<&Builtin>()?.name, None),
    };
    Some(twins::find_or_make(gil, value, |handle| Ok(built_in(name, parameters.as_deref(), handle)?)))
}

/// The function that a result of `functools.wraps` or of `lru_cache` stands for.
fn wrapped_by(value: &Value) -> Option<Value> {
    let object = value.as_object().filter(|object| object.is_callable() && object.foreign().is_none())?;
    (object.type_name() != "type").then(|| object.attribute(value, Name::of("__wrapped__"))?.ok())?
}

/// The parameters after the receiver, as the documentation of a built-in function lists them.
fn parameters_of_method(info: &FunctionInfo) -> String {
    let written = info.params.iter().enumerate().skip(1).map(|(at, name)| match default_of(info, at) {
        _ if info.variadic && at + 1 == info.params.len() => format!("*{name}"),
        Some(literal) if literal.is_ascii() && !literal.is_empty() => format!("{name}={literal}"),
        Some(_) => format!("{name}=..."),
        None => name.to_string(),
    });
    written.collect::<Vec<_>>().join(", ")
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
