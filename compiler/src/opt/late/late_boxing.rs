//! Carries a value round a loop as its parts, when each iteration would build it only for the next to take it apart.
//!
//! That happens to a struct or a tuple that each iteration replaces, and to a number that starts as another type: `0`
//! before floats are added, or any integer before it is masked to 64 bits. [`split_params`] does that. A box that its
//! loop then does not use moves to the uses after the loop.
//!
//! ```text
//! loop(total): x = Unbox total; ...; loop(Box sum)   becomes   loop(x): ...; loop(sum)
//! ```

use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use super::split_params;
use crate::opt::Context;
use crate::opt::scalar::{gvn, simplify_cfg};
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Block, Edge, Function, Inst, Machine, Op, Repr, Terminator, Val, Vals};

/// A struct of structs of numbers takes three.
const ROUNDS: usize = 3;

fn is_box(op: Op) -> bool {
    matches!(op, Op::Box | Op::Machine(Machine::BoxMixed) | Op::Runtime(Operation::BoxUnsigned, _))
}

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let mut total = 0;
    for _ in 0..ROUNDS {
        let split = split_params::run(func, context.tables);
        if split == 0 {
            break;
        }
        total += split;
        gvn::with_effects(func, |inst| inst.op.effects());
        simplify_cfg::run(func);
    }
    total + sink(func)
}

/// Moves each box that its loop does not use to the places after the loop that do.
fn sink(func: &mut Function) -> usize {
    let flow = Flow::of(func);
    let loops = Loops::of(&flow);
    let mut movable = SecondaryMap::<Val, Option<(usize, Op, Vals)>>::new();
    for (block, index) in flow.order.iter().filter_map(|&block| Some((block, loops.innermost[block]?))) {
        for inst in &func.blocks[block].insts {
            if let Some(result) = inst.result.filter(|_| is_box(inst.op)) {
                movable[result] = Some((index, inst.op, inst.args.clone()));
            }
        }
    }
    let mut note_use = |value: Val, block: Block| {
        _ = movable[value].take_if(|&mut (index, ..)| {
            loops.contains(index, block) || loops.around(block).count() > loops.around(loops.all[index].header).count()
        })
    };
    for (block, data) in flow.order.iter().map(|&block| (block, &func.blocks[block])) {
        data.insts
            .iter()
            .flat_map(|inst| &inst.args)
            .chain(data.terminator.operands())
            .for_each(|&value| note_use(value, block));
        data.terminator.edges().for_each(|edge| edge.args.iter().for_each(|&value| note_use(value, edge.to)));
    }

    let mut moved = 0;
    let mut box_here = |func: &mut Function, values: &mut [Val], insts: &mut Vec<Inst>| {
        for value in values {
            let Some((_, op, parts)) = &movable[*value] else { continue };
            *value = func.new_value(Repr::Boxed);
            insts.push(Inst::new(*op, parts, Some(*value)));
            moved += 1;
        }
    };
    for &block in &flow.order {
        let (mut insts, mut terminator) = (Vec::new(), std::mem::take(&mut func.blocks[block].terminator));
        for mut inst in std::mem::take(&mut func.blocks[block].insts) {
            box_here(func, &mut inst.args, &mut insts);
            insts.push(inst);
        }
        box_here(func, terminator.operands_mut(), &mut insts);
        for edge in terminator.edges_mut() {
            let mut on_edge = Vec::new();
            box_here(func, &mut edge.args, &mut on_edge);
            if !on_edge.is_empty() {
                let between = func.new_block();
                let onward: Edge = std::mem::replace(edge, between.into());
                (func.blocks[between].insts, func.blocks[between].terminator) = (on_edge, Terminator::Jump(onward));
            }
        }
        (func.blocks[block].insts, func.blocks[block].terminator) = (insts, terminator);
    }
    moved
}
