//! Searches of a dict or a set that run no user code, and loops that walk one by position. Given an iterator instead,
//! such a loop runs that.

use crate::protocol::iter;
use crate::protocol::key::{Coordinates, Sought};
use crate::types::dict::{self, Dict, Part};
use crate::types::set::Set;
use crate::{Result, Value};

#[inline(always)]
fn locate_sought(table: &Value, key: impl Sought) -> i64 {
    match table.downcast() {
        Some(dict) => dict::direct::value_address(dict, key),
        None => table.downcast::<Set>().expect("code has checked that it is a dict or a set").locate(key),
    }
}

#[expect(clippy::if_same_then_else, reason = "each copy is optimised for what its test has shown")]
pub(super) fn locate(table: &Value, key: &Value) -> i64 {
    // The search is compiled once more for integers alone, which need no call, and for strings.
    if key.as_small_int().is_some_and(|n| n >= 0) {
        locate_sought(table, key)
    } else if key.as_string().is_some() {
        locate_sought(table, key)
    } else {
        locate_other(table, key)
    }
}

#[inline(never)]
fn locate_other(table: &Value, key: &Value) -> i64 {
    match key.as_tuple() {
        Some(parts) => locate_parts(table, parts),
        None => locate_sought(table, key),
    }
}

#[inline(never)]
pub(super) fn locate_parts(table: &Value, parts: &[Value]) -> i64 {
    #[inline(never)]
    fn in_general(table: &Value, parts: &[Value]) -> i64 {
        locate_sought(table, parts)
    }
    Coordinates::of(parts).map_or_else(|| in_general(table, parts), |key| locate_sought(table, key))
}

pub(super) fn locate_slice(table: &Value, text: &Value, start: i64, end: i64) -> i64 {
    locate_sought(table, &text.as_text().expect("code has checked that it is a string")[start as usize..end as usize])
}

pub(super) fn size(source: &Value) -> i64 {
    source.downcast().map(Dict::len).or_else(|| source.downcast().map(Set::len)).unwrap_or(0) as i64
}

pub(super) fn skip_gaps(source: &Value, position: i64) -> i64 {
    let of_dict = source.downcast::<Dict>().map(|dict| dict.skip_gaps(position as usize));
    of_dict.or_else(|| Some(source.downcast::<Set>()?.skip_gaps(position as usize))).unwrap_or(0) as i64
}

pub(super) fn item(part: u32, source: &Value, position: i64, iteration: i64, size: i64) -> Result<Value> {
    let item = if let Some(dict) = source.downcast::<Dict>() {
        dict.walked(Part::ALL[part as usize], position as usize, iteration as usize, size as usize)
    } else if let Some(set) = source.downcast::<Set>() {
        set.walked(position as usize, size as usize)
    } else {
        return iter::loop_item(source, iteration);
    };
    Ok(item?.unwrap_or(Value::UNSET))
}
