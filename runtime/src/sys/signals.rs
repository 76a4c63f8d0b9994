//! Signals: their actions and masks, sending them, and the timers that send them.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering};
use std::time::Duration;
use std::{io, mem, ptr};

pub use libc::{ITIMER_PROF, ITIMER_REAL, ITIMER_VIRTUAL, SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK};
pub use libc::{SIGHUP, SIGINT, SIGPIPE, SIGTERM};

/// One more than the highest signal.
pub const COUNT: i32 = 65;
/// The signal that timers and the parents of process workers send. Like Go, the runtime takes `SIGURG`, which hardly
/// any program uses, and which does nothing by default.
pub const INTERNAL: i32 = libc::SIGURG;
/// The status that a shell reports for a command whose output pipe was closed.
pub(crate) const CLOSED_PIPE_STATUS: u8 = 128 + libc::SIGPIPE as u8;

/// What the process does with a signal.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Default,
    Ignore,
    /// It runs the function that was given to [`receive_with`].
    Receive,
    /// The same, but the function can pass the signal on: see [`Delivery::pass_on_as`].
    Share,
}

/// The details of one arrival of a signal.
pub(crate) struct Delivery {
    pub signal: i32,
    info: *mut libc::siginfo_t,
    context: *mut c_void,
}

type Handler = extern "C" fn(i32, *mut libc::siginfo_t, *mut c_void);

static RECEIVER: OnceLock<fn(&Delivery)> = OnceLock::new();
/// For each signal, the handler that [`Action::Share`] has replaced, or zero.
static REPLACED: [AtomicUsize; COUNT as usize] = [const { AtomicUsize::new(0) }; _];

/// Registers the signal handler. It may interrupt any code, so it must neither allocate nor wait for a lock.
pub(crate) fn receive_with(receiver: fn(&Delivery)) {
    RECEIVER.get_or_init(|| receiver);
}

extern "C" fn on_signal(signal: i32, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: each thread has its own `errno`, which the interrupted code may be about to read.
    unsafe {
        let errno = *libc::__errno_location();
        RECEIVER.get().inspect(|receive| receive(&Delivery { signal, info, context }));
        *libc::__errno_location() = errno;
    }
}

impl Delivery {
    fn info(&self) -> &libc::siginfo_t {
        // SAFETY: the handler is installed with `SA_SIGINFO`, and is still running.
        unsafe { &*self.info }
    }

    /// Whether `timer` sent the signal.
    pub fn is_from(&self, timer: &Timer) -> bool {
        // SAFETY: the signal of a timer has a value.
        self.info().si_code == libc::SI_TIMER && unsafe { self.info().si_value() }.sival_ptr == timer.tag()
    }

    /// The process that sent the signal, if one did.
    pub fn sender(&self) -> Option<u32> {
        // SAFETY: with these codes, the signal has a sender.
        matches!(self.info().si_code, libc::SI_USER | libc::SI_TKILL).then(|| unsafe { self.info().si_pid() } as u32)
    }

    /// Runs the handler that `signal` had before ours, such as Python's.
    pub fn pass_on_as(&self, signal: i32) {
        let replaced = REPLACED[signal as usize].load(Ordering::SeqCst);
        if replaced != 0 {
            // SAFETY: it was installed as a handler. The system too gives three arguments to a handler that takes one.
            let handler = unsafe { mem::transmute::<usize, Handler>(replaced) };
            handler(signal, self.info, self.context);
        }
    }
}

fn checked(status: i32) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn current_action(signal: i32) -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and the call only fills it.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

pub fn is_ignored(signal: i32) -> bool {
    current_action(signal).sa_sigaction == libc::SIG_IGN
}

