//! Operators and numeric builtins on raw integers and floats.

use catnipc_runtime::operations::{C_FUNCTIONS, Operation};
use catnipc_runtime::operator::{BinaryOp, CompareOp, UnaryOp};

use super::Specializer;
use crate::analysis::types::Type;
use crate::ssa::{Const, Fact, FloatOp, Inst, IntOp, Machine, Op, Repr, Terminator, Val};

/// Every integer of at most this size is a float too.
const EXACT_FLOAT_LIMIT: i64 = 1 << f64::MANTISSA_DIGITS;

fn binary_op(inst: &Inst) -> Option<BinaryOp> {
    if let Op::Runtime(Operation::Binary, op) = inst.op { Some(BinaryOp::ALL[op as usize]) } else { None }
}

impl<'a> Specializer<'a> {
    /// The kinds of an operand, without those on which the operation would only raise.
    fn numeric_kinds(&self, value: Val, admits_sequences: bool) -> Type {
        let (kinds, useless) =
            (self.kinds(value), Type::NONE | Type::UNSET | Type::VARIANT | Type::CLOSURE | Type::DICT);
        let useless = if admits_sequences { useless } else { useless | Type::STR | Type::LIST | Type::TUPLE };
        if self.is_guarded() && kinds.may_be(Type::NUMBER) { kinds - useless } else { kinds }
    }

    fn operand_kinds(&self, inst: &Inst) -> [Type; 2] {
        let operands = [inst.args[0], inst.args[1]];
        let admits_sequences = matches!(binary_op(inst), Some(BinaryOp::Mul | BinaryOp::Mod))
            || !operands.iter().any(|&each| self.kinds(each).is(Type::NUMBER));
        operands.map(|operand| self.numeric_kinds(operand, admits_sequences))
    }

    fn is_word(&self, value: Val, kinds: Type) -> bool {
        kinds == Type::BOOL || kinds == Type::INT && self.fits_a_word(value)
    }

    /// An integer or a bool, as a raw integer.
    pub(super) fn whole(&mut self, value: Val) -> Val {
        if self.numeric_kinds(value, false) != Type::BOOL {
            return self.raw(value, Repr::Int);
        }
        let truth = self.raw(value, Repr::Bool);
        self.emit(Machine::BoolToInt, &[truth])
    }

    /// Whether a value can be had as an index.
    pub(super) fn is_whole(&self, value: Val) -> bool {
        self.is_word(value, self.numeric_kinds(value, false))
    }

    fn can_be_float(&self, value: Val, kinds: Type) -> bool {
        kinds == Type::FLOAT || self.is_word(value, kinds) || self.is_mixed(kinds)
    }

    // A number that is sometimes an integer and sometimes a float, as after `total = 0`, is worked on
    // as a float, with a bool that tells which it is.

    fn is_mixed(&self, kinds: Type) -> bool {
        self.is_guarded() && kinds == Type::INT | Type::FLOAT
    }

    /// The raw float of a number, exactly, and whether the number is an integer.
    fn mixed(&mut self, value: Val, kinds: Type) -> [Val; 2] {
        let x = self.floating(value, kinds, true);
        if !self.is_mixed(kinds) {
            return [x, self.b.constant(Const::Bool(kinds != Type::FLOAT))];
        }
        let boxed = self.boxed(value);
        [x, self.emit(Machine::IsSmallInt, &[boxed])]
    }

    fn on_mixed(&mut self, op: FloatOp, [x, is_int]: [Val; 2], [y, other_is_int]: [Val; 2]) -> Val {
        let are_ints = self.emit(Machine::Both, &[is_int, other_is_int]);
        let result = self.checked(Machine::Mixed(op), &[x, y, are_ints]);
        self.emit(Machine::BoxMixed, &[result, are_ints])
    }

    /// `min` or `max` of two numbers that are not both integers.
    fn extreme(&mut self, beats: CompareOp, operands: [Val; 2], kinds: [Type; 2]) -> Val {
        let [[x, is_int], [y, other_is_int]] = [0, 1].map(|at| self.mixed(operands[at], kinds[at]));
        let is_second = self.emit(Machine::Compare(beats), &[y, x]);
        let chosen = self.emit(Machine::Select(Repr::Float), &[is_second, y, x]);
        if kinds == [Type::FLOAT; 2] {
            return chosen;
        }
        let (is_int, one) =
            (self.emit(Machine::Select(Repr::Bool), &[is_second, other_is_int, is_int]), self.float(1.0));
        self.on_mixed(FloatOp::Mul, [chosen, is_int], [one, is_int])
    }

