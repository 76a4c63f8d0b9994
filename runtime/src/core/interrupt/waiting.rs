//! Waits and long computations that a request interrupts.
//!
//! A request may come just before a system call starts to wait, too early to interrupt it. So while a thread with a
//! request is in [`wait`], a timer signals it again and again. A call that does not wait is never interrupted.

use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{Request, is_pending, poll, serve_all_but};
use crate::Result;
use crate::core::context::context;
use crate::core::heap;
use crate::core::sync::{self, lock};
use crate::sys::signals::{Delivery, Timer};
use crate::sys::wait::{self as system, EventCount};

const WAKE_UP_INTERVAL: Duration = Duration::from_millis(2);

pub(super) struct Waker {
    /// Whether the thread is in [`wait`].
    is_waiting: AtomicBool,
    is_ticking: AtomicBool,
    pub timer: Timer,
}

impl Waker {
    pub const fn new() -> Waker {
        Waker { is_waiting: AtomicBool::new(false), is_ticking: AtomicBool::new(false), timer: Timer::new() }
    }

    pub fn wake_if_waiting(&self) {
        if self.is_waiting.load(Ordering::SeqCst) && !self.is_ticking.swap(true, Ordering::SeqCst) {
            self.timer.start(WAKE_UP_INTERVAL, WAKE_UP_INTERVAL);
        }
    }

    fn stop(&self) {
        self.timer.stop();
        self.is_ticking.store(false, Ordering::SeqCst);
    }
}

/// Whether a signal comes from the current thread's timer, and so has done its job by coming.
pub(crate) fn receive_wake_up(delivery: &Delivery) -> bool {
    let interrupts = &context().interrupts;
    let is_wake_up = delivery.is_from(&interrupts.waker.timer);
    // Another thread may start the timer just after the wait has ended.
    if is_wake_up && !interrupts.waker.is_waiting.load(Ordering::SeqCst) {
        interrupts.waker.stop();
    }
    is_wake_up
}

/// Makes one system call. If that waits while the thread has a request, it fails with [`ErrorKind::Interrupted`].
#[inline]
pub fn wait<T>(call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let (waker, pending) = (&context().interrupts.waker, &context().interrupts.pending);
    waker.is_waiting.store(true, Ordering::SeqCst);
    if pending.load(Ordering::SeqCst) != 0 {
        waker.wake_if_waiting();
    }
    let outcome = call();
    waker.is_waiting.store(false, Ordering::Release);
    if waker.is_ticking.load(Ordering::Relaxed) {
        waker.stop();
    }
    outcome
}

/// Makes a system call that may wait, as [`sync::blocking`] does. Each time that a signal interrupts it, this serves
/// the requests, and so may run user code, and then makes the call again.
///
/// `call` must report the interruption, which `write_all`, `read_to_end`, `sleep` and many others of `std` do not. The
/// outer error is what a request has raised, and the inner one is the call's own.
#[inline]
pub fn retry<T: Send>(call: impl FnMut() -> io::Result<T> + Send) -> Result<io::Result<T>> {
    retry_serving(poll, call)
}

/// Like [`retry`], with another function in place of [`poll`].
#[inline]
pub fn retry_serving<T: Send>(
    serve: fn() -> Result<()>,
    mut call: impl FnMut() -> io::Result<T> + Send,
) -> Result<io::Result<T>> {
    loop {
        match sync::blocking(|| wait(&mut call)) {
            Err(error) if error.kind() == ErrorKind::Interrupted => serve()?,
            outcome => return Ok(outcome),
        }
    }
}

/// Writes all of `data`, as [`retry`] does. After an error, `data` is the part that has not been written.
pub fn write_all(file: &mut (impl Write + Send), data: &mut &[u8]) -> Result<io::Result<()>> {
    retry_serving(poll_within_write, || write_until_interrupted(file, data))
}

/// Writes `data`, and leaves in it the part that has not been written.
pub(crate) fn write_until_interrupted(file: &mut impl Write, data: &mut &[u8]) -> io::Result<()> {
    while !data.is_empty() {
        match wait(|| file.write(data))? {
            0 => return Err(ErrorKind::WriteZero.into()),
            count => *data = &data[count..],
        }
        // A signal cuts short a write that has made progress, with no error.
        if !data.is_empty() && is_pending() {
            return Err(ErrorKind::Interrupted.into());
        }
    }
    Ok(())
}

/// Like [`poll`], but it does not terminate, which would lose the rest of the data.
pub fn poll_within_write() -> Result<()> {
    serve_all_but(Request::Terminate.bit())
}

/// Sleeps for `time` in all, whatever handlers run meanwhile.
pub fn sleep(time: Duration) -> Result<()> {
    let start = Instant::now();
    poll()?;
    retry(|| system::sleep(time.saturating_sub(start.elapsed()))).map(drop)
}

/// The result of a helper thread.
struct Promise<T> {
    result: Mutex<Option<heap::Made<T>>>,
    settled: EventCount,
}

impl<T: Send + 'static> Promise<T> {
    /// If no thread can be started, `work` runs on this one.
    fn start(work: impl FnOnce() -> T + Send + 'static) -> Arc<Promise<T>> {
        let promise = Arc::new(Promise { result: Mutex::new(None), settled: EventCount::default() });
        let own = promise.clone();
        let task = Box::new(move || {
            let result = heap::Made::by(work);
            *lock(&own.result) = Some(result);
            own.settled.increase();
        });
        system::start_helper(task).unwrap_or_else(|task| task());
        promise
    }

    fn result(&self) -> io::Result<T> {
        loop {
            if let Some(result) = lock(&self.result).take() {
                return Ok(result.adopt());
            }
            self.settled.wait_past(0, Duration::MAX)?;
        }
    }
}

/// Runs `work`, whose waits cannot be interrupted, on a helper thread, and waits for that as [`retry`] does. If a
/// request raises, the work is abandoned, and runs on to its end.
pub fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let promise = sync::blocking(|| Promise::start(work));
    Ok(retry(|| promise.result())??)
}

/// Like [`offload`], for a long computation, which keeps the program lock. `serve` is [`poll`] or [`super::check`].
pub fn compute<T: Send + 'static>(serve: fn() -> Result<()>, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let promise = Promise::start(work);
    loop {
        match wait(|| promise.result()) {
            Ok(result) => return Ok(result),
            Err(_) => serve()?,
        }
    }
}
