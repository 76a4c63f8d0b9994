//! `time`: a time of day with its zone, which is also the second half of a `datetime`.

use std::fmt::Write;

use catnipc_abi::operator::CompareOp;
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::core::serialize::{Deserializer, Serialize, Serializer};
use catnipc_runtime::protocol::text;
use catnipc_runtime::{
    Builtin, Error, FromValue, Name, Object, Place, Result, Text, TextBuf, Trace, Value, builtins, members,
    serialize_fields,
};
use jiff::civil::{Date, Time};

use super::delta::Delta;
use super::iso;
use super::moment::{self, Moment};
use super::zone::Zone;
use crate::calendar::format::write_offset;

const NEW: Builtin = constructor!(new as "time"(; hour, minute, second, microsecond, tzinfo; fold) [pure]);

pub(super) static TIME: TypeObject = TypeObject::new("datetime.time", NEW, |value| value.downcast::<Clock>().is_some())
    .with_statics(builtins![fromisoformat(text)[pure]])
    .with_methods(METHODS)
    .with_constants(members![
        "min": value Clock::default(),
        "max": value Clock::LAST,
        "resolution": value Delta::of(1),
    ]);

pub(super) static METHODS: &[Builtin] = builtins![
    replace(time; hour, minute, second, microsecond, tzinfo; fold) [pure],
    replace as "__replace__"(time; ; hour, minute, second, microsecond, tzinfo, fold) [pure],
    isoformat(time; timespec) [pure],
    strftime(time; format) [program_state],
    utcoffset(time) [pure],
    tzname(time) [pure],
    dst(time) [pure],
];

/// A field that may be left as it is.
pub(super) type Part = Option<i64>;

/// What [`Clock::with`] replaces.
#[derive(Default)]
pub(super) struct Changes {
    /// The hour, the minute, the second and the microsecond.
    pub parts: [Part; 4],
    pub zone: Option<Zone>,
    pub fold: Part,
}

impl Changes {
    pub fn of(parts: [i64; 4], zone: Zone) -> Changes {
        Changes { parts: parts.map(Some), zone: Some(zone), fold: None }
    }
}

/// Defines a function whose last parameters are the fields of a time. Its body has them as [`Changes`].
macro_rules! taking_changes {
    (fn $name:ident($($parameter:ident: $kind:ty,)* ..$changes:ident) -> $result:ty $body:block) => {
        #[allow(clippy::too_many_arguments, reason = "they are the parameters that programs see")]
        fn $name(
            $($parameter: $kind,)*
            hour: Part, minute: Part, second: Part, microsecond: Part, zone: Option<Zone>, fold: Part,
        ) -> $result {
            let $changes = Changes { parts: [hour, minute, second, microsecond], zone, fold };
            $body
        }
    };
}
pub(super) use taking_changes;

#[derive(Clone, Default, Trace)]
pub(super) struct Clock {
    #[trace(skip)]
    pub time: Time,
    pub zone: Zone,
    /// It is the second time that the local clocks show this.
    pub fold: bool,
}

impl Serialize for Clock {
    fn serialize(&self, to: &mut Serializer) {
        to.put(&self.time.hour()).put(&self.time.minute()).put(&self.time.second()).put(&self.time.subsec_nanosecond());
        to.put(&self.zone).put(&self.fold);
    }

    fn deserialize(from: &mut Deserializer) -> Clock {
        let time = jiff::civil::time(from.take(), from.take(), from.take(), from.take());
        Clock { time, zone: from.take(), fold: from.take() }
    }
}

catnipc_runtime::typed_results! { ANY: Clock; }

impl From<Clock> for Value {
    fn from(clock: Clock) -> Value {
        Value::object(clock)
    }
}

impl Clock {
    pub const LAST: Clock = Clock { time: Time::constant(23, 59, 59, 999_999_000), zone: Zone::NAIVE, fold: false };

    fn parts(&self) -> [i64; 4] {
        let time = self.time;
        [time.hour().into(), time.minute().into(), time.second().into(), (time.subsec_nanosecond() / 1000).into()]
    }

    pub fn with(&self, Changes { parts: changes, zone, fold }: Changes) -> Result<Clock> {
        let mut parts = self.parts();
        let limits = [("hour", 23), ("minute", 59), ("second", 59), ("microsecond", 999_999)];
        for ((part, change), (name, highest)) in parts.iter_mut().zip(changes).zip(limits) {
            *part = change.unwrap_or(*part);
            if !(0..=highest).contains(part) {
                return Err(Error::value(format!("{name} must be in 0..{highest}")));
            }
        }
        if !matches!(fold, None | Some(0 | 1)) {
            return Err(Error::value("fold must be either 0 or 1"));
        }
        let [hour, minute, second, microsecond] = parts;
        Ok(Clock {
            time: Time::constant(hour as i8, minute as i8, second as i8, microsecond as i32 * 1000),
            zone: zone.unwrap_or_else(|| self.zone.clone()),
            fold: fold.map_or(self.fold, |fold| fold == 1),
        })
    }

