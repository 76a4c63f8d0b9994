//! Loop-invariant code motion, with no speculation: it hoists only what the first iteration would have run.
//!
//! ```text
//! while i < n { total = total + k * k; ... }   becomes   if i < n { t = k * k }; while i < n { total = total + t; ...
//! }
//! ```
//!
//! An iteration is a *test*, the straight code from the header to the first branch, and then a *body*. Code hoisted
//! from the body runs behind a copy of the test, so a loop that never runs computes nothing:
//!
//! ```text
//! entry:   code hoisted from the test; the copy; branch to `guarded`, or to `start` with stand-ins
//! guarded: code hoisted from the body; jump to `start` with the results
//! start:   jump to the header
//! ```
//!
//! Nothing reads a stand-in, since the real test then fails too. It has the type of the result, so that the loop keeps
//! its shape and its types. An instruction that may raise moves only if nothing observable comes before it in the
//! iteration, and no handler covers it.

use cranelift_entity::SecondaryMap;
use foldhash::HashMap;

use crate::analysis::types::{self, Types};
use crate::opt::Context;
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Block, Const, Edge, Effects, Function, Inst, Op, Repr, Tables, Terminator, Val, Vals};

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let flow = Flow::of(func);
    let loops = Loops::of(&flow);
    if loops.all.is_empty() {
        return 0;
    }
    let (types, defining_blocks) = (context.types(func), func.defining_blocks());
    let mut motion = Motion { func, tables: context.tables, flow: &flow, loops: &loops, types, defining_blocks };
    (0..loops.all.len()).map(|index| motion.hoist_from(index)).sum()
}

struct Motion<'a> {
    func: &'a mut Function,
    tables: &'a mut Tables,
    flow: &'a Flow,
    loops: &'a Loops,
    types: Types,
    /// The block that defines each value. A hoisted value has none, which makes it invariant: outer loops come first,
    /// so only loops that it is outside of ask afterwards.
    defining_blocks: SecondaryMap<Val, Option<Block>>,
}

/// The branch that ends a test, of which one edge leaves the loop.
#[derive(Clone, Copy)]
struct Guard {
    block: Block,
    condition: Val,
    stays_if: bool,
    body: Block,
}

