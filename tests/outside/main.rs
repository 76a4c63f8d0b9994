//! What goldens cannot show: programs that talk to other processes, what they leave on disk, and the examples.

mod codecs;
mod examples;
mod files;
mod http;
mod manual;
mod python;
mod python_start;
mod strings;
mod workers;

use std::process::{Command, Output};

/// A command that runs a program with the leak check on, once for each back end. It inherits no proxy.
fn back_ends(arguments: &[&str]) -> impl Iterator<Item = Command> {
    let modes = std::env::var("GOLDEN_MODES").unwrap_or_else(|_| "vm,native".into());
    let flags = [("vm", "--interpret"), ("native", "--no-cache")];
    flags.into_iter().filter(move |(mode, _)| modes.contains(mode)).map(|(_, flag)| {
        let mut command = isolated(env!("CARGO_BIN_EXE_catnipc"));
        command.args(["run", "--quiet", flag]).args(arguments.iter()).env("CATNIP_LEAK_CHECK", "1");
        command
    })
}

fn isolated(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

/// The exit status, standard output and standard error.
fn outcome(command: &mut Command) -> (Option<i32>, String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.code(), String::from_utf8_lossy(&stdout).into(), String::from_utf8_lossy(&stderr).into())
}

#[track_caller]
fn printed(command: &mut Command) -> String {
    let (status, stdout, stderr) = outcome(command);
    assert_eq!((status, &*stderr), (Some(0), ""), "{command:?} printed:\n{stdout}");
    stdout
}

/// `UPDATE_GOLDENFILES=1` rewrites the file.
fn assert_golden(name: &str, text: &str) {
    let mut mint = goldenfile::Mint::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside"));
    std::io::Write::write_all(&mut mint.new_goldenfile(name).unwrap(), text.as_bytes()).unwrap();
}
