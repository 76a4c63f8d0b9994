//! References that are dropped where no finaliser may run. They wait for the thread's next poll.

use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use catnipc_runtime::core::interrupt::{self, Request};
use catnipc_runtime::core::sync::lock;

use super::gil::{Gil, if_at_hand};
use super::object::Py;

struct Queue(UnsafeCell<VecDeque<Py>>);

// SAFETY: only `Gil::with_queue` reaches it.
unsafe impl Sync for Queue {}

static QUEUE: Queue = Queue(UnsafeCell::new(VecDeque::new()));

/// Those that a thread has dropped while it did not have the GIL.
static STRAYS: Mutex<Vec<Py>> = Mutex::new(Vec::new());
static HAS_STRAYS: AtomicBool = AtomicBool::new(false);

impl Py {
    /// Drops the reference now if that can run no finaliser, and otherwise as [`Py::release_later`] does.
    #[inline]
    pub fn release_quietly(self) {
        match if_at_hand(|gil| (gil.references(&self) > 1 || gil.is_plain_data(&self)).then_some(gil.api)).flatten() {
            // SAFETY: the GIL is held, and the reference is ours.
            Some(api) => unsafe { (api.Py_DecRef)(self.into_raw()) },
            None => self.release_later(),
        }
    }

    /// Drops the reference at the thread's next poll, where its finaliser can do no harm.
    pub fn release_later(self) {
        let mut object = Some(self);
        if_at_hand(|gil| gil.with_queue(|queue| queue.extend(object.take())));
        if let Some(stray) = object {
            lock(&STRAYS).push(stray);
            HAS_STRAYS.store(true, Ordering::Release);
        }
        interrupt::request(Request::Finalize);
    }
}

impl Gil<'_> {
    /// `work` must drop no reference.
    #[inline]
    fn with_queue<T>(self, work: impl FnOnce(&mut VecDeque<Py>) -> T) -> T {
        // SAFETY: the GIL is held, and no `work` runs Python code or comes back here.
        work(unsafe { &mut *QUEUE.0.get() })
    }

    #[inline]
    pub fn has_pending(self) -> bool {
        HAS_STRAYS.load(Ordering::Relaxed) || self.with_queue(|queue| !queue.is_empty())
    }

    /// Returns whether there was any reference to release.
    #[inline]
    pub fn release_pending(self) -> bool {
        interrupt::withdraw(Request::Finalize);
        let has_pending = self.has_pending();
        if HAS_STRAYS.load(Ordering::Acquire) {
            HAS_STRAYS.store(false, Ordering::Relaxed);
            self.with_queue(|queue| queue.extend(std::mem::take(&mut *lock(&STRAYS))));
        }
        while let Some(object) = self.with_queue(VecDeque::pop_front) {
            drop(object);
        }
        has_pending
    }
}
