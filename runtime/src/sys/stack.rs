//! Large stacks, and switching to one.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::{iter, ptr, thread};

/// The size of a stack. It is only reserved: a page costs nothing until a call reaches it.
const STACK_BYTES: usize = 1 << 30;
/// The smallest size that is tried, where the address space is limited.
const LEAST_STACK_BYTES: usize = 8 << 20;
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
    /// The large stack that the thread has switched to last, and not yet left.
    static ACTIVE: Cell<Option<Extent>> = const { Cell::new(None) };
}

impl Stack {
    fn reserve() -> Option<Stack> {
        let sizes =
            iter::successors(Some(STACK_BYTES), |size| Some(size / 2).filter(|&half| half >= LEAST_STACK_BYTES));
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: an anonymous mapping at an address of the system's choice touches nothing of ours.
        let map = |size| unsafe { libc::mmap(ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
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

/// Returns to the system the memory that calls much deeper than this one have used on the large stack.
pub fn release_unused_stack() {
    if let Some((extent, free)) = current() {
        let unused = free.saturating_sub(STACK_MARGIN) / STACK_MARGIN * STACK_MARGIN;
        // SAFETY: the range is the part of this thread's stack that lies well beyond every frame.
        unsafe { libc::madvise(extent.base, unused, libc::MADV_DONTNEED) };
    }
}

/// Runs `work` on a large stack, and passes it the lowest address at which a function may safely start.
/// Returns `None` if no stack can be reserved, and `Err` if `work` panics.
pub(crate) fn switch<T>(work: impl FnOnce(usize) -> T) -> Option<thread::Result<T>> {
    let outer = ACTIVE.get();
    // Within one Python, a program can be called back from the stack of another, while its own is in use.
    let spare = if outer.is_some() { Some(Stack::reserve()?) } else { None };
    let extent = match &spare {
        Some(stack) => stack.0,
        None => OWN.with(|own| own.as_ref().map(|stack| stack.0))?,
    };
    ACTIVE.set(Some(extent));
    let run = || panic::catch_unwind(AssertUnwindSafe(|| work(extent.base.addr() + STACK_MARGIN)));
    // SAFETY: the mapping is page-aligned, unused and outlives the call, and no panic leaves it.
    let result = unsafe { psm::on_stack(extent.base.cast(), extent.size, run) };
    ACTIVE.set(None);
    drop(spare);
    ACTIVE.set(outer);
    Some(result)
}
