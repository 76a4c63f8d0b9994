//! Ranges. Their bounds may be of any size; those that fit 64 bits are walked as machine integers.

use catnipc_abi::layout::TypeId;
use dashu_int::IBig;

use crate::core::interrupt;
use crate::core::object::Sealed;
use crate::core::sync::cell::{Cell, SharedRefCell};
use crate::protocol::{hash, index, iter, text};
use crate::types::number;
use crate::types::slice::{self, Slice};
use crate::{Error, Name, Object, Result, TextBuf, Trace, Tuple, Value, serialize_data, serialize_fields};

#[derive(Trace)]
pub struct Range {
    /// The start, the stop and the step: three integers, of which the last is not zero.
    bounds: [Value; 3],
}

/// The items of a range whose bounds fit 64 bits.
#[derive(Clone, Copy)]
pub struct Steps {
    next: i64,
    step: i64,
    remaining: u64,
}

serialize_data! { struct Steps { next, step, remaining } }

impl Steps {
    pub fn remaining(&self) -> u64 {
        self.remaining
    }

    pub(crate) fn into_vec(mut self) -> Result<Vec<i64>> {
        const BETWEEN_POLLS: u64 = 1 << 20;
        let mut items = Vec::with_capacity(self.remaining as usize);
        loop {
            let count = self.remaining.min(BETWEEN_POLLS);
            items.extend((0..count).map(|at| self.after(at)));
            (self.next, self.remaining) = (self.after(count), self.remaining - count);
            if self.remaining == 0 {
                return Ok(items);
            }
            interrupt::poll()?;
        }
    }

    /// The item that is `count` steps on. Wrapping gives it exactly whenever it is in the range.
    #[inline]
    fn after(&self, count: u64) -> i64 {
        self.next.wrapping_add(self.step.wrapping_mul(count as i64))
    }
}

impl Iterator for Steps {
    type Item = i64;

    #[inline]
    fn next(&mut self) -> Option<i64> {
        self.remaining = self.remaining.checked_sub(1)?;
        let following = self.after(1);
        Some(std::mem::replace(&mut self.next, following))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining as usize, Some(self.remaining as usize))
    }
}

impl Range {
    pub fn new(start: &Value, stop: &Value, step: &Value) -> Result<Range> {
        Ok(Range { bounds: [number::to_integer(start)?, number::to_integer(stop)?, iter::range_step(step)?] })
    }

    #[inline]
    pub fn steps(&self) -> Option<Steps> {
        let [start, stop, step] = &self.bounds;
        let (start, stop, step) = (start.as_int()?, stop.as_int()?, step.as_int()?);
        let distance = if (start < stop) == (step > 0) { start.abs_diff(stop) } else { 0 };
        let remaining = if step == 1 { distance } else { distance.div_ceil(step.unsigned_abs()) };
        Some(Steps { next: start, step, remaining })
    }

    /// The start, the step and the number of items.
    fn exact(&self) -> (IBig, IBig, IBig) {
        let [start, stop, step] = self.bounds.each_ref().map(|bound| number::as_ibig(bound).unwrap_or_default());
        let count = (stop - &start + &step - step.signum()) / &step;
        (start, step, count.max(IBig::ZERO))
    }

    /// The position of the integer `n`, if it is an item.
    pub fn position_of(&self, n: &IBig) -> Option<IBig> {
        let (start, step, count) = self.exact();
        let offset = n - start;
        let position = &offset / &step;
        (&position * step == offset && (IBig::ZERO..count).contains(&position)).then_some(position)
    }

