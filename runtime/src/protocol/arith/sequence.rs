//! `+` and `*` on strings, lists and tuples, and `%` on strings.

use catnipc_abi::operator::BinaryOp;

use crate::core::heap;
use crate::protocol::{format, text};
use crate::types::number::Integer;
use crate::{Error, Result, Str, Tuple, Value, View};

pub(super) fn binary(op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
    match op {
        BinaryOp::Add => join(left, right),
        BinaryOp::Mul => repeat(left, right).or_else(|| repeat(right, left)),
        BinaryOp::Mod => left.as_text().map(|template| format::percent(template, right)),
        _ => None,
    }
}

fn join(left: &Value, right: &Value) -> Option<Result<Value>> {
    Some(match (left.view(), right.view()) {
        (View::Str(a), View::Str(b)) => Str::concat([a, b].into_iter()),
        (View::List(a), View::List(b)) => heap::check_size(a.len() + 2 * b.len(), size_of::<Value>()).map(|()| {
            let joined = Value::from(a.items());
            joined.as_list().inspect(|list| list.extend(b.items()));
            joined
        }),
        (View::Tuple(a), View::Tuple(b)) => {
            heap::check_size(a.len() + b.len(), 2 * size_of::<Value>()).map(|()| Tuple::from_vec([&**a, &**b].concat()))
        }
        _ => return None,
    })
}

/// How many times `sequence * times` repeats a sequence.
pub(crate) fn repetitions(times: &Value) -> Result<usize> {
    match Integer::of(times).ok_or_else(|| not_a_count(times))? {
        Integer::Small(count) => Ok(count.max(0) as usize),
        Integer::Big(_) => Err(Error::overflow("cannot fit 'int' into an index-sized integer")),
    }
}

#[cold]
fn not_a_count(times: &Value) -> Error {
    Error::type_error(format!("can't multiply sequence by non-int of type '{}'", text::type_name(times)))
}

fn repeat(sequence: &Value, times: &Value) -> Option<Result<Value>> {
    let count = Integer::of(times).map(|_| repetitions(times))?;
    Some(match sequence.view() {
        View::Str(string) => count.and_then(|count| {
            Str::check_size(string.as_text().len().saturating_mul(count))?;
            Ok(string.as_text().repeat(count).into())
        }),
        View::List(list) => count.and_then(|count| list.repeat(count)).map(Value::from),
        View::Tuple(tuple) => count.and_then(|count| {
            let total = tuple.len().saturating_mul(count);
            heap::check_size(total, 2 * size_of::<Value>())?;
            Ok(Tuple::from_vec(tuple.iter().cycle().take(total).cloned().collect()))
        }),
        _ => return None,
    })
}

/// The error for a sequence whose other operand is of the wrong type.
pub(super) fn refusal(op: BinaryOp, left: &Value, right: &Value) -> Option<Error> {
    let is_sequence = |value: &Value| matches!(value.view(), View::Str(_) | View::List(_) | View::Tuple(_));
    let (left_type, right_type) = (text::type_name(left), text::type_name(right));
    match op {
        BinaryOp::Add if is_sequence(left) => {
            Some(Error::type_error(format!("can only concatenate {left_type} (not \"{right_type}\") to {left_type}")))
        }
        BinaryOp::Mul if is_sequence(left) => Some(not_a_count(right)),
        BinaryOp::Mul if is_sequence(right) => Some(not_a_count(left)),
        _ => None,
    }
}
