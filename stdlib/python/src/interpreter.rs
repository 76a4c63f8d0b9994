//! Starts the user's Python within this process, and ends it.

use std::ffi::OsString;
use std::sync::OnceLock;

use catnipc_builtins::filesystem::environment;
use catnipc_runtime::core::program::program;
use catnipc_runtime::core::sync;
use catnipc_runtime::types::number::digit_limit;
use catnipc_runtime::{Result, Text, Value};

use super::ffi::{self, Gil};
use super::glue::{self, ask, system_words};
use super::object::PythonObject;
use super::search_path::SearchPath;
use super::{apply, installation, signals, streams, twins};
use crate::lock_order;

pub const VARIABLE: &str = "CATNIP_PYTHON";

/// The path of the Python that the program has started. A program that Python imported has none.
static EXECUTABLE: OnceLock<String> = OnceLock::new();

pub fn executable() -> Option<&'static str> {
    EXECUTABLE.get().map(String::as_str)
}

#[inline]
pub fn is_embedded() -> bool {
    EXECUTABLE.get().is_some()
}

/// Makes sure that Python is running, for an import of `spec`.
pub fn start(spec: &str) -> Result<()> {
    sync::exclusive();
    if glue::is_loaded() {
        return Ok(());
    }
    let (folders, changes) = (SearchPath::of_program(), environment::pending());
    if !is_embedded() {
        let executable = installation::load(spec, &folders.all())?;
        EXECUTABLE.get_or_init(|| executable);
    }
    lock_order::admit_python();
    lock_order::with_both(|gil| {
        glue::load(gil, gil.str("catnip")?)?;
        let [first, imported, last] =
            [&folders.first, &folders.imported, &folders.last].map(|it| system_words(gil, it));
        ask(gil, "start", [&first?, &imported?, &last?, &system_words(gil, &program().arguments)?])?;
        signals::share(gil)?;
        super::forks::share(gil)?;
        share_digit_limit(gil, Some(digit_limit::get()))?;
        super::state::share(gil)?;
        share_environment(gil, &changes)
    })?;
    streams::share()
}

/// Makes the limit on the digits of integers one state for both sides. Without a `limit`, it starts as Python's.
pub fn share_digit_limit(gil: Gil, limit: Option<usize>) -> Result<()> {
    fn tell(gil: Gil, limit: usize) -> Result<()> {
        ask(gil, "set_digit_limit", [&gil.int(limit as i64)?])?;
        Ok(())
    }
    limit.map_or(Ok(()), |limit| tell(gil, limit))?;
    digit_limit::share_with(|limit| lock_order::with_both(|gil| tell(gil, limit)));
    ask(gil, "watch_digit_limit", [])?;
    Ok(())
}

/// Gives Python the changes that the program has made so far, and has it report its own.
pub fn share_environment(gil: Gil, changes: &[(OsString, Option<OsString>)]) -> Result<()> {
    for (name, value) in changes {
        let value = value.as_deref().map_or_else(|| Ok(gil.none()), |value| gil.text(&Text::from_os(value)))?;
        ask(gil, "set_variable", [&gil.text(&Text::from_os(name))?, &value])?;
    }
    ask(gil, "watch_environment", [])?;
    environment::follow_process();
    Ok(())
}

/// Waits for Python's threads and runs its `atexit` functions, then lets it close what is open.
pub fn finish() -> Result<()> {
    if !is_embedded() || !glue::is_loaded() {
        return Ok(());
    }
    let outcome = apply("finish", &[]).map(drop).and(streams::end());
    lock_order::with_both(|gil| {
        // The containers go last, since a finaliser may use them.
        for is_due in [|value: &Value| value.downcast::<PythonObject>().is_some(), |_: &Value| true] {
            twins::remove_all(is_due);
            lock_order::run_python(gil, |gil| gil.release_pending());
        }
        Ok(())
    })?;
    ffi::finalize();
    // Python's finalisers may have called the program, which gave more values twins.
    twins::remove_all(|_| true);
    // Python has reset the signals that it handled.
    catnipc_runtime::host::signals::take_over();
    outcome
}
