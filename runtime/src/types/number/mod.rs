//! Conversions between values and Rust's numbers.

pub mod digit_limit;
mod digits;

pub use digits::{decimal_digit, parse_float, parse_int, plain_numeral, write_int};

use std::borrow::Cow;
use std::cmp::Ordering;

use dashu_base::Sign;
use dashu_int::IBig;

use crate::protocol::{foreign, text};
use crate::types::decimal;
use crate::{Error, Object, Result, Value, View};

/// An integer or a bool, borrowed from its value.
#[derive(Clone, Copy)]
pub enum Integer<'a> {
    Small(i64),
    Big(&'a IBig),
}

/// A bool, an integer or a float.
#[derive(Clone, Copy)]
pub enum Real<'a> {
    Integer(Integer<'a>),
    Float(f64),
}

impl<'a> Integer<'a> {
    /// An integer, a bool, or a value whose type derives from `int`.
    #[inline(always)]
    pub fn of(value: &'a Value) -> Option<Integer<'a>> {
        match value.view() {
            View::Int(n) => Some(Integer::Small(n)),
            View::Bool(truth) => Some(Integer::Small(truth.into())),
            View::Big(n) => Some(Integer::Big(n)),
            View::Object(object) => match Real::of_base(object)? {
                Real::Integer(n) => Some(n),
                Real::Float(_) => None,
            },
            _ => None,
        }
    }

    /// Like [`Integer::of`], with a `TypeError` for any other value.
    #[inline]
    pub fn expected(value: &'a Value) -> Result<Integer<'a>> {
        #[cold]
        fn refusal(value: &Value) -> Error {
            Error::type_error(format!("'{}' object cannot be interpreted as an integer", text::type_name(value)))
        }
        Integer::of(value).or_else(|| Integer::of(foreign::stand_in(value)?)).ok_or_else(|| refusal(value))
    }

    /// The integer as a big one, which allocates nothing.
    #[inline]
    pub fn widened(self) -> Cow<'a, IBig> {
        match self {
            Integer::Small(n) => Cow::Owned(n.into()),
            Integer::Big(n) => Cow::Borrowed(n),
        }
    }

    pub fn is_negative(self) -> bool {
        match self {
            Integer::Small(n) => n < 0,
            Integer::Big(n) => n.sign() == Sign::Negative,
        }
    }

    /// The nearest integer that fits 64 bits.
    pub fn saturated(self) -> i64 {
        match self {
            Integer::Small(n) => n,
            Integer::Big(_) if self.is_negative() => i64::MIN,
            Integer::Big(_) => i64::MAX,
        }
    }

    /// The nearest float.
    #[inline]
    pub fn to_f64(self) -> Result<f64> {
        match self {
            Integer::Small(n) => Ok(n as f64),
            Integer::Big(n) => Some(n.to_f64().value())
                .filter(|x| x.is_finite())
                .ok_or_else(|| Error::overflow("int too large to convert to float")),
        }
    }

    fn order_with_float(self, x: f64) -> Option<Ordering> {
        // Rounding keeps order, so only a tie needs an exact look; `x` is then a whole number.
        let Ok(rounded) = self.to_f64() else {
            let beyond = if self.is_negative() { Ordering::Less } else { Ordering::Greater };
            return if x.is_finite() { Some(beyond) } else { 0.0.partial_cmp(&x) };
        };
        Some(rounded.partial_cmp(&x)?.then_with(|| match self {
            Integer::Small(n) => i128::from(n).cmp(&(x as i128)),
            Integer::Big(n) => n.cmp(&whole_part(x)),
        }))
    }
}

impl<'a> crate::FromValue<'a> for Integer<'a> {
    #[inline]
    fn from_value(value: &'a Value, _: crate::Place) -> Result<Integer<'a>> {
        Integer::expected(value)
    }
}

impl<'a> Real<'a> {
    /// A bool, an integer, a float, or a value whose type derives from one.
    #[inline(always)]
    pub fn of(value: &'a Value) -> Option<Real<'a>> {
        Real::with_objects(value, Real::of_base)
    }

    /// Like [`Real::of`], but not an object of Python's, whose operators may be its own.
    #[inline(always)]
    pub fn operand(value: &'a Value) -> Option<Real<'a>> {
        #[inline(never)]
        fn of_library(object: &dyn Object) -> Option<Real<'_>> {
            Real::of_base(object).filter(|_| object.foreign().is_none())
        }
        Real::with_objects(value, of_library)
    }

    #[inline(always)]
    fn with_objects(value: &'a Value, of_object: fn(&'a dyn Object) -> Option<Real<'a>>) -> Option<Real<'a>> {
        match value.view() {
            View::Float(x) => Some(Real::Float(x)),
            View::Int(n) => Some(Real::Integer(Integer::Small(n))),
            View::Bool(truth) => Some(Real::Integer(Integer::Small(truth.into()))),
            View::Big(n) => Some(Real::Integer(Integer::Big(n))),
            View::Object(object) => of_object(object),
            _ => None,
        }
    }

    #[inline(never)]
    fn of_base(object: &'a dyn Object) -> Option<Real<'a>> {
        Real::with_objects(object.base()?, |_| None)
    }

    #[inline]
    pub fn to_f64(self) -> Result<f64> {
        match self {
            Real::Integer(n) => n.to_f64(),
            Real::Float(x) => Ok(x),
        }
    }

    /// The order of the exact values; `None` if either is NaN.
    #[inline]
    pub fn order(self, other: Real) -> Option<Ordering> {
        match (self, other) {
            (Real::Float(a), Real::Float(b)) => a.partial_cmp(&b),
            (Real::Integer(Integer::Small(a)), Real::Integer(Integer::Small(b))) => Some(a.cmp(&b)),
            (Real::Integer(a), Real::Integer(b)) => Some(a.widened().cmp(&b.widened())),
            (Real::Integer(a), Real::Float(b)) => a.order_with_float(b),
            (Real::Float(a), Real::Integer(b)) => b.order_with_float(a).map(Ordering::reverse),
        }
    }
}

/// An integer or a bool that fits 64 bits.
#[inline]
pub fn to_i64(value: &Value) -> Result<i64> {
    match Integer::expected(value)? {
        Integer::Small(n) => Ok(n),
        Integer::Big(_) => Err(Error::overflow("Python int too large to convert to C ssize_t")),
    }
}

/// The float nearest to a real number or a decimal.
#[inline]
pub fn to_f64(value: &Value) -> Result<f64> {
    #[cold]
    fn refusal(value: &Value) -> Error {
        Error::type_error(format!("must be real number, not {}", text::type_name(value)))
    }
    match Real::of(value).or_else(|| Real::of(foreign::stand_in(value)?)) {
        Some(real) => real.to_f64(),
        None => decimal::to_f64(value).unwrap_or_else(|| Err(refusal(value))),
    }
}

/// An integer of any size as it is, or a bool as 0 or 1.
pub fn to_integer(value: &Value) -> Result<Value> {
    Ok(match Integer::expected(value)? {
        Integer::Small(n) => n.into(),
        Integer::Big(_) => foreign::stand_in(value).unwrap_or(value).clone(),
    })
}

/// A copy of an integer or a bool.
pub fn as_ibig(value: &Value) -> Option<IBig> {
    Integer::of(value).map(|n| n.widened().into_owned())
}

/// A float without its fraction, as an integer.
#[inline]
pub fn truncate(x: f64) -> Result<Value> {
    if x.abs() < i64::MAX as f64 {
        Ok((x as i64).into())
    } else if x.is_finite() {
        Ok(whole_part(x).into())
    } else if x.is_nan() {
        Err(Error::value("cannot convert float NaN to integer"))
    } else {
        Err(Error::overflow("cannot convert float infinity to integer"))
    }
}

/// A finite float as `mantissa * 2 ** exponent`, exactly. The mantissa carries the sign.
pub fn decompose(x: f64) -> (i64, i32) {
    const BITS: i32 = f64::MANTISSA_DIGITS as i32;
    let (fraction, exponent) = libm::frexp(x);
    ((fraction * (1_u64 << BITS) as f64) as i64, exponent - BITS)
}

fn whole_part(finite: f64) -> IBig {
    match decompose(finite) {
        (mantissa, exponent @ 0..) => IBig::from(mantissa) << exponent as usize,
        _ => IBig::from(finite as i64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_and_floats_are_ordered_exactly() {
        for shift in [53, 62, 63, 64, 200, 1023] {
            let x = Real::Float(2.0_f64.powi(shift));
            for (offset, expected) in [(-1, Ordering::Less), (0, Ordering::Equal), (1, Ordering::Greater)] {
                let n = Value::from((IBig::ONE << shift as usize) + offset);
                assert_eq!(Real::of(&n).unwrap().order(x), Some(expected), "2 ** {shift} + {offset}");
            }
        }
        let huge = IBig::ONE << 2000;
        let against = |x| Real::Integer(Integer::Big(&huge)).order(Real::Float(x));
        assert_eq!(
            [f64::MAX, f64::INFINITY, f64::NAN].map(against),
            [Some(Ordering::Greater), Some(Ordering::Less), None]
        );
    }

    #[test]
    fn a_big_integer_widens_to_the_nearest_float() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            // Ties and near ties, which a conversion that rounds twice gets wrong.
            let n = (IBig::from(random.u64(1 << 53..1 << 54)) << random.usize(10..300)) + random.i8(-1..=1);
            assert_eq!(Integer::Big(&n).to_f64().unwrap(), n.to_string().parse::<f64>().unwrap(), "{n}");
        }
    }
}
