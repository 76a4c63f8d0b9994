//! Exact arithmetic on integers of any size.

use std::borrow::Cow;

use catnipc_abi::operator::BinaryOp;
use dashu_base::{BitTest, DivRem, Sign, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{division_by_zero, float};
use crate::core::heap;
use crate::core::interrupt;
use crate::types::number::Integer;
use crate::{Error, Result, Value};

const MANTISSA_BITS: i64 = f64::MANTISSA_DIGITS as i64;

/// Raises `MemoryError` if an integer of this many bits could not be computed.
pub fn check_bits(bits: usize) -> Result<()> {
    /// Multiplication needs several times its result in scratch space.
    const COPIES: usize = 8;
    heap::check_size(bits / 8, COPIES)
}

/// The operators on machine integers. Errors and results past 128 bits are left to [`big`].
#[inline]
pub(super) fn small(op: BinaryOp, a: i64, b: i64) -> Result<Value> {
    let (wide_a, wide_b) = (i128::from(a), i128::from(b));
    Ok(match op {
        BinaryOp::Add => (wide_a + wide_b).into(),
        BinaryOp::Sub => (wide_a - wide_b).into(),
        BinaryOp::Mul => (wide_a * wide_b).into(),
        BinaryOp::Div if b != 0 && (a.unsigned_abs() | b.unsigned_abs()) >> MANTISSA_BITS == 0 => {
            (a as f64 / b as f64).into()
        }
        BinaryOp::FloorDiv if let Some((quotient, _)) = small_divmod(a, b) => quotient.into(),
        BinaryOp::Mod if let Some((_, remainder)) = small_divmod(a, b) => remainder.into(),
        BinaryOp::Pow if let Some(power) = u32::try_from(b).ok().and_then(|b| a.checked_pow(b)) => power.into(),
        BinaryOp::BitAnd => (a & b).into(),
        BinaryOp::BitOr => (a | b).into(),
        BinaryOp::BitXor => (a ^ b).into(),
        BinaryOp::Shl if (0..64).contains(&b) => (wide_a << b).into(),
        BinaryOp::Shr if b >= 0 => (a >> b.min(63)).into(),
        _ => return big(op, Cow::Owned(a.into()), &b.into()),
    })
}

#[inline]
fn small_divmod(a: i64, b: i64) -> Option<(i64, i64)> {
    let (quotient, remainder) = (a.checked_div(b)?, a.checked_rem(b)?);
    Some(if remainder != 0 && (remainder ^ b) < 0 { (quotient - 1, remainder + b) } else { (quotient, remainder) })
}

/// Evaluates `$body` on the owned digits, which dashu then reuses, or else on the borrowed ones.
macro_rules! reusing {
    ($a:ident => $body:expr) => {
        match $a {
            Cow::Owned($a) => $body,
            Cow::Borrowed($a) => $body,
        }
    };
}

#[inline(never)]
pub(super) fn big(op: BinaryOp, a: Cow<IBig>, b: &IBig) -> Result<Value> {
    let result = match op {
        BinaryOp::Add => reusing!(a => a + b),
        BinaryOp::Sub => reusing!(a => a - b),
        BinaryOp::Mul => {
            check_bits(a.bit_len() + b.bit_len())?;
            if is_long(&a, b) { on_copies(&a, b, |a, b| a * b)? } else { reusing!(a => a * b) }
        }
        BinaryOp::Div => return true_divide(&a, b).map(Value::from),
        BinaryOp::FloorDiv => big_divmod(a, b)?.0,
        BinaryOp::Mod => {
            check_divisor(b)?;
            let remainder = if is_long(&a, b) { on_copies(&a, b, |a, b| a % b)? } else { reusing!(a => a % b) };
            if overshoots(&remainder, b) { remainder + b } else { remainder }
        }
        BinaryOp::Pow if b.sign() == Sign::Negative => {
            return float::power(Integer::Big(&a).to_f64()?, Integer::Big(b).to_f64()?);
        }
        BinaryOp::Pow => power(&a, b)?,
        BinaryOp::BitAnd => reusing!(a => a & b),
        BinaryOp::BitOr => reusing!(a => a | b),
        BinaryOp::BitXor => reusing!(a => a ^ b),
        BinaryOp::Shl | BinaryOp::Shr if b.sign() == Sign::Negative => {
            return Err(Error::value("negative shift count"));
        }
        BinaryOp::Shl if a.is_zero() => IBig::ZERO,
        BinaryOp::Shl => {
            let count = usize::try_from(b).map_err(|_| Error::overflow("too many digits in integer"))?;
            check_bits(count.saturating_add(a.bit_len()))?;
            reusing!(a => a << count)
        }
        BinaryOp::Shr => {
            let count = usize::try_from(b).unwrap_or(usize::MAX).min(a.bit_len() + 1);
            reusing!(a => a >> count)
        }
    };
    Ok(result.into())
}

pub(super) fn divmod(a: Integer, b: Integer) -> Result<(Value, Value)> {
    if let (Integer::Small(a), Integer::Small(b)) = (a, b)
        && let Some((quotient, remainder)) = small_divmod(a, b)
    {
        return Ok((quotient.into(), remainder.into()));
    }
    big_divmod(a.widened(), &b.widened()).map(|(quotient, remainder)| (quotient.into(), remainder.into()))
}

fn check_divisor(divisor: &IBig) -> Result<()> {
    if divisor.is_zero() { Err(Error::zero_division("integer division or modulo by zero")) } else { Ok(()) }
}

/// Whether the truncated quotient that left this remainder is one above the floored one.
fn overshoots(remainder: &IBig, divisor: &IBig) -> bool {
    !remainder.is_zero() && remainder.sign() != divisor.sign()
}

fn big_divmod(a: Cow<IBig>, b: &IBig) -> Result<(IBig, IBig)> {
    check_divisor(b)?;
    let (quotient, remainder) =
        if is_long(&a, b) { on_copies(&a, b, |a, b| a.div_rem(b))? } else { reusing!(a => a.div_rem(b)) };
    Ok(if overshoots(&remainder, b) { (quotient - IBig::ONE, remainder + b) } else { (quotient, remainder) })
}

/// `base ** exponent`, for an exponent that is not negative.
fn power(base: &IBig, exponent: &IBig) -> Result<IBig> {
    if exponent.is_zero() {
        return Ok(IBig::ONE);
    }
    if matches!(i64::try_from(base), Ok(-1..=1)) {
        return Ok(if exponent.bit(0) { base.clone() } else { base * base });
    }
    let exponent = usize::try_from(exponent).unwrap_or(usize::MAX);
    let bits = base.bit_len().max(2).saturating_mul(exponent);
    check_bits(bits)?;
    let base = base.clone();
    interruptibly(bits, move || base.pow(exponent))
}

/// Multiplying or dividing numbers of this many bits takes long enough for a user to want to interrupt it.
const LONG_BITS: usize = 1 << 22;

/// Runs a computation that costs as much as a product of numbers with that many `bits`.
pub fn interruptibly<T: Send + 'static>(bits: usize, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    if bits < LONG_BITS { Ok(work()) } else { interrupt::compute(interrupt::check, work) }
}

