//! Slice objects, and the positions that a slice selects from a sequence.

use std::ops::{Add, Range};

use catnipc_abi::operator::CompareOp;
use dashu_int::IBig;

use crate::protocol::{compare, hash, text};
use crate::types::number;
use crate::{Error, Name, Object, Result, TextBuf, Trace, Tuple, Value, View, serialize_fields};

#[derive(Trace)]
pub struct Slice {
    /// The start, the stop and the step, which may be any values until the slice is used.
    pub bounds: [Value; 3],
}

/// The positions that a slice selects, all of which lie within the sequence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: usize,
    pub step: isize,
    pub len: usize,
}

/// The first position of a slice and the one at which it stops, in a sequence of `len` items.
fn clamp<T>(start: Option<T>, stop: Option<T>, backwards: bool, len: T) -> (T, T)
where
    T: Clone + Ord + From<i8> + Add<Output = T>,
{
    let lowest = T::from(-i8::from(backwards));
    let highest = len.clone() + lowest.clone();
    let within = |bound: T| {
        let bound = if bound < T::from(0) { bound + len.clone() } else { bound };
        bound.clamp(lowest.clone(), highest.clone())
    };
    let (first, end) = if backwards { (highest.clone(), lowest.clone()) } else { (lowest.clone(), highest.clone()) };
    (start.map_or(first, within), stop.map_or(end, within))
}

#[cold]
fn bad_bound() -> Error {
    Error::type_error("slice indices must be integers or None or have an __index__ method")
}

#[cold]
fn zero_step() -> Error {
    Error::value("slice step cannot be zero")
}

/// A bound of a slice. One that is too large for any sequence is made as large as can be.
#[inline]
pub fn bound(value: &Value) -> Result<Option<i64>> {
    match value.view() {
        View::None => Ok(None),
        View::Int(n) => Ok(Some(n.max(-i64::MAX))),
        View::Bool(truth) => Ok(Some(truth.into())),
        View::Big(n) => Ok(Some(if *n < IBig::ZERO { -i64::MAX } else { i64::MAX })),
        _ => bound_of_stand_in(value),
    }
}

#[cold]
#[inline(never)]
fn bound_of_stand_in(value: &Value) -> Result<Option<i64>> {
    crate::protocol::foreign::stand_in(value).map_or_else(|| Err(bad_bound()), bound)
}

impl Span {
    /// What `[start:stop:step]` selects from a sequence of `len` items.
    #[inline]
    pub fn new(start: &Value, stop: &Value, step: &Value, len: usize) -> Result<Span> {
        let step = Some(bound(step)?.unwrap_or(1)).filter(|&step| step != 0).ok_or_else(zero_step)?;
        let (start, stop) = clamp(bound(start)?, bound(stop)?, step < 0, len as i64);
        let distance = ((stop - start) * step.signum()).max(0) as u64;
        let len = if step == 1 { distance } else { distance.div_ceil(step.unsigned_abs()) };
        Ok(Span { start: start.max(0) as usize, step: step as isize, len: len as usize })
    }

    /// The positions, if the step is one.
    #[inline]
    pub fn as_range(self) -> Option<Range<usize>> {
        (self.step == 1).then_some(self.start..self.start + self.len)
    }

    pub fn positions(self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        (0..self.len).map(move |turn| self.start.wrapping_add_signed(turn as isize * self.step))
    }
}

impl Slice {
    pub fn span(&self, len: usize) -> Result<Span> {
        let [start, stop, step] = &self.bounds;
        Span::new(start, stop, step, len)
    }

    /// The exact start, stop and step, for a sequence of any length.
    pub fn indices(&self, len: IBig) -> Result<[IBig; 3]> {
        let exact =
            |value: &Value| (!value.is_none()).then(|| number::as_ibig(value).ok_or_else(bad_bound)).transpose();
        let [start, stop, step] = &self.bounds;
        let step = Some(exact(step)?.unwrap_or(IBig::ONE)).filter(|step| !step.is_zero()).ok_or_else(zero_step)?;
        let (start, stop) = clamp(exact(start)?, exact(stop)?, step < IBig::ZERO, len);
        Ok([start, stop, step])
    }

    fn to_tuple(&self) -> Value {
        Tuple::from_slice(&self.bounds)
    }
}

/// The attributes of a slice or a range, in the order of their bounds.
pub(crate) const BOUND_NAMES: [&str; 3] = ["start", "stop", "step"];

pub(crate) fn bound_named(bounds: &[Value; 3], name: Name) -> Option<Result<Value>> {
    BOUND_NAMES.iter().position(|&known| known == name.text()).map(|at| Ok(bounds[at].clone()))
}

pub(crate) fn refuse_to_set_bound(name: Name) -> Option<Result<()>> {
    BOUND_NAMES.contains(&name.text()).then(|| Err(Error::attribute("readonly attribute")))
}

impl Object for Slice {
    fn type_name(&self) -> &str {
        "slice"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.push_str("slice");
        text::write_repr(&self.to_tuple(), out)
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(hash::hash(&self.to_tuple()))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        self.order(CompareOp::Eq, other)
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        let other = other.downcast::<Slice>()?;
        Some(compare::test(op, &self.to_tuple(), &other.to_tuple()))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        bound_named(&self.bounds, name)
    }

    fn set_attribute(&self, name: Name, _: &Value) -> Option<Result<()>> {
        refuse_to_set_bound(name)
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        BOUND_NAMES.map(TextBuf::from).into()
    }

    serialize_fields!(bounds);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(start: Option<i64>, stop: Option<i64>, step: i64) -> Vec<usize> {
        Span::new(&start.into(), &stop.into(), &step.into(), 5).unwrap().positions().collect()
    }

    #[test]
    fn bounds_are_clamped_in_either_direction() {
        assert_eq!(selected(Some(-9), Some(9), 2), [0, 2, 4]);
        assert_eq!(selected(Some(9), Some(-9), -2), [4, 2, 0]);
        assert_eq!(selected(None, Some(-4), -1), [4, 3, 2]);
        assert_eq!(selected(Some(-9), None, -1), [0; 0]);
        assert_eq!(selected(Some(3), Some(1), 1), [0; 0]);
        assert_eq!(selected(Some(i64::MAX), Some(i64::MIN), i64::MIN), [4]);
    }
}
