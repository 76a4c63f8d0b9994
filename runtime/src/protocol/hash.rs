//! Hashing. A number hashes to its value modulo a prime, so equal numbers of any type hash alike.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use dashu_base::Sign;
use dashu_int::IBig;

use crate::core::context::check_stack;
use crate::types::{number, structs};
use crate::{Error, Result, Text, Value, View};

const MODULUS_BITS: u32 = 61;
/// The prime `2 ** 61 - 1`.
const MODULUS: u64 = (1 << MODULUS_BITS) - 1;
const INFINITY: i64 = 314_159;
const NONE: i64 = 0xfca8_6420;

#[inline]
pub fn hash(value: &Value) -> Result<i64> {
    if let Some(n) = value.as_small_int() {
        Ok(of_small_int(n))
    } else if let Some(string) = value.as_string() {
        Ok(string.hash().into())
    } else {
        of_any(value)
    }
}

/// The hash of an integer that is not on the heap.
#[inline(always)]
pub(crate) fn of_small_int(n: i64) -> i64 {
    never_minus_one(n)
}

fn of_any(value: &Value) -> Result<i64> {
    Ok(match value.view() {
        View::None => NONE,
        View::Bool(truth) => truth.into(),
        View::Int(n) => signed(n < 0, n.unsigned_abs() % MODULUS),
        View::Big(n) => of_decimal(n, 0),
        View::Float(x) => of_float(x),
        View::Str(string) => string.hash().into(),
        View::List(_) => return Err(unhashable("list")),
        View::Tuple(tuple) => return of_items(tuple),
        View::Instance(instance) => return structs::hash(instance),
        View::Object(object) if let Some(hash) = object.hash() => return hash,
        View::Object(_) | View::Closure(_) | View::Variant(_) | View::Topos => (value.word() >> 4) as i64,
    })
}

#[cold]
pub fn unhashable(type_name: &str) -> Error {
    Error::type_error(format!("unhashable type: '{type_name}'"))
}

/// The hash of a tuple of these items: one lane of xxHash.
pub fn of_items(items: &[Value]) -> Result<i64> {
    check_stack()?;
    let state = items.iter().try_fold(TupleHash::START, |state, item| hash(item).map(|hash| state.with(hash)))?;
    Ok(state.finish(items.len()))
}

/// The hash of the items of a tuple so far.
#[derive(Clone, Copy)]
pub(crate) struct TupleHash(u64);

impl TupleHash {
    pub(crate) const START: TupleHash = TupleHash(2_870_177_450_012_600_261);

    #[inline(always)]
    pub(crate) fn with(self, item: i64) -> TupleHash {
        const PRIME_1: u64 = 11_400_714_785_074_694_791;
        const PRIME_2: u64 = 14_029_467_366_897_019_727;
        TupleHash(self.0.wrapping_add((item as u64).wrapping_mul(PRIME_2)).rotate_left(31).wrapping_mul(PRIME_1))
    }

    #[inline(always)]
    pub(crate) fn finish(self, count: usize) -> i64 {
        never_minus_one(self.0.wrapping_add(count as u64 ^ TupleHash::START.0 ^ 3_527_539) as i64)
    }
}

/// The hash of a path with this text.
pub fn of_path(text: &Text) -> i64 {
    (BuildHasherDefault::<DefaultHasher>::new().hash_one(text) >> 1) as i64
}

pub fn of_float(x: f64) -> i64 {
    if x.is_nan() {
        return 0;
    }
    if x.is_infinite() {
        return if x < 0.0 { -INFINITY } else { INFINITY };
    }
    // Powers of two repeat every 61 steps, so a negative exponent needs no inverse.
    let (mantissa, exponent) = number::decompose(x);
    let rotation = exponent.rem_euclid(MODULUS_BITS as i32) as u32;
    let magnitude = mantissa.unsigned_abs();
    signed(x < 0.0, (magnitude << rotation) & MODULUS | magnitude >> (MODULUS_BITS - rotation))
}

/// The hash of the rational `coefficient * 10 ** exponent`.
pub fn of_decimal(coefficient: &IBig, exponent: i64) -> i64 {
    let residue = i64::try_from(coefficient % IBig::from(MODULUS)).unwrap_or_default().unsigned_abs();
    // By Fermat's little theorem, powers of ten repeat with this period.
    let scale = power(10, exponent.rem_euclid(MODULUS as i64 - 1) as u64);
    signed(coefficient.sign() == Sign::Negative, product(residue, scale))
}

pub(crate) fn of_complex(real: f64, imag: f64) -> i64 {
    never_minus_one(of_float(real).wrapping_add(of_float(imag).wrapping_mul(1_000_003)))
}

fn product(a: u64, b: u64) -> u64 {
    (u128::from(a) * u128::from(b) % u128::from(MODULUS)) as u64
}

fn power(base: u64, exponent: u64) -> u64 {
    (0..u64::BITS - exponent.leading_zeros()).rev().fold(1, |result, bit| {
        let square = product(result, result);
        if exponent >> bit & 1 == 1 { product(square, base) } else { square }
    })
}

fn signed(is_negative: bool, residue: u64) -> i64 {
    never_minus_one(if is_negative { -(residue as i64) } else { residue as i64 })
}

#[inline]
fn never_minus_one(hash: i64) -> i64 {
    if hash == -1 { -2 } else { hash }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_numbers_hash_alike() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let (mantissa, shift) = (random.i32(..), random.usize(..200));
            let whole = Value::from(IBig::from(mantissa) << shift);
            assert_eq!(hash(&whole).unwrap(), of_float(libm::ldexp(mantissa.into(), shift as i32)));
            let scaled = mantissa * IBig::from(5).pow(shift);
            assert_eq!(of_decimal(&scaled, -(shift as i64)), of_float(libm::ldexp(mantissa.into(), -(shift as i32))));
        }
    }
}
