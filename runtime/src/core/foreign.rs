//! What objects and errors that come from Python have besides the usual.

use std::any::Any;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::core::program::program;
use crate::{Args, Error, Name, Result, Value};

/// The name of the library module that leads to Python. No import reaches it.
pub const BRIDGE: &str = "_python";

/// Calls a function of the bridge, if that is linked.
pub(crate) fn call_bridge(function: &str, args: Args) -> Option<Result<Value>> {
    let function = (program().library.module)(BRIDGE)?.functions.iter().find(|each| each.name == function)?;
    Some((function.call)(args))
}

static PYTHON_RUNS: AtomicU64 = AtomicU64::new(0);

/// A count that changes whenever Python's code has run.
#[inline]
pub(crate) fn python_runs() -> u64 {
    PYTHON_RUNS.load(Ordering::Relaxed)
}

/// The caller has the GIL, so no other thread is counting.
#[inline]
pub(crate) fn count_python_run() {
    PYTHON_RUNS.store(python_runs() + 1, Ordering::Relaxed);
}

/// An object of Python. Its operations can fail, or return any value, where [`Object`](crate::Object)'s cannot.
pub trait Foreign {
    /// Calls the Python function of that name, such as `round` or `pickle.dumps`.
    fn apply(&self, function: &str, arguments: &[Value]) -> Result<Value>;

    /// `self.name(args)`.
    fn call_method(&self, name: Name, args: Args) -> Result<Value>;

    /// The built-in value that takes its place where only such a value will do, as for numpy's integers.
    fn stand_in(&self) -> Option<&Value>;

    /// Whether its arithmetic is that of its [base](crate::Object::base), a float, as that of `numpy.float64` is.
    fn computes_as_float(&self) -> bool;

    /// Another object of the type of one that [computes as a float](Foreign::computes_as_float).
    fn with_float(&self, x: f64) -> Value;

    /// The error that `raise` raises for the object, if it is an exception.
    fn as_error(&self) -> Option<Error>;

    /// Calls `__exit__` for an exception.
    fn exit(&self, this: &Value, error: &Error) -> Result<Value>;

    /// The object, which is a `random.Random`, as a source of numbers.
    fn as_generator(&self) -> Result<Box<dyn Generator>>;
}

/// One of Python's Mersenne Twisters. Using it runs no user code.
pub trait Generator: Send + Sync {
    /// Fills `words` in one step, for which no other thread draws. `None` once Python has ended.
    fn draw(&self, words: &mut [u32], temper: fn(u32) -> u32) -> Option<()>;

    /// Exchanges the second number of the last pair that `gauss` made.
    fn swap_spare_gauss(&self, spare: Option<f64>) -> Option<f64>;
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