    pub fn field(&self, name: &str) -> Option<Value> {
        let [hour, minute, second, microsecond] = self.parts();
        Some(match name {
            "hour" => hour.into(),
            "minute" => minute.into(),
            "second" => second.into(),
            "microsecond" => microsecond.into(),
            "fold" => i64::from(self.fold).into(),
            "tzinfo" => self.zone.clone().into(),
            _ => return None,
        })
    }

    /// The call of Python's `class` whose arguments are `leading`, and then this time.
    pub fn recipe(&self, class: &'static str, leading: &[Value]) -> Recipe {
        let arguments = [leading, &self.parts().map(Value::from), &[self.zone.clone().into()]].concat();
        if self.fold {
            Recipe::new("folded", [&[class.into()], &arguments[..]].concat())
        } else {
            Recipe::new(class, arguments)
        }
    }

    /// The day on which a time is formatted and compared.
    fn on_any_day(&self) -> Moment {
        Moment { date: Date::constant(1900, 1, 1), clock: self.clone() }
    }

    pub fn write_iso(&self, timespec: &str, out: &mut TextBuf) -> Result<()> {
        let [hour, minute, second, microsecond] = self.parts();
        let length = match timespec {
            "hours" => "HH",
            "minutes" => "HH:MM",
            "seconds" => "HH:MM:SS",
            "auto" if microsecond == 0 => "HH:MM:SS",
            "milliseconds" => "HH:MM:SS.mmm",
            "microseconds" | "auto" => "HH:MM:SS.mmmmmm",
            _ => return Err(Error::value("Unknown timespec value")),
        };
        let end = out.len() + length.len();
        let _ = write!(out, "{hour:02}:{minute:02}:{second:02}.{microsecond:06}");
        out.truncate(end);
        if let Some(offset) = self.zone.offset() {
            write_offset(offset, ":", out);
        }
        Ok(())
    }

    /// The end of a printed call. `datetime` puts the fold before the zone, and `time` after it.
    pub fn write_arguments(&self, is_fold_first: bool, out: &mut TextBuf) {
        let parts = self.parts();
        let shown = parts.iter().rposition(|&part| part != 0).unwrap_or(0).max(1);
        let mut arguments: Vec<_> = parts[..=shown].iter().map(i64::to_string).collect();
        let zone = self.zone.offset().map(|_| format!("tzinfo={:?}", Value::from(self.zone.clone())));
        let fold = self.fold.then(|| "fold=1".to_owned());
        arguments.extend(if is_fold_first { [fold, zone] } else { [zone, fold] }.into_iter().flatten());
        out.extend([&arguments.join(", "), ")"]);
    }
}

taking_changes! {
    fn new(..changes) -> Result<Clock> {
        Clock::default().with(changes)
    }
}

fn fromisoformat(text: &Value) -> Result<Clock> {
    iso::clock(text)
}

taking_changes! {
    fn replace(clock: &Clock, ..changes) -> Result<Clock> {
        clock.with(changes)
    }
}

fn isoformat(clock: &Clock, timespec: Option<&str>) -> Result<Value> {
    text::build(|out| clock.write_iso(timespec.unwrap_or("auto"), out))
}

fn strftime(clock: &Clock, format: &Text) -> Result<Value> {
    moment::strftime(&clock.on_any_day(), format)
}

/// As a parameter, it takes a `time` or a `datetime`.
pub(super) struct Zoned<'a>(&'a Zone);

impl<'a> FromValue<'a> for Zoned<'a> {
    fn from_value(value: &'a Value, place: Place) -> Result<Zoned<'a>> {
        let clock = value.downcast::<Clock>().or_else(|| Some(&value.downcast::<Moment>()?.clock));
        clock.map(|clock| Zoned(&clock.zone)).ok_or_else(|| place.mismatch("datetime.time", value))
    }
}

pub(super) fn utcoffset(Zoned(zone): Zoned) -> Option<Value> {
    zone.offset().map(Delta::of)
}

pub(super) fn tzname(Zoned(zone): Zoned) -> Option<TextBuf> {
    zone.name()
}

/// A fixed zone says nothing about summer time.
pub(super) fn dst(_: &Value) {}

impl Object for Clock {
    fn type_name(&self) -> &str {
        "datetime.time"
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        Some(Ok(self.recipe("datetime.time", &[])))
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.push_str("datetime.time(");
        self.write_arguments(false, out);
        Ok(())
    }

    fn write_str(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        self.write_iso("auto", out)
    }

    fn write_formatted(&self, spec: &Text, out: &mut TextBuf) -> Option<Result<()>> {
        self.on_any_day().write_formatted(spec, out)
    }

    fn hash(&self) -> Option<Result<i64>> {
        self.on_any_day().hash()
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(Ok(self.on_any_day().since(&other.downcast::<Clock>()?.on_any_day()) == Some(0)))
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        Some(self.on_any_day().compare(op, &other.downcast::<Clock>()?.on_any_day(), "times"))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        self.field(name.text()).map(Ok).or_else(|| TIME.shared_attribute(name))
    }

    serialize_fields!(self);
}
