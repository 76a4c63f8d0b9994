//! Large stacks, and switching to one.
#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell};
use std::ffi::c_void;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, ptr, thread};

use super::memory;

/// The size of a stack. It is only reserved: a page costs nothing until a call reaches it.
const STACK_BYTES: usize = 1 << 30;
/// Where the address space is limited, a stack takes one part in this many, and so do a pool's stacks together.
const SHARE: usize = 6;
const MOST_LIMITED_BYTES: usize = 256 << 20;
const LEAST_STACK_BYTES: usize = 2 << 20;
/// Once the stacks have two shares together, each further one is no larger than a thread's usual stack.
const USUAL_STACK_BYTES: usize = 8 << 20;
/// The most that a saved frame pointer is taken to lie below the next.
const LARGEST_FRAME: usize = 1 << 16;
/// How many frames the runtime may have above the innermost one of a recursion.
const INNER_FRAMES: usize = 64;
/// The room below a stack's limit, for the frames of leaf functions and of the runtime.
const STACK_MARGIN: usize = 1 << 20;
/// What is left alone below the point where a thread has left its own stack, for the frames of the switch.
const SWITCH_BYTES: usize = 8 << 10;

#[derive(Clone, Copy)]
#[repr(C)]
struct Extent {
    base: *mut c_void,
    size: usize,
}

impl Extent {
    /// How many bytes lie below the stack pointer, if that is in this extent.
    #[inline(always)]
    fn free(self) -> Option<usize> {
        Some(psm::stack_pointer().addr().wrapping_sub(self.base.addr())).filter(|&free| free < self.size)
    }
}

/// A large stack. The programs of one process share them: see [`Provider`].
#[repr(C)]
pub struct Stack {
    extent: Extent,
    /// The stack pointer that the thread had before it switched to this stack; null while no frame is on it.
    entered_from: Cell<*mut u8>,
    /// The lowest limit of any program that has frames on it.
    lowest_limit: Cell<usize>,
}

/// Gives the calling thread's large stack, or null if none can be reserved. The argument is the size of its pool.
///
/// Each module for Python has a copy of the runtime. They all use one copy's provider, so that a thread has one large
/// stack however many modules it calls.
pub type Provider = extern "C" fn(usize) -> *const Stack;

/// The name under which copies of the runtime find a [`Provider`]. It must change whenever [`Stack`] does.
pub const PROVIDER_NAME: &std::ffi::CStr = c"_catnip_stacks_1";

static PROVIDER: OnceLock<Provider> = OnceLock::new();
static RESERVED_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The thread's first large stack, which is kept for reuse.
    static OWN: OnceCell<Option<Stack>> = const { OnceCell::new() };
    /// How many threads divide the share of this thread's stack.
    static POOL_SIZE: Cell<usize> = const { Cell::new(1) };
    /// The large stack that this program has entered last, and not yet left.
    static ACTIVE: Cell<Option<(Extent, *const Stack)>> = const { Cell::new(None) };
}

extern "C" fn own_stack(pool_size: usize) -> *const Stack {
    let address = |own: &OnceCell<_>| Option::as_ref(own.get_or_init(|| Stack::reserve(pool_size))).map(ptr::from_ref);
    OWN.try_with(address).ok().flatten().unwrap_or(ptr::null())
}

