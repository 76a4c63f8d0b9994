//! File descriptors are scarcer than memory, and dropped cycles may hold them.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{collect_if_safe, growth};
use crate::core::sync;
use crate::sys::memory;

/// A descriptor with a number below this says nothing of a shortage.
const FEW: usize = 8;

/// The number at which the last collection was asked for, or zero once descriptors have been plentiful again.
static LAST_ALARM: AtomicUsize = AtomicUsize::new(0);

/// Makes a call that takes descriptors. If none is left, it collects cycles and calls again. The caller has the program
/// lock, and is where other threads may run.
pub fn with_descriptors<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    match call() {
        Err(error) if free_descriptors_after(&error) => call(),
        outcome => outcome,
    }
}

/// Collects cycles if `error` says that no descriptor is left, and returns whether it has. See [`with_descriptors`].
#[cold]
pub fn free_descriptors_after(error: &io::Error) -> bool {
    if !memory::is_out_of_descriptors(error) {
        return false;
    }
    // Under the shared lock, a collection sees only what this thread has made.
    if sync::may_upgrade() {
        sync::exclusive();
    }
    collect_if_safe()
}

/// Makes a collection due each time that half of the remaining descriptors have gone, for the sake of the callers that
/// cannot try again, such as Python. `new` has just been opened, so every lower number is in use.
pub fn note_descriptor(new: impl AsFd) {
    let number = new.as_fd().as_raw_fd() as usize;
    let limit = if number < FEW { usize::MAX } else { memory::descriptor_limit() };
    if number < limit / 2 {
        LAST_ALARM.store(0, Ordering::Relaxed);
    } else if number >= LAST_ALARM.load(Ordering::Relaxed).midpoint(limit) {
        LAST_ALARM.store(number, Ordering::Relaxed);
        growth::allow(-1);
    }
}
