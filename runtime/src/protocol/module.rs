//! Modules: loading each one once, and building its namespace from what it exports.

use catnipc_abi::ids::ModuleId;
use catnipc_abi::import::Refusal;
use catnipc_abi::metadata::ModuleInfo;
use foldhash::HashMap;

use crate::core::exit::release_at_exit;
use crate::core::library::MemberKind;
use crate::core::program::program;
use crate::core::sync;
use crate::core::sync::cell::SharedRefCell;
use crate::protocol::call::BoundMethod;
use crate::protocol::{call, foreign, iter, text};
use crate::sys::fork;
use crate::types::dict;
use crate::types::namespace::{self, Kind, Namespace};
use crate::{Args, Closure, Error, LibraryModule, Name, Result, Value, concat_text, program_local, serialize_data};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    File(ModuleId),
    Library(Name),
}

serialize_data! { enum Key { File(module), Library(name) } }

impl Key {
    pub(crate) fn import(self) -> Result<Value> {
        match self {
            Key::File(module) => import_file(module),
            Key::Library(name) => import_library(name),
        }
    }
}

#[derive(Clone)]
enum State {
    Loading,
    Loaded(Value),
}

program_local! {
    static STATES: SharedRefCell<HashMap<Key, State>> = {
        release_at_exit(|| drop(STATES.take()));
        SharedRefCell::default()
    };
}

/// The namespace under `key`, which `load` makes the first time. A failure is not remembered.
fn load_once(key: Key, name: &str, load: impl FnOnce() -> Result<Value>) -> Result<Value> {
    let state = || STATES.with_borrow(|states| states.get(&key).cloned());
    if let Some(State::Loaded(namespace)) = state() {
        return Ok(namespace);
    }
    STATES.write_barrier();
    match state() {
        Some(State::Loaded(namespace)) => return Ok(namespace),
        Some(State::Loading) => {
            return Err(Error::import(format!("cannot import '{name}' while it is loading (circular import)")));
        }
        None => STATES.with_borrow_mut(|states| states.insert(key, State::Loading)),
    };
    // To another thread, a module that is loading would look like a cycle.
    sync::pin_lock();
    let loaded = load();
    sync::unpin_lock();
    STATES.with_borrow_mut(|states| match &loaded {
        Ok(namespace) => states.insert(key, State::Loaded(namespace.clone())),
        Err(_) => states.remove(&key),
    });
    loaded
}

/// The modules whose namespaces pass `test`.
fn loaded(test: impl Fn(&Value) -> bool) -> Vec<Key> {
    let passes = |state: &State| matches!(state, State::Loaded(namespace) if test(namespace));
    STATES.with_borrow(|states| states.iter().filter(|(_, state)| passes(state)).map(|(&key, _)| key).collect())
}

/// How to import the module whose namespace this is.
pub(crate) fn key_of(namespace: &Namespace) -> Option<Key> {
    loaded(|value| value.downcast().is_some_and(|own| std::ptr::eq(own, namespace))).pop()
}

fn files(test: impl Fn(&Value) -> bool) -> Vec<ModuleId> {
    let as_file = |key| if let Key::File(module) = key { Some(module) } else { None };
    let mut files: Vec<_> = loaded(test).into_iter().filter_map(as_file).collect();
    files.sort_unstable();
    files
}

pub(crate) fn imported_files() -> Vec<ModuleId> {
    files(|_| true)
}

/// The files that have run in this process worker, and not in its parent.
pub(crate) fn files_imported_since_fork() -> Vec<ModuleId> {
    files(|namespace| fork::depth() > 0 && !namespace.is_inherited())
}

/// Imports a file, unless it has run or is running.
pub fn ensure_started(module: ModuleId) -> Result<()> {
    let has_started = module == ModuleId::MAIN || STATES.with_borrow(|states| states.contains_key(&Key::File(module)));
    if has_started { Ok(()) } else { import_file(module).map(drop) }
}

fn info(module: ModuleId) -> &'static ModuleInfo {
    &program().metadata.modules[module]
}

pub fn import_file(module: ModuleId) -> Result<Value> {
    if module == ModuleId::MAIN {
        return Err(Error::import("cannot import the main file, which is still running (circular import)"));
    }
    load_once(Key::File(module), &info(module).name, || run_file(module))
}

/// Runs the top level of the program's main file.
pub fn run_main_file() -> Result<Value> {
    run_file(ModuleId::MAIN)
}

fn run_file(module: ModuleId) -> Result<Value> {
    call::call(&Closure::new(info(module).function, &[]), Args::new(&[]))
}

pub fn import_library(name: Name) -> Result<Value> {
    load_once(Key::Library(name), name.text(), || {
        if let Some(module) = foreign::module(name.text()) {
            return module;
        }
        let module = (program().library.module)(name.text()).filter(|module| module.name != foreign::BRIDGE);
        module.map(namespace_of).ok_or_else(|| not_found(name.text()))
    })
}

