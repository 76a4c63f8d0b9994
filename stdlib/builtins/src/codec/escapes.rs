//! `unicode_escape`: Latin-1, with the escapes of Python's string literals.

use catnipc_runtime::protocol::text;
use catnipc_runtime::{Error, Result};

use super::Errors;

pub(super) fn encode(text: &str) -> Vec<u8> {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\\' | '\t' | '\n' | '\r' => out.extend(character.escape_default()),
            ' '..='~' => out.push(character),
            _ => text::write_escape(character, &mut out),
        }
    }
    out.into_bytes()
}

pub(super) fn decode(data: &[u8], errors: &Errors) -> Result<String> {
    let (mut out, mut at) = (String::with_capacity(data.len()), 0);
    while let Some(&byte) = data.get(at) {
        let (length, meaning) = if byte == b'\\' { escape(&data[at + 1..])? } else { (0, Ok(Some(byte.into()))) };
        let end = at + 1 + length;
        match meaning {
            Ok(character) => out.extend(character),
            Err(reason) => errors.recover("unicodeescape", reason, data, at..end, &mut out)?,
        }
        at = end;
    }
    Ok(out)
}

/// The character of an escape, if it has one, or what is wrong with it.
type Meaning = std::result::Result<Option<char>, &'static str>;

/// How much of what follows a backslash belongs to it, and what they mean.
fn escape(rest: &[u8]) -> Result<(usize, Meaning)> {
    let hexadecimal = |width: usize, truncated| match number(&rest[1..], 16, width) {
        (count, _) if count < width => (1 + count, Err(truncated)),
        (count, code) => (1 + count, text::character(code).map(Some).ok_or("illegal Unicode character")),
    };
    Ok(match rest {
        [] => (0, Err("\\ at end of string")),
        [b'\n', ..] => (1, Ok(None)),
        [b'0'..=b'7', ..] => {
            let (count, code) = number(rest, 8, 3);
            (count, Ok(char::from_u32(code)))
        }
        [b'x', ..] => hexadecimal(2, "truncated \\xXX escape"),
        [b'u', ..] => hexadecimal(4, "truncated \\uXXXX escape"),
        [b'U', ..] => hexadecimal(8, "truncated \\UXXXXXXXX escape"),
        [b'N', b'{', ..] => return Err(Error::not_implemented("\\N{...} escapes are not supported")),
        [b'N', ..] => (1, Err("malformed \\N character escape")),
        [letter, ..] => match memchr::memchr(*letter, b"\\'\"abfnrtv") {
            Some(at) => (1, Ok(Some(b"\\'\"\x07\x08\x0c\n\r\t\x0b"[at].into()))),
            None => (0, Ok(Some('\\'))),
        },
    })
}

/// How many digits `data` starts with, up to `most`, and their value.
fn number(data: &[u8], radix: u32, most: usize) -> (usize, u32) {
    let digits = data.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(count, value), digit| (count + 1, value * radix + digit))
}
