//! `csv.writer`: rows as lines, quoted and escaped as a dialect asks.

use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::foreign;
use catnipc_runtime::protocol::{attribute, call, iter, text};
use catnipc_runtime::{
    Args, Builtin, Error, Keywords, Name, Object, Result, Text, TextBuf, Trace, Value, View, builtins,
};

use super::dialect::{Dialect, Quoting};
use super::error;

#[derive(Trace)]
pub(super) struct Writer {
    /// The file's `write` method.
    write: Value,
    dialect: Dialect,
    is_special: Box<[bool; 256]>,
}

pub(super) static METHODS: &[Builtin] = builtins![
    writerow(writer, row) [changes(writer), io],
    writerows(writer, rows) [changes(writer), io],
];

pub(super) fn writer(file: &Value, dialect: Option<&Value>, keywords: Keywords) -> Result<Value> {
    let write = attribute::get(Name::of("write"), file).ok().filter(call::is_callable);
    let write = write.ok_or_else(|| Error::type_error("argument 1 must have a \"write\" method"))?;
    let dialect = Dialect::chosen(dialect, keywords)?;
    Ok(Value::object(Writer { write, is_special: dialect.special_bytes(&dialect.terminator), dialect }))
}

fn writerow(writer: &Writer, row: &Value) -> Result<Value> {
    if !iter::is_iterable(row) {
        return Err(error(format!("iterable expected, not {}", text::type_name(row))));
    }
    writer.write_row(&iter::collect(row)?)
}

fn writerows(writer: &Writer, rows: &Value) -> Result<()> {
    iter::for_each(rows, |row| writerow(writer, &row).map(drop))
}

fn is_number(value: &Value) -> bool {
    matches!(value.view(), View::Bool(_) | View::Int(_) | View::Big(_) | View::Float(_))
        || value.downcast::<catnipc_runtime::types::decimal::Decimal>().is_some()
        || value.downcast::<catnipc_runtime::types::complex::Complex>().is_some()
}

impl Writer {
    /// Returns what the file's `write` returns.
    pub fn write_row(&self, fields: &[Value]) -> Result<Value> {
        let line = text::build(|out| {
            for (at, field) in fields.iter().enumerate() {
                if at > 0 {
                    out.push(self.dialect.delimiter);
                }
                self.write_field(field, fields.len() == 1, out)?;
            }
            out.push_text(&self.dialect.terminator);
            Ok(())
        })?;
        call::call(&self.write, Args::new(&[line]))
    }

    fn write_field(&self, field: &Value, is_alone: bool, out: &mut TextBuf) -> Result<()> {
        let (dialect, start, field) = (&self.dialect, out.len(), foreign::plain_text(field));
        let mut is_quoted = match dialect.quoting {
            Quoting::All => true,
            Quoting::NonNumeric => !is_number(foreign::stand_in(field).unwrap_or(field)),
            Quoting::Strings => field.as_text().is_some(),
            Quoting::NotNull => !field.is_none(),
            Quoting::Minimal | Quoting::None => false,
        };
        if !field.is_none() {
            text::write_str(field, out)?;
        }
        let is_skipped = dialect.delimiter == ' ' && dialect.skips_initial_space;
        if out.len() == start && !is_quoted && (is_alone || is_skipped) {
            // Without quotes, this field would not be read back.
            if dialect.quoting == Quoting::None || field.is_none() && dialect.quoting.has_nulls() {
                return Err(error(match is_skipped {
                    true => "empty field must be quoted if delimiter is a space and skipinitialspace is true",
                    false => "single empty field record must be quoted",
                }));
            }
            is_quoted = true;
        } else if out[start..].bytes().any(|byte| self.is_special[usize::from(byte)]) {
            heap::check_size(out.len() - start, 1)?;
            let text = out.split_off(start);
            is_quoted |= self.write_escaped(&text, out)?;
        }
        if let Some(quote) = dialect.quote.filter(|_| is_quoted) {
            out.insert(start, quote);
            out.push(quote);
        }
        Ok(())
    }

    /// Tells whether the text needs quotes.
    fn write_escaped(&self, text: &Text, out: &mut TextBuf) -> Result<bool> {
        let (dialect, mut needs_quotes) = (&self.dialect, false);
        for character in text.code_points() {
            heap::reserve(out, 2 * size_of::<char>())?;
            let (is_quote, is_escape) = (Some(character) == dialect.quote, Some(character) == dialect.escape);
            let separates = [dialect.delimiter, '\r'.into(), '\n'.into()].contains(&character)
                || dialect.terminator.contains(character);
            if is_quote || is_escape || separates {
                if dialect.quoting == Quoting::None || is_escape || is_quote && !dialect.doubles_quotes {
                    out.push(dialect.escape.ok_or_else(|| error("need to escape, but no escapechar set"))?);
                } else {
                    out.extend(is_quote.then_some(character));
                    needs_quotes = true;
                }
            }
            out.push(character);
        }
        Ok(needs_quotes)
    }
}

impl Object for Writer {
    fn type_name(&self) -> &str {
        "writer"
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        (name.text() == "dialect").then(|| Ok(Value::object(self.dialect.clone())))
    }
}
