//! Indexing, slicing and length, on every kind of value.

use crate::core::heap;
use crate::protocol::{iter, text};
use crate::types::dict::Dict;
use crate::types::slice::{Slice, Span};
use crate::{Error, Items, List, Result, Str, Tuple, Value, View};

/// The position that `index` names in a sequence of `len` items, counting a negative one from the end.
#[inline(always)]
pub fn within(index: i64, len: usize) -> Option<usize> {
    let position = if index < 0 { len.checked_add_signed(index as isize)? } else { index as usize };
    (position < len).then_some(position)
}

/// What a key selects from a sequence.
pub enum Selection {
    /// One position; `None` if it is out of range.
    Item(Option<usize>),
    Slice(Span),
}

/// What `key` selects from a sequence of `len` items; `None` if it is neither an integer nor a slice.
#[inline]
pub fn select(key: &Value, len: usize) -> Option<Result<Selection>> {
    Some(match key.view() {
        View::Int(index) => Ok(Selection::Item(within(index, len))),
        View::Bool(truth) => Ok(Selection::Item(within(truth.into(), len))),
        View::Big(_) => Err(Error::index("cannot fit 'int' into an index-sized integer")),
        _ if let Some(slice) = key.downcast::<Slice>() => slice.span(len).map(Selection::Slice),
        _ => return select_by_stand_in(key, len),
    })
}

#[cold]
#[inline(never)]
fn select_by_stand_in(key: &Value, len: usize) -> Option<Result<Selection>> {
    select(crate::protocol::foreign::stand_in(key)?, len)
}

/// The error for a key of the wrong type, in a sequence of the given kind.
#[cold]
pub(crate) fn bad_index(kind: &str, key: &Value) -> Error {
    let found = text::type_name(key);
    Error::type_error(match kind {
        "string" => format!("string indices must be integers, not '{found}'"),
        _ => format!("{kind} indices must be integers or slices, not {found}"),
    })
}

