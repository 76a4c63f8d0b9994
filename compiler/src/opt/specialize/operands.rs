//! The new value that stands for each value of the source, its speculated kinds, and its conversion to the
//! representation that a use needs.

use catnipc_abi::value_type::Type;
use catnipc_runtime::View;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use crate::ssa::{Block, Const, Fact, Inst, Machine, Op, Repr, Val, Var};

#[derive(Clone, Copy)]
pub(super) struct Location {
    variable: Var,
    pub(super) repr: Repr,
}

impl Specializer<'_> {
    /// Records that `new` stands for the source's value `own`. A peeled iteration and its loop give it the same
    /// representation.
    pub(super) fn define(&mut self, own: Val, new: Val) {
        let repr = self.b.func.repr(new);
        let location = *self.locations[own].get_or_insert_with(|| Location { variable: self.b.variable(repr), repr });
        self.b.write(location.variable, new);
    }

    /// Returns the new value that stands for `value`, in whichever representation it has.
    pub(super) fn held(&mut self, value: Val) -> Val {
        if let Some(constant) = self.source.as_constant(value) {
            return self.b.constant(constant);
        }
        self.force(value);
        self.b.read(self.locations[value].expect("a definition is written before its uses").variable)
    }

    /// Returns the kinds of `value`: the proved ones, narrowed by speculation in guarded code.
    pub(super) fn kinds(&self, value: Val) -> Type {
        let proved = self.types.get(value);
        let possible = if proved.may_be(Type::OTHER) { proved | Type::SPECULATED } else { proved };
        match self.locations[value].map(|location| location.repr) {
            Some(Repr::Boxed) | None if self.is_guarded() && self.speculated_types[value].kinds.may_be(possible) => {
                self.speculated_types[value].kinds & possible
            }
            Some(Repr::Boxed) | None => proved,
            Some(unboxed) => unboxed.value_type(),
        }
    }

    pub(super) fn constant_int(&self, value: Val) -> Option<i64> {
        self.tables.scalar(self.source.as_constant(value)?)?.as_int()
    }

    pub(super) fn constant_text(&self, value: Val) -> Option<&str> {
        self.tables.text(self.source.as_constant(value)?)
    }

    /// Whether `value`, if it is an integer, is expected to fit 64 bits.
    pub(super) fn fits_a_word(&self, value: Val) -> bool {
        let is_unboxed = self.locations[value].is_some_and(|location| location.repr != Repr::Boxed);
        is_unboxed || self.constant_int(value).is_some() || self.is_guarded() && !self.speculated_types[value].is_big()
    }

    /// Chooses the representation of a block parameter.
    pub(super) fn param_repr(&self, block: Block, param: Val) -> Repr {
        let (own, speculated) = (self.source.repr(param), &self.speculated_types[param]);
        let is_landing =
            self.source.blocks[block].insts.first().is_some_and(|first| first.op == Op::runtime(Operation::Catch));
        match self.types.get(param) {
            _ if own != Repr::Boxed => own,
            Type::FLOAT => Repr::Float,
            Type::BOOL => Repr::Bool,
            proved if self.is_guarded_at(block) && !is_landing && speculated.kinds.is(proved) => speculated.repr(),
            _ => Repr::Boxed,
        }
    }

    pub(super) fn boxed(&mut self, value: Val) -> Val {
        let held = self.held(value);
        self.box_new(held)
    }

    /// Boxes a value of the new function.
    pub(super) fn box_new(&mut self, new: Val) -> Val {
        if self.b.func.repr(new) == Repr::Boxed { new } else { self.b.emit(Op::Box, &[new]) }
    }

    /// Converts `value` to a representation, with a guard unless the conversion is sure to succeed.
    pub(super) fn convert(&mut self, value: Val, repr: Repr) -> Val {
        let constant = self.source.as_constant(value).and_then(|constant| self.tables.scalar(constant));
        match (repr, constant.as_ref().map(catnipc_runtime::Value::view)) {
            (Repr::Int, Some(View::Int(n))) => return self.int(n),
            (Repr::Float, Some(View::Float(x))) => return self.float(x),
            (Repr::Bool, Some(View::Bool(truth))) => return self.b.constant(Const::Bool(truth)),
            _ => {}
        }
        let held = self.held(value);
        if self.b.func.repr(held) == repr {
            return held;
        }
        let boxed = self.box_new(held);
        match repr {
            Repr::Boxed => boxed,
            Repr::Float | Repr::Bool
                if !self.types.get(value).may_be((Type::ANY | Type::UNSET) - repr.value_type()) =>
            {
                self.emit(Machine::Unbox(repr), &[boxed])
            }
            _ => self.checked(Machine::Unbox(repr), &[boxed]),
        }
    }

    /// Unboxes the value that has just been loaded for `inst`, if it is speculated to be an integer or a float.
    pub(super) fn unboxed_if_expected(&mut self, inst: &Inst, loaded: Val) -> Val {
        match inst.result.map(|result| self.speculated_types[result].repr()) {
            Some(repr @ (Repr::Int | Repr::Float)) if self.is_guarded() && self.b.func.repr(loaded) == Repr::Boxed => {
                self.checked(Machine::Unbox(repr), &[loaded])
            }
            _ => loaded,
        }
    }

    pub(super) fn int(&mut self, n: i64) -> Val {
        self.b.constant(Const::Int(n))
    }

    pub(super) fn float(&mut self, x: f64) -> Val {
        self.b.constant(Const::Float(x.to_bits()))
    }

    /// Adds an instruction. No guard may follow one that acts, within one instruction of the source.
    pub(super) fn emit(&mut self, op: impl Into<Op>, args: &[Val]) -> Val {
        self.emit_expecting(op.into(), args, Type::NOTHING)
    }

    pub(super) fn emit_expecting(&mut self, op: Op, args: &[Val], expects: Type) -> Val {
        if op.effects().is_observable() {
            self.force_deferred();
        }
        self.has_acted |= op.effects().acts;
        self.note_if_drops(op);
        let result = op.result(|_| Repr::Boxed).map(|repr| self.b.func.new_value(repr));
        self.b.append(Inst { expects, ..Inst::new(op, args, result) });
        result.unwrap_or_else(|| self.b.constant(Const::NONE))
    }

    /// Adds a guard: an instruction that deoptimises if it fails.
    pub(super) fn checked(&mut self, op: Machine, args: &[Val]) -> Val {
        assert!(!self.has_acted, "a guard would repeat what has been done");
        let side_exit = self.deopt_point.side_exit.unwrap_or_else(|| self.side_exit_at(self.deopt_point.point, None));
        self.deopt_point.side_exit = Some(side_exit);
        let result = Op::from(op).result(|_| Repr::Boxed).map(|repr| self.b.func.new_value(repr));
        self.b.append(Inst { side_exit: Some(side_exit), ..Inst::new(op.into(), args, result) });
        result.unwrap_or_else(|| self.b.constant(Const::NONE))
    }

    /// Adds an operation of the runtime that has no immediate.
    pub(super) fn run(&mut self, operation: Operation, args: &[Val]) -> Val {
        self.emit(Op::runtime(operation), args)
    }

    pub(super) fn guard(&mut self, condition: Val, wanted: bool) {
        self.checked(Machine::Guard(wanted), &[condition]);
    }

    /// Guards that `fact` holds of `value`, and returns the value boxed.
    pub(super) fn having(&mut self, value: Val, fact: Fact) -> Val {
        let boxed = self.boxed(value);
        self.checked(Machine::Require(fact), &[boxed]);
        boxed
    }
}
