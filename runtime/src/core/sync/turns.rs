//! Has an external thread, such as one of Python's, give the program lock to the main thread after a signal. Its call
//! may loop until a handler or a `finally` block has run.
//!
//! Nothing else takes the lock from a thread that computes, so `total = total + work()` loses no update. A signal
//! handler cannot read the list of threads, so a helper thread watches for one while the main thread waits.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::program_lock::{self, SharedState, shared_state};
use super::{is_in_section, lock};
use crate::Result;
use crate::core::context::context;
use crate::core::interrupt::{Interrupts, Request, threads};
use crate::sys::wait;

/// How often the helper looks.
const PERIOD: Duration = Duration::from_millis(5);

static HAS_HAD_SIGNAL: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub(super) struct Turns {
    /// For each of the program's threads, whether it has the lock, and its requests. Each takes itself off the list
    /// before it ends.
    threads: Vec<(*const AtomicBool, *const Interrupts)>,
    is_main_waiting: bool,
    is_watched: bool,
}

/// Takes a thread off the list as it ends.
struct Listing(Cell<Option<&'static SharedState>>);

impl Drop for Listing {
    fn drop(&mut self) {
        if let Some(state) = self.0.get() {
            lock(&state.locks().turns).threads.retain(|&(has_lock, _)| !ptr::eq(has_lock, program_lock::lock_flag()));
        }
    }
}

thread_local! {
    static LISTING: Listing = const { Listing(Cell::new(None)) };
}

/// Lists the current thread among those of the program, unless it is listed or is ending.
pub(super) fn list_thread(state: &'static SharedState) {
    if LISTING.try_with(|listing| listing.0.set(Some(state))).is_ok() {
        let own = (ptr::from_ref(program_lock::lock_flag()), ptr::from_ref(&context().interrupts));
        let threads = &mut lock(&state.locks().turns).threads;
        if !threads.contains(&own) {
            threads.push(own);
        }
    }
}

pub(super) fn is_only_thread(state: &SharedState) -> bool {
    lock(&state.locks().turns).threads.len() <= 1
}

/// A signal handler calls it.
pub(crate) fn note_signal() {
    HAS_HAD_SIGNAL.store(true, Ordering::Relaxed);
}

/// Runs `take`, which waits for the lock. If this is the main thread, the helper watches meanwhile.
pub(super) fn while_waiting(take: &mut dyn FnMut()) {
    if !threads::is_main() {
        return take();
    }
    let state = shared_state();
    {
        let mut turns = lock(&state.locks().turns);
        turns.is_main_waiting = true;
        turns.is_watched = turns.is_watched || wait::start_helper(Box::new(|| watch(state))).is_ok();
    }
    take();
    lock(&state.locks().turns).is_main_waiting = false;
}

fn watch(state: &SharedState) {
    loop {
        std::thread::sleep(PERIOD);
        let mut turns = lock(&state.locks().turns);
        if !turns.is_main_waiting {
            return turns.is_watched = false;
        }
        for &(has_lock, interrupts) in turns.threads.iter().filter(|_| HAS_HAD_SIGNAL.load(Ordering::Relaxed)) {
            // SAFETY: a listed thread cannot end without the mutex, and only its atomic fields are used.
            let (has_lock, interrupts) = unsafe { (&*has_lock, &*interrupts) };
            if has_lock.load(Ordering::Relaxed) {
                interrupts.request(Request::Yield);
            }
        }
    }
}

/// Serves [`Request::Yield`]. Workers give way by the rules of their team instead.
pub(super) fn yield_lock() -> Result<()> {
    let is_wanted = || lock(&shared_state().locks().turns).is_main_waiting;
    while !is_in_section() && is_wanted() && program_lock::wait_for_others() {}
    Ok(())
}
