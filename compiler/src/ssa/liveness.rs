//! Which values are still needed where. Constants are never live.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;

use crate::ssa::flow::Flow;
use crate::ssa::{Block, Edge, Function, Val};

pub type LiveSet = BTreeSet<Val>;

pub struct Liveness {
    /// The values that are live on entry to each block, in ascending order. The block's own parameters are not among
    /// them.
    pub live_in: SecondaryMap<Block, Vec<Val>>,
}

impl Liveness {
    pub fn of(func: &Function, flow: &Flow) -> Liveness {
        Liveness::with_uses(func, flow, |value| [value])
    }

    /// Computes liveness with a use of a value taken as a use of each of `counted_as(value)`.
    pub fn with_uses<I: IntoIterator<Item = Val>>(
        func: &Function,
        flow: &Flow,
        counted_as: impl Fn(Val) -> I,
    ) -> Liveness {
        let mut defining_block = SecondaryMap::<Val, Option<Block>>::new();
        let mut uses = Vec::new();
        for &block in &flow.order {
            let data = &func.blocks[block];
            data.params
                .iter()
                .copied()
                .chain(data.insts.iter().filter_map(|inst| inst.result))
                .for_each(|value| defining_block[value] = Some(block));
            let used =
                data.insts.iter().flat_map(|inst| func.uses(inst)).chain(data.terminator.uses()).flat_map(&counted_as);
            uses.extend(
                used.filter(|&value| defining_block[value].is_some_and(|defining_block| defining_block != block))
                    .map(|value| (value, block)),
            );
        }
        // Walking from each use back to the definition, one value at a time, costs only the size of the result.
        uses.sort_unstable();
        let mut live_in = SecondaryMap::<Block, Vec<Val>>::new();
        let mut pending = Vec::new();
        for (value, user) in uses {
            pending.push(user);
            while let Some(block) = pending.pop() {
                if defining_block[value] != Some(block) && live_in[block].last() != Some(&value) {
                    live_in[block].push(value);
                    pending.extend(&flow.predecessors[block]);
                }
            }
        }
        Liveness { live_in }
    }

    /// What is live along an edge, its arguments included.
    pub fn along<'a>(&'a self, func: &'a Function, edge: &'a Edge) -> impl Iterator<Item = Val> + 'a {
        self.live_in[edge.to].iter().chain(edge.args.iter().filter(|&&arg| func.as_constant(arg).is_none())).copied()
    }

    /// What is live after the last instruction of `block`.
    pub fn before_terminator(&self, func: &Function, block: Block) -> LiveSet {
        let terminator = &func.blocks[block].terminator;
        let operands = terminator.operands().iter().copied().filter(|&operand| func.as_constant(operand).is_none());
        terminator.edges().flat_map(|edge| self.along(func, edge)).chain(operands).collect()
    }
}
