//! Finds the user's Python, and loads its library.
//!
//! Where the files are laid out in a usual way, they tell which library that is. Otherwise Python is run and asked,
//! which doubles the time that the start takes. So it is when anything fails, to say what is wrong.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, path};

use catnipc_runtime::core::error::MODULE_NOT_FOUND_ERROR;
use catnipc_runtime::types::os_error::reason;
use catnipc_runtime::{Error, Result, Text, TextBuf};

use super::interpreter::VARIABLE;
use super::{errors, ffi};

const OLDEST_MINOR_VERSION: u32 = 10;
/// More than any shim of pyenv's has.
const MOST_SHIM_BYTES: u64 = 2048;

/// Loads the library of the user's Python for an import of `spec`, and returns the path of its executable.
pub fn load(spec: &str, folders: &[PathBuf]) -> Result<String> {
    let chosen = env::var_os(VARIABLE).filter(|name| !name.is_empty());
    let command = chosen.clone().unwrap_or_else(|| "python3".into());
    if let Some((executable, library)) = from_files(&command)
        && ffi::load(&library, &Text::from_os(&executable)).is_ok()
    {
        return Ok(Text::from_os(&executable).escaped().into());
    }
    let unusable = |problem: String| {
        let message = format!("No module named '{spec}' without Python: {problem}");
        Error::new(&MODULE_NOT_FOUND_ERROR, message)
    };
    let remedy = format!("Install Python 3.10 or later, or set {VARIABLE} to the path of one");
    // A relative spec has no package to ask for.
    let package = spec.split('.').next().unwrap_or(spec);
    let answer = probe(&command, package, folders).map_err(|error| match (&chosen, error.kind()) {
        (None, io::ErrorKind::NotFound) => unusable(format!("there is no `python3` on PATH. {remedy}")),
        _ => unusable(format!("cannot run `{}`: {}. {remedy}", command.display(), reason(&error))),
    })?;
    // What comes before the first separator was printed by Python's own start-up.
    let words: Vec<_> = answer.split('\0').skip(1).collect();
    let shown: Vec<_> = words.iter().map(|word| word.escaped()).collect();
    match Vec::from_iter(shown.iter().map(|word| &**word))[..] {
        ["missing", python, ..] => Err(errors::not_installed(package, python)),
        ["old", python, version, ..] => Err(unusable(format!("{python} is version {version}. {remedy}"))),
        ["other", python, name, ..] => {
            Err(unusable(format!("{python} is {name}. Set {VARIABLE} to the path of CPython 3.10 or later")))
        }
        ["free-threaded", python, ..] => {
            Err(unusable(format!("{python} is a free-threaded build. Set {VARIABLE} to a Python that has the GIL")))
        }
        ["static", python, advice, ..] => Err(unusable(format!(
            "{python} has no shared library. {advice}, or set {VARIABLE} to a Python that has one"
        ))),
        ["ready", python, _, ..] => match ffi::load(Path::new(&words[2].to_os()?), words[1]) {
            Ok(()) => Ok(python.to_owned()),
            Err(error) => Err(unusable(format!("cannot load the library of {python}: {error}. {remedy}"))),
        },
        _ => Err(unusable(format!("`{}` does not answer as Python does. {remedy}", command.display()))),
    }
}

fn probe(python: &OsString, package: &str, folders: &[PathBuf]) -> io::Result<TextBuf> {
    let mut command = Command::new(python);
    let output = command.args(["-c", include_str!("probe.py"), package]).args(folders).stdin(Stdio::null()).output()?;
    match String::from_utf8_lossy(&output.stderr).lines().last() {
        Some(complaint) if !output.status.success() => Err(io::Error::other(complaint)),
        _ => Ok(Text::from_os_bytes(&output.stdout).into_owned()),
    }
}

