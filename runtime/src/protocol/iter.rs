//! Iteration. Lists, tuples and strings are read by position, with no iterator object unless a
//! program asks for one.

use catnipc_abi::layout::TypeId;

use crate::core::heap;
use crate::core::interrupt;
use crate::core::sync::cell::Cell;
use crate::protocol::index::{self, Sequence};
use crate::protocol::text;
use crate::types::dict::{self, Dict};
use crate::types::range::Range;
use crate::types::set::Set;
use crate::types::{bytes, number};
use crate::{CodePoint, Error, Items, Object, Result, Trace, Tuple, Value, serialize_fields};

/// The position of a cursor that has ended, and stays so even if its list grows.
const ENDED: usize = usize::MAX;

/// A place in any iterable.
#[derive(Trace)]
pub struct Cursor {
    /// The result of [`loop_source`].
    source: Value,
    /// In a string, it counts bytes.
    position: Cell<usize>,
}

impl Cursor {
    #[inline]
    pub fn new(iterable: &Value) -> Result<Cursor> {
        Ok(Cursor { source: loop_source(iterable)?, position: Cell::new(0) })
    }

    /// The value that the cursor owns, for the cycle collector.
    pub fn source(&self) -> &Value {
        &self.source
    }

    /// An iterator over the items that are left.
    pub fn rest(&self) -> Value {
        match Sequence::of(&self.source) {
            Some(_) => Value::object(Cursor { source: self.source.clone(), position: Cell::new(self.position.get()) }),
            None => self.source.clone(),
        }
    }

    #[inline]
    pub fn next(&self) -> Result<Option<Value>> {
        let position = self.position.get();
        let (item, width) = match Sequence::of(&self.source) {
            None => return next(&self.source),
            Some(Sequence::Str(string)) => {
                let character = string.as_text().get(position..).and_then(|rest| rest.code_points().next());
                (character.map(Value::from), character.map_or(0, CodePoint::len_utf8))
            }
            Some(sequence) => (sequence.get(position), 1),
        };
        self.position.set(if item.is_some() { position + width } else { ENDED });
        Ok(item)
    }
}

impl Object for Cursor {
    fn type_name(&self) -> &str {
        match Sequence::of(&self.source) {
            Some(Sequence::List(_)) => "list_iterator",
            Some(Sequence::Str(string)) if string.is_ascii() => "str_ascii_iterator",
            Some(Sequence::Str(_)) => "str_iterator",
            _ => "tuple_iterator",
        }
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        interrupt::check()?;
        self.next()
    }

    serialize_fields!(source, position);
}

/// Reads a sequence from its end.
#[derive(Trace)]
struct Reversed {
    sequence: Value,
    remaining: Cell<usize>,
}

impl Object for Reversed {
    fn type_name(&self) -> &str {
        if self.sequence.as_list().is_some() { "list_reverseiterator" } else { "reversed" }
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        let Some(position) = self.remaining.take().checked_sub(1) else { return Ok(None) };
        let item = match Sequence::of(&self.sequence) {
            Some(sequence) => sequence.get(position),
            None if position < index::length(&self.sequence)? => {
                Some(index::get_item(&self.sequence, &position.into())?)
            }
            None => None,
        };
        Ok(item.inspect(|_| self.remaining.set(position)))
    }

    serialize_fields!(sequence, remaining);
}

/// `reversed(value)`.
pub fn reversed(value: &Value) -> Result<Value> {
    if let Some(iterator) = dict::reversed(value).or_else(|| Some(value.downcast::<Range>()?.iterator(true))) {
        return Ok(iterator);
    }
    if let Some(iterator) = crate::protocol::foreign::apply("reversed", &[value]) {
        return iterator;
    }
    let is_indexed = || value.as_object().is_some_and(|object| object.get_item(&0.into()).is_some());
    match index::try_length(value).filter(|_| Sequence::of(value).is_some() || is_indexed()) {
        Some(len) => Ok(Value::object(Reversed { sequence: value.clone(), remaining: Cell::new(len?) })),
        None => Err(Error::type_error(format!("'{}' object is not reversible", text::type_name(value)))),
    }
}

#[cold]
fn not_iterable(value: &Value) -> Error {
    Error::type_error(format!("'{}' object is not iterable", text::type_name(value)))
}

/// Like [`loop_source`], but `None` for a value that is not iterable.
#[inline]
fn try_source(iterable: &Value) -> Option<Result<Value>> {
    match Sequence::of(iterable) {
        Some(_) => Some(Ok(iterable.clone())),
        None if iterable.is(&Value::TOPOS) => Some(Ok(Tuple::of([]))),
        None => iterable.as_object()?.iterate(iterable),
    }
}

/// What a `for` loop takes its items from: a list, a tuple or a string, or else an iterator.
#[inline]
pub(crate) fn loop_source(iterable: &Value) -> Result<Value> {
    try_source(iterable).unwrap_or_else(|| Err(not_iterable(iterable)))
}

/// [`loop_source`] for a loop of the program, which reads bytes by position too.
#[inline]
pub(crate) fn program_loop_source(iterable: &Value) -> Result<Value> {
    if iterable.type_id() == TypeId::BYTES { Ok(iterable.clone()) } else { loop_source(iterable) }
}

