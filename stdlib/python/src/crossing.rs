//! Catnip code calls Python, which may take any time and call back from any thread.

use catnipc_runtime::core::{interrupt, user_code};
use catnipc_runtime::host::standard;
use catnipc_runtime::{Args, Result, Value};
use smallvec::SmallVec;

use super::ffi::{Gil, Py, Raised};
use super::glue::{self, glue};
use super::to_catnip::adopt;
use super::to_python::to_python;
use super::{hand_over, handles, lock_order, retained, strings};

/// One crossing. `prepare` converts the operands, `run` has them without the program lock, and `finish` gets its result.
#[inline(always)]
pub fn cross<Operands, T>(
    prepare: impl FnOnce(Gil) -> Result<Operands>,
    run: impl FnOnce(Gil, Operands) -> std::result::Result<Py, Raised>,
    finish: impl FnOnce(Gil, Py) -> Result<T>,
) -> Result<T> {
    user_code::assert_allowed();
    lock_order::with_both(|gil| {
        hand_over(gil)?;
        let operands = prepare(gil)?;
        let outcome = lock_order::run_python(gil, |gil| run(gil, operands));
        standard::note_peer_ran();
        let result = outcome.map_err(Into::into).and_then(|object| finish(gil, object));
        handles::release_dead();
        retained::release_dead(gil);
        result
    })
}

/// Calls the [`glue::function`] of that name. `first` may give an argument that goes before `args`.
pub fn call(function: &str, first: impl FnOnce(Gil) -> Result<Option<Py>>, args: Args) -> Result<Value> {
    call_with(|gil| Ok((glue::function(gil, function)?, first(gil)?)), args)
}

/// Calls an object of the user's.
pub fn call_object(callee: impl FnOnce(Gil) -> Result<Py>, args: Args) -> Result<Value> {
    // Python would not see a signal that came before the call, if that goes straight to a wait.
    interrupt::poll()?;
    call_with(|gil| Ok((gil.share(glue().caller(args)), Some(callee(gil)?))), args)
}

/// `start` gives the function, and perhaps an argument that goes before `args`.
#[inline(always)]
fn call_with(start: impl FnOnce(Gil) -> Result<(Py, Option<Py>)>, args: Args) -> Result<Value> {
    let prepare = |gil: Gil| {
        let (function, first) = start(gil)?;
        let mut positional = SmallVec::<[Py; 6]>::new();
        positional.extend(first);
        for value in args.positional {
            positional.push(to_python(gil, value)?);
        }
        let keywords = (!args.keywords.is_empty()).then(|| gil.dict()).transpose()?;
        if let Some(keywords) = &keywords {
            for (name, value) in args.keywords.iter() {
                gil.set_item(keywords, &strings::of_name(gil, name)?, &to_python(gil, value)?)?;
            }
        }
        Ok((function, positional, keywords))
    };
    cross(
        prepare,
        |gil, (function, positional, keywords)| gil.call_slice(&function, &positional, keywords.as_ref()),
        adopt,
    )
}
