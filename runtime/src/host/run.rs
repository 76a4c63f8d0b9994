//! The life of a program: its start, and the report of how it ended.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Mutex;

use crate::core::error::Cause;
use crate::core::heap;
use crate::core::repr::string;
use crate::core::sync::lock;
use crate::host::{console, traceback};
use crate::protocol::module;
use crate::sys::fork;
pub use crate::sys::stack::{on_large_stack, release_unused_stack};
use crate::{Result, Value, program_local};

/// When it is set, a program that ends with objects still allocated fails.
const LEAK_CHECK_VARIABLE: &str = "CATNIP_LEAK_CHECK";
const LEAK_STATUS: u8 = 70;

program_local! {
    static AT_EXIT: Mutex<Vec<fn()>> = Mutex::default();
}

/// Registers a function that drops the values which a table of the runtime or the library holds.
/// It runs before the leak check.
pub fn release_at_exit(release: fn()) {
    lock(&AT_EXIT).push(release);
}

/// Runs `work` in a copy of this process that has these standard streams, and gives how that ended.
pub fn in_child_process(streams: [File; 3], work: impl FnOnce() -> u8) -> io::Result<ExitStatus> {
    // Only this thread lives on in the child, so no other may hold the lock that its errors need.
    let errors = io::stderr().lock();
    // SAFETY: the child never returns to the caller, and shares no state with it. Allocators keep working after a fork.
    let child = fork::retrying(|| unsafe { libc::fork() })?;
    drop(errors);
    if child == 0 {
        // SAFETY: the owners of the descriptors that are replaced or closed never run again in this process.
        unsafe {
            (0..).zip(&streams).for_each(|(standard, file)| _ = libc::dup2(file.as_raw_fd(), standard));
            libc::syscall(libc::SYS_close_range, streams.len(), u32::MAX, 0);
        }
        let status = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(fork::PANIC_STATUS);
        // SAFETY: it may be called anywhere.
        unsafe { libc::_exit(status.into()) }
    }
    let mut status = 0;
    // SAFETY: `status` is ours to write.
    fork::retrying(|| unsafe { libc::waitpid(child, &mut status, 0) })?;
    Ok(ExitStatus::from_raw(status))
}

/// Runs the installed program, on the current stack, and gives its exit status.
///
/// `release` drops the back end's constants and globals; it is called only for the leak check.
pub fn run_main(release: impl FnOnce()) -> u8 {
    handle_signals();
    string::make_characters();
    let outcome = module::run_main_file();
    let finished = crate::protocol::foreign::finish();
    let outcome = outcome.and_then(|value| finished.map(|()| value));
    let status = report(outcome);
    if std::env::var_os(LEAK_CHECK_VARIABLE).is_none() {
        return status;
    }
    release();
    let hooks = std::mem::take(&mut *lock(&AT_EXIT));
    hooks.into_iter().for_each(|release| release());
    heap::collect();
    let immortal = string::release_characters();
    match heap::live_objects() - immortal {
        0 => status,
        leaked => {
            complain(&format!("leak check: {leaked} objects were never freed"));
            LEAK_STATUS
        }
    }
}

pub(crate) const STOPPING_SIGNALS: [i32; 2] = [libc::SIGINT, libc::SIGTERM];

/// Makes Ctrl-C and `kill` keep what was printed, and a closed pipe an error of the write.
fn handle_signals() {
    // SAFETY: all zeros is a valid `sigaction`, and the handler does only what a handler may.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        for signal in STOPPING_SIGNALS {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            // A job that was started in the background is meant to ignore it.
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = console::stop_on_signal as *const () as usize;
                // The handler runs once, so a second signal ends a program whose output is stuck.
                action.sa_flags = libc::SA_RESETHAND | libc::SA_NODEFER;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}

/// Ends the process by a signal whose handler has run, so that a shell sees why it ended.
pub(crate) fn die_by(signal: i32) -> ! {
    fork::stop_workers();
    // SAFETY: both calls are allowed anywhere, signal handlers included.
    unsafe {
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}

/// Flushes what was printed, then reports an uncaught exception or a failure to flush.
fn report(outcome: Result<Value>) -> u8 {
    let mut status = 0;
    for error in [outcome.err(), console::finish().err()].into_iter().flatten() {
        let own = match *error.cause() {
            Cause::Exit(status) if error.message().is_empty() => status,
            Cause::Exit(status) => {
                complain(error.message());
                status
            }
            _ => {
                complain(&traceback::render(&error));
                1
            }
        };
        if status == 0 {
            status = own;
        }
    }
    status
}

fn complain(message: &str) {
    // With standard error closed there is nowhere left to say so.
    let _ = writeln!(std::io::stderr(), "{}", message.trim_end());
}

/// Ends the program at once, keeping what it printed.
pub(crate) fn abort(message: &str) -> ! {
    let _ = console::finish();
    complain(message);
    std::process::exit(1)
}
