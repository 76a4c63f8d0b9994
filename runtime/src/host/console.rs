//! Standard output and standard error. Output is buffered, by line on a terminal, and is flushed
//! before anything goes to standard error, so that the two stay in order.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, OnceLock, TryLockError};

use crate::core::error::Cause;
use crate::core::exit;
use crate::core::sync::lock;
use crate::protocol::text;
use crate::sys::{fork, signals};
use crate::types::decimal;
use crate::{Error, Result, Value, program_local};

const BUFFER_BYTES: usize = 1 << 15;

struct Output {
    /// Standard output, without the line buffer that `io::stdout` always has.
    file: File,
    is_terminal: bool,
    /// Its capacity never changes.
    buffer: Vec<u8>,
}

static OUTPUT: Mutex<Option<Output>> = Mutex::new(None);
/// A signal that came while the output was in use, or zero.
static DEFERRED_SIGNAL: AtomicI32 = AtomicI32::new(0);

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Output,
    Error,
}

/// Writes to a stream, or flushes it if there is no data.
type Host = fn(Stream, Option<&[u8]>) -> Result<()>;

static HOST: OnceLock<Host> = OnceLock::new();

/// Sends all output to the host program that this one is running within.
pub fn redirect(host: Host) {
    HOST.get_or_init(|| host);
    flush_on_abort();
}

/// Keeps what was printed if the program runs out of memory.
pub(crate) fn flush_on_abort() {
    exit::before_abort(|| _ = finish());
}

type Flush = fn() -> Result<()>;

program_local! {
    static AT_EXIT: Mutex<Vec<Flush>> = Mutex::default();
}

impl Output {
    fn open() -> io::Result<Output> {
        let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        Ok(Output { is_terminal: file.is_terminal(), file, buffer: Vec::with_capacity(BUFFER_BYTES) })
    }

    fn write(&mut self, data: &[u8]) -> io::Result<()> {
        if self.buffer.len() + data.len() > BUFFER_BYTES {
            // An unfinished line stays in the buffer if it fits, so that another worker's output cannot split it.
            let lines = memchr::memrchr(b'\n', &self.buffer).map_or(0, |at| at + 1);
            if self.buffer.len() - lines + data.len() > BUFFER_BYTES {
                return self.send(self.buffer.len(), data);
            }
            self.send(lines, &[])?;
        }
        self.buffer.extend_from_slice(data);
        if self.is_terminal && data.contains(&b'\n') { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.buffer.is_empty() { Ok(()) } else { self.send(self.buffer.len(), &[]) }
    }

    /// Writes `count` bytes of the buffer, then `more`. What cannot be written is dropped, so that one failure is
    /// reported once.
    fn send(&mut self, count: usize, more: &[u8]) -> io::Result<()> {
        let Output { file, buffer, .. } = self;
        let written = fork::with_output_lock(|| file.write_all(&buffer[..count]).and_then(|()| file.write_all(more)));
        buffer.drain(..if written.is_ok() { count } else { buffer.len() });
        written
    }
}

#[inline]
fn with_output(work: impl FnOnce(&mut Option<Output>) -> io::Result<()>) -> Result<()> {
    let outcome = work(&mut lock(&OUTPUT));
    let signal = DEFERRED_SIGNAL.load(Ordering::SeqCst);
    if signal != 0 {
        stop_on_signal(signal);
    }
    outcome.map_err(failure)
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
        return host(Stream::Output, Some(data));
    }
    with_output(|output| match output {
        Some(output) => output.write(data),
        None => output.insert(Output::open()?).write(data),
    })
}

pub fn flush() -> Result<()> {
    if let Some(host) = HOST.get() {
        return host(Stream::Output, None);
    }
    with_output(|output| output.as_mut().map_or(Ok(()), Output::flush))
}

/// Writes to standard error.
pub fn write_error(data: &[u8]) -> Result<()> {
    flush()?;
    if let Some(host) = HOST.get() {
        return host(Stream::Error, Some(data));
    }
    fork::with_output_lock(|| io::stderr().write_all(data)).map_err(failure)
}

pub(crate) fn print_result(value: &Value) -> Result<()> {
    if value.is_none() {
        return Ok(());
    }
    let shown =
        if decimal::is_decimal(value) { text::str(value)?.escaped().into_owned() + "d" } else { text::repr(value)? };
    write((shown + "\n").as_bytes())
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

/// Writes out what was printed, then ends the process by `signal`. If the output is locked, the thread that has it does
/// both in a moment. This is a signal handler, so it neither allocates nor waits for a lock.
pub(crate) extern "C" fn stop_on_signal(signal: i32) {
    DEFERRED_SIGNAL.store(signal, Ordering::SeqCst);
    match OUTPUT.try_lock() {
        Err(TryLockError::WouldBlock) => {}
        Err(TryLockError::Poisoned(_)) => die_by(signal),
        Ok(mut output) => {
            let _ = output.as_mut().map(Output::flush);
            die_by(signal)
        }
    }
}

fn die_by(signal: i32) -> ! {
    fork::stop_workers();
    signals::die_by(signal)
}