/// A signal that is received interrupts the system call in progress, which then fails with `EINTR`.
pub(crate) fn set_action(signal: i32, wanted: Action) -> io::Result<()> {
    let mut action = current_action(signal);
    let (before, own) = (action.sa_sigaction, on_signal as Handler as usize);
    if before != own {
        let is_kept = wanted == Action::Share && before != libc::SIG_DFL && before != libc::SIG_IGN;
        REPLACED[signal as usize].store(if is_kept { before } else { 0 }, Ordering::SeqCst);
    }
    action.sa_sigaction = match wanted {
        Action::Default => libc::SIG_DFL,
        Action::Ignore => libc::SIG_IGN,
        Action::Receive | Action::Share => own,
    };
    // A timer must be able to interrupt the handler of its own last signal.
    let nesting = if signal == INTERNAL { libc::SA_NODEFER } else { action.sa_flags & libc::SA_ONSTACK };
    action.sa_flags = libc::SA_SIGINFO | nesting;
    // SAFETY: the handler has the signature that `SA_SIGINFO` calls for.
    checked(unsafe { libc::sigaction(signal, &action, ptr::null_mut()) })
}

/// Ends the process by a signal, so that a shell sees why it ended. A signal handler may call it.
pub(crate) fn die_by(signal: i32) -> ! {
    let _ = set_action(signal, Action::Default);
    let _ = change_mask(SIG_UNBLOCK, &Set::of([signal]));
    let _ = raise(signal);
    // SAFETY: `_exit` may be called anywhere.
    unsafe { libc::_exit(128 + signal) }
}

/// Sends a signal to the current thread.
pub fn raise(signal: i32) -> io::Result<()> {
    // SAFETY: it touches no memory.
    checked(unsafe { libc::raise(signal) })
}

/// Sends a signal to a process, or to a group if `process` is negative.
pub fn send(process: i32, signal: i32) -> io::Result<()> {
    // SAFETY: it touches no memory.
    checked(unsafe { libc::kill(process, signal) })
}

pub(crate) fn thread_id() -> i32 {
    // SAFETY: it touches no memory.
    unsafe { libc::syscall(libc::SYS_gettid) as i32 }
}

pub(crate) fn send_to_thread(thread: i32, signal: i32) {
    // SAFETY: it touches no memory.
    unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, signal) };
}

/// Has the child of each fork run `hook`, whoever forks.
pub(crate) fn after_fork(hook: extern "C" fn()) {
    // SAFETY: the hook is a function, which lasts as long as the library that registers it.
    unsafe { libc::pthread_atfork(None, None, Some(hook)) };
}

/// The C library's description of a signal.
pub fn description(signal: i32) -> String {
    // SAFETY: it returns a C string, which lasts until this thread's next call.
    unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy().into_owned()
}

/// The first and the last of the real-time signals that the C library leaves to programs.
pub fn real_time_range() -> (i32, i32) {
    (libc::SIGRTMIN(), libc::SIGRTMAX())
}

pub struct Set(libc::sigset_t);

impl Set {
    pub fn of(signals: impl IntoIterator<Item = i32>) -> Set {
        // SAFETY: all zeros is a valid, empty set, and `sigaddset` refuses a number that is out of range.
        unsafe {
            let mut set = mem::zeroed();
            signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
            Set(set)
        }
    }

    /// Every signal that a program may use.
    pub fn full() -> Set {
        Set::of(1..COUNT)
    }

    /// The signals that have come while they were blocked.
    pub fn pending() -> Set {
        let mut set = Set::of([]);
        // SAFETY: the set is ours to write.
        unsafe { libc::sigpending(&mut set.0) };
        set
    }

    pub fn members(&self) -> impl Iterator<Item = i32> {
        // SAFETY: the set is valid.
        (1..COUNT).filter(|&signal| unsafe { libc::sigismember(&self.0, signal) } == 1)
    }
}

