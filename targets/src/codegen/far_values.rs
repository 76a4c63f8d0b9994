//! Finds the values of a huge function that are better kept in memory. The time that Cranelift takes to allocate
//! registers grows with the length of each value's life, and a register would not hold such a value for long anyway.

use catnipc_compiler::ssa::flow::{Flow, Loops};
use catnipc_compiler::ssa::{Block, Function, Val};
use cranelift_entity::{EntitySet, SecondaryMap};

/// The distance, in instructions and blocks, from which a use is far from its definition.
const FAR: usize = 500;

pub(super) fn of(func: &Function, flow: &Flow, loops: &Loops) -> EntitySet<Val> {
    let size = |&block: &Block| 1 + func.blocks[block].insts.len();
    // A value that a loop uses lives through all of the loop. For each loop, this holds the innermost long loop that
    // contains it.
    let mut long_loops: Vec<Option<usize>> = Vec::new();
    for (index, found) in loops.all.iter().enumerate() {
        let is_long = found.blocks.iter().map(size).sum::<usize>() > FAR;
        long_loops.push(if is_long { Some(index) } else { found.parent.and_then(|parent| long_loops[parent]) });
    }

    let (mut far, mut defined_at, mut position) = (EntitySet::new(), SecondaryMap::<Val, Option<usize>>::new(), 0);
    let mut starts = SecondaryMap::<Block, usize>::new();
    for &block in &flow.order {
        let data = &func.blocks[block];
        starts[block] = position;
        let long_loop = loops.innermost[block].and_then(|index| long_loops[index]);
        let loop_start = long_loop.map_or(0, |index| starts[loops.all[index].header]);
        let is_far = |defined: usize, used: usize| used - defined > FAR || defined < loop_start;
        data.params.iter().for_each(|&param| defined_at[param] = Some(position));
        for inst in &data.insts {
            position += 1;
            far.extend(func.uses(inst).filter(|&value| defined_at[value].is_some_and(|at| is_far(at, position))));
            if let Some(result) = inst.result {
                defined_at[result] = Some(position);
            }
        }
        far.extend(data.terminator.uses().filter(|&value| defined_at[value].is_some_and(|at| is_far(at, position))));
        position += 1;
    }
    far
}
