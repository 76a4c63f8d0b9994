//! The part that all commands share: from the main file, the flags and the environment to a resolved program.

use std::env;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use catnipc_compiler::frontend::{self, Analysis, Prelude, Request};
use catnipc_compiler::settings::Overrides;
use catnipc_compiler::source::Sources;
use catnipc_compiler::{hir, pipeline, ssa};
use catnipc_runtime::os_error::reason;

use crate::arguments::Common;
use crate::input::{Access, Disk, Input};
use crate::report::{Failure, Reporter, Result};

const OPTIMIZE_VARIABLE: &str = "CATNIP_OPTIMIZE";
const PATH_VARIABLE: &str = "CATNIP_PATH";
/// When it is on, the compiler checks its own work after each pass.
const VERIFY_VARIABLE: &str = "CATNIPC_VERIFY";

/// Whether a variable of the environment is set to anything but a word for no.
pub fn is_switched_on(variable: &str) -> bool {
    let value = env::var_os(variable).unwrap_or_default();
    !["", "0", "false", "no", "off"].iter().any(|no| value.eq_ignore_ascii_case(no))
}

/// One program to compile, with everything that decides what it compiles to.
pub struct Job {
    input: Input,
    current_dir: PathBuf,
    search_path: Vec<PathBuf>,
    preludes: Vec<Prelude>,
    overrides: Overrides,
    disk: Disk,
    /// Whether the program is not to print its final value.
    pub quiet: bool,
}

impl Job {
    /// `settings` rank between the environment's and those of `common`.
    pub fn new(input: Input, common: &Common, settings: &[Overrides]) -> Result<Job> {
        let inherited = env::var_os(OPTIMIZE_VARIABLE).unwrap_or_default().to_string_lossy().parse();
        let inherited = inherited.map_err(|problem| Failure::Usage(format!("in {OPTIMIZE_VARIABLE}: {problem}")))?;
        let search_path = env::var_os(PATH_VARIABLE).unwrap_or_default();
        Ok(Job {
            input,
            current_dir: env::current_dir()
                .map_err(|error| format!("cannot find the current folder: {}", reason(&error)))?,
            search_path: env::split_paths(&search_path).filter(|folder| !folder.as_os_str().is_empty()).collect(),
            preludes: common.modules.clone(),
            overrides: settings.iter().chain(&common.optimize).copied().fold(inherited, Overrides::merge),
            disk: Disk::default(),
            quiet: false,
        })
    }

    pub fn of_file(path: &Path, common: &Common) -> Result<Job> {
        Job::new(Input::read(path)?, common, &[])
    }

    pub fn analyze(&self) -> Analysis {
        frontend::analyze(Request {
            name: &self.input.name,
            text: &self.input.text,
            path: self.input.path.as_deref(),
            current_dir: &self.current_dir,
            search_path: &self.search_path,
            preludes: &self.preludes,
            overrides: self.overrides,
            files: &self.disk,
        })
    }

    /// Shows the errors of a program that is refused. Warnings are left to `check`.
    pub fn resolve(&self, reporter: Reporter) -> Result<Resolved> {
        let Analysis { sources, diagnostics, program, .. } = self.analyze();
        diagnostics.iter().filter(|found| found.is_error()).for_each(|error| reporter.diagnostic(error, &sources));
        let options = pipeline::Options { quiet: self.quiet, verify: is_switched_on(VERIFY_VARIABLE) };
        Ok(Resolved { program: program.ok_or(Failure::Refused)?, sources, options })
    }

    /// Whether the analysis read this file.
    pub fn has_source(&self, path: &Path) -> bool {
        let Ok(path) = path.canonicalize() else { return false };
        let accesses = self.disk.accesses.borrow();
        let imported = accesses.iter().filter_map(|access| match access {
            Access::Read(source, _) => Some(source),
            Access::Located(..) => None,
        });
        self.input.path.iter().chain(imported).any(|source| source.canonicalize().is_ok_and(|source| source == path))
    }
}

/// After the analysis, this covers the imported files too.
impl Hash for Job {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Job { input, current_dir, search_path, preludes, overrides, disk, quiet } = self;
        (input, current_dir, search_path, preludes, overrides, &*disk.accesses.borrow(), quiet).hash(state);
    }
}

/// A program that has no error.
pub struct Resolved {
    pub program: hir::Program,
    pub sources: Sources,
    pub options: pipeline::Options,
}

impl Resolved {
    /// The form that both back ends start from.
    pub fn lower(self) -> ssa::Program {
        pipeline::lower(self.program, &self.sources, &self.options)
    }

    /// The form that machine code is made from.
    pub fn specialize(self) -> ssa::Program {
        let mut program = self.lower();
        pipeline::specialize(&mut program);
        program
    }
}
