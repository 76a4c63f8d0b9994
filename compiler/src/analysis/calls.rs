//! Who calls whom, and which code runs often enough to be worth optimising.

use catnipc_abi::immediate::Immediate;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{FunctionId, Machine, Op, Program, Slot, Terminator, Val};

/// A function that is called from more places than this counts as hot, wherever they are.
const MANY_CALLERS: usize = 8;

#[derive(Clone, Copy)]
pub struct Call {
    pub callee: FunctionId,
    pub is_in_loop: bool,
    pub is_tail: bool,
    pub result: Option<Val>,
}

#[derive(Clone, Default)]
pub struct Node {
    /// The function's calls of known functions.
    pub calls: Vec<Call>,
    /// The functions whose closures it uses in any other way.
    pub mentions: Vec<FunctionId>,
    /// Whether the function has a tail call whose callee is not known.
    pub has_open_tail_call: bool,
}

pub struct CallGraph {
    pub nodes: SecondaryMap<FunctionId, Node>,
    /// The top levels, then every function that they can lead to.
    pub live: Vec<FunctionId>,
    /// Whether a function may be called by code that does not know it.
    pub escapes: SecondaryMap<FunctionId, bool>,
}

impl CallGraph {
    pub fn of(program: &Program) -> CallGraph {
        let live: Vec<_> = program.tables.metadata.modules.iter().map(|module| module.function).collect();
        let mut graph = CallGraph { nodes: SecondaryMap::new(), live, escapes: SecondaryMap::new() };
        let mut seen = SecondaryMap::<FunctionId, bool>::new();
        graph.live.iter().for_each(|&root| seen[root] = true);
        let mut next = 0;
        while let Some(&id) = graph.live.get(next) {
            next += 1;
            let node = Node::of(program, id);
            node.mentions.iter().for_each(|&other| graph.escapes[other] = true);
            let reached = node.calls.iter().map(|call| call.callee).chain(node.mentions.iter().copied());
            graph.live.extend(reached.filter(|&other| !std::mem::replace(&mut seen[other], true)));
            graph.nodes[id] = node;
        }
        graph
    }

    /// Finds the cold functions, which run only a few times: every caller is cold, and calls from outside any loop.
    pub fn cold_functions(&self) -> SecondaryMap<FunctionId, bool> {
        let mut callers = SecondaryMap::<FunctionId, usize>::new();
        self.live.iter().flat_map(|&id| &self.nodes[id].calls).for_each(|call| callers[call.callee] += 1);
        let (mut waiting, mut cold) = (callers.clone(), SecondaryMap::new());
        let mut pending: Vec<_> =
            self.live.iter().copied().filter(|&id| callers[id] == 0 && !self.escapes[id]).collect();
        while let Some(id) = pending.pop() {
            cold[id] = true;
            for call in self.nodes[id].calls.iter().filter(|call| !call.is_in_loop) {
                waiting[call.callee] -= 1;
                if waiting[call.callee] == 0 && !self.escapes[call.callee] && callers[call.callee] <= MANY_CALLERS {
                    pending.push(call.callee);
                }
            }
        }
        cold
    }

    /// Orders the live functions so that, recursion apart, each comes after its callees. Only the calls that `follows`
    /// accepts are considered.
    pub fn callees_first(&self, follows: impl Fn(&Call) -> bool) -> Vec<FunctionId> {
        let (mut order, mut seen) = (Vec::new(), SecondaryMap::<FunctionId, bool>::new());
        let mut pending: Vec<_> = self.live.iter().map(|&id| (id, false)).collect();
        while let Some((id, is_finished)) = pending.pop() {
            if is_finished {
                order.push(id);
            } else if !std::mem::replace(&mut seen[id], true) {
                pending.push((id, true));
                pending
                    .extend(self.nodes[id].calls.iter().filter(|call| follows(call)).map(|call| (call.callee, false)));
            }
        }
        order
    }
}

impl Node {
    fn of(program: &Program, id: FunctionId) -> Node {
        let (func, mut node) = (&program.functions[id], Node::default());
        let flow = Flow::of(func);
        let loops = Loops::of(&flow);
        let function_of = |value| match func.as_constant(value) {
            Some(constant) => program.tables.function_of(constant),
            None => (value == func.params()[0]).then(|| program.origin(id)),
        };
        for &block in &flow.order {
            let (data, is_in_loop) = (&func.blocks[block], loops.innermost[block].is_some());
            for inst in &data.insts {
                match inst.op {
                    Op::CallKnown(callee) => {
                        node.calls.push(Call { callee, is_in_loop, is_tail: false, result: inst.result })
                    }
                    Op::Runtime(Operation::MakeClosure, Immediate::Function(function)) => node.mentions.push(function),
                    _ => {}
                }
                // Neither a call nor an access to a capture lets the closure get anywhere.
                let as_callee = usize::from(matches!(
                    inst.op,
                    Op::CallKnown(_)
                        | Op::Runtime(Operation::GetCapture | Operation::SetCapture, _)
                        | Op::Machine(Machine::Load(Slot::Capture { .. }) | Machine::Store(Slot::Capture { .. }))
                ));
                node.mentions.extend(inst.args[as_callee..].iter().copied().filter_map(function_of));
            }
            match data.terminator {
                Terminator::TailCall { callee, .. } => {
                    node.calls.push(Call { callee, is_in_loop, is_tail: true, result: None })
                }
                Terminator::TailCallValue { .. } => node.has_open_tail_call = true,
                _ => {}
            }
            let as_callee = usize::from(matches!(data.terminator, Terminator::TailCall { .. }));
            node.mentions.extend(data.terminator.uses().skip(as_callee).filter_map(function_of));
        }
        node
    }
}
