//! `itertools`: lazy iterators built from others.

mod combinatorics;
mod endless;
mod grouping;
mod streams;

use catnipc_runtime::core::sync::cell::RefCell;
use catnipc_runtime::{Trace, Value, builtins, library_module};
use combinatorics::*;
use endless::*;
use grouping::*;
use streams::*;

library_module! {
    itertools,
    functions: builtins![
        accumulate(; iterable, func; initial), batched(; iterable, n; strict), combinations(; iterable, r),
        combinations_with_replacement(; iterable, r), compress(; data, selectors), count(; start, step),
        cycle(iterable), dropwhile(predicate, iterable), filterfalse(predicate, iterable), groupby(; iterable, key),
        islice(iterable, bounds), pairwise(iterable), permutations(; iterable, r), product(iterables; ; repeat),
        repeat(; object, times), starmap(function, iterable), takewhile(predicate, iterable), tee(iterable, n),
        zip_longest(iterables; ; fillvalue),
    ],
    values: || vec![("chain", CHAIN.value())],
}

/// A value that an iterator remembers from one step to the next.
#[derive(Default, Trace)]
struct Kept(RefCell<Option<Value>>);

impl Kept {
    fn get(&self) -> Option<Value> {
        self.0.borrow().clone()
    }

    /// Keeps `value`, and gives what was kept.
    fn replace(&self, value: Option<Value>) -> Option<Value> {
        self.0.replace(value)
    }
}
