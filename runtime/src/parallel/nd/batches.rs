//! How the items of a broadcast are shared out, whatever the workers are.

use std::num::NonZero;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use catnipc_abi::metadata::RunSettings;

use crate::sys::fork::MAX_WORKERS;

const BATCHES_PER_WORKER: usize = 4;

/// The division of a number of items into batches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Batches {
    items: usize,
    size: usize,
    /// At least one, and no more than there are batches.
    pub workers: usize,
}

/// What the workers of one broadcast share. It has no pointers, so processes can share it too.
pub(super) struct Progress {
    /// The first item that has not been handed out.
    next: AtomicUsize,
    lowest_failure: AtomicUsize,
}

fn available_cpus() -> usize {
    // It is cached, because `available_parallelism` reads several files.
    static CPUS: OnceLock<usize> = OnceLock::new();
    *CPUS.get_or_init(|| std::thread::available_parallelism().map_or(1, NonZero::get))
}

fn chosen(setting: u32) -> Option<usize> {
    (setting != 0).then_some(setting as usize)
}

impl Batches {
    /// The most workers that the settings allow. Workers that wait on I/O may well outnumber the CPUs.
    pub fn allowed_workers(settings: &RunSettings) -> usize {
        chosen(settings.nd_workers).unwrap_or_else(available_cpus).min(MAX_WORKERS)
    }

    pub fn new(settings: &RunSettings, items: usize) -> Batches {
        let workers = Batches::allowed_workers(settings);
        let size = chosen(settings.nd_batch_size).unwrap_or(items.div_ceil(workers * BATCHES_PER_WORKER).max(1));
        Batches { items, size, workers: workers.min(items.div_ceil(size)).max(1) }
    }

    /// The positions of a batch that no worker has had. Batches are handed out in order, so every
    /// item before one that fails is in the hands of some worker.
    pub fn take(&self, progress: &Progress) -> Option<Range<usize>> {
        let start = progress.next.fetch_add(self.size, Ordering::Relaxed);
        (start < self.items && progress.needs(start)).then(|| start..self.items.min(start + self.size))
    }
}

impl Progress {
    /// The progress of a broadcast whose items before `first` have already run.
    pub fn starting_at(first: usize) -> Progress {
        Progress { next: first.into(), lowest_failure: usize::MAX.into() }
    }

    /// Whether an item must still run: not if an earlier one has failed.
    pub fn needs(&self, item: usize) -> bool {
        item < self.lowest_failure.load(Ordering::Relaxed)
    }

    pub fn record_failure(&self, item: usize) {
        self.lowest_failure.fetch_min(item, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batches(nd_workers: u32, nd_batch_size: u32, items: usize) -> Batches {
        Batches::new(&RunSettings { nd_workers, nd_batch_size, ..RunSettings::default() }, items)
    }

    #[test]
    fn workers_never_outnumber_batches() {
        assert_eq!(batches(2, 0, 100), Batches { items: 100, size: 13, workers: 2 });
        assert_eq!(batches(8, 0, 3), Batches { items: 3, size: 1, workers: 3 });
        assert_eq!(batches(8, 50, 100).workers, 2);
        assert_eq!(batches(8, 0, 0).workers, 1);
        assert_eq!(batches(u32::MAX, 1, 100_000).workers, MAX_WORKERS);
    }

    #[test]
    fn batches_cover_the_items_and_stop_at_a_failure() {
        let (batches, progress) = (batches(2, 4, 10), Progress::starting_at(1));
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| batches.take(&progress))), [1..5, 5..9, 9..10]);

        let progress = Progress::starting_at(0);
        assert_eq!(batches.take(&progress), Some(0..4));
        [2, 3].into_iter().for_each(|item| progress.record_failure(item));
        assert_eq!((progress.needs(1), progress.needs(2), batches.take(&progress)), (true, false, None));
    }
}
