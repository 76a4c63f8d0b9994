//! Chooses how each function takes its arguments and returns its result.
//!
//! Functions that tail-call one another replace each other's frames, so they own their arguments and
//! share one kind of result.

use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::analysis::calls::CallGraph;
use crate::analysis::speculate::Speculation;
use crate::ssa::{Convention, FunctionId, Passing, Program, Repr};

pub type Conventions = PrimaryMap<FunctionId, Convention>;

/// The convention of a closure's entry: every argument is boxed and owned.
pub(super) fn generic(params: usize, may_trampoline: bool) -> Convention {
    Convention { params: vec![Passing::Owned; params], result: Repr::Boxed, may_trampoline }
}

/// Chooses every function's convention. `is_guarded` tells whether all of a function's code runs on speculated types.
pub(super) fn choose(
    program: &Program,
    graph: &CallGraph,
    speculation: &Speculation,
    is_guarded: impl Fn(FunctionId) -> bool,
) -> Conventions {
    let mut partners = SecondaryMap::<FunctionId, Vec<FunctionId>>::new();
    for &id in &graph.live {
        for call in graph.nodes[id].calls.iter().filter(|call| call.is_tail) {
            partners[id].push(call.callee);
            partners[call.callee].push(id);
        }
    }
    let may_trampoline =
        |id: FunctionId| graph.nodes[id].has_open_tail_call || graph.nodes[id].calls.iter().any(|call| call.is_tail);
    let mut conventions: Conventions =
        program.functions.iter().map(|(id, func)| generic(func.params().len(), may_trampoline(id))).collect();
    let mut is_placed = SecondaryMap::<FunctionId, bool>::new();
    for &first in &graph.live {
        let (mut group, mut pending) = (Vec::new(), vec![first]);
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_placed[id], true) {
                group.push(id);
                pending.extend(&partners[id]);
            }
        }
        if !group.iter().all(|&id| is_guarded(id)) {
            continue;
        }
        let is_open = group.iter().any(|&id| graph.nodes[id].has_open_tail_call);
        let results = group.iter().map(|&id| speculation.result_of(id).repr());
        let result =
            results.reduce(|a, b| if a == b { a } else { Repr::Boxed }).filter(|_| !is_open).unwrap_or(Repr::Boxed);
        for &id in &group {
            let (func, speculated_types) = (&program.functions[id], speculation.of_function(id));
            let (uses, owns) = (func.use_counts(), is_open || !partners[id].is_empty());
            let passing = |&param| match speculated_types[param].repr() {
                _ if uses[param] == 0 => Passing::Unused,
                Repr::Boxed if owns => Passing::Owned,
                Repr::Boxed => Passing::Borrowed,
                unboxed => Passing::Unboxed(unboxed),
            };
            conventions[id] = Convention {
                params: func.params().iter().map(passing).collect(),
                result,
                may_trampoline: may_trampoline(id),
            };
        }
    }
    conventions
}
