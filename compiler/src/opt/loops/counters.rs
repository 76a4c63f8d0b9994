//! Finds the loops that take one item of a source at each iteration, and gives a loop another counter.

use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Block, Const, Function, Inst, Op, Repr, Val};

/// The number of each such loop, with its `LoopItem` and the `LoopSource` of that.
pub(super) fn counted_loops<'f>(func: &'f Function, flow: &Flow, loops: &Loops) -> Vec<(usize, &'f Inst, &'f Inst)> {
    let (definitions, mut counted) = (func.definitions(), Vec::new());
    for (index, found) in loops.all.iter().enumerate() {
        let latches = || flow.predecessors[found.header].iter().filter(|&&from| loops.contains(index, from));
        let every_iteration =
            found.blocks.iter().filter(|&&block| latches().all(|&latch| flow.dominates(block, latch)));
        for inst in every_iteration.flat_map(|&block| &func.blocks[block].insts) {
            if inst.op == Op::runtime(Operation::LoopItem)
                && counts_from_zero(func, flow, found.header, inst.args[1], &definitions)
                && let Some(opening) =
                    definitions[inst.args[0]].filter(|it| it.op == Op::runtime(Operation::LoopSource))
            {
                counted.push((index, inst, opening));
            }
        }
    }
    counted
}

/// Adds a parameter that starts at zero. Returns it with its next value, which the caller must define.
pub(super) fn add_counter(func: &mut Function, flow: &Flow, loops: &Loops, index: usize) -> [Val; 2] {
    let (header, zero) = (loops.all[index].header, func.constant(Const::Int(0)));
    let counter = [func.add_param(header, Repr::Int), func.new_value(Repr::Int)];
    for &from in &flow.predecessors[header] {
        let (given, arity) =
            (if loops.contains(index, from) { counter[1] } else { zero }, func.blocks[header].params.len());
        let edges = func.blocks[from].terminator.edges_mut();
        edges.filter(|edge| edge.to == header && edge.args.len() < arity).for_each(|edge| edge.args.push(given));
    }
    counter
}

/// Whether `iteration` is a parameter of `header` that starts at zero and goes up by one.
fn counts_from_zero(
    func: &Function,
    flow: &Flow,
    header: Block,
    iteration: Val,
    definitions: &SecondaryMap<Val, Option<&Inst>>,
) -> bool {
    let Some(at) = func.blocks[header].params.iter().position(|&param| param == iteration) else { return false };
    flow.predecessors[header].iter().all(|&from| {
        func.blocks[from].terminator.edges().filter(|edge| edge.to == header).all(|edge| {
            match flow.dominates(header, from) {
                true => definitions[edge.args[at]]
                    .is_some_and(|next| next.op == Op::NextIteration && next.args[0] == iteration),
                false => func.as_constant(edge.args[at]) == Some(Const::Int(0)),
            }
        })
    })
}
