//! `datetime`: a date and a time of day.

use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::protocol::{compare, hash, text};
use catnipc_runtime::{Builtin, Error, Name, Object, Result, Text, TextBuf, Trace, Value, builtins, members};
use jiff::civil::{Date, DateTime};

use super::date::{self, DATE, Day, isocalendar, isoweekday, out_of_range, toordinal, weekday};
use super::delta::Delta;
use super::iso;
use super::time::{Changes, Clock, Part, dst, taking_changes, tzname, utcoffset};
use super::zone::Zone;
use crate::calendar::format::Fields;
use crate::calendar::{self, SECOND, local, parse};

const NEW: Builtin =
    constructor!(new as "datetime"(; year, month, day, hour, minute, second, microsecond, tzinfo; fold) [pure]);

pub(super) static DATETIME: TypeObject =
    TypeObject::new("datetime.datetime", NEW, |value| value.downcast::<Moment>().is_some())
        .with_parent(&DATE)
        .with_statics(builtins![
            now(; tz) [program_state],
            today() [program_state],
            utcnow() [program_state],
            fromtimestamp(; timestamp, tz) [program_state],
            utcfromtimestamp(timestamp) [pure],
            fromordinal(ordinal) [pure],
            fromisoformat(text) [pure],
            fromisocalendar(; year, week, day) [pure],
            combine(; date, time, tzinfo) [pure],
            strptime(text, format) [program_state],
        ])
        .with_methods(METHODS)
        .with_constants(members![
            "min": value Day(date::FIRST).midnight(),
            "max": value Moment { date: Date::MAX, clock: Clock::LAST },
            "resolution": value Delta::of(1),
        ]);

pub(super) static METHODS: &[Builtin] = builtins![
    day_of as "date"(datetime) [pure],
    time(datetime) [pure],
    timetz(datetime) [pure],
    replace(datetime; year, month, day, hour, minute, second, microsecond, tzinfo; fold) [pure],
    replace as "__replace__"(datetime; ; year, month, day, hour, minute, second, microsecond, tzinfo, fold) [pure],
    astimezone(datetime; tz) [program_state],
    utcoffset(datetime) [pure],
    tzname(datetime) [pure],
    dst(datetime) [pure],
    timestamp(datetime) [program_state],
    timetuple(datetime) [pure],
    utctimetuple(datetime) [pure],
    toordinal(datetime) [pure],
    weekday(datetime) [pure],
    isoweekday(datetime) [pure],
    isocalendar(datetime) [pure],
    isoformat(datetime; sep, timespec) [pure],
    ctime(datetime) [pure],
    strftime(datetime; format) [program_state],
];

#[derive(Trace)]
pub(super) struct Moment {
    #[trace(skip)]
    pub date: Date,
    pub clock: Clock,
}

catnipc_runtime::typed_results! { ANY: Moment; }

impl From<Moment> for Value {
    fn from(moment: Moment) -> Value {
        Value::object(moment)
    }
}

impl Moment {
    fn showing(wall: DateTime, zone: Zone) -> Moment {
        Moment { date: wall.date(), clock: Clock { time: wall.time(), zone, fold: false } }
    }

    /// What the clocks of a zone show at an instant. A naive one is local.
    pub fn at(instant: i64, zone: Zone) -> Result<Moment> {
        if let Some(offset) = zone.offset() {
            return Ok(Moment::showing(calendar::require_wall_at(instant + offset)?, zone));
        }
        let mut moment = Moment::showing(calendar::require_wall_at(instant + local::rule_at(instant).offset)?, zone);
        moment.clock.fold = moment.instant() != instant;
        Ok(moment)
    }

    fn wall(&self) -> DateTime {
        self.date.to_datetime(self.clock.time)
    }

    /// Its instant, if a naive one is taken to be in UTC.
    fn position(&self) -> i64 {
        calendar::instant_of(self.wall()) - self.clock.zone.offset().unwrap_or(0)
    }

