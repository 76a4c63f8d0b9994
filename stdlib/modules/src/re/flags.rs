//! The flags of a pattern, which programs see as plain integers.

use catnipc_runtime::TextBuf;

use std::fmt::Write;

pub(super) const IGNORECASE: i64 = 2;
pub(super) const LOCALE: i64 = 4;
pub(super) const MULTILINE: i64 = 8;
pub(super) const DOTALL: i64 = 16;
pub(super) const UNICODE: i64 = 32;
pub(super) const VERBOSE: i64 = 64;
pub(super) const ASCII: i64 = 256;
/// The flags that say what a letter is, of which a pattern has at most one.
pub(super) const ALPHABETS: i64 = ASCII | LOCALE | UNICODE;

/// Each flag with its name and its letter in a pattern.
const ALL: [(i64, &str, char); 7] = [
    (IGNORECASE, "IGNORECASE", 'i'),
    (LOCALE, "LOCALE", 'L'),
    (MULTILINE, "MULTILINE", 'm'),
    (DOTALL, "DOTALL", 's'),
    (UNICODE, "UNICODE", 'u'),
    (VERBOSE, "VERBOSE", 'x'),
    (ASCII, "ASCII", 'a'),
];

pub(super) fn of_letter(letter: char) -> Option<i64> {
    ALL.iter().find(|flag| flag.2 == letter).map(|flag| flag.0)
}

/// Writes `re.IGNORECASE|re.DOTALL`.
pub(super) fn write(mut bits: i64, out: &mut TextBuf) {
    let mut separator = "";
    for (flag, name, _) in ALL {
        if bits & flag != 0 {
            out.extend([std::mem::replace(&mut separator, "|"), "re.", name]);
            bits ^= flag;
        }
    }
    if bits != 0 {
        let _ = write!(out, "{separator}{bits:#x}");
    }
}
