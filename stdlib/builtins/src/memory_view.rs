//! `memoryview`: some of the bytes of a bytes or a bytearray, which it shares with them.

use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::core::sync::cell::Cell;
use catnipc_runtime::protocol::index::{self, Selection};
use catnipc_runtime::protocol::{foreign, hash, iter, text};
use catnipc_runtime::types::bytes::{self, ByteArray};
use catnipc_runtime::types::slice::Span;
use catnipc_runtime::{Builtin, Error, List, Name, Object, Rest, Result, Trace, Value, builtins};

use crate::buffer::Buffer;
use crate::type_object::{TypeObject, constructor};

pub(crate) static TYPE: TypeObject = TypeObject::new("memoryview", constructor!(memoryview(; object) [pure]), |it| {
    it.downcast::<MemoryView>().is_some()
});

#[derive(Clone, Trace)]
pub(crate) struct MemoryView {
    viewed: Value,
    /// With `None`, it shows all the bytes.
    #[trace(skip)]
    part: Option<Span>,
}

pub(crate) fn memoryview(object: &Value) -> Result<Value> {
    if let Some(view) = foreign::apply("builtins.memoryview", &[object]) {
        return view;
    }
    MemoryView::of(object).map(Value::object).ok_or_else(|| {
        Error::type_error(format!("memoryview: a bytes-like object is required, not '{}'", text::type_name(object)))
    })
}

impl MemoryView {
    /// A view of what a bytes, a bytearray or another view shows.
    pub(crate) fn of(object: &Value) -> Option<MemoryView> {
        let whole = || bytes::data(object).map(|_| MemoryView { viewed: object.clone(), part: None });
        object.downcast().cloned().or_else(whole)
    }

    /// The positions that it shows. A view does not lock an array, which may have lost some of them since.
    fn span(&self) -> Span {
        let available = bytes::data(&self.viewed).map_or(0, |data| data.len());
        match self.part {
            None => Span { start: 0, step: 1, len: available },
            Some(part) if part.start >= available => Span { start: 0, step: 1, len: 0 },
            Some(part) if part.step < 0 => part,
            Some(part) => Span { len: part.len.min((available - part.start).div_ceil(part.step as usize)), ..part },
        }
    }

    /// The positions that `key` selects, and whether it is a slice.
    fn select(&self, key: &Value) -> Result<(Span, bool)> {
        let own = self.span();
        let position = |at: usize| own.start.wrapping_add_signed(at as isize * own.step);
        Ok(match index::select(key, own.len).ok_or_else(|| Error::type_error("memoryview: invalid slice key"))?? {
            Selection::Item(None) => return Err(Error::index("index out of bounds on dimension 1")),
            Selection::Item(Some(at)) => (Span { start: position(at), step: 1, len: 1 }, false),
            Selection::Slice(Span { len: 0, .. }) => (Span { start: 0, step: 1, len: 0 }, true),
            // The step of a single position may be of any size.
            Selection::Slice(Span { start, step, len }) => {
                (Span { start: position(start), step: if len == 1 { 1 } else { step * own.step }, len }, true)
            }
        })
    }

    pub(crate) fn buffer(&self) -> Result<Buffer<'_>> {
        let (span, data) = (self.span(), bytes::require(&self.viewed)?);
        Ok(match span.as_range() {
            Some(range) => Buffer::Part(data, range),
            None => Buffer::Copied(bytes::from_vec(span.positions().map(|at| data[at]).collect())),
        })
    }

    /// How many bytes [`MemoryView::write`] takes; `None` if it cannot be written.
    pub(crate) fn room(&self) -> Option<usize> {
        self.viewed.downcast::<ByteArray>().map(|_| self.span().len)
    }

    /// Writes `new` at the start of the view.
    pub(crate) fn write(&self, new: &[u8]) -> Result<()> {
        self.viewed.write_barrier();
        self.write_at(self.span(), new)
    }

    fn array(&self) -> Result<&ByteArray> {
        self.viewed.downcast().ok_or_else(|| Error::type_error("cannot modify read-only memory"))
    }

    fn write_at(&self, span: Span, new: &[u8]) -> Result<()> {
        let array = self.array()?;
        match span.as_range() {
            Some(range) => array.splice(range.start..range.start + new.len(), new),
            None => span.positions().zip(new).try_for_each(|(at, &byte)| array.splice(at..at + 1, &[byte])),
        }
    }

    fn store(&self, key: &Value, item: &Value) -> Result<()> {
        self.array()?;
        self.viewed.write_barrier();
        let new = match self.select(key)? {
            (_, true) => Buffer::require(item)?.to_vec(),
            (_, false) => vec![bytes::to_byte(item)?],
        };
        // Reading the item may have changed the array.
        let (span, _) = self.select(key)?;
        if new.len() != span.len {
            return Err(Error::value("memoryview assignment: lvalue and rvalue have different structures"));
        }
        self.write_at(span, &new)
    }
}