fn namespace_of(module: &'static LibraryModule) -> Value {
    let receiver = module.receiver.map(|make| make());
    let functions = namespace::functions(module.functions).map(|(name, function)| match &receiver {
        Some(receiver) => (name, Value::object(BoundMethod { receiver: receiver.clone(), function })),
        None => (name, function),
    });
    let (mut members, mut variables) = (Vec::from_iter(functions), Vec::new());
    for member in module.values {
        match member.kind {
            MemberKind::Variable(variable) => variables.push((Name::of(member.name), variable)),
            _ => members.push((member.name, (member.make)(ModuleId::MAIN))),
        }
    }
    members.retain(|(name, _)| !foreign::is_borrowed(module.name, name));
    Namespace::of_library(module, members, variables)
}

/// A new namespace of a library module that is a member of another, as `os.path` is.
pub fn submodule(name: &str) -> Value {
    namespace_of((program().library.module)(name).expect("a submodule is linked with the member that holds it"))
}

/// A library module, if the program has imported it by now.
pub fn imported_library(name: &str) -> Option<Value> {
    match STATES.with_borrow(|states| states.get(&Key::Library(Name::of(name))).cloned())? {
        State::Loaded(namespace) => Some(namespace),
        State::Loading => None,
    }
}

/// The library modules that the program has imported by now.
pub fn imported_libraries() -> Vec<&'static LibraryModule> {
    let library = |key| if let Key::Library(name) = key { (program().library.module)(name.text()) } else { None };
    loaded(|namespace| foreign::of(namespace).is_none()).into_iter().filter_map(library).collect()
}

pub fn not_found(spec: &str) -> Error {
    Refusal::module_not_found(spec).into()
}

pub fn import_name(name: Name, namespace: &Value) -> Result<Value> {
    if let Some(module) = foreign::of(namespace) {
        return module.apply("select", &[namespace.clone(), name.into()]);
    }
    // A Python module may put any value in its own place.
    let Some(module) = namespace.downcast::<Namespace>() else {
        return crate::protocol::attribute::get(name, namespace);
    };
    let missing = || Err(module.lacks(name, format!("module '{}' has no attribute '{name}'", module.name())));
    module.find(name).or_else(|| module.delegated(name)).unwrap_or_else(missing)
}

pub(crate) fn wild_name(name: Name, namespace: &Value) -> Value {
    if let Some(module) = foreign::of(namespace) {
        return module.apply("select_wild", &[namespace.clone(), name.into()]).unwrap_or(Value::UNSET);
    }
    namespace.downcast::<Namespace>().and_then(|namespace| namespace.find(name)?.ok()).unwrap_or(Value::UNSET)
}

/// A new `META` for a file of the program.
pub fn meta(module: ModuleId) -> Value {
    let path = info(module).absolute_path.as_text();
    let is_main = module == ModuleId::MAIN && program().metadata.python_module.is_none();
    let members = [
        Some(("main", Value::from(is_main))),
        (!path.is_empty()).then(|| ("file", path.into())),
        (!is_main).then(|| ("protocol", "cat".into())),
    ];
    Namespace::value(Kind::Open, "CatnipMeta", members.into_iter().flatten())
}

/// `meta` may be any value if the module never mentions `META`.
pub fn export(module: ModuleId, meta: &Value, globals: &Value) -> Result<Value> {
    let pairs = dict::pairs(globals).unwrap_or_default();
    let bound: HashMap<&str, &Value> =
        pairs.iter().filter_map(|(name, value)| Some((name.as_string()?.as_utf8()?, value))).collect();
    let listed = match meta.downcast::<Namespace>().and_then(|meta| meta.get(Name::EXPORTS)) {
        Some(names) => Some(("META.exports", names)),
        None => bound.get("__all__").map(|&names| ("__all__", names.clone())),
    };
    let mut exports: Vec<(&str, &Value)> = match listed {
        Some((source, names)) => listed_exports(source, &names, &bound)?,
        None => bound.into_iter().filter(|(name, _)| !name.starts_with('_') && *name != "META").collect(),
    };
    if let Some(include) = &info(module).include {
        exports.retain(|(name, _)| include.iter().any(|included| included == name));
    }
    Ok(Namespace::value(
        Kind::Module,
        &info(module).name,
        exports.into_iter().map(|(name, value)| (name, value.clone())),
    ))
}

/// The globals that `names`, the value of `source`, selects.
fn listed_exports<'a>(
    source: &str,
    names: &Value,
    bound: &HashMap<&'a str, &'a Value>,
) -> Result<Vec<(&'a str, &'a Value)>> {
    let wrong =
        |what: &str, got: &Value| Error::type_error(format!("{source} must {what}, got {}", text::type_name(got)));
    if !matches!(text::type_name(names), "list" | "tuple" | "set" | "frozenset") {
        return Err(wrong("be a list, tuple, or set", names));
    }
    let select = |name: Value| {
        let name = name.as_string().ok_or_else(|| wrong("hold only strings", &name))?;
        let found = name.as_utf8().and_then(|name| bound.get_key_value(name)).map(|(&name, &value)| (name, value));
        found
            .ok_or_else(|| Error::attribute(concat_text![source, " references unknown symbol: '", name.as_text(), "'"]))
    };
    iter::collect(names)?.into_iter().map(select).collect()
}
