//! Checks the reference counts, once the `counts` pass has placed them.
//!
//! A forward walk counts the references that the function holds to each value. It starts from what each instruction
//! does by itself ([`crate::ssa::ownership`]), and trusts none of that pass's decisions. The rules are:
//!
//! - Only a reference that is held is released or consumed, and none is left when the function returns.
//! - Paths that meet hold the same references, so each block is walked once.
//! - An exception or a side exit gives up exactly the references that are held there.
//! - A value is used only while a reference to it is held, or while it is borrowed: its owner is alive, and nothing
//!   since its load may have overwritten its place.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use super::{Verdict, Version};
use crate::ssa::ownership::{self, Ownership};
use crate::ssa::{Block, Edge, Inst, Machine, Op, Region, Terminator, Val};

/// How many references the function holds to each value. No count is zero.
#[derive(Clone, Default, PartialEq)]
struct References(BTreeMap<Val, usize>);

impl References {
    fn add(&mut self, value: Val) {
        *self.0.entry(value).or_default() += 1;
    }

    /// Returns a value of which the two hold different numbers of references.
    fn difference(&self, other: &References) -> Option<Val> {
        self.0.keys().chain(other.0.keys()).copied().find(|value| self.0.get(value) != other.0.get(value))
    }
}

struct Checker<'a> {
    version: &'a Version<'a>,
    ownership: SecondaryMap<Val, Ownership>,
    /// The references on entry to each block, without those of its parameters.
    at_start: SecondaryMap<Block, Option<References>>,
    /// For each borrowed value and block that uses it: how many of the block's instructions the borrow must outlast.
    borrows: BTreeMap<(Val, Block), usize>,
}

pub(super) fn check(version: &Version) -> Verdict {
    let ownership = ownership::classify(version.func, &version.flow);
    let mut checker = Checker { version, ownership, at_start: SecondaryMap::new(), borrows: BTreeMap::new() };
    version.flow.order.iter().try_for_each(|&block| checker.block(block))?;
    checker.check_borrows()
}

