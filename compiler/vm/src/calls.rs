//! Calls, and the unwinding of frames for an exception.

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::protocol::attribute::{self, Started};
use catnipc_runtime::protocol::call::{self, TailCall};
use catnipc_runtime::{Error, Result, Value};

use super::bytecode::{Address, Bytecode, Operand, Operands, Routine, Unwinding};
use super::frames::Frames;

/// The place that a call is made from.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    pub at: Address,
    pub result: Operand,
    pub is_tail: bool,
}

#[inline(always)]
pub(super) fn routine_of<'a>(code: &'a Bytecode, closure: &Value) -> &'a Routine {
    &code.routines[closure.as_closure().expect("only a closure is entered").function()]
}

/// Starts a function on the staged arguments, and returns the address of its first instruction.
#[inline(always)]
pub(super) fn enter(frames: &mut Frames, routine: &Routine, caller: Caller) -> Result<Address> {
    if caller.is_tail { frames.replace(routine) } else { frames.push(routine, caller.at, caller.result) }?;
    Ok(routine.start())
}

#[inline(always)]
pub(super) fn call(
    code: &Bytecode,
    frames: &mut Frames,
    shape: CallShapeId,
    operands: Operands,
    caller: Caller,
) -> Result<Address> {
    let staged = frames.stage(code.list(operands));
    if shape == CallShapeId::POSITIONAL
        && staged[0].as_closure().is_some_and(|closure| closure.takes_exactly(staged.len() - 1))
    {
        let routine = routine_of(code, &staged[0]);
        return enter(frames, routine, caller);
    }
    // The runtime runs any other callee. For a closure it only binds the arguments, and leaves the call pending.
    let outcome = Operation::TailCall.function()(Immediate::Shape(shape).encode(), staged);
    staged.fill_with(Value::default);
    go_on(code, frames, outcome?, caller)
}

#[inline(never)]
pub(super) fn call_method(
    code: &Bytecode,
    frames: &mut Frames,
    shape: CallShapeId,
    operands: Operands,
    caller: Caller,
) -> Result<Address> {
    let staged = frames.stage(code.list(operands));
    let outcome = match attribute::start_method_call(shape, &staged[1..]) {
        Ok(Started::Closure(method)) => {
            let routine = routine_of(code, &method);
            staged[0] = method;
            return enter(frames, routine, caller);
        }
        Ok(Started::Done(result)) => Ok(result),
        Err(error) => Err(error),
    };
    staged.fill_with(Value::default);
    match outcome? {
        pending if pending.is_unset() => go_on(code, frames, pending, caller),
        result => {
            frames.deliver(caller.result, result);
            Ok(caller.at + 1)
        }
    }
}

/// Continues after a call that returned `result`, which is unset if the call of a closure is pending.
#[inline(never)]
fn go_on(code: &Bytecode, frames: &mut Frames, result: Value, caller: Caller) -> Result<Address> {
    if !result.is_unset() {
        frames.deliver(caller.result, result);
        return Ok(caller.at + 1);
    }
    let TailCall { closure, arguments, held } = call::take_tail_call();
    let routine = routine_of(code, &closure);
    frames.reserve(routine)?;
    frames.stage_values(closure, arguments.into_iter());
    let start = enter(frames, routine, caller)?;
    if let Some(held) = held {
        frames.hold(held);
    }
    Ok(start)
}

/// Pops frames until one has a handler for what the instruction `at` raised, and returns the handler's address.
#[cold]
pub(super) fn unwind(code: &Bytecode, frames: &mut Frames, mut at: Address, mut error: Error) -> Result<Address> {
    loop {
        let Unwinding { location, handler } = code.unwinding[at as usize];
        if let Some(location) = location {
            error.pass_through(location);
        }
        if let Some(handler) = handler {
            call::raise(error);
            return Ok(handler);
        }
        frames.clear();
        drop(frames.take_holds());
        let Some(link) = frames.pop() else { return Err(error) };
        at = link.from;
    }
}
