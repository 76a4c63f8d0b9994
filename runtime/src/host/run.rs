//! The life of a program: its start, and the report of how it ended.

pub use crate::core::context::on_large_stack;
use crate::core::error::Cause;
use crate::core::exit::{self, complain};
use crate::core::heap;
use crate::core::repr::string;
use crate::host::{console, standard, traceback};
use crate::protocol::{foreign, module};
pub use crate::sys::fork::in_child_process;
use crate::sys::signals;
pub use crate::sys::stack::release_unused_stack;
use crate::{Result, Value};

/// When it is set, a program that ends with objects still allocated fails.
const LEAK_CHECK_VARIABLE: &str = "CATNIP_LEAK_CHECK";
const LEAK_STATUS: u8 = 70;

/// Runs the installed program, on the current stack, and returns its exit status.
///
/// `release` drops the back end's constants and globals; it is called only for the leak check.
pub fn run_main(release: impl FnOnce()) -> u8 {
    signals::handle(console::stop_on_signal);
    console::flush_on_abort();
    string::make_characters();
    let outcome = module::run_main_file();
    let finished = foreign::finish().and(standard::flush_replacements());
    let outcome = outcome.and_then(|value| finished.map(|()| value));
    let status = report(outcome);
    if std::env::var_os(LEAK_CHECK_VARIABLE).is_none() {
        return status;
    }
    release();
    exit::release_tables();
    heap::collect();
    let immortal = string::release_characters();
    match heap::live_objects() - immortal {
        0 => status,
        leaked => {
            complain(&format!("leak check: {leaked} objects were never freed"));
            LEAK_STATUS
        }
    }
}

/// Flushes what was printed, then reports an uncaught exception or a failure to flush.
fn report(outcome: Result<Value>) -> u8 {
    let mut status = 0;
    for error in [outcome.err(), console::finish().err()].into_iter().flatten() {
        let own = match *error.cause() {
            Cause::Exit(status) if error.message().is_empty() => status,
            Cause::Exit(status) => {
                complain(&error.message().escaped());
                status
            }
            _ => {
                complain(&traceback::render(&error));
                1
            }
        };
        if status == 0 {
            status = own;
        }
    }
    status
}
