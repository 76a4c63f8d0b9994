//! The `catnipc` command, as a user at a shell meets it.

mod codec_tables;
mod interrupted_builds;
mod memory;
mod outputs;
mod signals;
mod streams;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

/// The flags of `run` that select each back end.
const BACK_ENDS: [&[&str]; 2] = [&["run", "--interpret"], &["run"]];
const SIGINT: i32 = 2;

/// A current folder and a cache of the test's own.
struct Sandbox(TempDir);

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    fn of(command: &mut Command) -> Ran {
        command.output().unwrap().into()
    }

    #[track_caller]
    fn prints(&self, expected: &str) {
        assert_eq!((self.status, &*self.stdout, &*self.stderr), (Some(0), expected, ""));
    }

    #[track_caller]
    fn fails(&self, status: i32, message: &str) {
        assert!(self.status == Some(status) && self.stderr.contains(message), "{self:#?}");
    }
}

impl Sandbox {
    fn with(files: &[(&str, &str)]) -> Sandbox {
        let sandbox = Sandbox(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_catnipc"));
        command.args(arguments).current_dir(&self.0).env("XDG_CACHE_HOME", self.path("cache"));
        for inherited in ["CATNIP_OPTIMIZE", "CATNIP_PATH", "CATNIP_QUIET", "PYTHONUNBUFFERED"] {
            command.env_remove(inherited);
        }
        command
    }

    fn catnipc(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    fn execute(&self, name: &str, arguments: &[&str]) -> Ran {
        Ran::of(Command::new(self.path(name)).args(arguments))
    }

    fn cached(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.path("cache/catnipc")).into_iter().flatten().map(|file| file.unwrap().path());
        files.filter(|path| path.extension().is_none_or(|extension| extension != "inputs")).collect()
    }

    fn cached_programs(&self) -> usize {
        self.cached().len()
    }
}

#[test]
fn the_example_of_the_readme_runs() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/hello.cat");
    Sandbox::with(&[]).catnipc(&["run", example]).prints("Hello, world!\nfib(30) = 832040\n[1, 4, 9, 16]\n");
}

#[test]
fn a_built_program_needs_no_source_and_owns_its_arguments() {
    let sandbox = Sandbox::with(&[("src/app.cat", "import('geo')\nprint(geo.n, argv[1:])"), ("src/geo.cat", "n = 3")]);
    sandbox.catnipc(&["build", "src/app.cat"]).prints("");
    fs::remove_dir_all(sandbox.path("src")).unwrap();
    sandbox.execute("app", &["--help", "-O3"]).prints("3 ['--help', '-O3']\n");
}

#[test]
fn quiet_static_and_debug_builds_run() {
    let sandbox = Sandbox::with(&[("a.cat", "print('x'); 6 * 7")]);
    for (flag, expected) in [("-q", "x\n"), ("--static", "x\n42\n"), ("-g", "x\n42\n")] {
        sandbox.catnipc(&["build", "a.cat", "-o", "out", flag]).prints("");
        sandbox.execute("out", &[]).prints(expected);
    }
}

#[test]
fn build_never_replaces_a_source_file() {
    let sandbox = Sandbox::with(&[("script", "import('geo')"), ("geo.cat", "n = 3")]);
    sandbox.catnipc(&["build", "script"]).fails(2, "would replace the source");
    sandbox.catnipc(&["build", "script", "-o", "./geo.cat"]).fails(2, "would replace the source");
    assert_eq!(fs::read_to_string(sandbox.path("geo.cat")).unwrap(), "n = 3");
}

#[test]
fn a_wrong_command_line_has_status_2_and_a_way_out() {
    let sandbox = Sandbox::with(&[("a.cat", "1")]);
    sandbox.catnipc(&[]).fails(2, "Usage");
    sandbox.catnipc(&["run"]).fails(2, "nothing to run");
    sandbox.catnipc(&["biuld", "a.cat"]).fails(2, "did you mean `build`?");
    sandbox.catnipc(&["build", "a.cat", "-o", "level:3"]).fails(2, "-O level:3");
    sandbox.catnipc(&["build", "a.cat", "-O9"]).fails(2, "0 to 3");
    sandbox.catnipc(&["build", "a.cat", "--target", "wasm32-wasip1"]).fails(2, "aarch64-unknown-linux-gnu");
    Ran::of(sandbox.command(&["a.cat"]).env("CATNIP_OPTIMIZE", "fast")).fails(2, "CATNIP_OPTIMIZE");
}

