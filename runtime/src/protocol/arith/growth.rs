//! `+` and `|` that change their left operand in place, and only once nothing can fail.
//!
//! In `x + a + b`, a handler must still find the old `x` if `b` raises, and `b` may read `x`. So the first operator only
//! keeps `a`, as a [`Suffix`], and the last appends `a + b`.

use catnipc_abi::growth::{Growth, Step};
use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::BinaryOp;

use super::binary;
use crate::core::sync::cell::Cell;
use crate::protocol::{annotation, foreign, index};
use crate::types::bytes::{self, ByteArray};
use crate::types::dict::Dict;
use crate::types::set::Set;
use crate::types::structs::{Member, with_type};
use crate::{List, Name, Object, Result, Str, Trace, Value};

/// Copying a sequence of fewer items costs less than putting that off.
const LEAST_DEFERRED: usize = 64;

/// A partial result: the left operand followed by this. Only the next operator of its expression ever has it.
#[derive(Trace)]
struct Suffix(Cell<Value>);

impl Object for Suffix {
    fn type_name(&self) -> &str {
        "suffix"
    }
}

/// Whether the two are strings, bytes or lists, whose `+` is associative and runs no user code.
fn are_joinable(left: &Value, right: &Value) -> bool {
    match left.type_id() {
        own @ (TypeId::STR | TypeId::BYTES) => right.type_id() == own,
        own => own.is_list() && right.type_id().is_list(),
    }
}

/// Whether [`in_place`] makes the result from `left` itself.
pub(crate) fn can_grow(op: BinaryOp, left: &Value, right: &Value) -> bool {
    match op {
        BinaryOp::Add if left.type_id() == TypeId::BYTES || left.downcast::<ByteArray>().is_some() => {
            right.type_id() == TypeId::BYTES || right.downcast::<ByteArray>().is_some()
        }
        BinaryOp::Add => are_joinable(left, right),
        BinaryOp::BitOr => match (left.downcast::<Set>(), left.downcast::<Dict>()) {
            (Some(set), _) => right.downcast().is_some_and(|other| set.can_grow_by(other)),
            (_, dict) => dict.zip(right.downcast()).is_some_and(|(dict, other)| dict.can_grow_by(other)),
        },
        _ => false,
    }
}

/// `left op right` on two different values, where no one will see a change of `left`. A failure leaves it as it was.
pub(super) fn in_place(op: BinaryOp, left: &Value, right: &Value) -> Result<Value> {
    if !can_grow(op, left, right) {
        return binary(op, left, right);
    }
    if let Some(suffix) = right.as_string() {
        return Str::append_if(true, left.clone(), suffix);
    }
    if let Some((list, more)) = left.as_list().zip(right.as_list()) {
        list.reserve(more.len())?;
        list.extend(more.items());
    } else if let Some((set, other)) = left.downcast::<Set>().zip(right.downcast()) {
        set.merge(other)?;
    } else if let Some((dict, other)) = left.downcast::<Dict>().zip(right.downcast()) {
        dict.grow(other)?;
    } else {
        return bytes::append(left, &bytes::require(right)?);
    }
    Ok(left.clone())
}

/// The right operand.
#[derive(Clone, Copy)]
struct Addend<'a> {
    value: &'a Value,
    /// Whether it stands for a list of that one item.
    is_item: bool,
}

impl Addend<'_> {
    #[inline]
    fn whole<T>(self, work: impl FnOnce(&Value) -> T) -> T {
        if self.is_item { work(&List::of([self.value.clone()])) } else { work(self.value) }
    }

    /// `left op self`, in place if a change of `left` `is_unseen`.
    #[inline]
    fn join(self, op: BinaryOp, left: &Value, is_unseen: bool) -> Result<Value> {
        match left.as_list() {
            _ if !is_unseen || left.is(self.value) => self.whole(|right| binary(op, left, right)),
            Some(list) if self.is_item => {
                list.push(self.value.clone());
                Ok(left.clone())
            }
            _ => self.whole(|right| in_place(op, left, right)),
        }
    }
}