impl Motion<'_> {
    fn hoist_from(&mut self, index: usize) -> usize {
        let header = self.loops.all[index].header;
        let test = self.straight_from(header, index);
        let mut is_first = true;
        let from_test: Vec<Inst> =
            test.iter().flat_map(|&block| self.take(block, index, &mut is_first, false)).collect();
        let guard = self.guard(test[test.len() - 1], index);
        let mut from_body = Vec::new();
        // A test that can be observed cannot be copied.
        if is_first || guard.is_none() {
            let straight = guard.filter(|guard| self.flow.predecessors[guard.body].len() == 1);
            let straight = straight.map_or(Vec::new(), |guard| self.straight_from(guard.body, index));
            for (at, block) in self.on_every_iteration(index, guard).into_iter().skip(test.len()).enumerate() {
                is_first &= straight.get(at) == Some(&block);
                from_body.extend(self.take(block, index, &mut is_first, guard.is_some()));
            }
        }
        let count = from_test.len() + from_body.len();
        if count > 0 {
            let entry = self.add_entry(index);
            self.func.blocks[entry].insts = from_test;
            match guard.filter(|_| !from_body.is_empty()) {
                Some(guard) => self.add_guarded(entry, header, &test, guard, from_body),
                None => self.func.blocks[entry].insts.extend(from_body),
            }
        }
        count
    }

    /// `first`, and the blocks of the loop that follow it with no branch and no join.
    fn straight_from(&self, first: Block, index: usize) -> Vec<Block> {
        let next = |&block: &Block| match &self.func.blocks[block].terminator {
            Terminator::Jump(edge) | Terminator::Try { ok: edge, .. } if edge.args.is_empty() => Some(edge.to)
                .filter(|&to| self.flow.predecessors[to].len() == 1 && self.loops.innermost[to] == Some(index)),
            _ => None,
        };
        std::iter::successors(Some(first), next).collect()
    }

    fn guard(&self, block: Block, index: usize) -> Option<Guard> {
        let Terminator::Branch { condition, then, otherwise } = &self.func.blocks[block].terminator else {
            return None;
        };
        let stays_if = self.stays(then, index);
        let body = if stays_if { then.to } else { otherwise.to };
        (stays_if != self.stays(otherwise, index)).then_some(Guard { block, condition: *condition, stays_if, body })
    }

    fn stays(&self, edge: &Edge, index: usize) -> bool {
        self.loops.contains(index, edge.to)
    }

    /// Returns the blocks, outside inner loops, that every iteration runs through once it has passed `guard`.
    fn on_every_iteration(&self, index: usize, guard: Option<Guard>) -> Vec<Block> {
        let the_loop = &self.loops.all[index];
        let ends_iteration = |&block: &Block| {
            let terminator = &self.func.blocks[block].terminator;
            let may_end_loop =
                matches!(terminator, Terminator::Branch { .. }) && guard.is_none_or(|it| it.block != block);
            terminator.edges().any(|edge| edge.to == the_loop.header || may_end_loop && !self.stays(edge, index))
        };
        let last =
            the_loop.blocks.iter().copied().filter(ends_iteration).reduce(|a, b| self.flow.common_dominator(a, b));
        let is_passed = |block| last.is_some_and(|last| self.flow.dominates(block, last));
        the_loop.blocks.iter().copied().filter(|&it| self.loops.innermost[it] == Some(index) && is_passed(it)).collect()
    }

    /// Removes and returns the instructions of `block` that can be hoisted. `is_first` stays true until an observable
    /// instruction is left in the loop.
    fn take(&mut self, block: Block, index: usize, is_first: &mut bool, needs_stand_in: bool) -> Vec<Inst> {
        let has_handler = matches!(self.func.blocks[block].terminator, Terminator::Try { .. });
        let mut insts = std::mem::take(&mut self.func.blocks[block].insts);
        let hoisted = insts.extract_if(.., |inst| {
            let effects = self.types.effects(inst);
            let is_outside = |&arg: &Val| {
                self.defining_blocks[arg].is_none_or(|defining_block| !self.loops.contains(index, defining_block))
            };
            // These rely on a test above them, of which their operands say nothing.
            let is_pinned = matches!(inst.op, Op::Present | Op::Machine(_));
            let moves = effects == Effects { raises: effects.raises && *is_first && !has_handler, ..Effects::PURE }
                && !is_pinned
                && inst.args.iter().all(is_outside);
            let result = inst.result.filter(|&result| moves && (!needs_stand_in || self.stand_in(result).is_some()));
            match result {
                Some(result) => self.defining_blocks[result] = None,
                None => *is_first &= !effects.is_observable() && inst.side_exit.is_none(),
            }
            result.is_some()
        });
        let hoisted = hoisted.collect();
        self.func.blocks[block].insts = insts;
        hoisted
    }

    fn stand_in(&mut self, value: Val) -> Option<Const> {
        match self.func.repr(value) {
            Repr::Boxed => self.tables.of_scalar(&types::sample(self.types.get(value))?),
            Repr::Bool => Some(Const::Bool(false)),
            Repr::Int | Repr::Float => None,
        }
    }

    /// Makes a block through which control enters the loop, with parameters like those of the header.
    fn add_entry(&mut self, index: usize) -> Block {
        let (func, header) = (&mut *self.func, self.loops.all[index].header);
        let entry = func.new_block();
        let args = func.blocks[header].params.clone().into_iter().map(|it| func.add_param(entry, func.repr(it)));
        let edge = Edge { to: header, args: args.collect() };
        func.blocks[entry].terminator = Terminator::Jump(edge);
        for &from in self.flow.predecessors[header].iter().filter(|&&from| !self.loops.contains(index, from)) {
            let edges = func.blocks[from].terminator.edges_mut();
            edges.filter(|edge| edge.to == header).for_each(|edge| edge.to = entry);
        }
        entry
    }

    fn add_guarded(&mut self, entry: Block, header: Block, test: &[Block], guard: Guard, hoisted: Vec<Inst>) {
        let results: Vec<Val> = hoisted.iter().filter_map(|inst| inst.result).collect();
        let stand_ins: Vec<Const> = results.iter().filter_map(|&result| self.stand_in(result)).collect();
        let func = &mut *self.func;
        let (guarded, start) = (func.new_block(), func.new_block());
        let mut copies: HashMap<Val, Val> =
            func.blocks[header].params.iter().copied().zip(func.blocks[entry].params.iter().copied()).collect();
        let test = test.iter().flat_map(|&block| func.blocks[block].insts.clone()).collect();
        append_copies(func, entry, test, &mut copies);
        append_copies(func, guarded, hoisted, &mut copies);

        let computed: Vals = results.iter().map(|result| copies[result]).collect();
        func.blocks[guarded].terminator = Terminator::Jump(Edge { to: start, args: computed });
        func.blocks[start].params = results;
        let skipped = Edge { to: start, args: stand_ins.into_iter().map(|it| func.constant(it)).collect() };
        let (then, otherwise) = if guard.stays_if { (guarded.into(), skipped) } else { (skipped, guarded.into()) };
        let condition = copies.get(&guard.condition).copied().unwrap_or(guard.condition);
        let branch = Terminator::Branch { condition, then, otherwise };
        func.blocks[start].terminator = std::mem::replace(&mut func.blocks[entry].terminator, branch);
    }
}

/// Appends instructions to `block` with new results, which `copies` notes.
fn append_copies(func: &mut Function, block: Block, insts: Vec<Inst>, copies: &mut HashMap<Val, Val>) {
    for mut inst in insts {
        inst.args.iter_mut().for_each(|arg| *arg = copies.get(arg).copied().unwrap_or(*arg));
        if let Some(result) = &mut inst.result {
            let copy = func.new_value(func.repr(*result));
            copies.insert(std::mem::replace(result, copy), copy);
        }
        func.blocks[block].insts.push(inst);
    }
}
