//! Operations on values of unproved type: the expected cases inline, then the runtime.

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::{TypeId, offset, word};
use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_abi::value_type::Type;
use catnipc_compiler::ssa::{FloatOp, Inst, IntOp, Repr, Storage};
use catnipc_runtime::operations::Operation;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder, Value};

use super::body::Body;
use super::emitter::Emitter;

/// Emits the fast path for one case. It returns the result, or branches to the block if the case does not apply.
type Case<'c, B> = &'c dyn Fn(&mut B, Block) -> Value;

impl Body<'_, '_> {
    /// The result of the first of the enabled cases that applies, or else of `otherwise`.
    fn first_of(
        &mut self,
        ty: ir::Type,
        cases: &[(bool, Case<Self>)],
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if !cases.iter().any(|&(is_enabled, _)| is_enabled) {
            return otherwise(self);
        }
        let done = self.e.join(ty);
        for (_, case) in cases.iter().filter(|&&(is_enabled, _)| is_enabled) {
            let next = self.e.next_block();
            let result = case(self, next);
            self.e.jump(done, &[result]);
            self.e.switch_to_block(next);
        }
        let result = otherwise(self);
        self.e.conclude(done, result)
    }

    pub(super) fn dynamic(&mut self, inst: &Inst, operation: Operation, immediate: Immediate, args: &[Value]) -> Value {
        let expects = |kinds| inst.expects.may_be(kinds);
        let runtime = |this: &mut Self| this.runtime(inst, operation, immediate, args);
        match operation {
            Operation::Binary | Operation::BinaryInPlace if let Immediate::Binary(op) = immediate => {
                self.binary(inst, operation, op, inst.expects, args)
            }
            Operation::Compare if let Immediate::Compare(op) = immediate => self.comparison(inst, operation, op, args),
            Operation::Truth | Operation::TryTruth => {
                self.first_of(I8, &[(expects(Type::ANY), &|this, next| this.e.plain_truth(args[0], next))], runtime)
            }
            // Only a call that may recurse is staged, since that takes more code.
            Operation::Call if self.func.as_constant(inst.args[0]).is_some() && !expects(Type::CLOSURE) => {
                runtime(self)
            }
            Operation::Call => self.first_of(
                I64,
                &[(immediate == CallShapeId::POSITIONAL.into() && expects(Type::CLOSURE), &|this, next| {
                    this.call_closure(inst, args, next)
                })],
                |this| this.call_staged(inst, Operation::StageCall, immediate, args),
            ),
            Operation::CallMethod
                if let Immediate::Shape(shape) = immediate
                    && self.names_declared_method(shape) =>
            {
                self.call_staged(inst, Operation::StageMethodCall, immediate, args)
            }
            Operation::GetItem | Operation::LoopItem | Operation::SetItem | Operation::ListPush | Operation::Pop => {
                let on = |this: &mut Self, repr, next| this.e.on_list(operation, Storage(repr), args, next);
                let cases: [(bool, Case<Self>); 3] = [
                    (expects(Type::LIST), &|this, next| on(this, Repr::Boxed, next)),
                    (expects(Type::INT), &|this, next| on(this, Repr::Int, next)),
                    (expects(Type::FLOAT), &|this, next| on(this, Repr::Float, next)),
                ];
                self.first_of(I64, &cases, runtime)
            }
            Operation::Hold if expects(Type::ANY) => {
                let object = |this: &mut Self, scalar| {
                    let address = this.e.address_or_zeroes(args[0]);
                    let type_id = this.e.type_id_at(address);
                    this.e.require(type_id, IntCC::UnsignedGreaterThan, TypeId::LAST_SCALAR.as_u16().into(), scalar);
                    this.e.retain(args[0]);
                    args[0]
                };
                self.first_of(I64, &[(true, &object)], |this| this.e.word(word::UNSET))
            }
            // The value passes unchanged if it is of the expected kind.
            Operation::CheckValue | Operation::RangeBound => {
                let unchanged = |this: &mut Self, repr, next| {
                    this.e.unbox_immediate(repr, args[0], next);
                    args[0]
                };
                let cases: [(bool, Case<Self>); 2] = [
                    (inst.expects == Type::INT, &|this, next| unchanged(this, Repr::Int, next)),
                    (inst.expects == Type::FLOAT, &|this, next| unchanged(this, Repr::Float, next)),
                ];
                self.first_of(I64, &cases, runtime)
            }
            _ => runtime(self),
        }
    }

