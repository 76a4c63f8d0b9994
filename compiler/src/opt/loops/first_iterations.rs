//! Peels the first iteration of a loop in which a variable starts as a real number and is complex from then on, so that
//! the loop itself carries only its two parts.
//!
//! ```text
//! z = 0; while goes_on { z = z * z + c }   becomes   if goes_on { z = 0 * 0 + c; while goes_on { z = z * z + c } }
//! ```

use catnipc_abi::value_type::Type;

use super::versions::{LARGEST_FUNCTION, add_entry, is_copyable};
use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Facts;
use crate::analysis::speculate::{SpeculatedTypes, Speculation};
use crate::opt::each_function;
use crate::ssa::duplication::Duplication;
use crate::ssa::flow::{Flow, Loop, Loops};
use crate::ssa::{Function, Program};

pub fn run(program: &mut Program, facts: &Facts, speculation: &Speculation) -> usize {
    let live = CallGraph::of(program).live.into_iter().filter(|&id| speculation.is_reached(id));
    live.map(|id| each_function::apply(program, facts, id, 2, |func, _| rewrite(func, speculation.of_function(id))))
        .sum()
}

fn turns_complex(func: &Function, found: &Loop, types: &SpeculatedTypes) -> bool {
    let edges = || found.blocks.iter().flat_map(|&block| func.blocks[block].terminator.edges());
    func.blocks[found.header].params.iter().enumerate().any(|(at, &param)| {
        let mut back_edges = edges().filter(|edge| edge.to == found.header);
        types[param].kinds.may_be(Type::NUMBER) && back_edges.all(|edge| types[edge.args[at]].kinds == Type::COMPLEX)
    })
}

fn rewrite(func: &mut Function, types: &SpeculatedTypes) -> usize {
    let flow = Flow::of(func);
    let loops = Loops::of(&flow);
    let is_chosen =
        |&index: &usize| turns_complex(func, &loops.all[index], types) && is_copyable(func, &loops.all[index]);
    let chosen = Vec::from_iter((0..loops.all.len()).filter(is_chosen));
    if chosen.is_empty() || func.size() > LARGEST_FUNCTION {
        return 0;
    }
    let entries = Vec::from_iter(chosen.iter().map(|&index| add_entry(func, &flow, &loops, index)));
    let mut duplication = Duplication::default();
    for (&index, entry) in chosen.iter().zip(entries) {
        let (found, existing) = (&loops.all[index], func.blocks.len());
        let first = duplication.copy(func, &found.blocks, &[]);
        let edges = func.blocks.values_mut().skip(existing).flat_map(|copy| copy.terminator.edges_mut());
        edges.filter(|edge| edge.to == first).for_each(|edge| edge.to = found.header);
        func.blocks[entry].terminator.edges_mut().for_each(|edge| edge.to = first);
    }
    duplication.repair(func);
    chosen.len()
}
