//! `io`, whose functions are also globals.

use catnipc_runtime::library_module;

library_module!(
    io,
    functions: catnipc_builtins::globals::console::FUNCTIONS,
    values: || vec![("PROTOCOL", "rust".into()), ("VERSION", "0.1.0".into())],
);
