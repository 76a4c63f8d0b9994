//! Powers, logarithms, and the trigonometric, hyperbolic and error functions.

use std::f64::consts::PI;

use catnipc_runtime::types::number::{self, Integer};
use catnipc_runtime::{Error, Result, Value};
use dashu_base::BitTest;

use super::{checked, domain_error, range_error};

/// Rows of `name = function, the error for an infinite result;`.
macro_rules! of_one_float {
    ($($name:ident = $function:expr, $infinite:ident;)*) => {$(
        pub(super) fn $name(x: f64) -> Result<f64> {
            checked($function(x), &[x], $infinite)
        }
    )*};
}

of_one_float! {
    acos = f64::acos, domain_error;
    acosh = libm::acosh, domain_error;
    asin = f64::asin, domain_error;
    asinh = libm::asinh, domain_error;
    atan = f64::atan, domain_error;
    atanh = libm::atanh, domain_error;
    cbrt = f64::cbrt, domain_error;
    cos = f64::cos, domain_error;
    cosh = f64::cosh, range_error;
    erf = libm::erf, domain_error;
    erfc = libm::erfc, domain_error;
    exp = f64::exp, range_error;
    exp2 = f64::exp2, range_error;
    expm1 = f64::exp_m1, range_error;
    log1p = f64::ln_1p, domain_error;
    sin = f64::sin, domain_error;
    sinh = f64::sinh, range_error;
    sqrt = f64::sqrt, domain_error;
    tan = f64::tan, domain_error;
    tanh = f64::tanh, domain_error;
}

pub(super) fn atan2(y: f64, x: f64) -> f64 {
    y.atan2(x)
}

pub(super) fn degrees(x: f64) -> f64 {
    x * (180.0 / PI)
}

pub(super) fn radians(x: f64) -> f64 {
    x * (PI / 180.0)
}

pub(super) fn pow(x: f64, y: f64) -> Result<f64> {
    checked(
        catnipc_runtime::protocol::arith::float_pow(x, y),
        &[x, y],
        if x == 0.0 { domain_error } else { range_error },
    )
}

pub(super) fn fma(x: f64, y: f64, z: f64) -> Result<f64> {
    let result = x.mul_add(y, z);
    checked(result, &[x, y, z], range_error).map_err(|_| {
        if result.is_nan() { Error::value("invalid operation in fma") } else { Error::overflow("overflow in fma") }
    })
}

/// A logarithm, also of an integer too large for a float.
fn logarithm(x: &Value, function: fn(f64) -> f64) -> Result<f64> {
    let x = match (number::to_f64(x), x.plain().as_big()) {
        (Err(_), Some(n)) if Integer::Big(n).is_negative() => return Err(domain_error()),
        (Err(_), Some(n)) => {
            const KEPT_BITS: i32 = 128;
            let bits = n.bit_len();
            let fraction = libm::ldexp(Integer::Big(&(n >> (bits - KEPT_BITS as usize))).to_f64()?, -KEPT_BITS);
            return Ok(function(fraction) + function(2.0) * bits as f64);
        }
        (x, _) => x?,
    };
    checked(function(x), &[x], domain_error)
}

pub(super) fn log(x: &Value, base: Option<&Value>) -> Result<f64> {
    let natural = logarithm(x, f64::ln)?;
    match base.map(|base| logarithm(base, f64::ln)).transpose()? {
        None => Ok(natural),
        Some(0.0) => Err(Error::zero_division("float division by zero")),
        Some(divisor) => Ok(natural / divisor),
    }
}

pub(super) fn log10(x: &Value) -> Result<f64> {
    logarithm(x, f64::log10)
}

pub(super) fn log2(x: &Value) -> Result<f64> {
    logarithm(x, f64::log2)
}
