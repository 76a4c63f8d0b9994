//! Which values are known to be on the heap, so that a guard or a reference count need not test their tags.

use catnipc_compiler::ssa::flow::Flow;
use catnipc_compiler::ssa::{Block, Fact, Inst, Machine, Op, Val};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// The most proofs that are kept for one value, which keeps the time linear.
const MOST_PROOFS: usize = 4;

/// What the instructions so far have shown. They must come in an order in which each block follows its dominators.
#[derive(Default)]
pub(super) struct KnownObjects {
    proofs: SecondaryMap<Val, SmallVec<[Block; 2]>>,
}

impl KnownObjects {
    pub(super) fn contains(&self, value: Val, block: Block, flow: &Flow) -> bool {
        self.proofs[value].iter().any(|&proof| flow.dominates(proof, block))
    }

    /// Notes what `inst`, of `block`, shows once it has run.
    pub(super) fn note(&mut self, inst: &Inst, block: Block, flow: &Flow) {
        use Machine as M;
        let object = match inst.op {
            Op::Machine(M::Require(Fact::TypeId(_) | Fact::TypeIdAmong { .. } | Fact::Unfrozen)) => Some(inst.args[0]),
            Op::Machine(M::Require(fact)) if fact.is_of_list() => Some(inst.args[0]),
            Op::Machine(M::Load(_) | M::Store(_) | M::LoadTupleItem) => Some(inst.args[0]),
            Op::NewInstance(_) | Op::Machine(M::NewTuple | M::NewList(_) | M::NewClosure(_) | M::Character) => {
                inst.result
            }
            _ => None,
        };
        if let Some(object) = object.filter(|&it| !self.contains(it, block, flow)) {
            let proofs = &mut self.proofs[object];
            proofs.truncate(MOST_PROOFS - 1);
            proofs.push(block);
        }
    }
}
