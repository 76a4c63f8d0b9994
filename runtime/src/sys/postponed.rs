//! Putting off the signals that end the compiler, until it has removed its temporary files.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{io, mem, ptr};

const ENDING_SIGNALS: [i32; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

/// How many values of [`Postponed`] exist.
static HOLDERS: Mutex<usize> = Mutex::new(0);
/// The signal that has come, or zero.
static RECEIVED: AtomicI32 = AtomicI32::new(0);
/// The process group of the command that is running, or zero.
static CHILD_GROUP: AtomicI32 = AtomicI32::new(0);

/// While one exists, a signal that would end the process does so only when the last is dropped. Make it before the
/// values whose drop must run.
pub struct Postponed(());

extern "C" fn receive(signal: i32) {
    RECEIVED.store(signal, Ordering::SeqCst);
    kill_child();
}

fn kill_child() {
    let group = CHILD_GROUP.load(Ordering::SeqCst);
    if group != 0 {
        // SAFETY: it touches no memory, and may be called in a signal handler.
        unsafe { libc::kill(-group, libc::SIGKILL) };
    }
}

/// Gives the handler `new` to those of the signals that have the handler `old`.
fn replace_handler(old: usize, new: usize) {
    for signal in ENDING_SIGNALS {
        // SAFETY: all zeros is a valid `sigaction`, and `receive` does only what a handler may.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            if action.sa_sigaction == old {
                (action.sa_sigaction, action.sa_flags) = (new, libc::SA_RESTART);
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    }
}

impl Postponed {
    pub fn begin() -> Postponed {
        *HOLDERS.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        replace_handler(libc::SIG_DFL, (receive as *const ()).addr());
        Postponed(())
    }

    /// Like [`Command::output`], except that a signal kills the command and all that it has started.
    pub fn output_of(&self, command: &mut Command) -> io::Result<Output> {
        let child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        CHILD_GROUP.store(child.id() as i32, Ordering::SeqCst);
        if RECEIVED.load(Ordering::SeqCst) != 0 {
            kill_child();
        }
        let output = child.wait_with_output();
        CHILD_GROUP.store(0, Ordering::SeqCst);
        output
    }
}

impl Drop for Postponed {
    fn drop(&mut self) {
        let mut holders = HOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        *holders -= 1;
        if *holders == 0 {
            replace_handler((receive as *const ()).addr(), libc::SIG_DFL);
            match RECEIVED.swap(0, Ordering::SeqCst) {
                0 => {}
                // SAFETY: it touches no memory.
                signal => _ = unsafe { libc::raise(signal) },
            }
        }
    }
}
