//! Copies blocks within a function that has not been specialised, and restores SSA form afterwards.

use cranelift_entity::SecondaryMap;
use foldhash::{HashMap, HashSet};

use super::flow::Flow;
use super::{Block, Function, Val};

/// The copies that have been made so far. The function is valid again only after [`Duplication::repair`].
#[derive(Default)]
pub struct Duplication {
    /// What stands for each copied value at the end of a block.
    available: HashMap<(Block, Val), Val>,
    copied: HashSet<Val>,
}

impl Duplication {
    /// Copies `blocks`, and returns the copy of the first, which no edge from outside leads to yet. The copies use each
    /// of `substitutes` in place of its key.
    pub fn copy(&mut self, func: &mut Function, blocks: &[Block], substitutes: &[(Val, Val)]) -> Block {
        let (mut new_blocks, mut new_values) = (HashMap::default(), HashMap::default());
        for &block in blocks {
            let (mut data, copy) = (func.blocks[block].clone(), func.new_block());
            for value in data.params.iter_mut().chain(data.insts.iter_mut().flat_map(|inst| &mut inst.result)) {
                let new = func.new_value(func.repr(*value));
                let old = std::mem::replace(value, new);
                self.available.extend([((block, old), old), ((copy, old), new)]);
                self.copied.insert(old);
                new_values.insert(old, new);
            }
            func.blocks[copy] = data;
            new_blocks.insert(block, copy);
        }
        new_values.extend(substitutes.iter().copied());
        let renamed = |value| new_values.get(&value).copied().unwrap_or(value);
        for block in blocks {
            let data = &mut func.blocks[new_blocks[block]];
            data.insts.iter_mut().flat_map(|inst| &mut inst.args).for_each(|arg| *arg = renamed(*arg));
            data.terminator.map_uses(renamed);
            data.terminator.edges_mut().for_each(|edge| edge.to = new_blocks.get(&edge.to).copied().unwrap_or(edge.to));
        }
        new_blocks[&blocks[0]]
    }

    /// Gives each use of a copied value whichever copy reaches it. Some of the parameters that this adds have only one
    /// value, and are left for CFG simplification.
    pub fn repair(self, func: &mut Function) {
        let flow = Flow::of(func);
        let mut repair = Repair { duplication: self, flow: &flow, merged: SecondaryMap::new(), unresolved: Vec::new() };
        for &block in &flow.order {
            let mut insts = std::mem::take(&mut func.blocks[block].insts);
            let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
            insts.iter_mut().flat_map(|inst| &mut inst.args).for_each(|arg| *arg = repair.read(func, block, *arg));
            terminator.map_uses(|value| repair.read(func, block, value));
            (func.blocks[block].insts, func.blocks[block].terminator) = (insts, terminator);
        }
        while let Some((block, value)) = repair.unresolved.pop() {
            flow.predecessors[block].iter().for_each(|&from| _ = repair.read(func, from, value));
        }
        for &block in &flow.order {
            let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                let merged = repair.merged[edge.to].clone();
                edge.args.extend(merged.into_iter().map(|value| repair.read(func, block, value)));
            }
            func.blocks[block].terminator = terminator;
        }
    }
}

struct Repair<'a> {
    duplication: Duplication,
    flow: &'a Flow,
    /// The values for which each block has gained a parameter.
    merged: SecondaryMap<Block, Vec<Val>>,
    unresolved: Vec<(Block, Val)>,
}

impl Repair<'_> {
    fn read(&mut self, func: &mut Function, mut block: Block, value: Val) -> Val {
        if !self.duplication.copied.contains(&value) {
            return value;
        }
        let mut passed = Vec::new();
        let found = loop {
            if let Some(&found) = self.duplication.available.get(&(block, value)) {
                break found;
            }
            passed.push(block);
            match self.flow.predecessors[block][..] {
                [] => unreachable!("every path to a use passes a copy of its definition"),
                [only] => block = only,
                _ => {
                    self.merged[block].push(value);
                    self.unresolved.push((block, value));
                    break func.add_param(block, func.repr(value));
                }
            }
        };
        self.duplication.available.extend(passed.into_iter().map(|block| ((block, value), found)));
        found
    }
}
