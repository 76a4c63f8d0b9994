//! `os`: files, folders, the environment and the process.

mod descriptors;
mod environ;
mod files;
pub(super) mod path;
mod pipe;
mod process;
mod scan;

use catnipc_builtins::filesystem::current_folder;
use catnipc_builtins::methods::joined;
use catnipc_runtime::core::error::OS_ERROR;
use catnipc_runtime::core::library::Yielded;
use catnipc_runtime::{Builtin, Member, builtins, library_module, members};

use self::descriptors::*;
use self::environ::{Environ, getenv, getenvb};
use self::files::*;
use self::path::unchanged;
use self::pipe::popen;
use self::process::*;
use self::scan::{listdir, scandir, walk};

library_module! {
    os,
    functions: FUNCTIONS,
    values: &joined::<_, { OWN_VALUES.len() + path::VALUES.len() }>(OWN_VALUES, path::VALUES),
    yields_to_python: Yielded::Members(&["fdopen"]),
    methods: &[
        ("_Environ", environ::METHODS),
        ("_wrap_close", pipe::METHODS),
        ("ScandirIterator", scan::SCAN_METHODS),
        ("DirEntry", scan::ENTRY_METHODS),
    ],
}

static FUNCTIONS: &[Builtin] = builtins![
    getenv(; key, default) [program_state],
    getenvb(; key, default) [program_state],
    unchanged as "fspath"(; path) [pure],
    current_folder as "getcwd"() [program_state],
    getcwdb() [program_state],
    chdir(; path) [program_state],
    listdir(; path) [io],
    scandir(; path) [io, finalized],
    walk(; top, topdown, onerror, followlinks) [calls(onerror), io],
    mkdir(; path, mode) [io],
    makedirs(; name, mode, exist_ok) [io],
    rmdir(; path) [io],
    removedirs(; name) [io],
    remove(; path) [io],
    remove as "unlink"(; path) [io],
    rename(; src, dst) [io],
    rename as "replace"(; src, dst) [io],
    renames(; old, new) [io],
    link(; src, dst) [io],
    symlink(; src, dst, target_is_directory) [io],
    readlink(; path) [io, usually(Type::STR)],
    stat(; path; follow_symlinks) [io],
    lstat(; path) [io],
    access(; path, mode) [io],
    chmod(; path, mode) [io],
    truncate(; path, length) [io],
    utime(; path, times; ns) [io],
    umask(mask) [program_state],
    fstat(; fd) [io],
    open(; path, flags, mode; dir_fd) [io],
    fdopen(; fd, mode, buffering, encoding, errors, newline, closefd, opener) [calls(opener), io, finalized],
    close(; fd) [io],
    read(fd, length) [io],
    write(fd, data) [io],
    lseek(fd, position, whence) [io],
    ftruncate(fd, length) [io],
    dup(fd) [io],
    dup2(; fd, fd2, inheritable) [io],
    pipe() [io],
    fsync(; fd) [io, needs(&["fileno"])],
    fdatasync(; fd) [io, needs(&["fileno"])],
    fsencode(; filename) [pure],
    fsdecode(; filename) [pure],
    getpid() [volatile],
    getppid() [volatile],
    getuid() [volatile],
    geteuid() [volatile],
    getgid() [volatile],
    getegid() [volatile],
    cpu_count() [volatile],
    cpu_count as "process_cpu_count"() [volatile],
    uname() [volatile],
    isatty(fd) [io],
    get_terminal_size(fd) [io],
    strerror(code) [pure],
    urandom(size) [volatile],
    kill(pid, signal) [io],
    killpg(pgid, signal) [io],
    system(; command) [io],
    popen(; cmd, mode) [io, finalized],
    waitstatus_to_exitcode(; status) [pure],
];

static OWN_VALUES: &[Member] = &joined::<_, { VALUES.len() + FLAGS.len() }>(VALUES, FLAGS);

static VALUES: &[Member] = members![
    "path": module "os.path",
    "name": value "posix",
    "linesep": value "\n",
    "environ": value Environ::value(),
    "environb": value Environ::of_bytes(),
    "supports_bytes_environ": value true,
    "PathLike": type PATH_LIKE,
    "error": class OS_ERROR,
    "F_OK": value 0,
    "X_OK": value 1,
    "W_OK": value 2,
    "R_OK": value 4,
    "SEEK_SET": value 0,
    "SEEK_CUR": value 1,
    "SEEK_END": value 2,
    "EX_OK": value 0,
    // The exit codes of `sysexits.h`.
    "EX_USAGE": value 64,
    "EX_DATAERR": value 65,
    "EX_NOINPUT": value 66,
    "EX_NOUSER": value 67,
    "EX_NOHOST": value 68,
    "EX_UNAVAILABLE": value 69,
    "EX_SOFTWARE": value 70,
    "EX_OSERR": value 71,
    "EX_OSFILE": value 72,
    "EX_CANTCREAT": value 73,
    "EX_IOERR": value 74,
    "EX_TEMPFAIL": value 75,
    "EX_PROTOCOL": value 76,
    "EX_NOPERM": value 77,
    "EX_CONFIG": value 78,
];