#[test]
fn a_file_that_cannot_be_read_or_written_is_named_with_the_cause() {
    let sandbox = Sandbox::with(&[("folder/a.cat", "1")]);
    sandbox.write("latin.cat", b"'\xe9'");
    sandbox.catnipc(&["run", "absent.cat"]).fails(1, "absent.cat: No such file");
    sandbox.catnipc(&["run", "folder"]).fails(1, "folder: Is a directory");
    sandbox.catnipc(&["run", "latin.cat"]).fails(1, "UTF-8");
    sandbox.catnipc(&["build", "folder/a.cat", "-o", "absent/a"]).fails(1, "cannot write absent/a: No such file");
}

#[test]
fn without_a_linker_the_message_says_what_to_install_and_the_vm_still_runs() {
    let sandbox = Sandbox::with(&[("a.cat", "1")]);
    Ran::of(sandbox.command(&["run", "a.cat"]).env("PATH", "")).fails(1, "apt install build-essential");
    Ran::of(sandbox.command(&["run", "--interpret", "a.cat"]).env("PATH", "")).prints("1\n");
}

#[test]
fn what_follows_the_file_belongs_to_the_program() {
    let sandbox = Sandbox::with(&[("a.cat", "argv")]);
    sandbox.catnipc(&["a.cat", "build", "-q"]).prints("['a.cat', 'build', '-q']\n");
    for run in BACK_ENDS {
        sandbox.catnipc(&[run, &["a.cat", "--help"]].concat()).prints("['a.cat', '--help']\n");
        sandbox.catnipc(&[run, &["a.cat", "--", "--", "x"]].concat()).prints("['a.cat', '--', 'x']\n");
        sandbox.catnipc(&[run, &["-c", "argv", "--", "-x"]].concat()).prints("['-c', '-x']\n");
    }
}

#[test]
fn standard_input_gives_the_source_or_the_data() {
    let sandbox = Sandbox::with(&[("a.cat", "input() + '!'"), ("sum.txt", "2 + 3")]);
    for run in BACK_ENDS {
        let fed = |file| Ran::of(sandbox.command(run).arg(file).stdin(File::open(sandbox.path("sum.txt")).unwrap()));
        fed("-").prints("5\n");
        fed("a.cat").prints("'2 + 3!'\n");
    }
}

#[test]
fn a_flag_beats_the_variable_which_beats_a_pragma() {
    let sandbox = Sandbox::with(&[("a.cat", "pragma('optimize', 1)\ncatnip.optimize")]);
    let with_variable = |flags: &[&str]| Ran::of(sandbox.command(flags).arg("a.cat").env("CATNIP_OPTIMIZE", "level:0"));
    sandbox.catnipc(&["--interpret", "a.cat"]).prints("1\n");
    with_variable(&["--interpret"]).prints("0\n");
    with_variable(&["--interpret", "-O3"]).prints("3\n");
    with_variable(&["--interpret", "-o", "level:medium"]).prints("2\n");
}

#[test]
fn the_final_value_can_be_silenced() {
    let sandbox = Sandbox::with(&[]);
    let with_variable = |value| Ran::of(sandbox.command(&["--interpret", "-c", "1.50d"]).env("CATNIP_QUIET", value));
    sandbox.catnipc(&["--interpret", "-q", "-c", "-1"]).prints("");
    with_variable("1").prints("");
    with_variable("0").prints("1.50d\n");
}

#[test]
fn modules_come_from_flags_and_the_search_path() {
    let sandbox = Sandbox::with(&[("lib/geo.cat", "n = 3")]);
    let mut command = sandbox.command(&["--interpret", "-m", "math:m", "-m", "geo:!", "-c", "m.floor(n / 2)"]);
    Ran::of(command.env("CATNIP_PATH", "absent:lib")).prints("1\n");
}

