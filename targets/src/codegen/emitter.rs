//! Writes Cranelift IR for what all generated code does: testing tags, boxing and calling the
//! runtime. Only this file and [`catnipc_abi::layout`] know the encoding.

use std::ops::{Deref, DerefMut};

use catnipc_abi::layout::{TAG_BITS, TypeId, class, offset, tag, word};
use catnipc_compiler::ssa::{GlobalId, Repr};
use catnipc_runtime::core::context::Context;
use catnipc_runtime::operations::Operation;
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I16, I32, I64};
use cranelift_codegen::ir::{self, Block, BlockArg, FuncRef, InstBuilder, InstructionData, MemFlagsData, Type, Value};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::FunctionBuilder;
use foldhash::HashMap;
use smallvec::SmallVec;

use super::symbols::{Routine, Symbols, Table};

pub(super) const WORD: i32 = size_of::<u64>() as i32;
const SHIFT: i64 = TAG_BITS as i64;

pub(super) struct Emitter<'a> {
    builder: FunctionBuilder<'a>,
    pub(super) symbols: &'a Symbols<'a>,
    routines: HashMap<Routine, FuncRef>,
    tables: HashMap<Table, ir::GlobalValue>,
    /// The bits from which each boxed float, or item of a list of numbers, was made.
    raw_floats: HashMap<Value, Value>,
    /// The operands of the current instruction that are known to be on the heap.
    pub(super) known_objects: SmallVec<[Value; 2]>,
}

impl<'a> Deref for Emitter<'a> {
    type Target = FunctionBuilder<'a>;

    fn deref(&self) -> &Self::Target {
        &self.builder
    }
}

impl DerefMut for Emitter<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

pub(super) fn block_args(values: &[Value]) -> SmallVec<[BlockArg; 4]> {
    values.iter().map(|&value| value.into()).collect()
}

impl<'a> Emitter<'a> {
    /// Starts in the entry block.
    pub(super) fn new(mut builder: FunctionBuilder<'a>, symbols: &'a Symbols<'a>) -> Self {
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        Emitter {
            builder,
            symbols,
            routines: HashMap::default(),
            tables: HashMap::default(),
            raw_floats: HashMap::default(),
            known_objects: SmallVec::new(),
        }
    }

    pub(super) fn finish(mut self, isa: &dyn TargetIsa) {
        self.builder.seal_all_blocks();
        self.builder.finalize(isa.frontend_config());
    }

    /// The parameters of the current block.
    pub(super) fn params(&self) -> Vec<Value> {
        self.current_block().map(|block| self.block_params(block).to_vec()).unwrap_or_default()
    }

    // Control.

    pub(super) fn cold_block(&mut self) -> Block {
        let block = self.create_block();
        self.set_cold_block(block);
        block
    }

    /// A block that is cold if the current one is.
    pub(super) fn next_block(&mut self) -> Block {
        let is_cold = self.current_block().is_some_and(|current| self.func.layout.is_cold(current));
        if is_cold { self.cold_block() } else { self.create_block() }
    }

    /// A block in which paths meet with one value.
    pub(super) fn join(&mut self, ty: Type) -> Block {
        let block = self.next_block();
        self.append_block_param(block, ty);
        block
    }

    pub(super) fn jump(&mut self, to: Block, args: &[Value]) {
        self.ins().jump(to, &block_args(args));
    }

    /// Jumps to `join` with `value`, continues there, and returns the joined value.
    pub(super) fn conclude(&mut self, join: Block, value: Value) -> Value {
        self.jump(join, &[value]);
        self.switch_to_block(join);
        self.block_params(join)[0]
    }

    pub(super) fn branch_if_with(&mut self, condition: Value, elsewhere: Block, args: &[Value]) {
        let next = self.next_block();
        self.ins().brif(condition, elsewhere, &block_args(args), next, &[]);
        self.switch_to_block(next);
    }

    pub(super) fn branch_if(&mut self, condition: Value, elsewhere: Block) {
        self.branch_if_with(condition, elsewhere, &[]);
    }

    pub(super) fn branch_unless(&mut self, condition: Value, elsewhere: Block) {
        let fails = self.negation(condition);
        self.branch_if(fails, elsewhere);
    }

