//! `datetime`: dates, times of day, both together, durations and fixed time zones.

mod date;
mod delta;
mod foreign;
mod iso;
mod moment;
mod time;
mod zone;

use catnipc_runtime::{Value, library_module};

library_module!(datetime, functions: &[], values: values);

fn values() -> Vec<(&'static str, Value)> {
    vec![
        ("date", date::DATE.value()),
        ("time", time::TIME.value()),
        ("datetime", moment::DATETIME.value()),
        ("timedelta", delta::TIMEDELTA.value()),
        ("timezone", zone::TIMEZONE.value()),
        ("tzinfo", zone::TZINFO.value()),
        ("UTC", zone::Zone::utc().into()),
        ("MINYEAR", 1.into()),
        ("MAXYEAR", 9999.into()),
    ]
}
