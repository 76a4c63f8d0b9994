//! Lets Python's threads run in a loop that waits for one of them. It runs at every level.
//!
//! A thread keeps the program lock while it computes, so that no update is lost. A loop that changes nothing on which
//! its own end depends is not computing: only another thread can end it, and so it gives way at each iteration.
//!
//! ```text
//! while not box { }              gives way
//! while queue { queue.pop() }    does not
//! ```

use catnipc_runtime::operations::Operation;
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::analysis::aliases::Position;
use crate::analysis::effects::{Origin, Origins, Summaries};
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Block, Function, FunctionId, Inst, Op, Program, Terminator, Val};

/// A loop whose end depends on no variable that it assigns.
struct Candidate {
    header: Position,
    /// The instructions that decide whether it ends.
    tests: Vec<Position>,
    all: Vec<Position>,
}

pub fn run(program: &mut Program) -> usize {
    if !program.tables.metadata.meets_python() {
        return 0;
    }
    let candidates = Vec::from_iter(program.functions.iter().flat_map(|(id, func)| candidates(program, id, func)));
    if candidates.is_empty() {
        return 0;
    }
    // What a function has made itself, it may have given to a thread.
    let (summaries, origins) = (Summaries::of(program), Origins::with_default(Origin::old()));
    let ends_by_itself = |Candidate { tests, all, .. }: &Candidate| {
        let reads = Vec::from_iter(tests.iter().flat_map(|&test| summaries.of_instruction(test, &origins).reads));
        let mut writes = all.iter().flat_map(|&step| summaries.of_instruction(step, &origins).writes);
        writes.any(|written| reads.iter().any(|&read| written.overlaps(read)))
    };
    let waiting = Vec::from_iter(candidates.iter().filter(|it| !ends_by_itself(it)).map(|it| it.header));
    for &Position { function, block, .. } in &waiting {
        program.functions[function].blocks[block]
            .insts
            .insert(0, Inst::new(Op::runtime(Operation::GiveWay), &[], None));
    }
    waiting.len()
}

fn candidates(program: &Program, function: FunctionId, func: &Function) -> Vec<Candidate> {
    let loops = Loops::of(&Flow::of(func));
    let positions =
        |block: Block| (0..func.blocks[block].insts.len() as u32).map(move |index| Position { function, block, index });
    let inst = |at: Position| &func.blocks[at.block].insts[at.index as usize];
    let candidate = |index: usize| {
        let (found, mut definitions) = (&loops.all[index], SecondaryMap::<Val, Option<Position>>::new());
        let all = Vec::from_iter(found.blocks.iter().flat_map(|&block| positions(block)));
        all.iter().for_each(|&at| inst(at).result.into_iter().for_each(|result| definitions[result] = Some(at)));
        let edges = || found.blocks.iter().flat_map(|&block| func.blocks[block].terminator.edges());
        let exits = found.blocks.iter().filter_map(|&block| match &func.blocks[block].terminator {
            branch @ Terminator::Branch { condition, .. } => {
                // A path that only raises is not how the loop is meant to end.
                let leaves =
                    |to: Block| !loops.contains(index, to) && func.blocks[to].terminator != Terminator::Unreachable;
                branch.edges().any(|edge| leaves(edge.to)).then_some(*condition)
            }
            _ => None,
        });
        let (mut pending, mut seen, mut tests) = (Vec::from_iter(exits), EntitySet::new(), Vec::new());
        while let Some(value) = pending.pop() {
            if func.blocks[found.header].params.contains(&value) {
                return None;
            }
            match definitions[value] {
                _ if !seen.insert(value) => {}
                Some(at) if advances(program, func, inst(at)) => return None,
                Some(at) => {
                    tests.push(at);
                    pending.extend(&inst(at).args);
                }
                None => {
                    let given = edges().flat_map(|edge| func.blocks[edge.to].params.iter().zip(&edge.args));
                    pending.extend(given.filter(|&(&param, _)| param == value).map(|(_, &arg)| arg));
                }
            }
        }
        Some(Candidate { header: Position { function, block: found.header, index: 0 }, tests, all })
    };
    (0..loops.all.len()).filter_map(candidate).collect()
}

/// Whether an instruction takes the next item of an iterator, which no summary counts as a change.
fn advances(program: &Program, func: &Function, inst: &Inst) -> bool {
    let callee = inst.args.first().and_then(|&callee| program.tables.descriptor(func.as_constant(callee)?));
    inst.op.is_loop_item() || callee.is_some_and(|callee| callee.flow == catnipc_abi::descriptor::Flow::Next)
}
