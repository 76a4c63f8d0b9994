//! Writing JSON: this walks a value with the options of Python's encoder, and `jiter` lays out the text.

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::ops::{Deref, DerefMut};

use catnipc_abi::operator::BinaryOp;
use catnipc_builtins::sorting;
use catnipc_runtime::core::{context, heap};
use catnipc_runtime::protocol::{arith, call, compare, foreign, iter, text};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::number;
use catnipc_runtime::{Error, Items, Keywords, Result, Str, Text, TextBuf, Tuple, Value, View};
use jiter::{CustomFormat, JsonBuffer, JsonWriter};

use super::{DEEPEST, refuse_keyword};

/// What the writer is given as the item separator, the key separator and the indent, if one of those has a surrogate.
/// It writes no control character otherwise.
const STAND_INS: [&str; 3] = ["\x01", "\x02", "\x03"];

/// The bytes of a document. They raise `MemoryError` when they cannot grow.
struct Output(Vec<u8>);

impl Deref for Output {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Output {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

impl JsonBuffer for Output {
    type Error = Error;

    const MAX_STEP: NonZeroUsize = Vec::<u8>::MAX_STEP;

    fn extend_zeroed(&mut self, len: usize) -> Result<()> {
        let more = len - self.len();
        heap::reserve(&mut self.0, more).map(|()| self.0.resize(len, 0))
    }

    fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    fn capacity(&self) -> usize {
        self.0.capacity()
    }

    #[inline]
    fn make_room(&mut self) -> Result<()> {
        self.0.make_room().map_err(|_| Error::memory(""))
    }
}

struct Options<'a> {
    skips_keys: bool,
    checks_cycles: bool,
    allows_nan: bool,
    sorts_keys: bool,
    default: Option<&'a Value>,
}

struct Encoder<'a> {
    writer: JsonWriter<'a, CustomFormat<'a>, Output>,
    options: Options<'a>,
    /// The values that are being written, outermost first.
    open: Vec<u64>,
    /// The text of the last value that was not a string or a container.
    word: TextBuf,
    /// The strings with surrogates, which the writer cannot take. It has written `""` for each, at that position.
    deferred: Vec<(usize, Value)>,
}

pub(super) fn document(value: &Value, keywords: Keywords) -> Result<Value> {
    let mut options =
        Options { skips_keys: false, checks_cycles: true, allows_nan: true, sorts_keys: false, default: None };
    let (mut ensures_ascii, mut indent, mut separators) = (true, None, None);
    for (name, value) in keywords.iter() {
        let given = Some(value).filter(|value| !value.is_none());
        match name.text() {
            "skipkeys" => options.skips_keys = compare::truth(value)?,
            "ensure_ascii" => ensures_ascii = compare::truth(value)?,
            "check_circular" => options.checks_cycles = compare::truth(value)?,
            "allow_nan" => options.allows_nan = compare::truth(value)?,
            "sort_keys" => options.sorts_keys = compare::truth(value)?,
            "indent" => indent = given.map(indentation).transpose()?,
            "separators" => separators = given.map(two_strings).transpose()?,
            "default" => options.default = given,
            other => refuse_keyword("JSONEncoder", other, value)?,
        }
    }
    let usual = [if indent.is_some() { "," } else { ", " }, ": "];
    let [item, key] = separators.unwrap_or(usual.map(|separator| Text::new(separator).into()));
    let layout = [&*item, &*key, indent.as_deref().unwrap_or_default()];
    let ([item, key, step], has_stand_ins) = match layout.map(Text::to_str) {
        [Ok(item), Ok(key), Ok(step)] => ([item, key, step], false),
        _ => (STAND_INS, true),
    };
    let format = CustomFormat::new().separators(item, key).ensure_ascii(ensures_ascii).escape_delete(true);
    let format = if indent.is_some() { format.indent(step) } else { format };

    let mut out = Output(Vec::new());
    let writer = JsonWriter::with_format(&mut out, format);
    let mut encoder = Encoder { writer, options, open: Vec::new(), word: TextBuf::new(), deferred: Vec::new() };
    encoder.value(value)?;
    let Encoder { writer, deferred, .. } = encoder;
    writer.finish();
    if has_stand_ins || !deferred.is_empty() {
        let whole = filled_in(as_str(&out), &deferred, format, ensures_ascii)?;
        return if has_stand_ins { laid_out(&whole, layout) } else { Ok(whole.into()) };
    }
    Str::check_room(out.len())?;
    Ok(Str::from_ascii(&out).unwrap_or_else(|| as_str(&out).into()))
}

