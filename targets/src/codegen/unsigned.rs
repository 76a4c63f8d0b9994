//! The boxes of unsigned integers of 64 bits. Half of a hash's values are wide and half are big, so nothing here
//! branches on which.

use catnipc_abi::layout::{self, TypeId, flag, offset};
use catnipc_compiler::ssa::Repr;
use catnipc_runtime::operations::Operation;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::emitter::Emitter;

const _: () = assert!(TypeId::BIG_INT.distance_from(TypeId::WIDE_INT) == 1);

impl Emitter<'_> {
    /// The type id of the box for these bits.
    fn type_id_for(&mut self, bits: Value) -> Value {
        let top = self.ins().ushr_imm_u(bits, 63);
        self.ins().iadd_imm_u(top, i64::from(TypeId::WIDE_INT.as_u16()))
    }

    /// [`Operation::BoxUnsigned`]
    pub(super) fn box_unsigned(&mut self, bits: Value) -> Value {
        let (done, small, high) =
            (self.join(I64), self.box_small(bits), self.ins().ushr_imm_u(bits, 63 - i64::from(layout::TAG_BITS)));
        let is_small = self.negation(high);
        self.branch_if_with(is_small, done, &[small]);
        let tail = layout::UNSIGNED_TAIL.map(|word| self.word(word));
        let boxed = self.allocate(TypeId::WIDE_INT, &[bits, tail[0], tail[1]]);
        let (object, type_id) = (self.address(boxed), self.type_id_for(bits));
        let type_id = self.ins().ireduce(I16, type_id);
        self.store(type_id, object, offset::TYPE_ID);
        self.conclude(done, boxed)
    }

    /// See [`catnipc_compiler::ssa::Machine::StoreUnsigned`].
    pub(super) fn store_unsigned(&mut self, bits: Value, address: Value, offset: i32) {
        let (other, done, old) = (self.next_block(), self.next_block(), self.load(I64, address, offset));
        let high = self.ins().ushr_imm_u(bits, 63 - i64::from(layout::TAG_BITS));
        self.branch_unless(high, other);
        let object =
            self.require_unique(old, TypeId::WIDE_INT, TypeId::BIG_INT, 2 + layout::UNSIGNED_TAIL.len(), other);
        let type_id = self.type_id_for(bits);
        let type_id = self.ins().ireduce(I16, type_id);
        self.store(type_id, object, offset::TYPE_ID);
        self.store(bits, object, offset::WIDE_INT);
        self.jump(done, &[]);
        self.switch_to_block(other);
        let new = self.box_unsigned(bits);
        self.replace(new, address, offset);
        self.jump(done, &[]);
        self.switch_to_block(done);
    }

    /// The address of the integer on the heap that a value is. It branches to `elsewhere` unless that has one word.
    fn require_one_word(&mut self, value: Value, elsewhere: Block) -> Value {
        let object = self.require_type_id(value, TypeId::WIDE_INT, TypeId::BIG_INT, elsewhere);
        let flags = self.load(I8, object, offset::FLAGS);
        let is_long = self.ins().band_imm_u(flags, i64::from(flag::LONG));
        self.branch_if(is_long, elsewhere);
        object
    }

    /// See [`catnipc_compiler::ssa::Machine::UnboxUnsigned`].
    pub(super) fn unbox_unsigned(&mut self, value: Value, elsewhere: Block) -> Value {
        let (done, on_heap) = (self.join(I64), self.next_block());
        let small = self.unbox_immediate(Repr::Int, value, on_heap);
        self.require(small, IntCC::SignedGreaterThanOrEqual, 0, elsewhere);
        self.jump(done, &[small]);
        self.switch_to_block(on_heap);
        let object = self.require_one_word(value, elsewhere);
        let (bits, own) = (self.load(I64, object, offset::WIDE_INT), self.type_id_at(object));
        let wanted = self.type_id_for(bits);
        let wanted = self.ins().ireduce(I32, wanted);
        let is_negative = self.ins().icmp(IntCC::NotEqual, own, wanted);
        self.branch_if(is_negative, elsewhere);
        self.conclude(done, bits)
    }

    /// See [`catnipc_compiler::ssa::Machine::LowBits`].
    pub(super) fn low_bits(&mut self, value: Value) -> Value {
        let (done, is_small, small) = (self.join(I64), self.is_small_int(value), self.unbox_known(Repr::Int, value));
        self.branch_if_with(is_small, done, &[small]);
        let if_one_word = |e: &mut Self, long| {
            let object = e.require_one_word(value, long);
            e.load(I64, object, offset::WIDE_INT)
        };
        let bits = self.usually(I64, if_one_word, |e| e.call_preserving(Operation::LowBits, &[value]));
        self.conclude(done, bits)
    }
}
