//! Calls: binding arguments to a closure's parameters, and the trampoline for tail calls.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;

use catnipc_abi::binding::{Source, binding_plan};
use catnipc_abi::ids::{CallShapeId, LocationId};
use catnipc_abi::layout::{TypeId, word};
use catnipc_abi::metadata::CallShape;
use smallvec::SmallVec;

use crate::core::context::context;
use crate::core::object::Sealed;
use crate::core::program::program;
use crate::protocol::text;
use crate::types::structs;
use crate::{Args, Closure, Error, List, Object, Result, Trace, Value, serialize_fields};

pub type Arguments = SmallVec<[Value; 6]>;

/// Why code gave [`word::RAISED`] instead of a result.
enum Pending {
    Exception(Error),
    /// A closure to run, on its bound arguments, in place of the function that has just returned.
    TailCall(Value, Arguments),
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

/// Leaves `error` for whoever sees the word that this gives.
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

/// Takes the closure and the bound arguments that a tail call left, for a back end that enters closures itself.
pub fn take_tail_call() -> (Value, Arguments) {
    match take_pending() {
        Pending::TailCall(closure, arguments) => (closure, arguments),
        Pending::Exception(_) => unreachable!("an operation that raises gives its exception"),
    }
}

/// Adds a site to the traceback, if what is pending is an exception.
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
    loop {
        match take_pending() {
            Pending::Exception(error) => return Err(error),
            Pending::TailCall(closure, arguments) => {
                if let Some(result) = enter_bound(closure, arguments) {
                    return Ok(result);
                }
            }
        }
    }
}

/// Runs a closure once. `None` means that something is pending.
///
/// # Safety
/// `arguments` has one value for each parameter of `closure`, and their counts pass to the callee.
#[inline(always)]
unsafe fn enter(closure: Value, arguments: *const Value) -> Option<Value> {
    crate::core::user_code::assert_allowed();
    // SAFETY: this is the contract of `Invoke`, which gives `RAISED` or a value with its count.
    unsafe {
        let result = (program().invoke)(context(), closure.into_word(), arguments.cast());
        (result != word::RAISED).then(|| Value::from_word(result))
    }
}

#[inline]
fn enter_bound(closure: Value, mut arguments: Arguments) -> Option<Value> {
    // SAFETY: only `bind` makes these arguments, and they are forgotten here as the callee takes them.
    unsafe {
        arguments.set_len(0);
        enter(closure, arguments.as_ptr())
    }
}

/// Calls `callee`, which is the closure `closure`, on the positional `arguments`.
#[inline(always)]
fn call_closure(callee: &Value, closure: &Closure, arguments: &[Value]) -> Result<Value> {
    if !closure.takes_exactly(arguments.len()) {
        return call_binding(callee, closure, Args::new(arguments));
    }
    arguments.iter().for_each(|argument| std::mem::forget(argument.clone()));
    // SAFETY: the number of arguments was tested, and a count was just added to each.
    unsafe { enter(callee.clone(), arguments.as_ptr()) }.map_or_else(trampoline, Ok)
}

#[inline(never)]
fn call_binding(callee: &Value, closure: &Closure, args: Args) -> Result<Value> {
    enter_bound(callee.clone(), bind(closure, args)).map_or_else(trampoline, Ok)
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

/// `callee(args)`.
#[inline]
pub fn call(callee: &Value, args: Args) -> Result<Value> {
    match callee.as_closure() {
        Some(closure) if args.keywords.is_empty() => call_closure(callee, closure, args.positional),
        Some(closure) => call_binding(callee, closure, args),
        None => {
            callee.as_object().and_then(|object| object.call(callee, args)).unwrap_or_else(|| Err(not_callable(callee)))
        }
    }
}

#[cold]
fn not_callable(callee: &Value) -> Error {
    Error::type_error(format!("'{}' object is not callable", text::type_name(callee)))
}

pub fn is_callable(value: &Value) -> bool {
    value.as_closure().is_some() || value.as_object().is_some_and(Object::is_callable)
}

/// `callee(first, args...)`.
fn call_with_receiver(callee: &Value, first: &Value, args: Args) -> Result<Value> {
    let positional: Arguments = std::iter::once(first).chain(args.positional).cloned().collect();
    call(callee, Args { positional: &positional, keywords: args.keywords })
}

/// Calls a function on behalf of a builtin, which gives Catnip code private copies of its structs.
#[inline]
pub fn callback(callee: &Value, arguments: &[Value]) -> Result<Value> {
    if arguments.iter().any(|argument| argument.as_instance().is_some()) {
        return callback_on_copies(callee, arguments);
    }
    call(callee, Args::new(arguments))
}

#[inline(never)]
fn callback_on_copies(callee: &Value, arguments: &[Value]) -> Result<Value> {
    let function = callee.downcast::<BoundMethod>().map_or(callee, |bound| &bound.function);
    if function.downcast::<&crate::Builtin>().is_some() {
        return call(callee, Args::new(arguments));
    }
    let copies: Arguments = arguments.iter().map(structs::private_copy).collect();
    call(callee, Args::new(&copies))
}

pub(crate) fn shape(id: CallShapeId) -> &'static CallShape {
    &program().metadata.call_shapes[id]
}

#[inline]
pub(crate) fn call_shaped(id: CallShapeId, callee: &Value, arguments: &[Value]) -> Result<Value> {
    call(
        callee,
        if id == CallShapeId::POSITIONAL {
            Args::new(arguments)
        } else {
            Args::with_keywords(arguments, &shape(id).keywords)
        },
    )
}

/// What a tail call gives: a result, or the news that the caller's caller must run the trampoline.
pub enum Tail {
    Done(Value),
    Pending,
}

/// A call in tail position. A closure is not run, but left for the trampoline.
pub(crate) fn tail_call(id: CallShapeId, callee: &Value, arguments: &[Value]) -> Result<Tail> {
    let args = Args::with_keywords(arguments, &shape(id).keywords);
    let pending = if let Some(closure) = callee.as_closure() {
        Pending::TailCall(callee.clone(), bind(closure, args))
    } else if let Some(bound) = callee.downcast::<BoundMethod>()
        && let Some(closure) = bound.function.as_closure()
    {
        let positional: Arguments = std::iter::once(&bound.receiver).chain(args.positional).cloned().collect();
        Pending::TailCall(
            bound.function.clone(),
            bind(closure, Args { positional: &positional, keywords: args.keywords }),
        )
    } else {
        return call(callee, args).map(Tail::Done);
    };
    set_pending(pending);
    Ok(Tail::Pending)
}

/// Leaves a closure for the trampoline, with exactly its parameters.
pub(crate) fn trampoline_call(closure: &Value, parameters: &[Value]) -> Result<Tail> {
    assert!(closure.as_closure().is_some_and(|closure| closure.info().params.len() == parameters.len()));
    set_pending(Pending::TailCall(closure.clone(), parameters.iter().cloned().collect()));
    Ok(Tail::Pending)
}

/// A method that has been read from its receiver without being called.
#[derive(Trace)]
pub struct BoundMethod {
    pub receiver: Value,
    pub function: Value,
}

impl Object for BoundMethod {
    fn header_type_id(_: Sealed) -> TypeId {
        TypeId::BOUND_METHOD
    }

    fn type_name(&self) -> &str {
        if self.function.as_closure().is_some() { "method" } else { "builtin_function_or_method" }
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        if let Some(method) = self.function.downcast::<&crate::Builtin>() {
            crate::core::sync::before_method(method, &self.receiver);
        }
        Some(call_with_receiver(&self.function, &self.receiver, args))
    }

    serialize_fields!(receiver, function);
}
