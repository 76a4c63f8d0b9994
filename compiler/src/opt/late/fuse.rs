//! Joins the stages of a broadcast into one `MapChain`, which saves the lists between them.
//!
//! A stage joins the one that takes its result, as a target or as an operand, if that is its only user and nothing
//! observable lies between them. The runtime runs the chain in one pass if no stage raises, and otherwise stage by stage.
//! Arithmetic on floats also gets [a loop of its own](super::chain_loops).
//!
//! ```text
//! sum(x.[* 2].[+ y.[** 2]])   becomes   MapChain of the plan `x 2 * y 2 ** + sum`
//! ```

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::metadata::Constant;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::{C_FUNCTIONS, Operation};
use catnipc_runtime::parallel::broadcast::Stage;
use catnipc_runtime::protocol::arith::reduce::Reduction;
use foldhash::HashMap;

use super::chain_loops;
use crate::opt::Context;
use crate::ssa::{Const, Effects, Function, Inst, Op, Tables, Val};

/// The most steps of one plan.
const LONGEST_PLAN: usize = 64;

/// Stages that have been joined.
pub(super) struct Chain {
    pub plan: Vec<Stage>,
    /// Each with whether it is expected to be a list.
    pub operands: Vec<(Val, bool)>,
    /// Whether each stage is expected to work on lists of floats.
    is_on_floats: bool,
}

impl Chain {
    fn of_operand(operand: Val, is_list: bool) -> Chain {
        Chain { plan: vec![Stage::Operand], operands: vec![(operand, is_list)], is_on_floats: true }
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
    let (uses, mut fused, mut on_floats) = (func.use_counts(), 0, HashMap::default());
    for block in func.blocks.keys() {
        let mut kept: Vec<(Inst, Option<Chain>)> = Vec::new();
        for inst in std::mem::take(&mut func.blocks[block].insts) {
            let Some((stage, inputs)) = stage_of(&inst, func, context.tables) else {
                kept.push((inst, None));
                continue;
            };
            let mut chain =
                Chain { plan: vec![stage], operands: Vec::new(), is_on_floats: inst.expects.may_be(Type::FLOAT) };
            for (place, &input) in inputs.iter().enumerate().rev() {
                // The earlier stages move down to this one, so nothing between may be observable.
                let is_observable = |inst: &Inst| inst.op.effects() != Effects::PURE || inst.side_exit.is_some();
                let joined = kept.iter().rposition(|(earlier, _)| is_observable(earlier)).filter(|&at| {
                    let (earlier, stages) = &kept[at];
                    stages
                        .as_ref()
                        .is_some_and(|it| it.plan.len() + chain.plan.len() < LONGEST_PLAN && it.gives_items())
                        && earlier.result == Some(input)
                        && uses[input] == 1
                        && earlier.location == inst.location
                });
                let earlier = joined
                    .and_then(|at| kept.remove(at).1)
                    .unwrap_or_else(|| Chain::of_operand(input, place == 0 || inst.expects.may_be(Type::LIST)));
                chain.is_on_floats &= earlier.is_on_floats;
                chain.plan.splice(..0, earlier.plan);
                chain.operands.splice(..0, earlier.operands);
            }
            kept.push((inst, Some(chain)));
        }
        for (mut inst, chain) in kept {
            if let Some(chain) = chain.filter(Chain::gains) {
                let plan =
                    context.tables.constant(Constant::Ints(chain.plan.iter().map(|stage| stage.code()).collect()));
                (inst.op, inst.expects) = (Op::runtime(Operation::MapChain), Type::NOTHING);
                inst.args = [func.constant(plan)].into_iter().chain(chain.operands.iter().map(|&(it, _)| it)).collect();
                on_floats.extend(inst.result.filter(|_| chain.is_on_floats).zip(Some(chain)));
                fused += 1;
            }
            func.blocks[block].insts.push(inst);
        }
    }
    if !on_floats.is_empty() {
        chain_loops::write(func, context.tables, on_floats);
    }
    fused
}
