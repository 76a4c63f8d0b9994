//! Runs each `tests/golden/**/NAME.cat` that has a `NAME.out` on both back ends, in an empty folder,
//! and holds its standard output to that file. `docs/testing.md` describes the headers and the modes.

use std::ffi::OsString;
use std::fs::{self, File};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fmt};

use catnipc_targets::target::{AARCH64_LINUX, Target};
use goldenfile::Mint;
use goldenfile::differs::text_diff;
use libtest_mimic::{Arguments, Failed, Trial};
use walkdir::WalkDir;

const CATNIPC: &str = env!("CARGO_BIN_EXE_catnipc");
/// The absolute path of another `catnipc` to test, such as a release build.
const CATNIPC_VARIABLE: &str = "GOLDEN_CATNIPC";
/// With N, only every Nth case runs.
const SAMPLE_VARIABLE: &str = "GOLDEN_SAMPLE";
/// Where an expected output can come from.
const SOURCES: [&str; 3] = ["reference", "cpython", "language"];
const MODES_VARIABLE: &str = "GOLDEN_MODES";
/// A command, such as valgrind's, under which each program runs.
const CHECKER_VARIABLE: &str = "GOLDEN_CHECKER";
/// A mode with no level has that of the case's pragmas, which is 2 by default.
const DEFAULT_MODES: &str = "vm,vm0,vm3,native,native0,native3";
/// `just setup-python` makes it.
const PYTHON_WITH_PACKAGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.tools/python-packages/bin/python");
/// Only a case that hangs comes near it.
const PATIENCE_SECONDS: &str = "300";

