//! Running out of memory: a `MemoryError` where the size is known beforehand, and otherwise a clean end.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

use crate::core::exit;
use crate::sys::memory;
use crate::{Error, Result};

thread_local! {
    /// Whether the caller of the allocator is ready for it to fail.
    static MAY_FAIL: Cell<bool> = const { Cell::new(false) };
}

/// Raises `MemoryError` if `count` items of `size` bytes would not fit in memory. The system overcommits, so the
/// allocator's own failure would come too late.
#[inline]
pub fn check_size(count: usize, size: usize) -> Result<()> {
    const SURELY_FITS: usize = 64 << 20;
    match count.checked_mul(size) {
        Some(bytes) if bytes <= SURELY_FITS || memory::is_available(bytes) => Ok(()),
        _ => Err(Error::memory("")),
    }
}

/// Makes room for `more` items, or raises `MemoryError`.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() >= more {
        return Ok(());
    }
    check_size(items.len().saturating_add(more), size_of::<T>())?;
    MAY_FAIL.set(true);
    let reserved = items.try_reserve(more);
    MAY_FAIL.set(false);
    reserved.map_err(|_| Error::memory(""))
}

/// Ends the program when a request fails where there is no way to raise.
#[cold]
pub(crate) fn out_of_memory() -> ! {
    // If ending the program runs out of memory too, Rust's own abort takes over.
    MAY_FAIL.set(true);
    exit::abort("MemoryError: out of memory")
}

/// An allocator whose failure ends the program with a message and its output, where Rust would abort.
pub struct Allocator<A>(pub A);

#[inline(always)]
fn checked(block: *mut u8) -> *mut u8 {
    #[cold]
    #[inline(never)]
    fn refused() -> *mut u8 {
        if MAY_FAIL.get() { std::ptr::null_mut() } else { out_of_memory() }
    }
    if block.is_null() { refused() } else { block }
}

// SAFETY: every request goes to the inner allocator unchanged, and ending the process does not unwind.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        checked(unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        checked(unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        checked(unsafe { self.0.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { self.0.dealloc(block, layout) }
    }
}
