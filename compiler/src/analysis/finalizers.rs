//! Which values may have a finaliser, and which tail calls may be part of a loop.
//!
//! A *finaliser* is what freeing a value does that a program can observe, such as closing a file. Any object of Python's
//! may have one. A container counts as having the finalisers of all that it may hold.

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

/// Returns the values from which the arguments of a function's tail calls are computed. A value that is only passed on
/// as it is does not count.
pub fn sources_of_tail_arguments(func: &Function) -> EntitySet<Val> {
    let (definitions, mut incoming) = (func.definitions(), SecondaryMap::<Val, Vec<Val>>::new());
    let mut pending = Vec::new();
    for terminator in func.blocks.values().map(|data| &data.terminator) {
        for edge in terminator.edges() {
            func.blocks[edge.to].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
        }
        if let Terminator::TailCallValue { args, .. } = terminator {
            pending.extend(args[1..].iter().map(|&arg| (arg, false)));
        }
    }
    let (mut passed_on, mut sources) = (EntitySet::new(), EntitySet::new());
    while let Some((value, is_source)) = pending.pop() {
        if if is_source { sources.insert(value) } else { passed_on.insert(value) } {
            pending.extend(incoming[value].iter().map(|&arg| (arg, is_source)));
            if let Some(inst) = definitions[value] {
                pending.extend(inst.args.iter().map(|&arg| (arg, is_source || inst.op != Op::Present)));
            }
        }
    }
    sources
}