fn main() {
    let modes = env::var(MODES_VARIABLE).unwrap_or_else(|_| DEFAULT_MODES.into());
    let modes: Vec<Mode> = modes.split(',').map(Mode::parse).collect();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    let paths = WalkDir::new(&root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let cases = paths.filter(|path| path.extension() == Some("cat".as_ref()) && path.with_extension("out").exists());
    let stride = env::var(SAMPLE_VARIABLE).map_or(1, |text| text.parse().expect(SAMPLE_VARIABLE));
    let trials = cases.step_by(stride).map(|path| {
        let name = path.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        let case = match Case::load(path) {
            Ok(case) => case,
            Err(fault) => return Trial::test(name, || Err(fault)),
        };
        let mut modes = modes.clone();
        // An emulated program cannot load this machine's Python.
        modes.retain(|mode| case.python.is_none() || mode.target.is_none_or(Target::is_host));
        let lacks_packages = case.python == Some(Python::Packages) && !Path::new(PYTHON_WITH_PACKAGES).exists();
        let is_ignored =
            modes.is_empty() || lacks_packages || case.shuns_checker && env::var_os(CHECKER_VARIABLE).is_some();
        Trial::test(name, move || case.check(&modes)).with_ignored_flag(is_ignored)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}

#[derive(Clone)]
struct Mode {
    name: String,
    /// The VM has none.
    target: Option<&'static Target>,
    level: Option<char>,
}

impl Mode {
    fn parse(name: &str) -> Mode {
        let level = name.chars().last().filter(|level| ('0'..='3').contains(level));
        let target = match &name[..name.len() - usize::from(level.is_some())] {
            "vm" => None,
            "native" => Some(Target::host().unwrap()),
            "aarch64" => Some(&AARCH64_LINUX),
            _ => panic!("{MODES_VARIABLE}: `{name}` is not vm, native or aarch64 with an optional level, as in vm0"),
        };
        Mode { name: name.to_owned(), target, level }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", self.name)
    }
}

/// Which Python a case imports from.
#[derive(Clone, Copy, PartialEq)]
enum Python {
    Plain,
    Packages,
}

#[derive(Default)]
struct Case {
    path: PathBuf,
    status: i32,
    /// What standard error must contain.
    errors: Vec<String>,
    arguments: Vec<String>,
    stdin: Option<PathBuf>,
    /// Whether it shows its level, which the command line must then leave alone.
    keeps_level: bool,
    /// Whether it counts on a speed or a use of memory that a checker takes away.
    shuns_checker: bool,
    python: Option<Python>,
}

impl Case {
    fn load(path: PathBuf) -> Result<Case, Failed> {
        let source = fs::read(&path)?;
        let mut case = Case { path, ..Case::default() };
        let text = String::from_utf8_lossy(&source);
        let (mut origin, mut differs) = (None, false);
        for line in text.lines() {
            match line.strip_prefix("# ").and_then(|header| header.split_once(": ")) {
                Some(("source", name)) => origin = Some(name),
                Some(("differs", _)) => differs = true,
                Some(("exit", status)) => case.status = status.parse()?,
                Some(("error", text)) => case.errors.push(text.to_owned()),
                Some(("args", words)) => {
                    let (words, folder) = (shlex::split(words).ok_or("bad quotes in `args`")?, case.folder());
                    case.arguments =
                        words.iter().map(|word| word.replace("{dir}", &folder.to_string_lossy())).collect();
                }
                Some(("stdin", name)) => case.stdin = Some(case.folder().join(name)),
                Some(("level", "own")) => case.keeps_level = true,
                Some(("unchecked", _)) => case.shuns_checker = true,
                Some(("python", "plain")) => case.python = Some(Python::Plain),
                Some(("python", "packages")) => case.python = Some(Python::Packages),
                _ => {}
            }
        }
        let Some(origin) = origin.filter(|name| SOURCES.contains(name)) else {
            return Err(format!("say where the output comes from: `# source:` and one of {SOURCES:?}").into());
        };
        if differs == (origin == "reference") {
            return Err("a case has either `# source: reference` or a `# differs:` line that says why not".into());
        }
        if case.status != 0 && case.errors.is_empty() && !case.path.with_extension("err").exists() {
            return Err("any failure would pass: add an `# error:` line or an .err file".into());
        }
        Ok(case)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap()
    }

    /// When the goldens are being updated, the first mode writes them and the others are held to that.
    fn check(&self, modes: &[Mode]) -> Result<(), Failed> {
        let modes = modes.iter().filter(|mode| mode.level.is_none() || !self.keeps_level);
        for (position, mode) in modes.enumerate() {
            let output = self.run(mode)?;
            // Messages name the case by its absolute path, which depends on the checkout.
            let stderr = String::from_utf8_lossy(&output.stderr).replace(&format!("{}/", self.folder().display()), "");
            if output.status.code() != Some(self.status) {
                return Err(format!("{mode} {}, expected {}\n{stderr}", output.status, self.status).into());
            }
            if let Some(missing) = self.errors.iter().find(|&text| !stderr.contains(text)) {
                return Err(format!("{mode} standard error lacks `{missing}`\n{stderr}").into());
            }
            for (extension, actual) in [("out", &output.stdout[..]), ("err", stderr.as_bytes())] {
                let golden = self.path.with_extension(extension);
                if golden.exists() {
                    panic::catch_unwind(AssertUnwindSafe(|| compare(&golden, actual, position == 0))).map_err(
                        |panic| format!("{mode} {}", panic.downcast_ref::<String>().map_or("differs", String::as_str)),
                    )?;
                }
            }
        }
        Ok(())
    }

    /// The compiler's messages come first, as under `run`; they are all that a refused program gives.
    fn run(&self, mode: &Mode) -> Result<Output, Failed> {
        let (scratch, current_dir) = (tempfile::tempdir()?, tempfile::tempdir()?);
        let call = |words: &[OsString]| -> Result<Output, Failed> {
            let mut command = Command::new("timeout");
            command.arg(PATIENCE_SECONDS).args(words).current_dir(&current_dir);
            command.env("CATNIP_LEAK_CHECK", "1").env("CATNIPC_VERIFY", "1");
            for inherited in ["CATNIP_OPTIMIZE", "CATNIP_PATH", "CATNIP_QUIET", "PYTHONUNBUFFERED"] {
                command.env_remove(inherited);
            }
            if self.python == Some(Python::Packages) {
                command.env("CATNIP_PYTHON", PYTHON_WITH_PACKAGES);
            }
            let stdin = self.stdin.as_ref().map(File::open).transpose()?;
            Ok(command.stdin(stdin.map_or_else(Stdio::null, Stdio::from)).output()?)
        };
        let compiler = |flags: &[&str]| -> Vec<OsString> {
            let level = mode.level.map(|level| format!("-O{level}").into());
            let catnipc = env::var_os(CATNIPC_VARIABLE).unwrap_or(CATNIPC.into());
            let arguments = flags.iter().map(OsString::from).chain(level).chain([self.path.clone().into()]);
            std::iter::once(catnipc).chain(arguments).collect()
        };
        let mut warnings = Vec::new();
        let mut words = match mode.target {
            None => [compiler(&["run", "--interpret"]), vec!["--".into()]].concat(),
            Some(target) => {
                let program = scratch.path().join("program");
                let built = call(&compiler(&["build", "--target", target.name, "-o", &program.to_string_lossy()]))?;
                if !built.status.success() {
                    return Ok(built);
                }
                // Only `build` gives notes.
                let lines = built.stderr.split_inclusive(|&byte| byte == b'\n');
                warnings = lines.filter(|line| !line.starts_with(b"note: ")).flatten().copied().collect();
                let emulator = if target.is_host() { &[] } else { target.emulator };
                emulator.iter().map(OsString::from).chain([program.into()]).collect()
            }
        };
        let checker = env::var(CHECKER_VARIABLE).unwrap_or_default();
        words.splice(..0, checker.split_whitespace().map(OsString::from));
        words.extend(self.arguments.iter().map(OsString::from));
        let ran = call(&words)?;
        Ok(Output { stderr: [warnings, ran.stderr].concat(), ..ran })
    }
}

/// Panics with the difference, if there is one.
fn compare(golden: &Path, actual: &[u8], may_update: bool) {
    if may_update {
        let mut mint = Mint::new(golden.parent().unwrap());
        fs::write(mint.new_goldenpath(golden.file_name().unwrap()).unwrap(), actual).unwrap();
    } else {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, actual).unwrap();
        text_diff(golden, file.path());
    }
}
