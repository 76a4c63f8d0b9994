//! From SSA to object files and executables, for each target.

pub mod codegen;
pub mod link;
pub mod target;
