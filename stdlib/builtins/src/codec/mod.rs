//! Text encodings, and what becomes of the text or bytes that one cannot convert.

mod escapes;
mod pages;

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use catnipc_runtime::core::error::{UNICODE_DECODE_ERROR, UNICODE_ENCODE_ERROR};
use catnipc_runtime::protocol::text;
use catnipc_runtime::types::bytes;
use catnipc_runtime::{Error, Result};

use self::pages::Page;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Codec {
    #[default]
    Utf8,
    /// UTF-8 that starts with a byte order mark.
    Utf8Sig,
    Ascii,
    Latin1,
    Page(&'static Page),
    /// UTF-16 that starts with a byte order mark. Without one, it is little-endian.
    Utf16,
    Utf16Le,
    Utf16Be,
}

/// Python's `errors` argument. An unknown name is refused only when it is needed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Errors {
    #[default]
    Strict,
    Ignore,
    Replace,
    BackslashReplace,
    XmlCharRefReplace,
    Unknown(String),
}

impl Errors {
    pub fn named(name: &str) -> Errors {
        match name {
            "strict" => Errors::Strict,
            "ignore" => Errors::Ignore,
            "replace" => Errors::Replace,
            "backslashreplace" => Errors::BackslashReplace,
            "xmlcharrefreplace" => Errors::XmlCharRefReplace,
            _ => Errors::Unknown(name.to_owned()),
        }
    }

    /// Deals with the bytes in `bad`, which `codec` cannot decode.
    fn recover(&self, codec: &str, reason: &str, data: &[u8], bad: Range<usize>, out: &mut String) -> Result<()> {
        match self {
            Errors::Ignore => {}
            Errors::Replace => out.push(char::REPLACEMENT_CHARACTER),
            Errors::BackslashReplace => data[bad].iter().for_each(|&byte| text::write_escape(byte.into(), out)),
            Errors::XmlCharRefReplace => {
                return Err(Error::type_error("don't know how to handle UnicodeDecodeError in error callback"));
            }
            Errors::Unknown(name) => return Err(unknown_handler(name)),
            Errors::Strict => {
                let what = culprit("byte", &format!("{:#04x}", data[bad.start]), bad);
                return Err(Error::new(
                    &UNICODE_DECODE_ERROR,
                    format!("'{codec}' codec can't decode {what}: {reason}"),
                ));
            }
        }
        Ok(())
    }
}

fn unknown_handler(name: &str) -> Error {
    Error::lookup(format!("unknown error handler name '{name}'"))
}

fn normalised(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace(['-', ' '], "_")
}

/// The codec and the handler that the optional `encoding` and `errors` arguments name.
/// `unicode_escape` has no [`Codec`], since files do not take it.
fn chosen(encoding: Option<&str>, errors: Option<&str>) -> Result<(Option<Codec>, Errors)> {
    let codec = match encoding.map_or(Ok(Codec::default()), Codec::named) {
        Err(_) if encoding.is_some_and(|name| normalised(name) == "unicode_escape") => None,
        codec => Some(codec?),
    };
    Ok((codec, errors.map(Errors::named).unwrap_or_default()))
}

pub fn encode<'a>(text: &'a str, encoding: Option<&str>, errors: Option<&str>) -> Result<Cow<'a, [u8]>> {
    let (codec, errors) = chosen(encoding, errors)?;
    codec.map_or_else(|| Ok(escapes::encode(text).into()), |codec| codec.encode(text, &errors))
}

pub fn decode<'a>(data: &'a [u8], encoding: Option<&str>, errors: Option<&str>) -> Result<Cow<'a, str>> {
    let (codec, errors) = chosen(encoding, errors)?;
    codec.map_or_else(|| escapes::decode(data, &errors).map(Cow::from), |codec| codec.decode(data, &errors))
}

