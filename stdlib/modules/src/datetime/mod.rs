//! `datetime`: dates, times of day, both together, durations and fixed time zones.

mod date;
mod delta;
mod iso;
mod moment;
mod time;
mod zone;

use catnipc_runtime::{library_module, members};

library_module! {
    datetime,
    values: members![
        "date": type date::DATE,
        "time": type time::TIME,
        "datetime": type moment::DATETIME,
        "timedelta": type delta::TIMEDELTA,
        "timezone": type zone::TIMEZONE,
        "tzinfo": type zone::TZINFO,
        "UTC": value zone::Zone::utc(),
        "MINYEAR": value 1,
        "MAXYEAR": value 9999,
    ],
    methods: &[
        ("date", date::METHODS),
        ("time", time::METHODS),
        ("datetime", moment::METHODS),
        ("timedelta", delta::METHODS),
        ("timezone", zone::METHODS),
    ],
}
