//! Reads a pattern by Python's grammar, and refuses it in Python's words.

use catnipc_builtins::methods::string::is_identifier;
use catnipc_runtime::core::context;
use catnipc_runtime::{CodePoint, Error, Result, Text, Value, concat_text};

use super::ERROR;
use super::classes::{self, Class};
use super::flags::{self, ALPHABETS, ASCII, DOTALL, IGNORECASE, LOCALE, MULTILINE, UNICODE, VERBOSE};
use super::scanner::{self, Numbered, Scanner};
use super::stand_ins::StandIns;
use super::syntax::{Assertion, Node, Syntax, Width};

/// The engines recurse over the tree.
const DEEPEST: usize = 200;

struct Parser<'a> {
    stand_ins: Option<&'a StandIns>,
    scanner: Scanner,
    is_bytes: bool,
    /// The flags in force at the cursor.
    flags: i64,
    depth: usize,
    /// For each group opened so far, its width once it is closed.
    widths: Vec<Option<Width>>,
    closing_order: Vec<usize>,
    names: Vec<(String, usize)>,
    /// The groups that conditions test, which may come later, and where.
    tested: Vec<(usize, usize)>,
}

/// A member of a set.
enum Member {
    Character(CodePoint),
    Category(Class),
}

/// Without `stand_ins`, the result is for subjects that have no surrogate.
pub(super) fn parse(pattern: &Text, flags: i64, is_bytes: bool, stand_ins: Option<&StandIns>) -> Result<Syntax> {
    let (widths, closing_order, names, tested) = Default::default();
    let scanner = Scanner::new(pattern);
    let mut parser = Parser { stand_ins, scanner, is_bytes, flags, depth: 0, widths, closing_order, names, tested };
    let root = parser.alternatives()?;
    check_alphabet(parser.flags, is_bytes)?;
    if parser.scanner.peek().is_some() {
        return Err(parser.scanner.error("unbalanced parenthesis", parser.scanner.at));
    }
    if let Some(&(group, at)) = parser.tested.iter().find(|(group, _)| *group > parser.widths.len()) {
        return Err(parser.scanner.error(format!("invalid group reference {group}"), at));
    }
    Ok(Syntax { root, flags: parser.effective_flags(), closing_order: parser.closing_order, names: parser.names })
}

fn check_alphabet(flags: i64, is_bytes: bool) -> Result<()> {
    let has = |wanted| flags & wanted == wanted;
    Err(Error::value(match is_bytes {
        false if has(LOCALE) => "cannot use LOCALE flag with a str pattern",
        false if has(ASCII | UNICODE) => "ASCII and UNICODE flags are incompatible",
        true if has(UNICODE) => "cannot use UNICODE flag with a bytes pattern",
        true if has(ASCII | LOCALE) => "ASCII and LOCALE flags are incompatible",
        _ => return Ok(()),
    }))
}

