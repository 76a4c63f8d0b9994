//! What `time` and `datetime` share: the local zone, and the directives of `strftime` and `strptime`.
//!
//! Instants and offsets are counted in microseconds, from the Unix epoch.

pub(crate) mod format;
pub(crate) mod local;
pub(crate) mod parse;

use catnipc_builtins::named_tuple::Layout;
use catnipc_runtime::types::number::Integer;
use catnipc_runtime::{Error, Result, Value};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};

use self::format::Fields;

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// The instant at which a clock in UTC shows `wall`.
pub(crate) fn instant_of(wall: DateTime) -> i64 {
    wall.duration_since(EPOCH).as_micros() as i64
}

/// What a clock in UTC shows at `instant`, if that is in the years 1 to 9999.
pub(crate) fn wall_at(instant: impl TryInto<i64>) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::from_micros(instant.try_into().ok()?)).ok().filter(|wall| wall.year() >= 1)
}

pub(crate) fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

pub(crate) fn date(year: i64, month: i64, day: i64) -> Result<Date> {
    if !(1..=9999).contains(&year) {
        return Err(Error::value(format!("year {year} is out of range")));
    }
    if !(1..=12).contains(&month) {
        return Err(Error::value("month must be in 1..12"));
    }
    Date::new(year as i16, month as i8, i8::try_from(day).unwrap_or(0))
        .map_err(|_| Error::value("day is out of range for month"))
}

/// From 0 for Monday.
pub(crate) fn weekday(date: Date) -> i64 {
    date.weekday().to_monday_zero_offset().into()
}

/// The date of a day, from 1 for Monday, in a week of an ISO year.
pub(crate) fn from_iso_week(year: i64, week: i64, day: i64) -> Result<Date> {
    let fourth = date(year, 1, 4).map_err(|_| Error::value(format!("Year is out of range: {year}")))?;
    if !(1..=fourth.iso_week_date().weeks_in_year().into()).contains(&week) {
        return Err(Error::value(format!("Invalid week: {week}")));
    }
    if !(1..=7).contains(&day) {
        return Err(Error::value(format!("Invalid day: {day} (range is [1, 7])")));
    }
    add_days(fourth, (week - 1) * 7 + day - 1 - weekday(fourth))
        .ok_or_else(|| Error::value("year 10000 is out of range"))
}

pub(crate) fn add_days(date: Date, days: i64) -> Option<Date> {
    date.checked_add(SignedDuration::from_secs(days.checked_mul(DAY / SECOND)?)).ok().filter(|date| date.year() >= 1)
}

pub(crate) static STRUCT_TIME: Layout = Layout {
    name: "time.struct_time",
    fields: &["tm_year", "tm_mon", "tm_mday", "tm_hour", "tm_min", "tm_sec", "tm_wday", "tm_yday", "tm_isdst"],
    extras: &["tm_zone", "tm_gmtoff"],
};

/// `is_summer` is -1 when it is unknown.
pub(crate) fn struct_time(fields: &Fields, is_summer: i64) -> Value {
    let Fields { year, month, day, hour, minute, second, weekday, day_of_year, .. } = *fields;
    let items = [year, month, day, hour, minute, second, weekday, day_of_year, is_summer];
    let zone = Some(fields.zone).filter(|zone| !zone.is_empty());
    STRUCT_TIME.make(items.map(Value::from).into(), vec![zone.into(), fields.offset.map(|it| it / SECOND).into()])
}

/// The instant of a number of seconds. `round` makes its microseconds whole.
pub(crate) fn from_timestamp(timestamp: &Value, round: fn(f64) -> f64) -> Result<i64> {
    let seconds = match timestamp.plain().as_float() {
        Some(seconds) if seconds.is_nan() => return Err(Error::value("Invalid value NaN (not a number)")),
        Some(seconds) => seconds,
        None => Integer::expected(timestamp)?.saturated() as f64,
    };
    if seconds.abs() >= i64::MAX as f64 {
        return Err(Error::overflow("timestamp out of range for platform time_t"));
    }
    // Beyond this, the calendar is not needed to see that the year is wrong.
    if seconds.abs() > 1e12 {
        return Err(year_out_of_range(seconds));
    }
    Ok(seconds as i64 * SECOND + round(seconds.fract() * 1e6) as i64)
}

fn year_out_of_range(seconds: f64) -> Error {
    const MEAN_YEAR: f64 = 365.2425 * 86_400.0;
    let year = (1970.0 + seconds / MEAN_YEAR).floor();
    Error::value(format!(
        "year {} is out of range",
        if seconds > 0.0 { year.max(10_000.0) } else { year.min(0.0) } as i64
    ))
}

/// Returns what [`wall_at`] does, or raises for a timestamp that is too far away.
pub(crate) fn require_wall_at(instant: i64) -> Result<DateTime> {
    wall_at(instant).ok_or_else(|| year_out_of_range((instant / SECOND) as f64))
}
