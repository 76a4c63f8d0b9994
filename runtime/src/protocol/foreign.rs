//! What the runtime knows of Python: one more kind of object, and a bridge that few programs link.

use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::CompareOp;

use crate::core::foreign::call_bridge;
pub use crate::core::foreign::{BRIDGE, Foreign, Generator, Origin};
use crate::core::program::program;
use crate::{Args, Name, Object, Result, Value};

#[inline]
pub fn of(value: &Value) -> Option<&dyn Foreign> {
    if value.type_id() == TypeId::OBJECT { value.as_object().and_then(Object::foreign) } else { None }
}

/// See [`Foreign::stand_in`]. That of an object whose type derives from a number, `str` or `bytes` is its base.
#[cold]
pub fn stand_in(value: &Value) -> Option<&Value> {
    scalar_base(value).or_else(|| of(value)?.stand_in())
}

/// The number, string or bytes of an object whose type derives from one.
pub fn scalar_base(value: &Value) -> Option<&Value> {
    value.as_object()?.base().filter(|base| !matches!(base.type_id(), TypeId::TUPLE | TypeId::DICT))
}

/// An object that [computes as a float](Foreign::computes_as_float).
#[inline]
pub fn float_like(value: &Value) -> Option<&dyn Foreign> {
    of(value).filter(|foreign| foreign.computes_as_float())
}

/// The value itself, or the base of an object whose type derives from `str` or `bytes`, such as a member of a `StrEnum`.
#[inline]
pub fn plain_text(value: &Value) -> &Value {
    Some(value.plain()).filter(|plain| matches!(plain.type_id(), TypeId::STR | TypeId::BYTES)).unwrap_or(value)
}

/// A copy of an object whose type derives from `dict`, `list` or `set`, as that very type.
#[cold]
pub fn as_built_in(value: &Value) -> Option<Result<Value>> {
    let function = match &*value.as_object()?.type_of() {
        "dict" => "builtins.dict",
        "list" => "builtins.list",
        "set" => "builtins.set",
        _ => return None,
    };
    apply(function, &[value])
}

/// The contents of an object that has a buffer, as `bytes`.
#[inline]
pub fn buffer(value: &Value) -> Result<Option<Value>> {
    Ok(apply("buffer", &[value]).transpose()?.filter(|copy| !copy.is_none()))
}

/// Leaves a function to Python, if one of its arguments is foreign.
#[inline]
pub fn apply(function: &str, arguments: &[&Value]) -> Option<Result<Value>> {
    #[inline(never)]
    fn call(foreign: &dyn Foreign, function: &str, arguments: &[&Value]) -> Result<Value> {
        foreign.apply(function, &arguments.iter().copied().cloned().collect::<Vec<_>>())
    }
    Some(call(arguments.iter().find_map(|argument| of(argument))?, function, arguments))
}

/// `left op right`, which need not be a bool, if Python is the one to say.
#[inline]
pub(crate) fn compare(op: CompareOp, left: &Value, right: &Value) -> Option<Result<Value>> {
    if op <= CompareOp::Ge { apply(op.symbol(), &[left, right]) } else { None }
}

fn ask_bridge(function: &str, arguments: &[Value]) -> Option<Result<Value>> {
    call_bridge(function, Args::new(arguments))
}

/// `name` is an [`external_name`](catnipc_abi::import::external_name).
fn is_imported(name: &str) -> bool {
    let spec = name.split('/').next().unwrap_or(name);
    program().metadata.python_imports.iter().any(|each| each == spec)
}

/// The Python module of that name, if the program imports it.
pub(crate) fn module(name: &str) -> Option<Result<Value>> {
    is_imported(name).then(|| ask_bridge("import", &[name.into()]))?
}

/// Whether the program takes a member of a library module from Python's module of that name.
pub(crate) fn is_borrowed(module: &str, name: &str) -> bool {
    program().metadata.borrows_member(module, name)
}

/// A member that [`is_borrowed`].
#[cold]
pub(crate) fn member(module: &str, name: &str) -> Option<Result<Value>> {
    is_borrowed(module, name).then(|| ask_bridge("member", &[module.into(), name.into()]))?
}

/// Assigns a member that a library module takes from Python, so that Python sees the change too.
pub(crate) fn set_member(module: &str, name: Name, value: &Value) -> Result<()> {
    let module = ask_bridge("import", &[module.into()]).expect("the bridge has found the member")?;
    crate::protocol::attribute::set(name, &module, value)
}

/// Calls the Python function of that name if Python is running, so that it learns of a change to shared state.
pub fn tell(function: &str, arguments: &[Value]) -> Result<()> {
    ask_bridge("tell", &[&[function.into()], arguments].concat()).transpose().map(drop)
}

/// Calls a function of the glue that runs no user code. No other thread runs the program meanwhile.
pub fn ask(function: &str, arguments: &[Value]) -> Result<Value> {
    ask_bridge("ask", &[&[function.into()], arguments].concat()).expect("only the bridge leads here")
}

/// Lets Python end, if the program started it.
pub(crate) fn finish() -> Result<()> {
    ask_bridge("finish", &[]).transpose().map(drop)
}
