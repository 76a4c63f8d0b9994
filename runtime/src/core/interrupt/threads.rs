//! The threads that a signal concerns: the main thread, which serves it, and the workers of its thread-mode broadcast,
//! which stop or give way.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::{Interrupts, Request, request, serve_with, withdraw};
use crate::core::context::context;
use crate::core::sync::{self, lock};
use crate::sys::fork::MAX_WORKERS;
use crate::sys::signals;
use crate::{Error, Result};

/// How long a worker keeps the exclusive lock from a handler, since giving it up may split an update. It is also how
/// long a worker waits for the main thread to reach a safe point.
const PATIENCE: Duration = Duration::from_millis(250);

static MAIN: AtomicPtr<Interrupts> = AtomicPtr::new(ptr::null_mut());
static MAIN_ID: AtomicI32 = AtomicI32::new(0);
/// Whether the main thread is waiting for the exclusive lock, to serve a signal.
static WANTS_LOCK: AtomicBool = AtomicBool::new(false);

/// The members of the running [`Team`]. Only the main thread reads them, and takes them off the list.
static MEMBERS: [AtomicPtr<Interrupts>; MAX_WORKERS] = [const { AtomicPtr::new(ptr::null_mut()) }; _];
static MEMBER_COUNT: AtomicUsize = AtomicUsize::new(0);
static HAS_TEAM: AtomicBool = AtomicBool::new(false);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);
/// What the main thread raised when it stopped the team.
static REASON: Mutex<Option<Error>> = Mutex::new(None);

thread_local! {
    static REFUSING_SINCE: Cell<Option<Instant>> = const { Cell::new(None) };
}

fn own() -> *mut Interrupts {
    ptr::from_ref(&context().interrupts).cast_mut()
}

/// Makes the current thread the main one, at the start of a program or in the child of a fork. It must last as long as
/// the process.
pub(crate) fn become_main() {
    context().interrupts.waker.timer.attach();
    MAIN.store(own(), Ordering::SeqCst);
    MAIN_ID.store(signals::thread_id(), Ordering::SeqCst);
    WANTS_LOCK.store(false, Ordering::SeqCst);
    disband();
    [Request::Terminate, Request::Stop, Request::KeyboardInterrupt, Request::Signal]
        .into_iter()
        .for_each(|it| _ = withdraw(it));
}

pub(crate) fn main() -> Option<&'static Interrupts> {
    // SAFETY: the main thread lasts as long as the process, and other threads use only the atomic fields.
    unsafe { MAIN.load(Ordering::SeqCst).as_ref() }
}

/// The system's id of the main thread.
pub(crate) fn main_id() -> i32 {
    MAIN_ID.load(Ordering::SeqCst)
}

pub(crate) fn is_main() -> bool {
    MAIN.load(Ordering::Relaxed) == own()
}

/// Makes a request of each worker. Only the main thread calls it, perhaps in a signal handler.
fn request_of_workers(request: Request) {
    for member in MEMBERS.iter().take(MEMBER_COUNT.load(Ordering::SeqCst)) {
        // SAFETY: a member outlives the team, which this thread disbands.
        unsafe { member.load(Ordering::SeqCst).as_ref() }.inspect(|member| member.request(request));
    }
}

/// Has the workers unwind. Only the main thread calls it, perhaps in a signal handler.
pub(crate) fn stop_workers() {
    if HAS_TEAM.load(Ordering::SeqCst) {
        IS_STOPPED.store(true, Ordering::SeqCst);
        request_of_workers(Request::Stop);
    }
}

pub(crate) fn are_workers_stopped() -> bool {
    IS_STOPPED.load(Ordering::SeqCst)
}

/// Stops the workers because serving a signal has raised `error`, unless they are unwinding already.
pub(crate) fn stop_workers_for(error: &Error) {
    if HAS_TEAM.load(Ordering::SeqCst) {
        *lock(&REASON) = Some(error.clone());
        if !are_workers_stopped() {
            stop_workers();
        }
    }
}

/// Has the workers release the program lock until the main thread has taken it. Only the main thread calls it, perhaps
/// in a signal handler.
pub(crate) fn clear_the_way() {
    request_of_workers(Request::GiveWay);
}

/// Takes the exclusive lock for the main thread, without waiting for the end of the workers' items.
pub(crate) fn take_lock() {
    WANTS_LOCK.store(true, Ordering::SeqCst);
    clear_the_way();
    sync::exclusive();
    WANTS_LOCK.store(false, Ordering::SeqCst);
}

fn give_way() -> Result<()> {
    let main_has = |request| main().is_some_and(|main| main.has(request));
    let wants_lock = || WANTS_LOCK.load(Ordering::SeqCst);
    let since = REFUSING_SINCE.take().unwrap_or_else(Instant::now);
    let may_refuse = !sync::has_shared_lock() && !main_has(Request::Terminate) && since.elapsed() < PATIENCE;
    if may_refuse && (wants_lock() || main_has(Request::Signal)) {
        REFUSING_SINCE.set(Some(since));
        request(Request::GiveWay);
        return Ok(());
    }
    // The main thread may need the lock to reach a safe point. It may also be waiting for what this thread has
    // borrowed.
    let start = Instant::now();
    let is_coming = || (main_has(Request::Signal) || main_has(Request::Terminate)) && start.elapsed() < PATIENCE;
    while (wants_lock() || is_coming()) && sync::wait_for_others() {}
    Ok(())
}

fn disband() {
    HAS_TEAM.store(false, Ordering::SeqCst);
    let count = MEMBER_COUNT.swap(0, Ordering::SeqCst);
    MEMBERS.iter().take(count).for_each(|member| member.store(ptr::null_mut(), Ordering::SeqCst));
    IS_STOPPED.store(false, Ordering::SeqCst);
}

/// The workers of a thread-mode broadcast that the main thread has started.
pub(crate) struct Team(());

impl Team {
    /// `None` on any thread but the main one.
    pub fn form() -> Option<Team> {
        serve_with(Request::GiveWay, give_way);
        (is_main() && !HAS_TEAM.swap(true, Ordering::SeqCst)).then(|| Team(()))
    }

    /// Makes the current thread a member, before it takes the program lock.
    ///
    /// # Safety
    /// The thread lasts until the team is dropped.
    pub unsafe fn join(&self) {
        let timer = &context().interrupts.waker.timer;
        if !timer.is_attached() {
            timer.attach();
        }
        // It may have been stopped after its last item of an earlier broadcast.
        withdraw(Request::Stop);
        MEMBERS[MEMBER_COUNT.fetch_add(1, Ordering::SeqCst)].store(own(), Ordering::SeqCst);
        request(Request::GiveWay);
    }

    /// Whether no more items are to start.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        are_workers_stopped()
    }

    /// The error for which the team was stopped, if it was.
    pub fn end(self) -> Option<Error> {
        let is_stopped = self.is_stopped();
        drop(self);
        lock(&REASON).take().or_else(|| is_stopped.then(Error::keyboard_interrupt))
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        disband();
    }
}
