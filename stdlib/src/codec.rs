//! Text encodings, and what becomes of the text or bytes that one cannot convert.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use catnipc_runtime::error::{UNICODE_DECODE_ERROR, UNICODE_ENCODE_ERROR};
use catnipc_runtime::{Error, Result, bytes, text};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Codec {
    #[default]
    Utf8,
    /// UTF-8 that starts with a byte order mark.
    Utf8Sig,
    Ascii,
    Latin1,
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
}

fn unknown_handler(name: &str) -> Error {
    Error::lookup(format!("unknown error handler name '{name}'"))
}

/// The codec and the handler that the optional `encoding` and `errors` arguments name.
pub fn chosen(encoding: Option<&str>, errors: Option<&str>) -> Result<(Codec, Errors)> {
    Ok((encoding.map(Codec::named).transpose()?.unwrap_or_default(), errors.map(Errors::named).unwrap_or_default()))
}

impl Codec {
    pub fn named(name: &str) -> Result<Codec> {
        match &*name.trim().to_ascii_lowercase().replace(['-', ' '], "_") {
            "utf_8" | "utf8" | "utf" | "u8" | "cp65001" => Ok(Codec::Utf8),
            "utf_8_sig" => Ok(Codec::Utf8Sig),
            "ascii" | "us_ascii" | "us" | "646" | "ansi_x3.4_1968" | "cp367" | "iso646_us" => Ok(Codec::Ascii),
            "latin_1" | "latin1" | "latin" | "l1" | "iso_8859_1" | "iso8859_1" | "iso8859" | "8859" | "cp819" => {
                Ok(Codec::Latin1)
            }
            _ => Err(Error::lookup(format!("unknown encoding: {name}"))),
        }
    }

    /// The name in messages.
    fn name(self) -> &'static str {
        match self {
            Codec::Utf8 | Codec::Utf8Sig => "utf-8",
            Codec::Ascii => "ascii",
            Codec::Latin1 => "latin-1",
        }
    }

    /// The codec of whatever follows the start of a stream, where a byte order mark is ordinary text.
    pub fn continued(self) -> Codec {
        if self == Codec::Utf8Sig { Codec::Utf8 } else { self }
    }

    pub fn encode<'a>(self, text: &'a str, errors: &Errors) -> Result<Cow<'a, [u8]>> {
        match self {
            Codec::Utf8Sig => Ok([BYTE_ORDER_MARK, text.as_bytes()].concat().into()),
            Codec::Ascii if !text.is_ascii() => self.encode_below(128, text, errors).map(Cow::from),
            Codec::Latin1 if !text.is_ascii() => self.encode_below(256, text, errors).map(Cow::from),
            _ => Ok(text.as_bytes().into()),
        }
    }

    /// One byte for each character whose code is under `limit`.
    fn encode_below(self, limit: u32, text: &str, errors: &Errors) -> Result<Vec<u8>> {
        let fits = |character: char| u32::from(character) < limit;
        let mut encoded = Vec::with_capacity(text.len());
        for (at, character) in text.chars().enumerate() {
            let mut escape = String::new();
            match errors {
                _ if fits(character) => encoded.push(character as u8),
                Errors::Ignore => {}
                Errors::Replace => encoded.push(b'?'),
                Errors::BackslashReplace => text::write_escape(character, &mut escape),
                Errors::XmlCharRefReplace => _ = write!(escape, "&#{};", u32::from(character)),
                Errors::Unknown(name) => return Err(unknown_handler(name)),
                Errors::Strict => {
                    let count = text.chars().skip(at).take_while(|&character| !fits(character)).count();
                    text::write_escape(character, &mut escape);
                    let (what, codec) = (culprit("character", &format!("'{escape}'"), at..at + count), self.name());
                    let message = format!("'{codec}' codec can't encode {what}: ordinal not in range({limit})");
                    return Err(Error::new(&UNICODE_ENCODE_ERROR, message));
                }
            }
            encoded.extend_from_slice(escape.as_bytes());
        }
        Ok(encoded)
    }

    pub fn decode<'a>(self, data: &'a [u8], errors: &Errors) -> Result<Cow<'a, str>> {
        let data = data.strip_prefix(BYTE_ORDER_MARK).filter(|_| self == Codec::Utf8Sig).unwrap_or(data);
        if (self.continued() == Codec::Utf8 || data.is_ascii())
            && let Ok(text) = str::from_utf8(data)
        {
            return Ok(text.into());
        }
        let mut decoded = String::new();
        match self {
            Codec::Latin1 => decoded = bytes::latin1(data),
            Codec::Ascii => {
                for (at, &byte) in data.iter().enumerate() {
                    if byte.is_ascii() {
                        decoded.push(byte.into());
                    } else {
                        self.recover(data, at..at + 1, errors, &mut decoded)?;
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

    /// Deals with the bytes in `bad`, which stand for no character.
    fn recover(self, data: &[u8], bad: Range<usize>, errors: &Errors, out: &mut String) -> Result<()> {
        match errors {
            Errors::Ignore => {}
            Errors::Replace => out.push(char::REPLACEMENT_CHARACTER),
            Errors::BackslashReplace => data[bad].iter().for_each(|&byte| text::write_escape(byte.into(), out)),
            Errors::XmlCharRefReplace => {
                return Err(Error::type_error("don't know how to handle UnicodeDecodeError in error callback"));
            }
            Errors::Unknown(name) => return Err(unknown_handler(name)),
            Errors::Strict => {
                let first = data[bad.start];
                let reason = match self {
                    Codec::Ascii => "ordinal not in range(128)",
                    _ if !(0xc2..=0xf4).contains(&first) => "invalid start byte",
                    _ if bad.end == data.len() => "unexpected end of data",
                    _ => "invalid continuation byte",
                };
                let (what, codec) = (culprit("byte", &format!("{first:#04x}"), bad), self.name());
                return Err(Error::new(
                    &UNICODE_DECODE_ERROR,
                    format!("'{codec}' codec can't decode {what}: {reason}"),
                ));
            }
        }
        Ok(())
    }
}

/// Names the units at `positions`, of which the first is shown as `first`.
fn culprit(unit: &str, first: &str, positions: Range<usize>) -> String {
    match positions.len() {
        1 => format!("{unit} {first} in position {}", positions.start),
        _ => format!("{unit}s in position {}-{}", positions.start, positions.end - 1),
    }
}
