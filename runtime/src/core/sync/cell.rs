//! Interior mutability for objects. These cells work as those of `std` do, but a thread that changes a shared one first
//! upgrades to the exclusive lock: see [`crate::core::sync`].
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicI32, Ordering};

use crate::core::context::context;
use crate::core::sync::{self, deferred};

/// The cell of `std`, for what never leaves its thread.
pub type PerThread<T> = std::cell::Cell<T>;

/// Identifies the thread that made a cell under the shared lock. The thread takes a new id once it has published its
/// objects, so a cell with any other id is shared.
#[derive(Clone, Copy)]
struct OwnerId(u32);

impl OwnerId {
    /// The id for a cell that is made now.
    #[inline(always)]
    fn current() -> OwnerId {
        #[cold]
        #[inline(never)]
        fn of_thread() -> u32 {
            context().owner_id.get()
        }
        OwnerId(if sync::has_shared_lock() { of_thread() } else { 0 })
    }

    #[inline(always)]
    fn is_writable(self) -> bool {
        !sync::has_shared_lock() || self.0 == context().owner_id.get()
    }

    #[inline(always)]
    fn write_barrier(self) {
        #[cold]
        #[inline(never)]
        fn under_shared_lock(owner_id: OwnerId) {
            if !owner_id.is_writable() {
                sync::exclusive();
            }
        }
        if sync::has_shared_lock() {
            under_shared_lock(self);
        }
    }
}

/// Runs `make`, whose cells are shared from the start.
pub(crate) fn without_owner<T>(make: impl FnOnce() -> T) -> T {
    let owner_id = context().owner_id.take();
    let made = make();
    context().owner_id.set(owner_id);
    made
}

pub struct Cell<T> {
    contents: std::cell::Cell<T>,
    owner_id: OwnerId,
}

impl<T> Cell<T> {
    #[inline(always)]
    pub fn new(contents: T) -> Cell<T> {
        Cell { contents: contents.into(), owner_id: OwnerId::current() }
    }

    #[inline(always)]
    pub fn replace(&self, contents: T) -> T {
        self.owner_id.write_barrier();
        self.contents.replace(contents)
    }

    #[inline(always)]
    pub fn set(&self, contents: T) {
        self.replace(contents);
    }

    /// Sets the contents only if that needs no upgrade of the lock. It suits a cache, which is not worth waiting for.
    #[inline]
    pub fn set_unless_shared(&self, contents: T) {
        if self.owner_id.is_writable() {
            self.contents.set(contents);
        }
    }
}

impl<T: Copy> Cell<T> {
    /// Runs the write barrier too, since what is read from a cell is usually about to be replaced.
    #[inline(always)]
    pub fn get(&self) -> T {
        self.owner_id.write_barrier();
        self.contents.get()
    }

    #[inline(always)]
    pub fn update(&self, change: impl FnOnce(T) -> T) {
        self.set(change(self.get()));
    }

    /// Reads the contents without the write barrier, for a caller that will not replace them.
    #[inline(always)]
    pub fn peek(&self) -> T {
        self.contents.get()
    }
}

impl<T: Default> Cell<T> {
    #[inline(always)]
    pub fn take(&self) -> T {
        self.replace(T::default())
    }
}

const WRITING: i32 = -1;

#[repr(C)]
pub struct SharedRefCell<T> {
    contents: UnsafeCell<T>,
    /// The number of borrows, or [`WRITING`]. Borrows of a shared cell under the shared lock are recorded in `deferred`
    /// instead.
    flag: AtomicI32,
    owner_id: OwnerId,
}

/// The cell is borrowed already.
#[derive(Debug)]
pub struct Busy;

#[cold]
#[inline(never)]
fn wait_for_borrower() {
    assert!(sync::program_lock::wait_for_borrower(), "the cell is already borrowed");
}

#[cold]
#[inline(never)]
fn defer_if_shared(flag: &AtomicI32, owner_id: OwnerId) -> bool {
    let is_shared = !owner_id.is_writable();
    if is_shared {
        deferred::begin_borrow(flag.as_ptr().addr());
    }
    is_shared
}

/// Runs the write barrier of a cell, and returns whether the cell has a borrow that its flag does not show.
#[cold]
#[inline(never)]
fn barrier_finds_borrow(flag: &AtomicI32, owner_id: OwnerId) -> bool {
    owner_id.write_barrier();
    deferred::has_flushed_borrow(flag.as_ptr().addr())
}

impl<T> SharedRefCell<T> {
    pub(crate) const CONTENTS: usize = std::mem::offset_of!(Self, contents);

    #[inline(always)]
    pub fn new(contents: T) -> SharedRefCell<T> {
        SharedRefCell { contents: contents.into(), flag: AtomicI32::new(0), owner_id: OwnerId::current() }
    }

    /// Upgrades the lock if the cell is shared. Call it before a read that a write depends on.
    #[inline(always)]
    pub fn write_barrier(&self) {
        self.owner_id.write_barrier();
    }

