//! CPython's C interface, as of 3.10, behind safe types. It relies on no layout but those of the stable ABI.
#![allow(unsafe_code)]

mod api;
mod collector;
mod containers;
mod extension;
mod function;
mod gil;
mod object;
mod pending;
mod stack;
pub mod stuck;
mod twister;

pub use api::load;
pub use extension::define_module;
pub use function::{Hook, is_buried, take_dead_handles};
pub use gil::{Gil, end_time_slice, finalize, guard_fork, return_lent_gil, with_gil, with_lasting_gil};
pub use object::{Exact, Py, Raised};
pub use twister::Twister;
