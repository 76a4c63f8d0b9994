//! What a program takes from Python when it runs.

use catnipc_abi::descriptor::Yielded;
use catnipc_abi::import::Protocol;
use indexmap::IndexSet;

use crate::hir::{ImportTarget, Program};

/// On each line, a library module and then the members that CPython's module of that name has besides.
const BORROWED_MEMBERS: &str = include_str!("python_members.txt");

/// The members, such as `io.StringIO`, that the library has, and that the program takes from Python even so.
pub fn shared_members(program: &Program) -> Vec<String> {
    let meets_python = program.python_module.is_some() || !program.python_imports.is_empty();
    let imports = program.modules.values().flat_map(|module| &module.imports);
    let mut shared = IndexSet::new();
    for (spec, _) in imports.filter(|(_, target)| meets_python && target.file().is_none()) {
        if let Some(Yielded::Members(names)) = program.catalogue.module(spec).map(|module| module.yields_to_python) {
            shared.extend(names.iter().map(|name| format!("{spec}.{name}")));
        }
    }
    shared.into_iter().collect()
}

/// The modules that the program imports from Python.
pub(crate) fn modules(program: &Program) -> Vec<String> {
    let imports = program.modules.values().flat_map(|module| &module.imports);
    let specs: IndexSet<&String> =
        imports.filter(|(spec, target)| is_module(program, spec, *target)).map(|(spec, _)| spec).collect();
    specs.into_iter().cloned().collect()
}

impl Program {
    /// If the program meets Python, takes from it each imported module whose state third-party code shares.
    pub fn yield_modules_to_python(&mut self) {
        if self.python_imports.is_empty() && self.python_module.is_none() {
            return;
        }
        for (spec, target) in self.modules.values().flat_map(|module| &module.imports) {
            if matches!(target, ImportTarget::External(Protocol::Any | Protocol::Python))
                && self.catalogue.module(spec).is_some_and(|module| module.yields_to_python == Yielded::Module)
                && !self.python_imports.contains(spec)
            {
                self.python_imports.push(spec.clone());
            }
        }
    }
}

/// Whether an import is left to Python.
pub(crate) fn is_module(program: &Program, spec: &str, target: ImportTarget) -> bool {
    matches!(target, ImportTarget::External(Protocol::Any | Protocol::Python))
        && program.catalogue.module(spec).is_none()
}

/// Whether Python can supply a member that the library may lack.
pub(crate) fn has_member(module: &str, name: &str) -> bool {
    let members = BORROWED_MEMBERS.lines().filter_map(|line| line.strip_prefix(module)?.strip_prefix(' '));
    members.flat_map(str::split_whitespace).any(|member| member == name)
}
