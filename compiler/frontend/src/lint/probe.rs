//! Lists the members of library modules.

use catnipc_builtins::type_object::TypeObject;
use catnipc_runtime::Name;
use catnipc_runtime::protocol::attribute;
use catnipc_runtime::protocol::module::LibraryModule;

/// Making a library module's members needs a running program and leaves state behind, so it is done in an empty
/// program on a thread of its own.
fn in_empty_program<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let installed = || {
        catnipc_runtime::core::program::install_empty(&catnipc_stdlib::LIBRARY);
        work()
    };
    std::thread::scope(|scope| scope.spawn(installed).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The names of a library module's members.
pub(crate) fn library_members(module: &'static LibraryModule) -> Vec<&'static str> {
    in_empty_program(|| {
        let values = (module.values)().into_iter().map(|(name, _)| name);
        module.functions.iter().map(|function| function.name).chain(values).collect()
    })
}

/// The members of the type `kind` of a library module, if it is a type and `member` is not among them.
pub(crate) fn members_of_type_lacking(module: &'static LibraryModule, kind: &str, member: &str) -> Option<Vec<String>> {
    in_empty_program(|| {
        let (_, value) = (module.values)().into_iter().find(|&(name, _)| name == kind)?;
        TypeObject::from_value(&value)?;
        attribute::get(Name::of(member), &value).is_err().then(|| attribute::names(&value))
    })
}
