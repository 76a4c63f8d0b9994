//! Strings: immutable [`Text`] held in the object itself, indexed by character in constant time.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::cell::Cell;
use std::hash::BuildHasher;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{ptr, slice};

use catnipc_abi::layout::{IMMORTAL, TypeId, flag, offset, word};
use foldhash::fast::FixedState;

use super::positions;
use crate::core::context::context;
use crate::core::heap::{self, Header};
use crate::{CodePoint, Error, Name, Result, Text, TextBuf, Value};

#[repr(C)]
pub struct Str {
    header: Header,
    bytes: Cell<u32>,
    chars: Cell<u32>,
    /// Zero until it is computed, which several threads may do at once.
    hash: AtomicU32,
}

/// Replaces `<[u8]>::is_ascii`, whose final loop over single bytes costs more on a line of text than all the rest.
#[inline(always)]
fn is_ascii(data: &[u8]) -> bool {
    let Some(last) = data.last_chunk() else { return data.is_ascii() };
    let bits = data.as_chunks().0.iter().fold(u64::from_ne_bytes(*last), |bits, word| bits | u64::from_ne_bytes(*word));
    bits & u64::from_ne_bytes([0x80; 8]) == 0
}

/// Copies the first and the last `N` bytes of `data`, which are all of it if it has from `N` to twice as many.
///
/// # Safety
/// `to` has room for `data`.
#[inline(always)]
unsafe fn copy_ends<const N: usize>(data: &[u8], to: *mut u8) {
    if let (Some(&first), Some(&last)) = (data.first_chunk::<N>(), data.last_chunk::<N>()) {
        // SAFETY: both lie within the length of `data`.
        unsafe {
            to.cast::<[u8; N]>().write(first);
            to.add(data.len() - N).cast::<[u8; N]>().write(last);
        }
    }
}

impl Str {
    /// Raises `MemoryError` if there is no room to build a text of this many bytes, and then to make a string of it.
    #[inline]
    pub fn check_size(bytes: usize) -> Result<()> {
        Str::check_room(bytes).and_then(|()| heap::check_size(bytes, 2))
    }

    /// Raises `MemoryError` if there is no room for a string of this many bytes.
    #[inline]
    pub fn check_room(bytes: usize) -> Result<()> {
        if u32::try_from(bytes).is_err() { Err(Error::memory("string too long")) } else { heap::check_size(bytes, 1) }
    }

