//! Source text to a validated syntax tree.

pub mod ast;
