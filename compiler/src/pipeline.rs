//! The pipeline from the resolved tree to each back end: the one list of passes, and the loop that runs, counts and
//! verifies them.

use catnipc_frontend::hir;
use catnipc_syntax::source::Sources;
use indexmap::IndexMap;

use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Facts;
use crate::analysis::footprint;
use crate::analysis::speculate::Speculation;
use crate::lower;
use crate::opt::calls::{
    base_cases, callback_loops, clone, devirtualize, inline, known_layouts, nd_recursion, prune, read_only,
    static_calls, tail_calls,
};
use crate::opt::late::{
    costs, escape, fuse, late_boxing, loop_bounds, ranges, refcount, reuse, shortcuts, sink, split_ranges, vectorise,
};
use crate::opt::loops::{first_iterations, pair_loops, reversed_loops, table_walks, versions, waiting};
use crate::opt::scalar::{
    dse, gvn, induction_variables, licm, literals, sccp, simplify, simplify_cfg, slices, unused_values,
};
use crate::opt::specialize::{self, Dispatch};
use crate::opt::{Context, each_function, thread_jumps, threads, tree};
use crate::ssa::{Function, Program, verify};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Do not print the main file's last value.
    pub quiet: bool,
    /// Run the verifier after each pass.
    pub verify: bool,
}

/// How many rewrites each pass has made, by name.
pub type Rewrites = IndexMap<&'static str, usize>;

/// A program on its way through the passes, with what they have found.
pub struct Compilation {
    pub program: Program,
    pub rewrites: Rewrites,
    /// What specialisation has left to dynamic dispatch.
    dispatches: Vec<Dispatch>,
    facts: Facts,
    /// It is kept until a pass changes the program.
    speculation: Option<Speculation>,
    verifies: bool,
}

impl Compilation {
    /// Returns the SSA that the VM runs, and that [`Compilation::specialize`] starts from.
    pub fn lower(mut hir: hir::Program, sources: &Sources, options: &Options) -> Compilation {
        let rewrites = tree::run(&mut hir).into_iter().collect();
        let mut compilation = Compilation { rewrites, ..Compilation::without_passes(&hir, sources, options) };
        for pass in SHARED {
            compilation.run(pass);
        }
        compilation.program.tables.metadata.footprint = footprint::of(&compilation.program);
        compilation
    }

    /// Returns the SSA that the first pass starts from.
    pub fn without_passes(hir: &hir::Program, sources: &Sources, options: &Options) -> Compilation {
        let mut program = lower::program(hir, sources, options.quiet);
        program.functions.values_mut().for_each(simplify_cfg::run);
        let (rewrites, dispatches, facts, speculation) = Default::default();
        let mut compilation =
            Compilation { program, rewrites, dispatches, facts, speculation, verifies: options.verify };
        compilation.record("lowering", 0);
        compilation
    }

    /// Makes the SSA ready for native code generation.
    pub fn specialize(&mut self) {
        for pass in NATIVE {
            self.run(pass);
        }
    }

    /// Returns what the specialised program still pays for: dynamic dispatch, copies and allocations.
    pub fn costs(&self) -> Vec<Dispatch> {
        self.dispatches.iter().cloned().chain(costs::of(&self.program)).collect()
    }

    /// Gives proved types their own operations, such as `AddInt`, and assumes nothing. The result is only for reading.
    pub fn show_proved_types(&mut self) {
        specialize::proved_only(&mut self.program, &self.facts);
    }

    pub fn run(&mut self, pass: &Pass) {
        let Compilation { program, facts, dispatches, speculation, .. } = self;
        if program.settings.values().all(|settings| settings.optimize < pass.level) {
            return;
        }
        if let Run::WithFacts(_) = pass.run {
            (*facts, *speculation) = (Facts::of(program), None);
        }
        let speculate = || match program.settings.values().any(|settings| settings.optimize >= 2) {
            true => Speculation::of(program, facts, &CallGraph::of(program)),
            false => Speculation::default(),
        };
        let rewrites = match pass.run {
            Run::EachFunction(run) | Run::WithFacts(run) => {
                program.functions.keys().map(|id| each_function::apply(program, facts, id, pass.level, run)).sum()
            }
            Run::Program(run) => run(program),
            Run::ProgramWithFacts(run) => run(program, facts),
            Run::Speculating(run) => {
                let speculation = speculation.get_or_insert_with(speculate);
                run(program, facts, speculation)
            }
            Run::Specialize => {
                let speculation = speculation.take().unwrap_or_else(speculate);
                specialize::run(program, facts, &speculation, dispatches)
            }
        };
        speculation.take_if(|_| rewrites > 0);
        self.record(pass.name, rewrites);
    }

