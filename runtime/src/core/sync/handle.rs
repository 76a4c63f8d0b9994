//! The way into a program for threads that it did not start, such as those of a Python host.

use std::sync::atomic::Ordering;

use super::program_lock::{self, World};
use crate::host::run;

#[derive(Clone, Copy)]
pub struct Handle(&'static World);

/// Ends a guest's turn, even by a panic.
struct Visit;

impl Drop for Visit {
    fn drop(&mut self) {
        program_lock::park();
    }
}

impl Handle {
    /// That of the program which this thread is running. From now on, [`super::blocking`] lets guests in.
    pub fn current() -> Handle {
        let world = program_lock::world();
        world.open();
        world.has_guests.store(true, Ordering::Relaxed);
        Handle(world)
    }

    /// Makes a guest of the thread that installed the program: it now needs [`Handle::enter`] too.
    ///
    /// # Safety
    /// From now on, the thread uses values and shared cells only within [`Handle::enter`].
    pub unsafe fn leave(self) {
        program_lock::park();
    }

    /// Runs `work` as the writer, on a large stack. It may be called again from within.
    ///
    /// # Safety
    /// A thread that does not hold the lock already uses no value and no shared cell outside `work`.
    pub unsafe fn enter<T>(self, work: impl FnOnce() -> T) -> T {
        self.0.join();
        if program_lock::has_turn() {
            program_lock::exclusive();
            return run::on_large_stack(work);
        }
        program_lock::take_write_turn();
        let _visit = Visit;
        run::on_large_stack(work)
    }

    /// As [`Handle::enter`], unless that would have to wait.
    ///
    /// # Safety
    /// The contract of [`Handle::enter`] applies.
    pub unsafe fn try_enter<T>(self, work: impl FnOnce() -> T) -> Option<T> {
        self.0.join();
        if program_lock::has_turn() {
            return (!super::has_shared_lock()).then(|| run::on_large_stack(work));
        }
        program_lock::try_write_turn().then(|| {
            let _visit = Visit;
            run::on_large_stack(work)
        })
    }
}
