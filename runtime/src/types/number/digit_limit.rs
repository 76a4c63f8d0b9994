//! The most digits that an integer may have in a conversion to or from decimal text, which takes more than linear time.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use crate::{Error, Result};

/// No limit is lower, except zero, which stands for none.
pub(super) const LEAST: usize = 640;
const DEFAULT: usize = 4300;

static LIMIT: LazyLock<AtomicUsize> = LazyLock::new(|| {
    let given = std::env::var("PYTHONINTMAXSTRDIGITS").ok().and_then(|text| checked(text.trim().parse().ok()?));
    AtomicUsize::new(given.unwrap_or(DEFAULT))
});
static TELL_PYTHON: OnceLock<fn(usize) -> Result<()>> = OnceLock::new();

fn checked(limit: i32) -> Option<usize> {
    usize::try_from(limit).ok().filter(|&limit| limit == 0 || limit >= LEAST)
}

/// `sys.get_int_max_str_digits()`
pub fn get() -> usize {
    LIMIT.load(Ordering::Relaxed)
}

pub(super) fn in_force() -> usize {
    Some(get()).filter(|&limit| limit != 0).unwrap_or(usize::MAX)
}

/// `sys.set_int_max_str_digits(limit)`
pub fn set(limit: i64) -> Result<()> {
    let limit = i32::try_from(limit).map_err(|_| Error::overflow("Python int too large to convert to C int"))?;
    let limit = checked(limit).ok_or_else(|| Error::value(format!("maxdigits must be 0 or larger than {LEAST}")))?;
    record(limit);
    TELL_PYTHON.get().map_or(Ok(()), |tell| tell(limit))
}

/// Takes a limit that Python has already.
pub fn record(limit: usize) {
    LIMIT.store(limit, Ordering::Relaxed);
}

/// Registers the function that passes each new limit on to Python.
pub fn share_with(tell: fn(usize) -> Result<()>) {
    TELL_PYTHON.get_or_init(|| tell);
}
