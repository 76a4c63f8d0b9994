//! Replacement templates, with their references to groups.

use catnipc_builtins::methods::string::is_identifier;
use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::text;
use catnipc_runtime::{Error, Result, Text, TextBuf, Value};

use super::engine::Slot;
use super::scanner::{self, Numbered, Scanner};
use super::search::span;
use super::subject;
use super::syntax::Syntax;

pub(super) struct Template {
    /// Each group, after the text that precedes it.
    references: Vec<(TextBuf, usize)>,
    tail: TextBuf,
}

/// A replacement as a string, provided that it is of the pattern's type.
pub(super) fn replacement(value: &Value, wants_bytes: bool) -> Result<Value> {
    subject::as_string(value).filter(|found| found.1 == wants_bytes).map(|found| found.0).ok_or_else(|| {
        let expected = if wants_bytes { "a bytes-like object" } else { "str instance" };
        Error::type_error(format!("expected {expected}, {} found", text::type_name(value)))
    })
}

impl Template {
    pub fn parse(source: &Value, syntax: &Syntax, is_bytes: bool) -> Result<Template> {
        let source = replacement(source, is_bytes)?;
        let (source, mut references) = (source.as_text().unwrap_or_default(), Vec::new());
        if !source.contains('\\') {
            return Ok(Template { references, tail: source.to_owned() });
        }
        let (mut scanner, mut tail) = (Scanner::new(source), TextBuf::new());
        while let Some(character) = scanner.take() {
            let start = scanner.at - 1;
            if character != '\\' {
                tail.push(scanner.taken());
                continue;
            }
            let (meaning, at) = match scanner.escaped()? {
                'g' => (Numbered::Group(bracketed_group(&mut scanner, syntax)?), start + 3),
                '0'..='9' => (scanner.numbered(start)?, start + 1),
                '\\' => (Numbered::Character('\\'), start),
                letter if letter.is_ascii_alphabetic() => {
                    (Numbered::Character(scanner::control(letter).ok_or_else(|| scanner.bad_escape(start))?), start)
                }
                _ => {
                    tail.extend(['\\'.into(), scanner.taken()]);
                    continue;
                }
            };
            match meaning {
                Numbered::Character(character) => tail.push(character),
                Numbered::Group(group) if group <= syntax.group_count() => {
                    references.push((std::mem::take(&mut tail), group));
                }
                Numbered::Group(group) => return Err(scanner.error(format!("invalid group reference {group}"), at)),
            }
        }
        Ok(Template { references, tail })
    }

    pub fn uses_groups(&self) -> bool {
        self.references.iter().any(|&(_, group)| group > 0)
    }

    pub fn expand(&self, text: &Text, slots: &[Slot], out: &mut TextBuf) -> Result<()> {
        for (before, group) in &self.references {
            let group = &text[span(slots, *group).unwrap_or_default()];
            heap::reserve(out, before.len() + group.len())?;
            out.push_text(before);
            out.push_text(group);
        }
        heap::reserve(out, self.tail.len()).map(|()| out.push_text(&self.tail))
    }
}

/// Reads the `<name>` or `<number>` after `\g`.
fn bracketed_group(scanner: &mut Scanner, syntax: &Syntax) -> Result<usize> {
    if !scanner.eat('<') {
        return Err(scanner.error("missing <", scanner.at));
    }
    let (at, name) = (scanner.at, scanner.name('>')?);
    match scanner::as_number(&name).or_else(|| syntax.group_named(&name)) {
        Some(group) => Ok(group),
        None if is_identifier(&name) => Err(Error::index(format!("unknown group name '{name}'"))),
        None => Err(scanner.bad_name(&name, at)),
    }
}
