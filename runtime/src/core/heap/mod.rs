//! The heap of objects. Small objects are blocks on per-size free lists, which generated code pops inline.
#![allow(unsafe_code)]

mod allocator;
mod common;
mod cycles;
mod descriptors;
mod growth;
mod limits;
mod refcount;
mod release;
pub(crate) mod shortage;

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::{AtomicU8, Ordering};

pub use allocator::{Allocator, become_guest};
pub(crate) use common::{Common, allow_sweeping};
use cycles::collect_if_safe;
pub(crate) use cycles::rust_objects;
pub use cycles::{collect, for_each_held, held_only_by_python};
pub use descriptors::{free_descriptors_after, note_descriptor, with_descriptors};
pub(crate) use growth::{Made, collect_if_due};
pub use growth::{note_foreign_growth, note_foreign_search};
pub(crate) use limits::out_of_memory;
pub use limits::{Buffer, check_size, push, reserve, reserve_exact, try_push};
pub(crate) use release::{destroy, release_last};

use catnipc_abi::layout::{self, MAX_BLOCK_WORDS, MIN_BLOCK_WORDS, TypeId};

use crate::core::context::context;
use crate::core::sync;

const WORD: usize = size_of::<u64>();
const PAGE_WORDS: usize = 2048;
const PAGE: Layout = Layout::new::<[u64; PAGE_WORDS]>();

/// The first word of every object.
#[repr(C, align(8))]
pub(crate) struct Header {
    pub(crate) refcount: refcount::Refcount,
    pub(crate) type_id: Cell<TypeId>,
    /// The size of the block; zero for an object that has a [`Large`] before it.
    words: Cell<u8>,
    /// Atomic, because threads with the shared lock may set a flag on a shared object.
    flags: AtomicU8,
}

/// What precedes an object that is too large for a block.
#[repr(C)]
struct Large {
    words: usize,
    /// Its place in [`Heap::large`].
    index: usize,
}

struct Page {
    start: *mut u64,
    block_words: usize,
}

impl Page {
    fn blocks(&self) -> impl DoubleEndedIterator<Item = *mut Header> + use<> {
        let (start, words) = (self.start, self.block_words);
        (0..PAGE_WORDS / words).map(move |n| start.wrapping_add(n * words).cast())
    }

    /// Puts the page's free blocks at the head of their list, lowest address first.
    fn link_free_blocks(&self) {
        link_free_blocks(self.blocks().rev(), self.block_words);
    }

    /// Frees a page that holds no object, and into which no free list leads.
    fn unless_empty(self) -> Option<Page> {
        if self.blocks().any(|block| !is_free(block)) {
            return Some(self);
        }
        growth::note_unless_reported(growth::note_shrinkage, PAGE.size());
        // SAFETY: `refill` allocated it so, and nothing refers to it.
        unsafe { alloc::dealloc(self.start.cast(), PAGE) };
        None
    }
}

/// `block` must be within a page.
#[inline(always)]
fn is_free(block: *mut Header) -> bool {
    // SAFETY: every block of a page starts with a header.
    unsafe { (*block).type_id.get() == TypeId::FREE }
}

#[inline]
fn link_free_blocks(blocks: impl Iterator<Item = *mut Header>, words: usize) {
    let list = &context().free[words];
    list.set(blocks.filter(|&block| is_free(block)).fold(list.get(), |head, block| {
        // SAFETY: a free block is ours to link, and has room for the link.
        unsafe { block.add(1).cast::<*mut Header>().write(head) };
        block
    }));
}

struct Heap {
    pages: Vec<Page>,
    large: Vec<*mut Header>,
    /// The blocks of the common heap that this thread has been lent under the shared lock, with their sizes.
    lent: Vec<(*mut Header, usize)>,
    /// Whether other threads may have been lent blocks of its pages.
    may_have_lent: bool,
}

impl Heap {
    const EMPTY: Heap = Heap { pages: Vec::new(), large: Vec::new(), lent: Vec::new(), may_have_lent: false };

    fn objects(&self) -> impl Iterator<Item = *mut Header> {
        let blocks = self.pages.iter().flat_map(Page::blocks).chain(self.lent.iter().map(|&(block, _)| block));
        blocks.filter(|&block| !is_free(block)).chain(self.large.iter().copied())
    }
}

thread_local! {
    // No destructor: other thread-locals may still release values when the thread ends.
    static HEAP: ManuallyDrop<RefCell<Heap>> =
        const { ManuallyDrop::new(RefCell::new(Heap::EMPTY)) };
}

impl Header {
    /// The size of the object, header included.
    #[inline]
    pub(crate) fn words(&self) -> usize {
        match self.words.get() {
            // SAFETY: only `allocate_large` writes a size of zero, and it puts a `Large` first.
            0 => unsafe { (*ptr::from_ref(self).cast::<Large>().sub(1)).words },
            words => words.into(),
        }
    }

    /// Whether the object lies in a page.
    #[inline(always)]
    fn is_block(&self) -> bool {
        self.words.get() != 0
    }

