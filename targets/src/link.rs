//! From an object file and the runtime's archive to an executable, through the system's C compiler.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use catnipc_runtime::sys::postponed::Postponed;
use catnipc_runtime::types::os_error::reason;

use crate::target::Target;

#[derive(Clone, Copy, Debug, Default)]
pub struct LinkOptions<'a> {
    /// Link the C library statically too.
    pub is_static: bool,
    /// Make a shared library, which exports nothing of the runtime's.
    pub is_shared: bool,
    /// Keep symbols and debugging information.
    pub debug: bool,
    /// The C compiler that links, in place of the target's usual one. It is left its own choice of linker.
    pub linker: Option<&'a Path>,
    /// A Rust toolchain, which has an `ld.lld` if it is still there.
    pub sysroot: Option<&'a Path>,
}

/// Returns the bytes of the executable, or a message that says what to do.
pub fn link(object: &[u8], runtime: &[u8], target: &Target, options: &LinkOptions) -> Result<Vec<u8>, String> {
    let scratch_failed = |error: io::Error| {
        let folder = std::env::temp_dir();
        format!("cannot use the temporary folder {}: {}; TMPDIR names another", folder.display(), reason(&error))
    };
    let signals = Postponed::begin();
    let folder = tempfile::Builder::new().prefix("catnipc-").tempdir().map_err(scratch_failed)?;
    let [object_path, runtime_path, output] =
        ["program.o", "libcatnip.a", "program"].map(|name| folder.path().join(name));
    fs::write(&object_path, object).and_then(|()| fs::write(&runtime_path, runtime)).map_err(scratch_failed)?;

    let compiler = options.linker.map_or_else(|| target.c_compiler().into(), Path::to_path_buf);
    let attempt = |linker_flags: &[OsString]| {
        let mut command = Command::new(&compiler);
        command.args(linker_flags).args([&object_path, &runtime_path]).args(flags(target, options));
        // The C compiler's own temporary files go with ours.
        let ran = signals.output_of(command.arg("-o").arg(&output).env("TMPDIR", folder.path()).stdin(Stdio::null()));
        let ran = ran.map_err(|error| cannot_start(&compiler, &error, target))?;
        if !ran.status.success() {
            let said = String::from_utf8_lossy(&ran.stderr);
            return Err(format!(
                "linking with `{}` failed ({})\n{said}{}",
                compiler.display(),
                ran.status,
                advice(target)
            ));
        }
        fs::read(&output).map_err(|_| format!("`{}` wrote no executable\n{}", compiler.display(), advice(target)))
    };
    // An old C compiler may not know the faster linker, so a failure is retried with its own.
    match faster_linker(target, options) {
        Some(linker_flags) => attempt(&linker_flags).or_else(|_| attempt(&[])),
        None => attempt(&[]),
    }
}

fn flags(target: &Target, options: &LinkOptions) -> Vec<&'static str> {
    let mut flags = vec!["-Wl,--gc-sections,--as-needed,-z,noexecstack", "-static-libgcc", "-lm", "-lpthread", "-ldl"];
    flags.extend(options.is_static.then_some(target.static_flag));
    flags.extend(["-shared", "-Wl,--exclude-libs,ALL,-z,nodelete"].into_iter().filter(|_| options.is_shared));
    flags.extend((!options.debug).then_some("-s"));
    flags
}