impl Codec {
    pub fn named(name: &str) -> Result<Codec> {
        match &*normalised(name) {
            "utf_8" | "utf8" | "utf" | "u8" | "cp65001" => Ok(Codec::Utf8),
            "utf_8_sig" => Ok(Codec::Utf8Sig),
            "ascii" | "us_ascii" | "us" | "646" | "ansi_x3.4_1968" | "cp367" | "iso646_us" => Ok(Codec::Ascii),
            "latin_1" | "latin1" | "latin" | "l1" | "iso_8859_1" | "iso8859_1" | "iso8859" | "8859" | "cp819" => {
                Ok(Codec::Latin1)
            }
            "utf_16" | "utf16" | "u16" => Ok(Codec::Utf16),
            "utf_16_le" | "utf_16le" => Ok(Codec::Utf16Le),
            "utf_16_be" | "utf_16be" => Ok(Codec::Utf16Be),
            other => {
                Page::named(other).map(Codec::Page).ok_or_else(|| Error::lookup(format!("unknown encoding: {name}")))
            }
        }
    }

    /// The name in messages.
    fn name(self) -> &'static str {
        match self {
            Codec::Utf8 | Codec::Utf8Sig => "utf-8",
            Codec::Ascii => "ascii",
            Codec::Latin1 => "latin-1",
            Codec::Page(_) => "charmap",
            Codec::Utf16 | Codec::Utf16Le => "utf-16-le",
            Codec::Utf16Be => "utf-16-be",
        }
    }

    /// The codec of whatever follows the start of a stream, where a byte order mark is ordinary text.
    pub fn continued(self) -> Codec {
        match self {
            Codec::Utf8Sig => Codec::Utf8,
            Codec::Utf16 => Codec::Utf16Le,
            _ => self,
        }
    }

    pub fn is_utf16(self) -> bool {
        matches!(self, Codec::Utf16 | Codec::Utf16Le | Codec::Utf16Be)
    }

    /// For UTF-16: the byte order of a text that starts with `data`, and the length of the mark that says so.
    pub fn byte_order(self, data: &[u8]) -> (Codec, usize) {
        match (self, data) {
            (Codec::Utf16, [0xff, 0xfe, ..]) => (Codec::Utf16Le, 2),
            (Codec::Utf16, [0xfe, 0xff, ..]) => (Codec::Utf16Be, 2),
            _ => (self.continued(), 0),
        }
    }

    /// The unit of UTF-16 that `data` starts with.
    pub fn first_unit(self, data: &[u8]) -> Option<u16> {
        let read = if self == Codec::Utf16Be { u16::from_be_bytes } else { u16::from_le_bytes };
        data.first_chunk().copied().map(read)
    }

    /// For a codec with one byte to a character: the character of `byte`.
    fn character_of(self, byte: u8) -> Option<char> {
        match (self, byte) {
            (Codec::Ascii, 0x80..) => None,
            (Codec::Page(page), 0x80..) => page.character_of(byte),
            _ => Some(byte.into()),
        }
    }

    fn byte_of(self, character: char) -> Option<u8> {
        match self {
            Codec::Page(page) if !character.is_ascii() => page.byte_of(character),
            _ => u8::try_from(character).ok().filter(|&byte| self.character_of(byte).is_some()),
        }
    }

    /// Why a codec with one byte to a character cannot convert something.
    fn limitation(self) -> &'static str {
        match self {
            Codec::Ascii => "ordinal not in range(128)",
            Codec::Latin1 => "ordinal not in range(256)",
            _ => "character maps to <undefined>",
        }
    }

    pub fn encode<'a>(self, text: &'a str, errors: &Errors) -> Result<Cow<'a, [u8]>> {
        match self {
            Codec::Utf8Sig => Ok([BYTE_ORDER_MARK, text.as_bytes()].concat().into()),
            Codec::Ascii | Codec::Latin1 | Codec::Page(_) if !text.is_ascii() => {
                self.encode_bytewise(text, errors).map(Cow::from)
            }
            Codec::Utf16 => {
                Ok("\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect())
            }
            Codec::Utf16Le => Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            Codec::Utf16Be => Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            _ => Ok(text.as_bytes().into()),
        }
    }

    fn encode_bytewise(self, text: &str, errors: &Errors) -> Result<Vec<u8>> {
        let mut encoded = Vec::with_capacity(text.len());
        for (at, character) in text.chars().enumerate() {
            if let Some(byte) = self.byte_of(character) {
                encoded.push(byte);
                continue;
            }
            let mut escape = String::new();
            match errors {
                Errors::Ignore => {}
                Errors::Replace => encoded.push(b'?'),
                Errors::BackslashReplace => text::write_escape(character, &mut escape),
                Errors::XmlCharRefReplace => _ = write!(escape, "&#{};", u32::from(character)),
                Errors::Unknown(name) => return Err(unknown_handler(name)),
                Errors::Strict => {
                    let count =
                        text.chars().skip(at).take_while(|&character| self.byte_of(character).is_none()).count();
                    text::write_escape(character, &mut escape);
                    let (what, codec) = (culprit("character", &format!("'{escape}'"), at..at + count), self.name());
                    let message = format!("'{codec}' codec can't encode {what}: {}", self.limitation());
                    return Err(Error::new(&UNICODE_ENCODE_ERROR, message));
                }
            }
            encoded.extend_from_slice(escape.as_bytes());
        }
        Ok(encoded)
    }

    pub fn decode<'a>(self, data: &'a [u8], errors: &Errors) -> Result<Cow<'a, str>> {
        let data = data.strip_prefix(BYTE_ORDER_MARK).filter(|_| self == Codec::Utf8Sig).unwrap_or(data);
        if (self.continued() == Codec::Utf8 || !self.is_utf16() && data.is_ascii())
            && let Ok(text) = str::from_utf8(data)
        {
            return Ok(text.into());
        }
        let mut decoded = String::new();
        match self {
            Codec::Latin1 => decoded = bytes::latin1(data),
            Codec::Ascii | Codec::Page(_) => {
                for (at, &byte) in data.iter().enumerate() {
                    match self.character_of(byte) {
                        Some(character) => decoded.push(character),
                        None => self.recover(data, at..at + 1, errors, &mut decoded)?,
                    }
                }
            }
            Codec::Utf16 | Codec::Utf16Le | Codec::Utf16Be => {
                let (codec, mut at) = self.byte_order(data);
                while at < data.len() {
                    let units = data[at..].chunks(2).map_while(|unit| codec.first_unit(unit));
                    if let Some(Ok(character)) = char::decode_utf16(units).next() {
                        decoded.push(character);
                        at += 2 * character.len_utf16();
                    } else {
                        let end = at + codec.utf16_fault(&data[at..]).0;
                        codec.recover(data, at..end, errors, &mut decoded)?;
                        at = end;
                    }
                }
            }
            Codec::Utf8 | Codec::Utf8Sig => {
                let mut end = 0;
                for chunk in data.utf8_chunks() {
                    decoded.push_str(chunk.valid());
                    let start = end + chunk.valid().len();
                    end = start + chunk.invalid().len();
                    if start < end {
                        self.recover(data, start..end, errors, &mut decoded)?;
                    }
                }
            }
        }
        Ok(decoded.into())
    }

    /// How many bytes at the start of `data` stand for no character of UTF-16, and why.
    fn utf16_fault(self, data: &[u8]) -> (usize, &'static str) {
        match self.first_unit(data) {
            None => (data.len(), "truncated data"),
            Some(0xdc00..) => (2, "illegal encoding"),
            Some(_) if data.len() < 4 => (data.len(), "unexpected end of data"),
            Some(_) => (2, "illegal UTF-16 surrogate"),
        }
    }

    /// Deals with the bytes in `bad`, which stand for no character.
    fn recover(self, data: &[u8], bad: Range<usize>, errors: &Errors, out: &mut String) -> Result<()> {
        let reason = match self {
            Codec::Ascii | Codec::Page(_) => self.limitation(),
            _ if self.is_utf16() => self.utf16_fault(&data[bad.start..]).1,
            _ if !(0xc2..=0xf4).contains(&data[bad.start]) => "invalid start byte",
            _ if bad.end == data.len() => "unexpected end of data",
            _ => "invalid continuation byte",
        };
        errors.recover(self.name(), reason, data, bad, out)
    }
}

/// Names the units at `positions`, of which the first is shown as `first`.
fn culprit(unit: &str, first: &str, positions: Range<usize>) -> String {
    match positions.len() {
        1 => format!("{unit} {first} in position {}", positions.start),
        _ => format!("{unit}s in position {}-{}", positions.start, positions.end - 1),
    }
}
