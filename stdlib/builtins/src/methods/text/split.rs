//! Cutting a text at separators, at spaces and at line breaks.

use std::ops::Range;

use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::{foreign, text};
use catnipc_runtime::types::bytes::Data;
use catnipc_runtime::{CodePoint, Error, Items, OrNone, Result, Tuple, Value};
use memchr::memmem;

use super::Units;
use super::search::{first_in, limit, occurrences};

/// Room for the pieces of a usual line, so that the list need not grow.
const USUAL_PIECES: usize = 8;

fn separator<'a>(text: &Units, sep: &'a Value, wanted: &str) -> Result<Data<'a>> {
    if text.is_string() && foreign::plain_text(sep).as_text().is_none() {
        return Err(Error::type_error(format!("must be {wanted}, not {}", text::type_name(sep))));
    }
    Some(text.operand(sep, "")?).filter(|sep| !sep.is_empty()).ok_or_else(|| Error::value("empty separator"))
}

pub(super) fn split(text: Units, sep: OrNone<&Value>, maxsplit: Option<i64>) -> Result<Items> {
    let (mut pieces, cuts) = (Vec::with_capacity(USUAL_PIECES), limit(maxsplit));
    let (mut start, end) = (0, text.len());
    if let Some(sep) = sep.0 {
        let sep = separator(&text, sep, "str or None")?;
        for place in occurrences(&text, 0..end, &sep).take(cuts) {
            heap::try_push(&mut pieces, text.part(start..place))?;
            start = place + sep.len();
        }
        heap::try_push(&mut pieces, text.part(start..end))?;
        return Ok(Items::Any(pieces));
    }
    loop {
        start = text.skip(start..end, |unit| text.is_space(unit));
        if start == end {
            return Ok(Items::Any(pieces));
        }
        let stop = if pieces.len() < cuts { text.skip(start..end, |unit| !text.is_space(unit)) } else { end };
        heap::try_push(&mut pieces, text.part(start..stop))?;
        start = stop;
    }
}

pub(super) fn rsplit(text: Units, sep: OrNone<&Value>, maxsplit: Option<i64>) -> Result<Items> {
    let (mut pieces, cuts, mut end) = (Vec::new(), limit(maxsplit), text.len());
    if let Some(sep) = sep.0 {
        let sep = separator(&text, sep, "str or None")?;
        for place in memmem::rfind_iter(&text, &*sep).take(cuts) {
            heap::try_push(&mut pieces, text.part(place + sep.len()..end))?;
            end = place;
        }
        heap::try_push(&mut pieces, text.part(0..end))?;
    } else {
        while let stop @ 1.. = text.skip_back(0..end, |unit| text.is_space(unit)) {
            end = if pieces.len() < cuts { text.skip_back(0..stop, |unit| !text.is_space(unit)) } else { 0 };
            heap::try_push(&mut pieces, text.part(end..stop))?;
        }
    }
    pieces.reverse();
    Ok(Items::Any(pieces))
}

pub(super) fn splitlines(text: Units, keepends: Option<bool>) -> Result<Items> {
    let is_break = |unit: CodePoint| match unit.classified() {
        '\n' | '\r' => true,
        '\x0b' | '\x0c' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}' => text.is_string(),
        _ => false,
    };
    let (mut lines, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let stop = text.skip(start..text.len(), |unit| !is_break(unit));
        let next = match text[stop..] {
            [] => stop,
            [b'\r', b'\n', ..] => stop + 2,
            _ => text.next_offset(stop),
        };
        heap::try_push(&mut lines, text.part(start..if keepends == Some(true) { next } else { stop }))?;
        start = next;
    }
    Ok(Items::Any(lines))
}

/// What is before `middle`, what is in it, and what is after it.
fn three_parts(text: &Units, middle: Range<usize>) -> Value {
    Tuple::of([0..middle.start, middle.clone(), middle.end..text.len()].map(|range| text.part(range)))
}

pub(super) fn partition(text: Units, sep: &Value) -> Result<Value> {
    let sep = separator(&text, sep, "str")?;
    Ok(three_parts(&text, first_in(&text, &sep).map_or(text.len()..text.len(), |place| place..place + sep.len())))
}

pub(super) fn rpartition(text: Units, sep: &Value) -> Result<Value> {
    let sep = separator(&text, sep, "str")?;
    Ok(three_parts(&text, memmem::rfind(&text, &sep).map_or(0..0, |place| place..place + sep.len())))
}