    /// A number as a raw float. With `is_exact`, an integer that would be rounded leaves.
    fn floating(&mut self, value: Val, kinds: Type, is_exact: bool) -> Val {
        if kinds == Type::FLOAT {
            return self.raw(value, Repr::Float);
        }
        if kinds.may_be(Type::FLOAT) {
            let boxed = self.boxed(value);
            return self.checked(Machine::NumberToFloat, &[boxed]);
        }
        match self.constant_int(value) {
            Some(n) if !is_exact || n.unsigned_abs() <= EXACT_FLOAT_LIMIT as u64 => return self.float(n as f64),
            _ => {}
        }
        let n = self.whole(value);
        if is_exact && kinds != Type::BOOL {
            self.guard_within(n, -EXACT_FLOAT_LIMIT, EXACT_FLOAT_LIMIT);
        }
        self.emit(Machine::IntToFloat, &[n])
    }

    fn int_op(&mut self, op: IntOp, left: Val, right: Val) -> Val {
        if op.can_overflow() {
            self.checked(Machine::Int(op), &[left, right])
        } else {
            self.emit(Machine::Int(op), &[left, right])
        }
    }

    fn compare_int(&mut self, op: CompareOp, n: Val, constant: i64) -> Val {
        let constant = self.int(constant);
        self.emit(Machine::Compare(op), &[n, constant])
    }

    pub(super) fn guard_int(&mut self, n: Val, op: CompareOp, constant: i64) {
        let holds = self.compare_int(op, n, constant);
        self.guard(holds, true);
    }

    fn guard_within(&mut self, n: Val, least: i64, most: i64) {
        self.guard_int(n, CompareOp::Ge, least);
        self.guard_int(n, CompareOp::Le, most);
    }

    pub(super) fn binary(&mut self, inst: &'a Inst, op: BinaryOp) -> Option<Val> {
        let ([left, right], kinds) = ([inst.args[0], inst.args[1]], self.operand_kinds(inst));
        if op == BinaryOp::Add && self.is_guarded() && kinds == [Type::STR; 2] {
            return Some(self.concatenate(inst));
        }
        let are_whole = kinds.iter().all(|each| each.is(Type::WHOLE));
        if are_whole && self.is_guarded() {
            if let Some(result) = self.reduced(inst, op) {
                return Some(result);
            }
            let fits =
                !self.guesses[inst.result?].is_big() && self.is_word(left, kinds[0]) && self.is_word(right, kinds[1]);
            if fits && let Some(result) = self.on_words(op, left, right, kinds) {
                return Some(result);
            }
        }
        if kinds == [Type::INT; 2] && IntOp::of(op).is_some() {
            return Some(self.exact(inst, op));
        }
        (self.can_be_float(left, kinds[0]) && self.can_be_float(right, kinds[1])).then_some(())?;
        if kinds.contains(&Type::FLOAT) || op == BinaryOp::Div && self.is_guarded() {
            return self.on_floats(inst, op, kinds);
        }
        let op = FloatOp::of(op).filter(|_| kinds.iter().any(|&each| self.is_mixed(each)))?;
        let [left, right] = [0, 1].map(|at| self.mixed(inst.args[at], kinds[at]));
        Some(self.on_mixed(op, left, right))
    }

    /// Arithmetic on integers of any size.
    fn exact(&mut self, inst: &Inst, op: BinaryOp) -> Val {
        let operands = [inst.args[0], inst.args[1]].map(|operand| self.integer(operand));
        let expects =
            if self.wants_inline_paths() || self.source.params().len() > 1 { Type::INT } else { Type::NOTHING };
        self.emit_expecting(Machine::ExactInt(op).into(), &operands, expects)
    }

    /// An integer of any size, boxed.
    fn integer(&mut self, value: Val) -> Val {
        let is_raw = self.homes[value].is_some_and(|home| home.repr == Repr::Int);
        if is_raw || self.types.get(value) == Type::INT || self.deferred.contains_key(&value) {
            self.boxed(value)
        } else {
            self.having(value, Fact::Integer)
        }
    }

