//! CPython's stable ABI, as of 3.10, behind safe types.
#![allow(unsafe_code)]

mod api;
mod extension;
mod function;
mod gil;
mod object;
mod twister;

pub use api::load;
pub use extension::define_module;
pub use function::{Hook, take_dead_handles};
pub use gil::{Gil, finalize, guard_fork, return_lent_gil, with_gil};
pub use object::{Exact, Py, Raised};
pub use twister::Twister;
