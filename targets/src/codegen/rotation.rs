//! Loop rotation: the test at the head of a loop is repeated at its end, so that an iteration takes one branch and no jump.

use catnipc_compiler::ssa::flow::Loops;
use catnipc_compiler::ssa::{Block, Edge, Function, Inst, Machine, Op, Repr, Terminator, Val};
use cranelift_entity::EntitySet;

use super::body::Body;

#[derive(Default)]
pub(super) struct Rotations {
    pub(super) headers: EntitySet<Block>,
    /// The values that those define, which then have several definitions.
    pub(super) values: EntitySet<Val>,
}

impl Rotations {
    /// Chooses the innermost loops whose headers are only their tests.
    pub(super) fn of(func: &Function, loops: &Loops) -> Rotations {
        let is_test = |inst: &Inst| {
            matches!(inst.op, Op::Machine(Machine::DeoptPoint(_) | Machine::Compare(_) | Machine::Load(_)))
        };
        let mut rotations = Rotations::default();
        for found in loops.all.iter().filter(|found| found.is_innermost && found.blocks.len() > 1) {
            let (header, insts) =
                (&func.blocks[found.header], found.blocks.iter().flat_map(|&block| &func.blocks[block].insts));
            // Cranelift would spill and reload an invariant float at each turn.
            let has_floats = insts.flat_map(|inst| &inst.args).any(|&arg| func.repr(arg) == Repr::Float);
            if !has_floats && matches!(header.terminator, Terminator::Branch { .. }) && header.insts.iter().all(is_test)
            {
                rotations.headers.insert(found.header);
                rotations
                    .values
                    .extend(header.params.iter().copied().chain(header.insts.iter().filter_map(|it| it.result)));
            }
        }
        rotations
    }
}

impl Body<'_, '_> {
    /// Runs the header that `edge` goes back to, in place of the jump there.
    pub(super) fn repeat_header(&mut self, edge: &Edge) {
        let (header, args) = (&self.func.blocks[edge.to], self.get_all(&edge.args));
        header.params.iter().zip(args).for_each(|(&param, value)| self.set(param, value));
        header.insts.iter().for_each(|inst| self.define(inst));
        self.terminator(&header.terminator);
    }
}