fn tobytes(view: &MemoryView) -> Result<Value> {
    Ok(bytes::from_slice(&view.buffer()?))
}

fn tolist(view: &MemoryView) -> Result<Value> {
    iter::collect(&tobytes(view)?).map(List::of)
}

fn hex(view: &MemoryView) -> Result<String> {
    Ok(view.buffer()?.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// A view does not lock what it shows, so there is nothing to release.
fn release(_: &MemoryView) {}

fn enter(view: Value) -> Value {
    view
}

fn exit(_: &MemoryView, _details: Rest) {}

pub(crate) static METHODS: &[Builtin] = builtins![
    tobytes(view) [pure],
    tolist(view) [pure],
    hex(view) [pure],
    release(view) [pure],
    enter as "__enter__"(view) [flow(Flow::Entered)],
    exit as "__exit__"(view, details) [pure],
];

impl Object for MemoryView {
    fn type_name(&self) -> &str {
        "memoryview"
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        if self.part.is_none() {
            return Some(Ok(Recipe::new("builtins.memoryview", [self.viewed.clone()])));
        }
        let Span { start, step, len } = self.span();
        let stop = start.checked_add_signed(len as isize * step);
        let (whole, slice) = (
            Value::object(MemoryView { part: None, ..self.clone() }),
            index::make_slice(&start.into(), &stop.into(), &(step as i64).into()),
        );
        Some(Ok(Recipe::new("operator.getitem", [whole, slice])))
    }

    fn length(&self) -> Option<Result<usize>> {
        Some(Ok(self.span().len))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        let other = MemoryView::of(other)?;
        Some(self.buffer().and_then(|own| Ok(*own == *other.buffer()?)))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(match self.room() {
            Some(_) => Err(Error::value("cannot hash writable memoryview object")),
            None => tobytes(self).and_then(|copy| hash::hash(&copy)),
        })
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(self.select(key).and_then(|(span, is_slice)| match is_slice {
            true => Ok(Value::object(MemoryView { viewed: self.viewed.clone(), part: Some(span) })),
            false => index::get_item(&self.viewed, &span.start.into()),
        }))
    }

    fn set_item(&self, key: &Value, item: &Value) -> Option<Result<()>> {
        Some(self.store(key, item))
    }

    fn iterate(&self, this: &Value) -> Option<Result<Value>> {
        Some(Ok(Value::object(Bytes { view: this.clone(), position: Cell::new(0) })))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(Ok(match name.text() {
            "nbytes" => self.span().len.into(),
            "itemsize" => 1.into(),
            "readonly" => self.room().is_none().into(),
            _ => return None,
        }))
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        to.put(&self.viewed).put(&self.part.map(|part| ((part.start, part.len), part.step as i64)));
        Some(|from| {
            let (viewed, part): (_, Option<((usize, usize), i64)>) = (from.take(), from.take());
            let part = part.map(|((start, len), step)| Span { start, step: step as isize, len });
            Ok(Value::object(MemoryView { viewed, part }))
        })
    }
}

#[derive(Trace)]
struct Bytes {
    view: Value,
    position: Cell<usize>,
}

impl Object for Bytes {
    fn type_name(&self) -> &str {
        "memory_iterator"
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        let position = self.position.get();
        if position >= index::length(&self.view)? {
            return Ok(None);
        }
        self.position.set(position + 1);
        index::get_item(&self.view, &position.into()).map(Some)
    }
}