impl Parser<'_> {
    fn effective_flags(&self) -> i64 {
        if self.is_bytes || self.flags & ASCII != 0 { self.flags } else { self.flags | UNICODE }
    }

    fn has(&self, flag: i64) -> bool {
        self.effective_flags() & flag != 0
    }

    fn alternatives(&mut self) -> Result<Node> {
        let mut branches = vec![self.sequence(self.depth == 0)?];
        while self.scanner.eat('|') {
            branches.push(self.sequence(false)?);
        }
        Ok(if branches.len() == 1 { branches.remove(0) } else { Node::Alternatives(branches) })
    }

    fn sequence(&mut self, starts_pattern: bool) -> Result<Node> {
        let (mut nodes, mut was_repeated) = (Vec::new(), false);
        while let Some(character) = self.scanner.next_if(|next| !matches!(next, '|' | ')')) {
            let start = self.scanner.at - 1;
            if let Some((min, max)) = self.quantifier(character)? {
                let body = match nodes.pop() {
                    None | Some(Node::Assertion(_)) => return Err(self.scanner.error("nothing to repeat", start)),
                    Some(_) if was_repeated => return Err(self.scanner.error("multiple repeat", start)),
                    Some(body) => Box::new(body),
                };
                let is_lazy = self.scanner.eat('?');
                let repeat = Node::Repeat { body, min, max, is_lazy };
                nodes.push(if !is_lazy && self.scanner.eat('+') { Node::Atomic(repeat.into()) } else { repeat });
                was_repeated = true;
            } else if let Some(node) = self.atom(character, start, starts_pattern && nodes.is_empty())? {
                nodes.push(node);
                was_repeated = false;
            }
        }
        Ok(Node::Sequence(nodes))
    }

    fn quantifier(&mut self, first: char) -> Result<Option<(u32, Option<u32>)>> {
        let start = self.scanner.at;
        match first {
            '?' => return Ok(Some((0, Some(1)))),
            '*' => return Ok(Some((0, None))),
            '+' => return Ok(Some((1, None))),
            '{' if self.scanner.peek() != Some('}') => {}
            _ => return Ok(None),
        }
        let min = self.scanner.digits(usize::MAX, 10);
        let max = if self.scanner.eat(',') { self.scanner.digits(usize::MAX, 10) } else { min.clone() };
        if !self.scanner.eat('}') {
            self.scanner.at = start;
            return Ok(None);
        }
        let count = |digits: String| {
            let too_large = || Error::overflow("the repetition number is too large");
            (!digits.is_empty())
                .then(|| digits.parse().ok().filter(|&n| n < u32::MAX).ok_or_else(too_large))
                .transpose()
        };
        match (count(min)?.unwrap_or(0), count(max)?) {
            (min, Some(max)) if max < min => Err(self.scanner.error("min repeat greater than max repeat", start)),
            bounds => Ok(Some(bounds)),
        }
    }

    /// `None` is for what matches nothing and cannot be repeated: comments, spacing and flags.
    fn atom(&mut self, first: char, start: usize, starts_pattern: bool) -> Result<Option<Node>> {
        Ok(Some(match first {
            ' ' | '\t'..='\r' if self.has(VERBOSE) => return Ok(None),
            '#' if self.has(VERBOSE) => {
                self.skip_past('\n');
                return Ok(None);
            }
            '(' => return self.parenthesis(start, starts_pattern),
            '[' => Node::Class(self.set(start)?),
            '\\' => self.escape(start)?,
            '.' if self.has(DOTALL) => Node::Class(classes::negated(Class::empty())),
            '.' => Node::Class(classes::negated(classes::range('\n', '\n'))),
            '^' => Node::Assertion(if self.has(MULTILINE) { Assertion::LineStart } else { Assertion::TextStart }),
            '$' => Node::Assertion(if self.has(MULTILINE) { Assertion::LineEnd } else { Assertion::LastLineEnd }),
            _ => self.literal(self.scanner.taken()),
        }))
    }

    /// Skips a comment, and tells whether its `end` was found.
    fn skip_past(&mut self, end: char) -> bool {
        while let Some(character) = self.scanner.next_if(|next| next != end) {
            self.scanner.next_if(|_| character == '\\');
        }
        self.scanner.eat(end)
    }

    fn range(&self, first: CodePoint, last: CodePoint) -> Class {
        self.stand_ins.map_or_else(|| classes::characters(first, last), |stand_ins| stand_ins.range(first, last))
    }

    fn literal(&self, character: CodePoint) -> Node {
        Node::Class(classes::folded(self.range(character, character), self.effective_flags()))
    }

    fn escape(&mut self, start: usize) -> Result<Node> {
        Ok(match self.scanner.escaped()? {
            'A' => Node::Assertion(Assertion::TextStart),
            'Z' => Node::Assertion(Assertion::TextEnd),
            letter @ ('b' | 'B') => {
                Node::Assertion(Assertion::Boundary { is_negative: letter == 'B', is_ascii: !self.has(UNICODE) })
            }
            '0'..='9' => match self.scanner.numbered(start)? {
                Numbered::Character(character) => self.literal(character.into()),
                Numbered::Group(group) if group <= self.widths.len() => self.backreference(group, start)?,
                Numbered::Group(group) => {
                    return Err(self.scanner.error(format!("invalid group reference {group}"), start + 1));
                }
            },
            other => match self.escaped_member(other, start)? {
                Member::Character(character) => self.literal(character),
                Member::Category(class) => Node::Class(class),
            },
        })
    }

    fn backreference(&self, group: usize, at: usize) -> Result<Node> {
        let width = self.widths[group - 1].ok_or_else(|| self.scanner.error("cannot refer to an open group", at))?;
        Ok(Node::Backreference { group, ignores_case: self.has(IGNORECASE), width })
    }

    fn escaped_member(&mut self, letter: char, start: usize) -> Result<Member> {
        if let Some(class) = classes::category(letter, self.effective_flags()) {
            return Ok(Member::Category(class));
        }
        Ok(Member::Character(match letter {
            'x' => self.hexadecimal(2, start)?,
            'u' if !self.is_bytes => self.hexadecimal(4, start)?,
            'U' if !self.is_bytes => self.hexadecimal(8, start)?,
            'N' if !self.is_bytes => {
                return Err(self.scanner.error("\\N{...} is not supported: use \\u", start).declined());
            }
            '0'..='7' => self.scanner.octal(start)?.into(),
            _ if letter.is_ascii_alphanumeric() => {
                scanner::control(letter).ok_or_else(|| self.scanner.bad_escape(start))?.into()
            }
            _ => self.scanner.taken(),
        }))
    }

    fn hexadecimal(&mut self, length: usize, start: usize) -> Result<CodePoint> {
        let digits = self.scanner.digits(length, 16);
        if digits.len() < length {
            return Err(self.scanner.error(concat_text!["incomplete escape ", self.scanner.since(start)], start));
        }
        u32::from_str_radix(&digits, 16).ok().and_then(CodePoint::new).ok_or_else(|| self.scanner.bad_escape(start))
    }

    fn member(&mut self, set_start: usize) -> Result<Member> {
        match self.scanner.take() {
            None => Err(self.scanner.error("unterminated character set", set_start)),
            Some('\\') => self.scanner.escaped().and_then(|letter| self.escaped_member(letter, self.scanner.at - 2)),
            Some(_) => Ok(Member::Character(self.scanner.taken())),
        }
    }

    fn set(&mut self, start: usize) -> Result<Class> {
        let is_negated = self.scanner.eat('^');
        let (mut listed, mut categories, first) = (Class::empty(), Class::empty(), self.scanner.at);
        while self.scanner.at == first || !self.scanner.eat(']') {
            let at = self.scanner.at;
            let low = self.member(start)?;
            if self.scanner.eat('-') {
                if self.scanner.peek() != Some(']') {
                    match (low, self.member(start)?) {
                        (Member::Character(low), Member::Character(high)) if low <= high => {
                            listed.union(&self.range(low, high));
                            continue;
                        }
                        _ => {
                            return Err(self
                                .scanner
                                .error(concat_text!["bad character range ", self.scanner.since(at)], at));
                        }
                    }
                }
                listed.union(&classes::range('-', '-'));
            }
            match low {
                Member::Character(character) => listed.union(&self.range(character, character)),
                Member::Category(class) => categories.union(&class),
            }
        }
        categories.union(&classes::folded(listed, self.effective_flags()));
        Ok(if is_negated { classes::negated(categories) } else { categories })
    }

    fn required(&mut self, problem: &str) -> Result<char> {
        self.scanner.take().ok_or_else(|| self.scanner.error(problem, self.scanner.at))
    }

    /// Reads what the parenthesis at `start` holds, and its end.
    fn enclosed<T>(&mut self, start: usize, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Box<T>> {
        if self.depth == DEEPEST {
            return Err(Error::stack_exhausted());
        }
        context::check_stack()?;
        self.depth += 1;
        let contents = read(self)?;
        self.depth -= 1;
        if self.scanner.eat(')') {
            Ok(Box::new(contents))
        } else {
            Err(self.scanner.error("missing ), unterminated subpattern", start))
        }
    }

    fn parenthesis(&mut self, start: usize, starts_pattern: bool) -> Result<Option<Node>> {
        const CUT_SHORT: &str = "unexpected end of pattern";
        if !self.scanner.eat('?') {
            return self.group(start).map(Some);
        }
        let kind = self.required(CUT_SHORT)?;
        let detail = if matches!(kind, 'P' | '<') { Some(self.required(CUT_SHORT)?) } else { None };
        Ok(Some(match (kind, detail) {
            (':', _) => *self.enclosed(start, Parser::alternatives)?,
            ('>', _) => Node::Atomic(self.enclosed(start, Parser::alternatives)?),
            ('#', _) if self.skip_past(')') => return Ok(None),
            ('#', _) => return Err(self.scanner.error("missing ), unterminated comment", start)),
            ('P', Some('<')) => self.named_group(start)?,
            ('P', Some('=')) => {
                let (at, name) = (self.scanner.at, self.scanner.name(')')?);
                self.backreference(self.group_named(&name, at)?, at)?
            }
            (sign @ ('=' | '!'), None) | ('<', Some(sign @ ('=' | '!'))) => {
                let (body, is_behind) = (self.enclosed(start, Parser::alternatives)?, kind == '<');
                if is_behind && body.width().min != body.width().max {
                    return Err(Error::new(&ERROR, "look-behind requires fixed-width pattern"));
                }
                Node::Look { body, is_behind, is_negative: sign == '!' }
            }
            ('(', _) => self.conditional(start)?,
            _ if kind == '-' || flags::of_letter(kind).is_some() => return self.inline_flags(start, starts_pattern),
            _ => {
                return Err(self
                    .scanner
                    .error(concat_text!["unknown extension ", self.scanner.since(start + 1)], start + 1));
            }
        }))
    }

    fn group(&mut self, start: usize) -> Result<Node> {
        self.widths.push(None);
        let (group, body) = (self.widths.len(), self.enclosed(start, Parser::alternatives)?);
        self.widths[group - 1] = Some(body.width());
        self.closing_order.push(group);
        Ok(Node::Group(body))
    }

    fn named_group(&mut self, start: usize) -> Result<Node> {
        let (at, name, group) = (self.scanner.at, self.scanner.name('>')?, self.widths.len() + 1);
        if !is_identifier(&name) {
            return Err(self.scanner.bad_name(&name, at));
        } else if let Ok(earlier) = self.group_named(&name, at) {
            let problem = format!("redefinition of group name '{name}' as group {group}; was group {earlier}");
            return Err(self.scanner.error(problem, at));
        }
        self.names.push((name, group));
        self.group(start)
    }

    fn group_named(&self, name: &str, at: usize) -> Result<usize> {
        match self.names.iter().find(|(known, _)| known == name) {
            Some(&(_, group)) => Ok(group),
            None if !is_identifier(name) => Err(self.scanner.bad_name(name, at)),
            None => Err(self.scanner.error(format!("unknown group name {:?}", Value::from(name)), at)),
        }
    }

    fn conditional(&mut self, start: usize) -> Result<Node> {
        let (at, name) = (self.scanner.at, self.scanner.name(')')?);
        let group = scanner::as_number(&name).map_or_else(|| self.group_named(&name, at), Ok)?;
        if group == 0 {
            return Err(self.scanner.error("bad group number", at));
        }
        self.tested.push((group, at));
        let branches = self.enclosed(start, |this| {
            let yes = this.sequence(false)?;
            let no = if this.scanner.eat('|') { this.sequence(false)? } else { Node::Sequence(Vec::new()) };
            if this.scanner.peek() == Some('|') {
                return Err(this.scanner.error("conditional backref with more than two branches", this.scanner.at));
            }
            Ok([yes, no])
        })?;
        Ok(Node::Conditional { group, branches })
    }

    /// `(?flags)`, or `(?flags-flags:...)`.
    fn inline_flags(&mut self, start: usize, starts_pattern: bool) -> Result<Option<Node>> {
        self.scanner.at -= 1;
        let (added, end) = self.flag_letters(true, "-:)", "missing -, : or )")?;
        if end == ')' {
            if !starts_pattern {
                return Err(self.scanner.error("global flags not at the start of the expression", start));
            }
            self.flags |= added;
            return Ok(None);
        }
        if end == '-' && !self.scanner.peek().is_some_and(char::is_alphabetic) {
            return Err(self.scanner.error("missing flag", self.scanner.at));
        }
        let removed = if end == '-' { self.flag_letters(false, ":", "missing :")?.0 } else { 0 };
        if added & removed != 0 {
            return Err(self.scanner.error("bad inline flags: flag turned on and off", self.scanner.at - 1));
        }
        let (outer, replaced) = (self.flags, if added & ALPHABETS == 0 { 0 } else { ALPHABETS });
        self.flags = outer & !replaced & !removed | added;
        let body = self.enclosed(start, Parser::alternatives)?;
        self.flags = outer;
        Ok(Some(*body))
    }

    /// Reads letters up to one of `ends`, and returns their flags and that end.
    fn flag_letters(&mut self, turns_on: bool, ends: &str, unfinished: &str) -> Result<(i64, char)> {
        let mut all = 0;
        loop {
            let letter = self.required(unfinished)?;
            let Some(flag) = flags::of_letter(letter) else {
                let problem = if letter.is_alphabetic() { "unknown flag" } else { unfinished };
                let end = Some((all, letter)).filter(|_| ends.contains(letter));
                return end.ok_or_else(|| self.scanner.error(problem, self.scanner.at - 1));
            };
            all |= flag;
            let problem = match flag {
                ASCII | LOCALE | UNICODE if !turns_on => "cannot turn off flags 'a', 'u' and 'L'",
                LOCALE if !self.is_bytes => "cannot use 'L' flag with a str pattern",
                UNICODE if self.is_bytes => "cannot use 'u' flag with a bytes pattern",
                _ if (all & ALPHABETS).count_ones() > 1 => "flags 'a', 'u' and 'L' are incompatible",
                _ => continue,
            };
            return Err(self.scanner.error(format!("bad inline flags: {problem}"), self.scanner.at));
        }
    }
}
