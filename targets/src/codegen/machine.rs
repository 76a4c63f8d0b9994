//! The code of each [`Machine`] operation.

use catnipc_abi::layout::{TypeId, flag, offset, tag};
use catnipc_abi::value_type::Type;
use catnipc_compiler::ssa::{Fact, FunctionId, Inst, Machine, Repr, Slot, Storage, Table};
use catnipc_runtime::core::context::Context;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::types::dict::direct as dict;
use catnipc_runtime::types::set::direct as set;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I8, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::body::Body;
use super::deopt::frame_state_slot;
use super::emitter::{Emitter, WORD};
use super::symbols::{Routine, machine_type};

fn slot_offset(slot: Slot) -> i32 {
    match slot {
        Slot::Field { index, .. } => offset::FIELDS + i32::from(index) * WORD,
        Slot::Capture { index, .. } => offset::CLOSURE_CAPTURES + i32::from(index) * WORD,
        Slot::ListLength => offset::LIST_LEN,
        Slot::ListData => offset::LIST_DATA,
        Slot::TupleLength => offset::TUPLE_LEN,
        Slot::StrLength => offset::STR_CHARS,
        Slot::StrBytes => offset::STR_BYTES,
        Slot::TableLength(Table::Dict) => dict::offset::LEN,
        Slot::TableLength(Table::Set) => set::offset::LEN,
        Slot::TableEnd(Table::Dict) => dict::offset::END,
        Slot::TableEnd(Table::Set) => set::offset::END,
        Slot::TableKeys(Table::Set) => set::offset::SLOTS,
        Slot::TableKeys(Table::Dict) | Slot::DictValues => dict::offset::WORDS,
        Slot::RecordKeys => dict::offset::KEYS,
        Slot::DictStride => dict::offset::IS_RECORD,
    }
}

impl<'a> Body<'a, '_> {
    pub(super) fn machine(&mut self, inst: &'a Inst, machine: Machine, args: &[Value]) -> Option<Value> {
        use Machine as M;
        match machine {
            M::ExactInt(op) => return Some(self.binary(inst, Operation::Binary, op, inst.expects & Type::INT, args)),
            M::ExactIntInPlace(op) => {
                return Some(self.binary(inst, Operation::BinaryInPlace, op, inst.expects & Type::INT, args));
            }
            M::DeoptPoint(_) => {}
            M::Test(op) => return Some(self.comparison(inst, Operation::Test, op, args)),
            M::CallDirect(callee) => return Some(self.call_direct(inst, callee, args)),
            M::TryOsr(number) => self.try_osr(number, &inst.args, args),
            M::VectorLoop(number) => return Some(self.vector_loop(&self.func.vector_loops[number as usize], args)),
            M::PutEntry => self.put_entry(inst, args),
            M::CheckStack => self.poll(inst),
            M::CheckInterrupt => {
                let side_exit = self.side_exit(inst);
                self.e.check_interrupt(side_exit);
            }
            M::Release if self.is_compact => self.release_compactly(inst.args[0]),
            _ => {
                let side_exit = inst.side_exit.map(|_| self.side_exit(inst));
                return self.e.machine(machine, args, side_exit);
            }
        }
        None
    }

    /// Calls the runtime if the stack pointer is below the limit, which a pending interrupt raises.
    pub(super) fn poll(&mut self, inst: &Inst) {
        let (here, limit) = (self.e.ins().get_stack_pointer(I64), self.e.load_context(I64, Context::STACK_LIMIT));
        let (is_below, below, next) =
            (self.e.ins().icmp(IntCC::UnsignedLessThan, here, limit), self.e.cold_block(), self.e.next_block());
        self.e.ins().brif(is_below, below, &[], next, &[]);
        self.e.switch_to_block(below);
        let word = self.e.call_preserving(Operation::Poll, &[]);
        self.check_raised(inst, word);
        self.e.jump(next, &[]);
        self.e.switch_to_block(next);
    }
}

