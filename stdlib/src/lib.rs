//! The builtins, the methods of built-in types and the modules of Catnip.
//!
//! As a static library, with the runtime, it is what executables are linked against.

mod buffer;
mod calendar;
mod codec;
mod entropy;
#[cfg(feature = "executable")]
mod executable;
mod file;
mod filesystem;
pub mod globals;
mod iterators;
pub mod methods;
pub mod modules;
mod named_tuple;
pub mod parts;
pub mod python;
mod sorting;
pub mod type_object;

use catnipc_runtime::program::Library;

/// The version of Catnip that catnipc implements.
pub const LANGUAGE_VERSION: &str = "0.1.3";

pub static LIBRARY: Library = Library { global: globals::value, methods: methods::of, attribute: methods::attribute };
