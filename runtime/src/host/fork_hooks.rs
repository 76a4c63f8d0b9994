//! What the library must do when the program forks a process worker.

use std::sync::Mutex;

use crate::core::sync::lock;
use crate::host::{console, termination};
use crate::{Result, program_local};

type Hook = fn() -> Result<()>;

program_local! {
    static FLUSH_HOOKS: Mutex<Vec<Hook>> = Mutex::default();
    static START_HOOKS: Mutex<Vec<Hook>> = Mutex::default();
    static END_HOOKS: Mutex<Vec<Hook>> = Mutex::default();
}

/// Registers a function that writes out buffers, so that a fork does not repeat them or lose them.
pub fn flush_with(hook: Hook) {
    lock(&FLUSH_HOOKS).push(hook);
}

/// Registers a function that each worker runs first.
pub fn start_with(hook: Hook) {
    lock(&START_HOOKS).push(hook);
}

/// Registers a function that each worker runs last, to complete the files that it has left open.
pub fn end_with(hook: Hook) {
    lock(&END_HOOKS).push(hook);
}

fn run_hooks(hooks: &Mutex<Vec<Hook>>) -> Result<()> {
    let hooks = lock(hooks).clone();
    hooks.into_iter().try_for_each(|hook| hook())
}

pub fn flush_buffers() -> Result<()> {
    console::flush().and(run_hooks(&FLUSH_HOOKS))
}

pub(crate) fn run_start_hooks() -> Result<()> {
    run_hooks(&START_HOOKS).map(|()| termination::note_worker_started())
}

pub(crate) fn run_end_hooks() -> Result<()> {
    run_hooks(&END_HOOKS)
}