    fn record(&mut self, pass: &'static str, rewrites: usize) {
        if rewrites > 0 {
            *self.rewrites.entry(pass).or_default() += rewrites;
        }
        if self.verifies {
            verify::program(&self.program).unwrap_or_else(|fault| panic!("after {pass}: {fault}"));
        }
    }
}

/// Returns the name and description of every pass, in the order in which they first run.
pub fn all_passes() -> impl Iterator<Item = (&'static str, &'static str)> {
    let on_tree = tree::PASSES.iter().map(|pass| (pass.name, pass.description));
    let on_ssa = SHARED.iter().chain(NATIVE).map(|pass| (pass.name, pass.description));
    on_tree.chain(on_ssa).collect::<IndexMap<_, _>>().into_iter()
}

pub struct Pass {
    pub name: &'static str,
    pub description: &'static str,
    /// The least level at which it runs.
    pub level: u8,
    run: Run,
}

#[derive(Clone, Copy)]
enum Run {
    /// On each function whose file asks for the pass's level.
    EachFunction(fn(&mut Function, &mut Context) -> usize),
    /// On each such function, once the [`Facts`] have been brought up to date.
    WithFacts(fn(&mut Function, &mut Context) -> usize),
    /// On the whole program. The pass looks at the level of each file by itself, as the next kinds do.
    Program(fn(&mut Program) -> usize),
    ProgramWithFacts(fn(&mut Program, &Facts) -> usize),
    Speculating(fn(&mut Program, &Facts, &Speculation) -> usize),
    Specialize,
}

const SCCP: Pass = Pass {
    name: "sccp",
    description: "propagates constants along the paths that can run, and drops the other paths",
    level: 2,
    run: Run::EachFunction(sccp::run),
};

const STATIC_CALLS: Pass = Pass {
    name: "static-calls",
    description: "resolves constant globals, known functions, constructors, variants and module members",
    level: 2,
    run: Run::WithFacts(static_calls::run),
};

const SIMPLIFY: Pass = Pass {
    name: "simplify",
    description: "reads tuples, structs and closures without building them, and drops proved checks",
    level: 2,
    run: Run::EachFunction(simplify::run),
};

const UNUSED_VALUES: Pass = Pass {
    name: "unused-values",
    description: "removes operations that cannot fail and whose result is never used",
    level: 2,
    run: Run::EachFunction(unused_values::run),
};

const PRUNE: Pass = Pass {
    name: "prune",
    description: "drops functions that nothing calls, exports and globals that nothing reads, and results that nothing uses",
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
    description: "tests for the speculated struct or closure, and then calls its code directly",
    level: 2,
    run: Run::Speculating(devirtualize::run),
};

const INLINE: Pass = Pass {
    name: "inline",
    description: "copies small functions into the hot code that calls them",
    level: 2,
    run: Run::Program(inline::run),
};

const CLONE: Pass = Pass {
    name: "clone",
    description: "gives a function a copy for each set of argument types, or each closure, that it is called with",
    level: 2,
    run: Run::Speculating(clone::run),
};

const THREAD_JUMPS: Pass = Pass {
    name: "thread-jumps",
    description: "leads a path straight past a test whose answer it already knows",
    level: 2,
    run: Run::ProgramWithFacts(thread_jumps::run),
};

const SHORTCUTS: Pass = Pass {
    name: "shortcuts",
    description: "compares, looks up and formats values without making the string or the tuple between",
    level: 2,
    run: Run::EachFunction(shortcuts::run),
};

const REDUNDANT_GUARDS: Pass = Pass {
    name: "redundant-guards",
    description: "removes guards and loads that repeat earlier ones",
    level: 2,
    run: Run::EachFunction(|func, _| gvn::with_effects(func, |inst| inst.op.effects())),
};

