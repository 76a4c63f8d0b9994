//! The operators and the iterator that bytes and byte arrays share.

use catnipc_abi::operator::BinaryOp;

use super::{data, like, needle, require};
use crate::core::heap;
use crate::core::sync::cell::Cell;
use crate::protocol::index::{self, Selection};
use crate::protocol::{arith, format, text};
use crate::{Error, Object, Result, Trace, Value};

/// The part of [`Object`] that is the same for both types, which have a `data` method.
macro_rules! shared_methods {
    ($iterator_name:literal) => {
        fn length(&self) -> Option<Result<usize>> {
            Some(Ok(self.data().len()))
        }

        fn equals(&self, other: &Value) -> Option<Result<bool>> {
            Some(Ok(*self.data() == *$crate::types::bytes::data(other)?))
        }

        fn order(&self, op: catnipc_abi::operator::CompareOp, other: &Value) -> Option<Result<bool>> {
            Some(Ok($crate::protocol::compare::holds(op, Some(self.data().cmp(&$crate::types::bytes::data(other)?)))))
        }

        fn binary(&self, op: catnipc_abi::operator::BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
            sequence::binary(op, left, right)
        }

        fn contains(&self, item: &Value) -> Option<Result<bool>> {
            Some(sequence::contains(&self.data(), item))
        }

        fn iterate(&self, this: &Value) -> Option<Result<Value>> {
            Some(Ok(sequence::iterate(this, $iterator_name)))
        }
    };
}
pub(super) use shared_methods;

pub(super) fn binary(op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
    // A struct on the right may overload `+` and `*`.
    Some(match op {
        BinaryOp::Add | BinaryOp::Mul if right.as_instance().is_some() => return None,
        BinaryOp::Add => concatenate(left, &data(left)?, right),
        BinaryOp::Mul if data(left).is_some() => repeat(left, right),
        BinaryOp::Mul => repeat(right, left),
        BinaryOp::Mod => format::percent_bytes(&data(left)?, right).map(|formatted| like(left, formatted)),
        _ => return None,
    })
}

fn concatenate(left: &Value, start: &[u8], right: &Value) -> Result<Value> {
    let refuse = || format!("can't concat {} to {}", text::type_name(right), text::type_name(left));
    let end = data(right).ok_or_else(|| Error::type_error(refuse()))?;
    heap::check_size(start.len() + end.len(), 1)?;
    Ok(like(left, [start, &end].concat()))
}

fn repeat(sequence: &Value, count: &Value) -> Result<Value> {
    let (count, contents) = (arith::repetitions(count)?, require(sequence)?);
    heap::check_size(contents.len(), count)?;
    Ok(like(sequence, contents.repeat(count)))
}

/// `data[key]`. `kind` and `out_of_range` are the type's wording, and `wrap` makes its slices.
#[inline]
pub(super) fn get_item(
    data: &[u8],
    key: &Value,
    kind: &str,
    out_of_range: &str,
    wrap: fn(Vec<u8>) -> Value,
) -> Result<Value> {
    match index::select(key, data.len()).ok_or_else(|| index::bad_index(kind, key))?? {
        Selection::Item(position) => position.map(|at| data[at].into()).ok_or_else(|| Error::index(out_of_range)),
        Selection::Slice(span) => heap::check_size(span.len, 1).map(|()| {
            wrap(
                span.as_range()
                    .map_or_else(|| span.positions().map(|at| data[at]).collect(), |range| data[range].to_vec()),
            )
        }),
    }
}

pub(super) fn contains(haystack: &[u8], item: &Value) -> Result<bool> {
    Ok(memchr::memmem::find(haystack, &needle(item).unwrap_or_else(|| require(item))?).is_some())
}

pub(super) fn iterate(source: &Value, name: &'static str) -> Value {
    Value::object(ByteIterator { source: source.clone(), position: Cell::new(0), name })
}

#[derive(Trace)]
struct ByteIterator {
    source: Value,
    /// Past any length once the end has been met, so that growth does not revive the iterator.
    position: Cell<usize>,
    name: &'static str,
}

impl Object for ByteIterator {
    fn type_name(&self) -> &str {
        self.name
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        let byte = require(&self.source)?.get(self.position.get()).copied();
        self.position.set(if byte.is_some() { self.position.get() + 1 } else { usize::MAX });
        Ok(byte.map(Value::from))
    }
}
