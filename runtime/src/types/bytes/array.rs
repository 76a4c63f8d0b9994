//! `bytearray`: bytes that can change.

use super::{Data, collect, sequence, to_byte};
use crate::core::heap;
use crate::core::serialize::{Rebuild, Serializer};
use crate::core::sync::cell::SharedRefCell;
use crate::protocol::index::{self, Selection};
use crate::protocol::{hash, iter, text};
use crate::types::number;
use crate::types::slice::Slice;
use crate::{Error, Object, Result, TextBuf, Trace, Value};

const OUT_OF_RANGE: &str = "bytearray index out of range";

#[derive(Trace)]
#[trace(skip)]
pub struct ByteArray(SharedRefCell<Vec<u8>>);

impl ByteArray {
    pub fn of(data: Vec<u8>) -> Value {
        Value::object(ByteArray(SharedRefCell::new(data)))
    }

    pub fn data(&self) -> Data<'_> {
        Data::Borrowed(self.0.borrow())
    }

    /// Lends the bytes to `edit`, which runs no user code and reads no other value.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        edit(&mut self.0.borrow_mut())
    }

    #[inline]
    fn store(&self, key: &Value, item: &Value) -> Result<()> {
        let len = self.data().len();
        match index::select(key, len).ok_or_else(|| index::bad_index("bytearray", key))?? {
            Selection::Item(position) => {
                let byte = to_byte(item)?;
                position.map(|at| self.edit(|data| data[at] = byte)).ok_or_else(|| Error::index(OUT_OF_RANGE))
            }
            Selection::Slice(_) => key.downcast().map_or(Ok(()), |slice| self.store_slice(slice, item)),
        }
    }

    fn store_slice(&self, slice: &Slice, source: &Value) -> Result<()> {
        if source.as_text().is_some() || number::Real::of(source).is_some() {
            return Err(Error::type_error("can assign only bytes, buffers, or iterables of ints in range(0, 256)"));
        }
        if !iter::is_iterable(source) {
            return Err(Error::type_error(format!("cannot convert '{}' object to bytearray", text::type_name(source))));
        }
        // Reading the source may change the array, so the positions are worked out afterwards.
        let new = collect(source, "byte")?;
        let span = slice.span(self.data().len())?;
        self.edit(|data| {
            if let Some(range) = span.as_range() {
                crate::core::heap::reserve(data, new.len().saturating_sub(range.len()))?;
                data.splice(range, new);
            } else if new.len() == span.len {
                span.positions().zip(new).for_each(|(at, byte)| data[at] = byte);
            } else if new.is_empty() {
                // Unlike a list, a byte array treats assigning an empty sequence as a deletion.
                let mut kept = vec![true; data.len()];
                span.positions().for_each(|at| kept[at] = false);
                let mut kept = kept.into_iter();
                data.retain(|_| kept.next() == Some(true));
            } else {
                let (given, size) = (new.len(), span.len);
                return Err(Error::value(format!(
                    "attempt to assign bytes of size {given} to extended slice of size {size}"
                )));
            }
            Ok(())
        })
    }
}

impl Object for ByteArray {
    sequence::shared_methods!("bytearray_iterator");

    fn type_name(&self) -> &str {
        "bytearray"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let mut literal = TextBuf::new();
        text::write_quoted_bytes(&self.data(), &mut literal)?;
        // Unlike bytes, a byte array escapes an apostrophe even between double quotes.
        if literal.ends_with('"') {
            heap::check_size(literal.len(), 2)?;
            literal = literal.replace('\'', "\\'");
        }
        heap::reserve(out, "bytearray()".len() + literal.len())?;
        out.extend(["bytearray(".into(), &*literal, ")".into()]);
        Ok(())
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(sequence::get_item(&self.data(), key, "bytearray", OUT_OF_RANGE, ByteArray::of))
    }

    fn set_item(&self, key: &Value, item: &Value) -> Option<Result<()>> {
        Some(self.store(key, item))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Err(hash::unhashable(self.type_name())))
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        to.put_bytes(&self.0.borrow());
        Some(|from| Ok(ByteArray::of(from.take_bytes().to_vec())))
    }
}
