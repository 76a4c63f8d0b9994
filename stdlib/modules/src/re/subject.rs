//! The text that a pattern is matched against. Bytes are matched as the Latin-1 string of their values.

use std::ops::Range;

use catnipc_runtime::protocol::{foreign, text};
use catnipc_runtime::types::bytes;
use catnipc_runtime::{Error, Result, Str, Text, Trace, Value};

#[derive(Clone, Trace)]
pub(super) struct Subject {
    /// The string or the bytes, as the program passed them.
    pub given: Value,
    string: Value,
    /// In bytes of the string: where the search starts, and where the text is taken to end.
    #[trace(skip)]
    pub window: Range<usize>,
}

catnipc_runtime::serialize_data! { struct Subject { given, string, window } }

/// A string or bytes as a string, and whether it was bytes.
#[inline]
pub(super) fn as_string(value: &Value) -> Option<(Value, bool)> {
    let value = foreign::plain_text(value);
    match value.as_string() {
        Some(_) => Some((value.clone(), false)),
        None => bytes::data(value).map(|data| (bytes::latin1(&data).into(), true)),
    }
}

/// The inverse of [`as_string`].
pub(super) fn restored(text: &Text, is_bytes: bool) -> Value {
    if is_bytes { bytes::from_vec(text.code_points().map(|unit| u32::from(unit) as u8).collect()) } else { text.into() }
}

impl Subject {
    /// `start` and `end` count characters.
    #[inline]
    pub fn new(given: &Value, wants_bytes: bool, start: Option<i64>, end: Option<i64>) -> Result<Subject> {
        let given = foreign::plain_text(given);
        let string = match as_string(given) {
            Some((string, is_bytes)) if is_bytes == wants_bytes => string,
            Some((_, true)) => return Err(Error::type_error("cannot use a string pattern on a bytes-like object")),
            Some((_, false)) => return Err(Error::type_error("cannot use a bytes pattern on a string-like object")),
            None => {
                let kind = text::type_name(given);
                return Err(Error::type_error(format!("expected string or bytes-like object, got '{kind}'")).declined());
            }
        };
        let mut subject = Subject { given: given.clone(), string, window: 0..0 };
        let offset = |index: i64| subject.string().byte_offset(index.max(0) as usize);
        subject.window = start.map_or(0, offset)..offset(end.unwrap_or(i64::MAX));
        Ok(subject)
    }

    #[inline]
    pub fn string(&self) -> &Str {
        self.string.as_string().expect("`as_string` made it")
    }

    #[inline]
    pub fn text(&self) -> &Text {
        &self.string().as_text()[..self.window.end]
    }

    /// The same search in `string`, whose offsets are those of this one.
    pub fn within(&self, string: Value) -> Subject {
        Subject { given: string.clone(), string, window: self.window.clone() }
    }

    /// A part of the text, of the type that the program gave.
    #[inline]
    pub fn part(&self, span: Range<usize>) -> Value {
        let text = &self.text()[span];
        if self.given.is(&self.string) { self.string().part(text) } else { restored(text, true) }
    }

    /// The index of the character at a byte offset.
    pub fn index(&self, offset: usize) -> usize {
        let string = self.string();
        // A character has at least one byte, and the extra bytes are at most those of the whole string.
        let (mut low, mut high) = (offset.saturating_sub(string.as_text().len() - string.char_count()), offset);
        while low < high {
            let middle = low.midpoint(high);
            if string.byte_offset(middle) < offset { low = middle + 1 } else { high = middle }
        }
        low
    }
}
