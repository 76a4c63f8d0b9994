//! The commonest operations on containers, strings and floats, without a search for the method or the
//! operator. Given any other kind of value, each does what the general operation does.

use std::slice;

use catnipc_abi::layout::TypeId;

use crate::protocol::index::Sequence;
use crate::protocol::{attribute, call, compare};
use crate::types::dict::Dict;
use crate::types::range::Range;
use crate::types::set::Set;
use crate::{Args, Builtin, List, Name, Object, Result, Str, Text, TextBuf, Value};

/// The most characters of a string that is made with no test that there is room for it. Copying more takes far longer
/// than deoptimising.
pub const LONGEST_UNCHECKED_TEXT: i64 = 1 << 20;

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

pub(super) fn pop(receiver: &Value) -> Result<Value> {
    receiver
        .as_list()
        .and_then(List::pop)
        .map_or_else(|| attribute::call_method(Name::POP, Args::new(slice::from_ref(receiver))), Ok)
}

pub(super) fn enqueue(receiver: &Value, item: &Value) -> Result<Value> {
    match receiver.as_object().and_then(|queue| queue.enqueue(item)) {
        Some(outcome) => outcome.map(Value::from),
        None => attribute::call_method(Name::APPEND, Args::new(&[receiver.clone(), item.clone()])),
    }
}

pub(super) fn dequeue(receiver: &Value) -> Result<Value> {
    let general = || attribute::call_method(Name::of_text("popleft".into()), Args::new(slice::from_ref(receiver)));
    receiver.as_object().and_then(Object::dequeue).map_or_else(general, Ok)
}

pub(super) fn backing_dict(mapping: &Value) -> Value {
    mapping.as_object().and_then(Object::backing_dict).cloned().unwrap_or_default()
}

pub(super) fn call_pure(callee: &Value, arguments: &[Value]) -> Result<Value> {
    match callee.downcast::<&'static Builtin>() {
        Some(function) => function.invoke(Args::new(arguments)),
        None => call::call(callee, Args::new(arguments)),
    }
}

pub(super) fn parse_int(callee: &Value, text: &Value) -> Result<Value> {
    call::call(callee, Args::new(slice::from_ref(text)))
}

pub(super) fn starts_with_row(storage: TypeId, value: &Value) -> bool {
    let first = value.as_list().filter(|_| value.type_id() == TypeId::LIST_ANY).and_then(|list| list.get(0));
    first.is_some_and(|row| row.type_id() == storage)
}

pub(super) fn sequence_length(value: &Value) -> i64 {
    Sequence::of(value).map_or(-1, |sequence| sequence.len() as i64)
}

pub(super) fn in_range(item: &Value, start: &Value, stop: &Value) -> Result<bool> {
    compare::contains(&Value::object(Range::new(start, stop, &1.into())?), item)
}

pub(super) fn change_case(method: Name, value: &Value, _first: i64) -> Result<Value> {
    attribute::call_method(method, Args::new(slice::from_ref(value)))
}

pub(super) fn order_tuples(left: &Value, right: &Value) -> i64 {
    const UNSURE: i64 = 2;
    let (Some(left), Some(right)) = (left.as_tuple(), right.as_tuple()) else { return UNSURE };
    for (own, other) in left.iter().zip(right.iter()).filter(|(own, other)| !own.is(other)) {
        let order = match (own.as_int(), other.as_int()) {
            (Some(own), Some(other)) => own.cmp(&other) as i64,
            _ if own.as_string().and(other.as_string()).is_some() => order_texts(own, other),
            _ => UNSURE,
        };
        if order != 0 {
            return order;
        }
    }
    left.len().cmp(&right.len()) as i64
}

pub(super) fn test_text(method: Name, value: &Value, low: i64, high: i64) -> bool {
    match *text(value).as_text().as_bytes() {
        [code] => (if code < 64 { low } else { high }) >> (code % 64) & 1 != 0,
        _ => attribute::call_method(method, Args::new(slice::from_ref(value)))
            .is_ok_and(|answer| compare::plain_truth(&answer)),
    }
}

/// The truth of `item in container`.
pub(super) fn contains(item: &Value, container: &Value) -> Result<bool> {
    if let Some(dict) = container.downcast::<Dict>() {
        dict.has(item)
    } else if let (Some(text), Some(&[byte])) = (container.as_text(), item.as_text().map(Text::as_bytes)) {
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

pub(super) fn append_code(left: Value, code: i64) -> Result<Value> {
    #[inline(never)]
    fn in_general(left: Value, code: i64) -> Result<Value> {
        concatenate(left, &super::support::character_of(code))
    }
    if u8::try_from(code).is_ok_and(|byte| Str::push_in_place(&left, byte)) { Ok(left) } else { in_general(left, code) }
}

pub(super) fn byte_offset(value: &Value, index: i64) -> i64 {
    text(value).byte_offset(index as usize) as i64
}

pub(super) fn slice_text(value: &Value, start: i64, end: i64) -> Value {
    text(value).part(&text(value).as_text()[start as usize..end as usize])
}

pub(super) fn contains_text(part: &Value, _low: i64, _high: i64, whole: &Value) -> bool {
    text(whole).contains(text(part))
}

pub(super) fn has_type_name(value: &Value, name: &Value, _surely: i64, _perhaps: i64) -> bool {
    crate::protocol::text::type_of(value).as_text() == name.as_text()
}

pub(super) fn order_texts(left: &Value, right: &Value) -> i64 {
    let (left, right) = (text(left).as_text().as_bytes(), text(right).as_text().as_bytes());
    // The first byte usually decides, and is far cheaper than a call of `memcmp`.
    left.first()
        .cmp(&right.first())
        .then_with(|| if left.len() > 1 { left.cmp(right) } else { left.len().cmp(&right.len()) }) as i64
}

pub(super) fn reverse_text(value: &Value) -> Value {
    let (bytes, mut short) = (text(value).as_text().as_bytes(), [0; 32]);
    match short.get_mut(..bytes.len()).filter(|_| text(value).is_ascii()) {
        Some(reversed) => {
            reversed.iter_mut().zip(bytes.iter().rev()).for_each(|(byte, own)| *byte = *own);
            Str::from_ascii(reversed).expect("each byte is from an ASCII string")
        }
        None => Value::from(&*TextBuf::from_iter(text(value).as_text().code_points().rev())),
    }
}

pub(super) fn is_reverse(left: &Value, right: &Value) -> bool {
    let (own, other) = (text(left).as_text(), text(right).as_text());
    if text(left).is_ascii() {
        own.len() == other.len() && own.as_bytes().iter().zip(other.as_bytes().iter().rev()).all(|(a, b)| a == b)
    } else {
        own.code_points().eq(other.code_points().rev())
    }
}
