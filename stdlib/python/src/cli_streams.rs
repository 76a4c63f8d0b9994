//! The standard streams and open files, as another process sees them.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::{BACK_ENDS, Ran, Sandbox};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Asserts that the line `early` arrives while the program is still at a wait that does not end.
fn assert_line_arrives(command: &mut Command) {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
    std::thread::spawn(move || sender.send(output.lines().next().map(Result::unwrap)));
    let line = lines.recv_timeout(PATIENCE);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(line, Ok(Some("early".to_owned())), "{command:?}");
}

#[test]
fn a_piped_line_is_not_held_back_by_a_wait() {
    let waits = r#"
        import("os"); import("sys"); import("time")
        pragma("nd_mode", ND.thread); pragma("nd_workers", 2)
        os.system("mkfifo fifo 2>/dev/null")
        command = os.popen("cat")
        reader, writer = os.pipe()
        print("early")
        match argv[1] {
            "sleep" => { time.sleep(1000) }
            "input" => { sys.stdin.buffer.read(1) }
            "pipe" => { os.read(reader, 1) }
            "fifo" => { open("fifo") }
            "command" => { command.read() }
            "workers" => { [1, 2].[~> (n) => { while True { } }] }
        }
    "#;
    let sandbox = Sandbox::with(&[("waits.cat", waits)]);
    for run in BACK_ENDS {
        for wait in ["sleep", "input", "pipe", "fifo", "command", "workers"] {
            assert_line_arrives(sandbox.command(run).args(["waits.cat", wait]));
        }
    }
}

#[test]
fn unbuffered_output_is_sent_by_a_program_that_never_waits() {
    let sandbox = Sandbox::with(&[]);
    for run in BACK_ENDS {
        let source = "print('early'); while True { }";
        assert_line_arrives(sandbox.command(run).args(["-c", source]).env("PYTHONUNBUFFERED", "1"));
        let source = format!("import('sys').stdout.reconfigure(line_buffering=True); {source}");
        assert_line_arrives(sandbox.command(run).args(["-c", &source]));
    }
}

#[test]
fn reading_what_is_there_flushes_nothing() {
    let source = "print(1); open('data').read(); print(input()); eprint(len(open('log').read()))";
    for run in BACK_ENDS {
        let sandbox = Sandbox::with(&[("data", "x")]);
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(b"line\n").unwrap();
        let mut command = sandbox.command(run);
        command.args(["-c", source]).env_remove("PYTHONUNBUFFERED");
        let ran = Ran::of(command.stdin(reader).stdout(File::create(sandbox.path("log")).unwrap()));
        assert_eq!((&*ran.stderr, &*fs::read_to_string(sandbox.path("log")).unwrap()), ("0\n", "1\nline\n"));
    }
}

#[test]
fn no_file_takes_the_place_of_a_closed_standard_descriptor() {
    let source = "with f = open('data', 'w+') { f.write(str(f.fileno() > 2)); f.flush(); print('x'); eprint('y') }";
    let sandbox = Sandbox::with(&[("app.cat", source)]);
    sandbox.catnipc(&["build", "-q", "app.cat"]).prints("");
    for program in ["./app", "\"$0\" run app.cat", "\"$0\" run --interpret app.cat"] {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{program} <&- >&- 2>&-"), env!("CARGO_BIN_EXE_catnipc")]);
        Ran::of(shell.current_dir(&sandbox.0).env("XDG_CACHE_HOME", sandbox.path("cache"))).prints("");
        assert_eq!(fs::read_to_string(sandbox.path("data")).unwrap(), "True", "{program}");
        fs::remove_file(sandbox.path("data")).unwrap();
    }
}

#[test]
fn an_output_that_does_not_block_loses_nothing() {
    let sandbox = Sandbox::with(&[]);
    for run in BACK_ENDS {
        let (mut reader, writer) = UnixStream::pair().unwrap();
        writer.set_nonblocking(true).unwrap();
        let source = "print('x' * 4999999)";
        let mut child = sandbox.command(run).args(["-c", source]).stdout(OwnedFd::from(writer)).spawn().unwrap();
        assert_eq!(reader.read_to_end(&mut Vec::new()).unwrap(), 5_000_000);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn files_that_are_never_closed_are_flushed_however_the_program_ends() {
    let source = r#"
        import("sys"); import("keeper")
        held = open("global", "w"); held.write("kept")
        cycle = [open("cycle", "wb")]; cycle.append(cycle); cycle[0].write(b"kept"); cycle = None
        sys.stdout = open("stdout", "w"); print("kept", end="")
        sys.stderr = open("stderr", "w")
        match argv[1] { "exit" => { sys.exit("reason") } "raise" => { raise ValueError("reason") } _ => { eprint("reason") } }
    "#;
    for run in BACK_ENDS {
        let sandbox = Sandbox::with(&[("app.cat", source), ("keeper.cat", "f = open('module', 'w'); f.write('kept')")]);
        for (ending, status) in [("end", 0), ("exit", 1), ("raise", 1)] {
            let ran = Ran::of(sandbox.command(run).args(["app.cat", ending]));
            assert_eq!((ran.status, &*ran.stderr), (Some(status), ""));
            let read = |name| fs::read_to_string(sandbox.path(name)).unwrap();
            assert_eq!(["global", "cycle", "stdout", "module"].map(read), ["kept"; 4]);
            assert!(read("stderr").ends_with("reason\n"));
        }
    }
}

#[test]
fn a_failed_flush_is_reported_once() {
    let sandbox = Sandbox::with(&[]);
    for run in BACK_ENDS {
        let ran = |source| Ran::of(sandbox.command(run).args(["-c", source]));
        ran("import('sys').stdout = open('/dev/full', 'w'); print(1)").fails(1, "No space left");
        ran("f = open('/dev/full', 'w'); f.write('x'); try { f.flush() } except { _ => { print(1) } }").prints("1\n");
        // The flush before a wait has no one to tell, so the next print raises.
        let source = "print(1); import('time').sleep(0.001); try { print(2) } except { e: OSError => { eprint(e) } }";
        let full = File::options().write(true).open("/dev/full").unwrap();
        Ran::of(sandbox.command(run).args(["-c", source]).stdout(full)).fails(0, "No space left");
    }
}
