//! compiler

pub mod diagnostic;
pub mod hir;
pub mod settings;
pub mod source;
pub mod suggest;
pub mod syntax;
