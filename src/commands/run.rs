//! `catnipc run`. A native program takes over the process, so that its arguments, standard streams,
//! signals and exit status are simply its own.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use catnipc_abi::suggest::did_you_mean;
use catnipc_frontend::hir;
use catnipc_runtime::sys::postponed::Postponed;
use catnipc_runtime::types::os_error::reason;
use catnipc_targets::link::{LinkOptions, write_atomically};
use catnipc_targets::target::Target;
use clap::CommandFactory;

use crate::arguments::{CommandLine, Run};
use crate::cache::{Entry, Shortcut};
use crate::compile::{Job, is_switched_on};
use crate::input::Input;
use crate::native;
use crate::report::{Failure, Reporter, Result};

const QUIET_VARIABLE: &str = "CATNIP_QUIET";

/// What the program sees as `argv`.
struct Invocation<'a> {
    name: &'a OsStr,
    arguments: &'a [OsString],
}

pub fn run(arguments: &Run, reporter: Reporter) -> Result<u8> {
    let (input, invocation) = match (&arguments.code, &arguments.words[..]) {
        (Some(code), words) => (Input::of_code(code), Invocation { name: "-c".as_ref(), arguments: words }),
        (None, [file, rest @ ..]) => {
            let rest = rest.strip_prefix(&["--".into()]).unwrap_or(rest);
            (read_script(file.as_ref())?, Invocation { name: file, arguments: rest })
        }
        (None, []) => return Err(Failure::Usage("nothing to run: give a FILE, `-` or -c CODE".into())),
    };
    let mut job = Job::new(input, &arguments.common, &arguments.settings)?;
    job.quiet = arguments.quiet || is_switched_on(QUIET_VARIABLE);
    let show_timings = || arguments.timings.then(|| job.phases.show_timings());
    if arguments.interpret {
        let program = job.resolve_to_run(reporter)?.lower().program;
        show_timings();
        return Ok(catnipc_vm::run(&program, &catnipc_stdlib::LIBRARY, invocation.words()));
    }

    // The cache only saves time, so none of its failures stops the run.
    let start = |entry: &Entry| {
        show_timings();
        invocation.exec(&entry.path);
    };
    let shortcut = (!arguments.no_cache).then(|| Shortcut::of(&job)).flatten();
    let followed = job.phases.time("search the cache", || shortcut.as_ref()?.follow(&job).filter(Entry::is_ready));
    followed.inspect(start);

    let resolved = job.resolve_to_run(reporter)?;
    let settings = &resolved.program.modules[hir::Program::MAIN].settings;
    let is_cached = !arguments.no_cache && settings.cache && !resolved.shows_rewrites;
    let entry = is_cached.then(|| Entry::of(&job)).flatten();
    // Warnings are shown at every run, which takes the analysis.
    let shortcut = shortcut.filter(|_| !resolved.has_warned);
    let record_and_start = |entry: &Entry| {
        shortcut.iter().for_each(|shortcut| _ = shortcut.record(&job, entry));
        start(entry);
    };
    entry.iter().filter(|entry| entry.is_ready()).for_each(record_and_start);

    let host = Target::host()?;
    let executable = job.phases.with_progress(|| native::executable(resolved, host, None, LinkOptions::default()))?;
    entry.iter().filter(|entry| entry.store(&executable).is_ok()).for_each(record_and_start);
    show_timings();
    let error = match nameless_copy(&executable) {
        Ok(file) => invocation.exec(format!("/proc/self/fd/{}", file.as_raw_fd()).as_ref()),
        Err(error) => error,
    };
    let (folder, reason) = (std::env::temp_dir(), reason(&error));
    Err(format!("cannot run the program from {}: {reason}; TMPDIR names another folder", folder.display()).into())
}

/// A word that is not a command is taken for a file, so a missing file may be a mistyped command.
fn read_script(path: &Path) -> Result<Input> {
    Input::read(path).map_err(|failure| {
        let line = CommandLine::command();
        let commands = line.get_subcommands().map(clap::Command::get_name);
        let word = path.to_str().filter(|word| !word.contains(['.', '/']) && !path.exists());
        match word.and_then(|word| Some((word, did_you_mean(word, commands)?))) {
            Some((word, hint)) => Failure::Usage(format!("`{word}` is neither a command nor a file; {hint}")),
            None => failure,
        }
    })
}

/// A file that is already deleted, since nothing will be left of this process to delete it.
fn nameless_copy(executable: &[u8]) -> io::Result<File> {
    let _signals = Postponed::begin();
    let folder = tempfile::Builder::new().prefix("catnipc-").tempdir()?;
    let path = folder.path().join("program");
    write_atomically(&path, executable, true)?;
    File::open(path)
}

impl Invocation<'_> {
    fn words(&self) -> Vec<OsString> {
        let words = std::iter::once(self.name).chain(self.arguments.iter().map(OsString::as_os_str));
        words.map(OsStr::to_owned).collect()
    }

    /// Returns only if the program could not be started.
    fn exec(&self, program: &Path) -> io::Error {
        Command::new(program).arg0(self.name).args(self.arguments).exec()
    }
}
