//! The templates of `str.format` and `str.format_map`.

use super::spec::{take, take_number};
use crate::protocol::{attribute, index, text};
use crate::{CodePoint, Error, Name, Result, Text, TextBuf, Value};

/// Fills the fields of `template`. `positional` is absent for `format_map`; `named` finds the others.
pub fn fill_template(
    template: &Text,
    positional: Option<&[Value]>,
    named: &dyn Fn(&Text) -> Result<Value>,
) -> Result<Value> {
    text::build(|out| Filler { positional, named, numbering: Numbering::Undecided }.write(template, 0, out))
}

/// Where the bracket closes that was opened just before `text`.
pub(super) fn closing(text: &Text, open: u8, close: u8) -> Option<usize> {
    let mut depth = 1_isize;
    text.bytes().position(|byte| {
        depth += isize::from(byte == open) - isize::from(byte == close);
        depth == 0
    })
}

enum Numbering {
    Undecided,
    /// With the number that the next `{}` takes.
    Automatic(usize),
    Manual,
}

struct Filler<'a> {
    positional: Option<&'a [Value]>,
    named: &'a dyn Fn(&Text) -> Result<Value>,
    numbering: Numbering,
}

/// `{name!conversion:spec}`.
struct Field<'a> {
    name: &'a Text,
    conversion: Option<CodePoint>,
    spec: &'a Text,
}

impl Filler<'_> {
    /// `depth` counts the specs that the template is within.
    fn write(&mut self, template: &Text, depth: u32, out: &mut TextBuf) -> Result<()> {
        if depth > 1 {
            return Err(Error::value("Max string recursion exceeded"));
        }
        let mut rest = template;
        while let Some(at) = rest.bytes().position(|byte| matches!(byte, b'{' | b'}')) {
            let brace = char::from(rest.as_bytes()[at]);
            out.push_text(&rest[..at]);
            rest = &rest[at + 1..];
            if take(&mut rest, brace) {
                out.push(brace);
            } else if brace == '}' || rest.is_empty() {
                return Err(Error::value(format!("Single '{brace}' encountered in format string")));
            } else {
                self.write_field(Field::take(&mut rest)?, depth, out)?;
            }
        }
        out.push_text(rest);
        Ok(())
    }

    fn write_field(&mut self, field: Field, depth: u32, out: &mut TextBuf) -> Result<()> {
        let mut value = self.look_up(field.name)?;
        if let Some(letter) = field.conversion {
            value = super::convert(letter.into(), &value)?;
        }
        if !field.spec.contains('{') {
            return super::write_field(&value, field.spec, out);
        }
        let mut spec = TextBuf::new();
        self.write(field.spec, depth + 1, &mut spec)?;
        super::write_field(&value, &spec, out)
    }

    /// The value of an argument's name or number, followed by any `.attribute` and `[key]`.
    fn look_up(&mut self, mut path: &Text) -> Result<Value> {
        let mut value = self.argument(take_name(&mut path))?;
        while !path.is_empty() {
            value = if take(&mut path, '.') {
                attribute::get(Name::of_text(nonempty(take_name(&mut path))?), &value)?
            } else if take(&mut path, '[') {
                let key;
                (key, path) = path.split_once(']').ok_or_else(|| Error::value("Missing ']' in format string"))?;
                index::get_item(&value, &as_number(nonempty(key)?)?.map_or_else(|| key.into(), Value::from))?
            } else {
                return Err(Error::value("Only '.' or '[' may follow ']' in format field specifier"));
            };
        }
        Ok(value)
    }

    fn argument(&mut self, name: &Text) -> Result<Value> {
        let (automatic, manual) = ("automatic field numbering", "manual field specification");
        let switch = |from, to| Err(Error::value(format!("cannot switch from {from} to {to}")));
        let number;
        (number, self.numbering) = match (as_number(name)?, &self.numbering) {
            (None, _) if !name.is_empty() => return (self.named)(name),
            (None, Numbering::Undecided) => (0, Numbering::Automatic(1)),
            (None, &Numbering::Automatic(next)) => (next, Numbering::Automatic(next + 1)),
            (None, Numbering::Manual) => return switch(manual, automatic),
            (Some(_), Numbering::Automatic(_)) => return switch(automatic, manual),
            (Some(number), _) => (number, Numbering::Manual),
        };
        let positional = self.positional.ok_or_else(|| Error::value("Format string contains positional fields"))?;
        let missing = || Error::index(format!("Replacement index {number} out of range for positional args tuple"));
        positional.get(number).cloned().ok_or_else(missing)
    }
}

fn take_name<'a>(path: &mut &'a Text) -> &'a Text {
    let name;
    (name, *path) = path.split_at(path.bytes().position(|byte| matches!(byte, b'.' | b'[')).unwrap_or(path.len()));
    name
}

fn nonempty(part: &Text) -> Result<&Text> {
    if part.is_empty() { Err(Error::value("Empty attribute in format string")) } else { Ok(part) }
}

fn as_number(mut text: &Text) -> Result<Option<usize>> {
    Ok(take_number(&mut text)?.filter(|_| text.is_empty()))
}

impl<'a> Field<'a> {
    /// Removes from `rest` a field whose opening brace has been taken.
    fn take(rest: &mut &'a Text) -> Result<Field<'a>> {
        let mut in_key = false;
        let end = rest.bytes().position(|byte| {
            in_key = if in_key { byte != b']' } else { byte == b'[' };
            !in_key && matches!(byte, b'{' | b'}' | b':' | b'!')
        });
        let name;
        (name, *rest) = rest.split_at(end.ok_or_else(|| Error::value("expected '}' before end of string"))?);
        let mut field = Field { name, conversion: None, spec: "".into() };
        if take(rest, '{') {
            return Err(Error::value("unexpected '{' in field name"));
        }
        if take(rest, '!') {
            let mut after = rest.code_points();
            let missing = || Error::value("end of string while looking for conversion specifier");
            field.conversion = Some(after.next().ok_or_else(missing)?);
            *rest = after.as_text();
            if !matches!(rest.as_bytes(), [] | [b':' | b'}', ..]) {
                return Err(Error::value("expected ':' after conversion specifier"));
            }
        }
        take(rest, ':');
        let end = closing(rest, b'{', b'}').ok_or_else(|| Error::value("unmatched '{' in format spec"))?;
        (field.spec, *rest) = (&rest[..end], &rest[end + 1..]);
        Ok(field)
    }
}
