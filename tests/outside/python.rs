//! Python in both directions: modules that it imports, and programs whose Python is missing, ends or is interrupted.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{assert_golden, back_ends, isolated, outcome, printed};

fn build(arguments: &[&str], output: &Path) -> Command {
    let mut command = isolated(env!("CARGO_BIN_EXE_catnipc"));
    command.arg("build").args(arguments).arg("-o").arg(output);
    command
}

fn python(script: &str, modules: &Path) -> Command {
    let mut command = isolated("python3");
    command.args(["-B", script]).env("PYTHONPATH", modules);
    command
}

#[test]
fn python_imports_modules() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["first.abi3.so", "second.abi3.so"] {
        printed(&mut build(&["--emit", "python", "tests/outside/python/subject.cat"], &folder.path().join(name)));
    }
    let (status, _, report) = outcome(&mut python("tests/outside/python/host.py", folder.path()));
    assert!(status == Some(0) && report.ends_with("OK\n"), "{report}");
}

#[test]
fn a_module_and_its_host_have_one_state_whichever_starts() {
    let folder = tempfile::tempdir().unwrap();
    let module = folder.path().join("stateful.abi3.so");
    printed(&mut build(&["--emit", "python", "tests/outside/python/stateful.cat"], &module));
    for first in ["host", "module"] {
        let shown = printed(python("tests/outside/python/state.py", folder.path()).arg(first));
        assert_eq!(
            shown,
            format!("True\n0.33333 0.66667\n0.33\n0.{} None 0.667\n0.33333\n", "3".repeat(28)),
            "{first}"
        );
    }
}

#[test]
fn the_example_of_a_module_runs() {
    let folder = tempfile::tempdir().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/python/rules.cat");
    printed(isolated(env!("CARGO_BIN_EXE_catnipc")).args(["build", "--emit", "python", source]).current_dir(&folder));
    assert_golden("examples/shop.out", &printed(&mut python("examples/python/shop.py", folder.path())));
}

#[test]
fn a_million_calls_of_python_leave_memory_flat() {
    let mut program = back_ends(&["tests/outside/python/flat.cat"]).last().unwrap();
    assert_eq!(printed(&mut program), "True\n");
}

#[test]
fn build_notes_what_needs_python_and_refuses_what_cannot_work() {
    let folder = tempfile::tempdir().unwrap();
    let cases: [(&[&str], _, _, _); 4] = [
        (
            &["--emit", "object"],
            "sales.o",
            0,
            "note: these imports need Python when the program runs: `pandas`, `textwrap`",
        ),
        (&["--static"], "sales", 1, "a static executable cannot load Python"),
        (&["--emit", "python"], "my-sales.abi3.so", 2, "where NAME is an ASCII identifier"),
        (&["--emit", "python", "--static"], "sales.so", 2, "cannot be --static"),
    ];
    for (flags, name, expected, message) in cases {
        let (status, _, stderr) = outcome(build(flags, &folder.path().join(name)).arg("examples/python/sales.cat"));
        assert!(status == Some(expected) && stderr.contains(message), "{stderr}");
    }
}

#[test]
fn a_missing_python_or_module_says_what_to_do() {
    let run = |code: &str, variable, value| {
        let mut command = isolated(env!("CARGO_BIN_EXE_catnipc"));
        outcome(command.args(["run", "--interpret", "-c", code]).env(variable, value))
    };
    let caught = r#"try { import("textwrap") } except { e: ModuleNotFoundError => { print(e) } }"#;
    for (variable, value) in [("PATH", "/nowhere"), ("CATNIP_PYTHON", "/nowhere/python"), ("CATNIP_PYTHON", "true")] {
        let (status, stdout, _) = run(caught, variable, value);
        assert!(status == Some(0) && stdout.contains("set CATNIP_PYTHON to"), "{stdout}");
    }
    for code in [r#"import("absent_package")"#, r#"import("textwrap"); import("absent_package")"#] {
        let (status, _, stderr) = run(code, "CATNIP_PYTHON", "python3");
        assert!(status == Some(1) && stderr.contains("-m pip install"), "{stderr}");
    }
}

#[test]
fn the_files_of_python_are_closed_at_exit_and_it_can_be_interrupted() {
    let folder = tempfile::tempdir().unwrap();
    let run = |code: &str| {
        let mut command = isolated(env!("CARGO_BIN_EXE_catnipc"));
        command.args(["run", "--interpret", "-q", "-c", code]).current_dir(&folder);
        command
    };
    printed(&mut run(r#"file = import("builtins").open("kept", "w"); write = () => { file.write("text") }; write()"#));
    assert_eq!(fs::read_to_string(folder.path().join("kept")).unwrap(), "text");

    let waits = r#"event = import("threading").Event(); print("waiting"); event.wait()"#;
    let mut child = run(waits).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
    printed(isolated("sh").args(["-c", &format!("kill -TERM {}", child.id())]));
    assert_eq!((child.wait().unwrap().signal(), line.unwrap().unwrap()), (Some(15), "waiting".into()));
}
