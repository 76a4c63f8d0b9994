//! Dead store elimination, for globals, fields and the captures of closures. Other variables have no stores in SSA.
//!
//! A store is removed only if every path overwrites it before anything that may read it, call, raise or return. A path
//! that goes round a loop is taken to read it, so one backward sweep is enough.
//!
//! ```text
//! StoreGlobal[x] 1; StoreGlobal[x] 2   becomes   StoreGlobal[x] 2
//! ```

use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use crate::opt::Context;
use crate::ssa::{Block, Effects, Function, Inst, Machine, Op, Region, Terminator, Val, flow};

/// Following no more places than this at a time keeps the pass linear.
const MAX_PLACES: usize = 64;

#[derive(Clone, Copy, PartialEq)]
struct Place {
    region: Region,
    holder: Option<Val>,
}

fn stored_by(inst: &Inst) -> Option<Place> {
    let holder = match inst.op {
        Op::StoreGlobal(_) => None,
        Op::Runtime(Operation::SetCapture, _) | Op::Machine(Machine::Store(_)) => Some(inst.args[0]),
        _ => return None,
    };
    Some(Place { region: inst.op.effects().writes, holder }).filter(|place| place.region != Region::Nothing)
}

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let types = context.types(func);
    with_effects(func, |inst| types.effects(inst))
}

pub(crate) fn with_effects(func: &mut Function, effects: impl Fn(&Inst) -> Effects) -> usize {
    let mut removed = 0;
    // The places that are sure to be overwritten, unseen, from the start of each block.
    let mut doomed_at = SecondaryMap::<Block, Vec<Place>>::new();
    for block in flow::reverse_postorder(func).into_iter().rev() {
        let data = &mut func.blocks[block];
        let mut doomed = match &data.terminator {
            // The instruction that leads to a handler raises, which is dealt with below.
            Terminator::Jump(edge) | Terminator::Try { ok: edge, .. } => doomed_at[edge.to].clone(),
            Terminator::Branch { then, otherwise, .. } => {
                doomed_at[then.to].iter().copied().filter(|place| doomed_at[otherwise.to].contains(place)).collect()
            }
            _ => Vec::new(),
        };
        data.insts.reverse();
        data.insts.retain(|inst| {
            let effects = effects(inst);
            match stored_by(inst) {
                Some(place) if doomed.contains(&place) => {
                    removed += 1;
                    return false;
                }
                Some(place) if doomed.len() < MAX_PLACES => doomed.push(place),
                Some(_) => {}
                None if effects.raises || effects.runs_user_code() || inst.side_exit.is_some() => doomed.clear(),
                // It does not release the old value, which it has seen.
                None if matches!(inst.op, Op::Machine(Machine::Overwrite(_))) => {
                    doomed.retain(|place| !effects.writes.overlaps(place.region));
                }
                // The runtime can reach a capture or a field through a value, but only Catnip code can reach a global.
                None if effects.reads == Region::Everything => doomed.retain(|place| place.holder.is_none()),
                None => doomed.retain(|place| !effects.reads.overlaps(place.region)),
            }
            true
        });
        data.insts.reverse();
        doomed_at[block] = doomed;
    }
    removed
}
