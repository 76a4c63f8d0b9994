//! The pool of `ND.thread`: the caller and some of rayon's threads take batches until none is left.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::batches::{Batches, Progress};
use super::{Job, pace};
use crate::core::interrupt;
use crate::core::interrupt::threads::Team;
use crate::core::sync::{Section, Worker, is_in_section, lock};
use crate::host::{console, run};
use crate::sys::wait::EventCount;
use crate::sys::{memory, stack};
use crate::types::decimal;
use crate::{Error, Result, Value, program_local};

/// Waking a worker takes about half of this, so items that end sooner stay in the caller.
const WORTH_SHARING: Duration = Duration::from_micros(100);
/// How many cheap items the caller runs between two looks at the clock, once it has run as many.
const UNTIMED_RUN: usize = 16;

/// The stack that the system gives a worker. Items run on a large one instead, but Python may start on this.
const OWN_STACK_BYTES: usize = 512 << 10;

/// Broadcasts that external threads run at the same time each need a pool, since one may be waiting for another.
const MOST_POOLS: usize = 16;

program_local! {
    /// Each pool is the largest that has been needed. A broadcast gives work to only as many threads as it wants.
    static POOLS: Mutex<Vec<Arc<ThreadPool>>> = Mutex::default();
}

static POOL_PROCESS: AtomicU32 = AtomicU32::new(0);

/// What the workers of one broadcast have in common.
struct Work<'a> {
    job: Job<'a>,
    items: &'a [Value],
    batches: Batches,
    progress: Progress,
    outcome: Mutex<Outcome>,
    /// `None` unless the caller is the main thread, which serves signals.
    team: Option<Team>,
    /// How many of the pool's threads have done their part.
    finished: EventCount,
}

// SAFETY: the workers have the program lock, under which the job and the items are shared objects. A result is
// thread-local to its worker, and is only moved until the end of the section publishes it.
unsafe impl Sync for Work<'_> {}

#[derive(Default)]
struct Outcome {
    /// The results of each batch, after the position of its first item.
    batches: Vec<(usize, Vec<Value>)>,
    failures: Vec<(usize, Error)>,
    spent: Duration,
}

impl Work<'_> {
    fn take_batches(&self, worker: &mut Worker) {
        let start = Instant::now();
        let goes_on = || !self.team.as_ref().is_some_and(Team::is_stopped);
        while let Some(batch) = self.batches.take(&self.progress).filter(|_| goes_on()) {
            let mut results = Vec::with_capacity(batch.len());
            for at in batch.clone().take_while(|&at| self.progress.needs(at) && goes_on()) {
                match worker.item(|| self.job.run(&self.items[at])) {
                    Ok(result) => results.push(result),
                    Err(error) => {
                        self.progress.record_failure(at);
                        lock(&self.outcome).failures.push((at, error));
                    }
                }
            }
            lock(&self.outcome).batches.push((batch.start, results));
        }
        lock(&self.outcome).spent += start.elapsed();
    }

    fn take_part(&self, section: &Section) {
        run::on_large_stack(|| section.work(|worker| self.take_batches(worker)));
    }

    /// Takes part as one of the pool's threads.
    fn help(&self, section: &Section) {
        struct Finishing<'a>(&'a EventCount);

        impl Drop for Finishing<'_> {
            fn drop(&mut self) {
                self.0.increase();
            }
        }

        let _finishing = Finishing(&self.finished);
        // SAFETY: `run` keeps the pool until the team has ended.
        self.team.iter().for_each(|team| unsafe { team.join() });
        self.take_part(section);
    }

    /// Serves the caller's interrupts until its `helpers` have finished, or have been stopped.
    fn wait_for(&self, helpers: usize, section: &Section) -> Result<()> {
        while self.team.as_ref().is_some_and(|team| !team.is_stopped()) {
            let finished = self.finished.get();
            if finished as usize == helpers {
                break;
            }
            if interrupt::wait(|| self.finished.wait_past(finished, Duration::MAX)).is_err() {
                section.work(|_| interrupt::poll())?;
            }
        }
        // The request that has stopped the team must not be taken for one that nothing can serve.
        if interrupt::is_pending() { section.work(|_| interrupt::poll()) } else { Ok(()) }
    }
}

