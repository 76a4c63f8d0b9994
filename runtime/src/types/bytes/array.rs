//! `bytearray`: bytes that can change.

use std::ops::{Deref, Range};

use catnipc_abi::layout::TypeId;

use super::{Data, collect, sequence, to_byte};
use crate::core::heap;
use crate::core::object::Sealed;
use crate::core::serialize::{Rebuild, Serializer};
use crate::core::sync::cell::{Cell, SharedRefCell};
use crate::core::twin::{self, Forwarded, bridge, or_raise_later};
use crate::protocol::index::{self, Selection};
use crate::protocol::{hash, iter, text};
use crate::types::number;
use crate::types::slice::Slice;
use crate::{Error, Object, Result, TextBuf, Trace, Value};

const OUT_OF_RANGE: &str = "bytearray index out of range";

/// The bytes from `start` on. Those before it have been removed, which makes an array a cheap queue.
#[derive(Default)]
pub struct Stored {
    all: Vec<u8>,
    start: usize,
}

impl Stored {
    fn of(all: Vec<u8>) -> Stored {
        Stored { all, start: 0 }
    }

    fn compacted(&mut self) -> &mut Vec<u8> {
        self.all.drain(..std::mem::take(&mut self.start));
        &mut self.all
    }
}

impl Deref for Stored {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.all[self.start..]
    }
}

#[derive(Trace)]
pub struct ByteArray {
    #[trace(skip)]
    stored: SharedRefCell<Stored>,
    /// Whether the bytes are in its [twin](crate::core::twin) instead.
    is_forwarded: Cell<bool>,
    changes: Cell<usize>,
}

impl ByteArray {
    pub fn of(data: Vec<u8>) -> Value {
        Value::object(ByteArray {
            stored: Stored::of(data).into(),
            is_forwarded: Cell::new(false),
            changes: Cell::new(0),
        })
    }

    /// A number that differs once the bytes have changed; `None` while Python can change them.
    pub fn version(&self) -> Option<usize> {
        (!self.is_forwarded.peek()).then(|| self.changes.peek())
    }

    #[inline]
    fn before_change(&self) {
        self.stored.write_barrier();
        self.changes.update(|changes| changes + 1);
    }

    /// Where the bytes are, if it does not forward.
    #[inline(always)]
    pub(super) fn own_bytes(&self) -> *const [u8] {
        &raw const **self.stored.borrow()
    }

    /// Notes a change, and returns where the bytes are. It does not forward.
    pub(super) fn start_to_change(&self) -> *mut u8 {
        self.before_change();
        let stored = &mut *self.stored.borrow_mut();
        stored.all.as_mut_ptr().wrapping_add(stored.start)
    }

    /// The twin that has the bytes, if one still does after one more use.
    #[inline]
    fn forwarded(&self) -> Option<Forwarded> {
        self.is_forwarded.peek().then(|| Forwarded::after_uses(Value::word_of(self), 1))?
    }

    /// Forwards from now on, to a twin that has the bytes.
    pub fn start_forwarding(&self) {
        self.before_change();
        self.stored.take();
        self.is_forwarded.set(true);
    }

    /// Stores the bytes that it forwarded to.
    pub fn stop_forwarding(&self, data: Vec<u8>) {
        self.stored.replace(Stored::of(data));
        self.is_forwarded.set(false);
    }

    #[inline]
    pub fn data(&self) -> Data<'_> {
        match self.forwarded() {
            Some(twin) => or_raise_later(bridge().bytes(twin).map(Some)).map_or(Data::Fixed(&[]), Data::Forwarded),
            None => Data::Borrowed(self.stored.borrow()),
        }
    }

    /// Puts `new` in place of the bytes in `range`, or of those of them that there are.
    #[inline]
    pub fn splice(&self, range: Range<usize>, new: &[u8]) -> Result<()> {
        self.before_change();
        if let Some(twin) = self.forwarded() {
            return bridge().splice(twin, range, &super::from_slice(new));
        }
        let stored = &mut *self.stored.borrow_mut();
        let mut range = stored.start + range.start.min(stored.len())..stored.start + range.end.min(stored.len());
        if range.start == stored.start && new.len() < range.len() {
            range.start = range.end - new.len();
            stored.start = range.start;
            stored.all[range].copy_from_slice(new);
            if stored.start > stored.len() {
                stored.compacted();
            }
            return Ok(());
        }
        let data = &mut stored.all;
        heap::reserve(data, new.len().saturating_sub(range.len()))?;
        if range.len() == new.len() {
            data[range].copy_from_slice(new);
        } else if range.start == data.len() {
            data.extend_from_slice(new);
        } else {
            data.splice(range, new.iter().copied());
        }
        Ok(())
    }

    #[inline]
    pub fn extend(&self, new: &[u8]) -> Result<()> {
        self.splice(twin::ALL.end..twin::ALL.end, new)
    }

    /// Lends all the bytes to `edit`, which runs no user code and reads no other value.
    pub fn edit(&self, edit: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        self.before_change();
        if self.forwarded().is_none() {
            return edit(self.stored.borrow_mut().compacted());
        }
        let mut copy = self.data().to_vec();
        let len = copy.len();
        edit(&mut copy).and_then(|()| self.splice(0..len, &copy))
    }

    #[inline]
    fn store(&self, key: &Value, item: &Value) -> Result<()> {
        let len = self.data().len();
        match index::select(key, len).ok_or_else(|| index::bad_index("bytearray", key))?? {
            Selection::Item(position) => {
                let byte = to_byte(item)?;
                position.map_or_else(|| Err(Error::index(OUT_OF_RANGE)), |at| self.splice(at..at + 1, &[byte]))
            }
            Selection::Slice(_) => key.downcast().map_or(Ok(()), |slice| self.store_slice(slice, item)),
        }
    }

    fn store_slice(&self, slice: &Slice, source: &Value) -> Result<()> {
        if source.plain().as_text().is_some() || number::Real::of(source).is_some() {
            return Err(Error::type_error("can assign only bytes, buffers, or iterables of ints in range(0, 256)"));
        }
        if !iter::is_iterable(source) {
            return Err(Error::type_error(format!("cannot convert '{}' object to bytearray", text::type_name(source))));
        }
        // Reading the source may change the array, so the positions are worked out afterwards.
        let new = collect(source, "byte")?;
        let span = slice.span(self.data().len())?;
        if let Some(range) = span.as_range() {
            return self.splice(range, &new);
        }
        self.edit(|data| {
            if new.len() == span.len {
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
    fn header_type_id(_: Sealed) -> TypeId {
        TypeId::BYTE_ARRAY
    }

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
        to.put_bytes(&self.data());
        Some(|from| Ok(ByteArray::of(from.take_bytes().to_vec())))
    }
}
