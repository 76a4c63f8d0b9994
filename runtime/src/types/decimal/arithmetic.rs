//! Sums, products, quotients, remainders and square roots: computed exactly, then rounded once.

use dashu_base::{DivRem, SquareRootRem};
use dashu_int::UBig;

use super::{Context, Decimal, Rounding, Signal, check_digits, digit_count, shifted};
use crate::Result;

impl Context {
    /// Unary `+`.
    pub fn plus(self, x: &Decimal) -> Result<Decimal> {
        self.signed(x, x.negative)
    }

    /// Unary `-`.
    pub fn minus(self, x: &Decimal) -> Result<Decimal> {
        self.signed(x, !x.negative)
    }

    pub fn abs(self, x: &Decimal) -> Result<Decimal> {
        self.signed(x, false)
    }

    fn signed(self, x: &Decimal, negative: bool) -> Result<Decimal> {
        let keeps_sign = !x.is_zero() || self.rounding == Rounding::Floor;
        self.propagate_nan(&[x]).unwrap_or_else(|| self.fit(x.with_sign(negative && keeps_sign)))
    }

    pub fn add(self, x: &Decimal, y: &Decimal) -> Result<Decimal> {
        if let Some(nan) = self.propagate_nan(&[x, y]) {
            return nan;
        }
        match (x.is_infinite(), y.is_infinite()) {
            (true, true) if x.negative != y.negative => Signal::InvalidOperation.raise(),
            (true, _) => Ok(x.clone()),
            (_, true) => Ok(y.clone()),
            _ => self.fit(self.finite_sum(x, y)?),
        }
    }

    /// A number that rounds as the sum does.
    fn finite_sum(self, x: &Decimal, y: &Decimal) -> Result<Decimal> {
        let (coarse, mut fine) = if x.exponent < y.exponent { (y, x) } else { (x, y) };
        // A term far below the other's last digit only decides the rounding, as any other so small would.
        let negligible = coarse.exponent - 1 + (coarse.digits() - self.precision - 1).min(0);
        let stand_in;
        if !coarse.is_zero() && fine.adjusted() < negligible {
            stand_in = Decimal::new(fine.negative, u8::from(!fine.is_zero()).into(), negligible);
            fine = &stand_in;
        }
        check_digits(if coarse.is_zero() { 0 } else { coarse.exponent - fine.exponent })?;
        let mut sum = Decimal::scaled(coarse.units(fine.exponent) + fine.units(fine.exponent), fine.exponent);
        if sum.is_zero() {
            sum.negative = if x.negative == y.negative { x.negative } else { self.rounding == Rounding::Floor };
        }
        Ok(sum)
    }

    pub fn subtract(self, x: &Decimal, y: &Decimal) -> Result<Decimal> {
        self.propagate_nan(&[x, y]).unwrap_or_else(|| self.add(x, &y.with_sign(!y.negative)))
    }

    pub fn multiply(self, x: &Decimal, y: &Decimal) -> Result<Decimal> {
        self.propagate_nan(&[x, y]).unwrap_or_else(|| self.fit(exact_product(x, y)?))
    }

    /// `x * y + z`, rounded once.
    pub fn multiply_add(self, x: &Decimal, y: &Decimal, z: &Decimal) -> Result<Decimal> {
        self.add(&self.propagate_nan(&[x, y]).unwrap_or_else(|| exact_product(x, y))?, z)
    }

    pub fn divide(self, x: &Decimal, y: &Decimal) -> Result<Decimal> {
        if let Some(quotient) = self.propagate_nan(&[x, y]).or_else(|| special_quotient(x, y, self.tiny_exponent())) {
            return quotient;
        }
        let (negative, ideal) = (x.negative != y.negative, x.exponent - y.exponent);
        if x.is_zero() {
            return self.fit(Decimal::zero(negative, ideal));
        }
        let places = (y.digits() - x.digits() + self.precision + 1).max(0);
        check_digits(places)?;
        let (quotient, remainder) = shifted(&x.coefficient, places).div_rem(&y.coefficient);
        self.fit_truncated(Decimal::new(negative, quotient, ideal - places), remainder.is_zero(), ideal)
    }

    /// Rounds a result that was cut off beyond the precision. An exact one goes towards its `ideal` exponent.
    fn fit_truncated(self, mut x: Decimal, exact: bool, ideal: i64) -> Result<Decimal> {
        if exact {
            return self.fit(x.trimmed(ideal));
        }
        // The last digit must not make the value look exact, or like a tie.
        if &x.coefficient % 5u8 == 0 {
            x.coefficient += 1u8;
        }
        self.fit(x)
    }

