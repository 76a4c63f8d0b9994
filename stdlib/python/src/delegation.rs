//! Finds the member of Python's that takes a call which the library hands over. The runtime's `core/delegation.rs` says
//! when that happens. Each function answers with an unset value if there is no Python, or no such member.

use std::any::Any;
use std::ptr;
use std::sync::Mutex;

use catnipc_abi::ids::ModuleId;
use catnipc_builtins::type_object::{Methods, TypeObject, constructor_of};
use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::core::library::MemberKind;
use catnipc_runtime::core::program::program;
use catnipc_runtime::core::sync::lock;
use catnipc_runtime::protocol::{call, foreign, module, text};
use catnipc_runtime::types::bytes;
use catnipc_runtime::types::dict::DictView;
use catnipc_runtime::{Args, Builtin, Keywords, LibraryModule, Rest, Result, Value};

use super::ffi::{Gil, Py};
use super::to_python::all_to_python;
use super::{apply, glue, interpreter};

/// Calls a function of the glue, if Python can be started.
fn find(function: &str, arguments: &[Value]) -> Result<Value> {
    if interpreter::start("sys").is_ok() { apply(function, arguments) } else { Ok(Value::UNSET) }
}

fn call_found(found: Value, args: Args) -> Result<Value> {
    // One of the library's types comes back as itself, and would decline again.
    match foreign::of(&found) {
        Some(_) => call::call(&found, args),
        None if found.is_unset() => Ok(found),
        None => super::call("call", |_| Ok(None), Args { positional: &[&[found], args.positional].concat(), ..args }),
    }
}

pub fn module_member(module: &str, name: &str) -> Result<Value> {
    find("find_member", &[module.into(), name.into()])
}

/// `path` is the name of a member, or of a type and its function with a dot between them.
pub fn delegate(module: &str, path: &str, Rest(positional): Rest, keywords: Keywords) -> Result<Value> {
    call_found(module_member(module, path)?, Args { positional, keywords })
}

pub fn delegate_builtin(builtin: &&'static Builtin, Rest(positional): Rest, keywords: Keywords) -> Result<Value> {
    if let [receiver, rest @ ..] = positional
        && has((program().library.methods)(receiver), builtin)
    {
        // The methods of strings and bytes are complete, but for codecs, and for Python's objects and views as arguments.
        let is_text = receiver.as_string().is_some() || bytes::data(receiver).is_some();
        let is_unusual = |argument| foreign::of(argument).is_some() || text::type_name(argument) == "memoryview";
        let has_codec = matches!(builtin.name, "encode" | "decode");
        let method = match is_text && (has_codec || rest.iter().chain(keywords.values).any(is_unusual)) {
            true => find("find_attribute", &[receiver.clone(), builtin.name.into()])?,
            false => counterpart_attribute(receiver, builtin.name)?,
        };
        return call_found(method, Args { positional: rest, keywords });
    }
    let place = module::imported_libraries().into_iter().find_map(|module| place_in(module, builtin));
    let has_options = positional.len() + keywords.values.len() > 1;
    let place = place.or_else(|| (has_options && takes_codec(builtin)).then(|| ("builtins", builtin.name.into())));
    place.map_or(Ok(Value::UNSET), |(module, path)| delegate(module, &path, Rest(positional), keywords))
}

/// Whether it is one of the global functions that take an encoding. The others are complete, or the language's own.
fn takes_codec(builtin: &Builtin) -> bool {
    let is_it = |global: Value| {
        let own = global.downcast::<&Builtin>().copied().or_else(|| constructor_of(&global));
        own.is_some_and(|own| has(std::slice::from_ref(own), builtin))
    };
    matches!(builtin.name, "str" | "bytes" | "bytearray" | "open")
        && (program().library.global)(builtin.name, ModuleId::MAIN).is_some_and(is_it)
}

pub fn counterpart_attribute(value: &Value, name: &str) -> Result<Value> {
    let has_counterpart = value.as_object().is_some_and(|object| object.counterpart(value).is_some());
    if has_counterpart || TypeObject::from_value(value).is_some() {
        find("find_attribute", &[value.clone(), name.into()])
    } else if name == "mapping" && value.downcast::<DictView>().is_some() {
        find("mapping_of", std::slice::from_ref(value))
    } else {
        Ok(Value::UNSET)
    }
}

pub fn make_counterpart(gil: Gil, recipe: &Recipe) -> Result<Py> {
    /// Each item of a shared list of dates is made here, and finding its class would take longer than that.
    static FUNCTIONS: Mutex<Vec<(&str, Py)>> = Mutex::new(Vec::new());
    let known = lock(&FUNCTIONS).iter().find(|(name, _)| *name == recipe.function).map(|(_, it)| gil.share(it));
    let function = match known {
        Some(function) => function,
        None => glue::function(gil, recipe.function)
            .inspect(|it| lock(&FUNCTIONS).push((recipe.function, gil.share(it))))?,
    };
    Ok(gil.call(&function, &all_to_python(gil, &recipe.arguments)?, None)?)
}

fn has(table: &[Builtin], builtin: &Builtin) -> bool {
    table.iter().any(|row| ptr::fn_addr_eq(row.call, builtin.call) && row.name == builtin.name)
}

/// The module that has `builtin`, and its path there. A row does not say where it stands, so the tables are searched.
pub fn place_in(module: &'static LibraryModule, builtin: &Builtin) -> Option<(&'static str, String)> {
    // These functions are the language's own, whatever Python has under their names.
    if !module.is_rust && has(module.functions, builtin) {
        return Some((module.name, builtin.name.into()));
    }
    module.values.iter().find_map(|member| match member.kind {
        MemberKind::Submodule(name) => place_in((program().library.module)(name)?, builtin),
        MemberKind::Type(kind) => {
            let kind: &TypeObject = (kind as &dyn Any).downcast_ref()?;
            let has_method = matches!(kind.methods, Methods::Own(methods) if has(methods, builtin));
            if has(&[kind.construct], builtin) {
                Some((module.name, member.name.into()))
            } else if has_method || has(kind.statics, builtin) {
                Some((module.name, format!("{}.{}", member.name, builtin.name)))
            } else {
                None
            }
        }
        _ => None,
    })
}
