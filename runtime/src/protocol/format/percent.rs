//! `%` on a string or on bytes. Bytes are formatted as the Latin-1 text of the same codes.

use catnipc_abi::layout::TypeId;

use super::spec::{take, take_number};
use super::{Align, Sign, Spec, numbers, truncated};
use crate::core::heap;
use crate::protocol::{index, text};
use crate::types::{bytes, decimal, number};
use crate::{CodePoint, Error, Result, Str, Text, TextBuf, Value, concat_text};

pub fn percent(template: &Text, arguments: &Value) -> Result<Value> {
    text::build(|out| Formatter::new(template, arguments, false).write(out))
}

pub fn percent_bytes(template: &[u8], arguments: &Value) -> Result<Vec<u8>> {
    let mut out = TextBuf::new();
    Formatter::new(Text::new(&bytes::latin1(template)), arguments, true).write(&mut out)?;
    heap::check_size(out.len(), 2).map(|()| narrowed(&out))
}

fn narrowed(latin1: &Text) -> Vec<u8> {
    latin1.code_points().map(|point| u32::from(point) as u8).collect()
}

struct Formatter<'a> {
    template: &'a Text,
    rest: &'a Text,
    unused: std::slice::Iter<'a, Value>,
    /// The right operand, if `%(key)s` can index it.
    mapping: Option<&'a Value>,
    /// What the key of the current directive has selected.
    selected: Option<Value>,
    makes_bytes: bool,
}

impl<'a> Formatter<'a> {
    fn new(template: &'a Text, arguments: &'a Value, makes_bytes: bool) -> Formatter<'a> {
        let unused = arguments.plain().as_tuple().map_or(std::slice::from_ref(arguments), |tuple| tuple).iter();
        let is_mapping = arguments.as_list().is_some()
            || arguments.type_id() == TypeId::RANGE
            || crate::types::dict::is_mapping(arguments)
            || !makes_bytes && bytes::data(arguments).is_some();
        Formatter {
            template,
            rest: template,
            unused,
            mapping: is_mapping.then_some(arguments),
            selected: None,
            makes_bytes,
        }
    }

    fn write(mut self, out: &mut TextBuf) -> Result<()> {
        while let Some((literal, rest)) = self.rest.split_once('%') {
            out.push_text(literal);
            self.rest = rest;
            if take(&mut self.rest, '%') { out.push('%') } else { self.write_directive(out)? }
        }
        out.push_text(self.rest);
        if self.unused.len() > 0 && self.mapping.is_none() {
            let kind = if self.makes_bytes { "bytes" } else { "string" };
            return Err(Error::type_error(format!("not all arguments converted during {kind} formatting")));
        }
        Ok(())
    }

    fn next_argument(&mut self) -> Result<Value> {
        let next = self.selected.take().or_else(|| self.unused.next().cloned());
        next.ok_or_else(|| Error::type_error("not enough arguments for format string"))
    }

    /// Reads a key, whose opening parenthesis has been taken.
    fn select(&mut self) -> Result<()> {
        let mapping = self.mapping.ok_or_else(|| Error::type_error("format requires a mapping"))?;
        let end =
            super::template::closing(self.rest, b'(', b')').ok_or_else(|| Error::value("incomplete format key"))?;
        let key = &self.rest[..end];
        let key = if self.makes_bytes { bytes::from_slice(&narrowed(key)) } else { key.into() };
        self.selected = Some(index::get_item(mapping, &key)?);
        (self.rest, self.unused) = (&self.rest[end + 1..], [].iter());
        Ok(())
    }

    /// A width or a precision, which `*` takes from the arguments.
    fn amount(&mut self, what: &str) -> Result<i64> {
        let too_big = || Error::value(format!("{what} too big"));
        if !take(&mut self.rest, '*') {
            return Ok(take_number(&mut self.rest).map_err(|_| too_big())?.unwrap_or(0) as i64);
        }
        let argument = self.next_argument()?;
        if is_integer(&argument) { number::to_i64(&argument) } else { Err(Error::type_error("* wants int")) }
    }

    fn read_spec(&mut self) -> Result<Spec> {
        let flags;
        (flags, self.rest) = self.rest.split_at(self.rest.bytes().take_while(|byte| b"-+ #0".contains(byte)).count());
        let has = |flag| flags.as_bytes().contains(&flag);
        let width = self.amount("width")?;
        let precision = take(&mut self.rest, '.').then(|| self.amount("precision")).transpose()?;
        if precision.is_some_and(|precision| precision > i32::MAX.into()) {
            return Err(Error::value("precision too big"));
        }
        Str::check_size(width.unsigned_abs() as usize)?;
        let mut rest = self.rest[usize::from(matches!(self.rest.as_bytes(), [b'h' | b'l' | b'L', ..]))..].code_points();
        let kind = Some(rest.next().ok_or_else(|| Error::value("incomplete format"))?.classified());
        self.rest = rest.as_text();
        let is_left = has(b'-') || width < 0;
        Ok(Spec {
            align: is_left.then_some(Align::Left),
            sign: if has(b'+') { Some(Sign::Plus) } else { has(b' ').then_some(Sign::Space) },
            alternate: has(b'#'),
            zero_padded: has(b'0') && !is_left,
            width: width.unsigned_abs() as usize,
            precision: precision.map(|precision| precision.max(0) as usize),
            kind,
            ..Spec::default()
        })
    }

    fn write_directive(&mut self, out: &mut TextBuf) -> Result<()> {
        if take(&mut self.rest, '(') {
            self.select()?;
        }
        let mut spec = self.read_spec()?;
        let (kind, value) = (spec.kind.unwrap_or_default(), &self.next_argument()?);
        let shown = match kind {
            'd' | 'i' | 'u' | 'o' | 'x' | 'X' => {
                return numbers::write_digits(&integer(value, kind)?, kind, &spec, out);
            }
            'e' | 'E' | 'f' | 'F' | 'g' | 'G' => return numbers::write_float(self.real(value)?, &spec, out),
            's' | 'b' if self.makes_bytes => {
                let data = bytes::data(value).ok_or_else(|| not_bytes(value))?;
                heap::check_size(data.len(), 2).map(|()| bytes::latin1(&data))?.into()
            }
            's' if spec.width == 0 && spec.precision.is_none() => return text::write_str(value, out),
            's' => text::str(value)?,
            'r' if !self.makes_bytes => {
                let mut shown = TextBuf::new();
                text::write_repr(value, &mut shown).map(|()| shown)?
            }
            'r' | 'a' => text::ascii(value)?,
            'c' => {
                spec.precision = None;
                concat_text![if self.makes_bytes { char::from(byte(value)?).into() } else { character(value)? }]
            }
            _ => return Err(self.unsupported()),
        };
        let shown = truncated(&shown, spec.precision);
        heap::reserve(out, shown.len().max(spec.width))?;
        Spec { zero_padded: false, ..spec }.pad(shown, Align::Right, out);
        Ok(())
    }

    fn real(&self, value: &Value) -> Result<f64> {
        let wanted = if self.makes_bytes { "float argument required" } else { "must be real number" };
        if is_real(crate::protocol::foreign::stand_in(value).unwrap_or(value)) {
            number::to_f64(value)
        } else {
            Err(Error::type_error(format!("{wanted}, not {}", text::type_name(value))))
        }
    }

    /// The error for the kind that has just been read.
    fn unsupported(&self) -> Error {
        let mut read = self.template[..self.template.len() - self.rest.len()].code_points();
        let (kind, at) = (read.next_back().expect("a kind was read"), read.count());
        let shown = kind.to_char().filter(|kind| matches!(kind, ' '..='~')).unwrap_or('?');
        Error::value(format!("unsupported format character '{shown}' ({:#x}) at index {at}", u32::from(kind)))
    }
}

