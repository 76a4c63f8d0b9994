//! Writing JSON, with the options of Python's encoder.

use std::borrow::Cow;
use std::fmt::Write;

use catnipc_runtime::dict::Dict;
use catnipc_runtime::operator::BinaryOp;
use catnipc_runtime::{
    Error, Items, Keywords, Result, Str, Tuple, Value, View, arith, call, compare, context, iter, number, text,
};

use super::decode::DEEPEST;
use super::refuse_keyword;
use crate::sorting;

struct Encoder<'a> {
    out: &'a mut String,
    skips_keys: bool,
    ensures_ascii: bool,
    checks_cycles: bool,
    allows_nan: bool,
    sorts_keys: bool,
    indent: Option<String>,
    item_separator: Cow<'a, str>,
    key_separator: Cow<'a, str>,
    default: Option<&'a Value>,
    /// The values that are being written, outermost first.
    open: Vec<u64>,
    level: usize,
}

pub(super) fn document<'a>(value: &Value, keywords: Keywords<'a>, out: &'a mut String) -> Result<()> {
    let mut encoder = Encoder {
        out,
        skips_keys: false,
        ensures_ascii: true,
        checks_cycles: true,
        allows_nan: true,
        sorts_keys: false,
        indent: None,
        item_separator: ", ".into(),
        key_separator: ": ".into(),
        default: None,
        open: Vec::new(),
        level: 0,
    };
    let mut separators = None;
    for (name, value) in keywords.iter() {
        let given = Some(value).filter(|value| !value.is_none());
        match name.text() {
            "skipkeys" => encoder.skips_keys = compare::truth(value),
            "ensure_ascii" => encoder.ensures_ascii = compare::truth(value),
            "check_circular" => encoder.checks_cycles = compare::truth(value),
            "allow_nan" => encoder.allows_nan = compare::truth(value),
            "sort_keys" => encoder.sorts_keys = compare::truth(value),
            "indent" => encoder.indent = given.map(indentation).transpose()?,
            "separators" => separators = given,
            "default" => encoder.default = given,
            other => refuse_keyword("JSONEncoder", other, value)?,
        }
    }
    if let Some(separators) = separators {
        [encoder.item_separator, encoder.key_separator] = two_strings(separators)?;
    } else if encoder.indent.is_some() {
        encoder.item_separator = ",".into();
    }
    encoder.value(value)
}

/// A string, or a number of spaces.
fn indentation(indent: &Value) -> Result<String> {
    if indent.as_str().is_some() {
        text::str(indent)
    } else {
        text::str(&arith::binary(BinaryOp::Mul, &" ".into(), indent)?)
    }
}

fn two_strings(separators: &Value) -> Result<[Cow<'static, str>; 2]> {
    let string = |value: &Value| match value.as_str() {
        Some(text) => Ok(text.to_owned().into()),
        None => Err(Error::type_error(format!("a separator must be str, not {}", text::type_name(value)))),
    };
    match &iter::collect(separators)?[..] {
        [item, key] => Ok([string(item)?, string(key)?]),
        [_, _, ..] => Err(Error::value("too many values to unpack (expected 2)")),
        few => Err(Error::value(format!("not enough values to unpack (expected 2, got {})", few.len()))),
    }
}

