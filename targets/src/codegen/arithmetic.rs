//! Arithmetic and comparison on unboxed integers and floats.

use catnipc_abi::layout::TAG_BITS;
use catnipc_abi::operator::CompareOp;
use catnipc_compiler::ssa::{FloatOp, IntOp, Repr};
use catnipc_runtime::operations::Operation;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, InstructionData, MemFlagsData, Value};

use super::emitter::Emitter;

impl Emitter<'_> {
    /// Emits an integer operation. It branches to `overflow`, if there is one, when the result does not fit.
    pub(super) fn int_op(&mut self, op: IntOp, args: &[Value], overflow: Option<Block>) -> Value {
        let (a, b) = (args[0], args[1]);
        if let Some(overflow) = overflow {
            let (result, has_overflowed) = match op {
                // Cranelift branches on a comparison directly, but first moves the flag of an overflow to a register.
                IntOp::Add | IntOp::Sub if self.is_positive_constant(b) => {
                    let result = self.int_op(op, args, None);
                    let wrapped = if op == IntOp::Add { IntCC::SignedLessThan } else { IntCC::SignedGreaterThan };
                    (result, self.ins().icmp(wrapped, result, a))
                }
                IntOp::Add => self.ins().sadd_overflow(a, b),
                IntOp::Sub => self.ins().ssub_overflow(a, b),
                IntOp::Mul => self.ins().smul_overflow(a, b),
                IntOp::Shl => {
                    let shifted = self.ins().ishl(a, b);
                    let back = self.ins().sshr(shifted, b);
                    (shifted, self.ins().icmp(IntCC::NotEqual, back, a))
                }
                _ => unreachable!("{op:?} cannot overflow"),
            };
            self.branch_if(has_overflowed, overflow);
            return result;
        }
        match op {
            IntOp::Add => self.ins().iadd(a, b),
            IntOp::Sub => self.ins().isub(a, b),
            IntOp::Mul => self.ins().imul(a, b),
            IntOp::Quotient | IntOp::UnsignedDiv => self.ins().udiv(a, b),
            IntOp::Remainder | IntOp::UnsignedMod => self.ins().urem(a, b),
            IntOp::FloorDiv | IntOp::Mod => self.floored(op, a, b),
            IntOp::And => self.ins().band(a, b),
            IntOp::Or => self.ins().bor(a, b),
            IntOp::Xor => self.ins().bxor(a, b),
            IntOp::Shl => self.ins().ishl(a, b),
            IntOp::Shr => self.ins().sshr(a, b),
            IntOp::UnsignedShr => self.ins().ushr(a, b),
            IntOp::Min => self.ins().smin(a, b),
            IntOp::Max => self.ins().smax(a, b),
            IntOp::MulAddMod => {
                let if_it_fits = |this: &mut Self, wide| {
                    let product = this.int_op(IntOp::Mul, args, Some(wide));
                    let sum = this.int_op(IntOp::Add, &[product, args[2]], Some(wide));
                    this.floored(IntOp::Mod, sum, args[3])
                };
                self.usually(I64, if_it_fits, |this| this.runtime(Operation::MulAddMod, args))
            }
        }
    }

    fn is_positive_constant(&self, value: Value) -> bool {
        let definition = self.func.dfg.value_def(value).inst().map(|inst| self.func.dfg.insts[inst]);
        matches!(definition, Some(InstructionData::UnaryImm { imm, .. }) if imm.bits() > 0)
    }

    /// `//` or `%`. Unsigned division serves when neither operand is negative, as is usual.
    fn floored(&mut self, op: IntOp, a: Value, b: Value) -> Value {
        let if_not_negative = |this: &mut Self, negative| {
            let signs = this.ins().bor(a, b);
            this.require(signs, IntCC::SignedGreaterThanOrEqual, 0, negative);
            this.int_op(if op == IntOp::Mod { IntOp::Remainder } else { IntOp::Quotient }, &[a, b], None)
        };
        self.usually(I64, if_not_negative, |this| {
            let quotient = this.ins().sdiv(a, b);
            let multiple = this.ins().imul(quotient, b);
            let remainder = this.ins().isub(a, multiple);
            // Truncation went the wrong way if there is a remainder, and its sign is not the divisor's.
            let signs = this.ins().bxor(remainder, b);
            let differs = this.ins().sshr_imm_u(signs, 63);
            let correction = this.ins().select(remainder, differs, remainder);
            if op == IntOp::FloorDiv {
                return this.ins().iadd(quotient, correction);
            }
            let correction = this.ins().band(correction, b);
            this.ins().iadd(remainder, correction)
        })
    }

    pub(super) fn float_op(&mut self, op: FloatOp, args: &[Value]) -> Value {
        let ins = self.ins();
        match op {
            FloatOp::Add => ins.fadd(args[0], args[1]),
            FloatOp::Sub => ins.fsub(args[0], args[1]),
            FloatOp::Mul => ins.fmul(args[0], args[1]),
            FloatOp::Div => ins.fdiv(args[0], args[1]),
            FloatOp::Neg => ins.fneg(args[0]),
            FloatOp::Abs => ins.fabs(args[0]),
            FloatOp::Sqrt => ins.sqrt(args[0]),
            FloatOp::Floor => ins.floor(args[0]),
            FloatOp::Ceil => ins.ceil(args[0]),
            // Cranelift has no move that it keeps, but joins no ranges of two classes of register.
            FloatOp::Copy => {
                let bits = ins.bitcast(I64, MemFlagsData::new(), args[0]);
                self.ins().bitcast(F64, MemFlagsData::new(), bits)
            }
        }
    }

    /// See [`catnipc_compiler::ssa::Machine::Mixed`].
    pub(super) fn mixed(&mut self, op: FloatOp, args: &[Value], side_exit: Block) -> Value {
        let result = self.float_op(op, args);
        let as_float = |this: &mut Self, as_int| {
            this.branch_if(args[2], as_int);
            result
        };
        self.usually(F64, as_float, |this| {
            let (size, limit) = (this.ins().fabs(result), this.ins().f64const((i64::MAX >> TAG_BITS) as f64));
            let is_small = this.compare(CompareOp::Le, size, limit);
            this.branch_unless(is_small, side_exit);
            // Integers have no negative zero.
            let zero = this.ins().f64const(0.0);
            this.ins().fadd(result, zero)
        })
    }

    pub(super) fn box_mixed(&mut self, x: Value, is_int: Value) -> Value {
        let as_float = |this: &mut Self, as_int| {
            this.branch_if(is_int, as_int);
            this.boxed(Repr::Float, x)
        };
        self.usually(I64, as_float, |this| {
            let n = this.ins().fcvt_to_sint(I64, x);
            this.box_small(n)
        })
    }

    /// Compares two floats, or two integers.
    pub(super) fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        let (int_cc, float_cc) = match op {
            CompareOp::Eq => (IntCC::Equal, FloatCC::Equal),
            CompareOp::Ne => (IntCC::NotEqual, FloatCC::NotEqual),
            CompareOp::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
            CompareOp::Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            CompareOp::Gt => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
            CompareOp::Ge => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
            _ => unreachable!("`{op}` does not compare numbers"),
        };
        if self.func.dfg.value_type(a).lane_type() == F64 {
            self.ins().fcmp(float_cc, a, b)
        } else {
            self.ins().icmp(int_cc, a, b)
        }
    }

    /// Truncates a float. It branches to `elsewhere` on NaN, and on a value that is not well within 64 bits.
    pub(super) fn float_to_int(&mut self, x: Value, elsewhere: Block) -> Value {
        let (size, limit) = (self.ins().fabs(x), self.ins().f64const(i64::MAX as f64));
        let fits = self.compare(CompareOp::Lt, size, limit);
        self.branch_unless(fits, elsewhere);
        self.ins().fcvt_to_sint(I64, x)
    }
}