/// The executable that `command` stands for, and its library.
fn from_files(command: &OsStr) -> Option<(PathBuf, PathBuf)> {
    // With a wrong home, Python ends the process that it starts in.
    if env::var_os("PYTHONHOME").is_some_and(|home| !home.is_empty()) {
        return None;
    }
    let found = on_path(Path::new(command))?;
    let executable = if is_binary(&found) { found } else { behind_pyenv_shim(&found).filter(|it| is_binary(it))? };
    let library = library_of(&executable).or_else(|| library_of(&original_of_copy(&executable)?))?;
    Some((executable, library))
}

/// The file that the system would run for `command`. Its links are kept, since they may make a virtual environment.
fn on_path(command: &Path) -> Option<PathBuf> {
    let can_run =
        |file: &PathBuf| fs::metadata(file).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let found = match command.as_os_str().as_encoded_bytes().contains(&b'/') {
        true => Some(command.to_owned()).filter(can_run),
        false => env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(command)).find(can_run),
    };
    path::absolute(found?).ok()
}

fn is_binary(file: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(file).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"\x7fELF"
}

/// The library that is installed with `PREFIX/bin/python3.X`. A free-threaded build may have that name too, but its
/// standard library is in `python3.Xt`.
fn library_of(executable: &Path) -> Option<PathBuf> {
    let installed = fs::canonicalize(executable).ok()?;
    let minor = installed.file_name()?.to_str()?.strip_prefix("python3.")?.parse::<u32>().ok()?;
    let prefix = installed.parent()?.parent().filter(|_| minor >= OLDEST_MINOR_VERSION)?;
    let folders = ["lib", "lib64", &format!("lib/{}-linux-gnu", env::consts::ARCH)].map(|folder| prefix.join(folder));
    folders.iter().find(|folder| folder.join(format!("python3.{minor}/os.py")).is_file())?;
    folders.into_iter().map(|folder| folder.join(format!("libpython3.{minor}.so.1.0"))).find(|it| it.is_file())
}

/// The Python from which a virtual environment has copied its executable.
fn original_of_copy(executable: &Path) -> Option<PathBuf> {
    let settings = fs::read_to_string(executable.parent()?.parent()?.join("pyvenv.cfg")).ok()?;
    settings.lines().find_map(|line| line.strip_prefix("executable = ")).map(PathBuf::from)
}

/// What a shim of pyenv's runs, if the first version that is selected is named in full and has that command.
fn behind_pyenv_shim(shim: &Path) -> Option<PathBuf> {
    let script = io::read_to_string(File::open(shim).ok()?.take(MOST_SHIM_BYTES)).ok()?;
    let root = script.lines().find_map(|line| line.strip_prefix("export PYENV_ROOT=\"")?.strip_suffix('"'));
    let root = Path::new(root.filter(|_| script.ends_with("pyenv\" exec \"$program\" \"$@\"\n"))?);
    let version = match env::var("PYENV_VERSION") {
        Ok(versions) if !versions.is_empty() => versions.split(':').next()?.to_owned(),
        _ => {
            let start = shell_folder().filter(|_| env::var_os("PYENV_DIR").is_none())?;
            let local = start.ancestors().map(|folder| folder.join(".python-version")).find(|file| file.is_file());
            let versions = fs::read_to_string(local.unwrap_or_else(|| root.join("version"))).ok()?;
            let mut words = versions.lines().filter_map(|line| line.split_whitespace().next());
            words.find(|word| !word.starts_with('#'))?.to_owned()
        }
    };
    // A file in the current folder must not lead outside pyenv's versions.
    let is_name = !version.is_empty() && !version.contains('/') && !version.starts_with('.');
    is_name.then_some(root.join("versions").join(version).join("bin").join(shim.file_name()?))
}

/// The current folder as a shell names it, which is through the links that led there.
fn shell_folder() -> Option<PathBuf> {
    let current = env::current_dir().ok()?;
    let named = env::var_os("PWD").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.filter(|folder| fs::canonicalize(folder).is_ok_and(|it| it == current)).unwrap_or(current))
}
