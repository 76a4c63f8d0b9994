//! What each instruction of native code does with references by itself, before any `Retain` or `Release`.
//! The `counts` pass places those from these rules, and the verifier checks them against the same rules.

use catnipc_runtime::operations::{Operation, Passed};
use cranelift_entity::SecondaryMap;

use super::flow::Flow;
use super::{Const, Convention, Effects, Function, FunctionId, Inst, Machine, Op, Passing, Region, Repr, Storage, Val};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ownership {
    /// The value is unboxed, or surely not on the heap.
    #[default]
    Uncounted,
    /// The value comes with a reference, which the function must release or pass on.
    Owned,
    /// The value comes with no reference. `owner`, or else the program, keeps it alive until `place` is written.
    Borrowed { owner: Option<Val>, place: Region },
}

impl Ownership {
    /// The ownership of a heap constant, and of a parameter that the caller keeps alive.
    pub const BORROWED_FOR_THE_CALL: Ownership = Ownership::Borrowed { owner: None, place: Region::Nothing };
}

/// Whether `op` reads a value from memory, and takes no reference to it.
pub fn is_load(op: Op) -> bool {
    use Machine as M;
    matches!(
        op,
        Op::LoadGlobal(_)
            | Op::FixedGlobal(_)
            | Op::Machine(M::Load(_) | M::LoadItem(Storage::Boxed) | M::LoadTupleItem | M::LoadEntry | M::LoadKey)
    )
}

/// Whether `op` takes over a reference to its argument at `at`, whether or not it then raises.
pub fn consumes<'c>(op: Op, at: usize, convention_of: impl FnOnce(FunctionId) -> &'c Convention) -> bool {
    use Machine as M;
    match op {
        Op::Runtime(operation, _) => operation.signature().params.get(at) == Some(&Passed::Owned),
        Op::CallKnown(_) | Op::StoreGlobal(_) | Op::NewInstance(_) | Op::Present => true,
        Op::Machine(M::NewTuple | M::NewClosure(_) | M::Narrow(_) | M::ExpectRows(_) | M::Release) => true,
        Op::Machine(M::NewList(Storage::Boxed)) => true,
        Op::Machine(M::StoreNew(..)) => at > 0,
        Op::Machine(M::StoreEntry | M::PutEntry) => at == 2,
        Op::Machine(M::Store(_) | M::Overwrite(_) | M::Append(Storage::Boxed) | M::StoreItem(Storage::Boxed)) => at > 0,
        Op::Machine(M::ExactIntInPlace(_)) => at == 0,
        Op::Machine(M::CallDirect(callee)) => convention_of(callee).params[at] == Passing::Owned,
        _ => false,
    }
}

/// Returns the region in which an instruction with these effects may drop a value that is stored there.
pub fn overwritten(op: Op, effects: Effects) -> Region {
    match op {
        // Storing an unboxed item, or adding one, drops no value.
        Op::Machine(Machine::StoreItem(storage)) if storage != Storage::Boxed => Region::Nothing,
        Op::Machine(Machine::Append(_) | Machine::VectorLoop(_)) | Op::Runtime(Operation::MixList, _) => {
            Region::Nothing
        }
        _ => effects.writes,
    }
}

/// Returns how each value of a specialised function is owned where it is defined.
pub fn classify(func: &Function, flow: &Flow) -> SecondaryMap<Val, Ownership> {
    let mut ownership = SecondaryMap::new();
    for value in func.values().filter(|&value| matches!(func.as_constant(value), Some(Const::Heap(_)))) {
        ownership[value] = Ownership::BORROWED_FOR_THE_CALL;
    }
    for (&param, &passing) in func.params().iter().zip(&func.convention.params) {
        ownership[param] = match passing {
            Passing::Owned => Ownership::Owned,
            Passing::Borrowed => Ownership::BORROWED_FOR_THE_CALL,
            Passing::Unboxed(_) | Passing::Unused => Ownership::Uncounted,
        };
    }
    let mut receivers = SecondaryMap::<Val, Vec<Val>>::new();
    for data in flow.order.iter().map(|&block| &func.blocks[block]) {
        for inst in &data.insts {
            if let Some(result) = inst.result.filter(|&result| func.repr(result) == Repr::Boxed) {
                ownership[result] = of_result(func, inst);
            }
        }
        for edge in data.terminator.edges() {
            for (&param, &arg) in func.blocks[edge.to].params.iter().zip(&edge.args) {
                receivers[arg].push(param);
            }
        }
    }
    // A block parameter owns its value if any edge may pass it an object.
    let mut pending = Vec::from_iter(func.values().filter(|&value| ownership[value] != Ownership::Uncounted));
    while let Some(value) = pending.pop() {
        for &param in &receivers[value] {
            if std::mem::replace(&mut ownership[param], Ownership::Owned) == Ownership::Uncounted {
                pending.push(param);
            }
        }
    }
    ownership
}

/// Returns how the boxed result of `inst` is owned.
fn of_result(func: &Function, inst: &Inst) -> Ownership {
    match inst.op {
        Op::Machine(Machine::BoxSmall | Machine::BoxMixed) => Ownership::Uncounted,
        Op::Machine(Machine::LoadItem(Storage::Numbers) | Machine::Pop(Storage::Numbers)) => Ownership::Uncounted,
        Op::Box if func.repr(inst.args[0]) != Repr::Int => Ownership::Uncounted,
        op if is_load(op) => Ownership::Borrowed { owner: inst.args.first().copied(), place: op.effects().reads },
        _ => Ownership::Owned,
    }
}
