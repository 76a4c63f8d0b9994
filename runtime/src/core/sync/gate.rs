//! The gate of a section, which keeps its other workers out while one waits in the middle of an update.
//!
//! That worker could simply keep the program lock, but it may be waiting for an external thread that needs the lock. So
//! it closes the gate and releases the lock. A worker that gets the lock and finds the gate closed lets go again.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::lock;
use crate::sys::wait::EventCount;

/// How long a thread waits for a borrow to end before it takes the borrower for a worker behind a gate.
const PATIENCE: Duration = Duration::from_secs(1);
/// Waits that are closer together than this are for the same borrow.
const PAUSE: Duration = Duration::from_millis(100);

/// When a thread last found that its patience had run out.
static LAST_FORCED: Mutex<Option<Instant>> = Mutex::new(None);

#[derive(Default)]
pub(super) struct Gate {
    /// How many workers have closed it. That is more than one only after it has been forced.
    closers: AtomicU32,
    has_sleepers: AtomicBool,
    openings: EventCount,
}

thread_local! {
    /// When the thread began to wait for a borrow to end, and when it last looked.
    static BORROW_WAIT: Cell<Option<(Instant, Instant)>> = const { Cell::new(None) };
}

/// A worker's use of the gate of its section.
pub(super) struct Pass {
    gate: Arc<Gate>,
    has_closed: bool,
}

impl Pass {
    pub fn new(gate: Arc<Gate>) -> Pass {
        Pass { gate, has_closed: false }
    }

    /// The worker is about to release the lock. The gate stays as it leaves it until its next release.
    pub fn leave(&mut self, closes: bool) {
        let gate = &self.gate;
        match (std::mem::replace(&mut self.has_closed, closes), closes) {
            (false, true) => _ = gate.closers.fetch_add(1, Ordering::SeqCst),
            (true, false) => {
                gate.closers.fetch_sub(1, Ordering::SeqCst);
                if gate.has_sleepers.swap(false, Ordering::SeqCst) {
                    gate.openings.increase();
                }
            }
            _ => {}
        }
    }

    /// Whether the worker may keep the lock that it has just taken.
    pub fn is_admitted(&self) -> bool {
        self.has_closed
            || self.gate.closers.load(Ordering::SeqCst) == 0
            || lock(&LAST_FORCED).is_some_and(|time| time.elapsed() < PAUSE)
    }

    /// Waits, without the lock, until the worker would be admitted.
    pub fn wait(&self) {
        loop {
            let seen = self.gate.openings.get();
            self.gate.has_sleepers.store(true, Ordering::SeqCst);
            if self.is_admitted() {
                return;
            }
            let _ = self.gate.openings.wait_past(seen, PAUSE);
        }
    }
}

/// Notes that the thread is waiting for a borrow to end. If that goes on, the gates are forced: the borrower may be
/// behind one, whose closer may be waiting for this thread.
pub(super) fn note_borrow_wait() {
    let now = Instant::now();
    let since = BORROW_WAIT.get().filter(|&(_, last)| now - last < PAUSE).map_or(now, |(since, _)| since);
    BORROW_WAIT.set(Some((since, now)));
    if now - since > PATIENCE {
        *lock(&LAST_FORCED) = Some(now);
    }
}
