//! Loops that walk a dict or a set by position, with no iterator. Given an iterator instead, they run that.

use crate::protocol::iter;
use crate::types::dict::{Dict, Part};
use crate::types::set::Set;
use crate::{Result, Value};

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
