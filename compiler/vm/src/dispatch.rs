//! The loop that runs instructions.

use std::slice;

use catnipc_abi::operator::BinaryOp;
use catnipc_runtime::core::interrupt;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::protocol::call::Holds;
use catnipc_runtime::{Closure, Instance, Result, Typed, Value};

use super::bytecode::{Address, Bytecode, Instruction, Targets};
use super::calls::{self, Caller};
use super::frames::Frames;
use super::shortcuts::closure_of;

/// Runs the function whose frame is open, from `at`, until it returns or raises.
pub(super) fn run(code: &Bytecode, frames: &mut Frames, mut at: Address) -> Result<Value> {
    let instructions = &code.instructions[..];
    loop {
        let instruction = &instructions[at as usize];
        let next = if let Instruction::Return(operand) = *instruction {
            let value = frames.take(operand);
            match frames.take_holds().map_or(Ok(()), Holds::release) {
                Ok(()) => {
                    let Some(link) = frames.pop() else { return Ok(value) };
                    frames.deliver(link.result, value);
                    Ok(link.from + 1)
                }
                Err(error) => Err(error),
            }
        } else {
            step(code, frames, instruction, at)
        };
        at = match next {
            Ok(next) => next,
            Err(error) => calls::unwind(code, frames, at, error)?,
        };
    }
}

/// Runs the instruction `at`, and returns the address of the next.
// Unoptimised, its frame is large, and need not be part of the caller's.
#[cfg_attr(not(debug_assertions), inline(always))]
fn step(code: &Bytecode, frames: &mut Frames, instruction: &Instruction, at: Address) -> Result<Address> {
    use Instruction as I;
    let choose = |truth, targets: Targets| Ok(if truth { targets.then } else { targets.otherwise });
    macro_rules! set {
        ($result:ident = $value:expr) => {{
            let value = $value;
            frames.set($result, value.into())
        }};
    }
    match *instruction {
        I::Move { result, from } => set!(result = frames.take(from)),
        I::Release(operands) => code.list(operands).iter().for_each(|&operand| frames.finish(operand)),
        I::Poll => interrupt::poll()?,
        I::StoreGlobal { global, from } => {
            let value = frames.take(from);
            frames.set_global(global, value);
        }
        I::Operate { operation, immediate, result, operands } => {
            let value = frames.operate(operation, immediate, code.list(operands))?;
            frames.deliver(result, value);
        }
        I::Apply { operation, immediate, result, operand } => {
            let value = frames.with_one(operand, |value| operation.function()(immediate, slice::from_ref(value)))?;
            frames.deliver(result, value);
        }

        I::Add { result, operands } => frames.binary(BinaryOp::Add, result, operands)?,
        I::Subtract { result, operands } => frames.binary(BinaryOp::Sub, result, operands)?,
        I::Multiply { result, operands } => frames.binary(BinaryOp::Mul, result, operands)?,
        I::Binary { op, result, operands } => frames.binary(op, result, operands)?,
        I::Grow { growth, result, operands } => frames.grow_operand(growth, result, code.list(operands))?,
        I::Compare { op, result, operands } => set!(result = frames.compare(op, operands)?),
        I::Same { result, operands } => set!(result = frames.with_pair(operands, Value::is)),
        I::Truth { negated, result, operand } => set!(result = frames.truth(operand) != negated),
        I::GetItem { result, operands } => frames.item(Operation::GetItem, result, operands)?,
        I::SetItem { operands, item } => frames.set_item(operands, item)?,
        I::LoopItem { result, operands } => frames.item(Operation::LoopItem, result, operands)?,
        I::GetCapture { capture, result, closure } => {
            set!(result = frames.with_one(closure, |owner| closure_of(owner).capture(capture as usize)))
        }
        I::SetCapture { capture, operands } => frames.with_pair(operands, |owner, value| {
            closure_of(owner).set_capture_interpreted(capture as usize, value.clone())
        }),

        I::NewInstance { type_id, result, fields } => {
            set!(
                result = frames
                    .with_staged(code.list(fields), |fields| Instance::new_interpreted(Typed::ById(type_id), fields))
            );
        }
        I::HasTypeId { type_id, result, operand } => set!(result = frames.with_one(operand, Value::type_id) == type_id),
        I::IsClosureOf { function, result, operand } => {
            set!(
                result = frames.with_one(operand, |value| value.as_closure().map(Closure::function)) == Some(function)
            );
        }

        I::Jump(to) => return Ok(to),
        I::BranchTruth { operand, targets } => return choose(frames.truth(operand), targets),
        I::BranchSame { operands, targets } => return choose(frames.with_pair(operands, Value::is), targets),
        I::BranchCompare { op, operands, targets } => return choose(frames.test(op, operands)?, targets),

        I::Call { is_tail, shape, result, operands } => {
            return calls::call(code, frames, shape, operands, Caller { at, result, is_tail });
        }
        I::CallKnown { is_tail, function, result, operands } => {
            frames.stage(code.list(operands));
            return calls::enter(frames, &code.routines[function], Caller { at, result, is_tail });
        }
        I::CallMethod { shape, result, operands } => {
            return calls::call_method(code, frames, shape, operands, Caller { at, result, is_tail: false });
        }
        I::Return(_) | I::Unreachable => unreachable!("the loop does returns, and nothing else comes here"),
    }
    Ok(at + 1)
}
