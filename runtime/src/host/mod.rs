//! A program as a process: its start and end, its standard streams and its tracebacks.

pub mod console;
pub mod fork_hooks;
pub mod peer_events;
pub mod run;
pub mod signals;
pub mod standard;
pub mod termination;
pub mod traceback;