fn as_str(written: &[u8]) -> &str {
    str::from_utf8(written).expect("it was written from strings")
}

/// `written`, with the [`Encoder::deferred`] strings between their quotes.
#[cold]
fn filled_in(written: &str, deferred: &[(usize, Value)], format: CustomFormat, ensures_ascii: bool) -> Result<TextBuf> {
    Str::check_size(written.len())?;
    let (mut copied, mut whole) = (0, TextBuf::new());
    for (quote, string) in deferred {
        whole.push_str(&written[copied..=*quote]);
        copied = quote + 1;
        for (part, surrogate) in string.as_text().unwrap_or_default().chunks() {
            let mut quoted = Output(Vec::new());
            let mut writer = JsonWriter::with_format(&mut quoted, format);
            writer.write_str(part)?;
            writer.finish();
            heap::reserve(&mut whole, quoted.len() + written.len() - copied)?;
            whole.push(as_str(&quoted[1..quoted.len() - 1]));
            match surrogate {
                Some(surrogate) if ensures_ascii => text::write_escape(surrogate, &mut whole),
                _ => whole.extend(surrogate),
            }
        }
        Str::check_size(whole.len() + written.len() - copied)?;
    }
    whole.push_str(&written[copied..]);
    Ok(whole)
}

/// `written`, with the parts of `layout` in place of their [`STAND_INS`].
#[cold]
fn laid_out(written: &Text, layout: [&Text; 3]) -> Result<Value> {
    text::build(|out| {
        for point in written.code_points() {
            let stand_in = STAND_INS.iter().position(|stand_in| stand_in.starts_with(point.classified()));
            let mut code = [0; 4];
            let piece = if let Some(at) = stand_in { layout[at] } else { point.encode(&mut code) };
            heap::reserve(out, piece.len())?;
            out.push_text(piece);
        }
        Ok(())
    })
}

/// A string, or a number of spaces.
fn indentation(indent: &Value) -> Result<TextBuf> {
    let spaces = || arith::binary(BinaryOp::Mul, &" ".into(), indent);
    if indent.plain().as_text().is_some() { text::str(indent) } else { text::str(&spaces()?) }
}

