//! What a reader owes to shared objects: changes to their counts, and borrows of their cells.
//!
//! Both wait in the thread until it gives up its turn, so that readers do not fight over the cache lines
//! of what they all read. Nothing is freed, and no cell written, before the next writer's turn.

use std::cell::{Cell, RefCell};
use std::mem::{ManuallyDrop, offset_of};
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering};

use super::program_lock::World;
use crate::core::context::context;
use crate::core::heap::Header;

/// A change that has yet to be made to the count of a shared object. Generated code updates it too.
#[repr(C)]
pub struct Pending {
    object: Cell<*const Header>,
    change: Cell<i64>,
}

impl Pending {
    pub const SLOTS: usize = 1024;
    pub const OBJECT: i32 = offset_of!(Pending, object) as i32;
    pub const CHANGE: i32 = offset_of!(Pending, change) as i32;

    /// An object's slot is as many bytes into the table as its address has under this mask.
    pub const MASK: usize = (Pending::SLOTS - 1) * size_of::<Pending>();

    #[inline(never)]
    fn evict(&self, object: &Header, change: i64) {
        self.apply();
        self.object.set(object);
        self.change.set(change);
    }

    #[inline]
    fn apply(&self) {
        let change = self.change.take();
        // SAFETY: the object was alive during this turn, in which nothing shared is freed.
        if change != 0 && unsafe { (*self.object.get()).count.add_atomically(change as i32) } == 0 {
            OWED.with(|owed| owed.borrow_mut().orphans.push(self.object.get().cast_mut()));
        }
    }
}

struct Owed {
    /// Shared objects whose last reference this thread has dropped.
    orphans: Vec<*mut Header>,
    /// The flags of the shared cells that it has borrowed, but for the last. They show its borrows only while it is parked.
    borrows: Vec<*const AtomicI32>,
}

thread_local! {
    static OWED: ManuallyDrop<RefCell<Owed>> =
        const { ManuallyDrop::new(RefCell::new(Owed { orphans: Vec::new(), borrows: Vec::new() })) };
}

fn table() -> &'static [Pending; Pending::SLOTS] {
    // SAFETY: `resume_reading` makes the table before a thread first reads, and it is never freed.
    unsafe { &*context().pending.get().cast() }
}

/// Changes the count of a shared object, for a reader.
#[inline(never)]
pub(crate) fn adjust_shared_refcount(object: &Header, change: i64) {
    let slot = &table()[(ptr::from_ref(object).addr() & Pending::MASK) / size_of::<Pending>()];
    if !ptr::eq(slot.object.get(), object) && slot.change.get() != 0 {
        return slot.evict(object, change);
    }
    slot.object.set(object);
    slot.change.set(slot.change.get() + change);
}

#[inline(always)]
pub(crate) fn lend_borrow(flag: &AtomicI32) {
    #[cold]
    fn set_aside(earlier: *const AtomicI32) {
        OWED.with(|owed| owed.borrow_mut().borrows.push(earlier));
    }
    let earlier = context().last_borrow.replace(flag);
    if !earlier.is_null() {
        set_aside(earlier);
    }
}

/// Ends a borrow that [`lend_borrow`] noted. False if the flag shows it, as the thread is now the writer.
#[inline(never)]
pub(crate) fn return_borrow(flag: &AtomicI32) -> bool {
    let is_last = ptr::eq(context().last_borrow.get(), flag);
    if is_last {
        context().last_borrow.set(ptr::null());
    }
    is_last || return_earlier_borrow(flag)
}

#[cold]
fn return_earlier_borrow(flag: &AtomicI32) -> bool {
    OWED.with(|owed| {
        let borrows = &mut owed.borrow_mut().borrows;
        borrows.iter().rposition(|&lent| ptr::eq(lent, flag)).map(|at| borrows.swap_remove(at)).is_some()
    })
}

fn show_borrows(change: i32) {
    OWED.with(|owed| {
        for &flag in &owed.borrow().borrows {
            // SAFETY: a cell outlives its borrows.
            unsafe { &*flag }.fetch_add(change, Ordering::Relaxed);
        }
    });
}

/// Pays all that is owed, as a reader's turn ends.
pub(super) fn settle(world: &World) {
    table().iter().for_each(Pending::apply);
    let last = context().last_borrow.take();
    OWED.with(|owed| owed.borrow_mut().borrows.extend((!last.is_null()).then_some(last)));
    show_borrows(1);
    let orphans = OWED.with(|owed| std::mem::take(&mut owed.borrow_mut().orphans));
    if !orphans.is_empty() {
        world.heap().receive_orphans(orphans);
    }
}

pub(super) fn resume_reading() {
    if context().pending.get().is_null() {
        let slots = (0..Pending::SLOTS).map(|_| Pending { object: Cell::new(ptr::null()), change: Cell::new(0) });
        context().pending.set(Vec::from_iter(slots).leak().as_ptr());
    }
    show_borrows(-1);
}

/// For a reader that has become the writer, whose borrows stay in the flags.
pub(super) fn stop_reading() {
    OWED.with(|owed| owed.borrow_mut().borrows.clear());
}
