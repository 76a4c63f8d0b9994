//! A build that a signal ends.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use super::Sandbox;

#[test]
fn it_leaves_no_file_and_no_linker() {
    for (name, number) in [("TERM", 15), ("HUP", 1), ("INT", 2)] {
        // The linker makes a temporary file, starts a command of its own, and has the build ended.
        let linker = format!("#!/bin/sh\nmktemp\nsleep 600 &\necho $! > child\nkill -{name} $PPID\nwait\n");
        let sandbox = Sandbox::with(&[("app.cat", "print(1)"), ("linker", &linker)]);
        fs::set_permissions(sandbox.path("linker"), Permissions::from_mode(0o755)).unwrap();
        fs::create_dir(sandbox.path("scratch")).unwrap();
        // A job in the background would ignore Ctrl-C.
        let mut build = std::process::Command::new("env");
        build.args(["--default-signal", env!("CARGO_BIN_EXE_catnipc"), "build", "app.cat", "--linker", "./linker"]);
        let status = build.current_dir(&sandbox.0).env("TMPDIR", sandbox.path("scratch")).status().unwrap();
        assert_eq!(status.signal(), Some(number));
        assert_eq!(fs::read_dir(sandbox.path("scratch")).unwrap().count(), 0);
        assert!(!sandbox.path("app").exists());
        let child = fs::read_to_string(sandbox.path("child")).unwrap();
        let command_line = fs::read(format!("/proc/{}/cmdline", child.trim())).unwrap_or_default();
        assert!(command_line.is_empty(), "the linker's command is still running");
    }
}
