//! The local time zone, which `TZ` or the system names.

use catnipc_builtins::filesystem::environment;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::host::peer_events::PeerEvent;
use catnipc_runtime::program_local;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::{SECOND, instant_of};

program_local! {
    static ZONE: SharedRefCell<Option<TimeZone>> = SharedRefCell::new(None);
}

/// As in C, a zone that is unknown is UTC.
fn with_zone<T>(work: impl FnOnce(&TimeZone) -> T) -> T {
    let find = || {
        PeerEvent::ZoneChanged.listen(crate::time::read_zone_again);
        let name = environment::get("TZ".into());
        let name = name.as_ref().and_then(|name| name.to_os().ok());
        TimeZone::try_system_with_tz_env(name.as_ref().map(|name| name.as_encoded_bytes())).unwrap_or(TimeZone::UTC)
    };
    work(&ZONE.get_or_make(find))
}

/// Makes the next use read `TZ` again.
pub(crate) fn forget() {
    ZONE.take();
}

/// How the local clocks are set at some instant.
pub(crate) struct Rule {
    pub offset: i64,
    pub name: String,
    pub is_summer: bool,
}

fn microseconds(offset: Offset) -> i64 {
    i64::from(offset.seconds()) * SECOND
}

pub(crate) fn rule_at(instant: i64) -> Rule {
    let second = instant.div_euclid(SECOND).clamp(Timestamp::MIN.as_second(), Timestamp::MAX.as_second());
    with_zone(|zone| {
        let info = zone.to_offset_info(Timestamp::from_second(second).unwrap_or_default());
        Rule { offset: microseconds(info.offset()), name: info.abbreviation().into(), is_summer: info.dst().is_dst() }
    })
}

/// The instant at which the local clocks show `wall`. Where they skip or repeat it, `fold` picks the
/// offset that holds after the change.
pub(crate) fn instant(wall: DateTime, fold: bool) -> i64 {
    let offset = match with_zone(|zone| zone.to_ambiguous_timestamp(wall).offset()) {
        AmbiguousOffset::Unambiguous { offset } => offset,
        AmbiguousOffset::Gap { before, after } | AmbiguousOffset::Fold { before, after } => {
            if fold {
                after
            } else {
                before
            }
        }
    };
    instant_of(wall) - microseconds(offset)
}

/// This year's standard rule, and its summer rule, which is the same if the clocks never change.
pub(crate) fn seasons() -> [Rule; 2] {
    let year = super::wall_at(super::now()).map_or(1970, DateTime::year);
    let mut rules = [1, 7].map(|month| rule_at(instant_of(DateTime::constant(year, month, 1, 0, 0, 0, 0))));
    rules.sort_by_key(|rule| rule.offset);
    rules
}
