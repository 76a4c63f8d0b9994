//! The methods of built-in types. Each takes its receiver first.

pub(crate) mod bytes;
pub(crate) mod collections;
pub(crate) mod container;
pub(crate) mod decimal;
mod list;
pub(crate) mod number;
pub(crate) mod string;
mod text;

use catnipc_runtime::{Builtin, Name, Result, Value, View};

pub fn of(value: &Value) -> &'static [Builtin] {
    match value.view() {
        View::Str(_) => string::METHODS,
        View::List(_) => list::METHODS,
        View::Tuple(_) => list::TUPLE_METHODS,
        View::Bool(_) | View::Int(_) | View::Big(_) => number::INT_METHODS,
        View::Float(_) => number::FLOAT_METHODS,
        View::Object(object) => {
            let listed = collections::of(value).or_else(|| bytes::of(value)).or_else(|| decimal::of(value));
            listed.unwrap_or_else(|| object.methods())
        }
        View::None | View::Closure(_) | View::Instance(_) | View::Variant(_) | View::Topos => &[],
    }
}

pub(crate) fn attribute(value: &Value, name: Name) -> Option<Result<Value>> {
    number::attribute(value, name)
}