    fn on_words(&mut self, op: BinaryOp, left: Val, right: Val, kinds: [Type; 2]) -> Option<Val> {
        let known = self.constant_int(right);
        if op == BinaryOp::Pow {
            return self.power(left, right);
        }
        let int_op = IntOp::of(op)
            .filter(|int_op| kinds != [Type::BOOL; 2] || !matches!(int_op, IntOp::And | IntOp::Or | IntOp::Xor))?;
        let (a, b) = (self.whole(left), self.whole(right));
        Some(match (int_op, known.filter(|&n| n > 0 && n.count_ones() == 1)) {
            (IntOp::FloorDiv, Some(power)) => {
                let count = self.int(power.trailing_zeros().into());
                self.int_op(IntOp::Shr, a, count)
            }
            (IntOp::Mod, Some(power)) => {
                let mask = self.int(power - 1);
                self.int_op(IntOp::And, a, mask)
            }
            (IntOp::FloorDiv | IntOp::Mod, _) => {
                [0, -1].into_iter().for_each(|unfit| self.guard_int(b, CompareOp::Ne, unfit));
                self.int_op(int_op, a, b)
            }
            (IntOp::Shr, _) => {
                self.guard_int(b, CompareOp::Ge, 0);
                let most = self.int(63);
                let count = self.int_op(IntOp::Min, b, most);
                self.int_op(int_op, a, count)
            }
            (IntOp::Shl, _) => {
                self.guard_within(b, 0, 63);
                self.int_op(int_op, a, b)
            }
            _ => self.int_op(int_op, a, b),
        })
    }

    /// Small powers of anything, and any power of two.
    fn power(&mut self, base: Val, exponent: Val) -> Option<Val> {
        match (self.constant_int(base), self.constant_int(exponent)) {
            (_, Some(count @ 1..=4)) => {
                let base = self.whole(base);
                Some((1..count).fold(base, |power, _| self.int_op(IntOp::Mul, power, base)))
            }
            (Some(2), _) => {
                let (one, count) = (self.int(1), self.whole(exponent));
                self.guard_within(count, 0, 62);
                Some(self.emit(Machine::Int(IntOp::Shl), &[one, count]))
            }
            _ => None,
        }
    }

    fn on_floats(&mut self, inst: &Inst, op: BinaryOp, kinds: [Type; 2]) -> Option<Val> {
        let operation = match (FloatOp::of(op), op) {
            (Some(float_op), _) => Machine::Float(float_op).into(),
            (None, BinaryOp::FloorDiv) => Op::runtime(Operation::FloatFloorDiv),
            (None, BinaryOp::Mod) => Op::runtime(Operation::FloatMod),
            (None, BinaryOp::Pow) if self.is_guarded() => Op::runtime(Operation::FloatPow),
            _ => return None,
        };
        // The quotient of two integers is rounded once.
        let is_exact = !kinds.contains(&Type::FLOAT);
        let operands = [0, 1].map(|at| self.floating(inst.args[at], kinds[at], is_exact));
        let is_safe_divisor = matches!(self.b.func.as_constant(operands[1]), Some(Const::Float(bits)) if f64::from_bits(bits) != 0.0)
            && self.source.as_constant(inst.args[1]).is_some();
        if matches!(op, BinaryOp::Div | BinaryOp::FloorDiv | BinaryOp::Mod) && !is_safe_divisor {
            let zero = self.float(0.0);
            let is_divisor = self.emit(Machine::Compare(CompareOp::Ne), &[operands[1], zero]);
            self.unless_it_raises(inst, is_divisor);
        }
        let result = self.emit(operation, &operands);
        Some(if op == BinaryOp::Pow { self.if_finite(result) } else { result })
    }

    /// Leaves on an infinity or NaN, which may stand for an exception.
    fn if_finite(&mut self, x: Val) -> Val {
        let (size, infinity) = (self.emit(Machine::Float(FloatOp::Abs), &[x]), self.float(f64::INFINITY));
        let is_finite = self.emit(Machine::Compare(CompareOp::Lt), &[size, infinity]);
        self.guard(is_finite, true);
        x
    }

    /// Goes on if `holds`; otherwise `inst` is sure to raise.
    fn unless_it_raises(&mut self, inst: &Inst, holds: Val) {
        if self.is_guarded() {
            return self.guard(holds, true);
        }
        let (raises, next) = (self.b.block(), self.b.block());
        self.b.branch(holds, next, raises);
        self.b.switch_to(raises);
        let operands: Vec<Val> = inst.args.iter().map(|&arg| self.boxed(arg)).collect();
        self.b.emit(inst.op, &operands);
        self.b.terminate(Terminator::Unreachable);
        self.b.switch_to(next);
    }

