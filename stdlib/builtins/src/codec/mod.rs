//! Text encodings, and what becomes of the text or bytes that one cannot convert.
//!
//! [`encode`] and [`decode`] convert a whole string. A file keeps an [`Encoder`] and a [`Decoder`].

mod decoder;
mod encoder;
mod errors;
mod escapes;
mod lookup;
mod multibyte;
mod pages;
mod unicode;

use std::borrow::Cow;

use catnipc_runtime::core::delegation;
use catnipc_runtime::{Result, Str, Text};

pub use self::decoder::{Chunk, Decoder};
pub use self::encoder::Encoder;
pub use self::errors::Errors;
pub use self::lookup::{TABLES, Tables, tables_named};
use self::multibyte::Multibyte;
use self::pages::Page;
pub use self::unicode::Wide;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Codec {
    #[default]
    Utf8,
    /// UTF-8 that starts with a byte order mark.
    Utf8Sig,
    Ascii,
    Latin1,
    Page(&'static Page),
    Multibyte(&'static Multibyte),
    /// UTF-16 or UTF-32 in a given byte order.
    Wide(Wide),
    /// UTF-16 that starts with a byte order mark.
    Utf16,
    /// UTF-32 that starts with a byte order mark.
    Utf32,
}

/// The code point that some bytes start with, and the length of its code.
type Step = std::result::Result<(u32, usize), Fault>;

/// Why some bytes start with no code point.
enum Fault {
    /// This many bytes stand for nothing, for this reason.
    Illegal(usize, &'static str),
    /// The bytes end within a code. If no more come, this many are illegal, for this reason.
    Unfinished(usize, &'static str),
    /// The bytes end after the first half of a UTF-16 pair. If no more come, it passes as a lone surrogate.
    Unpaired(u32),
}

pub fn encode<'a>(string: &'a Str, encoding: Option<&str>, errors: Option<&str>) -> Result<Cow<'a, [u8]>> {
    let text = string.as_text();
    match encoding.map_or(Ok(Codec::Utf8), Codec::named) {
        Ok(Codec::Utf8) if !string.has_surrogates() => Ok(text.as_bytes().into()),
        Ok(codec) => codec.encode(text, handler(errors)?),
        Err(_) if encoding.is_some_and(escapes::is_named) => Ok(escapes::encode(text).into()),
        Err(unknown) => Err(unknown.declined()),
    }
}

pub fn decode<'a>(data: &'a [u8], encoding: Option<&str>, errors: Option<&str>) -> Result<Cow<'a, Text>> {
    if data.is_empty() {
        // Python does not even look the encoding up.
        return Ok(Cow::default());
    }
    let errors = handler(errors)?;
    match encoding.map_or(Ok(Codec::Utf8), Codec::named) {
        Ok(codec) => codec.decode(data, errors),
        Err(_) if encoding.is_some_and(escapes::is_named) => escapes::decode(data, errors).map(Cow::from),
        Err(unknown) => Err(unknown.declined()),
    }
}

/// The handler that an `errors` argument names. Beside Python, which may have registered it, an unknown one is declined.
pub(crate) fn handler(errors: Option<&str>) -> Result<Errors> {
    match errors.map_or(Errors::Strict, Errors::named) {
        Errors::Unknown(name) if delegation::meets_python() => Err(errors::unknown_handler(name).declined()),
        handler => Ok(handler),
    }
}

impl Codec {
    /// Encodes a whole text.
    pub fn encode(self, text: &Text, errors: Errors) -> Result<Cow<'_, [u8]>> {
        Encoder { codec: self, errors }.encode(text)
    }

    /// Decodes a whole text. Unlike a file, it may lack the byte order mark of UTF-16 or UTF-32.
    pub fn decode(self, data: &[u8], errors: Errors) -> Result<Cow<'_, Text>> {
        let (codec, mark) = self.read_mark(data);
        // Python counts positions from the end of the mark in UTF-8, and from its start otherwise.
        let (data, start) = if codec == Codec::Utf8 { (&data[mark..], 0) } else { (data, mark) };
        match codec.unchanged(data) {
            Some(text) => Ok(text.into()),
            None => Decoder { codec, errors }.decode_whole(data, start).map(Cow::from),
        }
    }

    /// `data` as text, if decoding would change nothing: the quick way for the usual line of a file.
    #[inline]
    pub fn unchanged(self, data: &[u8]) -> Option<&Text> {
        let may_be = self == Codec::Utf8 || self.extends_ascii() && data.is_ascii();
        may_be.then(|| str::from_utf8(data).ok().map(Text::new)).flatten()
    }

    /// Whether ASCII text is its own encoding. Then the bytes `\n` and `\r` are never part of another character, so
    /// lines can be found before they are decoded. It is false while a byte order mark is still to come.
    #[inline]
    pub fn extends_ascii(self) -> bool {
        matches!(self, Codec::Utf8 | Codec::Ascii | Codec::Latin1 | Codec::Page(_) | Codec::Multibyte(_))
    }

    /// Whether this is UTF-16 or UTF-32.
    fn is_wide(self) -> bool {
        matches!(self, Codec::Wide(_) | Codec::Utf16 | Codec::Utf32)
    }

    /// The codec of what follows the byte order mark that this one writes.
    pub fn continued(self) -> Codec {
        match self {
            Codec::Utf8Sig => Codec::Utf8,
            Codec::Utf16 => Codec::Wide(Wide::UTF16_LE),
            Codec::Utf32 => Codec::Wide(Wide::UTF32_LE),
            _ => self,
        }
    }

    /// The byte order mark that this codec writes, which is empty for most.
    fn mark(self) -> &'static [u8] {
        match self {
            Codec::Utf8Sig => b"\xef\xbb\xbf",
            Codec::Utf16 => b"\xff\xfe",
            Codec::Utf32 => b"\xff\xfe\0\0",
            _ => b"",
        }
    }

    /// For a text that starts with `data`: the codec after its byte order mark, and the length of that mark.
    fn read_mark(self, data: &[u8]) -> (Codec, usize) {
        match (self, data) {
            (Codec::Utf16, [0xfe, 0xff, ..]) => (Codec::Wide(Wide::UTF16_BE), 2),
            (Codec::Utf32, [0, 0, 0xfe, 0xff, ..]) => (Codec::Wide(Wide::UTF32_BE), 4),
            _ => (self.continued(), if data.starts_with(self.mark()) { self.mark().len() } else { 0 }),
        }
    }

    /// The name in messages.
    fn name(self) -> &'static str {
        match self {
            Codec::Utf8 | Codec::Utf8Sig => "utf-8",
            Codec::Ascii => "ascii",
            Codec::Latin1 => "latin-1",
            Codec::Page(_) => "charmap",
            Codec::Multibyte(codec) => codec.name,
            Codec::Wide(form) => form.name(),
            Codec::Utf16 => "utf-16",
            Codec::Utf32 => "utf-32",
        }
    }

    /// Why the codec cannot convert some characters.
    fn limitation(self) -> &'static str {
        match self {
            Codec::Ascii => "ordinal not in range(128)",
            Codec::Latin1 => "ordinal not in range(256)",
            Codec::Page(_) => "character maps to <undefined>",
            Codec::Multibyte(_) => multibyte::ILLEGAL,
            _ => "surrogates not allowed",
        }
    }
}
