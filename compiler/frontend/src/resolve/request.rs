//! What the front end is asked to analyse, and what it returns.

use std::path::{Path, PathBuf};

use catnipc_abi::descriptor::Catalogue;
use catnipc_syntax::ast;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::Sources;

use crate::hir::{ModuleId, Program};
use crate::prelude::Prelude;
use crate::search::FileSystem;
use crate::settings::Overrides;

/// What to compile, and where to look for what it imports.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The name of the main file in messages.
    pub name: &'a str,
    pub text: &'a str,
    /// Where the text was read, if it came from a file.
    pub path: Option<&'a Path>,
    /// Absolute.
    pub current_dir: &'a Path,
    /// The folders of `CATNIP_PATH`.
    pub search_path: &'a [PathBuf],
    pub preludes: &'a [Prelude],
    pub overrides: Overrides,
    pub files: &'a dyn FileSystem,
    /// What the library has.
    pub catalogue: &'static Catalogue,
}

pub struct Analysis {
    pub sources: Sources,
    /// In the order of the files, and of the text within each.
    pub diagnostics: Vec<Diagnostic>,
    /// The syntax of each module that has no syntax error, the main file first.
    pub trees: Vec<(ModuleId, ast::File)>,
    /// There is none if a diagnostic is an error.
    pub program: Option<Program>,
}
