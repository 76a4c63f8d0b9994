//! `timezone`: a fixed offset from UTC, and the only kind of `tzinfo`.

use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::{hash, text};
use catnipc_runtime::{
    Builtin, Error, FromValue, Object, OrNone, Place, Result, Text, TextBuf, Trace, Value, builtins, members,
    program_local, serialize_data,
};

use super::delta::Delta;
use super::moment::Moment;
use crate::calendar::format::write_offset;
use crate::calendar::{DAY, MINUTE};

pub(super) static TZINFO: TypeObject = TypeObject::new(
    "datetime.tzinfo",
    constructor!("tzinfo" = |_| Err(Error::not_implemented("tzinfo is abstract: use timezone")), [pure]),
    |value| value.downcast::<Timezone>().is_some(),
);

pub(super) static TIMEZONE: TypeObject =
    TypeObject::new("datetime.timezone", constructor!(new as "timezone"(; offset, name) [pure]), TZINFO.is_instance)
        .with_parent(&TZINFO)
        .with_methods(METHODS)
        .with_constants(members![
            "utc": value Zone::utc(),
            "min": value Zone::fixed(MINUTE - DAY, None).ok(),
            "max": value Zone::fixed(DAY - MINUTE, None).ok(),
        ]);

pub(super) static METHODS: &[Builtin] =
    builtins![utcoffset(zone, dt)[pure], tzname(zone, dt)[pure], dst(zone, dt)[pure], fromutc(zone, dt)[pure],];

#[derive(Trace)]
struct Timezone {
    offset: i64,
    name: Option<TextBuf>,
}

/// The `tzinfo` of a time: a `timezone`, or `None` for a naive one.
#[derive(Clone, Default, Trace)]
pub(super) struct Zone(Option<Value>);

serialize_data! { struct Zone { 0 } }

program_local! {
    static UTC: SharedRefCell<Option<Value>> = SharedRefCell::new(None);
}

impl Zone {
    pub const NAIVE: Zone = Zone(None);

    pub fn utc() -> Zone {
        let make = || {
            release_at_exit(|| drop(UTC.take()));
            Value::object(Timezone { offset: 0, name: None })
        };
        Zone(Some(UTC.get_or_make(make)))
    }

    pub fn fixed(offset: i64, name: Option<&Text>) -> Result<Zone> {
        match (offset, name) {
            (0, None) => Ok(Zone::utc()),
            _ if offset.unsigned_abs() >= DAY as u64 => Err(out_of_range(&Delta::of(offset))),
            _ => Ok(Zone(Some(Value::object(Timezone { offset, name: name.map(Text::to_owned) })))),
        }
    }

    /// The zone of a text that may have no offset.
    pub fn parsed(offset: Option<i64>, name: Option<&Text>) -> Result<Zone> {
        offset.map_or(Ok(Zone::NAIVE), |offset| Zone::fixed(offset, name))
    }

    fn timezone(&self) -> Option<&Timezone> {
        self.0.as_ref()?.downcast()
    }

    pub fn offset(&self) -> Option<i64> {
        self.timezone().map(|zone| zone.offset)
    }

    pub fn name(&self) -> Option<TextBuf> {
        self.timezone().map(Timezone::name)
    }
}

catnipc_runtime::typed_results! { ANY: Zone; }

impl From<Zone> for Value {
    fn from(zone: Zone) -> Value {
        zone.0.into()
    }
}

impl FromValue<'_> for Zone {
    fn from_value(value: &Value, _: Place) -> Result<Zone> {
        if !value.is_none() && value.downcast::<Timezone>().is_none() {
            let kind = text::type_name(value);
            return Err(Error::type_error(format!(
                "tzinfo argument must be None or of a tzinfo subclass, not type '{kind}'"
            )));
        }
        Ok(Zone(Some(value.clone()).filter(|value| !value.is_none())))
    }
}

fn out_of_range(offset: &Value) -> Error {
    Error::value(format!(
        "offset must be a timedelta strictly between -timedelta(hours=24) and timedelta(hours=24), not {offset:?}."
    ))
}

fn new(offset: &Value, name: Option<&Text>) -> Result<Zone> {
    let delta = offset.downcast::<Delta>().ok_or_else(|| {
        let kind = text::argument_type_name(offset);
        Error::type_error(format!("timezone() argument 1 must be datetime.timedelta, not {kind}"))
    })?;
    Zone::fixed(delta.total().try_into().map_err(|_| out_of_range(offset))?, name)
}

impl Timezone {
    fn name(&self) -> TextBuf {
        self.name.clone().unwrap_or_else(|| {
            let mut name = TextBuf::from("UTC");
            if self.offset != 0 {
                write_offset(self.offset, ":", &mut name);
            }
            name
        })
    }
}

fn utcoffset(zone: &Timezone, _: OrNone<&Moment>) -> Value {
    Delta::of(zone.offset)
}

fn tzname(zone: &Timezone, _: OrNone<&Moment>) -> TextBuf {
    zone.name()
}

fn dst(_: &Timezone, _: OrNone<&Moment>) {}

fn fromutc(zone: &Value, moment: &Moment) -> Result<Value> {
    let own = &moment.clock.zone;
    if !own.0.as_ref().is_some_and(|own| own.is(zone)) {
        return Err(Error::value("fromutc: dt.tzinfo is not self"));
    }
    moment.shifted(own.offset().unwrap_or(0).into())
}

impl Object for Timezone {
    fn type_name(&self) -> &str {
        "datetime.timezone"
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        let arguments = [Delta::of(self.offset)].into_iter().chain(self.name.as_deref().map(Value::from));
        Some(Ok(Recipe::new("datetime.timezone", Vec::from_iter(arguments))))
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        if self.offset == 0 && self.name.is_none() {
            out.push_str("datetime.timezone.utc");
            return Ok(());
        }
        let arguments = [Delta::of(self.offset)].into_iter().chain(self.name.as_deref().map(Value::from));
        text::write_items("datetime.timezone(", arguments, ")", out)
    }

    fn write_str(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.push_text(&self.name());
        Ok(())
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(hash::hash(&Delta::of(self.offset)))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(Ok(self.offset == other.downcast::<Timezone>()?.offset))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        to.put(&self.offset).put(&self.name);
        Some(|from| Zone::fixed(from.take(), from.take::<Option<TextBuf>>().as_deref()).map(Value::from))
    }
}
