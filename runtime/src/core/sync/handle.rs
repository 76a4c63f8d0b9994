//! The way into a program for external threads: those that it did not start, such as the threads of a Python host.

use std::cell::Cell;

use super::program_lock::{self, Guest, SharedState};
use crate::core::context::on_large_stack;

thread_local! {
    static HAS_LOCKED_FOR_FORK: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
pub struct Handle(&'static SharedState);

/// Releases an external thread's lock when it is dropped, even by a panic.
struct Entered;

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        program_lock::park_within_item();
    }
}

impl Handle {
    /// The handle of the program that this thread is running. From now on, [`super::blocking`] lets external threads
    /// in.
    pub fn current() -> Handle {
        let state = program_lock::shared_state();
        state.open();
        state.admit_external_threads();
        Handle(state)
    }

    /// Releases the lock of the thread that installed the program, which becomes an external thread.
    ///
    /// # Safety
    /// From now on, the thread uses values and shared cells only within [`Handle::enter`].
    pub unsafe fn leave(self) {
        program_lock::park();
    }

    /// Takes the exclusive lock for a host that is about to fork, unless the thread has the lock. In the child, it
    /// would otherwise stay with a thread that is gone.
    pub fn lock_for_fork(self) {
        self.0.join();
        if !program_lock::has_lock() {
            program_lock::lock_exclusive();
            HAS_LOCKED_FOR_FORK.set(true);
        }
    }

    /// Undoes [`Handle::lock_for_fork`], in either process.
    pub fn unlock_after_fork(self) {
        if HAS_LOCKED_FOR_FORK.take() {
            program_lock::park_within_item();
        }
    }

    /// Runs `work` with the exclusive lock, on a large stack. It may be called again from within. A worker gets in
    /// even during another's update: see [`super::between_updates`].
    ///
    /// # Safety
    /// A thread that does not have the lock already uses no value and no shared cell outside `work`.
    pub unsafe fn enter<T>(self, work: impl FnOnce() -> T) -> T {
        self.0.join();
        if program_lock::has_lock() {
            program_lock::exclusive();
            return on_large_stack(work);
        }
        let _guest = Guest::set(true);
        program_lock::lock_exclusive();
        let _entered = Entered;
        on_large_stack(work)
    }

    /// Like [`Handle::enter`], unless that would have to wait.
    ///
    /// # Safety
    /// The contract of [`Handle::enter`] applies.
    #[inline]
    pub unsafe fn try_enter<T>(self, work: impl FnOnce() -> T) -> Option<T> {
        self.0.join();
        if program_lock::has_lock() {
            return (!super::has_shared_lock()).then(|| on_large_stack(work));
        }
        let _guest = Guest::set(true);
        program_lock::try_lock_exclusive().then(|| {
            let _entered = Entered;
            on_large_stack(work)
        })
    }
}
