//! Process workers from outside: one that is killed, a parent that is killed, and lines that are printed at once.

use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::{back_ends, printed};

const POOL: &str = "nd_mode:process,nd_workers:2";

/// Each of two workers notes its process id and its parent's, and goes on for ever.
const ENDLESS: &str = "os = import('os'); parent = os.getpid()
    spin = (n) => {
        print('started')
        with f = open(f'part{n}', 'w') { f.write(f'{os.getpid()} {parent}') }
        os.rename(f'part{n}', f'ids{n}')
        while True { }
    }
    try { [0, 1].[~> spin] } except { e: RuntimeError => { print(e) } }
    print([1, 2].[~> (n) => { n * 2 }])";

struct Running {
    child: Child,
    parent: String,
    workers: [String; 2],
}

fn start(command: &Command, folder: &Path) -> Running {
    // A test that runs as a background job inherits an ignored SIGINT.
    let mut wrapped = crate::isolated("env");
    wrapped.arg("--default-signal=INT").arg(command.get_program()).args(command.get_args());
    let mut child = wrapped.current_dir(folder).stdout(Stdio::piped()).spawn().unwrap();
    let [(first, parent), (second, _)] = ["ids0", "ids1"].map(|name| {
        loop {
            if let Some((own, parent)) = fs::read_to_string(folder.join(name)).unwrap_or_default().split_once(' ') {
                break (own.to_owned(), parent.to_owned());
            }
            assert_eq!(child.try_wait().unwrap(), None, "the program ended early");
            std::thread::sleep(Duration::from_millis(10));
        }
    });
    Running { child, parent, workers: [first, second] }
}

impl Running {
    /// The output ends only when no process has the pipe open, so a worker that is left behind hangs the test.
    fn signal(&mut self, signal: &str, process: &str) -> String {
        assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {process}")]).status().unwrap().success());
        let mut output = String::new();
        self.child.stdout.take().unwrap().read_to_string(&mut output).unwrap();
        output
    }

    fn has_workers(&self) -> bool {
        self.workers.iter().any(|worker| Path::new("/proc").join(worker).exists())
    }
}

fn for_each_run(test: impl Fn(Running)) {
    for command in back_ends(&["-O", POOL, "-c", ENDLESS]) {
        let folder = tempfile::tempdir().unwrap();
        test(start(&command, folder.path()));
    }
}

#[test]
fn a_killed_worker_is_an_exception() {
    for_each_run(|mut run| {
        let output = run.signal("KILL", &run.workers[1].clone());
        let message = "a process worker ended before it gave its results (signal: 9 (SIGKILL))";
        assert_eq!(output, format!("started\n{message}\n[2, 4]\n"));
        assert!(run.child.wait().unwrap().success() && !run.has_workers());
    });
}

#[test]
fn an_interrupted_program_keeps_its_workers_output_and_leaves_none() {
    for_each_run(|mut run| {
        assert_eq!(run.signal("INT", &run.parent.clone()), "started\nstarted\n");
        assert_eq!((run.child.wait().unwrap().signal(), run.has_workers()), (Some(2), false));
    });
}

#[test]
fn workers_end_with_a_parent_that_is_killed_outright() {
    for_each_run(|mut run| {
        assert_eq!(run.signal("KILL", &run.parent.clone()), "");
        assert_eq!(run.child.wait().unwrap().signal(), Some(9));
    });
}

#[test]
fn lines_of_different_workers_stay_whole() {
    let source = "_ = [*'abcd'].[~> (c) => { for n in range(200) { print(c * 5000, end=''); print(c * 2000) } }]; None";
    for mut command in back_ends(&["-O", "nd_mode:process,nd_workers:4", "-c", source]) {
        let output = printed(&mut command);
        let mut lines: Vec<_> = output.lines().collect();
        lines.sort_unstable();
        let expected = ["a", "b", "c", "d"].into_iter().flat_map(|letter| vec![letter.repeat(7000); 200]);
        assert!(lines.into_iter().eq(expected), "a line was torn, lost or repeated");
    }
}
