//! Every call of the C library, for Linux. Nothing here knows of values, errors or the running program.

pub mod descriptor;
pub mod fork;
pub(crate) mod memory;
pub mod postponed;
pub mod signals;
pub mod stack;
pub(crate) mod vectors;
pub mod wait;
