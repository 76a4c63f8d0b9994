//! The speculated kinds of a numeric operand, and its conversion to an unboxed integer or float.

use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use crate::ssa::{Fact, Inst, IntOp, Machine, Op, Repr, Val};

/// Every integer of at most this size converts to a float exactly.
pub(super) const EXACT_FLOAT_LIMIT: i64 = 1 << f64::MANTISSA_DIGITS;

pub(super) fn binary_op(inst: &Inst) -> Option<BinaryOp> {
    if let Op::Runtime(Operation::Binary, Immediate::Binary(op)) = inst.op { Some(op) } else { None }
}

impl Specializer<'_> {
    /// The kinds of an operand, without those on which the operation would only raise.
    pub(super) fn numeric_kinds(&self, value: Val, admits_sequences: bool) -> Type {
        let (kinds, useless) =
            (self.kinds(value), Type::NONE | Type::UNSET | Type::VARIANT | Type::CLOSURE | Type::DICT);
        let useless = if admits_sequences { useless } else { useless | Type::STR | Type::LIST | Type::TUPLE };
        // Of all that a JSON value may be, a bool is the least likely to be calculated with.
        let useless = if (Type::INT | Type::FLOAT).is(kinds) { useless | Type::BOOL } else { useless };
        if self.is_guarded() && kinds.may_be(Type::NUMBER) { kinds - useless } else { kinds }
    }

    pub(super) fn operand_kinds(&self, inst: &Inst) -> [Type; 2] {
        let operands = [inst.args[0], inst.args[1]];
        let kinds = operands.map(|operand| self.kinds(operand));
        let admits_sequences = match binary_op(inst) {
            Some(BinaryOp::Mul) => !kinds.iter().all(|each| each.may_be(Type::FLOAT)),
            Some(BinaryOp::Mod) => true,
            Some(BinaryOp::Add) | None => !kinds.iter().any(|each| each.is(Type::NUMBER)),
            Some(_) => false,
        };
        let is_bitwise = binary_op(inst).is_some_and(|op| op >= BinaryOp::BitAnd);
        let without_floats = |kinds| if is_bitwise && self.is_mixed(kinds) { Type::INT } else { kinds };
        operands.map(|operand| without_floats(self.numeric_kinds(operand, admits_sequences)))
    }

    pub(super) fn is_word(&self, value: Val, kinds: Type) -> bool {
        kinds == Type::BOOL || kinds == Type::INT && self.fits_a_word(value)
    }

    /// An integer or a bool, as an unboxed integer.
    pub(super) fn unboxed_int(&mut self, value: Val) -> Val {
        if self.numeric_kinds(value, false) != Type::BOOL {
            return self.convert(value, Repr::Int);
        }
        let truth = self.convert(value, Repr::Bool);
        self.emit(Machine::BoolToInt, &[truth])
    }

    /// Whether a value can be converted to an unboxed integer, as an index must be.
    pub(super) fn fits_unboxed_int(&self, value: Val) -> bool {
        let kinds = self.numeric_kinds(value, false);
        // A float in its place would only raise.
        self.is_word(value, if self.is_mixed(kinds) { Type::INT } else { kinds })
    }

    pub(super) fn can_be_float(&self, value: Val, kinds: Type) -> bool {
        kinds == Type::FLOAT || self.is_word(value, kinds) || self.is_mixed(kinds)
    }

    /// Converts a number to an unboxed float. With `is_exact`, it deoptimises on an integer that would be rounded.
    pub(super) fn floating(&mut self, value: Val, kinds: Type, is_exact: bool) -> Val {
        if kinds == Type::FLOAT {
            return self.convert(value, Repr::Float);
        }
        if kinds.may_be(Type::FLOAT) {
            let boxed = self.boxed(value);
            return self.checked(Machine::NumberToFloat, &[boxed]);
        }
        match self.constant_int(value) {
            Some(n) if !is_exact || n.unsigned_abs() <= EXACT_FLOAT_LIMIT as u64 => return self.float(n as f64),
            _ => {}
        }
        let n = self.unboxed_int(value);
        if is_exact && kinds != Type::BOOL {
            self.guard_within(n, -EXACT_FLOAT_LIMIT, EXACT_FLOAT_LIMIT);
        }
        self.emit(Machine::IntToFloat, &[n])
    }

    /// An integer of any size, boxed.
    pub(super) fn integer(&mut self, value: Val) -> Val {
        let is_unboxed = self.locations[value].is_some_and(|location| location.repr == Repr::Int);
        if is_unboxed || self.types.get(value) == Type::INT || self.deferred.contains_key(&value) {
            self.boxed(value)
        } else {
            self.having(value, Fact::Integer)
        }
    }

    pub(super) fn int_op(&mut self, op: IntOp, left: Val, right: Val) -> Val {
        if op.can_overflow() {
            self.checked(Machine::Int(op), &[left, right])
        } else {
            self.emit(Machine::Int(op), &[left, right])
        }
    }

    pub(super) fn compare_int(&mut self, op: CompareOp, n: Val, constant: i64) -> Val {
        let constant = self.int(constant);
        self.emit(Machine::Compare(op), &[n, constant])
    }

    pub(super) fn guard_int(&mut self, n: Val, op: CompareOp, constant: i64) {
        let holds = self.compare_int(op, n, constant);
        self.guard(holds, true);
    }

    pub(super) fn guard_within(&mut self, n: Val, least: i64, most: i64) {
        self.guard_int(n, CompareOp::Ge, least);
        self.guard_int(n, CompareOp::Le, most);
    }
}
