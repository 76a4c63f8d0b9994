//! Reading JSON: `jiter` parses it, and this builds the values and calls the hooks of Python's decoder.

use std::ops::Range;

use catnipc_runtime::core::context;
use catnipc_runtime::core::interrupt;
use catnipc_runtime::protocol::{call, compare};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::number;
use catnipc_runtime::{Error, Items, Keywords, Result, Str, Text, Tuple, Value};
use jiter::{Jiter, JiterResult, NumberAny, NumberInt, Peek};

use super::source::Source;
use super::{DEEPEST, refuse_keyword};

const REMEMBERED_KEYS: usize = 128;

#[derive(Default)]
struct Hooks<'a> {
    object: Option<&'a Value>,
    pairs: Option<&'a Value>,
    float: Option<&'a Value>,
    int: Option<&'a Value>,
    constant: Option<&'a Value>,
}

struct Decoder<'a> {
    source: &'a Source<'a>,
    parser: Jiter<'a>,
    hooks: Hooks<'a>,
    depth: usize,
    /// Recent keys, so that the records of an array share theirs. It is empty for a short document.
    keys: Vec<Value>,
}

pub(super) fn document(text: &Text, keywords: Keywords) -> Result<Value> {
    decode(text, 0..text.len(), keywords, |decoder| {
        let value = decoder.next_value()?;
        decoder.parser.finish().map(|()| value).map_err(|fault| decoder.source.unexpected_after_value(0, fault.index))
    })
}

/// The value that starts exactly at `start`, and where it ends.
pub(super) fn prefix(text: &Text, start: usize, keywords: Keywords) -> Result<(Value, usize)> {
    // Preparing only this value's text keeps a loop over a stream of values linear.
    let mut scout = Jiter::new(&text.as_bytes()[start..]).with_allow_inf_nan();
    let end = scout.next_skip().map_or(text.len(), |()| start + scout.current_index());
    decode(text, start..end, keywords, |decoder| {
        let first = decoder.source.text.bytes().next().filter(|first| !first.is_ascii_whitespace());
        let value = decoder.value(Peek::new(first.ok_or_else(|| decoder.source.no_value(0))?))?;
        Ok((value, decoder.source.given_position(decoder.parser.current_index())))
    })
}

fn decode<T>(
    text: &Text,
    part: Range<usize>,
    keywords: Keywords,
    read: impl FnOnce(&mut Decoder) -> Result<T>,
) -> Result<T> {
    let (mut hooks, mut allows_controls) = (Hooks::default(), false);
    for (name, value) in keywords.iter() {
        let hook = Some(value).filter(|hook| !hook.is_none());
        match name.text() {
            "object_hook" => hooks.object = hook,
            "object_pairs_hook" => hooks.pairs = hook,
            "parse_float" => hooks.float = hook,
            "parse_int" => hooks.int = hook,
            "parse_constant" => hooks.constant = hook,
            "strict" => allows_controls = !compare::truth(value)?,
            other => refuse_keyword("JSONDecoder", other, value)?,
        }
    }
    let source = &Source::new(text, part, allows_controls);
    let bytes = source.with_short_integers();
    let parser = Jiter::new(&bytes).with_allow_inf_nan();
    let keys = vec![Value::NONE; if source.text.len() > 8 * REMEMBERED_KEYS { REMEMBERED_KEYS } else { 0 }];
    read(&mut Decoder { source, parser, hooks, depth: 0, keys })
}