    /// A new string of `parts`, which have `chars` characters in all, with room for `capacity` bytes. If they
    /// hold a surrogate, the caller sets the flag.
    #[inline(always)]
    fn build<'a>(parts: impl IntoIterator<Item = &'a Text>, chars: usize, capacity: usize) -> Value {
        if u32::try_from(capacity).is_err() {
            heap::out_of_memory();
        }
        let object = heap::allocate(TypeId::STR, (offset::STR_TEXT as usize + capacity).div_ceil(size_of::<u64>()));
        // SAFETY: the block has room for the three fields, which make it an empty string.
        unsafe {
            (*object).at::<[u32; 3]>(offset::STR_BYTES).write([0, chars as u32, 0]);
            let string = &*object.cast::<Str>();
            parts.into_iter().for_each(|part| string.write_at_end(part));
            Value::adopting(object)
        }
    }

    /// The string of `data`, if all of it is ASCII.
    #[inline]
    pub fn from_ascii(data: &[u8]) -> Option<Value> {
        // SAFETY: ASCII is UTF-8.
        let text = is_ascii(data).then(|| unsafe { Text::from_bytes_unchecked(data) })?;
        Some(if let &[code] = data { ascii_character(code) } else { Str::build([text], text.len(), text.len()) })
    }

    #[inline(always)]
    fn spare_bytes(&self) -> usize {
        self.header.words() * size_of::<u64>() - offset::STR_TEXT as usize - self.bytes.get() as usize
    }

    /// Appends bytes. The caller updates the number of characters and the hash.
    #[inline(always)]
    fn write_at_end(&self, text: &Text) {
        assert!(text.len() <= self.spare_bytes());
        let bytes = self.bytes.get();
        // SAFETY: the bytes fit, and lie past the end of any text that is borrowed.
        unsafe {
            let end = self.header.at::<u8>(offset::STR_TEXT).add(bytes as usize);
            // A short text costs less as two overlapping words than as a call.
            let all = text.as_bytes();
            match all.len() {
                1 => end.write(all[0]),
                2..4 => copy_ends::<2>(all, end),
                4..8 => copy_ends::<4>(all, end),
                8..=16 => copy_ends::<8>(all, end),
                _ => ptr::copy_nonoverlapping(all.as_ptr(), end, all.len()),
            }
        };
        self.bytes.set(bytes + text.len() as u32);
    }

    #[inline(always)]
    pub fn as_text(&self) -> &Text {
        // SAFETY: only whole texts are written to the first `bytes` bytes, and none is overwritten.
        unsafe {
            Text::from_bytes_unchecked(slice::from_raw_parts(
                self.header.at(offset::STR_TEXT),
                self.bytes.get() as usize,
            ))
        }
    }

    #[inline(always)]
    pub fn has_surrogates(&self) -> bool {
        self.header.has_flag(flag::SURROGATES)
    }

    /// The string as UTF-8, in constant time. `None` if it holds a surrogate.
    #[inline(always)]
    pub fn as_utf8(&self) -> Option<&str> {
        // SAFETY: whatever writes a surrogate sets the flag, and a text without one is UTF-8.
        (!self.has_surrogates()).then(|| unsafe { str::from_utf8_unchecked(self.as_text().as_bytes()) })
    }

    /// [`Str::as_utf8`], or `UnicodeEncodeError`.
    #[inline(always)]
    pub fn to_str(&self) -> Result<&str> {
        #[cold]
        fn refuse(text: &Text) -> Result<&str> {
            Ok(text.to_str()?)
        }
        self.as_utf8().map_or_else(|| refuse(self.as_text()), Ok)
    }

    /// [`Text::classified`], in constant time for a string without surrogates.
    #[inline]
    pub fn classified(&self) -> Cow<'_, str> {
        self.as_utf8().map_or_else(|| self.as_text().classified(), Cow::Borrowed)
    }

    #[inline]
    pub fn to_value(&self) -> Value {
        Value::retaining(&self.header)
    }

    /// The length in code points.
    #[inline(always)]
    pub fn char_count(&self) -> usize {
        self.chars.get() as usize
    }

    #[inline(always)]
    pub fn is_ascii(&self) -> bool {
        self.bytes.get() == self.chars.get()
    }

    #[inline]
    pub fn hash(&self) -> u32 {
        let mut hash = self.hash.load(Ordering::Relaxed);
        if hash == 0 {
            hash = Str::hash_of(self.as_text());
            self.hash.store(hash, Ordering::Relaxed);
        }
        hash
    }

    /// The hash of the string with this text, which is never zero.
    #[inline]
    pub(crate) fn hash_of(text: &Text) -> u32 {
        (FixedState::default().hash_one(text) as u32).max(1)
    }

    /// Where the character at `index` starts; the length in bytes for any index past the last.
    #[inline]
    pub fn byte_offset(&self, index: usize) -> usize {
        if index >= self.char_count() {
            self.as_text().len()
        } else if self.is_ascii() {
            index
        } else if self.char_count() <= positions::STRIDE {
            self.as_text().offset_after(index)
        } else {
            self.header.set_flag(flag::INDEXED);
            positions::find(ptr::from_ref(self).addr(), self.as_text(), self.char_count(), index)
        }
    }

    #[inline]
    pub fn char_at(&self, index: usize) -> Option<CodePoint> {
        self.as_text()[self.byte_offset(index)..].code_points().next()
    }

    /// The characters in `range`, which lies within the string.
    pub fn slice(&self, range: Range<usize>) -> Value {
        self.part(&self.as_text()[self.byte_offset(range.start)..self.byte_offset(range.end.max(range.start))])
    }

    /// A string of `text`, which is a part of this one, so that ASCII need not be scanned again.
    #[inline]
    pub fn part(&self, text: &Text) -> Value {
        let whole = self.as_text();
        if ptr::eq(text, whole) {
            self.to_value()
        } else if text.len() > 1
            && self.is_ascii()
            && whole.as_bytes().as_ptr_range().contains(&text.as_bytes().as_ptr())
        {
            Str::build([text], text.len(), text.len())
        } else {
            text.into()
        }
    }

    #[inline]
    pub fn contains(&self, part: &Str) -> bool {
        match (self.as_utf8(), part.as_utf8()) {
            // The search of `str` is the quicker to start.
            (Some(whole), Some(part)) => whole.contains(part),
            _ => self.as_text().contains(part.as_text()),
        }
    }

    /// The strings of `parts`, end to end.
    #[inline]
    pub fn concat<'a>(parts: impl Iterator<Item = &'a Str> + Clone) -> Result<Value> {
        let bytes = parts.clone().map(|part| part.as_text().len()).sum();
        Str::check_room(bytes)?;
        // Generated code trusts the length, so it comes from the parts that are written: a clone may yield others.
        let (mut chars, mut has_surrogates) = (0, false);
        let parts = parts.inspect(|part| {
            chars += part.char_count();
            has_surrogates |= part.has_surrogates();
        });
        let joined = Str::build(parts.map(Str::as_text), 0, bytes);
        if let Some(string) = joined.as_string() {
            string.chars.set(chars as u32);
        }
        Ok(flagged(joined, has_surrogates))
    }

    /// Appends a character to a string that nothing else refers to, if it is ASCII and there is room. Returns whether it has.
    #[inline(always)]
    pub(crate) fn push_in_place(string: &Value, code: u8) -> bool {
        let fits = |own: &&Str| code.is_ascii() && string.is_unique() && own.spare_bytes() > 0;
        let push = |own: &Str| {
            own.write_at_end(Text::new(char::from(code).encode_utf8(&mut [0; 4])));
            own.chars.set(own.chars.get() + 1);
            own.hash.store(0, Ordering::Relaxed);
        };
        string.as_string().filter(fits).map(push).is_some()
    }

    /// The strings among `parts`, with `separator` between them; or `None` if some part is no string.
    pub fn join(separator: &Str, parts: &[Value]) -> Option<Result<Value>> {
        let gaps = parts.len().saturating_sub(1);
        let (mut bytes, mut chars) =
            (gaps.saturating_mul(separator.as_text().len()), gaps.wrapping_mul(separator.char_count()));
        let mut has_surrogates = gaps > 0 && separator.has_surrogates();
        for part in parts {
            let part = part.as_string()?;
            (bytes, chars) = (bytes.saturating_add(part.as_text().len()), chars.wrapping_add(part.char_count()));
            has_surrogates |= part.has_surrogates();
        }
        if let [only] = parts {
            return Some(Ok(only.clone()));
        }
        Some(Str::check_room(bytes).map(|()| {
            let joined = Str::build([], chars, bytes);
            let string = joined.as_string().expect("it has just been made");
            for (at, part) in parts.iter().filter_map(Value::as_text).enumerate() {
                if at > 0 && !separator.as_text().is_empty() {
                    string.write_at_end(separator.as_text());
                }
                string.write_at_end(part);
            }
            flagged(joined, has_surrogates)
        }))
    }

    /// `left + right`, in place if nothing else refers to the string `left`.
    #[inline]
    pub fn append(left: Value, right: &Str) -> Result<Value> {
        let is_unseen = left.is_unique();
        Str::append_if(is_unseen, left, right)
    }

    /// `left + right`, in place if a change of `left` `is_unseen`. A failure leaves it as it was.
    #[inline(always)]
    pub(crate) fn append_if(is_unseen: bool, left: Value, right: &Str) -> Result<Value> {
        let Some(string) = left.as_string() else {
            return Err(Error::type_error("only a string can be appended to"));
        };
        let (bytes, chars) = (string.as_text().len() + right.as_text().len(), string.char_count() + right.char_count());
        if is_unseen && right.as_text().len() <= string.spare_bytes() {
            string.write_at_end(right.as_text());
            string.chars.set(chars as u32);
            string.hash.store(0, Ordering::Relaxed);
            return Ok(flagged(left, right.has_surrogates()));
        }
        // A string that is being built up gets room to grow, which keeps a loop of appends linear.
        let mut spare = match right.as_text().len() {
            1 if is_unseen && bytes > 8 => (bytes / 2).max(32),
            _ if is_unseen && bytes > 64 => bytes / 2,
            _ => 0,
        };
        if Str::check_room(bytes + spare).is_err() {
            spare /= 16;
            Str::check_room(bytes + spare)?;
        }
        let joined = Str::build([string.as_text(), right.as_text()], chars, bytes + spare);
        Ok(flagged(joined, string.has_surrogates() | right.has_surrogates()))
    }
}

