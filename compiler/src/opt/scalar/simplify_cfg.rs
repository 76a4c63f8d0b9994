//! CFG simplification, which cleans up after building or rewriting a function. It runs at every level.
//!
//! It removes decided branches, unreachable blocks, parameters that have one value, unused values and needless jumps.
//! An instruction that may raise stays: an unused `1 / 0` must still fail.
//!
//! ```text
//! b0: if True then b1 else b2;  b1: jump b3(v1);  b2: jump b3(v2);  b3(v3): return v3   becomes   b0: return v1
//! ```

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ssa::{Block, BlockData, Const, Effects, Function, Inst, Replacements, Terminator, Val, flow};

pub fn run(func: &mut Function) {
    loop {
        decide_terminators(func);
        let order = drop_unreachable_blocks(func);
        let has_replaced = replace_settled_params(func, &order);
        if !has_replaced || !order.iter().any(|&block| decided(func, block).is_some()) {
            remove_unused(func, &order, |inst| inst.op.effects());
            return merge_blocks(func, &order);
        }
    }
}

/// The jump that a block's terminator amounts to.
fn decided(func: &Function, block: Block) -> Option<Terminator> {
    let data = &func.blocks[block];
    let edge = match &data.terminator {
        Terminator::Branch { condition, then, otherwise } => match func.as_constant(*condition) {
            Some(Const::Bool(false)) => otherwise,
            Some(_) => then,
            None => Some(then).filter(|&then| then == otherwise)?,
        },
        Terminator::Try { ok, .. } if !data.insts.last().is_some_and(|last| last.op.effects().raises) => ok,
        _ => return None,
    };
    Some(Terminator::Jump(edge.clone()))
}

fn decide_terminators(func: &mut Function) {
    for block in func.blocks.keys() {
        if let Some(jump) = decided(func, block) {
            func.blocks[block].terminator = jump;
        }
    }
}

fn drop_unreachable_blocks(func: &mut Function) -> Vec<Block> {
    let order = flow::reverse_postorder(func);
    let mut reachable = EntitySet::new();
    reachable.extend(order.iter().copied());
    func.blocks
        .iter_mut()
        .filter(|(block, _)| !reachable.contains(*block))
        .for_each(|(_, data)| *data = BlockData::default());
    order
}

/// The arguments that each parameter receives.
fn incoming(func: &Function, order: &[Block]) -> SecondaryMap<Val, Vec<Val>> {
    let mut incoming = SecondaryMap::<Val, Vec<Val>>::new();
    for edge in order.iter().flat_map(|&block| func.blocks[block].terminator.edges()) {
        func.blocks[edge.to].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
    }
    incoming
}

/// Replaces each parameter that only ever receives one value, besides itself.
fn replace_settled_params(func: &mut Function, order: &[Block]) -> bool {
    let incoming = incoming(func, order);
    let mut pending: Vec<Val> =
        order[1..].iter().flat_map(|&block| &func.blocks[block].params).rev().copied().collect();
    let mut receivers = SecondaryMap::<Val, Vec<Val>>::new();
    pending.iter().for_each(|&param| incoming[param].iter().for_each(|&arg| receivers[arg].push(param)));
    let mut replacements = Replacements::default();
    while let Some(param) = pending.pop() {
        let mut others = incoming[param].iter().map(|&arg| replacements.get(arg)).filter(|&arg| arg != param);
        if replacements.get(param) == param
            && let Some(only) = others.next()
            && others.all(|other| other == only)
        {
            replacements.insert(param, only);
            let mut affected = std::mem::take(&mut receivers[param]);
            affected.retain(|&receiver| replacements.get(receiver) == receiver);
            pending.extend(&affected);
            receivers[only].extend(affected);
        }
    }
    func.replace_uses(&replacements);
    !replacements.is_empty()
}

pub(super) fn remove_unused(func: &mut Function, order: &[Block], effects: impl Fn(&Inst) -> Effects) {
    // A guard whose result is unused may still stand for an exception, or for a comparison that its range has decided.
    let must_run = |inst: &Inst| effects(inst).is_observable() || inst.op.is_deopt_point() || inst.side_exit.is_some();
    let incoming = incoming(func, order);
    let mut definitions = SecondaryMap::new();
    let mut pending = func.params().to_vec();
    for data in order.iter().map(|&block| &func.blocks[block]) {
        for inst in &data.insts {
            if let Some(result) = inst.result {
                definitions[result] = Some(inst);
            }
            if must_run(inst) {
                pending.extend(func.uses(inst));
            }
        }
        pending.extend(data.terminator.operands());
    }
    let mut used = EntitySet::new();
    while let Some(value) = pending.pop() {
        if used.insert(value) {
            pending.extend(
                definitions[value].into_iter().flat_map(|inst| func.uses(inst)).chain(incoming[value].iter().copied()),
            );
        }
    }
    for &block in order {
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let mut params = func.blocks[edge.to].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| used.contains(param)));
        }
        func.blocks[block].terminator = terminator;
    }
    for &block in order {
        let data = &mut func.blocks[block];
        data.params.retain(|&param| used.contains(param));
        data.insts.retain(|inst| must_run(inst) || inst.result.is_some_and(|result| used.contains(result)));
    }
}

/// Appends each block to its only predecessor, if that just jumps to it.
fn merge_blocks(func: &mut Function, order: &[Block]) {
    let mut entries = SecondaryMap::<Block, u32>::new();
    order.iter().flat_map(|&block| func.blocks[block].terminator.edges()).for_each(|edge| entries[edge.to] += 1);
    let raises = |data: &BlockData| data.insts.iter().any(|inst| inst.op.effects().raises);
    for &block in order {
        let mut has_raising = raises(&func.blocks[block]);
        while let Terminator::Jump(edge) = &func.blocks[block].terminator
            && entries[edge.to] == 1
            && edge.args.is_empty()
        {
            let next = edge.to;
            // A handler covers exactly one instruction of its block.
            if has_raising && matches!(func.blocks[next].terminator, Terminator::Try { .. }) {
                break;
            }
            let next = std::mem::take(&mut func.blocks[next]);
            has_raising |= raises(&next);
            func.blocks[block].insts.extend(next.insts);
            func.blocks[block].terminator = next.terminator;
        }
    }
}
