//! The process and the machine that it runs on.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use catnipc_builtins::filesystem::{PathText, environment};
use catnipc_builtins::named_tuple::Layout;
use catnipc_runtime::core::sync::blocking;
use catnipc_runtime::host::console;
use catnipc_runtime::sys::descriptor::Descriptor;
use catnipc_runtime::types::{bytes, os_error};
use catnipc_runtime::{Error, Result, Str, Text, Value};
use rustix::{process, termios};

use super::descriptors::Number;
use crate::entropy;

static UNAME_RESULT: Layout = Layout {
    name: "posix.uname_result",
    fields: &["sysname", "nodename", "release", "version", "machine"],
    extras: &[],
};

static TERMINAL_SIZE: Layout = Layout { name: "os.terminal_size", fields: &["columns", "lines"], extras: &[] };

pub(super) fn getpid() -> u32 {
    std::process::id()
}

pub(super) fn getppid() -> u32 {
    std::os::unix::process::parent_id()
}

pub(super) fn getuid() -> u32 {
    process::getuid().as_raw()
}

pub(super) fn geteuid() -> u32 {
    process::geteuid().as_raw()
}

pub(super) fn getgid() -> u32 {
    process::getgid().as_raw()
}

pub(super) fn getegid() -> u32 {
    process::getegid().as_raw()
}

pub(super) fn cpu_count() -> Option<usize> {
    std::thread::available_parallelism().ok().map(usize::from)
}

pub(super) fn uname() -> Value {
    let system = rustix::system::uname();
    let fields = [system.sysname(), system.nodename(), system.release(), system.version(), system.machine()];
    UNAME_RESULT
        .make(fields.iter().map(|field| Value::from(Text::from_os_bytes(field.to_bytes()))).collect(), Vec::new())
}

pub(super) fn get_terminal_size(descriptor: Option<Number>) -> Result<Value> {
    let descriptor = descriptor.map_or(Descriptor::lent(1), |number| number.lent());
    let size = termios::tcgetwinsize(&*descriptor).map_err(io::Error::from)?;
    Ok(TERMINAL_SIZE.make(vec![u32::from(size.ws_col).into(), u32::from(size.ws_row).into()], Vec::new()))
}

pub(super) fn strerror(code: i64) -> String {
    os_error::reason(&io::Error::from_raw_os_error(code as i32))
}

pub(super) fn urandom(size: i64) -> Result<Value> {
    let size = usize::try_from(size).map_err(|_| Error::value("negative argument not allowed"))?;
    Str::check_size(size)?;
    let mut data = vec![0; size];
    entropy::fill(&mut data)?;
    Ok(bytes::from_vec(data))
}

/// What the program has printed so far comes before what the command prints.
pub(super) fn shell(command: &PathText) -> Result<Command> {
    console::flush()?;
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(command.to_system()?);
    for (name, value) in environment::pending() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    Ok(shell)
}

/// Gives the wait status, in which the exit code is the second byte.
pub(super) fn system(command: PathText) -> Result<i32> {
    let mut shell = shell(&command)?;
    Ok(blocking(|| shell.status())?.into_raw())
}

/// The exit code of a process that has ended, or minus the signal that killed it.
pub(super) fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code().or(status.signal().map(|signal| -signal))
}

pub(super) fn waitstatus_to_exitcode(status: i64) -> Result<i32> {
    let code = i32::try_from(status).ok().map(ExitStatus::from_raw).and_then(exit_code);
    code.ok_or_else(|| Error::value(format!("unknown wait status: {status}")))
}
