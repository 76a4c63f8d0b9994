//! Calls of the methods of built-in types: inline, or else with no search by name.

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use super::text::Anchor;
use crate::ssa::{Fact, Inst, Op, Repr, Val};

impl Specializer<'_> {
    /// A call with no keywords.
    pub(super) fn method_call(&mut self, inst: &Inst, name: Name) -> Option<Val> {
        let receiver = inst.args[0];
        let kind = self.speculated_types[receiver].receiver_kinds(name, self.tables) & self.kinds(receiver);
        if kind.may_be(Type::INSTANCE | Type::VARIANT) && !kind.may_be(Type::OTHER) {
            return None;
        }
        let inline = match (self.tables.method_intrinsic(name), kind, &inst.args[1..]) {
            (Some(Intrinsic::ListAppend), Type::DEQUE, [_]) => Some(self.shortcut(inst, Operation::Enqueue)),
            (Some(Intrinsic::PopLeft), Type::DEQUE, []) => Some(self.shortcut(inst, Operation::Dequeue)),
            (Some(Intrinsic::ListAppend), _, &[item]) => self.append(receiver, item),
            (Some(Intrinsic::ListPop), Type::LIST, []) if let Some(item) = self.pop(receiver) => Some(item),
            (Some(Intrinsic::ListPop), _, []) => Some(self.shortcut(inst, Operation::Pop)),
            (Some(Intrinsic::DictGet), Type::DICT | Type::MAPPING, [_] | [_, _])
                if let Some(value) = self.dict_get(inst) =>
            {
                Some(value)
            }
            (Some(Intrinsic::DictGet), _, [_] | [_, _]) => Some(self.shortcut(inst, Operation::DictGet)),
            (Some(Intrinsic::SetAdd), _, [_]) => Some(self.shortcut(inst, Operation::SetAdd)),
            (Some(Intrinsic::TestCharacter), Type::STR, []) => self.test_character(inst, name),
            (Some(Intrinsic::StartsWith), Type::STR, &[prefix]) => self.has_affix(receiver, prefix, Anchor::Start),
            (Some(Intrinsic::StartsWith), Type::STR, &[prefix, at]) if self.is_int_word(at) => {
                self.has_affix(receiver, prefix, Anchor::At(at))
            }
            (Some(Intrinsic::EndsWith), Type::STR, &[suffix]) => self.has_affix(receiver, suffix, Anchor::End),
            (Some(Intrinsic::ChangeCase(first)), Type::STR, []) => {
                let operands = [self.text(receiver), self.int(first.into())];
                Some(self.emit(Op::Runtime(Operation::ChangeCase, name.into()), &operands))
            }
            (Some(Intrinsic::Format), Type::STR, _) => self.format_method(inst),
            _ => None,
        };
        inline.or_else(|| self.listed_method(inst, name, kind))
    }

    /// Emits a method call as a dedicated runtime operation, which skips the lookup.
    fn shortcut(&mut self, inst: &Inst, operation: Operation) -> Val {
        let operands: Vec<Val> = inst.args.iter().map(|&arg| self.boxed(arg)).collect();
        self.emit_expecting(Op::runtime(operation), &operands, self.possible_storages(inst.args[0]))
    }

    /// Calls a method by its place in the table of its type.
    fn listed_method(&mut self, inst: &Inst, name: Name, kind: Type) -> Option<Val> {
        let fact = match kind {
            // Only the general call can hand a method over to Python.
            _ if self.tables.metadata.meets_python() => return None,
            Type::STR => Fact::TypeId(TypeId::STR),
            Type::LIST => self.any_list(),
            Type::DICT => Fact::TypeId(TypeId::DICT),
            Type::BYTES => Fact::TypeId(TypeId::BYTES),
            _ => return None,
        };
        let (number, table) =
            self.tables.catalogue.method_tables.iter().enumerate().find(|(_, it)| it.receiver == kind)?;
        let row = table.methods.iter().position(|method| method.name == self.tables.names.text(name))?;
        let (method, place) =
            (table.methods[row].descriptor.as_ref()?, Immediate::Number((number << u16::BITS | row) as u32));
        let is_plain =
            |&arg: &Val| self.kinds(arg) == Type::STR || self.kinds(arg) == Type::INT && self.fits_a_word(arg);
        let runs_no_user_code = kind == Type::STR
            && inst.args[1..].iter().all(is_plain)
            && method.is_side_effect_free()
            && !method.may_run_user_code(inst.args.iter().map(|_| Type::SCALAR), []);
        let mut operands = vec![self.having(inst.args[0], fact)];
        for &arg in &inst.args[1..] {
            let checked = match self.kinds(arg) {
                Type::STR if runs_no_user_code => self.text(arg),
                Type::INT if runs_no_user_code => self.convert(arg, Repr::Int),
                _ => self.held(arg),
            };
            operands.push(self.box_new(checked));
        }
        if !runs_no_user_code {
            return Some(self.emit(Op::Runtime(Operation::CallListedMethod, place), &operands));
        }
        let result = self.emit(Op::Runtime(Operation::CallTextMethod, place), &operands);
        Some(self.unboxed_if_expected(inst, result))
    }
}
