//! Hashing and comparing the keys of dicts and sets. The common kinds of key need no user code, so
//! a table can be searched for them while it is borrowed.

use std::cmp::Ordering;

use catnipc_abi::layout::TypeId;

use crate::protocol::hash;
use crate::types::number::Real;
use crate::{Result, Str, Text, Value};

/// [`hash::hash`], with the common keys inline.
#[inline(always)]
pub(crate) fn hash(key: &Value) -> Result<i64> {
    match (key.as_small_int(), key.as_string()) {
        (Some(n @ 0..), _) => Ok(n),
        (_, Some(string)) => Ok(string.hash().into()),
        _ => other_hash(key),
    }
}

#[inline(never)]
fn other_hash(key: &Value) -> Result<i64> {
    key.as_tuple().and_then(|parts| parts[..].plain_hash()).map_or_else(|| hash::hash(key), Ok)
}

#[inline(never)]
fn other_plain_hash(key: &Value) -> Option<i64> {
    if key.type_id() <= TypeId::LAST_SCALAR { hash::hash(key).ok() } else { None }
}

/// Whether two keys are equal, if that can be told without the general comparison.
#[inline(always)]
pub(crate) fn plainly_equal(stored: &Value, key: &Value) -> Option<bool> {
    if stored.is(key) {
        return Some(true);
    }
    match (stored.as_text(), key.as_text()) {
        (Some(stored), Some(key)) => Some(same_bytes(stored.as_bytes(), key.as_bytes())),
        _ => equal_contents(stored, key),
    }
}

/// `left == right`. Most keys are short, and for them two loads from each cost less than a call.
#[inline(always)]
fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        (left.first_chunk::<N>() == right.first_chunk()) & (left.last_chunk::<N>() == right.last_chunk())
    }
    left.len() == right.len()
        && match left.len() {
            2..4 => same_ends::<2>(left, right),
            4..8 => same_ends::<4>(left, right),
            8..=16 => same_ends::<8>(left, right),
            _ => left == right,
        }
}

fn equal_contents(stored: &Value, key: &Value) -> Option<bool> {
    let (Some(stored), Some(key)) = (stored.as_tuple(), key.as_tuple()) else { return equal_scalars(stored, key) };
    plainly_equal_items(stored, key)
}

/// [`plainly_equal`] for the items of two tuples.
#[inline(always)]
fn plainly_equal_items(stored: &[Value], key: &[Value]) -> Option<bool> {
    for (left, right) in stored.iter().zip(key.iter()) {
        if !left.is(right) && !equal_scalars(left, right)? {
            return Some(false);
        }
    }
    Some(stored.len() == key.len())
}

#[inline(always)]
fn equal_scalars(left: &Value, right: &Value) -> Option<bool> {
    match (left.as_text(), right.as_text()) {
        (Some(left), Some(right)) => Some(left == right),
        _ if let (Some(left), Some(right)) = (left.as_int(), right.as_int()) => Some(left == right),
        _ => equal_numbers(left, right),
    }
}

#[inline(never)]
fn equal_numbers(left: &Value, right: &Value) -> Option<bool> {
    let number = |value| Real::of(value).filter(|_| Value::type_id(value) <= TypeId::LAST_SCALAR);
    Some(number(left)?.order(number(right)?).is_some_and(Ordering::is_eq))
}

/// A key that a search can hash and compare with no user code, and that need not exist as one value.
pub(crate) trait Sought: Copy {
    /// `None` if the key is not of that sort after all.
    fn plain_hash(self) -> Option<i64>;
    /// As [`plainly_equal`].
    fn matches(self, stored: &Value) -> Option<bool>;
}

/// A number, a string, `None` or a variant.
impl Sought for &Value {
    #[inline(always)]
    fn plain_hash(self) -> Option<i64> {
        match (self.as_small_int(), self.as_string()) {
            (Some(n @ 0..), _) => Some(n),
            (_, Some(string)) => Some(string.hash().into()),
            _ => other_plain_hash(self),
        }
    }

    #[inline(always)]
    fn matches(self, stored: &Value) -> Option<bool> {
        plainly_equal(stored, self)
    }
}

/// The string with this text.
impl Sought for &Text {
    #[inline(always)]
    fn plain_hash(self) -> Option<i64> {
        Some(Str::hash_of(self).into())
    }

    #[inline(always)]
    fn matches(self, stored: &Value) -> Option<bool> {
        stored.as_text().map(|stored| same_bytes(stored.as_bytes(), self.as_bytes()))
    }
}

/// The tuple of some numbers and strings.
impl Sought for &[Value] {
    #[inline(always)]
    fn plain_hash(self) -> Option<i64> {
        let mut state = hash::TupleHash::START;
        for part in self {
            state = state.with(part.plain_hash()?);
        }
        Some(state.finish(self.len()))
    }

    #[inline(always)]
    fn matches(self, stored: &Value) -> Option<bool> {
        plainly_equal_items(stored.as_tuple()?, self)
    }
}

/// The tuple of two integers that are not on the heap, as the coordinates of a grid are.
#[derive(Clone, Copy)]
pub(crate) struct Coordinates<'a>(&'a [Value; 2]);

impl<'a> Coordinates<'a> {
    #[inline(always)]
    pub(crate) fn of(parts: &'a [Value]) -> Option<Coordinates<'a>> {
        let pair = parts.as_array::<2>()?;
        pair.iter().all(|part| part.as_small_int().is_some()).then_some(Coordinates(pair))
    }
}

impl Sought for Coordinates<'_> {
    #[inline(always)]
    fn plain_hash(self) -> Option<i64> {
        let [x, y] = self.0;
        let hash_of = |part: &Value| part.as_small_int().map(hash::of_small_int);
        Some(hash::TupleHash::START.with(hash_of(x)?).with(hash_of(y)?).finish(2))
    }

    #[inline(always)]
    fn matches(self, stored: &Value) -> Option<bool> {
        #[inline(never)]
        fn in_general(key: &[Value], stored: &Value) -> Option<bool> {
            key.matches(stored)
        }
        match &stored.as_tuple()?[..] {
            [x, y] if x.is(&self.0[0]) && y.is(&self.0[1]) => Some(true),
            _ => in_general(self.0, stored),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_that_differ_anywhere_are_told_apart() {
        for len in 0..20 {
            let text = vec![1; len];
            assert!(same_bytes(&text, &text.clone()) && !same_bytes(&text, &vec![1; len + 1]));
            for at in 0..len {
                let mut other = text.clone();
                other[at] = 2;
                assert!(!same_bytes(&text, &other));
            }
        }
    }

    #[test]
    fn the_inline_hashes_are_the_general_ones() {
        for key in [Value::from(0), Value::from(-1), Value::from((1_i64 << 47) - 1), Value::from("text")] {
            assert_eq!(hash(&key).unwrap(), hash::hash(&key).unwrap());
        }
    }

    #[test]
    fn coordinates_of_either_sign_hash_as_their_tuple() {
        let samples = [-(1_i64 << 47), -2, -1, 0, 1, (1 << 47) - 1];
        for pair in samples.into_iter().flat_map(|x| samples.map(|y| [Value::from(x), Value::from(y)])) {
            assert_eq!(Coordinates::of(&pair).unwrap().plain_hash(), Some(hash::of_items(&pair).unwrap()));
        }
    }
}
