//! Means and variances, computed as fractions and rounded once, to the type of the data.

use catnipc_abi::operator::BinaryOp;
use catnipc_builtins::methods::number::exact_ratio;
use catnipc_runtime::protocol::{arith, foreign, iter, text};
use catnipc_runtime::types::decimal::{Context, Decimal};
use catnipc_runtime::types::number;
use catnipc_runtime::{Error, OrNone, Result, Value};
use dashu_base::{BitTest, Gcd, SquareRoot, UnsignedAbs};
use dashu_int::IBig;

use super::refusal;

/// The type of a result. Integers give way to any other.
#[derive(Clone, Copy, Default, PartialEq)]
enum Domain {
    #[default]
    Int,
    Float,
    Decimal,
}

/// A numerator and a positive denominator.
type Fraction = (IBig, IBig);

/// The sum of some numbers over `denominator`, and that of their squares over its square.
pub(super) struct Sums {
    domain: Domain,
    pub(super) count: usize,
    total: IBig,
    squares: IBig,
    denominator: IBig,
    /// The sum of the infinities and NaNs, which is then the result.
    non_finite: Option<Value>,
}

/// The type of a number, and its value if it is finite.
fn as_fraction(x: &Value) -> Result<(Domain, Option<Fraction>)> {
    if let Some(n) = number::as_ibig(x) {
        Ok((Domain::Int, Some((n, IBig::ONE))))
    } else if let Some(x) = x.plain().as_float() {
        Ok((Domain::Float, x.is_finite().then(|| exact_ratio(x)).transpose()?))
    } else if let Some(x) = x.downcast::<Decimal>() {
        Ok((Domain::Decimal, x.is_finite().then(|| x.to_ratio()).transpose()?))
    } else if let Some(number) = foreign::stand_in(x) {
        as_fraction(number)
    } else {
        Err(Error::type_error(format!("can't convert type '{}' to numerator/denominator", text::type_name(x))))
    }
}

fn reduced((numerator, denominator): Fraction) -> Fraction {
    let common = IBig::from((&numerator).gcd(&denominator));
    (numerator / &common, denominator / common)
}

impl Sums {
    /// The sums of what `term` makes of each item.
    pub(super) fn of(data: &Value, term: impl Fn(Value) -> Result<Value>) -> Result<Sums> {
        let (domain, count, total, squares, non_finite) = Default::default();
        let mut sums = Sums { domain, count, total, squares, denominator: IBig::ONE, non_finite };
        iter::for_each(data, |item| sums.add(term(item)?))?;
        Ok(sums)
    }

    fn add(&mut self, x: Value) -> Result<()> {
        let (domain, fraction) = as_fraction(&x)?;
        self.domain = match (self.domain, domain) {
            (Domain::Int, either) | (either, Domain::Int) => either,
            _ if self.domain == domain => domain,
            _ => return Err(Error::type_error("don't know how to coerce float and Decimal")),
        };
        self.count += 1;
        let Some((mut numerator, denominator)) = fraction else {
            let earlier = self.non_finite.take().unwrap_or(0.into());
            self.non_finite = Some(arith::binary(BinaryOp::Add, &earlier, &x)?);
            return Ok(());
        };
        if denominator != self.denominator {
            if !(&self.denominator % &denominator).is_zero() {
                let (_, factor) = reduced((self.denominator.clone(), denominator.clone()));
                self.total *= &factor;
                self.squares *= factor.pow(2);
                self.denominator *= factor;
            }
            numerator *= &self.denominator / denominator;
        }
        self.squares += numerator.pow(2);
        self.total += numerator;
        Ok(())
    }

    /// A fraction, rounded to the type of the data.
    fn convert(&self, fraction: Fraction) -> Result<Value> {
        let (numerator, denominator) = reduced(fraction);
        match self.domain {
            _ if let Some(result) = &self.non_finite => Ok(result.clone()),
            Domain::Int if denominator.is_one() => Ok(numerator.into()),
            Domain::Decimal => Context::current()?.divide(&numerator.into(), &denominator.into()).map(Value::from),
            Domain::Int | Domain::Float => arith::binary(BinaryOp::Div, &numerator.into(), &denominator.into()),
        }
    }

    pub(super) fn mean(&self) -> Result<Value> {
        self.convert((self.total.clone(), &self.denominator * self.count))
    }

