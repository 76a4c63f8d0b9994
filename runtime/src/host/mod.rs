//! A program as a process: its start and end, its standard streams and its tracebacks.

pub mod console;
pub mod run;
pub mod traceback;
