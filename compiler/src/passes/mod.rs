//! Passes over SSA. Each file is one pass, and exports one `run`, which gives its number of rewrites.

mod dse;
mod induction_variables;
mod licm;
pub mod sccp;
pub mod tidy;
pub mod unused_values;

use crate::analysis::types::Types;
use crate::ssa::{Function, FunctionId, Tables};

/// What a pass over one function may consult, and add constants to.
pub struct Context<'a> {
    pub id: FunctionId,
    pub tables: &'a mut Tables,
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
    pub run: fn(&mut Function, &mut Context) -> usize,
}

/// The passes whose result both back ends take, in order.
pub static SHARED: &[Pass] = &[
    Pass {
        name: "sccp",
        description: "propagates constants along the paths that can run, and drops the other paths",
        level: 2,
        run: sccp::run,
    },
    Pass {
        name: "induction-variables",
        description: "merges loop counters that move in step, and turns their multiples into counters",
        level: 3,
        run: induction_variables::run,
    },
    Pass {
        name: "licm",
        description: "computes once, before a loop that runs, what no turn of it changes",
        level: 3,
        run: licm::run,
    },
    Pass {
        name: "dse",
        description: "removes stores to globals and captures that are overwritten before anything can see them",
        level: 3,
        run: dse::run,
    },
    Pass {
        name: "unused-values",
        description: "removes operations that cannot fail and whose result is never used",
        level: 2,
        run: unused_values::run,
    },
];