/// Returns the provider of this program's stacks. That is `offered`, unless the program has used a stack already.
pub fn choose_provider(offered: Option<Provider>) -> Provider {
    *PROVIDER.get_or_init(|| offered.unwrap_or(own_stack))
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
    fn reserve(pool_size: usize) -> Option<Stack> {
        let share = |bytes: usize| {
            let full = (bytes / SHARE / pool_size).clamp(LEAST_STACK_BYTES, MOST_LIMITED_BYTES);
            let is_crowded = RESERVED_BYTES.load(Ordering::Relaxed) + full > 2 * (bytes / SHARE);
            if is_crowded { full.min(USUAL_STACK_BYTES) } else { full }
        };
        let wanted = memory::address_space().map_or(STACK_BYTES, share);
        let sizes = iter::successors(Some(wanted), |size| Some(size / 2).filter(|&half| half >= LEAST_STACK_BYTES));
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: an anonymous mapping at an address of the system's choice touches nothing of ours.
        let map = |size| unsafe { libc::mmap(ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        let sizes = sizes.map(|size| size / STACK_MARGIN * STACK_MARGIN);
        let extent = sizes.map(|size| Extent { base: map(size), size }).find(|it| it.base != libc::MAP_FAILED)?;
        RESERVED_BYTES.fetch_add(extent.size, Ordering::Relaxed);
        Some(Stack { extent, entered_from: Cell::new(ptr::null_mut()), lowest_limit: Cell::new(usize::MAX) })
    }

    fn is_in_use(&self) -> bool {
        !self.entered_from.get().is_null()
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // `exit` runs the destructor of `OWN` while frames are still on it.
        if !self.is_in_use() {
            RESERVED_BYTES.fetch_sub(self.extent.size, Ordering::Relaxed);
            // SAFETY: the mapping is ours, and no frame is on it.
            unsafe { libc::munmap(self.extent.base, self.extent.size) };
        }
    }
}

/// The large stack that the thread is running on, and how many bytes of it are free.
#[inline(always)]
fn current() -> Option<(Extent, usize)> {
    let (extent, _) = ACTIVE.get()?;
    Some((extent, extent.free()?))
}

fn with_current<T>(work: impl FnOnce(&Stack) -> T) -> Option<T> {
    let (_, stack) = ACTIVE.get().filter(|(extent, _)| extent.free().is_some())?;
    // SAFETY: `enter` keeps the stack alive for as long as it is active.
    Some(work(unsafe { &*stack }))
}

pub(crate) fn note_limit(limit: usize) {
    with_current(|stack| stack.lowest_limit.set(stack.lowest_limit.get().min(limit)));
}

/// The addresses from `room` bytes below the lowest limit to the top of the large stack that the thread is running on.
pub(crate) fn range_with(room: usize) -> Option<Range<usize>> {
    with_current(|Stack { extent, lowest_limit, .. }| {
        // No page guards the base, so a quarter of the margin is left for code that overshoots.
        let start = lowest_limit.get().saturating_sub(room).max(extent.base.addr() + STACK_MARGIN / 4);
        start..extent.base.addr() + extent.size
    })
}

/// Whether the thread is running on a large stack, above `limit`.
#[inline(always)]
pub(crate) fn is_above(limit: usize) -> bool {
    current().is_some_and(|(extent, free)| extent.base.addr() + free > limit)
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

/// Runs `work` on a large stack, to which the thread switches unless it is on one. The limits that `work` notes are
/// forgotten before `on_return` runs. Returns `None` if no stack can be reserved, and `Err` if `work` panics.
pub(crate) fn enter<T>(work: impl FnOnce() -> T, on_return: fn()) -> Option<thread::Result<T>> {
    let known = with_current(ptr::from_ref).unwrap_or_else(|| choose_provider(None)(POOL_SIZE.get()));
    let spare;
    // SAFETY: an active stack outlives this call. A provider gives null, or a stack that lasts as long as this thread.
    let stack = match unsafe { known.as_ref() } {
        Some(known) if !known.is_in_use() || known.extent.free().is_some() => known,
        // Foreign code has called back from yet another stack.
        _ => {
            spare = Stack::reserve(POOL_SIZE.get())?;
            &spare
        }
    };
    let (outer, outer_limit) = (ACTIVE.replace(Some((stack.extent, stack))), stack.lowest_limit.get());
    let run = || panic::catch_unwind(AssertUnwindSafe(work));
    let result = if stack.is_in_use() {
        run()
    } else {
        stack.entered_from.set(psm::stack_pointer());
        // SAFETY: the mapping is page-aligned, unused and outlives the call, and no panic leaves it.
        let result = unsafe { psm::on_stack(stack.extent.base.cast(), stack.extent.size, run) };
        stack.entered_from.set(ptr::null_mut());
        result
    };
    stack.lowest_limit.set(outer_limit);
    on_return();
    ACTIVE.set(outer);
    Some(result)
}

/// Runs `work` on the stack that the system gave the thread, for foreign code that will run on no other. `work` must
/// run no Catnip code, and a panic in it ends the process.
pub fn on_system_stack(work: impl FnOnce()) {
    const ALIGNMENT: usize = 16;
    let Some(left_at) = with_current(|stack| stack.entered_from.get()) else { return work() };
    let base = left_at.map_addr(|address| (address - 2 * SWITCH_BYTES) / ALIGNMENT * ALIGNMENT);
    let run = || panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| std::process::abort());
    // SAFETY: no frame lies that far below the point where the thread left its stack, and no panic leaves `run`. The
    // size only says where the frames start: they go on to the stack's own guard page.
    unsafe { psm::on_stack(base, SWITCH_BYTES, run) }
}
