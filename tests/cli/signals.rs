//! Programs that get signals from outside. Each prints `ready` when it wants one, so no test depends on time.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use crate::{BACK_ENDS, Sandbox};

const SIGHUP: i32 = 1;
const SIGINT: i32 = 2;
const SIGTERM: i32 = 15;
/// A pause before each signal, so that it usually finds the program at its work, and not on the way there.
const HEAD_START: Duration = Duration::from_millis(30);

struct Running {
    sandbox: Sandbox,
    child: Child,
    stdout: BufReader<ChildStdout>,
}

/// Starts `tests/cli/signals/NAME.cat` on each back end, in a process group of its own, with input that never comes.
fn each_run(name: &str, settings: &str, arguments: &[&str], test: impl Fn(Running)) {
    // A test that runs as a background job inherits an ignored SIGINT.
    each_run_under("--default-signal=INT,HUP", name, settings, arguments, test);
}

fn each_run_under(inherited: &str, name: &str, settings: &str, arguments: &[&str], test: impl Fn(Running)) {
    for run in BACK_ENDS {
        let (sandbox, mut command) = (Sandbox::with(&[]), Command::new("env"));
        command.args([inherited, env!("CARGO_BIN_EXE_catnipc")]).args(run).args(["-q", "-O", settings]);
        command.arg(format!("{}/tests/cli/signals/{name}.cat", env!("CARGO_MANIFEST_DIR"))).args(arguments);
        command.current_dir(&sandbox.0).env("XDG_CACHE_HOME", sandbox.path("cache")).process_group(0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        test(Running { sandbox, child, stdout });
    }
}

impl Running {
    fn line(&mut self) -> String {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    #[track_caller]
    fn expect(&mut self, expected: &str) {
        assert_eq!(self.line(), expected);
    }

    fn send(&self, signal: i32) {
        kill(signal, self.child.id().into());
    }

    /// As a terminal does.
    fn send_to_group(&self, signal: i32) {
        kill(signal, -i64::from(self.child.id()));
    }

    /// Waits for the end, and returns the signal that caused it, the rest of the output, and standard error.
    fn end(&mut self) -> (Option<i32>, String, String) {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        self.stdout.read_to_string(&mut stdout).unwrap();
        self.child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        (self.child.wait().unwrap().signal(), stdout, stderr)
    }

    /// Waits for the end without reading the output, and returns the signal that caused it.
    fn end_unread(&mut self) -> Option<i32> {
        let _input = self.child.stdin.take();
        self.child.wait().unwrap().signal()
    }

    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.sandbox.path(name)).unwrap()
    }

    /// Sends `signal` at each `ready NAME` until `done`, and expects `stopped NAME`.
    fn stop_each(&mut self, signal: i32) {
        while let Some(name) = Some(self.line()).filter(|line| line != "done") {
            let name = name.strip_prefix("ready ").unwrap_or_else(|| panic!("{name}: {:?}", self.end()));
            self.send(signal);
            self.expect(&format!("stopped {name}"));
        }
        assert_eq!(self.end(), (None, String::new(), String::new()));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

fn kill(signal: i32, process: i64) {
    std::thread::sleep(HEAD_START);
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {process}")]).status().unwrap().success());
}

const SEQUENTIAL: &str = "nd_mode:sequential";
const POOLS: [&str; 2] = ["nd_mode:thread,nd_workers:3", "nd_mode:process,nd_workers:3"];

#[test]
fn a_signal_gets_past_a_thread_of_pythons_and_past_a_finaliser() {
    each_run("python_threads", SEQUENTIAL, &[], |mut run| run.stop_each(SIGINT));
}

#[test]
fn ctrl_c_stops_every_loop_and_wait() {
    each_run("endless", SEQUENTIAL, &["interrupt"], |mut run| run.stop_each(SIGINT));
}

#[test]
fn a_handler_runs_within_every_loop_and_wait() {
    each_run("endless", SEQUENTIAL, &["handler"], |mut run| run.stop_each(SIGTERM));
}

#[test]
fn an_uncaught_interrupt_unwinds_reports_and_ends_by_the_signal() {
    each_run("unwinding", SEQUENTIAL, &[], |mut run| {
        run.expect("ready");
        run.send(SIGINT);
        let (signal, stdout, stderr) = run.end();
        assert_eq!((signal, &*stdout), (Some(SIGINT), "exit KeyboardInterrupt\nfinally True\nat exit\n"));
        assert!(stderr.starts_with("Traceback") && stderr.ends_with("\nKeyboardInterrupt\n"), "{stderr}");
        assert_eq!([run.file("with"), run.file("open")], ["rows", "more"]);
    });
}

#[test]
fn a_signal_that_was_ignored_at_the_start_stays_ignored() {
    each_run_under("--ignore-signal=INT,HUP", "saving", SEQUENTIAL, &["sleep"], |mut run| {
        run.expect("ready");
        [SIGINT, SIGHUP, SIGTERM].into_iter().for_each(|signal| run.send(signal));
        assert_eq!(run.end().0, Some(SIGTERM));
    });
}

#[test]
fn sigterm_and_sighup_save_what_was_written_from_any_state() {
    for (state, signal) in [("sleep", SIGTERM), ("loop", SIGHUP), ("read", SIGTERM), ("stuck", SIGTERM)] {
        each_run("saving", SEQUENTIAL, &[state], |mut run| {
            run.expect("ready");
            run.send(signal);
            assert_eq!(run.end(), (Some(signal), String::new(), String::new()), "{state}");
            assert_eq!(run.file("rows"), "row\n".repeat(100), "{state}");
        });
    }
}

#[test]
fn a_reader_that_has_stalled_keeps_no_program_alive() {
    for signal in [SIGINT, SIGTERM] {
        each_run("saving", SEQUENTIAL, &["print"], |mut run| {
            run.expect("ready");
            run.send(signal);
            assert_eq!((run.end_unread(), run.file("rows")), (Some(signal), "row\n".repeat(100)));
        });
    }
}

#[test]
fn a_second_ctrl_c_ends_a_program_that_cannot_notice_the_first() {
    each_run("saving", SEQUENTIAL, &["stuck"], |mut run| {
        run.expect("ready");
        // The first may come too soon, and be noticed.
        (0..3).for_each(|_| run.send(SIGINT));
        assert_eq!((run.end().0, run.file("rows")), (Some(SIGINT), "row\n".repeat(100)));
    });
}

#[test]
fn reads_and_writes_go_on_after_a_handler_and_lose_nothing() {
    each_run("ticking", SEQUENTIAL, &[], |mut run| {
        for n in 0..20_000 {
            if n % 4000 == 0 {
                std::thread::sleep(HEAD_START);
            }
            run.expect(&format!("line {n:0100}"));
        }
        assert_eq!(run.end(), (None, "300000 'ab' True\n".into(), String::new()));
    });
}

#[test]
fn workers_unwind_and_keep_their_writes() {
    for (pool, work) in POOLS.into_iter().flat_map(|pool| ["loop", "sleep"].map(|work| (pool, work))) {
        let to_group = work == "sleep";
        each_run("workers", pool, &[work], |mut run| {
            (0..3).for_each(|_| run.expect("ready"));
            if to_group {
                run.send_to_group(SIGINT)
            } else {
                run.send(SIGINT)
            }
            let (signal, stdout, _) = run.end();
            assert_eq!((signal, &*stdout), (Some(SIGINT), "caller's finally\n"), "{pool} {work}");
            assert_eq!(["0", "1", "2"].map(|name| run.file(name)), ["begun, unwound"; 3], "{pool} {work}");
        });
    }
}

#[test]
fn a_process_worker_stops_within_python() {
    each_run("python", POOLS[1], &["interrupt", "workers"], |mut run| {
        run.expect("ready workers");
        run.send(SIGINT);
        assert_eq!(run.end(), (None, "stopped workers\ndone\n".into(), String::new()));
    });
}

#[test]
fn a_handler_runs_once_during_a_broadcast_and_may_stop_it() {
    for pool in POOLS {
        each_run("workers", pool, &["loop"], |mut run| {
            (0..3).for_each(|_| run.expect("ready"));
            run.send_to_group(SIGHUP);
            run.expect("handled");
            run.send(SIGHUP);
            assert_eq!(run.end(), (None, "handled\ncaller's finally\n".into(), String::new()), "{pool}");
            assert_eq!(["0", "1", "2"].map(|name| run.file(name)), ["begun, unwound"; 3], "{pool}");
        });
    }
}

#[test]
fn sigterm_saves_the_writes_of_workers() {
    for pool in POOLS {
        each_run("workers", pool, &["loop"], |mut run| {
            (0..3).for_each(|_| run.expect("ready"));
            run.send(SIGTERM);
            assert_eq!(run.end(), (Some(SIGTERM), String::new(), String::new()), "{pool}");
            assert_eq!(["0", "1", "2"].map(|name| run.file(name)), ["begun"; 3], "{pool}");
        });
    }
}

#[test]
fn each_side_stops_the_other_beside_python() {
    each_run("python", SEQUENTIAL, &["interrupt"], |mut run| run.stop_each(SIGINT));
    each_run("python", SEQUENTIAL, &["handler"], |mut run| run.stop_each(SIGTERM));
}

#[test]
fn sigterm_saves_the_files_of_python_too() {
    for place in ["Catnip's loop", "Python's sleep", "a step that keeps the GIL", "a step that releases the GIL"] {
        each_run("python", SEQUENTIAL, &["save", place], |mut run| {
            run.expect(&format!("ready {place}"));
            run.send(SIGTERM);
            assert_eq!(run.end(), (Some(SIGTERM), String::new(), String::new()));
            assert_eq!([run.file("own"), run.file("python")], ["kept"; 2], "{place}");
            let archive = fs::read(run.sandbox.path("archive")).unwrap();
            assert!(archive.windows(4).any(|bytes| bytes == b"PK\x05\x06"), "{place}: the archive has no directory");
        });
    }
}
