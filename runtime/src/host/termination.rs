//! The end of a program by a signal: it saves what was written, and runs none of the program's code.
//!
//! The main thread does that at its next safe point. In case it reaches none, as in a long call of C, a timer makes the
//! same attempt from the signal handler, again and again. A stream that is in use is left for the next attempt, and
//! after the last one the program ends even so. Saving Python's files takes Python code, which a signal handler cannot
//! run safely, so a copy of the process does that.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering};
use std::time::Duration;

use super::console;
use crate::core::interrupt::{self, Request, threads};
use crate::core::sync;
use crate::sys::fork;
use crate::sys::signals::{self, Delivery, SIGINT, Timer};

const TICK: Duration = Duration::from_millis(100);
/// How many ticks the saving may take, as when no one reads a pipe.
const MOST_TICKS: u32 = 20;
/// How long the copy of a stuck process may take.
const COPY_PATIENCE: Duration = Duration::from_secs(1);
/// How long after a second Ctrl-C the program may take to notice the first.
const ULTIMATUM: Duration = Duration::from_secs(1);

static TIMER: Timer = Timer::new();
static TICKS: AtomicU32 = AtomicU32::new(0);
/// The signal that is ending the program, or zero.
static SIGNAL: AtomicI32 = AtomicI32::new(0);
/// Whether the timer's next tick ends the program by `SIGINT`.
static HAS_ULTIMATUM: AtomicBool = AtomicBool::new(false);
/// Whether the main thread has reached its safe point.
static IS_SAVING: AtomicBool = AtomicBool::new(false);
/// Whether this process is a fork that no broadcast made, as for `multiprocessing`. Its buffers repeat its parent's.
static IS_FOREIGN_FORK: AtomicBool = AtomicBool::new(false);
static SAVE_FILES: OnceLock<fn() -> bool> = OnceLock::new();
static SAVE_FOREIGN_FILES: OnceLock<[fn(); 2]> = OnceLock::new();
/// [`save_in_copy`], which only a program with Python links.
static SAVE_IN_COPY: OnceLock<fn()> = OnceLock::new();
/// Whether this is a process worker that cannot yet tell its own foreign files from its parent's.
static IS_STARTING: AtomicBool = AtomicBool::new(false);

/// Registers the function that writes out the buffers of files, and returns `false` if it had to skip one that is in
/// use. It may run in a signal handler, so it must neither allocate nor wait for a lock.
pub fn save_files_with(save: fn() -> bool) {
    SAVE_FILES.get_or_init(|| save);
}

/// Registers the functions that write out the buffers of Python's files: one for a safe point, and one for the copy of
/// a stuck process.
pub fn save_foreign_files_with(at_safe_point: fn(), in_copy: fn()) {
    SAVE_FOREIGN_FILES.get_or_init(|| [at_safe_point, in_copy]);
    SAVE_IN_COPY.get_or_init(|| save_in_copy);
}

fn foreign_savers() -> Option<[fn(); 2]> {
    SAVE_FOREIGN_FILES.get().copied().filter(|_| !IS_STARTING.load(Ordering::SeqCst))
}

fn save_in_copy() {
    if let Some([_, save]) = foreign_savers() {
        fork::run_in_copy(save, COPY_PATIENCE);
    }
}

/// Whether the program has begun to save its files.
pub fn is_saving() -> bool {
    IS_SAVING.load(Ordering::SeqCst)
}

pub(super) fn prepare() {
    TIMER.attach();
    interrupt::serve_with(Request::Terminate, || terminate());
}

pub(super) fn after_fork() {
    TIMER.attach();
    SIGNAL.store(0, Ordering::SeqCst);
    IS_FOREIGN_FORK.store(true, Ordering::SeqCst);
}

/// Records that this fork is a process worker, whose parent has flushed its buffers.
pub(super) fn become_worker() {
    IS_FOREIGN_FORK.store(false, Ordering::SeqCst);
    IS_STARTING.store(true, Ordering::SeqCst);
}

/// Records that a process worker has run its start hooks.
pub(super) fn note_worker_started() {
    IS_STARTING.store(false, Ordering::SeqCst);
}

pub(super) fn is_worker() -> bool {
    fork::depth() > 0 && !IS_FOREIGN_FORK.load(Ordering::SeqCst)
}

/// Starts to end the program by `signal`. Only the main thread calls it, perhaps in a signal handler.
pub fn request(signal: i32) {
    if IS_FOREIGN_FORK.load(Ordering::SeqCst) {
        signals::die_by(signal);
    }
    if SIGNAL.compare_exchange(0, signal, Ordering::SeqCst, Ordering::SeqCst).is_ok() {
        threads::main().inspect(|main| main.request(Request::Terminate));
        threads::clear_the_way();
        TIMER.start(TICK, TICK);
    }
}

/// Ends the program by `signal` if its last flush takes as long as the saving may.
pub(super) fn set_deadline(signal: i32) {
    SIGNAL.store(signal, Ordering::SeqCst);
    IS_SAVING.store(true, Ordering::SeqCst);
    TIMER.start(TICK, TICK);
}

/// Ends the program by `SIGINT`, unless it raises its `KeyboardInterrupt` soon. The signal handler calls it.
pub(super) fn give_ultimatum() {
    if SIGNAL.load(Ordering::SeqCst) == 0 && !HAS_ULTIMATUM.swap(true, Ordering::SeqCst) {
        TIMER.start(ULTIMATUM, TICK);
    }
}

pub(super) fn withdraw_ultimatum() {
    // The timer's next tick finds nothing to do, and stops it.
    HAS_ULTIMATUM.store(false, Ordering::SeqCst);
}

/// Whether a signal comes from the timer, in which case this makes an attempt to end the program.
pub(super) fn receive_tick(delivery: &Delivery) -> bool {
    if !delivery.is_from(&TIMER) {
        return false;
    }
    if HAS_ULTIMATUM.load(Ordering::SeqCst) {
        request(SIGINT);
    }
    if SIGNAL.load(Ordering::SeqCst) == 0 {
        TIMER.stop();
    } else if TICKS.fetch_add(1, Ordering::SeqCst) >= MOST_TICKS || save() && !is_saving() {
        if !IS_SAVING.swap(true, Ordering::SeqCst) {
            SAVE_IN_COPY.get().inspect(|save| save());
        }
        die();
    }
    true
}

/// Returns whether every buffer has been written out.
pub(super) fn save() -> bool {
    let has_saved_files = SAVE_FILES.get().is_none_or(|save| save());
    console::save() && has_saved_files
}

/// Ends the program after a [`request`]. The caller is the main thread, and has the program lock.
pub fn terminate() -> ! {
    IS_SAVING.store(true, Ordering::SeqCst);
    fork::stop_workers();
    if sync::may_upgrade() {
        threads::take_lock();
    }
    foreign_savers().inspect(|[save, _]| save());
    while !save() {
        std::thread::sleep(Duration::from_millis(1));
    }
    die()
}

fn die() -> ! {
    fork::stop_workers();
    signals::die_by(SIGNAL.load(Ordering::SeqCst))
}
