//! The phases of a build: how long each took, for `--timings`, and which one is running, for a terminal.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use catnipc_targets::codegen::Progress;

use crate::report::{complain, table};

/// A build that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\x1b[K";

/// The record of a build's phases, which all clones share.
#[derive(Clone)]
pub struct Phases {
    start: Instant,
    /// Each phase so far. The last has no duration while it runs.
    begun: Arc<Mutex<Vec<Phase>>>,
    pub routines: Arc<Progress>,
}

type Phase = (&'static str, Option<Duration>);

impl Phases {
    pub fn start() -> Phases {
        Phases { start: Instant::now(), begun: Arc::default(), routines: Arc::default() }
    }

    fn begun(&self) -> MutexGuard<'_, Vec<Phase>> {
        self.begun.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn time<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        self.begun().push((name, None));
        let start = Instant::now();
        let result = work();
        if let Some((_, duration)) = self.begun().last_mut() {
            *duration = Some(start.elapsed());
        }
        result
    }

    pub fn show_timings(&self) {
        let total = ("total", Some(self.start.elapsed()));
        let row = |(name, duration): Phase| Some((name, format!("{:8.1} ms", duration?.as_secs_f64() * 1e3)));
        complain(&table(&self.begun().iter().copied().chain([total]).filter_map(row).collect::<Vec<_>>()));
    }

    /// Keeps a line on the terminal up to date while `work` takes long, and then erases it.
    pub fn with_progress<T>(&self, work: impl FnOnce() -> T) -> T {
        if !io::stderr().is_terminal() || env::var_os("TERM").is_some_and(|name| name == "dumb") {
            return work();
        }
        thread::scope(|scope| {
            let (_working, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                let goes_on = |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
                let mut wait = PATIENCE;
                while goes_on(wait) {
                    complain(&format!("{}{CLEAR_LINE}\r", self.status()));
                    wait = TICK;
                }
                if wait == TICK {
                    complain(CLEAR_LINE);
                }
            });
            work()
        })
    }

    fn status(&self) -> String {
        let phase = self.begun().last().map_or("start", |&(name, _)| name);
        let count = match self.routines.counts() {
            (done, total) if done < total => format!(", {done} of {total} routines"),
            _ => String::new(),
        };
        format!("compiling: {phase}{count} ({:.1} s)", self.start.elapsed().as_secs_f64())
    }
}