    /// Its instant, if a naive one is taken to be local.
    fn instant(&self) -> i64 {
        if self.clock.zone.offset().is_some() { self.position() } else { local::instant(self.wall(), self.clock.fold) }
    }

    /// `kinds` names the two in the error for a naive one and an aware one.
    pub fn compare(&self, op: CompareOp, other: &Moment, kinds: &str) -> Result<bool> {
        let mixed = || Error::type_error(format!("can't compare offset-naive and offset-aware {kinds}"));
        self.since(other).map(|gap| compare::holds(op, gap.partial_cmp(&0))).ok_or_else(mixed)
    }

    /// `None` if only one of the two has a zone.
    pub fn since(&self, other: &Moment) -> Option<i64> {
        (self.clock.zone.offset().is_some() == other.clock.zone.offset().is_some())
            .then(|| self.position() - other.position())
    }

    pub fn shifted(&self, microseconds: i128) -> Result<Value> {
        let wall = calendar::wall_at(i128::from(calendar::instant_of(self.wall())) + microseconds);
        Ok(Moment::showing(wall.ok_or_else(out_of_range)?, self.clock.zone.clone()).into())
    }

    fn write_iso(&self, separator: &Text, timespec: &str, out: &mut TextBuf) -> Result<()> {
        Day(self.date).write_iso(out);
        out.push_text(separator);
        self.clock.write_iso(timespec, out)
    }

    fn write_directives(&self, format: &Text, out: &mut TextBuf) -> Result<()> {
        let zone = &self.clock.zone;
        Fields { offset: zone.offset(), zone: &zone.name().unwrap_or_default(), ..Fields::of(self.wall()) }
            .write(format, out)
    }
}

taking_changes! {
    fn new(year: i64, month: i64, day: i64, ..changes) -> Result<Moment> {
        Ok(Moment { date: calendar::date(year, month, day)?, clock: Clock::default().with(changes)? })
    }
}

taking_changes! {
    fn replace(moment: &Moment, year: Part, month: Part, day: Part, ..changes) -> Result<Moment> {
        let Day(date) = date::replace(Day(moment.date), year, month, day)?;
        Ok(Moment { date, clock: moment.clock.with(changes)? })
    }
}

fn now(zone: Option<Zone>) -> Result<Moment> {
    Moment::at(calendar::now(), zone.unwrap_or_default())
}

fn today() -> Result<Moment> {
    now(None)
}

fn utcnow() -> Result<Moment> {
    Ok(Moment::showing(calendar::require_wall_at(calendar::now())?, Zone::NAIVE))
}

fn fromtimestamp(timestamp: &Value, zone: Option<Zone>) -> Result<Moment> {
    Moment::at(calendar::from_timestamp(timestamp, f64::round_ties_even)?, zone.unwrap_or_default())
}

fn utcfromtimestamp(timestamp: &Value) -> Result<Moment> {
    Ok(Moment::showing(fromtimestamp(timestamp, Some(Zone::utc()))?.wall(), Zone::NAIVE))
}

fn fromordinal(ordinal: i64) -> Result<Moment> {
    date::fromordinal(ordinal).map(Day::midnight)
}

fn fromisocalendar(year: i64, week: i64, day: i64) -> Result<Moment> {
    date::fromisocalendar(year, week, day).map(Day::midnight)
}

fn fromisoformat(text: &Value) -> Result<Moment> {
    iso::date_and_clock(text).map(|(date, clock)| Moment { date, clock })
}

fn combine(Day(date): Day, time: &Value, zone: Option<Zone>) -> Result<Moment> {
    let clock = time.downcast::<Clock>().ok_or_else(|| {
        Error::type_error(format!("combine() argument 2 must be datetime.time, not {}", text::argument_type_name(time)))
    })?;
    Ok(Moment { date, clock: clock.with(Changes { zone, ..Changes::default() })? })
}

fn strptime(text: &Text, format: &Text) -> Result<Moment> {
    let parse::Parsed { date, hour, minute, second, microsecond, offset, zone, .. } = parse::parse(text, format)?;
    let zone = Zone::parsed(offset, zone.as_ref().map(|(name, _)| &**name))?;
    Ok(Moment { date, clock: Clock::default().with(Changes::of([hour, minute, second, microsecond], zone))? })
}

