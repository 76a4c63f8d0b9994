//! What a program takes from Python when it runs.

use catnipc_abi::import::Protocol;
use catnipc_syntax::source::Sources;
use indexmap::IndexSet;

use crate::hir::{ImportTarget, Program};
use crate::lint;

/// On each line, a library module and then the members that CPython's module of that name has besides.
const BORROWED_MEMBERS: &str = include_str!("python_members.txt");

/// The modules, then the members of library modules, as in `os.getlogin`.
pub fn imports(program: &Program, sources: &Sources) -> Vec<String> {
    let imports = program.modules.values().flat_map(|module| &module.imports);
    let mut specs: IndexSet<String> =
        imports.filter(|(spec, target)| is_module(spec, *target)).map(|(spec, _)| spec.clone()).collect();
    if program.modules.values().flat_map(|module| &module.imports).any(|(_, target)| target.file().is_none()) {
        specs.extend(lint::borrowed_members(program, sources));
    }
    specs.into_iter().collect()
}

/// Whether an import is left to Python.
pub(crate) fn is_module(spec: &str, target: ImportTarget) -> bool {
    matches!(target, ImportTarget::External(Protocol::Any | Protocol::Python)) && catnipc_modules::find(spec).is_none()
}

/// Whether Python can supply a member that the library may lack.
pub(crate) fn has_member(module: &str, name: &str) -> bool {
    let members = BORROWED_MEMBERS.lines().filter_map(|line| line.strip_prefix(module)?.strip_prefix(' '));
    members.flat_map(str::split_whitespace).any(|member| member == name)
}
