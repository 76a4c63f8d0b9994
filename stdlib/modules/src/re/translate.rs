//! Writes a pattern in the syntax of the regex crates.
//!
//! Python's `$` and `\b` need look-around in general, which only the backtracking engine has. For most
//! texts a plain assertion means the same, so a pattern is translated for each kind of text that it meets.

use std::fmt::Write;

use super::alphabets::Alphabet;
use super::classes::{self, Class};
use super::syntax::{Assertion, Node};
use catnipc_runtime::Trace;

/// What is known about a text.
#[derive(Clone, Copy, PartialEq, Default)]
pub(super) struct TextKind {
    /// Classes are cut down to it, which makes much smaller automata.
    pub alphabet: Alphabet,
    pub ending: Ending,
    pub words: Words,
}

#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum Ending {
    #[default]
    NoNewline,
    OnlyNewline,
    LastOfSeveralNewlines,
}

#[derive(Clone, Copy, PartialEq, Default, Trace)]
pub(super) enum Words {
    /// Python and the crates agree on which of the characters belong to words.
    #[default]
    Agreed,
    Disputed,
    /// There are no characters, and even `\B` fails.
    Absent,
}

/// Matches nothing.
const FAILURE: &str = "[a&&b]";
/// Matches the empty text anywhere, by a look-ahead that the backtracking engine cannot remove.
const SUCCESS: &str = "(?![a&&b])";

pub(super) struct Translation {
    pub pattern: String,
    /// Whether it is for the backtracking engine.
    pub backtracks: bool,
    kind: TextKind,
    /// Those of the alphabet.
    characters: Class,
}

pub(super) fn translate(root: &Node, kind: TextKind, characters: Class, backtracks: bool) -> Translation {
    let mut translation = Translation { pattern: String::new(), backtracks, kind, characters };
    translation.enclose("(?:", root);
    // The two engines write some things differently, so a change of engine starts again.
    if translation.backtracks == backtracks { translation } else { translate(root, kind, translation.characters, true) }
}

impl Translation {
    fn push(&mut self, syntax: &str) {
        self.pattern.push_str(syntax);
    }

    fn enclose(&mut self, opener: &str, body: &Node) {
        self.push(opener);
        self.node(body);
        self.push(")");
    }

    fn node(&mut self, node: &Node) {
        self.backtracks |=
            matches!(node, Node::Atomic(_) | Node::Look { .. } | Node::Backreference { .. } | Node::Conditional { .. });
        match node {
            Node::Class(class) => self.class(class),
            Node::Assertion(assertion) => self.assertion(*assertion),
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.node(node)),
            Node::Alternatives(branches) => {
                for (at, branch) in branches.iter().enumerate() {
                    self.push(if at == 0 { "(?:" } else { "|" });
                    self.node(branch);
                }
                self.push(")");
            }
            Node::Group(body) => self.enclose("(", body),
            Node::Atomic(body) => self.enclose("(?>", body),
            Node::Repeat { body, min, max, is_lazy } => self.repeat(body, *min, *max, *is_lazy),
            Node::Look { body, is_behind, is_negative } => {
                self.push(if *is_behind { "(?<" } else { "(?" });
                self.enclose(if *is_negative { "!" } else { "=" }, body);
            }
            Node::Backreference { group, ignores_case, .. } => {
                self.push(&format!(r"(?{}:\k<{group}>)", if *ignores_case { "i" } else { "" }));
            }
            Node::Conditional { group, branches } => {
                // With two empty branches, the engine would take the condition for an assertion.
                self.enclose(&format!("(?({group})(?:{SUCCESS}"), &branches[0]);
                self.enclose("|(?:", &branches[1]);
                self.push(")");
            }
        }
    }

    fn repeat(&mut self, body: &Node, min: u32, max: Option<u32>, is_lazy: bool) {
        let width = body.width();
        if max == Some(0) {
            // Its groups still have their numbers.
            self.enclose(&format!("(?:|{FAILURE}"), body);
        } else if width.max == 0 {
            // Repeating an assertion changes nothing, and the backtracking engine refuses it.
            self.push(if min == 0 && is_lazy { "(?:|" } else { "(?:" });
            self.node(body);
            self.push(if min == 0 && !is_lazy { "|)" } else { ")" });
        } else {
            // Python takes one empty iteration of a loop, and then ends it. So does the backtracking engine, which a
            // look-ahead keeps from handing the loop to the automata.
            let may_iterate_idly = width.min == 0 && max.is_none();
            self.backtracks |= may_iterate_idly;
            self.enclose(&format!("(?:{}", if may_iterate_idly { SUCCESS } else { "" }), body);
            let max = max.map(|max| max.to_string()).unwrap_or_default();
            self.push(&format!("{{{min},{max}}}{}", if is_lazy { "?" } else { "" }));
        }
    }

    fn class(&mut self, class: &Class) {
        let mut possible = self.characters.clone();
        possible.intersect(class);
        match possible.ranges() {
            [] => self.push(FAILURE),
            [only] if only.start() == only.end() => _ = write!(self.pattern, r"\x{{{:x}}}", u32::from(only.start())),
            ranges => {
                self.push("[");
                for range in ranges {
                    let _ = write!(self.pattern, r"\x{{{:x}}}-\x{{{:x}}}", range.start() as u32, range.end() as u32);
                }
                self.push("]");
            }
        }
    }

    fn assertion(&mut self, assertion: Assertion) {
        match (assertion, self.kind.ending) {
            (Assertion::TextStart, _) => self.push(r"\A"),
            (Assertion::LineStart, _) => self.push("(?m:^)"),
            (Assertion::TextEnd, _) | (Assertion::LastLineEnd, Ending::NoNewline) => self.push(r"\z"),
            (Assertion::LineEnd, _) | (Assertion::LastLineEnd, Ending::OnlyNewline) => self.push("(?m:$)"),
            (Assertion::LastLineEnd, Ending::LastOfSeveralNewlines) => {
                self.backtracks = true;
                self.push(r"(?=\n?\z)");
            }
            (Assertion::Boundary { is_negative, is_ascii }, _) => self.boundary(is_negative, is_ascii),
        }
    }

    fn boundary(&mut self, is_negative: bool, is_ascii: bool) {
        let plain = if is_negative { r"\B" } else { r"\b" };
        let is_in_ascii = self.kind.alphabet == Alphabet::Ascii;
        match self.kind.words {
            Words::Absent => self.push(FAILURE),
            _ if is_in_ascii && !self.backtracks => self.push(&format!("(?-u:{plain})")),
            Words::Agreed if is_in_ascii || !is_ascii => self.push(plain),
            _ => {
                let start = self.pattern.len();
                if is_ascii {
                    self.push("[0-9A-Za-z_]")
                } else {
                    self.class(&classes::WORD)
                }
                let word = self.pattern.split_off(start);
                let (after_word, after_other) = if is_negative { ('=', '!') } else { ('!', '=') };
                self.backtracks = true;
                self.push(&format!("(?:(?<={word})(?{after_word}{word})|(?<!{word})(?{after_other}{word}))"));
            }
        }
    }
}
