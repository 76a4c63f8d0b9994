//! Functions on the parts of a float: its sign, its whole part, its exponent and its neighbours.

use catnipc_runtime::core::delegation;
use catnipc_runtime::protocol::{foreign, text};
use catnipc_runtime::types::decimal::{Decimal, Rounding};
use catnipc_runtime::types::number::{self, Integer, Real};
use catnipc_runtime::{Error, OrNone, Result, Tuple, Value};

use super::{checked, domain_error, range_error};

#[inline]
fn to_whole(x: &Value, of_float: fn(f64) -> f64, of_decimal: Rounding) -> Result<Value> {
    if Integer::of(x).is_some() {
        number::to_integer(x)
    } else if let Some(decimal) = x.downcast::<Decimal>() {
        decimal.to_integer(of_decimal).map(Value::from)
    } else {
        delegation::decline_foreign(x)?;
        number::truncate(of_float(number::to_f64(x)?))
    }
}

pub(super) fn ceil(x: &Value) -> Result<Value> {
    to_whole(x, f64::ceil, Rounding::Ceiling)
}

pub(super) fn floor(x: &Value) -> Result<Value> {
    to_whole(x, f64::floor, Rounding::Floor)
}

pub(super) fn trunc(x: &Value) -> Result<Value> {
    if Real::of(x).is_none() && x.downcast::<Decimal>().is_none() && foreign::of(x).is_none() {
        return Err(Error::type_error(format!("type {} doesn't define __trunc__ method", text::type_name(x))));
    }
    to_whole(x, f64::trunc, Rounding::Down)
}

pub(super) fn copysign(x: f64, y: f64) -> f64 {
    x.copysign(y)
}

pub(super) fn fabs(x: f64) -> f64 {
    x.abs()
}

pub(super) fn isfinite(x: f64) -> bool {
    x.is_finite()
}

pub(super) fn isinf(x: f64) -> bool {
    x.is_infinite()
}

pub(super) fn isnan(x: f64) -> bool {
    x.is_nan()
}

pub(super) fn isclose(a: f64, b: f64, relative: Option<f64>, absolute: Option<f64>) -> Result<bool> {
    let (relative, absolute) = (relative.unwrap_or(1e-9), absolute.unwrap_or(0.0));
    if relative < 0.0 || absolute < 0.0 {
        return Err(Error::value("tolerances must be non-negative"));
    }
    let tolerance = (relative * a.abs().max(b.abs())).max(absolute);
    Ok(a == b || a.is_finite() && b.is_finite() && (a - b).abs() <= tolerance)
}

pub(super) fn fmod(x: f64, y: f64) -> Result<f64> {
    checked(x % y, &[x, y], domain_error)
}

pub(super) fn remainder(x: f64, y: f64) -> Result<f64> {
    checked(libm::remainder(x, y), &[x, y], domain_error)
}

pub(super) fn modf(x: f64) -> Value {
    let (fraction, whole) = if x.is_nan() { (x, x) } else { libm::modf(x) };
    Tuple::of([fraction.into(), whole.into()])
}

pub(super) fn frexp(x: f64) -> Value {
    let (fraction, exponent) = libm::frexp(x);
    Tuple::of([fraction.into(), exponent.into()])
}

pub(super) fn ldexp(x: f64, exponent: &Value) -> Result<f64> {
    let exponent =
        Integer::of(exponent).ok_or_else(|| Error::type_error("Expected an int as second argument to ldexp."))?;
    checked(libm::ldexp(x, exponent.saturated().clamp(i32::MIN.into(), i32::MAX.into()) as i32), &[x], range_error)
}

pub(super) fn nextafter(x: f64, y: f64, OrNone(steps): OrNone<Integer>) -> Result<f64> {
    let steps = steps.unwrap_or(Integer::Small(1));
    if steps.is_negative() {
        return Err(Error::value("steps must be a non-negative integer"));
    }
    let steps = i128::try_from(&*steps.widened()).unwrap_or(i128::MAX);
    if steps == 0 || x.is_nan() {
        return Ok(x);
    }
    // Floats of one sign are in the order of their bits.
    let rank = |x: f64| i128::from(x.abs().to_bits()) * if x < 0.0 { -1 } else { 1 };
    let distance = rank(y) - rank(x);
    if y.is_nan() || distance.abs() <= steps {
        return Ok(y);
    }
    let reached = rank(x) + steps * distance.signum();
    Ok(f64::from_bits(reached.unsigned_abs() as u64).copysign(if reached == 0 { x } else { reached as f64 }))
}

pub(super) fn ulp(x: f64) -> f64 {
    match x.abs() {
        f64::MAX => f64::MAX - f64::MAX.next_down(),
        size if size.is_finite() => size.next_up() - size,
        size => size,
    }
}
