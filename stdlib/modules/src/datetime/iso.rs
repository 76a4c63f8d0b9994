//! Reading the forms of ISO 8601 that `fromisoformat` takes.

use std::borrow::Cow;

use catnipc_runtime::{Error, Result, Str, Value};
use jiff::civil::Date;

use super::time::{Changes, Clock};
use super::zone::Zone;
use crate::calendar::parse::{digits, fraction};
use crate::calendar::{self, HOUR, MINUTE, SECOND};

fn invalid(text: &Value) -> Error {
    Error::value(format!("Invalid isoformat string: {text:?}"))
}

/// The date that `text` begins with, and what follows it.
fn leading_date(text: &str) -> Option<(Result<Date>, &str)> {
    let (year, rest) = digits(text, 4)?;
    let separator = if rest.starts_with('-') { "-" } else { "" };
    let rest = &rest[separator.len()..];
    if let Some(rest) = rest.strip_prefix('W') {
        let (week, rest) = digits(rest, 2)?;
        let (day, rest) = rest.strip_prefix(separator).and_then(|rest| digits(rest, 1)).unwrap_or((1, rest));
        return Some((Ok(calendar::from_iso_week(year, week, day).ok()?), rest));
    }
    let (month, rest) = digits(rest, 2)?;
    let (day, rest) = digits(rest.strip_prefix(separator)?, 2)?;
    Some((calendar::date(year, month, day), rest))
}

/// All of `HH[[:]MM[[:]SS]][.fff]`, as hours, minutes, seconds and microseconds.
fn fields(text: &str) -> Option<[i64; 4]> {
    let (hours, mut rest) = digits(text, 2)?;
    let (mut fields, separator) = ([hours, 0, 0, 0], if rest.starts_with(':') { ":" } else { "" });
    for field in &mut fields[1..3] {
        if let Some(next) = rest.strip_prefix(separator).and_then(|rest| digits(rest, 2)) {
            (*field, rest) = next;
        }
    }
    if let Some(decimals) = rest.strip_prefix(['.', ',']) {
        (fields[3], rest) = fraction(decimals)?;
    }
    rest.is_empty().then_some(fields)
}

fn whole_clock(text: &str) -> Option<Result<Clock>> {
    let (time, zone) = text.split_at(text.find(['Z', '+', '-']).unwrap_or(text.len()));
    let offset = match zone.split_at_checked(1) {
        None => None,
        Some(("Z", rest)) => Some(rest.is_empty().then_some(0)?),
        Some((sign, size)) => {
            let [hours, minutes, seconds, microseconds] = fields(size)?;
            Some((hours * HOUR + minutes * MINUTE + seconds * SECOND + microseconds) * if sign == "-" { -1 } else { 1 })
        }
    };
    let time = time.strip_suffix(' ').filter(|_| offset.is_some()).unwrap_or(time);
    let fields = fields(time)?;
    Some(Zone::parsed(offset, None).and_then(|zone| Clock::default().with(Changes::of(fields, zone))))
}

fn string(text: &Value) -> Result<Cow<'_, str>> {
    text.plain()
        .as_string()
        .map(Str::classified)
        .ok_or_else(|| Error::type_error("fromisoformat: argument must be str"))
}

pub(super) fn date(given: &Value) -> Result<Date> {
    let text = &*string(given)?;
    leading_date(text).filter(|(_, rest)| rest.is_empty()).ok_or_else(|| invalid(given))?.0
}

pub(super) fn clock(given: &Value) -> Result<Clock> {
    let text = &*string(given)?;
    whole_clock(text.strip_prefix('T').unwrap_or(text)).ok_or_else(|| invalid(given))?
}

/// Any one character may stand between the date and the time.
pub(super) fn date_and_clock(given: &Value) -> Result<(Date, Clock)> {
    let text = &*string(given)?;
    let (date, rest) = leading_date(text).ok_or_else(|| invalid(given))?;
    let clock =
        rest.strip_prefix(|_| true).map_or(Some(Ok(Clock::default())), whole_clock).ok_or_else(|| invalid(given))?;
    Ok((date?, clock?))
}
