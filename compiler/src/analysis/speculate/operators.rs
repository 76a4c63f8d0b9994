//! The speculated results of operators, with an estimate of the size of their integers.

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_abi::value_type::Type;

use super::speculated::{BIG_BITS, UNSIGNED_BITS, USUAL_BITS};
use super::{Speculated, Speculator};
use crate::ssa::IntOp;

/// A factor of at most this many bits is assumed not to make a product outgrow 64 bits.
const SMALL_FACTOR_BITS: u8 = 4;

/// The size of `left op right` on integers; `known` is the right operand, if that is a constant.
fn result_bits(op: BinaryOp, left: u8, right: u8, known: Option<i64>) -> u8 {
    let count = known.map(|count| count.clamp(0, BIG_BITS.into()) as u8);
    let bits = match op {
        BinaryOp::Mul if left.min(right) <= SMALL_FACTOR_BITS => left.max(right),
        BinaryOp::Mul => left + right,
        BinaryOp::Mod => right,
        BinaryOp::BitAnd => left.min(right),

        BinaryOp::FloorDiv => left,
        BinaryOp::Shr if left >= BIG_BITS => left,
        BinaryOp::Shr => left.saturating_sub(count.unwrap_or(0)).max(left.min(USUAL_BITS)),
        BinaryOp::Shl => left + count.map_or(USUAL_BITS, |count| if count <= SMALL_FACTOR_BITS { 0 } else { count }),
        BinaryOp::Pow => count.map_or(if left <= SMALL_FACTOR_BITS { 2 * USUAL_BITS } else { BIG_BITS }, |count| {
            left.saturating_mul(count)
        }),
        _ => left.max(right),
    };
    let may_grow = IntOp::of(op).is_none_or(IntOp::can_overflow);
    if may_grow && bits >= UNSIGNED_BITS { BIG_BITS } else { bits }
}

impl Speculator<'_> {
    /// The result of calling the method `name` of each struct that `receiver` may be, with `others` as arguments.
    fn overloads(&mut self, name: Option<&str>, receiver: &Speculated, others: &[Speculated]) -> Speculated {
        let Some(name) = name.and_then(|name| self.program.tables.names.find(name)) else {
            return Speculated::default();
        };
        self.methods(name, &[std::slice::from_ref(receiver), others].concat(), CallShapeId::POSITIONAL)
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        left: &Speculated,
        right: &Speculated,
        known: Option<i64>,
    ) -> Speculated {
        let mut result = self.overloads(Some(op.method_name()), left, std::slice::from_ref(right));
        // A `None` that reaches an operator is a variable that has not been given its value yet.
        let (left, right) = (&left.without(Type::NONE), &right.without(Type::NONE));
        if left.kinds - Type::INSTANCE != Type::NOTHING {
            result.absorb(&self.overloads(Some(op.method_name()), right, &[left.without(Type::INSTANCE)]));
        }
        if left.is_open() || right.is_open() || (left.kinds | right.kinds).may_be(Type::BYTE_ARRAY) {
            // Whatever is combined with a float is probably a number.
            return result.or(&if left.kinds == Type::FLOAT || right.kinds == Type::FLOAT {
                Speculated::of(Type::FLOAT)
            } else {
                Speculated::unknown()
            });
        }
        let kinds = Type::of_arithmetic(if op == BinaryOp::Pow { BinaryOp::Mul } else { op }, left.kinds, right.kinds);
        let kinds = if op == BinaryOp::Pow && known.is_some_and(|exponent| exponent < 0) { Type::FLOAT } else { kinds };
        let bits = if kinds.may_be(Type::INT) {
            result_bits(op, left.bits.max(1), right.bits.max(1), known).min(BIG_BITS)
        } else {
            0
        };
        result.absorb(&Speculated {
            bits,
            sure_bits: bits.min(left.sure_bits.max(right.sure_bits)),
            ..Speculated::of(kinds)
        });
        let numbers = Type::NUMBER | Type::COMPLEX;
        if (left.kinds | right.kinds).may_be(Type::COMPLEX) && left.kinds.may_be(numbers) && right.kinds.may_be(numbers)
        {
            result.absorb(&Speculated::of(Type::COMPLEX));
        }
        let joinable = Type::STR | Type::BYTES | Type::CONTAINER;
        let sequences = match op {
            BinaryOp::Mod => Speculated::of(left.kinds & (Type::STR | Type::BYTES)),
            BinaryOp::Mul => left.clone().or(right),
            _ if (left.kinds & right.kinds).may_be(joinable) => left.clone().or(right),
            _ => return result,
        };
        result.or(&self.copy_of(&sequences))
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: &Speculated) -> Speculated {
        match op {
            UnaryOp::Not => Speculated::of(Type::BOOL),
            UnaryOp::Abs if operand.kinds.may_be(Type::COMPLEX) && !operand.is_open() => {
                self.unary(op, &operand.without(Type::COMPLEX)).or(&Speculated::of(Type::FLOAT))
            }
            _ => self.overloads(op.method_name(), operand, &[]).or(&self.binary(
                BinaryOp::Sub,
                &Speculated::int(0),
                &Speculated { objects: Default::default(), ..operand.clone() },
                None,
            )),
        }
    }

    pub(super) fn comparison(&mut self, op: CompareOp, left: &Speculated, right: &Speculated) -> Speculated {
        // A comparison of Python's objects may give anything, as that of two arrays does.
        if op <= CompareOp::Ge && (left.is_open() || right.is_open()) && self.program.tables.metadata.meets_python() {
            return Speculated::unknown();
        }
        let (receiver, other) = if op >= CompareOp::In { (right, left) } else { (left, right) };
        self.overloads(op.method_name(), receiver, std::slice::from_ref(other)).or(&Speculated::of(Type::BOOL))
    }
}
