//! `csv`. The reader and the writer are our own, since `csv-core` cannot give Python's results: it drops empty
//! lines, takes only one-byte delimiters, does not tell quoted fields from bare ones, and has no `strict` mode.

mod dialect;
mod reader;
mod records;
mod sniffer;
mod writer;

use catnipc_runtime::core::error::{EXCEPTION, ExceptionClass};
use catnipc_runtime::core::library::Yielded;
use catnipc_runtime::{Error, TextBuf, builtins, library_module, members};

use self::dialect::{Dialect, Draft, Quoting, get_dialect, list_dialects, register_dialect, unregister_dialect};
use self::reader::{field_size_limit, reader};
use self::writer::writer;

library_module! {
    csv,
    functions: builtins![
        reader(iterable, dialect; ; keywords) [program_state, makes_stream, flow(Flow::Rows(Type::LIST))],
        writer(file, dialect; ; keywords) [program_state, needs(&["write"])],
        register_dialect(name, dialect; ; keywords) [program_state],
        unregister_dialect(; name) [program_state],
        get_dialect(; name) [program_state],
        list_dialects() [program_state],
        field_size_limit(; new_limit) [program_state],
    ],
    values: members![
        "Error": class ERROR,
        "DictReader": type records::DICT_READER,
        "DictWriter": type records::DICT_WRITER,
        "Sniffer": type sniffer::SNIFFER,
        "excel": value Draft::of(Dialect::excel()),
        "excel_tab": value Draft::of(Dialect::excel_tab()),
        "unix_dialect": value Draft::of(Dialect::unix()),
        "QUOTE_MINIMAL": value Quoting::Minimal as i64,
        "QUOTE_ALL": value Quoting::All as i64,
        "QUOTE_NONNUMERIC": value Quoting::NonNumeric as i64,
        "QUOTE_NONE": value Quoting::None as i64,
        "QUOTE_STRINGS": value Quoting::Strings as i64,
        "QUOTE_NOTNULL": value Quoting::NotNull as i64,
    ],
    yields_to_python: Yielded::Members(&["register_dialect", "unregister_dialect", "get_dialect", "list_dialects"]),
    methods: &[
        ("writer", writer::METHODS),
        ("DictWriter", records::WRITER_METHODS),
        ("Sniffer", sniffer::METHODS),
    ],
}

static ERROR: ExceptionClass = ExceptionClass { name: "Error", parent: Some(&EXCEPTION) };

#[cold]
fn error(message: impl Into<TextBuf>) -> Error {
    Error::new(&ERROR, message)
}
