//! The methods of built-in types. Each takes its receiver first.

pub(crate) mod bytes;
pub mod collections;
pub mod container;
pub mod decimal;
pub mod list;
pub mod number;
pub mod string;
mod text;

use catnipc_abi::value_type::Type;
use catnipc_runtime::types::complex;
use catnipc_runtime::{Builtin, Name, Result, Value, View};

use crate::globals::{caching, compatibility};
use crate::{file, named_tuple};

/// Declares [`Table`], [`TABLES`] and [`TABLE_TYPES`], in the same order.
macro_rules! tables {
    ($($table:ident $name:literal $kind:ident = $methods:expr,)*) => {
        /// A built-in type. Its methods are link units, so the runtime finds them by this number.
        #[derive(Clone, Copy)]
        pub enum Table { $($table),* }

        pub static TABLES: [&[Builtin]; TABLE_TYPES.len()] = [$($methods),*];

        /// The name of each type, and the kind that speculation gives to its values.
        pub const TABLE_TYPES: &[(&str, Type)] = &[$(($name, Type::$kind)),*];
    };
}

tables! {
    Str "str" STR = string::METHODS,
    List "list" LIST = list::METHODS,
    Tuple "tuple" TUPLE = list::TUPLE_METHODS,
    Int "int" INT_OR_BOOL = number::INT_METHODS,
    Float "float" FLOAT = number::FLOAT_METHODS,
    Dict "dict" DICT = collections::dict::METHODS,
    SetView "dict_keys" ITERATOR = collections::dict::SET_VIEW_METHODS,
    ValuesView "dict_values" ITERATOR = collections::dict::VALUES_METHODS,
    Set "set" SET = collections::set::METHODS,
    FrozenSet "frozenset" SET = collections::set::FROZEN_METHODS,
    Range "range" ITERATOR = collections::range::METHODS,
    Slice "slice" OTHER = collections::range::SLICE_METHODS,
    Iterator "iterator" ITERATOR = collections::ITERATOR_METHODS,
    Bytes "bytes" BYTES = bytes::METHODS,
    ByteArray "bytearray" OTHER = bytes::ARRAY_METHODS,
    Decimal "Decimal" OTHER = decimal::METHODS,
}

/// The methods that the other types of this crate and of the runtime carry themselves, for the catalogue.
pub static OBJECT_METHODS: &[(&str, &[Builtin])] = &[
    ("complex", complex::METHODS),
    ("TextIOWrapper", file::TEXT_METHODS),
    ("BufferedReader", file::BUFFERED_METHODS),
    ("FileIO", file::RAW_METHODS),
    ("BytesIO", file::memory::METHODS),
    ("StringIO", file::string_io::METHODS),
    ("namedtuple", named_tuple::METHODS),
    ("CacheControl", caching::CONTROL_METHODS),
    ("object", compatibility::MARKER_METHODS),
    ("memoryview", crate::memory_view::METHODS),
    ("Context", decimal::context::CONTEXT_METHODS),
    ("ContextManager", decimal::context::MANAGER_METHODS),
];

/// The methods of a value. `tables` returns those of a [`Table`], by its number.
#[inline(always)]
pub fn among(tables: impl FnOnce(usize) -> &'static [Builtin], value: &Value) -> &'static [Builtin] {
    let table = match value.view() {
        View::Str(_) => Table::Str,
        View::List(_) => Table::List,
        View::Tuple(_) => Table::Tuple,
        View::Bool(_) | View::Int(_) | View::Big(_) => Table::Int,
        View::Float(_) => Table::Float,
        // The types of the runtime cannot name their own methods.
        View::Object(object) => match object.methods() {
            [] if let Some(table) = table_of_object(value) => table,
            own => return own,
        },
        View::None | View::Closure(_) | View::Instance(_) | View::Variant(_) | View::Topos => return &[],
    };
    tables(table as usize)
}

#[inline]
fn table_of_object(value: &Value) -> Option<Table> {
    collections::of(value).or_else(|| bytes::of(value)).or_else(|| decimal::of(value))
}

pub fn attribute(value: &Value, name: Name) -> Option<Result<Value>> {
    number::attribute(value, name)
}

/// The rows of two tables, which have `N` in all.
pub const fn joined<T: Copy, const N: usize>(first: &[T], second: &[T]) -> [T; N] {
    let mut table = [first[0]; N];
    let mut at = 0;
    while at < N {
        table[at] = if at < first.len() { first[at] } else { second[at - first.len()] };
        at += 1;
    }
    table
}
