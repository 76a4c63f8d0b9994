//! Where each value of the source is now, what it is taken to be, and its conversion to what a use needs.

use catnipc_abi::value_type::Type;
use catnipc_runtime::View;

use super::Specializer;
use crate::ssa::{Block, Const, Fact, Inst, Machine, Op, Repr, Val, Var};

#[derive(Clone, Copy)]
pub(super) struct Location {
    variable: Var,
    pub(super) repr: Repr,
}

impl Specializer<'_> {
    /// Gives a value of the source its new one. Both copies of a loop give it the same representation.
    pub(super) fn define(&mut self, own: Val, new: Val) {
        let repr = self.b.func.repr(new);
        let location = *self.locations[own].get_or_insert_with(|| Location { variable: self.b.variable(repr), repr });
        self.b.write(location.variable, new);
    }

    /// The value as it is held.
    pub(super) fn held(&mut self, value: Val) -> Val {
        if let Some(constant) = self.source.as_constant(value) {
            return self.b.constant(constant);
        }
        self.force(value);
        self.b.read(self.locations[value].expect("a definition is written before its uses").variable)
    }

    /// The kinds that a value is taken to have here.
    pub(super) fn kinds(&self, value: Val) -> Type {
        let proved = self.types.get(value);
        match self.locations[value].map(|location| location.repr) {
            Some(Repr::Boxed) | None if self.is_guarded() && self.speculated_types[value].kinds.may_be(proved) => {
                self.speculated_types[value].kinds & proved
            }
            Some(Repr::Boxed) | None => proved,
            Some(unboxed) => unboxed.value_type(),
        }
    }

    pub(super) fn constant_int(&self, value: Val) -> Option<i64> {
        self.tables.scalar(self.source.as_constant(value)?)?.as_int()
    }

    /// Whether, if it is an integer, it can be had as a raw one.
    pub(super) fn fits_a_word(&self, value: Val) -> bool {
        let is_unboxed = self.locations[value].is_some_and(|location| location.repr != Repr::Boxed);
        is_unboxed || self.constant_int(value).is_some() || self.is_guarded() && !self.speculated_types[value].is_big()
    }

    /// How a block holds a parameter.
    pub(super) fn param_repr(&self, block: Block, param: Val) -> Repr {
        let (own, speculated) = (self.source.repr(param), &self.speculated_types[param]);
        let is_landing = self.source.blocks[block]
            .insts
            .first()
            .is_some_and(|first| first.op == Op::runtime(catnipc_runtime::operations::Operation::Catch));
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

    /// The value in a representation, with a guard unless that is sure to be possible.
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

    /// A value that has just been loaded for `inst`, raw if it is expected to have a raw form.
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
        let result = op.result(|_| Repr::Boxed).map(|repr| self.b.func.new_value(repr));
        self.b.append(Inst { expects, ..Inst::new(op, args, result) });
        result.unwrap_or_else(|| self.b.constant(Const::NONE))
    }

    /// Adds an instruction that leaves for the twin if it fails.
    pub(super) fn checked(&mut self, op: Machine, args: &[Val]) -> Val {
        assert!(!self.has_acted, "a guard would repeat what has been done");
        let side_exit = self.deopt_point.side_exit.unwrap_or_else(|| self.side_exit_at(self.deopt_point.point, None));
        self.deopt_point.side_exit = Some(side_exit);
        let result = Op::from(op).result(|_| Repr::Boxed).map(|repr| self.b.func.new_value(repr));
        self.b.append(Inst { side_exit: Some(side_exit), ..Inst::new(op.into(), args, result) });
        result.unwrap_or_else(|| self.b.constant(Const::NONE))
    }

    pub(super) fn guard(&mut self, condition: Val, wanted: bool) {
        self.checked(Machine::Guard(wanted), &[condition]);
    }

    /// The value, boxed, once a fact about it has been tested.
    pub(super) fn having(&mut self, value: Val, fact: Fact) -> Val {
        let boxed = self.boxed(value);
        self.checked(Machine::Require(fact), &[boxed]);
        boxed
    }
}
