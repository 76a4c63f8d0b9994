//! [`Text`]: any sequence of code points, as a string of Python is.
//!
//! The encoding is generalised UTF-8: a surrogate takes the three bytes that UTF-8's rule gives its number. A high and
//! a low surrogate side by side stay two code points, unlike in WTF-8. So texts are joined, compared, ordered and
//! searched as bytes.
#![allow(unsafe_code)]

mod buffer;
mod code_point;
mod search;
mod surrogates;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Bound, Index, RangeBounds};

pub use buffer::TextBuf;
pub use code_point::{CodePoint, CodePoints};
pub use search::Piece;
pub use surrogates::Unencodable;

/// Like `str`, but it may hold surrogates. Lengths and offsets count bytes.
///
/// It has no `Display`, which could not carry them: choose [`Text::to_str`], [`Text::escaped`] or
/// [`concat_text!`](crate::concat_text).
#[derive(PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Text([u8]);

#[inline(always)]
fn starts_code_point(byte: u8) -> bool {
    byte as i8 >= -0x40
}

impl Text {
    #[inline(always)]
    pub const fn new(text: &str) -> &Text {
        // SAFETY: UTF-8 is generalised UTF-8.
        unsafe { Text::from_bytes_unchecked(text.as_bytes()) }
    }

    /// # Safety
    /// `bytes` are generalised UTF-8.
    #[inline(always)]
    pub const unsafe fn from_bytes_unchecked(bytes: &[u8]) -> &Text {
        // SAFETY: `Text` is a transparent wrapper of `[u8]`.
        unsafe { &*(std::ptr::from_ref(bytes) as *const Text) }
    }

    /// `None` unless `bytes` are generalised UTF-8. This is Python's `surrogatepass`.
    #[inline]
    pub fn from_bytes(bytes: &[u8]) -> Option<&Text> {
        let mut rest = bytes;
        while let Err(error) = str::from_utf8(rest) {
            let [0xed, 0xa0..=0xbf, 0x80..=0xbf, after @ ..] = &rest[error.valid_up_to()..] else { return None };
            rest = after;
        }
        // SAFETY: all but the surrogates has been found to be UTF-8.
        Some(unsafe { Text::from_bytes_unchecked(bytes) })
    }

    #[inline(always)]
    pub const fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline(always)]
    pub const fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub const fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn is_ascii(&self) -> bool {
        self.0.is_ascii()
    }

    #[inline]
    pub fn bytes(&self) -> impl DoubleEndedIterator<Item = u8> + Clone {
        self.0.iter().copied()
    }

    #[inline]
    pub fn code_points(&self) -> CodePoints<'_> {
        CodePoints(self)
    }

    /// The code points, each with its offset.
    #[inline]
    pub fn code_point_indices(&self) -> impl Iterator<Item = (usize, CodePoint)> + Clone {
        let mut points = self.code_points();
        std::iter::from_fn(move || Some((self.len() - points.as_text().len(), points.next()?)))
    }

    /// The code point, if the text has exactly one.
    pub fn only_code_point(&self) -> Option<CodePoint> {
        self.code_points().next().filter(|first| first.len_utf8() == self.len())
    }

    /// Whether a code point starts at the offset `at`, or the text ends there.
    #[inline]
    pub fn is_boundary(&self, at: usize) -> bool {
        self.0.get(at).map_or(at == self.len(), |&byte| starts_code_point(byte))
    }

    /// The offset after the first `count` code points, or the length if there are no more.
    #[inline]
    pub fn offset_after(&self, count: usize) -> usize {
        (0..self.len()).filter(|&at| starts_code_point(self.0[at])).nth(count).unwrap_or(self.len())
    }

    /// `None` if `range` goes beyond the text or cuts a code point.
    #[inline]
    pub fn get(&self, range: impl RangeBounds<usize>) -> Option<&Text> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(before) => before + 1,
            Bound::Unbounded => 0,
        };
        let part = self.0.get((Bound::Included(start), range.end_bound().cloned()))?;
        // SAFETY: the part starts and ends between code points.
        (self.is_boundary(start) && self.is_boundary(start + part.len()))
            .then(|| unsafe { Text::from_bytes_unchecked(part) })
    }

    #[inline]
    pub fn split_at(&self, at: usize) -> (&Text, &Text) {
        (&self[..at], &self[at..])
    }

    /// The caller has checked that the size is reasonable.
    pub fn repeat(&self, times: usize) -> TextBuf {
        // SAFETY: texts end to end are a text.
        unsafe { TextBuf::from_bytes_unchecked(self.0.repeat(times)) }
    }

    /// `parts`, with this text between them.
    pub fn join(&self, parts: impl IntoIterator<Item: Piece>) -> TextBuf {
        let mut joined = TextBuf::new();
        for (at, part) in parts.into_iter().enumerate() {
            if at > 0 {
                joined.push_text(self);
            }
            joined.push(part);
        }
        joined
    }
}

