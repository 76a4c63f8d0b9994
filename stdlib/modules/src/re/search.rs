//! Finding matches: choosing the engine for a text, and going from one match to the next as Python does.

use std::ops::Range;
use std::sync::Arc;

use catnipc_runtime::core::interrupt;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::{Object, Result, Str, Trace, Value};

use super::alphabets::{Alphabet, Alphabets};
use super::direct::{Direct, Outcome};
use super::engine::{Engine, Mode, Slot, Slots};
use super::stand_ins::StandIns;
use super::subject::Subject;
use super::syntax::{Assertion, Node, Syntax};
use super::translate::{Ending, TextKind, Words};
use super::{classes, parse};

/// What is learnt by reading more bytes of a text than this is remembered.
const LONG: usize = 256;

/// A parsed pattern, and the engines that were built for it so far.
#[derive(Trace)]
pub(super) struct Matcher {
    /// The pattern, as a string.
    source: Value,
    #[trace(skip)]
    pub syntax: Syntax,
    #[trace(skip)]
    direct: Option<Direct>,
    has_dollar: bool,
    has_boundary: bool,
    /// Whether an empty match may hide a longer one at the same place.
    may_prefer_empty: bool,
    #[trace(skip)]
    engines: SharedRefCell<Vec<(TextKind, Mode, Arc<Engine>)>>,
    #[trace(skip)]
    alphabets: SharedRefCell<Alphabets>,
    /// The last long string that was scanned for [`Words`], since a tokenizer comes back to it at each token.
    scanned: SharedRefCell<(Value, Words)>,
    /// The same for a string whose first line is long, with the end of that line.
    first_newline: SharedRefCell<(Value, usize)>,
    /// How the last subject with surrogates was searched, which the next search is likely to want too.
    substitute: SharedRefCell<Option<Substitute>>,
}

/// What is searched in place of a subject with surrogates.
#[derive(Clone, Trace)]
struct Substitute {
    subject: Value,
    #[trace(skip)]
    stand_ins: StandIns,
    /// The subject with the stand-ins, and the [`Matcher`] for them.
    string: Value,
    matcher: Value,
}

impl Object for Matcher {
    fn type_name(&self) -> &str {
        "matcher"
    }
}

#[inline]
pub(super) fn span(slots: &[Slot], group: usize) -> Option<Range<usize>> {
    Some(slots[2 * group]?.get()..slots[2 * group + 1]?.get())
}

impl Matcher {
    pub fn new(source: Value, flags: i64, is_bytes: bool, stand_ins: Option<&StandIns>) -> Result<Matcher> {
        let syntax = parse::parse(source.as_text().unwrap_or_default(), flags, is_bytes, stand_ins)?;
        let root = &syntax.root;
        let has_choice = root.has(|node| matches!(node, Node::Alternatives(_) | Node::Repeat { is_lazy: true, .. }));
        Ok(Matcher {
            source,
            direct: Direct::new(root),
            has_dollar: root.has(|node| matches!(node, Node::Assertion(Assertion::LastLineEnd))),
            has_boundary: root.has(|node| matches!(node, Node::Assertion(Assertion::Boundary { .. }))),
            may_prefer_empty: has_choice && root.width().max > 0,
            engines: SharedRefCell::default(),
            // A scan may outlast the matcher for its stand-ins, and so cannot refer to an alphabet of that.
            alphabets: if stand_ins.is_some() { Alphabets::exhausted() } else { Alphabets::default() }.into(),
            scanned: SharedRefCell::default(),
            first_newline: SharedRefCell::default(),
            substitute: SharedRefCell::default(),
            syntax,
        })
    }

    #[inline]
    fn new_slots(&self) -> Slots {
        Slots::from_elem(None, 2 * (self.syntax.group_count() + 1))
    }

    /// Only what matters to this pattern is looked at.
    #[inline]
    fn kind_of(&self, subject: &Subject) -> TextKind {
        let mut kind = TextKind { alphabet: self.alphabet_of(subject.string()), ..TextKind::default() };
        if let Some(body) = subject.text().strip_suffix('\n').filter(|_| self.has_dollar) {
            let has_another = self.has_newline(subject.string(), body.as_bytes());
            kind.ending = if has_another { Ending::LastOfSeveralNewlines } else { Ending::OnlyNewline };
        }
        if self.has_boundary && subject.text().is_empty() {
            kind.words = Words::Absent;
        } else if self.has_boundary && kind.alphabet != Alphabet::Ascii {
            kind.words = self.words_of(subject);
        }
        kind
    }

    #[inline]
    fn alphabet_of(&self, string: &Str) -> Alphabet {
        if string.is_ascii() {
            Alphabet::Ascii
        } else if self.alphabets.is_shared() || self.alphabets.borrow().are_exhausted() {
            Alphabet::Unicode
        } else {
            self.alphabets.borrow_mut().covering(&string.classified())
        }
    }

    /// Whether there is a newline in `start`, with which `string` starts.
    fn has_newline(&self, string: &Str, start: &[u8]) -> bool {
        if memchr::memrchr(b'\n', &start[start.len().saturating_sub(LONG)..]).is_some() {
            return true;
        }
        if let (known, first) = &*self.first_newline.borrow()
            && known.is(&string.to_value())
        {
            return *first < start.len();
        }
        let first = memchr::memchr(b'\n', string.as_text().as_bytes()).unwrap_or(usize::MAX);
        if first > LONG && !self.first_newline.is_shared() {
            self.first_newline.replace((string.to_value(), first));
        }
        first < start.len()
    }