    pub(super) fn binary(
        &mut self,
        inst: &Inst,
        operation: Operation,
        op: BinaryOp,
        expects: Type,
        args: &[Value],
    ) -> Value {
        let (on_ints, on_floats) = (IntOp::of(op), FloatOp::of(op));
        let cases: [(bool, Case<Self>); 2] = [
            (on_ints.is_some() && expects.may_be(Type::INT), &|this, next| {
                this.e.on_small_ints(on_ints.unwrap_or(IntOp::Add), args, next)
            }),
            (
                on_floats.is_some()
                    && (expects.may_be(Type::FLOAT) || op == BinaryOp::Div && expects.may_be(Type::INT)),
                &|this, next| this.e.on_floats(on_floats.unwrap_or(FloatOp::Add), args, next),
            ),
        ];
        self.first_of(I64, &cases, |this| this.runtime(inst, operation, op.into(), args))
    }

    /// `Compare`, which returns a value, or `Test`, which returns an unboxed bool.
    pub(super) fn comparison(&mut self, inst: &Inst, operation: Operation, op: CompareOp, args: &[Value]) -> Value {
        let (ty, repr) = if operation == Operation::Test { (I8, Repr::Boxed) } else { (I64, Repr::Bool) };
        let expects = |kinds| op <= CompareOp::Ge && inst.expects.may_be(kinds);
        let compared = |this: &mut Self, [a, b]: [Value; 2]| {
            let holds = this.e.compare(op, a, b);
            this.e.boxed(repr, holds)
        };
        let cases: [(bool, Case<Self>); 3] = [
            // One operand is `None` or a variant, and no struct overloads `==`.
            (inst.expects == Type::NONE, &|this, next| {
                this.e.refuse_object(args[0], next);
                this.e.refuse_object(args[1], next);
                compared(this, [args[0], args[1]])
            }),
            (expects(Type::INT), &|this, next| {
                this.e.require_small_ints(args, next);
                compared(this, [args[0], args[1]])
            }),
            (expects(Type::FLOAT), &|this, next| {
                let floats = [args[0], args[1]].map(|arg| this.e.number_to_float(arg, next));
                compared(this, floats)
            }),
        ];
        self.first_of(ty, &cases, |this| this.runtime(inst, operation, op.into(), args))
    }
}

