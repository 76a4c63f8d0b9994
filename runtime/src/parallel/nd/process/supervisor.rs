//! The parent's side: it starts workers, reads their reports, and sees that none outlives the broadcast.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::io::{self, BufReader, ErrorKind};
use std::mem::ManuallyDrop;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::allowed_workers;
use super::worker::{Board, Outcome, Summary, Work};
use crate::core::serialize::Serializer;
use crate::core::{heap, interrupt, sync};
use crate::host::fork_hooks;
use crate::parallel::nd::batches::{Batches, Progress};
use crate::parallel::nd::{Job, pace};
use crate::parallel::transfer;
use crate::protocol::module;
use crate::sys::fork::{self, Worker};
use crate::sys::memory::SharedMemory;
use crate::{Error, Result, Value};

/// How long an item whose result is no longer needed may go on, after an earlier one has raised. It then has as
/// long again to unwind.
const GRACE: Duration = Duration::from_secs(1);
/// How long the first worker runs before the others start, if it is expected to manage alone.
const HEAD_START: Duration = Duration::from_millis(2);
/// How many broadcasts may be nested, each in a worker of the last.
const MAX_DEPTH: u32 = 300;

/// How often the caller looks for a request, where no signal may tell it of one.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The id of the process while other code may run in the middle of a broadcast, or zero. That code is a signal handler,
/// or the call of an external thread.
static SUSPENDED_IN: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static IS_SUSPENDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether the table of workers is taken by a broadcast of this thread, which a signal handler has interrupted.
pub(super) fn is_suspended() -> bool {
    IS_SUSPENDED.get() && is_table_taken()
}

fn is_table_taken() -> bool {
    let process = SUSPENDED_IN.load(Ordering::Relaxed);
    process != 0 && process == std::process::id()
}

/// Runs `work`, during which other code of the program may run.
fn suspended<T>(work: impl FnOnce() -> T) -> T {
    SUSPENDED_IN.store(std::process::id(), Ordering::Relaxed);
    IS_SUSPENDED.set(true);
    let result = work();
    IS_SUSPENDED.set(false);
    SUSPENDED_IN.store(0, Ordering::Relaxed);
    result
}

/// Has workers run the items that `results` lacks, and completes it.
pub(super) fn run(job: Job, items: &[Value], is_brief: bool, results: &mut Vec<Value>) -> Result<()> {
    if fork::depth() == MAX_DEPTH {
        return Err(Error::recursion("maximum depth of nested process workers exceeded"));
    }
    let (mut batches, allowed) = (Batches::new(job.settings(), items.len()), allowed_workers(job));
    batches.workers = batches.workers.min(allowed).min(items.len() - results.len());
    let (first, positions) = (results.len(), [const { AtomicUsize::new(0) }; _]);
    let board = SharedMemory::new(Board { progress: Progress::starting_at(first), positions }).map_err(cannot_start)?;
    fork_hooks::flush_buffers()?;
    // Another thread's broadcast ends first.
    while is_table_taken() {
        interrupt::sleep(POLL_INTERVAL)?;
        if !is_table_taken() {
            fork_hooks::flush_buffers()?;
        }
    }
    let work = Work { job, items, batches, board: &board, share: allowed / batches.workers };
    let mut supervisor =
        Supervisor { work, running: Vec::new(), started: 0, reports: Vec::new(), failure: None, pinned: None };
    let supervised = supervisor.supervise(is_brief);
    fork::stop_workers();
    // A terminal's Ctrl-C may have ended the workers first.
    supervisor.poll()?;
    if let Some((_, error)) = supervisor.failure {
        return Err(error);
    }
    supervised?;

    results.resize(items.len(), Value::NONE);
    let mut spent = Duration::ZERO;
    // SAFETY: the worker reached these objects and found them to be older than itself. This thread has pinned them,
    // or else has kept the exclusive lock and run no Catnip code since the fork, so they are alive. The result is a new reference.
    let retain = |&word: &u64| Value::clone(&ManuallyDrop::new(unsafe { Value::from_word(word) }));
    // All are retained first, since what follows may run code.
    for (summary, message) in &mut supervisor.reports {
        message.values = summary.inherited.iter().map(retain).collect();
    }
    for (summary, mut message) in supervisor.reports {
        summary.files.into_iter().try_for_each(|file| module::import_file(file).map(drop))?;
        let values = transfer::decode(&mut message.read())?;
        summary.batches.into_iter().flatten().zip(values).for_each(|(item, value)| results[item] = value);
        spent += Duration::from_nanos(summary.nanoseconds);
    }
    pace::record(job, items.len() - first, spent);
    Ok(())
}

struct Supervisor<'a> {
    work: Work<'a>,
    running: Vec<Worker>,
    started: usize,
    /// What the workers that have completed their batches sent.
    reports: Vec<(Summary, Serializer)>,
    /// The exception of the lowest item so far.
    failure: Option<(usize, Error)>,
    /// Every object that a worker may return by its address, from the moment that other code could free one.
    pinned: Option<Vec<Value>>,
}

