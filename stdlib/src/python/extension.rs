//! A program as a module of Python, which `--emit python` builds.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::{Once, OnceLock};

use catnipc_runtime::cell::RefCell;
use catnipc_runtime::console::{self, Stream};
use catnipc_runtime::program::{Executable, program};
use catnipc_runtime::{Args, Closure, Name, Result, Value, attribute, call, program_local};

use super::copies::Copies;
use super::ffi::{self, Gil, Py, Raised};
use super::glue::{self, ask, texts};
use super::{errors, hand_over, interpreter, turn};
use crate::executable;

struct Tables(&'static Executable);

// SAFETY: the tables are written only by a thread that has the program's turn.
unsafe impl Sync for Tables {}
// SAFETY: as above.
unsafe impl Send for Tables {}

static TABLES: OnceLock<Tables> = OnceLock::new();

program_local! {
    /// The main file runs once, though Python may import it again.
    static NAMESPACE: RefCell<Option<Value>> = RefCell::default();
}

/// What the generated `PyInit_NAME` calls. It passes on two registers that mean nothing, as `main` does its arguments.
///
/// # Safety
/// The compiler laid out `executable`.
#[unsafe(no_mangle)]
unsafe extern "C" fn catnip_python_init(_: c_int, _: usize, executable: &'static Executable) -> *mut c_void {
    TABLES.get_or_init(|| {
        // SAFETY: the caller vouches for it, and this runs once.
        unsafe { executable::install(executable, |image| Vec::from_iter(image.python_module.clone())) };
        console::redirect(write);
        turn::admit_python().leave();
        Tables(executable)
    });
    // SAFETY: only `PyInit_NAME` calls this.
    unsafe { ffi::define_module("catnip", fill) }
}

fn fill(gil: Gil, module: &Py) -> std::result::Result<(), Raised> {
    turn::enter(gil, |gil| export(gil, module).map_err(|error| errors::to_python(gil, &error)))
}

fn export(gil: Gil, module: &Py) -> Result<()> {
    static CONSTANTS: Once = Once::new();
    if !glue::is_loaded() {
        glue::load(gil, gil.attribute(module, "__name__")?)?;
        let folders: Vec<_> = interpreter::source_folders().map(|folder| folder.display().to_string()).collect();
        ask(gil, "start_as_guest", [&texts(gil, folders.iter().map(String::as_str))?])?;
        interpreter::share_environment(gil, &[])?;
    }
    // SAFETY: the program was installed from these tables, and none of its code has run.
    CONSTANTS.call_once(|| TABLES.get().into_iter().for_each(|tables| unsafe { executable::make_constants(tables.0) }));
    let known = NAMESPACE.borrow().clone();
    let main = || call::call(&Closure::new(program().image.modules[0].function, &[]), Args::new(&[]));
    let outcome = known.map_or_else(|| gil.lent(main), Ok);
    hand_over(gil)?;
    let namespace = outcome?;
    NAMESPACE.set(Some(namespace.clone()));

    let (exports, mut copies) = (gil.dict()?, Copies::default());
    for name in attribute::names(&namespace) {
        let value = attribute::get(Name::of(&name), &namespace)?;
        gil.set_item(&exports, &gil.str(&name)?, &copies.to_python(gil, &value)?)?;
    }
    ask(gil, "export", [module, &exports])?;
    Ok(())
}

/// Output goes to `sys.stdout` and `sys.stderr`, wherever the host has pointed them. No data asks for a flush.
fn write(stream: Stream, data: Option<&[u8]>) -> Result<()> {
    let written = ffi::with_gil(|gil| {
        let name = gil.str(if stream == Stream::Output { "stdout" } else { "stderr" })?;
        match data {
            Some(data) => ask(gil, "write", [&name, &gil.bytes(data)?]),
            None => ask(gil, "flush", [&name]),
        }
        .map(drop)
    });
    Ok(written.unwrap_or(Ok(()))?)
}
