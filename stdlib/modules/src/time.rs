//! `time`: clocks, sleeping, and times as tuples.

use std::time::Duration;

use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::interrupt;
use catnipc_runtime::protocol::{attribute, foreign, iter, module};
use catnipc_runtime::types::number;
use catnipc_runtime::{
    Args, Builtin, Error, Name, OrNone, Result, Text, TextBuf, Value, builtins, library_module, members,
};
use rustix::time::{ClockId, clock_gettime};

use crate::calendar::format::Fields;
use crate::calendar::{self, SECOND, STRUCT_TIME, local, parse, struct_time};

library_module! {
    time,
    functions: FUNCTIONS,
    values: members![
        "timezone": value zone_value("timezone"),
        "altzone": value zone_value("altzone"),
        "daylight": value zone_value("daylight"),
        "tzname": value zone_value("tzname"),
        "struct_time": type STRUCT_TIME_TYPE,
    ],
}

static FUNCTIONS: &[Builtin] = builtins![
    time() [volatile],
    time_ns() [volatile],
    monotonic() [volatile],
    monotonic_ns() [volatile],
    monotonic as "perf_counter"() [volatile],
    monotonic_ns as "perf_counter_ns"() [volatile],
    process_time() [volatile],
    process_time_ns() [volatile],
    thread_time() [volatile],
    thread_time_ns() [volatile],
    sleep(seconds) [io],
    gmtime(seconds) [program_state],
    localtime(seconds) [program_state],
    mktime(tuple) [program_state],
    asctime(tuple) [program_state],
    ctime(seconds) [program_state],
    strftime(format, tuple) [program_state],
    strptime(string, format) [program_state],
    tzset() [program_state],
];

static STRUCT_TIME_TYPE: TypeObject =
    TypeObject::new(STRUCT_TIME.name, constructor!("struct_time" = construct, [pure]), |value| {
        STRUCT_TIME.extras_of(value).is_some()
    });

fn zone_value(name: &str) -> Option<Value> {
    zone_values().into_iter().find(|&(own, _)| own == name).map(|(_, value)| value)
}

fn zone_values() -> [(&'static str, Value); 4] {
    let [standard, summer] = local::seasons();
    [
        ("timezone", (-standard.offset / SECOND).into()),
        ("altzone", (-summer.offset / SECOND).into()),
        ("daylight", i64::from(standard.offset != summer.offset).into()),
        ("tzname", catnipc_runtime::Tuple::of([standard.name.into(), summer.name.into()])),
    ]
}

fn tzset() -> Result<()> {
    foreign::tell("time.tzset", &[])?;
    read_zone_again()
}

pub(crate) fn read_zone_again() -> Result<()> {
    local::forget();
    let Some(module) = module::imported_library("time") else { return Ok(()) };
    zone_values().iter().try_for_each(|(name, value)| attribute::set(Name::of(name), &module, value))
}

macro_rules! clocks {
    ($($seconds:ident, $nanoseconds:ident: $clock:ident;)*) => {$(
        fn $nanoseconds() -> i64 {
            let now = clock_gettime(ClockId::$clock);
            now.tv_sec * 1_000_000_000 + now.tv_nsec
        }

        fn $seconds() -> f64 {
            $nanoseconds() as f64 / 1e9
        }
    )*};
}

clocks! {
    time, time_ns: Realtime;
    monotonic, monotonic_ns: Monotonic;
    process_time, process_time_ns: ProcessCPUTime;
    thread_time, thread_time_ns: ThreadCPUTime;
}

fn sleep(seconds: &Value) -> Result<()> {
    let seconds = match seconds.plain().as_float() {
        Some(seconds) => seconds,
        None => number::Integer::expected(seconds)?.saturated() as f64,
    };
    match (seconds * 1e9).ceil() {
        nanoseconds if nanoseconds.is_nan() => Err(Error::value("Invalid value NaN (not a number)")),
        nanoseconds if nanoseconds.abs() >= i64::MAX as f64 => {
            Err(Error::overflow("timestamp out of range for platform time_t"))
        }
        _ if seconds < 0.0 => Err(Error::value("sleep length must be non-negative")),
        nanoseconds => interrupt::sleep(Duration::from_nanos(nanoseconds as u64)),
    }
}

fn construct(args: Args) -> Result<Value> {
    let ([sequence], true) = (args.positional, args.keywords.is_empty()) else {
        return Err(Error::type_error("time.struct_time() takes one sequence"));
    };
    let mut items = iter::collect(sequence)?;
    let (given, least) = (items.len(), STRUCT_TIME.fields.len());
    let most = least + STRUCT_TIME.extras.len();
    if !(least..=most).contains(&given) {
        let bound = if given < least { format!("least {least}") } else { format!("most {most}") };
        return Err(Error::type_error(format!(
            "time.struct_time() takes an at {bound}-sequence ({given}-sequence given)"
        )));
    }
    if items.iter().any(|item| !(item.is_none() || item.plain().as_int().is_some() || item.plain().as_text().is_some()))
    {
        return Err(Error::type_error("time.struct_time() holds only integers and the name of a zone"));
    }
    items.resize(most, Value::NONE);
    let extras = items.split_off(least);
    Ok(STRUCT_TIME.make(items, extras))
}

fn instant(OrNone(seconds): OrNone<&Value>) -> Result<i64> {
    seconds.map_or_else(|| Ok(calendar::now()), |seconds| calendar::from_timestamp(seconds, f64::floor))
}

fn as_tuple(instant: i64, rule: local::Rule) -> Result<Value> {
    let fields = Fields::of(calendar::require_wall_at(instant + rule.offset)?);
    Ok(struct_time(&Fields { offset: Some(rule.offset), zone: Text::new(&rule.name), ..fields }, rule.is_summer.into()))
}

fn gmtime(seconds: OrNone<&Value>) -> Result<Value> {
    as_tuple(instant(seconds)?, local::Rule { offset: 0, name: "GMT".into(), is_summer: false })
}

fn localtime(seconds: OrNone<&Value>) -> Result<Value> {
    let instant = instant(seconds)?;
    as_tuple(instant, local::rule_at(instant))
}

/// The fields of a time tuple, unchecked, and its `tm_isdst`.
fn unpack<'a>(tuple: &'a Value, function: &str) -> Result<(Fields<'a>, i64)> {
    let items = tuple.plain().as_tuple();
    let items = items.ok_or_else(|| Error::type_error("Tuple or struct_time argument required"))?;
    let numbers = items.iter().map(number::to_i64).collect::<Result<Vec<_>>>()?;
    let [year, month, day, hour, minute, second, weekday, day_of_year, is_summer] = numbers[..] else {
        return Err(Error::type_error(format!("{function}(): illegal time tuple argument")));
    };
    if numbers.iter().any(|&number| i32::try_from(number).is_err()) {
        return Err(Error::overflow("signed integer is greater than maximum"));
    }
    let (zone, offset) = match STRUCT_TIME.extras_of(tuple) {
        Some([zone, offset]) => {
            (zone.plain().as_text().unwrap_or_default(), offset.plain().as_int().unwrap_or(0) as i32)
        }
        _ => ("".into(), 0),
    };
    let offset = (is_summer >= 0).then_some(i64::from(offset) * SECOND);
    let microsecond = None;
    Ok((Fields { year, month, day, hour, minute, second, weekday, day_of_year, microsecond, offset, zone }, is_summer))
}

