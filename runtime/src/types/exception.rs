//! Exception classes and objects as values, and what handlers do with them.

use std::ptr;

use crate::core::delegation;
use crate::core::error::{Cause, Detail, ExceptionClass, KEY_ERROR, KEYBOARD_INTERRUPT, RUNTIME_ERROR};
use crate::core::exit::release_at_exit;
use crate::core::serialize::{Rebuild, Serializer};
use crate::core::sync::cell::SharedRefCell;
use crate::protocol::{attribute, call, compare, foreign, text};
use crate::types::{bytes, structs};
use crate::{Args, Error, Name, Object, Result, TextBuf, Trace, Tuple, Value, program_local, serialize_fields};

program_local! {
    /// One value for each class, so that `is` recognises it.
    static CLASSES: SharedRefCell<Vec<Value>> = {
        release_at_exit(|| drop(CLASSES.take()));
        SharedRefCell::default()
    };
}

pub fn class_value(class: &'static ExceptionClass) -> Value {
    let is_it = |known: &&Value| as_class(known).is_some_and(|known| ptr::eq(known, class));
    let known = || CLASSES.borrow().iter().find(is_it).cloned();
    if known().is_none() {
        CLASSES.write_barrier();
    }
    known().unwrap_or_else(|| {
        let value = Value::object(class);
        CLASSES.borrow_mut().push(value.clone());
        value
    })
}

pub fn as_class(value: &Value) -> Option<&'static ExceptionClass> {
    value.downcast().copied()
}

/// The class of an exception object.
pub fn class_of(value: &Value) -> Option<&'static ExceptionClass> {
    value.downcast::<Exception>().map(|exception| exception.class)
}

/// What was raised, if `value` is the object that `__exit__` gets. Its class is only `RuntimeError` for a struct, and for
/// a class that only Python has.
pub fn cause_of(value: &Value) -> Option<&Cause> {
    value.downcast::<Exception>()?.cause.as_ref()
}

impl Object for &'static ExceptionClass {
    fn type_name(&self) -> &str {
        "type"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<class '", self.name, "'>"]);
        Ok(())
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        Some(if args.keywords.is_empty() {
            Ok(Exception::create(self, args.positional, ptr::eq(*self, &KEY_ERROR)))
        } else {
            Err(Error::type_error(format!("{}() takes no keyword arguments", self.name)))
        })
    }

    fn attribute(&self, this: &Value, name: Name) -> Option<Result<Value>> {
        Some(match name.text() {
            "__name__" | "__qualname__" => Ok(self.name.into()),
            _ if let Some(found) = delegation::attribute(this, name) => found,
            _ => Err(Error::attribute(format!("type object '{}' has no attribute '{name}'", self.name))),
        })
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        to.put(self);
        Some(|from| Ok(class_value(from.take())))
    }
}

/// What calling an exception class makes.
#[derive(Trace)]
struct Exception {
    class: &'static ExceptionClass,
    args: Vec<Value>,
    /// Whether a lone argument is shown by its `repr`, as the key of a `KeyError` is.
    quotes_argument: bool,
    assigned: SharedRefCell<Vec<(Name, Value)>>,
    /// See [`cause_of`].
    #[trace(skip)]
    cause: Option<Cause>,
}

impl Exception {
    fn create(class: &'static ExceptionClass, args: &[Value], quotes_argument: bool) -> Value {
        let assigned = SharedRefCell::default();
        Value::object(Exception { class, args: args.to_vec(), quotes_argument, assigned, cause: None })
    }

    fn is_only_a_message(&self) -> bool {
        self.assigned.borrow().is_empty() && self.args.len() <= 1 && self.args.iter().all(|it| it.as_text().is_some())
    }
}

impl Object for Exception {
    fn type_name(&self) -> &str {
        self.class.name
    }

    fn clear(&self) {
        self.assigned.take();
    }

    fn write_repr(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend([self.class.name, "("]);
        text::write_container(this, "...", out, |out| text::write_items("", self.args.iter().cloned(), "", out))?;
        out.push(')');
        Ok(())
    }

