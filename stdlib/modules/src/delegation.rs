//! What a module leaves to Python's module of the same name.

use catnipc_runtime::protocol::{call, foreign};
use catnipc_runtime::{Args, Result, Value};

/// Calls Python's `module.function`, if the first argument is an object of Python's.
#[inline]
pub(super) fn to_python(module: &str, function: &str, args: Args) -> Option<Result<Value>> {
    let python = foreign::of(args.positional.first()?)?;
    Some(python.apply("member", &[module.into(), function.into()]).and_then(|function| call::call(&function, args)))
}
