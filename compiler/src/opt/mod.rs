//! Passes over SSA. Each file is one pass, and exports one `run`, which gives its number of rewrites.

pub mod calls;
mod late;
pub mod native;
pub mod scalar;
pub mod specialize;
pub mod tree;

use self::calls::{static_calls, tail_calls};
use self::scalar::{dse, gvn, induction_variables, licm, sccp, simplify, unused_values};
use crate::analysis::facts::Facts;
use crate::analysis::types::Types;
use crate::ssa::{Function, FunctionId, Program, Tables};

/// What a pass over one function may consult, and add constants to.
pub struct Context<'a> {
    pub id: FunctionId,
    pub tables: &'a mut Tables,
    pub facts: &'a Facts,
}

impl Context<'_> {
    pub fn types(&self, func: &Function) -> Types {
        Types::of(func, self.id, self.tables)
    }
}

/// A row of the pipeline's table. [`tidy`] runs after a pass that has made a rewrite.
pub struct Pass {
    pub name: &'static str,
    pub description: &'static str,
    /// The least level at which it runs.
    pub level: u8,
    pub run: Run,
}

#[derive(Clone, Copy)]
pub enum Run {
    /// On each function whose file asks for the pass's level.
    EachFunction(fn(&mut Function, &mut Context) -> usize),
    /// As `EachFunction`, once the [`Facts`] have been brought up to date.
    WithFacts(fn(&mut Function, &mut Context) -> usize),
    /// On the whole program; the pass looks at the level of each file by itself.
    Program(fn(&mut Program) -> usize),
}

pub(crate) const SCCP: Pass = Pass {
    name: "sccp",
    description: "propagates constants along the paths that can run, and drops the other paths",
    level: 2,
    run: Run::EachFunction(sccp::run),
};

pub(crate) const STATIC_CALLS: Pass = Pass {
    name: "static-calls",
    description: "resolves constant globals, known functions, constructors, variants and module members",
    level: 2,
    run: Run::WithFacts(static_calls::run),
};

pub(crate) const SIMPLIFY: Pass = Pass {
    name: "simplify",
    description: "reads tuples, structs and closures without building them, and drops proved checks",
    level: 2,
    run: Run::EachFunction(simplify::run),
};

pub(crate) const UNUSED_VALUES: Pass = Pass {
    name: "unused-values",
    description: "removes operations that cannot fail and whose result is never used",
    level: 2,
    run: Run::EachFunction(unused_values::run),
};

/// The passes whose result both back ends take, in order.
pub static SHARED: &[Pass] = &[
    SCCP,
    STATIC_CALLS,
    // A global can be bound to what the first round has resolved, as in `sqrt = math.sqrt`.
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
        description: "computes once, before a loop that runs, what no turn of it changes",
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
