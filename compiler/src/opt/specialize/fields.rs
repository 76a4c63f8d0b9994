//! Direct access to the fields of structs. Only guarded code uses it.

use catnipc_abi::ids::CheckId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::Reads;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::shape::Field;
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use crate::analysis::facts::Owner;
use crate::analysis::speculate::Speculated;
use crate::ssa::{Fact, Inst, Machine, Op, Repr, Slot, Val};

#[derive(PartialEq)]
pub(super) struct FieldCheck {
    pub(super) check: CheckId,
    /// The struct's type id and the field's position, which the message of a failed check needs.
    only_type_id: Option<(TypeId, usize)>,
}

const NO_STRUCT: Fact = Fact::Outside(TypeId::INSTANCE, TypeId::LAST);
/// How many fields are tested to spare one copy, or one comparison by the runtime.
const MOST_TESTED_FIELDS: usize = 8;

impl Specializer<'_> {
    /// Guards that the argument of a callback needs no private copy, if that is expected, and returns it.
    pub(super) fn without_copy(&mut self, inst: &Inst) -> Option<Val> {
        let (value, speculated) = (inst.args[0], &self.speculated_types[inst.args[0]]);
        if speculated.repr() != Repr::Boxed {
            return Some(self.convert(value, speculated.repr()));
        }
        if !self.kinds(value).may_be(Type::INSTANCE | Type::OTHER) {
            return Some(self.having(value, NO_STRUCT));
        }
        let Op::Runtime(Operation::CopyFor, Immediate::Function(function)) = inst.op else { return None };
        let reads = self.tables.metadata.functions[function].reads(self.constant_int(inst.args[1])? as usize)?.clone();
        let mut tests = Vec::new();
        self.plan_tests(speculated, &reads, None, &mut tests)?;
        let (root, mut values) = (self.boxed(value), Vec::new());
        for (field, fact) in tests {
            let tested = field.map_or(root, |(holder, slot)| self.emit(Machine::Load(slot), &[values[holder]]));
            self.checked(Machine::Require(fact), &[tested]);
            values.push(tested);
        }
        Some(root)
    }

    /// Lists the guards on a value and on what its loaded fields lead to. Each is on a field of an earlier one's value.
    fn plan_tests(
        &self,
        value: &Speculated,
        reads: &Reads,
        field: Option<(usize, Slot)>,
        tests: &mut Vec<(Option<(usize, Slot)>, Fact)>,
    ) -> Option<()> {
        (tests.len() < MOST_TESTED_FIELDS).then_some(())?;
        if !value.kinds.may_be(Type::INSTANCE | Type::OTHER) {
            tests.push((field, NO_STRUCT));
            return Some(());
        }
        let is_exposed = matches!(field, Some((_, Slot::Field { name, .. })) if reads.exposed.contains(&name));
        let (type_id, holder) =
            (value.only_type_id().filter(|_| value.kinds == Type::INSTANCE && !is_exposed)?, tests.len());
        tests.push((field, Fact::TypeId(type_id)));
        for (name, slot) in reads.loaded.iter().filter_map(|&name| Some((name, self.facts.field(type_id, name)?))) {
            self.plan_tests(&self.speculation.field(type_id, name), reads, Some((holder, slot)), tests)?;
        }
        Some(())
    }

    /// `==` on two instances of a struct that does not overload it, and whose fields are numbers, strings and variants.
    pub(super) fn same_fields(&mut self, operands: [Val; 2]) -> Option<Val> {
        let [type_id, other] =
            operands.map(|it| self.speculated_types[it].only_type_id().filter(|_| self.kinds(it) == Type::INSTANCE));
        let type_id = type_id.filter(|_| type_id == other)?;
        let shape = self.facts.shape(Owner::TypeId(type_id))?;
        let overloads = |op: CompareOp| self.tables.names.find(op.method_name()?).and_then(|name| shape.method(name));
        let plan = |field: &Field| {
            let speculated = self.speculation.field(type_id, field.name);
            let is_plain = speculated.repr() != Repr::Boxed || [Type::STR, Type::VARIANT].contains(&speculated.kinds);
            is_plain.then_some((self.facts.field(type_id, field.name)?, speculated.repr(), speculated.kinds))
        };
        let fits =
            shape.fields.len() <= MOST_TESTED_FIELDS && overloads(CompareOp::Eq).or(overloads(CompareOp::Ne)).is_none();
        let fields = shape.fields.iter().map(plan).collect::<Option<Vec<_>>>().filter(|_| fits)?;
        let instances = operands.map(|operand| self.having(operand, Fact::TypeId(type_id)));
        let answers = Vec::from_iter(fields.into_iter().map(|(slot, repr, kinds)| {
            let values = instances.map(|instance| self.emit(Machine::Load(slot), &[instance]));
            let (test, comparison) = match kinds {
                Type::STR => (Machine::Require(Fact::TypeId(TypeId::STR)), Machine::SameText.into()),
                Type::VARIANT => (Machine::Require(Fact::Unique), Op::runtime(Operation::Same)),
                Type::BOOL => (Machine::Unbox(repr), Op::runtime(Operation::Same)),
                _ => {
                    let numbers = values.map(|value| self.checked(Machine::Unbox(repr), &[value]));
                    return self.emit(Machine::Compare(CompareOp::Eq), &numbers);
                }
            };
            values.iter().for_each(|&value| _ = self.checked(test, &[value]));
            self.emit(comparison, &values)
        }));
        answers.into_iter().reduce(|all, next| self.emit(Machine::Both, &[all, next]))
    }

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
