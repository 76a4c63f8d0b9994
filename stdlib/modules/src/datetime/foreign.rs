//! Zones that come from Python, such as a `ZoneInfo`. Only Python knows their rules, so it makes the times that
//! have one, and keeps them.

use catnipc_builtins::type_object::TypeObject;
use catnipc_runtime::core::error::TYPE_ERROR;
use catnipc_runtime::protocol::{call, foreign};
use catnipc_runtime::{Args, Result, Value};

/// The member of a class that is its constructor.
pub(super) const CALL: &str = "__call__";

/// Calls `own`. If that refuses an object of Python's, the call goes to `member` of Python's class instead.
#[inline]
pub(super) fn retried(
    class: &'static TypeObject,
    member: &str,
    own: fn(Args) -> Result<Value>,
    args: Args,
) -> Result<Value> {
    own(args).or_else(|error| {
        let python = args.positional.iter().chain(args.keywords.values).find_map(foreign::of);
        let python = python.filter(|_| error.is(&TYPE_ERROR)).ok_or(error)?;
        call::call(&python.apply("getattr", &[class.value(), member.into()])?, args)
    })
}

/// A table as `builtins!` makes it, whose rows are [`retried`]. Python may answer anything.
macro_rules! retried_builtins {
    ($class:ident: $($function:ident $(as $alias:literal)? ($($parameters:tt)*) [$($declarations:tt)*],)*) => {
        &[$(const {
            const OWN: &[Builtin] =
                builtins![$function $(as $alias)? ($($parameters)*) [$($declarations)*, returns(Type::ANY)]];
            OWN[0].with_call(|args| retried(&$class, OWN[0].name, OWN[0].call, args))
        }),*]
    };
}
pub(super) use retried_builtins;
