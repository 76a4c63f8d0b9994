//! What only native code needs, from inlining to reference counts.
//!
//! Hot code is compiled on [`predict`]ions of its types. Each is tested by a guard, and a guard that
//! fails goes on in the function's twin, which assumes nothing. So a wrong prediction costs time,
//! and never changes a result.

use super::calls::{callback_loops, devirtualize, inline, known_layouts, prune};
use super::late::{escape, fuse, late_boxing, loop_bounds, ranges, refcount};
use super::specialize;
use crate::opt::scalar::gvn;
use crate::opt::{Pass, Run, SCCP, SIMPLIFY, STATIC_CALLS, UNUSED_VALUES};

const PRUNE: Pass = Pass {
    name: "prune",
    description: "drops functions that nothing calls, globals that nothing reads and results that nothing uses",
    level: 2,
    run: Run::Program(prune::run),
};

const KNOWN_LAYOUTS: Pass = Pass {
    name: "known-layouts",
    description: "reads fields and captures by offset, and calls methods directly, where the type is certain",
    level: 2,
    run: Run::EachFunction(known_layouts::run),
};

const DEVIRTUALIZE: Pass = Pass {
    name: "devirtualize",
    description: "tests for the predicted struct or closure, and then calls its code directly",
    level: 2,
    run: Run::Program(devirtualize::run),
};

const INLINE: Pass = Pass {
    name: "inline",
    description: "copies small functions into the hot code that calls them",
    level: 2,
    run: Run::Program(inline::run),
};

const REDUNDANT_GUARDS: Pass = Pass {
    name: "redundant-guards",
    description: "removes guards and loads that repeat earlier ones",
    level: 2,
    run: Run::EachFunction(|func, _| gvn::with_effects(func, |inst| inst.op.effects())),
};

pub static PASSES: &[Pass] = &[
    PRUNE,
    // Before inlining, while a function's cells are still known to be its own.
    KNOWN_LAYOUTS,
    INLINE,
    Pass {
        name: "callback-loops",
        description: "writes fold, map, filter and broadcasts of a function as loops",
        level: 2,
        run: Run::Program(callback_loops::run),
    },
    SIMPLIFY,
    STATIC_CALLS,
    DEVIRTUALIZE,
    KNOWN_LAYOUTS,
    INLINE,
    SIMPLIFY,
    SCCP,
    KNOWN_LAYOUTS,
    SIMPLIFY,
    SCCP,
    UNUSED_VALUES,
    PRUNE,
    Pass {
        name: "specialize",
        description: "runs hot code on raw integers and floats, behind guards on its predicted types",
        level: 0,
        run: Run::Program(specialize::run),
    },
    REDUNDANT_GUARDS,
    // The branches that the first round decides leave values with one definition.
    REDUNDANT_GUARDS,
    Pass {
        name: "late-boxing",
        description: "keeps numbers raw around loops, and boxes them only afterwards",
        level: 2,
        run: Run::EachFunction(late_boxing::run),
    },
    Pass {
        name: "ranges",
        description: "removes the tests of overflow, sign and bounds that the ranges of integers decide",
        level: 2,
        run: Run::EachFunction(ranges::run),
    },
    Pass {
        name: "loop-bounds",
        description: "folds the bounds checks on a loop's counter into the loop's own test",
        level: 2,
        run: Run::EachFunction(loop_bounds::run),
    },
    Pass {
        name: "escape",
        description: "does not allocate the structs and tuples that are only taken apart again",
        level: 2,
        run: Run::EachFunction(escape::run),
    },
    Pass {
        name: "fuse",
        description: "joins consecutive arithmetic stages of a broadcast into one pass",
        level: 2,
        run: Run::EachFunction(fuse::run),
    },
    Pass {
        name: "counts",
        description: "places the reference counts; it always runs, and is not an optimisation",
        level: 0,
        run: Run::Program(refcount::run),
    },
];
