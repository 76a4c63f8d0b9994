//! Checks that each instruction and terminator gets the operands that it takes, in the right representations.

use catnipc_runtime::operations::Passed;

use super::{Verdict, Version};
use crate::ssa::{Block, Function, Inst, IntOp, Machine, Op, Passing, Program, Repr, Terminator, Val, repr_of};

pub(super) fn check(version: &Version) -> Verdict {
    for (block, data) in version.blocks() {
        if let Some(inst) = data.insts.iter().find(|inst| !fits_signature(version.program, version.func, inst)) {
            return Err(format!("wrong representations in {}", version.quote(inst)));
        }
        check_terminator(version, block).map_err(|fault| format!("{block}: {fault}"))?;
    }
    Ok(())
}

fn check_terminator(version: &Version, block: Block) -> Result<(), &'static str> {
    let (func, data) = (version.func, &version.func.blocks[block]);
    // A function has a convention once it is specialised. Its baseline version passes and returns boxed values.
    let follows_convention = !func.convention.params.is_empty() && !version.is_baseline;
    let returned = if follows_convention { func.convention.result } else { Repr::Boxed };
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
        Terminator::Return(result) if func.repr(*result) != returned => Err("a result does not fit the convention"),
        Terminator::TailCall { callee, args } if follows_convention => {
            let callee = &version.program.functions[*callee].convention;
            let fits = callee.params.iter().map(|passing| passing.repr()).eq(args.iter().map(|&arg| func.repr(arg)));
            // The caller's frame is gone, so nothing could keep a borrowed argument alive.
            if fits && callee.result == returned && !callee.params.contains(&Passing::Borrowed) {
                Ok(())
            } else {
                Err("a tail call does not fit the callee's convention")
            }
        }
        Terminator::Try { raised, .. } => match data.insts.split_last() {
            Some((_, earlier)) if earlier.iter().any(|inst| version.effects(inst).raises) => {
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
            M::IntToFloat | M::BoxSmall | M::Character | M::CharacterOrEmpty => args == [Int],
            M::BoolToInt | M::Guard(_) => args == [Bool],
            M::ExactInt(_) | M::ExactIntInPlace(_) | M::Test(_) | M::SameText | M::Store(_) | M::Overwrite(_) => {
                args == [Boxed, Boxed]
            }
            M::Unbox(_) | M::LowBits | M::NumberToFloat | M::Require(_) | M::Load(_) | M::Retain | M::Release => {
                args == [Boxed]
            }
            M::IsSmallInt | M::TextSize | M::UnboxUnsigned | M::Narrow(_) | M::ExpectRows(_) | M::HasTypeIdBelow(_) => {
                args == [Boxed]
            }
            M::LocateConstant(_) => args == [Boxed, Boxed, Int, Int],
            M::LoadEntryOr | M::StoreEntry => args == [Boxed, Int, Boxed],
            M::PutEntry => args == [Boxed, Int, Boxed, Boxed],
            M::SkipGaps(_) => args == [Boxed, Int, Int, Int, Int],
            M::Mixed(_) => args == [Float, Float, Bool],
            M::BoxMixed => args == [Float, Bool],
            M::Both | M::Either => args == [Bool, Bool],
            M::Select(repr) => args == [Bool, repr, repr],
            M::LoadItem(_) | M::LoadByte | M::LoadKey | M::TextIs(_) => args == [Boxed, Int, Int],
            M::StoreByte => args == [Boxed, Int, Int, Int],
            M::StoreItem(storage) => args == [Boxed, Int, Int, storage.repr()],
            M::LoadTupleItem | M::LoadCode | M::Pop(_) | M::LoadEntry | M::HasClass | M::StoreUnsigned(_) => {
                args == [Boxed, Int]
            }
            M::Append(storage) => args == [Boxed, storage.repr()],
            M::NewTuple | M::NewClosure(_) | M::StoreNew(..) => all(Boxed),
            M::NewList(storage) => all(storage.repr()),
            M::VectorLoop(number) => {
                let inputs = func.vector_loops[number as usize].inputs.iter().map(|&input| func.repr(input));
                [Int].into_iter().chain(inputs).eq(args)
            }
            M::CallDirect(callee) => {
                program.functions[callee].convention.params.iter().map(|passing| passing.repr()).eq(args)
            }
            M::TakeResume
            | M::TakeFrameState { .. }
            | M::DeoptPoint(_)
            | M::CheckStack
            | M::CheckInterrupt
            | M::Unexpected => args.is_empty(),
            M::ResumePoint(_) | M::TryOsr(_) => true,
        },
    };
    arguments_fit && result == inst.result.map(|result| func.repr(result))
}
