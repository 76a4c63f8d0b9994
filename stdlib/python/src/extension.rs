//! A program as a module of Python, which `--emit python` builds.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::path::PathBuf;
use std::sync::{Once, OnceLock};

use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::host::console;
use catnipc_runtime::host::standard::{self, Standard};
use catnipc_runtime::protocol::{attribute, module};
use catnipc_runtime::{Name, Result, Value, program_local};

use super::ffi::{self, Gil, Py, Raised};
use super::glue::{self, ask, system_words};
use super::to_python::to_python;
use super::{errors, hand_over, interpreter, search_path, signals, streams};
use crate::lock_order;

/// Fills the table of the program's constants.
static MAKE_CONSTANTS: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

program_local! {
    /// The main file runs once, though Python may import it again.
    static NAMESPACE: SharedRefCell<Option<Value>> = SharedRefCell::default();
}

/// Returns the module's definition. The first call runs `install`, which makes the program that of this thread.
/// `make_constants` runs once, before any of the program's code.
///
/// # Safety
/// Only the generated `PyInit_NAME` leads here.
pub unsafe fn define(install: impl FnOnce(), make_constants: impl Fn() + Send + Sync + 'static) -> *mut c_void {
    MAKE_CONSTANTS.get_or_init(|| {
        install();
        console::redirect(write);
        // SAFETY: this thread returns to Python, which comes back only through `lock_order::enter`.
        unsafe { lock_order::admit_python().leave() };
        Box::new(make_constants)
    });
    // SAFETY: the caller vouches that Python is importing the module.
    unsafe { ffi::define_module("catnip", fill) }
}

fn fill(gil: Gil, module: &Py) -> std::result::Result<(), Raised> {
    lock_order::enter(gil, |gil| export(gil, module).map_err(|error| errors::to_python(gil, &error)))
}

fn export(gil: Gil, module: &Py) -> Result<()> {
    static CONSTANTS: Once = Once::new();
    if !glue::is_loaded() {
        glue::load(gil, gil.attribute(module, "__name__")?)?;
        let file = gil.attribute(module, "__file__").ok();
        let file = file.and_then(|file| Some(PathBuf::from(&gil.as_text(&file).ok()?.to_os().ok()?)));
        let folders = search_path::of_module(file.as_deref());
        ask(gil, "start_as_extension", [&system_words(gil, &folders)?])?;
        interpreter::share_environment(gil, &[])?;
        signals::share(gil)?;
        super::forks::share(gil)?;
        interpreter::share_digit_limit(gil, None)?;
        super::state::share(gil)?;
        streams::share()?;
    }
    CONSTANTS.call_once(MAKE_CONSTANTS.get().expect("`define` has run"));
    standard::note_peer_ran();
    let known = NAMESPACE.borrow().clone();
    let outcome = known.map_or_else(|| gil.lent(module::run_main_file), Ok);
    hand_over(gil)?;
    let namespace = outcome?;
    NAMESPACE.set(Some(namespace.clone()));

    let exports = gil.dict()?;
    for name in attribute::names(&namespace) {
        let value = attribute::get(Name::of_text(&name), &namespace)?;
        gil.set_item(&exports, &gil.text(&name)?, &to_python(gil, &value)?)?;
    }
    ask(gil, "export", [module, &exports])?;
    Ok(())
}

/// The console is what the host had as `sys.stdout` and `sys.stderr` at the import. No data asks for a flush.
fn write(stream: Standard, data: Option<&[u8]>) -> Result<()> {
    let written = ffi::with_gil(|gil| {
        let number = gil.int(stream as i64)?;
        match data {
            Some(data) => ask(gil, "write_original", [&number, &gil.bytes(data)?]),
            None => ask(gil, "flush_original", [&number]),
        }
        .map(drop)
    });
    Ok(written.unwrap_or(Ok(()))?)
}
