//! `freeze` and `thaw`. Programs store the bytes, so the format, which `docs/freeze-format.md`
//! describes, may gain tags and versions but must go on being read.

use catnipc_runtime::core::{context, heap};
use catnipc_runtime::protocol::{foreign, text};
use catnipc_runtime::types::bytes;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::set::Set;
use catnipc_runtime::{Builtin, Error, Result, Text, Tuple, Value, View, builtins};
use dashu_int::IBig;

pub(super) static FUNCTIONS: &[Builtin] = builtins![
    freeze(; value) [keeps_nothing],
    thaw(; data) [program_state],
];

const MAGIC: &[u8] = b"CNFZ";
const VERSION: u8 = 1;
/// How many containers may enclose a value.
const MAX_DEPTH: usize = 1000;

mod tag {
    pub(super) const NONE: u8 = b'N';
    pub(super) const FALSE: u8 = b'F';
    pub(super) const TRUE: u8 = b'T';
    pub(super) const INT: u8 = b'i';
    pub(super) const BIG_INT: u8 = b'I';
    pub(super) const FLOAT: u8 = b'f';
    pub(super) const STRING: u8 = b's';
    pub(super) const BYTES: u8 = b'b';
    pub(super) const LIST: u8 = b'l';
    pub(super) const TUPLE: u8 = b't';
    pub(super) const SET: u8 = b'e';
    pub(super) const FROZEN_SET: u8 = b'z';
    pub(super) const DICT: u8 = b'd';
}

fn freeze(value: &Value) -> Result<Value> {
    let mut out = [MAGIC, &[VERSION]].concat();
    write_value(value, 0, &mut out)?;
    Ok(bytes::from_vec(out))
}

/// A tag and a number in LEB128.
fn write_head(tag: u8, mut number: u64, out: &mut Vec<u8>) {
    out.push(tag);
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn write_bytes(tag: u8, data: &[u8], out: &mut Vec<u8>) -> Result<()> {
    write_head(tag, data.len() as u64, out);
    heap::reserve(out, data.len()).map(|()| out.extend(data))
}

fn write_value(value: &Value, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Error::stack_exhausted());
    }
    context::check_stack()?;
    // Shared parts are written each time, so the bytes can far outgrow the value.
    heap::check_size(out.len(), 2)?;
    let copy = foreign::as_built_in(value).transpose()?;
    let value = copy.as_ref().unwrap_or(value).plain();
    match value.view() {
        View::None => out.push(tag::NONE),
        View::Bool(truth) => out.push(if truth { tag::TRUE } else { tag::FALSE }),
        View::Int(n) => write_head(tag::INT, (n << 1 ^ n >> 63) as u64, out),
        View::Big(n) => write_bytes(tag::BIG_INT, &n.to_le_bytes(), out)?,
        View::Float(x) => out.extend([tag::FLOAT].into_iter().chain(x.to_le_bytes())),
        View::Str(string) => write_bytes(tag::STRING, string.as_text().as_bytes(), out)?,
        View::List(list) => {
            write_head(tag::LIST, list.len() as u64, out);
            list.iter().try_for_each(|item| write_value(&item, depth + 1, out))?;
        }
        View::Tuple(tuple) => {
            write_head(tag::TUPLE, tuple.len() as u64, out);
            tuple.iter().try_for_each(|item| write_value(item, depth + 1, out))?;
        }
        _ if let Some(data) = bytes::as_bytes(value) => write_bytes(tag::BYTES, data, out)?,
        _ if let Some(set) = value.downcast() => write_set(set, depth, out)?,
        _ if let Some(dict) = value.downcast::<Dict>() => {
            write_head(tag::DICT, dict.len() as u64, out);
            dict.iter().flat_map(<[Value; 2]>::from).try_for_each(|part| write_value(&part, depth + 1, out))?;
        }
        _ => {
            let name = text::type_name(value).rsplit('.').next().unwrap_or_default();
            return Err(Error::type_error(format!("cannot freeze type '{name}'")));
        }
    }
    Ok(())
}

/// The items go in the order of their bytes, so that the result does not depend on hashes.
fn write_set(set: &Set, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    let mut items = std::collections::BinaryHeap::new();
    for item in set.iter() {
        let mut encoded = Vec::new();
        write_value(&item, depth + 1, &mut encoded)?;
        items.push(encoded);
    }
    write_head(if set.is_frozen() { tag::FROZEN_SET } else { tag::SET }, items.len() as u64, out);
    out.extend(items.into_sorted_vec().into_iter().flatten());
    Ok(())
}

fn thaw(data: &Value) -> Result<Value> {
    let not_bytes = || format!("'{}' object is not an instance of 'bytes'", text::type_name(data));
    let data = bytes::as_bytes(data.plain()).ok_or_else(|| Error::type_error(not_bytes()))?;
    let mut reader = Reader(data.strip_prefix(MAGIC).ok_or_else(|| malformed("the bytes were not made by freeze"))?);
    match reader.take_array()? {
        [VERSION] => {}
        [other] => return Err(malformed(&format!("version {other} of the format is unknown to this release"))),
    }
    let value = reader.value(0)?;
    if reader.0.is_empty() { Ok(value) } else { Err(malformed("bytes follow the value")) }
}

