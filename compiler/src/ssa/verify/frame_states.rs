//! Checks that the optimised and the baseline version of a function agree on each frame state that passes between them.
//!
//! A side exit goes to a `ResumePoint` of the baseline version, and a `TryOsr` comes back to the `TakeFrameState`s of
//! the optimised one. The receiver reads untyped words, so a mismatch would corrupt memory.

use catnipc_runtime::core::context::FRAME_STATE_WORDS;
use foldhash::HashMap;

use super::{Verdict, Version};
use crate::ssa::liveness::Liveness;
use crate::ssa::{Inst, Machine, Op, Passing, Repr};

pub(super) fn check(optimised: &Version, baseline: Option<&Version>) -> Verdict {
    optimised.insts().try_for_each(|inst| check_is_guard(optimised, inst))?;
    let resume_points = baseline.map(resume_points).transpose()?.unwrap_or_default();
    check_side_exits(optimised, &resume_points)?;
    let has_unboxed_param = optimised.func.convention.params.iter().any(|it| matches!(it, Passing::Unboxed(_)));
    match baseline {
        Some(baseline) => {
            check_baseline(baseline)?;
            check_osr(optimised, baseline)
        }
        None if has_unboxed_param => Err("a parameter is unboxed, and no baseline version takes other values".into()),
        None => Ok(()),
    }
}

/// Checks that `inst` has a side exit if it can fail, and none if it cannot.
fn check_is_guard(version: &Version, inst: &Inst) -> Verdict {
    use Machine as M;
    let must_have = match inst.op {
        // Without a side exit, the first wraps and the second trusts a proved type.
        Op::Machine(M::Int(op)) if op.can_overflow() => return Ok(()),
        Op::Machine(M::Unbox(Repr::Float | Repr::Bool)) => return Ok(()),
        Op::Machine(M::Guard(_) | M::Require(_) | M::CheckIndex | M::CheckBelow | M::CheckInterrupt) => true,
        Op::Machine(M::Unbox(_) | M::UnboxUnsigned | M::FloatToInt | M::NumberToFloat | M::Mixed(_)) => true,
        Op::Machine(M::CallDirect(_)) => inst.result.is_some_and(|result| version.func.repr(result) != Repr::Boxed),
        _ => false,
    };
    match (must_have, inst.side_exit) {
        (true, None) => Err(format!("the guard {} has no side exit", version.quote(inst))),
        (false, Some(_)) => Err(format!("{} has a side exit, and is no guard", version.quote(inst))),
        _ => Ok(()),
    }
}

/// Returns the representations in which each resume point takes its frame state, by number.
fn resume_points(baseline: &Version) -> Result<Vec<Vec<Repr>>, String> {
    let mut points = Vec::new();
    for inst in baseline.insts() {
        if let Op::Machine(Machine::ResumePoint(number)) = inst.op {
            points.push((number, Vec::from_iter(inst.args.iter().map(|&arg| baseline.func.repr(arg)))));
        }
    }
    points.sort_by_key(|&(number, _)| number);
    if points.is_empty() || points.iter().zip(0..).any(|(&(number, _), expected)| number != expected) {
        return Err("the resume points are not numbered from zero, once each".into());
    }
    Ok(points.into_iter().map(|(_, reprs)| reprs).collect())
}

fn check_side_exits(optimised: &Version, resume_points: &[Vec<Repr>]) -> Verdict {
    let func = optimised.func;
    for inst in optimised.insts() {
        let Some(id) = inst.side_exit else { continue };
        let side_exit = &func.side_exits[id];
        let Some(wanted) = resume_points.get(side_exit.point as usize) else {
            return Err(format!("{} goes to a resume point that does not exist", optimised.quote(inst)));
        };
        // Any value can be boxed on the way. A call deoptimises because its own result has no unboxed form.
        let fits =
            |(&value, &wanted)| wanted == Repr::Boxed || wanted == func.repr(value) && inst.result != Some(value);
        if side_exit.values.len() != wanted.len() || !side_exit.values.iter().zip(wanted).all(fits) {
            return Err(format!("the frame state of {} does not fit its resume point", optimised.quote(inst)));
        }
        let is_call = matches!(inst.op, Op::Machine(Machine::CallDirect(_)));
        if !is_call && inst.result.is_some_and(|result| side_exit.values.contains(&result)) {
            return Err(format!(
                "the frame state of {} holds the result that it failed to make",
                optimised.quote(inst)
            ));
        }
    }
    Ok(())
}

/// Checks that the baseline version assumes nothing, and needs after each resume point only what arrives there.
fn check_baseline(baseline: &Version) -> Verdict {
    let func = baseline.func;
    let liveness = Liveness::of(func, &baseline.flow);
    for (block, data) in baseline.blocks() {
        let mut live = liveness.before_terminator(func, block);
        for inst in data.insts.iter().rev() {
            if inst.side_exit.is_some() {
                return Err(format!("the baseline version has a guard, {}", baseline.quote(inst)));
            }
            let live_after = live.len();
            if let Op::Machine(Machine::ResumePoint(number)) = inst.op {
                if inst.args.len() > FRAME_STATE_WORDS {
                    return Err(format!("the frame state of resume point {number} overflows the runtime's buffer"));
                }
                if number == 0 && inst.args[..] != *func.params() {
                    return Err("resume point 0 does not take the function's parameters".into());
                }
                if inst.args.iter().filter(|arg| live.contains(arg)).count() != live_after {
                    return Err(format!("{} lacks a value that is used after it", baseline.quote(inst)));
                }
            }
            if let Some(result) = inst.result {
                live.remove(&result);
            }
            live.extend(inst.args.iter().filter(|&&arg| func.as_constant(arg).is_none()));
        }
    }
    Ok(())
}

fn check_osr(optimised: &Version, baseline: &Version) -> Verdict {
    // The slots that the optimised version takes at each entry.
    let mut taken = HashMap::<u32, Vec<(usize, Repr)>>::default();
    for inst in optimised.insts() {
        if let Op::Machine(Machine::TakeFrameState { entry, slot, repr }) = inst.op {
            taken.entry(entry).or_default().push((slot.into(), repr));
        }
    }
    for inst in baseline.insts() {
        let Op::Machine(Machine::TryOsr(number)) = inst.op else { continue };
        let Some(wanted) = optimised.func.osr_entries.get((number as usize).wrapping_sub(1)) else {
            return Err(format!("{} goes to an OSR entry that does not exist", baseline.quote(inst)));
        };
        // A boxed value is tested and unboxed on the way.
        let fits = |(&value, &wanted)| [Repr::Boxed, wanted].contains(&baseline.func.repr(value));
        if inst.args.len() != wanted.len()
            || wanted.len() > FRAME_STATE_WORDS
            || !inst.args.iter().zip(wanted).all(fits)
        {
            return Err(format!("the frame state of {} does not fit its OSR entry", baseline.quote(inst)));
        }
        let mut slots = taken.remove(&number).unwrap_or_default();
        slots.sort_by_key(|&(slot, _)| slot);
        if !slots.into_iter().eq(wanted.iter().copied().enumerate()) {
            return Err(format!("OSR entry {number} does not take each value of its frame state once"));
        }
    }
    match taken.keys().min() {
        Some(number) => Err(format!("OSR entry {number} takes a frame state that nothing gives")),
        None => Ok(()),
    }
}
