//! Removes the poll for interrupts from an innermost loop that must end soon. The `ranges` pass runs it.
//!
//! Such a loop calls nothing, and has a counter that moves one way: through a few values, or through a container that
//! does not grow. The loop or the function around it still polls.

use cranelift_entity::SecondaryMap;

use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Block, Function, Inst, Machine, Op, Region, Val};

/// How an integer follows from another, from which it surely differs.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Step {
    pub from: Val,
    pub rises: bool,
    /// Whether the integer has only a few possible values.
    pub is_confined: bool,
}

pub(super) fn remove(func: &mut Function, flow: &Flow, steps: &SecondaryMap<Val, Option<Step>>) -> usize {
    let (loops, mut removed) = (Loops::of(flow), 0);
    for (index, found) in loops.all.iter().enumerate().filter(|(_, found)| found.is_innermost) {
        let predecessors = flow.predecessors[found.header].iter().copied();
        let latches = Vec::from_iter(predecessors.filter(|&from| loops.contains(index, from)));
        if ends_soon(func, flow, steps, found.header, &found.blocks, &latches) {
            for &block in &found.blocks {
                let is_poll = |inst: &mut Inst| inst.op == Machine::CheckInterrupt.into();
                removed += func.blocks[block].insts.extract_if(.., is_poll).count();
            }
        }
    }
    removed
}

fn ends_soon(
    func: &Function,
    flow: &Flow,
    steps: &SecondaryMap<Val, Option<Step>>,
    header: Block,
    blocks: &[Block],
    latches: &[Block],
) -> bool {
    let is_brief = |inst: &Inst| {
        let effects = inst.op.effects();
        !effects.raises && !effects.writes.overlaps(Region::ListShapes)
    };
    if !blocks.iter().flat_map(|&block| &func.blocks[block].insts).all(is_brief) {
        return false;
    }
    let every_iteration = blocks.iter().filter(|&&block| latches.iter().all(|&latch| flow.dominates(block, latch)));
    let indices = Vec::from_iter(every_iteration.flat_map(|&block| &func.blocks[block].insts).filter_map(index_of));
    let back_edges = || latches.iter().flat_map(|&it| func.blocks[it].terminator.edges()).filter(|it| it.to == header);
    func.blocks[header].params.iter().enumerate().any(|(at, &counter)| {
        let moves = |step: Step, rises| {
            step.from == counter && step.rises == rises && (step.is_confined || indices.contains(&counter))
        };
        let always_moves = |rises| back_edges().all(|edge| steps[edge.args[at]].is_some_and(|it| moves(it, rises)));
        always_moves(true) || always_moves(false)
    })
}

/// Returns the operand that `inst` shows to be an index within some container.
fn index_of(inst: &Inst) -> Option<Val> {
    use Machine as M;
    match inst.op {
        Op::Machine(M::CheckIndex | M::CheckBelow) => Some(inst.args[0]),
        Op::Machine(M::LoadTupleItem | M::LoadCode) => Some(inst.args[1]),
        Op::Machine(M::LoadItem(_) | M::StoreItem(_) | M::LoadByte | M::StoreByte) => Some(inst.args[2]),
        _ => None,
    }
}
