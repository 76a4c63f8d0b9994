//! Places every `Retain` and `Release`, from liveness. No other pass writes a reference count.
//!
//! A value loaded from an object is borrowed from it if nothing can overwrite its place while it is live; each of its
//! uses then also keeps that object alive. Any other value owns a reference. The function releases that after the
//! value's last use, or passes it on if the last use consumes it.
//!
//! ```text
//! v2 = Binary[+] v1, v1
//! StoreGlobal[x] v2       becomes   Retain v2; StoreGlobal[x] v2
//! return v2
//! ```

use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::opt::growth;
use crate::opt::specialize::conventions::Conventions;
use crate::ssa::flow::Flow;
use crate::ssa::liveness::{LiveSet, Liveness};
use crate::ssa::ownership::{self, Ownership};
use crate::ssa::{Block, Edge, Function, Inst, Machine, Op, Program, Region, Terminator, Val};

struct Placer<'a> {
    conventions: &'a Conventions,
    ownership: SecondaryMap<Val, Ownership>,
}

pub fn run(program: &mut Program) -> usize {
    let conventions: Conventions = program.functions.values().map(|func| func.convention.clone()).collect();
    for func in program.functions.values_mut().filter(|func| !func.is_dead) {
        place_refcounts(func, false, &conventions);
        if let Some(baseline) = &mut func.baseline {
            place_refcounts(baseline, true, &conventions);
        }
    }
    0
}

/// Places the reference counts of one version of a function. A baseline version borrows no load, because every value
/// that arrives at its resume points is owned.
fn place_refcounts(func: &mut Function, is_baseline: bool, conventions: &Conventions) {
    let flow = Flow::of(func);
    let mut placer = Placer { conventions, ownership: ownership::classify(func, &flow) };
    if is_baseline {
        for inst in func.insts().filter(|inst| ownership::is_load(inst.op)) {
            if let Some(result) = inst.result.filter(|&result| placer.is_counted(result)) {
                placer.ownership[result] = Ownership::Owned;
            }
        }
    }
    // Once a value has a reference of its own, the object that it came from needs none for its sake.
    placer.own_what_may_be_overwritten(func, &flow, 1);
    placer.own_what_may_be_overwritten(func, &flow, usize::MAX);
    let liveness = placer.liveness(func, &flow);
    flow.order.iter().for_each(|&block| placer.place_in_block(func, &liveness, block));
    func.has_refcounts = true;
}

fn refcount_inst(op: Machine, value: Val) -> Inst {
    Inst::new(op.into(), &[value], None)
}

