//! How the library hands a call over to Python's member of the same name, in a program that meets Python.
//!
//! A builtin runs first, so a call that it can serve costs nothing more. The call is delegated when the builtin fails
//! before it has had any effect:
//!
//! - its arguments do not fit its parameters, or it raises an error that it has marked [`Error::declined`];
//! - or it has no effects at all, and has refused the type of an argument, or an object of Python's.
//!
//! The bridge finds Python's member: see `stdlib/python/src/delegation.rs`.

use crate::core::error::{OVERFLOW_ERROR, TYPE_ERROR, VALUE_ERROR};
use crate::core::foreign::call_bridge;
use crate::core::program::try_program;
use crate::{Args, Builtin, Error, Name, Object, Result, Value};

/// The call of one of Python's functions that makes the counterpart of a value of the library: the object of Python's
/// own type that the value becomes when it crosses.
pub struct Recipe {
    /// A member of Python's library, such as `datetime.date`, or a function of the bridge's glue.
    pub function: &'static str,
    pub arguments: Vec<Value>,
}

impl Recipe {
    pub fn new(function: &'static str, arguments: impl Into<Vec<Value>>) -> Recipe {
        Recipe { function, arguments: arguments.into() }
    }

    /// For a counterpart that exists already.
    pub fn existing(counterpart: Value) -> Recipe {
        Recipe::new("itself", [counterpart])
    }
}

pub fn meets_python() -> bool {
    try_program().is_some_and(|program| program.metadata.meets_python())
}

fn is_foreign(value: &Value) -> bool {
    value.as_object().is_some_and(|object| object.foreign().is_some())
}

/// Declines a call for which `argument` is an object of Python's.
#[inline]
pub fn decline_foreign(argument: &Value) -> Result<()> {
    #[cold]
    fn refusal() -> Error {
        Error::not_implemented("only Python can take this argument").declined()
    }
    if is_foreign(argument) { Err(refusal()) } else { Ok(()) }
}

/// Whether the library itself has raised the error, and not user code that it has run.
fn is_from_library(error: &Error) -> bool {
    error.origin().is_none() && error.trail().locations().is_empty()
}

/// Marks the error of an argument that its parameter cannot take.
#[cold]
#[inline(never)]
pub fn unfit_argument(error: Error) -> Error {
    let is_refusal = error.is(&TYPE_ERROR) || error.is(&OVERFLOW_ERROR);
    if is_refusal && is_from_library(&error) { error.declined() } else { error }
}

fn all<'a>(args: Args<'a>) -> impl Iterator<Item = &'a Value> {
    args.positional.iter().chain(args.keywords.values)
}

/// Whether a builtin has refused an argument, and can have neither consumed nor called an argument.
fn has_only_refused(builtin: &Builtin, args: Args, error: &Error) -> bool {
    let may_be_used_up = |value: &Value| {
        value.as_closure().is_some() || value.as_object().is_some_and(|it| it.is_iterator() || it.is_callable())
    };
    builtin.is_side_effect_free
        && (error.is(&TYPE_ERROR) || error.is(&VALUE_ERROR) && all(args).any(is_foreign))
        && !all(args).any(may_be_used_up)
}

/// The outcome of a call in which `builtin` has raised `error`.
#[cold]
#[inline(never)]
pub fn recover(builtin: &'static Builtin, args: Args, mut error: Error) -> Result<Value> {
    let is_declined = error.take_declined();
    if !meets_python() || !is_from_library(&error) || !(is_declined || has_only_refused(builtin, args, &error)) {
        return Err(error);
    }
    settle(ask("delegate_builtin", &[Value::object(builtin)], args), args, error)
}

/// As [`recover`], for an operation that is no builtin, and that Python has as `module.function`.
#[cold]
pub fn recover_as(module: &str, function: &str, args: Args, mut error: Error) -> Result<Value> {
    if error.take_declined() { settle(call(module, function, args), args, error) } else { Err(error) }
}

/// Python's outcome, if it has one. Where both sides refuse the program's own values alike, the message stays ours.
fn settle(outcome: Option<Result<Value>>, args: Args, own: Error) -> Result<Value> {
    match outcome {
        Some(Err(error)) if error.is_caught_by(own.class_name()) && !all(args).any(is_foreign) => Err(own),
        outcome => outcome.unwrap_or(Err(own)),
    }
}

/// Calls Python's `module.function`, for a builtin that hands over only a part of its work. `None` without Python, or
/// if Python has no such function.
pub fn call(module: &str, function: &str, args: Args) -> Option<Result<Value>> {
    ask("delegate", &[module.into(), function.into()], args)
}

/// A member that a library module lacks, and that Python's module has.
#[cold]
pub fn member(module: &str, name: Name) -> Option<Result<Value>> {
    ask("module_member", &[module.into(), name.into()], Args::new(&[]))
}

/// An attribute that a value or a type of the library lacks, and that its counterpart has.
#[cold]
pub fn attribute(object: &Value, name: Name) -> Option<Result<Value>> {
    let ask = |function| ask(function, &[object.clone(), name.into()], Args::new(&[]));
    // The library probes for names with an underscore, to learn what a value is.
    let is_public = !name.text().starts_with('_');
    let of_counterpart = || (is_public && object.as_object().is_some()).then(|| ask("counterpart_attribute"))?;
    let is_type = object.as_object().is_some_and(|it| it.type_name() == "type");
    // Any other attribute of a function is one that Python has set, so it is not worth making a twin to ask.
    let may_have = || object.has_twin() || matches!(name.text(), "__name__" | "__qualname__" | "__doc__");
    let of_twin = || (is_type || is_function(object) && may_have()).then(|| ask("twin_attribute"))?;
    (!is_foreign(object)).then(|| of_counterpart().or_else(of_twin))?
}

/// The name of a declared type, which a program that meets Python can read as that of any class.
pub(crate) fn name_of_type(attribute: Name, name: Name) -> Option<Value> {
    (matches!(attribute.text(), "__name__" | "__qualname__") && meets_python()).then(|| name.into())
}

/// Sets an attribute of a function, which its twin keeps. `None` without Python, or for any other value.
#[cold]
pub fn set_attribute(object: &Value, name: Name, value: &Value) -> Option<Result<()>> {
    let arguments = [object.clone(), name.into(), value.clone()];
    let answer = is_function(object).then(|| ask("set_twin_attribute", &arguments, Args::new(&[])))??;
    answer.map(|is_set| is_set.is(&Value::TRUE).then_some(())).transpose()
}

fn is_function(value: &Value) -> bool {
    value.as_closure().is_some() || value.as_object().is_some_and(Object::is_callable)
}

/// Raises a struct or an exception object in such a way that Python, if it catches the error, gets the attributes. It
/// returns if Python is not running.
#[cold]
pub(crate) fn raise_whole(raised: &Value) -> Result<()> {
    ask("raise_whole", std::slice::from_ref(raised), Args::new(&[])).transpose().map(drop)
}

/// Calls a function of the bridge, which answers with an unset value if Python has nothing to offer.
fn ask(function: &str, leading: &[Value], args: Args) -> Option<Result<Value>> {
    if !meets_python() {
        return None;
    }
    let positional = [leading, args.positional].concat();
    call_bridge(function, Args { positional: &positional, keywords: args.keywords })
        .filter(|answer| !answer.as_ref().is_ok_and(Value::is_unset))
}
