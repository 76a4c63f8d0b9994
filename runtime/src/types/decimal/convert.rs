//! Exact conversions between decimals and the other numbers, and the hash that they share.

use dashu_base::{FloatEncoding, Gcd, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{Decimal, Kind, Rounding, check_digits, power_of_ten};
use crate::protocol::hash;
use crate::{Error, Result};

impl From<f64> for Decimal {
    /// The exact value of the float.
    fn from(x: f64) -> Decimal {
        let negative = x.is_sign_negative();
        match x.decode() {
            Err(_) if x.is_nan() => Decimal { kind: Kind::QuietNan, ..Decimal::zero(false, 0) },
            Err(_) => Decimal::infinity(negative),
            Ok((0, _)) => Decimal::zero(negative, 0),
            Ok((mantissa, exponent)) => {
                let zeros = mantissa.trailing_zeros();
                let odd = UBig::from(mantissa.unsigned_abs() >> zeros);
                match i64::from(exponent) + i64::from(zeros) {
                    twos @ 0.. => Decimal::new(negative, odd << twos as usize, 0),
                    twos => Decimal::new(negative, odd * UBig::from(5u8).pow(-twos as usize), twos),
                }
            }
        }
    }
}

impl Decimal {
    /// The nearest float.
    pub fn to_f64(&self) -> Result<f64> {
        let magnitude = match self.kind {
            Kind::SignalingNan => return Err(Error::value("cannot convert signaling NaN to float")),
            Kind::QuietNan => f64::NAN,
            Kind::Infinite => f64::INFINITY,
            Kind::Finite => {
                format!("{}e{}", self.coefficient, self.exponent).parse().expect("this is a float's syntax")
            }
        };
        Ok(if self.negative { -magnitude } else { magnitude })
    }

    pub fn to_integer(&self, rounding: Rounding) -> Result<IBig> {
        self.require_finite("integer")?;
        check_digits(if self.is_zero() { 0 } else { self.exponent })?;
        Ok(self.rescaled(0, rounding).units(0))
    }

    /// The whole part, if it is small.
    pub(super) fn to_i64(&self) -> Option<i64> {
        (self.is_finite() && self.adjusted() <= i64::MAX.ilog10().into()).then(|| self.units(0).try_into().ok())?
    }

    /// The numerator and the denominator, in lowest terms.
    pub fn to_ratio(&self) -> Result<(IBig, IBig)> {
        self.require_finite("integer ratio")?;
        if self.is_zero() {
            return Ok((IBig::ZERO, IBig::ONE));
        }
        check_digits(self.exponent.abs())?;
        let exponent = self.exponent.min(0);
        let (numerator, denominator) = (self.units(exponent), power_of_ten(-exponent));
        let common = (&numerator).unsigned_abs().gcd(&denominator);
        Ok((numerator / &common, (denominator / common).into()))
    }

    fn require_finite(&self, target: &str) -> Result<()> {
        match self.kind {
            Kind::Finite => Ok(()),
            Kind::Infinite => Err(Error::overflow(format!("cannot convert Infinity to {target}"))),
            _ => Err(Error::value(format!("cannot convert NaN to {target}"))),
        }
    }

    /// The hash of any equal number. The value is not a NaN.
    pub(super) fn numeric_hash(&self) -> i64 {
        match self.kind {
            Kind::Finite => hash::of_decimal(&self.units(self.exponent), self.exponent),
            _ => hash::of_float(if self.negative { f64::NEG_INFINITY } else { f64::INFINITY }),
        }
    }
}