fn two_strings(separators: &Value) -> Result<[Cow<'static, Text>; 2]> {
    let string = |value: &Value| match value.plain().as_text() {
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
        match value.plain().view() {
            View::Str(string) => {
                let text = self.writable(string);
                self.writer.write_str(text)
            }
            View::Int(n) => self.writer.write_i64(n),
            _ if self.spell(value)? => self.writer.write_raw_ascii(self.word.as_bytes()),
            _ => {
                self.enter(value)?;
                self.compound(value)?;
                self.open.pop();
                Ok(())
            }
        }
    }

    /// What to give the writer next for `string`.
    #[inline]
    fn writable<'s>(&mut self, string: &'s Str) -> &'s str {
        string.as_utf8().unwrap_or_else(|| {
            self.deferred.push((self.writer.position(), string.to_value()));
            ""
        })
    }

    /// Sets `word` to Python's text for `None`, a bool or a number, and tells whether `value` is one.
    #[inline]
    fn spell(&mut self, value: &Value) -> Result<bool> {
        self.word.clear();
        let value = value.plain();
        match value.view() {
            View::None => self.word.push_str("null"),
            View::Bool(truth) => self.word.push_str(if truth { "true" } else { "false" }),
            View::Int(_) | View::Big(_) => number::write_int(value, &mut self.word)?,
            View::Float(x) if x.is_finite() => text::write_float(x, &mut self.word),
            View::Float(_) if !self.options.allows_nan => {
                let shown = text::repr(value)?;
                return Err(Error::value(format!("Out of range float values are not JSON compliant: {shown}")));
            }
            View::Float(f64::INFINITY) => self.word.push_str("Infinity"),
            View::Float(f64::NEG_INFINITY) => self.word.push_str("-Infinity"),
            View::Float(_) => self.word.push_str("NaN"),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn enter(&mut self, value: &Value) -> Result<()> {
        if self.options.checks_cycles && self.open.contains(&value.word()) {
            return Err(Error::value("Circular reference detected"));
        }
        if self.open.len() == DEEPEST || context::check_stack().is_err() {
            return Err(Error::recursion("maximum recursion depth exceeded while encoding a JSON object"));
        }
        self.open.push(value.word());
        // A small value that shares its parts can have a text of any size.
        Str::check_size(self.writer.position())
    }

    fn compound(&mut self, value: &Value) -> Result<()> {
        if let Some(list) = value.as_list() {
            self.array(list.iter())
        } else if let Some(tuple) = value.plain().as_tuple() {
            self.array(tuple.iter().cloned())
        } else if let Some(dict) = value.plain().downcast::<Dict>() {
            if self.options.sorts_keys { self.object(sorted_pairs(dict)?) } else { self.object(dict.iter()) }
        } else if value.as_object().is_some_and(|object| object.type_of() != "set")
            && let Some(plain) = foreign::as_built_in(value)
        {
            self.value(&plain?)
        } else if let Some(default) = self.options.default {
            self.value(&call::callback(default, std::slice::from_ref(value))?)
        } else {
            let kind = text::type_name(value).rsplit('.').next().unwrap_or_default();
            Err(Error::type_error(format!("Object of type {kind} is not JSON serializable")))
        }
    }

    fn array(&mut self, mut items: impl Iterator<Item = Value>) -> Result<()> {
        self.writer.start_array()?;
        let start = self.writer.position();
        items.try_for_each(|item| self.value(&item))?;
        self.writer.end_array_of(self.writer.position() == start)
    }

    fn object(&mut self, pairs: impl IntoIterator<Item = (Value, Value)>) -> Result<()> {
        self.writer.start_object()?;
        let start = self.writer.position();
        for (key, value) in pairs {
            let text = match key.plain().as_string() {
                Some(string) => self.writable(string),
                None if self.spell(&key)? => self.word.to_str()?,
                None if self.options.skips_keys => continue,
                None => {
                    let kind = text::type_name(&key);
                    return Err(Error::type_error(format!("keys must be str, int, float, bool or None, not {kind}")));
                }
            };
            self.writer.write_key(text)?;
            self.value(&value)?;
        }
        self.writer.end_object_of(self.writer.position() == start)
    }
}

fn sorted_pairs(dict: &Dict) -> Result<Vec<(Value, Value)>> {
    let mut pairs: Vec<_> = dict.iter().collect();
    if pairs.iter().all(|(key, _)| key.as_text().is_some()) {
        pairs.sort_unstable_by(|(left, _), (right, _)| left.as_text().cmp(&right.as_text()));
        return Ok(pairs);
    }
    let mut items: Items = pairs.into_iter().map(|(key, value)| Tuple::of([key, value])).collect();
    sorting::sort(&mut items, None, false)?;
    let items = items.into_values();
    Ok(items.iter().filter_map(Value::as_tuple).map(|pair| (pair[0].clone(), pair[1].clone())).collect())
}
