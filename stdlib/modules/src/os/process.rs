//! The process and the machine that it runs on.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use catnipc_builtins::filesystem::{PathText, environment};
use catnipc_builtins::named_tuple::Layout;
use catnipc_runtime::core::heap;
use catnipc_runtime::core::interrupt;
use catnipc_runtime::core::sync::blocking;
use catnipc_runtime::host::console;
use catnipc_runtime::sys::descriptor::Descriptor;
use catnipc_runtime::sys::signals;
use catnipc_runtime::types::{bytes, os_error};
use catnipc_runtime::{Error, Result, Str, Text, Value};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};
use rustix::{process, termios};

use super::descriptors::Number;
use crate::entropy;
use crate::signal::c_int;

/// How long an interrupted `system` waits for its command, which has had the same Ctrl-C if a terminal sent that.
const GRACE: Duration = Duration::from_millis(250);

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
    let mut child = heap::with_descriptors(|| blocking(|| shell.spawn()))?;
    wait_for(&mut child).inspect_err(|_| blocking(|| stop(&mut child))).map(ExitStatus::into_raw)
}

pub(super) fn wait_for(child: &mut Child) -> Result<ExitStatus> {
    if child.try_wait()?.is_none() {
        let (id, options) = (Pid::from_child(child), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        interrupt::retry(|| Ok(process::waitid(WaitId::Pid(id), options).map(drop)?))??;
    }
    // The signal that has ended the command may be for this program too.
    interrupt::poll()?;
    Ok(child.wait()?)
}

/// Leaves no command running after the `system` that started it has raised.
fn stop(child: &mut Child) {
    for signal in [Signal::TERM, Signal::KILL] {
        let start = Instant::now();
        while start.elapsed() < GRACE {
            if !matches!(child.try_wait(), Ok(None)) {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        let _ = process::kill_process(Pid::from_child(child), signal);
    }
    let _ = child.wait();
}

pub(super) fn kill(process: i64, signal: i64) -> Result<()> {
    // The signal may end this very process outright.
    console::flush()?;
    signals::send(c_int(process)?, c_int(signal)?)?;
    interrupt::poll()
}

pub(super) fn killpg(group: i64, signal: i64) -> Result<()> {
    if group < 0 {
        return Err(io::Error::from(rustix::io::Errno::INVAL).into());
    }
    kill(-group, signal)
}

/// The exit code of a process that has ended, or minus the signal that killed it.
pub(super) fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code().or(status.signal().map(|signal| -signal))
}

pub(super) fn waitstatus_to_exitcode(status: i64) -> Result<i32> {
    let code = i32::try_from(status).ok().map(ExitStatus::from_raw).and_then(exit_code);
    code.ok_or_else(|| Error::value(format!("unknown wait status: {status}")))
}
