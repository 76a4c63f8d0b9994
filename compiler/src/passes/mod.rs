//! Passes over SSA. Each file is one pass, and exports one `run`.

pub mod tidy;
