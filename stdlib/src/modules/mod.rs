//! The modules of the standard library.

mod base64;
mod csv;
mod hashlib;
mod io;
mod json;
mod math;
mod re;
mod string;
mod sys;

use catnipc_runtime::module::LibraryModule;

/// Only the compiler and the VM read this list, so that an executable links just what it imports.
pub static ALL: &[&LibraryModule] = &[
    &base64::MODULE,
    &csv::MODULE,
    &hashlib::MODULE,
    &io::MODULE,
    &json::MODULE,
    &math::MODULE,
    &re::MODULE,
    &string::MODULE,
    &sys::MODULE,
];

pub fn find(name: &str) -> Option<&'static LibraryModule> {
    ALL.iter().copied().find(|module| module.name == name)
}
