//! What objects and errors that come from Python have besides the usual.

use std::any::Any;
use std::fmt;

use crate::{Error, Result, Value};

/// An object of Python. Its operations can fail, or return any value, where [`Object`](crate::Object)'s cannot.
pub trait Foreign {
    /// Calls the Python function of that name, such as `round` or `pickle.dumps`.
    fn apply(&self, function: &str, arguments: &[Value]) -> Result<Value>;

    /// The built-in value that takes its place where only such a value will do, as for numpy's integers.
    fn stand_in(&self) -> Option<&Value>;

    /// The error that `raise` raises for the object, if it is an exception.
    fn as_error(&self) -> Option<Error>;

    /// Calls `__exit__` for an exception.
    fn exit(&self, this: &Value, error: &Error) -> Result<Value>;
}

/// What an error that comes from Python has besides a class and a message.
pub struct Origin {
    /// The exception itself, which Python gets back if no handler takes the error.
    pub exception: Option<Box<dyn Any + Send + Sync>>,
    /// Python's lines of the traceback.
    pub frames: String,
    /// Advice for the user, shown above the traceback if the error ends the program.
    pub advice: String,
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.frames)
    }
}
