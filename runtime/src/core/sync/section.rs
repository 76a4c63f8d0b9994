//! The time for which one parallel broadcast has readers.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::has_shared_lock;
use super::program_lock::{self, World};

/// Handing the turn over costs about this, so the writer keeps it while its items take less.
const BRIEF_ITEM: Duration = Duration::from_micros(20);
const LONGEST_STREAK: Duration = Duration::from_millis(2);

thread_local! {
    static IS_WORKING: Cell<bool> = const { Cell::new(false) };
    static AFTER_WORK: RefCell<Vec<fn()>> = const { RefCell::new(Vec::new()) };
}

/// Registers a function that drops what a reader keeps in a cache of its own. It runs when the thread's part
/// in the broadcast is over.
pub fn release_after_work(release: fn()) {
    AFTER_WORK.with_borrow_mut(|hooks| hooks.push(release));
}

pub(crate) fn is_in_section() -> bool {
    IS_WORKING.get()
}

/// While it lasts, the thread that made it has no turn but through [`Section::work`].
pub(crate) struct Section(&'static World);

impl Section {
    /// `None` if the items must run in the caller, as they do within another parallel broadcast.
    pub fn begin(items: usize) -> Option<Section> {
        let world = program_lock::world();
        // An item takes at most one stamp, and a worker one more. None may come round again.
        let has_stamps =
            u64::from(world.last_stamp.load(Ordering::Relaxed)) + 2 * items as u64 <= u64::from(u32::MAX / 2);
        (has_stamps && !is_in_section() && !program_lock::is_forked()).then(|| {
            world.open();
            crate::core::repr::string::make_characters_last();
            world.sections.fetch_add(1, Ordering::Relaxed);
            program_lock::park();
            Section(world)
        })
    }

    /// Runs `work` on this thread, as a reader. What it has allocated is shared afterwards.
    pub fn work<T>(&self, work: impl FnOnce(&mut Worker) -> T) -> T {
        self.0.join();
        program_lock::start_reading();
        IS_WORKING.set(true);
        work(&mut Worker { world: self.0, has_written: false, streak: None })
    }
}

impl Drop for Section {
    fn drop(&mut self) {
        program_lock::take_write_turn();
        if self.0.sections.fetch_sub(1, Ordering::Relaxed) == 1 {
            crate::core::heap::allow_sweeping();
        }
    }
}

pub(crate) struct Worker {
    world: &'static World,
    /// Until it has, its items are not timed.
    has_written: bool,
    /// Since when it has been the writer.
    streak: Option<Instant>,
}

impl Worker {
    /// Runs one item. The thread then holds nothing that the item made, but for its result.
    #[inline]
    pub fn item<T>(&mut self, run: impl FnOnce() -> T) -> T {
        let start = self.has_written.then(Instant::now);
        let result = run();
        if has_shared_lock() {
            program_lock::yield_to_writers(self.world);
        } else {
            self.after_writing(start);
        }
        result
    }

    fn after_writing(&mut self, start: Option<Instant>) {
        self.has_written = true;
        let now = Instant::now();
        let streak = now - *self.streak.get_or_insert(now);
        if start.is_none_or(|start| now - start > BRIEF_ITEM) || streak > LONGEST_STREAK {
            self.streak = None;
            program_lock::park();
            program_lock::start_reading();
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