impl Decoder<'_> {
    #[inline(always)]
    fn next_value(&mut self) -> Result<Value> {
        let first = self.parser.peek().map_err(|fault| self.source.no_value(fault.index))?;
        self.value(first)
    }

    fn value(&mut self, first: Peek) -> Result<Value> {
        let (source, start) = (self.source, self.parser.current_index());
        let no_value = |_| source.no_value(start);
        match first {
            Peek::String => {
                let read = self.parser.known_str().map_err(|fault| source.bad_string(start, &fault))?;
                Str::check_room(read.len())?;
                Ok(if source.has_surrogates { source.string_from(start) } else { read.into() })
            }
            Peek::Object => self.nested("object", Decoder::object),
            Peek::Array => self.nested("array", Decoder::array),
            Peek::Null => self.parser.known_null().map(Value::from).map_err(no_value),
            Peek::True | Peek::False => self.parser.known_bool(first).map(Value::from).map_err(no_value),
            _ => self.number(first),
        }
    }

    #[inline(always)]
    fn number(&mut self, first: Peek) -> Result<Value> {
        let (source, start) = (self.source, self.parser.current_index());
        let (value, hook) = match self.parser.known_number(first) {
            Ok(NumberAny::Int(NumberInt::Int(n))) => (n.into(), self.hooks.int),
            Ok(NumberAny::Float(x)) => {
                let is_numeral = self.parser.slice_to_current(start).last().is_some_and(u8::is_ascii_digit);
                (x.into(), if is_numeral { self.hooks.float } else { self.hooks.constant })
            }
            Err(_) => return self.big_integer(first),
        };
        hook.map_or(Ok(value), |hook| call::callback(hook, &[source.text[start..self.parser.current_index()].into()]))
    }

    /// The parser makes no number of an integer beyond 64 bits, but can tell where it ends.
    #[cold]
    fn big_integer(&mut self, first: Peek) -> Result<Value> {
        let (source, start) = (self.source, self.parser.current_index());
        self.parser.known_number_bytes(first).map_err(|fault| source.bad_number(start, self.depth, &fault))?;
        let numeral = source.integer_ending_at(self.parser.current_index());
        match self.hooks.int {
            Some(hook) => call::callback(hook, &[numeral.into()]),
            None => number::parse_int(numeral, 10)?.ok_or_else(|| source.no_value(start)),
        }
    }

    #[inline(always)]
    fn nested(&mut self, kind: &str, read: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        if self.depth == DEEPEST || context::check_stack().is_err() {
            return Err(Error::recursion(format!(
                "maximum recursion depth exceeded while decoding a JSON {kind} from a unicode string"
            )));
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn array(&mut self) -> Result<Value> {
        let (mut items, mut from) = (Items::default(), self.parser.current_index());
        let mut step = self.parser.known_array();
        while let Some(first) = step.map_err(|fault| self.source.bad_array(from, &fault))? {
            interrupt::check()?;
            items.push(self.value(first)?);
            from = self.parser.current_index();
            step = self.parser.array_step();
        }
        // A writer may drop the fraction of a whole float, and the list is then one of numbers all the same.
        items.mix_boxed();
        Ok(items.into())
    }

    fn object(&mut self) -> Result<Value> {
        if let Some(hook) = self.hooks.pairs {
            let mut pairs = Vec::new();
            self.members(|key, value| {
                pairs.push(Tuple::of([key, value]));
                Ok(())
            })?;
            return call::callback(hook, &[pairs.into()]);
        }
        let dict = Dict::record(0);
        self.members(|key, value| interrupt::check().and_then(|()| dict.insert(&key, value)))?;
        match self.hooks.object {
            Some(hook) => call::callback(hook, &[dict.into()]),
            None => Ok(dict.into()),
        }
    }

    #[inline(always)]
    fn members(&mut self, mut add: impl FnMut(Value, Value) -> Result<()>) -> Result<()> {
        let mut from = self.parser.current_index();
        let mut step = shared_key(&mut self.keys, self.parser.known_object());
        while let Some(key) = step.map_err(|fault| self.source.bad_object(from, &fault))? {
            let key = if self.source.has_surrogates { self.source.string_from(from) } else { key };
            add(key, self.next_value()?)?;
            from = self.parser.current_index();
            step = shared_key(&mut self.keys, self.parser.next_key());
        }
        Ok(())
    }
}

#[inline(always)]
fn shared_key(recent: &mut [Value], step: JiterResult<Option<&str>>) -> JiterResult<Option<Value>> {
    Ok(step?.map(|text| {
        let slot = text.bytes().fold(0, |hash: usize, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        let Some(known) = recent.get_mut(slot % REMEMBERED_KEYS) else { return text.into() };
        if known.as_text() != Some(text.into()) {
            *known = text.into();
        }
        known.clone()
    }))
}
