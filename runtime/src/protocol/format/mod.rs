//! Formatting: f-strings, `format`, `str.format` and `%`.

mod numbers;
pub mod packed;
mod percent;
mod spec;
mod template;

pub use numbers::write_float;
pub use percent::{percent, percent_bytes};
pub use spec::{Align, Sign, Spec};
pub use template::fill_template;

use crate::protocol::text;
use crate::{Error, Result, Text, TextBuf, Value, View};

/// `!r`, `!s` or `!a`, by its letter.
pub fn convert(letter: u32, value: &Value) -> Result<Value> {
    match char::from_u32(letter).unwrap_or_default() {
        's' => text::to_string(value),
        'r' => text::build(|out| text::write_repr(value, out)),
        'a' => text::ascii(value).map(Value::from),
        _ => Err(Error::value(format!("Unknown conversion specifier {}", shown_code(letter)))),
    }
}

/// `format(value, spec)`.
pub fn format_field(value: &Value, spec: &Value) -> Result<Value> {
    match spec.plain().as_text() {
        Some(spec) => text::build(|out| write_field(value, spec, out)),
        None => {
            Err(Error::type_error(format!("format() argument 2 must be str, not {}", text::argument_type_name(spec))))
        }
    }
}

/// The `str` of each part, end to end.
pub(crate) fn interpolate(parts: &[Value]) -> Result<Value> {
    match parts {
        [only] => text::to_string(only),
        _ => text::build(|out| parts.iter().try_for_each(|part| text::write_str(part, out))),
    }
}

/// Writes `format(value, spec)`.
pub fn write_field(value: &Value, spec: &Text, out: &mut TextBuf) -> Result<()> {
    if spec.is_empty() {
        return text::write_str(value, out);
    }
    let type_name = text::type_name(value);
    let unsupported = || Error::type_error(format!("unsupported format string passed to {type_name}.__format__"));
    match value.view() {
        View::Str(_) | View::Float(_) | View::Bool(_) | View::Int(_) | View::Big(_) => {
            write_parsed(value, &Spec::parse(spec, type_name)?, out)
        }
        View::Object(object) => object.write_formatted(spec, out),
        _ => None,
    }
    .unwrap_or_else(|| Err(unsupported()))
}

/// Writes a string or a real number, and gives `None` for any other value.
#[inline]
fn write_parsed(value: &Value, spec: &Spec, out: &mut TextBuf) -> Option<Result<()>> {
    Some(match value.view() {
        View::Str(string) => write_string(string.as_text(), spec, out),
        View::Float(x) => write_float(x, spec, out),
        View::Bool(_) | View::Int(_) | View::Big(_) => numbers::write_int(value, spec, out),
        _ => return None,
    })
}

fn write_string(string: &Text, spec: &Spec, out: &mut TextBuf) -> Result<()> {
    spec.check_grouping('s')?;
    let refused = match spec {
        Spec { kind: Some(kind), .. } if *kind != 's' => return Err(spec.unknown_kind("str")),
        Spec { sign: Some(Sign::Space), .. } => "Space",
        Spec { sign: Some(_), .. } => "Sign",
        Spec { no_negative_zero: true, .. } => "Negative zero coercion (z)",
        Spec { alternate: true, .. } => "Alternate form (#)",
        Spec { align: Some(Align::AfterSign), .. } => "'=' alignment",
        _ => {
            let shown = truncated(string, spec.precision);
            crate::core::heap::reserve(out, shown.len().max(spec.width))?;
            spec.pad(shown, Align::Left, out);
            return Ok(());
        }
    };
    Err(Error::value(format!("{refused} not allowed in string format specifier")))
}

fn truncated(string: &Text, most_characters: Option<usize>) -> &Text {
    most_characters.map_or(string, |most| &string[..string.offset_after(most)])
}

/// A letter of a spec, as messages show it.
fn shown_code(code: impl Into<u32>) -> String {
    let code = code.into();
    char::from_u32(code).filter(char::is_ascii_graphic).map_or_else(|| format!("\\x{code:x}"), String::from)
}
