//! Places every `Retain` and `Release`, from liveness. Nothing else writes a count.
//!
//! A value loaded from an object is borrowed from it if nothing can overwrite its place while it is
//! live; each of its uses then also keeps that object alive. Any other value owns a count, which it
//! gives up after its last use, or hands to the operation that is its last use.

use catnipc_abi::immediate::Immediate;
use catnipc_runtime::operations::{Operation, Passed};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::analysis::liveness::{LiveSet, Liveness};
use crate::opt::specialize::conventions::Conventions;
use crate::ssa::flow::Flow;
use crate::ssa::{
    Block, Const, Edge, Function, Inst, Machine, Op, Passing, Program, Region, Repr, Storage, Terminator, Val,
};

#[derive(Clone, Copy, Default, PartialEq)]
enum Ownership {
    /// It is raw, or surely not on the heap.
    #[default]
    Uncounted,
    Owned,
    /// Something else keeps it alive: `owner`, or the program, until `place` is written.
    Borrowed {
        owner: Option<Val>,
        place: Region,
    },
}

const IMMORTAL: Ownership = Ownership::Borrowed { owner: None, place: Region::Nothing };

/// How the result of `inst` could be borrowed, if it is a plain load.
fn as_load(inst: &Inst) -> Option<Ownership> {
    let is_load = matches!(
        inst.op,
        Op::LoadGlobal(_)
            | Op::FixedGlobal(_)
            | Op::Machine(Machine::Load(_) | Machine::LoadItem(_) | Machine::LoadTupleItem)
    );
    is_load.then(|| Ownership::Borrowed { owner: inst.args.first().copied(), place: inst.op.effects().reads })
}

/// Whether `op` takes over the count of the argument at `at`.
fn consumes(op: Op, at: usize, conventions: &Conventions) -> bool {
    match op {
        Op::Runtime(operation, _) => operation.signature().params.get(at) == Some(&Passed::Owned),
        Op::CallKnown(_)
        | Op::StoreGlobal(_)
        | Op::NewInstance(_)
        | Op::Machine(Machine::NewTuple | Machine::NewClosure(_)) => true,
        Op::Machine(
            Machine::Store(_) | Machine::Overwrite(_) | Machine::Append(_) | Machine::StoreItem(Storage(Repr::Boxed)),
        ) => at > 0,
        Op::Present => true,
        Op::Machine(Machine::CallDirect(callee)) => conventions[callee].params[at] == Passing::Owned,
        _ => false,
    }
}

struct Counter<'a> {
    conventions: &'a Conventions,
    ownership: SecondaryMap<Val, Ownership>,
}

pub fn run(program: &mut Program) -> usize {
    let conventions: Conventions = program.functions.values().map(|func| func.convention.clone()).collect();
    for func in program.functions.values_mut().filter(|func| !func.is_dead) {
        count(func, false, &conventions);
        func.baseline.iter_mut().for_each(|baseline| count(baseline, true, &conventions));
    }
    0
}

/// A twin borrows nothing, because what arrives at its resume points is owned.
fn count(func: &mut Function, is_baseline: bool, conventions: &Conventions) {
    let flow = Flow::of(func);
    let mut counter = Counter { conventions, ownership: SecondaryMap::new() };
    counter.classify(func, &flow, is_baseline);
    counter.own_what_may_be_overwritten(func, &flow);
    let liveness = counter.liveness(func, &flow);
    flow.order.iter().for_each(|&block| counter.count_block(func, &liveness, block));
}

fn count_inst(op: Machine, value: Val) -> Inst {
    Inst::new(op.into(), &[value], None)
}

