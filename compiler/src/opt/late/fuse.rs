//! Joins the stages of a broadcast into one `MapChain`, which saves the lists between them.
//!
//! A stage joins the one that takes its result, as a target or as an operand, if that is its only user and nothing
//! observable lies between them. The runtime runs the chain in one pass if no stage raises, and otherwise stage by stage.
//!
//! ```text
//! sum(x.[* 2].[+ y.[** 2]])   becomes   MapChain of the plan `x 2 * y 2 ** + sum`
//! ```

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::metadata::Constant;
use catnipc_runtime::operations::{C_FUNCTIONS, Operation};
use catnipc_runtime::parallel::broadcast::Stage;
use catnipc_runtime::protocol::arith::reduce::Reduction;

use crate::opt::Context;
use crate::ssa::{Const, Effects, Function, Inst, Op, Tables, Val};

/// The most steps of one plan.
const LONGEST_PLAN: usize = 64;

/// Stages that have been joined.
#[derive(Default)]
struct Chain {
    plan: Vec<Stage>,
    operands: Vec<Val>,
}

impl Chain {
    fn of_operand(operand: Val) -> Chain {
        Chain { plan: vec![Stage::Operand], operands: vec![operand] }
    }

    fn gives_items(&self) -> bool {
        !matches!(self.plan.last(), Some(Stage::Reduce(_)))
    }

    fn gains(&self) -> bool {
        self.plan.iter().filter(|&&stage| stage != Stage::Operand).count() > 1
            || self.plan.iter().any(|stage| stage.is_function())
    }
}

/// The stage that applies a constant function of `math` to unboxed numbers.
pub(crate) fn function_stage(tables: &Tables, function: Const) -> Option<Stage> {
    let descriptor = tables.descriptor(function)?;
    match descriptor.intrinsic? {
        Intrinsic::Sqrt => Some(Stage::Sqrt),
        Intrinsic::CFunction => {
            C_FUNCTIONS.iter().position(|&(name, _)| name == descriptor.name).map(|which| Stage::Function(which as u8))
        }
        _ => None,
    }
}

/// The stage that `inst` is, with its target and its operand.
fn stage_of(inst: &Inst, func: &Function, tables: &Tables) -> Option<(Stage, Vec<Val>)> {
    use Operation as O;
    let stage = match (inst.op, &inst.args[..]) {
        (Op::Runtime(O::MapUnary, Immediate::Unary(op)), _) => Stage::Unary(op),
        (Op::Runtime(O::MapBinary, Immediate::Binary(op)), _) => Stage::Binary(op),
        (Op::Runtime(O::MapCompare, Immediate::Compare(op)), _) => Stage::Compare(op),
        (Op::Runtime(O::FilterCompare, Immediate::Compare(op)), _) => Stage::Filter(op),
        (Op::Runtime(O::MapWith, _), &[_, operand]) => {
            func.as_constant(operand).and_then(|it| function_stage(tables, it)).unwrap_or(Stage::With)
        }
        (Op::Runtime(O::Call, Immediate::Shape(CallShapeId::POSITIONAL)), &[builtin, target]) => {
            let reduction = Reduction::of(tables.intrinsic(func.as_constant(builtin)?)?)?;
            return Some((Stage::Reduce(reduction), vec![target, builtin]));
        }
        _ => return None,
    };
    Some((stage, inst.args.to_vec()))
}

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let (uses, mut fused) = (func.use_counts(), 0);
    for block in func.blocks.keys() {
        let mut kept: Vec<(Inst, Option<Chain>)> = Vec::new();
        for inst in std::mem::take(&mut func.blocks[block].insts) {
            let Some((stage, inputs)) = stage_of(&inst, func, context.tables) else {
                kept.push((inst, None));
                continue;
            };
            let mut chain = Chain { plan: vec![stage], operands: Vec::new() };
            for &input in inputs.iter().rev() {
                // The earlier stages move down to this one, so nothing between may be observable.
                let is_observable = |inst: &Inst| inst.op.effects() != Effects::PURE || inst.side_exit.is_some();
                let joined = kept.iter().rposition(|(earlier, _)| is_observable(earlier)).filter(|&at| {
                    let (earlier, stages) = &kept[at];
                    stages.as_ref().is_some_and(|it| it.plan.len() + chain.plan.len() < LONGEST_PLAN && it.gives_items())
                        && earlier.result == Some(input)
                        && uses[input] == 1
                        && earlier.location == inst.location
                });
                let earlier = joined.and_then(|at| kept.remove(at).1).unwrap_or_else(|| Chain::of_operand(input));
                chain.plan.splice(..0, earlier.plan);
                chain.operands.splice(..0, earlier.operands);
            }
            kept.push((inst, Some(chain)));
        }
        for (mut inst, chain) in kept {
            if let Some(Chain { plan, operands }) = chain.filter(Chain::gains) {
                let plan = context.tables.constant(Constant::Ints(plan.into_iter().map(Stage::code).collect()));
                inst.op = Op::runtime(Operation::MapChain);
                inst.args = [func.constant(plan)].into_iter().chain(operands).collect();
                fused += 1;
            }
            func.blocks[block].insts.push(inst);
        }
    }
    fused
}
