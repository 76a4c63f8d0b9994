//! Removes operators whose result is unused, where proved types show that they can neither raise nor
//! run an overload. Values that only feed each other round a loop go too.

use super::{Context, tidy};
use crate::analysis::flow;
use crate::ssa::Function;

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let (types, order, before) = (context.types(func), flow::reverse_postorder(func), func.insts().count());
    tidy::remove_unused(func, &order, |inst| types.effects(inst));
    before - func.insts().count()
}