impl Counter<'_> {
    fn classify(&mut self, func: &Function, flow: &Flow, is_baseline: bool) {
        for value in func.values().filter(|&value| matches!(func.as_constant(value), Some(Const::Heap(_)))) {
            self.ownership[value] = IMMORTAL;
        }
        for (&param, &passing) in func.params().iter().zip(&func.convention.params) {
            self.ownership[param] = match passing {
                Passing::Owned => Ownership::Owned,
                Passing::Borrowed => IMMORTAL,
                Passing::Unboxed(_) | Passing::Unused => Ownership::Uncounted,
            };
        }
        for inst in flow.order.iter().flat_map(|&block| &func.blocks[block].insts) {
            let Some(result) = inst.result.filter(|&result| func.repr(result) == Repr::Boxed) else { continue };
            self.ownership[result] = match inst.op {
                Op::Machine(Machine::BoxSmall | Machine::BoxMixed) => Ownership::Uncounted,
                Op::Box if func.repr(inst.args[0]) != Repr::Int => Ownership::Uncounted,
                _ => as_load(inst).filter(|_| !is_baseline).unwrap_or(Ownership::Owned),
            };
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for edge in flow.order.iter().flat_map(|&block| func.blocks[block].terminator.edges()) {
                for (&param, &arg) in func.blocks[edge.to].params.iter().zip(&edge.args) {
                    if self.is_counted(arg) && !self.is_counted(param) {
                        (self.ownership[param], changed) = (Ownership::Owned, true);
                    }
                }
            }
        }
    }

    fn is_counted(&self, value: Val) -> bool {
        self.ownership[value] != Ownership::Uncounted
    }

    fn is_owned(&self, value: Val) -> bool {
        self.ownership[value] == Ownership::Owned
    }

    /// `value`, then what it is borrowed from, and so on; without what needs no watching.
    fn with_owners(&self, value: Val) -> impl Iterator<Item = Val> {
        let owner =
            |&value: &Val| if let Ownership::Borrowed { owner, .. } = self.ownership[value] { owner } else { None };
        std::iter::successors(Some(value), owner)
            .filter(|&value| self.is_counted(value) && self.ownership[value] != IMMORTAL)
    }

    fn liveness(&self, func: &Function, flow: &Flow) -> Liveness {
        Liveness::with_uses(func, flow, |value| self.with_owners(value))
    }

    fn live_at_end(&self, func: &Function, liveness: &Liveness, block: Block) -> LiveSet {
        let terminator = &func.blocks[block].terminator;
        let later = terminator.edges().flat_map(|edge| liveness.live_in[edge.to].iter().copied());
        terminator.uses().flat_map(|value| self.with_owners(value)).chain(later).collect()
    }

    fn own_what_may_be_overwritten(&mut self, func: &Function, flow: &Flow) {
        let liveness = self.liveness(func, flow);
        for &block in &flow.order {
            let mut live = self.live_at_end(func, &liveness, block);
            for inst in func.blocks[block].insts.iter().rev() {
                inst.result.into_iter().for_each(|result| _ = live.remove(&result));
                live.extend(func.uses(inst).flat_map(|value| self.with_owners(value)));
                // Storing a raw item, or adding one, drops no value.
                let writes = match inst.op {
                    Op::Machine(
                        Machine::StoreItem(Storage(Repr::Int | Repr::Float | Repr::Bool)) | Machine::Append(_),
                    ) => continue,
                    op => op.effects().writes,
                };
                for &value in live.iter().filter(|_| writes != Region::Nothing) {
                    if matches!(self.ownership[value], Ownership::Borrowed { place, .. } if place.overlaps(writes)) {
                        self.ownership[value] = Ownership::Owned;
                    }
                }
            }
        }
    }

    fn count_block(&self, func: &mut Function, liveness: &Liveness, block: Block) {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        // The owned values that each instruction is the last to need.
        let mut live = self.live_at_end(func, liveness, block);
        let mut dying: Vec<SmallVec<[Val; 2]>> = vec![SmallVec::new(); insts.len()];
        for (inst, dying) in insts.iter().zip(&mut dying).rev() {
            dying.extend(inst.result.filter(|&result| !live.remove(&result) && self.is_owned(result)));
            dying.extend(
                func.uses(inst)
                    .flat_map(|value| self.with_owners(value))
                    .filter(|&value| live.insert(value) && self.is_owned(value)),
            );
        }

        let (needed, unneeded): (Vec<Val>, _) = func.blocks[block]
            .params
            .iter()
            .filter(|&&param| self.is_owned(param))
            .partition(|param| live.contains(param));
        let mut owned: LiveSet =
            liveness.live_in[block].iter().copied().filter(|&value| self.is_owned(value)).chain(needed).collect();
        let mut out: Vec<Inst> = unneeded.into_iter().map(|param| count_inst(Machine::Release, param)).collect();
        let is_try = matches!(func.blocks[block].terminator, Terminator::Try { .. });
        let (count, mut last_result) = (insts.len(), None);
        for (at, (mut inst, mut dying)) in insts.into_iter().zip(dying).enumerate() {
            let is_covered = is_try && at + 1 == count;
            if is_covered || !is_try {
                reuse_left_operand(&mut inst, &dying);
            }
            for (place, &arg) in
                inst.args.iter().enumerate().filter(|&(place, _)| consumes(inst.op, place, self.conventions))
            {
                let needs =
                    func.uses(&inst).flat_map(|value| self.with_owners(value)).filter(|&value| value == arg).count();
                if needs == 1 && dying.contains(&arg) {
                    dying.retain(|value| *value != arg);
                    owned.remove(&arg);
                } else if self.is_counted(inst.args[place]) {
                    out.push(count_inst(Machine::Retain, arg));
                }
            }
            if inst.side_exit.is_some() || inst.op.effects().raises && !is_covered {
                inst.held = owned.iter().copied().collect();
            }
            last_result = inst.result;
            let result = inst.result.filter(|&result| self.is_owned(result));
            let retain = result.filter(|_| as_load(&inst).is_some()).map(|result| count_inst(Machine::Retain, result));
            out.extend([inst].into_iter().chain(retain));
            owned.extend(result);
            // After a covered instruction, each edge releases what it does not need.
            for value in dying.into_iter().filter(|_| !is_covered) {
                owned.remove(&value);
                out.push(count_inst(Machine::Release, value));
            }
        }

        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        match &mut terminator {
            Terminator::Jump(edge) => out.extend(self.handover(&owned, &edge.args, &liveness.live_in[edge.to])),
            Terminator::Branch { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(|edge| self.count_edge(func, liveness, &owned, edge));
            }
            Terminator::Try { ok, raised } => {
                self.count_edge(func, liveness, &owned, ok);
                last_result.into_iter().for_each(|result| _ = owned.remove(&result));
                self.count_edge(func, liveness, &owned, raised);
            }
            Terminator::Unreachable => {}
            leaving => out.extend(self.handover(&owned, leaving.operands(), &[])),
        }
        (func.blocks[block].insts, func.blocks[block].terminator) = (out, terminator);
    }

    /// What gives one count to each of `given`, keeps one on each of `kept`, and drops the rest of `owned`.
    fn handover(&self, owned: &LiveSet, given: &[Val], kept: &[Val]) -> Vec<Inst> {
        let mut spare: LiveSet = owned.iter().copied().filter(|value| kept.binary_search(value).is_err()).collect();
        let retained = given.iter().filter(|&&value| self.is_counted(value) && !spare.remove(&value));
        let mut insts: Vec<Inst> = retained.map(|&value| count_inst(Machine::Retain, value)).collect();
        insts.extend(spare.into_iter().map(|value| count_inst(Machine::Release, value)));
        insts
    }

    fn count_edge(&self, func: &mut Function, liveness: &Liveness, owned: &LiveSet, edge: &mut Edge) {
        let insts = self.handover(owned, &edge.args, &liveness.live_in[edge.to]);
        if !insts.is_empty() {
            let between = func.new_block();
            func.blocks[between].insts = insts;
            func.blocks[between].terminator = Terminator::Jump(std::mem::replace(edge, between.into()));
        }
    }
}

/// Lets an operator take a left operand that is not needed again, so that `s = s + t` can append.
fn reuse_left_operand(inst: &mut Inst, dying: &[Val]) {
    let op = match inst.op {
        Op::Runtime(Operation::Binary, Immediate::Binary(op)) => op,
        Op::Machine(Machine::ExactInt(op)) => op,
        _ => return,
    };
    if dying.contains(&inst.args[0]) && inst.args[0] != inst.args[1] {
        inst.op = Op::Runtime(Operation::BinaryInPlace, Immediate::Binary(op));
    }
}
