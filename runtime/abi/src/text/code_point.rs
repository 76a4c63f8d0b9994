//! [`CodePoint`]: a character, or a surrogate.

use std::fmt;

use super::Text;

/// Any number up to `0x10FFFF`. Unlike a `char`, it may be a surrogate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodePoint(pub(super) u32);

impl CodePoint {
    /// A noncharacter. Like a surrogate, it takes three bytes and has no class and no case.
    pub const UNCLASSED: char = '\u{ffff}';

    #[inline]
    pub fn new(code: u32) -> Option<CodePoint> {
        (code <= char::MAX.into()).then_some(CodePoint(code))
    }

    /// `None` for a surrogate.
    #[inline]
    pub fn to_char(self) -> Option<char> {
        char::from_u32(self.0)
    }

    /// The character to test for a class or to compare with syntax, never to store. A surrogate gives
    /// [`CodePoint::UNCLASSED`].
    #[inline]
    pub fn classified(self) -> char {
        self.to_char().unwrap_or(CodePoint::UNCLASSED)
    }

    #[inline]
    pub fn is_surrogate(self) -> bool {
        self.to_char().is_none()
    }

    #[inline]
    pub fn is_ascii(self) -> bool {
        self.0 < 0x80
    }

    /// How many bytes it takes in a [`Text`].
    #[inline]
    pub fn len_utf8(self) -> usize {
        self.classified().len_utf8()
    }

    /// The text of this code point alone.
    #[inline]
    pub fn encode(self, buffer: &mut [u8; 4]) -> &Text {
        if let Some(character) = self.to_char() {
            return Text::new(character.encode_utf8(buffer));
        }
        *buffer = [0xed, 0x80 | (self.0 >> 6 & 0x3f) as u8, 0x80 | (self.0 & 0x3f) as u8, 0];
        // SAFETY: these are the three bytes of a surrogate.
        unsafe { Text::from_bytes_unchecked(&buffer[..3]) }
    }
}

impl From<char> for CodePoint {
    #[inline]
    fn from(character: char) -> CodePoint {
        CodePoint(character.into())
    }
}

impl From<u16> for CodePoint {
    #[inline]
    fn from(code: u16) -> CodePoint {
        CodePoint(code.into())
    }
}

impl From<CodePoint> for u32 {
    #[inline]
    fn from(point: CodePoint) -> u32 {
        point.0
    }
}

impl PartialEq<char> for CodePoint {
    #[inline]
    fn eq(&self, character: &char) -> bool {
        self.0 == u32::from(*character)
    }
}

impl fmt::Debug for CodePoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "U+{:04X}", self.0)
    }
}

/// The code points of a [`Text`].
#[derive(Clone)]
pub struct CodePoints<'a>(pub(super) &'a Text);

impl<'a> CodePoints<'a> {
    /// What has not been read yet.
    #[inline]
    pub fn as_text(&self) -> &'a Text {
        self.0
    }
}

/// The code point that `bytes` start with, and the bytes after it.
#[inline]
fn split_first(bytes: &[u8]) -> Option<(CodePoint, &[u8])> {
    let add = |code: u32, byte: u8| code << 6 | u32::from(byte & 0x3f);
    let (code, rest) = match *bytes {
        [a @ ..0x80, ref rest @ ..] => (a.into(), rest),
        [a @ ..0xe0, b, ref rest @ ..] => (add(u32::from(a & 0x1f), b), rest),
        [a @ ..0xf0, b, c, ref rest @ ..] => (add(add(u32::from(a & 0x0f), b), c), rest),
        [a, b, c, d, ref rest @ ..] => (add(add(add(u32::from(a & 0x07), b), c), d), rest),
        _ => return None,
    };
    Some((CodePoint(code), rest))
}

impl Iterator for CodePoints<'_> {
    type Item = CodePoint;

    #[inline]
    fn next(&mut self) -> Option<CodePoint> {
        let (point, rest) = split_first(self.0.as_bytes())?;
        // SAFETY: one whole code point was taken from a text.
        self.0 = unsafe { Text::from_bytes_unchecked(rest) };
        Some(point)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len().div_ceil(4), Some(self.0.len()))
    }

    #[inline]
    fn count(self) -> usize {
        // A sum of bytes is vectorised far better than a sum of words.
        let count = |part: &[u8]| part.iter().map(|&byte| u8::from(super::starts_code_point(byte))).sum::<u8>();
        self.0.as_bytes().chunks(192).map(|part| usize::from(count(part))).sum()
    }
}

impl DoubleEndedIterator for CodePoints<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<CodePoint> {
        let start = self.0.as_bytes().iter().rposition(|&byte| super::starts_code_point(byte))?;
        let last;
        (self.0, last) = self.0.split_at(start);
        last.code_points().next()
    }
}