/// Sets the flag of a string that has just been written, if what was written `has_surrogates`.
#[inline(always)]
fn flagged(string: Value, has_surrogates: bool) -> Value {
    if has_surrogates && let Some(header) = string.header() {
        header.set_flag(flag::SURROGATES);
    }
    string
}

#[inline]
fn ascii_character(code: u8) -> Value {
    let slot = &context().characters[usize::from(code)];
    if slot.get() == word::UNSET {
        slot.set(Str::build([Text::new(char::from(code).encode_utf8(&mut [0; 4]))], 1, 1).into_word());
    }
    // SAFETY: the table owns a reference to each of its strings, and keeps it.
    Value::clone(&ManuallyDrop::new(unsafe { Value::from_word(slot.get()) }))
}

/// Fills the table of one-character strings, which generated code reads without a test.
pub(crate) fn make_characters() {
    (0..128).for_each(|code| drop(ascii_character(code)));
}

/// Makes the one-character strings immortal, which spares parallel loops over strings their refcount updates. The
/// caller has the exclusive lock.
pub(crate) fn make_characters_immortal() {
    for code in 0..128 {
        ascii_character(code).header().into_iter().for_each(|header| header.refcount.set(IMMORTAL + IMMORTAL / 2));
    }
}

/// Empties the table of one-character strings. Returns how many of them are immortal, and so stay allocated.
pub(crate) fn release_characters() -> usize {
    // SAFETY: the table gives up its reference.
    let characters = context().characters.iter().map(|slot| unsafe { Value::from_word(slot.replace(word::UNSET)) });
    characters
        .filter(|character| character.header().is_some_and(|header| header.refcount.get() >= IMMORTAL / 2))
        .count()
}

