//! The code of each [`Machine`] operation.

use catnipc_abi::layout::{TypeId, flag, offset};
use catnipc_abi::value_type::Type;
use catnipc_compiler::ssa::{Fact, Inst, Machine, Repr, Slot, Storage};
use catnipc_runtime::core::context::Context;
use catnipc_runtime::operations::Operation;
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
    fn machine(&mut self, machine: Machine, args: &[Value], side_exit: Option<Block>) -> Option<Value> {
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
            M::Select(_) => self.ins().select(args[0], args[1], args[2]),
            M::BoxSmall => self.box_small(args[0]),
            M::LowBits => self.usually(
                I64,
                |e, big| e.unbox_immediate(Repr::Int, args[0], big),
                |e| e.runtime(Operation::LowBits, args),
            ),
            M::CheckIndex => self.check_index(args[0], args[1], guard()),
            M::Load(slot) => self.load_slot(slot, args[0]),
            M::LoadItem(storage) => self.load_item(storage, args[1], args[2]),
            M::LoadTupleItem => {
                let tuple = self.address(args[0]);
                let address = self.item_address(Storage(Repr::Boxed), tuple, args[1]);
                self.load(I64, address, offset::TUPLE_ITEMS)
            }
            M::LoadCode => self.usually(
                I64,
                |e, other| e.ascii_code(args[0], args[1], other),
                |e| e.call_preserving(Operation::CodeAt, args),
            ),
            M::LoadCharacter => self.character(args[0], args[1]),
            M::SameText => self.same_text(args[0], args[1]),
            M::Pop(storage) => self.pop(storage, args[0], args[1]),
            M::NewTuple => self.new_tuple(args),
            M::NewClosure(function) => {
                let entry = self.routine(Routine::Entry(function));
                let arity = self.symbols.program.tables.metadata.functions[function].direct_arity();
                let fixed = [
                    self.ins().func_addr(I64, entry),
                    self.word(u64::from(arity) << 32 | u64::from(function.as_u32())),
                ];
                self.allocate(TypeId::CLOSURE, &[&fixed, args].concat())
            }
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
            (Machine::Overwrite(slot), _) => {
                let object = self.address(args[0]);
                self.store(args[1], object, slot_offset(slot));
            }
            (Machine::StoreItem(storage), _) => {
                let address = self.item_address(storage, args[1], args[2]);
                if storage.0 == Repr::Boxed {
                    self.replace(args[3], address, 0)
                } else {
                    self.store(args[3], address, 0)
                }
            }
            (Machine::Append(storage), _) => self.append(storage, args[0], args[1]),
            (Machine::Retain, _) => self.retain(args[0]),
            (Machine::Release, _) => self.release(args[0]),
            (Machine::Unexpected, _) => {}
            _ => unreachable!("{machine:?} is translated elsewhere"),
        }
    }

    pub(super) fn new_tuple(&mut self, items: &[Value]) -> Value {
        let length = self.word(items.len() as u64);
        let length = self.box_small(length);
        self.allocate(TypeId::TUPLE, &[&[length], items].concat())
    }

    fn require_fact(&mut self, fact: Fact, value: Value, side_exit: Block) {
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

    fn test_fact(&mut self, fact: Fact, value: Value, side_exit: Block) {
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
            Fact::ListOfTypeId(item_type_id) => {
                let list = self.require_type_id(value, TypeId::LIST_ANY, TypeId::LIST_ANY, side_exit);
                let (length, data) = (self.load(I64, list, offset::LIST_LEN), self.load(I64, list, offset::LIST_DATA));
                self.count_down(length, |e, index| {
                    let item = e.load_item(Storage(Repr::Boxed), data, index);
                    e.require_type_id(item, item_type_id, item_type_id, side_exit);
                });
            }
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
            Fact::NotObject => self.refuse_object(value, side_exit),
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
            Slot::StrLength => self.load_unsigned(I32, object, slot_offset(slot)),
            Slot::TupleLength => {
                let length = self.load(I64, object, slot_offset(slot));
                self.unbox_known(Repr::Int, length)
            }
            _ => self.load(I64, object, slot_offset(slot)),
        }
    }

    pub(super) fn item_address(&mut self, storage: Storage, data: Value, index: Value) -> Value {
        let distance = self.ins().ishl_imm_u(index, i64::from(machine_type(storage.0).bytes().ilog2()));
        self.ins().iadd(data, distance)
    }

    pub(super) fn load_item(&mut self, storage: Storage, data: Value, index: Value) -> Value {
        let address = self.item_address(storage, data, index);
        self.load(machine_type(storage.0), address, 0)
    }

    pub(super) fn pop(&mut self, storage: Storage, value: Value, last: Value) -> Value {
        let list = self.address(value);
        self.store(last, list, offset::LIST_LEN);
        let data = self.load(I64, list, offset::LIST_DATA);
        self.load_item(storage, data, last)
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

    /// Appends to a list. It branches to `other` if the list has another storage, or no room.
    pub(super) fn append_in_place(&mut self, storage: Storage, value: Value, item: Value, other: Block) {
        let list = self.address(value);
        let own = self.type_id_at(list);
        self.require(own, IntCC::Equal, storage.type_id().as_u16().into(), other);
        let (length, capacity) = (self.load(I64, list, offset::LIST_LEN), self.load(I64, list, offset::LIST_CAPACITY));
        self.require_below(length, capacity, other);
        let data = self.load(I64, list, offset::LIST_DATA);
        let (address, longer) = (self.item_address(storage, data, length), self.ins().iadd_imm_u(length, 1));
        self.store(item, address, 0);
        self.store(longer, list, offset::LIST_LEN);
    }

    fn append(&mut self, storage: Storage, value: Value, item: Value) {
        let (other, done) = (self.cold_block(), self.next_block());
        self.append_in_place(storage, value, item, other);
        self.jump(done, &[]);

        self.switch_to_block(other);
        let item = self.boxed(storage.0, item);
        self.call(Routine::PreserveAll(Operation::ListPush), &[value, item]);
        self.jump(done, &[]);
        self.switch_to_block(done);
    }

    /// Loads the byte at `index` of a string. It branches to `elsewhere` if the string is not all ASCII.
    fn ascii_code(&mut self, value: Value, index: Value, elsewhere: Block) -> Value {
        let text = self.address(value);
        let (bytes, chars) = (self.load(I32, text, offset::STR_BYTES), self.load(I32, text, offset::STR_CHARS));
        let is_ascii = self.ins().icmp(IntCC::Equal, bytes, chars);
        self.branch_unless(is_ascii, elsewhere);
        let address = self.ins().iadd(text, index);
        self.load_unsigned(I8, address, offset::STR_TEXT)
    }

    fn character(&mut self, text: Value, index: Value) -> Value {
        let if_ascii = |e: &mut Self, other| {
            let (code, context) = (e.ascii_code(text, index, other), e.context());
            let address = e.item_address(Storage(Repr::Boxed), context, code);
            let character = e.load(I64, address, Context::CHARACTERS);
            e.retain(character);
            character
        };
        self.usually(I64, if_ascii, |e| e.call_preserving(Operation::CharacterAt, &[text, index]))
    }

    fn same_text(&mut self, left: Value, right: Value) -> Value {
        let (done, [no, yes]) = (self.join(I8), [0, 1].map(|truth| self.ins().iconst(I8, truth)));
        let is_same = self.ins().icmp(IntCC::Equal, left, right);
        self.branch_if_with(is_same, done, &[yes]);
        let texts = [left, right].map(|value| self.address(value));
        let [length, other_length] = texts.map(|text| self.load(I32, text, offset::STR_BYTES));
        let differs = self.ins().icmp(IntCC::NotEqual, length, other_length);
        self.branch_if_with(differs, done, &[no]);
        // Even an empty string has room for one byte.
        let (is_empty, [first, other_first]) =
            (self.ins().icmp_imm_u(IntCC::Equal, length, 0), texts.map(|text| self.load(I8, text, offset::STR_TEXT)));
        self.branch_if_with(is_empty, done, &[yes]);
        let differs = self.ins().icmp(IntCC::NotEqual, first, other_first);
        self.branch_if_with(differs, done, &[no]);
        let word = self.runtime(Operation::SameText, &[left, right]);
        let is_equal = self.ins().ireduce(I8, word);
        self.conclude(done, is_equal)
    }
}
