//! How deep calls may go. The limit must stop an endless recursion before it takes much memory, counting the values
//! that its frames hold, and yet allow a million calls whatever they hold.
//!
//! Calls are not counted as they are made. The stack limit is lowered in steps, and each step is a decision.

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::core::context::context;
use crate::core::{interrupt, sync};
use crate::sys::{memory, stack};
use crate::{Error, Result};

/// What the frames of a thread may take.
pub const MOST_STACK_BYTES: usize = 208 << 20;
/// A recursion that is deeper than this goes on only while the process is small.
pub const ASSURED_CALLS: usize = 1 << 20;
const SMALL_PROCESS_BYTES: usize = 192 << 20;
const LEAST_FRAME_BYTES: usize = 16;
/// The first step, and the least.
const STEP_BYTES: usize = 2 << 20;
/// What foreign code may use below the stack limit: as much as a thread usually has.
const FOREIGN_BYTES: usize = 8 << 20;
/// Foreign code that checks its own depth gets more room with each step, so it cannot end a recursion that runs through
/// both sides. No step is taken within more of its callbacks than this.
const MOST_NESTED_CALLBACKS: usize = 10_000;

/// How much the stacks of ND threads may grow at once. Beyond that, they go deeper one at a time.
const MOST_PARALLEL_BYTES: usize = 32 << 20;
/// How long a thread waits for its turn, since the one that has it may be waiting for this one.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// How much the stacks of ND threads have grown in the items that are running.
static PARALLEL_BYTES: AtomicUsize = AtomicUsize::new(0);
static IS_TURN_TAKEN: AtomicBool = AtomicBool::new(false);

/// Is told which addresses foreign code may use on the calling thread; `None` stands for the thread's own stack.
pub type RangeWatcher = fn(Option<Range<usize>>);

static RANGE_WATCHER: OnceLock<RangeWatcher> = OnceLock::new();

thread_local! {
    /// This thread's part of [`PARALLEL_BYTES`].
    static OWN_BYTES: Cell<usize> = const { Cell::new(0) };
    /// Whether the running item has the turn; `None` until it has asked.
    static HAS_TURN: Cell<Option<bool>> = const { Cell::new(None) };
    static NESTED_CALLBACKS: Cell<usize> = const { Cell::new(0) };
}

pub fn is_process_small() -> bool {
    memory::resident_bytes().is_none_or(|bytes| bytes <= SMALL_PROCESS_BYTES)
}

/// How much of its large stack the thread is using.
#[inline]
pub fn stack_bytes() -> usize {
    stack::usable_range().map_or(0, |range| range.end - psm::stack_pointer().addr())
}

fn step_from(stack_bytes: usize) -> usize {
    (stack_bytes / 8).max(STEP_BYTES)
}

/// Puts the stack limit one step below the caller. Returns `false` if the stack has no room for that.
pub(crate) fn take_step() -> bool {
    let Some(range) = stack::usable_range() else { return false };
    let (here, lowest) = (psm::stack_pointer().addr(), range.start.max(range.end.saturating_sub(MOST_STACK_BYTES)));
    let limit = here.saturating_sub(step_from(range.end - here)).max(lowest);
    context().interrupts.set_stack_limit(limit);
    stack::note_limit(limit);
    report_foreign_range();
    here > lowest
}

/// Has `watcher` called whenever a thread changes stacks or moves its limit, for foreign code that checks its own depth.
pub fn watch_foreign_range(watcher: RangeWatcher) {
    RANGE_WATCHER.get_or_init(|| watcher);
}

/// Tells the watcher of this thread's range.
pub fn report_foreign_range() {
    RANGE_WATCHER.get().inspect(|watcher| watcher(stack::range_with(FOREIGN_BYTES)));
}

/// Runs `work` as a call from foreign code that is on the large stack already.
#[inline(always)]
pub(crate) fn as_callback<T>(work: impl FnOnce() -> T) -> T {
    NESTED_CALLBACKS.set(NESTED_CALLBACKS.get() + 1);
    let result = work();
    NESTED_CALLBACKS.set(NESTED_CALLBACKS.get() - 1);
    result
}

#[inline]
pub(crate) fn are_callbacks_too_deep() -> bool {
    NESTED_CALLBACKS.get() > MOST_NESTED_CALLBACKS && RANGE_WATCHER.get().is_some()
}

/// Lets a thread that has reached its stack limit go on, or raises `RecursionError`.
#[cold]
#[inline(never)]
pub(crate) fn deepen() -> Result<()> {
    if sync::is_in_section() {
        share_with_other_threads(step_from(stack_bytes()));
    }
    let is_assured = || stack_bytes() < ASSURED_CALLS * LEAST_FRAME_BYTES || stack::recursion_depth() <= ASSURED_CALLS;
    let may_go_on = stack_bytes() < MOST_STACK_BYTES && (is_process_small() || is_assured());
    if may_go_on && !are_callbacks_too_deep() && take_step() { Ok(()) } else { Err(Error::stack_exhausted()) }
}

/// Waits for this thread's turn, if a further `step` would make the stacks of the ND threads too large together.
fn share_with_other_threads(step: usize) {
    OWN_BYTES.set(OWN_BYTES.get() + step);
    if PARALLEL_BYTES.fetch_add(step, Ordering::Relaxed) + step <= MOST_PARALLEL_BYTES || HAS_TURN.get().is_some() {
        return;
    }
    let start = Instant::now();
    while IS_TURN_TAKEN.swap(true, Ordering::Relaxed) {
        // The program lock cannot be released here.
        if sync::is_lock_wanted() || interrupt::is_pending() || start.elapsed() > LONGEST_WAIT {
            return HAS_TURN.set(Some(false));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    HAS_TURN.set(Some(true));
}

/// Ends an item of an ND thread. After a very deep one, the stack's memory goes back before another has its turn.
#[inline]
pub(crate) fn after_item() {
    if OWN_BYTES.get() == 0 {
        return;
    }
    PARALLEL_BYTES.fetch_sub(OWN_BYTES.take(), Ordering::Relaxed);
    if let Some(has_turn) = HAS_TURN.take() {
        stack::release_unused_stack();
        take_step();
        IS_TURN_TAKEN.fetch_and(!has_turn, Ordering::Relaxed);
    }
}
