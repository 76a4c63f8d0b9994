//! Interrupts: requests that a thread serves at its next safe point.
//!
//! A request sets a bit, and raises the stack limit that generated code and the VM test to the highest address, as in
//! V8 and Go. Their one comparison therefore finds both a full stack and a request. Loops of the runtime call [`poll`]
//! or [`check`] instead, and a system call that may wait goes through [`retry`].

pub mod alarm;
pub(crate) mod threads;
mod waiting;

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

pub use self::waiting::{compute, offload, poll_within_write, retry, retry_serving, sleep, wait, write_all};
pub(crate) use self::waiting::{receive_wake_up, write_until_interrupted};
use crate::core::context::{check_stack, context};
use crate::core::error::Cause;
use crate::{Error, Result};

/// The status that a shell reports for a command that Ctrl-C has ended.
const STOPPED_STATUS: u8 = 130;

/// What a thread can be asked to do. Requests are served in this order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    /// Save what was written, and end the process by a signal.
    Terminate,
    /// Unwind, with an error that no handler catches. It ends the item of an ND worker.
    Stop,
    /// Raise `KeyboardInterrupt`.
    KeyboardInterrupt,
    /// Collect cycles, and raise `MemoryError` if memory is still short.
    OutOfMemory,
    /// Raise the error that was given to `raise_later`.
    Raise,
    /// Let the host's other threads have its lock, which is Python's GIL.
    ReleaseHost,
    /// Run the handlers of the signals that have come.
    Signal,
    /// As a worker, let the main thread have the program lock.
    GiveWay,
    /// As an external thread, let the main thread have the program lock.
    Yield,
    /// Release the objects whose finalisers run user code.
    Finalize,
}

impl Request {
    const ALL: [Request; 10] = [
        Request::Terminate,
        Request::Stop,
        Request::KeyboardInterrupt,
        Request::OutOfMemory,
        Request::Raise,
        Request::ReleaseHost,
        Request::Signal,
        Request::GiveWay,
        Request::Yield,
        Request::Finalize,
    ];
    /// The bits of those that may run user code, or let another thread run some.
    const WITH_USER_CODE: u32 = Request::ReleaseHost.bit()
        | Request::Signal.bit()
        | Request::GiveWay.bit()
        | Request::Yield.bit()
        | Request::Finalize.bit();

    const fn bit(self) -> u32 {
        1 << self as u32
    }

    fn serve(self) -> Result<()> {
        match self {
            Request::Stop => Err(Error::with_cause(Cause::Exit(STOPPED_STATUS), Default::default())),
            Request::OutOfMemory => crate::core::heap::shortage::serve(),
            Request::Raise => LATER_ERROR.take().map_or(Ok(()), Err),
            _ => SERVICES[self as usize].get().map_or(Ok(()), |service| service()),
        }
    }
}

type Service = fn() -> Result<()>;

static SERVICES: [OnceLock<Service>; Request::ALL.len()] = [const { OnceLock::new() }; _];

/// Registers the function that serves a kind of request, for a layer above this one.
pub fn serve_with(request: Request, service: Service) {
    SERVICES[request as usize].get_or_init(|| service);
}

/// The part of a thread's context that signal handlers and other threads write.
#[repr(C)]
pub(crate) struct Interrupts {
    /// What generated code compares the stack pointer with: the true limit, or the highest address while a request is
    /// pending.
    stack_limit: AtomicUsize,
    /// A function that starts below this address raises `RecursionError`.
    true_stack_limit: AtomicUsize,
    /// One bit for each [`Request`].
    pending: AtomicU32,
    waker: waiting::Waker,
}

impl Interrupts {
    pub(crate) const fn new() -> Interrupts {
        Interrupts {
            stack_limit: AtomicUsize::new(0),
            true_stack_limit: AtomicUsize::new(0),
            pending: AtomicU32::new(0),
            waker: waiting::Waker::new(),
        }
    }

    #[inline(always)]
    pub(crate) fn true_stack_limit(&self) -> usize {
        self.true_stack_limit.load(Ordering::Relaxed)
    }

