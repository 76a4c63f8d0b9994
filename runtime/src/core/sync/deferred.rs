//! Refcount updates to shared objects, and borrows of shared cells, which a thread defers while it has the shared lock.
//!
//! The thread flushes both when it releases the lock, so that parallel threads never write to the cache lines that they
//! all read. That is soon enough: only a thread with the exclusive lock frees a shared object or changes a shared cell.

use std::cell::{Cell, RefCell};
use std::mem::{ManuallyDrop, offset_of};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use catnipc_abi::layout::THREAD_LOCAL;

use super::program_lock::{SharedState, lock};
use crate::core::context::context;
use crate::core::heap::Header;

/// One slot of a thread's direct-mapped table of refcount updates. Generated code updates it too.
#[repr(C)]
pub struct DeferredRefcount {
    object: Cell<*const Header>,
    change: Cell<i64>,
}

impl DeferredRefcount {
    pub const SLOTS: usize = 1024;
    pub const OBJECT: i32 = offset_of!(DeferredRefcount, object) as i32;
    pub const CHANGE: i32 = offset_of!(DeferredRefcount, change) as i32;

    /// An object's address, under this mask, is the byte offset of its slot in the table.
    pub const MASK: usize = (DeferredRefcount::SLOTS - 1) * size_of::<DeferredRefcount>();

    #[inline(never)]
    fn evict(&self, object: &Header, change: i64) {
        self.apply();
        self.object.set(object);
        self.change.set(change);
    }

    #[inline]
    fn apply(&self) {
        let change = self.change.take();
        // SAFETY: the object was alive while the thread has had the shared lock, under which no shared object is freed.
        if change != 0 && unsafe { (*self.object.get()).refcount.add_atomically(change as i32) } == 0 {
            DEFERRED.with(|deferred| deferred.borrow_mut().orphans.push(self.object.get().cast_mut()));
        }
    }
}

struct Deferred {
    /// Shared objects whose last reference this thread has dropped.
    orphans: Vec<*mut Header>,
    /// The addresses of the shared cells that this thread has borrowed, but for the last, which is in its context.
    borrows: Vec<usize>,
}

thread_local! {
    static DEFERRED: ManuallyDrop<RefCell<Deferred>> =
        const { ManuallyDrop::new(RefCell::new(Deferred { orphans: Vec::new(), borrows: Vec::new() })) };
}

/// The addresses of the cells that threads had borrowed when they released the shared lock. No cell is ever reached
/// through such an address, which may be stale if its borrow was leaked.
static FLUSHED_BORROWS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// The length of [`FLUSHED_BORROWS`] plus the refcount bias, so that one test covers both in a sequential program.
static WRITE_HAZARDS: AtomicU32 = AtomicU32::new(0);

fn table() -> &'static [DeferredRefcount; DeferredRefcount::SLOTS] {
    // SAFETY: `resume_deferring` makes the table when a thread first takes the shared lock, and it is never freed.
    unsafe { &*context().deferred_refcounts.get().cast() }
}

/// Defers a change to the refcount of a shared object. The caller has the shared lock.
#[inline(never)]
pub(crate) fn adjust_shared_refcount(object: &Header, change: i64) {
    let slot = &table()[(ptr::from_ref(object).addr() & DeferredRefcount::MASK) / size_of::<DeferredRefcount>()];
    if !ptr::eq(slot.object.get(), object) && slot.change.get() != 0 {
        return slot.evict(object, change);
    }
    slot.object.set(object);
    slot.change.set(slot.change.get() + change);
}

/// Whether a thread that is about to change a cell may have to upgrade the lock, or to wait for a flushed borrow.
#[inline(always)]
pub(super) fn has_write_hazards() -> bool {
    WRITE_HAZARDS.load(Ordering::Relaxed) != 0
}

/// Records that the refcount bias has changed, from zero or to zero.
pub(super) fn note_bias_change() {
    WRITE_HAZARDS.fetch_xor(THREAD_LOCAL, Ordering::Relaxed);
}

pub(super) fn has_flushed_borrow(cell: usize) -> bool {
    WRITE_HAZARDS.load(Ordering::Relaxed) & !THREAD_LOCAL != 0 && lock(&FLUSHED_BORROWS).contains(&cell)
}

/// Records a borrow of the shared cell at the address `cell`, under the shared lock.
#[inline(always)]
pub(super) fn begin_borrow(cell: usize) {
    #[cold]
    fn set_aside(earlier: usize) {
        DEFERRED.with(|deferred| deferred.borrow_mut().borrows.push(earlier));
    }
    let earlier = context().last_borrow.replace(cell);
    if earlier != 0 {
        set_aside(earlier);
    }
}

/// Ends a borrow that [`begin_borrow`] recorded.
#[inline(never)]
pub(super) fn end_borrow(cell: usize) {
    #[cold]
    fn end_earlier(cell: usize) {
        // If the thread has upgraded its lock since, the borrow has been flushed.
        if !DEFERRED.with(|deferred| remove(&mut deferred.borrow_mut().borrows, cell)) {
            remove_flushed(cell);
        }
    }
    if context().last_borrow.get() == cell {
        context().last_borrow.set(0);
    } else {
        end_earlier(cell);
    }
}

fn remove(cells: &mut Vec<usize>, cell: usize) -> bool {
    cells.iter().rposition(|&each| each == cell).map(|at| cells.swap_remove(at)).is_some()
}

fn remove_flushed(cell: usize) {
    if remove(&mut lock(&FLUSHED_BORROWS), cell) {
        WRITE_HAZARDS.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Applies the thread's refcount updates and publishes its borrows, as it releases the shared lock.
pub(super) fn flush(state: &SharedState) {
    table().iter().for_each(DeferredRefcount::apply);
    let last = context().last_borrow.take();
    let orphans = DEFERRED.with(|deferred| {
        let Deferred { orphans, borrows } = &mut *deferred.borrow_mut();
        if last != 0 {
            borrows.push(last);
        }
        if !borrows.is_empty() {
            lock(&FLUSHED_BORROWS).extend_from_slice(borrows);
            WRITE_HAZARDS.fetch_add(borrows.len() as u32, Ordering::Relaxed);
        }
        std::mem::take(orphans)
    });
    if !orphans.is_empty() {
        state.heap().receive_orphans(orphans);
    }
}

/// Takes the thread's flushed borrows back, as it gets the shared lock.
pub(super) fn resume_deferring() {
    if context().deferred_refcounts.get().is_null() {
        let slots = (0..DeferredRefcount::SLOTS)
            .map(|_| DeferredRefcount { object: Cell::new(ptr::null()), change: Cell::new(0) });
        context().deferred_refcounts.set(Vec::from_iter(slots).leak().as_ptr());
    }
    DEFERRED.with(|deferred| deferred.borrow().borrows.iter().copied().for_each(remove_flushed));
}

/// Leaves the thread's borrows flushed, as it upgrades to the exclusive lock.
pub(super) fn stop_deferring() {
    DEFERRED.with(|deferred| deferred.borrow_mut().borrows.clear());
}