fn is_integer(value: &Value) -> bool {
    number::Integer::of(value).is_some()
}

fn is_real(value: &Value) -> bool {
    is_integer(value) || value.as_float().is_some() || decimal::is_decimal(value)
}

/// The integer to show. Only the decimal kinds truncate other numbers.
fn integer(value: &Value, kind: char) -> Result<Value> {
    let value = crate::protocol::foreign::stand_in(value).unwrap_or(value);
    let wanted = match kind {
        _ if is_integer(value) => return Ok(value.clone()),
        'o' | 'x' | 'X' => "an integer",
        _ => match value.as_float().map(number::truncate).or_else(|| decimal::truncate(value)) {
            Some(truncated) => return truncated,
            None => "a real number",
        },
    };
    Err(Error::type_error(format!("%{kind} format: {wanted} is required, not {}", text::type_name(value))))
}

fn character(value: &Value) -> Result<CodePoint> {
    if is_integer(value) {
        return numbers::character(value);
    }
    let only = value.plain().as_text().and_then(Text::only_code_point);
    only.ok_or_else(|| Error::type_error("%c requires int or char"))
}

fn byte(value: &Value) -> Result<u8> {
    match bytes::data(value).as_deref() {
        Some(&[only]) => Ok(only),
        _ if is_integer(value) => bytes::to_byte(value).map_err(|_| Error::overflow("%c arg not in range(256)")),
        _ => Err(Error::type_error("%c requires an integer in range(256) or a single byte")),
    }
}

fn not_bytes(value: &Value) -> Error {
    let got = text::type_name(value);
    Error::type_error(format!("%b requires a bytes-like object, or an object that implements __bytes__, not '{got}'"))
}
