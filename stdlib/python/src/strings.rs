//! Strings and names, in both directions.
//!
//! A long string has a twin, so it is copied once however often it crosses. For a short one, a copy costs less.

use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::core::twin;
use catnipc_runtime::{Name, Result, Str, Value, program_local};
use foldhash::HashMap;

use super::ffi::{Gil, Py};
use super::retained;
use super::twins::{self, Link};

/// The least size of a long string, in bytes.
const LONG: usize = 512;
/// A string of up to this many bytes may well be a key, which many dicts can share.
const LONGEST_KEY: usize = 32;
const RECENT_KEYS: usize = 512;

program_local! {
    /// By the low bits of their hash.
    static RECENT: SharedRefCell<Vec<Option<Py>>> = SharedRefCell::new((0..RECENT_KEYS).map(|_| None).collect());
    static NAMES: SharedRefCell<HashMap<Name, Py>> = SharedRefCell::default();
}

#[inline]
pub fn to_python(gil: Gil, value: &Value, string: &Str) -> Result<Py> {
    let text = string.as_text();
    if text.len() <= LONGEST_KEY && !string.has_surrogates() {
        let slot = &mut RECENT.borrow_mut()[string.hash() as usize % RECENT_KEYS];
        return Ok(match slot {
            Some(known) if gil.as_str(known)?.as_bytes() == text.as_bytes() => gil.share(known),
            _ => gil.share(slot.insert(gil.text(text)?)),
        });
    }
    if let Some(object) = twins::object_of(gil, value) {
        return Ok(object);
    }
    let object = gil.text(text)?;
    if text.len() >= LONG {
        twins::add(gil, value, &object, Link::BothWays);
    }
    Ok(object)
}

/// `is_kept` tells whether Python goes on holding the string.
#[inline]
pub fn to_catnip(gil: Gil, object: &Py, is_kept: bool) -> Result<Value> {
    let is_long = gil.len(object)? >= LONG / 4;
    if is_long && let Some(value) = twins::value_of(gil, object) {
        return Ok(value);
    }
    let value = Value::from(gil.as_text(object)?);
    twin::mark_copied(&value);
    if is_kept && value.as_text().is_some_and(|text| text.len() >= LONG) {
        twins::add(gil, &value, object, Link::BothWays);
        retained::note_copy(gil, &value, object);
    }
    Ok(value)
}

#[inline]
pub fn of_name(gil: Gil, name: Name) -> Result<Py> {
    if let Some(known) = NAMES.borrow().get(&name) {
        return Ok(gil.share(known));
    }
    let string = gil.interned(name.exact())?;
    NAMES.borrow_mut().insert(name, gil.share(&string));
    Ok(string)
}
