//! `os`: files, folders, the environment and the process.

mod environ;
mod files;
pub(super) mod path;
mod pipe;
mod process;
mod scan;

use catnipc_builtins::filesystem::current_folder;
use catnipc_runtime::core::error::OS_ERROR;
use catnipc_runtime::types::exception;
use catnipc_runtime::types::namespace::{self, Kind, Namespace};
use catnipc_runtime::{Builtin, Value, builtins, library_module};

use self::environ::{Environ, getenv};
use self::files::*;
use self::path::unchanged;
use self::pipe::popen;
use self::process::*;
use self::scan::{listdir, scandir, walk};

library_module!(os, functions: FUNCTIONS, values: values);

static FUNCTIONS: &[Builtin] = builtins![
    getenv(; key, default),
    unchanged as "fspath"(; path),
    current_folder as "getcwd"(),
    chdir(; path),
    listdir(; path),
    scandir(; path),
    walk(; top, topdown, onerror, followlinks),
    mkdir(; path, mode),
    makedirs(; name, mode, exist_ok),
    rmdir(; path),
    removedirs(; name),
    remove(; path),
    remove as "unlink"(; path),
    rename(; src, dst),
    rename as "replace"(; src, dst),
    renames(; old, new),
    link(; src, dst),
    symlink(; src, dst, target_is_directory),
    readlink(; path),
    stat(; path; follow_symlinks),
    lstat(; path),
    access(; path, mode),
    chmod(; path, mode),
    truncate(; path, length),
    utime(; path, times; ns),
    umask(mask),
    fstat(; fd),
    fsync(; fd),
    fsencode(; filename),
    fsdecode(; filename),
    getpid(),
    getppid(),
    getuid(),
    geteuid(),
    getgid(),
    getegid(),
    cpu_count(),
    cpu_count as "process_cpu_count"(),
    uname(),
    isatty(fd),
    get_terminal_size(fd),
    strerror(code),
    urandom(size),
    system(; command),
    popen(; cmd, mode),
    waitstatus_to_exitcode(; status),
];

/// Those of `sysexits.h`, which count from 64.
const EXIT_CODES: &str = "EX_USAGE EX_DATAERR EX_NOINPUT EX_NOUSER EX_NOHOST EX_UNAVAILABLE EX_SOFTWARE EX_OSERR \
    EX_OSFILE EX_CANTCREAT EX_IOERR EX_TEMPFAIL EX_PROTOCOL EX_NOPERM EX_CONFIG";

fn values() -> Vec<(&'static str, Value)> {
    let path_members = namespace::functions(path::MODULE.functions).chain(path::values());
    let mut values = vec![
        ("path", Namespace::value(Kind::Module, path::MODULE.name, path_members)),
        ("name", "posix".into()),
        ("linesep", "\n".into()),
        ("environ", Environ::value()),
        ("PathLike", PATH_LIKE.value()),
        ("error", exception::class_value(&OS_ERROR)),
    ];
    let access = [("F_OK", 0), ("X_OK", 1), ("W_OK", 2), ("R_OK", 4)];
    let others = [("SEEK_SET", 0), ("SEEK_CUR", 1), ("SEEK_END", 2), ("EX_OK", 0)];
    values.extend(access.into_iter().chain(others).map(|(name, number)| (name, Value::from(number))));
    values.extend(EXIT_CODES.split(' ').zip(64_i64..).map(|(name, number)| (name, number.into())));
    values.extend(path::values());
    values
}
