//! The public API. Whatever is exported here is a promise, so it wraps the compiler's types and shows none.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;
use std::{fmt, thread};

use catnipc_frontend::settings::Overrides;
use catnipc_runtime::host::run::{in_child_process, on_large_stack};
use catnipc_runtime::types::os_error::reason;
use catnipc_syntax::diagnostic::{self, Severity};
use catnipc_syntax::source::Sources;
use catnipc_targets::link::{LinkOptions, write_atomically};
use catnipc_targets::target::Target;

use crate::arguments::Common;
use crate::compile::{Job, Resolved};
use crate::input::Input;
use crate::native;
use crate::report::Failure;

/// The main file of a program, with its settings. `CATNIP_PATH` and `CATNIP_OPTIMIZE` apply as they do to the command.
#[derive(Clone, Debug)]
pub struct Script {
    input: Input,
    settings: Vec<Overrides>,
}

/// What runs a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Machine code. Linking it needs a C compiler.
    Native,
    /// The bytecode VM.
    Vm,
}

/// An error, a warning or a hint about the source. It displays as the command shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1.
    pub column: u32,
    pub severity: Severity,
    /// Such as `SyntaxError`, `E300` or `unused`.
    pub code: &'static str,
    pub message: String,
    rendered: String,
}

/// Why a program did not get to run. An exception that it raises is not one: that is in its [`Output`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The source has these errors.
    Refused(Vec<Diagnostic>),
    /// A setting is wrong, or a file, the linker or the system failed.
    Failed(String),
}

impl Script {
    /// Source text, whose imports are searched for from the current folder.
    pub fn new(source: &str) -> Script {
        Script { input: Input::of_code(source), settings: Vec::new() }
    }

    /// The source in a file, whose imports are searched for beside it first.
    pub fn read(path: impl AsRef<Path>) -> Result<Script, Error> {
        Ok(Script { input: Input::read(path.as_ref()).map_err(failed)?, settings: Vec::new() })
    }

    /// Adds settings as `-O` does, such as `3` or `level:high,tco:off`. They outrank pragmas and earlier settings.
    pub fn optimize(mut self, settings: &str) -> Result<Script, Error> {
        self.settings.push(settings.parse().map_err(Error::Failed)?);
        Ok(self)
    }

    /// What `catnipc check` reports, errors included.
    pub fn check(&self) -> Result<Vec<Diagnostic>, Error> {
        let job = self.job()?;
        on_large_stack(|| {
            let analysis = job.check();
            Ok(analysis.diagnostics.iter().map(|found| Diagnostic::new(found, &analysis.sources)).collect())
        })
    }

    /// Writes an executable for this machine.
    pub fn build(&self, executable: impl AsRef<Path>) -> Result<(), Error> {
        let (job, path) = (self.job()?, executable.as_ref());
        let contents = on_large_stack(|| {
            let mut program = resolve(&job)?;
            program.program.is_built = true;
            job.protect_sources(path).map_err(failed)?;
            let host = Target::host().map_err(Error::Failed)?;
            native::executable(program, host, None, LinkOptions::default()).map_err(failed)
        })?;
        write_atomically(path, &contents, true).map_err(system(&format!("write {}", path.display())))
    }

    /// Runs the program in a process of its own, with no input, and waits for it. `arguments` are `argv[1:]`.
    pub fn run(&self, backend: Backend, arguments: &[&str]) -> Result<Output, Error> {
        let folder = tempfile::tempdir().map_err(system("make a temporary folder"))?;
        let name = &self.input.name;
        match backend {
            Backend::Native => {
                let executable = folder.path().join("program");
                self.build(&executable)?;
                let mut command = Command::new(executable);
                std::os::unix::process::CommandExt::arg0(&mut command, name).args(arguments);
                output_of(&mut command)
            }
            Backend::Vm => {
                let job = self.job()?;
                let argv = std::iter::once(name.as_str()).chain(arguments.iter().copied()).map(Into::into).collect();
                on_large_stack(|| {
                    let program = resolve(&job)?.lower().program;
                    Ok(captured(folder.path(), || catnipc_vm::run(&program, &catnipc_stdlib::LIBRARY, argv)))
                })?
            }
        }
        .map_err(system("run the program"))
    }

    fn job(&self) -> Result<Job, Error> {
        Job::new(self.input.clone(), &Common::default(), &self.settings).map_err(failed)
    }
}

fn resolve(job: &Job) -> Result<Resolved, Error> {
    let analysis = job.analyze();
    let errors = analysis.diagnostics.iter().filter(|found| found.is_error());
    let errors = errors.map(|error| Diagnostic::new(error, &analysis.sources)).collect();
    job.accept(analysis).ok_or(Error::Refused(errors))
}

/// A process that another thread starts holds our new file open for a moment, and until then it cannot be run.
fn output_of(command: &mut Command) -> io::Result<Output> {
    for _ in 0..100 {
        match command.output() {
            Err(error) if error.kind() == ErrorKind::ExecutableFileBusy => thread::sleep(Duration::from_millis(10)),
            outcome => return outcome,
        }
    }
    command.output()
}

/// A program takes over the standard streams and the signals of its process, so the VM gets one of its own too.
fn captured(folder: &Path, program: impl FnOnce() -> u8) -> io::Result<Output> {
    let (stdout, stderr) = (folder.join("stdout"), folder.join("stderr"));
    let status = in_child_process([File::open("/dev/null")?, File::create(&stdout)?, File::create(&stderr)?], program)?;
    Ok(Output { status, stdout: fs::read(stdout)?, stderr: fs::read(stderr)? })
}

fn failed(failure: Failure) -> Error {
    match failure {
        Failure::Failed(message) | Failure::Usage(message) => Error::Failed(message),
        Failure::Refused => Error::Refused(Vec::new()),
    }
}

fn system(action: &str) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::Failed(format!("cannot {action}: {}", reason(&error)))
}

impl Diagnostic {
    fn new(found: &diagnostic::Diagnostic, sources: &Sources) -> Diagnostic {
        let position = sources.position(found.span);
        Diagnostic {
            file: sources[found.span.file].path.clone(),
            line: position.line,
            column: position.column,
            severity: found.severity,
            code: found.code,
            message: found.message.clone(),
            rendered: found.render(sources, false),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Refused(errors) => errors.iter().try_for_each(|error| error.fmt(f)),
            Error::Failed(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Error {}