/// The item for a loop's iteration, counted from zero; unset at the end.
#[inline]
pub fn loop_item(source: &Value, iteration: i64) -> Result<Value> {
    let item = match Sequence::of(source) {
        Some(sequence) => sequence.get(iteration as usize),
        None if let Some(data) = bytes::as_bytes(source) => data.get(iteration as usize).map(|&byte| byte.into()),
        None => next(source)?,
    };
    Ok(item.unwrap_or(Value::UNSET))
}

/// `iter(iterable)`.
pub fn iterator(iterable: &Value) -> Result<Value> {
    let cursor = Cursor::new(iterable)?;
    Ok(if Sequence::of(&cursor.source).is_some() { Value::object(cursor) } else { cursor.source })
}

/// The next item of what [`iterator`] gave.
#[inline]
pub fn next(iterator: &Value) -> Result<Option<Value>> {
    iterator.as_object().map_or(Ok(None), Object::next_item)
}

#[inline]
pub fn is_iterable(value: &Value) -> bool {
    try_source(value).is_some()
}

/// The first item that passes `test`. No item after it is read.
#[inline]
pub fn find(iterable: &Value, mut test: impl FnMut(&Value) -> Result<bool>) -> Result<Option<Value>> {
    let cursor = Cursor::new(iterable)?;
    while let Some(item) = cursor.next()? {
        if test(&item)? {
            return Ok(Some(item));
        }
    }
    Ok(None)
}

#[inline]
pub fn for_each(iterable: &Value, mut visit: impl FnMut(Value) -> Result<()>) -> Result<()> {
    if let Some(mut steps) = iterable.downcast::<Range>().and_then(Range::steps) {
        return steps.try_for_each(|n| interrupt::poll().and_then(|()| visit(n.into())));
    }
    if let Some(view) = iterable
        .downcast::<crate::types::dict::DictView>()
        .filter(|_| crate::core::program::try_program().is_some_and(|it| !it.metadata.meets_python()))
    {
        return view.for_each(|item| interrupt::poll().and_then(|()| visit(item)));
    }
    let cursor = Cursor::new(iterable)?;
    while let Some(item) = cursor.next()? {
        visit(item)?;
    }
    Ok(())
}

/// Raises `MemoryError` at once if the items of an iterable, such as a huge range, could not all be kept.
#[inline]
pub fn check_fits(iterable: &Value) -> Result<()> {
    length_hint(iterable)?.map_or(Ok(()), |len| heap::check_size(len, size_of::<Value>()))
}

/// How many items an iterable has, if that is certain. Python's `__len__` is not asked: it may fail, be wrong, or cost
/// as much as the iteration.
#[inline]
pub(crate) fn length_hint(iterable: &Value) -> Result<Option<usize>> {
    if crate::protocol::foreign::of(iterable).is_some() { Ok(None) } else { index::try_length(iterable).transpose() }
}

/// The items of any iterable, stored as a list would store them.
pub fn collect_items(iterable: &Value) -> Result<Items> {
    if let Some(list) = iterable.as_list() {
        return heap::check_size(list.len(), size_of::<Value>()).map(|()| list.items());
    }
    check_fits(iterable)?;
    Ok(if let Some(tuple) = iterable.as_tuple() {
        tuple.iter().cloned().collect()
    } else if let Some(steps) = iterable.downcast::<Range>().and_then(Range::steps) {
        Items::Ints(steps.into_vec()?)
    } else if let Some(dict) = iterable.downcast::<Dict>() {
        dict.iter().map(|(key, _)| key).collect()
    } else if let Some(set) = iterable.downcast::<Set>() {
        set.iter().collect()
    } else {
        let (cursor, mut items) = (Cursor::new(iterable)?, Items::default());
        while let Some(item) = cursor.next()? {
            interrupt::check()?;
            items.reserve(1)?;
            items.push(item);
        }
        items
    })
}

pub fn collect(iterable: &Value) -> Result<Vec<Value>> {
    iterable.as_tuple().map_or_else(|| collect_items(iterable).map(Items::into_values), |tuple| Ok(tuple.to_vec()))
}

/// Appends the items of any iterable to a list. Those read before a failure stay.
pub fn extend_list(list: &Value, items: &Value) -> Result<()> {
    let list = list.as_list().expect("only lists are extended");
    if !items.as_object().is_some_and(Object::is_iterator) {
        let items = collect_items(items)?;
        list.reserve(items.len())?;
        list.extend(items);
        return Ok(());
    }
    // An iterator of Python's may have an `__iter__` that gives another.
    let cursor = Cursor::new(items)?;
    while let Some(item) = cursor.next()? {
        interrupt::check()?;
        list.push(item);
    }
    Ok(())
}

pub fn to_tuple(items: &Value) -> Result<Value> {
    if items.as_tuple().is_some() {
        return Ok(items.clone());
    }
    let items = collect(items)?;
    heap::check_size(items.len(), size_of::<Value>()).map(|()| Tuple::from_vec(items))
}

/// The step of a range, as an integer that is not zero.
pub(crate) fn range_step(step: &Value) -> Result<Value> {
    let step = number::to_integer(step)?;
    if step.as_int() == Some(0) { Err(Error::value("range() arg 3 must not be zero")) } else { Ok(step) }
}
