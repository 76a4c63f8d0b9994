//! Shell-style patterns, by Python's rules: `*` matches a leading dot, and neither `\` nor `{` is special.

use catnipc_builtins::filesystem::{PathText, names, status};
use catnipc_runtime::core::context::check_stack;
use catnipc_runtime::core::error::OS_ERROR;
use catnipc_runtime::core::interrupt;
use catnipc_runtime::protocol::iter;
use catnipc_runtime::{CodePoint, Error, List, OrNone, Result, Text, Value};

use super::{Path, concrete, segment};
use crate::walk::{Entry, entries};

/// Whether `items` match `pattern`, in which an element that `is_star` stands for any run of them.
fn match_with_stars<P, T>(
    pattern: &[P],
    items: &[T],
    is_star: impl Fn(&P) -> bool,
    accepts: impl Fn(&P, &T) -> bool,
) -> bool {
    // Only the last star ever needs to take more, which keeps the work polynomial.
    let (mut at, mut taken, mut last_star) = (0, 0, None);
    while taken < items.len() {
        match (pattern.get(at), last_star) {
            (Some(element), _) if is_star(element) => (at, last_star) = (at + 1, Some((at + 1, taken))),
            (Some(element), _) if accepts(element, &items[taken]) => (at, taken) = (at + 1, taken + 1),
            (_, Some((after, start))) => (at, taken, last_star) = (after, start + 1, Some((after, start + 1))),
            (_, None) => return false,
        }
    }
    pattern[at..].iter().all(is_star)
}

enum Element {
    Star,
    Literal(CodePoint),
    /// `?` is the negation of no ranges.
    Class {
        ranges: Vec<(CodePoint, CodePoint)>,
        is_negated: bool,
    },
}

/// The pattern for one name.
struct NamePattern {
    elements: Vec<Element>,
    ignores_case: bool,
}

fn characters(text: &Text, ignores_case: bool) -> Vec<CodePoint> {
    if ignores_case { text.map_utf8(str::to_lowercase).code_points().collect() } else { text.code_points().collect() }
}

/// The class that follows a `[`, and what follows the class. `None` if it is never closed.
fn class(text: &[CodePoint]) -> Option<(Element, &[CodePoint])> {
    let is_negated = text.first() == Some(&'!'.into());
    let text = &text[usize::from(is_negated)..];
    let end = 1 + text.iter().skip(1).position(|&character| character == ']')?;
    let (mut ranges, mut inside) = (Vec::new(), &text[..end]);
    loop {
        let (range, rest) = match inside {
            [low, dash, high, rest @ ..] if *dash == '-' => ((*low, *high), rest),
            [only, rest @ ..] => ((*only, *only), rest),
            [] => return Some((Element::Class { ranges, is_negated }, &text[end + 1..])),
        };
        ranges.push(range);
        inside = rest;
    }
}

impl NamePattern {
    fn new(text: &Text, ignores_case: bool) -> NamePattern {
        let text = characters(text, ignores_case);
        let (mut elements, mut rest) = (Vec::new(), &text[..]);
        while let Some((&first, after)) = rest.split_first() {
            let (element, after) = match first.classified() {
                '*' => (Element::Star, after),
                '?' => (Element::Class { ranges: Vec::new(), is_negated: true }, after),
                '[' => class(after).unwrap_or((Element::Literal(first), after)),
                _ => (Element::Literal(first), after),
            };
            elements.push(element);
            rest = after;
        }
        NamePattern { elements, ignores_case }
    }

    fn accepts(&self, name: &Text) -> bool {
        let accepts = |element: &Element, character: &CodePoint| match element {
            Element::Star => true,
            Element::Literal(literal) => literal == character,
            Element::Class { ranges, is_negated } => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(character)) != *is_negated
            }
        };
        let is_star = |element: &Element| matches!(element, Element::Star);
        match_with_stars(&self.elements, &characters(name, self.ignores_case), is_star, accepts)
    }
}

/// A root is matched only by itself.
fn part_matches(pattern: &Text, part: &Text, case_sensitive: Option<bool>) -> bool {
    if part.starts_with('/') {
        pattern == part
    } else {
        NamePattern::new(pattern, case_sensitive == Some(false)).accepts(part)
    }
}

