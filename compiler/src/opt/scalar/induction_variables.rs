//! Simplifies counters: the parameters of a loop's header that gain the same integer on each iteration.
//!
//! Two counters with the same start and step are merged. A product `i * k` that every iteration computes becomes a
//! counter of its own, if its start and step need no instruction, so a loop that never runs pays nothing. Only proved
//! integers qualify, since their arithmetic is exact at any size; floats would round differently.
//!
//! ```text
//! i = 0; while i < n { use(i * 4); i = i + 1 }   becomes   i = 0; j = 0; while i < n { use(j); i = i + 1; j = j + 4 }
//! ```

use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::BinaryOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;
use foldhash::HashMap;

use crate::analysis::types::Types;
use crate::opt::Context;
use crate::opt::scalar::fold;
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Block, Function, Inst, Op, Replacements, Repr, Tables, Terminator, Val};

const ADD: Op = Op::Runtime(Operation::Binary, Immediate::Binary(BinaryOp::Add));
const SUB: Op = Op::Runtime(Operation::Binary, Immediate::Binary(BinaryOp::Sub));
const MUL: Op = Op::Runtime(Operation::Binary, Immediate::Binary(BinaryOp::Mul));

/// Each new counter holds a register for the whole loop.
const MAX_NEW_COUNTERS: usize = 2;

/// On each iteration, the counter becomes `op(counter, step)`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Counter {
    start: Val,
    op: Op,
    step: Val,
}

/// A loop with one entering edge and one back edge.
#[derive(Clone, Copy)]
struct SimpleLoop {
    index: usize,
    header: Block,
    before: Block,
    latch: Block,
}

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let flow = Flow::of(func);
    let loops = Loops::of(&flow);
    if loops.all.is_empty() {
        return 0;
    }
    let mut sums = SecondaryMap::new();
    for inst in func.insts() {
        if let (ADD | SUB, &[left, right], Some(result)) = (inst.op, &inst.args[..], inst.result) {
            sums[result] = Some((inst.op, left, right));
        }
    }
    let (types, defining_blocks, replacements) = (context.types(func), func.defining_blocks(), Replacements::default());
    let mut pass = Counters {
        func,
        tables: context.tables,
        flow: &flow,
        loops: &loops,
        types,
        defining_blocks,
        sums,
        replacements,
    };
    let rewrites = (0..loops.all.len()).map(|index| pass.simplify(index)).sum();
    pass.func.replace_uses(&pass.replacements);
    rewrites
}

struct Counters<'a> {
    func: &'a mut Function,
    tables: &'a mut Tables,
    flow: &'a Flow,
    loops: &'a Loops,
    types: Types,
    defining_blocks: SecondaryMap<Val, Option<Block>>,
    /// The operator and operands of each sum and difference.
    sums: SecondaryMap<Val, Option<(Op, Val, Val)>>,
    replacements: Replacements,
}

impl Counters<'_> {
    fn simplify(&mut self, index: usize) -> usize {
        let header = self.loops.all[index].header;
        let [before, latch] = self.flow.predecessors[header][..] else { return 0 };
        let the_loop = SimpleLoop { index, header, before, latch };
        let (mut by_motion, mut counters, mut merged) = (HashMap::default(), HashMap::default(), 0);
        for (at, param) in self.func.blocks[header].params.clone().into_iter().enumerate() {
            let Some(counter) = self.counter(the_loop, at, param) else { continue };
            let first = *by_motion.entry(counter).or_insert(param);
            self.replacements.insert(param, first);
            merged += usize::from(first != param);
            counters.insert(param, counter);
        }
        let can_append = matches!(self.func.blocks[latch].terminator, Terminator::Jump(_));
        merged + if can_append { self.reduce_products(the_loop, &counters, by_motion) } else { 0 }
    }

    fn is_invariant_integer(&self, value: Val, index: usize) -> bool {
        self.types.get(value) == Type::INT
            && self.defining_blocks[value].is_none_or(|defining_block| !self.loops.contains(index, defining_block))
    }

    fn counter(&self, the_loop: SimpleLoop, at: usize, param: Val) -> Option<Counter> {
        let passed_by = |from: Block| {
            self.func.blocks[from].terminator.edges().find(|edge| edge.to == the_loop.header).map(|edge| edge.args[at])
        };
        let (start, (op, left, right)) = (passed_by(the_loop.before)?, self.sums[passed_by(the_loop.latch)?]?);
        let step = if left == param { right } else { Some(left).filter(|_| right == param && op == ADD)? };
        let are_integers = [start, step].iter().all(|&value| self.is_invariant_integer(value, the_loop.index));
        are_integers.then_some(Counter { start, op, step })
    }

    fn reduce_products(
        &mut self,
        the_loop: SimpleLoop,
        counters: &HashMap<Val, Counter>,
        mut by_motion: HashMap<Counter, Val>,
    ) -> usize {
        let (limit, mut reduced) = (by_motion.len() + MAX_NEW_COUNTERS, 0);
        let (mut additions, flow) = (Vec::new(), self.flow);
        for &block in self.loops.all[the_loop.index].blocks.iter().filter(|&&it| flow.dominates(it, the_loop.latch)) {
            let mut insts = std::mem::take(&mut self.func.blocks[block].insts);
            insts.retain(|inst| {
                let (MUL, &[a, b], Some(result)) = (inst.op, &inst.args[..], inst.result) else { return true };
                let mut scaled = |counter, factor| self.scaled(*counters.get(&counter)?, factor, the_loop.index);
                let Some(counter) = scaled(a, b).or_else(|| scaled(b, a)) else { return true };
                if by_motion.len() == limit && !by_motion.contains_key(&counter) {
                    return true;
                }
                let param = *by_motion.entry(counter).or_insert_with(|| {
                    let (param, addition) = self.add_counter(the_loop, counter);
                    additions.push(Inst { location: inst.location, ..addition });
                    param
                });
                self.replacements.insert(result, param);
                reduced += 1;
                false
            });
            self.func.blocks[block].insts = insts;
        }
        self.func.blocks[the_loop.latch].insts.extend(additions);
        reduced
    }

    fn scaled(&mut self, counter: Counter, factor: Val, index: usize) -> Option<Counter> {
        if !self.is_invariant_integer(factor, index) {
            return None;
        }
        Some(Counter {
            start: self.product(counter.start, factor)?,
            step: self.product(counter.step, factor)?,
            ..counter
        })
    }

    /// `value * factor`, if that takes no instruction.
    fn product(&mut self, value: Val, factor: Val) -> Option<Val> {
        let scalar = |value| self.tables.scalar(self.func.as_constant(value)?);
        let known = scalar(value)?;
        match known.as_int() {
            Some(0) => Some(value),
            Some(1) => Some(factor),
            _ => {
                let product =
                    fold::operation(Operation::Binary, Immediate::Binary(BinaryOp::Mul), &[known, scalar(factor)?])?;
                Some(self.func.constant(self.tables.of_scalar(&product)?))
            }
        }
    }

    /// Returns the new parameter, and the instruction that the latch must end with.
    fn add_counter(&mut self, the_loop: SimpleLoop, counter: Counter) -> (Val, Inst) {
        let (param, next) = (self.func.add_param(the_loop.header, Repr::Boxed), self.func.new_value(Repr::Boxed));
        for (from, arg) in [(the_loop.before, counter.start), (the_loop.latch, next)] {
            let edges = self.func.blocks[from].terminator.edges_mut();
            edges.filter(|edge| edge.to == the_loop.header).for_each(|edge| edge.args.push(arg));
        }
        (param, Inst::new(counter.op, &[param, counter.step], Some(next)))
    }
}
