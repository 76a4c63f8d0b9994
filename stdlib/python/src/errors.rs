//! Exceptions, in both directions.

use catnipc_runtime::core::error::{ALL_CLASSES, Cause, Detail, ExceptionClass, MODULE_NOT_FOUND_ERROR};
use catnipc_runtime::host::traceback;
use catnipc_runtime::protocol::attribute;
use catnipc_runtime::protocol::foreign::Origin;
use catnipc_runtime::types::exception;
use catnipc_runtime::types::structs::{self, StructType};
use catnipc_runtime::{Error, Name, Value};

use super::ffi::{self, Gil, Py, Raised};
use super::glue::{self, ask, texts};
use super::{handles, interpreter, lock_order};

/// An exception within an [`Error`], which may be dropped anywhere.
struct Original(Option<Py>);

impl Drop for Original {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Py::release_later);
    }
}

/// The capsule of a struct or an exception object that was raised.
struct RaisedValue(Original);

/// Raises a struct or an exception object, and keeps it with the error. It returns if Python is not running, or if the
/// value has no attributes.
pub fn raise_whole(value: &Value) -> Result<(), Error> {
    if !glue::is_loaded() || attributes_of(value).is_empty() {
        return Ok(());
    }
    let error = exception::raised_as(value)?;
    // Once Python has ended, nothing can ask for the attributes.
    let capsule = lock_order::with_both(|gil| Ok(gil.capsule(handles::add(value.clone()))?)).ok();
    let exception = Box::new(RaisedValue(Original(capsule)));
    Err(error.with_origin(Origin { exception: Some(exception), frames: String::new(), advice: String::new() }))
}

fn attributes_of(value: &Value) -> Vec<Name> {
    let fields = |kind: &StructType| kind.shape.fields.iter().map(|field| field.name).collect();
    match value.as_instance() {
        Some(instance) => structs::with_type(instance, fields),
        None => attribute::names(value).iter().map(|name| Name::of_text(name)).collect(),
    }
}

/// The struct or the exception object that was raised as `error`.
fn raised_value(gil: Gil, error: &Error) -> Option<Value> {
    let RaisedValue(Original(capsule)) = error.origin()?.exception.as_ref()?.downcast_ref()?;
    handles::get(gil.capsule_handle(capsule.as_ref()?).ok()?).ok()
}

/// Python's own form of an exception object.
pub fn exception_to_python(gil: Gil, class: &'static ExceptionClass, value: &Value) -> Result<Py, Error> {
    let arguments = super::to_python::to_python(gil, &attribute::get(Name::of("args"), value)?)?;
    let exception = ask(gil, "exception", [&texts(gil, class.lineage().map(|class| class.name))?, &arguments])?;
    copy_attributes(gil, value, &exception).map(|()| exception)
}

fn copy_attributes(gil: Gil, from: &Value, exception: &Py) -> Result<(), Error> {
    for name in attributes_of(from).into_iter().filter(|name| name.text() != "args") {
        let value = super::to_python::to_python(gil, &attribute::get(name, from)?)?;
        ask(gil, "set_field", [exception, &gil.text(name.exact())?, &value])?;
    }
    Ok(())
}

impl From<Raised> for Error {
    #[cold]
    fn from(Raised(exception): Raised) -> Error {
        let described = ffi::with_gil(|gil| match glue::is_loaded() {
            // A signal's handler may raise within the description.
            true => describe(gil, &exception).or_else(|Raised(later)| describe(gil, &later)).ok(),
            false => {
                let text = gil.call(&gil.attribute(&exception, "__repr__").ok()?, [], None).ok()?;
                Some(Error::import(format!("cannot set Python up: {}", gil.as_str(&text).ok()?)))
            }
        });
        // Describing an exception fails only when Python's stack or memory has run out.
        described.flatten().unwrap_or_else(Error::stack_exhausted)
    }
}

