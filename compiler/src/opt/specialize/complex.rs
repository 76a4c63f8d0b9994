//! Complex numbers, as two floats. Escape analysis removes the ones that are only taken apart again.

use catnipc_abi::metadata::Constant;
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use crate::ssa::{FloatOp, Machine, Repr, Val};

/// The real and the imaginary part.
type Parts = [Val; 2];

impl Specializer<'_> {
    /// The parts of a complex number, or of a real one.
    fn complex_parts(&mut self, value: Val, kinds: Type) -> Parts {
        if kinds != Type::COMPLEX {
            return [self.floating(value, kinds, false), self.float(0.0)];
        }
        if let Some(&Constant::Imaginary(bits)) =
            self.source.as_constant(value).and_then(|it| self.tables.heap_constant(it))
        {
            return [self.float(0.0), self.float(f64::from_bits(bits))];
        }
        let number = self.boxed(value);
        let is_complex = self.run(Operation::IsComplex, &[number]);
        self.guard(is_complex, true);
        [0, 1].map(|part| {
            let part = self.int(part);
            self.run(Operation::ComplexPart, &[number, part])
        })
    }

    fn product(&mut self, [a, b]: Parts, [c, d]: Parts) -> Parts {
        let [ac, bd, ad, bc] =
            [[a, c], [b, d], [a, d], [b, c]].map(|pair| self.emit(Machine::Float(FloatOp::Mul), &pair));
        [self.emit(Machine::Float(FloatOp::Sub), &[ac, bd]), self.emit(Machine::Float(FloatOp::Add), &[ad, bc])]
    }

    /// Smith's division, step by step as the runtime does it.
    fn quotient(&mut self, [a, b]: Parts, [c, d]: Parts) -> Parts {
        let sizes = [c, d].map(|part| self.emit(Machine::Float(FloatOp::Abs), &[part]));
        let is_wide = self.emit(Machine::Compare(CompareOp::Ge), &sizes);
        let [larger, smaller, first, second] =
            [[c, d], [d, c], [a, b], [b, a]].map(|[x, y]| self.emit(Machine::Select(Repr::Float), &[is_wide, x, y]));
        let ratio = self.emit(Machine::Float(FloatOp::Div), &[smaller, larger]);
        // A divisor of zero has made it NaN.
        self.if_finite(ratio);
        let mut float = |op, x, y| self.emit(Machine::Float(op), &[x, y]);
        let scaled = [smaller, first, second].map(|part| float(FloatOp::Mul, part, ratio));
        let (scale, real) = (float(FloatOp::Add, larger, scaled[0]), float(FloatOp::Add, first, scaled[2]));
        let (if_wide, if_tall) = (float(FloatOp::Sub, second, scaled[1]), float(FloatOp::Sub, scaled[1], second));
        let imag = self.emit(Machine::Select(Repr::Float), &[is_wide, if_wide, if_tall]);
        [real, imag].map(|part| self.emit(Machine::Float(FloatOp::Div), &[part, scale]))
    }

    pub(super) fn on_complex(&mut self, op: BinaryOp, operands: [Val; 2], kinds: [Type; 2]) -> Option<Val> {
        let is_square = op == BinaryOp::Pow && self.constant_int(operands[1]) == Some(2);
        let is_number = |at: usize| kinds[at] == Type::COMPLEX || self.can_be_float(operands[at], kinds[at]);
        let is_arithmetic = matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div);
        if !(is_number(0) && is_number(1) && (is_square || is_arithmetic)) {
            return None;
        }
        let [left, right] = [0, 1].map(|at| self.complex_parts(operands[at], kinds[at]));
        let parts = match FloatOp::of(op) {
            Some(FloatOp::Mul) => self.product(left, right),
            Some(FloatOp::Div) => self.quotient(left, right),
            Some(op) => [0, 1].map(|part| self.emit(Machine::Float(op), &[left[part], right[part]])),
            // The runtime's power starts from one, which shows in the sign of a zero.
            None => {
                let (zero, square) = (self.float(0.0), self.product(left, left));
                let zeroes = square.map(|part| self.emit(Machine::Float(FloatOp::Mul), &[zero, part]));
                let real = self.emit(Machine::Float(FloatOp::Sub), &[square[0], zeroes[1]]);
                // An imaginary part that is not finite has made this one NaN.
                self.if_finite(real);
                [real, self.emit(Machine::Float(FloatOp::Add), &[square[1], zeroes[0]])]
            }
        };
        Some(self.run(Operation::MakeComplex, &parts))
    }

    pub(super) fn unary_on_complex(&mut self, op: UnaryOp, operand: Val) -> Option<Val> {
        let parts = matches!(op, UnaryOp::Neg | UnaryOp::Abs).then(|| self.complex_parts(operand, Type::COMPLEX))?;
        if op == UnaryOp::Abs {
            // The guard does not need the length, which a comparison may then do without.
            let [real, imag] = parts.map(|part| self.emit(Machine::Float(FloatOp::Mul), &[part, part]));
            let square = self.emit(Machine::Float(FloatOp::Add), &[real, imag]);
            self.if_finite(square);
            return Some(self.run(Operation::Hypot, &parts));
        }
        let negated = parts.map(|part| self.emit(Machine::Float(FloatOp::Neg), &[part]));
        Some(self.run(Operation::MakeComplex, &negated))
    }

    /// `complex(real, imag)`, on real numbers.
    pub(super) fn complex_of(&mut self, real: Val, imag: Val) -> Option<Val> {
        let operands = [real, imag].map(|part| (part, self.kinds(part)));
        let are_real = operands.iter().all(|&(part, kinds)| self.can_be_float(part, kinds));
        let parts = are_real.then(|| operands.map(|(part, kinds)| self.floating(part, kinds, false)))?;
        Some(self.run(Operation::MakeComplex, &parts))
    }

    /// `.real` or `.imag`.
    pub(super) fn complex_part(&mut self, number: Val, name: Name) -> Option<Val> {
        let part = ["real", "imag"].iter().position(|&part| part == self.tables.names.text(name))?;
        (self.kinds(number) == Type::COMPLEX).then(|| self.complex_parts(number, Type::COMPLEX)[part])
    }
}
