//! Finding, counting and replacing parts of a text.

use std::ops::Range;

use catnipc_runtime::protocol::text;
use catnipc_runtime::types::bytes::{self, Data};
use catnipc_runtime::types::slice;
use catnipc_runtime::{Error, OrNone, Result, Value};
use memchr::memmem::{self, Finder};

use super::Units;

/// A `start` or `end` argument.
type Bound<'a> = OrNone<&'a Value>;

#[inline]
pub(super) fn first_in(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    match needle {
        &[byte] => memchr::memchr(byte, haystack),
        _ => memmem::find(haystack, needle),
    }
}

/// The offsets at which `needle` occurs without overlap. An empty one occurs around every unit.
pub(super) fn occurrences(text: &Units, within: Range<usize>, needle: &[u8]) -> impl Iterator<Item = usize> {
    /// Under this length, preparing a search costs more than it saves.
    const LONG: usize = 64;
    let finder = (needle.len() > 1 && within.len() >= LONG).then(|| Box::new(Finder::new(needle)));
    let mut from = within.start;
    std::iter::from_fn(move || {
        let rest = text.get(from..within.end)?;
        let found = from + finder.as_ref().map_or_else(|| first_in(rest, needle), |finder| finder.find(rest))?;
        from =
            if needle.is_empty() && found < within.end { text.next_offset(found) } else { found + needle.len().max(1) };
        Some(found)
    })
}

/// A count of which any negative one means no limit.
pub(super) fn limit(count: Option<i64>) -> usize {
    count.and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX)
}

/// The offsets between `start` and `end`; none if they cross, where even an empty needle is not found.
#[inline]
fn window(text: &Units, start: Bound, end: Bound) -> Result<Option<Range<usize>>> {
    if start.0.is_none() && end.0.is_none() {
        return Ok(Some(0..text.len()));
    }
    let count = text.unit_count();
    let place = |bound: Bound, default: usize| {
        let index = bound.0.map_or(Ok(None), slice::bound)?;
        Ok::<_, Error>(
            index.map_or(default, |index| if index < 0 { (index + count as i64).max(0) } else { index } as usize),
        )
    };
    let (start, end) = (place(start, 0)?, place(end, count)?.min(count));
    Ok((start <= end).then(|| text.offset_of(start)..text.offset_of(end)))
}

#[inline]
fn needle<'a>(text: &Units, sub: &'a Value, subject: &str) -> Result<Data<'a>> {
    if text.is_string() {
        return text.operand(sub, subject);
    }
    let refuse = || format!("argument should be integer or bytes-like object, not '{}'", text::type_name(sub));
    bytes::needle(sub).unwrap_or_else(|| Err(Error::type_error(refuse())))
}

/// The index of the unit at which `search` finds `needle`.
#[inline]
fn locate(
    text: &Units,
    needle: Data,
    (start, end): (Bound, Bound),
    search: impl Fn(&[u8], &[u8]) -> Option<usize>,
) -> Result<Option<usize>> {
    let first = start.0.and_then(Value::as_small_int).and_then(|first| usize::try_from(first).ok());
    let Some(within) = window(text, start, end)? else { return Ok(None) };
    // Counting on from a known start keeps a scan through a string that is not ASCII linear.
    let (index, offset) = first.map_or((0, 0), |first| (first, within.start));
    Ok(search(&text[within.clone()], &needle).map(|found| index + text.units_in(offset..within.start + found)))
}

fn or_minus_one(index: Option<usize>) -> i64 {
    index.map_or(-1, |index| index as i64)
}

fn or_raise(text: &Units, index: Option<usize>) -> Result<usize> {
    index.ok_or_else(|| Error::value(if text.is_string() { "substring not found" } else { "subsection not found" }))
}

pub(super) fn find(text: Units, sub: &Value, start: Bound, end: Bound) -> Result<i64> {
    locate(&text, needle(&text, sub, "find() argument 1 ")?, (start, end), first_in).map(or_minus_one)
}

