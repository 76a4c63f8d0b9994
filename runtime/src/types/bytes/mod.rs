//! Bytes and byte arrays, and the reading of other values as bytes.

mod array;
pub(crate) mod direct;
mod sequence;

use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::atomic::{AtomicI64, Ordering};

use foldhash::fast::FixedState;

pub use array::ByteArray;

use catnipc_abi::layout::TypeId;

use crate::core::heap;
use crate::core::object::Sealed;
use crate::core::repr::appendable::Appendable;
use crate::core::serialize::{Rebuild, Serializer};
use crate::core::sync::cell::Ref;
use crate::protocol::{iter, text};
use crate::types::number::{self, Integer};
use crate::{Error, FromValue, Object, Place, Result, TextBuf, Trace, Value};

#[derive(Trace)]
pub struct Bytes {
    data: Appendable,
    /// Zero until it is computed, which several threads may do at once.
    #[trace(skip)]
    hash: AtomicI64,
}

/// The contents of bytes or of a byte array, which cannot change while this lasts.
/// It is never kept while user code runs.
pub enum Data<'a> {
    Fixed(&'a [u8]),
    Borrowed(Ref<'a, array::Stored>),
    Forwarded(Box<dyn AsRef<[u8]>>),
}

pub fn from_slice(data: &[u8]) -> Value {
    Bytes::of(data.to_vec())
}

pub fn from_vec(mut data: Vec<u8>) -> Value {
    data.shrink_to_fit();
    Bytes::of(data)
}

/// `left + more`, for bytes or a byte array whose change no one will see. A failure leaves it as it was.
pub(crate) fn append(left: &Value, more: &[u8]) -> Result<Value> {
    let Some(Bytes { data: own, hash }) = left.downcast() else {
        return left.downcast::<ByteArray>().map_or(Ok(()), |array| array.extend(more)).map(|()| left.clone());
    };
    if own.try_append(more) {
        hash.store(0, Ordering::Relaxed);
        return Ok(left.clone());
    }
    // Bytes that are being built up get room to grow, which keeps a loop of appends linear.
    let (len, mut joined) = (own.len() + more.len(), Vec::new());
    let spare = if len > 64 { len / 2 } else { 0 };
    heap::reserve_exact(&mut joined, len + spare).or_else(|_| heap::reserve_exact(&mut joined, len + spare / 16))?;
    joined.extend_from_slice(own);
    joined.extend_from_slice(more);
    Ok(Bytes::of(joined))
}

/// A value of `data`: a byte array if `model` is one, else bytes.
pub fn like(model: &Value, data: Vec<u8>) -> Value {
    if model.plain().type_id() == TypeId::BYTES { from_vec(data) } else { ByteArray::of(data) }
}

/// The contents of `bytes`. A byte array is not one; [`data`] takes both.
#[inline]
pub fn as_bytes(value: &Value) -> Option<&[u8]> {
    value.downcast::<Bytes>().map(|bytes| &*bytes.data)
}

#[inline]
pub fn data(value: &Value) -> Option<Data<'_>> {
    as_bytes(value.plain()).map(Data::Fixed).or_else(|| value.downcast::<ByteArray>().map(ByteArray::data))
}

/// Returns the [`data`] of a value, or raises `TypeError` if it has none.
#[inline]
pub fn require(value: &Value) -> Result<Data<'_>> {
    let refuse = || Error::type_error(format!("a bytes-like object is required, not '{}'", text::type_name(value)));
    data(value).ok_or_else(refuse)
}

/// The text whose code points are the bytes.
pub fn latin1(data: &[u8]) -> String {
    data.iter().map(|&byte| char::from(byte)).collect()
}

/// An integer from 0 to 255.
pub fn to_byte(value: &Value) -> Result<u8> {
    checked_byte(value, "byte")
}

fn checked_byte(value: &Value, subject: &str) -> Result<u8> {
    let n = if value.plain().as_big().is_some() { -1 } else { number::to_i64(value)? };
    u8::try_from(n).map_err(|_| Error::value(format!("{subject} must be in range(0, 256)")))
}

/// The bytes of an iterable of integers. `subject` begins the message for one that is out of range.
pub fn collect(items: &Value, subject: &str) -> Result<Vec<u8>> {
    // The items of an array may be wider than a byte, so a buffer is not iterated.
    let buffer = crate::protocol::foreign::buffer(items)?;
    if let Some(data) = data(buffer.as_ref().unwrap_or(items)) {
        return heap::check_size(data.len(), 1).map(|()| data.to_vec());
    }
    let mut collected = Vec::new();
    iter::for_each(items, |item| checked_byte(&item, subject).map(|byte| heap::push(&mut collected, byte)))?;
    Ok(collected)
}

/// What a search looks for: bytes, or the one byte that an integer stands for.
pub fn needle(value: &Value) -> Option<Result<Data<'_>>> {
    static EVERY_BYTE: [u8; 256] = {
        let (mut table, mut at) = ([0; 256], 0);
        while at < table.len() {
            table[at] = at as u8;
            at += 1;
        }
        table
    };
    if Integer::of(value).is_none() {
        return data(value).map(Ok);
    }
    Some(to_byte(value).map(|byte| Data::Fixed(std::slice::from_ref(&EVERY_BYTE[usize::from(byte)]))))
}

impl Deref for Data<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Data::Fixed(data) => data,
            Data::Borrowed(data) => data,
            Data::Forwarded(data) => (**data).as_ref(),
        }
    }
}

impl<'a> FromValue<'a> for Data<'a> {
    fn from_value(value: &'a Value, _: Place) -> Result<Data<'a>> {
        require(value)
    }
}

impl Bytes {
    fn of(data: Vec<u8>) -> Value {
        Value::object(Bytes { data: data.into(), hash: AtomicI64::new(0) })
    }

    fn data(&self) -> Data<'_> {
        Data::Fixed(&self.data)
    }
}

impl Object for Bytes {
    sequence::shared_methods!("bytes_iterator");

    fn header_type_id(_: Sealed) -> TypeId {
        TypeId::BYTES
    }

    fn type_name(&self) -> &str {
        "bytes"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        text::write_quoted_bytes(&self.data, out)
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(sequence::get_item(&self.data, key, "byte", "index out of range", from_vec))
    }

    fn hash(&self) -> Option<Result<i64>> {
        let mut hash = self.hash.load(Ordering::Relaxed);
        if hash == 0 {
            hash = (FixedState::default().hash_one(&*self.data) >> 1) as i64;
            self.hash.store(hash, Ordering::Relaxed);
        }
        Some(Ok(hash))
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        to.put_bytes(&self.data);
        Some(|from| Ok(from_slice(from.take_bytes())))
    }
}
