//! Checks that no guard follows an effect that deoptimising would repeat.
//!
//! A failed guard resumes the baseline version at an earlier point, from which the work is done again. `DeoptPoint(n)`
//! marks where the optimised code passes the point of `ResumePoint(n)`. So on every path to a guard, the latest marker
//! must be that of its side exit, and no instruction since may have acted:
//!
//! ```text
//! DeoptPoint(1)
//! StoreGlobal[x] v1
//! Guard(true) v2  else resume 1(v1)     refused: the baseline version would store again
//! ```
//!
//! A direct call is the one guard that acts. It resumes after itself, so its marker must come next.

use cranelift_entity::SecondaryMap;

use super::{Verdict, Version};
use crate::ssa::{Block, Function, Inst, Machine, Op, Terminator};

/// Where a guard could resume.
#[derive(Clone, Copy, PartialEq)]
enum State {
    /// At this point, since which nothing has acted.
    At(u32),
    /// Nowhere: something has acted, or the paths come from different points.
    Nowhere,
}

pub(super) fn check(version: &Version) -> Verdict {
    let func = version.func;
    if func.side_exits.is_empty() {
        return Ok(());
    }
    // A block's state can only fall to `Nowhere`, so each block is visited at most twice.
    let mut at_start = SecondaryMap::<Block, Option<State>>::new();
    let mut pending = vec![(Function::ENTRY, State::Nowhere)];
    while let Some((block, arriving)) = pending.pop() {
        let mut state = if at_start[block].is_none_or(|known| known == arriving) { arriving } else { State::Nowhere };
        if at_start[block].replace(state) == Some(state) {
            continue;
        }
        for (at, inst) in func.blocks[block].insts.iter().enumerate() {
            if let Some(side_exit) = inst.side_exit {
                let point = State::At(func.side_exits[side_exit].point);
                let is_call = matches!(inst.op, Op::Machine(Machine::CallDirect(_)));
                if is_call && next_change(version, block, at + 1) != point {
                    return Err(format!("{} does not resume just after itself", version.quote(inst)));
                }
                if !is_call && state != point {
                    return Err(format!("{} may repeat an effect when it deoptimises", version.quote(inst)));
                }
            }
            state = change(version, inst).unwrap_or(state);
        }
        pending.extend(func.blocks[block].terminator.edges().map(|edge| (edge.to, state)));
    }
    Ok(())
}

/// Returns the state after `inst`, if the instruction sets it.
fn change(version: &Version, inst: &Inst) -> Option<State> {
    match inst.op {
        Op::Machine(Machine::DeoptPoint(point)) => Some(State::At(point)),
        // The baseline version repeats no refcount update: it takes over the references as they are.
        Op::Machine(Machine::Retain | Machine::Release) => None,
        _ => version.effects(inst).acts.then_some(State::Nowhere),
    }
}

/// Returns the first state that is set on the straight path from instruction `from` of `block`.
fn next_change(version: &Version, mut block: Block, mut from: usize) -> State {
    loop {
        let data = &version.func.blocks[block];
        if let Some(state) = data.insts[from..].iter().find_map(|inst| change(version, inst)) {
            return state;
        }
        match &data.terminator {
            Terminator::Jump(edge) | Terminator::Try { ok: edge, .. }
                if version.flow.predecessors[edge.to].len() == 1 =>
            {
                (block, from) = (edge.to, 0);
            }
            _ => return State::Nowhere,
        }
    }
}
