//! Reads `programs.grammar` and `guards.grammar`.
//!
//! A rule is a line `NAME: SIMPLEST`, where SIMPLEST is what shrinking may put in its place, then its productions:
//! `WEIGHT TEMPLATE`, continued on lines that are indented further. A weight ends in `+` if the template nests
//! expressions, and in `++` if it nests statements. The first production must be possible anywhere.
//!
//! In a template, `;` is a line break, `$NAME` is a rule, `$(...)` is a [`Directive`], and `$1` repeats the first name
//! that `new`, `reserve`, `var`, `set`, `name` or `call` chose. A directive's NAME may start with such a number too, as
//! in `1.text`.

use std::collections::HashMap;
use std::sync::LazyLock;

pub type Word = &'static str;

pub static RULES: LazyLock<HashMap<Word, Rule>> =
    LazyLock::new(|| parse(concat!(include_str!("programs.grammar"), include_str!("guards.grammar"))));

pub struct Rule {
    pub simplest: Word,
    pub productions: Vec<Production>,
}

pub struct Production {
    /// Its line, which tells it from the others.
    pub line: usize,
    pub weight: u32,
    pub nests: Nests,
    pub template: Vec<Directive>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nests {
    Nothing,
    Expressions,
    Statements,
}

/// How a variable may be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    /// `var TYPE` chooses any variable; `const NAME TYPE` declares one that is only read.
    Read,
    /// `set TYPE` chooses one that `let NAME TYPE` declared.
    Assign,
    /// `name TYPE` does too, but never an item or a field, since only names can be unpacked into.
    Unpack,
    /// `call TYPE` chooses a function that is cheap enough here; `fn NAME TYPE` declares the one that just ended.
    Call,
}

/// What lasts until `end`, or the end of the template. The number is how often its code runs.
#[derive(Clone, Copy)]
pub enum Region {
    Scope,
    Loop(u64),
    Function(u64),
    /// A lambda that is called where it is written.
    Callback(u64),
}

pub enum Directive {
    Text(Word),
    Rule(Word),
    Repeat(Word),
    /// `new` writes a fresh name; `reserve` only chooses it.
    New {
        is_written: bool,
    },
    /// `own NAME`: a name that is the same throughout one program.
    Own(Word),
    Choose(Usage, Word),
    Declare(Usage, Word, Word),
    /// `item LIST INDEX TYPE` declares `LIST[INDEX]` as if it were a variable.
    Item(Word, Word, Word),
    /// `members NAME` declares each variable again, as a member of the namespace NAME.
    Members(Word),
    /// `has TYPE`: possible only where there is such a variable.
    Has(Word),
    /// `needs FACT`: possible only in a `loop`, under `returns FACT`, or in a style with that trait.
    Needs(Word),
    Returns(Word),
    Open(Region),
    End,
    /// `all`: the variables of the innermost region, with commas.
    All,
    /// `sum TYPE`: those of one type, each followed by `+`.
    Sum(Word),
}

fn parse(text: Word) -> HashMap<Word, Rule> {
    let mut rules: Vec<(Word, Rule)> = Vec::new();
    for (line, text) in text.lines().enumerate().filter(|(_, text)| !text.is_empty() && !text.starts_with('#')) {
        let Some(indented) = text.strip_prefix("  ") else {
            let (name, simplest) = text.split_once(':').expect("a rule starts with `NAME:`");
            rules.push((name, Rule { simplest: simplest.trim(), productions: Vec::new() }));
            continue;
        };
        let productions = &mut rules.last_mut().expect("a production follows a rule").1.productions;
        if indented.starts_with(' ') {
            productions.last_mut().expect("a production to continue").template.extend(template(indented.trim()));
            continue;
        }
        let (head, body) = indented.split_once(' ').unwrap_or((indented, ""));
        let weight = head.trim_end_matches('+');
        let nests = [Nests::Nothing, Nests::Expressions, Nests::Statements][head.len() - weight.len()];
        let weight = weight.parse().expect("a production starts with its weight");
        productions.push(Production { line, weight, nests, template: template(body) });
    }
    rules.into_iter().collect()
}

fn template(text: Word) -> Vec<Directive> {
    let mut pieces = text.split('$');
    let mut directives = vec![Directive::Text(pieces.next().unwrap_or_default())];
    for piece in pieces {
        let (found, rest) = if let Some(inner) = piece.strip_prefix('(') {
            let (words, rest) = inner.split_once(')').expect("a directive is closed");
            (directive(words), rest)
        } else {
            let length = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
            let (word, rest) = piece.split_at(length);
            (if word.parse::<usize>().is_ok() { Directive::Repeat(word) } else { Directive::Rule(word) }, rest)
        };
        directives.extend([found, Directive::Text(rest)]);
    }
    directives
}

fn directive(text: Word) -> Directive {
    let count = |word: Word| word.parse().expect("a region says how often it runs");
    match text.split(' ').collect::<Vec<_>>()[..] {
        ["new"] => Directive::New { is_written: true },
        ["reserve"] => Directive::New { is_written: false },
        ["own", name] => Directive::Own(name),
        ["var", ty] => Directive::Choose(Usage::Read, ty),
        ["set", ty] => Directive::Choose(Usage::Assign, ty),
        ["name", ty] => Directive::Choose(Usage::Unpack, ty),
        ["call", ty] => Directive::Choose(Usage::Call, ty),
        ["const", name, ty] => Directive::Declare(Usage::Read, name, ty),
        ["let", name, ty] => Directive::Declare(Usage::Assign, name, ty),
        ["fn", name, ty] => Directive::Declare(Usage::Call, name, ty),
        ["item", list, index, ty] => Directive::Item(list, index, ty),
        ["members", name] => Directive::Members(name),
        ["has", ty] => Directive::Has(ty),
        ["needs", fact] => Directive::Needs(fact),
        ["returns", ty] => Directive::Returns(ty),
        ["scope"] => Directive::Open(Region::Scope),
        ["loop", times] => Directive::Open(Region::Loop(count(times))),
        ["function", times] => Directive::Open(Region::Function(count(times))),
        ["callback", times] => Directive::Open(Region::Callback(count(times))),
        ["end"] => Directive::End,
        ["all"] => Directive::All,
        ["sum", ty] => Directive::Sum(ty),
        _ => panic!("unknown directive `{text}`"),
    }
}
