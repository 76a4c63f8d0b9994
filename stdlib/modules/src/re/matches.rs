//! `re.Match`: the groups of one match.

use std::fmt::Write;
use std::ops::Range;

use catnipc_builtins::methods::container::get_item;
use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::protocol::foreign;
use catnipc_runtime::protocol::text;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::number::Integer;
use catnipc_runtime::{Builtin, Error, Name, Object, Rest, Result, Str, TextBuf, Trace, Tuple, Value, builtins};
use regex_automata::util::primitives::NonMaxUsize;

use super::engine::Slots;
use super::pattern::Pattern;
use super::subject::{self, Subject};
use super::template::Template;
use super::{search, truncated_repr};
use crate::copy::itself;

#[derive(Trace)]
pub(super) struct Match {
    pub pattern: Value,
    pub subject: Subject,
    #[trace(skip)]
    pub slots: Slots,
}

pub(super) static METHODS: &[Builtin] = builtins![
    group(found, groups) [pure, flow(Flow::Matched(Type::STR.or(Type::NONE)))],
    groups(found; default) [pure, flow(Flow::Matched(Type::TUPLE))],
    groupdict(found; default) [pure],
    start(found, group) [pure],
    end(found, group) [pure],
    span(found, group) [pure],
    expand(found; template) [pure],
    get_item as "__getitem__"(found, key) [pure],
    itself as "__copy__"(found) [pure],
];

impl Match {
    fn pattern(&self) -> &Pattern {
        Pattern::known(&self.pattern)
    }

    /// The number of the group that `key` numbers or names.
    #[inline]
    fn number(&self, key: &Value) -> Result<usize> {
        let number = match key.plain().as_string() {
            Some(name) => self.pattern().matcher.syntax.group_named(&name.classified()),
            None if let Some(number) = Integer::of(key) => usize::try_from(number.saturated()).ok(),
            None if let Some(plain) = foreign::stand_in(key) => return self.number(plain),
            None => None,
        };
        number.filter(|&number| number < self.slots.len() / 2).ok_or_else(|| Error::index("no such group"))
    }

    #[inline]
    fn text_or(&self, group: usize, default: Option<&Value>) -> Value {
        search::span(&self.slots, group).map_or_else(|| default.cloned().into(), |span| self.subject.part(span))
    }

    /// In characters; -1 for a group that took no part.
    fn indices(&self, group: usize) -> [i64; 2] {
        let indices = |Range { start, end }| [start, end].map(|offset| self.subject.index(offset) as i64);
        search::span(&self.slots, group).map_or([-1; 2], indices)
    }

    fn indices_of(&self, key: Option<&Value>) -> Result<[i64; 2]> {
        Ok(self.indices(key.map_or(Ok(0), |key| self.number(key))?))
    }

    /// The group that was closed last. The engines do not record it, so it is the one that ends furthest.
    fn last_group(&self) -> Option<usize> {
        let groups = self.pattern().matcher.syntax.closing_order.iter().copied();
        groups.filter(|&group| self.slots[2 * group + 1].is_some()).max_by_key(|&group| self.slots[2 * group + 1])
    }
}

fn group(found: &Match, Rest(keys): Rest) -> Result<Value> {
    let text = |key| Ok(found.text_or(found.number(key)?, None));
    match keys {
        [] => Ok(found.text_or(0, None)),
        [key] => text(key),
        _ => keys.iter().map(text).collect::<Result<_>>().map(Tuple::from_vec),
    }
}

fn groups(found: &Match, default: Option<&Value>) -> Value {
    Tuple::from_fn(found.slots.len() / 2 - 1, |at| found.text_or(at + 1, default))
}

fn groupdict(found: &Match, default: Option<&Value>) -> Result<Dict> {
    Dict::from_pairs(found.pattern().names.iter().map(|(name, group)| (name.clone(), found.text_or(*group, default))))
}

fn start(found: &Match, group: Option<&Value>) -> Result<i64> {
    Ok(found.indices_of(group)?[0])
}

fn end(found: &Match, group: Option<&Value>) -> Result<i64> {
    Ok(found.indices_of(group)?[1])
}

fn span(found: &Match, group: Option<&Value>) -> Result<Value> {
    Ok(Tuple::of(found.indices_of(group)?.map(Value::from)))
}

fn expand(found: &Match, template: &Value) -> Result<Value> {
    let (pattern, mut out) = (found.pattern(), TextBuf::new());
    Template::parse(template, &pattern.matcher.syntax, pattern.is_bytes)?.expand(
        found.subject.text(),
        &found.slots,
        &mut out,
    )?;
    Str::check_room(out.len())?;
    Ok(subject::restored(&out, pattern.is_bytes))
}

impl Object for Match {
    fn type_name(&self) -> &str {
        "re.Match"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let ([start, end], shown) = (self.indices(0), text::repr(&self.text_or(0, None))?);
        let _ = write!(out, "<re.Match object; span=({start}, {end}), match={}>", truncated_repr(&shown, 50));
        Ok(())
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(self.number(key).map(|group| self.text_or(group, None)))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(Ok(match name.text() {
            "re" => self.pattern.clone(),
            "string" => self.subject.given.clone(),
            "pos" => self.subject.index(self.subject.window.start).into(),
            "endpos" => self.subject.index(self.subject.window.end).into(),
            "lastindex" => self.last_group().into(),
            "lastgroup" => {
                let last = self.last_group();
                self.pattern().names.iter().find(|(_, group)| Some(*group) == last).map(|(name, _)| name.clone()).into()
            }
            "regs" => {
                let spans = (0..self.slots.len() / 2).map(|group| Tuple::of(self.indices(group).map(Value::from)));
                Tuple::from_vec(spans.collect())
            }
            _ => return None,
        }))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        ["endpos", "lastgroup", "lastindex", "pos", "re", "regs", "string"].map(TextBuf::from).into()
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        to.put(&self.pattern)
            .put(&self.subject)
            .put(&Vec::from_iter(self.slots.iter().map(|slot| slot.map(|at| at.get()))));
        Some(|from| {
            let (pattern, subject, slots): (_, _, Vec<Option<usize>>) = (from.take(), from.take(), from.take());
            Ok(Value::object(Match {
                pattern,
                subject,
                slots: slots.into_iter().map(|at| NonMaxUsize::new(at?)).collect(),
            }))
        })
    }
}
