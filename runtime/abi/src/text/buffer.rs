//! [`TextBuf`]: a text that can grow.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{CodePoint, Piece, Text};

/// To [`Text`] what `String` is to `str`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TextBuf(Vec<u8>);

/// Makes a [`TextBuf`] of some [`Piece`]s, end to end. It serves where `format!` would need a `Display` of a text.
#[macro_export]
macro_rules! concat_text {
    ($($piece:expr),* $(,)?) => {{
        let mut text = $crate::text::TextBuf::new();
        $(text.push(&$piece);)*
        text
    }};
}

impl TextBuf {
    #[inline]
    pub const fn new() -> TextBuf {
        TextBuf(Vec::new())
    }

    #[inline]
    pub fn with_capacity(bytes: usize) -> TextBuf {
        TextBuf(Vec::with_capacity(bytes))
    }

    /// `None` unless `bytes` are generalised UTF-8.
    #[inline]
    pub fn from_bytes(bytes: Vec<u8>) -> Option<TextBuf> {
        Text::from_bytes(&bytes)?;
        Some(TextBuf(bytes))
    }

    /// # Safety
    /// `bytes` are generalised UTF-8.
    pub(super) unsafe fn from_bytes_unchecked(bytes: Vec<u8>) -> TextBuf {
        TextBuf(bytes)
    }

    #[inline]
    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    #[inline]
    pub fn as_text(&self) -> &Text {
        // SAFETY: only whole texts are added, and only whole code points are removed.
        unsafe { Text::from_bytes_unchecked(&self.0) }
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    #[inline]
    pub fn reserve(&mut self, bytes: usize) {
        self.0.reserve(bytes);
    }

    pub fn try_reserve_exact(&mut self, bytes: usize) -> Result<(), std::collections::TryReserveError> {
        self.0.try_reserve_exact(bytes)
    }

    /// Appends a character, a code point, or text of any type.
    #[inline]
    pub fn push(&mut self, piece: impl Piece) {
        piece.with_text(|text| match *text.as_bytes() {
            [byte] => self.0.push(byte),
            ref bytes => self.0.extend_from_slice(bytes),
        });
    }

    #[inline]
    pub fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub fn push_text(&mut self, text: &Text) {
        self.0.extend_from_slice(text.as_bytes());
    }

    /// Inserts `piece` at the offset `at`, where a code point must start or the text end.
    pub fn insert(&mut self, at: usize, piece: impl Piece) {
        assert!(self.is_boundary(at));
        piece.with_text(|text| {
            self.push_text(text);
            self.0[at..].rotate_right(text.len());
        });
    }

    pub fn pop(&mut self) -> Option<CodePoint> {
        let last = self.code_points().next_back()?;
        self.0.truncate(self.len() - last.len_utf8());
        Some(last)
    }

    /// Keeps the first `bytes` bytes, which must not end within a code point.
    #[inline]
    pub fn truncate(&mut self, bytes: usize) {
        assert!(bytes > self.len() || self.is_boundary(bytes));
        self.0.truncate(bytes);
    }

    /// Removes and returns what follows the offset `at`.
    pub fn split_off(&mut self, at: usize) -> TextBuf {
        assert!(self.is_boundary(at));
        TextBuf(self.0.split_off(at))
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Changes the case of the ASCII letters from the offset `start` on.
    pub fn make_ascii_uppercase(&mut self, start: usize) {
        self.0[start..].make_ascii_uppercase();
    }

    /// See [`TextBuf::make_ascii_uppercase`].
    pub fn make_ascii_lowercase(&mut self, start: usize) {
        self.0[start..].make_ascii_lowercase();
    }

    pub fn leak(self) -> &'static Text {
        Box::leak(Box::new(self)).as_text()
    }
}

impl Deref for TextBuf {
    type Target = Text;

    #[inline]
    fn deref(&self) -> &Text {
        self.as_text()
    }
}

impl Borrow<Text> for TextBuf {
    #[inline]
    fn borrow(&self) -> &Text {
        self
    }
}

impl ToOwned for Text {
    type Owned = TextBuf;

    #[inline]
    fn to_owned(&self) -> TextBuf {
        TextBuf(self.as_bytes().to_vec())
    }
}

impl From<String> for TextBuf {
    #[inline]
    fn from(text: String) -> TextBuf {
        TextBuf(text.into_bytes())
    }
}

impl<T: Piece + ?Sized> From<&T> for TextBuf {
    #[inline]
    fn from(piece: &T) -> TextBuf {
        piece.with_text(Text::to_owned)
    }
}

impl From<Cow<'_, Text>> for TextBuf {
    fn from(text: Cow<'_, Text>) -> TextBuf {
        text.into_owned()
    }
}

impl<'a> From<&'a Text> for Cow<'a, Text> {
    fn from(text: &'a Text) -> Cow<'a, Text> {
        Cow::Borrowed(text)
    }
}

impl From<TextBuf> for Cow<'_, Text> {
    fn from(text: TextBuf) -> Self {
        Cow::Owned(text)
    }
}

impl<T: Piece> Extend<T> for TextBuf {
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, pieces: I) {
        pieces.into_iter().for_each(|piece| self.push(piece));
    }
}

impl<T: Piece> FromIterator<T> for TextBuf {
    fn from_iter<I: IntoIterator<Item = T>>(pieces: I) -> TextBuf {
        let mut text = TextBuf::new();
        text.extend(pieces);
        text
    }
}

impl fmt::Write for TextBuf {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}

impl PartialEq<&str> for TextBuf {
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl Hash for TextBuf {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_text().hash(state);
    }
}

impl fmt::Debug for TextBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_text().fmt(f)
    }
}

impl Serialize for TextBuf {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for TextBuf {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<TextBuf, D::Error> {
        let text = Text::from_bytes(<&[u8]>::deserialize(from)?);
        text.map(Text::to_owned).ok_or_else(|| serde::de::Error::custom("not generalised UTF-8"))
    }
}
