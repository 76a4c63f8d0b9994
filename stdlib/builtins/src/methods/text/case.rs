//! Upper, lower and title case: Unicode's full mappings for strings, and ASCII's for bytes.

use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::text;
use catnipc_runtime::{Result, TextBuf, Value};
use unicode_general_category::{GeneralCategory, get_general_category};

use super::Units;

/// One character becomes three at most.
const LONGEST_MAPPING_BYTES: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Case {
    Lower,
    Upper,
    Title,
}

impl Case {
    #[inline]
    fn of(character: char) -> Option<Case> {
        if character.is_lowercase() {
            Some(Case::Lower)
        } else if character.is_uppercase() {
            Some(Case::Upper)
        } else {
            let is_title = !character.is_ascii() && get_general_category(character) == GeneralCategory::TitlecaseLetter;
            is_title.then_some(Case::Title)
        }
    }
}

fn write_title_case(character: char, out: &mut TextBuf) {
    const IOTA_SUBSCRIPT: char = '\u{345}';
    let code = u32::from(character);
    let mut upper = character.to_uppercase();
    match code {
        // The digraphs come in threes: upper, title, lower.
        0x1c4..=0x1cc | 0x1f1..=0x1f3 => out.extend(char::from_u32(code - (code - 0x1c4) % 3 + 1)),
        // Georgian has capitals, but starts no word with one.
        0x10d0..=0x10ff => out.push(character),
        0x149 => out.extend(upper),
        // Greek keeps under the letter the iota that upper case puts beside it.
        0x1f80..=0x1faf => out.extend(char::from_u32(code | 8)),
        0x1fb3 | 0x1fbc | 0x1fc3 | 0x1fcc | 0x1ff3 | 0x1ffc => out.extend(char::from_u32(code & !0xf | 0xc)),
        0x1fb2..=0x1ff7 if upper.len() > 1 => {
            out.extend(upper.map(|part| if part == '\u{399}' && code & 0xf0 != 0xd0 { IOTA_SUBSCRIPT } else { part }));
        }
        _ => out.extend(upper.next().into_iter().chain(upper.flat_map(char::to_lowercase))),
    }
}

/// Puts each unit in the case that `rule` gives for the case that it has. `None` leaves it alone.
fn recased(text: &Units, mut rule: impl FnMut(Option<Case>) -> Option<Case>) -> Result<Value> {
    text.check_size(text.len())?;
    let Some(wide) = text.wide() else {
        return text.build(|out| {
            out.extend(text.iter().zip(text.characters()).map(|(&byte, unit)| match rule(Case::of(unit)) {
                Some(Case::Lower) => byte.to_ascii_lowercase(),
                Some(Case::Upper | Case::Title) => byte.to_ascii_uppercase(),
                None => byte,
            }));
            Ok(())
        });
    };
    // The lower case of a sigma depends on its neighbours, so it is read from that of the whole.
    let all_lower = wide.map_utf8(str::to_lowercase);
    let mut rest = all_lower.as_text();
    text::build(|out| {
        for point in wide.code_points() {
            let character = point.classified();
            heap::reserve(out, LONGEST_MAPPING_BYTES)?;
            let lower;
            (lower, rest) = rest.split_at(character.to_lowercase().map(char::len_utf8).sum());
            match rule(Case::of(character)).filter(|_| !point.is_surrogate()) {
                Some(Case::Lower) => out.push_text(lower),
                Some(Case::Upper) => out.extend(character.to_uppercase()),
                Some(Case::Title) => write_title_case(character, out),
                None => out.push(point),
            }
        }
        Ok(())
    })
}

#[inline]
fn mapped(text: &Units, wide: fn(&str) -> String, narrow: impl Fn(&u8) -> u8) -> Result<Value> {
    match text.wide() {
        Some(string) => text.check_size(text.len()).map(|()| string.map_utf8(wide).into()),
        None if text.iter().all(|byte| narrow(byte) == *byte) => Ok(text.whole()),
        None => {
            text.check_size(text.len())?;
            text.build(|out| {
                out.extend(text.iter().map(narrow));
                Ok(())
            })
        }
    }
}

pub(super) fn lower(text: Units) -> Result<Value> {
    mapped(&text, str::to_lowercase, u8::to_ascii_lowercase)
}

pub(super) fn upper(text: Units) -> Result<Value> {
    mapped(&text, str::to_uppercase, u8::to_ascii_uppercase)
}

pub(super) fn capitalize(text: Units) -> Result<Value> {
    let mut next = Case::Title;
    recased(&text, |_| Some(std::mem::replace(&mut next, Case::Lower)))
}

pub(super) fn title(text: Units) -> Result<Value> {
    let mut in_word = false;
    recased(&text, |case| Some(if std::mem::replace(&mut in_word, case.is_some()) { Case::Lower } else { Case::Title }))
}

pub(super) fn swapcase(text: Units) -> Result<Value> {
    recased(&text, |case| match case? {
        Case::Lower => Some(Case::Upper),
        Case::Upper => Some(Case::Lower),
        Case::Title => None,
    })
}

/// Whether some units have a case, and all of those have `wanted`.
fn is_all_in(text: &Units, wanted: Case) -> bool {
    let mut cases = text.characters().filter_map(Case::of);
    cases.next() == Some(wanted) && cases.all(|case| case == wanted)
}

pub(super) fn islower(text: Units) -> bool {
    is_all_in(&text, Case::Lower)
}

pub(super) fn isupper(text: Units) -> bool {
    is_all_in(&text, Case::Upper)
}

pub(super) fn istitle(text: Units) -> bool {
    let (mut in_word, mut has_word) = (false, false);
    let is_regular = text.characters().map(Case::of).all(|case| {
        let follows_letter = std::mem::replace(&mut in_word, case.is_some());
        has_word |= in_word;
        case.is_none_or(|case| (case == Case::Lower) == follows_letter)
    });
    is_regular && has_word
}