    // Products that outgrow a word only to be reduced again.

    /// Puts off `inst` if its result would be big, and its one use may need only a part of it.
    pub(super) fn defers(&mut self, inst: &'a Inst) -> bool {
        let can_wrap = binary_op(inst).and_then(IntOp::of).is_some_and(|op| match op {
            IntOp::Shl => self.constant_int(inst.args[1]).is_some_and(|count| (0..64).contains(&count)),
            _ => op.can_overflow() || matches!(op, IntOp::Or | IntOp::Xor),
        });
        let Some(result) =
            inst.result.filter(|&result| can_wrap && self.guesses[result].is_big() && self.uses[result] == 1)
        else {
            return false;
        };
        let is_deferred = self.is_guarded() && self.b.handler.is_none() && self.operand_kinds(inst) == [Type::INT; 2];
        if is_deferred {
            self.deferred.insert(result, inst);
        }
        is_deferred
    }

    /// Computes a value that was put off.
    pub(super) fn force(&mut self, value: Val) {
        let Some((inst, op)) = self.deferred.shift_remove(&value).and_then(|inst| Some((inst, binary_op(inst)?)))
        else {
            return;
        };
        let operands = [inst.args[0], inst.args[1]].map(|operand| self.integer(operand));
        let result = self.b.func.new_value(Repr::Boxed);
        self.b.append(Inst { expects: Type::INT, ..Inst::new(Machine::ExactInt(op).into(), &operands, Some(result)) });
        self.define(value, result);
    }

    pub(super) fn force_deferred(&mut self) {
        while let Some((&value, _)) = self.deferred.last() {
            self.force(value);
        }
    }

    /// `x % m` or `x & m`, without the big `x`.
    fn reduced(&mut self, inst: &Inst, op: BinaryOp) -> Option<Val> {
        let [big, limit] = [inst.args[0], inst.args[1]];
        if !self.guesses[big].is_big() || self.operand_kinds(inst) != [Type::INT; 2] {
            return None;
        }
        let known = self.source.as_constant(limit).and_then(|constant| {
            u128::try_from(catnipc_runtime::number::as_ibig(&self.tables.scalar(constant)?)?).ok()
        });
        let mask = match op {
            BinaryOp::BitAnd => known,
            BinaryOp::Mod => known.filter(|modulus| modulus.is_power_of_two()).map(|modulus| modulus - 1),
            _ => return None,
        };
        if let Some(mask) = mask.and_then(|mask| u64::try_from(mask).ok()) {
            let (bits, mask_bits) = (self.low_bits(big), self.int(mask as i64));
            let masked = self.int_op(IntOp::And, bits, mask_bits);
            return Some(if mask as i64 >= 0 {
                masked
            } else {
                self.emit(Op::runtime(Operation::BoxUnsigned), &[masked])
            });
        }
        let (product, addend) = match self
            .deferred
            .get(&big)
            .filter(|_| op == BinaryOp::Mod)
            .map(|&sum| (binary_op(sum), &sum.args[..]))?
        {
            (Some(BinaryOp::Add), &[a, b]) if self.deferred.contains_key(&a) => (a, Some(b)),
            (Some(BinaryOp::Add), &[a, b]) => (b, Some(a)),
            _ => (big, None),
        };
        let factors = &self.deferred.get(&product).filter(|product| binary_op(product) == Some(BinaryOp::Mul))?.args;
        let parts = [Some(factors[0]), Some(factors[1]), addend, Some(limit)];
        parts.iter().flatten().all(|&part| self.fits_a_word(part)).then_some(())?;
        self.deferred.retain(|&value, _| value != big && value != product);
        let parts = parts.map(|part| part.map(|part| self.whole(part)).unwrap_or_else(|| self.int(0)));
        self.guard_int(parts[3], CompareOp::Gt, 0);
        Some(self.emit(Machine::Int(IntOp::MulAddMod), &parts))
    }

    /// The low 64 bits of an integer, which wrapping arithmetic keeps.
    fn low_bits(&mut self, value: Val) -> Val {
        if let Some((inst, op)) =
            self.deferred.shift_remove(&value).and_then(|inst| Some((inst, IntOp::of(binary_op(inst)?)?)))
        {
            let operands = [inst.args[0], inst.args[1]].map(|operand| self.low_bits(operand));
            return self.emit(Machine::Int(op), &operands);
        }
        if self.fits_a_word(value) {
            return self.whole(value);
        }
        let integer = self.integer(value);
        self.emit(Machine::LowBits, &[integer])
    }

