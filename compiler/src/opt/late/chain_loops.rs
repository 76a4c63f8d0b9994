//! Writes a chain of arithmetic on lists of floats as one loop, which `vectorise` then takes. The `fuse` pass runs it.
//!
//! If an operand has another type, or a stage might raise on some item, the loop is given up, and `MapChain` starts again.
//!
//! ```text
//! x.[* y].[/ k]   becomes   for i in range(len(x)) { if k == 0 { <give up> }; results.append(x[i] * y[i] / k) }
//! ```

use catnipc_abi::layout::{TypeId, class};
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::parallel::broadcast::Stage;
use catnipc_runtime::types::number;
use foldhash::HashMap;

use super::fuse::Chain;
use crate::ssa::{
    Block, Const, Editor, FloatOp, Function, Inst, IntOp, Machine, Op, Repr, Rewriter, Slot, Storage, Tables,
    Terminator, Val,
};

/// Takes the chains by their results.
pub(super) fn write(func: &mut Function, tables: &Tables, chains: HashMap<Val, Chain>) {
    Editor::rewrite(func, &mut Loops { tables, chains });
}

struct Loops<'a> {
    tables: &'a Tables,
    chains: HashMap<Val, Chain>,
}

impl Loops<'_> {
    fn constant(&self, editor: &Editor, operand: Val) -> Option<f64> {
        number::to_f64(&self.tables.scalar(editor.func.as_constant(operand)?)?).ok()
    }

    fn has_instructions(&self, editor: &Editor, plan: &[Stage], operands: &[Val]) -> bool {
        let mut latest = None;
        let mut operands = operands.iter();
        plan.iter().all(|&stage| {
            let exponent = latest.take().and_then(|&operand| self.constant(editor, operand));
            match stage {
                Stage::Operand => latest = operands.next(),
                Stage::Binary(BinaryOp::Pow) => return matches!(exponent, Some(2.0 | 0.5)),
                Stage::Binary(op) => return FloatOp::of(op).is_some(),
                Stage::Unary(UnaryOp::Neg | UnaryOp::Abs) | Stage::Sqrt => {}
                _ => return false,
            }
            true
        })
    }
}

impl Rewriter for Loops<'_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let (chain, given) = (self.chains.get(&inst.result?)?, &inst.args[1..]);
        self.has_instructions(editor, &chain.plan, given).then_some(())?;
        let (given_up, done) = (editor.func.new_block(), editor.join(Repr::Boxed));
        let mut writer = Writer { editor, given_up, length: None };
        let stages_taking = chain.plan.windows(2).filter(|pair| pair[0] == Stage::Operand).map(|pair| pair[1]);
        let operand = |((&value, &(_, is_list)), next): ((&Val, &(Val, bool)), Stage)| match self
            .constant(writer.editor, value)
        {
            _ if is_list => writer.list(value),
            _ if next == Stage::Sqrt => Operand::One(value),
            Some(x) => Operand::One(writer.float(x)),
            None => writer.number(value),
        };
        let operands = Vec::from_iter(given.iter().zip(&chain.operands).zip(stages_taking).map(operand));
        let results = writer.each_item(&chain.plan, &operands, given[0]);
        editor.jump(done, &[results]);
        editor.switch_to(given_up);
        let results = editor.emit(inst.op, &inst.args);
        editor.jump(done, &[results]);
        Some(editor.switch_to(done)[0])
    }
}

#[derive(Clone, Copy)]
enum Operand {
    One(Val),
    /// A list, and the address of its items.
    Each(Val, Val),
}

struct Writer<'e, 'f> {
    editor: &'e mut Editor<'f>,
    given_up: Block,
    /// That of the first list.
    length: Option<Val>,
}

impl Writer<'_, '_> {
    fn float(&mut self, x: f64) -> Val {
        self.editor.constant(Const::Float(x.to_bits()))
    }

    fn require(&mut self, test: impl Into<Op>, args: &[Val]) {
        let (holds, next) = (self.editor.emit(test, args), self.editor.func.new_block());
        let (then, otherwise) = (next.into(), self.given_up.into());
        self.editor.terminate(Terminator::Branch { condition: holds, then, otherwise });
        self.editor.switch_to(next);
    }

