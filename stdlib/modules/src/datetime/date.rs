//! `date`, and the methods that `datetime` inherits from it.

use std::fmt::Write;

use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_builtins::named_tuple::Layout;
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::core::serialize::{Deserializer, Rebuild, Serializer};
use catnipc_runtime::protocol::{compare, hash, text};
use catnipc_runtime::{
    Builtin, Error, FromValue, Name, Object, Place, Result, Text, TextBuf, Trace, Value, builtins, members,
};
use jiff::civil::Date;

use super::delta::Delta;
use super::iso;
use super::moment::Moment;
use super::time::Clock;
use super::zone::Zone;
use crate::calendar::{self, DAY};

pub(super) const FIRST: Date = Date::constant(1, 1, 1);

pub(super) static DATE: TypeObject =
    TypeObject::new("datetime.date", constructor!(new as "date"(; year, month, day) [pure]), |value| {
        Day::of(value).is_some()
    })
    .with_statics(builtins![
        today() [program_state],
        fromtimestamp(timestamp) [program_state],
        fromordinal(ordinal) [pure],
        fromisoformat(text) [pure],
        fromisocalendar(; year, week, day) [pure],
    ])
    .with_methods(METHODS)
    .with_constants(members![
        "min": value Day(FIRST),
        "max": value Day(Date::MAX),
        "resolution": value Delta::of(DAY),
    ]);

pub(super) static METHODS: &[Builtin] = builtins![
    replace(date; year, month, day) [pure],
    replace as "__replace__"(date; ; year, month, day) [pure],
    toordinal(date) [pure],
    weekday(date) [pure],
    isoweekday(date) [pure],
    isocalendar(date) [pure],
    isoformat(date) [pure],
    ctime(date) [pure],
    strftime(date; format) [program_state],
    timetuple(date) [pure],
];

static ISO_CALENDAR_DATE: Layout =
    Layout { name: "datetime.IsoCalendarDate", fields: &["year", "week", "weekday"], extras: &[] };

/// As a parameter, it takes a `date` or the date of a `datetime`.
#[derive(Clone, Copy)]
pub(super) struct Day(pub Date);

#[derive(Trace)]
#[trace(skip)]
struct DateObject(Date);

pub(super) fn put(date: Date, to: &mut Serializer) {
    to.put(&date.year()).put(&date.month()).put(&date.day());
}

pub(super) fn take(from: &mut Deserializer) -> Date {
    jiff::civil::date(from.take(), from.take(), from.take())
}

catnipc_runtime::typed_results! { OTHER: Day; }

impl From<Day> for Value {
    fn from(day: Day) -> Value {
        Value::object(DateObject(day.0))
    }
}

impl FromValue<'_> for Day {
    fn from_value(value: &Value, place: Place) -> Result<Day> {
        Day::of(value).ok_or_else(|| place.mismatch("datetime.date", value))
    }
}

impl Day {
    fn of(value: &Value) -> Option<Day> {
        value.downcast::<DateObject>().map(|date| date.0).or_else(|| Some(value.downcast::<Moment>()?.date)).map(Day)
    }

    pub fn midnight(self) -> Moment {
        Moment { date: self.0, clock: Clock::default() }
    }

    pub fn parts(self) -> [Value; 3] {
        [self.0.year().into(), self.0.month().into(), self.0.day().into()].map(|part: i64| part.into())
    }

    pub fn attribute(self, name: &str) -> Option<Value> {
        Some(Value::from(match name {
            "year" => i64::from(self.0.year()),
            "month" => self.0.month().into(),
            "day" => self.0.day().into(),
            _ => return None,
        }))
    }

    pub fn write_iso(self, out: &mut TextBuf) {
        let _ = write!(out, "{}", self.0);
    }

    pub fn write_arguments(self, out: &mut TextBuf) {
        let _ = write!(out, "{}, {}, {}", self.0.year(), self.0.month(), self.0.day());
    }
}

pub(super) fn out_of_range() -> Error {
    Error::overflow("date value out of range")
}