impl<R: RangeBounds<usize>> Index<R> for Text {
    type Output = Text;

    #[inline]
    fn index(&self, range: R) -> &Text {
        self.get(range).expect("the range holds whole code points of the text")
    }
}

impl Default for &Text {
    fn default() -> Self {
        Text::new("")
    }
}

impl<'a> From<&'a str> for &'a Text {
    #[inline(always)]
    fn from(text: &'a str) -> &'a Text {
        Text::new(text)
    }
}

impl PartialEq<str> for Text {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        self.0 == *other.as_bytes()
    }
}

impl Hash for Text {
    /// As `str` does it.
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.0);
        state.write_u8(0xff);
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.escaped().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_of(codes: &[u32]) -> TextBuf {
        codes.iter().map(|&code| CodePoint::new(code).unwrap()).collect()
    }

    #[test]
    fn every_code_point_reads_back_from_both_ends_and_sorts_by_its_number() {
        let all = Vec::from_iter(0..=0x10ffff);
        let text = text_of(&all);
        assert!(text.code_points().map(u32::from).eq(all.iter().copied()));
        assert!(text.code_points().rev().map(u32::from).eq(all.iter().rev().copied()));
        assert_eq!(text.code_points().count(), all.len());
        assert_eq!(Text::from_bytes(text.as_bytes()), Some(&*text));
        assert!([0x7f, 0xd7ff, 0xd800, 0xdfff, 0xe000, 0x10000].map(|code| text_of(&[code])).is_sorted());
    }

    #[test]
    fn the_halves_of_a_pair_stay_apart() {
        let pair = text_of(&[0xd83d, 0xdc08]);
        assert_eq!((pair.code_points().count(), &*pair.escaped()), (2, r"\ud83d\udc08"));
        assert_ne!(pair, "🐈");
    }

    #[test]
    fn only_surrogates_are_added_to_utf8() {
        for bytes in [&b"\xed\xa0"[..], b"\xed\xa0a", b"\xc0\x80", b"\xff", b"\xed\xa0\x80\x80", b"\xf4\x90\x80\x80"] {
            assert_eq!(Text::from_bytes(bytes), None);
        }
        assert_eq!(Text::new("\u{d7ff}").to_str().unwrap(), "\u{d7ff}");
        assert_eq!(Text::new("é").get(1..), None);
    }

    #[test]
    fn any_name_of_the_system_comes_back_unchanged() {
        for name in [&b"caf\xe9"[..], b"\xed\xa0\x80", b"\xf0\x9f\x90", b"\xc3\xa9\xff\xc3", b""] {
            assert_eq!(Text::from_os_bytes(name).to_os().unwrap().as_encoded_bytes(), name);
        }
        let refusal = text_of(&[0xe9, 0xdc80, 0xdc7f, 0xd800]).to_os().unwrap_err().to_string();
        assert_eq!(refusal, "'utf-8' codec can't encode characters in position 2-3: surrogates not allowed");
    }
}
