//! Standard output and standard error. Output is buffered, by line on a terminal. It is flushed before the program
//! waits, and before anything goes to standard error, so that the two stay in order.

use std::io::{self, ErrorKind, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use crate::core::error::Cause;
use crate::core::sync::{self, lock};
use crate::core::{exit, interrupt};
use crate::host::standard::Standard;
use crate::sys::descriptor::Descriptor;
use crate::sys::{fork, signals};
use crate::{Error, Result, program_local};

const BUFFER_BYTES: usize = 1 << 15;

struct Output {
    /// Standard output, without the line buffer that `io::stdout` always has.
    file: Descriptor,
    is_terminal: bool,
    is_unbuffered: bool,
    is_being_saved: bool,
    /// Why [`flush_quietly`] failed. The next write or flush reports it.
    failure: Option<io::Error>,
    buffer: Vec<u8>,
}

static OUTPUT: Mutex<Option<Output>> = Mutex::new(None);
/// Whether a signal has interrupted the last write to standard output, whose reader may have stalled.
static IS_STUCK: AtomicBool = AtomicBool::new(false);
/// Whether the last write or flush has left something in the buffer.
static MAY_HAVE_PENDING: AtomicBool = AtomicBool::new(false);

/// Writes to a stream, or flushes it if there is no data.
type Host = fn(Standard, Option<&[u8]>) -> Result<()>;

static HOST: OnceLock<Host> = OnceLock::new();

/// Sends all output to the host program that this one is running within.
pub fn redirect(host: Host) {
    HOST.get_or_init(|| host);
    flush_on_abort();
}

/// Keeps what was written if the program runs out of memory. The request that fails may come from a stream in use.
pub(crate) fn flush_on_abort() {
    exit::before_abort(|| {
        if super::termination::save() {
            let _ = finish();
        }
    });
}

type Flush = fn() -> Result<()>;

program_local! {
    static AT_EXIT: Mutex<Vec<Flush>> = Mutex::default();
}

impl Output {
    #[cold]
    fn open() -> Output {
        sync::before_blocking(flush_quietly);
        let (file, buffer) = (Descriptor::lent(1), Vec::with_capacity(BUFFER_BYTES));
        Output {
            is_terminal: file.is_terminal(),
            is_unbuffered: is_unbuffered(),
            failure: None,
            is_being_saved: false,
            file,
            buffer,
        }
    }

    fn write(&mut self, data: &[u8]) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        if self.buffer.len() + data.len() > BUFFER_BYTES {
            // An unfinished line stays in the buffer if it fits, so that another worker's output cannot split it.
            let lines = memchr::memrchr(b'\n', &self.buffer).map_or(0, |at| at + 1);
            if self.buffer.len() - lines + data.len() > BUFFER_BYTES {
                return self.send(self.buffer.len(), data);
            }
            self.buffer.extend_from_slice(data);
            self.send(lines, &[])?;
        } else {
            self.buffer.extend_from_slice(data);
        }
        if self.is_unbuffered || self.is_terminal && data.contains(&b'\n') { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        if self.buffer.is_empty() { Ok(()) } else { self.send(self.buffer.len(), &[]) }
    }

    /// Writes `count` bytes of the buffer, then `more`. What cannot be written is dropped, so that one failure is
    /// reported once. After an interruption, the rest of both is in the buffer.
    fn send(&mut self, count: usize, more: &[u8]) -> io::Result<()> {
        // The reader may be a thread of the host's. A signal handler cannot give up a lock.
        if !self.is_being_saved {
            sync::release_host();
        }
        let Output { file, buffer, .. } = self;
        let mut parts = [&buffer[..count], more];
        let write = |part| interrupt::write_until_interrupted(file, part);
        let written = fork::with_output_lock(|| parts.iter_mut().try_for_each(write));
        let (sent, more) = (count - parts[0].len(), &more[more.len() - parts[1].len()..]);
        let is_interrupted = written.as_ref().is_err_and(|error| error.kind() == ErrorKind::Interrupted);
        if written.is_ok() || is_interrupted {
            buffer.drain(..sent);
            buffer.extend_from_slice(more);
        } else {
            buffer.clear();
        }
        IS_STUCK.store(is_interrupted, Ordering::Relaxed);
        written
    }
}

#[inline]
fn with_output(work: impl FnOnce(&mut Option<Output>) -> io::Result<()>) -> Result<()> {
    let mut output = lock(&OUTPUT);
    let outcome = work(&mut output);
    MAY_HAVE_PENDING.store(output.as_ref().is_some_and(|output| !output.buffer.is_empty()), Ordering::Relaxed);
    drop(output);
    outcome.or_else(|error| go_on(error, || lock(&OUTPUT).as_mut().map_or(Ok(()), Output::flush)))
}

/// If `error` is an interruption, runs the signal handlers, which may print too, and then the `rest` of the write.
#[cold]
fn go_on(mut error: io::Error, mut rest: impl FnMut() -> io::Result<()>) -> Result<()> {
    while error.kind() == ErrorKind::Interrupted {
        interrupt::poll_within_write()?;
        match rest() {
            Ok(()) => return Ok(()),
            Err(next) => error = next,
        }
    }
    Err(failure(error))
}

/// A closed pipe is no fault of the program, which ends quietly.
#[cold]
fn failure(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::BrokenPipe => Error::with_cause(Cause::Exit(signals::CLOSED_PIPE_STATUS), Default::default()),
        _ => error.into(),
    }
}

