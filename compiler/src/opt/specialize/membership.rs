//! `in`, on a literal, a string, a dict or a set.

use catnipc_abi::metadata::Constant;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::types::dict::direct::ABSENT;

use super::Specializer;
use crate::ssa::{Const, Machine, Repr, Table, Val};

/// A literal with more members than this is searched as a set.
const MOST_COMPARISONS: usize = 6;

impl Specializer<'_> {
    /// Returns whether `container` has `item`, as an unboxed bool.
    pub(super) fn membership(&mut self, [item, container]: [Val; 2]) -> Option<Val> {
        if let Some(found) = self.literal_members(container).and_then(|members| self.is_among(item, &members)) {
            return Some(found);
        }
        if let Some(found) = self.tuple_literal(container).and_then(|members| self.equals_any(item, members)) {
            return Some(found);
        }
        let kind = self.container_kind(container);
        if kind == Type::STR && self.kinds(item) - Type::NONE == Type::STR {
            // The answers for the ASCII characters are known only for a constant.
            let ascii = self.constant_text(container)?.bytes().filter(u8::is_ascii);
            let answers = ascii.fold(0_u128, |answers, code| answers | 1 << code);
            let operands =
                [self.text(item), self.int(answers as i64), self.int((answers >> 64) as i64), self.boxed(container)];
            return Some(self.run(Operation::ContainsText, &operands));
        }
        let [_, place] =
            self.locate(Table::of(if kind == Type::MAPPING { Type::DICT } else { kind })?, container, item)?;
        self.guard_int(place, CompareOp::Ge, ABSENT);
        Some(self.compare_int(CompareOp::Ne, place, ABSENT))
    }

    /// The members of a tuple or a set that is written out, if all are constants.
    fn literal_members(&mut self, container: Val) -> Option<Vec<Const>> {
        if let Some(members) = self.tuple_literal(container) {
            return members.iter().map(|&member| self.source.as_constant(member)).collect();
        }
        let members = match self.tables.heap_constant(self.source.as_constant(container)?)? {
            Constant::Members(members) => members.clone(),
            Constant::Ints(members) => members.iter().map(|&n| Constant::int(&n.into())).collect(),
            _ => return None,
        };
        members
            .iter()
            .map(|member| self.tables.of_scalar(&catnipc_runtime::protocol::constant::to_value(member)))
            .collect()
    }

    fn is_among(&mut self, item: Val, members: &[Const]) -> Option<Val> {
        let (kinds, unique) = (self.kinds(item), Type::NONE | Type::VARIANT);
        let listed =
            members.iter().map(|&member| self.tables.type_of(member)).fold(Type::NOTHING, |all, kind| all | kind);
        let answers: Vec<Val> = if listed.is(unique) && members.len() <= 2 * MOST_COMPARISONS {
            let item = self.without_equality(item)?;
            let same = |&member| {
                let member = self.b.constant(member);
                self.run(Operation::Same, &[item, member])
            };
            members.iter().map(same).collect()
        } else if members.len() > MOST_COMPARISONS && kinds.is(Type::INT | Type::STR) {
            let set = self.tables.members(members)?;
            let operands = [self.b.constant(set), self.boxed(item)];
            let place = self.run(Operation::Locate, &operands);
            self.guard_int(place, CompareOp::Ge, ABSENT);
            vec![self.compare_int(CompareOp::Ne, place, ABSENT)]
        } else if listed == Type::STR && kinds == Type::STR {
            let item = self.text(item);
            let same = |&member| {
                let member = self.b.constant(member);
                self.emit(Machine::SameText, &[item, member])
            };
            members.iter().map(same).collect()
        } else if listed == Type::INT && kinds == Type::INT && self.fits_a_word(item) {
            let members: Vec<i64> =
                members.iter().map(|&member| self.tables.scalar(member)?.as_int()).collect::<Option<_>>()?;
            let n = self.convert(item, Repr::Int);
            members.into_iter().map(|member| self.compare_int(CompareOp::Eq, n, member)).collect()
        } else {
            return None;
        };
        answers.into_iter().reduce(|any, next| self.emit(Machine::Either, &[any, next]))
    }

    /// Compares `item` with each of a few members that are not all constants.
    fn equals_any(&mut self, item: Val, members: &[Val]) -> Option<Val> {
        let operands = || members.iter().copied().chain([item]);
        (1..=MOST_COMPARISONS).contains(&members.len()).then_some(())?;
        let answers: Vec<Val> = if operands().all(|operand| self.is_int_word(operand)) {
            let n = self.convert(item, Repr::Int);
            let equal = |&member| {
                let member = self.convert(member, Repr::Int);
                self.emit(Machine::Compare(CompareOp::Eq), &[n, member])
            };
            members.iter().map(equal).collect()
        } else if operands().all(|operand| self.kinds(operand) == Type::STR) {
            let item = self.text(item);
            let same = |&member| {
                let member = self.text(member);
                self.emit(Machine::SameText, &[item, member])
            };
            members.iter().map(same).collect()
        } else {
            return None;
        };
        answers.into_iter().reduce(|any, next| self.emit(Machine::Either, &[any, next]))
    }
}
