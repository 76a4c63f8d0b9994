//! compiler

pub mod analysis;
pub mod check;
pub mod diagnostic;
pub mod fold;
pub mod frontend;
pub mod hir;
pub mod lint;
pub mod local;
mod lower;
pub mod native;
pub mod passes;
pub mod pipeline;
mod pragma;
mod resolve;
mod search;
pub mod settings;
pub mod source;
pub mod ssa;
pub mod suggest;
pub mod syntax;
pub mod vm;
