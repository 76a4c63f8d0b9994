//! Comparisons and truth, as unboxed bools.

use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use super::numbers::EXACT_FLOAT_LIMIT;
use crate::analysis::facts::Owner;
use crate::ssa::{Fact, Inst, Machine, Op, Repr, Val};

/// Each one takes a guard of its own.
const MOST_PLAIN_STRUCTS: usize = 4;

impl Specializer<'_> {
    pub(super) fn comparison(&mut self, inst: &Inst, op: CompareOp) -> Option<Val> {
        let operands = [inst.args[0], inst.args[1]];
        let is_equality = op <= CompareOp::Ne;
        let kinds = if is_equality { operands.map(|operand| self.kinds(operand)) } else { self.operand_kinds(inst) };
        let both = |test: fn(&Self, Val, Type) -> bool| {
            op <= CompareOp::Ge && test(self, operands[0], kinds[0]) && test(self, operands[1], kinds[1])
        };
        if both(Self::is_word) {
            let words = operands.map(|operand| self.unboxed_int(operand));
            return Some(self.emit(Machine::Compare(op), &words));
        }
        let is_exact = |at: usize| {
            kinds[at] == Type::FLOAT
                || self.constant_int(operands[at]).is_some_and(|n| n.unsigned_abs() <= EXACT_FLOAT_LIMIT as u64)
        };
        if both(Self::can_be_float)
            && kinds.iter().any(|each| each.may_be(Type::FLOAT))
            && (self.is_guarded() || is_exact(0) && is_exact(1))
        {
            let floats = [0, 1].map(|at| self.floating(operands[at], kinds[at], true));
            return Some(self.emit(Machine::Compare(op), &floats));
        }
        if op <= CompareOp::Ge && self.is_guarded() && kinds == [Type::STR; 2] {
            return Some(self.compare_texts(inst, op));
        }
        if op <= CompareOp::Ge
            && self.is_guarded()
            && kinds == [Type::TUPLE; 2]
            && let Some(holds) = self.compare_tuples(op, operands)
        {
            return Some(holds);
        }
        if op <= CompareOp::Ge
            && kinds == [Type::INT; 2]
            && let Some(holds) = self.compare_unsigned(op, operands)
        {
            return Some(holds);
        }
        if matches!(op, CompareOp::In | CompareOp::NotIn)
            && self.is_guarded()
            && let Some(found) = self.membership(operands)
        {
            return Some(if op == CompareOp::In { found } else { self.emit(Op::Not, &[found]) });
        }
        let [left, right] = operands;
        if is_equality
            && self.is_guarded()
            && let Some(equal) = self
                .identity(operands)
                .or_else(|| self.same_fields(operands))
                .or_else(|| self.is_text(left, right))
                .or_else(|| self.is_text(right, left))
        {
            return Some(if op == CompareOp::Eq { equal } else { self.emit(Op::Not, &[equal]) });
        }
        // An overload may return any value, so a bool can stand for the result only if nothing but its truth is used.
        let result = inst.result?;
        let is_overloaded = CompareOp::ALL.iter().any(|op| self.tables.may_overload(*op));
        if self.types.get(result) != Type::BOOL
            && (is_overloaded || !self.is_guarded())
            && !self.is_only_tested(inst, result)
        {
            return None;
        }
        self.note_dispatch(inst);
        let (boxed, expects) = (operands.map(|operand| self.boxed(operand)), self.expected_of(inst));
        if op == CompareOp::In || op == CompareOp::NotIn && !self.tables.overloaded_comparisons.contains(&op) {
            let contains = self.emit(Op::runtime(Operation::Contains), &boxed);
            return Some(if op == CompareOp::In { contains } else { self.emit(Op::Not, &[contains]) });
        }
        let is_identity = is_equality && self.compared_with_unique(operands).is_some();
        let expects = if is_identity { Type::NONE } else { expects };
        Some(self.emit_expecting(Machine::Test(op).into(), &boxed, expects))
    }

    /// Compares tuples of integers and strings.
    fn compare_tuples(&mut self, op: CompareOp, operands: [Val; 2]) -> Option<Val> {
        if let [Some(left), Some(right)] = operands.map(|operand| self.tuple_literal(operand))
            && left.len() == right.len()
            && left.iter().chain(right).all(|&item| self.is_int_word(item))
        {
            let pairs =
                Vec::from_iter(left.iter().zip(right).map(|(&a, &b)| [a, b].map(|it| self.convert(it, Repr::Int))));
            let (last, earlier) = pairs.split_last()?;
            let mut holds = self.emit(Machine::Compare(op), last);
            // The first pair that differs decides.
            for pair in earlier.iter().rev() {
                let [is_equal, decided] = [CompareOp::Eq, op].map(|op| self.emit(Machine::Compare(op), pair));
                holds = self.emit(Machine::Select(Repr::Bool), &[is_equal, holds, decided]);
            }
            return Some(holds);
        }
        let is_plain = |&tuple: &Val| {
            let speculated = &self.speculated_types[tuple];
            let mut items = self.speculation.items_of(speculated, Type::TUPLE);
            !speculated.hides_objects()
                && items.all(|it| it.kinds == Type::INT && !it.is_big() || it.kinds == Type::STR)
        };
        let tuples = operands.iter().all(is_plain).then(|| operands.map(|tuple| self.boxed(tuple)))?;
        let order = self.run(Operation::OrderTuples, &tuples);
        self.guard_int(order, CompareOp::Le, 1);
        Some(self.compare_int(op, order, 0))
    }

    /// Turns `==` into `is` if one operand is `None` or a variant, and the other one has no say.
    fn identity(&mut self, [left, right]: [Val; 2]) -> Option<Val> {
        let unique = Type::NONE | Type::VARIANT;
        let sides = [[right, left], [left, right]].into_iter();
        let [value, other] = (sides.clone().find(|&[value, _]| self.types.get(value).is(unique)))
            .or_else(|| sides.clone().find(|&[value, _]| (self.kinds(value) - Type::UNSET).is(unique)))
            .filter(|_| self.is_guarded())?;
        let other = self.without_equality(other)?;
        let value = if self.types.get(value).is(unique) { self.boxed(value) } else { self.having(value, Fact::Unique) };
        Some(self.run(Operation::Same, &[value, other]))
    }

    /// Guards that a value does not overload `==` or `!=`, unless it is expected to, and returns it boxed.
    pub(super) fn without_equality(&mut self, value: Val) -> Option<Val> {
        let plain = Type::SCALAR | Type::LIST | Type::VARIANT | Type::CLOSURE | Type::UNSET;
        let (proved, speculated, mut refused) = (self.types.get(value), &self.speculated_types[value], Vec::new());
        if self.tables.metadata.meets_python() && !proved.is(plain | Type::INSTANCE) {
            self.kinds(value).is(plain | Type::INSTANCE).then(|| refused.push((TypeId::OBJECT, TypeId::OBJECT)))?;
        }
        if self.tables.overloaded_comparisons.iter().any(|&op| op <= CompareOp::Ne)
            && proved.may_be(Type::INSTANCE | Type::OTHER)
        {
            // Only the structs that the value is expected to be are let through.
            let names = [CompareOp::Eq, CompareOp::Ne].map(|op| self.tables.names.find(op.method_name()?));
            let overloads = |owner| names.iter().flatten().any(|&name| self.facts.owners_of(name).contains(&owner));
            let variant_overloads = || {
                names
                    .iter()
                    .flatten()
                    .flat_map(|&name| self.facts.owners_of(name))
                    .any(|it| matches!(it, Owner::Variant(_)))
            };
            let type_ids = Vec::from_iter(speculated.type_ids());
            let is_plain = |&type_id: &TypeId| !overloads(Owner::TypeId(type_id)) && !variant_overloads();
            (!speculated.hides_objects() && type_ids.len() <= MOST_PLAIN_STRUCTS && type_ids.iter().all(is_plain))
                .then_some(())?;
            let starts = [TypeId::INSTANCE].into_iter().chain(type_ids.iter().map(|type_id| type_id.plus(1)));
            let ends = type_ids.iter().map(|type_id| TypeId::from_u16(type_id.as_u16() - 1)).chain([TypeId::LAST]);
            refused.extend(starts.zip(ends).filter(|(first, last)| first <= last));
        }
        for (first, last) in refused {
            self.having(value, Fact::Outside(first, last));
        }
        Some(self.boxed(value))
    }

    /// If one operand is `None` or a variant, which no struct of the program can equal, returns the other.
    fn compared_with_unique(&self, [left, right]: [Val; 2]) -> Option<Val> {
        let is_unique = |operand| self.types.get(operand).is(Type::NONE | Type::VARIANT);
        if !self.is_guarded() || self.tables.overloaded_comparisons.iter().any(|&op| op <= CompareOp::Ne) {
            return None;
        }
        if is_unique(right) { Some(left) } else { is_unique(left).then_some(right) }
    }

    fn is_only_tested(&self, inst: &Inst, result: Val) -> bool {
        self.uses[result] == 1
            && self.next_after(inst).is_some_and(|user| {
                matches!(user.op, Op::Runtime(Operation::Truth | Operation::TryTruth, _)) && user.args[0] == result
            })
    }

    pub(super) fn truth(&mut self, value: Val) -> Option<Val> {
        match self.kinds(value) {
            Type::BOOL => Some(self.convert(value, Repr::Bool)),
            Type::FLOAT => {
                let operands = [self.convert(value, Repr::Float), self.float(0.0)];
                Some(self.emit(Machine::Compare(CompareOp::Ne), &operands))
            }
            kinds => {
                let n = if self.is_word(value, kinds) { self.unboxed_int(value) } else { self.length(value, kinds)? };
                Some(self.compare_int(CompareOp::Ne, n, 0))
            }
        }
    }
}