fn mktime(tuple: &Value) -> Result<f64> {
    let (fields, is_summer) = unpack(tuple, "mktime")?;
    let wall = fields.carried().and_then(calendar::wall_at);
    let wall = wall.ok_or_else(|| Error::overflow("mktime argument out of range"))?;
    let candidates = [false, true].map(|fold| local::instant(wall, fold));
    let fits = |instant: &i64| is_summer < 0 || local::rule_at(*instant).is_summer == (is_summer > 0);
    // A `tm_isdst` that is out of season is believed all the same.
    let forced = || {
        let [standard, summer] = local::seasons().map(|rule| rule.offset);
        let shift = if summer == standard { calendar::HOUR } else { summer - standard };
        candidates[0] + if is_summer > 0 { -shift } else { shift }
    };
    Ok((candidates.into_iter().find(fits).unwrap_or_else(forced) / SECOND) as f64)
}

/// Writes a time tuple, or the time now. A month or a day of 0 counts as the first.
fn write_tuple(format: &Text, tuple: Option<Value>, function: &str) -> Result<TextBuf> {
    let tuple = tuple.map_or_else(|| localtime(OrNone(None)), Ok)?;
    let (mut fields, is_summer) = unpack(&tuple, function)?;
    let limits = [
        ("month", fields.month, 12),
        ("day of month", fields.day, 31),
        ("hour", fields.hour, 23),
        ("minute", fields.minute, 59),
        ("seconds", fields.second, 61),
        ("day of week", fields.weekday + 1, i64::MAX),
        ("day of year", fields.day_of_year, 366),
    ];
    if let Some((name, ..)) = limits.iter().find(|&&(_, value, highest)| !(0..=highest).contains(&value)) {
        return Err(Error::value(format!("{name} out of range")));
    }
    for field in [&mut fields.month, &mut fields.day, &mut fields.day_of_year] {
        *field = (*field).max(1);
    }
    fields.weekday = fields.weekday.rem_euclid(7);
    let seasons = (fields.zone.is_empty() && is_summer >= 0).then(local::seasons);
    fields.zone = seasons.as_ref().map_or(fields.zone, |rules| Text::new(&rules[usize::from(is_summer > 0)].name));
    let mut text = TextBuf::new();
    fields.write(format, &mut text).map(|()| text)
}

fn strftime(format: &Text, tuple: Option<Value>) -> Result<TextBuf> {
    write_tuple(format, tuple, "strftime")
}

fn asctime(tuple: Option<Value>) -> Result<TextBuf> {
    write_tuple("%c".into(), tuple, "asctime")
}

fn ctime(seconds: OrNone<&Value>) -> Result<TextBuf> {
    asctime(Some(localtime(seconds)?))
}

fn strptime(text: &Text, format: Option<&Text>) -> Result<Value> {
    let parse::Parsed { date, hour, minute, second, weekday, offset, zone, .. } =
        parse::parse(text, format.unwrap_or("%a %b %d %H:%M:%S %Y".into()))?;
    let (zone, is_summer) = zone.as_ref().map_or(("".into(), -1), |(name, is_summer)| (&**name, (*is_summer).into()));
    Ok(struct_time(&Fields { hour, minute, second, weekday, offset, zone, ..Fields::of(date.into()) }, is_summer))
}
