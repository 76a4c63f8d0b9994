//! Requests that are too large for the [reserve](super::shortage) to meet, and so must be able to fail.

use std::cell::Cell;
use std::collections::VecDeque;
use std::convert::Infallible;

use super::allocator::{Ballast, fallibly};
use super::{collect_if_safe, growth, shortage};
use crate::core::{exit, interrupt};
use crate::sys::memory;
use crate::{Result, TextBuf};

/// A request of this size is never tried in advance.
const SMALL_BYTES: usize = 256 << 10;
/// Nor is one of this size, if the address space has no limit.
const MODEST_BYTES: usize = 64 << 20;
/// How many items a vector that must grow gains when memory has run out.
const LAST_ITEMS: usize = 32;
/// What a buffer gains beyond a request, so that the punctuation after a long piece does not double it.
const SPARE_BYTES: usize = 4 << 10;

thread_local! {
    /// The size that was last found to fit, and [`growth::allocated`] at that time.
    static LAST_FIT: Cell<(usize, isize)> = const { Cell::new((0, 0)) };
}

/// Raises `MemoryError` if `count` items of `size` bytes would not fit in memory. The system overcommits, so the
/// allocator's own failure would come too late. It may collect cycles.
#[inline]
pub fn check_size(count: usize, size: usize) -> Result<()> {
    match count.saturating_mul(size) {
        ..=SMALL_BYTES => Ok(()),
        bytes => check_large(bytes),
    }
}

#[inline(never)]
fn check_large(bytes: usize) -> Result<()> {
    shortage::top_up();
    // The reserve covers a request of this size, with the copies that its maker may need.
    let covered = if memory::address_space().is_some() { shortage::held() / 4 } else { MODEST_BYTES };
    // A result that is checked as it grows is tried again only once it has grown by that much.
    let (fitted, allocated_then) = LAST_FIT.get();
    let known = if growth::allocated().abs_diff(allocated_then) <= covered { fitted } else { 0 };
    if bytes <= known + covered {
        return Ok(());
    }
    // The allocator may have room that the system no longer has.
    let is_granted = || memory::can_map(bytes) || Ballast::take(bytes).is_some();
    attempt(bytes, is_granted).inspect(|()| LAST_FIT.set((bytes, growth::allocated())))
}

/// Forgets what has been found to fit. The same amount of free memory may be in smaller pieces by now.
pub(super) fn forget_fit() {
    LAST_FIT.take();
}

/// Makes a fallible request that leads to a block of `bytes`, and if need be makes it again after a collection.
fn attempt(bytes: usize, mut request: impl FnMut() -> bool) -> Result<()> {
    let is_possible = bytes <= MODEST_BYTES || bytes <= memory::usable_bytes();
    let is_granted = is_possible && (fallibly(&mut request) || collect_if_safe() && fallibly(request));
    if is_granted { Ok(()) } else { Err(shortage::exhausted()) }
}

/// A collection that keeps its items in one block.
pub trait Buffer {
    const ITEM_BYTES: usize;

    /// The number of items, and the number that there is room for.
    fn len_and_capacity(&self) -> (usize, usize);

    /// Makes room for exactly `more` items, and returns whether it could.
    fn try_grow(&mut self, more: usize) -> bool;
}

macro_rules! buffers {
    ($([$($generics:tt)*] $buffer:ty: $item:ty;)*) => {$(
        impl<$($generics)*> Buffer for $buffer {
            const ITEM_BYTES: usize = size_of::<$item>();

            #[inline(always)]
            fn len_and_capacity(&self) -> (usize, usize) {
                (self.len(), self.capacity())
            }

            fn try_grow(&mut self, more: usize) -> bool {
                self.try_reserve_exact(more).is_ok()
            }
        }
    )*};
}
buffers! { [T] Vec<T>: T; [T] VecDeque<T>: T; [] TextBuf: u8; }

/// Makes room for `more` items, or raises `MemoryError`. It may collect cycles.
///
/// A small buffer is left to grow by itself, as it is filled.
#[inline(always)]
pub fn reserve<B: Buffer>(items: &mut B, more: usize) -> Result<()> {
    let (len, capacity) = items.len_and_capacity();
    if capacity - len >= more || len.saturating_add(more) <= SMALL_BYTES / B::ITEM_BYTES.max(1) {
        return Ok(());
    }
    grow(len, more, B::ITEM_BYTES, &mut |more| items.try_grow(more))
}

/// Doubles a buffer, or adds an eighth if there is no room for that.
#[cold]
fn grow(len: usize, more: usize, item_bytes: usize, try_grow: &mut dyn FnMut(usize) -> bool) -> Result<()> {
    shortage::top_up();
    let more = more.saturating_add(SPARE_BYTES / item_bytes.max(1));
    attempt(len.saturating_add(more).saturating_mul(item_bytes), || {
        try_grow(more.max(len)) || try_grow(more.max(len / 8))
    })
}

/// Makes room for exactly `more` items, or raises `MemoryError`. It may collect cycles.
#[inline]
pub fn reserve_exact<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    match items.len().saturating_add(more).saturating_mul(size_of::<T>()) {
        ..=SMALL_BYTES => {
            items.reserve_exact(more);
            Ok(())
        }
        bytes => attempt(bytes, || items.try_grow(more)),
    }
}

/// Pushes an item in a loop that makes any number of values. It raises `MemoryError` if the vector has no room to grow,
/// or if those values have used memory up.
#[inline(always)]
pub fn try_push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    interrupt::check()?;
    reserve(items, 1).map(|()| items.push(item))
}

/// Pushes an item for a caller that cannot raise. If the vector has no room to grow, the item goes into the slack that
/// the allocator gives a large block, and the next poll raises `MemoryError`.
#[inline(always)]
pub fn push<T>(items: &mut Vec<T>, item: T) {
    if reserve(items, 1).is_err() {
        items.reserve_exact(LAST_ITEMS);
        shortage::raise_at_next_poll();
    }
    items.push(item);
}

/// Ends the program when a request fails where there is no way to raise.
#[cold]
pub(crate) fn out_of_memory() -> ! {
    shortage::spend();
    // If ending the program runs out of memory too, Rust's own abort takes over.
    match fallibly(|| -> Infallible { exit::abort("MemoryError: out of memory") }) {}
}
