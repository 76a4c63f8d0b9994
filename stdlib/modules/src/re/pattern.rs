//! `re.Pattern` and its methods.

use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::core::heap;
use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::{call, compare, hash, text};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{Builtin, Error, Name, Object, Result, Str, TextBuf, Trace, Tuple, Value, builtins};

use super::engine::{Mode, Slots};
use super::matches::Match;
use super::search::{Matcher, Scan, span};
use super::subject::{self, Subject};
use super::template::{self, Template};
use super::{flags, truncated_repr};

#[derive(Trace)]
pub(super) struct Pattern {
    source: Value,
    pub is_bytes: bool,
    pub matcher: Matcher,
    /// The named groups, with their names as strings that every `groupdict` shares.
    pub names: Vec<(Value, usize)>,
}

pub(super) static METHODS: &[Builtin] = builtins![
    search(pattern; string, pos, endpos) [interruptible],
    match_start as "match"(pattern; string, pos, endpos) [interruptible],
    fullmatch(pattern; string, pos, endpos) [interruptible],
    findall(pattern; string, pos, endpos) [interruptible, flow(Flow::Matched(Type::LIST))],
    finditer(pattern; string, pos, endpos) [pure],
    split(pattern; string, maxsplit) [interruptible],
    sub(pattern; repl, string, count) [calls(repl), interruptible, flow(Flow::Matched(Type::STR))],
    subn(pattern; repl, string, count) [calls(repl), interruptible],
];

impl Pattern {
    pub fn new(source: &Value, flags: i64) -> Result<Pattern> {
        let refuse = || Error::type_error("first argument must be string or compiled pattern");
        let (string, is_bytes) = subject::as_string(source).ok_or_else(refuse)?;
        let matcher = Matcher::new(string, flags, is_bytes, None)?;
        let names = matcher.syntax.names.iter().map(|(name, group)| (name.as_str().into(), *group)).collect();
        Ok(Pattern { source: source.clone(), is_bytes, matcher, names })
    }

    /// The contents of a value that was made by compiling, or on which a method of patterns was found.
    #[inline]
    pub fn known(value: &Value) -> &Pattern {
        value.downcast().expect("it is a pattern")
    }
}

fn new_match(pattern: &Value, subject: Subject, slots: Slots) -> Value {
    Value::object(Match { pattern: pattern.clone(), subject, slots })
}

#[inline]
fn first(this: &Value, string: &Value, start: Option<i64>, end: Option<i64>, mode: Mode) -> Result<Value> {
    let pattern = Pattern::known(this);
    let subject = Subject::new(string, pattern.is_bytes, start, end)?;
    Ok(pattern.matcher.first(&subject, mode)?.map(|slots| new_match(this, subject, slots)).into())
}

pub(super) fn search(this: &Value, string: &Value, start: Option<i64>, end: Option<i64>) -> Result<Value> {
    first(this, string, start, end, Mode::Search)
}

pub(super) fn match_start(this: &Value, string: &Value, start: Option<i64>, end: Option<i64>) -> Result<Value> {
    first(this, string, start, end, Mode::Prefix)
}

pub(super) fn fullmatch(this: &Value, string: &Value, start: Option<i64>, end: Option<i64>) -> Result<Value> {
    first(this, string, start, end, Mode::Whole)
}

pub(super) fn findall(this: &Value, string: &Value, start: Option<i64>, end: Option<i64>) -> Result<Value> {
    let Pattern { matcher, is_bytes, .. } = Pattern::known(this);
    let subject = Subject::new(string, *is_bytes, start, end)?;
    let (mut scan, mut found) = (matcher.scan(&subject), Vec::new());
    while scan.advance(matcher, &subject)?.is_some() {
        let text = |group| subject.part(span(&scan.slots, group).unwrap_or_default());
        let item = match matcher.syntax.group_count() {
            only @ (0 | 1) => text(only),
            count => Tuple::from_fn(count, |at| text(at + 1)),
        };
        heap::try_push(&mut found, item)?;
    }
    Ok(found.into())
}

pub(super) fn finditer(this: &Value, string: &Value, start: Option<i64>, end: Option<i64>) -> Result<Value> {
    let pattern = Pattern::known(this);
    let subject = Subject::new(string, pattern.is_bytes, start, end)?;
    Ok(Value::object(Matches { pattern: this.clone(), scan: pattern.matcher.scan(&subject).into(), subject }))
}

/// How many matches a `count` allows: zero is no limit.
fn allowed(count: Option<i64>) -> i64 {
    count.filter(|&count| count != 0).unwrap_or(i64::MAX)
}

