//! Calling any value: closures, builtins, types and bound methods.

use catnipc_abi::ids::{CallShapeId, FunctionId};
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::CallShape;

pub use crate::core::call::{Arguments, TailCall, raise, take_tail_call, trampoline};
use crate::core::call::{call_binding, call_closure, leave_bound_tail_call, leave_tail_call, stage_closure};
pub(crate) use crate::core::call::{pass_through, take_exception};
pub use crate::core::holds::{Held, Holds};
use crate::core::object::Sealed;
use crate::core::program::program;
use crate::protocol::text;
use crate::types::structs;
use crate::{Args, Closure, Error, Object, Result, Trace, Tuple, Value, serialize_fields};

/// `callee(args)`.
#[inline]
pub fn call(callee: &Value, args: Args) -> Result<Value> {
    match callee.as_closure() {
        Some(closure) if args.keywords.is_empty() => call_closure(closure, args.positional),
        Some(closure) => call_binding(closure, args),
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

/// Calls a function on behalf of a builtin. Catnip code receives private copies of the structs among `arguments`.
#[inline]
pub fn callback(callee: &Value, arguments: &[Value]) -> Result<Value> {
    if arguments.iter().any(|argument| argument.as_instance().is_some()) {
        return callback_on_copies(callee, arguments);
    }
    call(callee, Args::new(arguments))
}

/// The results of [`callback`] on each of `items` in turn.
pub fn callback_on_each(callee: &Value, items: &[Value]) -> Result<Vec<Value>> {
    let mut results = Vec::with_capacity(items.len());
    let mut copies = callee.as_closure().map(|closure| (closure, structs::CopyTest::new(closure.info().reads(0))));
    for item in items.chunks(1) {
        let closure = copies.as_mut().and_then(|(closure, test)| (!test.needs_copy(&item[0])).then_some(*closure));
        results.push(closure.map_or_else(|| callback(callee, item), |closure| call_closure(closure, item))?);
    }
    Ok(results)
}

#[inline(never)]
fn callback_on_copies(callee: &Value, arguments: &[Value]) -> Result<Value> {
    let function = callee.downcast::<BoundMethod>().map_or(callee, |bound| &bound.function);
    if function.downcast::<&crate::Builtin>().is_some() {
        return call(callee, Args::new(arguments));
    }
    let reads = |at| callee.as_closure()?.info().reads(at);
    if arguments.iter().enumerate().all(|(at, argument)| !structs::needs_copy(argument, reads(at))) {
        return call(callee, Args::new(arguments));
    }
    let copies: Arguments = arguments.iter().enumerate().map(|(at, it)| structs::copy_for(it, reads(at))).collect();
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

/// Like [`call`], but a closure is only staged: see [`stage_closure`].
#[inline]
pub(crate) fn stage(callee: &Value, args: Args) -> Result<Value> {
    callee.as_closure().map_or_else(|| call(callee, args), |closure| stage_closure(closure, args))
}

pub(crate) fn stage_shaped(id: CallShapeId, callee: &Value, arguments: &[Value]) -> Result<Value> {
    let is_positional = id == CallShapeId::POSITIONAL;
    stage(
        callee,
        if is_positional { Args::new(arguments) } else { Args::with_keywords(arguments, &shape(id).keywords) },
    )
}

/// The outcome of a tail call: a result, or a pending call that the caller's caller must run through the trampoline.
pub enum Tail {
    Done(Value),
    Pending,
}

/// A call in tail position. A closure is not run, but left for the trampoline.
pub(crate) fn tail_call(id: CallShapeId, callee: &Value, arguments: &[Value]) -> Result<Tail> {
    let args = Args::with_keywords(arguments, &shape(id).keywords);
    let holding = callee.downcast::<Holding>();
    let callee = holding.map_or(callee, |holding| &holding.callee);
    let held = |closure: &Closure| holding.map(|holding| (holding.held)(holding, closure, arguments));
    if let Some(closure) = callee.as_closure() {
        leave_tail_call(closure, args, held(closure));
    } else if let Some(bound) = callee.downcast::<BoundMethod>()
        && let Some(closure) = bound.function.as_closure()
    {
        let positional: Arguments = std::iter::once(&bound.receiver).chain(args.positional).cloned().collect();
        leave_tail_call(closure, Args { positional: &positional, keywords: args.keywords }, held(closure));
    } else {
        return call(callee, args).map(Tail::Done);
    }
    Ok(Tail::Pending)
}

/// Leaves a closure for the trampoline, with exactly its parameters.
pub(crate) fn trampoline_call(closure: &Value, parameters: &[Value]) -> Result<Tail> {
    leave_bound_tail_call(closure.as_closure().expect("code has checked that it is a closure"), parameters);
    Ok(Tail::Pending)
}

/// A callee, with the values that must outlive its call. No program can see one.
#[derive(Trace)]
struct Holding {
    callee: Value,
    /// The number of the function that makes the call.
    function: u32,
    /// Whether the callee is that function itself, or is read from a global.
    is_named: bool,
    values: Value,
    /// [`Holding::for_call`]. A program that holds nothing then does not link it.
    #[trace(skip)]
    held: fn(&Holding, &Closure, &[Value]) -> Held,
}

pub(crate) fn holding(function: FunctionId, callee: &Value, is_named: &Value, holds: &[Value]) -> Value {
    if holds.iter().all(Value::is_unset) {
        return Value::UNSET;
    }
    let values: Arguments = holds.iter().filter(|hold| !hold.is_unset()).cloned().collect();
    Value::object(Holding {
        callee: callee.clone(),
        function: function.as_u32(),
        is_named: is_named.as_bool() == Some(true),
        values: Tuple::from_slice(&values),
        held: Holding::for_call,
    })
}

impl Holding {
    /// The values, as the chain of tail calls is to keep them: see [`crate::core::holds`].
    fn for_call(&self, callee: &Closure, arguments: &[Value]) -> Held {
        let (from, to) = (FunctionId::from_u32(self.function), callee.function());
        let is_function = |value: &Value| value.as_closure().is_some() || value.downcast::<BoundMethod>().is_some();
        let is_round = self.is_named && (from == to || !arguments.iter().any(is_function));
        let add = if is_round { Holds::add_round } else { Holds::add_level };
        Held { call: (from, to), _values: self.values.clone(), add }
    }
}

impl Object for Holding {
    fn type_name(&self) -> &str {
        "function"
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        Some(call(&self.callee, args))
    }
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
