//! When to look for cycles: once the memory in use has grown by an allowance. The global allocator reports every block
//! here, so no type counts its own.

use std::cell::Cell;
use std::fs::File;
use std::time::{Duration, Instant};

use super::allocator::Source;
use crate::core::context::context;
use crate::core::twin;
use crate::sys::memory;

/// The least that memory may grow between two searches for cycles. Garbage of this size is still in the cache.
const LEAST_ALLOWANCE: usize = 256 << 10;
/// The same, where searches find nothing, or lead to others in another runtime.
const IDLE_ALLOWANCE: usize = 8 << 20;
/// Asking the system for the size of the process is too slow to do more often.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(1);
/// Even reading the clock is too slow to do for each object, while they come quickly.
const CALLS_PER_CLOCK_READING: u32 = 8;

thread_local! {
    /// By how many bytes memory may still grow before cycles are looked for.
    static ALLOWANCE: Cell<isize> = const { Cell::new(LEAST_ALLOWANCE as isize) };
    /// What [`allocated`] is when the allowance runs out.
    static THRESHOLD: Cell<isize> = const { Cell::new(LEAST_ALLOWANCE as isize) };
    /// The least allowance, which rises while no garbage is found.
    static FLOOR: Cell<usize> = const { Cell::new(LEAST_ALLOWANCE) };
    static CALLS_TO_SKIP: Cell<u32> = const { Cell::new(0) };
    static LAST_SAMPLE: Cell<Option<Sample>> = const { Cell::new(None) };
}

/// The size of the process at some time.
#[derive(Clone, Copy)]
struct Sample {
    time: Instant,
    resident: usize,
    allocated: isize,
}

#[inline(always)]
pub(super) fn note_growth(bytes: usize) {
    ALLOWANCE.set(ALLOWANCE.get().wrapping_sub_unsigned(bytes));
}

#[inline(always)]
pub(super) fn note_shrinkage(bytes: usize) {
    ALLOWANCE.set(ALLOWANCE.get().wrapping_add_unsigned(bytes));
}

/// Counts a change in the memory of objects, if the process has a global allocator that does not report it.
#[inline]
pub(super) fn note_unless_reported(note: fn(usize), bytes: usize) {
    if Source::in_use().is_none() {
        note(bytes);
    }
}

/// The bytes that this thread has allocated, less those that it has freed.
pub(super) fn allocated() -> isize {
    THRESHOLD.get().wrapping_sub(ALLOWANCE.get())
}

pub(super) fn allow(bytes: isize) {
    THRESHOLD.set(allocated().wrapping_add(bytes));
    ALLOWANCE.set(bytes);
}

/// The allowance after a search that has read `work` bytes. Growth in proportion to that keeps the total cost linear.
pub(super) fn allowance_after(work: usize, has_found_garbage: bool) -> isize {
    FLOOR.set(if has_found_garbage { LEAST_ALLOWANCE } else { IDLE_ALLOWANCE.min(4 * FLOOR.get()) });
    let least = if twin::has_bridge() { IDLE_ALLOWANCE } else { FLOOR.get() };
    least.max(if has_found_garbage { work } else { 3 * work }) as isize
}

/// Returns [`allocated`] and the allowance, which pass to the common heap, and starts anew.
pub(super) fn hand_over() -> (isize, isize) {
    let handed = (allocated(), ALLOWANCE.replace(IDLE_ALLOWANCE as isize));
    THRESHOLD.set(IDLE_ALLOWANCE as isize);
    handed
}

/// What a helper thread has made, with the memory that it takes, which counts for the thread that adopts it.
pub(crate) struct Made<T>(T, isize);

impl<T> Made<T> {
    pub fn by(work: impl FnOnce() -> T) -> Made<T> {
        let before = ALLOWANCE.get();
        let made = work();
        Made(made, before.wrapping_sub(ALLOWANCE.replace(before)))
    }

    pub fn adopt(self) -> T {
        ALLOWANCE.set(ALLOWANCE.get().wrapping_sub(self.1));
        self.0
    }
}

#[inline]
pub(crate) fn collect_if_due() {
    if ALLOWANCE.get() < 0 && context().free_depth.get() == 0 {
        super::collect();
    }
}

/// Counts the memory and the descriptors of another runtime, whose objects a cycle may hold. Its allocator reports
/// nothing, so the measure is the growth of the process that ours does not explain.
#[inline]
pub fn note_foreign_growth() {
    match CALLS_TO_SKIP.get().checked_sub(1) {
        Some(fewer) => CALLS_TO_SKIP.set(fewer),
        None => sample_foreign_growth(),
    }
}

fn sample_foreign_growth() {
    let (time, last) = (Instant::now(), LAST_SAMPLE.get());
    if last.is_some_and(|last| time - last.time < SAMPLE_INTERVAL) {
        return CALLS_TO_SKIP.set(CALLS_PER_CLOCK_READING - 1);
    }
    let Some(resident) = memory::resident_bytes() else { return };
    if let Some(last) = last {
        let own = allocated().wrapping_sub(last.allocated).max(0) as usize;
        note_growth(resident.saturating_sub(last.resident).saturating_sub(own));
        note_shrinkage(last.resident.saturating_sub(resident));
    }
    LAST_SAMPLE.set(Some(Sample { time, resident, allocated: allocated() }));
    if let Ok(trial) = File::open("/") {
        super::note_descriptor(trial);
    }
}

/// Allows growth in proportion to a search for cycles through another runtime, which has followed that many references.
pub fn note_foreign_search(references: usize, has_freed: bool) {
    /// A reference there costs several times as much to follow as one here.
    const BYTES_PER_REFERENCE: usize = 128;
    restart_foreign_growth(has_freed);
    note_shrinkage(references * BYTES_PER_REFERENCE);
}

/// Measures foreign growth from now on. What a collection has freed goes back to the system first, or its reuse would
/// not show as growth.
pub(super) fn restart_foreign_growth(has_freed: bool) {
    if LAST_SAMPLE.take().is_some() {
        if has_freed {
            memory::trim_malloc();
        }
        sample_foreign_growth();
    }
}
