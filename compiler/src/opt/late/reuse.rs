//! Lets a new struct, or an integer of 64 bits, take the block of the one that it replaces in a field.
//!
//! If the old one has the same type and no other reference, only its fields are written. Nothing is allocated or freed.
//! Only `id` could tell, so a program that may call that keeps its allocations.
//!
//! ```text
//! v3 = NewInstance v1, v2; StoreField[position] v0, v3   becomes   StoreNew[position] v0, v1, v2
//! ```

use catnipc_abi::descriptor::Intrinsic;
use catnipc_runtime::operations::Operation;
use foldhash::HashMap;

use crate::ssa::{Function, Machine, Op, Program, Val};

fn is_box(op: Op) -> bool {
    matches!(op, Op::NewInstance(_) | Op::Runtime(Operation::BoxUnsigned, _))
}

pub fn run(program: &mut Program) -> usize {
    let mut builtins = program.tables.metadata.constants.iter().filter_map(|it| program.tables.descriptor_of(it));
    if builtins.any(|builtin| builtin.intrinsic == Some(Intrinsic::Identity)) {
        return 0;
    }
    let optimised = Vec::from_iter(program.functions.keys().filter(|&id| program.is_optimised(id)));
    optimised.into_iter().map(|id| rewrite(&mut program.functions[id])).sum()
}

fn rewrite(func: &mut Function) -> usize {
    let (uses, mut count) = (func.use_counts(), 0);
    for block in func.blocks.keys() {
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        // Where each object is made, and how many frame states have mentioned it since. Those can build their own.
        let mut made = HashMap::<Val, (usize, u32)>::default();
        for at in 0..insts.len() {
            for value in func.uses(&insts[at]).skip(insts[at].args.len()) {
                made.entry(value).and_modify(|(_, mentions)| *mentions += 1);
            }
            match (insts[at].op, &insts[at].args[..], insts[at].result) {
                (op, _, Some(result)) if is_box(op) => _ = made.insert(result, (at, 0)),
                (Op::Machine(Machine::Store(slot)), &[holder, new], _)
                    if let Some(&(place, mentions)) = made.get(&new)
                        && uses[new] == 1 + mentions =>
                {
                    insts[at].op = match insts[place].op {
                        Op::NewInstance(type_id) => Machine::StoreNew(slot, type_id).into(),
                        _ => Machine::StoreUnsigned(slot).into(),
                    };
                    insts[at].args = [holder].into_iter().chain(insts[place].args.iter().copied()).collect();
                    count += 1;
                }
                _ => {}
            }
        }
        func.blocks[block].insts = insts;
    }
    count
}