impl From<&str> for Value {
    #[inline]
    fn from(text: &str) -> Value {
        match text.as_bytes() {
            &[code] => ascii_character(code),
            _ => Str::build(
                [Text::new(text)],
                if text.is_ascii() { text.len() } else { text.chars().count() },
                text.len(),
            ),
        }
    }
}

impl From<&Text> for Value {
    #[inline]
    fn from(text: &Text) -> Value {
        fn beyond_ascii(text: &Text) -> Value {
            flagged(Str::build([text], text.code_points().count(), text.len()), text.find_surrogate().is_some())
        }
        Str::from_ascii(text.as_bytes()).unwrap_or_else(|| beyond_ascii(text))
    }
}

impl From<TextBuf> for Value {
    fn from(text: TextBuf) -> Value {
        text.as_text().into()
    }
}

impl From<Cow<'_, Text>> for Value {
    fn from(text: Cow<'_, Text>) -> Value {
        Value::from(&*text)
    }
}

impl From<Name> for Value {
    fn from(name: Name) -> Value {
        name.exact().into()
    }
}

impl From<CodePoint> for Value {
    #[inline]
    fn from(point: CodePoint) -> Value {
        if point.is_ascii() {
            return ascii_character(u32::from(point) as u8);
        }
        flagged(Str::build([point.encode(&mut [0; 4])], 1, point.len_utf8()), point.is_surrogate())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        text.as_str().into()
    }
}

impl From<char> for Value {
    #[inline]
    fn from(character: char) -> Value {
        Value::from(&*character.encode_utf8(&mut [0; 4]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_stay_right_as_a_string_grows_in_place() {
        let (mut text, mut expected) = (Value::from("é"), vec!['é']);
        let piece = Value::from("aé€🐈");
        for _ in 0..100 {
            text = Str::append(text, piece.as_string().unwrap()).unwrap();
            expected.extend("aé€🐈".chars());
            let string = text.as_string().unwrap();
            for index in (0..=expected.len()).rev().step_by(7) {
                assert_eq!(string.char_at(index), expected.get(index).copied().map(CodePoint::from));
            }
        }
    }

    #[test]
    fn a_high_byte_is_seen_in_every_place() {
        for length in 0..40 {
            assert!(is_ascii(&vec![0x7f; length]));
            for place in 0..length {
                assert!(!is_ascii(&Vec::from_iter((0..length).map(|at| if at == place { 0x80 } else { b'a' }))));
            }
        }
    }

    #[test]
    fn the_length_of_a_concatenation_is_that_of_the_parts_that_were_written() {
        let (ascii, accented, calls) = (Value::from("ab"), Value::from("é"), Cell::new(0));
        let fickle = std::iter::once(()).map(|()| if calls.replace(1) == 0 { &ascii } else { &accented });
        let joined = Str::concat(fickle.filter_map(Value::as_string)).unwrap();
        assert_eq!((joined.as_text(), joined.as_string().unwrap().char_count()), (Some("é".into()), 1));
    }

    #[test]
    fn appending_leaves_a_shared_string_alone() {
        let shared = Value::from("ab");
        let longer = Str::append(shared.clone(), Value::from("c").as_string().unwrap()).unwrap();
        assert_eq!((shared.as_text(), longer.as_text()), (Some("ab".into()), Some("abc".into())));
    }

    #[test]
    fn a_string_is_utf8_exactly_when_it_has_no_surrogate() {
        let is_utf8 = |value: &Value| value.as_string().unwrap().to_str().is_ok();
        let (plain, half) = (Value::from("é"), Value::from(CodePoint::from(0xd800)));
        let [plain_part, half_part] = [&plain, &half].map(|value| value.as_string().unwrap());
        let mixed = Str::concat([plain_part, half_part, plain_part].into_iter()).unwrap();
        let in_place = Str::append("a".repeat(5).into(), half_part).unwrap();
        let copied = Str::append(half.clone(), plain_part).unwrap();
        let slice = |range| mixed.as_string().unwrap().slice(range);
        assert!(![&half, &mixed, &in_place, &copied, &slice(1..3)].into_iter().any(is_utf8));
        assert!([&plain, &slice(0..1), &slice(2..3)].into_iter().all(is_utf8));
    }
}
