//! Integers that a mask of 64 bits has left, which are worked on as their bits.
//!
//! Each result is boxed again. Value numbering takes the bits straight from that box, and escape analysis removes it.

use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::types::number;

use super::Specializer;
use crate::ssa::{Inst, IntOp, Machine, Repr, Val};

impl Specializer<'_> {
    /// The value of a constant integer that is not negative, and has at most 128 bits.
    pub(super) fn constant_natural(&self, value: Val) -> Option<u128> {
        u128::try_from(number::as_ibig(&self.tables.scalar(self.source.as_constant(value)?)?)?).ok()
    }

    /// Whether one of the integers is expected to be unsigned, and both to fit 64 bits with no sign.
    fn are_unsigned(&self, operands: [Val; 2]) -> bool {
        let fits = |value| match self.source.as_constant(value) {
            Some(_) => self.constant_natural(value).is_some_and(|n| u64::try_from(n).is_ok()),
            None => self.fits_a_word(value) || self.speculated_types[value].is_unsigned(),
        };
        self.is_guarded()
            && operands.into_iter().all(fits)
            && !operands.into_iter().all(|value| self.fits_a_word(value))
    }

    /// The bits of such an operand.
    pub(super) fn unsigned(&mut self, value: Val) -> Val {
        if let Some(n) = self.constant_natural(value) {
            return self.int(n as i64);
        }
        if self.fits_a_word(value) {
            let n = self.convert(value, Repr::Int);
            self.guard_int(n, CompareOp::Ge, 0);
            return n;
        }
        let boxed = self.boxed(value);
        self.checked(Machine::UnboxUnsigned, &[boxed])
    }

    pub(super) fn on_unsigned(&mut self, inst: &Inst, op: BinaryOp) -> Option<Val> {
        let operands = [inst.args[0], inst.args[1]];
        let op = match op {
            BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => IntOp::of(op)?,
            BinaryOp::Shr => IntOp::UnsignedShr,
            BinaryOp::FloorDiv => IntOp::UnsignedDiv,
            BinaryOp::Mod => IntOp::UnsignedMod,
            _ => return None,
        };
        let is_bitwise = matches!(op, IntOp::And | IntOp::Or | IntOp::Xor);
        if self.operand_kinds(inst) != [Type::INT; 2]
            || !self.are_unsigned(operands)
            || !is_bitwise && !self.fits_a_word(operands[1])
        {
            return None;
        }
        let bits = operands.map(|operand| self.unsigned(operand));
        match op {
            IntOp::UnsignedShr => self.guard_int(bits[1], CompareOp::Le, 63),
            IntOp::UnsignedDiv | IntOp::UnsignedMod => self.guard_int(bits[1], CompareOp::Ne, 0),
            _ => {}
        }
        let result = self.emit(Machine::Int(op), &bits);
        if self.speculated_types[inst.result?].is_big() {
            return Some(self.run(Operation::BoxUnsigned, &[result]));
        }
        self.guard_int(result, CompareOp::Ge, 0);
        Some(result)
    }

    pub(super) fn compare_unsigned(&mut self, op: CompareOp, operands: [Val; 2]) -> Option<Val> {
        // With the top bit flipped, the order without a sign is the order with one.
        let flipped = self.are_unsigned(operands).then(|| {
            operands.map(|operand| {
                let (bits, top) = (self.unsigned(operand), self.int(i64::MIN));
                self.emit(Machine::Int(IntOp::Xor), &[bits, top])
            })
        })?;
        Some(self.emit(Machine::Compare(op), &flipped))
    }
}
