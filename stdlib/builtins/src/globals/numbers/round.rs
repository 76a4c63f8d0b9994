//! `round`: to the nearest, and to the even one of two, judged on the exact value.

use std::cmp::Ordering;

use catnipc_runtime::protocol::{foreign, text};
use catnipc_runtime::types::decimal;
use catnipc_runtime::types::number::{self, Integer, Real};
use catnipc_runtime::{Error, OrNone, Result, Value};
use dashu_base::{BitTest, DivRemEuclid};
use dashu_int::IBig;

/// Rounding to more decimals than this changes no float.
const MOST_DECIMALS: i64 = 323;
/// The largest power of ten that a float holds exactly.
const EXACT_POWERS: i64 = 22;

pub(super) fn round(number: &Value, OrNone(digits): OrNone<Integer>) -> Result<Value> {
    let digits = digits.map(Integer::saturated);
    if let (Some(model), Some(x)) = (foreign::float_like(number), number.plain().as_float()) {
        return match digits {
            Some(digits) => round_float(x, digits).map(|rounded| model.with_float(rounded)),
            None => number::truncate(x.round_ties_even()),
        };
    }
    match (Real::operand(number), digits) {
        (Some(Real::Float(x)), None) => number::truncate(x.round_ties_even()),
        (Some(Real::Float(x)), Some(digits)) => round_float(x, digits).map(Value::from),
        (Some(Real::Integer(n)), Some(digits @ ..0)) => Ok(round_to_tens(&n.widened(), false, digits).into()),
        (Some(Real::Integer(_)), _) => number::to_integer(number),
        (None, _) if let Some(rounded) = foreign::apply("round", &[number, &digits.into()]) => rounded,
        (None, _) => decimal::round(number, digits).unwrap_or_else(|| {
            Err(Error::type_error(format!("type {} doesn't define __round__ method", text::type_name(number))))
        }),
    }
}

/// The multiple of `10 ** -digits` nearest to `n`, or to a little more than `n` if it `has_fraction`.
fn round_to_tens(n: &IBig, has_fraction: bool, digits: i64) -> IBig {
    // A larger unit gives zero as well.
    let zeros = (digits.unsigned_abs() as usize).min(n.bit_len() + 1);
    let unit = IBig::from(10).pow(zeros);
    let (count, rest) = n.div_rem_euclid(&unit);
    let goes_up = match IBig::from(rest << 1).cmp(&unit) {
        Ordering::Equal => has_fraction || count.bit(0),
        order => order.is_gt(),
    };
    (count + u8::from(goes_up)) * unit
}

fn round_float(x: f64, digits: i64) -> Result<f64> {
    if !x.is_finite() || digits > MOST_DECIMALS {
        return Ok(x);
    }
    if digits < 0 {
        let whole = number::as_ibig(&number::truncate(x.abs())?).unwrap_or_default();
        let rounded = Integer::Big(&round_to_tens(&whole, x.fract() != 0.0, digits)).to_f64();
        return rounded
            .map(|size| size.copysign(x))
            .map_err(|_| Error::overflow("rounded value too large to represent"));
    }
    if digits <= EXACT_POWERS {
        // Rounding the product cannot carry it across a half, only onto one.
        let scale = 10.0_f64.powi(digits as i32);
        let scaled = x * scale;
        if scaled.abs() < 1.0 / f64::EPSILON && scaled.fract().abs() != 0.5 {
            return Ok(scaled.round() / scale);
        }
    }
    Ok(format!("{x:.*}", digits as usize).parse().unwrap_or(x))
}
