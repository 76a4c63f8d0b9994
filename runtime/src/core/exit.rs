//! What must be done as a program ends, registered by the layers that know of it.

use std::io::Write;
use std::sync::{Mutex, OnceLock};

use crate::core::sync::lock;
use crate::program_local;

program_local! {
    static RELEASES: Mutex<Vec<fn()>> = Mutex::default();
}

static BEFORE_ABORT: OnceLock<fn()> = OnceLock::new();

/// Registers a function that drops the values in a table of the runtime or the library. It runs before the leak check.
pub fn release_at_exit(release: fn()) {
    lock(&RELEASES).push(release);
}

/// Runs the functions that [`release_at_exit`] has registered.
pub(crate) fn release_tables() {
    let releases = std::mem::take(&mut *lock(&RELEASES));
    for release in releases {
        release();
    }
}

/// Registers the function with which [`abort`] writes out what the program has printed.
pub(crate) fn before_abort(flush: fn()) {
    BEFORE_ABORT.get_or_init(|| flush);
}

/// Ends the program at once with `message`, keeping what it printed.
pub(crate) fn abort(message: &str) -> ! {
    if let Some(flush) = BEFORE_ABORT.get() {
        flush();
    }
    complain(message);
    std::process::exit(1)
}

/// Writes a last message to standard error.
pub(crate) fn complain(message: &str) {
    // With standard error closed, there is nowhere left to report the failure.
    let _ = writeln!(std::io::stderr(), "{}", message.trim_end());
}
