//! Calls of the library's functions: inline, or else straight to their entries.

use catnipc_abi::descriptor::{Descriptor, EntryKind, Intrinsic, State};
use catnipc_abi::layout::{TypeId, class};
use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use crate::ssa::{Fact, FloatOp, Inst, IntOp, Machine, Op, Repr, Val};

/// A float of less than a third of this has no fraction left once this is added, and ties have gone to even.
const ROUNDER: f64 = (3_u64 << 51) as f64;

impl<'a> Specializer<'a> {
    /// A call with no keywords.
    pub(super) fn library_call(&mut self, inst: &Inst) -> Option<Val> {
        let (function, args) = (self.tables.descriptor(self.source.as_constant(inst.args[0])?)?, &inst.args[1..]);
        let inline = match (function.intrinsic, args) {
            (Some(Intrinsic::Len), &[container]) => return self.length(container, self.container_kind(container)),
            (Some(Intrinsic::Ord), &[text]) => self.code_of(text),
            (Some(Intrinsic::Int), &[text]) if self.kinds(text) == Type::STR => {
                let operands = [self.boxed(inst.args[0]), self.text(text)];
                Some(self.run(Operation::ParseInt, &operands))
            }
            (Some(Intrinsic::FloatPow), &[base, exponent]) if self.can_be_float(base, self.kinds(base)) => {
                self.float_square_or_root(base, exponent, self.kinds(base), true)
            }
            (Some(Intrinsic::Chr), &[code]) => self.character_of(code),
            (Some(Intrinsic::Str), &[value]) => self.str_of(value),
            (Some(Intrinsic::DivMod), &[left, right]) => self.div_mod(left, right),
            (Some(Intrinsic::Round), &[number]) => self.round(number),
            (Some(Intrinsic::Sum), &[literal]) => self.tuple_literal(literal).and_then(|items| self.sum(items)),
            (Some(Intrinsic::IsInstance), &[value, classes]) => self.is_instance(value, classes),
            _ => self.numeric_call(function, args),
        };
        inline.or_else(|| self.pure_call(inst, function))
    }

