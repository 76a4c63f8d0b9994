//! Taking turns: what the threads of a program have in common, and each one's part in it.

use std::any::TypeId;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use super::{deferred, floor, has_shared_lock, set_floor};
use crate::core::context::context;
use crate::core::heap::Common;
use crate::core::program::{self, Running};
use crate::core::repr::string;

/// What the threads of one program have in common.
#[derive(Default)]
pub(super) struct World {
    turns: RwLock<()>,
    /// How many threads are waiting to be the writer.
    pub waiting_writers: AtomicUsize,
    /// How many parallel broadcasts are running.
    pub sections: AtomicUsize,
    /// Whether threads from outside may ask for a turn.
    pub has_guests: AtomicBool,
    pub last_stamp: AtomicU32,
    /// The heap, while no writer has it.
    heap: Mutex<Common>,
    /// The address of each [`super::ProgramLocal`].
    pub locals: Mutex<Vec<(TypeId, usize)>>,
    /// What a thread needs before it can run the program: that, and its one-character strings.
    start: OnceLock<(&'static Running, [u64; 128])>,
}

// SAFETY: what the pointers in it lead to is used only by a thread that has a turn, as the rules of turns allow.
unsafe impl Sync for World {}

#[expect(dead_code, reason = "a guard acts by being dropped")]
enum Turn {
    Read(RwLockReadGuard<'static, ()>),
    Write(RwLockWriteGuard<'static, ()>),
}

struct Thread {
    world: Cell<Option<&'static World>>,
    turn: Cell<Option<Turn>>,
    /// Which turn it has, or takes next.
    is_writer: Cell<bool>,
    /// How many statements are keeping the writer's turn across waits.
    holds: Cell<u32>,
    may_write: Cell<bool>,
    /// It is the one thread of a forked process, where the locks of the others will never be released.
    is_forked: Cell<bool>,
}

thread_local! {
    // No destructor: other thread-locals may still release values when the thread ends.
    static THREAD: ManuallyDrop<Thread> = const {
        ManuallyDrop::new(Thread {
            world: Cell::new(None),
            turn: Cell::new(None),
            is_writer: Cell::new(true),
            holds: Cell::new(0),
            may_write: Cell::new(true),
            is_forked: Cell::new(false),
        })
    };
}

/// Locks what is left whole by a panic, such as a list that only grows.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// That of this thread. A thread that has joined none starts its own, as the writer.
pub(super) fn world() -> &'static World {
    THREAD.with(|thread| {
        thread.world.get().unwrap_or_else(|| {
            let world: &World = Box::leak(Box::default());
            thread.world.set(Some(world));
            thread.turn.set(world.turns.write().ok().map(Turn::Write));
            world
        })
    })
}

impl World {
    /// Lets other threads join.
    pub(super) fn open(&self) {
        self.start.get_or_init(|| {
            string::make_characters();
            (program::program(), context().characters.each_ref().map(Cell::get))
        });
    }

