//! The transfers between optimised code and its baseline version: side exits one way, and on-stack replacement (OSR) at
//! the head of a loop the other way.

use catnipc_abi::operator::CompareOp;
use catnipc_runtime::core::context::FRAME_STATE_WORDS;
use indexmap::IndexMap;

use super::{DeoptPoint, Guarding, Specializer, Version};
use crate::ssa::flow::Flow;
use crate::ssa::liveness::{LiveSet, Liveness};
use crate::ssa::{
    Block, Convention, Function, Inst, Machine, Op, Passing, Repr, SideExit, SideExitId, Terminator, Val,
};

/// How many instructions the resumed copies of loops may add to one function.
const RESUMED_BUDGET: usize = 600;

/// A place in the source: before the instruction of that number in a block.
pub(super) type Point = (Block, usize);

/// A loop at which the baseline version tries to go back to the optimised code.
pub(super) struct OsrEntry {
    header: Block,
    live: Vec<Val>,
    pub(super) reprs: Vec<Repr>,
}

/// Adds a block on the normal edge of each `Try`, to hold the deoptimisation point after the instruction that it
/// covers.
pub(super) fn prepare(func: &mut Function) {
    for block in func.blocks.keys() {
        if let Terminator::Try { ok, raised } = func.blocks[block].terminator.clone() {
            let after = func.new_block();
            func.blocks[after].terminator = Terminator::Jump(ok);
            func.blocks[block].terminator = Terminator::Try { ok: after.into(), raised };
        }
    }
}

/// Whether the live values fit the runtime's buffer for frame states, at every point of the function.
pub(super) fn fits_frame_state(func: &Function, flow: &Flow, liveness: &Liveness) -> bool {
    let fits = |&block: &Block| {
        let mut live = liveness.before_terminator(func, block);
        live.len() <= FRAME_STATE_WORDS
            && func.blocks[block].insts.iter().rev().all(|inst| {
                step_back(func, inst, &mut live);
                live.len() <= FRAME_STATE_WORDS
            })
    };
    func.params().len() <= FRAME_STATE_WORDS && flow.order.iter().all(fits)
}

fn step_back(func: &Function, inst: &Inst, live: &mut LiveSet) {
    if let Some(result) = inst.result {
        live.remove(&result);
    }
    live.extend(inst.args.iter().filter(|&&arg| func.as_constant(arg).is_none()));
}

/// Makes a function that may call Catnip code test the stack first, and so see an interrupt.
pub(super) fn check_stack(func: &mut Function) {
    // An OSR entry skips the test, because an exception here would leak the frame state that it has been passed.
    let has_osr = func.blocks[Function::ENTRY].insts.iter().any(|inst| inst.op == Machine::TakeResume.into());
    let start = func.blocks[Function::ENTRY].terminator.edges().next().filter(|_| has_osr).cloned();
    if func.insts().any(|inst| inst.op.effects().runs_user_code())
        || func
            .blocks
            .values()
            .any(|data| matches!(data.terminator, Terminator::TailCall { .. } | Terminator::TailCallValue { .. }))
    {
        let block = start.map_or(Function::ENTRY, |edge| {
            let between = func.new_block();
            func.blocks[between].terminator = Terminator::Jump(edge);
            func.blocks[Function::ENTRY].terminator.edges_mut().take(1).for_each(|first| *first = between.into());
            between
        });
        prepend(func, block, Inst::new(Machine::CheckStack.into(), &[], None));
    }
}

/// Puts `inst` at the start of `block`, where no handler covers it.
fn prepend(func: &mut Function, block: Block, inst: Inst) {
    if matches!(func.blocks[block].terminator, Terminator::Try { .. }) {
        let rest = func.new_block();
        func.blocks[rest].insts = std::mem::take(&mut func.blocks[block].insts);
        func.blocks[rest].terminator =
            std::mem::replace(&mut func.blocks[block].terminator, Terminator::Jump(rest.into()));
    }
    func.blocks[block].insts.insert(0, inst);
}

/// Makes the baseline version, by marking the source with its resume points. Number zero is for a call whose arguments
/// do not fit the convention.
pub(super) fn of(
    mut baseline: Function,
    points: &IndexMap<Point, Vec<Val>>,
    osr_entries: &[OsrEntry],
    convention: Convention,
) -> Function {
    let mut marks: Vec<_> = points.iter().zip(1..).collect();
    marks.sort_by_key(|&((&point, _), _)| std::cmp::Reverse(point));
    for ((&(block, at), live), number) in marks {
        baseline.blocks[block].insts.insert(at, Inst::new(Machine::ResumePoint(number).into(), live, None));
    }
    // `TryOsr` precedes a resume point in the same place, so that code which deoptimises there makes progress before it
    // tries again.
    for (osr_entry, number) in osr_entries.iter().zip(1..) {
        baseline.blocks[osr_entry.header]
            .insts
            .insert(0, Inst::new(Machine::TryOsr(number).into(), &osr_entry.live, None));
    }
    check_stack(&mut baseline);
    let start = Inst::new(Machine::ResumePoint(0).into(), baseline.params(), None);
    baseline.blocks[Function::ENTRY].insts.insert(0, start);
    baseline.convention = Convention { params: vec![Passing::Owned; convention.params.len()], ..convention };
    baseline
}