fn new(year: i64, month: i64, day: i64) -> Result<Day> {
    calendar::date(year, month, day).map(Day)
}

fn today() -> Result<Day> {
    Ok(Day(Moment::at(calendar::now(), Zone::NAIVE)?.date))
}

fn fromtimestamp(timestamp: &Value) -> Result<Day> {
    Ok(Day(Moment::at(calendar::from_timestamp(timestamp, f64::floor)?, Zone::NAIVE)?.date))
}

pub(super) fn fromordinal(ordinal: i64) -> Result<Day> {
    if ordinal < 1 {
        return Err(Error::value("ordinal must be >= 1"));
    }
    let year = || ((ordinal as f64 / 365.2425) as i64 + 1).max(10_000);
    calendar::add_days(FIRST, ordinal - 1).map_or_else(|| new(year(), 1, 1), |date| Ok(Day(date)))
}

fn fromisoformat(text: &Value) -> Result<Day> {
    iso::date(text).map(Day)
}

pub(super) fn fromisocalendar(year: i64, week: i64, day: i64) -> Result<Day> {
    calendar::from_iso_week(year, week, day).map(Day)
}

pub(super) fn replace(Day(date): Day, year: Option<i64>, month: Option<i64>, day: Option<i64>) -> Result<Day> {
    new(year.unwrap_or(date.year().into()), month.unwrap_or(date.month().into()), day.unwrap_or(date.day().into()))
}

pub(super) fn toordinal(Day(date): Day) -> i64 {
    date.duration_since(FIRST).as_hours() / 24 + 1
}

pub(super) fn weekday(Day(date): Day) -> i64 {
    calendar::weekday(date)
}

pub(super) fn isoweekday(day: Day) -> i64 {
    weekday(day) + 1
}

pub(super) fn isocalendar(day: Day) -> Value {
    let week = day.0.iso_week_date();
    ISO_CALENDAR_DATE
        .make([week.year().into(), week.week().into(), isoweekday(day)].map(Value::from).into(), Vec::new())
}

fn isoformat(day: Day) -> Result<Value> {
    text::build(|out| {
        day.write_iso(out);
        Ok(())
    })
}

fn ctime(day: Day) -> Result<Value> {
    super::moment::ctime(&day.midnight())
}

fn strftime(day: Day, format: &Text) -> Result<Value> {
    super::moment::strftime(&day.midnight(), format)
}

fn timetuple(day: Day) -> Value {
    super::moment::timetuple(&day.midnight())
}

impl Object for DateObject {
    fn type_name(&self) -> &str {
        "datetime.date"
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        Some(Ok(Recipe::new("datetime.date", Day(self.0).parts())))
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.push_str("datetime.date(");
        Day(self.0).write_arguments(out);
        out.push(')');
        Ok(())
    }

    fn write_str(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        Day(self.0).write_iso(out);
        Ok(())
    }

    fn write_formatted(&self, spec: &Text, out: &mut TextBuf) -> Option<Result<()>> {
        Day(self.0).midnight().write_formatted(spec, out)
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(hash::of_items(&[toordinal(Day(self.0)).into()]))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(Ok(self.0 == other.downcast::<DateObject>()?.0))
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        Some(Ok(compare::holds(op, self.0.partial_cmp(&other.downcast::<DateObject>()?.0))))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        let days = match op {
            BinaryOp::Add => left.downcast::<Delta>().or(right.downcast())?.days,
            BinaryOp::Sub => match (left.downcast::<DateObject>()?, right.downcast::<DateObject>()) {
                (left, Some(right)) => return Some(Ok(Delta::of(left.0.duration_since(right.0).as_micros() as i64))),
                (_, None) => -right.downcast::<Delta>()?.days,
            },
            _ => return None,
        };
        Some(calendar::add_days(self.0, days).map(|date| Day(date).into()).ok_or_else(out_of_range))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Day(self.0).attribute(name.text()).map(Ok).or_else(|| DATE.shared_attribute(name))
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        put(self.0, to);
        Some(|from| Ok(Value::object(DateObject(take(from)))))
    }
}
