//! Keeps a number unboxed around a loop, when each iteration would box it only for the next to unbox it.
//!
//! That happens, after loop peeling, to a variable that starts as another type: `0` before floats are added, or any
//! integer before it is masked to 64 bits. A block parameter that only receives boxes of one kind becomes unboxed, and
//! a box that its loop does not use moves to the uses after the loop.
//!
//! ```text
//! loop(total): x = Unbox total; ...; loop(Box sum)   becomes   loop(x): ...; loop(sum)
//! ```

use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use crate::opt::Context;
use crate::opt::scalar::{gvn, simplify_cfg};
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Block, Edge, Function, Inst, Op, Repr, Terminator, Val};

/// How a boxed value is made from an unboxed one.
type Boxing = (Op, Repr);

fn boxed_by(func: &Function, inst: &Inst) -> Option<(Boxing, Val)> {
    matches!(inst.op, Op::Box | Op::Runtime(Operation::BoxUnsigned, _))
        .then(|| ((inst.op, func.repr(inst.args[0])), inst.args[0]))
}

pub fn run(func: &mut Function, _: &mut Context) -> usize {
    let params = unbox_params(func);
    if params > 0 {
        gvn::with_effects(func, |inst| inst.op.effects());
        simplify_cfg::run(func);
    }
    params + sink(func)
}

/// Unboxes each block parameter that is only ever passed boxes of one kind.
fn unbox_params(func: &mut Function) -> usize {
    let flow = Flow::of(func);
    let mut unboxed = SecondaryMap::<Val, Option<(Boxing, Val)>>::new();
    func.insts()
        .filter_map(|inst| Some((inst.result?, boxed_by(func, inst))))
        .for_each(|(result, found)| unboxed[result] = found);
    let mut rewrites = 0;
    for &block in &flow.order[1..] {
        for at in 0..func.blocks[block].params.len() {
            let param = func.blocks[block].params[at];
            let edges = flow.predecessors[block].iter().flat_map(|&from| func.blocks[from].terminator.edges());
            let given = edges
                .filter(|edge| edge.to == block && edge.args[at] != param)
                .map(|edge| unboxed[edge.args[at]].map(|(kind, _)| kind));
            let Some((op, repr)) = given.reduce(|a, b| a.filter(|_| a == b)).flatten() else { continue };
            let new_param = func.new_value(repr);
            unboxed[param] = Some(((op, repr), new_param));
            for &from in &flow.predecessors[block] {
                for edge in func.blocks[from].terminator.edges_mut().filter(|edge| edge.to == block) {
                    edge.args[at] = unboxed[edge.args[at]].map_or(edge.args[at], |(_, inner)| inner);
                }
            }
            func.blocks[block].params[at] = new_param;
            func.blocks[block].insts.insert(0, Inst::new(op, &[new_param], Some(param)));
            rewrites += 1;
        }
    }
    rewrites
}

/// Moves each box that its loop does not use to the places after the loop that do.
fn sink(func: &mut Function) -> usize {
    let flow = Flow::of(func);
    let loops = Loops::of(&flow);
    let mut movable = SecondaryMap::<Val, Option<(usize, Op, Val)>>::new();
    for (block, index) in flow.order.iter().filter_map(|&block| Some((block, loops.innermost[block]?))) {
        for inst in &func.blocks[block].insts {
            if let Some((result, ((op, _), unboxed))) = inst.result.zip(boxed_by(func, inst)) {
                movable[result] = Some((index, op, unboxed));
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
            let Some((_, op, unboxed)) = movable[*value] else { continue };
            *value = func.new_value(Repr::Boxed);
            insts.push(Inst::new(op, &[unboxed], Some(*value)));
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
