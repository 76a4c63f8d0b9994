//! Large stacks, and switching to one.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::{iter, ptr, thread};

use super::memory;

/// The size of a stack. It is only reserved: a page costs nothing until a call reaches it.
const STACK_BYTES: usize = 1 << 30;
/// Where the address space is limited, a stack takes one part in this many, and so do a pool's stacks together.
const SHARE: usize = 6;
const MOST_LIMITED_BYTES: usize = 256 << 20;
const LEAST_STACK_BYTES: usize = 2 << 20;
/// The most that a saved frame pointer is taken to lie below the next.
const LARGEST_FRAME: usize = 1 << 16;
/// How many frames the runtime may have above the innermost one of a recursion.
const INNER_FRAMES: usize = 64;
/// The room below a stack's limit, for the frames of leaf functions and of the runtime.
const STACK_MARGIN: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Extent {
    base: *mut c_void,
    size: usize,
}

struct Stack(Extent);

thread_local! {
    /// The thread's first large stack, which is kept for reuse.
    static OWN: Option<Stack> = Stack::reserve();
    /// How many threads divide the share of this thread's stack.
    static POOL_SIZE: Cell<usize> = const { Cell::new(1) };
    /// The large stack that the thread has switched to last, and not yet left.
    static ACTIVE: Cell<Option<Extent>> = const { Cell::new(None) };
}

/// The most threads that a pool may have, if their stacks are to leave room for the heap.
pub(crate) fn most_pool_threads() -> usize {
    memory::address_space().map_or(usize::MAX, |bytes| bytes / SHARE / LEAST_STACK_BYTES)
}

/// Declares that this thread, which has no large stack yet, is one of a pool of `threads`.
pub(crate) fn join_pool(threads: usize) {
    POOL_SIZE.set(threads);
}

impl Stack {
    fn reserve() -> Option<Stack> {
        let share = |bytes: usize| (bytes / SHARE / POOL_SIZE.get()).clamp(LEAST_STACK_BYTES, MOST_LIMITED_BYTES);
        let wanted = memory::address_space().map_or(STACK_BYTES, share);
        let sizes = iter::successors(Some(wanted), |size| Some(size / 2).filter(|&half| half >= LEAST_STACK_BYTES));
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: an anonymous mapping at an address of the system's choice touches nothing of ours.
        let map = |size| unsafe { libc::mmap(ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        let sizes = sizes.map(|size| size / STACK_MARGIN * STACK_MARGIN);
        sizes.map(|size| Extent { base: map(size), size }).find(|extent| extent.base != libc::MAP_FAILED).map(Stack)
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // `exit` runs the destructor of `OWN` while frames are still on it.
        if ACTIVE.get().is_none() {
            // SAFETY: the mapping is ours, and no frame is on it.
            unsafe { libc::munmap(self.0.base, self.0.size) };
        }
    }
}

/// The large stack that the thread is running on, and how many bytes of it are free.
#[inline(always)]
fn current() -> Option<(Extent, usize)> {
    let extent = ACTIVE.get()?;
    let free = psm::stack_pointer().addr().wrapping_sub(extent.base.addr());
    (free < extent.size).then_some((extent, free))
}

#[inline(always)]
pub(crate) fn is_on_large_stack() -> bool {
    current().is_some()
}

/// The addresses at which a function may start on the large stack that the thread is running on.
#[inline]
pub(crate) fn usable_range() -> Option<Range<usize>> {
    current().map(|(Extent { base, size }, _)| base.addr() + STACK_MARGIN..base.addr() + size)
}

/// How deep the recursion is that the thread is in, at least: the number of frames that one call site has left.
///
/// Generated code keeps a chain of frame pointers, each with its return address above it. Rust's frames may break the
/// chain, so it is found again by its look.
pub(crate) fn recursion_depth() -> usize {
    const RECORD: usize = 2 * size_of::<usize>();
    let Some((extent, free)) = current() else { return 0 };
    let (mut at, top) = ((extent.base.addr() + free).next_multiple_of(RECORD), extent.base.addr() + extent.size);
    let (mut frames, mut site, mut depth) = (0, 0, 0);
    while at < top {
        // SAFETY: the address is aligned and within the used part of this thread's stack, which is mapped. The read is
        // volatile, since a frame may have words that were never written.
        let [caller, returns_to] = unsafe { extent.base.with_addr(at).cast::<[usize; 2]>().read_volatile() };
        let is_chained = caller % RECORD == 0 && caller > at && caller - at <= LARGEST_FRAME;
        if !is_chained || returns_to != site && !memory::is_constant(returns_to) {
            at += RECORD;
            continue;
        }
        frames += 1;
        if frames == INNER_FRAMES {
            site = returns_to;
        }
        depth += usize::from(returns_to == site);
        at = caller;
    }
    depth
}

/// Returns to the system the memory that calls much deeper than this one have used on the large stack.
pub fn release_unused_stack() {
    if let Some((extent, free)) = current() {
        let unused = free.saturating_sub(STACK_MARGIN) / STACK_MARGIN * STACK_MARGIN;
        // SAFETY: the range is the part of this thread's stack that lies well beyond every frame.
        unsafe { libc::madvise(extent.base, unused, libc::MADV_DONTNEED) };
    }
}

/// Runs `work` on a large stack. Returns `None` if no stack can be reserved, and `Err` if `work` panics.
pub(crate) fn switch<T>(work: impl FnOnce() -> T) -> Option<thread::Result<T>> {
    let outer = ACTIVE.get();
    // Within one Python, a program can be called back from the stack of another, while its own is in use.
    let spare = if outer.is_some() { Some(Stack::reserve()?) } else { None };
    let extent = match &spare {
        Some(stack) => stack.0,
        None => OWN.with(|own| own.as_ref().map(|stack| stack.0))?,
    };
    ACTIVE.set(Some(extent));
    let run = || panic::catch_unwind(AssertUnwindSafe(work));
    // SAFETY: the mapping is page-aligned, unused and outlives the call, and no panic leaves it.
    let result = unsafe { psm::on_stack(extent.base.cast(), extent.size, run) };
    ACTIVE.set(None);
    drop(spare);
    ACTIVE.set(outer);
    Some(result)
}