impl Encoder<'_> {
    fn value(&mut self, value: &Value) -> Result<()> {
        match value.view() {
            View::None => self.out.push_str("null"),
            View::Bool(truth) => self.out.push_str(if truth { "true" } else { "false" }),
            View::Int(_) | View::Big(_) => number::write_int(value, self.out)?,
            View::Float(x) => self.float(x)?,
            View::Str(string) => self.string(string.as_str()),
            _ => {
                self.enter(value)?;
                self.compound(value)?;
                self.open.pop();
            }
        }
        Ok(())
    }

    fn enter(&mut self, value: &Value) -> Result<()> {
        if self.checks_cycles && self.open.contains(&value.word()) {
            return Err(Error::value("Circular reference detected"));
        }
        if self.open.len() == DEEPEST || context::check_stack().is_err() {
            return Err(Error::recursion("maximum recursion depth exceeded while encoding a JSON object"));
        }
        self.open.push(value.word());
        // A small value that shares its parts can have a text of any size.
        Str::check_size(self.out.len())
    }

    fn compound(&mut self, value: &Value) -> Result<()> {
        if let Some(list) = value.as_list() {
            self.members(['[', ']'], list.iter(), |this, item| this.value(&item))
        } else if let Some(tuple) = value.plain().as_tuple() {
            self.members(['[', ']'], tuple.iter(), Encoder::value)
        } else if let Some(dict) = value.plain().downcast::<Dict>() {
            if self.sorts_keys { self.object(sorted_pairs(dict)?) } else { self.object(dict.iter()) }
        } else if let Some(default) = self.default {
            self.value(&call::callback(default, std::slice::from_ref(value))?)
        } else {
            let kind = text::type_name(value).rsplit('.').next().unwrap_or_default();
            Err(Error::type_error(format!("Object of type {kind} is not JSON serializable")))
        }
    }

    fn object(&mut self, pairs: impl IntoIterator<Item = (Value, Value)>) -> Result<()> {
        let skips_keys = self.skips_keys;
        let pairs = pairs.into_iter().filter(|(key, _)| !skips_keys || is_key(key));
        self.members(['{', '}'], pairs, |this, (key, value)| {
            this.key(&key)?;
            this.out.push_str(&this.key_separator);
            this.value(&value)
        })
    }

    fn key(&mut self, key: &Value) -> Result<()> {
        if let Some(text) = key.as_str() {
            self.string(text);
        } else if is_key(key) {
            self.out.push('"');
            self.value(key)?;
            self.out.push('"');
        } else {
            let kind = text::type_name(key);
            return Err(Error::type_error(format!("keys must be str, int, float, bool or None, not {kind}")));
        }
        Ok(())
    }

    fn members<T>(
        &mut self,
        [opener, closer]: [char; 2],
        members: impl Iterator<Item = T>,
        write: impl Fn(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        self.out.push(opener);
        self.level += 1;
        let mut has_members = false;
        for member in members {
            if std::mem::replace(&mut has_members, true) {
                self.out.push_str(&self.item_separator);
            }
            self.new_line();
            write(self, member)?;
        }
        self.level -= 1;
        if has_members {
            self.new_line();
        }
        self.out.push(closer);
        Ok(())
    }

    #[inline]
    fn new_line(&mut self) {
        if let Some(indent) = &self.indent {
            self.out.push('\n');
            (0..self.level).for_each(|_| self.out.push_str(indent));
        }
    }

    fn float(&mut self, x: f64) -> Result<()> {
        match x {
            _ if x.is_finite() => text::write_float(x, self.out),
            _ if !self.allows_nan => {
                let shown = text::repr(&x.into())?;
                return Err(Error::value(format!("Out of range float values are not JSON compliant: {shown}")));
            }
            f64::INFINITY => self.out.push_str("Infinity"),
            f64::NEG_INFINITY => self.out.push_str("-Infinity"),
            _ => self.out.push_str("NaN"),
        }
        Ok(())
    }

    fn string(&mut self, mut text: &str) {
        let last_plain = if self.ensures_ascii { b'~' } else { u8::MAX };
        self.out.push('"');
        while let Some(at) = text.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' ') || byte > last_plain) {
            self.out.push_str(&text[..at]);
            let mut rest = text[at..].chars();
            write_escape(rest.next().unwrap_or_default(), self.out);
            text = rest.as_str();
        }
        self.out.push_str(text);
        self.out.push('"');
    }
}

fn write_escape(character: char, out: &mut String) {
    match character {
        '"' | '\\' => out.extend(['\\', character]),
        '\x08' => out.push_str("\\b"),
        '\x0c' => out.push_str("\\f"),
        '\n' => out.push_str("\\n"),
        '\r' => out.push_str("\\r"),
        '\t' => out.push_str("\\t"),
        _ => character.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, "\\u{unit:04x}")),
    }
}

fn is_key(key: &Value) -> bool {
    matches!(key.view(), View::None | View::Bool(_) | View::Int(_) | View::Big(_) | View::Float(_) | View::Str(_))
}

fn sorted_pairs(dict: &Dict) -> Result<Vec<(Value, Value)>> {
    let mut pairs: Vec<_> = dict.iter().collect();
    if pairs.iter().all(|(key, _)| key.as_str().is_some()) {
        pairs.sort_unstable_by(|(left, _), (right, _)| left.as_str().cmp(&right.as_str()));
        return Ok(pairs);
    }
    let mut items: Items = pairs.into_iter().map(|(key, value)| Tuple::of([key, value])).collect();
    sorting::sort(&mut items, None, false)?;
    let items = items.into_values();
    Ok(items.iter().filter_map(Value::as_tuple).map(|pair| (pair[0].clone(), pair[1].clone())).collect())
}
