//! Workers that are forks of this process: starting them, knowing that this is one, and leaving none behind.
#![allow(unsafe_code)]

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use catnipc_abi::layout::flag;

use crate::core::sync::{self, lock};
use crate::host::console;
use crate::{Result, Value, program_local};

/// The most workers that one process can have at a time.
pub(crate) const MAX_WORKERS: usize = 256;
/// How long a worker that is told to stop may take to write out what it printed.
const GRACE_MILLISECONDS: u32 = 500;
pub(crate) const PANIC_STATUS: u8 = 101;
const NO_WORKER: i32 = 0;

/// How many forks lie between the program's first process and this one.
static DEPTH: AtomicU32 = AtomicU32::new(0);
/// The process ids of the workers that have not been waited for, where a signal handler can read them.
static WORKERS: [AtomicI32; MAX_WORKERS] = [const { AtomicI32::new(NO_WORKER) }; MAX_WORKERS];
/// A file that the workers lock while they write to a standard stream; negative until the first fork.
static OUTPUT_LOCK: AtomicI32 = AtomicI32::new(-1);

type Hook = fn() -> Result<()>;

program_local! {
    static FLUSH_HOOKS: Mutex<Vec<Hook>> = Mutex::default();
    static START_HOOKS: Mutex<Vec<Hook>> = Mutex::default();
}

/// Registers a function that writes out buffers, so that a fork does not repeat them or lose them.
pub fn flush_with(hook: Hook) {
    lock(&FLUSH_HOOKS).push(hook);
}

/// Registers a function that each worker runs first.
pub fn start_with(hook: Hook) {
    lock(&START_HOOKS).push(hook);
}

/// Calls the function that it is given, which forks and gives what `fork` does.
type Guard = fn(fn() -> io::Result<i32>) -> io::Result<i32>;

static GUARD: OnceLock<Guard> = OnceLock::new();

/// Has every fork made through `guard`, which keeps the locks of another runtime usable in the worker.
pub fn guard_with(guard: Guard) {
    GUARD.get_or_init(|| guard);
}

fn run_hooks(hooks: &Mutex<Vec<Hook>>) -> Result<()> {
    let hooks = lock(hooks).clone();
    hooks.into_iter().try_for_each(|hook| hook())
}

pub(crate) fn flush_buffers() -> Result<()> {
    console::flush().and(run_hooks(&FLUSH_HOOKS))
}

pub(crate) fn run_start_hooks() -> Result<()> {
    run_hooks(&START_HOOKS)
}

/// Zero but in a worker.
#[inline(always)]
pub fn depth() -> u32 {
    DEPTH.load(Ordering::Relaxed)
}

/// The [`flag::GENERATION`] of an object that is made now.
#[inline(always)]
pub(crate) fn generation() -> u8 {
    let shift = flag::GENERATION.trailing_zeros();
    (depth().min((flag::GENERATION >> shift).into()) << shift) as u8
}

/// Whether an [`Object`](crate::Object) is known to have been there when this worker was forked.
pub(crate) fn is_inherited(value: &Value) -> bool {
    value.header().is_some_and(|header| header.flags() & flag::GENERATION < generation())
}

/// Runs `write` while no other worker is writing. The system frees the lock of one that is killed.
pub(crate) fn taking_turns<T>(write: impl FnOnce() -> T) -> T {
    if depth() == 0 {
        return write();
    }
    // SAFETY: locking a descriptor touches no memory, and may be done in a signal handler.
    let control = |command| _ = retrying(|| unsafe { libc::lockf(OUTPUT_LOCK.load(Ordering::Relaxed), command, 0) });
    control(libc::F_LOCK);
    let written = write();
    control(libc::F_ULOCK);
    written
}

/// The outcome of a system call, which is made again if a signal interrupts it.
pub(crate) fn retrying(mut call: impl FnMut() -> i32) -> io::Result<i32> {
    loop {
        match (call(), io::Error::last_os_error()) {
            (result @ 0.., _) => return Ok(result),
            (_, error) if error.kind() == io::ErrorKind::Interrupted => {}
            (_, error) => return Err(error),
        }
    }
}

/// Keeps the signals that stop a program from this thread, until it is dropped.
struct HeldSignals {
    mask_before: libc::sigset_t,
}

impl HeldSignals {
    fn new() -> HeldSignals {
        // SAFETY: all zeros is a valid, empty set, and both sets are ours to write.
        unsafe {
            let (mut held, mut mask_before) = std::mem::zeroed();
            crate::host::run::STOPPING_SIGNALS.into_iter().for_each(|signal| _ = libc::sigaddset(&mut held, signal));
            libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut mask_before);
            HeldSignals { mask_before }
        }
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        // SAFETY: the set is one that the system gave, and the last argument may be null.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask_before, ptr::null_mut()) };
    }
}

/// A running worker. Dropping it does not end it: [`Worker::wait`] or [`stop_workers`] must.
pub(crate) struct Worker {
    /// Its place in [`WORKERS`].
    pub number: usize,
    pub pipe: PipeReader,
}

