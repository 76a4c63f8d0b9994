//! The life of a program: its start, and the report of how it ended.

use std::sync::OnceLock;

pub use crate::core::context::on_large_stack;
use crate::core::error::{Cause, KEYBOARD_INTERRUPT};
use crate::core::exit::{self, complain};
use crate::core::repr::string;
use crate::core::{heap, interrupt};
use crate::host::{console, signals, standard, termination, traceback};
use crate::protocol::{foreign, module};
pub use crate::sys::fork::in_child_process;
use crate::sys::signals::{SIGINT, die_by};
pub use crate::sys::stack::release_unused_stack;
use crate::{Error, Text};

/// When it is set, a program that ends with objects still allocated fails.
const LEAK_CHECK_VARIABLE: &str = "CATNIP_LEAK_CHECK";
const LEAK_STATUS: u8 = 70;

static AT_EXIT: OnceLock<fn()> = OnceLock::new();

/// Registers the function that runs the program's `atexit` functions.
pub fn at_exit(run: fn()) {
    AT_EXIT.get_or_init(|| run);
}

/// Runs the installed program, on the current stack, and returns its exit status. After an uncaught
/// `KeyboardInterrupt`, it ends the process by `SIGINT` instead.
///
/// `release` drops the back end's constants and globals; it is called only for the leak check.
pub fn run_main(release: impl FnOnce()) -> u8 {
    signals::take_over();
    console::flush_on_abort();
    string::make_characters();
    let outcome = module::run_main_file().map(drop);
    // A signal may have come after the last safe point, or be the cause of the error.
    let uncaught = interrupt::poll().and(outcome).err();
    let is_interrupted = uncaught.as_ref().is_some_and(|error| error.is(&KEYBOARD_INTERRUPT));
    let flushed = console::flush_before_error();
    let status = report([uncaught, flushed.err()], standard::complain);
    AT_EXIT.get().inspect(|run| run());
    let finished = foreign::finish().and(standard::flush_replacements());
    if is_interrupted {
        termination::set_deadline(SIGINT);
    }
    let later_status = report([finished.err(), console::finish().err()], |message| complain(&message.escaped()));
    let status = if status == 0 { later_status } else { status };
    if is_interrupted {
        die_by(SIGINT);
    }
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

/// Reports uncaught exceptions and failures to flush, and returns the status of the first.
fn report(errors: [Option<Error>; 2], complain: fn(&Text)) -> u8 {
    let mut status = 0;
    for error in errors.into_iter().flatten() {
        let own = match *error.cause() {
            Cause::Exit(status) if error.message().is_empty() => status,
            Cause::Exit(status) => {
                complain(error.message());
                status
            }
            _ => {
                complain(Text::new(&traceback::render(&error)));
                1
            }
        };
        if status == 0 {
            status = own;
        }
    }
    status
}