    // Other operators.

    pub(super) fn unary(&mut self, op: UnaryOp, operand: Val) -> Option<Val> {
        let kinds = self.numeric_kinds(operand, false);
        if kinds == Type::FLOAT && op != UnaryOp::Invert {
            let x = self.raw(operand, Repr::Float);
            return match op {
                UnaryOp::Neg => Some(self.emit(Machine::Float(FloatOp::Neg), &[x])),
                UnaryOp::Abs => Some(self.emit(Machine::Float(FloatOp::Abs), &[x])),
                _ => Some(x).filter(|_| op == UnaryOp::Pos),
            };
        }
        if self.is_mixed(kinds) && matches!(op, UnaryOp::Neg | UnaryOp::Abs) {
            let ([x, is_int], one) = (self.mixed(operand, kinds), self.float(1.0));
            let result = self.emit(Machine::Float(if op == UnaryOp::Neg { FloatOp::Neg } else { FloatOp::Abs }), &[x]);
            return Some(self.on_mixed(FloatOp::Mul, [result, is_int], [one, is_int]));
        }
        (self.is_guarded() && self.is_word(operand, kinds) && op != UnaryOp::Not).then_some(())?;
        let (n, zero, ones) = (self.whole(operand), self.int(0), self.int(-1));
        Some(match op {
            UnaryOp::Neg => self.int_op(IntOp::Sub, zero, n),
            UnaryOp::Invert => self.int_op(IntOp::Xor, n, ones),
            UnaryOp::Abs => {
                let negated = self.int_op(IntOp::Sub, zero, n);
                self.int_op(IntOp::Max, n, negated)
            }
            _ => n,
        })
    }

    pub(super) fn comparison(&mut self, inst: &Inst, op: CompareOp) -> Option<Val> {
        let operands = [inst.args[0], inst.args[1]];
        let is_equality = op <= CompareOp::Ne;
        let kinds = if is_equality { operands.map(|operand| self.kinds(operand)) } else { self.operand_kinds(inst) };
        let both = |test: fn(&Self, Val, Type) -> bool| {
            op <= CompareOp::Ge && test(self, operands[0], kinds[0]) && test(self, operands[1], kinds[1])
        };
        if both(Self::is_word) {
            let words = operands.map(|operand| self.whole(operand));
            return Some(self.emit(Machine::Compare(op), &words));
        }
        let is_exact = |at: usize| {
            kinds[at] == Type::FLOAT
                || self.constant_int(operands[at]).is_some_and(|n| n.unsigned_abs() <= EXACT_FLOAT_LIMIT as u64)
        };
        if both(Self::can_be_float)
            && kinds.iter().any(|each| each.may_be(Type::FLOAT))
            && (self.is_guarded() || is_exact(0) && is_exact(1))
        {
            let floats = [0, 1].map(|at| self.floating(operands[at], kinds[at], true));
            return Some(self.emit(Machine::Compare(op), &floats));
        }
        if op <= CompareOp::Ge && self.is_guarded() && kinds == [Type::STR; 2] {
            return Some(self.compare_texts(inst, op));
        }
        if is_equality && let Some(equal) = self.identity(operands) {
            return Some(if op == CompareOp::Eq { equal } else { self.emit(Op::Not, &[equal]) });
        }
        // An overload may give anything, and then it matters unless only its truth is used.
        let result = inst.result?;
        let is_overloaded = CompareOp::ALL.iter().any(|op| self.facts.is_declared(op.method_name(), self.tables));
        if self.types.get(result) != Type::BOOL
            && (is_overloaded || !self.is_guarded())
            && !self.is_only_tested(inst, result)
        {
            return None;
        }
        self.note_dispatch(inst);
        let (boxed, expects) = (operands.map(|operand| self.boxed(operand)), self.expected_of(inst));
        if op == CompareOp::In || op == CompareOp::NotIn && !self.facts.is_declared(op.method_name(), self.tables) {
            let contains = self.emit(Op::runtime(Operation::Contains), &boxed);
            return Some(if op == CompareOp::In { contains } else { self.emit(Op::Not, &[contains]) });
        }
        Some(self.emit_expecting(Machine::Test(op).into(), &boxed, expects))
    }

