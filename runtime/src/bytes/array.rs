//! `bytearray`: bytes that can change.

use std::cell::RefCell;

use super::{Data, sequence};
use crate::{Error, Object, Result, Value, text};

pub struct ByteArray(RefCell<Vec<u8>>);

impl ByteArray {
    pub fn of(data: Vec<u8>) -> Value {
        Value::object(ByteArray(RefCell::new(data)))
    }

    pub fn data(&self) -> Data<'_> {
        Data::Borrowed(self.0.borrow())
    }

    /// Lends the bytes to `edit`, which runs no user code and reads no other value.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        edit(&mut self.0.borrow_mut())
    }
}

impl Object for ByteArray {
    sequence::shared_methods!("bytearray_iterator");

    fn type_name(&self) -> &str {
        "bytearray"
    }

    fn write_repr(&self, _: &Value, out: &mut String) -> Result<()> {
        let mut literal = String::new();
        text::write_quoted_bytes(&self.data(), &mut literal);
        // Unlike bytes, a byte array escapes an apostrophe even between double quotes.
        if literal.ends_with('"') {
            literal = literal.replace('\'', "\\'");
        }
        out.extend(["bytearray(", &literal, ")"]);
        Ok(())
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Err(Error::type_error("unhashable type: 'bytearray'")))
    }
}