    /// `dividend`'s sum divided by this one, in this one's type; `None` unless this one is positive.
    pub(super) fn dividing(&self, dividend: &Sums) -> Option<Result<Value>> {
        let quotient = (&dividend.total * &self.denominator, &dividend.denominator * &self.total);
        (self.total > IBig::ZERO).then(|| self.convert(quotient))
    }
}

pub(super) fn mean(data: &Value) -> Result<Value> {
    let sums = Sums::of(data, Ok)?;
    if sums.count == 0 { Err(refusal("mean requires at least one data point")) } else { sums.mean() }
}

/// The variance, which `function` needs more than `lost_degrees` items for.
fn measure(function: &str, data: &Value, centre: Option<&Value>, lost_degrees: usize) -> Result<(Sums, Fraction)> {
    // Python squares each deviation in its own type, before the exact sum.
    let square = |x: Value, centre| {
        let deviation = arith::binary(BinaryOp::Sub, &x, centre)?;
        arith::binary(BinaryOp::Mul, &deviation, &deviation)
    };
    let sums = Sums::of(data, |x| if let Some(centre) = centre { square(x, centre) } else { Ok(x) })?;
    let Some(degrees @ 1..) = sums.count.checked_sub(lost_degrees) else {
        let least = if lost_degrees == 0 { "one data point" } else { "two data points" };
        return Err(refusal(format!("{function} requires at least {least}")));
    };
    let fraction = match centre {
        Some(_) => (sums.total.clone(), &sums.denominator * degrees),
        None => (&sums.squares * sums.count - sums.total.pow(2), sums.denominator.pow(2) * degrees * sums.count),
    };
    Ok((sums, fraction))
}

pub(super) fn variance(data: &Value, OrNone(centre): OrNone<&Value>) -> Result<Value> {
    measure("variance", data, centre, 1).and_then(|(sums, fraction)| sums.convert(fraction))
}

pub(super) fn pvariance(data: &Value, OrNone(centre): OrNone<&Value>) -> Result<Value> {
    measure("pvariance", data, centre, 0).and_then(|(sums, fraction)| sums.convert(fraction))
}

pub(super) fn stdev(data: &Value, OrNone(centre): OrNone<&Value>) -> Result<Value> {
    measure("stdev", data, centre, 1).and_then(square_root)
}

pub(super) fn pstdev(data: &Value, OrNone(centre): OrNone<&Value>) -> Result<Value> {
    measure("pstdev", data, centre, 0).and_then(square_root)
}

fn square_root((sums, fraction): (Sums, Fraction)) -> Result<Value> {
    match sums.domain {
        _ if sums.non_finite.is_some() => Err(Error::value("inf or nan encountered in data")),
        Domain::Decimal => decimal_root(reduced(fraction)).map(Value::from),
        Domain::Int | Domain::Float => float_root(fraction),
    }
}

/// An integer root with bits to spare, made odd if inexact, rounds to a float as the true root does.
fn float_root((numerator, denominator): Fraction) -> Result<Value> {
    const SPARE_BITS: isize = 2 * f64::MANTISSA_DIGITS as isize + 5;
    let (numerator, denominator) = (numerator.unsigned_abs(), denominator.unsigned_abs());
    let shift = (SPARE_BITS + denominator.bit_len() as isize - numerator.bit_len() as isize).max(0) as usize / 2 + 1;
    let scaled = numerator << (2 * shift);
    let root = (&scaled / &denominator).sqrt();
    let is_inexact = root.sqr() * denominator != scaled;
    arith::binary(BinaryOp::Div, &IBig::from(root | u8::from(is_inexact)).into(), &(IBig::ONE << shift).into())
}

/// The root of the rounded quotient, or a neighbour of it if that is nearer to the true root.
fn decimal_root((numerator, denominator): Fraction) -> Result<Decimal> {
    if numerator.is_zero() {
        return Decimal::parse("0.0");
    }
    let context = Context::current()?;
    let root = context.sqrt(&context.divide(&numerator.clone().into(), &denominator.clone().into())?)?;
    let (top, bottom) = root.to_ratio()?;
    for (downwards, beyond) in [(false, std::cmp::Ordering::Greater), (true, std::cmp::Ordering::Less)] {
        let neighbour = context.neighbour(&root, downwards)?;
        let (other_top, other_bottom) = neighbour.to_ratio()?;
        let midpoint = (&bottom * other_top + &other_bottom * &top, &bottom * other_bottom * 2);
        if (&numerator * IBig::pow(&midpoint.1, 2)).cmp(&(&denominator * IBig::pow(&midpoint.0, 2))) == beyond {
            return Ok(neighbour);
        }
    }
    Ok(root)
}
