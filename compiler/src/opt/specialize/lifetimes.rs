//! Drops the holds on numbers, and the finalisation after a statement that has turned out to free nothing.

use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use crate::ssa::{Const, Inst, Op, Region, Repr, Val, ownership};

impl Specializer<'_> {
    pub(super) fn hold(&mut self, value: Val) -> Val {
        let value = self.held(value);
        if self.b.func.repr(value) != Repr::Boxed {
            return self.b.constant(Const::UNSET);
        }
        let expects = if self.wants_inline_paths() { Type::ANY } else { Type::NOTHING };
        self.emit_expecting(Op::runtime(Operation::Hold), &[value], expects)
    }

    /// `Keep` generates no code. It only places the release of what is held.
    pub(super) fn keep(&mut self, inst: &Inst) -> Val {
        let mut holds: Vec<Val> = inst.args.iter().map(|&hold| self.held(hold)).collect();
        holds.retain(|&hold| self.b.func.as_constant(hold).is_none());
        if !holds.is_empty() {
            self.emit(inst.op, &holds);
        }
        self.b.constant(Const::NONE)
    }

    pub(super) fn finalize(&mut self) -> Val {
        self.force_deferred();
        self.has_acted |= self.b.finalize_dropped();
        self.b.constant(Const::NONE)
    }

    /// Notes an instruction that may end the life of an object, or return one that the statement then drops.
    pub(super) fn note_if_drops(&mut self, op: Op) {
        let is_lifetime = matches!(op, Op::Runtime(Operation::Keep | Operation::Catch, _));
        if is_lifetime || ownership::overwritten(op, op.effects()) != Region::Nothing {
            self.b.note_drop();
        }
    }
}