fn cannot_start(error: io::Error) -> Error {
    Error::runtime(format!("cannot start a process worker: {error}"))
}

fn lost(status: Option<ExitStatus>) -> Error {
    let how = status.map(|status| format!(" ({status})")).unwrap_or_default();
    Error::runtime(format!("a process worker ended before it gave its results{how}"))
}

impl Supervisor<'_> {
    fn supervise(&mut self, is_brief: bool) -> Result<()> {
        self.start_worker().map_err(cannot_start)?;
        if !is_brief || !matches!(fork::first_ready(self.running.iter(), Some(HEAD_START)), Ok(Some(_))) {
            // Where the system allows no more, those that have started do all the work.
            while self.started < self.work.batches.workers && self.start_worker().is_ok() {}
        }
        let (mut failed_at, mut are_unwinding) = (None, false);
        while !self.running.is_empty() {
            match self.first_ready(failed_at.map(|_| GRACE / 4))? {
                Some(ready) => self.receive(ready)?,
                None if failed_at.is_some_and(|at: Instant| at.elapsed() >= GRACE) && !self.needs_any_worker() => {
                    if are_unwinding {
                        break;
                    }
                    // Their `with` and `finally` blocks close what they have opened, and they flush the rest.
                    fork::interrupt_workers();
                    (failed_at, are_unwinding) = (Some(Instant::now()), true);
                }
                None => {}
            }
            failed_at = failed_at.or_else(|| self.failure.as_ref().map(|_| Instant::now()));
        }
        Ok(())
    }

    /// Like [`fork::first_ready`], but it serves an interrupt, and then returns `None`.
    fn first_ready(&mut self, timeout: Option<Duration>) -> Result<Option<usize>> {
        // The workers may be waiting for an external thread of this process. Once one has asked for the lock, it is
        // theirs during each wait.
        if sync::is_lock_awaited() {
            self.pinned.get_or_insert_with(heap::rust_objects);
        }
        let (running, has_company) = (&self.running, sync::has_external_threads());
        let timeout = if has_company { Some(POLL_INTERVAL) } else { timeout };
        let wait = || interrupt::wait(|| fork::first_ready(running.iter(), timeout));
        let admits = has_company && self.pinned.is_some();
        match if admits { suspended(|| sync::admitting_external_threads(wait)) } else { wait() } {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(None) => {}
            ready => return Ok(ready?),
        }
        self.poll().inspect_err(|_| self.unwind_workers()).map(|()| None)
    }

    fn poll(&mut self) -> Result<()> {
        if !interrupt::is_pending() {
            return Ok(());
        }
        self.pinned.get_or_insert_with(heap::rust_objects);
        suspended(interrupt::poll)
    }

    /// Has the workers run their `finally` blocks and flush, and waits for that, or for another interrupt that raises.
    fn unwind_workers(&mut self) {
        self.work.board.progress.record_failure(0);
        fork::interrupt_workers();
        while !self.running.is_empty() {
            match interrupt::wait(|| fork::first_ready(self.running.iter(), None)) {
                Ok(ready) => ready.into_iter().for_each(|ready| _ = self.receive(ready)),
                Err(error) if error.kind() == ErrorKind::Interrupted && self.poll().is_ok() => {}
                Err(_) => break,
            }
        }
        self.failure = None;
    }

    fn start_worker(&mut self) -> io::Result<()> {
        let number = self.started;
        let start = || Worker::start(number, |pipe, blocked| self.work.serve(number, pipe, blocked));
        // Once a worker runs, nothing that it has inherited may be freed.
        self.running.push(if number == 0 { heap::with_descriptors(start) } else { start() }?);
        self.started += 1;
        Ok(())
    }

    /// Whether a worker may still be running an item before the one that has failed.
    fn needs_any_worker(&self) -> bool {
        let Board { progress, positions } = self.work.board;
        self.running.iter().any(|worker| progress.needs(positions[worker.number].load(Ordering::Relaxed)))
            || self.failure.as_ref().is_some_and(|&(item, _)| item > 0 && !progress.needs(item - 1))
    }

    /// A worker writes only when its report is ready, so reading the whole of it does not wait for an item.
    fn receive(&mut self, ready: usize) -> Result<()> {
        let mut worker = self.running.swap_remove(ready);
        let mut pipe = BufReader::new(&mut worker.pipe);
        // SAFETY: only the worker has the other end of the pipe, and `Work::serve` sends it two messages.
        let report =
            unsafe { Serializer::receive(&mut pipe).and_then(|head| Ok((head, Serializer::receive(&mut pipe)?))) };
        let status = worker.wait();
        let (mut head, body) = report.map_err(|_| lost(status))?;
        let (item, error) = match head.read().take() {
            Outcome::Raised(item, error) => (item, error),
            Outcome::Unsent(error) => (self.work.items.len(), error),
            Outcome::Abandoned => return Ok(()),
            Outcome::Done(summary) => {
                self.reports.push((summary, body));
                return Ok(());
            }
        };
        if self.failure.as_ref().is_none_or(|&(lowest, _)| item < lowest) {
            self.failure = Some((item, error));
        }
        Ok(())
    }
}
