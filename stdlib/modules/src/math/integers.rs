//! Number theory and counting, exact on integers of any size.

use catnipc_runtime::protocol::arith;
use catnipc_runtime::types::number::Integer;
use catnipc_runtime::{Error, OrNone, Rest, Result, Value};
use dashu_base::{BitTest, Gcd, SquareRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};

fn natural(n: Integer, complaint: &str) -> Result<UBig> {
    if n.is_negative() { Err(Error::value(complaint)) } else { Ok(n.widened().into_owned().unsigned_abs()) }
}

fn fold_magnitudes(integers: &[Value], start: UBig, combine: fn(UBig, UBig) -> UBig) -> Result<IBig> {
    let magnitude = |n| Integer::expected(n).map(|n| n.widened().into_owned().unsigned_abs());
    integers
        .iter()
        .try_fold(start, |result, n| {
            let n = magnitude(n)?;
            // Euclid's algorithm is quadratic, so it is long on numbers whose product is not.
            arith::interruptibly(n.bit_len().min(result.bit_len()) * 16, move || combine(result, n))
        })
        .map(IBig::from)
}

pub(super) fn gcd(Rest(integers): Rest) -> Result<IBig> {
    fold_magnitudes(integers, UBig::ZERO, |a, b| if a.is_zero() { b } else { a.gcd(b) })
}

pub(super) fn lcm(Rest(integers): Rest) -> Result<IBig> {
    fold_magnitudes(integers, UBig::ONE, |a, b| if a.is_zero() { a } else { &a / (&a).gcd(&b) * b })
}

pub(super) fn isqrt(n: Integer) -> Result<IBig> {
    let n = natural(n, "isqrt() argument must be nonnegative")?;
    arith::interruptibly(n.bit_len(), move || n.sqrt().into())
}

/// `top * (top - 1) * ...`, with `count` factors; `what` names the count if it is too large.
fn falling_product(top: &UBig, count: &UBig, what: &str) -> Result<UBig> {
    // Halving keeps the operands of each multiplication alike in size, where it is fastest.
    fn product(top: &UBig, steps: std::ops::Range<usize>) -> UBig {
        if steps.len() <= 16 {
            return steps.map(|step| top - step).product();
        }
        let middle = steps.start.midpoint(steps.end);
        product(top, steps.start..middle) * product(top, middle..steps.end)
    }
    let count = i64::try_from(count).map_err(|_| Error::overflow(format!("{what} not exceed {}", i64::MAX)))? as usize;
    let (bits, top) = (top.bit_len().saturating_mul(count), top.clone());
    arith::check_bits(bits)?;
    arith::interruptibly(bits, move || product(&top, 0..count))
}

pub(super) fn factorial(n: Integer) -> Result<IBig> {
    let n = natural(n, "factorial() not defined for negative values")?;
    falling_product(&n, &n, "factorial() argument should").map(IBig::from)
}

/// How many there are and how many are chosen; `None` if there are too few.
fn choice(n: Integer, k: Integer) -> Result<Option<(UBig, UBig)>> {
    let (n, k) = (natural(n, "n must be a non-negative integer")?, natural(k, "k must be a non-negative integer")?);
    Ok((k <= n).then_some((n, k)))
}

pub(super) fn perm(n: Integer, OrNone(k): OrNone<Integer>) -> Result<IBig> {
    let Some(k) = k else { return factorial(n) };
    let Some((n, k)) = choice(n, k)? else { return Ok(IBig::ZERO) };
    falling_product(&n, &k, "k must").map(IBig::from)
}

pub(super) fn comb(n: Integer, k: Integer) -> Result<IBig> {
    const COUNT: &str = "min(n - k, k) must";
    let Some((n, k)) = choice(n, k)? else { return Ok(IBig::ZERO) };
    let k = (&n - &k).min(k);
    let (above, below) = (falling_product(&n, &k, COUNT)?, falling_product(&k, &k, COUNT)?);
    arith::interruptibly(below.bit_len(), move || (above / below).into())
}
