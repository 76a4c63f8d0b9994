//! Taking, upgrading and releasing the program lock.

use std::any::TypeId;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use super::{deferred, has_shared_lock, refcount_bias, set_refcount_bias};
use crate::core::context::context;
use crate::core::heap::Common;
use crate::core::interrupt::external;
use crate::core::program::{self, Running};
use crate::core::repr::string;

/// What the threads of one program have in common.
#[derive(Default)]
pub(super) struct SharedState {
    program_lock: RwLock<()>,
    /// How many threads are waiting for the exclusive lock.
    pub waiting_for_exclusive: AtomicUsize,
    /// How many parallel broadcasts are running.
    pub sections: AtomicUsize,
    /// Whether external threads may ask for the lock.
    pub has_external_threads: AtomicBool,
    pub last_owner_id: AtomicU32,
    /// The heap, while no thread has the exclusive lock.
    heap: Mutex<Common>,
    /// The address of each [`super::ProgramLocal`].
    pub locals: Mutex<Vec<(TypeId, usize)>>,
    /// What a thread needs to join: the program, and its one-character strings.
    start: OnceLock<(&'static Running, [u64; 128])>,
}

// SAFETY: a thread follows the pointers in it only while it has the program lock, and by that lock's rules.
unsafe impl Sync for SharedState {}

#[expect(dead_code, reason = "a guard acts by being dropped")]
enum Guard {
    Shared(RwLockReadGuard<'static, ()>),
    Exclusive(RwLockWriteGuard<'static, ()>),
}

struct Thread {
    state: Cell<Option<&'static SharedState>>,
    guard: Cell<Option<Guard>>,
    /// Whether the lock that it has, or takes next, is the exclusive one.
    is_exclusive: Cell<bool>,
    /// How many statements have pinned the lock: see [`pin_lock`].
    pins: Cell<u32>,
    may_upgrade: Cell<bool>,
    /// It is the one thread of a forked process, where the locks of the others will never be released.
    is_forked: Cell<bool>,
}

thread_local! {
    // No destructor: other thread-locals may still release values when the thread ends.
    static THREAD: ManuallyDrop<Thread> = const {
        ManuallyDrop::new(Thread {
            state: Cell::new(None),
            guard: Cell::new(None),
            is_exclusive: Cell::new(true),
            pins: Cell::new(0),
            may_upgrade: Cell::new(true),
            is_forked: Cell::new(false),
        })
    };
}

/// Locks a mutex and ignores poisoning. It is for data that a panic leaves consistent, such as a list that only grows.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The shared state of this thread's program. A thread that has joined none starts its own, with the exclusive lock.
pub(super) fn shared_state() -> &'static SharedState {
    THREAD.with(|thread| {
        thread.state.get().unwrap_or_else(|| {
            let state: &SharedState = Box::leak(Box::default());
            thread.state.set(Some(state));
            thread.guard.set(state.program_lock.write().ok().map(Guard::Exclusive));
            state
        })
    })
}

impl SharedState {
    /// Lets other threads join.
    pub(super) fn open(&self) {
        self.start.get_or_init(|| {
            string::make_characters();
            (program::program(), context().characters.each_ref().map(Cell::get))
        });
    }

    /// Makes the current thread, which has no lock yet, one of this program's.
    #[inline]
    pub(super) fn join(&'static self) {
        if let Some(joined) = THREAD.with(|thread| thread.state.replace(Some(self))) {
            return assert!(std::ptr::eq(joined, self), "a thread runs one program");
        }
        let (running, characters) = self.start.get().expect("a program is opened before it is joined");
        running.adopt();
        context().characters.iter().zip(characters).for_each(|(slot, &word)| slot.set(word));
    }

    pub(crate) fn heap(&self) -> MutexGuard<'_, Common> {
        lock(&self.heap)
    }