    /// Makes this the world of the current thread, which has no turn yet.
    #[inline]
    pub(super) fn join(&'static self) {
        if let Some(joined) = THREAD.with(|thread| thread.world.replace(Some(self))) {
            return assert!(std::ptr::eq(joined, self), "a thread runs one program");
        }
        let (running, characters) = self.start.get().expect("a world is opened before it is joined");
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

pub(super) fn has_turn() -> bool {
    THREAD.with(|thread| {
        let turn = thread.turn.take();
        let has_turn = turn.is_some();
        thread.turn.set(turn);
        has_turn
    })
}

/// Panics if the thread belongs to a program and has released its lock, and so has no heap to allocate from.
pub(crate) fn assert_locked() {
    let is_member = THREAD.with(|thread| thread.world.get().is_some());
    assert!(!is_member || has_turn(), "a value cannot be made without the program lock");
}

pub(super) fn is_forked() -> bool {
    THREAD.with(|thread| thread.is_forked.get())
}

static BEFORE_WAITING: OnceLock<fn()> = OnceLock::new();

/// Has `release` called whenever a thread is about to wait or to give up its turn, for a lock of the host's.
pub fn before_waiting(release: fn()) {
    BEFORE_WAITING.get_or_init(|| release);
}

#[inline]
fn release_host() {
    BEFORE_WAITING.get().inspect(|release| release());
}

/// Gives up the turn. A reader keeps its private objects.
pub(super) fn park() {
    release_host();
    let (world, turn) = (world(), THREAD.with(|thread| thread.turn.take()));
    // The writer may free a string, and another may take its address.
    string::forget_all_positions();
    match turn {
        Some(Turn::Read(_)) => deferred::settle(world),
        Some(Turn::Write(_)) => {
            world.heap().put_back();
            set_floor(world.has_sections());
        }
        None => {}
    }
}

/// Waits for a turn of the kind that the thread had.
fn resume() {
    if THREAD.with(|thread| thread.is_writer.get()) {
        return take_write_turn();
    }
    let guard = world().turns.read().unwrap_or_else(PoisonError::into_inner);
    THREAD.with(|thread| thread.turn.set(Some(Turn::Read(guard))));
    context().floor.set(floor().into());
    deferred::resume_reading();
}

/// For a thread that has no turn and no private object.
pub(super) fn start_reading() {
    context().stamp.set(world().last_stamp.fetch_add(1, Ordering::Relaxed) + 1);
    THREAD.with(|thread| (thread.is_writer.set(false), thread.holds.set(0)));
    resume();
}

/// Lets a thread that is waiting to write go first. For a reader, between items.
#[inline]
pub(super) fn yield_to_writers(world: &World) {
    if world.waiting_writers.load(Ordering::Relaxed) != 0 {
        park();
        resume();
    }
}

/// For a thread that has no turn.
pub(super) fn take_write_turn() {
    if !try_write_turn() {
        let world = world();
        world.waiting_writers.fetch_add(1, Ordering::Relaxed);
        let guard = world.turns.write().unwrap_or_else(PoisonError::into_inner);
        world.waiting_writers.fetch_sub(1, Ordering::Relaxed);
        start_writing(guard);
    }
}

pub(super) fn try_write_turn() -> bool {
    world().turns.try_write().map(start_writing).is_ok()
}

fn start_writing(guard: RwLockWriteGuard<'static, ()>) {
    let was_reader = THREAD.with(|thread| {
        thread.turn.set(Some(Turn::Write(guard)));
        !thread.is_writer.replace(true)
    });
    set_floor(false);
    context().floor.set(0);
    let world = world();
    if was_reader {
        deferred::stop_reading();
        world.heap().receive_private();
    }
    let orphans = world.heap().take_over(world.has_sections());
    drop(orphans);
}

/// Shares the private objects of a reader that has no more to do, and gives up its turn.
pub(super) fn stop() {
    if has_turn() && has_shared_lock() {
        world().heap().receive_private();
    }
    park();
    THREAD.with(|thread| (thread.is_writer.set(true), thread.holds.set(0)));
}

/// Makes this thread the writer, to the end of its item. Other threads may change what is shared meanwhile.
#[inline(always)]
pub fn exclusive() {
    #[cold]
    #[inline(never)]
    fn become_writer() {
        assert!(THREAD.with(|thread| thread.may_write.get()), "what is lent for reading may not change");
        park();
        take_write_turn();
    }
    if has_shared_lock() {
        become_writer();
    }
}

/// Runs `wait` without the program lock, so that other threads may run and write meanwhile.
///
/// `wait` must touch no value and no shared cell. The bounds keep it from capturing or returning one:
///
/// ```compile_fail,E0277
/// let value = catnipc_runtime::Value::from("text");
/// catnipc_runtime::core::sync::blocking(|| drop(value.clone()));
/// ```
#[inline]
pub fn blocking<T: Send>(wait: impl FnOnce() -> T + Send) -> T {
    // SAFETY: a `Send` closure has no value and no reference to a cell, and allocating one is refused.
    unsafe { blocking_unchecked(wait) }
}

/// Runs `wait` as [`blocking`] does, for a closure that is not `Send`.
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
        let has_company = |world: &World| world.has_sections() || world.has_guests.load(Ordering::Relaxed);
        let is_held = thread.is_writer.get() && thread.holds.get() != 0 && super::is_in_section();
        // Generated code counts on nothing else changing while an object is freed.
        let is_freeing = context().free_depth.get() != 0;
        thread.world.get().is_some_and(has_company)
            && !is_held
            && !is_freeing
            && thread.may_write.get()
            && !thread.is_forked.get()
            && has_turn()
    });
    if is_useful {
        park();
    }
    is_useful
}

/// Lets the other threads run for a moment, one of which has a cell borrowed. False if there is none.
pub(crate) fn wait_for_others() -> bool {
    let holds = THREAD.with(|thread| thread.holds.take());
    let has_parked = park_if_useful();
    if has_parked {
        std::thread::sleep(Duration::from_micros(100));
        resume();
    }
    THREAD.with(|thread| thread.holds.set(holds));
    has_parked
}

/// Until [`unpin_lock`], the writer keeps its turn while it waits, so that `total = total + fetch()` loses nothing.
pub fn pin_lock() {
    THREAD.with(|thread| thread.holds.set(thread.holds.get().saturating_add(1)));
}

pub fn unpin_lock() {
    THREAD.with(|thread| thread.holds.set(thread.holds.get().saturating_sub(1)));
}

/// While it lasts, a reader keeps its turn, so what is shared stays as it is.
pub(crate) struct Reading(bool);

impl Reading {
    #[cold]
    pub fn begin() -> Reading {
        Reading(THREAD.with(|thread| thread.may_write.replace(false)))
    }
}

impl Drop for Reading {
    #[cold]
    fn drop(&mut self) {
        THREAD.with(|thread| thread.may_write.set(self.0));
    }
}

/// For the child of a fork that the writer made.
pub(crate) fn after_fork() {
    THREAD.with(|thread| thread.is_forked.set(true));
}
