//! Sets of characters as Python defines them, which is not quite as the regex crates do.

use std::sync::LazyLock;

use catnipc_runtime::CodePoint;
pub(super) use regex_syntax::hir::ClassUnicode as Class;
use regex_syntax::hir::{self, ClassUnicodeRange, HirKind};

use super::flags::{IGNORECASE, UNICODE};

pub(super) fn range(first: char, last: char) -> Class {
    Class::new([ClassUnicodeRange::new(first, last)])
}

/// The code points from `first` to `last` that are not surrogates.
pub(super) fn characters(first: CodePoint, last: CodePoint) -> Class {
    let (first, last) = (first.to_char().unwrap_or('\u{e000}'), last.to_char().unwrap_or('\u{d7ff}'));
    if first <= last { range(first, last) } else { Class::empty() }
}

/// `Class::negate` wrongly keeps U+D7FF and U+E000, which lie on either side of the surrogates, if a class has both.
pub(super) fn negated(class: Class) -> Class {
    let mut others = range(char::MIN, char::MAX);
    others.difference(&class);
    others
}

pub(super) fn ascii_part(class: &Class) -> Class {
    Class::new(
        class
            .iter()
            .take_while(|range| range.start().is_ascii())
            .map(|range| ClassUnicodeRange::new(range.start(), range.end().min('\x7f'))),
    )
}

pub(super) fn contains(class: &Class, character: char) -> bool {
    let at = class.ranges().partition_point(|range| range.end() < character);
    class.ranges().get(at).is_some_and(|range| range.start() <= character)
}

fn parsed(syntax: &str) -> Class {
    match regex_syntax::parse(syntax).map(hir::Hir::into_kind) {
        Ok(HirKind::Class(hir::Class::Unicode(class))) => class,
        _ => unreachable!("{syntax} is a class"),
    }
}

pub(super) static WORD: LazyLock<Class> = LazyLock::new(|| parsed(r"[\p{L}\p{N}_]"));

/// The class of `\d`, `\s`, `\w` or one of their capitals.
pub(super) fn category(letter: char, flags: i64) -> Option<Class> {
    let class = match (letter.to_ascii_lowercase(), flags & UNICODE != 0) {
        ('d', true) => parsed(r"\d"),
        ('s', true) => parsed(r"[\s\x1c-\x1f]"),
        ('w', true) => WORD.clone(),
        ('d', false) => range('0', '9'),
        ('s', false) => parsed(r"[ \t-\r]"),
        ('w', false) => parsed("[0-9A-Za-z_]"),
        _ => return None,
    };
    Some(if letter.is_ascii_uppercase() { negated(class) } else { class })
}

/// `class`, with its other cases if `flags` ignore case.
pub(super) fn folded(mut class: Class, flags: i64) -> Class {
    const DOTTED_AND_DOTLESS: [char; 4] = ['I', 'i', 'İ', 'ı'];
    if flags & IGNORECASE == 0 {
        return class;
    }
    if flags & UNICODE == 0 {
        let mut letters = ascii_part(&class);
        letters.case_fold_simple();
        class.union(&ascii_part(&letters));
        return class;
    }
    class.case_fold_simple();
    if DOTTED_AND_DOTLESS.iter().any(|&letter| contains(&class, letter)) {
        DOTTED_AND_DOTLESS.iter().for_each(|&letter| class.union(&range(letter, letter)));
    }
    class
}
