//! `io`, whose functions are also globals.

use catnipc_runtime::{library_module, members};

library_module! {
    io,
    functions: catnipc_builtins::globals::console::FUNCTIONS,
    values: members![
        "PROTOCOL": value "rust",
        "VERSION": value "0.1.0",
    ],
    is_rust: true,
}