/// Gives each `DeoptPoint` the number of its resume point, and removes those at which no side exit resumes.
/// Until then, a marker's number is its index in `marked`.
pub(super) fn number_deopt_points(func: &mut Function, marked: &[Point], points: &IndexMap<Point, Vec<Val>>) {
    for data in func.blocks.values_mut() {
        data.insts.retain_mut(|inst| {
            let Op::Machine(Machine::DeoptPoint(marker)) = inst.op else { return true };
            let Some(index) = points.get_index_of(&marked[marker as usize]) else { return false };
            *inst = Inst::new(Machine::DeoptPoint(index as u32 + 1).into(), &[], None);
            true
        });
    }
}

impl Specializer<'_> {
    /// Makes `point` the place at which the next guards resume.
    pub(super) fn pass_deopt_point(&mut self, point: Point) {
        self.deopt_point = DeoptPoint { point, side_exit: None };
        if self.guarding != Guarding::Nothing {
            self.b.append(Inst::new(Machine::DeoptPoint(self.marked.len() as u32).into(), &[], None));
            self.marked.push(point);
        }
    }

    fn live_at(&self, (block, at): Point) -> Vec<Val> {
        let mut live =
            self.liveness.as_ref().expect("guarded code has its liveness").before_terminator(self.source, block);
        self.source.blocks[block].insts[at..].iter().rev().for_each(|inst| step_back(self.source, inst, &mut live));
        live.into_iter().collect()
    }

    /// Makes a side exit to `point`. `pending` pairs a value of the source with its new value, which is yet to be
    /// defined.
    pub(super) fn side_exit_at(&mut self, point: Point, pending: Option<(Val, Val)>) -> SideExitId {
        if !self.points.contains_key(&point) {
            self.points.insert(point, self.live_at(point));
        }
        let (index, _, live) = self.points.get_full(&point).expect("it was just inserted");
        let live = live.clone();
        let current = |value| pending.filter(|&(own, _)| own == value).map_or_else(|| self.held(value), |(_, new)| new);
        let values = live.into_iter().map(current).collect();
        self.b.func.side_exits.push(SideExit { point: index as u32 + 1, values, built: Vec::new() })
    }

    /// Whether the baseline version goes back to the main version of a loop, and so to the code after it. The values
    /// that arrive there could be anything, which spoils what is known within it. So it must be outermost, and that
    /// must matter little.
    pub(super) fn has_osr_entry(&self, index: usize) -> bool {
        let found = &self.loops.all[index];
        found.parent.is_none() && self.guarding != Guarding::Nothing && (self.is_cold || !found.is_innermost)
    }

    /// The other loops that it goes back to. Each gets a copy for that, which deoptimises where it ends.
    pub(super) fn resumed_loops(&self) -> Vec<usize> {
        let mut budget = RESUMED_BUDGET;
        let mut fits = |index: usize| {
            let size = self.loops.all[index].blocks.iter().map(|&block| self.source.blocks[block].insts.len()).sum();
            budget.checked_sub(size).inspect(|&left| budget = left).is_some()
        };
        let lacks_entry = |index: usize| self.loops.all[index].is_innermost && !self.has_osr_entry(index);
        (0..self.loops.all.len())
            .filter(|&index| self.guarding != Guarding::Nothing && lacks_entry(index) && fits(index))
            .collect()
    }

    pub(super) fn begin_osr_search(&mut self) {
        if (0..self.loops.all.len()).any(|index| self.has_osr_entry(index)) || !self.resumed_loops().is_empty() {
            let (number, zero, search) = (self.b.emit(Machine::TakeResume, &[]), self.int(0), self.b.block());
            let is_call = self.b.emit(Machine::Compare(CompareOp::Eq), &[number, zero]);
            self.b.branch_if(is_call, false, search);
            self.osr_search = Some((search, number));
        }
    }

    /// Adds an OSR entry: a path from the start of the function to a loop, which takes the live values from the frame
    /// state.
    pub(super) fn offer_osr(&mut self, index: usize, version: Version) {
        let header = self.loops.all[index].header;
        let (first, target) =
            (self.new_block_for(header, self.first_version(index)), self.new_block_for(header, version));
        let Some((search, number)) = self.osr_search.filter(|_| self.b.is_reached(first)) else { return };
        let (live, further) = (self.live_at((header, 0)), self.b.block());
        let reprs: Vec<Repr> =
            live.iter().map(|&value| self.locations[value].expect("it is defined before the loop").repr).collect();
        self.b.switch_to(search);
        let entry = self.osr_entries.len() as u32 + 1;
        let own_number = self.int(entry.into());
        let is_this_loop = self.b.emit(Machine::Compare(CompareOp::Eq), &[number, own_number]);
        self.b.branch_if(is_this_loop, false, further);
        for (at, (&value, &repr)) in live.iter().zip(&reprs).enumerate() {
            let taken = self.b.emit(Machine::TakeFrameState { entry, slot: at as u16, repr }, &[]);
            self.define(value, taken);
        }
        self.b.jump(target);
        self.osr_search = Some((further, number));
        self.osr_entries.push(OsrEntry { header, live, reprs });
    }
}
