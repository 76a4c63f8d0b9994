//! The global allocator. It counts all growth toward the next collection, and meets a failure with the reserve.
//!
//! It is mimalloc, unless the address space is tight. mimalloc takes that in large arenas and never gives it back, so
//! the C library's allocator is used then. For a guest, which may be one of dozens in its process, any limit is tight.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use mimalloc::MiMalloc;

use super::{growth, limits, shortage};
use crate::sys::memory;

/// An address space with less room than this is tight.
const TIGHT_BYTES: usize = 2 << 30;
/// A block of this size or more is large.
const LARGE_BYTES: usize = 1 << 20;
/// What a large block has beyond its size, so that it can still grow a little when there is no room to move it.
const SLACK_BYTES: usize = 32 << 10;

/// Smaller requests go straight to mimalloc. It is zero unless mimalloc has been chosen.
static DIRECT_BELOW: AtomicUsize = AtomicUsize::new(0);
static SOURCE: OnceLock<Source> = OnceLock::new();
static IS_GUEST: AtomicBool = AtomicBool::new(false);

/// Declares that the process belongs to another program, which has loaded this one. It must precede every allocation.
pub fn become_guest() {
    IS_GUEST.store(true, Ordering::Relaxed);
}

pub(super) fn is_guest() -> bool {
    IS_GUEST.load(Ordering::Relaxed)
}

thread_local! {
    /// Whether the caller of the allocator is ready for it to fail.
    static MAY_FAIL: Cell<bool> = const { Cell::new(false) };
}

/// Where blocks come from. It is chosen at the first request.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Mimalloc,
    System,
}

impl Source {
    /// `None` in a process that has another global allocator.
    #[inline]
    pub(super) fn in_use() -> Option<Source> {
        SOURCE.get().copied()
    }

    #[inline]
    fn chosen() -> Source {
        *SOURCE.get_or_init(|| {
            match memory::address_space() {
                Some(..TIGHT_BYTES) => {
                    memory::share_one_malloc_arena();
                    return Source::System;
                }
                Some(_) if is_guest() => return Source::System,
                _ => {}
            }
            DIRECT_BELOW.store(LARGE_BYTES, Ordering::Relaxed);
            Source::Mimalloc
        })
    }

    #[inline]
    fn allocator(self) -> &'static dyn GlobalAlloc {
        match self {
            Source::Mimalloc => &MiMalloc,
            Source::System => &System,
        }
    }

    /// # Safety
    /// `block` is allocated, and comes from this source.
    unsafe fn usable_size(self, block: *mut u8) -> usize {
        // SAFETY: the caller's contract is the same.
        unsafe {
            match self {
                Source::Mimalloc => MiMalloc.usable_size(block),
                Source::System => memory::malloc_usable_size(block),
            }
        }
    }
}

/// Memory that is held but never used, and that does not count as growth.
pub(super) struct Ballast {
    start: *mut u8,
    layout: Layout,
}

// SAFETY: nothing reads or writes the block, and any thread may free it.
unsafe impl Send for Ballast {}

impl Ballast {
    pub(super) fn take(bytes: usize) -> Option<Ballast> {
        let layout = Layout::array::<u8>(bytes.max(1)).ok()?;
        // SAFETY: the layout is not empty. Without `black_box`, the optimiser removes a block that nothing uses.
        let start = std::hint::black_box(unsafe { Source::in_use()?.allocator().alloc(layout) });
        (!start.is_null()).then(|| Ballast { start, layout })
    }
}

impl Drop for Ballast {
    fn drop(&mut self) {
        // SAFETY: `take` allocated it so.
        unsafe { Source::chosen().allocator().dealloc(self.start, self.layout) }
    }
}

/// Runs `work`, whose requests fail instead of using the reserve. It must make only fallible ones.
pub(super) fn fallibly<T>(work: impl FnOnce() -> T) -> T {
    let outer = MAY_FAIL.replace(true);
    let result = work();
    MAY_FAIL.set(outer);
    result
}

/// The allocator of a program, and of the `catnipc` command.
pub struct Allocator;

#[inline(always)]
fn is_direct(size: usize) -> bool {
    size < DIRECT_BELOW.load(Ordering::Relaxed)
}

/// Makes a request that is not direct, or that has failed. `old` is the block that it resizes, or null.
///
/// # Safety
/// The contract of [`GlobalAlloc::realloc`] applies, or without an old block that of [`GlobalAlloc::alloc`].
#[inline(never)]
unsafe fn request(old: *mut u8, layout: Layout, size: usize, is_zeroed: bool) -> *mut u8 {
    let source = Source::chosen();
    let padded = if size < LARGE_BYTES { size } else { size + SLACK_BYTES };
    // SAFETY: the caller vouches for the block and the size, and the padded layout is checked.
    let attempt = || unsafe {
        match Layout::from_size_align(padded, layout.align()) {
            Err(_) => ptr::null_mut(),
            Ok(_) if !old.is_null() => source.allocator().realloc(old, layout, padded),
            Ok(padded) if is_zeroed => source.allocator().alloc_zeroed(padded),
            Ok(padded) => source.allocator().alloc(padded),
        }
    };
    let mut block = attempt();
    if block.is_null() && MAY_FAIL.get() {
        growth::note_shrinkage(size - if old.is_null() { 0 } else { layout.size() }.min(size));
        return block;
    }
    // SAFETY: a failed request has left the old block allocated.
    if block.is_null() && !old.is_null() && size >= LARGE_BYTES && size <= unsafe { source.usable_size(old) } {
        return old;
    }
    if block.is_null() {
        shortage::spend();
        block = attempt();
    }
    if block.is_null() {
        limits::out_of_memory();
    }
    shortage::notice_if_spent();
    block
}

// SAFETY: every block comes from the one source, and is at least as large as was asked. Neither source needs the exact
// size of a large block. Ending the process does not unwind.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        growth::note_growth(layout.size());
        // SAFETY: the caller's contract is the same.
        unsafe {
            let block = if is_direct(layout.size()) { MiMalloc.alloc(layout) } else { ptr::null_mut() };
            if block.is_null() { request(block, layout, layout.size(), false) } else { block }
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        growth::note_growth(layout.size());
        // SAFETY: the caller's contract is the same.
        unsafe {
            let block = if is_direct(layout.size()) { MiMalloc.alloc_zeroed(layout) } else { ptr::null_mut() };
            if block.is_null() { request(block, layout, layout.size(), true) } else { block }
        }
    }

    #[inline]
    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        growth::note_growth(size);
        growth::note_shrinkage(layout.size());
        // SAFETY: the caller's contract is the same.
        unsafe {
            let block = if is_direct(size) { MiMalloc.realloc(old, layout, size) } else { ptr::null_mut() };
            if block.is_null() { request(old, layout, size, false) } else { block }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        /// # Safety
        /// The contract of [`GlobalAlloc::dealloc`] applies.
        #[inline(never)]
        unsafe fn indirectly(block: *mut u8, layout: Layout) {
            // SAFETY: the caller's contract is the same.
            unsafe { Source::chosen().allocator().dealloc(block, layout) }
        }
        growth::note_shrinkage(layout.size());
        // SAFETY: the caller's contract is the same.
        unsafe { if is_direct(layout.size()) { MiMalloc.dealloc(block, layout) } else { indirectly(block, layout) } }
    }
}
