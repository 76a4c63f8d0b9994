//! Lists the copies, allocations and boxes that are left in the hot code of a specialised program, for `explain`.

use std::collections::BTreeMap;

use catnipc_runtime::operations::Operation;

use crate::opt::specialize::Dispatch;
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Machine, Op, Program, Terminator};

/// What `op` costs, and why it is still there.
fn cost(op: Op) -> Option<(&'static str, &'static str)> {
    use Operation as O;
    Some(match op {
        Op::Runtime(O::PrivateCopy, _) => (
            "copy",
            "a callback gets a deep copy of a struct, since it may keep it, change it or tell it from the original",
        ),
        Op::Runtime(O::CopyFor, _) => {
            ("copy", "a callback keeps a field of its argument, and gets a deep copy if that holds a struct")
        }
        Op::NewInstance(_) => ("allocation", "the struct is stored, returned or passed to a call"),
        Op::Machine(Machine::NewTuple) => ("allocation", "the tuple is stored, returned or passed to a call"),
        Op::Machine(Machine::NewClosure(_)) => ("allocation", "the closure is stored, returned or passed to a call"),
        Op::Runtime(O::MakeList | O::MakeListFor | O::MakeListOf | O::CopyList, _)
        | Op::Machine(Machine::NewList(_)) => ("allocation", "a list is always made on the heap"),
        Op::Runtime(O::MakeDict | O::MakeRecord, _) => ("allocation", "a dict is always made on the heap"),
        Op::Runtime(O::SliceText, _) => ("allocation", "the slice is used for more than a comparison with a constant"),
        Op::Runtime(O::GetSlot | O::SetSlot, _) => {
            ("variable in memory", "the function has too many variables at once")
        }
        Op::Runtime(O::MakeComplex, _) => ("boxing", "the complex number is stored, returned or passed to a call"),
        Op::Runtime(O::BoxUnsigned, _) => ("boxing", "an integer of 64 bits is stored, returned or passed to a call"),
        Op::Machine(Machine::ExactInt(_) | Machine::ExactIntInPlace(_)) => {
            ("boxing", "an integer is expected to outgrow 64 bits")
        }
        _ => return None,
    })
}

pub fn of(program: &Program) -> Vec<Dispatch> {
    // Peeling and versioning leave several copies of one instruction.
    let mut found = BTreeMap::new();
    for func in program.functions.values().filter(|func| !func.is_dead && func.baseline.is_some()) {
        let flow = Flow::of(func);
        let loops = Loops::of(&flow);
        for &block in &flow.order {
            let (data, is_in_loop) = (&func.blocks[block], loops.innermost[block].is_some());
            if (is_in_loop || !func.is_cold) && data.terminator != Terminator::Unreachable {
                for key in data.insts.iter().filter_map(|inst| inst.location.zip(cost(inst.op))) {
                    *found.entry(key).or_default() |= is_in_loop;
                }
            }
        }
    }
    let dispatch = |((location, (operation, reason)), is_in_loop): ((_, (&str, &str)), _)| Dispatch {
        location,
        operation: operation.into(),
        is_in_loop,
        is_rare: false,
        reason: reason.into(),
    };
    found.into_iter().map(dispatch).collect()
}