    /// The address `offset` bytes into the object.
    #[inline(always)]
    pub(crate) fn at<T>(&self, offset: i32) -> *mut T {
        ptr::with_exposed_provenance_mut(ptr::from_ref(self).addr() + offset as usize)
    }

    #[inline]
    pub(crate) fn flags(&self) -> u8 {
        self.flags.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn has_flag(&self, flag: u8) -> bool {
        self.flags() & flag != 0
    }

    #[inline]
    pub(crate) fn set_flag(&self, flag: u8) {
        if !self.has_flag(flag) {
            self.flags.fetch_or(flag, Ordering::Relaxed);
        }
    }

    /// Toggles a flag of a writable object, which is cheaper than [`Header::set_flag`].
    #[inline]
    pub(crate) fn flip_flag(&self, flag: u8) {
        self.flags.store(self.flags.load(Ordering::Relaxed) ^ flag, Ordering::Relaxed);
    }
}

/// Allocates an object with a refcount of one. The caller fills it in before it allocates again, since allocating may
/// run the cycle collector.
#[inline(always)]
pub(crate) fn allocate(type_id: TypeId, words: usize) -> *mut Header {
    if words > MAX_BLOCK_WORDS {
        return allocate_large(type_id, words);
    }
    let words = words.max(MIN_BLOCK_WORDS);
    let list = &context().free[words];
    if list.get().is_null() {
        refill(words);
    }
    let block = list.get();
    // SAFETY: the list is not empty, and each of its blocks holds a header and a link.
    unsafe {
        list.set(block.add(1).cast::<*mut Header>().read());
        block.cast::<u64>().write(layout::header(type_id, words) | u64::from(sync::refcount_bias()));
    }
    block
}

/// Makes sure that the free list for `words` is not empty.
#[cold]
pub(crate) fn refill(words: usize) {
    if layout::VISIBLE_OBJECTS {
        let block = allocate_large(TypeId::FREE, words);
        // SAFETY: a block has room for a link. Whoever asked takes it at once.
        unsafe { block.add(1).cast::<*mut Header>().write(ptr::null_mut()) };
        return context().free[words].set(block);
    }
    sync::assert_locked();
    collect_if_due();
    if sync::has_shared_lock() {
        sync::common_heap().lend(words);
    }
    if !context().free[words].get().is_null() {
        return;
    }
    shortage::top_up();
    growth::note_unless_reported(growth::note_growth, PAGE.size());
    // SAFETY: a page is not empty. Zeroes make every header read as a free block.
    let start = unsafe { alloc::alloc_zeroed(PAGE) };
    if start.is_null() {
        out_of_memory();
    }
    start.expose_provenance();
    let page = Page { start: start.cast(), block_words: words };
    page.link_free_blocks();
    HEAP.with(|heap| heap.borrow_mut().pages.push(page));
}

fn large_layout(words: usize) -> Layout {
    Layout::array::<u64>(words + size_of::<Large>() / WORD).unwrap_or_else(|_| out_of_memory())
}

fn allocate_large(type_id: TypeId, words: usize) -> *mut Header {
    sync::assert_locked();
    collect_if_due();
    growth::note_unless_reported(growth::note_growth, words * WORD);
    // SAFETY: the layout has room for the prefix and the object, and both are written here.
    unsafe {
        let prefix = alloc::alloc(large_layout(words)).cast::<Large>();
        if prefix.is_null() {
            out_of_memory();
        }
        prefix.expose_provenance();
        let object = prefix.add(1).cast::<Header>();
        object.cast::<u64>().write(layout::header(type_id, 0) | u64::from(sync::refcount_bias()));
        HEAP.with(|heap| {
            let large = &mut heap.borrow_mut().large;
            prefix.write(Large { words, index: large.len() });
            large.push(object);
        });
        object
    }
}

/// Frees the memory of an object.
///
/// # Safety
/// Nothing refers to the object, and its contents have been released.
#[inline(always)]
unsafe fn deallocate(object: *mut Header) {
    // SAFETY: the caller hands the object over, and a block has room for the link.
    unsafe {
        let words = usize::from((*object).words.get());
        if words == 0 {
            return deallocate_large(object);
        }
        let list = context().free.get_unchecked(words);
        (*object).type_id.set(TypeId::FREE);
        object.add(1).cast::<*mut Header>().write(list.replace(object));
    }
}

/// # Safety
/// The contract of [`deallocate`] applies, and the object is from [`allocate_large`].
#[inline(never)]
unsafe fn deallocate_large(object: *mut Header) {
    // SAFETY: every object in `large` has a prefix, which records its layout and its place.
    unsafe {
        let prefix = object.cast::<Large>().sub(1);
        let Large { words, index } = prefix.read();
        HEAP.with(|heap| {
            let large = &mut heap.borrow_mut().large;
            large.swap_remove(index);
            if let Some(moved) = large.get(index) {
                (*moved.cast::<Large>().sub(1)).index = index;
            }
        });
        growth::note_unless_reported(growth::note_shrinkage, words * WORD);
        alloc::dealloc(prefix.cast(), large_layout(words));
    }
}

/// How many objects are allocated on this thread.
pub fn live_objects() -> usize {
    HEAP.with(|heap| heap.borrow().objects().count())
}
