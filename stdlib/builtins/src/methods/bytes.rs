//! The methods of bytes and byte arrays, beyond those that they share with strings.

use catnipc_runtime::core::{heap, twin};
use catnipc_runtime::protocol::{iter, text};
use catnipc_runtime::types::bytes::{self, ByteArray, Data};
use catnipc_runtime::{Builtin, Error, OrNone, Result, Str, Text, Value, builtins};

use super::container::set_item;
use super::text::{SHARED, items_to_join};
use super::{Table, joined};
use crate::buffer::Buffer;
use crate::codec;

const OWN: &[Builtin] = builtins![
    decode(data; encoding, errors) [usually(Type::STR)],
    join(separator, iterable) [flow(Flow::Text)],
    hex(data; sep, bytes_per_sep) [pure],
    instance_fromhex as "fromhex"(model, string) [pure],
    instance_maketrans as "maketrans"(model, frm, to) [pure],
    translate(source, table; delete) [pure],
];

const EDITS: &[Builtin] = builtins![
    set_item as "__setitem__"(array, key, item) [changes(array)],
    append(array, item) [changes(array)],
    clear(array) [changes(array)],
    copy(array) [pure],
    extend(array, iterable_of_ints) [changes(array)],
    insert(array, index, item) [changes(array)],
    pop(array, index) [changes(array)],
    remove(array, value) [changes(array)],
    reverse(array) [changes(array)],
];

pub static METHODS: &[Builtin] = &joined::<_, { OWN.len() + SHARED.len() }>(OWN, SHARED);
pub(crate) static ARRAY_METHODS: &[Builtin] = &joined::<_, { EDITS.len() + METHODS.len() }>(EDITS, METHODS);
pub(crate) static STATICS: &[Builtin] = builtins![fromhex(string)[pure], maketrans(frm, to)[pure],];
pub(crate) static ARRAY_STATICS: &[Builtin] = builtins![
    array_fromhex as "fromhex"(string) [pure],
    maketrans(frm, to) [pure],
];

pub(super) fn of(value: &Value) -> Option<Table> {
    bytes::as_bytes(value).map(|_| Table::Bytes).or_else(|| value.downcast::<ByteArray>().map(|_| Table::ByteArray))
}

pub fn decode(data: Buffer, encoding: Option<&str>, errors: Option<&str>) -> Result<Value> {
    let text = codec::decode(&data, encoding, errors)?;
    Str::check_room(text.len()).map(|()| text.into())
}

fn join(separator: &Value, iterable: &Value) -> Result<Value> {
    let items = items_to_join(iterable)?;
    let (between, mut out) = (bytes::require(separator)?.to_vec(), Vec::new());
    for (at, item) in items.iter().enumerate() {
        let refuse = || format!("sequence item {at}: expected a bytes-like object, {} found", text::type_name(item));
        let data = Buffer::of(item)?.ok_or_else(|| Error::type_error(refuse()))?;
        heap::reserve(&mut out, between.len() + data.len())?;
        out.extend_from_slice(if at > 0 { &between } else { &[] });
        out.extend_from_slice(&data);
    }
    Ok(bytes::like(separator, out))
}

fn hex(data: Data, sep: Option<&Value>, bytes_per_sep: Option<i64>) -> Result<Value> {
    let sep = sep.map(hex_separator).transpose()?;
    let group = bytes_per_sep.unwrap_or(1);
    text::build(|out| {
        for (at, &byte) in data.iter().enumerate() {
            heap::reserve(out, "ff:".len())?;
            // Groups are counted from the right, unless their size is negative.
            let counted = if group < 0 { at } else { data.len() - at };
            out.extend(sep.filter(|_| at > 0 && (counted as u64).is_multiple_of(group.unsigned_abs())));
            out.extend([byte >> 4, byte & 0xf].into_iter().filter_map(|digit| char::from_digit(digit.into(), 16)));
        }
        Ok(())
    })
}

fn hex_separator(sep: &Value) -> Result<char> {
    if catnipc_runtime::protocol::index::length(sep)? != 1 {
        return Err(Error::value("sep must be length 1."));
    }
    let first = sep.plain().as_text().map(|text| text.as_bytes()[0]).or_else(|| bytes::data(sep).map(|data| data[0]));
    let first = first.ok_or_else(|| Error::type_error("sep must be str or bytes."))?;
    if first.is_ascii() { Ok(first.into()) } else { Err(Error::value("sep must be ASCII.")) }
}

