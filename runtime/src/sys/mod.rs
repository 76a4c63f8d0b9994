//! Every call of the C library: the stack, signals, memory limits and forks.

pub mod fork;
pub(crate) mod memory;
pub(crate) mod stack;
