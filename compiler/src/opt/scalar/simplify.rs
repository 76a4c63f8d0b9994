//! Reads the parts of a tuple, struct or closure from the instruction that built it, and drops checks that types have
//! proved.
//!
//! Each rule looks at one instruction and at the definition of its first operand. An object that is then unused is
//! removed by CFG simplification.
//!
//! ```text
//! v3 = MakeTuple v1, v2; v4 = TupleItem[0] v3; return v4   becomes   return v1
//! ```

use catnipc_abi::ids::CheckId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;

use crate::analysis::facts::Owner;
use crate::analysis::types::Types;
use crate::opt::Context;
use crate::ssa::{Const, Editor, Function, Inst, Machine, Op, Rewriter, Slot, Terminator, Val};

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    Editor::rewrite(func, &mut Simplifier { types: context.types(func), context })
}

struct Simplifier<'a, 'c> {
    context: &'a Context<'c>,
    types: Types,
}

impl Simplifier<'_, '_> {
    fn passing(&self, value: Val, check: CheckId) -> Option<Val> {
        self.types
            .get(value)
            .is(Type::accepted_by(&self.context.tables.metadata.checks[check].annotation))
            .then_some(value)
    }
}

fn are_constants(editor: &Editor, values: &[Val]) -> bool {
    values.iter().all(|&value| editor.func.as_constant(value).is_some())
}

impl Rewriter for Simplifier<'_, '_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        use Operation as O;
        let first = *inst.args.first()?;
        let kind = self.types.get(first);
        let index = |at: usize| {
            usize::try_from(self.context.tables.scalar(editor.func.as_constant(inst.args[at])?)?.as_int()?).ok()
        };
        match (inst.op, editor.definition(first)) {
            (Op::Not, Some((Op::Not, &[unboxed]))) => Some(unboxed),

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

            (Op::Runtime(O::PrivateCopy, _), _) => (!kind.may_be(Type::INSTANCE)).then_some(first),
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
