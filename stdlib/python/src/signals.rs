//! Signals in a process that Catnip and Python share. Both see each signal: the runtime's handler first runs Python's,
//! and then makes its own request. `signals.py` is the other half.

use catnipc_runtime::Result;
use catnipc_runtime::core::interrupt::{self, Request};
use catnipc_runtime::host::signals::{self, Disposition};
use catnipc_runtime::host::termination;

use super::ffi::{self, Gil, Hook};
use super::glue::{ask, glue};
use super::{apply, interpreter, lock_order};

/// Python's handlers run while Catnip code does. In a program, Python also takes on the program's defaults.
pub fn share(gil: Gil) -> Result<()> {
    let is_program = interpreter::is_embedded();
    if is_program {
        termination::save_foreign_files_with(|| _ = ffi::with_gil(save_files), || ffi::stuck::interrupting(save_files));
    }
    // Python takes the thread that started it for its main one, and runs handlers only there.
    let is_main = if is_program { signals::is_main_thread() } else { signals::listen_if_first_thread() };
    if is_main {
        signals::handle_foreign_with(|| apply("run_signal_handlers", &[]).map(drop));
        let hooks: [Hook; 4] = [follow, claim_interrupt, interrupt_again, terminate];
        let [follow, claim, again, terminate] = hooks.map(|hook| gil.hook(hook, &glue().module_name));
        ask(gil, "share_signals", [&gil.bool(is_program), &follow?, &claim?, &again?, &terminate?])?;
    }
    Ok(())
}

/// The handler of a signal that has come may raise first.
fn save_files(gil: Gil) {
    (0..3).any(|_| ask(gil, "save_files", []).is_ok());
}

/// Takes a signal for which Python has just installed its handler, and the number of a disposition.
fn follow(_: Gil, arguments: &[i64]) -> bool {
    let &[signal, disposition] = arguments else { return false };
    signals::share(signal as i32, Disposition::ALL[disposition as usize]).is_ok()
}

fn claim_interrupt(_: Gil, _: &[i64]) -> bool {
    signals::claim_keyboard_interrupt()
}

fn interrupt_again(_: Gil, _: &[i64]) -> bool {
    interrupt::request(Request::KeyboardInterrupt);
    true
}

/// Takes the signal, and ends the program.
fn terminate(gil: Gil, arguments: &[i64]) -> bool {
    let &[signal] = arguments else { return false };
    if termination::is_saving() {
        return true;
    }
    termination::request(signal as i32);
    lock_order::enter(gil, |_| termination::terminate())
}