    fn compare(&mut self, x: Val, op: CompareOp, limit: f64) {
        let limit = self.float(limit);
        self.require(Machine::Compare(op), &[x, limit]);
    }

    fn list(&mut self, list: Val) -> Operand {
        self.require(Op::HasTypeId(TypeId::LIST_FLOAT), &[list]);
        let length = self.editor.emit(Machine::Load(Slot::ListLength), &[list]);
        match self.length {
            Some(first) => self.require(Machine::Compare(CompareOp::Eq), &[length, first]),
            None => self.length = Some(length),
        }
        Operand::Each(list, self.editor.emit(Machine::Load(Slot::ListData), &[list]))
    }

    fn number(&mut self, value: Val) -> Operand {
        let boxed =
            self.editor.definition(value).filter(|(op, _)| matches!(op, Op::Box | Op::Machine(Machine::BoxSmall)));
        Operand::One(match boxed.map(|(_, args)| (args[0], self.editor.func.repr(args[0]))) {
            Some((x, Repr::Float)) => x,
            Some((n, Repr::Int)) => self.editor.emit(Machine::IntToFloat, &[n]),
            _ => {
                let floats = self.editor.constant(Const::Int(class::of_scalars(Type::FLOAT) as i64));
                self.require(Machine::HasClass, &[value, floats]);
                self.editor.emit(Machine::Unbox(Repr::Float), &[value])
            }
        })
    }

    /// Writes the loop, and returns the list of its results.
    fn each_item(&mut self, plan: &[Stage], operands: &[Operand], target: Val) -> Val {
        let results = self.editor.emit(Op::Runtime(Operation::MakeListOf, TypeId::LIST_FLOAT.into()), &[target]);
        let (header, [zero, one]) = (self.editor.join(Repr::Int), [0, 1].map(|n| self.editor.constant(Const::Int(n))));
        self.editor.jump(header, &[zero]);
        let (index, length) = (self.editor.switch_to(header)[0], self.length.expect("the target is a list"));
        let goes_on = self.editor.emit(Machine::Compare(CompareOp::Lt), &[index, length]);
        let after = self.editor.split(goes_on, true);
        let (mut stack, mut operands) = (Vec::new(), operands.iter());
        for &stage in plan {
            let result = match (stage == Stage::Operand).then(|| operands.next()).flatten() {
                Some(&Operand::One(value)) => value,
                Some(&Operand::Each(list, data)) => {
                    self.editor.emit(Machine::LoadItem(Storage::Floats), &[list, data, index])
                }
                None => {
                    let taken = stack.split_off(stack.len() - if let Stage::Unary(_) = stage { 1 } else { 2 });
                    self.stage(stage, &taken)
                }
            };
            stack.push(result);
        }
        self.editor.emit(Machine::Append(Storage::Floats), &[results, stack[0]]);
        let next = self.editor.emit(Machine::Int(IntOp::Add), &[index, one]);
        self.editor.jump(header, &[next]);
        self.editor.switch_to(after);
        results
    }

    /// A stage on one item, with its operand.
    fn stage(&mut self, stage: Stage, args: &[Val]) -> Val {
        let x = args[0];
        match stage {
            Stage::Unary(op) => self.apply(if op == UnaryOp::Neg { FloatOp::Neg } else { FloatOp::Abs }, args),
            Stage::Binary(op) if let Some(op) = FloatOp::of(op) => {
                if op == FloatOp::Div {
                    self.compare(args[1], CompareOp::Ne, 0.0);
                }
                self.apply(op, args)
            }
            Stage::Binary(_) if args[1] == self.float(2.0) => {
                let square = self.apply(FloatOp::Mul, &[x, x]);
                self.compare(square, CompareOp::Lt, f64::INFINITY);
                square
            }
            _ => {
                self.compare(x, CompareOp::Ge, 0.0);
                let (root, zero) = (self.apply(FloatOp::Sqrt, &[x]), self.float(0.0));
                // A power of a negative zero has no sign.
                if stage == Stage::Sqrt { root } else { self.apply(FloatOp::Add, &[root, zero]) }
            }
        }
    }

    fn apply(&mut self, op: FloatOp, args: &[Val]) -> Val {
        self.editor.emit(Machine::Float(op), args)
    }
}
