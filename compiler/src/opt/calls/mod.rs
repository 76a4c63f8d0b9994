//! Passes that find out what a call reaches, and then call it directly, copy it or drop it.

pub mod base_cases;
pub mod callback_loops;
pub mod clone;
pub mod devirtualize;
mod escaped_writers;
pub mod inline;
pub mod known_layouts;
pub mod nd_recursion;
pub mod prune;
pub mod read_only;
pub mod static_calls;
pub mod tail_calls;
