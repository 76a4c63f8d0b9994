//! `unicode_escape`: Latin-1, with the escapes of Python's string literals.

use catnipc_runtime::protocol::text::write_escape;
use catnipc_runtime::{CodePoint, Error, Result, Text, TextBuf};

use super::errors::Undecodable;
use super::{Chunk, Errors, lookup};

/// This encoding has no [`Codec`](super::Codec), since files do not take it.
pub(super) fn is_named(name: &str) -> bool {
    lookup::normalised(name) == "unicode_escape"
}

/// The shortest of `\xhh`, `\uhhhh` and `\Uhhhhhhhh`.
pub(super) fn numeric(point: CodePoint) -> String {
    let mut escape = String::new();
    write_escape(point, &mut escape);
    escape
}

pub(super) fn encode(text: &Text) -> Vec<u8> {
    let mut out = String::with_capacity(text.len());
    for point in text.code_points() {
        match point.classified() {
            character @ ('\\' | '\t' | '\n' | '\r') => out.extend(character.escape_default()),
            character @ ' '..='~' => out.push(character),
            _ => write_escape(point, &mut out),
        }
    }
    out.into_bytes()
}

pub(super) fn decode(data: &[u8], errors: Errors) -> Result<TextBuf> {
    let (mut out, mut at) = (TextBuf::with_capacity(data.len()), 0);
    let chunk = Chunk { data, offset: 0, is_last: true };
    while let Some(&byte) = data.get(at) {
        let (length, meaning) = if byte == b'\\' { escape(&data[at + 1..])? } else { (0, literally(byte)) };
        let bad = at..at + 1 + length;
        at = bad.end;
        match meaning {
            Ok(point) => out.extend(point),
            Err(reason) => {
                at = errors.recover(Undecodable { encoding: "unicodeescape", chunk, bad, reason }, &mut out)?
            }
        }
    }
    Ok(out)
}

/// The code point of an escape, if it has one, or what is wrong with it.
type Meaning = std::result::Result<Option<CodePoint>, &'static str>;

fn literally(byte: u8) -> Meaning {
    Ok(Some(char::from(byte).into()))
}

/// How much of what follows a backslash belongs to it, and what they mean.
fn escape(rest: &[u8]) -> Result<(usize, Meaning)> {
    let hexadecimal = |width: usize, truncated| match number(&rest[1..], 16, width) {
        (count, _) if count < width => (1 + count, Err(truncated)),
        (count, code) => (1 + count, CodePoint::new(code).map(Some).ok_or("illegal Unicode character")),
    };
    Ok(match rest {
        [] => (0, Err("\\ at end of string")),
        [b'\n', ..] => (1, Ok(None)),
        [b'0'..=b'7', ..] => {
            let (count, code) = number(rest, 8, 3);
            (count, Ok(CodePoint::new(code)))
        }
        [b'x', ..] => hexadecimal(2, "truncated \\xXX escape"),
        [b'u', ..] => hexadecimal(4, "truncated \\uXXXX escape"),
        [b'U', ..] => hexadecimal(8, "truncated \\UXXXXXXXX escape"),
        [b'N', b'{', ..] => return Err(Error::not_implemented("\\N{...} escapes are not supported")),
        [b'N', ..] => (1, Err("malformed \\N character escape")),
        [letter, ..] => match memchr::memchr(*letter, b"\\'\"abfnrtv") {
            Some(at) => (1, literally(b"\\'\"\x07\x08\x0c\n\r\t\x0b"[at])),
            None => (0, literally(b'\\')),
        },
    })
}

/// How many digits `data` starts with, up to `most`, and their value.
fn number(data: &[u8], radix: u32, most: usize) -> (usize, u32) {
    let digits = data.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(count, value), digit| (count + 1, value * radix + digit))
}
