//! Random bits, and integers in a range.

use catnipc_runtime::protocol::arith;
use catnipc_runtime::types::bytes;
use catnipc_runtime::types::number::Integer;
use catnipc_runtime::{Error, OrNone, Result, Value};
use dashu_base::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::Random;

impl Random {
    /// `count` is from 1 to 64.
    #[inline]
    fn bits(&self, count: u32) -> u64 {
        if count <= 32 {
            return u64::from(self.words::<1>()[0] >> (32 - count));
        }
        let [low, high] = self.words();
        u64::from(low) | u64::from(high >> (64 - count)) << 32
    }

    /// `count` bits as bytes, lowest first.
    fn many_bits(&self, count: usize) -> Result<Vec<u8>> {
        arith::check_bits(count)?;
        let sizes = (0..count).step_by(32).map(|done| (count - done).min(32) as u32);
        let mut bytes: Vec<u8> = sizes.flat_map(|size| (self.bits(size) as u32).to_le_bytes()).collect();
        bytes.truncate(count.div_ceil(8));
        Ok(bytes)
    }

    /// `limit` is not 0.
    #[inline]
    pub(super) fn below(&self, limit: u64) -> u64 {
        loop {
            let drawn = self.bits(limit.ilog2() + 1);
            if drawn < limit {
                return drawn;
            }
        }
    }

    fn below_big(&self, limit: &UBig) -> Result<UBig> {
        loop {
            let drawn = UBig::from_le_bytes(&self.many_bits(limit.bit_len())?);
            if drawn < *limit {
                return Ok(drawn);
            }
        }
    }
}

fn bit_count(count: i64) -> Result<usize> {
    usize::try_from(count).map_err(|_| Error::value("number of bits must be non-negative"))
}

pub(super) fn getrandbits(generator: &Random, k: i64) -> Result<Value> {
    Ok(match bit_count(k)? {
        count @ 1..=64 => generator.bits(count as u32).into(),
        count => IBig::from(UBig::from_le_bytes(&generator.many_bits(count)?)).into(),
    })
}

pub(super) fn randbytes(generator: &Random, n: i64) -> Result<Value> {
    generator.many_bits(bit_count(n.saturating_mul(8))?).map(bytes::from_vec)
}

pub(super) fn randrange(
    generator: &Random,
    start: &Value,
    OrNone(stop): OrNone<&Value>,
    step: Option<Integer>,
) -> Result<Value> {
    let small = |value: &Value| value.as_small_int();
    if step.is_none()
        && let Some((low, high)) = stop.map_or(Some(0).zip(small(start)), |stop| small(start).zip(small(stop)))
        && low < high
    {
        return Ok((low + generator.below(high.abs_diff(low)) as i64).into());
    }
    let start = Integer::expected(start)?.widened();
    let step = step.map_or(IBig::ONE, |step| step.widened().into_owned());
    match stop {
        Some(stop) => from_range(generator, &start, &Integer::expected(stop)?.widened(), &step),
        None if !step.is_one() => Err(Error::type_error("Missing a non-None stop argument")),
        None if *start > IBig::ZERO => from_range(generator, &IBig::ZERO, &start, &step),
        None => Err(Error::value("empty range for randrange()")),
    }
}

pub(super) fn randint(generator: &Random, a: &Value, b: &Value) -> Result<Value> {
    if let Some((low, high)) = a.as_small_int().zip(b.as_small_int())
        && low <= high
    {
        return Ok((low + generator.below(high.abs_diff(low) + 1) as i64).into());
    }
    let (low, high) = (Integer::expected(a)?.widened(), Integer::expected(b)?.widened());
    from_range(generator, &low, &(&*high + IBig::ONE), &IBig::ONE)
}

fn from_range(generator: &Random, start: &IBig, stop: &IBig, step: &IBig) -> Result<Value> {
    if step.is_zero() {
        return Err(Error::value("zero step for randrange()"));
    }
    let count = (stop - start + step - step.signum()) / step;
    if count <= IBig::ZERO {
        let step = if step.is_one() { String::new() } else { format!(", {step}") };
        return Err(Error::value(format!("empty range in randrange({start}, {stop}{step})")));
    }
    Ok((start + step * generator.below_big(&count.unsigned_abs())?).into())
}