#[test]
fn the_cache_spares_the_linker_until_a_source_or_a_setting_changes() {
    let sandbox = Sandbox::with(&[("a.cat", "import('geo').n"), ("lib/geo.cat", "n = 1")]);
    let run = |flags: &[&str]| Ran::of(sandbox.command(flags).arg("a.cat").env("CATNIP_PATH", "lib"));
    run(&[]).prints("1\n");
    Ran::of(sandbox.command(&["a.cat"]).env("CATNIP_PATH", "lib").env("PATH", "")).prints("1\n");
    assert_eq!(sandbox.cached_programs(), 1);
    sandbox.write("lib/geo.cat", "n = 2");
    run(&[]).prints("2\n");
    sandbox.write("geo.cat", "n = 3");
    run(&[]).prints("3\n");
    run(&["-q"]).prints("");
    fs::remove_file(sandbox.path("geo.cat")).unwrap();
    run(&[]).prints("2\n");
    assert_eq!(sandbox.cached_programs(), 4);
}

#[test]
fn a_hit_parses_nothing_unless_there_is_a_warning_to_show() {
    let sandbox = Sandbox::with(&[("a.cat", "import('geo')"), ("geo.cat", "n = 1")]);
    let run = || sandbox.catnipc(&["--timings", "-q", "a.cat"]).stderr;
    assert!(run().contains("link") && !run().contains("parse"));
    sandbox.write("geo.cat", "f = () => { import('math').absent }");
    let [first, second] = [run(), run()];
    assert!(first.contains("absent") && second.contains("absent") && !second.contains("link"), "{second}");
}

#[test]
fn a_damaged_entry_is_made_again() {
    let sandbox = Sandbox::with(&[]);
    sandbox.catnipc(&["-c", "7"]).prints("7\n");
    for length in [100_000, 0] {
        File::options().write(true).open(&sandbox.cached()[0]).unwrap().set_len(length).unwrap();
        sandbox.catnipc(&["-c", "7"]).prints("7\n");
    }
}

#[test]
fn a_script_runs_through_its_first_line() {
    let sandbox = Sandbox::with(&[("tool", "#!/usr/bin/env catnipc\nprint(argv); import('sys').exit(3)")]);
    let folder = PathBuf::from(env!("CARGO_BIN_EXE_catnipc")).with_file_name("");
    let mut shell = Command::new("sh");
    shell.args(["-c", "chmod +x tool && PATH=$0:$PATH ./tool --help"]).arg(folder).current_dir(&sandbox.0);
    let ran = Ran::of(shell.env("XDG_CACHE_HOME", sandbox.path("cache")));
    assert_eq!((ran.status, &*ran.stdout), (Some(3), "['./tool', '--help']\n"));
}

#[test]
fn the_cache_can_be_refused_or_unusable() {
    let sandbox = Sandbox::with(&[]);
    sandbox.catnipc(&["--no-cache", "-c", "1"]).prints("1\n");
    sandbox.catnipc(&["-c", "pragma('cache', False); 2"]).prints("2\n");
    assert_eq!(sandbox.cached_programs(), 0);
    sandbox.write("cache", "a file, not a folder");
    sandbox.catnipc(&["-c", "3"]).prints("3\n");
}

