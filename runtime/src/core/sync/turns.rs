//! Time slices, so that a program and its external threads each get the program lock while the other computes.
//!
//! While a thread waits for the lock, a helper thread keeps the time. It asks a thread that has kept the lock for a
//! whole slice to [`Request::Yield`] at its next poll. A program without external threads has none of this.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::program_lock::{self, SharedState, shared_state};
use super::{is_in_section, lock};
use crate::Result;
use crate::core::context::context;
use crate::core::interrupt::{Interrupts, Request};
use crate::sys::wait;

/// The default of Python's GIL.
const SLICE: Duration = Duration::from_millis(5);
/// The first slice of an external thread's call is this many times as long, so that all but long calls are atomic.
const FIRST_SLICES: u32 = 100;
/// The others have finished their turn once they have left the lock alone for this long.
const LULL: Duration = Duration::from_micros(200);

/// Whether a signal has come, for which the main thread must not wait out a long slice.
static IS_URGENT: AtomicBool = AtomicBool::new(false);

/// What the timekeeper reads of a thread.
pub(super) struct Presence {
    pub has_lock: AtomicBool,
    pub is_worker: AtomicBool,
    pub is_external: AtomicBool,
    /// Whether its current call has used up a first slice.
    pub has_yielded: AtomicBool,
}

impl Presence {
    pub const fn new() -> Presence {
        let [has_lock, is_worker, is_external, has_yielded] = [const { AtomicBool::new(false) }; _];
        Presence { has_lock, is_worker, is_external, has_yielded }
    }

    /// Whether the thread is to yield, after `slices` in which no one has taken the exclusive lock.
    fn is_overdue(&self, slices: u32, turns: &Turns) -> bool {
        let is = |flag: &AtomicBool| flag.load(Ordering::Relaxed);
        if slices == 0 || !is(&self.has_lock) {
            false
        } else if is(&self.is_worker) {
            // Workers pass the lock to each other between items.
            turns.waiting > turns.waiting_workers
        } else if is(&self.is_external) && !is(&self.has_yielded) {
            slices >= FIRST_SLICES || IS_URGENT.swap(false, Ordering::Relaxed)
        } else {
            true
        }
    }
}

#[derive(Default)]
pub(super) struct Turns {
    /// The program's threads. Each takes itself off the list before it ends.
    threads: Vec<(*const Presence, *const Interrupts)>,
    /// How many threads are waiting for the lock, and how many of those are workers.
    waiting: usize,
    waiting_workers: usize,
    is_timed: bool,
}

/// Takes a thread off the list as it ends.
struct Listing(Cell<Option<&'static SharedState>>);

impl Drop for Listing {
    fn drop(&mut self) {
        if let Some(state) = self.0.get() {
            lock(&state.locks().turns).threads.retain(|&(presence, _)| !ptr::eq(presence, program_lock::presence()));
        }
    }
}

thread_local! {
    static LISTING: Listing = const { Listing(Cell::new(None)) };
}

/// Lists the current thread among those of the program, unless it is listed or is ending.
pub(super) fn list_thread(state: &'static SharedState) {
    if LISTING.try_with(|listing| listing.0.set(Some(state))).is_ok() {
        let own = (ptr::from_ref(program_lock::presence()), ptr::from_ref(&context().interrupts));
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
    IS_URGENT.store(true, Ordering::Relaxed);
}

/// Runs `take`, which waits for the lock, and has the time kept meanwhile.
pub(super) fn while_waiting(take: &mut dyn FnMut()) {
    let (state, as_worker) = (shared_state(), usize::from(is_in_section()));
    {
        let mut turns = lock(&state.locks().turns);
        turns.waiting += 1;
        turns.waiting_workers += as_worker;
        turns.is_timed = turns.is_timed || wait::start_helper(Box::new(|| keep_time(state))).is_ok();
    }
    take();
    let mut turns = lock(&state.locks().turns);
    turns.waiting -= 1;
    turns.waiting_workers -= as_worker;
}

fn keep_time(state: &SharedState) {
    let (mut seen, mut slices) = (state.exclusive_turns(), 0);
    loop {
        std::thread::sleep(SLICE);
        let mut turns = lock(&state.locks().turns);
        if turns.waiting == 0 {
            return turns.is_timed = false;
        }
        let before = std::mem::replace(&mut seen, state.exclusive_turns());
        slices = if before == seen { slices + 1 } else { 0 };
        for &(presence, interrupts) in &turns.threads {
            // SAFETY: a listed thread cannot end without the mutex, and only its atomic fields are used.
            let (presence, interrupts) = unsafe { (&*presence, &*interrupts) };
            if presence.is_overdue(slices, &turns) {
                interrupts.request(Request::Yield);
            }
        }
    }
}

/// Serves [`Request::Yield`]. The others have up to a slice, so that many brief calls do not each wait for one.
pub(super) fn yield_lock() -> Result<()> {
    let state = shared_state();
    let is_wanted = || lock(&state.locks().turns).waiting != 0;
    if is_wanted() {
        program_lock::presence().has_yielded.store(true, Ordering::Relaxed);
        program_lock::admitting_external_threads(|| {
            let start = Instant::now();
            while start.elapsed() < SLICE {
                let seen = state.exclusive_turns();
                std::thread::sleep(LULL);
                if state.exclusive_turns() == seen && !is_wanted() {
                    break;
                }
            }
        });
    }
    Ok(())
}
