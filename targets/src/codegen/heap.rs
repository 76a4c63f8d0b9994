//! Reference counting and allocation. Only in a program that uses threads do they test whether an object is shared: see
//! [`catnipc_runtime::core::sync`].

use catnipc_abi::layout::{self, MIN_BLOCK_WORDS, TypeId, offset, tag, word};
use catnipc_runtime::core::context::Context;
use catnipc_runtime::core::sync::DeferredRefcount;
use catnipc_runtime::operations::Operation;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I16, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::emitter::{Emitter, WORD};
use super::symbols::Routine;

impl Emitter<'_> {
    /// Returns the refcount bias: the stored count of a writable object that has no reference.
    pub(super) fn refcount_bias(&mut self) -> Value {
        if self.symbols.has_threads {
            self.load_context(I32, Context::REFCOUNT_BIAS)
        } else {
            self.ins().iconst(I32, 0)
        }
    }

    /// Loads the reference count of a value's object. It branches to `elsewhere`, if there is one, for an object that
    /// is not writable.
    fn load_refcount(&mut self, value: Value, elsewhere: Option<Block>) -> Value {
        let address = self.address(value);
        let count = self.load(I32, address, offset::REFCOUNT);
        if let Some(elsewhere) = elsewhere {
            let bias = self.refcount_bias();
            let is_shared = self.ins().icmp(IntCC::UnsignedLessThan, count, bias);
            self.branch_if(is_shared, elsewhere);
        }
        count
    }

    /// Branches to `elsewhere` unless the thread may change the object of a heap value.
    pub(super) fn require_writable(&mut self, value: Value, elsewhere: Block) {
        if self.symbols.has_threads {
            self.load_refcount(value, Some(elsewhere));
        }
    }

    /// Adds `change` to the reference count of a value's object, and returns the new count if the object is writable.
    /// Otherwise, and for a value that is not on the heap, it continues at `elsewhere`.
    fn adjust_refcount(&mut self, value: Value, change: i64, elsewhere: Block) -> Value {
        self.require_heap(value, elsewhere);
        let shared = self.symbols.has_threads.then(|| self.cold_block());
        let count = self.load_refcount(value, shared);
        if let Some(shared) = shared {
            let own = self.next_block();
            self.jump(own, &[]);
            self.switch_to_block(shared);
            self.require(count, IntCC::UnsignedLessThan, layout::IMMORTAL.into(), elsewhere);
            let change = self.ins().iconst(I64, change);
            self.call(Routine::AdjustSharedRefcount, &[value, change]);
            self.jump(elsewhere, &[]);
            self.switch_to_block(own);
        }
        let (address, count) = (self.address(value), self.ins().iadd_imm_s(count, change));
        self.store(count, address, offset::REFCOUNT);
        count
    }

    /// Emits [`Routine::AdjustSharedRefcount`], which records a deferred refcount update. It calls the runtime only if
    /// another object has the slot of the table.
    pub(super) fn adjust_shared_refcount(&mut self, value: Value, change: Value) {
        let (taken, done) = (self.cold_block(), self.next_block());
        let (address, table) = (self.address(value), self.load_context(I64, Context::DEFERRED_REFCOUNTS));
        let distance = self.ins().band_imm_u(address, DeferredRefcount::MASK as i64);
        let slot = self.ins().iadd(table, distance);
        let (holder, pending) =
            (self.load(I64, slot, DeferredRefcount::OBJECT), self.load(I64, slot, DeferredRefcount::CHANGE));
        let (is_holder, none) = (self.ins().icmp(IntCC::Equal, holder, address), self.word(0));
        let of_another = self.ins().select(is_holder, none, pending);
        self.branch_if(of_another, taken);
        let pending = self.ins().iadd(pending, change);
        self.store(address, slot, DeferredRefcount::OBJECT);
        self.store(pending, slot, DeferredRefcount::CHANGE);
        self.jump(done, &[]);
        self.switch_to_block(taken);
        self.call(Routine::PreserveAll(Operation::AdjustSharedRefcount), &[value, change]);
        self.jump(done, &[]);
        self.switch_to_block(done);
    }

    pub(super) fn retain(&mut self, value: Value) {
        let done = self.next_block();
        self.adjust_refcount(value, 1, done);
        self.jump(done, &[]);
        self.switch_to_block(done);
    }

    pub(super) fn release(&mut self, value: Value) {
        let done = self.next_block();
        let is_dead = self.decrement(value, done);
        self.rarely(is_dead, done, |this| _ = this.call(Routine::Free, &[value]));
    }

    /// Drops a reference, and tells whether that was the last. It branches to `done` if the count is not the thread's.
    pub(super) fn decrement(&mut self, value: Value, done: Block) -> Value {
        let (count, bias) = (self.adjust_refcount(value, -1, done), self.refcount_bias());
        self.ins().icmp(IntCC::Equal, count, bias)
    }

    /// Stores an owned value, and releases the one that was there.
    pub(super) fn replace(&mut self, value: Value, address: Value, offset: i32) {
        let old = self.load(I64, address, offset);
        self.store(value, address, offset);
        self.release(old);
    }

    /// See [`catnipc_compiler::ssa::Machine::StoreNew`].
    pub(super) fn store_new(&mut self, type_id: TypeId, fields: &[Value], address: Value, offset: i32) {
        let (other, done, old) = (self.next_block(), self.next_block(), self.load(I64, address, offset));
        let block = self.require_unique(old, type_id, type_id, block_words(fields.len()), other);
        let offsets = || (0..).map(|at| offset::FIELDS + at * WORD).zip(fields);
        let replaced = Vec::from_iter(offsets().map(|(offset, _)| self.load(I64, block, offset)));
        offsets().for_each(|(offset, &field)| self.store(field, block, offset));
        replaced.into_iter().for_each(|value| self.release(value));
        self.jump(done, &[]);

        self.switch_to_block(other);
        let new = self.allocate(type_id, fields);
        self.replace(new, address, offset);
        self.jump(done, &[]);
        self.switch_to_block(done);
    }

    /// Returns the address of a block of `words` that has one reference, no flag, and a type id from `first` to `last`.
    /// It branches to `elsewhere` for any other value.
    pub(super) fn require_unique(
        &mut self,
        value: Value,
        first: TypeId,
        last: TypeId,
        words: usize,
        elsewhere: Block,
    ) -> Value {
        // Each load has the width of the latest store there, which the processor can then forward.
        let block = self.require_type_id(value, first, last, elsewhere);
        let (count, bias) = (self.load(I32, block, offset::REFCOUNT), self.refcount_bias());
        let references = self.ins().isub(count, bias);
        self.require(references, IntCC::Equal, 1, elsewhere);
        let size_and_flags = self.load_unsigned(I16, block, offset::WORDS);
        self.require(size_and_flags, IntCC::Equal, words as i64, elsewhere);
        block
    }

    /// The address of a new block, of which only the header is written.
    pub(super) fn allocate_block(&mut self, type_id: TypeId, words: usize) -> Value {
        let list = Context::FREE + words as i32 * WORD;
        let first_free = |this: &mut Self, empty| {
            let block = this.load_context(I64, list);
            this.branch_unless(block, empty);
            block
        };
        let block = self.usually(I64, first_free, |this| {
            let words = this.word(words as u64);
            this.call_preserving(Operation::Refill, &[words]);
            this.load_context(I64, list)
        });
        let next = self.load(I64, block, offset::NEXT_FREE);
        self.store_context(next, list);
        let mut header = self.word(layout::header(type_id, words));
        if self.symbols.has_threads {
            let bias = self.load_context(I64, Context::REFCOUNT_BIAS);
            header = self.ins().bor(header, bias);
        }
        self.store(header, block, 0);
        block
    }

    /// The value of the object at an address.
    pub(super) fn value_at(&mut self, address: Value) -> Value {
        let shifted = self.box_small(address);
        self.ins().bor_imm_u(shifted, i64::from(tag::HEAP))
    }

    /// A new object of `type_id`, with `contents` after its header. It must fit a block.
    pub(super) fn allocate(&mut self, type_id: TypeId, contents: &[Value]) -> Value {
        let words = block_words(contents.len());
        let (block, filler) = (self.allocate_block(type_id, words), self.word(word::NONE));
        for (at, &value) in (1..words).zip(contents.iter().chain(&[filler])) {
            self.store(value, block, at as i32 * WORD);
        }
        self.value_at(block)
    }
}

/// The size of the block for that many words after the header.
fn block_words(contents: usize) -> usize {
    (1 + contents).max(MIN_BLOCK_WORDS)
}
