//! Frees a number, a small string, tuple, closure, instance or list in a few registers, with what dies with it. The
//! runtime frees the rest.

use catnipc_abi::layout::{LIST_WORDS, TypeId, flag, offset};
use catnipc_compiler::ssa::Storage;
use catnipc_runtime::core::context::Context;
use catnipc_runtime::operations::Operation;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::emitter::{Emitter, WORD};
use super::symbols::Routine;

/// How deep it goes. The runtime takes over from there, which needs bounded stack.
pub(super) const LEVELS: u64 = 32;

impl Emitter<'_> {
    /// Frees the object of `value`, which has no reference left.
    pub(super) fn free(&mut self, value: Value, levels: Value) {
        let [other, recycle, done] = [(); 3].map(|()| self.create_block());
        let (general, scan) = (self.create_block(), self.join(I64));
        self.append_block_param(scan, I64);
        let object = self.address(value);
        let (words, type_id) = (self.load_unsigned(I8, object, offset::WORDS), self.type_id_at(object));
        self.branch_unless(words, general);
        self.branch_unless(levels, general);
        if self.symbols.meets_python {
            let flags = self.load(I8, object, offset::FLAGS);
            let has_twin = self.ins().band_imm_u(flags, i64::from(flag::TWINNED));
            self.branch_if(has_twin, general);
        }
        self.require(type_id, IntCC::UnsignedGreaterThanOrEqual, TypeId::TUPLE.as_u16().into(), other);
        let is_closure = self.is_between(type_id, TypeId::CLOSURE, TypeId::CLOSURE);
        let [captures, fields] = [offset::CLOSURE_CAPTURES, offset::FIELDS].map(|first| self.word(first as u64));
        let first = self.ins().select(is_closure, captures, fields);
        let slots = [self.ins().iadd(object, first), self.item_address(Storage::Boxed, object, words)];
        self.jump(scan, &slots);

        self.switch_to_block(other);
        let is_scalar = self.create_block();
        self.require(type_id, IntCC::UnsignedGreaterThan, TypeId::LAST_SCALAR.as_u16().into(), is_scalar);
        self.require(type_id, IntCC::NotEqual, TypeId::COMPLEX.as_u16().into(), recycle);
        self.require(type_id, IntCC::UnsignedLessThanOrEqual, TypeId::LIST_ANY.as_u16().into(), general);
        let items = self.require_inline_items(object, words, general);
        self.require(type_id, IntCC::Equal, TypeId::LIST_ANY.as_u16().into(), recycle);
        let length = self.load(I64, object, offset::LIST_LEN);
        let end = self.item_address(Storage::Boxed, items, length);
        self.jump(scan, &[items, end]);

        self.release_each(scan, levels, recycle);

        self.switch_to_block(is_scalar);
        let flags = self.load(I8, object, offset::FLAGS);
        self.ins().brif(flags, general, &[], recycle, &[]);

        self.switch_to_block(recycle);
        self.recycle(object);
        self.jump(done, &[]);

        self.switch_to_block(general);
        self.call(Routine::PreserveAll(Operation::Destroy), &[value]);
        self.jump(done, &[]);
        self.switch_to_block(done);
    }

    /// The address of the items of a list. It branches to `elsewhere` unless they are in its own block.
    fn require_inline_items(&mut self, list: Value, words: Value, elsewhere: Block) -> Value {
        self.require(words, IntCC::UnsignedGreaterThan, LIST_WORDS as i64, elsewhere);
        let (data, room) =
            (self.load(I64, list, offset::LIST_DATA), self.ins().iadd_imm_u(list, i64::from(offset::LIST_ROOM)));
        let is_apart = self.ins().icmp(IntCC::NotEqual, data, room);
        self.branch_if(is_apart, elsewhere);
        room
    }

    /// Fills `scan`, which releases the values between the two addresses that it takes, and then goes to `done`.
    fn release_each(&mut self, scan: Block, levels: Value, done: Block) {
        self.switch_to_block(scan);
        let (&[place, end], next) = (&self.params()[..], self.create_block()) else { unreachable!("it takes two") };
        self.require_below(place, end, done);
        let held = self.load(I64, place, 0);
        let is_dead = self.decrement(held, next);
        self.branch_unless(is_dead, next);
        let levels = self.ins().iadd_imm_s(levels, -1);
        self.call(Routine::FreeWithin, &[held, levels]);
        self.jump(next, &[]);
        self.switch_to_block(next);
        let place = self.ins().iadd_imm_u(place, i64::from(WORD));
        self.jump(scan, &[place, end]);
    }

    /// Puts a block on its free list.
    fn recycle(&mut self, object: Value) {
        let (context, words) = (self.context(), self.load_unsigned(I8, object, offset::WORDS));
        let list = self.item_address(Storage::Boxed, context, words);
        let (next, is_free) =
            (self.load(I64, list, Context::FREE), self.ins().iconst(I16, i64::from(TypeId::FREE.as_u16())));
        self.store(is_free, object, offset::TYPE_ID);
        self.store(next, object, offset::NEXT_FREE);
        self.store(object, list, Context::FREE);
    }
}
