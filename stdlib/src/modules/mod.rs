//! The modules of the standard library.

mod io;
mod math;
mod sys;

use catnipc_runtime::module::LibraryModule;

/// Only the compiler and the VM read this list, so that an executable links just what it imports.
pub static ALL: &[&LibraryModule] = &[&io::MODULE, &math::MODULE, &sys::MODULE];

pub fn find(name: &str) -> Option<&'static LibraryModule> {
    ALL.iter().copied().find(|module| module.name == name)
}
