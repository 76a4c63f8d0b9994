//! A short cut past the engines, for the everyday match: one that starts nearby and seldom has to go back.
//!
//! The automata of the crates record groups at every byte, which makes them no faster than Python. This takes
//! a run of characters in one tight loop, and needs no automaton to be built. It makes a bounded number of
//! choices and then gives up, so a search stays linear in the text.

mod program;

use regex_automata::util::primitives::NonMaxUsize;
use smallvec::SmallVec;

use self::program::{Action, Characters, Lead, Step};
use super::classes;
use super::engine::{Mode, Slot};
use super::syntax::{Assertion, Node};

/// How many places to come back to one attempt may note.
const MOST_CHOICES: usize = 256;
/// How many bytes a search looks through, and at how many of them it tries the pattern. The engines are quicker
/// at finding a match that lies further on.
const NEARBY: usize = 128;
const MOST_ATTEMPTS: usize = 4;

pub(super) struct Direct {
    steps: Vec<Step>,
}

pub(super) enum Outcome {
    Found,
    Absent,
    /// It gave up. No match starts before this position.
    UnknownFrom(usize),
}

/// What to do when the steps that follow have failed.
enum Choice {
    Resume {
        step: usize,
        at: usize,
    },
    /// Ends a run sooner than `at`, but not before `least`.
    Shorten {
        step: usize,
        at: usize,
        least: usize,
    },
    /// Ends a lazy run later than `at`.
    Lengthen {
        step: usize,
        at: usize,
    },
    Restore {
        slot: usize,
        old: Slot,
    },
}

impl Direct {
    pub fn new(root: &Node) -> Option<Direct> {
        program::compile(root).map(|steps| Direct { steps })
    }

    /// Finds a match as `Engine::find` does. `slots` may leave out the groups.
    #[inline]
    pub fn find(&self, text: &str, start: usize, mode: Mode, slots: &mut [Slot]) -> Outcome {
        if mode != Mode::Search || matches!(self.steps[0].action, Action::Assert(Assertion::TextStart)) {
            return self.attempt(text, start, mode, slots);
        }
        let (mut at, end) = (start, text.ceil_char_boundary(start + NEARBY));
        for _ in 0..MOST_ATTEMPTS {
            let starts = |&byte: &u8| self.steps[0].starts[usize::from(byte)];
            at = text.as_bytes()[at..end].iter().position(starts).map_or(end, |skipped| at + skipped);
            match self.attempt(text, at, mode, slots) {
                Outcome::Absent if at == text.len() => return Outcome::Absent,
                Outcome::Absent if at == end => break,
                Outcome::Absent => at = text.ceil_char_boundary(at + 1),
                outcome => return outcome,
            }
        }
        Outcome::UnknownFrom(at)
    }

    /// Whether the steps from `step` on are worth trying at `at`.
    #[inline(always)]
    fn may_go_on(&self, step: usize, text: &str, at: usize) -> bool {
        text.as_bytes().get(at).is_none_or(|&byte| self.steps[step].starts[usize::from(byte)])
    }

    fn attempt(&self, text: &str, start: usize, mode: Mode, slots: &mut [Slot]) -> Outcome {
        let (mut choices, mut noted) = (SmallVec::<[Choice; 16]>::new(), 0);
        let (mut step, mut at) = (0, start);
        slots.fill(None);
        macro_rules! note {
            ($choice:expr) => {{
                noted += 1;
                if noted > MOST_CHOICES {
                    return Outcome::UnknownFrom(start);
                }
                choices.push($choice);
            }};
        }
        loop {
            let Step { leads, action, .. } = &self.steps[step];
            step += 1;
            let mut holds = true;
            for &lead in leads {
                match lead {
                    Lead::Byte(expected) if text.as_bytes().get(at) == Some(&expected) => at += 1,
                    Lead::Byte(_) => {
                        holds = false;
                        break;
                    }
                    Lead::Mark { slot, is_avoidable } => {
                        let Some(place) = slots.get_mut(usize::from(slot)) else { continue };
                        let old = std::mem::replace(place, NonMaxUsize::new(at));
                        if is_avoidable && !choices.is_empty() {
                            note!(Choice::Restore { slot: slot.into(), old });
                        }
                    }
                }
            }
            holds = holds
                && match *action {
                    Action::Run { ref of, min, max, gives_back } => {
                        let (from, count);
                        (from, (at, count)) = (at, of.take(text, at, max));
                        if gives_back && count > min {
                            let least = if at - from == count { from + min } else { of.take(text, from, min).0 };
                            note!(Choice::Shorten { step, at, least });
                        }
                        count >= min
                    }
                    Action::LazyRun(_) => {
                        note!(Choice::Lengthen { step, at });
                        true
                    }
                    Action::Assert(assertion) => is_true(assertion, text, at),
                    Action::Fork([first, second]) => {
                        step = if self.may_go_on(first, text, at) { first } else { second };
                        if step == first && self.may_go_on(second, text, at) {
                            note!(Choice::Resume { step: second, at });
                        }
                        true
                    }
                    Action::Jump(target) => {
                        step = target;
                        true
                    }
                    Action::Accept if mode == Mode::Whole && at < text.len() => false,
                    Action::Accept if mode == Mode::NonEmptyPrefix && at == start => false,
                    Action::Accept => {
                        (slots[0], slots[1]) = (NonMaxUsize::new(start), NonMaxUsize::new(at));
                        return Outcome::Found;
                    }
                };
            while !holds {
                match choices.pop() {
                    None => return Outcome::Absent,
                    Some(Choice::Restore { slot, old }) => slots[slot] = old,
                    Some(Choice::Resume { step: next, at: position }) => (step, at, holds) = (next, position, true),
                    Some(Choice::Shorten { step: next, at: end, least }) => {
                        if let Some(end) = (least..end).rfind(|&end| self.may_go_on(next, text, end)) {
                            (step, at, holds) = (next, end, true);
                            note!(Choice::Shorten { step, at, least });
                        }
                    }
                    Some(Choice::Lengthen { step: next, at: end }) => {
                        if let Some(end) = self.lengthened(next, text, end) {
                            (step, at, holds) = (next, end, true);
                            note!(Choice::Lengthen { step, at });
                        }
                    }
                }
            }
        }
    }