    /// Whether changing the cell would upgrade the lock.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        !self.owner_id.is_writable()
    }

    #[inline(always)]
    pub fn borrow(&self) -> Ref<'_, T> {
        let borrows = loop {
            match self.flag.load(Ordering::Relaxed) {
                WRITING => wait_for_borrower(),
                borrows => break borrows,
            }
        };
        let is_deferred = sync::has_shared_lock() && defer_if_shared(&self.flag, self.owner_id);
        if !is_deferred {
            self.flag.store(borrows + 1, Ordering::Relaxed);
        }
        Ref { contents: self.contents.get(), flag: &self.flag, is_deferred }
    }

    #[inline(always)]
    pub fn try_borrow(&self) -> Result<Ref<'_, T>, Busy> {
        if self.flag.load(Ordering::Relaxed) == WRITING { Err(Busy) } else { Ok(self.borrow()) }
    }

    #[inline(always)]
    pub fn borrow_mut(&self) -> RefMut<'_, T> {
        loop {
            match self.try_borrow_mut() {
                Ok(borrow) => return borrow,
                Err(Busy) => wait_for_borrower(),
            }
        }
    }

    #[inline(always)]
    pub fn try_borrow_mut(&self) -> Result<RefMut<'_, T>, Busy> {
        let has_hidden_borrow = deferred::has_write_hazards() && barrier_finds_borrow(&self.flag, self.owner_id);
        if has_hidden_borrow || self.flag.load(Ordering::Relaxed) != 0 {
            return Err(Busy);
        }
        self.flag.store(WRITING, Ordering::Relaxed);
        Ok(RefMut { contents: self.contents.get(), flag: &self.flag, variance: std::marker::PhantomData })
    }

    /// Like [`SharedRefCell::try_borrow_mut`], without the write barrier. It is only for saving a buffer as a signal ends
    /// the program, when no thread can be waited for, and the others have been asked to give way.
    pub fn try_borrow_at_termination(&self) -> Result<RefMut<'_, T>, Busy> {
        self.flag.compare_exchange(0, WRITING, Ordering::SeqCst, Ordering::SeqCst).map_err(|_| Busy)?;
        Ok(RefMut { contents: self.contents.get(), flag: &self.flag, variance: std::marker::PhantomData })
    }

    #[inline]
    pub fn replace(&self, contents: T) -> T {
        std::mem::replace(&mut self.borrow_mut(), contents)
    }

    #[inline]
    pub fn replace_with(&self, make: impl FnOnce(&mut T) -> T) -> T {
        let contents = &mut *self.borrow_mut();
        let made = make(contents);
        std::mem::replace(contents, made)
    }

    #[inline]
    pub fn take(&self) -> T
    where
        T: Default,
    {
        self.replace(T::default())
    }

    #[inline(always)]
    pub fn get_mut(&mut self) -> &mut T {
        self.contents.get_mut()
    }

    pub fn into_inner(self) -> T {
        self.contents.into_inner()
    }
}

impl<T: Clone> SharedRefCell<Option<T>> {
    /// Returns the contents, which `make` provides the first time. Only that first time needs the exclusive lock.
    pub fn get_or_make(&self, make: impl FnOnce() -> T) -> T {
        if self.borrow().is_none() {
            self.write_barrier();
        }
        let known = self.borrow().clone();
        known.unwrap_or_else(|| {
            let made = make();
            self.borrow_mut().get_or_insert(made).clone()
        })
    }
}

pub struct Ref<'a, T> {
    contents: *const T,
    flag: &'a AtomicI32,
    is_deferred: bool,
}

impl<T> Deref for Ref<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: `try_borrow_mut` sees this borrow, in the flag or among the flushed ones, whenever it could succeed.
        unsafe { &*self.contents }
    }
}

impl<T> Drop for Ref<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_deferred {
            deferred::end_borrow(self.flag.as_ptr().addr());
        } else {
            self.flag.store(self.flag.load(Ordering::Relaxed) - 1, Ordering::Relaxed);
        }
    }
}

pub struct RefMut<'a, T> {
    contents: *mut T,
    flag: &'a AtomicI32,
    variance: std::marker::PhantomData<&'a mut T>,
}

impl<'a, T> RefMut<'a, T> {
    #[inline(always)]
    pub fn filter_map<U>(mut whole: Self, part: impl FnOnce(&mut T) -> Option<&mut U>) -> Result<RefMut<'a, U>, Self> {
        let Some(contents) = part(&mut whole).map(std::ptr::from_mut) else { return Err(whole) };
        let flag = std::mem::ManuallyDrop::new(whole).flag;
        Ok(RefMut { contents, flag, variance: std::marker::PhantomData })
    }
}

impl<T> Deref for RefMut<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the flag keeps every other borrow out.
        unsafe { &*self.contents }
    }
}

impl<T> DerefMut for RefMut<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the flag keeps every other borrow out.
        unsafe { &mut *self.contents }
    }
}

impl<T> Drop for RefMut<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.flag.store(0, Ordering::Relaxed);
    }
}

macro_rules! conversions {
    ($($cell:ident),*) => {$(
        impl<T> From<T> for $cell<T> {
            #[inline(always)]
            fn from(contents: T) -> Self {
                $cell::new(contents)
            }
        }

        impl<T: Default> Default for $cell<T> {
            #[inline(always)]
            fn default() -> Self {
                $cell::new(T::default())
            }
        }
    )*};
}
conversions!(Cell, SharedRefCell);

impl<T: Copy> Clone for Cell<T> {
    fn clone(&self) -> Self {
        Cell::new(self.peek())
    }
}

impl<T: Clone> Clone for SharedRefCell<T> {
    fn clone(&self) -> Self {
        SharedRefCell::new(self.borrow().clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::sync::program_lock::shared_state;

    #[test]
    fn a_flushed_borrow_keeps_writes_out_without_touching_the_cell() {
        let cell = SharedRefCell::new(0);
        let address = cell.flag.as_ptr().addr();
        deferred::resume_deferring();
        deferred::begin_borrow(address);
        deferred::flush(shared_state());
        deferred::stop_deferring();
        assert_eq!(cell.flag.load(Ordering::Relaxed), 0);
        assert!(cell.try_borrow_mut().is_err());
        deferred::end_borrow(address);
        assert!(cell.try_borrow_mut().is_ok());
    }
}
