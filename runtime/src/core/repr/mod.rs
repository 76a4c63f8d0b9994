//! The storage of the objects that generated code reads and writes directly.

pub(crate) mod appendable;
pub(crate) mod closure;
pub(crate) mod instance;
mod items;
pub mod keys;
pub(crate) mod list;
pub(crate) mod number;
pub mod positions;
pub(crate) mod string;
pub(crate) mod tuple;
pub(crate) mod vector;