impl Checker<'_> {
    fn block(&mut self, block: Block) -> Verdict {
        let (version, data) = (self.version, &self.version.func.blocks[block]);
        let mut held = self.at_start[block].clone().unwrap_or_default();
        for &param in data.params.iter().filter(|&&param| self.ownership[param] == Ownership::Owned) {
            held.add(param);
        }
        for (at, inst) in data.insts.iter().enumerate() {
            self.inst(&mut held, inst, block, at).map_err(|fault| format!("{} {fault}", version.quote(inst)))?;
        }
        let verdict = match &data.terminator {
            Terminator::Jump(edge) => self.edge(held, edge),
            Terminator::Branch { then, otherwise, .. } => {
                self.edge(held.clone(), then).and_then(|()| self.edge(held, otherwise))
            }
            Terminator::Try { ok, raised } => {
                let mut without_result = held.clone();
                if let Some(result) = data.insts.last().and_then(|last| last.result) {
                    without_result.0.remove(&result);
                }
                self.edge(held, ok).and_then(|()| self.edge(without_result, raised))
            }
            Terminator::Unreachable => Ok(()),
            Terminator::Return(_) | Terminator::TailCall { .. } | Terminator::TailCallValue { .. } => {
                self.end_function(held, data.terminator.operands())
            }
        };
        verdict.map_err(|fault| format!("the end of {block} {fault}"))
    }

    fn inst(&mut self, held: &mut References, inst: &Inst, block: Block, at: usize) -> Verdict {
        let Version { program, func, .. } = self.version;
        let consumes = |place| ownership::consumes(inst.op, place, |callee| &program.functions[callee].convention);
        for (_, &arg) in inst.args.iter().enumerate().filter(|&(place, _)| consumes(place)) {
            self.give_up(held, arg)?;
        }
        // The other operands, and then the frame state, must stay alive until the instruction has finished.
        for (_, value) in func.uses(inst).enumerate().filter(|&(place, _)| place >= inst.args.len() || !consumes(place))
        {
            self.check_alive(held, value, block, at + 1)?;
        }
        let data = &func.blocks[block];
        let has_handler = at + 1 == data.insts.len() && matches!(data.terminator, Terminator::Try { .. });
        if inst.side_exit.is_some() || self.version.effects(inst).raises && !has_handler {
            self.check_exactly(held, &inst.held)?;
        }
        match inst.op {
            // Every reference crosses between the two versions in the frame state.
            Op::Machine(Machine::ResumePoint(_) | Machine::TryOsr(_)) => self.check_exactly(held, &inst.args)?,
            Op::Machine(Machine::Retain) if self.is_counted(inst.args[0]) => held.add(inst.args[0]),
            _ => {}
        }
        if let Some(result) = inst.result.filter(|&result| self.ownership[result] == Ownership::Owned) {
            held.add(result);
        }
        Ok(())
    }

    fn edge(&mut self, mut held: References, edge: &Edge) -> Verdict {
        edge.args.iter().try_for_each(|&arg| self.give_up(&mut held, arg))?;
        match &self.at_start[edge.to] {
            Some(expected) if let Some(value) = held.difference(expected) => {
                return Err(format!("and another path to {} disagree on the references to {value}", edge.to));
            }
            Some(_) => {}
            None => self.at_start[edge.to] = Some(held),
        }
        Ok(())
    }

    fn end_function(&self, mut held: References, operands: &[Val]) -> Verdict {
        operands.iter().try_for_each(|&operand| self.give_up(&mut held, operand))?;
        held.0.keys().next().map_or(Ok(()), |value| Err(format!("leaks {value}")))
    }

    fn is_counted(&self, value: Val) -> bool {
        self.ownership[value] != Ownership::Uncounted
    }

    fn give_up(&self, held: &mut References, value: Val) -> Verdict {
        match held.0.get_mut(&value) {
            Some(1) => _ = held.0.remove(&value),
            Some(count) => *count -= 1,
            None if self.is_counted(value) => return Err(format!("gives up a reference to {value} that is not held")),
            None => {}
        }
        Ok(())
    }

    /// Checks that `listed` names each reference that is held, once.
    fn check_exactly(&self, held: &References, listed: &[Val]) -> Verdict {
        let mut expected = References::default();
        for &value in listed.iter().filter(|&&value| self.is_counted(value)) {
            expected.add(value);
        }
        held.difference(&expected).map_or(Ok(()), |value| Err(format!("lists the wrong references to {value}")))
    }

    /// Checks that something keeps `used` alive for the first `count` instructions of `block`.
    fn check_alive(&mut self, held: &References, used: Val, block: Block, count: usize) -> Verdict {
        let mut next = Some(used);
        while let Some(value) = next.filter(|value| !held.0.contains_key(value)) {
            next = match self.ownership[value] {
                Ownership::Uncounted => None,
                Ownership::Owned => return Err(format!("needs {value} after its last reference is gone")),
                Ownership::Borrowed { owner, place } => {
                    if place != Region::Nothing {
                        self.borrows.insert((value, block), count);
                    }
                    owner
                }
            };
        }
        Ok(())
    }

    /// Walks back from each use of a borrowed value to its load, in search of a write to its place.
    fn check_borrows(&self) -> Verdict {
        let version = self.version;
        let mut writers = SecondaryMap::<Block, Vec<(usize, Region)>>::new();
        let mut loads = SecondaryMap::<Val, Option<(Block, usize)>>::new();
        for (block, data) in version.blocks() {
            for (at, inst) in data.insts.iter().enumerate() {
                let region = ownership::overwritten(inst.op, version.effects(inst));
                if region != Region::Nothing {
                    writers[block].push((at, region));
                }
                if let Some(result) = inst.result {
                    loads[result] = Some((block, at));
                }
            }
        }
        // The borrows are sorted by value, so one mark serves to search each whole block once for each value.
        let mut searched_for = SecondaryMap::<Block, Option<Val>>::new();
        for (&(value, user), &count) in &self.borrows {
            let (Ownership::Borrowed { place, .. }, Some((load_block, load))) = (self.ownership[value], loads[value])
            else {
                unreachable!("only a load borrows from a place")
            };
            let mut pending = vec![(user, count)];
            while let Some((block, end)) = pending.pop() {
                let start = if block == load_block { writers[block].partition_point(|&(at, _)| at <= load) } else { 0 };
                let mut between = writers[block][start..].iter().take_while(|&&(at, _)| at < end);
                if let Some(&(at, _)) = between.find(|(_, region)| region.overlaps(place)) {
                    let writer = version.quote(&version.func.blocks[block].insts[at]);
                    return Err(format!("{value} is borrowed across {writer}, which may overwrite its place"));
                }
                for &earlier in version.flow.predecessors[block].iter().filter(|_| block != load_block) {
                    if searched_for[earlier].replace(value) != Some(value) {
                        pending.push((earlier, usize::MAX));
                    }
                }
            }
        }
        Ok(())
    }
}
