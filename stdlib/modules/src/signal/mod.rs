//! `signal`: handlers, masks and interval timers.

mod constants;

use std::time::Duration;

use catnipc_runtime::core::error::{ExceptionClass, OS_ERROR};
use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::interrupt;
use catnipc_runtime::core::library::Yielded;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::host::console;
use catnipc_runtime::host::signals::{self, Disposition};
use catnipc_runtime::protocol::{call, iter};
use catnipc_runtime::sys::signals::{self as system, COUNT, Schedule, Set};
use catnipc_runtime::types::number::{self, Integer};
use catnipc_runtime::types::set;
use catnipc_runtime::{
    Args, Builtin, Error, List, Result, Tuple, Value, builtins, library_module, members, program_local,
};

use self::constants::Enumeration::{Handlers, Sigmasks, Signals};

macro_rules! with_constants {
    ($($enumeration:ident: $($name:literal)*;)* + $($others:tt)*) => {
        members![$($($name: value $enumeration.member($name),)*)* $($others)*]
    };
}

library_module! {
    signal,
    functions: builtins![
        signal(; signalnum, handler) [program_state],
        getsignal(; signalnum) [program_state],
        strsignal(signalnum) [pure],
        valid_signals() [pure],
        raise_signal(signalnum) [program_state],
        pause() [io],
        pthread_sigmask(; how, mask) [program_state],
        sigpending() [program_state],
        alarm(seconds) [program_state],
        setitimer(which, seconds, interval) [program_state],
        getitimer(which) [program_state],
    ],
    values: with_constants![
        Signals: "SIGHUP" "SIGINT" "SIGQUIT" "SIGILL" "SIGTRAP" "SIGABRT" "SIGIOT" "SIGBUS" "SIGFPE" "SIGKILL" "SIGUSR1"
            "SIGSEGV" "SIGUSR2" "SIGPIPE" "SIGALRM" "SIGTERM" "SIGSTKFLT" "SIGCHLD" "SIGCLD" "SIGCONT" "SIGSTOP"
            "SIGTSTP" "SIGTTIN" "SIGTTOU" "SIGURG" "SIGXCPU" "SIGXFSZ" "SIGVTALRM" "SIGPROF" "SIGWINCH" "SIGIO"
            "SIGPOLL" "SIGPWR" "SIGSYS" "SIGRTMIN" "SIGRTMAX";
        Handlers: "SIG_DFL" "SIG_IGN";
        Sigmasks: "SIG_BLOCK" "SIG_UNBLOCK" "SIG_SETMASK";
        +
        "Signals": value Value::object(Signals),
        "Handlers": value Value::object(Handlers),
        "Sigmasks": value Value::object(Sigmasks),
        "NSIG": value COUNT,
        "ITIMER_REAL": value system::ITIMER_REAL,
        "ITIMER_VIRTUAL": value system::ITIMER_VIRTUAL,
        "ITIMER_PROF": value system::ITIMER_PROF,
        "ItimerError": class ITIMER_ERROR,
        "default_int_handler": value default_int_handler(),
    ],
    yields_to_python: Yielded::Module,
}

static ITIMER_ERROR: ExceptionClass = ExceptionClass { name: "ItimerError", parent: Some(&OS_ERROR) };
static INT_HANDLER: &[Builtin] = builtins![interrupt as "default_int_handler"(signalnum, frame) [pure]];

program_local! {
    /// The function of each signal whose disposition is to run one.
    static HANDLERS: SharedRefCell<Vec<Value>> = {
        release_at_exit(|| drop(HANDLERS.take()));
        signals::handle_with(run_handler);
        SharedRefCell::default()
    };
    static DEFAULT_INT_HANDLER: SharedRefCell<Option<Value>> = {
        release_at_exit(|| drop(DEFAULT_INT_HANDLER.take()));
        SharedRefCell::default()
    };
}

fn interrupt(_signal: &Value, _frame: &Value) -> Result<()> {
    Err(Error::keyboard_interrupt())
}

fn default_int_handler() -> Value {
    DEFAULT_INT_HANDLER.get_or_make(|| Value::object(&INT_HANDLER[0]))
}

/// There are no frame objects, so the handler's second argument is `None`.
fn run_handler(signal: i32) -> Result<()> {
    let Some(handler) = HANDLERS.borrow().get(signal as usize).cloned() else { return Ok(()) };
    call::call(&handler, Args::new(&[signal.into(), Value::NONE])).map(drop)
}

pub(crate) fn c_int(number: i64) -> Result<i32> {
    i32::try_from(number).map_err(|_| Error::overflow("Python int too large to convert to C int"))
}

fn in_range(signal: i64) -> Result<i32> {
    Some(c_int(signal)?)
        .filter(|signal| (1..COUNT).contains(signal))
        .ok_or_else(|| Error::value("signal number out of range"))
}