impl Worker {
    /// Runs `work` in a fork, which has the other end of the pipe. The caller is the writer.
    pub fn start(number: usize, work: impl FnOnce(PipeWriter)) -> io::Result<Worker> {
        if OUTPUT_LOCK.load(Ordering::Relaxed) < 0 {
            // SAFETY: the name is a C string.
            let file = retrying(|| unsafe { libc::memfd_create(c"catnip".as_ptr(), libc::MFD_CLOEXEC) })?;
            OUTPUT_LOCK.store(file, Ordering::Relaxed);
        }
        let ((pipe, writer), parent) = (io::pipe()?, std::process::id());
        // Only this thread lives on in the worker, so no other may hold the lock that its errors need.
        let fork = || {
            let _errors = io::stderr().lock();
            // SAFETY: the worker never returns to the caller. Allocators keep working after a fork.
            retrying(|| unsafe { libc::fork() })
        };
        // A handler that ran before the table is right would miss this worker, or stop its siblings.
        let held = HeldSignals::new();
        let child = GUARD.get().map_or_else(fork, |guard| guard(fork))?;
        if child == 0 {
            drop(pipe);
            live_as_worker(parent, || {
                drop(held);
                work(writer);
            });
        }
        WORKERS[number].store(child, Ordering::SeqCst);
        Ok(Worker { number, pipe })
    }

    /// Waits until it has ended, and tells how, if the system has kept that.
    pub fn wait(self) -> Option<ExitStatus> {
        let (child, mut status) = (WORKERS[self.number].swap(NO_WORKER, Ordering::SeqCst), 0);
        // SAFETY: `status` is ours to write.
        let wait = || unsafe { libc::waitpid(child, &mut status, 0) };
        (child != NO_WORKER && retrying(wait).is_ok()).then(|| ExitStatus::from_raw(status))
    }
}

fn live_as_worker(parent: u32, work: impl FnOnce()) -> ! {
    WORKERS.iter().for_each(|sibling| sibling.store(NO_WORKER, Ordering::SeqCst));
    sync::after_fork();
    DEPTH.fetch_add(1, Ordering::Relaxed);
    // SAFETY: it only asks for a signal, which ends this worker even if its parent is killed outright.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
    let is_orphan = std::os::unix::process::parent_id() != parent;
    let panicked = !is_orphan && std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err();
    // SAFETY: it may be called anywhere.
    unsafe { libc::_exit(if panicked { PANIC_STATUS.into() } else { 0 }) }
}

/// Ends the workers that are left, and waits for them. A signal handler may call it.
pub(crate) fn stop_workers() {
    let left = || WORKERS.iter().map(|slot| (slot, slot.load(Ordering::SeqCst))).filter(|it| it.1 != NO_WORKER);
    // SAFETY: an id in the table is that of a child that has not been waited for, and a status may be null.
    unsafe {
        left().for_each(|(_, child)| _ = libc::kill(child, libc::SIGTERM));
        let mut patience = GRACE_MILLISECONDS;
        for (slot, child) in left() {
            while libc::waitpid(child, ptr::null_mut(), libc::WNOHANG) == 0 {
                match patience.checked_sub(1) {
                    Some(less) => patience = less,
                    None => _ = libc::kill(child, libc::SIGKILL),
                }
                std::thread::sleep(Duration::from_millis(1));
            }
            slot.store(NO_WORKER, Ordering::SeqCst);
        }
    }
}

/// The place of a worker whose pipe can be read, or has been closed; `None` once `timeout` has passed.
pub(crate) fn first_ready<'a>(
    workers: impl Iterator<Item = &'a Worker>,
    timeout: Option<Duration>,
) -> io::Result<Option<usize>> {
    let watch = |fd: RawFd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    let mut watched: Vec<_> = workers.map(|worker| watch(worker.pipe.as_raw_fd())).collect();
    let milliseconds = timeout.map_or(-1, |timeout| timeout.as_micros().div_ceil(1000) as i32);
    // SAFETY: the length is that of the array.
    retrying(|| unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as libc::nfds_t, milliseconds) })?;
    Ok(watched.iter().position(|watched| watched.revents != 0))
}

/// A `T` that forks share with this process instead of copying it. It must hold no pointer.
pub(crate) struct SharedMemory<T>(NonNull<T>);

impl<T: Sync> SharedMemory<T> {
    pub fn new(contents: T) -> io::Result<SharedMemory<T>> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: an anonymous mapping at an address of the system's choice touches nothing of ours.
        let start = unsafe { libc::mmap(ptr::null_mut(), size_of::<T>(), access, flags, -1, 0) };
        let place = NonNull::new(start.cast::<T>()).filter(|_| start != libc::MAP_FAILED);
        let place = place.ok_or_else(io::Error::last_os_error)?;
        // SAFETY: the mapping is page-aligned, and as large as a `T`.
        unsafe { place.write(contents) };
        Ok(SharedMemory(place))
    }
}

impl<T> std::ops::Deref for SharedMemory<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: `new` wrote a `T`, which stays mapped until the drop, and which being `Sync` others may share.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Drop for SharedMemory<T> {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and no reference to it is left.
        unsafe { libc::munmap(self.0.as_ptr().cast(), size_of::<T>()) };
    }
}
