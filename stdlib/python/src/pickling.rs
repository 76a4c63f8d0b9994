//! What `pickling.py` and `pools.py` ask of the program.

use catnipc_abi::ids::ModuleId;
use catnipc_abi::metadata::SharedGlobal;
use catnipc_builtins::iterators::adapter_parts;
use catnipc_runtime::core::program::program;
use catnipc_runtime::host::fork_hooks;
use catnipc_runtime::parallel::transfer::sealed::{self, Sealed};
use catnipc_runtime::protocol::call::{self, BoundMethod};
use catnipc_runtime::protocol::{attribute, foreign, module};
use catnipc_runtime::types::bytes;
use catnipc_runtime::types::structs::{StructType, stored};
use catnipc_runtime::{Builtin, Error, Name, Object, Rest, Result, Text, Trace, Tuple, Value, builtins};

use super::callback::ANY_OR_UNSET;
use super::delegation::place_in;

/// What a pickle calls the main file, whatever that is named.
const MAIN: &str = "__main__";

pub static NATIVES: &[Builtin] = builtins![
    type_place(kind) [program_state],
    find_type(module, name),
    declared_types() [program_state],
    declared_type(number) [program_state],
    variant_place(variant) [program_state],
    blank(kind, names),
    restore_field(instance, name, value),
    function_name(function) [program_state],
    find_function(module, name),
    is_own_function(function) [program_state],
    builtin_name(function) [program_state],
    find_builtin(module, path),
    method_parts(method),
    adapter_parts(iterator),
    seal(value),
    unseal(data, parts) [program_state, returns(ANY_OR_UNSET)],
    captures(function) [program_state],
    fill_capture(function, at, value),
    global_words() [program_state],
    global_value(at) [program_state, returns(ANY_OR_UNSET)],
    set_global(at, value),
    progress() [program_state],
    flush_buffers(),
];

/// A struct type that crosses as the class of its instances, and so comes back as itself even if it is an exception.
#[derive(Trace)]
pub struct Class(pub Value);

impl Object for Class {
    fn type_name(&self) -> &str {
        "struct"
    }
}

fn exact(value: Value) -> Value {
    if value.downcast::<StructType>().is_some() { Value::object(Class(value)) } else { value }
}

fn module_name(module: ModuleId) -> &'static str {
    if module == ModuleId::MAIN { MAIN } else { &program().metadata.modules[module].name }
}

/// Imports the files of that name, as `pickle` imports the module of a class.
fn import(name: &str) -> Result<()> {
    let files = (0..program().metadata.modules.len() as u32).map(ModuleId::from_u32);
    files.filter(|&file| module_name(file) == name).take(1).try_for_each(module::ensure_started)
}

/// The module and the name of a type, and its number among the [`declared_types`] if it is at the top level.
fn type_place(kind: &Value) -> Option<Value> {
    let (declaration, name) = stored::declaration_of(kind)?;
    let is_it = |run: &Option<stored::FirstRun>| run.as_ref().is_some_and(|run| run.is_top_level && run.value.is(kind));
    let number = stored::first_runs().iter().position(is_it);
    Some(Tuple::of([module_name(declaration.module).into(), name.into(), number.into()]))
}

/// Of several types of one name, it is the last at the top level.
fn find_type(module: &str, name: &Text) -> Result<Option<Value>> {
    import(module)?;
    let runs = stored::first_runs().into_iter().flatten();
    let named = runs.filter(|run| run.name.exact() == name && module_name(run.module) == module);
    Ok(named.max_by_key(|run| run.is_top_level).map(|run| exact(run.value)))
}

/// For each type whose declaration has run, its number and whether it is at the top level.
fn declared_types() -> Value {
    let runs = stored::first_runs().into_iter().enumerate();
    Tuple::from_vec(runs.filter_map(|(at, run)| Some(Tuple::of([at.into(), run?.is_top_level.into()]))).collect())
}

fn declared_type(number: i64) -> Option<Value> {
    Some(exact(stored::first_runs().into_iter().nth(number as usize)??.value))
}

fn variant_place(variant: &Value) -> Option<Value> {
    stored::owner_of(variant).map(|(owner, name)| Tuple::of([owner, name.into()]))
}

fn damaged() -> Error {
    Error::type_error("the pickle is damaged")
}

fn blank(kind: &Value, Rest(names): Rest) -> Result<Value> {
    let names: Option<Vec<Name>> = names.iter().map(|name| name.as_text().map(Name::of_text)).collect();
    stored::blank(kind, &names.ok_or_else(damaged)?)
}

fn restore_field(instance: &Value, name: &Text, value: &Value) -> Result<()> {
    stored::restore_field(instance.as_instance().ok_or_else(damaged)?, Name::of_text(name), value)
}

fn shared_globals() -> impl Iterator<Item = (&'static SharedGlobal, Value)> {
    program().metadata.shared_globals.iter().map(|global| (global, (program().global)(global.number)))
}