    fn write_str(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        text::write_container(this, "...", out, |out| match &self.args[..] {
            [] => Ok(()),
            [only] if self.quotes_argument => text::write_repr(only, out),
            [only] => text::write_str(only, out),
            several => text::write_repr(&Tuple::from_slice(several), out),
        })
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        let assigned = self.assigned.borrow().iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone());
        assigned.or_else(|| (name.text() == "args").then(|| Tuple::from_slice(&self.args))).map(Ok)
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        let mut assigned = self.assigned.take();
        assigned.retain(|(known, _)| *known != name);
        assigned.push((name, value.clone()));
        self.assigned.replace(assigned);
        Some(Ok(()))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        self.assigned.borrow().iter().map(|(name, _)| name.exact().into()).chain(["args".into()]).collect()
    }

    serialize_fields!(class, args, quotes_argument, assigned, cause);
}

/// `raise value`.
pub fn raise(value: &Value) -> Result<()> {
    if value.as_instance().is_some() || value.downcast::<Exception>().is_some_and(|it| !it.is_only_a_message()) {
        delegation::raise_whole(value)?;
    }
    Err(raised_as(value)?)
}

/// The error for `raise value`.
pub fn raised_as(value: &Value) -> Result<Error> {
    Ok(match value.as_instance() {
        Some(instance) => structs::raised_as(instance)?,
        None if let Some(error) = foreign::of(value).and_then(foreign::Foreign::as_error) => error,
        None => Error::new(class_of(value).unwrap_or(&RUNTIME_ERROR), text::str(value)?),
    })
}

/// An exception that a handler is looking at. No program can hold one.
#[derive(Trace)]
#[trace(skip)]
struct Caught(Error);

impl Object for Caught {
    fn type_name(&self) -> &str {
        "exception"
    }
}

fn error_in(caught: &Value) -> &Error {
    &caught.downcast::<Caught>().expect("code tests only what it has caught").0
}

/// Takes the pending exception, with its traceback.
pub fn catch() -> Value {
    Value::object(Caught(call::take_exception()))
}

pub fn reraise(caught: &Value) -> Result<()> {
    Err(match caught.downcast::<Caught>() {
        Some(Caught(error)) => error.clone(),
        None => Error::runtime("no active exception to re-raise"),
    })
}

fn is_exit(error: &Error) -> bool {
    matches!(error.cause(), Cause::Exit(_))
}

pub(crate) fn is_caught_by_any(caught: &Value) -> bool {
    !is_exit(error_in(caught)) && !error_in(caught).is(&KEYBOARD_INTERRUPT)
}

pub fn is_caught_by(class: Name, caught: &Value) -> bool {
    error_in(caught).is_caught_by(class.text())
}

pub fn message(caught: &Value) -> Value {
    error_in(caught).message().into()
}

impl From<&Detail> for Value {
    fn from(detail: &Detail) -> Value {
        match detail {
            Detail::None => Value::NONE,
            Detail::Int(number) => (*number).into(),
            Detail::Bytes(data) => bytes::from_slice(data),
            Detail::Text(text) => text.as_text().into(),
        }
    }
}

/// Calls `__exit__` for an exception, and returns whether that suppresses it. Nothing suppresses an exit.
pub(crate) fn exit_context(manager: &Value, caught: &Value) -> Result<bool> {
    let error = error_in(caught);
    if let Some(foreign) = foreign::of(manager) {
        return Ok(compare::truth(&foreign.exit(manager, error)?)? && !is_exit(error));
    }
    let class = match error.cause() {
        Cause::Builtin(class) => class,
        _ if error.is(&KEYBOARD_INTERRUPT) => &KEYBOARD_INTERRUPT,
        Cause::Struct(_) | Cause::Exit(_) => &RUNTIME_ERROR,
    };
    let object = Value::object(Exception {
        class,
        args: vec![error.message().into()],
        quotes_argument: false,
        assigned: SharedRefCell::new(error.details().iter().map(|(name, it)| (Name::of(name), it.into())).collect()),
        cause: Some(error.cause().clone()),
    });
    let arguments = [manager.clone(), class_value(class), object, Value::NONE];
    let answer = attribute::call_method(Name::EXIT, Args::new(&arguments))?;
    Ok(compare::truth(&answer)? && !is_exit(error))
}
