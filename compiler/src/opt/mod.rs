//! The passes. Each file is one, and exports `run`, which returns its number of rewrites. [`crate::pipeline`] orders them.

pub(crate) mod calls;
pub(crate) mod late;
pub(crate) mod scalar;
pub mod specialize;
pub(crate) mod threads;
pub mod tree;

use self::scalar::simplify_cfg;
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

/// Runs a pass on one function, if its file asks for `level`, and then simplifies its control-flow graph.
pub(crate) fn run_on(
    program: &mut Program,
    facts: &Facts,
    id: FunctionId,
    level: u8,
    run: impl FnOnce(&mut Function, &mut Context) -> usize,
) -> usize {
    let func = &mut program.functions[id];
    if func.is_dead || program.settings[func.module].optimize < level {
        return 0;
    }
    let rewrites = run(func, &mut Context { id, tables: &mut program.tables, facts });
    if rewrites > 0 {
        simplify_cfg::run(func);
    }
    rewrites
}