fn describe(gil: Gil, exception: &Py) -> Result<Error, Raised> {
    let answer = gil.items(&ask(gil, "describe", [exception])?);
    let (names, message, frames) = (gil.as_str(&answer[0]), gil.as_text(&answer[1]), gil.as_text(&answer[2]));
    let cause = match gil.as_int(&answer[3]) {
        Some(status) => Cause::Exit(status as u8),
        None => cause(names?.split('\n')),
    };
    let (exception, frames) = (Box::new(Original(Some(gil.share(exception)))), frames?.escaped().into());
    let origin = Origin { exception: Some(exception), frames, advice: String::new() };
    Ok(Error::with_cause(cause, message?.into()).with_origin(origin))
}

/// `names` are that of a class, then those of its ancestors.
fn cause<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Cause {
    match ALL_CLASSES.iter().find(|class| class.lineage().map(|class| class.name).eq(names.clone())) {
        Some(class) => Cause::Builtin(class),
        None => Cause::Struct(names.map(|name| Name::of(name).text()).collect()),
    }
}

#[cold]
pub fn to_python(gil: Gil, error: &Error) -> Raised {
    if !glue::is_loaded() {
        return gil.import_error(&error.message().escaped());
    }
    let original = error.origin().and_then(|origin| origin.exception.as_ref()?.downcast_ref::<Original>()?.0.as_ref());
    let made = || {
        let (message, names) = (gil.text(error.message())?, |names: Vec<&str>| texts(gil, names));
        let names = match error.cause() {
            Cause::Builtin(class) => names(class.lineage().map(|class| class.name).collect())?,
            Cause::Struct(lineage) => names(lineage.to_vec())?,
            &Cause::Exit(status) => {
                return ask(gil, "exit_exception", [&gil.int(status.into())?, &message, &details(gil, error)?]);
            }
        };
        let value = raised_value(gil, error);
        // An attribute that cannot cross must not hide the error itself.
        let whole = value.as_ref().and_then(|it| exception_to_python(gil, exception::class_of(it)?, it).ok());
        let exception = whole.map_or_else(|| ask(gil, "raised", [&names, &message, &details(gil, error)?]), Ok)?;
        if let Some(instance) = value.filter(|value| value.as_instance().is_some()) {
            let _ = copy_attributes(gil, &instance, &exception);
        }
        if !error.trail().locations().is_empty() {
            ask(gil, "add_trace", [&exception, &gil.str(&traceback::render(error))?])?;
        }
        Ok(exception)
    };
    original.map_or_else(|| made().map_or_else(|failure| failure, Raised), |exception| Raised(gil.share(exception)))
}

/// [`Error::details`] as a dict.
fn details(gil: Gil, error: &Error) -> Result<Py, Raised> {
    let details = gil.dict()?;
    for (name, detail) in error.details() {
        let detail = match detail {
            Detail::None => gil.none(),
            Detail::Int(number) => gil.int(*number)?,
            Detail::Bytes(data) => gil.bytes(data)?,
            Detail::Text(text) => gil.text(text)?,
        };
        gil.set_item(&details, &gil.str(name)?, &detail)?;
    }
    Ok(details)
}

/// Adds what to do, if the error says that `spec` is not installed. The language fixes the message itself.
pub fn with_advice(error: Error, spec: &str) -> Error {
    let package = spec.split('.').next().unwrap_or(spec);
    let is_missing = error.is(&MODULE_NOT_FOUND_ERROR) && *error.message() == *format!("No module named '{package}'");
    match interpreter::executable().filter(|_| is_missing) {
        Some(python) => not_installed(package, python),
        None => error,
    }
}

pub fn not_installed(package: &str, python: &str) -> Error {
    let advice = format!(
        "note: `{package}` is not a Catnip file, not in the library, and not installed for {python}.\n\
         Check the name, install its package with `{python} -m pip install`, or set {} to a Python that has it.\n",
        interpreter::VARIABLE
    );
    catnipc_runtime::protocol::module::not_found(package).with_origin(Origin {
        exception: None,
        frames: String::new(),
        advice,
    })
}