pub(super) fn split(this: &Value, string: &Value, most: Option<i64>) -> Result<Vec<Value>> {
    let Pattern { matcher, is_bytes, .. } = Pattern::known(this);
    let subject = Subject::new(string, *is_bytes, None, None)?;
    let (mut scan, mut parts, mut done) = (matcher.scan(&subject), Vec::new(), 0);
    for _ in 0..allowed(most) {
        let Some(found) = scan.advance(matcher, &subject)? else { break };
        heap::try_push(&mut parts, subject.part(done..found.start))?;
        let text = |group| Value::from(span(&scan.slots, group).map(|span| subject.part(span)));
        parts.extend((1..=matcher.syntax.group_count()).map(text));
        done = found.end;
    }
    parts.push(subject.part(done..subject.window.end));
    Ok(parts)
}

fn substitute(this: &Value, replacement: &Value, string: &Value, most: Option<i64>) -> Result<(Value, i64)> {
    let Pattern { matcher, is_bytes, .. } = Pattern::known(this);
    let subject = Subject::new(string, *is_bytes, None, None)?;
    let template = (!call::is_callable(replacement)).then(|| Template::parse(replacement, &matcher.syntax, *is_bytes));
    let (template, mut scan, text) = (template.transpose()?, matcher.scan(&subject), subject.text());
    if template.as_ref().is_some_and(|template| !template.uses_groups()) {
        // Finding only the ends of a match is much quicker.
        scan.slots.truncate(2);
    }
    let (mut out, mut done, mut count) = (TextBuf::new(), 0, 0);
    while count < allowed(most)
        && let Some(found) = scan.advance(matcher, &subject)?
    {
        heap::reserve(&mut out, text.len() - done)?;
        out.reserve(text.len().saturating_sub(out.len()));
        out.push_text(&text[done..found.start]);
        if let Some(template) = &template {
            template.expand(text, &scan.slots, &mut out)?;
        } else {
            let piece = call::callback(replacement, &[new_match(this, subject.clone(), scan.slots.clone())])?;
            if !piece.is_none() {
                out.push_text(template::replacement(&piece, *is_bytes)?.as_text().unwrap_or_default());
            }
        }
        Str::check_size(out.len())?;
        (done, count) = (found.end, count + 1);
    }
    if count == 0 {
        return Ok((subject.part(0..text.len()), 0));
    }
    heap::reserve(&mut out, text.len() - done)?;
    out.push_text(&text[done..]);
    Str::check_room(out.len())?;
    Ok((subject::restored(&out, *is_bytes), count))
}

pub(super) fn sub(this: &Value, replacement: &Value, string: &Value, most: Option<i64>) -> Result<Value> {
    substitute(this, replacement, string, most).map(|(text, _)| text)
}

pub(super) fn subn(this: &Value, replacement: &Value, string: &Value, most: Option<i64>) -> Result<Value> {
    substitute(this, replacement, string, most).map(|(text, count)| Tuple::of([text, count.into()]))
}

impl Object for Pattern {
    fn type_name(&self) -> &str {
        "re.Pattern"
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        Some(Ok(Recipe::new("re.compile", [self.source.clone(), self.matcher.syntax.flags.into()])))
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["re.compile(", truncated_repr(&text::repr(&self.source)?, 200)]);
        let shown = self.matcher.syntax.flags & !flags::UNICODE;
        if shown != 0 {
            out.push_str(", ");
            flags::write(shown, out);
        }
        out.push(')');
        Ok(())
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(hash::hash(&self.source))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        let other = other.downcast::<Pattern>()?;
        let has_same_flags = self.matcher.syntax.flags == other.matcher.syntax.flags;
        Some(compare::equals(&self.source, &other.source).map(|is_same| is_same && has_same_flags))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(match name.text() {
            "pattern" => Ok(self.source.clone()),
            "flags" => Ok(self.matcher.syntax.flags.into()),
            "groups" => Ok(self.matcher.syntax.group_count().into()),
            "groupindex" => Dict::from_pairs(self.names.iter().map(|(name, group)| (name.clone(), (*group).into())))
                .map(Value::from),
            _ => return None,
        })
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        ["flags", "groupindex", "groups", "pattern"].map(TextBuf::from).into()
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        to.put(&self.source).put(&self.matcher.syntax.flags);
        Some(|from| super::compile(&from.take(), Some(from.take())))
    }
}

/// What `finditer` returns.
#[derive(Trace)]
struct Matches {
    pattern: Value,
    subject: Subject,
    #[trace(skip)]
    scan: SharedRefCell<Scan>,
}

impl Object for Matches {
    fn type_name(&self) -> &str {
        "callable_iterator"
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        let mut scan = self.scan.borrow_mut();
        let found = scan.advance(&Pattern::known(&self.pattern).matcher, &self.subject)?;
        Ok(found.map(|_| new_match(&self.pattern, self.subject.clone(), scan.slots.clone())))
    }
}
