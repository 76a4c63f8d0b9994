//! The pool of `ND.process`. Each broadcast forks its workers, which therefore start with a copy of the program's
//! state.

mod side_effects;
mod supervisor;
mod worker;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::batches::Batches;
use super::{Job, pace};
use crate::core::sync;
use crate::sys::fork;
use crate::{Result, Value};

/// Work that takes less is not worth a fork, let alone two.
const BRIEF: Duration = Duration::from_millis(1);

/// How many workers this process may have. Workers divide their parent's share, so nesting does not multiply them.
static SHARE: AtomicUsize = AtomicUsize::new(usize::MAX);

pub(super) fn run(job: Job, items: &[Value]) -> Result<Vec<Value>> {
    // No other thread may be changing what a worker is given a copy of.
    sync::exclusive();
    if supervisor::is_suspended() {
        return items.iter().map(|item| job.run(item)).collect();
    }
    let is_brief = pace::expected(job, items.len()).is_some_and(|time| time < BRIEF);
    let is_alone = fork::depth() > 0 && allowed_workers(job) == 1;
    let mut results = match (is_alone, is_brief) {
        (true, _) => side_effects::run(job, items, Duration::MAX)?,
        (_, true) => side_effects::run(job, items, BRIEF)?,
        _ => Vec::new(),
    };
    if results.len() < items.len() {
        supervisor::run(job, items, is_brief && results.is_empty(), &mut results)?;
    }
    Ok(results)
}

fn allowed_workers(job: Job) -> usize {
    Batches::allowed_workers(job.settings()).min(SHARE.load(Ordering::Relaxed))
}