    fn item(&self, key: &Value) -> Result<Value> {
        let out_of_range = || Error::index("range object index out of range");
        if let (Some(steps), Some(index)) = (self.steps(), key.as_int()) {
            let position = index::within(index, steps.remaining as usize).ok_or_else(out_of_range)?;
            return Ok(steps.after(position as u64).into());
        }
        let (start, step, count) = self.exact();
        if let Some(slice) = key.downcast::<Slice>() {
            let [first, end, stride] = slice.indices(count)?;
            let bounds = [&start + first * &step, &start + end * &step, stride * &step];
            return Ok(Value::object(Range { bounds: bounds.map(Value::from) }));
        }
        let index = number::as_ibig(key).ok_or_else(|| index::bad_index("range", key))?;
        let position = if index < IBig::ZERO { index + &count } else { index };
        if (IBig::ZERO..count).contains(&position) { Ok((start + position * step).into()) } else { Err(out_of_range()) }
    }

    /// The number of items, then the start and the step where they matter. Equal ranges share it.
    fn essence(&self) -> [Option<IBig>; 3] {
        let (start, step, count) = self.exact();
        let (start, step) = ((count > IBig::ZERO).then_some(start), (count > IBig::ONE).then_some(step));
        [Some(count), start, step]
    }

    /// An iterator over the items, from the first or from the last.
    pub fn iterator(&self, backwards: bool) -> Value {
        if let Some(mut steps) = self.steps() {
            if backwards {
                (steps.next, steps.step) = (steps.after(steps.remaining.wrapping_sub(1)), steps.step.wrapping_neg());
            }
            return Value::object(RangeIterator(Cell::new(steps)));
        }
        let (start, step, count) = self.exact();
        let (next, step) = if backwards { (start + (&count - 1) * &step, -step) } else { (start, step) };
        Value::object(LongRangeIterator { next: next.into(), step, remaining: count.into() })
    }
}

impl Object for Range {
    #[inline(always)]
    fn header_type_id(_: Sealed) -> TypeId {
        TypeId::RANGE
    }

    fn type_name(&self) -> &str {
        "range"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let shown = if self.bounds[2].as_int() == Some(1) { 2 } else { 3 };
        out.push_str("range");
        text::write_repr(&Tuple::from_slice(&self.bounds[..shown]), out)
    }

    fn truth(&self) -> bool {
        !self.exact().2.is_zero()
    }

    fn length(&self) -> Option<Result<usize>> {
        let count = match self.steps() {
            Some(steps) => isize::try_from(steps.remaining).ok(),
            None => isize::try_from(self.exact().2).ok(),
        };
        let too_large = || Error::overflow("Python int too large to convert to C ssize_t");
        Some(count.map(isize::cast_unsigned).ok_or_else(too_large))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(hash::of_items(&self.essence().map(Value::from)))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(Ok(self.essence() == other.downcast::<Range>()?.essence()))
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(self.item(key))
    }

    fn contains(&self, item: &Value) -> Option<Result<bool>> {
        Some(Ok(self.position_of(&number::as_ibig(item)?).is_some()))
    }

    fn iterate(&self, _: &Value) -> Option<Result<Value>> {
        Some(Ok(self.iterator(false)))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        slice::bound_named(&self.bounds, name)
    }

    fn set_attribute(&self, name: Name, _: &Value) -> Option<Result<()>> {
        slice::refuse_to_set_bound(name)
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        slice::BOUND_NAMES.map(TextBuf::from).into()
    }

    serialize_fields!(bounds);
}

#[derive(Trace)]
#[trace(skip)]
struct RangeIterator(Cell<Steps>);

impl Object for RangeIterator {
    fn type_name(&self) -> &str {
        "range_iterator"
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        interrupt::poll()?;
        let mut steps = self.0.get();
        let item = steps.next();
        self.0.set(steps);
        Ok(item.map(Value::from))
    }

    serialize_fields!(0);
}

#[derive(Trace)]
struct LongRangeIterator {
    next: SharedRefCell<IBig>,
    step: IBig,
    remaining: SharedRefCell<IBig>,
}

impl Object for LongRangeIterator {
    fn type_name(&self) -> &str {
        "longrange_iterator"
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        interrupt::poll()?;
        if self.remaining.borrow().is_zero() {
            return Ok(None);
        }
        *self.remaining.borrow_mut() -= IBig::ONE;
        Ok(Some(self.next.replace_with(|item| &*item + &self.step).into()))
    }
}
