//! Joins consecutive arithmetic stages of a broadcast into one `MapChain`, which saves the lists between them.
//!
//! A stage joins the next if that is its only user and nothing observable lies between them. The runtime runs the chain
//! in one pass if no stage can raise, and otherwise stage by stage.
//!
//! ```text
//! items.[* 2].[+ 1]   becomes   MapChain[*, +] items, 2, 1
//! ```

use catnipc_abi::immediate::Immediate;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::parallel::broadcast::{LONGEST_CHAIN, with_stage};

use crate::opt::Context;
use crate::ssa::{Function, Inst, Op};

/// The operators of a chain or of a single stage, packed as `MapChain` takes them.
fn stages(op: Op) -> Option<u32> {
    match op {
        Op::Runtime(Operation::MapBinary, Immediate::Binary(op)) => Some(with_stage(0, 0, op)),
        Op::Runtime(Operation::MapChain, Immediate::Number(operators)) => Some(operators),
        _ => None,
    }
}

pub fn run(func: &mut Function, _: &mut Context) -> usize {
    let (uses, mut fused) = (func.use_counts(), 0);
    for data in func.blocks.values_mut() {
        let mut kept: Vec<Inst> = Vec::new();
        for mut inst in std::mem::take(&mut data.insts) {
            // The earlier stages move down to this one, so nothing between may be observable.
            if let Op::Runtime(Operation::MapBinary, Immediate::Binary(op)) = inst.op
                && let Some(at) = kept.iter().rposition(|earlier| {
                    earlier.op.effects() != crate::ssa::Effects::PURE || earlier.side_exit.is_some()
                })
                && let Some(operators) = stages(kept[at].op)
                && kept[at].result == Some(inst.args[0])
                && uses[inst.args[0]] == 1
                && kept[at].location == inst.location
                && kept[at].args.len() <= LONGEST_CHAIN
            {
                let mut earlier = kept.remove(at);
                inst.op = Op::Runtime(
                    Operation::MapChain,
                    Immediate::Number(with_stage(operators, earlier.args.len() - 1, op)),
                );
                earlier.args.push(inst.args[1]);
                inst.args = earlier.args;
                fused += 1;
            }
            kept.push(inst);
        }
        data.insts = kept;
    }
    fused
}