impl Placer<'_> {
    fn is_counted(&self, value: Val) -> bool {
        self.ownership[value] != Ownership::Uncounted
    }

    fn is_owned(&self, value: Val) -> bool {
        self.ownership[value] == Ownership::Owned
    }

    /// Returns `value`, the object that it is borrowed from, and so on up. It omits the values whose lifetime needs no
    /// tracking.
    fn with_owners(&self, value: Val) -> impl Iterator<Item = Val> {
        let owner =
            |&value: &Val| if let Ownership::Borrowed { owner, .. } = self.ownership[value] { owner } else { None };
        std::iter::successors(Some(value), owner)
            .filter(|&value| self.is_counted(value) && self.ownership[value] != Ownership::BORROWED_FOR_THE_CALL)
    }

    fn liveness(&self, func: &Function, flow: &Flow) -> Liveness {
        Liveness::with_uses(func, flow, |value| self.with_owners(value))
    }

    fn live_at_end(&self, func: &Function, liveness: &Liveness, block: Block) -> LiveSet {
        let terminator = &func.blocks[block].terminator;
        let later = terminator.edges().flat_map(|edge| liveness.live_in[edge.to].iter().copied());
        terminator.uses().flat_map(|value| self.with_owners(value)).chain(later).collect()
    }

    /// Gives a reference to each borrowed value that is needed after its place may have changed. A use needs the value,
    /// and its owners up to `depth` values in all.
    fn own_what_may_be_overwritten(&mut self, func: &Function, flow: &Flow, depth: usize) {
        let is_at_risk =
            |value| matches!(self.ownership[value], Ownership::Borrowed { place, .. } if place != Region::Nothing);
        if !func.values().any(is_at_risk) {
            return;
        }
        let needed = |value| self.with_owners(value).take(depth);
        let (liveness, mut overwritten) = (Liveness::with_uses(func, flow, needed), Vec::new());
        for &block in &flow.order {
            let terminator = &func.blocks[block].terminator;
            let later = terminator.edges().flat_map(|edge| liveness.live_in[edge.to].iter().copied());
            let mut live: LiveSet = terminator.uses().flat_map(needed).chain(later).collect();
            for inst in func.blocks[block].insts.iter().rev() {
                if let Some(result) = inst.result {
                    live.remove(&result);
                }
                // The fields of a new instance are retained before the old one is written over.
                let early = if let Op::Machine(Machine::StoreNew(..)) = inst.op { 1 } else { usize::MAX };
                live.extend(func.uses(inst).take(early).flat_map(needed));
                let writes = ownership::overwritten(inst.op, inst.op.effects());
                if writes != Region::Nothing {
                    let loses_place = |value: &Val| matches!(self.ownership[*value], Ownership::Borrowed { place, .. } if place.overlaps(writes));
                    overwritten.extend(live.extract_if(.., loses_place));
                }
                live.extend(func.uses(inst).skip(early).flat_map(needed));
            }
        }
        overwritten.into_iter().for_each(|value| self.ownership[value] = Ownership::Owned);
    }

    fn place_in_block(&self, func: &mut Function, liveness: &Liveness, block: Block) {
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
        let mut out: Vec<Inst> = unneeded.into_iter().map(|param| refcount_inst(Machine::Release, param)).collect();
        let is_try = matches!(func.blocks[block].terminator, Terminator::Try { .. });
        let (count, mut last_result) = (insts.len(), None);
        for (at, (mut inst, mut dying)) in insts.into_iter().zip(dying).enumerate() {
            let is_covered = is_try && at + 1 == count;
            if is_covered || !is_try {
                reuse_left_operand(&mut inst, &dying);
            }
            let ending = || match &func.blocks[block].terminator {
                Terminator::Try { ok, .. } if is_covered => {
                    let passed = ok.args.iter().flat_map(|&arg| self.with_owners(arg));
                    let needed: LiveSet = passed.chain(liveness.live_in[ok.to].iter().copied()).collect();
                    owned.difference(&needed).copied().collect()
                }
                _ => dying.iter().copied().filter(|&value| Some(value) != inst.result).collect(),
            };
            let holders = growth::holders(&inst, |value| self.is_owned(value), ending);
            inst.args.extend(holders);
            let consumes = |place| ownership::consumes(inst.op, place, |callee| &self.conventions[callee]);
            for (place, &arg) in inst.args.iter().enumerate().filter(|&(place, _)| consumes(place)) {
                let needs =
                    func.uses(&inst).flat_map(|value| self.with_owners(value)).filter(|&value| value == arg).count();
                if needs == 1 && dying.contains(&arg) {
                    dying.retain(|value| *value != arg);
                    owned.remove(&arg);
                } else if self.is_counted(inst.args[place]) {
                    out.push(refcount_inst(Machine::Retain, arg));
                }
            }
            if inst.side_exit.is_some() || inst.op.effects().raises && !is_covered {
                inst.held = owned.iter().copied().collect();
            }
            last_result = inst.result;
            let result = inst.result.filter(|&result| self.is_owned(result));
            let retain =
                result.filter(|_| ownership::is_load(inst.op)).map(|result| refcount_inst(Machine::Retain, result));
            out.extend([inst].into_iter().chain(retain));
            owned.extend(result);
            // After an instruction that has a handler, each edge releases what it does not need.
            for value in dying.into_iter().filter(|_| !is_covered) {
                owned.remove(&value);
                out.push(refcount_inst(Machine::Release, value));
            }
        }

        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        match &mut terminator {
            Terminator::Jump(edge) => out.extend(self.transfer(&owned, &edge.args, &liveness.live_in[edge.to])),
            Terminator::Branch { then, otherwise, .. } => {
                for edge in [then, otherwise] {
                    self.place_on_edge(func, liveness, &owned, edge);
                }
            }
            Terminator::Try { ok, raised } => {
                self.place_on_edge(func, liveness, &owned, ok);
                if let Some(result) = last_result {
                    owned.remove(&result);
                }
                self.place_on_edge(func, liveness, &owned, raised);
            }
            Terminator::Unreachable => {}
            leaving => out.extend(self.transfer(&owned, leaving.operands(), &[])),
        }
        (func.blocks[block].insts, func.blocks[block].terminator) = (out, terminator);
    }

    /// Returns the instructions that provide one reference for each of `given`, keep one to each of `kept`, and release
    /// the rest of `owned`.
    fn transfer(&self, owned: &LiveSet, given: &[Val], kept: &[Val]) -> Vec<Inst> {
        let mut spare: LiveSet = owned.iter().copied().filter(|value| kept.binary_search(value).is_err()).collect();
        let retained = given.iter().filter(|&&value| self.is_counted(value) && !spare.remove(&value));
        let mut insts: Vec<Inst> = retained.map(|&value| refcount_inst(Machine::Retain, value)).collect();
        insts.extend(spare.into_iter().map(|value| refcount_inst(Machine::Release, value)));
        insts
    }

    fn place_on_edge(&self, func: &mut Function, liveness: &Liveness, owned: &LiveSet, edge: &mut Edge) {
        let insts = self.transfer(owned, &edge.args, &liveness.live_in[edge.to]);
        if !insts.is_empty() {
            let between = func.new_block();
            func.blocks[between].insts = insts;
            func.blocks[between].terminator = Terminator::Jump(std::mem::replace(edge, between.into()));
        }
    }
}

/// Lets an operator take a left operand that is not needed again, so that `s = s + t` can append.
fn reuse_left_operand(inst: &mut Inst, dying: &[Val]) {
    let in_place = match inst.op {
        Op::Runtime(Operation::Binary, op) => Op::Runtime(Operation::BinaryInPlace, op),
        Op::Machine(Machine::ExactInt(op)) => Machine::ExactIntInPlace(op).into(),
        _ => return,
    };
    if dying.contains(&inst.args[0]) && inst.args[0] != inst.args[1] {
        inst.op = in_place;
    }
}
