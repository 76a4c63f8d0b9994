//! The definition of an extension module, for a program that Python imports.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use super::api::{self, Object};
use super::function::{ModuleDefinition, leaked_text};
use super::gil::{Gil, assuming_gil};
use super::object::{Py, Raised};

/// What fills a new module.
type Fill = fn(Gil, &Py) -> Result<(), Raised>;

/// `PyModuleDef_Slot`.
#[repr(C)]
struct Slot(c_int, Option<unsafe extern "C" fn(Object) -> c_int>);

static FILL: OnceLock<Fill> = OnceLock::new();

unsafe extern "C" fn execute(module: Object) -> c_int {
    // SAFETY: Python holds the GIL, and lends the module.
    let filled = |gil: Gil| FILL.get().map_or(Ok(()), |fill| fill(gil, &unsafe { gil.retain(module) }));
    // SAFETY: Python holds the GIL while it runs a module's slot.
    unsafe { assuming_gil(|gil| filled(gil).map_err(|raised| gil.raise(raised)).map_or(-1, |()| 0)) }
}

/// What `PyInit_NAME` returns. It is null if the process lacks a function of the stable ABI.
///
/// # Safety
/// Python has called `PyInit_NAME` on this thread.
pub unsafe fn define_module(name: &str, fill: Fill) -> *mut c_void {
    const EXECUTE: c_int = 2;
    static SLOTS: [Slot; 2] = [Slot(EXECUTE, Some(execute)), Slot(0, None)];
    let Ok(api) = api::of_host() else { return ptr::null_mut() };
    FILL.get_or_init(|| fill);
    let mut definition = ModuleDefinition::new(leaked_text(name));
    definition.slots = SLOTS.as_ptr().cast();
    // SAFETY: the GIL is held, and the definition is never freed.
    unsafe { (api.PyModuleDef_Init)(Box::into_raw(Box::new(definition)).cast()).cast() }
}
