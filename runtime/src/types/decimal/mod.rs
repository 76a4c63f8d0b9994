//! Decimal numbers, as in Python's `decimal`: the General Decimal Arithmetic specification.
//!
//! An operation that never rounds is a method of [`Decimal`]; one that may is a method of [`Context`].

mod arithmetic;
mod context;
mod convert;
pub mod current;
mod digits;
mod format;
mod object;
mod order;
mod power;
mod text;

use crate::protocol::arith;
use crate::{Result, Trace, serialize_data};
pub use context::{Context, DECIMAL_EXCEPTION, DIVISION_BY_ZERO, INVALID_OPERATION, OVERFLOW, Rounding, Signal};
use dashu_int::{IBig, UBig};
pub use object::{compute, from_literal, is_decimal, operand, round, to_f64, truncate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Finite,
    Infinite,
    SignalingNan,
    QuietNan,
}

serialize_data! { enum Kind { Finite, Infinite, SignalingNan, QuietNan } }

/// `coefficient * 10 ** exponent`, with a sign. The coefficient of a NaN is its payload.
///
/// `==` compares representations, so that `1.0` and `1.00` differ.
#[derive(Clone, Debug, PartialEq, Eq, Trace)]
#[trace(skip)]
pub struct Decimal {
    kind: Kind,
    negative: bool,
    coefficient: UBig,
    exponent: i64,
}

impl Decimal {
    pub fn new(negative: bool, coefficient: UBig, exponent: i64) -> Decimal {
        Decimal { kind: Kind::Finite, negative, coefficient, exponent }
    }

    pub fn infinity(negative: bool) -> Decimal {
        Decimal { kind: Kind::Infinite, ..Decimal::zero(negative, 0) }
    }

    fn zero(negative: bool, exponent: i64) -> Decimal {
        Decimal::new(negative, UBig::ZERO, exponent)
    }

    fn scaled(n: IBig, exponent: i64) -> Decimal {
        let (sign, coefficient) = n.into_parts();
        Decimal::new(sign == dashu_base::Sign::Negative, coefficient, exponent)
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn coefficient(&self) -> &UBig {
        &self.coefficient
    }

    pub fn exponent(&self) -> i64 {
        self.exponent
    }

    pub fn is_negative(&self) -> bool {
        self.negative
    }

    pub fn is_finite(&self) -> bool {
        self.kind == Kind::Finite
    }

    pub fn is_infinite(&self) -> bool {
        self.kind == Kind::Infinite
    }

    pub fn is_nan(&self) -> bool {
        self.kind > Kind::Infinite
    }

    pub fn is_zero(&self) -> bool {
        self.is_finite() && self.coefficient.is_zero()
    }

    /// The power of ten of the first digit; zero for a value that is not finite.
    pub fn adjusted(&self) -> i64 {
        if self.is_finite() { self.exponent + self.digits() - 1 } else { 0 }
    }

    pub fn with_sign(&self, negative: bool) -> Decimal {
        Decimal { negative, ..self.clone() }
    }

    fn digits(&self) -> i64 {
        digit_count(&self.coefficient)
    }

    /// The signed coefficient that the value has at `exponent`, less any digits below that.
    fn units(&self, exponent: i64) -> IBig {
        let magnitude = IBig::from(shifted(&self.coefficient, self.exponent - exponent));
        if self.negative { -magnitude } else { magnitude }
    }

    /// The same value with fewer trailing zeros, at an exponent of at most `limit`.
    fn trimmed(mut self, limit: i64) -> Decimal {
        while self.exponent < limit && !self.coefficient.is_zero() && &self.coefficient % 10u8 == 0 {
            self.coefficient /= 10u8;
            self.exponent += 1;
        }
        self
    }

    fn is_integer(&self) -> bool {
        self.is_zero() || self.is_finite() && self.clone().trimmed(0).exponent >= 0
    }
}

impl From<IBig> for Decimal {
    fn from(n: IBig) -> Decimal {
        Decimal::scaled(n, 0)
    }
}

impl From<i64> for Decimal {
    fn from(n: i64) -> Decimal {
        Decimal::new(n < 0, n.unsigned_abs().into(), 0)
    }
}

/// The number of decimal digits. Zero has one.
fn digit_count(n: &UBig) -> i64 {
    1 + u128::try_from(n).map_or_else(|_| n.ilog(&UBig::from(10u8)) as i64, |n| n.checked_ilog10().unwrap_or(0).into())
}

/// Raises `MemoryError` if a number of so many digits could not be computed. An exponent or a precision may ask for it.
fn check_digits(count: i64) -> Result<()> {
    const BITS_PER_DIGIT: usize = 4;
    arith::check_bits((count.max(0) as usize).saturating_mul(BITS_PER_DIGIT))
}

fn power_of_ten(exponent: i64) -> UBig {
    match u32::try_from(exponent).ok().and_then(|exponent| 10u128.checked_pow(exponent)) {
        Some(power) => power.into(),
        None => UBig::from(10u8).pow(exponent as usize),
    }
}

/// `n * 10 ** places`, rounded down.
fn shifted(n: &UBig, places: i64) -> UBig {
    match places {
        _ if places == 0 || n.is_zero() => n.clone(),
        1.. => n * power_of_ten(places),
        _ if -places >= digit_count(n) => UBig::ZERO,
        _ => n / power_of_ten(-places),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Decimal {
        Decimal::parse(text).unwrap()
    }

    #[test]
    fn text_is_read_exactly() {
        let cases = [
            (" -0.50 ", "-0.50"),
            ("1_000e3", "1.000E+6"),
            (".5", "0.5"),
            ("5.", "5"),
            ("1E-7", "1E-7"),
            ("+inf", "Infinity"),
            ("sNaN012", "sNaN12"),
            ("١٢", "12"),
        ];
        for (text, shown) in cases {
            assert_eq!(number(text).to_string(), shown);
        }
        for text in ["", ".", "12,5", "1e", "e1", "--1", "1.2.3", "1.+2", "nan.5", "1e99999999999999999999"] {
            assert!(Decimal::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_context_sets_the_precision_and_the_rounding() {
        let expected = ["-0.66", "-0.67", "-0.67", "-0.66", "-0.67", "-0.67", "-0.67", "-0.66"];
        for ((name, rounding), expected) in Rounding::NAMES.into_iter().zip(expected) {
            let context = Context { precision: 2, rounding, ..Context::DEFAULT };
            assert_eq!(context.divide(&number("-2"), &number("3")).unwrap(), number(expected), "{name}");
        }
    }

    #[test]
    fn a_negligible_term_still_breaks_a_tie() {
        let context = Context { precision: 2, ..Context::DEFAULT };
        assert_eq!(context.add(&number("125"), &number("1e-999999999")).unwrap(), number("1.3e2"));
        assert_eq!(context.add(&number("135"), &number("-1e-999999999")).unwrap(), number("1.3e2"));
    }
}