pub fn write(data: &[u8]) -> Result<()> {
    if let Some(host) = HOST.get() {
        return host(Standard::Output, Some(data));
    }
    with_output(|output| output.get_or_insert_with(Output::open).write(data))
}

pub fn flush() -> Result<()> {
    if let Some(host) = HOST.get() {
        return host(Standard::Output, None);
    }
    with_output(|output| output.as_mut().map_or(Ok(()), Output::flush))
}

/// Flushes for a caller that has no use for a failure, such as one that is about to wait.
pub fn flush_quietly() {
    // A thread that has the output may be waiting for room, and the caller may be the one to make it.
    if let Ok(Some(output)) = OUTPUT.try_lock().as_deref_mut() {
        output.failure = output.flush().err().filter(|error| error.kind() != ErrorKind::Interrupted);
    }
}

/// Whether something has been printed that a wait would hold back.
#[inline]
pub fn has_pending() -> bool {
    MAY_HAVE_PENDING.load(Ordering::Relaxed)
        && OUTPUT.try_lock().is_ok_and(|output| output.as_ref().is_some_and(|output| !output.buffer.is_empty()))
}

/// Whether `PYTHONUNBUFFERED` asks that each write be sent at once.
pub fn is_unbuffered() -> bool {
    let is_zero = |text: &[u8]| text.iter().all(|&digit| digit == b'0');
    std::env::var_os("PYTHONUNBUFFERED").is_some_and(|text| !is_zero(text.as_encoded_bytes()))
}

/// Keeps the two streams in order, unless that would hold up the messages of an interrupted program.
pub(super) fn flush_before_error() -> Result<()> {
    if IS_STUCK.load(Ordering::Relaxed) { Ok(()) } else { flush() }
}

/// Writes to standard error.
pub fn write_error(mut data: &[u8]) -> Result<()> {
    // The message is written even if standard output has failed.
    let flushed = flush_before_error();
    if let Some(host) = HOST.get() {
        return flushed.and(host(Standard::Error, Some(data)));
    }
    sync::release_host();
    let mut send =
        || fork::with_output_lock(|| interrupt::write_until_interrupted(&mut Descriptor::lent(2), &mut data));
    flushed.and(send().or_else(|error| go_on(error, send)))
}

/// Registers a function that flushes other buffers when the program ends.
pub fn flush_at_exit(flush: Flush) {
    lock(&AT_EXIT).push(flush);
}

/// Flushes everything, and returns the first failure.
pub fn finish() -> Result<()> {
    let mut outcome = flush();
    let hooks = std::mem::take(&mut *lock(&AT_EXIT));
    for hook in hooks {
        outcome = outcome.and(hook());
    }
    outcome
}

/// Writes out what was printed, as a signal ends the program. Returns `false` if the output is in use.
pub(super) fn save() -> bool {
    let Ok(mut output) = OUTPUT.try_lock() else { return false };
    if let Some(output) = output.as_mut() {
        output.is_being_saved = true;
        while output.flush().is_err() {}
    }
    true
}
