//! Arithmetic and bitwise operators, on every kind of value.
//!
//! Numbers and strings need no running program, so the constant folder calls these too.

mod float;
mod growth;
mod integer;
pub mod reduce;
mod sequence;

pub use float::C_FUNCTIONS;
pub use float::{floor_div as float_floor_div, modulo as float_mod, raised as float_pow};
pub(crate) use growth::can_grow;
pub use growth::grow;
pub use integer::check_bits;
pub(crate) use sequence::repetitions;

use catnipc_abi::operator::{BinaryOp, UnaryOp};
use dashu_base::Abs;

pub use self::integer::interruptibly;
use crate::protocol::{compare, text};
use crate::types::number::{Integer, Real};
use crate::types::structs;
use crate::{Error, Result, Str, Value, View};

#[inline]
pub fn binary(op: BinaryOp, left: &Value, right: &Value) -> Result<Value> {
    match (left.as_int(), right.as_int()) {
        (Some(a), Some(b)) => integer::small(op, a, b),
        _ => try_binary(op, left, right).unwrap_or_else(|| Err(refusal(op, left, right))),
    }
}

/// Like [`binary`], but `None` if the operands do not support the operator.
pub fn try_binary(op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
    let (Some(a), Some(b)) = (Real::operand(left), Real::operand(right)) else {
        return sequence::binary(op, left, right)
            .or_else(|| left.as_instance().or(right.as_instance()).and_then(|_| structs::binary(op, left, right)))
            .or_else(|| left.as_object()?.binary(op, left, right))
            .or_else(|| right.as_object()?.binary(op, left, right));
    };
    let (Real::Integer(a), Real::Integer(b)) = (a, b) else {
        return float::binary(op, a, b);
    };
    Some(match (op, left.as_bool(), right.as_bool()) {
        (BinaryOp::BitAnd, Some(a), Some(b)) => Ok((a & b).into()),
        (BinaryOp::BitOr, Some(a), Some(b)) => Ok((a | b).into()),
        (BinaryOp::BitXor, Some(a), Some(b)) => Ok((a ^ b).into()),
        _ => match (a, b) {
            (Integer::Small(a), Integer::Small(b)) => integer::small(op, a, b),
            _ => integer::big(op, a.widened(), &b.widened()),
        },
    })
}

/// Like [`binary`], reusing the storage of `left` if nothing else refers to it.
pub fn binary_in_place(op: BinaryOp, left: Value, right: &Value) -> Result<Value> {
    if !left.is_unique() || left.is(right) {
        return binary(op, &left, right);
    }
    match (op, left.view(), right.view()) {
        (BinaryOp::Add, View::Str(_), View::Str(suffix)) => Str::append(left, suffix),
        (_, View::List(_) | View::Object(_), _) => growth::in_place(op, &left, right),
        _ => match Integer::of(right).filter(|_| right.as_object().is_none()) {
            Some(b) => match left.try_into_big() {
                Ok(digits) => integer::big(op, std::borrow::Cow::Owned(digits), &b.widened()),
                Err(left) => binary(op, &left, right),
            },
            None => binary(op, &left, right),
        },
    }
}

/// The quotient and the remainder of two real numbers, or `None` for other operands.
pub fn divmod(left: &Value, right: &Value) -> Option<Result<(Value, Value)>> {
    Some(match (Real::operand(left)?, Real::operand(right)?) {
        (Real::Integer(a), Real::Integer(b)) => integer::divmod(a, b),
        (a, b) => float::divmod(a, b),
    })
}

pub fn unary(op: UnaryOp, operand: &Value) -> Result<Value> {
    use Integer::{Big, Small};
    Ok(match (op, Real::operand(operand)) {
        (UnaryOp::Not, _) => (!compare::truth(operand)?).into(),
        (UnaryOp::Neg, Some(Real::Integer(Small(n)))) => (-i128::from(n)).into(),
        (UnaryOp::Pos, Some(Real::Integer(Small(n)))) => n.into(),
        (UnaryOp::Abs, Some(Real::Integer(Small(n)))) => n.unsigned_abs().into(),
        (UnaryOp::Invert, Some(Real::Integer(Small(n)))) => (!n).into(),
        (UnaryOp::Neg, Some(Real::Integer(Big(n)))) => (-n).into(),
        (UnaryOp::Abs, Some(Real::Integer(Big(n)))) => n.abs().into(),
        (UnaryOp::Invert, Some(Real::Integer(Big(n)))) => (!n).into(),
        (UnaryOp::Neg, Some(Real::Float(x))) => (-x).into(),
        (UnaryOp::Abs, Some(Real::Float(x))) => x.abs().into(),
        (UnaryOp::Pos, Some(_)) => operand.clone(),
        _ => {
            let overloaded = match operand.view() {
                View::Instance(_) => structs::unary(op, operand),
                View::Object(object) => object.unary(op),
                _ => None,
            };
            return overloaded.unwrap_or_else(|| Err(bad_operand(op, operand)));
        }
    })
}

#[cold]
fn bad_operand(op: UnaryOp, operand: &Value) -> Error {
    let operator = if op == UnaryOp::Abs { "abs()".to_owned() } else { format!("unary {op}") };
    Error::type_error(format!("bad operand type for {operator}: '{}'", text::type_name(operand)))
}

#[cold]
fn refusal(op: BinaryOp, left: &Value, right: &Value) -> Error {
    let operator = if op == BinaryOp::Pow { "** or pow()" } else { op.symbol() };
    sequence::refusal(op, left, right).unwrap_or_else(|| unsupported(operator, left, right))
}

/// The error for operands that `operator` does not take.
#[cold]
pub fn unsupported(operator: &str, left: &Value, right: &Value) -> Error {
    let (left, right) = (text::type_name(left), text::type_name(right));
    Error::type_error(format!("unsupported operand type(s) for {operator}: '{left}' and '{right}'"))
}

#[cold]
pub(crate) fn division_by_zero() -> Error {
    Error::zero_division("division by zero")
}
