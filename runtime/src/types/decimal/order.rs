//! The numeric order, the total order of representations, and each number's neighbours.

use std::cmp::Ordering;

use dashu_int::UBig;

use super::{Context, Decimal, Kind, Rounding, Signal, shifted};
use crate::Result;

impl Decimal {
    /// The numeric order, in which a NaN has no place.
    pub fn compare(&self, other: &Decimal) -> Option<Ordering> {
        let is_below_zero = |x: &Decimal| x.negative && !x.is_zero();
        (!self.is_nan() && !other.is_nan()).then(|| match (is_below_zero(self), is_below_zero(other)) {
            (false, false) => self.compare_magnitude(other),
            (true, true) => other.compare_magnitude(self),
            (left, right) => right.cmp(&left),
        })
    }

    /// Compares absolute values. NaNs come last, by kind and then by payload.
    pub(super) fn compare_magnitude(&self, other: &Decimal) -> Ordering {
        let scale = |x: &Decimal| (x.kind, (!x.is_zero()).then(|| x.adjusted()));
        let aligned = |x: &Decimal| shifted(&x.coefficient, x.exponent - self.exponent.min(other.exponent));
        scale(self).cmp(&scale(other)).then_with(|| aligned(self).cmp(&aligned(other)))
    }

    /// An order in which no two representations are equal.
    pub fn compare_total(&self, other: &Decimal) -> Ordering {
        let unsigned = self.compare_magnitude(other).then(self.exponent.cmp(&other.exponent));
        other.negative.cmp(&self.negative).then(if self.negative { unsigned.reverse() } else { unsigned })
    }
}

impl Context {
    /// -1, 0 or 1 as `x` is less than, equal to or greater than `y`; or a NaN.
    pub fn compare(self, x: &Decimal, y: &Decimal) -> Result<Decimal> {
        self.propagate_nan(&[x, y]).unwrap_or_else(|| Ok(x.compare(y).map_or(0, |order| order as i64).into()))
    }

    /// Like [`Context::compare`], but every NaN raises.
    pub fn compare_signal(self, x: &Decimal, y: &Decimal) -> Result<Decimal> {
        if x.is_nan() || y.is_nan() { Signal::InvalidOperation.raise() } else { self.compare(x, y) }
    }

    /// The operand that is on the `wanted` side of the other. A number beats a quiet NaN.
    pub fn extreme(self, x: &Decimal, y: &Decimal, wanted: Ordering, by_magnitude: bool) -> Result<Decimal> {
        let first = match (x.kind, y.kind) {
            (Kind::SignalingNan, _) | (_, Kind::SignalingNan) => return Signal::InvalidOperation.raise(),
            (_, Kind::QuietNan) => true,
            (Kind::QuietNan, _) => false,
            _ if by_magnitude => x.compare_magnitude(y).then(x.compare_total(y)) == wanted,
            _ => x.compare_total(y) == wanted,
        };
        self.fit(if first { x } else { y }.clone())
    }

    /// The nearest number of this context below `x`, or above it.
    pub fn neighbour(self, x: &Decimal, downwards: bool) -> Result<Decimal> {
        if let Some(nan) = self.propagate_nan(&[x]) {
            return nan;
        }
        if x.compare_magnitude(&self.largest(false)).is_gt() && x.negative != downwards {
            return Ok(self.largest(x.negative));
        }
        let directed = self.quietly().with_rounding(if downwards { Rounding::Floor } else { Rounding::Ceiling });
        let next = directed.fit(x.clone()).and_then(|rounded| match rounded.compare_magnitude(x).is_eq() {
            true => directed.add(x, &Decimal::new(downwards, UBig::ONE, self.tiny_exponent() - 1)),
            false => Ok(rounded),
        });
        // Only an overflow can fail here.
        Ok(next.unwrap_or_else(|_| Decimal::infinity(downwards)))
    }

    pub fn next_toward(self, x: &Decimal, target: &Decimal) -> Result<Decimal> {
        self.propagate_nan(&[x, target]).unwrap_or_else(|| match x.compare(target) {
            Some(Ordering::Equal) | None => Ok(x.with_sign(target.negative)),
            Some(order) => {
                let next = self.neighbour(x, order.is_gt())?;
                if next.is_infinite() { Signal::Overflow.raise() } else { Ok(next) }
            }
        })
    }
}
