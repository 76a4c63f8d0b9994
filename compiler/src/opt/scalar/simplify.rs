//! Reads the parts of a tuple, struct or closure from the instruction that built it, and drops checks that types have
//! proved.
//!
//! Each rule looks at one instruction and at the definition of its first operand. An object that is then unused is
//! removed by CFG simplification.
//!
//! ```text
//! v3 = MakeTuple v1, v2; v4 = TupleItem[0] v3; return v4   becomes   return v1
//! ```

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::ids::{CallShapeId, CheckId};
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::types::number::parse_float;
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::analysis::facts::Owner;
use crate::analysis::types::Types;
use crate::opt::Context;
use crate::ssa::{Const, Editor, Function, Inst, Machine, Op, Rewriter, Slot, Terminator, Val};

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let (uses, mut searched) = (func.use_counts(), EntitySet::new());
    searched.extend(func.insts().filter(|inst| is_search(inst.op) && uses[inst.args[1]] == 1).map(|inst| inst.args[1]));
    Editor::rewrite(func, &mut Simplifier { types: context.types(func), uses, searched, context })
}

fn is_search(op: Op) -> bool {
    matches!(op, Op::Runtime(Operation::Compare, Immediate::Compare(CompareOp::In | CompareOp::NotIn)))
}

struct Simplifier<'a, 'c> {
    context: &'a mut Context<'c>,
    types: Types,
    uses: SecondaryMap<Val, u32>,
    /// The values whose only use is as the right operand of `in`.
    searched: EntitySet<Val>,
}

impl Simplifier<'_, '_> {
    fn passing(&self, value: Val, check: CheckId) -> Option<Val> {
        self.types
            .get(value)
            .is(Type::accepted_by(&self.context.tables.metadata.checks[check].annotation))
            .then_some(value)
    }

    /// The value of a call such as `float("inf")`.
    fn float_of_constant(&self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let (Op::Runtime(Operation::Call, Immediate::Shape(CallShapeId::POSITIONAL)), &[callee, text]) =
            (inst.op, &inst.args[..])
        else {
            return None;
        };
        let tables = &self.context.tables;
        tables.intrinsic(editor.func.as_constant(callee)?).filter(|&it| it == Intrinsic::Float)?;
        let number = parse_float(tables.text(editor.func.as_constant(text)?)?)?;
        Some(editor.constant(Const::boxed_float(number)))
    }

    /// Returns what `in` can search in place of the list or the set that `inst` makes only for it.
    fn cheaper_to_search(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        use Operation as O;
        match (inst.op, editor.definition(*inst.args.first()?)) {
            (Op::Runtime(O::MakeList, _), _) => Some(editor.emit(Op::runtime(O::MakeTuple), &inst.args)),
            (Op::Runtime(O::CopyList, _), _) => Some(inst.args[0]),
            (Op::Runtime(O::CollectSet, _), Some((Op::Runtime(O::MakeList, _), items)))
                if self.uses[inst.args[0]] == 1 =>
            {
                let members = items.iter().map(|&item| editor.func.as_constant(item));
                let set = self.context.tables.members(&members.collect::<Option<Vec<_>>>()?)?;
                Some(editor.constant(set))
            }
            _ => None,
        }
    }
}

fn are_constants(editor: &Editor, values: &[Val]) -> bool {
    values.iter().all(|&value| editor.func.as_constant(value).is_some())
}

