//! Truth, equality, order and membership.

use std::cmp::Ordering;

use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::CompareOp;

use crate::core::context::check_stack;
use crate::core::twin;
use crate::protocol::{foreign, iter, text};
use crate::types::number::Real;
use crate::types::structs;
use crate::{Error, Items, List, Result, Value, View};

/// The truth of a value that is not Python's. It runs no user code: see [`crate::Object::truth`].
#[inline]
pub fn plain_truth(value: &Value) -> bool {
    match value.view() {
        View::None | View::Topos => false,
        View::Bool(truth) => truth,
        View::Int(n) => n != 0,
        View::Float(x) => x != 0.0,
        View::Str(string) => string.char_count() != 0,
        View::List(list) => !list.is_empty(),
        View::Tuple(tuple) => !tuple.is_empty(),
        View::Object(object) => object.truth(),
        View::Big(_) | View::Closure(_) | View::Instance(_) | View::Variant(_) => true,
    }
}

/// The truth of any value. That of a Python object may be an error, as that of an array is.
#[inline]
pub fn truth(value: &Value) -> Result<bool> {
    match foreign::apply("bool", &[value]) {
        Some(answer) => Ok(plain_truth(&answer?)),
        None => Ok(plain_truth(value)),
    }
}

/// `left op right`. The result of a struct's overload is returned as it is, bool or not.
pub fn compare(op: CompareOp, left: &Value, right: &Value) -> Result<Value> {
    overloaded(op, left, right).unwrap_or_else(|| built_in(op, left, right).map(Value::from))
}

/// The truth of `left op right`.
#[inline]
pub fn test(op: CompareOp, left: &Value, right: &Value) -> Result<bool> {
    match overloaded(op, left, right) {
        Some(result) => truth(&result?),
        None => built_in(op, left, right),
    }
}

#[inline]
pub fn equals(left: &Value, right: &Value) -> Result<bool> {
    test(CompareOp::Eq, left, right)
}

/// Equality as containers see it: identity is tried first.
#[inline]
pub fn same_or_equal(left: &Value, right: &Value) -> Result<bool> {
    if left.is(right) {
        Ok(true)
    } else if left.as_small_int().is_some() && right.as_small_int().is_some() {
        Ok(false)
    } else if let (Some(a), Some(b)) = (left.as_text(), right.as_text()) {
        Ok(a == b)
    } else {
        equals(left, right)
    }
}

pub fn contains(container: &Value, item: &Value) -> Result<bool> {
    test(CompareOp::In, item, container)
}

/// Whether `op`, one of `==`, `!=` and the four orderings, is true of two values in this order. The order is `None` for
/// values that have none, such as NaN.
#[inline]
pub fn holds(op: CompareOp, order: Option<Ordering>) -> bool {
    order.map_or(op == CompareOp::Ne, |order| match op {
        CompareOp::Lt => order.is_lt(),
        CompareOp::Le => order.is_le(),
        CompareOp::Gt => order.is_gt(),
        CompareOp::Ge => order.is_ge(),
        CompareOp::Ne => order.is_ne(),
        _ => order.is_eq(),
    })
}

/// The operator that gives the same answer with its operands exchanged.
pub(crate) fn mirror(op: CompareOp) -> CompareOp {
    match op {
        CompareOp::Lt => CompareOp::Gt,
        CompareOp::Le => CompareOp::Ge,
        CompareOp::Gt => CompareOp::Lt,
        CompareOp::Ge => CompareOp::Le,
        other => other,
    }
}

#[inline]
fn overloaded(op: CompareOp, left: &Value, right: &Value) -> Option<Result<Value>> {
    let instance = match op {
        CompareOp::Is | CompareOp::IsNot => None,
        CompareOp::In | CompareOp::NotIn => right.as_instance(),
        _ => left.as_instance().or(right.as_instance()),
    };
    instance.and_then(|_| structs::compare(op, left, right)).or_else(|| foreign::compare(op, left, right))
}

#[inline]
fn built_in(op: CompareOp, left: &Value, right: &Value) -> Result<bool> {
    match op {
        CompareOp::Is => Ok(twin::is_same(left, right)),
        CompareOp::IsNot => Ok(!twin::is_same(left, right)),
        CompareOp::In => search(right, left),
        CompareOp::NotIn => search(right, left).map(|found| !found),
        _ if let (Some(a), Some(b)) = (Real::of(left), Real::of(right)) => Ok(holds(op, a.order(b))),
        CompareOp::Eq => equal_contents(left, right),
        CompareOp::Ne => equal_contents(left, right).map(|equal| !equal),
        CompareOp::Lt | CompareOp::Le | CompareOp::Gt | CompareOp::Ge => order(op, left, right),
    }
}

