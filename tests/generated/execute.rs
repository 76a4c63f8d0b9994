//! Runs a script with `catnipc`, in one mode.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use crate::tree::{MAIN_FILE, files};

/// Far beyond what any script needs, on a busy machine too.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const OUTPUT_LIMIT_BYTES: u64 = 64 << 20;
const LEAK_STATUS: i32 = 70;
const PANIC_STATUS: i32 = 101;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mode {
    is_native: bool,
    level: u8,
    has_threads: bool,
}

impl Mode {
    /// From a name such as `vm0`, `native3` or, for `ND.thread`, `native2t`.
    pub fn named(name: &str) -> Mode {
        let modes = (0..16).map(|bits| Mode { level: bits & 3, is_native: bits & 4 != 0, has_threads: bits & 8 != 0 });
        let found = { modes }.find(|mode| mode.to_string() == name);
        found.unwrap_or_else(|| panic!("unknown mode `{name}`: write `vm` or `native`, then a level"))
    }

    pub fn with_threads(self) -> Mode {
        Mode { has_threads: true, ..self }
    }

    pub fn run(self, source: &str) -> Outcome {
        let folder = tempfile::tempdir().unwrap();
        let [output, errors] = ["output", "errors"].map(|name| folder.path().join(name));
        write_files(folder.path(), source);
        let mut child = Command::new(env::var_os("FUZZ_CATNIPC").unwrap_or(env!("CARGO_BIN_EXE_catnipc").into()))
            .args(["run", if self.is_native { "--no-cache" } else { "--interpret" }])
            .args(self.has_threads.then_some("-Ond_mode:thread,nd_workers:3"))
            .args([&format!("-O{}", self.level), MAIN_FILE])
            .current_dir(&folder)
            .envs([("CATNIP_LEAK_CHECK", "1"), ("RUST_BACKTRACE", "0")])
            .env("CATNIPC_VERIFY", env::var_os("CATNIPC_VERIFY").unwrap_or("1".into()))
            // Every core has a script of its own already, and idle compiler threads would spin.
            .env("RAYON_NUM_THREADS", "1")
            // Warnings take time to render, and are not compared.
            .env("CATNIP_QUIET", "1")
            .env_remove("CATNIP_OPTIMIZE")
            .stdin(Stdio::null())
            .stdout(File::create(&output).unwrap())
            .stderr(File::create(&errors).unwrap())
            .spawn()
            .expect("catnipc starts");
        let start = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait().unwrap() {
                break Some(status);
            }
            if start.elapsed() > TIME_LIMIT || fs::metadata(&output).unwrap().len() > OUTPUT_LIMIT_BYTES {
                child.kill().unwrap();
                child.wait().unwrap();
                break None;
            }
            thread::sleep(Duration::from_millis(2));
        };
        let [output, errors] = [output, errors].map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into());
        Outcome { output, errors, status }
    }
}

pub fn write_files(folder: &Path, source: &str) {
    for (name, text) in files(source) {
        fs::write(folder.join(name), text).unwrap();
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (back_end, threads) =
            (if self.is_native { "native" } else { "vm" }, if self.has_threads { "t" } else { "" });
        write!(f, "{back_end}{}{threads}", self.level)
    }
}

#[derive(Clone)]
pub struct Outcome {
    pub output: String,
    pub errors: String,
    /// There is none for a script that had to be stopped.
    status: Option<ExitStatus>,
}

/// Why a run is wrong.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fault {
    Panic,
    Signal,
    Leak,
    Endless,
    Output,
    Status,
    Message,
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// What is wrong whatever the other modes do.
    pub fn crash(&self) -> Option<Fault> {
        let Some(status) = self.status else { return Some(Fault::Endless) };
        match status.code() {
            code if code == Some(PANIC_STATUS) || self.errors.contains("panicked at") => Some(Fault::Panic),
            Some(LEAK_STATUS) => Some(Fault::Leak),
            _ => status.signal().map(|_| Fault::Signal),
        }
    }

    pub fn fault(&self, expected: &Outcome) -> Option<Fault> {
        let differences = [
            (self.output != expected.output, Fault::Output),
            (self.status != expected.status, Fault::Status),
            (self.errors.lines().last() != expected.errors.lines().last(), Fault::Message),
        ];
        self.crash().or(differences.into_iter().find_map(|(differs, fault)| differs.then_some(fault)))
    }

    /// Its status, the first line of output that `other` lacks, and the end of its errors.
    pub fn contrast(&self, other: &Outcome) -> String {
        let status = self.status.map_or("stopped".to_owned(), |status| status.to_string());
        let same = self.output.lines().zip(other.output.lines()).take_while(|(ours, theirs)| ours == theirs).count();
        let line = self.output.lines().nth(same).unwrap_or("(none)");
        let errors: Vec<_> = self.errors.lines().filter(|line| !line.is_empty()).collect();
        let from_panic = errors.iter().position(|line| line.contains("panicked at"));
        let errors = errors.iter().skip(from_panic.unwrap_or(errors.len().saturating_sub(1))).take(2);
        errors.fold(format!("{status}; line {} of output: {line:.200}", same + 1), |all, line| {
            format!("{all}; {line:.300}")
        })
    }
}
