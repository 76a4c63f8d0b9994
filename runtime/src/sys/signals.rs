//! The signals that stop a program.
#![allow(unsafe_code)]

use std::ptr;

const STOPPING_SIGNALS: [i32; 2] = [libc::SIGINT, libc::SIGTERM];

/// The status that a shell reports for a command whose output pipe was closed.
pub(crate) const CLOSED_PIPE_STATUS: u8 = 128 + libc::SIGPIPE as u8;

/// Has Ctrl-C and `kill` run `handler`, and makes a closed pipe an error of the write.
/// The handler may interrupt any code, so it must neither allocate nor wait for a lock.
pub(crate) fn handle(handler: extern "C" fn(i32)) {
    // SAFETY: all zeros is a valid `sigaction`, and the one caller's handler does only what a handler may.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        for signal in STOPPING_SIGNALS {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            // A job that was started in the background is meant to ignore the signal.
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = handler as usize;
                // The handler runs once, so a second signal ends a program whose output is stuck.
                action.sa_flags = libc::SA_RESETHAND | libc::SA_NODEFER;
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    }
}

/// Ends the process by a signal whose handler has run, so that a shell sees why it ended.
pub(crate) fn die_by(signal: i32) -> ! {
    // SAFETY: both calls are allowed anywhere, signal handlers included.
    unsafe {
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}

/// Blocks the stopping signals on this thread, until it is dropped.
pub(super) struct Blocked {
    mask_before: libc::sigset_t,
}

impl Blocked {
    pub(super) fn new() -> Blocked {
        // SAFETY: all zeros is a valid, empty set, and both sets are ours to write.
        unsafe {
            let (mut blocked, mut mask_before) = std::mem::zeroed();
            for signal in STOPPING_SIGNALS {
                libc::sigaddset(&mut blocked, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut mask_before);
            Blocked { mask_before }
        }
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the set is one that the system gave, and the last argument may be null.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask_before, ptr::null_mut()) };
    }
}
