//! Operations on a number's representation: its exponent, and the digits of its coefficient.

use dashu_int::UBig;

use super::{Context, Decimal, Rounding, Signal, check_digits, power_of_ten, shifted};
use crate::Result;

impl Context {
    /// `x` at the exponent of `model`.
    pub fn quantize(self, x: &Decimal, model: &Decimal) -> Result<Decimal> {
        if let Some(nan) = self.propagate_nan(&[x, model]) {
            return nan;
        }
        if x.is_infinite() && model.is_infinite() {
            return Ok(x.clone());
        }
        let fits = |x: &Decimal| {
            x.is_zero() || x.adjusted() <= self.max_exponent && x.adjusted() - model.exponent < self.precision
        };
        let in_range = (self.tiny_exponent()..=self.max_exponent).contains(&model.exponent);
        let possible = x.is_finite() && model.is_finite() && in_range && fits(x);
        if possible && !x.is_zero() {
            check_digits(x.exponent - model.exponent)?;
        }
        let rescaled = possible.then(|| x.rounded(model.exponent, self.rounding)).filter(|(x, _)| fits(x));
        let Some((rescaled, conditions)) = rescaled else { return Signal::InvalidOperation.raise() };
        self.signal(conditions).map(|()| rescaled)
    }

    /// The nearest whole number, however many digits it has.
    pub fn to_integral(self, x: &Decimal) -> Result<Decimal> {
        self.quietly().to_integral_exact(x)
    }

    /// The same, which signals if it rounds.
    pub fn to_integral_exact(self, x: &Decimal) -> Result<Decimal> {
        self.propagate_nan(&[x]).unwrap_or_else(|| {
            let (whole, conditions) = if x.exponent < 0 { x.rounded(0, self.rounding) } else { (x.clone(), 0) };
            self.signal(conditions).map(|()| whole)
        })
    }

    /// `x`, rounded, without trailing zeros.
    pub fn normalize(self, x: &Decimal) -> Result<Decimal> {
        self.propagate_nan(&[x]).unwrap_or_else(|| {
            let x = self.fit(x.clone())?;
            Ok(if x.is_zero() { Decimal::zero(x.negative, 0) } else { x.trimmed(self.max_exponent) })
        })
    }

    /// The power of ten of the first digit.
    pub fn logb(self, x: &Decimal) -> Result<Decimal> {
        self.propagate_nan(&[x]).unwrap_or_else(|| match () {
            _ if x.is_infinite() => Ok(Decimal::infinity(false)),
            _ if x.is_zero() => Signal::DivisionByZero.raise(),
            _ => self.fit(x.adjusted().into()),
        })
    }

    /// `x * 10 ** places`.
    pub fn scaleb(self, x: &Decimal, places: &Decimal) -> Result<Decimal> {
        self.moved(x, places, 2 * (self.max_exponent + self.precision), |places| {
            self.fit(Decimal { exponent: x.exponent + places, ..x.clone() })
        })
    }

    /// Moves the digits to the left within the precision. With `rotate`, those that leave come back.
    pub fn shift(self, x: &Decimal, places: &Decimal, rotate: bool) -> Result<Decimal> {
        self.moved(x, places, self.precision, |places| {
            check_digits(self.precision)?;
            let window = power_of_ten(self.precision);
            let digits = &x.coefficient % &window;
            let mut moved = shifted(&digits, places);
            if rotate {
                moved += shifted(&digits, if places < 0 { places + self.precision } else { places - self.precision });
            }
            Ok(Decimal { coefficient: moved % window, ..x.clone() })
        })
    }

    /// Does `work` on a finite `x`, once `places` is known to be an integer no larger than `limit`.
    fn moved(
        self,
        x: &Decimal,
        places: &Decimal,
        limit: i64,
        work: impl Fn(i64) -> Result<Decimal>,
    ) -> Result<Decimal> {
        self.propagate_nan(&[x, places]).unwrap_or_else(|| {
            match places.to_i64().filter(|count| places.exponent == 0 && (-limit..=limit).contains(count)) {
                None => Signal::InvalidOperation.raise(),
                Some(_) if x.is_infinite() => Ok(x.clone()),
                Some(count) => work(count),
            }
        })
    }

    /// Combines, digit by digit, two whole numbers that are written with 0 and 1 alone.
    pub fn logical(self, x: &Decimal, y: &Decimal, combine: fn(UBig, UBig) -> UBig) -> Result<Decimal> {
        let bits = |x: &Decimal| {
            let plain = x.is_finite() && !x.negative && x.exponent == 0;
            UBig::from_str_radix(&x.coefficient.to_string(), 2).ok().filter(|_| plain)
        };
        let Some((x, y)) = bits(x).zip(bits(y)) else { return Signal::InvalidOperation.raise() };
        check_digits(self.precision)?;
        let result = combine(x, y) & UBig::ones(self.precision as usize);
        Decimal::parse(&format!("{result:b}"))
    }

    pub fn logical_invert(self, x: &Decimal) -> Result<Decimal> {
        check_digits(self.precision)?;
        let ones = Decimal::new(false, power_of_ten(self.precision) / 9u8, 0);
        self.logical(x, &ones, |x, ones| x ^ ones)
    }
}

impl Decimal {
    /// This finite value with exactly `digits` significant digits, unless it is zero.
    pub(super) fn with_digits(&self, digits: i64, rounding: Rounding) -> Decimal {
        self.rescaled(self.adjusted() + 1 - digits, rounding).without_carry(digits)
    }
}
