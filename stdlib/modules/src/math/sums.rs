//! Sums, products and norms, computed with more precision than a float has.

use catnipc_abi::operator::BinaryOp;
use catnipc_runtime::protocol::{arith, iter};
use catnipc_runtime::types::number::{self, Real};
use catnipc_runtime::{Error, Rest, Result, Value};

/// The rounded sum, and what rounding took from it.
fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let (large, small) = if a.abs() < b.abs() { (b, a) } else { (a, b) };
    let sum = large + small;
    (sum, small - (sum - large))
}

/// The rounded product, and what rounding took from it.
fn exact_product(a: f64, b: f64) -> (f64, f64) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}

/// Shewchuk's exact sum of finite floats: parts that share no bit, from the smallest up.
#[derive(Default)]
struct Partials(Vec<f64>);

impl Partials {
    /// `None` if the sum is not finite.
    fn add(&mut self, mut x: f64) -> Option<()> {
        self.0.retain_mut(|part| {
            (x, *part) = exact_sum(x, *part);
            *part != 0.0
        });
        if x != 0.0 {
            self.0.push(x);
        }
        x.is_finite().then_some(())
    }

    fn rounded(mut self) -> f64 {
        let (mut sum, mut lost) = (self.0.pop().unwrap_or(0.0), 0.0);
        while lost == 0.0
            && let Some(part) = self.0.pop()
        {
            (sum, lost) = exact_sum(sum, part);
        }
        // What looked like a tie is not one if the remaining parts lean the same way.
        let leans = self.0.last().is_some_and(|&next| (next < 0.0) == (lost < 0.0));
        let beyond = sum + 2.0 * lost;
        if leans && beyond - sum == 2.0 * lost { beyond } else { sum }
    }
}

pub(crate) fn fsum(items: &Value) -> Result<f64> {
    let (mut partials, mut infinities, mut has_nan) = (Partials::default(), 0.0_f64, false);
    iter::for_each(items, |item| {
        match number::to_f64(&item)? {
            x if x.is_finite() => partials.add(x).ok_or_else(|| Error::overflow("intermediate overflow in fsum"))?,
            x if x.is_nan() => (partials, has_nan) = (Partials::default(), true),
            x => (partials, infinities) = (Partials::default(), infinities + x),
        }
        Ok(())
    })?;
    if infinities.is_nan() {
        return Err(Error::value("-inf + inf in fsum"));
    }
    Ok(match infinities {
        _ if has_nan => f64::NAN,
        0.0 => partials.rounded(),
        infinite => infinite,
    })
}

pub(super) fn prod(items: &Value, start: Option<Value>) -> Result<Value> {
    let mut product = start.unwrap_or(1.into());
    iter::for_each(items, |item| {
        product = arith::binary_in_place(BinaryOp::Mul, std::mem::take(&mut product), &item)?;
        Ok(())
    })?;
    Ok(product)
}

/// The sum of products rounded once, if each pair has a float and all stays finite.
fn float_sumprod(p: &[Value], q: &[Value]) -> Option<f64> {
    let mut partials = Partials::default();
    for (a, b) in p.iter().zip(q) {
        a.plain().as_float().or(b.plain().as_float())?;
        let (product, lost) = exact_product(Real::of(a)?.to_f64().ok()?, Real::of(b)?.to_f64().ok()?);
        partials.add(product)?;
        partials.add(lost)?;
    }
    (!p.is_empty()).then(|| partials.rounded())
}

pub(crate) fn sumprod(p: &Value, q: &Value) -> Result<Value> {
    let (p, q) = (iter::collect(p)?, iter::collect(q)?);
    if p.len() != q.len() {
        return Err(Error::value("Inputs are not the same length"));
    }
    if let Some(sum) = float_sumprod(&p, &q) {
        return Ok(sum.into());
    }
    p.iter().zip(&q).try_fold(Value::from(0), |sum, (a, b)| {
        arith::binary_in_place(BinaryOp::Add, sum, &arith::binary(BinaryOp::Mul, a, b)?)
    })
}

/// The Euclidean norm, from squares summed without loss and a corrected square root.
fn norm(coordinates: &[f64]) -> f64 {
    let largest = coordinates.iter().fold(0.0_f64, |largest, x| largest.max(x.abs()));
    if largest.is_finite() && coordinates.iter().any(|x| x.is_nan()) {
        return f64::NAN;
    }
    if largest.is_infinite() || largest == 0.0 {
        return largest;
    }
    // Scaling by a power of two is exact, and keeps the squares in range.
    let (_, exponent) = libm::frexp(largest);
    let add_product = |(sum, lost): (f64, f64), a, b| {
        let (product, lost_in_product) = exact_product(a, b);
        let (sum, lost_in_sum) = exact_sum(sum, product);
        (sum, lost + lost_in_product + lost_in_sum)
    };
    let scaled = coordinates.iter().map(|&x| libm::ldexp(x, -exponent));
    let squares = scaled.fold((0.0, 0.0), |total, x| add_product(total, x, x));
    let root = (squares.0 + squares.1).sqrt();
    let (excess, lost) = add_product(squares, -root, root);
    libm::ldexp(root + (excess + lost) / (2.0 * root), exponent)
}

pub(super) fn hypot(Rest(coordinates): Rest) -> Result<f64> {
    Ok(match coordinates {
        [x, y] => norm(&[number::to_f64(x)?, number::to_f64(y)?]),
        _ => norm(&coordinates.iter().map(number::to_f64).collect::<Result<Vec<_>>>()?),
    })
}

pub(super) fn dist(p: &Value, q: &Value) -> Result<f64> {
    let (p, q) = (iter::collect(p)?, iter::collect(q)?);
    if p.len() != q.len() {
        return Err(Error::value("both points must have the same number of dimensions"));
    }
    let offsets = p.iter().zip(&q).map(|(a, b)| Ok(number::to_f64(a)? - number::to_f64(b)?));
    Ok(norm(&offsets.collect::<Result<Vec<_>>>()?))
}