    /// `x // y`, which truncates.
    pub fn divide_integer(self, x: &Decimal, y: &Decimal) -> Result<Decimal> {
        let special = self.propagate_nan(&[x, y]).or_else(|| special_quotient(x, y, 0));
        special.unwrap_or_else(|| Ok(Decimal::new(x.negative != y.negative, self.long_division(x, y)?.0, 0)))
    }

    /// `x % y`, which has the sign of `x`.
    pub fn remainder(self, x: &Decimal, y: &Decimal) -> Result<Decimal> {
        self.special_remainder(x, y).unwrap_or_else(|| self.fit(self.long_division(x, y)?.1))
    }

    /// `x - n * y`, where `n` is the integer nearest to `x / y`.
    pub fn remainder_near(self, x: &Decimal, y: &Decimal) -> Result<Decimal> {
        if let Some(remainder) = self.special_remainder(x, y) {
            return remainder;
        }
        let (quotient, rest) = self.long_division(x, y)?;
        let twice = Decimal::new(false, &rest.coefficient << 1, rest.exponent);
        if !Rounding::HalfEven.increments(false, &quotient % 10u8, twice.compare_magnitude(y)) {
            return self.fit(rest);
        }
        if digit_count(&(quotient + 1u8)) > self.precision {
            return Signal::DivisionImpossible.raise();
        }
        self.add(&rest, &y.with_sign(!x.negative))
    }

    fn special_remainder(self, x: &Decimal, y: &Decimal) -> Option<Result<Decimal>> {
        self.propagate_nan(&[x, y]).or_else(|| match () {
            _ if x.is_zero() && y.is_zero() => Some(Signal::DivisionUndefined.raise()),
            _ if x.is_infinite() || y.is_zero() => Some(Signal::InvalidOperation.raise()),
            _ => y.is_infinite().then(|| self.fit(x.clone())),
        })
    }

    /// The magnitude of the truncated quotient of two finite numbers, and the exact remainder.
    fn long_division(self, x: &Decimal, y: &Decimal) -> Result<(UBig, Decimal)> {
        let (exponent, gap) = (x.exponent.min(y.exponent), x.adjusted() - y.adjusted());
        if x.is_zero() || gap < 0 {
            return Ok((UBig::ZERO, x.rescaled(exponent, self.rounding)));
        }
        if gap <= self.precision {
            check_digits(gap)?;
            let aligned = |n: &Decimal| shifted(&n.coefficient, n.exponent - exponent);
            let (quotient, remainder) = aligned(x).div_rem(aligned(y));
            if digit_count(&quotient) <= self.precision {
                return Ok((quotient, Decimal::new(x.negative, remainder, exponent)));
            }
        }
        Signal::DivisionImpossible.raise()
    }

    pub fn sqrt(self, x: &Decimal) -> Result<Decimal> {
        let ideal = x.exponent.div_euclid(2);
        self.propagate_nan(&[x]).unwrap_or_else(|| match () {
            _ if x.is_zero() => self.fit(Decimal::zero(x.negative, ideal)),
            _ if x.negative => Signal::InvalidOperation.raise(),
            _ if x.is_infinite() => Ok(x.clone()),
            _ => {
                check_digits(self.precision)?;
                let exponent = ideal - self.precision - 1;
                let (root, rest) = shifted(&x.coefficient, x.exponent - 2 * exponent).sqrt_rem();
                let root = Decimal::new(false, root, exponent);
                self.with_rounding(Rounding::HalfEven).fit_truncated(root, rest.is_zero(), ideal)
            }
        })
    }
}

fn exact_product(x: &Decimal, y: &Decimal) -> Result<Decimal> {
    let negative = x.negative != y.negative;
    match x.is_finite() && y.is_finite() {
        true => Ok(Decimal::new(negative, &x.coefficient * &y.coefficient, x.exponent + y.exponent)),
        false if x.is_zero() || y.is_zero() => Signal::InvalidOperation.raise(),
        false => Ok(Decimal::infinity(negative)),
    }
}

/// The quotient when an operand is infinite or the divisor is zero.
fn special_quotient(x: &Decimal, y: &Decimal, zero_exponent: i64) -> Option<Result<Decimal>> {
    let negative = x.negative != y.negative;
    Some(match (x.is_infinite(), y.is_infinite()) {
        (true, true) => Signal::InvalidOperation.raise(),
        (true, false) => Ok(Decimal::infinity(negative)),
        (false, true) => Ok(Decimal::zero(negative, zero_exponent)),
        _ if !y.is_zero() => return None,
        _ if x.is_zero() => Signal::DivisionUndefined.raise(),
        _ => Signal::DivisionByZero.raise(),
    })
}
