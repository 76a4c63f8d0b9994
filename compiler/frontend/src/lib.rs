//! From the text of the main file to the resolved tree of the whole program, with its errors and warnings.
//!
//! This crate does no I/O: [`analyze`] is handed its files, and the catalogue of the library.

/// Declares the `u32` indices of tables, each with the prefix of its text form.
#[macro_export]
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}

pub mod check;
pub mod hir;
pub mod lint;
mod pragma;
mod prelude;
pub mod python;
mod resolve;
mod search;
pub mod settings;

use catnipc_syntax::diagnostic::Diagnostic;

pub use crate::prelude::Prelude;
pub use crate::resolve::{Analysis, Request};
pub use crate::search::FileSystem;

/// Parses, resolves and checks the main file and every file that it imports.
pub fn analyze(request: Request) -> Analysis {
    let mut analysis = crate::resolve::program(request);
    analysis.diagnostics.extend(analysis.trees.iter().flat_map(|(_, tree)| crate::check::types(tree)));
    if analysis.diagnostics.iter().any(Diagnostic::is_error) {
        analysis.program = None;
    }
    if let Some(program) = &mut analysis.program {
        program.hints = lint::run_time_hints(program);
        program.python_imports = python::modules(program);
        program.python_imports.extend(lint::python_members(program, &analysis.sources));
        program.yield_modules_to_python();
    }
    analysis.diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    analysis.trees.sort_by_key(|&(module, _)| module);
    analysis
}
