//! The whole library. As a static library, with the runtime, it is what executables are linked against.

#[cfg(feature = "executable")]
mod executable;
pub mod link_units;

use catnipc_builtins::{globals, methods};
// Programs reach each module by its symbol, so nothing else would bring the crate into the archive.
use catnipc_modules as _;
use catnipc_runtime::core::program::Library;

pub static LIBRARY: Library = Library { global: globals::value, methods: methods::of, attribute: methods::attribute };
