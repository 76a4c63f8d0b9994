//! Live range splitting: copies the floats that enter or leave an innermost loop, if they meet a call in another loop.
//!
//! Cranelift gives one place to all the values that edges join into a *web*. No register keeps a float across a call, so
//! a call anywhere in the web would leave a loop's running total in memory.

use cranelift_entity::SecondaryMap;

use crate::opt::Context;
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::liveness::Liveness;
use crate::ssa::{Block, Edge, FloatOp, Function, Inst, Machine, Repr, Terminator, Val};

pub fn run(func: &mut Function, _: &mut Context) -> usize {
    let flow = Flow::of(func);
    let loops = Loops::of(&flow);
    let mut quiet_loop = SecondaryMap::<Block, Option<usize>>::new();
    for (index, found) in loops.all.iter().enumerate() {
        let carries_float = func.blocks[found.header].params.iter().any(|&param| func.repr(param) == Repr::Float);
        if found.is_innermost && carries_float && !found.blocks.iter().any(|&block| calls(func, block)) {
            found.blocks.iter().for_each(|&block| quiet_loop[block] = Some(index));
        }
    }
    if quiet_loop.is_empty() {
        return 0;
    }
    let (meets_call, homes) = (webs_that_meet_calls(func, &flow, &loops), func.defining_blocks());
    let mut count = 0;
    for &from in &flow.order {
        let mut terminator = std::mem::take(&mut func.blocks[from].terminator);
        for edge in terminator.edges_mut() {
            let to = edge.to;
            let crosses = |arg: Val| meets_call[arg] && homes[arg].is_some_and(|it| quiet_loop[it] != quiet_loop[to]);
            if edge.args.iter().any(|&arg| crosses(arg)) {
                copy_on(func, edge, crosses);
                count += 1;
            }
        }
        func.blocks[from].terminator = terminator;
    }
    count
}

fn calls(func: &Function, block: Block) -> bool {
    func.blocks[block].insts.iter().any(|inst| inst.op.effects().raises)
}

fn webs_that_meet_calls(func: &Function, flow: &Flow, loops: &Loops) -> SecondaryMap<Val, bool> {
    let is_float = |value: &Val| func.repr(*value) == Repr::Float && func.as_constant(*value).is_none();
    let mut joined = SecondaryMap::<Val, Vec<Val>>::new();
    for edge in flow.order.iter().flat_map(|&block| func.blocks[block].terminator.edges()) {
        for (&arg, &param) in edge.args.iter().zip(&func.blocks[edge.to].params).filter(|(arg, _)| is_float(arg)) {
            joined[arg].push(param);
            joined[param].push(arg);
        }
    }
    let liveness = Liveness::of(func, flow);
    // Cranelift splits a range well enough at a call outside all loops.
    let calling = flow.order.iter().filter(|&&block| loops.innermost[block].is_some() && calls(func, block));
    let mut pending = Vec::from_iter(calling.flat_map(|&block| &liveness.live_in[block]).copied().filter(is_float));
    let mut meets_call = SecondaryMap::new();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut meets_call[value], true) {
            pending.extend(&joined[value]);
        }
    }
    meets_call
}

/// Leads `edge` through a new block, which copies the `chosen` arguments.
fn copy_on(func: &mut Function, edge: &mut Edge, chosen: impl Fn(Val) -> bool) {
    let block = func.new_block();
    let mut onward = std::mem::replace(edge, block.into());
    for arg in onward.args.iter_mut().filter(|arg| chosen(**arg)) {
        let copy = func.new_value(Repr::Float);
        func.blocks[block].insts.push(Inst::new(Machine::Float(FloatOp::Copy).into(), &[*arg], Some(copy)));
        *arg = copy;
    }
    func.blocks[block].terminator = Terminator::Jump(onward);
}
