//! `sys.argv`. Once Python runs it is Python's, so that `argparse` and `click` see what the program does to it.

use std::slice;
use std::sync::atomic::{AtomicBool, Ordering};

use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::library::Variable;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::foreign;
use catnipc_runtime::{Result, Value, program_local};

use crate::globals::console;

pub const ARGV: Variable = Variable { get, set: Some(set) };

program_local! {
    static OWN: SharedRefCell<Option<Value>> = {
        release_at_exit(|| drop(OWN.take()));
        SharedRefCell::default()
    };
}

static IS_PYTHONS: AtomicBool = AtomicBool::new(false);

fn get() -> Result<Value> {
    match IS_PYTHONS.load(Ordering::Relaxed) {
        true => foreign::ask("get_arguments", &[]),
        false => Ok(OWN.get_or_make(console::arguments)),
    }
}

fn set(arguments: &Value) -> Result<()> {
    if IS_PYTHONS.load(Ordering::Relaxed) {
        return foreign::ask("set_arguments", slice::from_ref(arguments)).map(drop);
    }
    OWN.set(Some(arguments.clone()));
    Ok(())
}

/// Returns what Python must take for its own `sys.argv`, if the program has used that.
pub fn give_to_python() -> Option<Value> {
    IS_PYTHONS.store(true, Ordering::Relaxed);
    OWN.take()
}
