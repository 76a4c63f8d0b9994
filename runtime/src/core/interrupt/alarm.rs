//! Ends a thread's time slice with the host's lock, by making [`Request::ReleaseHost`] of it.
//!
//! A helper thread keeps the time, since a signal could cut short a system call of the host's. It ends when no alarm has
//! been set for a while.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::Duration;

use super::{Interrupts, Request, request, withdraw};
use crate::core::context::context;
use crate::core::sync::lock;
use crate::sys::signals::{self, Blocked};

/// Python's own default.
const TIME_SLICE: Duration = Duration::from_millis(5);
const MOST_IDLE_SLICES: u32 = 20;
const STACK_BYTES: usize = 64 << 10;

#[derive(Default)]
struct Alarms {
    /// The addresses of the [`Interrupts`] of the threads whose alarm is set.
    threads: Vec<usize>,
    is_timed: bool,
}

/// The child of a fork starts anew, since it has no helper, and the mutex may be locked there for ever.
static ALARMS: AtomicPtr<Mutex<Alarms>> = AtomicPtr::new(ptr::null_mut());

/// Takes a thread off the list as it ends.
struct Listing;

impl Drop for Listing {
    fn drop(&mut self) {
        cancel();
    }
}

thread_local! {
    /// Whether the thread's alarm is set, or has rung and is still to be cancelled.
    static IS_SET: Cell<bool> = const { Cell::new(false) };
    static LISTING: Listing = const { Listing };
}

fn alarms() -> &'static Mutex<Alarms> {
    extern "C" fn start_anew() {
        ALARMS.store(Box::into_raw(Box::default()), Ordering::Release);
        // The thread that forked may have the host's lock, with nothing left to time it.
        if IS_SET.get() {
            request(Request::ReleaseHost);
        }
    }
    static FIRST_USE: std::sync::Once = std::sync::Once::new();
    FIRST_USE.call_once(|| {
        ALARMS.store(Box::into_raw(Box::default()), Ordering::Release);
        signals::after_fork(start_anew);
    });
    // SAFETY: it has been set, to a box that is never freed.
    unsafe { &*ALARMS.load(Ordering::Acquire) }
}

fn own() -> usize {
    ptr::from_ref(&context().interrupts).expose_provenance()
}

/// Sets the current thread's alarm, unless it is set. Whoever serves the request calls [`cancel`].
#[inline]
pub fn set() {
    if !IS_SET.get() {
        start();
    }
}

#[cold]
fn start() {
    if LISTING.try_with(|_| ()).is_err() {
        return;
    }
    IS_SET.set(true);
    let shared = alarms();
    let mut alarms = lock(shared);
    alarms.threads.push(own());
    if !alarms.is_timed {
        let _blocked = Blocked::all();
        alarms.is_timed = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| keep_time(shared)).is_ok();
    }
    if !alarms.is_timed {
        request(Request::ReleaseHost);
    }
}

#[inline]
pub fn cancel() {
    if IS_SET.replace(false) {
        lock(alarms()).threads.retain(|&thread| thread != own());
        withdraw(Request::ReleaseHost);
    }
}

fn keep_time(shared: &Mutex<Alarms>) {
    let mut idle_slices = 0;
    loop {
        std::thread::sleep(TIME_SLICE);
        let mut alarms = lock(shared);
        idle_slices = if alarms.threads.is_empty() { idle_slices + 1 } else { 0 };
        if idle_slices > MOST_IDLE_SLICES {
            return alarms.is_timed = false;
        }
        for thread in alarms.threads.drain(..) {
            // SAFETY: a thread takes itself off the list before it ends, which needs the mutex.
            unsafe { &*ptr::with_exposed_provenance::<Interrupts>(thread) }.request(Request::ReleaseHost);
        }
    }
}