#[inline]
fn is_long(a: &IBig, b: &IBig) -> bool {
    b.bit_len() >= LONG_BITS && a.bit_len() >= LONG_BITS
}

#[cold]
fn on_copies<T: Send + 'static>(a: &IBig, b: &IBig, operation: fn(IBig, IBig) -> T) -> Result<T> {
    let (a, b) = (a.clone(), b.clone());
    interrupt::compute(interrupt::check, move || operation(a, b))
}

/// The exact quotient, rounded once, half to even.
fn true_divide(a: &IBig, b: &IBig) -> Result<f64> {
    if b.is_zero() {
        return Err(division_by_zero());
    }
    let magnitude = rounded_ratio(a.unsigned_abs(), b.unsigned_abs());
    if magnitude.is_infinite() {
        return Err(Error::overflow("integer division result too large for a float"));
    }
    Ok(if a.sign() == b.sign() { magnitude } else { -magnitude })
}

fn rounded_ratio(a: UBig, b: UBig) -> f64 {
    let (lowest, highest) = (i64::from(f64::MIN_EXP), i64::from(f64::MAX_EXP));
    let exponent = a.bit_len() as i64 - b.bit_len() as i64;
    if a.is_zero() || exponent < lowest - MANTISSA_BITS - 1 {
        return 0.0;
    }
    if exponent > highest {
        return f64::INFINITY;
    }
    // The scaled quotient has two or three bits more than the float keeps. The lowest of them also
    // records whether anything is left over, which is all that rounding needs to know.
    let shift = exponent.max(lowest) - MANTISSA_BITS - 2;
    let distance = shift.unsigned_abs() as usize;
    let (quotient, remainder) = if shift < 0 { (a << distance).div_rem(b) } else { a.div_rem(b << distance) };
    let mut bits = u64::try_from(&quotient).unwrap_or(u64::MAX) | u64::from(!remainder.is_zero());
    let half = 1 << ((quotient.bit_len() as i64).max(lowest - shift) - MANTISSA_BITS - 1);
    if bits & half != 0 && bits & (3 * half - 1) != 0 {
        bits += half;
    }
    libm::ldexp((bits & !(2 * half - 1)) as f64, shift as i32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::number::as_ibig;

    #[test]
    fn machine_and_big_arithmetic_agree() {
        let edges = [0, 1, -1, 2, -3, 63, 64, 1 << 47, (1 << 53) + 1, i64::MAX, i64::MIN, i64::MIN + 1];
        let outcome = |result: Result<Value>| {
            result.map(|value| (as_ibig(&value), value.as_float().map(f64::to_bits))).map_err(|error| error.to_string())
        };
        for op in BinaryOp::ALL {
            for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
                let expected = big(op, Cow::Borrowed(&a.into()), &b.into());
                assert_eq!(outcome(small(op, a, b)), outcome(expected), "{a} {op} {b}");
            }
        }
    }

    #[test]
    fn a_ratio_rounds_as_the_same_number_in_decimal_text_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let (digits, up, down) = (random.u64(..), random.usize(..400), random.usize(..400));
            let ten = UBig::from(10_u8);
            let expected: f64 = format!("{digits}e{}", up as i64 - down as i64).parse().unwrap();
            assert_eq!(rounded_ratio(digits * ten.pow(up), ten.pow(down)), expected);
        }
    }
}