    /// The next place after `at` where the lazy run before `step` is worth ending.
    fn lengthened(&self, step: usize, text: &str, mut at: usize) -> Option<usize> {
        let Action::LazyRun(characters) = &self.steps[step - 1].action else { return None };
        loop {
            at += characters.width_at(text, at)?;
            if self.may_go_on(step, text, at) {
                return Some(at);
            }
        }
    }
}

impl Characters {
    /// The bytes of the character at `at`, if it is a member.
    #[inline(always)]
    fn width_at(&self, text: &str, at: usize) -> Option<usize> {
        match *text.as_bytes().get(at)? {
            byte @ ..0x80 => self.ascii[usize::from(byte)].then_some(1),
            _ => text[at..].chars().next().filter(|&next| classes::contains(&self.all, next)).map(char::len_utf8),
        }
    }

    /// Takes up to `most` members, and returns their end and their number.
    #[inline(always)]
    fn take(&self, text: &str, mut at: usize, most: usize) -> (usize, usize) {
        let mut count = 0;
        loop {
            let ahead = &text.as_bytes()[at..];
            let ahead = &ahead[..ahead.len().min(most - count)];
            let plain = ahead.iter().position(|&byte| !self.ascii[usize::from(byte)]).unwrap_or(ahead.len());
            (at, count) = (at + plain, count + plain);
            match ahead.get(plain) {
                Some(0x80..) if let Some(width) = self.width_at(text, at) => (at, count) = (at + width, count + 1),
                _ => return (at, count),
            }
        }
    }
}

fn is_true(assertion: Assertion, text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    match assertion {
        Assertion::TextStart => before.is_empty(),
        Assertion::TextEnd => after.is_empty(),
        Assertion::LineStart => before.is_empty() || before.ends_with('\n'),
        Assertion::LineEnd => after.is_empty() || after.starts_with('\n'),
        Assertion::LastLineEnd => after.is_empty() || after == "\n",
        Assertion::Boundary { is_negative, is_ascii } => {
            let is_word = |character: Option<char>| match character {
                Some(other) if !other.is_ascii() => !is_ascii && classes::contains(&classes::WORD, other),
                _ => character.is_some_and(|plain| plain.is_ascii_alphanumeric() || plain == '_'),
            };
            let is_boundary = is_word(before.chars().next_back()) != is_word(after.chars().next());
            // In an empty text, even `\B` fails.
            !text.is_empty() && is_boundary != is_negative
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::re::engine::Engine;
    use crate::re::parse::parse;
    use crate::re::translate::TextKind;

    fn pattern(random: &mut fastrand::Rng, depth: u8) -> String {
        let piece = |random: &mut fastrand::Rng| {
            let atom = match random.u8(..if depth == 0 { 6 } else { 9 }) {
                6 => format!("({})", pattern(random, depth - 1)),
                7.. => format!("({}|{})", pattern(random, depth - 1), pattern(random, depth - 1)),
                simple => ["a", "b", "é", "[ab]", "[^a]", "[b€]"][usize::from(simple)].to_owned(),
            };
            atom + random.choice(["", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{0,2}?"]).unwrap()
        };
        (0..random.u8(1..4)).map(|_| piece(random)).collect()
    }

    #[test]
    fn agrees_with_the_automata() {
        let (mut random, mut found) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..300 {
            let source = pattern(&mut random, 2);
            let syntax = parse(source.as_str().into(), 0, false, None).unwrap();
            let Some(direct) = Direct::new(&syntax.root) else { continue };
            let mode = random.choice([Mode::Search, Mode::Prefix, Mode::Whole]).unwrap();
            let engine =
                Engine::new(&syntax.root, TextKind::default(), classes::range(char::MIN, char::MAX), mode).unwrap();
            for _ in 0..30 {
                let text: String = (0..random.u8(..9)).filter_map(|_| random.choice(['a', 'b', 'é', '€'])).collect();
                let [mut slots, mut expected] = [(); 2].map(|()| vec![None; 2 * syntax.group_count() + 2]);
                let is_found = engine.find(&text, 0, mode, &mut expected).unwrap();
                found += usize::from(is_found);
                match direct.find(&text, 0, mode, &mut slots) {
                    Outcome::Found => assert_eq!((true, slots), (is_found, expected), "{source} on {text}"),
                    Outcome::Absent => assert!(!is_found, "{source} on {text}"),
                    Outcome::UnknownFrom(at) => assert!(!is_found || expected[0] >= NonMaxUsize::new(at), "{source}"),
                }
            }
        }
        assert!(found > 1000);
    }
}
