//! The text that a pattern is matched against. Bytes are matched as the Latin-1 string of their values.

use std::ops::Range;

use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::sync::cell::{PerThread, SharedRefCell};
use catnipc_runtime::core::sync::release_after_work;
use catnipc_runtime::protocol::{foreign, text};
use catnipc_runtime::types::bytes::{self, ByteArray};
use catnipc_runtime::{Error, Result, Str, Text, Trace, Value, program_local};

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

/// Long bytes that were searched from a position, since a tokenizer comes back to them at each token.
struct Converted {
    given: Value,
    version: usize,
    string: Value,
}

const LONG: usize = 256;
const REMEMBERED: usize = 4;

thread_local! {
    /// Those of an ND worker, since a change of [`CONVERTED`] would make it wait for the others.
    static OF_WORKER: PerThread<Option<Vec<Converted>>> = const { PerThread::new(None) };
}

program_local! {
    /// The latest come last.
    static CONVERTED: SharedRefCell<Vec<Converted>> = {
        release_at_exit(|| drop(CONVERTED.take()));
        SharedRefCell::default()
    };
}

/// The string of long bytes, which is made once for as long as they stay the same.
fn remembered(given: &Value) -> Option<Value> {
    let version = match given.downcast::<ByteArray>() {
        Some(array) => array.version()?,
        None => bytes::as_bytes(given).map(|_| 0)?,
    };
    let data = bytes::data(given).filter(|data| data.len() > LONG)?;
    let find_in = |known: &mut Vec<Converted>| {
        let found = known.iter().position(|it| it.given.is(given) && it.version == version).map(|at| known.remove(at));
        let latest = found.unwrap_or_else(|| {
            known.retain(|it| !it.given.is(given) && !it.given.is_unique());
            known.drain(..known.len().saturating_sub(REMEMBERED - 1));
            Converted { given: given.clone(), version, string: bytes::latin1(&data).into() }
        });
        let string = latest.string.clone();
        known.push(latest);
        string
    };
    if !CONVERTED.is_shared() {
        return Some(CONVERTED.with_borrow_mut(find_in));
    }
    let mut known = OF_WORKER.take().unwrap_or_else(|| {
        release_after_work(|| OF_WORKER.set(None));
        Vec::new()
    });
    let string = find_in(&mut known);
    OF_WORKER.set(Some(known));
    Some(string)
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
        let remembered = if wants_bytes && (start.is_some() || end.is_some()) { remembered(given) } else { None };
        let string = match remembered.map(|string| (string, true)).or_else(|| as_string(given)) {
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
