//! What each signal does to a program. The signal handler only makes a request, which the main thread serves.

use std::io;
use std::os::unix::process::parent_id;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use super::termination;
use crate::core::interrupt::{self, Request, threads};
use crate::core::sync;
use crate::sys::signals::{self, Action, COUNT, Delivery, INTERNAL, SIGHUP, SIGINT, SIGPIPE, SIGTERM};
use crate::sys::wait;
use crate::{Error, Result};

/// The signals with which a user or the system ends a program. A whole process group often gets them at once.
const ENDING_SIGNALS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];

/// What a program has chosen to do with a signal.
#[derive(Clone, Copy, PartialEq)]
pub enum Disposition {
    /// What the system does. A signal that ends the program first saves what was written.
    Default,
    Ignore,
    /// Raise `KeyboardInterrupt`.
    Interrupt,
    /// Run the function that was given to [`handle_with`].
    Handle,
    /// Run a handler of Python's.
    Foreign,
}

impl Disposition {
    pub const ALL: [Disposition; 5] =
        [Disposition::Default, Disposition::Ignore, Disposition::Interrupt, Disposition::Handle, Disposition::Foreign];
}

static DISPOSITIONS: [AtomicU8; COUNT as usize] = [const { AtomicU8::new(Disposition::Default as u8) }; _];
/// The signals whose handlers have yet to run, with the bit of signal 1 lowest.
static ARRIVED: AtomicU64 = AtomicU64::new(0);
/// How many times the main thread has gone to run handlers.
static ROUNDS: AtomicU64 = AtomicU64::new(0);
/// The process whose main thread is known.
static PROCESS: AtomicU32 = AtomicU32::new(0);
static HANDLE: OnceLock<fn(i32) -> Result<()>> = OnceLock::new();
static HANDLE_FOREIGN: OnceLock<fn() -> Result<()>> = OnceLock::new();
/// Whether the runtime has raised `KeyboardInterrupt` for the last signal that called for one.
static HAS_RAISED: AtomicBool = AtomicBool::new(false);
/// Whether this is a process worker that has been told to stop.
static IS_STOPPED_WORKER: AtomicBool = AtomicBool::new(false);

/// Takes over the signals of the process, for a program that the current thread is about to run.
pub fn take_over() {
    listen();
    take_internal_signal();
    // A closed pipe is an error of the write.
    let _ = set(SIGPIPE, Disposition::Ignore);
    // A job that was started in the background, or under `nohup`, is meant to ignore its signal.
    for signal in ENDING_SIGNALS.into_iter().filter(|&signal| !signals::is_ignored(signal)) {
        let _ = set(signal, if signal == SIGINT { Disposition::Interrupt } else { Disposition::Default });
    }
}

/// For a program within a host, which keeps its signals: returns whether the current thread is the first of the
/// process, and if so makes it the one that serves them.
pub fn listen_if_first_thread() -> bool {
    let is_first = signals::thread_id().cast_unsigned() == std::process::id();
    is_first.then(listen).is_some()
}

/// Makes the current thread the one that serves signals.
fn listen() {
    extern "C" fn in_child() {
        ARRIVED.store(0, Ordering::SeqCst);
        IS_STOPPED_WORKER.store(false, Ordering::SeqCst);
        termination::after_fork();
        threads::become_main();
        PROCESS.store(std::process::id(), Ordering::SeqCst);
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        threads::become_main();
        PROCESS.store(std::process::id(), Ordering::SeqCst);
        termination::prepare();
        interrupt::serve_with(Request::KeyboardInterrupt, raise_keyboard_interrupt);
        interrupt::serve_with(Request::Signal, run_handlers);
        signals::receive_with(receive);
        signals::after_fork(in_child);
    });
}

/// Installs the handler of [`INTERNAL`]. Within a host, that waits until there is a use for it.
fn take_internal_signal() {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    if !IS_TAKEN.swap(true, Ordering::SeqCst) {
        let _ = signals::set_action(INTERNAL, Action::Share);
    }
}

/// Prepares a process worker, whose signals are still blocked.
pub(crate) fn become_worker() {
    take_internal_signal();
    termination::become_worker();
}

pub fn is_main_thread() -> bool {
    threads::is_main()
}

/// Registers the function that runs the program's handler for a signal.
pub fn handle_with(handle: fn(i32) -> Result<()>) {
    HANDLE.get_or_init(|| handle);
}

/// Registers the function that has Python run its handlers.
pub fn handle_foreign_with(handle: fn() -> Result<()>) {
    HANDLE_FOREIGN.get_or_init(|| handle);
}

fn disposition(signal: i32) -> Disposition {
    Disposition::ALL[usize::from(DISPOSITIONS[signal as usize].load(Ordering::SeqCst))]
}

/// `signal` is between 1 and [`COUNT`].
pub fn get(signal: i32) -> Disposition {
    if signals::is_ignored(signal) { Disposition::Ignore } else { disposition(signal) }
}

/// `signal` is between 1 and [`COUNT`].
pub fn set(signal: i32, wanted: Disposition) -> io::Result<()> {
    install(signal, wanted, Action::Receive)
}

/// Like [`set`], but the handler that Python has just installed keeps running, before ours.
pub fn share(signal: i32, wanted: Disposition) -> io::Result<()> {
    install(signal, wanted, Action::Share)
}

