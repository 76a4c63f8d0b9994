//! The whole library. As a static library, with the runtime, it is what executables are linked against.

mod catalogue;
#[cfg(feature = "executable")]
mod executable;
mod link_units;
#[cfg(feature = "executable")]
mod linked;

use catnipc_builtins::{codec, globals, methods, type_object};
use catnipc_runtime::core::library::Library;
use catnipc_runtime::types::decimal;
use catnipc_runtime::{Builtin, Value};

pub use self::catalogue::catalogue;

/// The library with nothing left out, as the VM runs it.
pub static LIBRARY: Library = Library {
    global: globals::value,
    module: |name| link_units::MODULES.iter().copied().find(|module| module.name == name),
    methods: methods_of,
    method_table: |at| methods::TABLES[at],
    attribute: methods::attribute,
    constructor: type_object::constructor_of,
    codec_tables: |at| Some(codec::TABLES.get(at)?),
    decimal_literal: decimal::from_literal,
    table_literal: catnipc_runtime::protocol::constant::table_literal,
};

fn methods_of(value: &Value) -> &'static [Builtin] {
    if cfg!(debug_assertions)
        && let Some(object) = value.as_object()
        && let own @ [_, ..] = object.methods()
    {
        // The compiler's proofs about a method of a given name count on seeing every such method.
        // Each crate may have its own copy of a table, so its address does not identify it.
        let starts_with_own = |table: &[Builtin]| {
            table.len() >= own.len() && table.iter().zip(own).all(|(listed, method)| listed.name == method.name)
        };
        let is_listed = catalogue::object_methods().any(|(_, table)| starts_with_own(table));
        assert!(is_listed, "the methods of `{}` are missing from its module's `methods`", object.type_name());
    }
    methods::among(|at| methods::TABLES[at], value)
}
