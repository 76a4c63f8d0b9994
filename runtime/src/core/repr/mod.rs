//! The storage of the objects that generated code reads and writes directly.

pub(crate) mod closure;
pub(crate) mod instance;
pub(crate) mod list;
pub(crate) mod string;
pub(crate) mod tuple;
