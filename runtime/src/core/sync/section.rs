//! A section: the time during which the threads of one parallel broadcast take the shared lock.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::gate::{Gate, Pass};
use super::has_shared_lock;
use super::program_lock::{self, Guest, SharedState};

/// Passing the lock on costs about this much, so a thread keeps the exclusive lock while its items take less.
const BRIEF_ITEM: Duration = Duration::from_micros(20);
const LONGEST_STREAK: Duration = Duration::from_millis(2);

thread_local! {
    static IS_WORKING: Cell<bool> = const { Cell::new(false) };
    static AFTER_WORK: RefCell<Vec<fn()>> = const { RefCell::new(Vec::new()) };
}

/// Registers a function that drops the values in a per-thread cache. It runs when the thread's part in the broadcast
/// ends.
pub fn release_after_work(release: fn()) {
    AFTER_WORK.with_borrow_mut(|hooks| hooks.push(release));
}

/// Whether this thread is running the items of a parallel broadcast.
pub fn is_in_section() -> bool {
    IS_WORKING.get()
}

/// While a section lives, the thread that began it has the lock only within [`Section::work`].
pub(crate) struct Section {
    state: &'static SharedState,
    gate: Arc<Gate>,
}

impl Section {
    /// `None` if the items must run in the caller, as they do within another parallel broadcast.
    pub fn begin(items: usize) -> Option<Section> {
        let state = program_lock::shared_state();
        // An item takes at most one owner id, and a worker one more. The ids must not wrap around.
        let has_owner_ids =
            u64::from(state.last_owner_id.load(Ordering::Relaxed)) + 2 * items as u64 <= u64::from(u32::MAX / 2);
        (has_owner_ids && !is_in_section() && !state.is_forked()).then(|| {
            state.open();
            crate::core::repr::string::make_characters_immortal();
            state.sections.fetch_add(1, Ordering::Relaxed);
            program_lock::park();
            Section { state, gate: Arc::default() }
        })
    }

    /// Runs `work` on this thread, with the shared lock. What it allocates is shared afterwards.
    pub fn work<T>(&self, work: impl FnOnce(&mut Worker) -> T) -> T {
        self.state.join();
        let _guest = Guest::set(false);
        IS_WORKING.set(true);
        program_lock::start_work(Pass::new(self.gate.clone()));
        work(&mut Worker { state: self.state, has_upgraded: false, streak: None })
    }
}

impl Drop for Section {
    fn drop(&mut self) {
        program_lock::lock_exclusive();
        if self.state.sections.fetch_sub(1, Ordering::Relaxed) == 1 {
            crate::core::heap::allow_sweeping();
        }
    }
}

pub(crate) struct Worker {
    state: &'static SharedState,
    /// Whether it has ever upgraded the lock. Until then, its items are not timed.
    has_upgraded: bool,
    /// Since when it has had the exclusive lock.
    streak: Option<Instant>,
}

impl Worker {
    /// Runs one item. The lock may then pass to another thread, so the caller keeps nothing of the item but its result.
    #[inline]
    pub fn item<T>(&mut self, run: impl FnOnce() -> T) -> T {
        let start = self.has_upgraded.then(Instant::now);
        let result = run();
        crate::core::depth::after_item();
        if has_shared_lock() {
            program_lock::yield_to_exclusive(self.state);
        } else {
            self.after_exclusive_item(start);
        }
        result
    }

    fn after_exclusive_item(&mut self, start: Option<Instant>) {
        self.has_upgraded = true;
        let now = Instant::now();
        let streak = now - *self.streak.get_or_insert(now);
        if start.is_none_or(|start| now - start > BRIEF_ITEM) || streak > LONGEST_STREAK {
            self.streak = None;
            program_lock::park();
            program_lock::lock_shared();
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        AFTER_WORK.take().into_iter().for_each(|release| release());
        IS_WORKING.set(false);
        program_lock::stop();
    }
}
