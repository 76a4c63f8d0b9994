//! Which values may have a finaliser, and which tail calls may be part of a loop.
//!
//! A *finaliser* is what freeing a value does that a program can observe, such as closing a file. Any object of Python's
//! may have one. A container counts as having the finalisers of all that it may hold.

use catnipc_abi::operator::BinaryOp;
use catnipc_runtime::operations::Operation as O;
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use foldhash::HashSet;

use super::aliases::{self, Aliases, Object, Position};
use super::components;
use crate::ssa::{Block, Function, FunctionId, Op, Program, Terminator, Val};

pub struct Finalizers {
    aliases: Aliases,
    objects: HashSet<Object>,
}

impl Finalizers {
    pub fn of(program: &Program) -> Finalizers {
        let aliases = Aliases::of(program);
        Finalizers { objects: aliases.with_finalizers(), aliases }
    }

    pub fn may_have(&self, function: FunctionId, value: Val) -> bool {
        self.aliases.objects(function, value).iter().any(|object| self.objects.contains(object))
    }

    /// Returns the blocks that end with a tail call from which other tail calls may lead back to its function.
    pub fn looping_tail_calls(&self, program: &Program) -> HashSet<(FunctionId, Block)> {
        // The last node stands for a callee that is not known, which may be any function that has escaped.
        let unknown = program.functions.len();
        let callees = |position| {
            let step = self.aliases.step(position);
            step.calls.iter().map(|call| call.callee.index()).chain(step.runs_unknown_code.then_some(unknown))
        };
        let is_tail_call = |position: &Position| {
            let data = &program.functions[position.function].blocks[position.block];
            position.index as usize == data.insts.len() && matches!(data.terminator, Terminator::TailCallValue { .. })
        };
        let positions = program.functions.keys().flat_map(|id| aliases::positions(program, id));
        let tail_calls = Vec::from_iter(positions.filter(is_tail_call));

        let mut successors = vec![Vec::new(); unknown + 1];
        successors[unknown].extend(callees(Position::UNKNOWN_CODE));
        tail_calls.iter().for_each(|&call| successors[call.function.index()].extend(callees(call)));
        let component = components::of(&successors);
        let loops = |call: &Position| callees(*call).any(|to| component[to] == component[call.function.index()]);
        tail_calls.into_iter().filter(loops).map(|call| (call.function, call.block)).collect()
    }
}

/// How the values of a function reach the arguments of its tail calls.
#[derive(Default)]
pub struct TailArguments {
    /// The values that are passed as they are, or joined with another by `+`.
    pub passed_on: EntitySet<Val>,
    /// The values from which an argument is computed, or from which something is stored in one.
    pub sources: EntitySet<Val>,
}

impl TailArguments {
    pub fn of(func: &Function) -> TailArguments {
        // For each value, those that it may be, and those that it is made from.
        let mut inputs = SecondaryMap::<Val, Vec<(Val, bool)>>::new();
        let mut pending = Vec::new();
        for terminator in func.blocks.values().map(|data| &data.terminator) {
            for edge in terminator.edges() {
                let params = &func.blocks[edge.to].params;
                params.iter().zip(&edge.args).for_each(|(&param, &arg)| inputs[param].push((arg, false)));
            }
            if let Terminator::TailCallValue { args, .. } = terminator {
                pending.extend(args[1..].iter().map(|&arg| (arg, false)));
            }
        }
        for inst in func.insts() {
            let computes = inst.op != Op::Present && inst.op != Op::Runtime(O::Binary, BinaryOp::Add.into());
            if let Some(result) = inst.result {
                inputs[result].extend(inst.args.iter().map(|&arg| (arg, computes)));
            }
            if let Op::Runtime(O::CallMethod | O::SetItem | O::SetAttr | O::SetSlot | O::ListPush | O::ListExtend, _) =
                inst.op
            {
                inputs[inst.args[0]].extend(inst.args[1..].iter().map(|&arg| (arg, true)));
            }
        }
        let mut found = TailArguments::default();
        while let Some((value, is_source)) = pending.pop() {
            let set = if is_source { &mut found.sources } else { &mut found.passed_on };
            if set.insert(value) {
                pending.extend(inputs[value].iter().map(|&(input, computes)| (input, is_source || computes)));
            }
        }
        found
    }
}