fn day_of(day: Day) -> Day {
    day
}

fn time(moment: &Moment) -> Clock {
    Clock { zone: Zone::NAIVE, ..moment.clock }
}

fn timetz(moment: &Moment) -> Clock {
    moment.clock.clone()
}

fn astimezone(moment: &Moment, zone: Option<Zone>) -> Result<Moment> {
    let instant = moment.instant();
    let zone = match zone.filter(|zone| zone.offset().is_some()) {
        Some(zone) => zone,
        None => {
            let rule = local::rule_at(instant);
            Zone::fixed(rule.offset, Some(Text::new(&rule.name)))?
        }
    };
    Moment::at(instant, zone).map_err(|_| out_of_range())
}

fn timestamp(moment: &Moment) -> Result<Value> {
    let instant = moment.instant();
    if moment.clock.zone.offset().is_some() {
        return catnipc_runtime::protocol::arith::binary(BinaryOp::Div, &instant.into(), &SECOND.into());
    }
    Ok((instant.div_euclid(SECOND) as f64 + instant.rem_euclid(SECOND) as f64 / 1e6).into())
}

pub(super) fn timetuple(moment: &Moment) -> Value {
    calendar::struct_time(&Fields::of(moment.wall()), -1)
}

fn utctimetuple(moment: &Moment) -> Result<Value> {
    Ok(calendar::struct_time(&Fields::of(calendar::wall_at(moment.position()).ok_or_else(out_of_range)?), 0))
}

fn isoformat(moment: &Moment, sep: Option<&Text>, timespec: Option<&str>) -> Result<Value> {
    if sep.is_some_and(|sep| sep.only_code_point().is_none()) {
        return Err(Error::type_error("isoformat() argument 1 must be a unicode character, not str"));
    }
    text::build(|out| moment.write_iso(sep.unwrap_or("T".into()), timespec.unwrap_or("auto"), out))
}

pub(super) fn ctime(moment: &Moment) -> Result<Value> {
    strftime(moment, "%a %b %e %H:%M:%S %4Y".into())
}

pub(super) fn strftime(moment: &Moment, format: &Text) -> Result<Value> {
    text::build(|out| moment.write_directives(format, out))
}

impl Object for Moment {
    fn type_name(&self) -> &str {
        "datetime.datetime"
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        Some(Ok(self.clock.recipe("datetime.datetime", &Day(self.date).parts())))
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.push_str("datetime.datetime(");
        Day(self.date).write_arguments(out);
        out.push_str(", ");
        self.clock.write_arguments(true, out);
        Ok(())
    }

    fn write_str(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        self.write_iso(" ".into(), "auto", out)
    }

    fn write_formatted(&self, spec: &Text, out: &mut TextBuf) -> Option<Result<()>> {
        Some(self.write_directives(spec, out))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(hash::of_items(&[self.position().into()]))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(Ok(self.since(other.downcast()?) == Some(0)))
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        Some(self.compare(op, other.downcast()?, "datetimes"))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        let mixed = || Error::type_error("can't subtract offset-naive and offset-aware datetimes");
        Some(match op {
            BinaryOp::Add => self.shifted(left.downcast::<Delta>().or(right.downcast())?.total()),
            BinaryOp::Sub => match (left.downcast::<Moment>()?, right.downcast::<Moment>()) {
                (left, Some(right)) => left.since(right).map(Delta::of).ok_or_else(mixed),
                (left, None) => left.shifted(-right.downcast::<Delta>()?.total()),
            },
            _ => return None,
        })
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        let field = Day(self.date).attribute(name.text()).or_else(|| self.clock.field(name.text()));
        field.map(Ok).or_else(|| DATETIME.shared_attribute(name))
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        date::put(self.date, to);
        to.put(&self.clock);
        Some(|from| Ok(Value::object(Moment { date: date::take(from), clock: from.take() })))
    }
}
