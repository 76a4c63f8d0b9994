//! Direct access to the fields of structs. Only guarded code uses it.

use catnipc_abi::ids::CheckId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use crate::analysis::facts::Owner;
use crate::ssa::{Fact, Inst, Machine, Op, Slot, Val};

#[derive(PartialEq)]
pub(super) struct FieldCheck {
    pub(super) check: CheckId,
    /// The struct's type id and the field's position, which the message of a failed check needs.
    only_type_id: Option<(TypeId, usize)>,
}

impl Specializer<'_> {
    pub(super) fn get_field(&mut self, inst: &Inst, name: Name) -> Option<Val> {
        let field = self.speculated_types[inst.args[0]].common_field(name, self.facts)?;
        let instance = self.having(inst.args[0], field.test);
        let value = self.emit(Machine::Load(field.slot), &[instance]);
        Some(self.unboxed_if_expected(inst, value))
    }

    /// Guards that a store to the field is allowed, and returns the instance, the field's slot and its annotation.
    pub(super) fn writable_field(&mut self, object: Val, name: Name) -> Option<(Val, Slot, Option<FieldCheck>)> {
        let field = self.speculated_types[object].common_field(name, self.facts)?;
        let check_in = |&type_id: &TypeId| {
            let shape = self.facts.shape(Owner::TypeId(type_id))?;
            let index = shape.field_index(name)?;
            Some(FieldCheck {
                check: shape.fields[index].check?,
                only_type_id: Some((type_id, index)).filter(|_| field.type_ids.len() == 1),
            })
        };
        let mut checks = field.type_ids.iter().map(check_in);
        let check = checks.next().filter(|first| checks.all(|other| other == *first))?;
        let instance = self.having(object, field.test);
        self.require_writable(instance);
        self.checked(Machine::Require(Fact::Unfrozen), &[instance]);
        Some((instance, field.slot, check))
    }

    pub(super) fn set_field(&mut self, object: Val, name: Name, value: Val) -> Option<Val> {
        let (instance, slot, check) = self.writable_field(object, name)?;
        let value = match check {
            None => self.held(value),
            Some(FieldCheck { check, only_type_id }) => self.check(value, check).or_else(|| {
                let (type_id, index) = only_type_id?;
                let operands = [self.int(index as i64), self.boxed(value)];
                Some(self.emit(Op::Runtime(Operation::CheckField, Immediate::TypeId(type_id)), &operands))
            })?,
        };
        let value = self.box_new(value);
        Some(self.emit(Machine::Store(slot), &[instance, value]))
    }
}
