//! How the heap passes between threads: see [`crate::core::sync`].
//!
//! The writer has all of it, as its own. A reader starts with none, and allocates from pages that it
//! hands in when it publishes its objects.

use std::ptr;

use catnipc_abi::layout::{MAX_BLOCK_WORDS, THREAD_LOCAL, TypeId};

use super::{ALLOWANCE, FIRST_COLLECTION_BYTES, HEAP, Header, Heap, Large, PAGE, PAGE_WORDS, Page, WORD};
use crate::Value;
use crate::core::context::context;

/// Free cells are lent to readers once they have handed in this many pages' worth of one size. Lending sooner
/// would put cells that one thread keeps writing in the cache lines of objects that the others read.
const SPARE_PAGES: usize = 8;
const FEWEST_LENT: usize = 16;
const MOST_LENT: usize = 512;

/// The heap, while no writer has it.
pub(crate) struct Common {
    heap: Heap,
    free: [*mut Header; MAX_BLOCK_WORDS + 1],
    /// How many free cells of each size readers have handed in, and not been lent again.
    spare: [usize; MAX_BLOCK_WORDS + 1],
    allowance: isize,
    /// Objects whose last reference a reader has dropped.
    orphans: Vec<*mut Header>,
}

impl Default for Common {
    fn default() -> Common {
        Common { heap: Heap::EMPTY, free: [ptr::null_mut(); _], spare: [0; _], allowance: 0, orphans: Vec::new() }
    }
}

/// Takes the thread's heap, and leaves it an empty one.
fn take_own() -> Heap {
    context().free.iter().for_each(|list| list.set(ptr::null_mut()));
    ALLOWANCE.set(FIRST_COLLECTION_BYTES as isize);
    HEAP.with(|heap| heap.replace(Heap::EMPTY))
}

impl Common {
    /// As the writer's turn ends.
    pub fn put_back(&mut self) {
        self.free = context().free.each_ref().map(|list| list.get());
        self.allowance = ALLOWANCE.get();
        self.heap = take_own();
    }

    /// As the writer's turn starts. Gives what readers have left for it to drop.
    pub fn take_over(&mut self, has_readers: bool) -> Vec<Value> {
        context().free.iter().zip(self.free).for_each(|(list, head)| list.set(head));
        ALLOWANCE.set(self.allowance);
        self.heap.may_have_lent = has_readers;
        HEAP.with(|heap| heap.replace(std::mem::replace(&mut self.heap, Heap::EMPTY)));
        // SAFETY: an orphan has not been freed, since only a writer could have done it.
        self.orphans.drain(..).map(|orphan| Value::retaining(unsafe { &*orphan })).collect()
    }

    pub fn receive_orphans(&mut self, orphans: Vec<*mut Header>) {
        self.orphans.extend(orphans);
    }

    /// Makes shared all that this thread has allocated as a reader.
    pub fn receive_private(&mut self) {
        let Heap { pages, large, lent, .. } = take_own();
        lent.into_iter().rev().for_each(|(cell, words)| self.receive_cell(cell, words));
        for page in pages.into_iter().filter_map(Page::unless_empty) {
            page.cells().rev().for_each(|cell| self.receive_cell(cell, page.block_words));
            self.allowance = self.allowance.saturating_sub_unsigned(PAGE.size());
            self.heap.pages.push(page);
        }
        for object in large {
            // SAFETY: a large object has a prefix, and this one is the thread's own.
            let prefix = unsafe {
                (*object).count.set((*object).count.get() - THREAD_LOCAL);
                &mut *object.cast::<Large>().sub(1)
            };
            prefix.index = self.heap.large.len();
            self.allowance = self.allowance.saturating_sub_unsigned(prefix.words * WORD);
            self.heap.large.push(object);
        }
    }

    fn receive_cell(&mut self, cell: *mut Header, words: usize) {
        // SAFETY: the cell is the thread's own. It starts with a header, and has room for a link if it is free.
        unsafe {
            if (*cell).type_id.get() == TypeId::FREE {
                cell.add(1).cast::<*mut Header>().write(std::mem::replace(&mut self.free[words], cell));
                self.spare[words] += 1;
            } else {
                (*cell).count.set((*cell).count.get() - THREAD_LOCAL);
            }
        }
    }

    /// Puts free cells on a reader's list, if there are many to spare.
    pub(super) fn lend(&mut self, words: usize) {
        if self.spare[words] < SPARE_PAGES * PAGE_WORDS / words {
            return;
        }
        let list = &context().free[words];
        HEAP.with(|heap| {
            let lent = &mut heap.borrow_mut().lent;
            for _ in 0..lent.len().clamp(FEWEST_LENT, MOST_LENT) {
                let cell = self.free[words];
                if cell.is_null() {
                    return self.spare[words] = 0;
                }
                // SAFETY: a cell on a free list holds a link.
                self.free[words] = unsafe { cell.add(1).cast::<*mut Header>().replace(list.replace(cell)) };
                self.spare[words] = self.spare[words].saturating_sub(1);
                lent.push((cell, words));
                super::note_growth(words * WORD);
            }
        });
    }
}

/// For the writer, once no reader is left that could have been lent cells.
pub(crate) fn allow_sweeping() {
    HEAP.with(|heap| heap.borrow_mut().may_have_lent = false);
}