#[test]
fn concurrent_runs_share_one_entry() {
    let sandbox = Sandbox::with(&[]);
    let start = || sandbox.command(&["-c", "7"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for child in [start(), start(), start()] {
        Ran::from(child.wait_with_output().unwrap()).prints("7\n");
    }
    assert_eq!(sandbox.cached_programs(), 1);
}

#[test]
fn output_and_errors_stay_in_order_and_files_are_flushed_at_exit() {
    let source = "f = open('kept.txt', 'w'); f.write('kept')\nprint(1); eprint(2); print(3)\nimport('sys').exit('4')";
    for run in BACK_ENDS {
        let sandbox = Sandbox::with(&[]);
        let log = File::create(sandbox.path("log")).unwrap();
        let ran = Ran::of(sandbox.command(run).args(["-c", source]).stdout(log.try_clone().unwrap()).stderr(log));
        let contents = ["log", "kept.txt"].map(|name| fs::read_to_string(sandbox.path(name)).unwrap());
        assert_eq!((ran.status, contents), (Some(1), ["1\n2\n3\n4\n".into(), "kept".into()]));
    }
}

#[test]
fn a_prompt_is_shown_before_the_answer_is_awaited() {
    let sandbox = Sandbox::with(&[]);
    for run in BACK_ENDS {
        let mut command = sandbox.command(run);
        command.args(["-c", "input('name?\\n')"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "name?");
        child.stdin.take().unwrap().write_all(b"Tom\n").unwrap();
        assert_eq!(lines.next().unwrap(), "'Tom'");
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let sandbox = Sandbox::with(&[]);
    for run in BACK_ENDS {
        let (_, writer) = std::io::pipe().unwrap();
        let ran = Ran::of(sandbox.command(run).args(["-c", "while True { print('meow') }"]).stdout(writer));
        assert_eq!((ran.status, &*ran.stderr), (Some(141), ""));
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let sandbox = Sandbox::with(&[]);
    for run in BACK_ENDS {
        let full = File::options().write(true).open("/dev/full").unwrap();
        Ran::of(sandbox.command(run).args(["-c", "print(1)"]).stdout(full)).fails(1, "No space left");
        Ran::of(sandbox.command(run).args(["-c", "open('/dev/full', 'w').write('x')"])).fails(1, "No space left");
    }
}

#[test]
fn an_interrupted_program_keeps_what_it_printed() {
    // A file tells when the line is in the buffer, which any other output would flush.
    let source = "print('kept'); open('ready', 'w').close(); while True { }";
    for run in BACK_ENDS {
        let sandbox = Sandbox::with(&[]);
        let mut catnipc = sandbox.command(run);
        catnipc.args(["-c", source]);
        // A test that runs as a background job inherits an ignored SIGINT.
        let mut command = Command::new("env");
        command.arg("--default-signal=INT").arg(catnipc.get_program()).args(catnipc.get_args());
        command.current_dir(&sandbox.0).env("XDG_CACHE_HOME", sandbox.path("cache"));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        while !sandbox.path("ready").exists() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.signal(), &output.stdout[..]), (Some(SIGINT), &b"kept\n"[..]));
    }
}

#[test]
fn check_reports_every_file_and_runs_none() {
    let sandbox = Sandbox::with(&[("good.cat", "print(1)"), ("bad.cat", "x = 1\ny = )")]);
    sandbox.catnipc(&["check", "good.cat"]).prints("");
    sandbox.catnipc(&["check", "absent.cat", "bad.cat", "good.cat"]).fails(1, "bad.cat:2:5");
    let ran = sandbox.catnipc(&["check", "--format", "json", "good.cat", "bad.cat"]);
    let records: Vec<serde_json::Value> = serde_json::from_str(&ran.stdout).unwrap();
    let fields = ["file", "line", "column", "severity", "code"].map(|key| records[0][key].to_string());
    assert_eq!((ran.status, records.len()), (Some(1), 1));
    assert_eq!(fields, ["\"bad.cat\"", "2", "5", "\"error\"", "\"SyntaxError\""]);
}

#[test]
fn every_phase_can_be_printed() {
    let sandbox = Sandbox::with(&[("a.cat", "purr = (n) => { n * 1234 }\nprint(purr(len(argv)), purr)")]);
    for phase in ["ast", "ir", "optimized", "ssa", "specialized", "bytecode"] {
        let ran = sandbox.catnipc(&["ir", "a.cat", "--phase", phase]);
        assert!(ran.status == Some(0) && ran.stdout.contains("purr"), "{phase}: {ran:#?}");
    }
}

#[test]
fn the_optimized_phase_shows_the_local_passes() {
    let sandbox = Sandbox::with(&[("a.cat", "print(1000 + 234)")]);
    let is_folded = |flags: &[&str]| sandbox.catnipc(&[&["ir", "a.cat"], flags].concat()).stdout.contains("1234");
    assert!(is_folded(&["--phase", "optimized"]));
    assert!(!is_folded(&["--phase", "optimized", "-O0"]) && !is_folded(&["--phase", "ir"]));
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(Sandbox::with(&[]).catnipc(&["completions", shell]).stdout.contains("interpret"), "{shell}");
    }
}
