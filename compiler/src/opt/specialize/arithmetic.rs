//! Arithmetic operators and numeric builtins on unboxed integers and floats.

use catnipc_abi::descriptor::{Descriptor, Intrinsic};
use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::{C_FUNCTIONS, Operation};

use super::Specializer;
use crate::ssa::{Const, FloatOp, Inst, IntOp, Machine, Op, Repr, Terminator, Val};

impl<'a> Specializer<'a> {
    pub(super) fn binary(&mut self, inst: &'a Inst, op: BinaryOp) -> Option<Val> {
        let ([left, right], kinds) = ([inst.args[0], inst.args[1]], self.operand_kinds(inst));
        if op == BinaryOp::Add && self.is_guarded() && kinds == [Type::STR; 2] {
            return Some(self.concatenate(inst));
        }
        if op == BinaryOp::Mod && self.is_guarded() && kinds[0] == Type::STR {
            return self.percent(left, right);
        }
        if self.is_guarded() && kinds.contains(&Type::COMPLEX) {
            return self.on_complex(op, [left, right], kinds);
        }
        let are_int_or_bool = kinds.iter().all(|each| each.is(Type::INT_OR_BOOL));
        if are_int_or_bool && self.is_guarded() {
            if let Some(result) = self.reduced(inst, op).or_else(|| self.on_unsigned(inst, op)) {
                return Some(result);
            }
            let fits = !self.speculated_types[inst.result?].is_big()
                && self.is_word(left, kinds[0])
                && self.is_word(right, kinds[1]);
            if fits && let Some(result) = self.on_words(op, left, right, kinds) {
                return Some(result);
            }
        }
        if kinds == [Type::INT; 2] && IntOp::of(op).is_some() {
            return Some(self.exact(inst, op));
        }
        if !(self.can_be_float(left, kinds[0]) && self.can_be_float(right, kinds[1])) {
            return None;
        }
        if op == BinaryOp::Pow
            && self.is_guarded()
            && let Some(power) = self.square_or_root(left, right, kinds)
        {
            return Some(power);
        }
        if kinds.contains(&Type::FLOAT) || op == BinaryOp::Div && self.is_guarded() {
            return self.on_floats(inst, op, kinds);
        }
        let op = FloatOp::of(op).filter(|_| kinds.iter().any(|&each| self.is_mixed(each)))?;
        let [left, right] = [0, 1].map(|at| self.mixed(inst.args[at], kinds[at]));
        Some(self.on_mixed(op, left, right))
    }

    /// Arithmetic on integers of any size.
    fn exact(&mut self, inst: &Inst, op: BinaryOp) -> Val {
        let operands = [inst.args[0], inst.args[1]].map(|operand| self.integer(operand));
        let expects =
            if self.wants_inline_paths() || self.source.params().len() > 1 { Type::INT } else { Type::NOTHING };
        self.emit_expecting(Machine::ExactInt(op).into(), &operands, expects)
    }

    pub(super) fn on_words(&mut self, op: BinaryOp, left: Val, right: Val, kinds: [Type; 2]) -> Option<Val> {
        let known = self.constant_int(right);
        if op == BinaryOp::Pow {
            return self.power(left, right);
        }
        let int_op = IntOp::of(op)
            .filter(|int_op| kinds != [Type::BOOL; 2] || !matches!(int_op, IntOp::And | IntOp::Or | IntOp::Xor))?;
        let (a, b) = (self.unboxed_int(left), self.unboxed_int(right));
        Some(match (int_op, known.filter(|&n| n > 0 && n.count_ones() == 1)) {
            (IntOp::FloorDiv, Some(power)) => {
                let count = self.int(power.trailing_zeros().into());
                self.int_op(IntOp::Shr, a, count)
            }
            (IntOp::Mod, Some(power)) => {
                let mask = self.int(power - 1);
                self.int_op(IntOp::And, a, mask)
            }
            (IntOp::FloorDiv | IntOp::Mod, _) => {
                for unfit in [0, -1] {
                    self.guard_int(b, CompareOp::Ne, unfit);
                }
                self.int_op(int_op, a, b)
            }
            (IntOp::Shr, _) => {
                self.guard_int(b, CompareOp::Ge, 0);
                let most = self.int(63);
                let count = self.int_op(IntOp::Min, b, most);
                self.int_op(int_op, a, count)
            }
            (IntOp::Shl, _) => {
                self.guard_within(b, 0, 63);
                self.int_op(int_op, a, b)
            }
            _ => self.int_op(int_op, a, b),
        })
    }

    /// Specialises a power whose exponent is from 1 to 4, or whose base is 2.
    fn power(&mut self, base: Val, exponent: Val) -> Option<Val> {
        match (self.constant_int(base), self.constant_int(exponent)) {
            (_, Some(count @ 1..=4)) => {
                let base = self.unboxed_int(base);
                Some((1..count).fold(base, |power, _| self.int_op(IntOp::Mul, power, base)))
            }
            (Some(2), _) => {
                let (one, count) = (self.int(1), self.unboxed_int(exponent));
                self.guard_within(count, 0, 62);
                Some(self.emit(Machine::Int(IntOp::Shl), &[one, count]))
            }
            _ => None,
        }
    }

