//! Tells whether a function that the library may hold can store to a field.
//!
//! An object of the library may call what it holds where no call is written: a view's `|` runs a lazy `map`, `%` asks a
//! `defaultdict`, and an attribute of a namespace is called like a method. It can hold only a function that escapes.

use catnipc_abi::descriptor::{Intrinsic, Reflection};
use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::is_overload;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation as O;
use cranelift_entity::{EntitySet, SecondaryMap};
use foldhash::HashSet;

use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Facts;
use crate::ssa::{Function, FunctionId, Op, Program, Terminator, Val};

/// The names of the fields that such a function may store to, or `None` if that is any.
pub(super) fn fields(program: &Program, facts: &Facts, graph: &CallGraph) -> Option<HashSet<Name>> {
    let tables = &program.tables;
    let reflections = tables.named_descriptors().filter(|it| it.intrinsic != Some(Intrinsic::Format));
    let reflections = Vec::from_iter(reflections.map(|it| it.reflection).filter(|&it| it != Reflection::None));
    if reflections.contains(&Reflection::Stores) {
        return None;
    }
    let all_steps = || graph.live.iter().flat_map(|&id| steps(&program.functions[id]));
    let bound: HashSet<Name> = all_steps()
        .filter_map(|(op, _)| match op {
            Op::Runtime(O::GetAttr | O::SuperMethod | O::SuperFunction, Immediate::Name(name)) => Some(name),
            _ => None,
        })
        .collect();
    let needed = HashSet::from_iter(tables.named_descriptors().flat_map(|it| it.needs.iter().copied()));
    let (mut pending, mut names) = (Vec::new(), SecondaryMap::<FunctionId, Option<Name>>::new());
    for method in tables.metadata.declarations.iter().flat_map(|declaration| &declaration.methods) {
        let text = tables.names.text(method.name);
        let is_found = !reflections.is_empty() || bound.contains(&method.name) || method.name == Name::INIT;
        let is_needed = text.starts_with("__") || needed.contains(text);
        if is_found || is_needed || is_overload(text) || tables.catalogue.all_named(text).next().is_some() {
            pending.extend(facts.methods_named(method.name));
        }
        facts.methods_named(method.name).iter().for_each(|&id| names[id] = Some(method.name));
    }
    pending.extend(graph.live.iter().filter(|&&id| graph.escapes[id] && names[id].is_none()));

    let read_names = HashSet::from_iter(all_steps().filter_map(|(op, _)| match op {
        Op::Runtime(O::GetAttr, Immediate::Name(name)) => Some(name),
        Op::Runtime(O::CallMethod, Immediate::Shape(shape)) => tables.metadata.call_shapes[shape].method,
        _ => None,
    }));
    let repeats_init = !reflections.is_empty() || read_names.contains(&Name::INIT);
    let (mut seen, mut stored, mut called) = (EntitySet::new(), HashSet::default(), HashSet::default());
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        let func = &program.functions[id];
        for (op, args) in steps(func) {
            match op {
                Op::CallKnown(callee) => pending.push(callee),
                Op::Runtime(O::CallMethod, Immediate::Shape(shape)) => {
                    let name = tables.metadata.call_shapes[shape].method?;
                    if called.insert(name) {
                        pending.extend(facts.methods_named(name));
                    }
                }
                Op::Runtime(O::SetAttr, Immediate::Name(name)) => {
                    // What a constructor fills in is new, and so no part of any argument.
                    let is_new = names[id] == Some(Name::INIT) && args[0] == func.params()[1];
                    if !is_new || repeats_init {
                        stored.insert(name);
                    }
                }
                _ => {}
            }
        }
    }
    Some(stored)
}

/// The operation and the operands of each instruction and tail call of a function.
pub(super) fn steps(func: &Function) -> impl Iterator<Item = (Op, &[Val])> {
    let tail_calls = func.blocks.values().filter_map(|data| match &data.terminator {
        Terminator::TailCall { callee, args } => Some((Op::CallKnown(*callee), &args[..])),
        Terminator::TailCallValue { shape, args, .. } => Some((Op::Runtime(O::Call, (*shape).into()), &args[..])),
        _ => None,
    });
    func.insts().map(|inst| (inst.op, &inst.args[..])).chain(tail_calls)
}