/// Changes which signals this thread blocks, and returns those that it blocked before.
pub fn change_mask(how: i32, signals: &Set) -> io::Result<Set> {
    let mut before = Set::of([]);
    // SAFETY: both sets are valid.
    match unsafe { libc::pthread_sigmask(how, &signals.0, &mut before.0) } {
        0 => Ok(before),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

/// Blocks every signal on this thread, until it is dropped. A thread that starts meanwhile keeps them blocked.
pub struct Blocked {
    mask_before: Option<Set>,
}

impl Blocked {
    pub fn all() -> Blocked {
        Blocked { mask_before: change_mask(SIG_BLOCK, &Set::full()).ok() }
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        self.mask_before.iter().for_each(|mask| _ = change_mask(SIG_SETMASK, mask));
    }
}

/// The time until an interval timer next expires, and then between two expiries. A zero delay means that it is off.
pub type Schedule = [Duration; 2];

fn interval_timer(call: impl FnOnce(*mut libc::itimerval) -> libc::c_long) -> io::Result<Schedule> {
    let zero = libc::timeval { tv_sec: 0, tv_usec: 0 };
    let mut timer = libc::itimerval { it_interval: zero, it_value: zero };
    checked(call(&mut timer) as i32)?;
    Ok([timer.it_value, timer.it_interval].map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)))
}

pub fn get_interval_timer(which: i32) -> io::Result<Schedule> {
    // SAFETY: the pointer is to a timer that is ours to write.
    interval_timer(|timer| unsafe { libc::syscall(libc::SYS_getitimer, which, timer) })
}

/// Returns the schedule that the timer had.
pub fn set_interval_timer(which: i32, schedule: Schedule) -> io::Result<Schedule> {
    let [it_value, it_interval] =
        schedule.map(|time| libc::timeval { tv_sec: time.as_secs() as _, tv_usec: time.subsec_micros().into() });
    let wanted = libc::itimerval { it_interval, it_value };
    // SAFETY: the first pointer is to a valid timer, and the second to one that is ours to write.
    interval_timer(|before| unsafe { libc::syscall(libc::SYS_setitimer, which, &raw const wanted, before) })
}

/// Sends `SIGALRM` after that many seconds, and returns how many the last alarm had left.
pub fn alarm(seconds: u32) -> u32 {
    // SAFETY: it touches no memory.
    unsafe { libc::alarm(seconds) }
}

/// A timer that sends [`INTERNAL`] to one thread. A signal handler may start and stop it.
pub(crate) struct Timer(AtomicI32);

impl Timer {
    const NONE: i32 = -1;

    /// A timer that does nothing until it is attached.
    pub const fn new() -> Timer {
        Timer(AtomicI32::new(Timer::NONE))
    }

    fn tag(&self) -> *mut c_void {
        self.0.as_ptr().cast()
    }

    pub fn is_attached(&self) -> bool {
        self.0.load(Ordering::Relaxed) != Timer::NONE
    }

    /// Makes it a timer of the current thread, if the system has one to spare. The child of a fork must do so again.
    pub fn attach(&self) {
        let mut id = Timer::NONE;
        // SAFETY: all zeros is a valid `sigevent`, the system only hands the tag back, and the id is ours to write.
        unsafe {
            let mut event: libc::sigevent = mem::zeroed();
            (event.sigev_notify, event.sigev_notify_thread_id) = (libc::SIGEV_THREAD_ID, thread_id());
            (event.sigev_signo, event.sigev_value.sival_ptr) = (INTERNAL, self.tag());
            libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &raw const event, &raw mut id);
        }
        self.0.store(id, Ordering::Relaxed);
    }

    /// Has it expire after `delay`, and then at each `interval`.
    pub fn start(&self, delay: Duration, interval: Duration) {
        let [it_value, it_interval] = [delay, interval].map(super::wait::timespec);
        let (id, schedule) = (self.0.load(Ordering::Relaxed), libc::itimerspec { it_interval, it_value });
        // SAFETY: the schedule is valid, the last argument may be null, and the system refuses an id that it lacks.
        unsafe { libc::syscall(libc::SYS_timer_settime, id, 0, &raw const schedule, ptr::null_mut::<c_void>()) };
    }

    pub fn stop(&self) {
        self.start(Duration::ZERO, Duration::ZERO);
    }
}
