//! Tells the runtime of each store to a list or a dict for which it remembers the check of an annotation.
//!
//! Whatever writes a boxed item or a dict's value inline must come here first, or a later check would miss it.

use catnipc_abi::layout::{TypeId, flag, offset};
use catnipc_compiler::ssa::Storage;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::types::dict::direct;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::emitter::Emitter;
use super::symbols::Routine;

/// A longer list is tested by the runtime, which remembers the answer.
const LONGEST_TESTED_INLINE: i64 = 64;

impl Emitter<'_> {
    pub(super) fn note_list_store(&mut self, list: Value, item: Value) {
        self.note_store(list, offset::FLAGS, item);
    }

    pub(super) fn note_dict_store(&mut self, dict: Value, value: Value) {
        self.note_store(dict, direct::offset::MARK, value);
    }

    fn note_store(&mut self, container: Value, mark: i32, item: Value) {
        if !self.symbols.checks_items {
            return;
        }
        let (watched, done, address) = (self.cold_block(), self.next_block(), self.address(container));
        let mark = self.load(I8, address, mark);
        let is_watched = self.ins().band_imm_u(mark, i64::from(flag::WATCHED));
        self.ins().brif(is_watched, watched, &[], done, &[]);
        self.switch_to_block(watched);
        self.call(Routine::PreserveAll(Operation::NoteStore), &[container, item]);
        self.jump(done, &[]);
        self.switch_to_block(done);
    }

    /// Branches to `elsewhere` unless `value` is a list of boxed items that all have this type id.
    pub(super) fn require_items_of(&mut self, value: Value, type_id: TypeId, elsewhere: Block) {
        let list = self.require_type_id(value, TypeId::LIST_ANY, TypeId::LIST_ANY, elsewhere);
        let (length, data) = (self.load(I64, list, offset::LIST_LEN), self.load(I64, list, offset::LIST_DATA));
        let (long, done) = (self.cold_block(), self.next_block());
        self.require(length, IntCC::UnsignedLessThanOrEqual, LONGEST_TESTED_INLINE, long);
        self.count_down(length, |e, index| {
            let item = e.load_item(Storage::Boxed, data, index);
            e.require_type_id(item, type_id, type_id, elsewhere);
        });
        self.jump(done, &[]);
        self.switch_to_block(long);
        let type_id = self.word(type_id.as_u16().into());
        let holds = self.call_preserving(Operation::AllHaveTypeId, &[value, type_id]);
        self.branch_unless(holds, elsewhere);
        self.jump(done, &[]);
        self.switch_to_block(done);
    }
}
