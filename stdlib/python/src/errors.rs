//! Exceptions, in both directions.

use catnipc_runtime::core::error::{ALL_CLASSES, Cause, MODULE_NOT_FOUND_ERROR, Subject, Unconverted};
use catnipc_runtime::host::traceback;
use catnipc_runtime::protocol::attribute;
use catnipc_runtime::protocol::foreign::Origin;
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

/// The capsule of a struct that was raised.
struct RaisedStruct(Original);

/// Raises a struct, and keeps it with the error. It returns if Python is not running, or if the struct has no fields.
pub fn raise_struct(value: &Value) -> Result<(), Error> {
    let Some(instance) = value.as_instance().filter(|_| glue::is_loaded() && !fields_of(value).is_empty()) else {
        return Ok(());
    };
    let error = structs::raised_as(instance)?;
    // Once Python has ended, nothing can ask for the fields.
    let capsule = lock_order::with_both(|gil| Ok(gil.capsule(handles::add(value.clone()))?)).ok();
    let exception = Box::new(RaisedStruct(Original(capsule)));
    Err(error.with_origin(Origin { exception: Some(exception), frames: String::new(), advice: String::new() }))
}

fn fields_of(value: &Value) -> Vec<Name> {
    let names = |kind: &StructType| kind.shape.fields.iter().map(|field| field.name).collect();
    value.as_instance().map(|instance| structs::with_type(instance, names)).unwrap_or_default()
}

/// Gives `exception` the fields of the struct that was raised as `error`.
fn copy_fields(gil: Gil, error: &Error, exception: &Py) -> Result<(), Error> {
    let raised = error.origin().and_then(|origin| origin.exception.as_ref()?.downcast_ref());
    let Some(RaisedStruct(Original(Some(capsule)))) = raised else { return Ok(()) };
    let instance = handles::get(gil.capsule_handle(capsule)?)?;
    copy_attributes(gil, &instance, fields_of(&instance).into_iter(), exception)
}

pub fn copy_attributes(gil: Gil, from: &Value, names: impl Iterator<Item = Name>, exception: &Py) -> Result<(), Error> {
    for name in names.filter(|name| name.text() != "args") {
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
            &Cause::Exit(status) => return ask(gil, "exit_exception", [&gil.int(status.into())?, &message]),
        };
        let trace = if error.trail().locations().is_empty() { String::new() } else { traceback::render(error) };
        let unconverted = error.unconverted().map_or_else(|| Ok(gil.none()), |it| unconverted_to_python(gil, it))?;
        let exception = ask(gil, "raised", [&names, &message, &gil.str(&trace)?, &unconverted])?;
        // A field that cannot cross must not hide the error itself.
        let _ = copy_fields(gil, error, &exception);
        Ok(exception)
    };
    original.map_or_else(|| made().map_or_else(|failure| failure, Raised), |exception| Raised(gil.share(exception)))
}

/// The tuple `(encoding, object, start, end, reason)`.
fn unconverted_to_python(
    gil: Gil,
    Unconverted { encoding, object, range, reason }: &Unconverted,
) -> Result<Py, Raised> {
    let object = match object {
        Subject::Bytes(data) => gil.bytes(data)?,
        Subject::Text(text) => gil.text(text)?,
    };
    gil.tuple(&[gil.str(encoding)?, object, gil.int(range.start as i64)?, gil.int(range.end as i64)?, gil.str(reason)?])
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
