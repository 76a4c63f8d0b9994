//! Drops what the program cannot observe, so that no code is made for it: exported functions that no importer reads,
//! stores of constants to globals that nothing reads, functions that nothing reaches, and the results of functions
//! whose callers all ignore them.
//!
//! ```text
//! geo = import("geo")    # of the 300 functions that `geo` exports,
//! print(geo.area(2))     # only `area` and those that it calls are compiled
//! ```

use crate::analysis::namespaces::{Namespace, NamespaceUses};
use catnipc_abi::immediate::Immediate;
use catnipc_frontend::hir::GlobalId;
use catnipc_runtime::operations::Operation;
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::analysis::calls::CallGraph;
use crate::opt::scalar::simplify_cfg;
use crate::ssa::{BlockData, Const, Function, FunctionId, Inst, Op, Program, Terminator};

pub fn run(program: &mut Program) -> usize {
    let stores = drop_unread_exports(program) + drop_unread_stores(program);
    let graph = CallGraph::of(program);
    stores + drop_unreached_functions(program, &graph) + drop_ignored_results(program, &graph)
}

/// `None` takes the place of each such function, so that the namespace still has the name.
fn drop_unread_exports(program: &mut Program) -> usize {
    if program.tables.metadata.modules.len() == 1 {
        return 0;
    }
    let (uses, tables, mut dropped) = (NamespaceUses::of(program), &program.tables, 0);
    for module in &tables.metadata.modules {
        let func = &mut program.functions[module.function];
        let Some(export) = func.insts().find(|inst| matches!(inst.op, Op::Runtime(Operation::Export, _))) else {
            continue;
        };
        let (globals, namespace, none) = (export.args[1], Namespace::File(func.module), func.constant(Const::NONE));
        let block = func.defining_blocks()[globals].expect("an export takes a new dict");
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        for inst in insts.iter_mut().filter(|inst| inst.result == Some(globals)) {
            let Op::Runtime(Operation::VariablesDict, Immediate::Shape(shape)) = inst.op else { continue };
            for (&name, value) in tables.metadata.call_shapes[shape].keywords.iter().zip(&mut inst.args) {
                let is_function = func.as_constant(*value).and_then(|constant| tables.function_of(constant)).is_some();
                // The export itself reads `__all__`.
                if is_function && !uses.may_read(namespace, name) && tables.names.text(name) != "__all__" {
                    *value = none;
                    dropped += 1;
                }
            }
        }
        func.blocks[block].insts = insts;
    }
    dropped
}

fn drop_unread_stores(program: &mut Program) -> usize {
    let mut needed = EntitySet::new();
    let definitions = program.tables.metadata.shared_globals.iter().filter(|global| global.is_definition);
    needed.extend(definitions.map(|global| GlobalId::from_u32(global.number)));
    for (func, inst) in program.functions.values().flat_map(|func| func.insts().map(move |inst| (func, inst))) {
        match inst.op {
            Op::LoadGlobal(global) | Op::FixedGlobal(global) => _ = needed.insert(global),
            // Even a store of a constant then releases what the global held.
            Op::StoreGlobal(global) if func.as_constant(inst.args[0]).is_none() => _ = needed.insert(global),
            _ => {}
        }
    }
    let mut dropped = 0;
    for func in program.functions.values_mut() {
        for data in func.blocks.values_mut() {
            let is_unread = |inst: &mut Inst| matches!(inst.op, Op::StoreGlobal(global) if !needed.contains(global));
            dropped += data.insts.extract_if(.., is_unread).count();
        }
    }
    dropped
}

fn drop_unreached_functions(program: &mut Program, graph: &CallGraph) -> usize {
    let mut live = EntitySet::new();
    live.extend(graph.live.iter().copied());
    let unreached = program.functions.iter_mut().filter(|(id, func)| !live.contains(*id) && !func.is_dead);
    let drop_body = |(_, func): (_, &mut Function)| {
        func.is_dead = true;
        func.blocks
            .values_mut()
            .for_each(|data| *data = BlockData { params: std::mem::take(&mut data.params), ..BlockData::default() });
    };
    unreached.map(drop_body).count()
}

/// The value of a loop is often a function's result by accident, and keeping it costs every iteration.
fn drop_ignored_results(program: &mut Program, graph: &CallGraph) -> usize {
    let mut is_used = graph.escapes.clone();
    program.tables.metadata.modules.iter().for_each(|module| is_used[module.function] = true);
    let mut is_seen = SecondaryMap::<FunctionId, bool>::new();
    let mut callers = SecondaryMap::<FunctionId, Vec<FunctionId>>::new();
    graph.live.iter().for_each(|&id| graph.nodes[id].calls.iter().for_each(|call| callers[call.callee].push(id)));
    let mut dropped = 0;
    for id in graph.callees_first(|_| true).into_iter().rev() {
        let is_ignored = !is_used[id] && callers[id].iter().all(|&caller| is_seen[caller]) && program.is_optimised(id);
        let func = &mut program.functions[id];
        if is_ignored {
            let none = Terminator::Return(func.constant(Const::NONE));
            let returns = func
                .blocks
                .values_mut()
                .filter(|data| matches!(data.terminator, Terminator::Return(_)) && data.terminator != none);
            dropped += returns.map(|data| data.terminator = none.clone()).count();
            simplify_cfg::run(func);
        }
        let uses = func.use_counts();
        graph.nodes[id]
            .calls
            .iter()
            .for_each(|call| is_used[call.callee] |= call.result.is_none_or(|result| uses[result] > 0));
        is_seen[id] = true;
    }
    dropped
}