#[cold]
fn malformed(reason: &str) -> Error {
    Error::runtime(format!("serialization error: {reason}"))
}

fn cut_short() -> Error {
    malformed("the bytes end too soon")
}

/// What is left to read.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take_array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(*taken)
    }

    fn number(&mut self) -> Result<u64> {
        let mut number = 0_u128;
        for shift in (0..u64::BITS).step_by(7) {
            let [byte] = self.take_array()?;
            number |= u128::from(byte & 0x7f) << shift;
            if let (..0x80, Ok(number)) = (byte, number.try_into()) {
                return Ok(number);
            }
        }
        Err(malformed("a number is too long"))
    }

    fn bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.number()?;
        self.0.split_off(..len as usize).ok_or_else(cut_short)
    }

    /// The contents of a container. Nothing is reserved on the word of its count.
    fn items(&mut self, values_each: u64, depth: usize) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        for _ in 0..self.number()?.saturating_mul(values_each) {
            heap::try_push(&mut items, self.value(depth + 1)?)?;
        }
        Ok(items)
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        if depth > MAX_DEPTH {
            return Err(malformed("the value is nested too deeply"));
        }
        context::check_stack()?;
        match self.take_array()? {
            [tag::DICT] => container(tag::DICT, self.items(2, depth)?),
            [tag @ (tag::LIST | tag::TUPLE | tag::SET | tag::FROZEN_SET)] => container(tag, self.items(1, depth)?),
            [tag] => self.scalar(tag),
        }
    }

    fn scalar(&mut self, tag: u8) -> Result<Value> {
        Ok(match tag {
            tag::NONE => Value::NONE,
            tag::FALSE => Value::FALSE,
            tag::TRUE => Value::TRUE,
            tag::INT => self.number().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))?.into(),
            tag::BIG_INT => IBig::from_le_bytes(self.bytes()?).into(),
            tag::FLOAT => f64::from_le_bytes(self.take_array()?).into(),
            tag::STRING => Text::from_bytes(self.bytes()?).ok_or_else(|| malformed("a string is not UTF-8"))?.into(),
            tag::BYTES => bytes::from_slice(self.bytes()?),
            _ => return Err(malformed(&format!("the tag {tag} is unknown"))),
        })
    }
}

fn container(tag: u8, items: Vec<Value>) -> Result<Value> {
    let keyed = match tag {
        tag::LIST => return Ok(items.into()),
        tag::TUPLE => return Ok(Tuple::from_vec(items)),
        tag::DICT => Dict::from_pairs(items.as_chunks().0.iter().cloned().map(<(Value, Value)>::from)).map(Value::from),
        _ => Set::of(&items.into(), tag == tag::FROZEN_SET).map(Value::from),
    };
    keyed.map_err(|error| malformed(&error.message().escaped()))
}

#[cfg(test)]
mod tests {
    use catnipc_runtime::core::error::RUNTIME_ERROR;

    use super::*;

    /// Written by the first version of the format. It must never be regenerated.
    const FIRST_VERSION: &[u8] = include_bytes!("../../fixtures/frozen-v1.bin");

    #[test]
    fn reads_and_writes_the_first_version() {
        let value = thaw(&bytes::from_slice(FIRST_VERSION)).unwrap();
        assert_eq!(
            text::repr(&value).unwrap(),
            "[None, False, True, -300, 18446744073709551616, 1.5, 'é', b'\\x00', (1,), {1, 2}, frozenset({3}), {'k': []}]"
        );
        assert_eq!(bytes::as_bytes(&freeze(&value).unwrap()), Some(FIRST_VERSION));
    }

    #[test]
    fn damaged_bytes_give_a_value_or_a_runtime_error() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in 0..FIRST_VERSION.len() {
            assert!(thaw(&bytes::from_slice(&FIRST_VERSION[..len])).unwrap_err().is(&RUNTIME_ERROR));
            for _ in 0..100 {
                let mut damaged = FIRST_VERSION.to_vec();
                damaged[len] = random.u8(..);
                assert!(thaw(&bytes::from_vec(damaged)).err().is_none_or(|error| error.is(&RUNTIME_ERROR)));
            }
        }
    }

    #[test]
    fn nesting_is_bounded() {
        let nested = |depth: usize| bytes::from_vec([b"CNFZ\x01".as_slice(), &b"l\x01".repeat(depth), b"N"].concat());
        assert!(thaw(&nested(MAX_DEPTH)).is_ok());
        let error = thaw(&nested(1_000_000)).unwrap_err();
        assert_eq!(error.message(), "serialization error: the value is nested too deeply");
    }
}