    /// `** 2` and `** 0.5`, as [`catnipc_runtime::protocol::arith::float_pow`] computes them.
    fn square_or_root(&mut self, base: Val, exponent: Val, kinds: [Type; 2]) -> Option<Val> {
        if self.constant_int(exponent) == Some(2) && self.is_mixed(kinds[0]) {
            let base = self.mixed(base, kinds[0]);
            let square = self.emit(Machine::Float(FloatOp::Mul), &[base[0]; 2]);
            self.if_finite(square);
            return Some(self.on_mixed(FloatOp::Mul, base, base));
        }
        self.float_square_or_root(base, exponent, kinds[0], kinds[0] == Type::FLOAT)
    }

    /// The same, where the result is a float. With an integer as the exponent, it is one only if `gives_float`.
    pub(super) fn float_square_or_root(
        &mut self,
        base: Val,
        exponent: Val,
        kinds: Type,
        gives_float: bool,
    ) -> Option<Val> {
        let exponent = self.tables.scalar(self.source.as_constant(exponent)?)?;
        let is_square = exponent.as_float() == Some(2.0) || exponent.as_int() == Some(2) && gives_float;
        let (x, zero) = (
            (is_square || exponent.as_float() == Some(0.5)).then(|| self.floating(base, kinds, false))?,
            self.float(0.0),
        );
        if is_square {
            let square = self.emit(Machine::Float(FloatOp::Mul), &[x, x]);
            let infinity = self.float(f64::INFINITY);
            let overflows = self.emit(Machine::Compare(CompareOp::Ge), &[square, infinity]);
            self.guard(overflows, false);
            return Some(square);
        }
        let is_negative = self.emit(Machine::Compare(CompareOp::Lt), &[x, zero]);
        self.guard(is_negative, false);
        let root = self.emit(Machine::Float(FloatOp::Sqrt), &[x]);
        Some(self.emit(Machine::Float(FloatOp::Add), &[root, zero]))
    }

    fn on_floats(&mut self, inst: &Inst, op: BinaryOp, kinds: [Type; 2]) -> Option<Val> {
        let operation = match (FloatOp::of(op), op) {
            (Some(float_op), _) => Machine::Float(float_op).into(),
            (None, BinaryOp::FloorDiv) => Op::runtime(Operation::FloatFloorDiv),
            (None, BinaryOp::Mod) => Op::runtime(Operation::FloatMod),
            (None, BinaryOp::Pow) if self.is_guarded() => Op::runtime(Operation::FloatPow),
            _ => return None,
        };
        // The quotient of two integers must be rounded only once, so both must convert to floats exactly.
        let is_exact = !kinds.contains(&Type::FLOAT);
        let operands = [0, 1].map(|at| self.floating(inst.args[at], kinds[at], is_exact));
        let is_safe_divisor = matches!(self.b.func.as_constant(operands[1]), Some(Const::Float(bits)) if f64::from_bits(bits) != 0.0)
            && self.source.as_constant(inst.args[1]).is_some();
        if matches!(op, BinaryOp::Div | BinaryOp::FloorDiv | BinaryOp::Mod) && !is_safe_divisor {
            // An integer is cheaper to test, and its range may decide the test.
            let compared = if kinds[1] == Type::INT {
                [self.unboxed_int(inst.args[1]), self.int(0)]
            } else {
                [operands[1], self.float(0.0)]
            };
            let is_divisor = self.emit(Machine::Compare(CompareOp::Ne), &compared);
            self.unless_it_raises(inst, is_divisor);
        }
        let result = self.emit(operation, &operands);
        Some(if op == BinaryOp::Pow { self.if_finite(result) } else { result })
    }

    /// Deoptimises on an infinity or NaN, where the general operation may raise.
    pub(super) fn if_finite(&mut self, x: Val) -> Val {
        let (size, infinity) = (self.emit(Machine::Float(FloatOp::Abs), &[x]), self.float(f64::INFINITY));
        let is_finite = self.emit(Machine::Compare(CompareOp::Lt), &[size, infinity]);
        self.guard(is_finite, true);
        x
    }