impl Emitter<'_> {
    /// Emits an operation that cannot raise.
    pub(super) fn machine(&mut self, machine: Machine, args: &[Value], side_exit: Option<Block>) -> Option<Value> {
        use Machine as M;
        let guard = || side_exit.expect("a guard has an exit");
        Some(match machine {
            M::Int(op) => self.int_op(op, args, side_exit),
            M::Float(op) => self.float_op(op, args),
            M::Compare(op) => self.compare(op, args[0], args[1]),

            M::IntToFloat => self.ins().fcvt_from_sint(F64, args[0]),
            M::FloatToInt => self.float_to_int(args[0], guard()),
            M::BoolToInt => self.ins().uextend(I64, args[0]),
            M::Unbox(repr) if side_exit.is_none() => self.unbox_known(repr, args[0]),
            M::Unbox(repr) => self.unbox(repr, args[0], guard()),
            M::NumberToFloat => self.number_to_float(args[0], guard()),
            M::IsSmallInt => self.is_small_int(args[0]),
            M::Mixed(op) => self.mixed(op, args, guard()),
            M::BoxMixed => self.box_mixed(args[0], args[1]),
            M::Both => self.ins().band(args[0], args[1]),
            M::Either => self.ins().bor(args[0], args[1]),
            M::Narrow(_) | M::ExpectRows(_) => args[0],
            M::HasClass => {
                let class = self.class_of(args[0]);
                self.has_bit(args[1], class)
            }
            M::UnboxUnsigned => self.unbox_unsigned(args[0], guard()),
            M::LoadByte => {
                let address = self.ins().iadd(args[1], args[2]);
                self.load_unsigned(I8, address, 0)
            }
            M::LocateConstant(number) => {
                let in_record = |e: &mut Self, other| e.locate_in_record(args[2], args[3], number, other);
                self.usually(I64, in_record, |e| e.call_preserving(Operation::Locate, &args[..2]))
            }
            M::LoadEntry | M::LoadKey => self.load(I64, args[1], 0),
            M::LoadEntryOr => self.load_entry_or(args[1], args[2]),
            M::SkipGaps(table) => self.skip_gaps(table, args),
            M::TextIs(text) => self.text_is(text, args),
            M::Select(_) => self.ins().select(args[0], args[1], args[2]),
            M::BoxSmall => self.box_small(args[0]),
            M::LowBits => self.low_bits(args[0]),
            M::CheckIndex => self.check_index(args[0], args[1], guard()),
            M::Load(slot) => self.load_slot(slot, args[0]),
            M::LoadItem(storage) => self.load_item(storage, args[1], args[2]),
            M::LoadTupleItem => {
                let tuple = self.address(args[0]);
                let address = self.item_address(Storage::Boxed, tuple, args[1]);
                self.load(I64, address, offset::TUPLE_ITEMS)
            }
            M::LoadCode => self.usually(
                I64,
                |e, other| e.code_at(args[0], args[1], other),
                |e| e.call_preserving(Operation::CodeAt, args),
            ),
            M::TextSize => self.text_size(args[0]),
            M::Character | M::CharacterOrEmpty => self.character(args[0]),
            M::SameText => self.same_text(args[0], args[1]),
            M::Pop(storage) => self.pop(storage, args[0], args[1]),
            M::NewTuple => self.new_tuple(args),
            M::NewList(storage) => self.new_list(storage, args),
            M::NewClosure(function) => self.new_closure(function, args),
            M::TakeResume => {
                let (number, zero) = (self.load_context(I64, Context::RESUME), self.word(0));
                self.store_context(zero, Context::RESUME);
                number
            }
            M::TakeFrameState { slot, repr, .. } => {
                self.load_context(machine_type(repr), frame_state_slot(slot.into()))
            }

            _ => {
                self.statement(machine, args, side_exit);
                return None;
            }
        })
    }

    /// Emits an operation that has no result.
    fn statement(&mut self, machine: Machine, args: &[Value], side_exit: Option<Block>) {
        match (machine, side_exit) {
            (Machine::Guard(true), Some(side_exit)) => self.branch_unless(args[0], side_exit),
            (Machine::Guard(false), Some(side_exit)) => self.branch_if(args[0], side_exit),
            (Machine::Require(fact), Some(side_exit)) => self.require_fact(fact, args[0], side_exit),
            (Machine::CheckBelow, Some(side_exit)) => _ = self.require_below(args[0], args[1], side_exit),
            (Machine::Store(slot), _) => {
                let object = self.address(args[0]);
                self.replace(args[1], object, slot_offset(slot));
            }
            (Machine::StoreNew(slot, type_id), _) => {
                let object = self.address(args[0]);
                self.store_new(type_id, &args[1..], object, slot_offset(slot));
            }
            (Machine::StoreUnsigned(slot), _) => {
                let object = self.address(args[0]);
                self.store_unsigned(args[1], object, slot_offset(slot));
            }
            (Machine::Overwrite(slot), _) => {
                let object = self.address(args[0]);
                self.store(args[1], object, slot_offset(slot));
            }
            (Machine::StoreItem(storage), _) => {
                self.store_item(storage, args[0], args[1], args[2], args[3]);
            }
            (Machine::StoreByte, _) => {
                let (address, byte) = (self.ins().iadd(args[1], args[2]), self.ins().ireduce(I8, args[3]));
                self.store(byte, address, 0);
            }
            (Machine::StoreEntry, _) => {
                self.note_dict_store(args[0], args[2]);
                self.replace(args[2], args[1], 0);
            }
            (Machine::Append(storage), _) => self.append(storage, args[0], args[1]),
            (Machine::Retain, _) => self.retain(args[0]),
            (Machine::Release, _) => self.release(args[0]),
            (Machine::Unexpected, _) => {}
            _ => unreachable!("{machine:?} is translated elsewhere"),
        }
    }

    pub(super) fn new_closure(&mut self, function: FunctionId, captures: &[Value]) -> Value {
        let entry = self.routine(Routine::Entry(function));
        let arity = self.symbols.program.tables.metadata.functions[function].direct_arity();
        let fixed =
            [self.ins().func_addr(I64, entry), self.word(u64::from(arity) << 32 | u64::from(function.as_u32()))];
        self.allocate(TypeId::CLOSURE, &[&fixed, captures].concat())
    }

    pub(super) fn new_tuple(&mut self, items: &[Value]) -> Value {
        let length = self.word(items.len() as u64);
        let length = self.box_small(length);
        self.allocate(TypeId::TUPLE, &[&[length], items].concat())
    }

    fn require_fact(&mut self, fact: Fact, value: Value, side_exit: Block) {
        let mut side_exit = side_exit;
        if let Fact::Numbers { .. } = fact {
            let (mix, test) = (self.cold_block(), self.next_block());
            self.jump(test, &[]);
            self.switch_to_block(mix);
            self.call(Routine::PreserveAll(Operation::MixList), &[value]);
            self.jump(std::mem::replace(&mut side_exit, mix), &[]);
            self.switch_to_block(test);
        }
        if self.symbols.meets_python && fact.is_of_list() {
            let reclaim = |this: &mut Self| _ = this.call(Routine::PreserveAll(Operation::Reclaim), &[value]);
            self.test_with_remedy(|this, failed| this.test_fact(fact, value, failed), reclaim, side_exit);
        } else {
            self.test_fact(fact, value, side_exit);
        }
    }

    /// Makes a `test`, which branches to its block if it fails. It then has one more chance, after the `remedy`.
    fn test_with_remedy(&mut self, test: impl Fn(&mut Self, Block), remedy: impl FnOnce(&mut Self), side_exit: Block) {
        let (failed, done) = (self.cold_block(), self.next_block());
        test(self, failed);
        self.jump(done, &[]);
        self.switch_to_block(failed);
        remedy(self);
        test(self, side_exit);
        self.jump(done, &[]);
        self.switch_to_block(done);
    }

    pub(super) fn test_fact(&mut self, fact: Fact, value: Value, side_exit: Block) {
        match fact {
            Fact::TypeId(type_id) => _ = self.require_type_id(value, type_id, type_id, side_exit),
            Fact::TypeIdAmong { first, mask } => {
                let span = (u32::BITS - mask.leading_zeros()) as u16;
                let instance = self.require_type_id(value, first, first.plus(span - 1), side_exit);
                if mask.count_ones() != u32::from(span) {
                    let (own, mask) = (self.type_id_at(instance), self.word(mask.into()));
                    let place = self.ins().iadd_imm_s(own, -i64::from(first.as_u16()));
                    let shifted = self.ins().ushr(mask, place);
                    let is_among = self.ins().band_imm_u(shifted, 1);
                    self.branch_unless(is_among, side_exit);
                }
            }
            Fact::List | Fact::UnforwardedList => {
                _ = self.require_type_id(value, TypeId::LIST_INT, TypeId::LIST_ANY, side_exit)
            }
            Fact::ListOf(storage) => {
                let (other, done) = (self.cold_block(), self.next_block());
                self.require_type_id(value, storage.type_id(), storage.type_id(), other);
                self.jump(done, &[]);
                self.switch_to_block(other);
                let list = self.require_type_id(value, TypeId::LIST_INT, TypeId::LIST_ANY, side_exit);
                let length = self.load(I64, list, offset::LIST_LEN);
                self.ins().brif(length, side_exit, &[], done, &[]);
                self.switch_to_block(done);
            }
            Fact::ListOfTypeId(type_id) => self.require_items_of(value, type_id, side_exit),
            Fact::Unfrozen => {
                let instance = self.address(value);
                let flags = self.load(I8, instance, offset::FLAGS);
                let is_frozen = self.ins().band_imm_u(flags, i64::from(flag::FROZEN));
                self.branch_if(is_frozen, side_exit);
            }
            Fact::Writable => {
                let (is_heap, done) = (self.is_heap(value), self.next_block());
                self.branch_unless(is_heap, done);
                self.require_writable(value, side_exit);
                self.jump(done, &[]);
                self.switch_to_block(done);
            }
            Fact::AllWritable => {
                let bias = self.refcount_bias();
                self.branch_if(bias, side_exit);
            }
            Fact::Outside(first, last) => self.refuse_type_id(value, first, last, side_exit),
            Fact::Numbers { takes_ints } => {
                let first = if takes_ints { TypeId::LIST_NUMBER } else { TypeId::LIST_FLOAT };
                self.require_type_id(value, first, TypeId::LIST_NUMBER, side_exit);
            }
            Fact::SmallNumber => {
                let (is_float, is_int) = (self.is_float(value), self.is_small_int(value));
                let is_either = self.ins().bor(is_float, is_int);
                self.branch_unless(is_either, side_exit);
            }
            Fact::Unique => {
                // The tag of a variant is the next one.
                let from_special = self.ins().iadd_imm_s(value, -i64::from(tag::SPECIAL));
                let is_unique =
                    self.compare_tag(IntCC::UnsignedLessThanOrEqual, from_special, tag::VARIANT - tag::SPECIAL);
                self.branch_unless(is_unique, side_exit);
            }
            Fact::Integer => {
                let (is_small, done) = (self.is_small_int(value), self.next_block());
                self.branch_if(is_small, done);
                self.require_type_id(value, TypeId::WIDE_INT, TypeId::BIG_INT, side_exit);
                self.jump(done, &[]);
                self.switch_to_block(done);
            }
        }
    }

    pub(super) fn require_below(&mut self, index: Value, length: Value, elsewhere: Block) -> Value {
        let is_within = self.ins().icmp(IntCC::UnsignedLessThan, index, length);
        self.branch_unless(is_within, elsewhere);
        index
    }

    fn check_index(&mut self, index: Value, length: Value, side_exit: Block) -> Value {
        let from_the_end = |e: &mut Self| {
            // A positive index that is out of range stays so: a length is far below 2^63.
            let index = e.ins().iadd(index, length);
            e.require_below(index, length, side_exit)
        };
        self.usually(I64, |e, other| e.require_below(index, length, other), from_the_end)
    }

    fn load_slot(&mut self, slot: Slot, value: Value) -> Value {
        let object = self.address(value);
        match slot {
            Slot::StrLength | Slot::StrBytes | Slot::TableLength(Table::Dict) | Slot::TableEnd(_) => {
                self.load_unsigned(I32, object, slot_offset(slot))
            }
            Slot::TableKeys(Table::Dict) => self.dict_keys(object),
            Slot::DictStride => self.dict_stride(object),
            Slot::TupleLength => {
                let length = self.load(I64, object, slot_offset(slot));
                self.unbox_known(Repr::Int, length)
            }
            _ => self.load(I64, object, slot_offset(slot)),
        }
    }

    /// Branches to `side_exit` if the thread has a request that the optimised code cannot serve.
    fn check_interrupt(&mut self, side_exit: Block) {
        let require_none = |this: &mut Self, elsewhere| {
            let limit = this.load_context(I64, Context::STACK_LIMIT);
            this.require(limit, IntCC::NotEqual, usize::MAX as i64, elsewhere);
        };
        if self.symbols.meets_python {
            let release = |this: &mut Self| _ = this.call(Routine::PreserveAll(Operation::ReleaseHost), &[]);
            self.test_with_remedy(require_none, release, side_exit);
        } else {
            require_none(self, side_exit);
        }
    }
}
