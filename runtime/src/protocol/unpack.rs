//! Unpacking, for assignments and for patterns. An assignment raises where a pattern just does not match.

use crate::protocol::{iter, text};
use crate::{Error, List, Result, Tuple, Value};

/// Why a value cannot be unpacked.
enum Misfit {
    NotIterable,
    /// It has this many items.
    Count(usize),
}

type Fit = std::result::Result<Value, Misfit>;

#[inline]
fn fit_exactly(count: usize, value: &Value) -> Result<Fit> {
    if value.as_tuple().is_some_and(|tuple| tuple.len() == count) {
        return Ok(Ok(value.clone()));
    }
    if !iter::is_iterable(value) {
        return Ok(Err(Misfit::NotIterable));
    }
    // A container of the wrong length is refused without being read.
    if let Ok(Some(len)) = iter::length_hint(value)
        && len != count
    {
        return Ok(Err(Misfit::Count(len)));
    }
    let mut items = crate::protocol::call::Arguments::new();
    let cursor = iter::Cursor::new(value)?;
    while let Some(item) = cursor.next()? {
        items.push(item);
    }
    Ok(if items.len() == count { Ok(Tuple::from_slice(&items)) } else { Err(Misfit::Count(items.len())) })
}

fn fit_starred(count: usize, value: &Value, star: usize) -> Result<Fit> {
    if !iter::is_iterable(value) {
        return Ok(Err(Misfit::NotIterable));
    }
    let whole = if value.as_list().is_some() { value.clone() } else { iter::collect_items(value)?.into() };
    let list: &List = whole.as_list().expect("it was tested or made as a list");
    let Some(surplus) = list.len().checked_sub(count - 1) else { return Ok(Err(Misfit::Count(list.len()))) };
    let slot = |at: usize| match at.cmp(&star) {
        std::cmp::Ordering::Less => list.get(at),
        std::cmp::Ordering::Equal => Some(list.slice(star..star + surplus).into()),
        std::cmp::Ordering::Greater => list.get(at + surplus - 1),
    };
    Ok(Ok(Tuple::from_slice(&(0..count).filter_map(slot).collect::<crate::protocol::call::Arguments>())))
}

#[cold]
fn refuse(misfit: Misfit, value: &Value, wrong_count: impl FnOnce(usize) -> String) -> Error {
    match misfit {
        Misfit::NotIterable => Error::type_error(format!("Cannot unpack non-iterable {}", text::type_name(value))),
        Misfit::Count(found) => Error::runtime(wrong_count(found)),
    }
}

/// A tuple of the `count` items of `value`.
#[inline]
pub fn exactly(count: u32, value: &Value) -> Result<Value> {
    let wrong_count = |found| format!("Cannot unpack {found} values into {count} variables");
    fit_exactly(count as usize, value)?.map_err(|misfit| refuse(misfit, value, wrong_count))
}

/// A tuple of `count` items, of which the one at `star` is a new list of what the others leave.
pub fn starred(count: u32, value: &Value, star: i64) -> Result<Value> {
    let wrong_count = |found| format!("Not enough values to unpack: expected at least {}, got {found}", count - 1);
    fit_starred(count as usize, value, star as usize)?.map_err(|misfit| refuse(misfit, value, wrong_count))
}

/// Like [`exactly`], but unset if the subject does not fit.
#[inline]
pub(crate) fn match_exactly(count: u32, subject: &Value) -> Result<Value> {
    Ok(fit_exactly(count as usize, subject)?.unwrap_or(Value::UNSET))
}

/// Like [`starred`], but unset if the subject does not fit.
pub(crate) fn match_starred(count: u32, subject: &Value, star: i64) -> Result<Value> {
    Ok(fit_starred(count as usize, subject, star as usize)?.unwrap_or(Value::UNSET))
}
