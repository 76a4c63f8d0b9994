//! Finding a [`Piece`] in a text, and cutting the text there. The methods do what those of `str` do.

use std::borrow::Cow;

use memchr::memmem;

use super::{CodePoint, Text, TextBuf};

/// What can be looked for in a text, or added to one: a character, a code point, or text of any type.
pub trait Piece {
    fn with_text<R>(&self, work: impl FnOnce(&Text) -> R) -> R;
}

macro_rules! pieces {
    ($($piece:ty: |$this:ident| $text:expr;)*) => {$(
        impl Piece for $piece {
            #[inline]
            fn with_text<R>(&self, work: impl FnOnce(&Text) -> R) -> R {
                let $this = self;
                work($text)
            }
        }
    )*};
}

pieces! {
    Text: |text| text;
    TextBuf: |text| text;
    Cow<'_, Text>: |text| text;
    str: |text| Text::new(text);
    String: |text| Text::new(text);
    Cow<'_, str>: |text| Text::new(text);
    char: |character| Text::new(character.encode_utf8(&mut [0; 4]));
    CodePoint: |point| point.encode(&mut [0; 4]);
}

impl<T: Piece + ?Sized> Piece for &T {
    #[inline]
    fn with_text<R>(&self, work: impl FnOnce(&Text) -> R) -> R {
        T::with_text(self, work)
    }
}

fn length(piece: impl Piece) -> usize {
    piece.with_text(Text::len)
}

// No code point's bytes occur within those of others, so a search by bytes finds only whole code points.
impl Text {
    #[inline]
    pub fn find(&self, piece: impl Piece) -> Option<usize> {
        piece.with_text(|piece| match piece.0 {
            [byte] => memchr::memchr(byte, &self.0),
            _ => memmem::find(&self.0, &piece.0),
        })
    }

    #[inline]
    pub fn rfind(&self, piece: impl Piece) -> Option<usize> {
        piece.with_text(|piece| match piece.0 {
            [byte] => memchr::memrchr(byte, &self.0),
            _ => memmem::rfind(&self.0, &piece.0),
        })
    }

    /// The offset of the first code point that passes `test`, as [`CodePoint::classified`] gives it.
    #[inline]
    pub fn position(&self, test: impl Fn(char) -> bool) -> Option<usize> {
        self.code_point_indices().find(|(_, point)| test(point.classified())).map(|(at, _)| at)
    }

    #[inline]
    pub fn contains(&self, piece: impl Piece) -> bool {
        self.find(piece).is_some()
    }

    #[inline]
    pub fn starts_with(&self, piece: impl Piece) -> bool {
        piece.with_text(|piece| self.0.starts_with(&piece.0))
    }

    #[inline]
    pub fn ends_with(&self, piece: impl Piece) -> bool {
        piece.with_text(|piece| self.0.ends_with(&piece.0))
    }

    #[inline]
    pub fn strip_prefix(&self, piece: impl Piece) -> Option<&Text> {
        self.starts_with(&piece).then(|| &self[length(piece)..])
    }

    #[inline]
    pub fn strip_suffix(&self, piece: impl Piece) -> Option<&Text> {
        self.ends_with(&piece).then(|| &self[..self.len() - length(piece)])
    }

    #[inline]
    pub fn split_once(&self, piece: impl Piece) -> Option<(&Text, &Text)> {
        self.find(&piece).map(|at| (&self[..at], &self[at + length(piece)..]))
    }

    #[inline]
    pub fn rsplit_once(&self, piece: impl Piece) -> Option<(&Text, &Text)> {
        self.rfind(&piece).map(|at| (&self[..at], &self[at + length(piece)..]))
    }

    /// The parts between the occurrences of `separator`.
    pub fn split(&self, separator: char) -> impl DoubleEndedIterator<Item = &Text> + Clone {
        assert!(separator.is_ascii());
        // SAFETY: a byte of ASCII is a whole code point.
        self.0.split(move |&byte| byte == separator as u8).map(|part| unsafe { Text::from_bytes_unchecked(part) })
    }

    /// Drops the leading code points that pass `test`, as [`CodePoint::classified`] gives them.
    #[inline]
    pub fn trim_start_while(&self, test: impl Fn(char) -> bool) -> &Text {
        &self[self.position(|character| !test(character)).unwrap_or(self.len())..]
    }

    /// Drops the trailing code points that pass `test`, as [`CodePoint::classified`] gives them.
    #[inline]
    pub fn trim_end_while(&self, test: impl Fn(char) -> bool) -> &Text {
        let dropped = self.code_points().rev().take_while(|point| test(point.classified()));
        &self[..self.len() - dropped.map(CodePoint::len_utf8).sum::<usize>()]
    }

    #[inline]
    pub fn trim_start_matches(&self, dropped: char) -> &Text {
        self.trim_start_while(|character| character == dropped)
    }

    #[inline]
    pub fn trim_end_matches(&self, dropped: char) -> &Text {
        self.trim_end_while(|character| character == dropped)
    }

    /// `old` must not be empty.
    pub fn replace(&self, old: impl Piece, new: impl Piece) -> TextBuf {
        assert!(length(&old) > 0);
        let (mut replaced, mut rest) = (TextBuf::with_capacity(self.len()), self);
        while let Some((before, after)) = rest.split_once(&old) {
            replaced.push_text(before);
            replaced.push(&new);
            rest = after;
        }
        replaced.push_text(rest);
        replaced
    }
}