impl Emitter<'_> {
    fn require_small_ints(&mut self, args: &[Value], elsewhere: Block) {
        let both = self.ins().bor(args[0], args[1]);
        let are_small = self.is_small_int(both);
        self.branch_unless(are_small, elsewhere);
    }

    /// A small integer is its number times 2^16, so most operations work on the words as they are.
    fn on_small_ints(&mut self, op: IntOp, args: &[Value], elsewhere: Block) -> Value {
        self.require_small_ints(args, elsewhere);
        let (a, b) = (args[0], self.unbox_known(Repr::Int, args[1]));
        match op {
            IntOp::Add | IntOp::Sub => self.int_op(op, args, Some(elsewhere)),
            IntOp::Mul => self.int_op(op, &[a, b], Some(elsewhere)),
            IntOp::Shl => {
                self.require(b, IntCC::UnsignedLessThan, 64, elsewhere);
                self.int_op(op, &[a, b], Some(elsewhere))
            }
            IntOp::FloorDiv | IntOp::Mod | IntOp::Shr => {
                let (cc, limit) =
                    if op == IntOp::Shr { (IntCC::UnsignedLessThan, 64) } else { (IntCC::SignedGreaterThan, 0) };
                self.require(b, cc, limit, elsewhere);
                let a = self.unbox_known(Repr::Int, a);
                let result = self.int_op(op, &[a, b], None);
                self.box_small(result)
            }
            _ => self.int_op(op, args, None),
        }
    }

    /// The fast path for floats. It refuses two small integers, except for division, which converts them exactly.
    fn on_floats(&mut self, op: FloatOp, args: &[Value], elsewhere: Block) -> Value {
        if op != FloatOp::Div {
            let both = self.ins().bor(args[0], args[1]);
            let are_ints = self.is_small_int(both);
            self.branch_if(are_ints, elsewhere);
        }
        let floats = [args[0], args[1]].map(|arg| self.number_to_float(arg, elsewhere));
        if op == FloatOp::Div {
            let zero = self.ins().f64const(0.0);
            let is_zero = self.compare(CompareOp::Eq, floats[1], zero);
            self.branch_if(is_zero, elsewhere);
        }
        let result = self.float_op(op, &floats);
        self.boxed(Repr::Float, result)
    }

    /// Returns the truth of `None`, a bool, a small integer, a closure or an instance. It branches to `elsewhere` for
    /// other values.
    fn plain_truth(&mut self, value: Value, elsewhere: Block) -> Value {
        // Zero, `False` and `None` are the three lowest words.
        let (truth, done) =
            (self.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, value, word::NONE as i64), self.next_block());
        self.branch_unless(truth, done);
        let (is_true, is_int) = (self.is_word(value, word::TRUE), self.is_small_int(value));
        self.branch_if(is_true, done);
        self.branch_if(is_int, done);
        self.require_type_id(value, TypeId::CLOSURE, TypeId::LAST, elsewhere);
        self.jump(done, &[]);
        self.switch_to_block(done);
        truth
    }

    /// The fast path for a list that has this storage. It branches to `elsewhere` for any other value. An operation
    /// with no result returns a meaningless word, as the runtime's does.
    fn on_list(&mut self, operation: Operation, storage: Storage, args: &[Value], elsewhere: Block) -> Value {
        match operation {
            Operation::LoopItem => self.list_item(storage, args[0], args[1], elsewhere),
            Operation::GetItem => {
                let index = self.unbox_immediate(Repr::Int, args[1], elsewhere);
                self.list_item(storage, args[0], index, elsewhere)
            }
            Operation::SetItem => self.set_list_item(storage, args, elsewhere),
            Operation::ListPush => {
                let item = self.unbox_immediate(storage.0, args[1], elsewhere);
                self.append_in_place(storage, args[0], item, elsewhere);
                args[0]
            }
            _ => {
                let list = self.require_type_id(args[0], storage.type_id(), storage.type_id(), elsewhere);
                self.require_writable(args[0], elsewhere);
                let length = self.load(I64, list, offset::LIST_LEN);
                self.branch_unless(length, elsewhere);
                let last = self.ins().iadd_imm_s(length, -1);
                let item = self.pop(storage, args[0], last);
                self.boxed(storage.0, item)
            }
        }
    }

    /// The address of the items of a list that has this storage and an item at `index`.
    fn list_data(&mut self, storage: Storage, value: Value, index: Value, elsewhere: Block) -> Value {
        let list = self.require_type_id(value, storage.type_id(), storage.type_id(), elsewhere);
        let length = self.load(I64, list, offset::LIST_LEN);
        self.require_below(index, length, elsewhere);
        self.load(I64, list, offset::LIST_DATA)
    }

    fn list_item(&mut self, storage: Storage, list: Value, index: Value, elsewhere: Block) -> Value {
        let data = self.list_data(storage, list, index, elsewhere);
        let item = self.load_item(storage, data, index);
        if storage.0 == Repr::Boxed {
            self.retain(item);
        }
        self.boxed(storage.0, item)
    }

    fn set_list_item(&mut self, storage: Storage, args: &[Value], elsewhere: Block) -> Value {
        let index = self.unbox_immediate(Repr::Int, args[1], elsewhere);
        let data = self.list_data(storage, args[0], index, elsewhere);
        self.require_writable(args[0], elsewhere);
        let (item, address) =
            (self.unbox_immediate(storage.0, args[2], elsewhere), self.item_address(storage, data, index));
        if storage.0 == Repr::Boxed {
            self.retain(item);
            self.replace(item, address, 0);
        } else {
            self.store(item, address, 0);
        }
        index
    }
}