    /// The items of a tuple that is written out.
    pub(super) fn tuple_literal(&self, value: Val) -> Option<&'a [Val]> {
        self.definitions[value].filter(|inst| inst.op == Op::runtime(Operation::MakeTuple)).map(|inst| &inst.args[..])
    }

    pub(super) fn is_int_word(&self, value: Val) -> bool {
        self.kinds(value) == Type::INT && self.fits_a_word(value)
    }

    /// A function that runs no user code on numbers and strings, and so leaves what is known of memory as it is.
    fn pure_call(&mut self, inst: &Inst, function: &Descriptor) -> Option<Val> {
        let args = &inst.args[1..];
        let is_pure = function.is_side_effect_free()
            && function.state == State::None
            && !function.may_run_user_code(args.iter().map(|_| Type::SCALAR), [])
            && !self.tables.metadata.meets_python();
        (is_pure && args.iter().all(|&arg| self.is_plain(arg))).then_some(())?;
        let mut operands = vec![self.boxed(inst.args[0])];
        operands.extend(args.iter().map(|&arg| self.plain(arg)));
        Some(self.run(Operation::CallPure, &operands))
    }

    pub(super) fn in_range(&mut self, operands: &[Val]) -> Option<Val> {
        operands.iter().all(|&operand| self.is_int_word(operand)).then_some(())?;
        let [item, start, stop] = [0, 1, 2].map(|at| self.convert(operands[at], Repr::Int));
        let bounds = [(CompareOp::Ge, start), (CompareOp::Lt, stop)];
        let holds = bounds.map(|(op, bound)| self.emit(Machine::Compare(op), &[item, bound]));
        Some(self.emit(Machine::Both, &holds))
    }

    fn character_of(&mut self, code: Val) -> Option<Val> {
        let code = self.is_int_word(code).then(|| self.convert(code, Repr::Int))?;
        self.guard_within(code, 0, u32::from(char::MAX).into());
        Some(self.emit(Machine::Character, &[code]))
    }

    fn div_mod(&mut self, left: Val, right: Val) -> Option<Val> {
        (self.is_int_word(left) && self.is_int_word(right)).then_some(())?;
        let quotient = self.on_words(BinaryOp::FloorDiv, left, right, [Type::INT; 2])?;
        let remainder = self.on_words(BinaryOp::Mod, left, right, [Type::INT; 2])?;
        let parts = [quotient, remainder].map(|part| self.box_new(part));
        Some(self.emit(Machine::NewTuple, &parts))
    }

    fn round(&mut self, number: Val) -> Option<Val> {
        let kinds = self.kinds(number);
        if self.is_int_word(number) {
            return Some(self.convert(number, Repr::Int));
        }
        let x = (kinds == Type::FLOAT || self.is_mixed(kinds)).then(|| self.floating(number, kinds, false))?;
        let (size, [limit, rounder]) =
            (self.emit(Machine::Float(FloatOp::Abs), &[x]), [ROUNDER / 3.0, ROUNDER].map(|it| self.float(it)));
        let fits = self.emit(Machine::Compare(CompareOp::Lt), &[size, limit]);
        self.guard(fits, true);
        let shifted = self.emit(Machine::Float(FloatOp::Add), &[x, rounder]);
        let rounded = self.emit(Machine::Float(FloatOp::Sub), &[shifted, rounder]);
        Some(self.checked(Machine::FloatToInt, &[rounded]))
    }

    fn sum(&mut self, items: &[Val]) -> Option<Val> {
        if items.iter().all(|&item| self.is_int_word(item)) {
            let words = Vec::from_iter(items.iter().map(|&item| self.convert(item, Repr::Int)));
            return words.into_iter().reduce(|total, next| self.int_op(IntOp::Add, total, next));
        }
        items.iter().all(|&item| self.kinds(item) == Type::FLOAT).then_some(())?;
        let (zero, floats) = (self.float(0.0), Vec::from_iter(items.iter().map(|&it| self.convert(it, Repr::Float))));
        let mut apply = |op, left, right| self.emit(Machine::Float(op), &[left, right]);
        let (mut total, mut lost) = (apply(FloatOp::Add, zero, floats[0]), zero);
        // As the library does, it keeps apart what each addition rounds away. Knuth's way needs no branch.
        for &x in &floats[1..] {
            let next = apply(FloatOp::Add, total, x);
            let added = apply(FloatOp::Sub, next, total);
            let kept = apply(FloatOp::Sub, next, added);
            let errors = [apply(FloatOp::Sub, total, kept), apply(FloatOp::Sub, x, added)];
            let error = apply(FloatOp::Add, errors[0], errors[1]);
            (total, lost) = (next, apply(FloatOp::Add, lost, error));
        }
        let result = apply(FloatOp::Add, total, lost);
        Some(self.if_finite(result))
    }

    /// `isinstance` with the types of numbers and strings.
    fn is_instance(&mut self, value: Val, classes: Val) -> Option<Val> {
        let instances = |&class: &Val| {
            let class = self.source.as_constant(class)?;
            let entry = self.tables.catalogue.global(self.tables.builtin_name(class)?)?;
            match entry.descriptor.filter(|_| matches!(entry.kind, EntryKind::Type { .. }))?.result {
                Type::INT => Some(Type::INT_OR_BOOL),
                kind => Some(kind).filter(|kind| [Type::BOOL, Type::FLOAT, Type::STR].contains(kind)),
            }
        };
        let listed = self.tuple_literal(classes).unwrap_or(std::slice::from_ref(&classes));
        let wanted = listed.iter().try_fold(Type::NOTHING, |all, class| Some(all | instances(class)?))?;
        // An object of the library or of Python may derive from such a type.
        (!self.kinds(value).may_be(Type::OTHER | Type::ITERATOR | Type::SPECULATED)).then_some(())?;
        let operands = [
            self.having(value, Fact::Outside(TypeId::OBJECT, TypeId::OBJECT)),
            self.int(class::of_scalars(wanted) as i64),
        ];
        Some(self.emit(Machine::HasClass, &operands))
    }
}
