//! `csv`. The reader and the writer are our own, since `csv-core` cannot give Python's results: it drops empty
//! lines, takes only one-byte delimiters, does not tell quoted fields from bare ones, and has no `strict` mode.

mod dialect;
mod reader;
mod records;
mod sniffer;
mod writer;

use catnipc_runtime::core::error::{EXCEPTION, ExceptionClass};
use catnipc_runtime::types::exception;
use catnipc_runtime::{Error, Value, builtins, library_module};

use self::dialect::{Dialect, Draft, Quoting, get_dialect, list_dialects, register_dialect, unregister_dialect};
use self::reader::{field_size_limit, reader};
use self::writer::writer;

library_module!(
    csv,
    functions: builtins![
        reader(iterable, dialect; ; keywords),
        writer(file, dialect; ; keywords),
        register_dialect(name, dialect; ; keywords),
        unregister_dialect(; name),
        get_dialect(; name),
        list_dialects(),
        field_size_limit(; new_limit),
    ],
    values: values,
);

static ERROR: ExceptionClass = ExceptionClass { name: "Error", parent: Some(&EXCEPTION) };

#[cold]
fn error(message: impl Into<String>) -> Error {
    Error::new(&ERROR, message)
}

fn values() -> Vec<(&'static str, Value)> {
    let mut values = vec![
        ("Error", exception::class_value(&ERROR)),
        ("DictReader", records::DICT_READER.value()),
        ("DictWriter", records::DICT_WRITER.value()),
        ("Sniffer", sniffer::SNIFFER.value()),
        ("excel", Draft::of(Dialect::excel())),
        ("excel_tab", Draft::of(Dialect::excel_tab())),
        ("unix_dialect", Draft::of(Dialect::unix())),
    ];
    values.extend(Quoting::ALL.map(|(name, quoting)| (name, Value::from(quoting as i64))));
    values
}
