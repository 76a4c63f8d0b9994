//! Arithmetic on floats, and on integers that meet them.

use catnipc_abi::operator::BinaryOp;

use super::division_by_zero;
use crate::types::complex;
use crate::types::number::Real;
use crate::{Error, Result, Value};

type FloatFunction = fn(f64) -> f64;

/// Functions of `math` that give what the C library's gives, whenever that is finite.
pub static C_FUNCTIONS: &[(&str, FloatFunction)] = &[
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("acos", f64::acos),
    ("atan", f64::atan),
    ("tanh", f64::tanh),
    ("exp", f64::exp),
    ("log", f64::ln),
    ("log2", f64::log2),
    ("log10", f64::log10),
    ("fabs", f64::abs),
];

#[inline]
pub(super) fn binary(op: BinaryOp, left: Real, right: Real) -> Option<Result<Value>> {
    let operands = || Ok((left.to_f64()?, right.to_f64()?));
    let dividing = |by_zero: fn() -> Error, divide: fn(f64, f64) -> f64| {
        operands().and_then(|(a, b)| if b == 0.0 { Err(by_zero()) } else { Ok(divide(a, b).into()) })
    };
    Some(match op {
        BinaryOp::Add => operands().map(|(a, b)| (a + b).into()),
        BinaryOp::Sub => operands().map(|(a, b)| (a - b).into()),
        BinaryOp::Mul => operands().map(|(a, b)| (a * b).into()),
        BinaryOp::Div => dividing(division_by_zero, |a, b| a / b),
        BinaryOp::FloorDiv => dividing(|| Error::zero_division("float floor division by zero"), floor_div),
        BinaryOp::Mod => dividing(|| Error::zero_division("float modulo by zero"), modulo),
        BinaryOp::Pow => operands().and_then(|(a, b)| power(a, b)),
        BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor | BinaryOp::Shl | BinaryOp::Shr => return None,
    })
}

pub(super) fn divmod(left: Real, right: Real) -> Result<(Value, Value)> {
    let (a, b) = (left.to_f64()?, right.to_f64()?);
    if b == 0.0 {
        return Err(Error::zero_division("float divmod()"));
    }
    Ok((floor_div(a, b).into(), modulo(a, b).into()))
}

/// `left // right`, for a divisor that is not zero. It comes from the exact remainder, because the
/// rounded quotient can be a whole number too high.
pub fn floor_div(left: f64, right: f64) -> f64 {
    let remainder = left % right;
    let mut quotient = (left - remainder) / right;
    if remainder != 0.0 && (right < 0.0) != (remainder < 0.0) {
        quotient -= 1.0;
    }
    if quotient == 0.0 {
        return 0.0_f64.copysign(left / right);
    }
    let floor = quotient.floor();
    if quotient - floor > 0.5 { floor + 1.0 } else { floor }
}

/// `left % right`, for a divisor that is not zero. The result takes the divisor's sign.
pub fn modulo(left: f64, right: f64) -> f64 {
    let remainder = left % right;
    if remainder == 0.0 {
        0.0_f64.copysign(right)
    } else if (right < 0.0) != (remainder < 0.0) {
        remainder + right
    } else {
        remainder
    }
}

/// C's `pow`, except that a square and a square root are rounded correctly.
#[inline(always)]
pub fn raised(base: f64, exponent: f64) -> f64 {
    match exponent {
        2.0 => base * base,
        // Adding zero gives the root of a negative zero no sign.
        0.5 if base >= 0.0 => base.sqrt() + 0.0,
        _ => base.powf(exponent),
    }
}

pub(super) fn power(base: f64, exponent: f64) -> Result<Value> {
    let result = raised(base, exponent);
    if result.is_finite() && base >= 0.0 || !base.is_finite() || !exponent.is_finite() {
        Ok(result.into())
    } else if base == 0.0 {
        Err(Error::zero_division("0.0 cannot be raised to a negative power"))
    } else if base < 0.0 && exponent.fract() != 0.0 {
        complex::power_of_negative(base, exponent)
    } else if result.is_infinite() {
        Err(Error::overflow("(34, 'Numerical result out of range')"))
    } else {
        Ok(result.into())
    }
}