/// The three sequences that the runtime lays out itself.
#[derive(Clone, Copy)]
pub(crate) enum Sequence<'a> {
    List(&'a List),
    Tuple(&'a Tuple),
    Str(&'a Str),
}

impl<'a> Sequence<'a> {
    #[inline(always)]
    pub(crate) fn of(value: &'a Value) -> Option<Sequence<'a>> {
        let list = value.as_list().map(Sequence::List);
        list.or_else(|| value.as_tuple().map(Sequence::Tuple)).or_else(|| value.as_string().map(Sequence::Str))
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        match self {
            Sequence::List(list) => list.len(),
            Sequence::Tuple(tuple) => tuple.len(),
            Sequence::Str(string) => string.char_count(),
        }
    }

    #[inline(always)]
    pub(crate) fn get(self, position: usize) -> Option<Value> {
        match self {
            Sequence::List(list) => list.get(position),
            Sequence::Tuple(tuple) => tuple.get(position).cloned(),
            Sequence::Str(string) => string.char_at(position).map(Value::from),
        }
    }

    fn kind(self) -> &'static str {
        match self {
            Sequence::List(_) => "list",
            Sequence::Tuple(_) => "tuple",
            Sequence::Str(_) => "string",
        }
    }

    #[inline]
    fn item(self, key: &Value) -> Result<Value> {
        #[cold]
        fn out_of_range(kind: &str) -> Error {
            Error::index(format!("{kind} index out of range"))
        }
        // A list that forwards would ask Python for its length, which doubles the cost.
        if let (Sequence::List(list), Some(index @ 0..)) = (self, key.as_small_int()) {
            return list.get(index as usize).ok_or_else(|| out_of_range(self.kind()));
        }
        match select(key, self.len()).ok_or_else(|| bad_index(self.kind(), key))?? {
            Selection::Item(position) => position.and_then(|at| self.get(at)).ok_or_else(|| out_of_range(self.kind())),
            Selection::Slice(span) => self.slice(span),
        }
    }

    fn slice(self, span: Span) -> Result<Value> {
        let item_bytes = if matches!(self, Sequence::Str(_)) { 1 } else { size_of::<Value>() };
        heap::check_size(span.len, item_bytes)?;
        Ok(match (self, span.as_range()) {
            (Sequence::List(list), Some(range)) => list.slice(range).into(),
            (Sequence::List(list), None) if list.is_forwarded() => {
                List::of(span.positions().filter_map(|at| list.get(at)))
            }
            (Sequence::List(list), None) => list.with_items(|items| pick(items, span)).into(),
            (Sequence::Tuple(tuple), Some(range)) if range.len() == tuple.len() => tuple.to_value(),
            (Sequence::Tuple(tuple), Some(range)) => Tuple::from_slice(&tuple[range]),
            (Sequence::Tuple(tuple), None) => Tuple::from_vec(picked(tuple, span)),
            (Sequence::Str(string), Some(range)) => string.slice(range),
            (Sequence::Str(string), None) => pick_characters(string, span)?,
        })
    }
}

fn picked<T: Clone>(items: &[T], span: Span) -> Vec<T> {
    span.positions().map(|at| items[at].clone()).collect()
}

fn pick(items: &Items, span: Span) -> Items {
    match items {
        Items::Ints(items) => Items::Ints(picked(items, span)),
        Items::Floats(items) => Items::Floats(picked(items, span)),
        Items::Numbers(items) => Items::Numbers(picked(items, span)),
        Items::Bools(items) => Items::Bools(picked(items, span)),
        Items::Any(items) => Items::Any(picked(items, span)),
    }
}

fn pick_characters(string: &Str, span: Span) -> Result<Value> {
    let (text, stride) = (string.as_text(), span.step.unsigned_abs());
    let mut short = [0; 64];
    if let Some(picked) = short.get_mut(..span.len).filter(|_| string.is_ascii()) {
        picked.iter_mut().zip(span.positions()).for_each(|(byte, at)| *byte = text.as_bytes()[at]);
        return Ok(Str::from_ascii(picked).expect("each byte is from an ASCII string"));
    }
    text::build(|out| {
        // No more than this is picked, since each other character takes a byte at least.
        heap::reserve(out, (text.len() - (string.char_count() - span.len)).min(4 * span.len))?;
        if string.is_ascii() {
            out.extend(span.positions().map(|at| char::from(text.as_bytes()[at])));
        } else if span.step > 0 {
            out.extend(text[string.byte_offset(span.start)..].code_points().step_by(stride).take(span.len));
        } else {
            out.extend(text[..string.byte_offset(span.start + 1)].code_points().rev().step_by(stride).take(span.len));
        }
        Ok(())
    })
}

#[cold]
fn refusal(container: &Value, complaint: &str) -> Error {
    Error::type_error(format!("'{}' object {complaint}", text::type_name(container)))
}

/// `container[key]`.
#[inline]
pub fn get_item(container: &Value, key: &Value) -> Result<Value> {
    if let Some(dict) = container.downcast::<Dict>() {
        return dict.item(key);
    }
    if let Some(sequence) = Sequence::of(container) {
        return sequence.item(key);
    }
    let item = container.as_object().and_then(|object| object.get_item(key));
    item.unwrap_or_else(|| Err(refusal(container, "is not subscriptable")))
}

/// `container[key] = item`.
#[inline]
pub fn set_item(container: &Value, key: &Value, item: &Value) -> Result<()> {
    if let Some(dict) = container.downcast::<Dict>() {
        return dict.insert(key, item.clone());
    }
    container.write_barrier();
    let Some(list) = container.as_list() else {
        let stored = container.as_object().and_then(|object| object.set_item(key, item));
        return stored.unwrap_or_else(|| Err(refusal(container, "does not support item assignment")));
    };
    match select(key, list.len()).ok_or_else(|| bad_index("list", key))?? {
        Selection::Item(Some(position)) => list.set(position, item.clone()),
        Selection::Item(None) => return Err(Error::index("list assignment index out of range")),
        Selection::Slice(_) => return key.downcast().map_or(Ok(()), |slice| set_slice(list, slice, item)),
    }
    Ok(())
}

fn set_slice(list: &List, slice: &Slice, source: &Value) -> Result<()> {
    if !iter::is_iterable(source) {
        return Err(Error::type_error("must assign iterable to extended slice"));
    }
    // Reading the source may change the list, so the positions are worked out afterwards.
    let items = iter::collect_items(source)?;
    let span = slice.span(list.len())?;
    if let Some(range) = span.as_range() {
        list.splice(range, items);
    } else if items.len() == span.len {
        span.positions().zip(items.into_values()).for_each(|(position, item)| list.set(position, item));
    } else {
        return Err(Error::value(format!(
            "attempt to assign sequence of size {} to extended slice of size {}",
            items.len(),
            span.len
        )));
    }
    Ok(())
}

/// `container[start:stop:step]`, which makes no slice object for a list, a tuple or a string.
pub(crate) fn get_slice(container: &Value, start: &Value, stop: &Value, step: &Value) -> Result<Value> {
    match Sequence::of(container) {
        Some(sequence) => sequence.slice(Span::new(start, stop, step, sequence.len())?),
        None => get_item(container, &make_slice(start, stop, step)),
    }
}

pub fn make_slice(start: &Value, stop: &Value, step: &Value) -> Value {
    Value::object(Slice { bounds: [start.clone(), stop.clone(), step.clone()] })
}

/// The length of a value that has one.
#[inline]
pub fn try_length(value: &Value) -> Option<Result<usize>> {
    match Sequence::of(value) {
        Some(sequence) => Some(Ok(sequence.len())),
        None if value.is(&Value::TOPOS) => Some(Ok(0)),
        None => value.as_object()?.length(),
    }
}

/// `len(value)`.
#[inline]
pub fn length(value: &Value) -> Result<usize> {
    #[cold]
    fn unsized_value(value: &Value) -> Error {
        Error::type_error(format!("object of type '{}' has no len()", text::type_name(value)))
    }
    try_length(value).unwrap_or_else(|| Err(unsized_value(value)))
}
