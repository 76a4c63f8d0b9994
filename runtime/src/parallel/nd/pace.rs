//! How long the items of each function took the last time, so that a pool can tell whether waking workers would cost
//! more than it saves. It is only an estimate: items may take longer this time.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::Job;

const SLOTS: usize = 256;
const UNKNOWN: u64 = 0;

/// A function's key in the upper half, and in the lower the nanoseconds that each item took.
/// Functions that share a slot replace each other.
static LAST: [AtomicU64; SLOTS] = [const { AtomicU64::new(UNKNOWN) }; SLOTS];

/// The function's key, which is never zero. Closures of one function share a key, and so do all other callables of one
/// type.
fn key(job: Job) -> u32 {
    match job.function.as_closure() {
        Some(closure) => closure.function().as_u32() + 1,
        None => job.function.as_object().map_or(0, |object| object.type_name().len() as u32) | 1 << 31,
    }
}

/// How long one worker would take over `items`, if the function has been timed.
pub(super) fn expected(job: Job, items: usize) -> Option<Duration> {
    let key = key(job);
    let last = LAST[key as usize % SLOTS].load(Ordering::Relaxed);
    (last >> u32::BITS == key.into()).then(|| Duration::from_nanos(u64::from(last as u32).saturating_mul(items as u64)))
}

/// Notes the time that `items` took, added up over the workers.
pub(super) fn record(job: Job, items: usize, spent: Duration) {
    if let Some(each) = spent.as_nanos().checked_div(items as u128) {
        let (key, each) = (key(job), u32::try_from(each).unwrap_or(u32::MAX));
        LAST[key as usize % SLOTS].store(u64::from(key) << u32::BITS | u64::from(each), Ordering::Relaxed);
    }
}
