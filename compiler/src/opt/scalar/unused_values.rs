//! Removes operators whose result is unused, where proved types show that they can neither raise nor run an overload.
//!
//! It marks the values that observable instructions need, and sweeps the rest, so values that only feed each other
//! round a loop are removed too.
//!
//! ```text
//! f = (n: int) => { n * 2; n }   becomes   f = (n: int) => { n }
//! ```

use super::simplify_cfg;
use crate::opt::Context;
use crate::ssa::{Function, flow};

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let (types, order, before) = (context.types(func), flow::reverse_postorder(func), func.insts().count());
    simplify_cfg::remove_unused(func, &order, |inst| types.effects(inst));
    before - func.insts().count()
}
