//! The order of the two locks. A thread may wait for the GIL while it has the program lock, and never waits for the
//! program lock while it has the GIL.
#![allow(unsafe_code)]

use std::sync::OnceLock;

use catnipc_runtime::core::interrupt::{self, Request};
use catnipc_runtime::core::sync::{self, Handle};
use catnipc_runtime::core::twin;
use catnipc_runtime::sys::fork;
use catnipc_runtime::{Error, Result};

use super::ffi::{self, Gil};

static PROGRAM: OnceLock<Handle> = OnceLock::new();

/// Lets Python's threads enter the program that this thread is running.
pub fn admit_python() -> Handle {
    *PROGRAM.get_or_init(|| {
        sync::before_waiting(ffi::return_lent_gil);
        fork::guard_with(ffi::guard_fork);
        interrupt::serve_with(Request::Finalize, crate::finalize);
        interrupt::serve_with(Request::ReleaseHost, || {
            ffi::end_time_slice();
            Ok(())
        });
        twin::install(&crate::forwarding::Forwarder);
        Handle::current()
    })
}

pub fn ended() -> Error {
    Error::runtime("Python has ended")
}

/// Runs `work` with both locks, for Catnip code.
#[inline(always)]
pub fn with_both<T>(work: impl FnOnce(Gil) -> Result<T>) -> Result<T> {
    sync::exclusive();
    ffi::with_lasting_gil(work).unwrap_or_else(|| Err(ended()))
}

/// Runs `work` with both locks, for Python code.
#[inline]
pub fn enter<T>(gil: Gil, mut work: impl FnMut(Gil) -> T) -> T {
    let program = *PROGRAM.get().expect("Python has no way in before it is admitted");
    // SAFETY: the callers return only Python's objects, and Python reaches Catnip's values only through here.
    unsafe { program.try_enter(|| work(gil)) }.unwrap_or_else(|| {
        gil.released(|| {
            // SAFETY: the same holds after waiting for the lock.
            unsafe { program.enter(|| ffi::with_gil(work)) }.unwrap_or_else(|| {
                // A daemon thread that outlives Python waits for the end of the process.
                loop {
                    std::thread::park();
                }
            })
        })
    })
}

/// Runs Python code without the program lock, so that ND workers go on and Python's threads can call back.
#[inline(always)]
pub fn run_python<T>(gil: Gil, work: impl FnOnce(Gil) -> T) -> T {
    gil.lent_in_the_end(|lend| {
        let run = || {
            let result = work(gil);
            // Taking the program lock again gives the GIL up, if it has to wait.
            lend();
            result
        };
        // SAFETY: the callers run only Python code in `work`, which calls back through `enter`.
        unsafe { sync::blocking_unchecked(run) }
    })
}

/// Runs Python code that may run finalisers. One may wait for a thread that calls back, and may run in the middle of a
/// worker's update.
pub fn with_finalizers(gil: Gil, work: impl FnOnce(Gil)) {
    sync::pin_lock();
    run_python(gil, work);
    sync::unpin_lock();
}
