//! Python's error handlers, and the errors that they raise.

use std::fmt::Write;
use std::ops::Range;

use catnipc_runtime::core::error::{Detail, Details, UNICODE_DECODE_ERROR, UNICODE_ENCODE_ERROR};
use catnipc_runtime::{CodePoint, Error, Name, Result, Text, TextBuf};

use super::{Chunk, escapes, lookup};

/// Python's `errors` argument. An unknown name is refused only when it is needed.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Errors {
    #[default]
    Strict,
    Ignore,
    Replace,
    BackslashReplace,
    XmlCharRefReplace,
    NameReplace,
    SurrogateEscape,
    SurrogatePass,
    Unknown(Name),
}

/// Bytes that stand for no character.
pub(super) struct Undecodable<'a> {
    pub encoding: &'static str,
    pub chunk: Chunk<'a>,
    pub bad: Range<usize>,
    pub reason: &'static str,
}

/// What to write for a code point that has no code.
pub(super) enum Substitute {
    Ascii(String),
    Byte(u8),
    /// The surrogate, as though it were a character.
    Itself,
}

/// `surrogateescape` stands this plus a byte for each byte from 0x80 that it cannot decode.
const ESCAPE_BASE: u16 = 0xdc00;

impl Errors {
    pub fn named(name: &str) -> Errors {
        match name {
            "strict" => Errors::Strict,
            "ignore" => Errors::Ignore,
            "replace" => Errors::Replace,
            "backslashreplace" => Errors::BackslashReplace,
            "xmlcharrefreplace" => Errors::XmlCharRefReplace,
            lookup::NAME_REPLACE => Errors::NameReplace,
            "surrogateescape" => Errors::SurrogateEscape,
            "surrogatepass" => Errors::SurrogatePass,
            _ => Errors::Unknown(Name::of(name)),
        }
    }

    /// Appends what stands for the bad bytes, and returns the index at which decoding goes on. Each codec passes
    /// surrogates by itself.
    pub(super) fn recover(self, fault: Undecodable, out: &mut TextBuf) -> Result<usize> {
        let bad = &fault.chunk.data[fault.bad.clone()];
        match self {
            Errors::Ignore => {}
            Errors::Replace => out.push(char::REPLACEMENT_CHARACTER),
            Errors::BackslashReplace => bad.iter().for_each(|byte| _ = write!(out, "\\x{byte:02x}")),
            Errors::SurrogateEscape if !bad[0].is_ascii() => {
                // Python escapes at most four bytes at once, and decodes what is left again.
                let count = bad.iter().take(4).take_while(|byte| !byte.is_ascii()).count();
                out.extend(bad[..count].iter().map(|&byte| CodePoint::from(ESCAPE_BASE + u16::from(byte))));
                return Ok(fault.bad.start + count);
            }
            Errors::XmlCharRefReplace | Errors::NameReplace => {
                return Err(Error::type_error("don't know how to handle UnicodeDecodeError in error callback"));
            }
            Errors::Unknown(name) => return Err(unknown_handler(name)),
            Errors::Strict | Errors::SurrogateEscape | Errors::SurrogatePass => return Err(fault.into()),
        }
        Ok(fault.bad.end)
    }

    /// `None` if the handler has nothing for `point`.
    pub(super) fn substitute(self, point: CodePoint) -> Result<Option<Substitute>> {
        let number = u32::from(point);
        Ok(Some(Substitute::Ascii(match self {
            Errors::Ignore => String::new(),
            Errors::Replace => "?".to_owned(),
            Errors::NameReplace if let Some(name) = lookup::character_name(point)? => format!("\\N{{{name}}}"),
            Errors::BackslashReplace | Errors::NameReplace => escapes::numeric(point),
            Errors::XmlCharRefReplace => format!("&#{number};"),
            Errors::SurrogateEscape => {
                let byte = u8::try_from(number.wrapping_sub(ESCAPE_BASE.into())).ok();
                return Ok(byte.filter(|byte| !byte.is_ascii()).map(Substitute::Byte));
            }
            Errors::SurrogatePass => return Ok(point.is_surrogate().then_some(Substitute::Itself)),
            Errors::Unknown(name) => return Err(unknown_handler(name)),
            Errors::Strict => return Ok(None),
        })))
    }
}

pub(super) fn unknown_handler(name: Name) -> Error {
    Error::lookup(format!("unknown error handler name '{name}'"))
}

impl From<Undecodable<'_>> for Error {
    #[cold]
    fn from(Undecodable { encoding, chunk, bad, reason }: Undecodable) -> Error {
        let first = format!("{:#04x}", chunk.data[bad.start]);
        let what = culprit("byte", &first, chunk.offset + bad.start as u64, bad.len());
        Error::new(&UNICODE_DECODE_ERROR, format!("'{encoding}' codec can't decode {what}: {reason}"))
            .with_details(details(encoding, Detail::Bytes(chunk.data.to_vec()), bad, reason))
    }
}

/// `bad` counts code points.
pub(super) fn unencodable(encoding: &'static str, text: &Text, bad: Range<usize>, reason: &'static str) -> Error {
    let first = text.code_points().nth(bad.start).map(escapes::numeric).unwrap_or_default();
    let what = culprit("character", &format!("'{first}'"), bad.start as u64, bad.len());
    Error::new(&UNICODE_ENCODE_ERROR, format!("'{encoding}' codec can't encode {what}: {reason}"))
        .with_details(details(encoding, Detail::Text(text.to_owned()), bad, reason))
}

fn details(encoding: &str, object: Detail, bad: Range<usize>, reason: &str) -> Details {
    vec![
        ("encoding", Detail::Text(encoding.into())),
        ("object", object),
        ("start", Detail::Int(bad.start as i64)),
        ("end", Detail::Int(bad.end as i64)),
        ("reason", Detail::Text(reason.into())),
    ]
}

/// Names `count` units from `position`, of which the first is shown as `first`.
fn culprit(unit: &str, first: &str, position: u64, count: usize) -> String {
    match count {
        1 => format!("{unit} {first} in position {position}"),
        _ => format!("{unit}s in position {position}-{}", position + count as u64 - 1),
    }
}