/// A relative pattern is matched against the end of the path.
pub(super) fn matches(path: &Path, pattern: &Value, OrNone(case_sensitive): OrNone<bool>) -> Result<bool> {
    let pattern = Path::new(&segment(pattern)?, true);
    if pattern.text == "." {
        return Err(Error::value("empty pattern"));
    }
    let mut parts = path.parts().rev();
    Ok(pattern
        .parts()
        .rev()
        .all(|pattern| parts.next().is_some_and(|part| part_matches(pattern, part, case_sensitive))))
}

pub(super) fn full_match(path: &Path, pattern: &Value, OrNone(case_sensitive): OrNone<bool>) -> Result<bool> {
    let pattern = Path::new(&segment(pattern)?, true);
    let (mut patterns, parts): (Vec<_>, Vec<_>) = (pattern.parts().collect(), path.parts().collect());
    // `a/**` is what is inside `a`, and not `a` itself.
    if patterns.len() > 1 && patterns.last() == Some(&"**".into()) {
        patterns.push("*".into());
    }
    let accepts = |pattern: &&Text, part: &&Text| part_matches(pattern, part, case_sensitive);
    Ok(match_with_stars(&patterns, &parts, |pattern| *pattern == "**", accepts))
}

struct Search {
    case_sensitive: Option<bool>,
    follows_links: bool,
    /// The pattern ends with a slash.
    wants_folders: bool,
    found: Vec<Value>,
}

/// A folder that cannot be read has no matches.
fn readable_entries(folder: &PathText) -> Result<Vec<Entry>> {
    entries(folder).or_else(|error| if error.is(&OS_ERROR) { Ok(Vec::new()) } else { Err(error) })
}

impl Search {
    /// Finds what `patterns` lead to from `path`.
    fn select(&mut self, path: &PathText, patterns: &[&Text]) -> Result<()> {
        check_stack()?;
        interrupt::poll()?;
        match patterns {
            [] => {
                if if self.wants_folders { status::is_folder(path) } else { status::passes(path, false, |_| true) } {
                    self.found.push(concrete(path));
                }
                Ok(())
            }
            [first, second, ..] if *first == "**" && *second == "**" => self.select(path, &patterns[1..]),
            [first, rest @ ..] if *first == "**" => self.select_below(path, rest),
            [name, rest @ ..]
                if *name == ".."
                    || (self.case_sensitive.is_none()
                        && name.position(|character| "*?[".contains(character)).is_none()) =>
            {
                self.select(&path.with(names::joined(path, name)), rest)
            }
            [pattern, rest @ ..] => {
                let pattern = NamePattern::new(pattern, self.case_sensitive == Some(false));
                let entries = readable_entries(path)?;
                let mut matching = entries.iter().filter(|entry| pattern.accepts(&entry.name));
                matching.try_for_each(|entry| self.select(&entry.path, rest))
            }
        }
    }

    /// Tries `patterns` from `top` and from everything below it, in CPython's order.
    fn select_below(&mut self, top: &PathText, patterns: &[&Text]) -> Result<()> {
        if !status::is_folder(top) {
            return Ok(());
        }
        self.select(top, patterns)?;
        let mut pending = vec![top.clone().into_owned()];
        while let Some(folder) = pending.pop() {
            for entry in readable_entries(&folder)? {
                let is_folder = entry.is_folder(self.follows_links);
                if is_folder || (patterns.is_empty() && !self.wants_folders) {
                    self.select(&entry.path, patterns)?;
                }
                pending.extend(is_folder.then_some(entry.path));
            }
        }
        Ok(())
    }
}

pub(super) fn glob(path: &Path, pattern: &Value, case: OrNone<bool>, recurse_symlinks: Option<bool>) -> Result<Value> {
    let pattern = segment(pattern)?;
    if pattern.starts_with('/') {
        return Err(Error::not_implemented("Non-relative patterns are unsupported"));
    }
    let patterns: Vec<_> = names::parts(&pattern).collect();
    if patterns.is_empty() {
        return Err(Error::value("Unacceptable pattern: PosixPath('.')"));
    }
    let mut search = Search {
        case_sensitive: case.0,
        follows_links: recurse_symlinks == Some(true),
        wants_folders: pattern.ends_with('/'),
        found: Vec::new(),
    };
    search.select(&path.on_disk(), &patterns)?;
    iter::iterator(&List::of(search.found))
}

pub(super) fn rglob(path: &Path, pattern: &Value, case: OrNone<bool>, recurse_symlinks: Option<bool>) -> Result<Value> {
    glob(path, &names::joined("**".into(), &segment(pattern)?).into(), case, recurse_symlinks)
}
