//! `functools`: functions that take and make functions.

mod cache;
mod wrappers;

use cache::{cache, lru_cache};
use catnipc_builtins::globals::accumulate;
use catnipc_runtime::protocol::{call, iter};
use catnipc_runtime::{Args, Builtin, Error, Result, Value, builtins, library_module, members};
use wrappers::{PARTIAL, cmp_to_key, update_wrapper, wraps};

library_module! {
    functools,
    functions: builtins![
        cache(user_function) [pure],
        cmp_to_key(; mycmp) [pure],
        lru_cache(; maxsize, typed) [pure],
        reduce(function, iterable, initial) [calls(function)],
        update_wrapper(; wrapper, wrapped) [changes(wrapper)],
        wraps(; wrapped) [pure],
    ],
    values: members![
        "partial": type PARTIAL,
    ],
    methods: &[("_lru_cache_wrapper", cache::METHODS)],
}

fn reduce(function: &Value, iterable: &Value, initial: Option<Value>) -> Result<Value> {
    if !iter::is_iterable(iterable) {
        return Err(Error::type_error("reduce() arg 2 must support iteration"));
    }
    accumulate(iterable, initial, |total, item| call::callback(function, &[total, item]))?
        .ok_or_else(|| Error::type_error("reduce() of empty iterable with no initial value"))
}

/// Passes a call on to the function that is wrapped.
#[inline]
fn forward(function: &Value, args: Args) -> Result<Value> {
    catnipc_runtime::core::context::check_stack()?;
    if args.keywords.is_empty() { call::callback(function, args.positional) } else { call::call(function, args) }
}

/// A decorator: `finish`, with its first argument already given.
fn decorator(finish: &'static Builtin, setting: Value) -> Value {
    Value::object(call::BoundMethod { receiver: setting, function: Value::object(finish) })
}
