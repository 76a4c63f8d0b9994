//! Taking, upgrading and releasing the program lock.

use std::any::TypeId;
use std::cell::{Cell, RefCell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use super::gate::{self, Pass};
use super::turns::{self, Turns};
use super::{deferred, has_shared_lock, refcount_bias, set_refcount_bias};
use crate::core::context::context;
use crate::core::heap::Common;
use crate::core::interrupt::{self, Request};
use crate::core::program::{self, Running};
use crate::core::repr::{positions, string};
use crate::sys::signals;

/// What the threads of one program have in common.
#[derive(Default)]
pub(super) struct SharedState {
    locks: UnsafeCell<Locks>,
    /// How many times the exclusive lock has been taken.
    exclusive_turns: AtomicUsize,
    /// How many parallel broadcasts are running.
    pub sections: AtomicUsize,
    /// Set once external threads may ask for the lock. Other programs do not link the functions.
    external: OnceLock<External>,
    /// Whether this process is a worker of `ND.process`.
    is_forked: AtomicBool,
    pub last_owner_id: AtomicU32,
    /// The heap, while no thread has the exclusive lock. The mutex is for the threads that have the shared one.
    heap: UnsafeCell<Mutex<Common>>,
    /// The address of each [`super::ProgramLocal`].
    pub locals: Mutex<Vec<(TypeId, usize)>>,
    /// What a thread needs to join: the program, and its one-character strings.
    start: OnceLock<(&'static Running, [u64; 128])>,
}

/// What the child of a fork must make anew, since the threads that were using it are gone.
#[derive(Default)]
pub(super) struct Locks {
    program_lock: RwLock<()>,
    /// How many threads are waiting for the exclusive lock.
    waiting_for_exclusive: AtomicUsize,
    pub turns: Mutex<Turns>,
}

struct External {
    while_waiting: fn(&mut dyn FnMut()),
    note_borrow_wait: fn(),
}

// SAFETY: a thread follows the pointers in it only while it has the program lock, and by that lock's rules. Those of
// `Turns` lead to atomic fields.
unsafe impl Sync for SharedState {}

enum Guard {
    Shared(RwLockReadGuard<'static, ()>),
    Exclusive(RwLockWriteGuard<'static, ()>),
}

struct Thread {
    state: Cell<Option<&'static SharedState>>,
    guard: Cell<Option<Guard>>,
    /// Another thread reads it: see [`Turns`].
    has_lock: AtomicBool,
    /// Whether the lock that it has, or takes next, is the exclusive one.
    is_exclusive: Cell<bool>,
    /// [`SharedState::exclusive_turns`], as of when it last took the lock.
    seen_turns: Cell<usize>,
    /// How many statements have pinned the lock: see [`pin_lock`].
    pins: Cell<u32>,
    /// A worker has one.
    pass: RefCell<Option<Pass>>,
    /// Whether it has entered from the host, and so ignores its gate until [`between_updates`].
    is_guest: Cell<bool>,
    may_upgrade: Cell<bool>,
}

#[inline(always)]
fn thread() -> &'static Thread {
    thread_local! {
        // No destructor: other thread-locals may still release values when the thread ends.
        static THREAD: ManuallyDrop<Thread> = const {
            ManuallyDrop::new(Thread {
                state: Cell::new(None),
                guard: Cell::new(None),
                has_lock: AtomicBool::new(false),
                is_exclusive: Cell::new(true),
                seen_turns: Cell::new(0),
                pins: Cell::new(0),
                pass: RefCell::new(None),
                is_guest: Cell::new(false),
                may_upgrade: Cell::new(true),
            })
        };
    }
    // SAFETY: it has no destructor, so it lasts as long as its thread, and it is not `Sync`.
    THREAD.with(|thread| unsafe { &*ptr::from_ref(&**thread) })
}

#[inline(always)]
pub(super) fn lock_flag() -> &'static AtomicBool {
    &thread().has_lock
}

impl Thread {
    /// Records the lock that the thread has just taken.
    #[inline(always)]
    fn hold(&self, guard: Guard, state: &SharedState) {
        std::mem::forget(self.guard.replace(Some(guard)));
        self.has_lock.store(true, Ordering::Relaxed);
        if self.seen_turns.replace(state.exclusive_turns()) != state.exclusive_turns() {
            // Another thread may have freed a string, and a new one may have taken its address.
            positions::forget_all();
        }
    }

    #[inline(always)]
    fn is_admitted(&self) -> bool {
        self.is_guest.get() || self.pass.borrow().as_ref().is_none_or(Pass::is_admitted)
    }
}

/// Locks a mutex and ignores poisoning. It is for data that a panic leaves consistent, such as a list that only grows.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The shared state of this thread's program. A thread that has joined none starts its own, with the exclusive lock.
#[inline(always)]
pub(super) fn shared_state() -> &'static SharedState {
    #[cold]
    fn start() -> &'static SharedState {
        let state: &SharedState = Box::leak(Box::default());
        thread().state.set(Some(state));
        state.take_unused_lock();
        state
    }
    thread().state.get().unwrap_or_else(start)
}

