//! The commonest operations on dicts, sets and strings, without a search for the method or the
//! operator. Given any other kind of value, each does what the general operation does.

use crate::dict::Dict;
use crate::set::Set;
use crate::{Args, Name, Result, Str, Value, attribute, compare};

/// `receiver.get(key)` or `receiver.get(key, default)`.
pub(super) fn get(arguments: &[Value]) -> Result<Value> {
    match arguments[0].downcast::<Dict>() {
        Some(dict) => Ok(dict.get(&arguments[1])?.or_else(|| arguments.get(2).cloned()).unwrap_or_default()),
        None => attribute::call_method(Name::GET, Args::new(arguments)),
    }
}

/// `receiver.add(item)`.
pub(super) fn add(arguments: &[Value]) -> Result<Value> {
    match arguments[0].downcast::<Set>().filter(|set| !set.is_frozen()) {
        Some(set) => set.add(&arguments[1]).map(Value::from),
        None => attribute::call_method(Name::ADD, Args::new(arguments)),
    }
}

/// The truth of `item in container`.
pub(super) fn contains(item: &Value, container: &Value) -> Result<bool> {
    if let Some(dict) = container.downcast::<Dict>() {
        dict.has(item)
    } else if let (Some(text), Some(&[byte])) = (container.as_str(), item.as_str().map(str::as_bytes)) {
        Ok(text.as_bytes().contains(&byte))
    } else {
        container
            .as_object()
            .and_then(|object| object.contains(item))
            .unwrap_or_else(|| compare::contains(container, item))
    }
}

fn text(value: &Value) -> &Str {
    value.as_string().expect("code has checked that it is a string")
}

pub(super) fn concatenate(left: Value, right: &Value) -> Result<Value> {
    Str::append(left, text(right))
}

pub(super) fn order_texts(left: &Value, right: &Value) -> i64 {
    let (left, right) = (text(left).as_str().as_bytes(), text(right).as_str().as_bytes());
    // The first byte usually decides, and is far cheaper than a call of `memcmp`.
    left.first()
        .cmp(&right.first())
        .then_with(|| if left.len() > 1 { left.cmp(right) } else { left.len().cmp(&right.len()) }) as i64
}