pub(super) fn rfind(text: Units, sub: &Value, start: Bound, end: Bound) -> Result<i64> {
    locate(&text, needle(&text, sub, "rfind() argument 1 ")?, (start, end), memmem::rfind).map(or_minus_one)
}

pub(super) fn index(text: Units, sub: &Value, start: Bound, end: Bound) -> Result<usize> {
    or_raise(&text, locate(&text, needle(&text, sub, "index() argument 1 ")?, (start, end), first_in)?)
}

pub(super) fn rindex(text: Units, sub: &Value, start: Bound, end: Bound) -> Result<usize> {
    or_raise(&text, locate(&text, needle(&text, sub, "rindex() argument 1 ")?, (start, end), memmem::rfind)?)
}

pub(super) fn count(text: Units, sub: &Value, start: Bound, end: Bound) -> Result<usize> {
    let needle = needle(&text, sub, "count() argument 1 ")?;
    Ok(window(&text, start, end)?.map_or(0, |within| match *needle {
        [byte] => memchr::memchr_iter(byte, &text[within]).count(),
        _ => occurrences(&text, within, &needle).count(),
    }))
}

pub(super) fn replace(text: Units, old: &Value, new: &Value, count: Option<i64>) -> Result<Value> {
    let (old, new) = (text.operand(old, "replace() argument 1 ")?, text.operand(new, "replace() argument 2 ")?);
    let places = || occurrences(&text, 0..text.len(), &old).take(limit(count));
    let growth = new.len().saturating_sub(old.len());
    // The places are counted only when the worst case would not fit.
    let size = |places: usize| places.saturating_mul(growth).saturating_add(text.len());
    text.check_size(size(text.len() + 1)).or_else(|_| text.check_size(size(places().count())))?;
    let mut places = places().peekable();
    if places.peek().is_none() {
        return Ok(text.whole());
    }
    text.build(|out| {
        let mut copied = 0;
        for place in places {
            out.extend_from_slice(&text[copied..place]);
            out.extend_from_slice(&new);
            copied = place + old.len();
        }
        out.extend_from_slice(&text[copied..]);
        Ok(())
    })
}

/// Whether `test` holds for `affixes`, or for one of them if they are a tuple.
#[inline]
fn has_affix(
    (text, method): (&Units, &str),
    affixes: &Value,
    within: Option<Range<usize>>,
    test: impl Fn(&[u8], &[u8]) -> bool,
) -> Result<bool> {
    let tuple = affixes.plain().as_tuple();
    for affix in tuple.map_or(std::slice::from_ref(affixes), |tuple| tuple) {
        let affix = text.operand(affix, "").map_err(|error| {
            let (kind, got) = (if text.is_string() { "str" } else { "bytes" }, text::type_name(affix));
            match tuple {
                None => Error::type_error(format!("{method} first arg must be {kind} or a tuple of {kind}, not {got}")),
                Some(_) if !text.is_string() => error,
                Some(_) => Error::type_error(format!("tuple for {method} must only contain str, not {got}")),
            }
        })?;
        if within.clone().is_some_and(|within| test(&text[within], &affix)) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn startswith(text: Units, prefix: &Value, start: Bound, end: Bound) -> Result<bool> {
    has_affix((&text, "startswith"), prefix, window(&text, start, end)?, <[u8]>::starts_with)
}

pub(super) fn endswith(text: Units, suffix: &Value, start: Bound, end: Bound) -> Result<bool> {
    has_affix((&text, "endswith"), suffix, window(&text, start, end)?, <[u8]>::ends_with)
}

pub(super) fn removeprefix(text: Units, prefix: &Value) -> Result<Value> {
    let prefix = text.operand(prefix, "removeprefix() argument ")?;
    Ok(text.part(if text.starts_with(&prefix) { prefix.len() } else { 0 }..text.len()))
}

pub(super) fn removesuffix(text: Units, suffix: &Value) -> Result<Value> {
    let suffix = text.operand(suffix, "removesuffix() argument ")?;
    Ok(text.part(0..text.strip_suffix(&*suffix).map_or(text.len(), <[u8]>::len)))
}
