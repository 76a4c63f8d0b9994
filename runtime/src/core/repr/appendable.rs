//! [`Appendable`]: bytes that never change or move, but may have room for more after them.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::{ptr, slice};

use crate::{Trace, Value};

/// The fields are those of a `Vec`.
pub(crate) struct Appendable {
    data: *mut u8,
    len: Cell<usize>,
    capacity: usize,
}

impl Appendable {
    /// Appends `more` if there is room, and returns whether there was. No other thread may be able to reach the bytes.
    #[inline]
    pub(crate) fn try_append(&self, more: &[u8]) -> bool {
        let len = self.len.get();
        let fits = more.len() <= self.capacity - len;
        if fits {
            // SAFETY: the bytes fit, and lie past the end of any slice that is borrowed.
            unsafe { ptr::copy_nonoverlapping(more.as_ptr(), self.data.add(len), more.len()) };
            self.len.set(len + more.len());
        }
        fits
    }
}

/// The spare capacity of the vector is the room.
impl From<Vec<u8>> for Appendable {
    #[inline]
    fn from(bytes: Vec<u8>) -> Appendable {
        let mut bytes = ManuallyDrop::new(bytes);
        Appendable { data: bytes.as_mut_ptr(), len: Cell::new(bytes.len()), capacity: bytes.capacity() }
    }
}

impl Deref for Appendable {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the first `len` bytes have been written, and none is overwritten.
        unsafe { slice::from_raw_parts(self.data, self.len.get()) }
    }
}

// SAFETY: it holds no value, and changes only while one thread has every reference to its object.
unsafe impl Trace for Appendable {
    fn trace(&self, _: &mut dyn FnMut(&Value)) {}
}

impl Drop for Appendable {
    fn drop(&mut self) {
        // SAFETY: these are the parts of a vector, which nothing else owns.
        drop(unsafe { Vec::from_raw_parts(self.data, self.len.get(), self.capacity) });
    }
}