/// The flags that select a linker quicker than GNU ld, if there is one.
fn faster_linker(target: &Target, options: &LinkOptions) -> Option<Vec<OsString>> {
    if options.linker.is_some() {
        return None;
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let installed = |tool: &str| std::env::split_paths(&path).any(|folder| folder.join(target.tool(tool)).is_file());
    if installed("ld.mold") {
        Some(vec!["-fuse-ld=mold".into()])
    } else if installed("ld.lld") {
        Some(vec!["-fuse-ld=lld".into()])
    } else {
        let host = Target::host().ok()?;
        let sysroots = options.sysroot.map(Path::to_path_buf).into_iter().chain(toolchains_of_rustup());
        let mut folders = sysroots.map(|sysroot| sysroot.join("lib/rustlib").join(host.name).join("bin/gcc-ld"));
        let folder = folders.find(|folder| folder.join("ld.lld").is_file())?;
        Some(vec!["-B".into(), folder.into(), "-fuse-ld=lld".into()])
    }
}

/// The user's Rust toolchains, in a fixed order.
fn toolchains_of_rustup() -> Vec<PathBuf> {
    let home = std::env::var_os("RUSTUP_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(std::env::home_dir()?.join(".rustup")));
    let listed = home.and_then(|home| fs::read_dir(home.join("toolchains")).ok());
    let mut toolchains: Vec<_> = listed.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    toolchains.sort_unstable();
    toolchains
}

fn cannot_start(compiler: &Path, error: &io::Error, target: &Target) -> String {
    let problem = match error.kind() {
        ErrorKind::NotFound => format!("the linker `{}` was not found", compiler.display()),
        _ => format!("cannot run the linker `{}`: {}", compiler.display(), reason(error)),
    };
    format!("{problem}\n{}", advice(target))
}

fn advice(target: &Target) -> String {
    let (packages, otherwise) = match target.is_host() {
        true => ("build-essential", "\n`catnipc run --interpret` needs no linker."),
        false => (target.cross_package, ""),
    };
    format!(
        "Linking needs a C compiler and a C library for {target}. Install them (Debian, Ubuntu: \
         `apt install {packages}`), or name a compiler with --linker.{otherwise}"
    )
}

/// Whether a file is an executable that has not been cut short. The table of its sections comes last.
pub fn is_whole_executable(file: &File) -> bool {
    object::File::parse(&object::ReadCache::new(file)).is_ok()
}

/// Replaces `path` in one step, so that no one sees half a file and a running program is left alone.
/// A device or a pipe is written to instead.
pub fn write_atomically(path: &Path, contents: &[u8], executable: bool) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, contents);
    }
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    // `tempfile` would add the name of its own file to the error.
    fs::metadata(folder)?;
    let permissions = Permissions::from_mode(if executable { 0o777 } else { 0o666 });
    let _signals = Postponed::begin();
    let mut file = tempfile::Builder::new().prefix(".catnipc-").permissions(permissions).tempfile_in(folder)?;
    file.as_file_mut().write_all(contents)?;
    file.into_temp_path().persist(&path).map_err(|failure| failure.error)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host() -> &'static Target {
        Target::host().unwrap()
    }

    const EMPTY_ARCHIVE: &[u8] = b"!<arch>\n";

    #[test]
    fn an_object_becomes_a_program_that_runs() {
        let folder = tempfile::tempdir().unwrap();
        let [source, object, program] = ["main.c", "main.o", "main"].map(|name| folder.path().join(name));
        fs::write(&source, "int main(void) { return 42; }").unwrap();
        assert!(Command::new("cc").arg("-c").arg(&source).arg("-o").arg(&object).status().unwrap().success());
        let linked = link(&fs::read(object).unwrap(), EMPTY_ARCHIVE, host(), &LinkOptions::default()).unwrap();
        write_atomically(&program, &linked, true).unwrap();
        assert_eq!(Command::new(&program).status().unwrap().code(), Some(42));
    }

    #[test]
    fn a_missing_or_failing_linker_says_what_to_install() {
        for (linker, problem) in [("no-such-linker", "was not found"), ("false", "failed")] {
            let options = LinkOptions { linker: Some(Path::new(linker)), ..LinkOptions::default() };
            let message = link(b"", EMPTY_ARCHIVE, host(), &options).unwrap_err();
            assert!(message.contains(problem) && message.contains("apt install build-essential"), "{message}");
        }
    }
}
