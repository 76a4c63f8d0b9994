//! Strings and bytes, written as literals.

use std::fmt::Write;

use unicode_general_category::{GeneralCategory, get_general_category};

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
pub fn write_escape(character: char, out: &mut String) {
    let (letter, digits) = match character {
        ..='\u{ff}' => ('x', 2),
        '\u{100}'..='\u{ffff}' => ('u', 4),
        _ => ('U', 8),
    };
    let _ = write!(out, "\\{letter}{:0digits$x}", u32::from(character));
}

pub fn write_quoted(text: &str, out: &mut String) {
    write_literal(text.as_bytes(), text.chars(), is_printable, out);
}

pub fn write_quoted_bytes(data: &[u8], out: &mut String) {
    out.push('b');
    write_literal(data, data.iter().map(|&byte| char::from(byte)), |character| matches!(character, ' '..='~'), out);
}

fn write_literal(
    raw: &[u8],
    characters: impl Iterator<Item = char>,
    is_shown: impl Fn(char) -> bool,
    out: &mut String,
) {
    let quote = if raw.contains(&b'\'') && !raw.contains(&b'"') { '"' } else { '\'' };
    out.reserve(raw.len() + 2);
    out.push(quote);
    for character in characters {
        match character {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if character == quote || character == '\\' => out.extend(['\\', character]),
            _ if is_shown(character) => out.push(character),
            _ => write_escape(character, out),
        }
    }
    out.push(quote);
}