/// Runs a [`Growth`] on its operands.
#[inline]
pub fn grow<'a>(growth: Growth, mut operands: impl Iterator<Item = &'a Value> + Clone) -> Result<Value> {
    let Growth { op, takes_item, follows, step } = growth;
    let mut next = || operands.next().expect("the compiler passes the operands of each step");
    let (mut left, mut right, joined) = (next(), Addend { value: next(), is_item: takes_item }, follows.then(next));
    let mut is_deferring = matches!(step, Step::Defer | Step::DeferUnshared(_));
    let suffix;
    match joined.map(|partial| (partial, partial.downcast::<Suffix>())) {
        None => {}
        Some((partial, None)) => (left, is_deferring) = (partial, false),
        Some((_, Some(Suffix(start)))) => {
            let start = start.take();
            if !right.whole(|right| are_joinable(&start, right)) {
                return right.join(op, &binary(op, left, &start)?, true);
            }
            suffix = right.join(op, &start, start.is_unique())?;
            if is_deferring {
                return Ok(Value::object(Suffix(Cell::new(suffix))));
            }
            right = Addend { value: &suffix, is_item: false };
        }
    }
    let own_operands = match step {
        Step::Defer | Step::Keep => 0,
        Step::DeferUnshared(count) => count as usize,
        Step::Overwrite | Step::SetAttribute(_) => 1,
        Step::SetItem => 2,
    };
    let mut own = operands.clone().take(own_operands);
    let holders = operands.skip(own_operands).filter(|holder| holder.is(left)).count() as u32;
    if is_deferring {
        let is_safe = step == Step::Defer || left.has_references(holders) && own.all(|other| !other.is(left));
        return deferred(left, right, is_safe).map_or_else(|| right.join(op, left, false), Ok);
    }
    // The test of a field's annotation may run Python, so the references are counted again after it.
    let has_one_more = || left.has_references(holders + 1);
    let is_unseen = left.has_references(holders)
        || has_one_more() && will_be_replaced(step, [own.next(), own.next()], left, right) && has_one_more();
    right.join(op, left, is_unseen)
}

/// `left + right` as a [`Suffix`]. A list may be left as it is only if it `stays` the same until the last operator.
fn deferred(left: &Value, right: Addend, stays: bool) -> Option<Value> {
    let is_fixed = matches!(left.type_id(), TypeId::STR | TypeId::BYTES);
    if !(is_fixed || stays && left.type_id().is_list()) || index::length(left).ok()? < LEAST_DEFERRED {
        return None;
    }
    let copy = |whole: &Value| match whole.as_list() {
        Some(list) if !right.is_item => list.items().into(),
        _ => whole.clone(),
    };
    right.whole(|whole| are_joinable(left, whole).then(|| Value::object(Suffix(Cell::new(copy(whole))))))
}

/// Whether the place of `step` has `left`, and is sure to take the result in its stead.
fn will_be_replaced(step: Step, place: [Option<&Value>; 2], left: &Value, right: Addend) -> bool {
    match (step, place) {
        (Step::Overwrite, [Some(present), _]) => present.is(left),
        (Step::SetAttribute(name), [Some(object), _]) => is_replaceable_attribute(object, name, left, right),
        (Step::SetItem, [Some(container), Some(key)]) => match container.as_list() {
            Some(list) => {
                let position = key.as_small_int().and_then(|index| index::within(index, list.stored_len()));
                position.and_then(|at| list.stored(at)).is_some_and(|item| item.is(left))
            }
            None => {
                let dict = container.plain().downcast::<Dict>().filter(|_| foreign::of(container).is_none());
                dict.is_some_and(|dict| dict.plainly_holds(key, left))
            }
        },
        _ => false,
    }
}

fn is_replaceable_attribute(object: &Value, name: Name, left: &Value, right: Addend) -> bool {
    let Some(instance) = object.as_instance() else {
        return object.as_object().is_some_and(|contents| contents.stores_attribute(name, left));
    };
    with_type(instance, |kind| {
        let Some(Member::Field(at)) = kind.member(name) else { return false };
        let takes = |check| right.whole(|right| annotation::takes_join(check, kind, [left, right]));
        kind.shape.fields[at as usize].check.is_none_or(takes)
            && !instance.is_frozen()
            && instance.field(at as usize).is(left)
    })
}
