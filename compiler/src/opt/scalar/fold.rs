//! Runs operations on constants while compiling, with the runtime's own arithmetic.
//!
//! What raises is left for the program to raise on its own line. The size of a result is judged
//! before it is computed, so `9 ** 9 ** 9` costs nothing here.

use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::BinaryOp;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::types::number::Integer;
use catnipc_runtime::{Value, View};
use dashu_int::ops::BitTest;

/// The size of the largest number or string that arithmetic may take or give.
const MAX_BITS: u64 = 8192;

/// Whether [`operation`] can fold this operation on any operands.
pub fn handles(operation: Operation) -> bool {
    use Operation as O;
    matches!(
        operation,
        O::Binary | O::Unary | O::Compare | O::Same | O::Truth | O::TryTruth | O::TypeOf | O::RangeBound | O::RangeStep
    )
}

/// The result of an operation on numbers, strings, bools and `None`, if that is surely what the
/// program would get, and is cheap to find and to keep.
pub fn operation(operation: Operation, immediate: Immediate, operands: &[Value]) -> Option<Value> {
    let is_allowed = match (operation, operands) {
        (Operation::Binary, [left, right]) if let Immediate::Binary(op) = immediate => {
            bits_needed(op, left, right) <= MAX_BITS
        }
        (Operation::Unary, [operand]) => bits(operand) <= MAX_BITS,
        // The copies made for folding have another identity than the constants will have.
        (Operation::Same, _) => operands.iter().any(|operand| Value::immediate(operand.word()).is_some()),
        _ => handles(operation),
    };
    is_allowed.then(|| operation.function()(immediate.encode(), operands).ok())?
}

fn bits(value: &Value) -> u64 {
    match value.view() {
        View::Int(n) => (i64::BITS - n.unsigned_abs().leading_zeros()).into(),
        View::Big(n) => n.bit_len() as u64,
        View::Str(text) => 8 * text.as_text().len() as u64,
        _ => 1,
    }
}

/// A bound on the sizes of the operands and of the result.
fn bits_needed(op: BinaryOp, left: &Value, right: &Value) -> u64 {
    let count = |value| Integer::of(value).map_or(0, |count| count.saturated().max(0) as u64);
    let (is_text, operands) = (|value: &Value| value.as_text().is_some(), bits(left) + bits(right));
    operands.max(match op {
        BinaryOp::Pow if left.as_float().is_none() => bits(left).saturating_mul(count(right)),
        BinaryOp::Shl => bits(left).saturating_add(count(right)),
        BinaryOp::Mul if is_text(left) => bits(left).saturating_mul(count(right)),
        BinaryOp::Mul if is_text(right) => bits(right).saturating_mul(count(left)),
        // A template can ask for any width.
        BinaryOp::Mod if is_text(left) => u64::MAX,
        _ => 0,
    })
}

#[cfg(test)]
mod tests {
    use BinaryOp::{Add, Div, FloorDiv, Mod, Mul, Pow, Shl};

    use super::*;

    fn binary(left: impl Into<Value>, op: BinaryOp, right: impl Into<Value>) -> Option<Value> {
        operation(Operation::Binary, op.into(), &[left.into(), right.into()])
    }

    #[test]
    fn integers_stay_exact() {
        let quotient = binary(i64::MIN, FloorDiv, -1i64).unwrap();
        assert_eq!(quotient.as_big().unwrap().to_string(), "9223372036854775808");
    }

    #[test]
    fn what_raises_is_refused() {
        assert!(binary(1i64, Div, 0i64).is_none());
        assert!(binary(1i64, Shl, -1i64).is_none());
        assert!(binary("a", Add, 1i64).is_none());
        assert!(operation(Operation::RangeStep, Immediate::None, &[0i64.into()]).is_none());
    }

    #[test]
    fn what_is_huge_is_refused() {
        let trillion = 10i64.pow(12);
        assert!(binary(9i64, Pow, 9i64.pow(9)).is_none());
        assert!(binary(1i64, Shl, trillion).is_none());
        assert!(binary("a", Mul, trillion).is_none());
        assert!(binary(trillion, Mul, "a").is_none());
        assert!(binary("%999999999d", Mod, 1i64).is_none());
        assert_eq!(binary("ab", Mul, 2i64).unwrap().as_text(), Some("abab".into()));
    }

    #[test]
    fn the_identity_of_strings_is_left_to_the_program() {
        assert!(operation(Operation::Same, Immediate::None, &["ab".into(), "ab".into()]).is_none());
        assert_eq!(
            operation(Operation::Same, Immediate::None, &["ab".into(), Value::NONE]).unwrap().as_bool(),
            Some(false)
        );
    }
}
