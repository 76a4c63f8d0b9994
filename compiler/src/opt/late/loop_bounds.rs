//! Folds the bounds checks on a loop's counter into the loop's own test.
//!
//! The bound becomes the least of itself and of the lengths that every iteration checks. Nothing is assumed: if the
//! loop stops before the original bound, a check was about to fail, so it deoptimises and the baseline version runs
//! that iteration.
//!
//! ```text
//! while i < n { a[i] + b[i] }   becomes   while i < min(n, len(a), len(b)) { unchecked a[i] + b[i] }; guard i >= n
//! ```

use catnipc_abi::operator::CompareOp;
use cranelift_entity::SecondaryMap;

use crate::opt::Context;
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Block, Function, Inst, IntOp, Machine, Op, Repr, Terminator, Val};

pub fn run(func: &mut Function, _: &mut Context) -> usize {
    let flow = Flow::of(func);
    let (loops, defining_blocks) = (Loops::of(&flow), func.defining_blocks());
    let innermost = (0..loops.all.len()).filter(|&index| loops.all[index].is_innermost);
    innermost.filter_map(|index| fold_checks(func, &flow, &loops, index, &defining_blocks)).sum()
}

fn fold_checks(
    func: &mut Function,
    flow: &Flow,
    loops: &Loops,
    index: usize,
    defining_blocks: &SecondaryMap<Val, Option<Block>>,
) -> Option<usize> {
    let (header, blocks) = (loops.all[index].header, &loops.all[index].blocks);
    let is_invariant =
        |value: Val| defining_blocks[value].is_none_or(|defining_block| !loops.contains(index, defining_block));
    let (latches, entries): (Vec<Block>, Vec<Block>) =
        flow.predecessors[header].iter().partition(|&&from| loops.contains(index, from));
    let in_header = Vec::from_iter(func.blocks[header].insts.iter().filter(|inst| !inst.op.is_deopt_point()));
    let (&[before], &[test]) = (&entries[..], &in_header[..]) else { return None };
    let Terminator::Branch { condition, then, otherwise } = &func.blocks[header].terminator else { return None };
    let (stays_if, body, after) = match test.op {
        Op::Machine(Machine::Compare(CompareOp::Lt)) => (true, then.to, otherwise.to),
        Op::Machine(Machine::Compare(CompareOp::Ge)) => (false, otherwise.to, then.to),
        _ => return None,
    };
    let (test_op, counter, bound) = (test.op, test.args[0], test.args[1]);
    let is_counted = test.result == Some(*condition) && func.repr(counter) == Repr::Int && is_invariant(bound);
    let is_plain = matches!(func.blocks[before].terminator, Terminator::Jump(_)) && flow.predecessors[body].len() == 1;
    if !(is_counted && is_plain && loops.contains(index, body) && !loops.contains(index, after)) {
        return None;
    }

    // The side exit of the body's first guard serves for the loop's test too, if nothing observable precedes that
    // guard.
    let side_exit = func.blocks[body]
        .insts
        .iter()
        .take_while(|inst| !inst.op.effects().is_observable())
        .find_map(|inst| inst.side_exit)?;
    if !func.side_exits[side_exit]
        .uses()
        .all(|&value| is_invariant(value) || func.blocks[header].params.contains(&value))
    {
        return None;
    }
    // If the body starts a new deoptimisation point, so does the way out of the loop.
    let marker = Op::from(Machine::DeoptPoint(func.side_exits[side_exit].point));
    let marker = func.blocks[body].insts.iter().find(|inst| inst.op == marker).cloned();
    let is_foldable = |inst: &mut Inst| {
        inst.op == Machine::CheckBelow.into() && inst.args[0] == counter && is_invariant(inst.args[1])
    };
    let every_iteration = blocks.iter().filter(|&&block| latches.iter().all(|&latch| flow.dominates(block, latch)));
    let checks: Vec<Inst> = every_iteration
        .flat_map(|&block| func.blocks[block].insts.extract_if(.., is_foldable).collect::<Vec<_>>())
        .collect();
    checks.first()?;

    let least = checks.iter().fold(bound, |least, check| {
        let lesser = func.new_value(Repr::Int);
        func.blocks[before].insts.push(Inst::new(
            Machine::Int(IntOp::Min).into(),
            &[least, check.args[1]],
            Some(lesser),
        ));
        lesser
    });
    // The old test moves to the way out, under a new name, since the body may still use its result.
    let (at_least, at_bound, way_out) = (func.new_value(Repr::Bool), func.new_value(Repr::Bool), func.new_block());
    func.blocks[header].insts.push(Inst::new(test_op, &[counter, least], Some(at_least)));
    let Terminator::Branch { condition, then, otherwise } = &mut func.blocks[header].terminator else { return None };
    *condition = at_least;
    let onward = std::mem::replace(if stays_if { otherwise } else { then }, way_out.into());
    let guard = Inst { side_exit: Some(side_exit), ..Inst::new(Machine::Guard(!stays_if).into(), &[at_bound], None) };
    func.blocks[way_out].insts =
        marker.into_iter().chain([Inst::new(test_op, &[counter, bound], Some(at_bound)), guard]).collect();
    func.blocks[way_out].terminator = Terminator::Jump(onward);
    Some(checks.len())
}
