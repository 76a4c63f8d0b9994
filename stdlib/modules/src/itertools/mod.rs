//! `itertools`: lazy iterators built from others.

mod combinatorics;
mod endless;
mod grouping;
mod streams;

use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::{Trace, Value, builtins, library_module, members};
use combinatorics::*;
use endless::*;
use grouping::*;
use streams::*;

library_module! {
    itertools,
    functions: builtins![
        accumulate(; iterable, func; initial) [pure],
        batched(; iterable, n; strict) [pure, flow(Flow::Grouped)],
        combinations(; iterable, r) [intrinsic(Intrinsic::Combinations), flow(Flow::Grouped)],
        combinations_with_replacement(; iterable, r) [pure, flow(Flow::Grouped)],
        compress(; data, selectors) [pure],
        count(; start, step) [pure],
        cycle(iterable) [pure, flow(Flow::Chained)],
        dropwhile(predicate, iterable) [pure],
        filterfalse(predicate, iterable) [pure],
        groupby(; iterable, key) [pure],
        islice(iterable, bounds) [pure, flow(Flow::Chained)],
        pairwise(iterable) [pure, flow(Flow::Grouped)],
        permutations(; iterable, r) [pure, flow(Flow::Grouped)],
        product(iterables; ; repeat) [intrinsic(Intrinsic::Product), flow(Flow::Grouped)],
        repeat(; object, times) [pure],
        starmap(function, iterable) [pure],
        takewhile(predicate, iterable) [pure],
        tee(iterable, n) [pure],
        zip_longest(iterables; ; fillvalue) [pure],
    ],
    values: members![
        "chain": type CHAIN,
    ],
}

/// A value that an iterator remembers from one step to the next.
#[derive(Default, Trace)]
struct Kept(SharedRefCell<Option<Value>>);

impl Kept {
    fn get(&self) -> Option<Value> {
        self.0.borrow().clone()
    }

    /// Keeps `value`, and returns what was kept.
    fn replace(&self, value: Option<Value>) -> Option<Value> {
        self.0.replace(value)
    }
}
