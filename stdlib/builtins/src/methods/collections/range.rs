//! The methods of ranges and slices.

use catnipc_runtime::protocol::{compare, iter};
use catnipc_runtime::types::number::{self, Integer};
use catnipc_runtime::types::range::Range;
use catnipc_runtime::types::slice::Slice;
use catnipc_runtime::{Builtin, Error, Result, Tuple, Value, builtins};

use crate::container_methods;
use crate::methods::list;

pub static METHODS: &[Builtin] = container_methods![indexed:
    count(range, value) [usually(Type::INT)],
    index(range, value) [usually(Type::INT)],
];

pub(crate) static SLICE_METHODS: &[Builtin] = builtins![indices(slice, length)[pure]];

fn count(range: &Value, value: &Value) -> Result<usize> {
    if Integer::of(value).is_some() {
        compare::contains(range, value).map(usize::from)
    } else {
        list::count(range, value)
    }
}

fn index(range: &Range, value: &Value) -> Result<Value> {
    if let Some(n) = number::as_ibig(value) {
        return range.position_of(&n).map(Value::from).ok_or_else(|| list::not_in("range", value));
    }
    let items = range.iterator(false);
    let found = list::position(std::iter::from_fn(|| iter::next(&items).transpose()), value)?;
    found.map(Value::from).ok_or_else(|| Error::value("sequence.index(x): x not in sequence"))
}

fn indices(slice: &Slice, length: &Value) -> Result<Value> {
    let length = Integer::expected(length)?;
    if length.is_negative() {
        return Err(Error::value("length should not be negative"));
    }
    Ok(Tuple::of(slice.indices(length.widened().into_owned())?.map(Value::from)))
}
