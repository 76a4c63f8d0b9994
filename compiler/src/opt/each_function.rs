//! Applies a pass to a single function.

use super::Context;
use super::scalar::simplify_cfg;
use crate::analysis::facts::Facts;
use crate::ssa::{Function, FunctionId, Program};

/// Runs a pass on one function, if its file asks for `level`, and then simplifies its control-flow graph.
pub(crate) fn apply(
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
