//! The keys and values of dicts and sets.

use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::word;
use catnipc_compiler::ssa::{Inst, Storage, Table};
use catnipc_runtime::core::repr::keys::Keys;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::types::dict::direct::offset;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::body::Body;
use super::emitter::{Emitter, WORD};

impl Body<'_, '_> {
    /// See [`catnipc_compiler::ssa::Machine::PutEntry`].
    pub(super) fn put_entry(&mut self, inst: &Inst, args: &[Value]) {
        let (absent, done) = (self.e.next_block(), self.e.next_block());
        self.e.branch_unless(args[1], absent);
        self.e.note_dict_store(args[0], args[2]);
        self.e.replace(args[2], args[1], 0);
        self.e.jump(done, &[]);
        self.e.switch_to_block(absent);
        self.runtime(inst, Operation::InsertAbsent, Immediate::None, &[args[0], args[3], args[2]]);
        self.e.jump(done, &[]);
        self.e.switch_to_block(done);
    }
}

impl Emitter<'_> {
    /// The address of the value of a dict under the constant key of that number. It branches to `elsewhere` unless the
    /// dict is a record that has the key.
    pub(super) fn locate_in_record(&mut self, keys: Value, values: Value, number: u8, elsewhere: Block) -> Value {
        let position = self.load_unsigned(I8, keys, Keys::POSITIONS + i32::from(number));
        self.branch_unless(position, elsewhere);
        let next = self.item_address(Storage::Boxed, values, position);
        self.ins().iadd_imm_s(next, -i64::from(WORD))
    }

    pub(super) fn load_entry_or(&mut self, place: Value, default: Value) -> Value {
        let (done, is_absent) = (self.join(I64), self.negation(place));
        self.branch_if_with(is_absent, done, &[default]);
        let found = self.load(I64, place, 0);
        let value = self.conclude(done, found);
        self.retain(value);
        value
    }

    /// The address of the first key of the dict at an address.
    pub(super) fn dict_keys(&mut self, dict: Value) -> Value {
        let (is_record, keys, entries) = (
            self.load(I8, dict, offset::IS_RECORD),
            self.load(I64, dict, offset::KEYS),
            self.load(I64, dict, offset::WORDS),
        );
        let (shared, own) =
            (self.load(I64, keys, Keys::ADDRESS), self.ins().iadd_imm_u(entries, i64::from(offset::KEY)));
        self.ins().select(is_record, shared, own)
    }

    pub(super) fn dict_stride(&mut self, dict: Value) -> Value {
        let (is_record, [word, entry]) =
            (self.load(I8, dict, offset::IS_RECORD), [WORD, offset::ENTRY_BYTES].map(|bytes| self.word(bytes as u64)));
        self.ins().select(is_record, word, entry)
    }

    /// See [`catnipc_compiler::ssa::Machine::SkipGaps`].
    pub(super) fn skip_gaps(&mut self, table: Table, args: &[Value]) -> Value {
        let &[container, start, keys, stride, end] = args else { unreachable!("the verifier counts operands") };
        let (search, done) = (self.join(I64), self.join(I64));
        let position = self.conclude(search, start);
        let is_past = self.ins().icmp(IntCC::SignedGreaterThanOrEqual, position, end);
        self.branch_if_with(is_past, done, &[position]);
        let distance = self.ins().imul(position, stride);
        let address = self.ins().iadd(keys, distance);
        let key = self.load(I64, address, 0);
        let (is_gap, gap) =
            (self.is_word(key, word::UNSET), if table == Table::Set { self.next_block() } else { self.cold_block() });
        self.ins().brif(is_gap, gap, &[], done, &[position.into()]);
        self.switch_to_block(gap);
        if table == Table::Set {
            let next = self.ins().iadd_imm_u(position, 1);
            self.jump(search, &[next]);
        } else {
            // The runtime knows where a dict that is used as a queue now starts.
            let next = self.call_preserving(Operation::SkipGaps, &[container, position]);
            self.jump(done, &[next]);
        }
        self.switch_to_block(done);
        self.block_params(done)[0]
    }
}
