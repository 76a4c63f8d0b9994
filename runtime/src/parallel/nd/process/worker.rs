//! What a forked worker does, and the one report that it sends when there are no more batches.

use std::io::{BufWriter, PipeWriter, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use catnipc_abi::ids::ModuleId;

use super::SHARE;
use crate::core::serialize::Serializer;
use crate::core::sync;
use crate::host::{fork_hooks, signals};
use crate::parallel::nd::Job;
use crate::parallel::nd::batches::{Batches, Progress};
use crate::parallel::transfer;
use crate::protocol::module;
use crate::sys::fork::MAX_WORKERS;
use crate::sys::signals::Blocked;
use crate::{Error, Result, Value, serialize_data};

/// What the workers of one broadcast share with each other and with their parent.
pub(super) struct Board {
    pub progress: Progress,
    /// The first item of the latest batch of each worker.
    pub positions: [AtomicUsize; MAX_WORKERS],
}

/// The first of the two messages of a report. If it is `Done`, the second has the results.
pub(super) enum Outcome {
    Done(Summary),
    Raised(usize, Error),
    /// The items ran, but what they gave or printed could not be sent.
    Unsent(Error),
    /// Another worker has failed, so the results are not needed.
    Abandoned,
}

#[derive(Default)]
pub(super) struct Summary {
    pub batches: Vec<Range<usize>>,
    pub nanoseconds: u64,
    /// The files that the parent must import before it can use the results.
    pub files: Vec<ModuleId>,
    /// The words of the parent's own objects that are among the results.
    pub inherited: Vec<u64>,
}

serialize_data! { enum Outcome { Done(summary), Raised(item, error), Unsent(error), Abandoned } }
serialize_data! { struct Summary { batches, nanoseconds, files, inherited } }

pub(super) struct Work<'a> {
    pub job: Job<'a>,
    pub items: &'a [Value],
    pub batches: Batches,
    pub board: &'a Board,
    /// How many workers each worker may start for its own broadcasts.
    pub share: usize,
}

impl Summary {
    /// Encodes all the results together, so that what they share is still shared, and notes what they need.
    fn describe(&mut self, results: &[Value]) -> Result<Serializer> {
        let mut message = Serializer::default();
        if transfer::encode(results, Value::is_inherited, &mut message)? {
            self.files = module::files_imported_since_fork();
        }
        self.inherited = message.values.iter().map(Value::word).collect();
        Ok(message)
    }
}

impl Work<'_> {
    pub fn serve(&self, number: usize, pipe: PipeWriter, blocked: Blocked) {
        sync::after_fork();
        signals::become_worker();
        drop(blocked);
        SHARE.store(self.share, Ordering::Relaxed);
        let (mut results, mut head, mut body) = (Vec::new(), Serializer::default(), Serializer::default());
        let mut outcome = self.run_batches(number, &mut results);
        if let Outcome::Done(summary) = &mut outcome {
            match summary.describe(&results) {
                Ok(encoded) => body = encoded,
                Err(error) => outcome = Outcome::Unsent(error),
            }
        }
        if let (Err(error), Outcome::Done(_)) = (fork_hooks::run_end_hooks().and(fork_hooks::flush_buffers()), &outcome)
        {
            outcome = Outcome::Unsent(error);
        }
        head.put(&outcome);
        let mut pipe = BufWriter::new(pipe);
        // It fails only if the parent has gone.
        let _ = head.send(&mut pipe).and_then(|()| body.send(&mut pipe)).and_then(|()| pipe.flush());
        // The process is about to end, which frees them faster.
        std::mem::forget(results);
    }

    fn run_batches(&self, number: usize, results: &mut Vec<Value>) -> Outcome {
        if let Err(error) = fork_hooks::run_start_hooks() {
            return Outcome::Unsent(error);
        }
        let (progress, start, mut batches) = (&self.board.progress, Instant::now(), Vec::new());
        let fail = |item, error| {
            progress.record_failure(item);
            Outcome::Raised(item, if signals::is_stopped_worker() { Error::keyboard_interrupt() } else { error })
        };
        while let Some(batch) = self.batches.take(progress) {
            self.board.positions[number].store(batch.start, Ordering::Relaxed);
            for item in batch.clone().take_while(|&item| progress.needs(item)) {
                match self.job.run(&self.items[item]) {
                    Ok(result) => results.push(result),
                    Err(error) => return fail(item, error),
                }
            }
            // The worker may be stopped during a later batch.
            if let Err(error) = fork_hooks::flush_buffers() {
                return fail(batch.end - 1, error);
            }
            batches.push(batch);
        }
        if !progress.needs(self.items.len()) {
            return Outcome::Abandoned;
        }
        Outcome::Done(Summary { batches, nanoseconds: start.elapsed().as_nanos() as u64, ..Summary::default() })
    }
}
