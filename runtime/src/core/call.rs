//! Entering a closure's code: binding arguments to its parameters, and the trampoline for tail calls.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;

use catnipc_abi::binding::{Source, binding_plan};
use catnipc_abi::ids::LocationId;
use catnipc_abi::layout::word;
use smallvec::SmallVec;

use crate::core::context::context;
use crate::core::holds::{Held, Holds};
use crate::core::program::program;
use crate::{Args, Closure, Error, List, Result, Value};

pub type Arguments = SmallVec<[Value; 6]>;

/// Why code gave [`word::RAISED`] instead of a result.
enum Pending {
    Exception(Error),
    TailCall(TailCall),
}

/// A closure to run, on its bound arguments, in place of the function that has just returned.
pub struct TailCall {
    pub closure: Value,
    pub arguments: Arguments,
    pub held: Option<Held>,
}

thread_local! {
    static PENDING: Cell<Option<ManuallyDrop<Pending>>> = const { Cell::new(None) };
}

fn set_pending(pending: Pending) -> u64 {
    PENDING.set(Some(ManuallyDrop::new(pending)));
    word::RAISED
}

fn take_pending() -> Pending {
    ManuallyDrop::into_inner(PENDING.take().expect("code that gives no result leaves its reason"))
}

/// Makes `error` the pending exception, and returns [`word::RAISED`].
#[cold]
pub fn raise(error: Error) -> u64 {
    set_pending(Pending::Exception(error))
}

/// Takes the exception that [`raise`] left.
pub(crate) fn take_exception() -> Error {
    match take_pending() {
        Pending::Exception(error) => error,
        Pending::TailCall(..) => unreachable!("a caller runs the trampoline before it handles an exception"),
    }
}

/// Takes the tail call that was left, for a back end that enters closures itself.
pub fn take_tail_call() -> TailCall {
    match take_pending() {
        Pending::TailCall(call) => call,
        Pending::Exception(_) => unreachable!("an operation that raises gives its exception"),
    }
}

/// Adds a source location to the traceback, if an exception is pending.
pub(crate) fn pass_through(location: LocationId) {
    let mut pending = take_pending();
    if let Pending::Exception(error) = &mut pending {
        error.pass_through(location);
    }
    set_pending(pending);
}

/// Runs pending tail calls until one gives a result or raises.
#[inline(never)]
pub fn trampoline() -> Result<Value> {
    let mut holds = Holds::default();
    loop {
        match take_pending() {
            Pending::Exception(error) => return Err(error),
            Pending::TailCall(TailCall { closure, arguments, held }) => {
                if let Some(held) = held {
                    holds.add(held);
                }
                if let Some(result) = enter_bound(closure, arguments) {
                    return holds.release().map(|()| result);
                }
            }
        }
    }
}

/// Runs a closure once. Returns `None` if it leaves an exception or a tail call pending.
///
/// # Safety
/// `arguments` has one value for each parameter of `closure`, and the callee takes over their references.
#[inline(always)]
unsafe fn enter(closure: Value, arguments: *const Value) -> Option<Value> {
    crate::core::user_code::assert_allowed();
    // SAFETY: this is the contract of `Invoke`, which returns `RAISED` or an owned value.
    unsafe {
        let result = (program().invoke)(context(), closure.into_word(), arguments.cast());
        (result != word::RAISED).then(|| Value::from_word(result))
    }
}

#[inline]
fn enter_bound(closure: Value, mut arguments: Arguments) -> Option<Value> {
    // SAFETY: every caller has one argument for each parameter, and they are forgotten here as the callee takes them.
    unsafe {
        arguments.set_len(0);
        enter(closure, arguments.as_ptr())
    }
}

/// Calls `closure` on the positional `arguments`.
#[inline(always)]
pub(crate) fn call_closure(closure: &Closure, arguments: &[Value]) -> Result<Value> {
    if !closure.takes_exactly(arguments.len()) {
        return call_binding(closure, Args::new(arguments));
    }
    arguments.iter().for_each(|argument| std::mem::forget(argument.clone()));
    // SAFETY: the number of arguments was tested, and each was just retained.
    unsafe { enter(closure.to_value(), arguments.as_ptr()) }.map_or_else(trampoline, Ok)
}

#[inline(never)]
pub(crate) fn call_binding(closure: &Closure, args: Args) -> Result<Value> {
    enter_bound(closure.to_value(), bind(closure, args)).map_or_else(trampoline, Ok)
}

/// Leaves `closure` and its parameters in the context, for generated code to invoke at once, and returns unset. A
/// recursion then has no frames of the runtime, with which a million calls would not fit on the stack.
#[inline]
pub(crate) fn stage_closure(closure: &Closure, args: Args) -> Result<Value> {
    let slots = &context().frame_state;
    if args.keywords.is_empty() && closure.takes_exactly(args.positional.len()) && args.positional.len() <= slots.len()
    {
        slots.iter().zip(args.positional).for_each(|(slot, argument)| slot.set(argument.clone().into_word()));
    } else if closure.info().params.len() <= slots.len() {
        slots.iter().zip(bind(closure, args)).for_each(|(slot, parameter)| slot.set(parameter.into_word()));
    } else {
        return call_binding(closure, args);
    }
    context().result.set(closure.to_value().into_word());
    Ok(Value::UNSET)
}

fn bind(closure: &Closure, Args { positional, keywords }: Args) -> Arguments {
    let fill = |source| match source {
        Source::Argument(at) => positional.get(at).unwrap_or_else(|| &keywords.values[at - positional.len()]).clone(),
        Source::Surplus(from) => List::of(positional[from..].iter().cloned()),
        Source::Default => Value::UNSET,
        Source::Missing => Value::NONE,
    };
    binding_plan(closure.info(), positional.len(), keywords.names).map(fill).collect()
}

/// Leaves a call of `closure` for the trampoline.
#[inline]
pub(crate) fn leave_tail_call(closure: &Closure, args: Args, held: Option<Held>) {
    set_pending(Pending::TailCall(TailCall { closure: closure.to_value(), arguments: bind(closure, args), held }));
}

/// Leaves a call of `closure` for the trampoline, with exactly its parameters.
#[inline]
pub(crate) fn leave_bound_tail_call(closure: &Closure, parameters: &[Value]) {
    assert!(closure.info().params.len() == parameters.len());
    let arguments = parameters.iter().cloned().collect();
    set_pending(Pending::TailCall(TailCall { closure: closure.to_value(), arguments, held: None }));
}