    /// Continues if `holds` is true. Otherwise it runs the general form of `inst`, which is sure to raise.
    fn unless_it_raises(&mut self, inst: &Inst, holds: Val) {
        if self.is_guarded() {
            return self.guard(holds, true);
        }
        let (raises, next) = (self.b.block(), self.b.block());
        self.b.branch(holds, next, raises);
        self.b.switch_to(raises);
        let operands: Vec<Val> = inst.args.iter().map(|&arg| self.boxed(arg)).collect();
        self.b.emit(inst.op, &operands);
        self.b.terminate(Terminator::Unreachable);
        self.b.switch_to(next);
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: Val) -> Option<Val> {
        let kinds = self.numeric_kinds(operand, false);
        if kinds == Type::COMPLEX && self.is_guarded() {
            return self.unary_on_complex(op, operand);
        }
        if kinds == Type::FLOAT && op != UnaryOp::Invert {
            let x = self.convert(operand, Repr::Float);
            return match op {
                UnaryOp::Neg => Some(self.emit(Machine::Float(FloatOp::Neg), &[x])),
                UnaryOp::Abs => Some(self.emit(Machine::Float(FloatOp::Abs), &[x])),
                _ => Some(x).filter(|_| op == UnaryOp::Pos),
            };
        }
        if self.is_mixed(kinds) && matches!(op, UnaryOp::Neg | UnaryOp::Abs) {
            let ([x, is_int], one) = (self.mixed(operand, kinds), self.float(1.0));
            let result = self.emit(Machine::Float(if op == UnaryOp::Neg { FloatOp::Neg } else { FloatOp::Abs }), &[x]);
            return Some(self.on_mixed(FloatOp::Mul, [result, is_int], [one, is_int]));
        }
        if !(self.is_guarded() && self.is_word(operand, kinds) && op != UnaryOp::Not) {
            return None;
        }
        let (n, zero, ones) = (self.unboxed_int(operand), self.int(0), self.int(-1));
        Some(match op {
            UnaryOp::Neg => self.int_op(IntOp::Sub, zero, n),
            UnaryOp::Invert => self.int_op(IntOp::Xor, n, ones),
            UnaryOp::Abs => {
                let negated = self.int_op(IntOp::Sub, zero, n);
                self.int_op(IntOp::Max, n, negated)
            }
            _ => n,
        })
    }

    /// A call of a library function on numbers.
    pub(super) fn numeric_call(&mut self, function: &Descriptor, args: &[Val]) -> Option<Val> {
        let (first, kinds) = (*args.first()?, self.kinds(*args.first()?) - Type::NONE);
        let is_real = kinds == Type::FLOAT || self.is_mixed(kinds);
        let to_int = |this: &mut Self, op: Option<FloatOp>| {
            let x = this.floating(first, kinds, false);
            let rounded = op.map_or(x, |op| this.emit(Machine::Float(op), &[x]));
            this.checked(Machine::FloatToInt, &[rounded])
        };
        Some(match (function.intrinsic?, args) {
            (Intrinsic::Complex, &[real, imag]) => self.complex_of(real, imag)?,
            (Intrinsic::Abs, [_]) => self.unary(UnaryOp::Abs, first)?,
            (Intrinsic::Int | Intrinsic::Floor | Intrinsic::Ceil, [_]) if self.is_word(first, kinds) => {
                self.unboxed_int(first)
            }
            (Intrinsic::Int, [_]) if is_real => to_int(self, None),
            (Intrinsic::Floor, [_]) if is_real => to_int(self, Some(FloatOp::Floor)),
            (Intrinsic::Ceil, [_]) if is_real => to_int(self, Some(FloatOp::Ceil)),
            (Intrinsic::Float, [_]) if self.can_be_float(first, kinds) => self.floating(first, kinds, false),
            (which @ (Intrinsic::Min | Intrinsic::Max), &[a, b]) if (kinds | self.kinds(b)).may_be(Type::FLOAT) => {
                let kinds = [kinds, self.kinds(b) - Type::NONE];
                if !(self.can_be_float(a, kinds[0]) && self.can_be_float(b, kinds[1]) && !kinds.contains(&Type::BOOL)) {
                    return None;
                }
                self.extreme(if which == Intrinsic::Min { CompareOp::Lt } else { CompareOp::Gt }, [a, b], kinds)
            }
            (Intrinsic::CFunction, [_])
                if let Some(which) = C_FUNCTIONS.iter().position(|&(own, _)| own == function.name) =>
            {
                let x = self.can_be_float(first, kinds).then(|| self.floating(first, kinds, false))?;
                let result = self.emit(Op::Runtime(Operation::FloatFunction, Immediate::Number(which as u32)), &[x]);
                self.if_finite(result)
            }
            (Intrinsic::Sqrt, [_]) if self.can_be_float(first, kinds) => {
                let operands = [self.floating(first, kinds, false), self.float(0.0)];
                let is_negative = self.emit(Machine::Compare(CompareOp::Lt), &operands);
                self.guard(is_negative, false);
                self.emit(Machine::Float(FloatOp::Sqrt), &operands[..1])
            }
            (which @ (Intrinsic::Min | Intrinsic::Max), [_, rest @ ..])
                if !rest.is_empty()
                    && args.iter().all(|&arg| self.kinds(arg) - Type::NONE == Type::INT && self.fits_a_word(arg)) =>
            {
                let (op, words): (_, Vec<Val>) = (
                    if which == Intrinsic::Min { IntOp::Min } else { IntOp::Max },
                    args.iter().map(|&arg| self.unboxed_int(arg)).collect(),
                );
                words.into_iter().reduce(|best, next| self.int_op(op, best, next))?
            }
            _ => return None,
        })
    }
}
