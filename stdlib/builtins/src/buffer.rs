//! What Python calls a bytes-like object: bytes, a bytearray, a memoryview, or an object of Python's with a buffer.

use std::ops::{Deref, Range};

use catnipc_runtime::protocol::foreign;
use catnipc_runtime::types::bytes::{self, Data};
use catnipc_runtime::{FromValue, Place, Result, Value};

use crate::memory_view::MemoryView;

pub enum Buffer<'a> {
    Own(Data<'a>),
    Part(Data<'a>, Range<usize>),
    /// A copy as `bytes`, such as Python makes of its object.
    Copied(Value),
}

impl<'a> Buffer<'a> {
    #[inline]
    pub fn of(value: &'a Value) -> Result<Option<Buffer<'a>>> {
        if let Some(data) = bytes::data(value) {
            return Ok(Some(Buffer::Own(data)));
        }
        if let Some(view) = value.downcast::<MemoryView>() {
            return view.buffer().map(Some);
        }
        Ok(foreign::buffer(value)?.map(Buffer::Copied))
    }

    /// Whether nothing is borrowed, so that user code may run meanwhile.
    pub fn is_fixed(&self) -> bool {
        !matches!(self, Buffer::Own(Data::Borrowed(_)) | Buffer::Part(Data::Borrowed(_), _))
    }

    #[inline]
    pub fn require(value: &'a Value) -> Result<Buffer<'a>> {
        Buffer::of(value)?.map_or_else(|| bytes::require(value).map(Buffer::Own), Ok)
    }
}

impl Deref for Buffer<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Buffer::Own(data) => data,
            Buffer::Part(data, range) => &data[range.clone()],
            Buffer::Copied(copy) => bytes::as_bytes(copy).expect("the glue gives bytes"),
        }
    }
}

impl<'a> FromValue<'a> for Buffer<'a> {
    fn from_value(value: &'a Value, _: Place) -> Result<Buffer<'a>> {
        Buffer::require(value)
    }
}
