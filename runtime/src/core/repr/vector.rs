//! [`Vector`]: a `Vec` whose fields generated code can read.
#![allow(unsafe_code)]

use std::mem::{ManuallyDrop, offset_of};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::core::heap;
use crate::{Trace, Value};

#[repr(C)]
pub(crate) struct Vector<T> {
    data: NonNull<T>,
    len: u32,
    capacity: u32,
}

impl<T> Vector<T> {
    pub const DATA: usize = offset_of!(Vector<T>, data);
    pub const LEN: usize = offset_of!(Vector<T>, len);

    pub fn capacity(&self) -> usize {
        self.capacity as usize
    }

    #[inline]
    pub fn into_vec(self) -> Vec<T> {
        let parts = ManuallyDrop::new(self);
        // SAFETY: these are the parts of a vector, which nothing else owns.
        unsafe { Vec::from_raw_parts(parts.data.as_ptr(), parts.len as usize, parts.capacity as usize) }
    }

    /// Empties it without dropping the items, which own nothing.
    #[inline]
    pub fn forget_items(&mut self) {
        self.len = 0;
    }

    /// Lends the items as a `Vec`. The vector is empty meanwhile.
    #[inline]
    pub fn edit<R>(&mut self, work: impl FnOnce(&mut Vec<T>) -> R) -> R {
        let mut items = std::mem::take(self).into_vec();
        let result = work(&mut items);
        std::mem::forget(std::mem::replace(self, items.into()));
        result
    }
}

impl<T> From<Vec<T>> for Vector<T> {
    #[inline]
    fn from(items: Vec<T>) -> Vector<T> {
        let Ok(capacity) = u32::try_from(items.capacity()) else { heap::out_of_memory() };
        let mut items = ManuallyDrop::new(items);
        // SAFETY: the pointer of a vector is never null.
        Vector { data: unsafe { NonNull::new_unchecked(items.as_mut_ptr()) }, len: items.len() as u32, capacity }
    }
}

impl<T> Default for Vector<T> {
    #[inline]
    fn default() -> Vector<T> {
        Vec::new().into()
    }
}

impl<T> Drop for Vector<T> {
    #[inline]
    fn drop(&mut self) {
        drop(std::mem::take(self).into_vec());
    }
}

impl<T> Deref for Vector<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` items are initialised.
        unsafe { std::slice::from_raw_parts(self.data.as_ptr(), self.len as usize) }
    }
}

impl<T> DerefMut for Vector<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `len` items are initialised, and the vector owns them.
        unsafe { std::slice::from_raw_parts_mut(self.data.as_ptr(), self.len as usize) }
    }
}

// SAFETY: the vector owns its items, and visits each once.
unsafe impl<T: Trace> Trace for Vector<T> {
    #[inline]
    fn trace(&self, visit: &mut dyn FnMut(&Value)) {
        self.iter().for_each(|item| item.trace(visit));
    }
}