/// `==` on values that are not both real numbers.
fn equal_contents(left: &Value, right: &Value) -> Result<bool> {
    match (left.view(), right.view()) {
        (View::Str(a), View::Str(b)) => Ok(a.as_text() == b.as_text()),
        (View::List(a), View::List(b)) => Ok(a.len() == b.len() && list_difference(left, a, right, b)?.is_none()),
        (View::Tuple(a), View::Tuple(b)) => {
            Ok(a.len() == b.len() && first_difference(a.iter().zip(b.iter()))?.is_none())
        }
        // No object of the library is asked about these, so that the optimiser can compare them by identity.
        (View::None | View::Variant(_), _) | (_, View::None | View::Variant(_)) => Ok(left.is(right)),
        (View::Object(_), _) | (_, View::Object(_)) => {
            check_stack()?;
            let ask = |this: &Value, other| this.as_object()?.equals(other);
            ask(left, right).or_else(|| ask(right, left)).unwrap_or(Ok(left.is(right)))
        }
        _ => Ok(left.is(right)),
    }
}

/// An ordering of values that are not both real numbers.
fn order(op: CompareOp, left: &Value, right: &Value) -> Result<bool> {
    let by_length = |a: usize, b: usize| Ok(holds(op, Some(a.cmp(&b))));
    match (left.view(), right.view()) {
        // Generalised UTF-8 sorts as its code points do.
        (View::Str(a), View::Str(b)) => Ok(holds(op, Some(a.as_text().cmp(b.as_text())))),
        (View::List(a), View::List(b)) => match list_difference(left, a, right, b)? {
            Some((a, b)) => test(op, &a, &b),
            None => by_length(a.len(), b.len()),
        },
        (View::Tuple(a), View::Tuple(b)) => match first_difference(a.iter().zip(b.iter()))? {
            Some((a, b)) => test(op, a, b),
            None => by_length(a.len(), b.len()),
        },
        _ => {
            let ask = |op, this: &Value, other| this.as_object()?.order(op, other);
            ask(op, left, right).or_else(|| ask(mirror(op), right, left)).unwrap_or_else(|| {
                let (left, right) = (text::type_name(left), text::type_name(right));
                Err(Error::type_error(format!("'{op}' not supported between instances of '{left}' and '{right}'")))
            })
        }
    }
}

/// The first pair of items that are not equal.
fn first_difference<T: std::borrow::Borrow<Value>>(pairs: impl Iterator<Item = (T, T)>) -> Result<Option<(T, T)>> {
    check_stack()?;
    for (a, b) in pairs {
        if !same_or_equal(a.borrow(), b.borrow())? {
            return Ok(Some((a, b)));
        }
    }
    Ok(None)
}

/// Like [`first_difference`], for the lists `a` and `b` that `left` and `right` hold.
fn list_difference(left: &Value, a: &List, right: &Value, b: &List) -> Result<Option<(Value, Value)>> {
    fn equal_prefix<T: PartialEq>(a: &[T], b: &[T]) -> usize {
        a.iter().zip(b).take_while(|(a, b)| a == b).count()
    }
    if a.is(b) {
        return Ok(None);
    }
    let mut start = 0;
    if left.type_id() == right.type_id() && left.type_id() != TypeId::LIST_ANY {
        start = a.with_items(|a| {
            b.with_items(|b| match (a, b) {
                (Items::Ints(a), Items::Ints(b)) => equal_prefix(a, b),
                (Items::Floats(a), Items::Floats(b)) => equal_prefix(a, b),
                (Items::Bools(a), Items::Bools(b)) => equal_prefix(a, b),
                _ => 0,
            })
        });
    }
    first_difference((start..).map_while(|index| a.get(index).zip(b.get(index))))
}

/// `item in container`.
fn search(container: &Value, item: &Value) -> Result<bool> {
    match container.view() {
        View::Str(string) => item.plain().as_string().map(|part| string.contains(part)).ok_or_else(|| {
            let found = text::type_name(item);
            Error::type_error(format!("'in <string>' requires string as left operand, not {found}"))
        }),
        View::List(list) => match (container.type_id(), item.as_int()) {
            (TypeId::LIST_INT, Some(n)) => {
                Ok(list.with_items(|items| matches!(items, Items::Ints(all) if all.contains(&n))))
            }
            _ => find(item, list.iter().map(Ok)),
        },
        View::Tuple(tuple) => find(item, tuple.iter().map(Ok)),
        View::Object(object) if let Some(found) = object.contains(item) => found,
        _ if iter::is_iterable(container) => {
            let iterator = iter::iterator(container)?;
            find(item, std::iter::from_fn(|| iterator.as_object()?.next_item().transpose()))
        }
        _ => Err(Error::type_error(format!("argument of type '{}' is not iterable", text::type_name(container)))),
    }
}

fn find<T: std::borrow::Borrow<Value>>(wanted: &Value, items: impl Iterator<Item = Result<T>>) -> Result<bool> {
    for item in items {
        if same_or_equal(item?.borrow(), wanted)? {
            return Ok(true);
        }
    }
    Ok(false)
}
