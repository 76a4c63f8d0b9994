//! Operations on values of unproved type: the expected cases inline, then the runtime.

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::{TypeId, offset, word};
use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_abi::value_type::Type;
use catnipc_compiler::ssa::{FloatOp, Inst, IntOp, Op, Repr, Storage};
use catnipc_runtime::core::context::Context;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::types::complex;
use catnipc_runtime::types::dict::direct as dict;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I8, I32, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder, Value};

use super::body::Body;
use super::emitter::Emitter;
use super::lists::expected_storages;
use super::symbols::Routine;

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

    /// An operation on a list: inline for each expected storage, and else `otherwise`.
    fn on_lists(
        &mut self,
        inst: &Inst,
        operation: Operation,
        args: &[Value],
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let on = |storage| move |this: &mut Self, next| this.e.on_list(operation, storage, args, next);
        let cases = Vec::from_iter(expected_storages(inst.expects).map(on));
        self.first_of(I64, &Vec::from_iter(cases.iter().map(|case| (true, case as Case<Self>))), otherwise)
    }

    /// Whether `inst` is a call of `len` with one positional argument.
    fn is_len(&self, inst: &Inst) -> bool {
        let callee =
            self.func.as_constant(inst.args[0]).and_then(|callee| self.e.symbols.program.tables.intrinsic(callee));
        callee == Some(Intrinsic::Len)
            && inst.args.len() == 2
            && inst.op == Op::Runtime(Operation::Call, CallShapeId::POSITIONAL.into())
    }

    /// The number of the constant key with which `inst` is expected to index a record.
    fn key_number(&self, inst: &Inst) -> Option<u8> {
        self.e
            .symbols
            .program
            .tables
            .key_number(self.func.as_constant(inst.args[1]).filter(|_| inst.expects == Type::DICT)?)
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
            Operation::Call if self.is_len(inst) => {
                let length = |this: &mut Self, [first, last]: [TypeId; 2], ty, offset, next| {
                    let object = this.e.require_type_id(args[1], first, last, next);
                    let length = if ty == I64 {
                        this.e.load(ty, object, offset)
                    } else {
                        this.e.load_unsigned(ty, object, offset)
                    };
                    this.e.box_small(length)
                };
                let cases: [(bool, Case<Self>); 2] = [
                    (expects(Type::LIST), &|this, next| {
                        length(this, [TypeId::LIST_INT, TypeId::LIST_ANY], I64, offset::LIST_LEN, next)
                    }),
                    (expects(Type::STR), &|this, next| length(this, [TypeId::STR; 2], I32, offset::STR_CHARS, next)),
                ];
                self.first_of(I64, &cases, runtime)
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
            Operation::GetItem if let Some(number) = self.key_number(inst) => {
                let in_record = |this: &mut Self, next| {
                    let object = this.e.require_type_id(args[0], TypeId::DICT, TypeId::DICT, next);
                    let [keys, values] =
                        [dict::offset::KEYS, dict::offset::WORDS].map(|at| this.e.load(I64, object, at));
                    let place = this.e.locate_in_record(keys, values, number, next);
                    let value = this.e.load(I64, place, 0);
                    this.e.retain(value);
                    value
                };
                self.first_of(I64, &[(true, &in_record)], runtime)
            }
            Operation::GetItem | Operation::LoopItem | Operation::SetItem | Operation::ListPush | Operation::Pop => {
                self.on_lists(inst, operation, args, runtime)
            }
            Operation::ListItem | Operation::SetListItem | Operation::PopListItem => {
                self.on_lists(inst, operation, args, |this| this.e.call_preserving(operation, args))
            }
            Operation::ByteOffset => {
                let inline = |e: &mut Emitter, other| e.byte_offset(args[0], args[1], other);
                self.e.usually(I64, inline, |e| e.call_preserving(operation, args))
            }
            Operation::TestText | Operation::ContainsText => {
                let inline = |e: &mut Emitter, other| {
                    let code = e.only_code(args[0], other);
                    e.ascii_answer(code, [args[1], args[2]])
                };
                self.e.usually(I8, inline, |e| e.test_preserving(operation, immediate, args))
            }
            Operation::TestCode | Operation::ContainsCode => {
                let inline = |e: &mut Emitter, other| {
                    e.require(args[0], IntCC::UnsignedLessThan, 0x80, other);
                    e.ascii_answer(args[0], [args[1], args[2]])
                };
                self.e.usually(I8, inline, |e| e.test_preserving(operation, immediate, args))
            }
            Operation::RareHypot => {
                self.e.call(Routine::PreserveAll(operation), args);
                self.e.load_context(F64, Context::RESULT)
            }
            Operation::IsComplex => {
                let object = self.e.address_or_zeroes(args[0]);
                let type_id = self.e.type_id_at(object);
                self.e.is_between(type_id, TypeId::COMPLEX, TypeId::COMPLEX)
            }
            Operation::ComplexPart => {
                let object = self.e.address(args[0]);
                let part = self.e.item_address(Storage::Floats, object, args[1]);
                self.e.load(F64, part, complex::PARTS)
            }
            Operation::BoxUnsigned => self.e.box_unsigned(args[0]),
            Operation::ParseInt => {
                let digit = |this: &mut Self, next| {
                    let code = this.e.only_code(args[1], next);
                    let digit = this.e.ins().iadd_imm_s(code, -i64::from(b'0'));
                    this.e.require(digit, IntCC::UnsignedLessThan, 10, next);
                    this.e.box_small(digit)
                };
                self.first_of(I64, &[(true, &digit)], runtime)
            }
            Operation::ChangeCase => {
                self.first_of(I64, &[(true, &|this, next| this.e.change_case(args[0], args[1], next))], runtime)
            }
            Operation::IsLeaf => {
                let inline = |e: &mut Emitter, other| {
                    e.refuse_type_id(args[0], TypeId::LIST_INT, TypeId::TUPLE, other);
                    e.require(args[0], IntCC::NotEqual, word::TOPOS as i64, other);
                    e.ins().iconst(I8, 1)
                };
                self.e.usually(I8, inline, |e| e.test_preserving(operation, immediate, args))
            }
            Operation::HasTypeName => {
                let inline = |e: &mut Emitter, other| {
                    let class = e.class_of(args[0]);
                    let is_unsure = e.has_bit(args[3], class);
                    e.branch_if(is_unsure, other);
                    e.has_bit(args[2], class)
                };
                self.e.usually(I8, inline, |e| e.test_preserving(operation, immediate, args))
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
        let cases: [(bool, Case<Self>); 4] = [
            (op <= CompareOp::Ne && expects(Type::STR), &|this, next| {
                args.iter().for_each(|&arg| _ = this.e.require_type_id(arg, TypeId::STR, TypeId::STR, next));
                let is_same = this.e.same_text(args[0], args[1]);
                let holds = if op == CompareOp::Eq { is_same } else { this.e.negation(is_same) };
                this.e.boxed(repr, holds)
            }),
            // One operand is `None` or a variant, and no struct overloads `==`.
            (inst.expects == Type::NONE, &|this, next| {
                args.iter().for_each(|&arg| this.e.refuse_type_id(arg, TypeId::OBJECT, TypeId::OBJECT, next));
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
    /// Calls an operation that gives a bool, from a rare path.
    fn test_preserving(&mut self, operation: Operation, immediate: Immediate, args: &[Value]) -> Value {
        let immediate = operation.signature().immediate.map(|_| self.ins().iconst(I32, i64::from(immediate.encode())));
        let word = self.call_preserving(operation, &[immediate.as_slice(), args].concat());
        self.ins().ireduce(I8, word)
    }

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
}
