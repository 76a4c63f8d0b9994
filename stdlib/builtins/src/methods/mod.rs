//! The methods of built-in types. Each takes its receiver first.

pub(crate) mod bytes;
pub mod collections;
pub mod container;
pub mod decimal;
pub mod list;
pub mod number;
pub mod string;
mod text;

use catnipc_runtime::{Builtin, Name, Result, Value, View};

/// Declares [`Table`] and [`TABLES`], in the same order.
macro_rules! tables {
    ($($table:ident = $methods:expr,)*) => {
        #[derive(Clone, Copy)]
        enum Table { $($table),* }

        pub type Tables = [&'static [Builtin]; [$(Table::$table),*].len()];
        pub static TABLES: Tables = [$($methods),*];
    };
}

tables! {
    Str = string::METHODS,
    List = list::METHODS,
    Tuple = list::TUPLE_METHODS,
    Int = number::INT_METHODS,
    Float = number::FLOAT_METHODS,
    Dict = collections::dict::METHODS,
    SetView = collections::dict::SET_VIEW_METHODS,
    ValuesView = collections::dict::VALUES_METHODS,
    Set = collections::set::METHODS,
    FrozenSet = collections::set::FROZEN_METHODS,
    Range = collections::range::METHODS,
    Slice = collections::range::SLICE_METHODS,
    Iterator = collections::ITERATOR_METHODS,
    Bytes = bytes::METHODS,
    ByteArray = bytes::ARRAY_METHODS,
    Decimal = decimal::METHODS,
}

pub fn of(value: &Value) -> &'static [Builtin] {
    among(&TABLES, value)
}

/// An executable has only the tables that it needs.
#[inline(always)]
pub fn among(tables: &Tables, value: &Value) -> &'static [Builtin] {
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
    tables[table as usize]
}

#[inline]
fn table_of_object(value: &Value) -> Option<Table> {
    collections::of(value).or_else(|| bytes::of(value)).or_else(|| decimal::of(value))
}

pub fn attribute(value: &Value, name: Name) -> Option<Result<Value>> {
    number::attribute(value, name)
}

/// The rows of two tables, which have `N` in all.
pub const fn joined<const N: usize>(first: &[Builtin], second: &[Builtin]) -> [Builtin; N] {
    let mut table = [const { Builtin { name: "", call: |_| unreachable!("every row is overwritten") } }; N];
    let mut at = 0;
    while at < N {
        table[at] = if at < first.len() { first[at] } else { second[at - first.len()] };
        at += 1;
    }
    table
}