    /// Cranelift orders a branch's second target before its first, and its register allocator takes that order for the
    /// extent of loops. So the path that continues must be the false one.
    pub(super) fn negation(&mut self, condition: Value) -> Value {
        let dfg = &self.func.dfg;
        match dfg.value_def(condition).inst().map(|inst| dfg.insts[inst]) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => self.ins().icmp(cond.complement(), a, b),
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => self.ins().fcmp(cond.complement(), a, b),
            _ => self.ins().icmp_imm_u(IntCC::Equal, condition, 0),
        }
    }

    /// Runs `body` on each number below `count`, from the highest.
    pub(super) fn count_down(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let (header, done) = (self.join(I64), self.next_block());
        let remaining = self.conclude(header, count);
        self.branch_unless(remaining, done);
        let index = self.ins().iadd_imm_s(remaining, -1);
        body(self, index);
        self.jump(header, &[index]);
        self.switch_to_block(done);
    }

    /// Continues if `value cc constant`, and otherwise branches to `elsewhere`.
    pub(super) fn require(&mut self, value: Value, cc: IntCC, constant: i64, elsewhere: Block) {
        let holds = self.ins().icmp_imm_s(cc, value, constant);
        self.branch_unless(holds, elsewhere);
    }

    /// Returns the value of `usual`, or that of `rare` if `usual` branches to the cold block that it is given.
    pub(super) fn usually(
        &mut self,
        ty: Type,
        usual: impl FnOnce(&mut Self, Block) -> Value,
        rare: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (otherwise, join) = (self.cold_block(), self.join(ty));
        let value = usual(self, otherwise);
        self.jump(join, &[value]);
        self.switch_to_block(otherwise);
        let value = rare(self);
        self.conclude(join, value)
    }

    /// Runs `action` if `condition`, which is rare, holds.
    pub(super) fn rarely(&mut self, condition: Value, done: Block, action: impl FnOnce(&mut Self)) {
        let rare = self.cold_block();
        self.ins().brif(condition, rare, &[], done, &[]);
        self.switch_to_block(rare);
        action(self);
        self.jump(done, &[]);
        self.switch_to_block(done);
    }

    // Memory and symbols.

    pub(super) fn word(&mut self, word: u64) -> Value {
        self.ins().iconst(I64, word as i64)
    }

    pub(super) fn load(&mut self, ty: Type, address: Value, offset: i32) -> Value {
        self.ins().load(ty, MemFlagsData::trusted(), address, offset)
    }

    /// Loads a narrower number, as 64 bits.
    pub(super) fn load_unsigned(&mut self, ty: Type, address: Value, offset: i32) -> Value {
        let narrow = self.load(ty, address, offset);
        self.ins().uextend(I64, narrow)
    }

    pub(super) fn store(&mut self, value: Value, address: Value, offset: i32) {
        self.ins().store(MemFlagsData::trusted(), value, address, offset);
    }

    pub(super) fn stack_word(&mut self) -> ir::StackSlot {
        let word = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, WORD as u32, WORD.ilog2() as u8);
        self.create_sized_stack_slot(word)
    }

    pub(super) fn context(&mut self) -> Value {
        self.ins().get_pinned_reg(I64)
    }

    pub(super) fn load_context(&mut self, ty: Type, offset: i32) -> Value {
        let context = self.context();
        self.load(ty, context, offset)
    }

    pub(super) fn store_context(&mut self, value: Value, offset: i32) {
        let context = self.context();
        self.store(value, context, offset);
    }

    fn external_name(&mut self, namespace: u32, index: u32) -> ir::ExternalName {
        ir::ExternalName::user(self.func.declare_imported_user_function(ir::UserExternalName { namespace, index }))
    }

    pub(super) fn routine(&mut self, routine: Routine) -> FuncRef {
        if let Some(&known) = self.routines.get(&routine) {
            return known;
        }
        let signature = self.builder.import_signature(self.symbols.signature(routine));
        let name = self.external_name(0, self.symbols.id(routine).as_u32());
        // The runtime is linked statically, so every call can be direct.
        let reference = self.import_function(ir::ExtFuncData { name, signature, colocated: true, patchable: false });
        self.routines.insert(routine, reference);
        reference
    }

    pub(super) fn table(&mut self, table: Table) -> Value {
        let symbol = self.tables.get(&table).copied().unwrap_or_else(|| {
            let name = self.external_name(1, self.symbols.table(table).as_u32());
            self.create_global_value(ir::GlobalValueData::Symbol {
                name,
                offset: 0.into(),
                colocated: true,
                tls: false,
            })
        });
        self.tables.insert(table, symbol);
        self.ins().symbol_value(I64, symbol)
    }

    pub(super) fn load_global(&mut self, global: GlobalId) -> Value {
        let globals = self.table(Table::Globals);
        self.load(I64, globals, global.as_u32() as i32 * WORD)
    }

    pub(super) fn call(&mut self, routine: Routine, args: &[Value]) -> SmallVec<[Value; 2]> {
        let callee = self.routine(routine);
        let call = self.ins().call(callee, args);
        self.inst_results(call).into()
    }

    pub(super) fn tail_call(&mut self, routine: Routine, args: &[Value]) {
        let callee = self.routine(routine);
        self.ins().return_call(callee, args);
    }

    pub(super) fn runtime(&mut self, operation: Operation, args: &[Value]) -> Value {
        self.call(Routine::Runtime(operation), args)[0]
    }

    pub(super) fn call_preserving(&mut self, operation: Operation, args: &[Value]) -> Value {
        self.call(Routine::PreserveAll(operation), args);
        self.load_context(I64, Context::RESULT)
    }

    // Values.

    pub(super) fn compare_tag(&mut self, cc: IntCC, value: Value, tag: u16) -> Value {
        let own = self.ins().ireduce(I16, value);
        self.ins().icmp_imm_u(cc, own, i64::from(tag))
    }

    pub(super) fn is_small_int(&mut self, value: Value) -> Value {
        self.compare_tag(IntCC::Equal, value, tag::INT)
    }

    pub(super) fn is_float(&mut self, value: Value) -> Value {
        self.compare_tag(IntCC::UnsignedGreaterThanOrEqual, value, tag::FLOAT)
    }

    pub(super) fn is_heap(&mut self, value: Value) -> Value {
        self.compare_tag(IntCC::Equal, value, tag::HEAP)
    }

    /// Branches to `elsewhere` unless a value is on the heap.
    pub(super) fn require_heap(&mut self, value: Value, elsewhere: Block) {
        if !self.known_objects.contains(&value) {
            let is_heap = self.is_heap(value);
            self.branch_unless(is_heap, elsewhere);
        }
    }

    pub(super) fn is_word(&mut self, value: Value, word: u64) -> Value {
        self.ins().icmp_imm_s(IntCC::Equal, value, word as i64)
    }

    /// The address of the object of a value that has one.
    pub(super) fn address(&mut self, value: Value) -> Value {
        self.ins().ushr_imm_u(value, SHIFT)
    }

    /// The address of the value's object, or of zeroes if it has none.
    pub(super) fn address_or_zeroes(&mut self, value: Value) -> Value {
        if self.known_objects.contains(&value) {
            return self.address(value);
        }
        let (is_heap, address, zeroes) = (self.is_heap(value), self.address(value), self.context());
        self.ins().select(is_heap, address, zeroes)
    }

    pub(super) fn type_id_at(&mut self, address: Value) -> Value {
        let type_id = self.load(I16, address, offset::TYPE_ID);
        self.ins().uextend(I32, type_id)
    }

    /// Whether `type_id` is from `first` to `last`.
    pub(super) fn is_between(&mut self, type_id: Value, first: TypeId, last: TypeId) -> Value {
        if first == last {
            return self.ins().icmp_imm_u(IntCC::Equal, type_id, i64::from(first.as_u16()));
        }
        let distance = self.ins().iadd_imm_s(type_id, -i64::from(first.as_u16()));
        self.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, distance, i64::from(last.distance_from(first)))
    }

    /// Returns the address of an object whose type id is from `first` to `last`. It branches to `elsewhere` for any
    /// other value.
    pub(super) fn require_type_id(&mut self, value: Value, first: TypeId, last: TypeId, elsewhere: Block) -> Value {
        self.require_heap(value, elsewhere);
        let address = self.address(value);
        let type_id = self.type_id_at(address);
        let fits = self.is_between(type_id, first, last);
        self.branch_unless(fits, elsewhere);
        address
    }

    /// Branches to `elsewhere` if a value is an object whose type id is from `first` to `last`.
    pub(super) fn refuse_type_id(&mut self, value: Value, first: TypeId, last: TypeId, elsewhere: Block) {
        let other = self.next_block();
        self.require_type_id(value, first, last, other);
        self.jump(elsewhere, &[]);
        self.switch_to_block(other);
    }

    /// The [`class`] of a value.
    pub(super) fn class_of(&mut self, value: Value) -> Value {
        let (is_heap, object) = (self.is_heap(value), self.address_or_zeroes(value));
        let type_id = self.load_unsigned(I16, object, offset::TYPE_ID);
        let (of_object, tag) =
            (self.ins().iadd_imm_u(type_id, i64::from(class::FIRST_OBJECT)), self.ins().band_imm_u(value, 0xffff));
        let [last, float] = [class::LAST, tag::FLOAT].map(|most| self.word(most.into()));
        let (of_object, of_other) = (self.ins().umin(of_object, last), self.ins().umin(tag, float));
        self.ins().select(is_heap, of_object, of_other)
    }

    /// Whether a mask of 64 bits has the one at `index`.
    pub(super) fn has_bit(&mut self, mask: Value, index: Value) -> Value {
        let shifted = self.ins().ushr(mask, index);
        let bit = self.ins().band_imm_u(shifted, 1);
        self.ins().icmp_imm_u(IntCC::NotEqual, bit, 0)
    }

    pub(super) fn box_small(&mut self, n: Value) -> Value {
        self.ins().ishl_imm_u(n, SHIFT)
    }

    pub(super) fn boxed(&mut self, repr: Repr, unboxed: Value) -> Value {
        match repr {
            Repr::Boxed => unboxed,
            Repr::Int => {
                let if_small = |this: &mut Self, wide| {
                    let small = this.box_small(unboxed);
                    let back = this.unbox_known(Repr::Int, small);
                    let fits = this.ins().icmp(IntCC::Equal, back, unboxed);
                    this.branch_unless(fits, wide);
                    small
                };
                self.usually(I64, if_small, |this| this.call_preserving(Operation::BoxInt, &[unboxed]))
            }
            // Arithmetic makes only the processor's own NaN, which needs no special care.
            Repr::Float => {
                let bits = self.ins().bitcast(I64, MemFlagsData::new(), unboxed);
                let rotated = self.ins().rotl_imm_u(bits, SHIFT);
                let word = self.ins().iadd_imm_u(rotated, i64::from(tag::FLOAT));
                self.raw_floats.insert(word, unboxed);
                word
            }
            Repr::Bool => {
                let wide = self.ins().uextend(I64, unboxed);
                let payload = self.box_small(wide);
                self.ins().bor_imm_u(payload, word::FALSE as i64)
            }
        }
    }

    /// The unboxed form of a value that is known to be a small integer, a float or a bool.
    pub(super) fn unbox_known(&mut self, repr: Repr, value: Value) -> Value {
        match repr {
            Repr::Boxed => value,
            Repr::Int => self.ins().sshr_imm_u(value, SHIFT),
            Repr::Float if let Some(&raw) = self.raw_floats.get(&value) => raw,
            Repr::Float => {
                let rotated = self.ins().iadd_imm_s(value, -i64::from(tag::FLOAT));
                let bits = self.ins().rotl_imm_u(rotated, 64 - SHIFT);
                self.ins().bitcast(F64, MemFlagsData::new(), bits)
            }
            Repr::Bool => self.is_word(value, word::TRUE),
        }
    }

    /// Unboxes a value that is not on the heap. It branches to `elsewhere` if the value has another type.
    pub(super) fn unbox_immediate(&mut self, repr: Repr, value: Value, elsewhere: Block) -> Value {
        let fits = match repr {
            Repr::Boxed => return value,
            Repr::Int => self.is_small_int(value),
            Repr::Float => self.is_float(value),
            Repr::Bool => self.compare_tag(IntCC::Equal, value, tag::BOOL),
        };
        self.branch_unless(fits, elsewhere);
        self.unbox_known(repr, value)
    }

    /// Unboxes a value, which may be an integer of up to 64 bits on the heap. It branches to `elsewhere` if the value
    /// has another type.
    pub(super) fn unbox(&mut self, repr: Repr, value: Value, elsewhere: Block) -> Value {
        if repr != Repr::Int {
            return self.unbox_immediate(repr, value, elsewhere);
        }
        let if_wide = |this: &mut Self| {
            let address = this.require_type_id(value, TypeId::WIDE_INT, TypeId::WIDE_INT, elsewhere);
            this.load(I64, address, offset::WIDE_INT)
        };
        self.usually(I64, |this, wide| this.unbox_immediate(repr, value, wide), if_wide)
    }

    /// Converts a float or a small integer to an unboxed float. It branches to `elsewhere` for any other value.
    pub(super) fn number_to_float(&mut self, value: Value, elsewhere: Block) -> Value {
        let if_int = |this: &mut Self| {
            let n = this.unbox_immediate(Repr::Int, value, elsewhere);
            this.ins().fcvt_from_sint(F64, n)
        };
        let Some(&raw) = self.raw_floats.get(&value) else {
            return self.usually(F64, |this, other| this.unbox_immediate(Repr::Float, value, other), if_int);
        };
        // An integer is a NaN there, so one comparison of the bits as they are lets all other floats through.
        let if_ordered = |this: &mut Self, other| {
            let is_nan = this.ins().fcmp(FloatCC::Unordered, raw, raw);
            this.branch_if(is_nan, other);
            raw
        };
        self.usually(F64, if_ordered, |this| {
            let (is_int, n) = (this.is_small_int(value), this.unbox_known(Repr::Int, value));
            let converted = this.ins().fcvt_from_sint(F64, n);
            this.ins().select(is_int, converted, raw)
        })
    }
}
