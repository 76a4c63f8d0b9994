//! The shape of a function: the order of its blocks, their dominators and their loops.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::ssa::{Block, Function};

/// The reachable blocks, each before those that it dominates. A branch's first edge comes first.
pub fn reverse_postorder(func: &Function) -> Vec<Block> {
    let mut seen = SecondaryMap::<Block, bool>::with_capacity(func.blocks.len());
    seen[Function::ENTRY] = true;
    let mut order = Vec::new();
    let mut path = vec![(Function::ENTRY, func.blocks[Function::ENTRY].terminator.edges())];
    while let Some((block, edges)) = path.last_mut() {
        match edges.next_back() {
            Some(edge) if std::mem::replace(&mut seen[edge.to], true) => {}
            Some(edge) => path.push((edge.to, func.blocks[edge.to].terminator.edges())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

pub struct Flow {
    /// The reachable blocks, in [`reverse_postorder`].
    pub order: Vec<Block>,
    /// The reachable predecessors of each block, once for each edge.
    pub predecessors: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// Each block's place in `order`.
    pub position: SecondaryMap<Block, usize>,
    /// The immediate dominator.
    pub parent: SecondaryMap<Block, Option<Block>>,
    /// The blocks that each immediately dominates, in `order`.
    pub children: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// The numbers that each block's subtree takes in a walk of the dominator tree.
    extent: SecondaryMap<Block, (usize, usize)>,
}

impl Flow {
    pub fn of(func: &Function) -> Flow {
        let mut flow = Flow {
            order: reverse_postorder(func),
            predecessors: SecondaryMap::new(),
            position: SecondaryMap::with_default(usize::MAX),
            parent: SecondaryMap::new(),
            children: SecondaryMap::new(),
            extent: SecondaryMap::new(),
        };
        for (position, &block) in flow.order.iter().enumerate() {
            flow.position[block] = position;
            func.blocks[block].terminator.edges().for_each(|edge| flow.predecessors[edge.to].push(block));
        }
        flow.find_dominators();
        flow.number_tree();
        flow
    }

    /// Uses the iterative algorithm of Cooper, Harvey and Kennedy.
    fn find_dominators(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                // Taking the latest predecessor first keeps the walks short where a long chain of tests meets.
                let placed = self.predecessors[block].iter().rev().copied();
                let placed = placed.filter(|&other| other == Function::ENTRY || self.parent[other].is_some());
                let parent = placed.reduce(|a, b| self.common_dominator(a, b));
                changed |= std::mem::replace(&mut self.parent[block], parent) != parent;
            }
        }
    }

    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.position[a] > self.position[b] { &mut a } else { &mut b };
            *later = self.parent[*later].unwrap_or(Function::ENTRY);
        }
        a
    }

    fn number_tree(&mut self) {
        let mut sizes = SecondaryMap::<Block, usize>::with_default(1);
        for &block in self.order.iter().rev() {
            if let Some(parent) = self.parent[block] {
                sizes[parent] += sizes[block];
                self.children[parent].push(block);
            }
        }
        for &block in &self.order {
            self.children[block].reverse();
            let start = self.extent[block].0;
            self.extent[block].1 = start + sizes[block];
            self.children[block].iter().fold(start + 1, |next, &child| {
                self.extent[child].0 = next;
                next + sizes[child]
            });
        }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block] != usize::MAX
    }

    /// Every block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        (self.extent[above].0..self.extent[above].1).contains(&self.extent[below].0)
    }
}

pub struct Loop {
    pub header: Block,
    /// The blocks of the loop and of its inner loops, in the order of [`Flow::order`], so the header is first.
    pub blocks: Vec<Block>,
    /// The place in [`Loops::all`] of the loop around it.
    pub parent: Option<usize>,
    pub is_innermost: bool,
}

/// The natural loops of a function. No pass makes a loop with two entries.
pub struct Loops {
    /// Every loop, each after the loop around it.
    pub all: Vec<Loop>,
    /// The place in `all` of the innermost loop that holds each block.
    pub innermost: SecondaryMap<Block, Option<usize>>,
}

impl Loops {
    pub fn of(flow: &Flow) -> Loops {
        let mut loops = Loops { all: Vec::new(), innermost: SecondaryMap::new() };
        for &header in &flow.order {
            let mut pending: Vec<Block> =
                flow.predecessors[header].iter().copied().filter(|&latch| flow.dominates(header, latch)).collect();
            if pending.is_empty() {
                continue;
            }
            let index = Some(loops.all.len());
            let parent = std::mem::replace(&mut loops.innermost[header], index);
            let mut blocks = vec![header];
            while let Some(block) = pending.pop() {
                if std::mem::replace(&mut loops.innermost[block], index) != index {
                    blocks.push(block);
                    pending.extend(&flow.predecessors[block]);
                }
            }
            blocks.sort_by_key(|&block| flow.position[block]);
            if let Some(parent) = parent {
                loops.all[parent].is_innermost = false;
            }
            loops.all.push(Loop { header, blocks, parent, is_innermost: true });
        }
        loops
    }

    /// The loops that hold `block`, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block], |&index| self.all[index].parent)
    }

    pub fn headed_by(&self, block: Block) -> Option<usize> {
        self.innermost[block].filter(|&index| self.all[index].header == block)
    }

    pub fn contains(&self, index: usize, block: Block) -> bool {
        self.around(block).any(|around| around == index)
    }
}
