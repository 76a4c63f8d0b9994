//! Waits that a signal ends with `EINTR`, which those of `std` hide, and the threads that are waited for.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{io, mem, ptr};

use super::signals::Blocked;

const HELPER_STACK_BYTES: usize = 2 << 20;

pub(super) fn timespec(time: Duration) -> libc::timespec {
    libc::timespec { tv_sec: time.as_secs().min(i64::MAX as u64) as _, tv_nsec: time.subsec_nanos().into() }
}

pub fn sleep(time: Duration) -> io::Result<()> {
    // SAFETY: the time is valid, and the second argument may be null.
    if unsafe { libc::nanosleep(&timespec(time), ptr::null_mut()) } == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// A count of events, on whose next increase threads can wait.
#[derive(Default)]
pub struct EventCount(AtomicU32);

impl EventCount {
    pub fn get(&self) -> u32 {
        self.0.load(Ordering::SeqCst)
    }

    pub fn increase(&self) {
        self.0.fetch_add(1, Ordering::SeqCst);
        // SAFETY: the address is that of a live word.
        unsafe {
            libc::syscall(libc::SYS_futex, self.0.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, i32::MAX)
        };
    }

    /// Waits until the count is not `seen`, or for `timeout`. It may return sooner. Its only error is an interruption.
    pub fn wait_past(&self, seen: u32, timeout: Duration) -> io::Result<()> {
        let (operation, timeout) = (libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, timespec(timeout));
        // SAFETY: the address is that of a live word, and the time is valid.
        let status = unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), operation, seen, &raw const timeout) };
        match io::Error::last_os_error() {
            error if status < 0 && error.kind() == io::ErrorKind::Interrupted => Err(error),
            _ => Ok(()),
        }
    }
}

pub(crate) type Task = Box<dyn FnOnce() + Send>;

/// Runs `task` on a new thread, which takes no signal and which no one joins. Returns the task if the system refuses.
/// `std::thread` would add tens of kilobytes to every executable that multiplies.
pub(crate) fn start_helper(task: Task) -> Result<(), Task> {
    extern "C" fn run(task: *mut c_void) -> *mut c_void {
        // SAFETY: it is the box that `start_helper` has given up.
        let task = unsafe { Box::from_raw(task.cast::<Task>()) };
        task();
        ptr::null_mut()
    }
    let (task, _blocked) = (Box::into_raw(Box::new(task)), Blocked::all());
    // SAFETY: the attributes are initialised before their use. The task belongs to the thread only if that starts.
    unsafe {
        let (mut thread, mut attributes) = mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, HELPER_STACK_BYTES);
        libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
        let status = libc::pthread_create(&mut thread, &attributes, run, task.cast());
        libc::pthread_attr_destroy(&mut attributes);
        if status == 0 { Ok(()) } else { Err(*Box::from_raw(task)) }
    }
}