    /// `==` as `is`: `None` and a variant equal only themselves, unless a struct says otherwise.
    fn identity(&mut self, operands: [Val; 2]) -> Option<Val> {
        let is_unique = |operand| self.types.get(operand).is(Type::NONE | Type::VARIANT);
        let is_overloaded = |op: CompareOp| self.facts.is_declared(op.method_name(), self.tables);
        (self.is_guarded()
            && operands.into_iter().any(is_unique)
            && !is_overloaded(CompareOp::Eq)
            && !is_overloaded(CompareOp::Ne))
        .then_some(())?;
        let boxed = operands.map(|operand| self.boxed(operand));
        Some(self.emit(Op::runtime(Operation::Same), &boxed))
    }

    fn is_only_tested(&self, inst: &Inst, result: Val) -> bool {
        self.uses[result] == 1
            && self
                .next_after(inst)
                .is_some_and(|user| user.op == Op::runtime(Operation::Truth) && user.args[0] == result)
    }

    pub(super) fn truth(&mut self, value: Val) -> Option<Val> {
        match self.kinds(value) {
            Type::BOOL => Some(self.raw(value, Repr::Bool)),
            Type::FLOAT => {
                let operands = [self.raw(value, Repr::Float), self.float(0.0)];
                Some(self.emit(Machine::Compare(CompareOp::Ne), &operands))
            }
            kinds => {
                let n = if self.is_word(value, kinds) { self.whole(value) } else { self.length(value, kinds)? };
                Some(self.compare_int(CompareOp::Ne, n, 0))
            }
        }
    }

    /// A call of a library function on numbers.
    pub(super) fn numeric_call(&mut self, function: (&str, &str), args: &[Val]) -> Option<Val> {
        let (first, kinds) = (*args.first()?, self.kinds(*args.first()?) - Type::NONE);
        let is_real = kinds == Type::FLOAT || self.is_mixed(kinds);
        let to_int = |this: &mut Self, op: Option<FloatOp>| {
            let x = this.floating(first, kinds, false);
            let whole = op.map_or(x, |op| this.emit(Machine::Float(op), &[x]));
            this.checked(Machine::FloatToInt, &[whole])
        };
        Some(match (function, args) {
            (("", "abs"), [_]) => self.unary(UnaryOp::Abs, first)?,
            (("", "int") | ("math", "floor" | "ceil"), [_]) if self.is_word(first, kinds) => self.whole(first),
            (("", "int"), [_]) if is_real => to_int(self, None),
            (("math", "floor"), [_]) if is_real => to_int(self, Some(FloatOp::Floor)),
            (("math", "ceil"), [_]) if is_real => to_int(self, Some(FloatOp::Ceil)),
            (("", "float"), [_]) if self.can_be_float(first, kinds) => self.floating(first, kinds, false),
            (("", name @ ("min" | "max")), &[a, b]) if (kinds | self.kinds(b)).may_be(Type::FLOAT) => {
                let kinds = [kinds, self.kinds(b) - Type::NONE];
                (self.can_be_float(a, kinds[0]) && self.can_be_float(b, kinds[1]) && !kinds.contains(&Type::BOOL))
                    .then_some(())?;
                self.extreme(if name == "min" { CompareOp::Lt } else { CompareOp::Gt }, [a, b], kinds)
            }
            (("math", name), [_]) if let Some(which) = C_FUNCTIONS.iter().position(|&(own, _)| own == name) => {
                let x = self.can_be_float(first, kinds).then(|| self.floating(first, kinds, false))?;
                let result = self.emit(Op::Runtime(Operation::FloatFunction, which as u32), &[x]);
                self.if_finite(result)
            }
            (("math", "sqrt"), [_]) if self.can_be_float(first, kinds) => {
                let operands = [self.floating(first, kinds, false), self.float(0.0)];
                let is_negative = self.emit(Machine::Compare(CompareOp::Lt), &operands);
                self.guard(is_negative, false);
                self.emit(Machine::Float(FloatOp::Sqrt), &operands[..1])
            }
            (("", name @ ("min" | "max")), [_, rest @ ..])
                if !rest.is_empty()
                    && args.iter().all(|&arg| self.kinds(arg) - Type::NONE == Type::INT && self.fits_a_word(arg)) =>
            {
                let (op, words): (_, Vec<Val>) = (
                    if name == "min" { IntOp::Min } else { IntOp::Max },
                    args.iter().map(|&arg| self.whole(arg)).collect(),
                );
                words.into_iter().reduce(|best, next| self.int_op(op, best, next))?
            }
            _ => return None,
        })
    }
}
