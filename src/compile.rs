//! The part that all commands share: from the main file, the flags and the environment to a resolved program.

use std::env;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use catnipc_compiler::pipeline::{self, Compilation};
use catnipc_frontend::settings::Overrides;
use catnipc_frontend::{Analysis, Prelude, Request, hir, lint};
use catnipc_runtime::types::os_error::reason;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::Sources;

use crate::arguments::Common;
use crate::input::{Access, Disk, Input};
use crate::phases::Phases;
use crate::report::{self, Failure, Reporter, Result};

const OPTIMIZE_VARIABLE: &str = "CATNIP_OPTIMIZE";
const PATH_VARIABLE: &str = "CATNIP_PATH";
/// The variable that makes the compiler verify its own work after each pass.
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
    pub disk: Disk,
    pub phases: Phases,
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
            phases: Phases::start(),
            quiet: false,
        })
    }

    pub fn of_file(path: &Path, common: &Common) -> Result<Job> {
        Job::new(Input::read(path)?, common, &[])
    }

    pub fn analyze(&self) -> Analysis {
        self.disk.accesses.take();
        let request = Request {
            name: &self.input.name,
            text: &self.input.text,
            path: self.input.path.as_deref(),
            current_dir: &self.current_dir,
            search_path: &self.search_path,
            preludes: &self.preludes,
            overrides: self.overrides,
            files: &self.disk,
            catalogue: catnipc_stdlib::catalogue(),
        };
        self.phases.time("parse and check", || catnipc_frontend::analyze(request))
    }

    /// Analyses the program, and adds its warnings.
    pub fn check(&self) -> Analysis {
        let mut analysis = self.analyze();
        lint::run(&mut analysis);
        analysis
    }

    /// Shows the errors of a program that is refused. Warnings are left to `check`.
    pub fn resolve(&self, reporter: Reporter) -> Result<Resolved> {
        self.report(self.analyze(), Diagnostic::is_error, reporter)
    }

    /// Resolves the program, and shows the warnings about imports. The main file's `debug` setting also shows the other
    /// warnings and the number of rewrites of each pass.
    pub fn resolve_to_run(&self, reporter: Reporter) -> Result<Resolved> {
        let mut analysis = self.analyze();
        let debugs = analysis.program.as_ref().is_some_and(|it| it.modules[hir::Program::MAIN].settings.debug);
        if debugs {
            lint::run(&mut analysis);
        } else {
            lint::run_for_build(&mut analysis);
        }
        let has_warned = !analysis.diagnostics.is_empty();
        let resolved = self.report(analysis, |_| true, reporter)?;
        Ok(Resolved { shows_rewrites: debugs, has_warned, ..resolved })
    }

    fn report(
        &self,
        analysis: Analysis,
        is_shown: impl Fn(&Diagnostic) -> bool,
        reporter: Reporter,
    ) -> Result<Resolved> {
        let shown = analysis.diagnostics.iter().filter(|found| is_shown(found));
        shown.for_each(|found| reporter.diagnostic(found, &analysis.sources));
        self.accept(analysis).ok_or(Failure::Refused)
    }

    /// Returns the resolved program, or `None` if it has an error.
    pub fn accept(&self, Analysis { sources, program, .. }: Analysis) -> Option<Resolved> {
        let options = pipeline::Options { quiet: self.quiet, verify: is_switched_on(VERIFY_VARIABLE) };
        let (current_dir, phases) = (self.current_dir.clone(), self.phases.clone());
        Some(Resolved {
            program: program?,
            sources,
            options,
            current_dir,
            phases,
            shows_rewrites: false,
            has_warned: false,
        })
    }

    /// Refuses to write over a file that the analysis read.
    pub fn protect_sources(&self, output: &Path) -> Result<()> {
        if self.has_source(output) {
            let output = output.display();
            return Err(Failure::Usage(format!(
                "the output would replace the source file {output}; name another with -o"
            )));
        }
        Ok(())
    }

    fn has_source(&self, path: &Path) -> bool {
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
        let Job { input, current_dir, search_path, preludes, overrides, disk, quiet, phases: _ } = self;
        (input, current_dir, search_path, preludes, overrides, &*disk.accesses.borrow(), quiet).hash(state);
    }
}

/// A program that has no error.
pub struct Resolved {
    pub program: hir::Program,
    pub sources: Sources,
    pub options: pipeline::Options,
    pub current_dir: PathBuf,
    pub phases: Phases,
    /// Whether the number of rewrites of each pass goes to standard error.
    pub shows_rewrites: bool,
    pub has_warned: bool,
}

impl Resolved {
    /// The form that both back ends start from.
    pub fn lower(self) -> Compilation {
        self.compile(|_, _| ())
    }

    /// The form that machine code is made from.
    pub fn specialize(self) -> Compilation {
        self.compile(|compilation, phases| phases.time("specialise", || compilation.specialize()))
    }

    fn compile(self, finish: impl FnOnce(&mut Compilation, &Phases)) -> Compilation {
        let mut compilation =
            self.phases.time("lower and optimise", || Compilation::lower(self.program, &self.sources, &self.options));
        finish(&mut compilation, &self.phases);
        if self.shows_rewrites {
            report::complain(&format!("rewrites by pass:\n{}", report::table(&rewrite_counts(&compilation))));
        }
        compilation
    }
}

/// Every pass with its number of rewrites, in the order in which they run.
pub fn rewrite_counts(compilation: &Compilation) -> Vec<(&'static str, usize)> {
    pipeline::all_passes().map(|(name, _)| (name, compilation.rewrites.get(name).copied().unwrap_or(0))).collect()
}
