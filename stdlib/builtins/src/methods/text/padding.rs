//! Adding units around a text, and taking them off.

use std::iter::repeat_n;

use catnipc_runtime::protocol::{foreign, text};
use catnipc_runtime::types::bytes::{self, Data};
use catnipc_runtime::{CodePoint, Error, OrNone, Result, Value};

use super::Units;

/// Which ends of a text are stripped.
#[derive(Clone, Copy, PartialEq)]
enum Ends {
    Left,
    Right,
    Both,
}

#[inline]
fn strip_while(text: &Units, ends: Ends, test: impl Fn(CodePoint) -> bool) -> Value {
    let start = if ends == Ends::Right { 0 } else { text.skip(0..text.len(), &test) };
    text.part(start..if ends == Ends::Left { text.len() } else { text.skip_back(start..text.len(), &test) })
}

fn stripped(text: &Units, ends: Ends, chars: OrNone<&Value>, method: &str) -> Result<Value> {
    let Some(chars) = chars.0 else { return Ok(strip_while(text, ends, |unit| text.is_space(unit))) };
    if text.is_string() {
        let chars = foreign::plain_text(chars)
            .as_text()
            .ok_or_else(|| Error::type_error(format!("{method} arg must be None or str")))?;
        return Ok(strip_while(text, ends, |unit| chars.code_points().any(|listed| listed == unit)));
    }
    let chars = bytes::require(chars)?;
    Ok(strip_while(text, ends, |unit| chars.contains(&(u32::from(unit) as u8))))
}

pub(super) fn strip(text: Units, chars: OrNone<&Value>) -> Result<Value> {
    stripped(&text, Ends::Both, chars, "strip")
}

pub(super) fn lstrip(text: Units, chars: OrNone<&Value>) -> Result<Value> {
    stripped(&text, Ends::Left, chars, "lstrip")
}

pub(super) fn rstrip(text: Units, chars: OrNone<&Value>) -> Result<Value> {
    stripped(&text, Ends::Right, chars, "rstrip")
}

fn fill_unit<'a>(text: &Units, fill: Option<&'a Value>, method: &str) -> Result<Data<'a>> {
    let Some(fill) = fill else { return Ok(Data::Fixed(b" ")) };
    if !text.is_string() {
        let got = text::argument_type_name(fill);
        let refuse =
            || Error::type_error(format!("{method}() argument 2 must be a byte string of length 1, not {got}"));
        return bytes::data(fill).filter(|unit| unit.len() == 1).ok_or_else(refuse);
    }
    match foreign::plain_text(fill).as_string() {
        Some(unit) if unit.char_count() == 1 => Ok(Data::Fixed(unit.as_text().as_bytes())),
        Some(_) => Err(Error::type_error("The fill character must be exactly one character long")),
        None => Err(Error::type_error(format!(
            "The fill character must be a unicode character, not {}",
            text::type_name(fill)
        ))),
    }
}

/// Widens `text` with `fill`. Given how many are needed, `before` says how many go at the offset `at`;
/// the others go at the end.
fn padded(text: &Units, width: i64, fill: &[u8], at: usize, before: impl FnOnce(usize) -> usize) -> Result<Value> {
    let spare = (width.max(0) as usize).saturating_sub(text.unit_count());
    if spare == 0 {
        return Ok(text.whole());
    }
    text.check_size(spare.saturating_mul(fill.len()).saturating_add(text.len()))?;
    let before = before(spare);
    text.build(|out| {
        out.extend_from_slice(&text[..at]);
        out.extend(repeat_n(fill, before).flatten());
        out.extend_from_slice(&text[at..]);
        out.extend(repeat_n(fill, spare - before).flatten());
        Ok(())
    })
}

pub(super) fn ljust(text: Units, width: i64, fill: Option<&Value>) -> Result<Value> {
    padded(&text, width, &fill_unit(&text, fill, "ljust")?, 0, |_| 0)
}

pub(super) fn rjust(text: Units, width: i64, fill: Option<&Value>) -> Result<Value> {
    padded(&text, width, &fill_unit(&text, fill, "rjust")?, 0, |spare| spare)
}

pub(super) fn center(text: Units, width: i64, fill: Option<&Value>) -> Result<Value> {
    // An odd unit goes on the left only when the width is odd.
    padded(&text, width, &fill_unit(&text, fill, "center")?, 0, |spare| spare / 2 + (spare & width as usize & 1))
}

pub(super) fn zfill(text: Units, width: i64) -> Result<Value> {
    padded(&text, width, b"0", usize::from(matches!(text.first(), Some(b'+' | b'-'))), |spare| spare)
}

pub(super) fn expandtabs(text: Units, tabsize: Option<i64>) -> Result<Value> {
    let size = tabsize.unwrap_or(8).max(0) as usize;
    text.check_size(memchr::memchr_iter(b'\t', &text).count().saturating_mul(size).saturating_add(text.len()))?;
    text.build(|out| {
        let (mut column, mut copied) = (0, 0);
        for at in memchr::memchr3_iter(b'\t', b'\n', b'\r', &text) {
            out.extend_from_slice(&text[copied..at]);
            if text[at] == b'\t' {
                column += text.units_in(copied..at);
                let gap = column.checked_rem(size).map_or(0, |past| size - past);
                out.extend(repeat_n(b' ', gap));
                column += gap;
            } else {
                out.push(text[at]);
                column = 0;
            }
            copied = at + 1;
        }
        out.extend_from_slice(&text[copied..]);
        Ok(())
    })
}
