//! The characters that the automata of a pattern are built for.
//!
//! An automaton for all of Unicode's `\w` takes a megabyte and milliseconds to build, and most patterns only ever meet
//! one or two scripts. So the first automata know only the blocks of characters that their texts had. Looking through
//! texts and building again also take time, so a pattern that has done enough of either moves on to all of Unicode.

use regex_syntax::hir::ClassUnicodeRange;

use super::classes::{self, Class};

const BLOCK: u32 = 128;
const MOST_ALPHABETS: usize = 3;
const MOST_BYTES: usize = 1 << 20;
/// What looking through a text counts for, however short it is.
const LEAST_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum Alphabet {
    Ascii,
    /// One of the [`Alphabets`] of the pattern.
    Part(u8),
    #[default]
    Unicode,
}

#[derive(Default)]
pub(super) struct Alphabets {
    /// Each includes those before it.
    parts: Vec<Class>,
    bytes_read: usize,
}

fn block_of(character: char) -> ClassUnicodeRange {
    let first = u32::from(character) / BLOCK * BLOCK;
    let [first, last] =
        [first, first + BLOCK - 1].map(|end| char::from_u32(end).expect("surrogates fill whole blocks"));
    ClassUnicodeRange::new(first, last)
}

impl Alphabets {
    pub fn exhausted() -> Alphabets {
        Alphabets { parts: Vec::new(), bytes_read: usize::MAX }
    }

    pub fn are_exhausted(&self) -> bool {
        self.bytes_read > MOST_BYTES
    }

    /// An alphabet that has all the characters of `text`.
    pub fn covering(&mut self, text: &str) -> Alphabet {
        self.bytes_read = self.bytes_read.saturating_add(text.len().max(LEAST_BYTES));
        if self.are_exhausted() {
            return Alphabet::Unicode;
        }
        let mut part = self.parts.last().cloned().unwrap_or_else(|| classes::range('\0', '\x7f'));
        for character in text.chars().filter(|character| !character.is_ascii()) {
            if !classes::contains(&part, character) {
                part.push(block_of(character));
            }
        }
        if self.parts.last() != Some(&part) {
            if self.parts.len() == MOST_ALPHABETS {
                self.bytes_read = usize::MAX;
                return Alphabet::Unicode;
            }
            self.parts.push(part);
        }
        Alphabet::Part(self.parts.len() as u8 - 1)
    }

    pub fn characters(&self, alphabet: Alphabet) -> Class {
        match alphabet {
            Alphabet::Ascii => classes::range('\0', '\x7f'),
            Alphabet::Part(number) => self.parts[usize::from(number)].clone(),
            Alphabet::Unicode => classes::range(char::MIN, char::MAX),
        }
    }
}
