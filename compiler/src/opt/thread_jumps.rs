//! Jump threading: a path that already knows the answer of a test gets its own copy of the test, which then folds.
//!
//! It is what removes the cost of a result that an inlined function returns only for its caller to take apart.
//!
//! ```text
//! if ok { r = Accepted(n) } else { r = None }; if r is None { A } else { B }   becomes   if ok { B } else { A }
//! ```

use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use super::scalar::{sccp, simplify};
use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Facts;
use crate::opt::each_function;
use crate::ssa::duplication::Duplication;
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Block, Function, Inst, Op, Program, Terminator, Val};

/// The most instructions that one copy has.
const LARGEST_TEST: usize = 4;
/// How many tests in a row a path may pass.
const ROUNDS: usize = 4;
/// Repairing SSA form takes more than linear time.
const LARGEST_FUNCTION: usize = 3000;

pub fn run(program: &mut Program, facts: &Facts) -> usize {
    let graph = CallGraph::of(program);
    let (cold, mut total) = (graph.cold_functions(), 0);
    for id in graph.live {
        for _ in 0..ROUNDS {
            let threaded = each_function::apply(program, facts, id, 2, |func, _| thread(func, cold[id]));
            if threaded == 0 {
                break;
            }
            each_function::apply(program, facts, id, 2, simplify::run);
            each_function::apply(program, facts, id, 2, sccp::run);
            total += threaded;
        }
    }
    total
}

fn thread(func: &mut Function, is_cold: bool) -> usize {
    if func.size() > LARGEST_FUNCTION {
        return 0;
    }
    let flow = Flow::of(func);
    let (loops, definitions) = (Loops::of(&flow), func.definitions());
    let mut threads = Vec::new();
    for &block in &flow.order {
        let is_hot = !is_cold || loops.innermost[block].is_some();
        let candidate = tested_param(func, block, &definitions).filter(|_| is_hot && loops.headed_by(block).is_none());
        let Some((at, compares)) = candidate else { continue };
        let is_known = |value: Val| {
            func.as_constant(value).is_some()
                || !compares && definitions[value].is_some_and(|it| matches!(it.op, Op::NewInstance(_)))
        };
        for &from in &flow.predecessors[block] {
            let edges = func.blocks[from].terminator.edges().enumerate();
            threads.extend(
                edges
                    .filter(|(_, edge)| edge.to == block && is_known(edge.args[at]))
                    .map(|(side, _)| (from, side, block)),
            );
        }
    }
    threads.dedup();
    let mut duplication = Duplication::default();
    for &(from, side, block) in &threads {
        let copy = duplication.copy(func, &[block], &[]);
        func.blocks[from].terminator.edges_mut().nth(side).expect("the edge was found there").to = copy;
    }
    if !threads.is_empty() {
        duplication.repair(func);
    }
    threads.len()
}

/// Returns the position of the parameter that alone decides the branch of a small block, and whether that takes an
/// operator.
fn tested_param(
    func: &Function,
    block: Block,
    definitions: &SecondaryMap<Val, Option<&Inst>>,
) -> Option<(usize, bool)> {
    use Operation as O;
    let data = &func.blocks[block];
    let Terminator::Branch { condition, .. } = data.terminator else { return None };
    let is_copyable =
        |inst: &Inst| !inst.op.effects().acts || matches!(inst.op, Op::Runtime(O::Compare | O::TryTruth, _));
    if data.insts.len() > LARGEST_TEST || !data.insts.iter().all(is_copyable) {
        return None;
    }
    let (mut value, mut compares) = (condition, false);
    loop {
        if let Some(at) = data.params.iter().position(|&param| param == value) {
            return Some((at, compares));
        }
        let inst = definitions[value]?;
        compares |= matches!(inst.op, Op::Runtime(O::Compare, _));
        value = match (inst.op, &inst.args[..]) {
            (Op::Not | Op::Box | Op::HasTypeId(_) | Op::Runtime(O::Truth | O::TryTruth, _), &[tested]) => tested,
            (Op::Runtime(O::Same | O::Compare, _), &[tested, other]) if func.as_constant(other).is_some() => tested,
            _ => return None,
        };
    }
}