fn install(signal: i32, wanted: Disposition, receiving: Action) -> io::Result<()> {
    let action = match wanted {
        _ if signal == INTERNAL => receiving,
        Disposition::Default if !ENDING_SIGNALS.contains(&signal) => Action::Default,
        Disposition::Ignore => Action::Ignore,
        _ => receiving,
    };
    let before = DISPOSITIONS[signal as usize].swap(wanted as u8, Ordering::SeqCst);
    signals::set_action(signal, action).inspect_err(|_| DISPOSITIONS[signal as usize].store(before, Ordering::SeqCst))
}

/// The signal handler.
fn receive(delivery: &Delivery) {
    let (signal, is_on_main) = (delivery.signal, signals::thread_id() == threads::main_id());
    if signal == INTERNAL && (termination::receive_tick(delivery) || interrupt::receive_wake_up(delivery)) {
        return;
    }
    if termination::is_worker() && receive_in_worker(delivery) {
        return;
    }
    let (Some(main), disposition) = (threads::main(), disposition(signal)) else { return };
    let is_own = disposition != Disposition::Foreign && signal != INTERNAL;
    if is_own && !is_on_main {
        // A fork can be told to end before its hooks have run, and then has no main thread yet.
        let is_new_fork = PROCESS.load(Ordering::SeqCst) != std::process::id();
        if is_new_fork && disposition == Disposition::Default && ENDING_SIGNALS.contains(&signal) {
            signals::die_by(signal);
        }
        // The threads of the runtime are hidden, so only the main thread's mask counts.
        return signals::send_to_thread(threads::main_id(), signal);
    }
    delivery.pass_on_as(signal);
    match disposition {
        Disposition::Default if ENDING_SIGNALS.contains(&signal) => termination::request(signal),
        Disposition::Default | Disposition::Ignore => return,
        Disposition::Interrupt => {
            if main.has(Request::KeyboardInterrupt) || threads::are_workers_stopped() {
                termination::give_ultimatum();
            }
            HAS_RAISED.store(false, Ordering::SeqCst);
            main.request(Request::KeyboardInterrupt);
            // The main thread may be waiting for a lock that only their unwinding releases.
            is_on_main.then(threads::stop_workers);
        }
        Disposition::Handle | Disposition::Foreign => {
            take_internal_signal();
            ARRIVED.fetch_or(1 << (signal - 1), Ordering::SeqCst);
            main.request(Request::Signal);
            is_on_main.then(threads::clear_the_way);
        }
    }
    sync::note_signal();
}

/// Returns whether a process worker has dealt with the signal. Its parent gets the same signal from a terminal, and
/// runs the handler for both.
fn receive_in_worker(delivery: &Delivery) -> bool {
    let stop = || {
        if !IS_STOPPED_WORKER.swap(true, Ordering::SeqCst) {
            threads::main().inspect(|main| main.request(Request::Stop));
            // The worker may be within Python, which only Ctrl-C can stop.
            (disposition(SIGINT) == Disposition::Interrupt).then(|| delivery.pass_on_as(SIGINT));
        }
    };
    let (signal, is_from_parent) = (delivery.signal, delivery.sender() == Some(parent_id()));
    match disposition(signal) {
        _ if is_from_parent && signal == INTERNAL => stop(),
        _ if is_from_parent && signal == SIGTERM => termination::request(signal),
        _ if !ENDING_SIGNALS.contains(&signal) || delivery.sender() == Some(std::process::id()) => return false,
        Disposition::Default => return false,
        Disposition::Interrupt => stop(),
        Disposition::Ignore | Disposition::Handle | Disposition::Foreign => {}
    }
    true
}

/// Whether this is a process worker that a signal has stopped.
pub(crate) fn is_stopped_worker() -> bool {
    IS_STOPPED_WORKER.load(Ordering::SeqCst)
}

fn raise_keyboard_interrupt() -> Result<()> {
    HAS_RAISED.store(true, Ordering::SeqCst);
    termination::withdraw_ultimatum();
    let error = Error::keyboard_interrupt();
    threads::stop_workers_for(&error);
    Err(error)
}

/// For Python, which has seen Ctrl-C too: returns whether it is the one to raise `KeyboardInterrupt`. Only the main
/// thread calls it.
pub fn claim_keyboard_interrupt() -> bool {
    if is_stopped_worker() {
        return interrupt::withdraw(Request::Stop);
    }
    interrupt::withdraw(Request::KeyboardInterrupt);
    termination::withdraw_ultimatum();
    !HAS_RAISED.swap(false, Ordering::SeqCst)
}

/// Waits until a handler has run.
pub fn pause() -> Result<()> {
    let rounds = ROUNDS.load(Ordering::SeqCst);
    let sleep = || if ROUNDS.load(Ordering::SeqCst) == rounds { wait::sleep(Duration::MAX) } else { Ok(()) };
    interrupt::retry(sleep).map(drop)
}

fn run_handlers() -> Result<()> {
    threads::take_lock();
    ROUNDS.fetch_add(1, Ordering::SeqCst);
    loop {
        let bit = ARRIVED.load(Ordering::SeqCst).trailing_zeros();
        if bit == u64::BITS {
            return Ok(());
        }
        ARRIVED.fetch_and(!(1 << bit), Ordering::SeqCst);
        let signal = bit as i32 + 1;
        let outcome = match (disposition(signal), HANDLE.get()) {
            (Disposition::Handle, Some(handle)) => handle(signal),
            (Disposition::Foreign, _) => HANDLE_FOREIGN.get().map_or(Ok(()), |handle| handle()),
            _ => Ok(()),
        };
        if let Err(error) = outcome {
            if ARRIVED.load(Ordering::SeqCst) != 0 {
                interrupt::request(Request::Signal);
            }
            threads::stop_workers_for(&error);
            return Err(error);
        }
    }
}