/// The module and the name of the definition that `function` is the value of.
fn function_name(function: &Value) -> Option<Value> {
    let (global, _) = shared_globals().find(|(global, value)| global.is_definition && value.is(function))?;
    call::is_callable(function).then(|| Tuple::of([module_name(global.module).into(), global.name.as_str().into()]))
}

fn find_function(module: &str, name: &str) -> Result<Option<Value>> {
    import(module)?;
    let mut named = shared_globals().filter(|(global, _)| global.name == name && module_name(global.module) == module);
    Ok(named.next().map(|(_, value)| value).filter(call::is_callable))
}

fn is_own_function(function: &Value) -> bool {
    foreign::of(function).is_none()
}

/// The module that has a function of the library, and its path there.
fn builtin_name(function: &Value) -> Option<Value> {
    let builtin = *function.downcast::<&Builtin>()?;
    let global = (program().library.global)(builtin.name, ModuleId::MAIN);
    let (module, path) = match global.as_ref().and_then(Value::downcast::<&Builtin>) {
        Some(global) if std::ptr::fn_addr_eq(global.call, builtin.call) => ("builtins", builtin.name.into()),
        _ => module::imported_libraries().into_iter().find_map(|module| place_in(module, builtin))?,
    };
    Some(Tuple::of([module.into(), path.as_str().into()]))
}

/// `None` if the program has not linked it.
fn find_builtin(module: &str, path: &str) -> Option<Value> {
    if module == "builtins" {
        return (program().library.global)(path, ModuleId::MAIN);
    }
    let module = module::import_library(Name::of(module)).ok()?;
    path.split('.').try_fold(module, |holder, name| attribute::get(Name::of(name), &holder).ok())
}

/// The receiver of a bound method, and the name by which that gives the same method.
fn method_parts(method: &Value) -> Option<Value> {
    let BoundMethod { receiver, function } = method.downcast()?;
    let builtin = |function: &Value| function.downcast::<&Builtin>().map(|builtin| builtin.name);
    let name = function.as_closure().map(|closure| closure.info().name.as_str()).or_else(|| builtin(function))?;
    let name = Name::of(name.rsplit('.').next()?);
    let found = attribute::get(name, receiver).ok()?;
    let found = &found.downcast::<BoundMethod>()?.function;
    let is_same = found.is(function) || builtin(found).is_some() && builtin(found) == builtin(function);
    is_same.then(|| Tuple::of([receiver.clone(), name.into()]))
}

/// The sealed bytes, then the parts.
fn seal(value: &Value) -> Option<Value> {
    let Sealed { data, parts } = sealed::seal(value)?;
    Some(Tuple::from_vec([bytes::from_slice(&data)].into_iter().chain(parts.into_iter().map(exact)).collect()))
}

fn unseal(data: &Value, Rest(parts): Rest) -> Result<Value> {
    bytes::as_bytes(data).and_then(|data| sealed::unseal(data, parts.to_vec())).unwrap_or(Ok(Value::UNSET)).map(exact)
}

/// The place and the value of each capture that is set.
fn captures(function: &Value) -> Value {
    let all = function.as_closure().map(sealed::captures).unwrap_or_default().into_iter().enumerate();
    let set = all.filter(|(_, value)| !value.is_unset());
    Tuple::from_vec(set.map(|(at, value)| Tuple::of([at.into(), exact(value)])).collect())
}

fn fill_capture(function: &Value, at: i64, value: &Value) -> Result<()> {
    let is_filled = function.as_closure().is_some_and(|closure| sealed::fill_capture(closure, at as usize, value));
    if is_filled { Ok(()) } else { Err(damaged()) }
}

/// For each shared global, a number that changes when it is assigned, or `None` while it is unset.
fn global_words() -> Value {
    let word = |value: Value| (!value.is_unset()).then(|| value.word() as i64);
    Tuple::from_vec(shared_globals().map(|(_, value)| word(value).into()).collect())
}

fn global_value(at: i64) -> Value {
    shared_globals().nth(at as usize).map_or(Value::UNSET, |(_, value)| exact(value))
}

fn set_global(at: i64, value: &Value) {
    if let Some((global, before)) = shared_globals().nth(at as usize) {
        // Compiled code borrows the value of a global that no function assigns, and may be waiting for this call.
        std::mem::forget(before);
        (program().set_global)(global.number, value.clone());
    }
}

/// How far the main file has run. Code that comes later reads these globals without testing them.
fn progress() -> usize {
    let counts = |global: &SharedGlobal| global.module == ModuleId::MAIN && global.is_assigned_once;
    shared_globals().filter(|(global, value)| counts(global) && !value.is_unset()).count()
}

fn flush_buffers() -> Result<()> {
    fork_hooks::flush_buffers()
}