/// The passes whose result both back ends take, in order.
pub static SHARED: &[Pass] = &[
    Pass {
        name: "write-barriers",
        description: "in thread mode, takes the program lock before each read of what the items also write; it is not an optimisation",
        level: 0,
        run: Run::Program(threads::run),
    },
    Pass {
        name: "waiting-loops",
        description: "lets Python's threads run in a loop that cannot end by itself; it is not an optimisation",
        level: 0,
        run: Run::Program(waiting::run),
    },
    SCCP,
    STATIC_CALLS,
    SCCP,
    STATIC_CALLS,
    SIMPLIFY,
    SCCP,
    Pass {
        name: "tail-calls",
        description: "turns tail calls of a function to itself into loops, and bounded ones into plain calls",
        level: 2,
        run: Run::Program(tail_calls::run),
    },
    Pass {
        name: "gvn",
        description: "reuses the result of an operation or a load that has already run",
        level: 3,
        run: Run::EachFunction(gvn::run),
    },
    Pass {
        name: "induction-variables",
        description: "merges loop counters that move in step, and turns their multiples into counters",
        level: 3,
        run: Run::EachFunction(induction_variables::run),
    },
    Pass {
        name: "licm",
        description: "computes once, before a loop that runs, what no iteration of it changes",
        level: 3,
        run: Run::EachFunction(licm::run),
    },
    Pass {
        name: "dse",
        description: "removes stores to globals and captures that are overwritten before anything can see them",
        level: 3,
        run: Run::EachFunction(dse::run),
    },
    UNUSED_VALUES,
];

/// The passes that only native code needs, in order.
pub static NATIVE: &[Pass] = &[
    Pass {
        name: "read-only",
        description: "finds the callbacks that only read a struct, and so need no private copy of it",
        level: 2,
        run: Run::ProgramWithFacts(read_only::run),
    },
    PRUNE,
    KNOWN_LAYOUTS,
    Pass {
        name: "nd-recursion",
        description: "writes a recursion of `~~` as plain calls",
        level: 2,
        run: Run::Program(nd_recursion::run),
    },
    INLINE,
    CLONE,
    Pass {
        name: "callback-loops",
        description: "writes fold, map, filter, min, max and broadcasts of a function as loops",
        level: 2,
        run: Run::Speculating(callback_loops::run),
    },
    Pass {
        name: "pair-loops",
        description: "makes a loop over a product or the combinations of two count through lists",
        level: 2,
        run: Run::EachFunction(pair_loops::run),
    },
    SIMPLIFY,
    STATIC_CALLS,
    DEVIRTUALIZE,
    KNOWN_LAYOUTS,
    INLINE,
    Pass {
        name: "base-cases",
        description: "tests the base case of a recursive function where it is called",
        level: 2,
        run: Run::Program(base_cases::run),
    },
    SIMPLIFY,
    SCCP,
    THREAD_JUMPS,
    Pass {
        name: "literals",
        description: "does not make a list, a tuple, a dict or a range that is written out only to be read",
        level: 2,
        run: Run::EachFunction(literals::run),
    },
    Pass {
        name: "slices",
        description: "sums a part of a list of numbers, or finds its least or greatest, where it is",
        level: 2,
        run: Run::EachFunction(slices::run),
    },
    KNOWN_LAYOUTS,
    SIMPLIFY,
    SCCP,
    UNUSED_VALUES,
    PRUNE,
    CLONE,
    CLONE,
    Pass {
        name: "reversed-loops",
        description: "makes a loop over a reversed list, tuple or string count down",
        level: 2,
        run: Run::Speculating(reversed_loops::run),
    },
    Pass {
        name: "table-walks",
        description: "makes a loop over a dict or a set go by position, with no iterator",
        level: 2,
        run: Run::Speculating(table_walks::run),
    },
    Pass {
        name: "first-iterations",
        description: "peels the iteration of a loop in which a variable turns from a real number into a complex one",
        level: 2,
        run: Run::Speculating(first_iterations::run),
    },
    Pass {
        name: "loop-versions",
        description: "tests the storage of lists once before a loop, and runs a copy of it made for floats, integers or objects",
        level: 2,
        run: Run::Speculating(versions::run),
    },
    Pass {
        name: "specialize",
        description: "runs hot code on unboxed integers and floats, behind guards on its speculated types",
        level: 0,
        run: Run::Specialize,
    },
    REDUNDANT_GUARDS,
    SHORTCUTS,
    REDUNDANT_GUARDS,
    Pass {
        name: "late-boxing",
        description: "carries numbers, structs and tuples round loops as their parts, and builds them only afterwards",
        level: 2,
        run: Run::EachFunction(late_boxing::run),
    },
    SHORTCUTS,
    Pass {
        name: "ranges",
        description: "removes the tests of overflow, sign, bounds and interrupts that the ranges of integers decide",
        level: 2,
        run: Run::EachFunction(ranges::run),
    },
    Pass {
        name: "late-dse",
        description: "removes the stores to globals, fields and captures that specialisation has shown nothing can see",
        level: 2,
        run: Run::EachFunction(|func, _| dse::with_effects(func, |inst| inst.op.effects())),
    },
    Pass {
        name: "reuse",
        description: "lets a new struct take the block of the one that it replaces in a field",
        level: 2,
        run: Run::Program(reuse::run),
    },
    Pass {
        name: "sink",
        description: "makes a struct or a tuple only on the paths that keep it",
        level: 2,
        run: Run::EachFunction(sink::run),
    },
    Pass {
        name: "escape",
        description: "does not allocate the structs and tuples that are only taken apart again",
        level: 2,
        run: Run::EachFunction(escape::run),
    },
    Pass {
        name: "loop-bounds",
        description: "folds the bounds checks on a loop's counter into the loop's own test",
        level: 2,
        run: Run::EachFunction(loop_bounds::run),
    },
    Pass {
        name: "fuse",
        description: "joins the stages of a broadcast, and a `sum`, `min` or `max` of it, into one pass",
        level: 2,
        run: Run::EachFunction(fuse::run),
    },
    Pass {
        name: "vectorise",
        description: "runs several iterations of a loop over unboxed lists at once",
        level: 2,
        run: Run::EachFunction(vectorise::run),
    },
    Pass {
        name: "split-ranges",
        description: "keeps the floats that a loop carries in registers, whatever calls they meet elsewhere",
        level: 2,
        run: Run::EachFunction(split_ranges::run),
    },
    Pass {
        name: "counts",
        description: "places the reference counts; it always runs, and is not an optimisation",
        level: 0,
        run: Run::Program(refcount::run),
    },
];

