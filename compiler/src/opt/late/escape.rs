//! Removes the allocation of a struct, a tuple, a string or a boxed number that no instruction uses.
//!
//! Earlier passes have forwarded the object's parts to the loads that read them. If only frame states still mention the
//! object, each of their side exits builds it when it deoptimises, and CFG simplification drops the instruction.
//!
//! ```text
//! v3 = NewTuple v1, v2
//! Guard(true) v4  else resume 1(v3)   becomes   Guard(true) v4  else resume 1(a new tuple of v1, v2)
//! ```

use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use crate::opt::Context;
use crate::ssa::{Built, Function, Inst, Machine, Op, Val};

/// Whether a side exit can do what `op` does, at any later time, from the same operands.
fn can_be_built(op: Op) -> bool {
    use Operation as O;
    match op {
        Op::Machine(machine) => matches!(
            machine,
            Machine::NewTuple
                | Machine::BoxMixed
                | Machine::Character
                | Machine::CharacterOrEmpty
                | Machine::NewClosure(_)
        ),
        Op::Runtime(operation, _) => matches!(
            operation,
            O::BoxUnsigned | O::MakeComplex | O::SliceText | O::ReverseText | O::TypeOf | O::FormatNumber
        ),
        _ => matches!(op, Op::NewInstance(_) | Op::Box),
    }
}

pub fn run(func: &mut Function, _: &mut Context) -> usize {
    let mut real_uses = SecondaryMap::<Val, u32>::new();
    let by_terminators = func.blocks.values().flat_map(|data| data.terminator.uses());
    func.insts()
        .flat_map(|inst| inst.args.iter().copied())
        .chain(by_terminators)
        .for_each(|value| real_uses[value] += 1);
    let definitions = func.definitions();
    let allocation = |value: Val| definitions[value].filter(|inst| can_be_built(inst.op));
    // A part is boxed only when the object is built.
    let unboxed = |&part: &Val| definitions[part].filter(|inst| inst.op == Op::Box).map_or(part, |inst| inst.args[0]);

    let mut unneeded: Vec<&Inst> =
        func.values().filter(|&value| real_uses[value] == 0).filter_map(allocation).collect();
    let mut recipes: Vec<Built> = Vec::new();
    while let Some(inst) = unneeded.pop() {
        for &part in &inst.args {
            real_uses[part] -= 1;
            unneeded.extend(allocation(part).filter(|_| real_uses[part] == 0));
        }
        recipes.extend(inst.result.map(|value| Built {
            value,
            op: inst.op,
            parts: if Built::holds_values(inst.op) {
                inst.args.iter().map(unboxed).collect()
            } else {
                inst.args.clone()
            },
        }));
    }
    // An object is found before its parts, and must be built after them.
    for side_exit in func.side_exits.values_mut() {
        for recipe in &recipes {
            if side_exit
                .values
                .iter()
                .chain(side_exit.built.iter().flat_map(|built| &built.parts))
                .any(|&value| value == recipe.value)
            {
                side_exit.built.insert(0, recipe.clone());
            }
        }
    }
    recipes.len()
}