impl SharedState {
    #[inline(always)]
    pub(super) fn locks(&self) -> &Locks {
        // SAFETY: only `renew_locks` writes to it, in a process that has one thread.
        unsafe { &*self.locks.get() }
    }

    fn take_unused_lock(&'static self) {
        let guard = self.locks().program_lock.write().unwrap_or_else(PoisonError::into_inner);
        thread().hold(Guard::Exclusive(guard), self);
    }

    #[inline(always)]
    pub(super) fn exclusive_turns(&self) -> usize {
        self.exclusive_turns.load(Ordering::Relaxed)
    }

    pub(super) fn admit_external_threads(&self) {
        extern "C" fn in_child() {
            if has_lock() && !has_shared_lock() {
                // SAFETY: the C library calls this as a fork returns in the child.
                unsafe { renew_locks() };
            }
        }
        self.external.get_or_init(|| {
            interrupt::serve_with(Request::Yield, turns::yield_lock);
            signals::after_fork(in_child);
            External { while_waiting: turns::while_waiting, note_borrow_wait: gate::note_borrow_wait }
        });
    }

    /// Lets other threads join.
    pub(super) fn open(&'static self) {
        self.start.get_or_init(|| {
            turns::list_thread(self);
            string::make_characters();
            (program::program(), context().characters.each_ref().map(Cell::get))
        });
    }

    /// Makes the current thread, which has no lock yet, one of this program's.
    #[inline]
    pub(super) fn join(&'static self) {
        if let Some(joined) = thread().state.replace(Some(self)) {
            return assert!(ptr::eq(joined, self), "a thread runs one program");
        }
        self.welcome();
    }

    #[cold]
    fn welcome(&'static self) {
        let (running, characters) = self.start.get().expect("a program is opened before it is joined");
        running.adopt();
        context().characters.iter().zip(characters).for_each(|(slot, &word)| slot.set(word));
        turns::list_thread(self);
    }

    /// The caller has the program lock.
    pub(crate) fn heap(&self) -> MutexGuard<'_, Common> {
        // SAFETY: `with_heap` runs only under the exclusive lock, and leads to no call of this.
        lock(unsafe { &*self.heap.get() })
    }

    /// # Safety
    /// The caller has the exclusive lock, and `work` does not reach the common heap in another way.
    #[inline(always)]
    unsafe fn with_heap<T>(&self, work: impl FnOnce(&mut Common) -> T) -> T {
        // SAFETY: no other thread uses the heap without the program lock.
        work(unsafe { &mut *self.heap.get() }.get_mut().unwrap_or_else(PoisonError::into_inner))
    }

    fn has_sections(&self) -> bool {
        self.sections.load(Ordering::Relaxed) != 0
    }

    pub(super) fn is_forked(&self) -> bool {
        self.is_forked.load(Ordering::Relaxed)
    }

    /// Runs `take`, which waits for the lock, until a worker's gate lets it keep that.
    #[cold]
    fn wait_for_lock(&self, take: &dyn Fn() -> Guard) -> Guard {
        release_host();
        loop {
            if !thread().is_admitted() {
                thread().pass.borrow().iter().for_each(Pass::wait);
            }
            let mut guard = None;
            let mut wait = || guard = Some(take());
            match self.external.get() {
                Some(external) => (external.while_waiting)(&mut wait),
                None => wait(),
            }
            if let Some(guard) = guard.filter(|_| thread().is_admitted()) {
                return guard;
            }
        }
    }
}

#[inline(always)]
pub(super) fn has_lock() -> bool {
    lock_flag().load(Ordering::Relaxed)
}

/// Whether threads that the program has not started may ask for the lock.
pub(crate) fn has_external_threads() -> bool {
    shared_state().external.get().is_some()
}

/// Panics if the thread belongs to a program and has released its lock, and so has no heap to allocate from.
pub(crate) fn assert_locked() {
    assert!(may_allocate(), "a value cannot be made without the program lock");
}

pub(crate) fn may_allocate() -> bool {
    thread().state.get().is_none() || has_lock()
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
    unlock(false);
}

/// Like [`park`], but a worker that has pinned the lock keeps the others out.
#[inline]
pub(super) fn park_within_item() {
    release_host();
    unlock(is_pinned());
}

#[inline(always)]
fn is_pinned() -> bool {
    let thread = thread();
    thread.pins.get() != 0 && thread.is_exclusive.get() && super::is_in_section()
}