    fn has_sections(&self) -> bool {
        self.sections.load(Ordering::Relaxed) != 0
    }
}

pub(super) fn has_lock() -> bool {
    THREAD.with(|thread| {
        let guard = thread.guard.take();
        let has_lock = guard.is_some();
        thread.guard.set(guard);
        has_lock
    })
}

/// Panics if the thread belongs to a program and has released its lock, and so has no heap to allocate from.
pub(crate) fn assert_locked() {
    assert!(may_allocate(), "a value cannot be made without the program lock");
}

pub(crate) fn may_allocate() -> bool {
    THREAD.with(|thread| thread.state.get().is_none()) || has_lock()
}

pub(super) fn is_forked() -> bool {
    THREAD.with(|thread| thread.is_forked.get())
}

static BEFORE_WAITING: OnceLock<fn()> = OnceLock::new();

/// Registers a function that releases a lock of the host's. It runs whenever a thread is about to wait, or to release
/// the program lock.
pub fn before_waiting(release: fn()) {
    BEFORE_WAITING.get_or_init(|| release);
}

#[inline]
pub(crate) fn release_host() {
    BEFORE_WAITING.get().inspect(|release| release());
}

/// Releases the lock. The thread keeps its thread-local objects.
pub(super) fn park() {
    release_host();
    let (state, guard) = (shared_state(), THREAD.with(|thread| thread.guard.take()));
    // Another thread may now free a string, and a new one may take its address.
    string::forget_all_positions();
    match guard {
        Some(Guard::Shared(_)) => deferred::flush(state),
        Some(Guard::Exclusive(_)) => {
            external::before_unlocking();
            state.heap().put_back();
            set_refcount_bias(state.has_sections());
        }
        None => {}
    }
}

/// Takes the lock again, of the kind that the thread had.
fn resume() {
    if THREAD.with(|thread| thread.is_exclusive.get()) {
        return lock_exclusive();
    }
    let guard = shared_state().program_lock.read().unwrap_or_else(PoisonError::into_inner);
    THREAD.with(|thread| thread.guard.set(Some(Guard::Shared(guard))));
    context().refcount_bias.set(refcount_bias().into());
    deferred::resume_deferring();
}

/// Takes the shared lock, under a new owner id. The thread has no lock and no thread-local object.
pub(super) fn lock_shared() {
    context().owner_id.set(shared_state().last_owner_id.fetch_add(1, Ordering::Relaxed) + 1);
    THREAD.with(|thread| (thread.is_exclusive.set(false), thread.pins.set(0)));
    resume();
}

/// Lets a thread that is waiting for the exclusive lock go first. The caller has the shared lock, and is between items.
#[inline]
pub(super) fn yield_to_exclusive(state: &SharedState) {
    if state.waiting_for_exclusive.load(Ordering::Relaxed) != 0 {
        park();
        resume();
    }
}

/// Whether the lock that this thread of a section has may be keeping another waiting.
pub(crate) fn is_lock_wanted() -> bool {
    !super::has_shared_lock() || shared_state().waiting_for_exclusive.load(Ordering::Relaxed) != 0
}

/// Takes the exclusive lock. The thread has no lock.
pub(super) fn lock_exclusive() {
    if !try_lock_exclusive() {
        release_host();
        let state = shared_state();
        state.waiting_for_exclusive.fetch_add(1, Ordering::Relaxed);
        let guard = external::while_waiting(|| state.program_lock.write().unwrap_or_else(PoisonError::into_inner));
        state.waiting_for_exclusive.fetch_sub(1, Ordering::Relaxed);
        begin_exclusive(guard);
    }
}

pub(super) fn try_lock_exclusive() -> bool {
    shared_state().program_lock.try_write().map(begin_exclusive).is_ok()
}

fn begin_exclusive(guard: RwLockWriteGuard<'static, ()>) {
    let was_shared = THREAD.with(|thread| {
        thread.guard.set(Some(Guard::Exclusive(guard)));
        !thread.is_exclusive.replace(true)
    });
    set_refcount_bias(false);
    context().refcount_bias.set(0);
    let state = shared_state();
    if was_shared {
        deferred::stop_deferring();
        state.heap().receive_thread_local();
    }
    let orphans = state.heap().take_over(state.has_sections());
    drop(orphans);
    external::after_locking();
}

/// Publishes the thread-local objects of a thread that has no more to do, and releases its lock.
pub(super) fn stop() {
    if has_lock() && has_shared_lock() {
        shared_state().heap().receive_thread_local();
    }
    park();
    THREAD.with(|thread| (thread.is_exclusive.set(true), thread.pins.set(0)));
}

/// Upgrades to the exclusive lock, until the end of the thread's item. Other threads may change shared objects
/// meanwhile.
#[inline(always)]
pub fn exclusive() {
    #[cold]
    #[inline(never)]
    fn upgrade() {
        assert!(THREAD.with(|thread| thread.may_upgrade.get()), "the lock is not upgraded while a shared list is lent");
        park();
        lock_exclusive();
    }
    if has_shared_lock() {
        upgrade();
    }
}

static BEFORE_BLOCKING: OnceLock<fn()> = OnceLock::new();

/// Registers the function that sends what has been printed. It runs in [`blocking`], and so must touch no value.
pub fn before_blocking(flush: fn()) {
    BEFORE_BLOCKING.get_or_init(|| flush);
}

/// Runs `wait` without the program lock, so that other threads may run and write meanwhile. What has been printed is
/// sent first.
///
/// `wait` must touch no value and no shared cell. The bounds keep it from capturing or returning one:
///
/// ```compile_fail,E0277
/// let value = catnipc_runtime::Value::from("text");
/// catnipc_runtime::core::sync::blocking(|| drop(value.clone()));
/// ```
#[inline]
pub fn blocking<T: Send>(wait: impl FnOnce() -> T + Send) -> T {
    blocking_briefly(|| {
        BEFORE_BLOCKING.get().inspect(|flush| flush());
        wait()
    })
}

/// Runs `wait` as [`blocking`] does, but sends nothing. It is for a call that waits for no one, as on a regular file.
#[inline]
pub fn blocking_briefly<T: Send>(wait: impl FnOnce() -> T + Send) -> T {
    // SAFETY: a `Send` closure has no value and no reference to a cell, and allocating one is refused.
    unsafe { blocking_unchecked(wait) }
}

/// Runs `wait` as [`blocking_briefly`] does, for a closure that is not `Send`.
///
/// # Safety
/// `wait` uses values and shared cells only within [`super::Handle::enter`].
pub unsafe fn blocking_unchecked<T>(wait: impl FnOnce() -> T) -> T {
    struct Parked;

    impl Drop for Parked {
        fn drop(&mut self) {
            resume();
        }
    }

    release_host();
    let _parked = park_if_useful().then(|| Parked);
    wait()
}

fn park_if_useful() -> bool {
    let is_useful = THREAD.with(|thread| {
        let has_company =
            |state: &SharedState| state.has_sections() || state.has_external_threads.load(Ordering::Relaxed);
        let is_pinned = thread.is_exclusive.get() && thread.pins.get() != 0 && super::is_in_section();
        // Generated code assumes that freeing an object changes no other.
        let is_freeing = context().free_depth.get() != 0;
        thread.state.get().is_some_and(has_company)
            && !is_pinned
            && !is_freeing
            && thread.may_upgrade.get()
            && !thread.is_forked.get()
            && has_lock()
    });
    if is_useful {
        park();
    }
    is_useful
}

/// Releases the lock for a moment, so that another thread can end its borrow of a cell. Returns `false` if none can
/// run.
pub(crate) fn wait_for_others() -> bool {
    let pins = THREAD.with(|thread| thread.pins.take());
    let has_parked = park_if_useful();
    if has_parked {
        std::thread::sleep(Duration::from_micros(100));
        resume();
    }
    THREAD.with(|thread| thread.pins.set(pins));
    has_parked
}

/// Until [`unpin_lock`], a thread keeps the exclusive lock while it blocks, so that `total = total + fetch()` loses no
/// update.
pub fn pin_lock() {
    THREAD.with(|thread| thread.pins.set(thread.pins.get().saturating_add(1)));
}

pub fn unpin_lock() {
    THREAD.with(|thread| thread.pins.set(thread.pins.get().saturating_sub(1)));
}

/// Whether no [`ReadOnly`] guard lives.
pub(crate) fn may_upgrade() -> bool {
    THREAD.with(|thread| thread.may_upgrade.get())
}

/// While this guard lives, the thread keeps the shared lock and may not upgrade it, so no shared object changes.
pub(crate) struct ReadOnly(bool);

impl ReadOnly {
    #[cold]
    pub fn begin() -> ReadOnly {
        ReadOnly(THREAD.with(|thread| thread.may_upgrade.replace(false)))
    }
}

impl Drop for ReadOnly {
    #[cold]
    fn drop(&mut self) {
        THREAD.with(|thread| thread.may_upgrade.set(self.0));
    }
}

/// Records that this is the child of a fork, made under the exclusive lock.
pub(crate) fn after_fork() {
    THREAD.with(|thread| thread.is_forked.set(true));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::library;
    use crate::core::sync::Handle;

    #[test]
    #[should_panic = "a value cannot be made without the program lock"]
    fn a_thread_that_has_released_the_lock_cannot_allocate() {
        program::install_empty(&library::EMPTY);
        Handle::current();
        blocking(|| drop(crate::List::new()));
    }
}
