//! The bridge to CPython. Only a program that imports from Python, or that Python imports, links it.
//!
//! Two locks guard the two sides: the program lock and Python's GIL. See `lock_order` for their order.

mod bytecode;
mod callback;
mod classes;
mod crossing;
mod cycles;
mod delegation;
mod derived;
mod errors;
pub mod extension;
mod ffi;
mod forks;
mod forwarding;
mod functions;
mod glue;
mod handles;
mod installation;
mod interpreter;
mod lock_order;
mod moving;
mod object;
mod pickling;
mod retained;
mod search_path;
mod signals;
mod state;
mod streams;
mod strings;
mod taking_back;
mod to_catnip;
mod to_python;
mod twins;

use catnipc_runtime::core::sync;
use catnipc_runtime::host::console;
use catnipc_runtime::{Args, Rest, Result, Value, builtins, library_module};

use self::callback::ANY_OR_UNSET;
use self::crossing::call;
use self::delegation::{counterpart_attribute, delegate, delegate_builtin, module_member};
use self::errors::raise_whole;
use self::ffi::Gil;
use self::functions::{set_twin_attribute, twin_attribute};
use self::to_catnip::adopt;
use self::to_python::all_to_python;

library_module! {
    _python,
    functions: builtins![
        import(spec),
        member(module, name),
        tell(function, arguments),
        ask(function, arguments),
        delegate(module, path, arguments; ; keywords) [program_state, returns(ANY_OR_UNSET)],
        delegate_builtin(builtin, arguments; ; keywords) [program_state, returns(ANY_OR_UNSET)],
        module_member(module, name) [program_state, returns(ANY_OR_UNSET)],
        counterpart_attribute(value, name) [program_state, returns(ANY_OR_UNSET)],
        twin_attribute(value, name) [program_state, returns(ANY_OR_UNSET)],
        set_twin_attribute(function, name, value),
        raise_whole(raised),
        finish(),
    ],
}

fn import(spec: &str) -> Result<Value> {
    if let Some((spec, importer)) = catnipc_abi::import::relative_parts(spec) {
        return search_path::import_relative(spec, importer);
    }
    interpreter::start(spec)?;
    apply("import", &[spec.into()]).map_err(|error| errors::with_advice(error, spec))
}

fn member(module: &str, name: &str) -> Result<Value> {
    interpreter::start(&format!("{module}.{name}"))?;
    apply("member", &[module.into(), name.into()])
}

fn tell(function: &str, Rest(arguments): Rest) -> Result<()> {
    if glue::is_loaded() { apply(function, arguments).map(drop) } else { Ok(()) }
}

/// Unlike [`apply`], it keeps the program lock, and so is for functions that run no user code.
fn ask(function: &str, Rest(arguments): Rest) -> Result<Value> {
    interpreter::start(function)?;
    lock_order::with_both(|gil| {
        let answer = gil.call(&glue::function(gil, function)?, &all_to_python(gil, arguments)?, None)?;
        adopt(gil, answer)
    })
}

fn finish() -> Result<()> {
    interpreter::finish()
}

fn apply(function: &str, arguments: &[Value]) -> Result<Value> {
    call(function, |_| Ok(None), Args::new(arguments))
}

/// Brings Python up to date with what Catnip code has done, before Python code goes on.
#[inline]
fn hand_over(gil: Gil) -> Result<()> {
    if interpreter::is_embedded() && console::has_pending() {
        gil.lent(console::flush)?;
    }
    state::hand_over(gil)?;
    handles::release_dead();
    retained::release_dead(gil);
    while gil.has_pending() {
        lock_order::with_finalizers(gil, |gil| _ = gil.release_pending());
        handles::release_dead();
        retained::release_dead(gil);
    }
    cycles::collect_if_due(gil)
}

/// Releases what each side has dropped of the other's, and keeps the program lock. Either may have held more of those.
#[inline]
fn release_dropped(gil: Gil) {
    handles::release_dead();
    while gil.release_pending() {
        handles::release_dead();
    }
}

/// Runs the finalisers of the Python objects that the program has dropped.
fn finalize() -> Result<()> {
    sync::exclusive();
    ffi::with_lasting_gil(hand_over).unwrap_or(Ok(()))
}
