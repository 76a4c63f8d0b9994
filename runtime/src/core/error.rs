//! An exception in flight: a class, a message, and the source locations that it has passed through.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use catnipc_abi::ids::LocationId;
use catnipc_abi::import::Refusal;
use catnipc_abi::text::{Text, TextBuf, Unencodable};

use crate::core::foreign::Origin;
use crate::core::serialize::{Deserializer, Serialize, Serializer};
use crate::core::trail::Trail;
use crate::serialize_data;

pub type Result<T> = std::result::Result<T, Error>;

/// A class of exception that the runtime or the library defines.
#[derive(Debug)]
pub struct ExceptionClass {
    pub name: &'static str,
    pub parent: Option<&'static ExceptionClass>,
}

impl ExceptionClass {
    /// The class, then its ancestors.
    pub fn lineage(&'static self) -> impl Iterator<Item = &'static ExceptionClass> {
        std::iter::successors(Some(self), |class| class.parent)
    }
}

/// What was raised.
#[derive(Clone, Debug)]
pub enum Cause {
    Builtin(&'static ExceptionClass),
    /// A struct, or an exception of a class that only Python has: its name, then those of its ancestors.
    Struct(Arc<[&'static str]>),
    /// `sys.exit`, which runs `finally` blocks and which no handler catches.
    Exit(u8),
}

impl Cause {
    /// Whether a handler that names `class` catches it. Handlers compare names as text.
    pub fn is_caught_by(&self, class: &str) -> bool {
        match self {
            Cause::Builtin(own) => own.lineage().any(|ancestor| ancestor.name == class),
            Cause::Struct(names) => {
                names.contains(&class) || class == EXCEPTION.name && !names.contains(&KEYBOARD_INTERRUPT.name)
            }
            Cause::Exit(_) => false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Error(Box<Raised>);

#[derive(Clone, Debug)]
struct Raised {
    cause: Cause,
    message: TextBuf,
    trail: Trail,
    /// A name that was not found, and those that it was looked for among.
    search: Option<(&'static str, Vec<Cow<'static, str>>)>,
    origin: Option<Arc<Origin>>,
    details: Option<Arc<Details>>,
    is_declined: bool,
}

/// The attributes that Python's class has besides a message, in the order in which its constructor takes them.
pub type Details = Vec<(&'static str, Detail)>;

/// An error may cross threads and processes, so it holds no value.
#[derive(Clone, Debug)]
pub enum Detail {
    None,
    Int(i64),
    Bytes(Vec<u8>),
    Text(TextBuf),
}

serialize_data! { enum Cause { Builtin(class), Struct(names), Exit(status) } }
serialize_data! { struct Error { 0 } }
serialize_data! { enum Detail { None, Int(number), Bytes(data), Text(text) } }

impl Serialize for Raised {
    /// Python's own exception object stays in its process; only its texts travel.
    fn serialize(&self, to: &mut Serializer) {
        let texts = self.origin.as_ref().map(|origin| (origin.frames.clone(), origin.advice.clone()));
        to.put(&self.cause).put(&self.message).put(&self.trail).put(&self.search).put(&texts);
        to.put(&self.details.as_deref().cloned());
    }

    fn deserialize(from: &mut Deserializer) -> Raised {
        let (cause, message, trail, search) = (from.take(), from.take(), from.take(), from.take());
        let texts: Option<(String, String)> = from.take();
        let origin = texts.map(|(frames, advice)| Arc::new(Origin { exception: None, frames, advice }));
        let details = from.take::<Option<_>>().map(Arc::new);
        Raised { cause, message, trail, search, origin, details, is_declined: false }
    }
}

impl Error {
    #[cold]
    pub fn with_cause(cause: Cause, message: TextBuf) -> Error {
        Error(Box::new(Raised {
            cause,
            message,
            trail: Trail::default(),
            search: None,
            origin: None,
            details: None,
            is_declined: false,
        }))
    }

    #[cold]
    pub fn new(class: &'static ExceptionClass, message: impl Into<TextBuf>) -> Error {
        Error::with_cause(Cause::Builtin(class), message.into())
    }

    #[cold]
    pub fn stack_exhausted() -> Error {
        Error::recursion("maximum recursion depth exceeded")
    }

    #[cold]
    pub fn keyboard_interrupt() -> Error {
        Error::new(&KEYBOARD_INTERRUPT, "")
    }

    /// Records the names that `name` was looked for among. Only the report of an uncaught error searches them for a
    /// suggestion.
    #[cold]
    pub fn among<T: Into<Cow<'static, str>>>(
        mut self,
        name: &'static str,
        known: impl IntoIterator<Item = T>,
    ) -> Error {
        self.0.search = Some((name, known.into_iter().map(Into::into).collect()));
        self
    }

    pub(crate) fn suggestion(&self) -> Option<String> {
        let (name, known) = self.0.search.as_ref()?;
        catnipc_abi::suggest::for_attribute(name, &Vec::from_iter(known.iter().map(AsRef::as_ref)))
    }

    /// Marks the error of a builtin that has had no effect yet, and that lacks what Python's member may have. The call is
    /// then [delegated](crate::core::delegation).
    pub fn declined(mut self) -> Error {
        self.0.is_declined = true;
        self
    }

    /// Removes the mark, which holds only for the innermost call.
    pub(crate) fn take_declined(&mut self) -> bool {
        std::mem::take(&mut self.0.is_declined)
    }

    pub fn with_origin(mut self, origin: Origin) -> Error {
        self.0.origin = Some(Arc::new(origin));
        self
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_deref()
    }

    pub fn with_details(mut self, details: impl Into<Details>) -> Error {
        self.0.details = Some(Arc::new(details.into()));
        self
    }

    pub fn details(&self) -> &[(&'static str, Detail)] {
        self.0.details.as_deref().map_or(&[], Vec::as_slice)
    }

    pub fn cause(&self) -> &Cause {
        &self.0.cause
    }

    pub fn message(&self) -> &Text {
        &self.0.message
    }

    pub fn class_name(&self) -> &'static str {
        match &self.0.cause {
            Cause::Builtin(class) => class.name,
            Cause::Struct(names) => names[0],
            Cause::Exit(_) => "SystemExit",
        }
    }

    pub fn is_caught_by(&self, class: &str) -> bool {
        self.0.cause.is_caught_by(class)
    }

    pub fn is(&self, class: &ExceptionClass) -> bool {
        self.is_caught_by(class.name)
    }

    /// Adds a source location to the traceback.
    pub fn pass_through(&mut self, location: LocationId) {
        self.0.trail.push(location);
    }

    pub fn trail(&self) -> &Trail {
        &self.0.trail
    }
}

impl From<Refusal> for Error {
    fn from(Refusal { class, message }: Refusal) -> Error {
        Error::new(builtin_class(class), message)
    }
}

impl From<Unencodable> for Error {
    #[cold]
    fn from(run: Unencodable) -> Error {
        Error::new(&UNICODE_ENCODE_ERROR, run.to_string())
    }
}

/// The builtin exception class called `name`, which must exist.
pub(crate) fn builtin_class(name: &str) -> &'static ExceptionClass {
    ALL_CLASSES.iter().find(|class| class.name == name).expect("the name is that of a builtin class")
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.message().escaped() {
            "" => f.write_str(self.class_name()),
            message => write!(f, "{}: {message}", self.class_name()),
        }
    }
}

pub static EXCEPTION: ExceptionClass = ExceptionClass { name: "Exception", parent: None };
/// It is no `Exception`, so only a handler that names it catches it.
pub static KEYBOARD_INTERRUPT: ExceptionClass = ExceptionClass { name: "KeyboardInterrupt", parent: None };

macro_rules! classes {
    ($($class:ident = $name:literal($parent:ident) $(, $constructor:ident)?;)*) => {pub static ALL_CLASSES: &[&ExceptionClass] = &[&EXCEPTION, &KEYBOARD_INTERRUPT, $(&$class),*]; $(
        pub static $class: ExceptionClass = ExceptionClass { name: $name, parent: Some(&$parent) };
        $(impl Error {
            #[cold]
            pub fn $constructor(message: impl Into<TextBuf>) -> Error {
                Error::new(&$class, message)
            }
        })?
    )*};
}

classes! {
    ARITHMETIC_ERROR = "ArithmeticError"(EXCEPTION), arithmetic;
    ZERO_DIVISION_ERROR = "ZeroDivisionError"(ARITHMETIC_ERROR), zero_division;
    OVERFLOW_ERROR = "OverflowError"(ARITHMETIC_ERROR), overflow;
    LOOKUP_ERROR = "LookupError"(EXCEPTION), lookup;
    INDEX_ERROR = "IndexError"(LOOKUP_ERROR), index;
    KEY_ERROR = "KeyError"(LOOKUP_ERROR), key;
    RUNTIME_ERROR = "RuntimeError"(EXCEPTION), runtime;
    RECURSION_ERROR = "RecursionError"(RUNTIME_ERROR), recursion;
    NOT_IMPLEMENTED_ERROR = "NotImplementedError"(RUNTIME_ERROR), not_implemented;
    VALUE_ERROR = "ValueError"(EXCEPTION), value;
    UNICODE_ERROR = "UnicodeError"(VALUE_ERROR);
    UNICODE_DECODE_ERROR = "UnicodeDecodeError"(UNICODE_ERROR);
    UNICODE_ENCODE_ERROR = "UnicodeEncodeError"(UNICODE_ERROR);
    IMPORT_ERROR = "ImportError"(EXCEPTION), import;
    MODULE_NOT_FOUND_ERROR = "ModuleNotFoundError"(IMPORT_ERROR);
    OS_ERROR = "OSError"(EXCEPTION);
    FILE_NOT_FOUND_ERROR = "FileNotFoundError"(OS_ERROR);
    EOF_ERROR = "EOFError"(EXCEPTION);
    TYPE_ERROR = "TypeError"(EXCEPTION), type_error;
    NAME_ERROR = "NameError"(EXCEPTION), name;
    ATTRIBUTE_ERROR = "AttributeError"(EXCEPTION), attribute;
    MEMORY_ERROR = "MemoryError"(EXCEPTION), memory;
    STOP_ITERATION = "StopIteration"(EXCEPTION);
}
