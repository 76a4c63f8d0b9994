//! `io`: the functions that are also globals, and Python's files in memory.

use catnipc_builtins::file::UNSUPPORTED_OPERATION;
use catnipc_builtins::file::memory::BYTES_IO;
use catnipc_builtins::file::string_io::STRING_IO;
use catnipc_builtins::file::wrapper::TEXT_IO_WRAPPER;
use catnipc_runtime::core::library::Yielded;
use catnipc_runtime::{library_module, members};

library_module! {
    io,
    functions: catnipc_builtins::globals::console::FUNCTIONS,
    values: members![
        "PROTOCOL": value "rust",
        "VERSION": value "0.1.0",
        "BytesIO": type BYTES_IO,
        "StringIO": type STRING_IO,
        "TextIOWrapper": type TEXT_IO_WRAPPER,
        "UnsupportedOperation": class UNSUPPORTED_OPERATION,
        "DEFAULT_BUFFER_SIZE": value 8192,
        "SEEK_SET": value 0,
        "SEEK_CUR": value 1,
        "SEEK_END": value 2,
    ],
    unlisted: &["BytesIO", "StringIO", "TextIOWrapper", "UnsupportedOperation", "DEFAULT_BUFFER_SIZE", "SEEK_SET", "SEEK_CUR", "SEEK_END"],
    yields_to_python: Yielded::Members(&["BytesIO", "StringIO", "TextIOWrapper", "UnsupportedOperation"]),
    is_rust: true,
}
