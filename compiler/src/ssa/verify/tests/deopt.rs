//! The rules of side exits, OSR entries and deoptimisation points.

use super::{ITSELF, assert_fault, compute, push, specialised, verdict};
use crate::ssa::Machine::{self, DeoptPoint, ResumePoint};
use crate::ssa::{Block, Const, Function, GlobalId, Inst, Op, Passing, Repr, SideExit, SideExitId, Terminator, Val};

const ENTRY: Block = Function::ENTRY;

/// A sound pair of versions, for each test to break:
///
/// ```text
/// optimised                                          baseline
/// entry(_, x):  DeoptPoint(1); jump middle           ResumePoint(0) closure, x
/// middle:       jump last                            n = NextIteration 0
/// last:         Unbox(Int) x  else resume 1(x, 1)    ResumePoint(1) x, n
///               return x                             NextIteration n; return x
/// ```
struct Pair {
    func: Function,
    baseline: Function,
    middle: Block,
    last: Block,
    side_exit: SideExitId,
    x: Val,
}

impl Pair {
    fn new() -> Pair {
        let (mut baseline, x) = specialised(Passing::Owned);
        let (params, zero) = (baseline.params().to_vec(), baseline.constant(Const::Int(0)));
        push(&mut baseline, ENTRY, ResumePoint(0), &params);
        let n = compute(&mut baseline, ENTRY, Op::NextIteration, &[zero]);
        push(&mut baseline, ENTRY, ResumePoint(1), &[x, n]);
        push(&mut baseline, ENTRY, Op::NextIteration, &[n]);
        baseline.blocks[ENTRY].terminator = Terminator::Return(x);

        let (mut func, x) = specialised(Passing::Owned);
        let (middle, last, one) = (func.new_block(), func.new_block(), func.constant(Const::Int(1)));
        let side_exit = func.side_exits.push(SideExit { point: 1, values: vec![x, one], built: Vec::new() });
        push(&mut func, ENTRY, DeoptPoint(1), &[]);
        func.blocks[ENTRY].terminator = Terminator::Jump(middle.into());
        func.blocks[middle].terminator = Terminator::Jump(last.into());
        push(&mut func, last, Machine::Unbox(Repr::Int), &[x]).side_exit = Some(side_exit);
        func.blocks[last].terminator = Terminator::Return(x);
        Pair { func, baseline, middle, last, side_exit, x }
    }

    fn guard(&mut self) -> &mut Inst {
        &mut self.func.blocks[self.last].insts[0]
    }

    fn side_exit(&mut self) -> &mut SideExit {
        &mut self.func.side_exits[self.side_exit]
    }

    fn resume_point(&mut self) -> &mut Inst {
        &mut self.baseline.blocks[ENTRY].insts[2]
    }

    /// Appends an effect to `block`.
    fn act(&mut self, block: Block) {
        let none = self.func.constant(Const::NONE);
        push(&mut self.func, block, Op::StoreGlobal(GlobalId::from_u32(0)), &[none]);
    }

    /// Ends `from` with a branch to a new block, or else to `otherwise`. The new block continues to `onward`.
    fn detour(&mut self, from: Block, onward: Block, otherwise: Block) -> Block {
        let (detour, condition) = (self.func.new_block(), self.func.constant(Const::Bool(true)));
        self.func.blocks[from].terminator =
            Terminator::Branch { condition, then: detour.into(), otherwise: otherwise.into() };
        self.func.blocks[detour].terminator = Terminator::Jump(onward.into());
        detour
    }

    /// Adds an OSR entry that takes `x` unboxed, and `n`.
    fn add_osr(&mut self) {
        let live = self.resume_point().args.clone();
        push(&mut self.baseline, ENTRY, Machine::TryOsr(1), &live);
        self.func.osr_entries.push(vec![Repr::Int; 2]);
        for slot in [0, 1] {
            push(&mut self.func, self.last, Machine::TakeFrameState { entry: 1, slot, repr: Repr::Int }, &[]);
        }
    }
}

fn verify(change: impl FnOnce(&mut Pair)) -> Result<(), String> {
    let mut pair = Pair::new();
    change(&mut pair);
    pair.func.baseline = Some(Box::new(pair.baseline));
    verdict(pair.func)
}

#[test]
fn accepts_a_sound_pair() {
    assert_eq!(verify(|_| {}), Ok(()));
    assert_eq!(verify(Pair::add_osr), Ok(()));
    // An unboxed value is boxed on its way to the baseline version.
    assert_eq!(verify(|p| p.side_exit().values[0] = p.func.constant(Const::Float(0))), Ok(()));
}

#[test]
fn exactly_the_guards_have_side_exits() {
    assert_fault("has no side exit", verify(|p| p.guard().side_exit = None));
    assert_fault("is no guard", verify(|p| p.guard().op = Machine::LowBits.into()));
}

