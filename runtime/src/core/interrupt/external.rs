//! Has an external thread, such as one of Python's, give the program lock to the main thread after a signal. Its call
//! may loop until a handler or a `finally` block has run.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};

use super::{Interrupts, Request, request, threads};
use crate::core::context::context;

/// The external thread that has the lock.
static HOLDER: AtomicPtr<Interrupts> = AtomicPtr::new(ptr::null_mut());
/// How many threads are following that pointer.
static READERS: AtomicUsize = AtomicUsize::new(0);
static HAS_HAD_SIGNAL: AtomicBool = AtomicBool::new(false);
static IS_MAIN_WAITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_EXTERNAL: Cell<bool> = const { Cell::new(false) };
}

/// Marks the current thread, which is about to enter the program.
#[inline]
pub(crate) fn enter() {
    if !IS_EXTERNAL.get() && !threads::is_main() {
        IS_EXTERNAL.set(true);
        threads::serve_give_way();
    }
}

pub(super) fn is_current() -> bool {
    IS_EXTERNAL.get() && !crate::core::sync::is_in_section()
}

#[inline]
pub(crate) fn after_locking() {
    if IS_EXTERNAL.get() {
        HOLDER.store(ptr::from_ref(&context().interrupts).cast_mut(), Ordering::SeqCst);
        if HAS_HAD_SIGNAL.load(Ordering::SeqCst) && IS_MAIN_WAITING.load(Ordering::SeqCst) {
            request(Request::GiveWay);
        }
    }
}

#[inline]
pub(crate) fn before_unlocking() {
    if IS_EXTERNAL.get() {
        HOLDER.store(ptr::null_mut(), Ordering::SeqCst);
        while READERS.load(Ordering::SeqCst) != 0 {
            std::thread::yield_now();
        }
    }
}

/// Runs `lock`, which waits for the exclusive lock.
pub(crate) fn while_waiting<T>(lock: impl FnOnce() -> T) -> T {
    if !threads::is_main() {
        return lock();
    }
    IS_MAIN_WAITING.store(true, Ordering::SeqCst);
    if HAS_HAD_SIGNAL.load(Ordering::SeqCst) {
        ask_to_give_way();
    }
    let guard = lock();
    IS_MAIN_WAITING.store(false, Ordering::SeqCst);
    guard
}

/// A signal handler calls it.
pub(crate) fn note_signal() {
    HAS_HAD_SIGNAL.store(true, Ordering::SeqCst);
    ask_to_give_way();
}

fn ask_to_give_way() {
    READERS.fetch_add(1, Ordering::SeqCst);
    // SAFETY: the holder cannot end before it releases the lock, and it waits for the readers before it does that.
    unsafe { HOLDER.load(Ordering::SeqCst).as_ref() }.inspect(|holder| holder.request(Request::GiveWay));
    READERS.fetch_sub(1, Ordering::SeqCst);
}

/// Forgets the threads that a fork has left behind.
pub(super) fn after_fork() {
    HOLDER.store(ptr::null_mut(), Ordering::SeqCst);
    READERS.store(0, Ordering::SeqCst);
    IS_EXTERNAL.set(false);
}