impl Rewriter for Simplifier<'_, '_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        use Operation as O;
        if let Some(number) = self.float_of_constant(editor, inst) {
            return Some(number);
        }
        if inst.result.is_some_and(|result| self.searched.contains(result))
            && let Some(cheaper) = self.cheaper_to_search(editor, inst)
        {
            return Some(cheaper);
        }
        let first = *inst.args.first()?;
        let kind = self.types.get(first);
        let index = |at: usize| {
            usize::try_from(self.context.tables.scalar(editor.func.as_constant(inst.args[at])?)?.as_int()?).ok()
        };
        match (inst.op, editor.definition(first)) {
            (Op::Not, Some((Op::Not, &[unboxed]))) => Some(unboxed),
            (Op::Machine(Machine::Narrow(_)), Some((Op::NewInstance(_), _))) => Some(first),
            (Op::HasTypeId(_), _) if kind.is(Type::NONE | Type::BOOL | Type::VARIANT) => {
                Some(editor.constant(Const::Bool(false)))
            }

            (Op::Runtime(O::CheckField, Immediate::TypeId(type_id)), _) => {
                self.passing(inst.args[1], self.context.facts.shape(Owner::TypeId(type_id))?.fields[index(0)?].check?)
            }

            (Op::Runtime(O::Hold | O::HoldUnlessJoined, _), _) if kind.is(Type::SCALAR | Type::UNSET) => {
                Some(editor.constant(Const::UNSET))
            }
            (Op::Runtime(O::Keep, _), _) if are_constants(editor, &inst.args) => Some(first),
            (Op::Runtime(O::Holding, _), _) if are_constants(editor, &inst.args[1..]) => {
                Some(editor.constant(Const::UNSET))
            }

            (Op::Runtime(O::PrivateCopy | O::CopyFor, _), _) => (!kind.may_be(Type::INSTANCE)).then_some(first),
            (
                Op::Runtime(O::Unpack | O::MatchItems, Immediate::Number(count)),
                Some((Op::Runtime(O::MakeTuple, _), items)),
            ) => (items.len() == count as usize).then_some(first),
            (
                Op::Runtime(O::Unpack | O::MatchItems, Immediate::Number(count)),
                Some((Op::Runtime(O::MakeList, _), items)),
            ) if items.len() == count as usize && editor.is_latest(first) => {
                let items = items.to_vec();
                Some(editor.emit(Op::runtime(O::MakeTuple), &items))
            }
            (Op::Runtime(O::TupleItem, Immediate::Number(at)), Some((Op::Runtime(O::MakeTuple, _), items))) => {
                items.get(at as usize).copied()
            }
            (Op::Runtime(O::GetItem, _), Some((Op::Runtime(O::MakeTuple, _), items))) => items.get(index(1)?).copied(),
            (
                Op::Machine(Machine::Load(Slot::Capture { index, fixed: true })),
                Some((Op::Runtime(O::MakeClosure, _), parts)),
            )
            | (Op::Machine(Machine::Load(Slot::Field { index, fixed: true, .. })), Some((Op::NewInstance(_), parts))) => {
                parts.get(usize::from(index)).copied()
            }
            (Op::HasTypeId(TypeId::CLOSURE), _) if kind == Type::CLOSURE || !kind.may_be(Type::CLOSURE) => {
                Some(editor.constant(Const::Bool(kind == Type::CLOSURE)))
            }
            (Op::Runtime(O::CollectSet, _), Some((Op::Runtime(O::MakeList, _), []))) if self.uses[first] == 1 => {
                Some(editor.emit(Op::runtime(O::MakeSet), &[]))
            }
            (Op::Runtime(O::ListExtend, _), _)
                if editor.definition(inst.args[1]) == Some((Op::runtime(O::MakeTuple), &[])) =>
            {
                Some(first)
            }
            (Op::HasTypeId(wanted), Some((Op::NewInstance(type_id), _))) => {
                Some(editor.constant(Const::Bool(type_id == wanted)))
            }
            (Op::IsClosureOf(wanted), Some((Op::Runtime(O::MakeClosure, Immediate::Function(function)), _))) => {
                Some(editor.constant(Const::Bool(function == wanted)))
            }
            (Op::IsClosureOf(wanted), _) => {
                let function = self.context.tables.function_of(editor.func.as_constant(first)?)?;
                Some(editor.constant(Const::Bool(function == wanted)))
            }
            _ => None,
        }
    }

    fn terminator(&mut self, editor: &mut Editor, terminator: &Terminator) -> Option<Terminator> {
        let Terminator::Branch { condition, then, otherwise } = terminator else { return None };
        let (Op::Not, &[condition]) = editor.definition(*condition)? else { return None };
        Some(Terminator::Branch { condition, then: otherwise.clone(), otherwise: then.clone() })
    }
}
