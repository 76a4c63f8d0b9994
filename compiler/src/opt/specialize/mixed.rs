//! A number that is sometimes an integer and sometimes a float, as after `total = 0`, is worked on as
//! a float, with a bool that tells which it is.

use catnipc_abi::layout;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;

use super::Specializer;
use crate::ssa::{Const, FloatOp, Machine, Repr, Val};

impl Specializer<'_> {
    pub(super) fn is_mixed(&self, kinds: Type) -> bool {
        self.is_guarded() && kinds == Type::INT | Type::FLOAT
    }

    /// The unboxed float of a number, exactly, and whether the number is an integer.
    pub(super) fn mixed(&mut self, value: Val, kinds: Type) -> [Val; 2] {
        let x = self.floating(value, kinds, true);
        if !self.is_mixed(kinds) {
            return [x, self.b.constant(Const::Bool(kinds != Type::FLOAT))];
        }
        let boxed = self.boxed(value);
        [x, self.emit(Machine::IsSmallInt, &[boxed])]
    }

    pub(super) fn on_mixed(&mut self, op: FloatOp, [x, is_int]: [Val; 2], [y, other_is_int]: [Val; 2]) -> Val {
        let are_ints = self.emit(Machine::Both, &[is_int, other_is_int]);
        let result = self.checked(Machine::Mixed(op), &[x, y, are_ints]);
        self.emit(Machine::BoxMixed, &[result, are_ints])
    }

    /// `min` or `max` of two numbers that are not both integers.
    pub(super) fn extreme(&mut self, beats: CompareOp, operands: [Val; 2], kinds: [Type; 2]) -> Val {
        let [[x, is_int], [y, other_is_int]] = [0, 1].map(|at| self.mixed(operands[at], kinds[at]));
        let is_second = self.emit(Machine::Compare(beats), &[y, x]);
        let chosen = self.emit(Machine::Select(Repr::Float), &[is_second, y, x]);
        if kinds == [Type::FLOAT; 2] {
            return chosen;
        }
        let (is_int, one) =
            (self.emit(Machine::Select(Repr::Bool), &[is_second, other_is_int, is_int]), self.float(1.0));
        let is_small = |at: usize| {
            kinds[at].may_be(Type::FLOAT) || self.constant_int(operands[at]).and_then(layout::small_int).is_some()
        };
        if is_small(0) && is_small(1) {
            return self.emit(Machine::BoxMixed, &[chosen, is_int]);
        }
        // The product tests that an integer is small.
        self.on_mixed(FloatOp::Mul, [chosen, is_int], [one, is_int])
    }
}