#[test]
fn a_side_exit_has_its_resume_point() {
    assert_fault("does not exist", verify(|p| p.side_exit().point = 2));
    assert_fault("does not exist", verdict(Pair::new().func));
    assert_fault("not numbered from zero", verify(|p| p.resume_point().op = ResumePoint(0).into()));
    assert_fault("not numbered from zero", verify(|p| p.resume_point().op = ResumePoint(2).into()));
}

#[test]
fn a_frame_state_fits_its_resume_point() {
    assert_fault("does not fit its resume point", verify(|p| p.side_exit().values.truncate(1)));
    assert_fault("does not fit its resume point", verify(|p| p.side_exit().values[1] = p.x));
    assert_fault("failed to make", verify(|p| p.side_exit().values[0] = p.guard().result.unwrap()));
}

#[test]
fn a_resume_point_takes_all_that_is_used_after_it() {
    let without_n = verify(|p| {
        p.side_exit().values.truncate(1);
        p.resume_point().args.truncate(1);
    });
    assert_fault("lacks a value", without_n);
    assert_fault("the function's parameters", verify(|p| p.baseline.blocks[ENTRY].insts[0].args.reverse()));
}

#[test]
fn a_frame_state_fits_its_osr_entry() {
    let broken = |change: fn(&mut Pair)| {
        verify(|p| {
            p.add_osr();
            change(p);
        })
    };
    assert_fault("OSR entry that does not exist", broken(|p| p.func.osr_entries.clear()));
    assert_fault("does not fit its OSR entry", broken(|p| p.func.osr_entries[0].truncate(1)));
    assert_fault("does not fit its OSR entry", broken(|p| p.func.osr_entries[0][1] = Repr::Float));
    assert_fault("each value of its frame state", broken(|p| p.func.osr_entries[0][0] = Repr::Boxed));
    assert_fault("each value of its frame state", broken(|p| _ = p.func.blocks[p.last].insts.pop()));
    assert_fault("that nothing gives", broken(|p| _ = p.baseline.blocks[ENTRY].insts.pop()));
}

#[test]
fn every_reference_crosses_in_the_frame_state() {
    let lists = |is_listed: bool| {
        verify(|p| {
            p.func.has_refcounts = true;
            p.guard().held = Vec::from_iter(is_listed.then_some(p.x));
        })
    };
    assert_eq!(lists(true), Ok(()));
    assert_fault("lists the wrong references", lists(false));
    assert_eq!(verify(|p| p.baseline.has_refcounts = true), Ok(()));
    let holds_two = verify(|p| {
        p.baseline.has_refcounts = true;
        p.baseline.blocks[ENTRY].insts.insert(1, Inst::new(Machine::Retain.into(), &[p.x], None));
        push(&mut p.baseline, ENTRY, Machine::Release, &[p.x]);
    });
    assert_fault("`ResumePoint(1) v1, v3` lists the wrong references", holds_two);
}

#[test]
fn no_guard_follows_an_effect_on_any_path() {
    let fault = "may repeat an effect";
    assert_eq!(verify(|p| p.act(p.last)), Ok(()));
    assert_fault(fault, verify(|p| p.act(p.middle)));
    let on_one_side = verify(|p| {
        let side = p.detour(p.middle, p.last, p.last);
        p.act(side);
    });
    assert_fault(fault, on_one_side);
}

#[test]
fn a_loop_passes_the_deopt_point_again_after_its_effects() {
    let repeats = |has_own_marker: bool| {
        verify(|p| {
            let after = p.func.new_block();
            p.func.blocks[after].terminator = Terminator::Return(p.x);
            let latch = p.detour(p.last, p.middle, after);
            p.act(latch);
            if has_own_marker {
                push(&mut p.func, p.middle, DeoptPoint(1), &[]);
            }
        })
    };
    assert_eq!(repeats(true), Ok(()));
    assert_fault("may repeat an effect", repeats(false));
}

#[test]
fn a_guard_resumes_at_the_latest_deopt_point() {
    assert_fault("may repeat an effect", verify(|p| p.func.blocks[ENTRY].insts.clear()));
    assert_fault("may repeat an effect", verify(|p| _ = push(&mut p.func, p.middle, DeoptPoint(2), &[])));
}

#[test]
fn a_call_resumes_after_itself() {
    let calls = |is_marked_after: bool| {
        verify(|p| {
            p.func.convention.result = Repr::Int;
            p.func.blocks[p.last].insts.clear();
            let call = push(&mut p.func, p.middle, Machine::CallDirect(ITSELF), &[p.x, p.x]);
            call.side_exit = Some(p.side_exit);
            p.func.blocks[p.last].terminator = Terminator::Return(call.result.unwrap());
            if is_marked_after {
                push(&mut p.func, p.last, DeoptPoint(1), &[]);
            }
        })
    };
    assert_eq!(calls(true), Ok(()));
    assert_fault("does not resume just after itself", calls(false));
}
