//! The methods of integers, which bools share.

use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::{iter, text};
use catnipc_runtime::types::bytes;
use catnipc_runtime::types::number::{self, Integer};
use catnipc_runtime::{Builtin, Error, FromValue, Place, Result, Tuple, Value, builtins};
use dashu_base::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};

pub static METHODS: &[Builtin] = builtins![
    as_integer_ratio(n) [pure],
    bit_count(n) [usually(Type::INT)],
    bit_length(n) [usually(Type::INT)],
    conjugate(n) [pure],
    from_bytes_on_instance as "from_bytes"(n; bytes, byteorder; signed) [pure],
    is_integer(n) [pure],
    to_bytes(n; length, byteorder; signed) [pure],
];

pub static STATICS: &[Builtin] = builtins![from_bytes(; bytes, byteorder; signed) [pure]];

#[derive(Clone, Copy, PartialEq)]
enum ByteOrder {
    Little,
    Big,
}

impl FromValue<'_> for ByteOrder {
    fn from_value(value: &Value, place: Place) -> Result<ByteOrder> {
        match <&str>::from_value(value, place)? {
            "little" => Ok(ByteOrder::Little),
            "big" => Ok(ByteOrder::Big),
            _ => Err(Error::value("byteorder must be either 'little' or 'big'")),
        }
    }
}

fn as_integer_ratio(n: &Value) -> Result<Value> {
    Ok(Tuple::of([number::to_integer(n)?, 1.into()]))
}

fn bit_count(n: Integer) -> usize {
    match n {
        Integer::Small(n) => n.unsigned_abs().count_ones() as usize,
        Integer::Big(n) => n.as_sign_words().1.iter().map(|word| word.count_ones() as usize).sum(),
    }
}

fn bit_length(n: Integer) -> usize {
    match n {
        Integer::Small(n) => n.unsigned_abs().bit_len(),
        Integer::Big(n) => n.as_ubig().map_or_else(|| n.unsigned_abs().bit_len(), BitTest::bit_len),
    }
}

fn conjugate(n: &Value) -> Result<Value> {
    number::to_integer(n)
}

fn is_integer(_: Integer) -> bool {
    true
}

fn to_bytes(n: Integer, length: Option<i64>, order: Option<ByteOrder>, signed: Option<bool>) -> Result<Value> {
    let length =
        usize::try_from(length.unwrap_or(1)).map_err(|_| Error::value("length argument must be non-negative"))?;
    heap::check_size(length, 1)?;
    let (is_negative, is_signed, n) = (n.is_negative(), signed == Some(true), n.widened());
    if is_negative && !is_signed {
        return Err(Error::overflow("can't convert negative int to unsigned"));
    }
    // The bits of a negative number are those of its complement, inverted.
    let bits = if is_negative { !&*n } else { n.into_owned() }.unsigned_abs();
    if (bits.bit_len() + usize::from(is_signed && (is_negative || !bits.is_zero()))).div_ceil(8) > length {
        return Err(Error::overflow("int too big to convert"));
    }
    let mut data = bits.to_le_bytes().into_vec();
    data.resize(length, 0);
    if is_negative {
        data.iter_mut().for_each(|byte| *byte = !*byte);
    }
    if order != Some(ByteOrder::Little) {
        data.reverse();
    }
    Ok(bytes::from_vec(data))
}

fn from_bytes(source: &Value, order: Option<ByteOrder>, signed: Option<bool>) -> Result<IBig> {
    if source.plain().as_text().is_some() || !iter::is_iterable(source) {
        return Err(Error::type_error(format!("cannot convert '{}' object to bytes", text::type_name(source))));
    }
    let mut data = bytes::collect(source, "bytes")?;
    if order != Some(ByteOrder::Little) {
        data.reverse();
    }
    Ok(if signed == Some(true) { IBig::from_le_bytes(&data) } else { UBig::from_le_bytes(&data).into() })
}

fn from_bytes_on_instance(_: Integer, source: &Value, order: Option<ByteOrder>, signed: Option<bool>) -> Result<IBig> {
    from_bytes(source, order, signed)
}
