//! Makes a loop over a reversed list, tuple or string count down, so that it needs no iterator.
//!
//! For any other value than was expected, the source of the loop is an iterator as before, which ignores the position.
//!
//! ```text
//! LoopItem (LoopSource reversed(xs)), i   becomes   LoopItem (LoopSource xs), length - 1 - i
//! ```

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::ids::CallShapeId;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation as O;
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Facts;
use crate::analysis::speculate::{SpeculatedTypes, Speculation};
use crate::opt::calls::callback_loops::unexpectedly;
use crate::opt::each_function;
use crate::ssa::{Const, Editor, Function, Inst, IntOp, Machine, Op, Program, Repr, Rewriter, Tables, Val};

pub fn run(program: &mut Program, facts: &Facts, speculation: &Speculation) -> usize {
    let live = CallGraph::of(program).live;
    let rewrite = |id| {
        each_function::apply(program, facts, id, 2, |func, context| {
            let chosen = choose(func, context.tables, speculation.of_function(id));
            if chosen.is_empty() {
                0
            } else {
                Editor::rewrite(func, &mut Countdown { chosen, lengths: SecondaryMap::new() })
            }
        })
    };
    live.into_iter().map(rewrite).sum()
}

/// The calls of `reversed` on a sequence, whose only use is by the loop that the next instruction opens.
fn choose(func: &Function, tables: &Tables, types: &SpeculatedTypes) -> EntitySet<Val> {
    let (uses, mut chosen) = (func.use_counts(), EntitySet::new());
    for [call, opening] in func.blocks.values().flat_map(|data| data.insts.array_windows()) {
        if let (&[callee, items], Some(iterator), Some(source)) = (&call.args[..], call.result, opening.result)
            && call.op == Op::Runtime(O::Call, CallShapeId::POSITIONAL.into())
            && func.as_constant(callee).and_then(|it| tables.intrinsic(it)) == Some(Intrinsic::Reversed)
            && (opening.op, &opening.args[..], uses[iterator]) == (Op::runtime(O::LoopSource), &[iterator][..], 1)
            && [Type::LIST, Type::TUPLE, Type::STR].contains(&types[items].kinds)
        {
            let reads = func.insts().filter(|inst| inst.op == Op::runtime(O::LoopItem) && inst.args[0] == source);
            if reads.count() == uses[source] as usize {
                chosen.insert(iterator);
            }
        }
    }
    chosen
}

struct Countdown {
    chosen: EntitySet<Val>,
    /// By what stands in for the iterator, and by the source of the loop.
    lengths: SecondaryMap<Val, Option<Val>>,
}

impl Rewriter for Countdown {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        match inst.op {
            Op::Runtime(O::Call, _) if self.chosen.contains(inst.result?) => {
                let (length, zero) =
                    (editor.emit(Op::runtime(O::SequenceLength), &inst.args[1..]), editor.constant(Const::Int(0)));
                let (is_sequence, done) =
                    (editor.emit(Machine::Compare(CompareOp::Ge), &[length, zero]), editor.join(Repr::Boxed));
                let other = editor.split(is_sequence, true);
                editor.jump(done, &inst.args[1..]);
                unexpectedly(editor, other, inst.op, &inst.args, done);
                let iterable = editor.switch_to(done)[0];
                self.lengths[iterable] = Some(length);
                Some(iterable)
            }
            Op::Runtime(O::LoopSource, _) => {
                self.lengths[inst.result?] = self.lengths[inst.args[0]];
                None
            }
            Op::Runtime(O::LoopItem, _) => {
                let (length, taken) = (self.lengths[inst.args[0]]?, editor.emit(Op::NextIteration, &inst.args[1..]));
                let (position, most) =
                    (editor.emit(Machine::Int(IntOp::Sub), &[length, taken]), editor.constant(Const::Int(i64::MAX)));
                // The position before the first becomes one past any end.
                let position = editor.emit(Machine::Int(IntOp::And), &[position, most]);
                Some(editor.emit(inst.op, &[inst.args[0], position]))
            }
            _ => None,
        }
    }
}
