//! Powers, exponentials and logarithms.
//!
//! The last two are computed on integers that count units of `10 ** -places`, with more and more
//! places until the rounding is certain.

use dashu_base::{BitTest, DivRemEuclid, SquareRoot, UnsignedAbs};
use dashu_int::fast_div::ConstDivisor;
use dashu_int::{IBig, UBig};

use super::{Context, Decimal, Rounding, Signal, check_digits, digit_count, power_of_ten, shifted};
use crate::Result;

/// Places that absorb the rounding errors of a series and of the halvings before it.
const GUARD_PLACES: i64 = 15;
/// How often an argument is halved, or its root taken, to make a series converge quickly.
const HALVINGS: usize = 8;
/// Digits beyond the precision to which a fractional power is known before it is rounded.
const POWER_GUARD_DIGITS: i64 = 36;

impl Context {
    pub fn power(self, base: &Decimal, exponent: &Decimal) -> Result<Decimal> {
        if let Some(nan) = self.propagate_nan(&[base, exponent]) {
            return nan;
        }
        let whole = exponent.is_integer();
        if base.is_zero() && exponent.is_zero() || base.negative && !base.is_zero() && !whole {
            return Signal::InvalidOperation.raise();
        }
        if exponent.is_zero() {
            return Ok(1.into());
        }
        let negative = base.negative && whole && exponent.exponent <= 0 && exponent.units(0).bit(0);
        let against_one = base.compare_magnitude(&1.into());
        let grows = against_one.is_gt() != exponent.negative;
        if against_one.is_eq() {
            Ok(self.power_of_one(base, exponent)?.with_sign(negative))
        } else if base.is_zero() || base.is_infinite() || exponent.is_infinite() {
            Ok(if grows { Decimal::infinity(negative) } else { Decimal::zero(negative, 0) })
        } else if self.is_surely_out_of_range(base, exponent) {
            self.out_of_range(grows, negative)
        } else if whole {
            self.fit(self.whole_power(base, exponent)?.with_sign(negative))
        } else {
            self.fit(self.fractional_power(base, exponent)?)
        }
    }

    /// One, with as many zeros as multiplying it out would give.
    fn power_of_one(self, base: &Decimal, exponent: &Decimal) -> Result<Decimal> {
        let most = self.precision - 1;
        let zeros = match exponent.is_integer() {
            true if exponent.negative || base.exponent == 0 => 0,
            true => exponent.to_i64().map_or(most, |count| count.saturating_mul(-base.exponent).min(most)),
            false => most,
        };
        check_digits(zeros)?;
        Ok(Decimal::new(false, power_of_ten(zeros), -zeros))
    }

    /// Judges by a lower bound on the size of `exponent * log10(base)`.
    fn is_surely_out_of_range(self, base: &Decimal, exponent: &Decimal) -> bool {
        let log_scale = match base.adjusted() {
            -1 | 0 => Decimal::scaled(base.with_sign(false).units(base.exponent) - unit(-base.exponent), base.exponent)
                .adjusted(),
            adjusted => Decimal::from(adjusted).adjusted(),
        };
        exponent.adjusted() + log_scale - 1 > self.exponent_digits()
    }

    fn exponent_digits(self) -> i64 {
        Decimal::from(self.tiny_exponent()).digits()
    }

    /// The result that stands for one too large, or too small, for any exponent.
    fn out_of_range(self, large: bool, negative: bool) -> Result<Decimal> {
        self.fit(Decimal::new(
            negative,
            UBig::ONE,
            if large { self.max_exponent + 1 } else { self.tiny_exponent() - 2 },
        ))
    }

    /// By squaring, with the same spare digits as CPython, so as to round as it does.
    fn whole_power(self, base: &Decimal, exponent: &Decimal) -> Result<Decimal> {
        let wide = self.widened(exponent.adjusted() + 3 + i64::from(exponent.negative));
        let factor = if exponent.negative { wide.divide(&1.into(), base)? } else { base.clone() };
        let count = exponent.units(0).unsigned_abs();
        (0..count.bit_len() - 1).rev().try_fold(factor.clone(), |power, bit| {
            let square = wide.multiply(&power, &power)?;
            if count.bit(bit) { wide.multiply(&square, &factor) } else { Ok(square) }
        })
    }

    fn fractional_power(self, base: &Decimal, exponent: &Decimal) -> Result<Decimal> {
        check_digits(self.precision)?;
        let wide = self.widened(POWER_GUARD_DIGITS);
        let places = wide.precision + 3;
        let log_places = places + exponent.adjusted().max(0) + 2;
        let product = logarithm(base, log_places) * exponent.units(exponent.exponent);
        wide.fit(exponential(&Decimal::scaled(product, exponent.exponent - log_places), places))
    }

