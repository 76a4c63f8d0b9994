//! The bridge to CPython. Only a program that imports from Python, or that Python imports, links it.
//!
//! Two locks guard the two sides: the program's *turn* and Python's GIL. See [`turn`] for their order.

mod callback;
mod copies;
mod errors;
#[cfg(feature = "executable")]
mod extension;
mod ffi;
mod glue;
mod handles;
mod interpreter;
mod object;
mod to_catnip;
mod to_python;
mod turn;
mod wrappers;

use catnipc_runtime::{Args, Result, Value, builtins, console, library_module};

use self::copies::Copies;
use self::ffi::{Gil, Py};
use self::glue::glue;

library_module!(_python, functions: builtins![import(spec), member(module, name), finish()], values: Vec::new);

fn import(spec: &str) -> Result<Value> {
    interpreter::start(spec)?;
    apply("import", &[spec.into()]).map_err(|error| errors::with_advice(error, spec))
}

fn member(module: &str, name: &str) -> Result<Value> {
    interpreter::start(&format!("{module}.{name}"))?;
    apply("member", &[module.into(), name.into()])
}

fn finish() -> Result<()> {
    interpreter::finish()
}

/// Calls the function of that name in the glue.
fn apply(function: &str, arguments: &[Value]) -> Result<Value> {
    call_with(|gil| Ok((gil.share(glue().get(function)), None)), Args::new(arguments))
}

/// Calls Python code, which may take any time and call back from any thread. `callee` gives the function,
/// and maybe an argument that goes before `args`.
fn call_with(callee: impl FnOnce(Gil) -> Result<(Py, Option<Py>)>, args: Args) -> Result<Value> {
    turn::with_both(|gil| {
        hand_over(gil)?;
        let ((function, first), mut copies) = (callee(gil)?, Copies::watched());
        let mut positional = Vec::with_capacity(1 + args.positional.len());
        positional.extend(first);
        for value in args.positional {
            positional.push(copies.to_python(gil, value)?);
        }
        let keywords = (!args.keywords.is_empty()).then(|| gil.dict()).transpose()?;
        for ((name, value), keywords) in args.keywords.iter().zip(keywords.iter().cycle()) {
            gil.set_item(keywords, &gil.str(name.text())?, &copies.to_python(gil, value)?)?;
        }
        let outcome = turn::run_python(gil, |gil| gil.call(&function, &positional, keywords.as_ref()))?;
        drop((function, positional, keywords));
        copies.update_catnip(gil)?;
        copies.result_to_catnip(gil, outcome?)
    })
}

/// Brings Python up to date with what Catnip code has done, before Python code goes on.
#[inline]
fn hand_over(gil: Gil) -> Result<()> {
    if interpreter::is_embedded() {
        console::flush()?;
    }
    copies::update_originals(gil)?;
    handles::release_dead();
    gil.release_pending();
    Ok(())
}