/// Returns the handler that the signal had.
fn signal(signal: i64, handler: &Value) -> Result<Value> {
    if !signals::is_main_thread() {
        return Err(Error::value("signal only works in main thread of the main interpreter"));
    }
    HANDLERS.write_barrier();
    let (before, signal) = (getsignal(signal)?, in_range(signal)?);
    let disposition = match Integer::of(handler).map(Integer::saturated) {
        Some(0) => Disposition::Default,
        Some(1) => Disposition::Ignore,
        _ if handler.is(&default_int_handler()) => Disposition::Interrupt,
        _ if call::is_callable(handler) => Disposition::Handle,
        _ => {
            return Err(Error::type_error(
                "signal handler must be signal.SIG_IGN, signal.SIG_DFL, or a callable object",
            ));
        }
    };
    // A signal that has come already is for the handler of that time.
    interrupt::poll()?;
    signals::set(signal, disposition)?;
    let mut handlers = HANDLERS.borrow_mut();
    handlers.resize(COUNT as usize, Value::NONE);
    let replaced = std::mem::replace(&mut handlers[signal as usize], handler.clone());
    drop(handlers);
    drop(replaced);
    Ok(before)
}

fn getsignal(signal: i64) -> Result<Value> {
    let signal = in_range(signal)?;
    Ok(match signals::get(signal) {
        Disposition::Default => Handlers.member("SIG_DFL"),
        Disposition::Ignore => Handlers.member("SIG_IGN"),
        Disposition::Interrupt => default_int_handler(),
        Disposition::Handle => HANDLERS.borrow().get(signal as usize).cloned().unwrap_or(Value::NONE),
        Disposition::Foreign => Value::NONE,
    })
}

fn strsignal(signal: i64) -> Result<Option<String>> {
    Ok(Some(system::description(in_range(signal)?)).filter(|text| !text.starts_with("Unknown signal")))
}

fn to_value(signals: &Set) -> Result<Value> {
    set::from_iterable(&List::of(signals.members().map(|signal| Signals.wrap(signal))))
}

fn valid_signals() -> Result<Value> {
    to_value(&Set::full())
}

fn raise_signal(signal: i64) -> Result<()> {
    // The signal may end the process outright.
    console::flush()?;
    system::raise(c_int(signal)?)?;
    interrupt::poll()
}

fn pause() -> Result<()> {
    console::flush()?;
    signals::pause()
}

fn pthread_sigmask(how: i64, mask: &Value) -> Result<Value> {
    let checked = |signal: &Value| match number::to_i64(signal)? {
        signal if (1..COUNT.into()).contains(&signal) => Ok(signal as i32),
        signal => Err(Error::value(format!("signal number {signal} out of range [1; {}]", COUNT - 1))),
    };
    let listed = iter::collect(mask)?.iter().map(checked).collect::<Result<Vec<_>>>()?;
    // Without its own signal, the runtime could not end a wait.
    let listed = Set::of(listed.into_iter().filter(|&signal| signal != system::INTERNAL));
    let before = system::change_mask(c_int(how)?, &listed)?;
    interrupt::poll()?;
    to_value(&before)
}

fn sigpending() -> Result<Value> {
    to_value(&Set::pending())
}

fn alarm(seconds: i64) -> Result<u32> {
    Ok(system::alarm(c_int(seconds)?.cast_unsigned()))
}

fn timer_failure(error: std::io::Error) -> Error {
    Error::new(&ITIMER_ERROR, Error::from(error).message())
}

fn in_seconds(schedule: Schedule) -> Value {
    Tuple::of(schedule.map(|time| time.as_secs_f64().into()))
}

/// Rounds up to a microsecond, since a time of zero would switch the timer off.
fn timer_time(seconds: f64) -> Result<Duration> {
    match (seconds * 1e6).ceil() {
        microseconds if microseconds.is_nan() => Err(Error::value("Invalid value NaN (not a number)")),
        microseconds if microseconds.abs() >= i64::MAX as f64 / 1e3 => {
            Err(Error::overflow("timestamp out of range for platform time_t"))
        }
        ..0.0 => Err(timer_failure(rustix::io::Errno::INVAL.into())),
        microseconds => Ok(Duration::from_micros(microseconds as u64)),
    }
}

fn setitimer(which: i64, seconds: f64, interval: Option<f64>) -> Result<Value> {
    let schedule = [timer_time(seconds)?, timer_time(interval.unwrap_or(0.0))?];
    system::set_interval_timer(c_int(which)?, schedule).map(in_seconds).map_err(timer_failure)
}

fn getitimer(which: i64) -> Result<Value> {
    system::get_interval_timer(c_int(which)?).map(in_seconds).map_err(timer_failure)
}
