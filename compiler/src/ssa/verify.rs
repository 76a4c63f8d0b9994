//! Checks the rules of SSA and of representations. Tests run it after every pass.

use catnipc_runtime::operations::Passed;
use cranelift_entity::SecondaryMap;

use super::{Block, Function, Inst, IntOp, Machine, Op, Program, Repr, Terminator, Val, repr_of};
use crate::ssa::flow::Flow;

/// The first fault in any function, with its place.
pub fn program(program: &Program) -> Result<(), String> {
    for (id, func) in &program.functions {
        for body in [Some(func), func.baseline.as_deref()].into_iter().flatten() {
            function(program, body).map_err(|fault| format!("in {id}:{}: {fault}", program.function_name(id)))?;
        }
    }
    Ok(())
}

pub fn function(program: &Program, func: &Function) -> Result<(), String> {
    let flow = Flow::of(func);
    // The block of each definition, and the place in it: parameters are at zero.
    let mut defined: SecondaryMap<Val, Option<(Block, usize)>> = SecondaryMap::new();
    for &block in &flow.order {
        let data = &func.blocks[block];
        let results = data.insts.iter().enumerate().filter_map(|(at, inst)| Some((inst.result?, at + 1)));
        for (value, at) in data.params.iter().map(|&param| (param, 0)).chain(results) {
            if func.as_constant(value).is_some() || defined[value].replace((block, at)).is_some() {
                return Err(format!("{value} is defined twice"));
            }
        }
    }
    let check_use = |value: Val, block: Block, at: usize| {
        let reaches = |(defining_block, place)| {
            if defining_block == block { place <= at } else { flow.dominates(defining_block, block) }
        };
        let is_defined = func.as_constant(value).is_some() || defined[value].is_some_and(reaches);
        if is_defined {
            Ok(())
        } else {
            Err(format!("{value} is used in {block}, which its definition does not dominate"))
        }
    };
    for &block in &flow.order {
        let data = &func.blocks[block];
        for (at, inst) in data.insts.iter().enumerate() {
            func.uses(inst).chain(inst.held.iter().copied()).try_for_each(|value| check_use(value, block, at))?;
            if !fits_signature(program, func, inst) {
                return Err(format!("wrong representations in `{}`", program.inst_text(func, inst)));
            }
        }
        data.terminator.uses().try_for_each(|value| check_use(value, block, usize::MAX))?;
        check_terminator(func, block).map_err(|fault| format!("{block}: {fault}"))?;
    }
    Ok(())
}

fn check_terminator(func: &Function, block: Block) -> Result<(), &'static str> {
    let data = &func.blocks[block];
    for edge in data.terminator.edges() {
        let reprs = |values: &[Val]| values.iter().map(|&value| func.repr(value)).collect::<Vec<_>>();
        if edge.to == Function::ENTRY || reprs(&edge.args) != reprs(&func.blocks[edge.to].params) {
            return Err("an edge does not fit its block");
        }
    }
    match &data.terminator {
        Terminator::Branch { condition, .. } if func.repr(*condition) != Repr::Bool => {
            Err("a condition is not an unboxed bool")
        }
        Terminator::Try { raised, .. } => match data.insts.split_last() {
            Some((_, earlier)) if earlier.iter().any(|inst| inst.op.effects().raises) => {
                Err("a handler covers two instructions")
            }
            Some((last, _)) if last.result.is_some_and(|result| raised.args.contains(&result)) => {
                Err("a handler takes a result")
            }
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}

fn fits_signature(program: &Program, func: &Function, inst: &Inst) -> bool {
    use Machine as M;
    use Repr::{Bool, Boxed, Float, Int};
    let args: Vec<Repr> = inst.args.iter().map(|&arg| func.repr(arg)).collect();
    let all = |repr| args.iter().all(|&arg| arg == repr);
    let result = inst.op.result(|callee| program.functions[callee].convention.result);
    let arguments_fit = match inst.op {
        Op::Runtime(operation, immediate) if immediate.kind() != operation.signature().immediate => false,
        Op::Runtime(operation, _) => match operation.signature().params {
            [fixed @ .., Passed::Rest] => args.len() >= fixed.len() && all(Boxed),
            params => params.iter().map(|&passed| repr_of(passed)).eq(args.iter().map(|&arg| Some(arg))),
        },
        Op::CallKnown(callee) => all(Boxed) && args.len() == 1 + program.tables.metadata.functions[callee].params.len(),
        Op::LoadGlobal(_) | Op::FixedGlobal(_) => args.is_empty(),
        Op::StoreGlobal(_) | Op::Present | Op::HasTypeId(_) | Op::IsClosureOf(_) => args == [Boxed],
        Op::Box => args.len() == 1 && args != [Boxed],
        Op::Not => args == [Bool],
        Op::NextIteration => args == [Int],
        Op::NewInstance(_) => all(Boxed),
        Op::Machine(machine) => match machine {
            M::Int(IntOp::MulAddMod) => args == [Int; 4],
            M::Int(_) | M::CheckBelow | M::CheckIndex => args == [Int, Int],
            M::Float(_) | M::FloatToInt => all(Float),
            M::Compare(_) => args == [Int, Int] || args == [Float, Float],
            M::IntToFloat | M::BoxSmall => args == [Int],
            M::BoolToInt | M::Guard(_) => args == [Bool],
            M::ExactInt(_) | M::Test(_) | M::SameText | M::Store(_) | M::Overwrite(_) => args == [Boxed, Boxed],
            M::Unbox(_) | M::LowBits | M::NumberToFloat | M::Require(_) | M::Load(_) | M::Retain | M::Release => {
                args == [Boxed]
            }
            M::IsSmallInt => args == [Boxed],
            M::Mixed(_) => args == [Float, Float, Bool],
            M::BoxMixed => args == [Float, Bool],
            M::Both => args == [Bool, Bool],
            M::Select(repr) => args == [Bool, repr, repr],
            M::LoadItem(_) => args == [Boxed, Int, Int],
            M::StoreItem(storage) => args == [Boxed, Int, Int, storage.0],
            M::LoadTupleItem | M::LoadCharacter | M::LoadCode | M::Pop(_) => args == [Boxed, Int],
            M::Append(storage) => args == [Boxed, storage.0],
            M::NewTuple | M::NewClosure(_) => all(Boxed),
            M::CallDirect(callee) => {
                program.functions[callee].convention.params.iter().map(|passing| passing.repr()).eq(args)
            }
            M::TakeResume | M::TakeFrameState(..) | M::CheckStack | M::Unexpected => args.is_empty(),
            M::ResumePoint(_) | M::TryOsr(_) => true,
        },
    };
    arguments_fit && result == inst.result.map(|result| func.repr(result))
}

#[cfg(test)]
mod tests;