    /// Only the thread itself calls it.
    pub(crate) fn set_stack_limit(&self, limit: usize) {
        self.true_stack_limit.store(limit, Ordering::Relaxed);
        // A request that comes after the test below raises the limit by itself.
        self.stack_limit.store(limit, Ordering::SeqCst);
        if self.pending.load(Ordering::SeqCst) != 0 {
            self.stack_limit.store(usize::MAX, Ordering::SeqCst);
        }
    }

    /// Any thread may call it, also in a signal handler.
    pub(crate) fn request(&self, request: Request) {
        self.pending.fetch_or(request.bit(), Ordering::SeqCst);
        self.stack_limit.store(usize::MAX, Ordering::SeqCst);
        self.waker.wake_if_waiting();
    }

    pub(crate) fn has(&self, request: Request) -> bool {
        self.pending.load(Ordering::SeqCst) & request.bit() != 0
    }

    /// Withdraws a request, and returns whether it was pending. Only the thread itself calls it.
    fn take(&self, request: Request) -> bool {
        let is_pending = self.has(request);
        if is_pending {
            self.pending.fetch_and(!request.bit(), Ordering::SeqCst);
            self.set_stack_limit(self.true_stack_limit());
        }
        is_pending
    }
}

/// Makes a request of the current thread. It neither allocates nor waits.
pub fn request(request: Request) {
    context().interrupts.request(request);
}

thread_local! {
    static LATER_ERROR: Cell<Option<Error>> = const { Cell::new(None) };
}

/// Has the current thread raise `error` at its next check, for an operation that cannot raise.
#[cold]
pub(crate) fn raise_later(error: Error) {
    LATER_ERROR.set(LATER_ERROR.take().or(Some(error)));
    request(Request::Raise);
}

/// Serves [`Request::ReleaseHost`] alone. That changes nothing that generated code reads, so it need not deoptimise.
pub(crate) fn release_host_if_asked() {
    if withdraw(Request::ReleaseHost) {
        let _ = Request::ReleaseHost.serve();
    }
}

/// Withdraws a request of the current thread, whose work has been done some other way.
#[inline]
pub fn withdraw(request: Request) -> bool {
    context().interrupts.take(request)
}

/// Whether the current thread has a request to serve.
#[inline(always)]
pub fn is_pending() -> bool {
    context().interrupts.pending.load(Ordering::Relaxed) != 0
}

/// Serves the pending requests. It may run user code.
#[inline(always)]
pub fn poll() -> Result<()> {
    if is_pending() { serve_all_but(0) } else { Ok(()) }
}

/// Serves the pending requests that run no user code, and leaves the others for the next [`poll`].
#[inline(always)]
pub fn check() -> Result<()> {
    if is_pending() { serve_all_but(Request::WITH_USER_CODE) } else { Ok(()) }
}

/// What generated code and the VM call when the stack pointer is below the limit.
pub fn poll_with_stack() -> Result<()> {
    check_stack()?;
    // Another thread may raise the limit just after its request was served.
    let interrupts = &context().interrupts;
    interrupts.set_stack_limit(interrupts.true_stack_limit());
    poll()
}

/// `postponed` has the bit of each kind of request to leave pending.
#[cold]
#[inline(never)]
fn serve_all_but(postponed: u32) -> Result<()> {
    // Freeing an object can neither raise nor change another object.
    if context().free_depth.get() != 0 {
        return Ok(());
    }
    for request in Request::ALL {
        if request.bit() & postponed == 0 && context().interrupts.take(request) {
            request.serve()?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit() -> usize {
        context().interrupts.stack_limit.load(Ordering::SeqCst)
    }

    #[test]
    fn a_request_raises_the_limit_until_it_is_served() {
        request(Request::Stop);
        context().interrupts.set_stack_limit(8);
        assert_eq!(limit(), usize::MAX);
        assert!(check_stack().is_ok());
        assert!(matches!(poll_with_stack().unwrap_err().cause(), Cause::Exit(STOPPED_STATUS)));
        assert_eq!((limit(), is_pending()), (8, false));
    }

    #[test]
    fn a_check_leaves_what_may_run_user_code() {
        [Request::GiveWay, Request::Stop].into_iter().for_each(request);
        assert!(check().is_err() && check().is_ok());
        assert_eq!((limit(), is_pending()), (usize::MAX, true));
        assert!(poll().is_ok() && !is_pending());
    }
}
