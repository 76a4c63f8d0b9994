//! [`Number`]: an item of a list that holds both integers and floats.

use catnipc_abi::layout::{self, TAG_BITS, tag};

use crate::Value;

/// A float as it is, or an integer of up to 48 bits within a NaN: the word of the value, before its rotation.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Number(u64);

impl Number {
    #[inline(always)]
    pub fn of(value: &Value) -> Option<Number> {
        let fits = value.as_float().is_some() || value.as_small_int().is_some();
        fits.then(|| Number::of_word(value.word()))
    }

    /// An integer that fits 48 bits.
    #[inline(always)]
    pub(super) fn of_small(n: i64) -> Number {
        Number::of_word((n << TAG_BITS) as u64)
    }

    #[inline(always)]
    pub(super) fn of_float(x: f64) -> Number {
        Number::of_word(layout::float(x))
    }

    #[inline(always)]
    fn of_word(word: u64) -> Number {
        Number(word.wrapping_sub(tag::FLOAT.into()).rotate_right(TAG_BITS))
    }

    /// The same number as a float, which is exact.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        Value::from(self).as_small_int().map_or(f64::from_bits(self.0), |n| n as f64)
    }
}

impl From<Number> for Value {
    #[inline(always)]
    fn from(number: Number) -> Value {
        let word = number.0.rotate_left(TAG_BITS).wrapping_add(tag::FLOAT.into());
        if word as u16 == tag::INT { (word as i64 >> TAG_BITS).into() } else { f64::from_bits(number.0).into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_keeps_its_kind_and_a_float_keeps_its_bits() {
        for n in [0, 1, -1, (1_i64 << 47) - 1, -(1 << 47)] {
            let number = Number::of(&n.into()).unwrap();
            assert_eq!((Value::from(number).as_int(), number.to_f64()), (Some(n), n as f64));
            assert!(f64::from_bits(number.0).is_nan());
        }
        for x in [0.0, -0.0, 1.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN] {
            let number = Number::of(&x.into()).unwrap();
            assert_eq!((number.0, Value::from(number).word()), (x.to_bits(), Value::from(x).word()));
        }
        assert!(Number::of(&Value::TRUE).is_none() && Number::of(&(1_i64 << 47).into()).is_none());
    }
}
