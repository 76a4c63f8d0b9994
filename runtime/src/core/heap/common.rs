//! How the heap passes between threads: see [`crate::core::sync`].
//!
//! The thread with the exclusive lock has the whole heap. A thread with the shared lock starts with none of it. It
//! allocates from new pages, which join the common heap when it publishes its objects.

use std::ptr;

use catnipc_abi::layout::{MAX_BLOCK_WORDS, THREAD_LOCAL, TypeId};

use super::{HEAP, Header, Heap, Large, PAGE_WORDS, Page, WORD, growth};
use crate::Value;
use crate::core::context::context;

/// Free blocks are lent to threads with the shared lock once they have returned this many pages' worth of one size.
/// Lending sooner would put blocks that one thread keeps writing in the cache lines of objects that the others read.
const SPARE_PAGES: usize = 8;
const FEWEST_LENT: usize = 16;
const MOST_LENT: usize = 512;

/// The heap, while no thread has the exclusive lock.
pub(crate) struct Common {
    heap: Heap,
    free: [*mut Header; MAX_BLOCK_WORDS + 1],
    /// How many free blocks of each size threads have returned, and not been lent again.
    spare: [usize; MAX_BLOCK_WORDS + 1],
    allowance: isize,
    /// Shared objects whose last reference was dropped under the shared lock, where they cannot be freed.
    orphans: Vec<*mut Header>,
}

impl Default for Common {
    fn default() -> Common {
        Common { heap: Heap::EMPTY, free: [ptr::null_mut(); _], spare: [0; _], allowance: 0, orphans: Vec::new() }
    }
}

/// Takes the thread's heap, and leaves it an empty one.
#[inline]
fn take_thread_heap() -> Heap {
    context().free.iter().for_each(|list| list.set(ptr::null_mut()));
    HEAP.with(|heap| heap.replace(Heap::EMPTY))
}

impl Common {
    /// Takes the heap from the running thread, which is releasing the exclusive lock.
    #[inline]
    pub fn put_back(&mut self) {
        self.free.iter_mut().zip(&context().free).for_each(|(head, list)| *head = list.get());
        (_, self.allowance) = growth::hand_over();
        // The heap that it replaces is empty, and owns no memory.
        std::mem::forget(std::mem::replace(&mut self.heap, take_thread_heap()));
    }

    /// Hands the heap to the running thread, which has just taken the exclusive lock. Returns the orphans, for it to
    /// drop.
    #[inline]
    pub fn take_over(&mut self, has_sections: bool) -> Vec<Value> {
        context().free.iter().zip(&self.free).for_each(|(list, &head)| list.set(head));
        growth::allow(self.allowance);
        self.heap.may_have_lent = has_sections;
        // The thread's heap is empty, since it has published what it had.
        HEAP.with(|heap| std::mem::swap(&mut *heap.borrow_mut(), &mut self.heap));
        if self.orphans.is_empty() {
            return Vec::new();
        }
        // SAFETY: an orphan has not been freed, since no thread has had the exclusive lock since it became one.
        self.orphans.drain(..).map(|orphan| Value::retaining(unsafe { &*orphan })).collect()
    }

    pub fn receive_orphans(&mut self, orphans: Vec<*mut Header>) {
        self.orphans.extend(orphans);
    }

    /// Publishes the running thread's thread-local objects, which are shared from then on.
    pub fn receive_thread_local(&mut self) {
        let Heap { pages, large, lent, .. } = take_thread_heap();
        growth::note_shrinkage(lent.iter().map(|&(_, words)| words * WORD).sum());
        lent.into_iter().rev().for_each(|(block, words)| self.receive_block(block, words));
        for page in pages.into_iter().filter_map(Page::unless_empty) {
            page.blocks().rev().for_each(|block| self.receive_block(block, page.block_words));
            self.heap.pages.push(page);
        }
        for object in large {
            // SAFETY: a large object has a prefix, and no other thread can reach this one.
            let prefix = unsafe {
                (*object).refcount.set((*object).refcount.get() - THREAD_LOCAL);
                &mut *object.cast::<Large>().sub(1)
            };
            prefix.index = self.heap.large.len();
            self.heap.large.push(object);
        }
        let (allocated, _) = growth::hand_over();
        self.allowance = self.allowance.saturating_sub(allocated);
    }

    fn receive_block(&mut self, block: *mut Header, words: usize) {
        // SAFETY: no other thread can reach the block. It starts with a header, and has room for a link if it is free.
        unsafe {
            if (*block).type_id.get() == TypeId::FREE {
                block.add(1).cast::<*mut Header>().write(std::mem::replace(&mut self.free[words], block));
                self.spare[words] += 1;
            } else {
                (*block).refcount.set((*block).refcount.get() - THREAD_LOCAL);
            }
        }
    }

    /// Moves free blocks of the common heap to the running thread's free list, if there are many to spare.
    pub(super) fn lend(&mut self, words: usize) {
        if self.spare[words] < SPARE_PAGES * PAGE_WORDS / words {
            return;
        }
        let list = &context().free[words];
        HEAP.with(|heap| {
            let lent = &mut heap.borrow_mut().lent;
            for _ in 0..lent.len().clamp(FEWEST_LENT, MOST_LENT) {
                let block = self.free[words];
                if block.is_null() {
                    return self.spare[words] = 0;
                }
                // SAFETY: a block on a free list holds a link.
                self.free[words] = unsafe { block.add(1).cast::<*mut Header>().replace(list.replace(block)) };
                self.spare[words] = self.spare[words].saturating_sub(1);
                lent.push((block, words));
                growth::note_growth(words * WORD);
            }
        });
    }
}

/// Lets the collector free empty pages again. The caller has the exclusive lock, and no thread has lent blocks.
pub(crate) fn allow_sweeping() {
    HEAP.with(|heap| heap.borrow_mut().may_have_lent = false);
}