fn unlock(closes_gate: bool) {
    let (state, thread) = (shared_state(), thread());
    if let Some(pass) = &mut *thread.pass.borrow_mut() {
        pass.leave(closes_gate);
    }
    thread.has_lock.store(false, Ordering::Relaxed);
    match thread.guard.take() {
        Some(Guard::Shared(guard)) => {
            deferred::flush(state);
            drop(guard);
        }
        Some(Guard::Exclusive(guard)) => {
            // SAFETY: the guard is still held, and moving the heap allocates nothing.
            unsafe { state.with_heap(Common::put_back) };
            set_refcount_bias(state.has_sections());
            drop(guard);
        }
        None => {}
    }
}

/// Takes the lock again, of the kind that the thread had.
#[inline]
fn resume() {
    if thread().is_exclusive.get() { lock_exclusive() } else { resume_shared() }
}

fn resume_shared() {
    let (state, thread) = (shared_state(), thread());
    let program_lock = &state.locks().program_lock;
    let wait = || Guard::Shared(program_lock.read().unwrap_or_else(PoisonError::into_inner));
    let guard = program_lock.try_read().ok().filter(|_| thread.is_admitted());
    thread.hold(guard.map_or_else(|| state.wait_for_lock(&wait), Guard::Shared), state);
    context().refcount_bias.set(refcount_bias().into());
    deferred::resume_deferring();
}

/// Makes the thread a worker behind the gate of `pass`, until it [`stop`]s.
pub(super) fn start_work(pass: Pass) {
    thread().pass.replace(Some(pass));
    lock_shared();
}

/// Takes the shared lock, under a new owner id. The thread has no lock and no thread-local object.
pub(super) fn lock_shared() {
    context().owner_id.set(shared_state().last_owner_id.fetch_add(1, Ordering::Relaxed) + 1);
    thread().is_exclusive.set(false);
    thread().pins.set(0);
    resume_shared();
}

/// Lets a thread that is waiting for the exclusive lock go first. The caller has the shared lock, and is between items.
#[inline]
pub(super) fn yield_to_exclusive(state: &SharedState) {
    if state.locks().waiting_for_exclusive.load(Ordering::Relaxed) != 0 {
        park();
        resume();
    }
}

/// Whether the lock that this thread of a section has may be keeping another waiting.
pub(crate) fn is_lock_wanted() -> bool {
    !super::has_shared_lock() || is_lock_awaited()
}

/// Whether some thread is waiting for the exclusive lock.
pub(crate) fn is_lock_awaited() -> bool {
    shared_state().locks().waiting_for_exclusive.load(Ordering::Relaxed) != 0
}

/// Takes the exclusive lock. The thread has no lock.
#[inline]
pub(super) fn lock_exclusive() {
    #[cold]
    fn wait() {
        let state = shared_state();
        let Locks { program_lock, waiting_for_exclusive, .. } = state.locks();
        let guard = state.wait_for_lock(&|| {
            waiting_for_exclusive.fetch_add(1, Ordering::Relaxed);
            let guard = program_lock.write().unwrap_or_else(PoisonError::into_inner);
            waiting_for_exclusive.fetch_sub(1, Ordering::Relaxed);
            Guard::Exclusive(guard)
        });
        begin_exclusive(guard, state);
    }
    if !try_lock_exclusive() {
        wait();
    }
}

pub(super) fn try_lock_exclusive() -> bool {
    let state = shared_state();
    let guard = state.locks().program_lock.try_write().ok().filter(|_| thread().is_admitted());
    guard.map(|guard| begin_exclusive(Guard::Exclusive(guard), state)).is_some()
}

#[inline(always)]
fn begin_exclusive(guard: Guard, state: &SharedState) {
    let thread = thread();
    thread.hold(guard, state);
    thread.seen_turns.update(|turns| turns.wrapping_add(1));
    state.exclusive_turns.store(thread.seen_turns.get(), Ordering::Relaxed);
    set_refcount_bias(false);
    context().refcount_bias.set(0);
    if !thread.is_exclusive.replace(true) {
        deferred::stop_deferring();
        state.heap().receive_thread_local();
    }
    // SAFETY: the thread has just taken the lock, and taking the heap allocates no object.
    let orphans = unsafe { state.with_heap(|heap| heap.take_over(state.has_sections())) };
    drop(orphans);
}

/// Publishes the thread-local objects of a worker that has no more to do, and releases its lock.
pub(super) fn stop() {
    if has_lock() && has_shared_lock() {
        shared_state().heap().receive_thread_local();
    }
    park();
    let thread = thread();
    thread.is_exclusive.set(true);
    thread.pins.set(0);
    thread.pass.take();
}