    fn words_of(&self, subject: &Subject) -> Words {
        let string = subject.string();
        if let (scanned, words) = &*self.scanned.borrow()
            && scanned.is(&string.to_value())
        {
            return *words;
        }
        let is_disputed =
            |c: char| !c.is_ascii() && regex_syntax::is_word_character(c) != classes::contains(&classes::WORD, c);
        let words = if string.classified().chars().any(is_disputed) { Words::Disputed } else { Words::Agreed };
        if string.as_text().len() > LONG && !self.scanned.is_shared() {
            self.scanned.replace((string.to_value(), words));
        }
        words
    }

    #[inline]
    fn engine(&self, kind: TextKind, mode: Mode) -> Result<Arc<Engine>> {
        let mode = if mode == Mode::Prefix { Mode::Search } else { mode };
        if let Some((.., engine)) = self.engines.borrow().iter().find(|known| (known.0, known.1) == (kind, mode)) {
            return Ok(engine.clone());
        }
        let characters = self.alphabets.borrow().characters(kind.alphabet);
        let engine = Arc::new(Engine::new(&self.syntax.root, kind, characters, mode)?);
        self.engines.borrow_mut().push((kind, mode, engine.clone()));
        Ok(engine)
    }

    #[cold]
    fn substitute_for(&self, subject: &Str) -> Result<Substitute> {
        let last = self.substitute.borrow().clone();
        if let Some(last) = last.as_ref().filter(|last| last.subject.is(&subject.to_value())) {
            return Ok(last.clone());
        }
        let stand_ins = StandIns::for_subject(subject.as_text())?;
        let matcher = match last.filter(|last| last.stand_ins == stand_ins) {
            Some(last) => last.matcher,
            None => Value::object(Matcher::new(self.source.clone(), self.syntax.flags, false, Some(&stand_ins))?),
        };
        let string = stand_ins.apply(subject.as_text()).into();
        let substitute = Substitute { subject: subject.to_value(), stand_ins, string, matcher };
        self.substitute.replace(Some(substitute.clone()));
        Ok(substitute)
    }

    /// Fills `slots` with the first match from `start` on, and tells whether there is one. `kind` keeps what
    /// was learnt of the text for the next call.
    #[inline]
    fn find(
        &self,
        subject: &Subject,
        kind: &mut Option<TextKind>,
        start: usize,
        mode: Mode,
        slots: &mut [Slot],
    ) -> Result<bool> {
        let Some(text) = subject.string().as_utf8().map(|whole| &whole[..subject.window.end]) else {
            let Substitute { string, matcher, .. } = self.substitute_for(subject.string())?;
            let matcher: &Matcher = matcher.downcast().expect("`substitute_for` made it");
            return matcher.find(&subject.within(string), kind, start, mode, slots);
        };
        let start = match self.direct.as_ref().map(|direct| direct.find(text, start, mode, slots)) {
            Some(Outcome::Found) => return Ok(true),
            Some(Outcome::Absent) => return Ok(false),
            Some(Outcome::UnknownFrom(later)) => later,
            None => start,
        };
        let engine = self.engine(*kind.get_or_insert_with(|| self.kind_of(subject)), mode)?;
        let Some(direct) = self.direct.as_ref().filter(|_| mode == Mode::Search && slots.len() > 2) else {
            return engine.find(text, start, mode, slots);
        };
        // An engine is quick to find where a match lies, and slow to find its groups.
        let is_found = engine.find(text, start, mode, &mut slots[..2])?;
        let Some(Range { start, .. }) = span(slots, 0).filter(|_| is_found) else { return Ok(false) };
        match direct.find(text, start, Mode::Prefix, slots) {
            Outcome::Found => Ok(true),
            _ => engine.find(text, start, Mode::Prefix, slots),
        }
    }

    #[inline]
    pub fn first(&self, subject: &Subject, mode: Mode) -> Result<Option<Slots>> {
        let (Range { start, end }, mut slots) = (subject.window.clone(), self.new_slots());
        Ok((start <= end && self.find(subject, &mut None, start, mode, &mut slots)?).then_some(slots))
    }

    pub fn scan(&self, subject: &Subject) -> Scan {
        Scan { kind: None, position: subject.window.start, follows_empty: false, slots: self.new_slots() }
    }
}

/// A walk over the matches of a text.
pub(super) struct Scan {
    kind: Option<TextKind>,
    position: usize,
    /// After an empty match, the next may start at the same place but not end there.
    follows_empty: bool,
    /// The positions of the last match's groups.
    pub slots: Slots,
}

impl Scan {
    /// The span of the next match.
    #[inline]
    pub fn advance(&mut self, matcher: &Matcher, subject: &Subject) -> Result<Option<Range<usize>>> {
        interrupt::check()?;
        let (text, mut is_found) = (subject.text(), false);
        if self.follows_empty {
            if matcher.may_prefer_empty && self.position < text.len() {
                is_found =
                    matcher.find(subject, &mut self.kind, self.position, Mode::NonEmptyPrefix, &mut self.slots)?;
            }
            self.position += text[self.position..].offset_after(1).max(1);
        }
        if !is_found && self.position <= text.len() {
            is_found = matcher.find(subject, &mut self.kind, self.position, Mode::Search, &mut self.slots)?;
        }
        let found = span(&self.slots, 0).filter(|_| is_found);
        (self.position, self.follows_empty) =
            found.as_ref().map_or((usize::MAX, false), |span| (span.end, span.is_empty()));
        Ok(found)
    }
}