fn parse_hex(string: &Text) -> Result<Vec<u8>> {
    let refuse = |at| Error::value(format!("non-hexadecimal number found in fromhex() arg at position {at}"));
    if let Some(at) = string.code_points().position(|character| !character.is_ascii()) {
        return Err(refuse(at));
    }
    let digit =
        |at| string.as_bytes().get(at).and_then(|&byte| char::from(byte).to_digit(16)).ok_or_else(|| refuse(at));
    heap::check_size(string.len() / 2, 1)?;
    let (mut data, mut at) = (Vec::with_capacity(string.len() / 2), 0);
    while let Some(byte) = string.as_bytes().get(at) {
        if matches!(byte, b' ' | b'\t'..=b'\r') {
            at += 1;
        } else {
            data.push((digit(at)? << 4 | digit(at + 1)?) as u8);
            at += 2;
        }
    }
    Ok(data)
}

fn fromhex(string: &Text) -> Result<Value> {
    parse_hex(string).map(bytes::from_vec)
}

fn array_fromhex(string: &Text) -> Result<Value> {
    parse_hex(string).map(ByteArray::of)
}

fn instance_fromhex(model: &Value, string: &Text) -> Result<Value> {
    parse_hex(string).map(|data| bytes::like(model, data))
}

fn maketrans(from: Data, to: Data) -> Result<Value> {
    if from.len() != to.len() {
        return Err(Error::value("maketrans arguments must have same length"));
    }
    let mut table: Vec<u8> = (0..=u8::MAX).collect();
    from.iter().zip(&*to).for_each(|(&from, &to)| table[usize::from(from)] = to);
    Ok(bytes::from_vec(table))
}

fn instance_maketrans(_: &Value, from: Data, to: Data) -> Result<Value> {
    maketrans(from, to)
}

fn translate(source: &Value, table: OrNone<Data>, delete: Option<Data>) -> Result<Value> {
    if table.0.as_ref().is_some_and(|table| table.len() != 256) {
        return Err(Error::value("translation table must be 256 characters long"));
    }
    let (data, deleted) = (bytes::require(source)?, delete.as_deref().unwrap_or_default());
    let (kept, mut out) = (data.iter().filter(|byte| !deleted.contains(byte)), Vec::new());
    heap::reserve_exact(&mut out, data.len())?;
    out.extend(kept.map(|&byte| table.0.as_ref().map_or(byte, |table| table[usize::from(byte)])));
    Ok(bytes::like(source, out))
}

fn append(array: &ByteArray, item: &Value) -> Result<()> {
    array.extend(&[bytes::to_byte(item)?])
}

fn clear(array: &ByteArray) -> Result<()> {
    array.splice(twin::ALL, &[])
}

fn copy(array: &ByteArray) -> Result<Value> {
    let data = array.data();
    heap::check_size(data.len(), 1).map(|()| ByteArray::of(data.to_vec()))
}

fn extend(array: &ByteArray, items: &Value) -> Result<()> {
    if items.plain().as_text().is_some_and(|text| !text.is_empty()) {
        return Err(Error::type_error("expected iterable of integers; got: 'str'"));
    }
    if !iter::is_iterable(items) {
        return Err(Error::type_error(format!("can't extend bytearray with {}", text::type_name(items))));
    }
    array.extend(&bytes::collect(items, "byte")?)
}

/// `index`, counted from the end of `array` if it is negative.
fn from_start(array: &ByteArray, index: i64) -> i64 {
    if index < 0 { index + array.data().len() as i64 } else { index }
}

fn insert(array: &ByteArray, index: i64, item: &Value) -> Result<()> {
    let at = from_start(array, index).max(0) as usize;
    array.splice(at..at, &[bytes::to_byte(item)?])
}

fn pop(array: &ByteArray, index: Option<i64>) -> Result<u8> {
    let at = from_start(array, index.unwrap_or(-1));
    let byte = match &*array.data() {
        [] => return Err(Error::index("pop from empty bytearray")),
        data => *data.get(at as usize).ok_or_else(|| Error::index("pop index out of range"))?,
    };
    array.splice(at as usize..at as usize + 1, &[]).map(|()| byte)
}

fn remove(array: &ByteArray, value: &Value) -> Result<()> {
    let at = memchr::memchr(bytes::to_byte(value)?, &array.data());
    let at = at.ok_or_else(|| Error::value("value not found in bytearray"))?;
    array.splice(at..at + 1, &[])
}

fn reverse(array: &ByteArray) -> Result<()> {
    array.edit(|data| {
        data.reverse();
        Ok(())
    })
}