    /// `pow(base, exponent, modulus)`, on whole numbers.
    pub fn power_modulo(self, base: &Decimal, exponent: &Decimal, modulus: &Decimal) -> Result<Decimal> {
        if let Some(nan) = self.propagate_nan(&[base, exponent, modulus]) {
            return nan;
        }
        if ![base, exponent, modulus].iter().all(|x| x.is_integer())
            || if exponent.is_zero() { base.is_zero() } else { exponent.negative }
            || modulus.is_zero()
            || modulus.adjusted() >= self.precision
        {
            return Signal::InvalidOperation.raise();
        }
        [base, exponent, modulus].iter().filter(|x| !x.is_zero()).try_for_each(|x| check_digits(x.exponent))?;
        let [magnitude, count, modulus] = [base, exponent, modulus].map(|x| x.units(0).unsigned_abs());
        let residue = ConstDivisor::new(modulus).reduce(magnitude).pow(&count).residue();
        Ok(Decimal::new(base.negative && count.bit(0), residue, 0))
    }

    pub fn exp(self, x: &Decimal) -> Result<Decimal> {
        self.propagate_nan(&[x]).unwrap_or_else(|| match () {
            _ if x.is_infinite() => Ok(if x.negative { 0.into() } else { x.clone() }),
            _ if x.is_zero() => Ok(1.into()),
            _ if x.adjusted() > self.exponent_digits() => self.out_of_range(!x.negative, false),
            _ => self.correctly_rounded(|places| exponential(x, places)),
        })
    }

    pub fn ln(self, x: &Decimal) -> Result<Decimal> {
        self.special_logarithm(x).unwrap_or_else(|| match x.compare_magnitude(&1.into()).is_eq() {
            true => Ok(0.into()),
            false => self.correctly_rounded(|places| Decimal::scaled(logarithm(x, places), -places)),
        })
    }

    pub fn log10(self, x: &Decimal) -> Result<Decimal> {
        self.special_logarithm(x).unwrap_or_else(|| match x.coefficient == power_of_ten(x.digits() - 1) {
            true => self.fit(x.adjusted().into()),
            false => self.correctly_rounded(|places| {
                let finer = places + GUARD_PLACES + Decimal::from(x.adjusted()).digits();
                Decimal::scaled(logarithm(x, finer) * unit(places) / ln_ten(finer), -places)
            }),
        })
    }

    fn special_logarithm(self, x: &Decimal) -> Option<Result<Decimal>> {
        self.propagate_nan(&[x]).or_else(|| match () {
            _ if x.is_zero() => Some(Ok(Decimal::infinity(true))),
            _ if x.negative => Some(Signal::InvalidOperation.raise()),
            _ => x.is_infinite().then(|| Ok(x.clone())),
        })
    }

    /// Rounds an irrational number, which `approximate` gives to within two units of its last place.
    fn correctly_rounded(self, approximate: impl Fn(i64) -> Decimal) -> Result<Decimal> {
        let nearest = self.with_rounding(Rounding::HalfEven);
        let mut places = self.precision + 8;
        loop {
            check_digits(places)?;
            let x = approximate(places);
            let bound = |error: i8| nearest.fit(Decimal::scaled(x.units(x.exponent) + error, x.exponent));
            let (low, high) = (bound(-2)?, bound(2)?);
            if low == high {
                return Ok(low);
            }
            places *= 2;
        }
    }
}

/// One, in units of `10 ** -places`.
fn unit(places: i64) -> IBig {
    power_of_ten(places).into()
}

/// The logarithm of a number from 1 to 10, to within some thousand units.
fn small_logarithm(x: UBig, places: i64) -> IBig {
    let one = power_of_ten(places);
    let root = (0..HALVINGS).fold(x, |x, _| (x * &one).sqrt());
    // ln x = 2 (t + t³/3 + t⁵/5 + ...), where t = (x - 1) / (x + 1).
    let mut power = (&root - &one) * &one / (&root + &one);
    let square = power.sqr() / &one;
    let (mut sum, mut divisor) = (UBig::ZERO, 1u64);
    while !power.is_zero() {
        sum += &power / divisor;
        power = power * &square / &one;
        divisor += 2;
    }
    (sum << (HALVINGS + 1)).into()
}

fn ln_ten(places: i64) -> IBig {
    small_logarithm(power_of_ten(places + 1), places)
}

/// The natural logarithm of a positive number, in units of `10 ** -places`.
fn logarithm(x: &Decimal, places: i64) -> IBig {
    let spare = GUARD_PLACES + digit_count(&x.adjusted().unsigned_abs().into());
    let finer = places + spare;
    let leading = shifted(&x.coefficient, finer + 1 - x.digits());
    (small_logarithm(leading, finer) + ln_ten(finer) * x.adjusted()) / unit(spare)
}

/// `e ** x`, with `places` digits after its first.
fn exponential(x: &Decimal, places: i64) -> Decimal {
    let spare = GUARD_PLACES + x.adjusted().max(0);
    let finer = places + spare;
    let one = unit(finer);
    let (tens, rest) = x.units(-finer).div_rem_euclid(ln_ten(finer));
    let reduced = IBig::from(rest >> HALVINGS);
    let (mut sum, mut term, mut index) = (IBig::ZERO, one.clone(), 1u64);
    while !term.is_zero() {
        sum += &term;
        term = term * &reduced / (&one * index);
        index += 1;
    }
    let power = (0..HALVINGS).fold(sum, |power, _| &power * &power / &one);
    let tens = i64::try_from(tens).expect("an argument that is far out of range never gets here");
    Decimal::scaled(power / unit(spare), tens - places)
}
