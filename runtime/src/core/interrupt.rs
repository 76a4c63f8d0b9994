//! Interrupts: requests that a thread serves at its next safe point.
//!
//! A request sets a bit, and raises the stack limit that generated code and the VM test to the highest address, as in V8
//! and Go. Their one comparison therefore finds both a full stack and a request. Loops of the runtime call [`poll`] or
//! [`check`] instead, and a system call that may wait goes through [`retry`].

use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use crate::core::context::{check_stack, context};
use crate::core::error::Cause;
use crate::core::sync;
use crate::{Error, Result};

/// The status that a shell reports for a command that Ctrl-C has ended.
const STOPPED_STATUS: u8 = 130;

/// What a thread can be asked to do. Requests are served in this order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    /// Unwind, with an error that no handler catches. It ends the item of an ND worker.
    Stop,
    /// Raise `MemoryError`.
    OutOfMemory,
    /// Run the handlers of the signals that have come.
    Signal,
    /// Release the objects whose finalisers run user code.
    Finalize,
}

impl Request {
    const ALL: [Request; 4] = [Request::Stop, Request::OutOfMemory, Request::Signal, Request::Finalize];

    const fn bit(self) -> u32 {
        1 << self as u32
    }

    fn runs_user_code(self) -> bool {
        matches!(self, Request::Signal | Request::Finalize)
    }

    fn serve(self) -> Result<()> {
        match self {
            Request::Stop => Err(Error::with_cause(Cause::Exit(STOPPED_STATUS), Default::default())),
            Request::OutOfMemory => Err(Error::memory("")),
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
}

impl Interrupts {
    pub(crate) const fn new() -> Interrupts {
        Interrupts {
            stack_limit: AtomicUsize::new(0),
            true_stack_limit: AtomicUsize::new(0),
            pending: AtomicU32::new(0),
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

    fn request(&self, request: Request) {
        self.pending.fetch_or(request.bit(), Ordering::SeqCst);
        self.stack_limit.store(usize::MAX, Ordering::SeqCst);
    }

    /// Withdraws a request, and returns whether it was pending. Only the thread itself calls it.
    fn take(&self, request: Request) -> bool {
        let is_pending = self.pending.load(Ordering::Relaxed) & request.bit() != 0;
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

/// Whether the current thread has a request to serve.
#[inline(always)]
pub fn is_pending() -> bool {
    context().interrupts.pending.load(Ordering::Relaxed) != 0
}

/// Serves the pending requests. It may run user code.
#[inline(always)]
pub fn poll() -> Result<()> {
    if is_pending() { serve(true) } else { Ok(()) }
}

/// Serves the pending requests that run no user code, and leaves the others for the next [`poll`].
#[inline(always)]
pub fn check() -> Result<()> {
    if is_pending() { serve(false) } else { Ok(()) }
}

/// What generated code and the VM call when the stack pointer is below the limit.
pub fn poll_with_stack() -> Result<()> {
    check_stack()?;
    // Another thread may raise the limit just after its request was served.
    let interrupts = &context().interrupts;
    interrupts.set_stack_limit(interrupts.true_stack_limit());
    poll()
}

#[cold]
#[inline(never)]
fn serve(may_run_user_code: bool) -> Result<()> {
    // Freeing an object can neither raise nor change another object.
    if context().free_depth.get() != 0 {
        return Ok(());
    }
    for request in Request::ALL {
        if (may_run_user_code || !request.runs_user_code()) && context().interrupts.take(request) {
            request.serve()?;
        }
    }
    Ok(())
}

/// Makes a system call that may wait, as [`sync::blocking`] does. Each time that a signal interrupts it, this serves the
/// requests, and so may run user code, and then makes the call again.
///
/// `call` must report the interruption, which `write_all`, `read_to_end`, `sleep` and many others of `std` do not. The
/// outer error is what a request has raised, and the inner one is the call's own.
#[inline]
pub fn retry<T: Send>(mut call: impl FnMut() -> io::Result<T> + Send) -> Result<io::Result<T>> {
    loop {
        match sync::blocking(&mut call) {
            Err(error) if error.kind() == ErrorKind::Interrupted => poll()?,
            outcome => return Ok(outcome),
        }
    }
}

/// Writes all of `data`, as [`retry`] does. After an error, `data` is the part that has not been written.
pub fn write_all(file: &mut (impl Write + Send), data: &mut &[u8]) -> Result<io::Result<()>> {
    while !data.is_empty() {
        match retry(|| file.write(data))? {
            Ok(0) => return Ok(Err(ErrorKind::WriteZero.into())),
            Ok(count) => *data = &data[count..],
            Err(error) => return Ok(Err(error)),
        }
        // A signal cuts short a write that has made progress, with no error.
        if !data.is_empty() {
            poll()?;
        }
    }
    Ok(Ok(()))
}
