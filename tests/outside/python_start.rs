//! How Python is found and started, and where it looks for files.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{back_ends, isolated, outcome, printed};

const CATNIPC: &str = env!("CARGO_BIN_EXE_catnipc");
const STRAY: &str = "print('a stray file ran')";

fn write(root: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

fn run_code(code: &str) -> Command {
    let mut command = isolated(CATNIPC);
    command.args(["run", "--interpret", "--quiet", "-c", code]);
    command
}

/// The file behind `python3`, with no shim, link or virtual environment.
fn installed_python() -> PathBuf {
    let code = "import os, sys; print(os.path.realpath(sys._base_executable))";
    printed(isolated("python3").args(["-c", code])).trim_end().into()
}

#[test]
fn the_current_folder_hides_nothing() {
    let root = tempfile::tempdir().unwrap();
    let script = r#"print(import("tempfile").gettempprefix(), import("own").name)
                    try { import("only_here") } except { e: ModuleNotFoundError => { print(e) } }"#;
    write(root.path(), &[("tool/main.cat", script), ("tool/own.py", "name = 'beside'")]);
    let strays = ["random", "own", "types", "sysconfig", "operator"].map(|name| format!("here/{name}.py"));
    strays.iter().for_each(|name| write(root.path(), &[(name, STRAY)]));
    write(root.path(), &[("here/only_here.py", "name = 'here'")]);
    let here = root.path().join("here");
    for mut command in back_ends(&[root.path().join("tool/main.cat").to_str().unwrap()]) {
        assert_eq!(printed(command.current_dir(&here)), "tmp beside\nNo module named 'only_here'\n");
    }
    let code = r#"print(import("secrets").randbelow(1), import("only_here").name)"#;
    assert_eq!(printed(run_code(code).current_dir(&here)), "0 here\n");
}

#[test]
fn a_built_program_prefers_the_files_that_have_moved_with_it() {
    let root = tempfile::tempdir().unwrap();
    let script = r#"places = () => {
        found = [import("plain"), import(".lib.sibling", protocol="py"), import("..above"), import("lib.part").near]
        " ".join(found.[(module) => { module.place }])
    }
    if META.main { print(places()) }"#;
    write(root.path(), &[("source/app/main.cat", script), ("source/app/lib/part.cat", r#"import(".near")"#)]);
    for (kind, output) in [("exe", "tool"), ("python", "tool.abi3.so")] {
        let files = |place: &str| {
            for file in ["app/plain.py", "app/lib/sibling.py", "above.py", "app/lib/near.py"] {
                write(&root.path().join(place), &[(file, &format!("place = '{place}'"))]);
            }
        };
        files("source");
        let folder = root.path().join(kind).join("app");
        fs::create_dir_all(&folder).unwrap();
        let mut build = isolated(CATNIPC);
        build.args(["build", "source/app/main.cat", "--emit", kind, "-o"]).arg(folder.join(output));
        assert_eq!(outcome(build.current_dir(&root)).0, Some(0));
        let run = || match kind {
            "exe" => printed(&mut isolated(folder.join(output).to_str().unwrap())),
            _ => printed(isolated("python3").args(["-c", "import tool; print(tool.places())"]).current_dir(&folder)),
        };
        assert_eq!(run(), "source source source source\n");
        files(kind);
        assert_eq!(run(), format!("{kind} {kind} {kind} {kind}\n"));
        fs::remove_file(root.path().join("source/above.py")).unwrap();
        assert_eq!(run(), format!("{kind} {kind} {kind} {kind}\n"));
    }
}

#[test]
fn only_an_unusual_python_is_run_to_find_its_library() {
    let (root, python) = (tempfile::tempdir().unwrap(), installed_python());
    let root = &root.path().canonicalize().unwrap();
    for (name, flag) in [("linked", "--symlinks"), ("copied", "--copies")] {
        printed(isolated(python.to_str().unwrap()).args(["-m", "venv", "--without-pip", flag]).arg(root.join(name)));
    }
    let shim = format!(
        "#!/bin/sh\nprogram=\"${{0##*/}}\"\nexport PYENV_ROOT=\"{0}/pyenv\"\nexec \"{0}/pyenv/pyenv\" exec \"$program\" \"$@\"\n",
        root.display()
    );
    let wrapper = format!("#!/bin/sh\nexec {}/linked/bin/python \"$@\"\n", root.display());
    let pyenv = format!("#!/bin/sh\nshift 2\nexec {}/linked/bin/python \"$@\"\n", root.display());
    write(root, &[("wrapper", &wrapper)]);
    write(root, &[("pyenv/shims/python3", &shim), ("pyenv/pyenv", &pyenv), ("pyenv/version", "global\n")]);
    write(root, &[("project/.python-version", "# comment\nlocal\nglobal\n"), ("project/src/empty", "")]);
    for version in ["global", "local", "named"] {
        let folder = root.join("pyenv/versions").join(version);
        printed(isolated(python.to_str().unwrap()).args(["-m", "venv", "--without-pip"]).arg(folder));
    }
    // Before 3.11, a virtual environment does not say which file it has copied.
    let names_original = fs::read_to_string(root.join("copied/pyvenv.cfg")).unwrap().contains("executable =");
    let cases = [
        ("linked/bin/python", "", "", "linked", 1),
        ("copied/bin/python", "", "", "copied", if names_original { 1 } else { 2 }),
        ("wrapper", "", "", "linked", 2),
        ("pyenv/shims/python3", "", "", "global", 1),
        ("pyenv/shims/python3", "project/src", "", "local", 1),
        ("pyenv/shims/python3", "project/src", "named:global", "named", 1),
        ("pyenv/shims/python3", "", "system", "linked", 2),
    ];
    for (command, folder, version, expected, starts) in cases {
        let mut run = run_code(r#"print(import("sysconfig").get_config_var("base").split("/")[-1])"#);
        run.env("CATNIP_PYTHON", root.join(command)).env("PYENV_VERSION", version).current_dir(root.join(folder));
        let log = root.join("log");
        write(root, &[("log", ""), ("hooks/sitecustomize.py", &format!("with open({log:?}, 'a') as f: f.write('.')"))]);
        assert_eq!(printed(run.env("PYTHONPATH", root.join("hooks"))), format!("{expected}\n"), "{command}");
        assert_eq!(fs::read(log).unwrap().len(), starts, "{command} in `{folder}`, with `{version}`");
    }
}

#[test]
fn a_python_that_cannot_be_loaded_is_refused_with_advice() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), &[("python", "#!/bin/sh\nexec python3 \"$@\"\n"), ("conda/conda-meta/history", "")]);
    let without_library = |prefix: &str| {
        let prefix = root.path().join(prefix);
        format!("import sysconfig; sysconfig.get_config_var = lambda name: None; sys.base_prefix = {prefix:?}")
    };
    let cases = [
        (without_library("conda"), "conda -c conda-forge libpython=3."),
        (without_library("source"), "./configure --enable-shared"),
        ("sys.abiflags = 't'".into(), "is a free-threaded build"),
        ("sys.version_info = 3, 9".into(), "is version 3.9"),
        ("sys.implementation.name = 'pypy'".into(), "is pypy"),
    ];
    for (disguise, advice) in cases {
        write(root.path(), &[("sitecustomize.py", &format!("import sys; {disguise}"))]);
        let mut run = run_code(r#"try { import("shlex") } except { e: ModuleNotFoundError => { print(e) } }"#);
        let message = printed(run.env("CATNIP_PYTHON", root.path().join("python")).env("PYTHONPATH", root.path()));
        assert!(message.contains(advice) && message.contains("CATNIP_PYTHON"), "{message}");
    }
}

#[test]
fn the_cache_of_the_glue_may_be_damaged_or_missing() {
    let root = tempfile::tempdir().unwrap();
    let run = |cache: &str| {
        let mut run = run_code(r#"print(import("shlex").quote("a b"))"#);
        assert_eq!(printed(run.env("XDG_CACHE_HOME", root.path().join(cache))), "'a b'\n");
    };
    run("cache");
    let files = fs::read_dir(root.path().join("cache/catnipc")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.map(|path| (fs::read(&path).unwrap(), path)).collect();
    assert!(!files.is_empty());
    run("cache");
    for (at, (contents, path)) in files.iter().enumerate() {
        let mut damaged = contents.clone();
        damaged[contents.len() / 2] ^= 0xff;
        fs::write(path, if at % 2 == 0 { &damaged } else { &contents[..at] }).unwrap();
    }
    run("cache");
    assert!(files.iter().all(|(contents, path)| fs::read(path).unwrap().len() == contents.len()));
    symlink("/dev/null", root.path().join("no folder")).unwrap();
    run("no folder");
}

#[test]
fn fifty_modules_fit_in_a_limited_address_space() {
    let folder = tempfile::tempdir().unwrap();
    let module = folder.path().join("many.abi3.so");
    printed(isolated(CATNIPC).args(["build", "--emit", "python", "tests/outside/python/many.cat", "-o"]).arg(&module));
    let mut host = isolated("sh");
    host.args(["-c", "ulimit -v 6000000 && exec python3 tests/outside/python/many.py \"$0\""]).arg(module);
    // The C library reserves 64 MB for each of eight arenas to a processor, whatever the process has loaded.
    assert_eq!(printed(host.env("MALLOC_ARENA_MAX", "16")), "{100000}\n{101050}\n{17} {354}\n1073741824\n");
}
