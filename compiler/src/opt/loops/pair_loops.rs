//! Makes a loop over the pairs of `itertools.product` or `combinations` count through two lists, so that it needs no
//! iterator and no tuple.
//!
//! ```text
//! for x, y in product(a, b)   becomes   xs = [*a]; ys = [*b]; and a loop that moves j through ys, and then i through xs
//! ```

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::ids::CallShapeId;
use catnipc_abi::operator::CompareOp;
use catnipc_runtime::operations::Operation as O;
use cranelift_entity::SecondaryMap;

use super::counters::{add_counter, counted_loops};
use crate::opt::Context;
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Const, Editor, Function, Inst, IntOp, Machine, Op, Repr, Rewriter, Slot, Tables, Val};

#[derive(Clone, Copy)]
struct Pairs {
    /// Whether both items are from one list, and the second lies after the first.
    are_combinations: bool,
    /// Each counter, with its next value.
    counters: [[Val; 2]; 2],
    /// The lists, once they are made.
    pools: Option<[Val; 2]>,
}

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    // Python may hand such a call over, or replace the function.
    if context.tables.metadata.meets_python()
        || !func.insts().any(|inst| are_combinations(inst, func, context.tables).is_some())
    {
        return 0;
    }
    let flow = Flow::of(func);
    let (loops, uses, definitions) = (Loops::of(&flow), func.use_counts(), func.definitions());
    let pairs_of = |(index, item, opening): (usize, &Inst, &Inst)| {
        let (call, item) = (definitions[opening.args[0]]?, item.result?);
        let is_step = |inst: &&Inst| matches!(inst.op, Op::Present | Op::Runtime(O::Same, _)) && inst.args[0] == item;
        let is_private = uses[call.result?] == 1
            && uses[opening.result?] == 1
            && func.insts().filter(is_step).count() == uses[item] as usize;
        // A call outside the loops around this one makes an iterator that only their first iteration finds full.
        let home = |value| flow.order.iter().find(|&&it| func.blocks[it].insts.iter().any(|inst| inst.result == value));
        let is_fresh = loops.innermost[*home(call.result)?] == loops.all[index].parent;
        Some((index, call.result?, are_combinations(call, func, context.tables).filter(|_| is_private && is_fresh)?))
    };
    let found = Vec::from_iter(counted_loops(func, &flow, &loops).into_iter().filter_map(pairs_of));
    let mut rewriter = Counting::default();
    for &(index, iterator, are_combinations) in &found {
        let counters = [(); 2].map(|()| add_counter(func, &flow, &loops, index));
        rewriter.pairs[iterator] = Some(Pairs { are_combinations, counters, pools: None });
    }
    Editor::rewrite(func, &mut rewriter);
    found.len()
}

/// `None` unless `call` makes an iterator over pairs.
fn are_combinations(call: &Inst, func: &Function, tables: &Tables) -> Option<bool> {
    let is_call = call.op == Op::Runtime(O::Call, CallShapeId::POSITIONAL.into());
    let &[callee, _, second] = Some(&call.args[..]).filter(|_| is_call)? else { return None };
    match tables.intrinsic(func.as_constant(callee)?)? {
        Intrinsic::Product => Some(false),
        Intrinsic::Combinations => (tables.scalar(func.as_constant(second)?)?.as_int()? == 2).then_some(true),
        _ => None,
    }
}

#[derive(Default)]
struct Counting {
    /// By the iterator, and then by the first of the lists, which stands in for it.
    pairs: SecondaryMap<Val, Option<Pairs>>,
    /// By what stands in for an item.
    steps: SecondaryMap<Val, Option<Step>>,
}

#[derive(Clone, Copy)]
struct Step {
    has_ended: Val,
    pools: [Val; 2],
    positions: [Val; 2],
}

impl Rewriter for Counting {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let (result, first) = (inst.result?, *inst.args.first()?);
        match inst.op {
            Op::Runtime(O::Call, _) => {
                let (pairs, left) = (self.pairs[result]?, collect(editor, inst.args[1]));
                let right = if pairs.are_combinations { left } else { collect(editor, inst.args[2]) };
                self.pairs[left] = Some(Pairs { pools: Some([left, right]), ..pairs });
                Some(left)
            }
            Op::Runtime(O::LoopSource, _) => self.pairs[first].map(|_| first),
            Op::Runtime(O::LoopItem, _) => {
                let pairs = self.pairs[first]?;
                let (has_ended, positions) = advance(editor, pairs, pairs.pools?);
                let stand_in = editor.emit(Op::Box, &positions[..1]);
                self.steps[stand_in] = Some(Step { has_ended, pools: pairs.pools?, positions });
                Some(stand_in)
            }
            Op::Runtime(O::Same, _) => Some(self.steps[first]?.has_ended),
            Op::Present => {
                let Step { pools, positions, .. } = self.steps[first]?;
                let items = [0, 1].map(|at| editor.emit(Op::runtime(O::ListItem), &[pools[at], positions[at]]));
                Some(editor.emit(Op::runtime(O::MakeTuple), &items))
            }
            _ => None,
        }
    }
}

fn collect(editor: &mut Editor, iterable: Val) -> Val {
    let (source, list) =
        (editor.emit(Op::runtime(O::LoopSource), &[iterable]), editor.emit(Op::runtime(O::MakeList), &[]));
    editor.emit(Op::runtime(O::ListExtend), &[list, source]);
    list
}

/// Emits the step to the next pair. Returns whether there is none, and its positions.
fn advance(editor: &mut Editor, pairs: Pairs, pools: [Val; 2]) -> (Val, [Val; 2]) {
    // For combinations, the second counter is one less than the distance between the positions.
    let ([[row, next_row], [column, next_column]], zero) = (pairs.counters, editor.constant(Const::Int(0)));
    let second_of = |editor: &mut Editor, row: Val, column: Val| {
        if !pairs.are_combinations {
            return column;
        }
        let after = editor.emit(Op::NextIteration, &[row]);
        editor.emit(Machine::Int(IntOp::Add), &[after, column])
    };
    let lengths = pools.map(|pool| editor.emit(Machine::Load(Slot::ListLength), &[pool]));
    let (second, found) = (second_of(editor, row, column), editor.func.new_block());
    editor.func.blocks[found].params.push(next_row);
    let own_column = editor.func.add_param(found, Repr::Int);
    let is_within = editor.emit(Machine::Compare(CompareOp::Lt), &[second, lengths[1]]);
    let wraps = editor.split(is_within, true);
    editor.jump(found, &[row, column]);
    editor.switch_to(wraps);
    let row = editor.emit(Op::NextIteration, &[row]);
    editor.jump(found, &[row, zero]);
    editor.switch_to(found);
    editor.push(Inst::new(Op::NextIteration, &[own_column], Some(next_column)));
    let positions = [next_row, second_of(editor, next_row, own_column)];
    let are_past = [0, 1].map(|at| editor.emit(Machine::Compare(CompareOp::Ge), &[positions[at], lengths[at]]));
    (editor.emit(Machine::Either, &are_past), positions)
}