#[cfg(test)]
mod tests {
    use super::*;

    enum Order {
        /// The first run of one pass precedes every run of the other.
        StartsBefore,
        /// Every run of one pass precedes every run of the other.
        EndsBefore,
        /// Some run of one pass follows the first run of the other.
        RunsAfter,
    }

    /// Why the passes are in this order.
    const CONSTRAINTS: &[(&str, Order, &str, &str)] = &[
        ("write-barriers", Order::EndsBefore, "sccp", "no read may move or go before its barrier is placed"),
        ("sccp", Order::StartsBefore, "static-calls", "a callee is known only once its constant has reached the call"),
        (
            "static-calls",
            Order::RunsAfter,
            "static-calls",
            "a global can be bound to what is resolved, as `sqrt = math.sqrt` is",
        ),
        ("static-calls", Order::StartsBefore, "tail-calls", "only a call of a known function can become a loop"),
        ("prune", Order::StartsBefore, "inline", "code that is dropped must not make its callees look hot"),
        ("known-layouts", Order::StartsBefore, "inline", "a capture is known to be fixed only within its own function"),
        ("callback-loops", Order::EndsBefore, "devirtualize", "the loops call their callbacks dynamically"),
        ("inline", Order::RunsAfter, "devirtualize", "the calls that it makes direct can be copied"),
        ("inline", Order::EndsBefore, "literals", "a literal that is returned or passed is read in another function"),
        ("inline", Order::EndsBefore, "specialize", "a side exit cannot be copied into another function"),
        ("static-calls", Order::EndsBefore, "specialize", "facts are found on code that has not been specialised"),
        (
            "redundant-guards",
            Order::RunsAfter,
            "redundant-guards",
            "deciding a branch leaves values with one definition",
        ),
        ("redundant-guards", Order::EndsBefore, "escape", "an object is unused only once its loads are forwarded"),
        ("ranges", Order::EndsBefore, "loop-bounds", "it takes only the checks of indices that cannot be negative"),
        ("reuse", Order::EndsBefore, "escape", "it leaves a struct that only frame states mention"),
        ("escape", Order::EndsBefore, "loop-bounds", "a frame state must need no box that the loop makes"),
        ("loop-bounds", Order::EndsBefore, "vectorise", "it does not know that a counter may start later"),
        ("escape", Order::EndsBefore, "counts", "no instruction may move or go once the counts are placed"),
        ("fuse", Order::EndsBefore, "counts", "no instruction may move or go once the counts are placed"),
    ];

    #[test]
    fn the_passes_are_in_the_order_that_they_need() {
        let names: Vec<_> = SHARED.iter().chain(NATIVE).map(|pass| pass.name).collect();
        let first = |name: &&str| names.iter().position(|each| each == name).expect(name);
        let last = |name: &&str| names.iter().rposition(|each| each == name).expect(name);
        for (pass, order, other, reason) in CONSTRAINTS {
            let holds = match order {
                Order::StartsBefore => first(pass) < first(other),
                Order::EndsBefore => last(pass) < first(other),
                Order::RunsAfter => last(pass) > first(other),
            };
            assert!(holds, "{pass} and {other}: {reason}");
        }
    }
}
