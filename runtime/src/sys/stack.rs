//! The large stack on which each thread runs Catnip code.
#![allow(unsafe_code)]

use std::panic::{self, AssertUnwindSafe};

use crate::core::context::context;
use crate::core::heap;

/// Reserved, not used: a page costs nothing until a call reaches it.
const STACK_BYTES: usize = 1 << 30;
/// What is tried last, where the address space is limited.
const LEAST_STACK_BYTES: usize = 8 << 20;
/// Room below the limit, for the frames of leaf functions and of the runtime.
const STACK_MARGIN: usize = 1 << 20;

struct Stack {
    base: *mut libc::c_void,
    size: usize,
}

impl Stack {
    fn reserve() -> Stack {
        let sizes =
            std::iter::successors(Some(STACK_BYTES), |size| Some(size / 2).filter(|&half| half >= LEAST_STACK_BYTES));
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: an anonymous mapping at an address of the system's choice touches nothing of ours.
        let map =
            |size| unsafe { libc::mmap(std::ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        let mapped = sizes.map(|size| (map(size), size)).find(|&(base, _)| base != libc::MAP_FAILED);
        mapped.map_or_else(|| heap::out_of_memory(), |(base, size)| Stack { base, size })
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // `exit` runs destructors on the stack that called it.
        if context().stack_limit.get() == 0 {
            // SAFETY: the mapping is ours, and the thread is not running on it.
            unsafe { libc::munmap(self.base, self.size) };
        }
    }
}

thread_local! {
    static STACK: Stack = Stack::reserve();
}

#[inline(always)]
fn here() -> usize {
    psm::stack_pointer().addr()
}

/// Gives back the memory that calls much deeper than this one have used. The caller is on the large stack.
pub fn release_unused_stack() {
    let Some(base) = context().stack_limit.get().checked_sub(STACK_MARGIN) else { return };
    let unused = (here() - base).saturating_sub(STACK_MARGIN) / STACK_MARGIN * STACK_MARGIN;
    // SAFETY: the range is the part of this thread's stack that lies well beyond every frame.
    unsafe { libc::madvise(std::ptr::with_exposed_provenance_mut(base), unused, libc::MADV_DONTNEED) };
}

/// Runs `work` on this thread, on a stack deep enough for a million nested calls, unless it is on it already.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    let outer_limit = context().stack_limit.get();
    if outer_limit != 0 && here().wrapping_sub(outer_limit - STACK_MARGIN) < STACK_BYTES {
        return work();
    }
    // Within one Python, a program can be called back from the stack of another, while its own is in use.
    let spare = (outer_limit != 0).then(Stack::reserve);
    let extent = |stack: &Stack| (stack.base, stack.size);
    let (base, size) = spare.as_ref().map_or_else(|| STACK.with(extent), extent);
    context().stack_limit.set(base.addr() + STACK_MARGIN);
    // SAFETY: the mapping is page-aligned, unused and outlives the call, and no panic leaves it.
    let result = unsafe { psm::on_stack(base.cast(), size, || panic::catch_unwind(AssertUnwindSafe(work))) };
    context().stack_limit.set(0);
    drop(spare);
    context().stack_limit.set(outer_limit);
    result.unwrap_or_else(|panic| panic::resume_unwind(panic))
}
