//! `Cell` and `RefCell` for what values hold. They are those of `std`, but a thread that changes one
//! which is shared first becomes the writer: see [`crate::core::sync`].
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicI32, Ordering};

use crate::core::context::context;
use crate::core::sync;

/// The cell of `std`, for what never leaves its thread.
pub type PerThread<T> = std::cell::Cell<T>;

/// Tells the reader that made a cell, for as long as what it made is private.
#[derive(Clone, Copy)]
struct Stamp(u32);

impl Stamp {
    /// That of a cell which is made now.
    #[inline(always)]
    fn current() -> Stamp {
        #[cold]
        #[inline(never)]
        fn of_reader() -> u32 {
            context().stamp.get()
        }
        Stamp(if sync::has_shared_lock() { of_reader() } else { 0 })
    }

    #[inline(always)]
    fn is_own(self) -> bool {
        !sync::has_shared_lock() || self.0 == context().stamp.get()
    }

    #[inline(always)]
    fn write_barrier(self) {
        #[cold]
        #[inline(never)]
        fn as_reader(stamp: Stamp) {
            if !stamp.is_own() {
                sync::exclusive();
            }
        }
        if sync::has_shared_lock() {
            as_reader(self);
        }
    }
}

/// Runs `make`, whose cells are shared from the start.
pub(crate) fn unstamped<T>(make: impl FnOnce() -> T) -> T {
    let stamp = context().stamp.take();
    let made = make();
    context().stamp.set(stamp);
    made
}

pub struct Cell<T> {
    contents: std::cell::Cell<T>,
    stamp: Stamp,
}

impl<T> Cell<T> {
    #[inline(always)]
    pub fn new(contents: T) -> Cell<T> {
        Cell { contents: contents.into(), stamp: Stamp::current() }
    }

    #[inline(always)]
    pub fn replace(&self, contents: T) -> T {
        self.stamp.write_barrier();
        self.contents.replace(contents)
    }

    #[inline(always)]
    pub fn set(&self, contents: T) {
        self.replace(contents);
    }

    /// For a cache, which is not worth waiting for.
    #[inline]
    pub fn set_unless_shared(&self, contents: T) {
        if self.stamp.is_own() {
            self.contents.set(contents);
        }
    }
}

impl<T: Copy> Cell<T> {
    /// Claims the cell too, since what is read from one is usually about to be replaced.
    #[inline(always)]
    pub fn get(&self) -> T {
        self.stamp.write_barrier();
        self.contents.get()
    }

    #[inline(always)]
    pub fn update(&self, change: impl FnOnce(T) -> T) {
        self.set(change(self.get()));
    }

    /// As [`Cell::get`], for what will not be replaced.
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

pub struct RefCell<T> {
    contents: UnsafeCell<T>,
    /// How many borrows there are, or [`WRITING`]. Those of running readers are not in it.
    flag: AtomicI32,
    stamp: Stamp,
}

/// The cell is borrowed already.
#[derive(Debug)]
pub struct Busy;

#[cold]
#[inline(never)]
fn wait_for_borrower() {
    assert!(sync::wait_for_others(), "the cell is already borrowed");
}

#[cold]
#[inline(never)]
fn lend_if_shared(flag: &AtomicI32, stamp: Stamp) -> bool {
    (!stamp.is_own()).then(|| sync::lend_borrow(flag)).is_some()
}

impl<T> RefCell<T> {
    #[inline(always)]
    pub fn new(contents: T) -> RefCell<T> {
        RefCell { contents: contents.into(), flag: AtomicI32::new(0), stamp: Stamp::current() }
    }

    /// For a change that first reads: what it reads is then still true when it writes.
    #[inline(always)]
    pub fn write_barrier(&self) {
        self.stamp.write_barrier();
    }

    /// Whether changing it would make the thread wait.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        !self.stamp.is_own()
    }

    #[inline(always)]
    fn wait_until(&self, is_free: impl Fn(i32) -> bool) -> i32 {
        loop {
            match self.flag.load(Ordering::Relaxed) {
                borrows if is_free(borrows) => return borrows,
                _ => wait_for_borrower(),
            }
        }
    }

    #[inline(always)]
    pub fn borrow(&self) -> Ref<'_, T> {
        let borrows = self.wait_until(|borrows| borrows != WRITING);
        let is_lent = sync::has_shared_lock() && lend_if_shared(&self.flag, self.stamp);
        if !is_lent {
            self.flag.store(borrows + 1, Ordering::Relaxed);
        }
        Ref { contents: self.contents.get(), flag: &self.flag, is_lent }
    }

    #[inline(always)]
    pub fn try_borrow(&self) -> Result<Ref<'_, T>, Busy> {
        if self.flag.load(Ordering::Relaxed) == WRITING { Err(Busy) } else { Ok(self.borrow()) }
    }

    #[inline(always)]
    pub fn borrow_mut(&self) -> RefMut<'_, T> {
        self.write_barrier();
        self.wait_until(|borrows| borrows == 0);
        self.flag.store(WRITING, Ordering::Relaxed);
        RefMut { contents: self.contents.get(), flag: &self.flag, variance: std::marker::PhantomData }
    }

    #[inline(always)]
    pub fn try_borrow_mut(&self) -> Result<RefMut<'_, T>, Busy> {
        self.write_barrier();
        if self.flag.load(Ordering::Relaxed) == 0 { Ok(self.borrow_mut()) } else { Err(Busy) }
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

impl<T: Clone> RefCell<Option<T>> {
    /// What the cell holds, which `make` gives the first time. Only that time is a write.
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
    is_lent: bool,
}

impl<T> Deref for Ref<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the flag shows this borrow whenever a thread that may write the cell is running.
        unsafe { &*self.contents }
    }
}

impl<T> Drop for Ref<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if !(self.is_lent && sync::return_borrow(self.flag)) {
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
conversions!(Cell, RefCell);

impl<T: Copy> Clone for Cell<T> {
    fn clone(&self) -> Self {
        Cell::new(self.peek())
    }
}

impl<T: Clone> Clone for RefCell<T> {
    fn clone(&self) -> Self {
        RefCell::new(self.borrow().clone())
    }
}
