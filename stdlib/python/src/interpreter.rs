//! Finds the user's Python, starts it within this process, and ends it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, io};

use catnipc_builtins::filesystem::environment;
use catnipc_runtime::core::error::MODULE_NOT_FOUND_ERROR;
use catnipc_runtime::core::program::program;
use catnipc_runtime::core::sync;
use catnipc_runtime::host::fork_hooks;
use catnipc_runtime::types::number::digit_limit;
use catnipc_runtime::types::os_error::reason;
use catnipc_runtime::{Error, Result, Text, TextBuf, Value};

use super::ffi::{self, Gil};
use super::glue::{self, ask, system_words};
use super::object::PythonObject;
use super::{apply, errors, signals, streams, twins};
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
    let (folders, changes) = (folders(), environment::pending());
    if !is_embedded() {
        let executable = load(spec, &folders)?;
        EXECUTABLE.get_or_init(|| executable);
    }
    lock_order::admit_python();
    lock_order::with_both(|gil| {
        glue::load(gil, gil.str("catnip")?)?;
        ask(gil, "start", [&system_words(gil, &folders)?, &system_words(gil, &program().arguments)?])?;
        signals::share(gil)?;
        fork_hooks::flush_with(flush_files);
        share_digit_limit(gil, Some(digit_limit::get()))?;
        super::state::share(gil)?;
        share_environment(gil, &changes)
    })?;
    streams::share()
}

/// Writes out the files of Python's that the program holds, so that a process worker neither repeats nor loses a write.
pub fn flush_files() -> Result<()> {
    lock_order::with_both(|gil| {
        let classes = gil.items(&ask(gil, "file_classes", [])?);
        ask(gil, "flush_files", [&gil.tuple(&twins::instances_of(gil, &classes))?])?;
        Ok(())
    })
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

/// The folders that the program's files had when it was compiled.
pub fn source_folders() -> impl Iterator<Item = PathBuf> {
    program()
        .metadata
        .modules
        .iter()
        .filter_map(|module| Path::new(&module.absolute_path.to_os().ok()?).parent().map(Path::to_owned))
}

/// Where to look for `.py` files, ahead of Python's own places.
fn folders() -> Vec<PathBuf> {
    let is_native = !program().entries.is_empty();
    let beside_program = env::current_exe().ok().filter(|_| is_native).and_then(|path| Some(path.parent()?.into()));
    let listed = env::var_os("CATNIP_PATH").unwrap_or_default();
    let listed = env::split_paths(&listed).filter_map(|folder| std::path::absolute(folder).ok());
    source_folders().chain(beside_program).chain(env::current_dir()).chain(listed).collect()
}

/// Loads the library of the user's Python, and returns the path of its executable.
fn load(spec: &str, folders: &[PathBuf]) -> Result<String> {
    let chosen = env::var_os(VARIABLE).filter(|name| !name.is_empty());
    let command = chosen.clone().unwrap_or_else(|| "python3".into());
    let unusable = |problem: String| {
        let message = format!("No module named '{spec}' without Python: {problem}");
        Error::new(&MODULE_NOT_FOUND_ERROR, message)
    };
    let remedy = format!("Install Python 3.10 or later, or set {VARIABLE} to the path of one");
    let package = spec.split('.').next().unwrap_or(spec);
    let answer = probe(&command, package, folders).map_err(|error| match (&chosen, error.kind()) {
        (None, io::ErrorKind::NotFound) => unusable(format!("there is no `python3` on PATH. {remedy}")),
        _ => unusable(format!("cannot run `{}`: {}. {remedy}", command.display(), reason(&error))),
    })?;
    // What comes before the first separator was printed by Python's own start-up.
    let words: Vec<_> = answer.split('\0').skip(1).collect();
    let shown: Vec<_> = words.iter().map(|word| word.escaped()).collect();
    match Vec::from_iter(shown.iter().map(|word| &**word))[..] {
        ["missing", python, ..] => Err(errors::not_installed(package, python)),
        ["old", python, version, ..] => Err(unusable(format!("{python} is version {version}. {remedy}"))),
        ["free-threaded", python, ..] => {
            Err(unusable(format!("{python} is a free-threaded build. Set {VARIABLE} to a Python that has the GIL")))
        }
        ["static", python, version, ..] => Err(unusable(format!(
            "{python} has no shared library. Install it (Debian, Ubuntu: `apt install libpython{version}`; conda: \
             `conda install libpython`; from source: `--enable-shared`), or set {VARIABLE} to another Python"
        ))),
        ["ready", python, _, ..] => match ffi::load(Path::new(&words[2].to_os()?), words[1]) {
            Ok(()) => Ok(python.to_owned()),
            Err(error) => Err(unusable(format!("cannot load the library of {python}: {error}. {remedy}"))),
        },
        _ => Err(unusable(format!("`{}` does not answer as Python does. {remedy}", command.display()))),
    }
}

/// Asks Python itself, since only it knows what a shim or a virtual environment stands for.
fn probe(python: &OsString, package: &str, folders: &[PathBuf]) -> io::Result<TextBuf> {
    let mut command = Command::new(python);
    let output = command.args(["-c", include_str!("probe.py"), package]).args(folders).stdin(Stdio::null()).output()?;
    match String::from_utf8_lossy(&output.stderr).lines().last() {
        Some(complaint) if !output.status.success() => Err(io::Error::other(complaint)),
        _ => Ok(Text::from_os_bytes(&output.stdout).into_owned()),
    }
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
    // Python has reset the signals that it handled.
    catnipc_runtime::host::signals::take_over();
    outcome
}
