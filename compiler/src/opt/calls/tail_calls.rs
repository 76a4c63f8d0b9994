//! Makes tail calls to known functions cheaper.
//!
//! A tail call to the function itself becomes a loop. One that cannot lead back to its caller becomes a plain call,
//! which can be inlined: it adds a bounded number of frames. The others stay tail calls.
//!
//! ```text
//! f = (n) => { if n == 0 { 0 } else { f(n - 1) } }   becomes   f = (n) => { while n != 0 { n = n - 1 }; 0 }
//! ```

use catnipc_runtime::operations::Operation;
use cranelift_entity::{EntityRef, SecondaryMap};

use crate::analysis::calls::CallGraph;
use crate::analysis::components;
use crate::opt::scalar::simplify_cfg;
use crate::ssa::{Edge, Function, FunctionId, Inst, Op, Program, Repr, Terminator};

pub fn run(program: &mut Program) -> usize {
    let optimised: Vec<FunctionId> = program.functions.keys().filter(|&id| program.is_optimised(id)).collect();
    let mut rewrites: usize = optimised.iter().map(|&id| make_loop(&mut program.functions[id], id)).sum();

    let graph = CallGraph::of(program);
    let (component, is_open) = tail_components(&graph, program);
    for id in optimised {
        let func = &mut program.functions[id];
        for block in func.blocks.keys() {
            let Terminator::TailCall { callee, args } = func.blocks[block].terminator.clone() else { continue };
            if component[callee.index()] != component[id.index()] && !is_open[callee] {
                // The call has no location, because a frame that a tail call replaces is in no traceback.
                let result = func.new_value(Repr::Boxed);
                func.blocks[block].insts.push(Inst::new(Op::CallKnown(callee), &args, Some(result)));
                func.blocks[block].terminator = Terminator::Return(result);
                rewrites += 1;
            }
        }
    }
    rewrites
}

fn make_loop(func: &mut Function, id: FunctionId) -> usize {
    let is_own = |terminator: &Terminator| matches!(terminator, Terminator::TailCall { callee, .. } if *callee == id);
    let calls = func.blocks.values().filter(|data| is_own(&data.terminator)).count();
    if calls == 0 {
        return 0;
    }
    let old_entry = std::mem::take(&mut func.blocks[Function::ENTRY]);
    let args = old_entry.params.iter().map(|_| func.add_param(Function::ENTRY, Repr::Boxed)).collect();
    let header = func.blocks.push(old_entry);
    func.blocks[Function::ENTRY].terminator = Terminator::Jump(Edge { to: header, args });
    for data in func.blocks.values_mut().filter(|data| is_own(&data.terminator)) {
        data.insts.push(Inst::new(Op::runtime(Operation::Poll), &[], None));
        data.terminator = Terminator::Jump(Edge { to: header, args: data.terminator.operands().into() });
    }
    simplify_cfg::run(func);
    calls
}

/// Returns, for each function, the number of its strongly connected component in the graph of tail calls, and whether
/// its tail calls can lead to one whose callee is not known.
fn tail_components(graph: &CallGraph, program: &Program) -> (Vec<usize>, SecondaryMap<FunctionId, bool>) {
    let callees = |id: FunctionId| graph.nodes[id].calls.iter().filter(|call| call.is_tail).map(|call| call.callee);
    let mut callers = SecondaryMap::<FunctionId, Vec<FunctionId>>::new();
    graph.live.iter().for_each(|&id| callees(id).for_each(|callee| callers[callee].push(id)));

    let successors = program.functions.keys().map(|id| callees(id).map(FunctionId::index).collect());
    let component = components::of(&successors.collect::<Vec<_>>());
    let mut is_open = SecondaryMap::new();
    let mut pending: Vec<_> = graph.live.iter().copied().filter(|&id| graph.nodes[id].has_open_tail_call).collect();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut is_open[id], true) {
            pending.extend(&callers[id]);
        }
    }
    (component, is_open)
}
