//! Products that outgrow 64 bits only to be reduced again, as in `(a * b + c) % m` and `(h * p) & mask`.
//!
//! Such a product is put off until its only use, which can then be computed without a big integer.

use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use super::numbers::binary_op;
use crate::ssa::{Inst, IntOp, Machine, Op, Repr, Val};

/// The number from which `-x` or `~x` subtracts its operand.
fn minuend(inst: &Inst) -> Option<i64> {
    match inst.op {
        Op::Runtime(Operation::Unary, Immediate::Unary(UnaryOp::Neg)) => Some(0),
        Op::Runtime(Operation::Unary, Immediate::Unary(UnaryOp::Invert)) => Some(-1),
        _ => None,
    }
}

impl<'a> Specializer<'a> {
    /// Puts off `inst` if its result would be big, and its one use may need only a part of it.
    pub(super) fn defers(&mut self, inst: &'a Inst) -> bool {
        let can_wrap = binary_op(inst).and_then(IntOp::of).is_some_and(|op| match op {
            IntOp::Shl => self.constant_int(inst.args[1]).is_some_and(|count| (0..64).contains(&count)),
            _ => op.can_overflow() || matches!(op, IntOp::Or | IntOp::Xor),
        });
        let is_wide = |&result: &Val| self.speculated_types[result].is_big() && self.uses[result] == 1;
        let Some(result) = inst.result.filter(|it| (can_wrap || minuend(inst).is_some()) && is_wide(it)) else {
            return false;
        };
        let are_integers = match inst.args[..] {
            [operand] => self.numeric_kinds(operand, false) == Type::INT,
            _ => self.operand_kinds(inst) == [Type::INT; 2],
        };
        let is_deferred = self.is_guarded() && self.b.handler.is_none() && are_integers;
        if is_deferred {
            self.deferred.insert(result, inst);
        }
        is_deferred
    }

    /// Computes a value that was put off.
    pub(super) fn force(&mut self, value: Val) {
        let Some(inst) = self.deferred.shift_remove(&value) else { return };
        let op = binary_op(inst).unwrap_or(BinaryOp::Sub);
        let operands = if let Some(minuend) = minuend(inst) {
            [self.b.constant(self.tables.int(minuend)), self.integer(inst.args[0])]
        } else if let Some(result) = self.on_unsigned(inst, op) {
            return self.define(value, result);
        } else {
            [inst.args[0], inst.args[1]].map(|operand| self.integer(operand))
        };
        let result = self.b.func.new_value(Repr::Boxed);
        self.b.append(Inst { expects: Type::INT, ..Inst::new(Machine::ExactInt(op).into(), &operands, Some(result)) });
        self.define(value, result);
    }

    pub(super) fn force_deferred(&mut self) {
        while let Some((&value, _)) = self.deferred.last() {
            self.force(value);
        }
    }

    /// Computes `x % m` or `x & m` without making the big integer `x`.
    pub(super) fn reduced(&mut self, inst: &Inst, op: BinaryOp) -> Option<Val> {
        let [mut big, mut limit] = [inst.args[0], inst.args[1]];
        if op == BinaryOp::BitAnd && self.is_wider_than_64_bits(limit) {
            (big, limit) = (limit, big);
        }
        if !self.speculated_types[big].is_big() || self.operand_kinds(inst) != [Type::INT; 2] {
            return None;
        }
        let known = self.constant_natural(limit);
        let mask = match op {
            BinaryOp::BitAnd => known,
            BinaryOp::Mod => known.filter(|modulus| modulus.is_power_of_two()).map(|modulus| modulus - 1),
            _ => return None,
        };
        if let Some(mask) = mask.and_then(|mask| u64::try_from(mask).ok()) {
            let (bits, mask_bits) = (self.low_bits(big), self.int(mask as i64));
            let masked = self.int_op(IntOp::And, bits, mask_bits);
            return Some(if mask as i64 >= 0 {
                masked
            } else {
                self.emit(Op::runtime(Operation::BoxUnsigned), &[masked])
            });
        }
        if op == BinaryOp::BitAnd && self.is_wider_than_64_bits(big) {
            return self.masked(big, limit);
        }
        let (product, addend) = match self
            .deferred
            .get(&big)
            .filter(|_| op == BinaryOp::Mod)
            .map(|&sum| (binary_op(sum), &sum.args[..]))?
        {
            (Some(BinaryOp::Add), &[a, b]) if self.deferred.contains_key(&a) => (a, Some(b)),
            (Some(BinaryOp::Add), &[a, b]) => (b, Some(a)),
            _ => (big, None),
        };
        let factors = &self.deferred.get(&product).filter(|product| binary_op(product) == Some(BinaryOp::Mul))?.args;
        let parts = [Some(factors[0]), Some(factors[1]), addend, Some(limit)];
        if !parts.iter().flatten().all(|&part| self.fits_a_word(part)) {
            return None;
        }
        self.deferred.retain(|&value, _| value != big && value != product);
        let parts = parts.map(|part| part.map(|part| self.unboxed_int(part)).unwrap_or_else(|| self.int(0)));
        self.guard_int(parts[3], CompareOp::Gt, 0);
        Some(self.emit(Machine::Int(IntOp::MulAddMod), &parts))
    }

    fn is_wider_than_64_bits(&self, value: Val) -> bool {
        self.speculated_types[value].is_big() && !self.speculated_types[value].is_unsigned()
    }

    /// `big & mask`, for a mask that varies, as in `bits & (bits - 1)`.
    fn masked(&mut self, big: Val, mask: Val) -> Option<Val> {
        let is_word = self.fits_a_word(mask);
        // A negative word keeps all the high bits, and is a usual way to round a number that is really big.
        let applies = self.speculated_types[mask].is_unsigned() || is_word && self.deferred.contains_key(&big);
        (applies && self.source.as_constant(mask).is_none()).then_some(())?;
        let bits = [self.low_bits(big), self.unsigned(mask)];
        let masked = self.emit(Machine::Int(IntOp::And), &bits);
        Some(if is_word { masked } else { self.run(Operation::BoxUnsigned, &[masked]) })
    }

    /// The low 64 bits of an integer, which wrapping arithmetic keeps.
    fn low_bits(&mut self, value: Val) -> Val {
        if let Some(inst) = self.deferred.shift_remove(&value) {
            let operands = match minuend(inst) {
                Some(minuend) => [self.int(minuend), self.low_bits(inst.args[0])],
                None => [inst.args[0], inst.args[1]].map(|operand| self.low_bits(operand)),
            };
            return self.emit(Machine::Int(binary_op(inst).and_then(IntOp::of).unwrap_or(IntOp::Sub)), &operands);
        }
        if let Some(n) = self.constant_natural(value) {
            return self.int(n as i64);
        }
        if self.fits_a_word(value) {
            return self.unboxed_int(value);
        }
        let integer = self.integer(value);
        self.emit(Machine::LowBits, &[integer])
    }
}