/// Upgrades to the exclusive lock, until the end of the thread's item. Other threads may change shared objects
/// meanwhile.
#[inline(always)]
pub fn exclusive() {
    #[cold]
    #[inline(never)]
    fn upgrade() {
        assert!(thread().may_upgrade.get(), "the lock is not upgraded while a shared list is lent");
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
#[inline]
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

/// Releases the lock if another thread could use it. The caller has released the host's.
#[inline]
fn park_if_useful() -> bool {
    let (thread, is_pinned) = (thread(), is_pinned());
    let has_company = |state: &SharedState| {
        state.external.get().is_some() || state.has_sections() && !is_pinned && !state.is_forked()
    };
    // Generated code assumes that freeing an object changes no other.
    let is_freeing = context().free_depth.get() != 0;
    let is_useful =
        thread.state.get().is_some_and(has_company) && !is_freeing && thread.may_upgrade.get() && has_lock();
    if is_useful {
        unlock(is_pinned);
    }
    is_useful
}

/// Runs `wait` as [`blocking_briefly`] does, but a worker that has the exclusive lock keeps the other workers out.
pub(crate) fn admitting_external_threads<T: Send>(wait: impl FnOnce() -> T + Send) -> T {
    pin_lock();
    let result = blocking_briefly(wait);
    unpin_lock();
    result
}

/// Lets an external thread take the lock, if one wants it.
pub(crate) fn give_way() {
    if has_external_threads() {
        admitting_external_threads(std::thread::yield_now);
    }
}

/// Sets whether the thread ignores its gate, until it is dropped.
pub(super) struct Guest(bool);

impl Guest {
    #[inline(always)]
    pub fn set(is_guest: bool) -> Guest {
        Guest(thread().is_guest.replace(is_guest))
    }
}

impl Drop for Guest {
    #[inline(always)]
    fn drop(&mut self) {
        thread().is_guest.set(self.0);
    }
}

/// Runs `work` once no other worker is in the middle of an update, which [`super::Handle::enter`] does not wait for.
pub fn between_updates<T>(work: impl FnOnce() -> T) -> T {
    let _guest = Guest::set(false);
    if !thread().is_admitted() {
        blocking_briefly(|| ());
    }
    work()
}

/// Releases the lock for a moment, whatever has pinned it. Returns `false` if no other thread can run.
pub(crate) fn wait_for_others() -> bool {
    let pins = thread().pins.take();
    release_host();
    let has_parked = park_if_useful();
    if has_parked {
        std::thread::sleep(Duration::from_micros(100));
        resume();
    }
    thread().pins.set(pins);
    has_parked
}

/// Like [`wait_for_others`], so that another thread can end its borrow of a cell.
pub(super) fn wait_for_borrower() -> bool {
    let state = shared_state();
    state.external.get().inspect(|external| (external.note_borrow_wait)());
    // A thread that a fork has left behind never ends its borrow.
    !(state.is_forked() && turns::is_only_thread(state)) && wait_for_others()
}

/// Until [`unpin_lock`], a worker that has the exclusive lock keeps the other workers out while it blocks, so that
/// `total = total + fetch()` loses no update. External threads still get in, since `fetch` may be waiting for one.
pub fn pin_lock() {
    thread().pins.update(|pins| pins.saturating_add(1));
}

pub fn unpin_lock() {
    thread().pins.update(|pins| pins.saturating_sub(1));
}

/// Whether no [`ReadOnly`] guard lives.
pub(crate) fn may_upgrade() -> bool {
    thread().may_upgrade.get()
}

/// While this guard lives, the thread keeps the shared lock and may not upgrade it, so no shared object changes.
pub(crate) struct ReadOnly(bool);

impl ReadOnly {
    #[cold]
    pub fn begin() -> ReadOnly {
        ReadOnly(thread().may_upgrade.replace(false))
    }
}

impl Drop for ReadOnly {
    #[cold]
    fn drop(&mut self) {
        thread().may_upgrade.set(self.0);
    }
}

/// Records that this is a process worker, which was forked under the exclusive lock.
pub(crate) fn after_fork() {
    shared_state().is_forked.store(true, Ordering::Relaxed);
    // SAFETY: the worker has just been forked, by this thread.
    unsafe { renew_locks() };
}

/// Gives the thread the exclusive lock anew, with no other thread waiting for it or listed.
///
/// # Safety
/// The thread has the exclusive lock, and has just forked this process, which has no other thread.
unsafe fn renew_locks() {
    let (state, thread) = (shared_state(), thread());
    std::mem::forget((thread.guard.take(), thread.pass.take()));
    // SAFETY: no other thread exists, and this one has given up its guard. The old locks are not dropped.
    unsafe { state.locks.get().write(Locks::default()) };
    state.take_unused_lock();
    turns::list_thread(state);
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