/// An idle pool of at least `threads`, unless the system will not start them.
fn pool_of(threads: usize) -> Option<Arc<ThreadPool>> {
    let (mut pools, threads) = (lock(&POOLS), threads.min(stack::most_pool_threads()));
    // A Python host may fork, which leaves the pools without their threads.
    if POOL_PROCESS.swap(std::process::id(), Ordering::Relaxed) != std::process::id() {
        std::mem::forget(std::mem::take(&mut *pools));
    }
    let mut pool = pools.iter().position(|pool| Arc::strong_count(pool) == 1).map(|at| pools.swap_remove(at));
    // The stacks of one pool may take all the address space that a limit leaves.
    let has_room = pools.len() < if memory::address_space().is_some() { 1 } else { MOST_POOLS };
    if has_room && pool.as_ref().map_or(0, |pool| pool.current_num_threads()) < threads {
        let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "nd-worker".into());
        let builder = builder.stack_size(OWN_STACK_BYTES).start_handler(move |_| stack::join_pool(threads));
        pool = builder.build().ok().map(Arc::new).or(pool);
    }
    pools.extend(pool.clone());
    pool
}

/// Runs items in the caller for as long as they prove as cheap as they were the last time.
fn run_while_cheap(job: Job, items: &[Value], results: &mut Vec<Value>) -> Result<()> {
    let start = Instant::now();
    for (at, item) in items.iter().enumerate() {
        let is_timed = at != 0 && (at < UNTIMED_RUN || at % UNTIMED_RUN == 0);
        if is_timed && start.elapsed() > WORTH_SHARING {
            break;
        }
        results.push(job.run(item)?);
    }
    pace::record(job, results.len(), start.elapsed());
    Ok(())
}

pub(super) fn run(job: Job, items: &[Value]) -> Result<Vec<Value>> {
    let batches = Batches::new(job.settings(), items.len());
    let mut results = Vec::with_capacity(items.len());
    let may_share = batches.workers > 1 && !is_in_section();
    if may_share && pace::expected(job, items.len()).is_some_and(|time| time < WORTH_SHARING) {
        run_while_cheap(job, items, &mut results)?;
    }
    let left = items.len() - results.len();
    if may_share {
        decimal::current::before_threads()?;
    }
    let Some(section) = (may_share && left > 1).then(|| Section::begin(left)).flatten() else {
        for item in &items[results.len()..] {
            results.push(job.run(item)?);
        }
        return Ok(results);
    };

    console::flush_quietly();
    let progress = Progress::starting_at(results.len());
    let (pool, helpers) = (pool_of(batches.workers - 1), batches.workers - 1);
    let (outcome, finished) = Default::default();
    let mut work = Work { job, items, batches, progress, outcome, team: Team::form(), finished };
    let waited = match &pool {
        Some(pool) => pool.in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| work.help(&section)));
            work.take_part(&section);
            // The caller now waits for the others.
            console::flush_quietly();
            work.wait_for(helpers, &section)
        }),
        None => {
            work.take_part(&section);
            Ok(())
        }
    };
    drop(section);
    let reason = work.team.take().and_then(Team::end);
    interrupt::poll().and(waited)?;

    let Outcome { mut batches, failures, spent } = std::mem::take(&mut *lock(&work.outcome));
    if let Some(reason) = reason {
        // The caller's own item has the traceback. The others have only been stopped.
        let mut errors = failures.into_iter().map(|(_, error)| error);
        return Err(errors.find(|error| error.to_string() == reason.to_string()).unwrap_or(reason));
    }
    if let Some((_, error)) = failures.into_iter().min_by_key(|&(at, _)| at) {
        return Err(error);
    }
    pace::record(job, left, spent);
    batches.sort_unstable_by_key(|&(first, _)| first);
    results.extend(batches.into_iter().flat_map(|(_, batch)| batch));
    Ok(results)
}
