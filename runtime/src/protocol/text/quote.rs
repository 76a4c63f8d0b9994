//! Strings and bytes, written as literals.

use std::fmt::Write;

use super::SMALL_ITEM_BYTES;
use crate::core::heap;
use crate::{CodePoint, Result, Text, TextBuf};
use unicode_general_category::{GeneralCategory, get_general_category};

pub(super) const LONGEST_ESCAPE_BYTES: usize = r"\U0010ffff".len();

/// Whether `repr` shows the character as it is.
#[inline]
pub fn is_printable(character: char) -> bool {
    use GeneralCategory::*;
    if character.is_ascii() {
        return !character.is_ascii_control();
    }
    !matches!(
        get_general_category(character),
        Control | Format | Surrogate | PrivateUse | Unassigned | LineSeparator | ParagraphSeparator | SpaceSeparator
    )
}

/// The shortest of the `\x`, `\u` and `\U` escapes that can hold the character.
pub fn write_escape(character: impl Into<u32>, out: &mut impl Write) {
    let code = character.into();
    let (letter, digits) = match code {
        ..=0xff => ('x', 2),
        0x100..=0xffff => ('u', 4),
        _ => ('U', 8),
    };
    let _ = write!(out, "\\{letter}{code:0digits$x}");
}

pub fn write_quoted(text: &Text, out: &mut TextBuf) -> Result<()> {
    write_literal(text.as_bytes(), text.code_points(), is_printable, out)
}

pub fn write_quoted_bytes(data: &[u8], out: &mut TextBuf) -> Result<()> {
    out.push('b');
    write_literal(
        data,
        data.iter().map(|&byte| char::from(byte).into()),
        |character| matches!(character, ' '..='~'),
        out,
    )
}

fn write_literal(
    raw: &[u8],
    characters: impl Iterator<Item = CodePoint>,
    is_shown: impl Fn(char) -> bool,
    out: &mut TextBuf,
) -> Result<()> {
    let quote = if raw.contains(&b'\'') && !raw.contains(&b'"') { '"' } else { '\'' };
    heap::reserve(out, raw.len() + SMALL_ITEM_BYTES)?;
    out.reserve(raw.len() + 2);
    out.push(quote);
    for point in characters {
        heap::reserve(out, LONGEST_ESCAPE_BYTES)?;
        let character = point.classified();
        match character {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if character == quote || character == '\\' => out.extend(['\\', character]),
            _ if is_shown(character) => out.push(character),
            _ => write_escape(point, out),
        }
    }
    out.push(quote);
    Ok(())
}
