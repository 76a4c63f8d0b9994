//! Workers that are forks of this process: starting them, knowing that this is one, and leaving none behind.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use super::signals::{self, Blocked};

/// The most workers that one process can have at a time.
pub(crate) const MAX_WORKERS: usize = 256;
/// How long a worker that is told to stop may take to save what it has written. It gives up sooner by itself.
const GRACE_MILLISECONDS: u32 = 3000;
const PANIC_STATUS: u8 = 101;
const NO_WORKER: i32 = 0;

/// How many forks lie between the program's first process and this one.
static DEPTH: AtomicU32 = AtomicU32::new(0);
/// The process ids of the workers that have not been waited for, where a signal handler can read them.
static WORKERS: [AtomicI32; MAX_WORKERS] = [const { AtomicI32::new(NO_WORKER) }; MAX_WORKERS];
/// A file that the workers lock while they write to a standard stream; negative until the first fork.
static OUTPUT_LOCK: AtomicI32 = AtomicI32::new(-1);

/// A wrapper around forking. It calls its argument, which forks, and returns that result.
type Guard = fn(fn() -> io::Result<i32>) -> io::Result<i32>;

static GUARD: OnceLock<Guard> = OnceLock::new();

/// Makes every worker's fork go through `guard`, which keeps the locks of another runtime usable in the worker.
pub fn guard_with(guard: Guard) {
    GUARD.get_or_init(|| guard);
}

/// How many forks deep this process is. It is zero except in a worker.
#[inline(always)]
pub fn depth() -> u32 {
    DEPTH.load(Ordering::Relaxed)
}

/// Runs `write` while no other worker is writing. The system frees the lock of one that is killed.
pub(crate) fn with_output_lock<T>(write: impl FnOnce() -> T) -> T {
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
fn retrying(mut call: impl FnMut() -> i32) -> io::Result<i32> {
    loop {
        match (call(), io::Error::last_os_error()) {
            (result @ 0.., _) => return Ok(result),
            (_, error) if error.kind() == io::ErrorKind::Interrupted => {}
            (_, error) => return Err(error),
        }
    }
}

/// A running worker. Dropping it does not end it: [`Worker::wait`] or [`stop_workers`] must.
pub(crate) struct Worker {
    /// Its place in [`WORKERS`].
    pub number: usize,
    pub pipe: PipeReader,
}

impl Worker {
    /// Runs `work` in a fork, which has the other end of the pipe, and starts with its signals blocked. The caller has
    /// the exclusive program lock.
    pub fn start(number: usize, work: impl FnOnce(PipeWriter, Blocked)) -> io::Result<Worker> {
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
        let blocked = Blocked::all();
        let child = GUARD.get().map_or_else(fork, |guard| guard(fork))?;
        if child == 0 {
            drop(pipe);
            live_as_worker(parent, || work(writer, blocked));
        }
        WORKERS[number].store(child, Ordering::SeqCst);
        Ok(Worker { number, pipe })
    }

    /// Waits until the worker has ended, and returns its status if the system has kept that.
    pub fn wait(self) -> Option<ExitStatus> {
        let (child, mut status) = (WORKERS[self.number].swap(NO_WORKER, Ordering::SeqCst), 0);
        // SAFETY: `status` is ours to write.
        let wait = || unsafe { libc::waitpid(child, &mut status, 0) };
        (child != NO_WORKER && retrying(wait).is_ok()).then(|| ExitStatus::from_raw(status))
    }
}

fn live_as_worker(parent: u32, work: impl FnOnce()) -> ! {
    WORKERS.iter().for_each(|sibling| sibling.store(NO_WORKER, Ordering::SeqCst));
    DEPTH.fetch_add(1, Ordering::Relaxed);
    // SAFETY: it only asks for a signal, which ends this worker even if its parent is killed outright.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
    let is_orphan = std::os::unix::process::parent_id() != parent;
    let panicked = !is_orphan && std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err();
    // SAFETY: `_exit` may be called anywhere.
    unsafe { libc::_exit(if panicked { PANIC_STATUS.into() } else { 0 }) }
}

/// Asks each worker to unwind.
pub(crate) fn interrupt_workers() {
    let workers = WORKERS.iter().map(|slot| slot.load(Ordering::SeqCst)).filter(|&child| child != NO_WORKER);
    workers.for_each(|child| _ = signals::send(child, signals::INTERNAL));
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

/// Runs `work` in a copy that ends with this process, and waits at most `patience`. A signal handler may call it: this
/// process takes no lock, and if `work` meets one that is taken, or crashes, only the copy is lost.
pub(crate) fn run_in_copy(work: fn(), patience: Duration) {
    // SAFETY: the copy shares no memory with this process, and never returns to the caller. `fork` would take the
    // locks of `malloc`. The id is that of a child that has not been waited for, and a status may be null.
    unsafe {
        let child =
            libc::syscall(libc::SYS_clone, libc::SIGCHLD as libc::c_long, 0usize, 0usize, 0usize, 0usize) as i32;
        if child == 0 {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
            work();
            libc::_exit(0);
        }
        let start = Instant::now();
        while child > 0 && start.elapsed() < patience && libc::waitpid(child, ptr::null_mut(), libc::WNOHANG) == 0 {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// The place of a worker whose pipe can be read, or has been closed; `None` once `timeout` has passed. A signal
/// interrupts it.
pub(crate) fn first_ready<'a>(
    workers: impl Iterator<Item = &'a Worker>,
    timeout: Option<Duration>,
) -> io::Result<Option<usize>> {
    let watch = |fd: RawFd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    let mut watched: Vec<_> = workers.map(|worker| watch(worker.pipe.as_raw_fd())).collect();
    let milliseconds = timeout.map_or(-1, |timeout| timeout.as_micros().div_ceil(1000) as i32);
    // SAFETY: the length is that of the array.
    if unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as libc::nfds_t, milliseconds) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(watched.iter().position(|watched| watched.revents != 0))
}

/// Runs `work` in a copy of this process that has these standard streams, and returns how that ended.
pub fn in_child_process(streams: [File; 3], work: impl FnOnce() -> u8) -> io::Result<ExitStatus> {
    // Only this thread lives on in the child, so no other may hold the lock that its errors need.
    let errors = io::stderr().lock();
    // SAFETY: the child never returns to the caller, and shares no state with it. Allocators keep working after a fork.
    let child = retrying(|| unsafe { libc::fork() })?;
    drop(errors);
    if child == 0 {
        // SAFETY: the owners of the descriptors that are replaced or closed never run again in this process.
        unsafe {
            (0..).zip(&streams).for_each(|(standard, file)| _ = libc::dup2(file.as_raw_fd(), standard));
            libc::syscall(libc::SYS_close_range, streams.len(), u32::MAX, 0);
        }
        let status = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(PANIC_STATUS);
        // SAFETY: `_exit` may be called anywhere.
        unsafe { libc::_exit(status.into()) }
    }
    let mut status = 0;
    // SAFETY: `status` is ours to write.
    retrying(|| unsafe { libc::waitpid(child, &mut status, 0) })?;
    Ok(ExitStatus::from_raw(status))
}
