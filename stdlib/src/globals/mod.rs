//! The names that every module starts with.

mod aggregation;
mod caching;
pub(crate) mod console;
mod conversion;
mod import;
mod iteration;
mod leftovers;
mod numbers;
mod objects;
mod serialisation;
mod settings;
mod text;

use catnipc_runtime::{Builtin, Value};

pub(crate) use numbers::sum;

/// Makes a global that is not a plain function, for the module with the given number.
type Maker = fn(u32) -> Value;

static FUNCTIONS: &[&[Builtin]] = &[
    aggregation::FUNCTIONS,
    caching::FUNCTIONS,
    console::FUNCTIONS,
    conversion::FUNCTIONS,
    iteration::FUNCTIONS,
    leftovers::FUNCTIONS,
    numbers::FUNCTIONS,
    objects::FUNCTIONS,
    serialisation::FUNCTIONS,
    text::FUNCTIONS,
];

static VALUES: &[&[(&str, Maker)]] = &[
    caching::VALUES,
    console::VALUES,
    conversion::VALUES,
    iteration::VALUES,
    leftovers::VALUES,
    objects::VALUES,
    settings::VALUES,
    text::VALUES,
];

/// Whether each module has its own value of this builtin.
pub fn is_per_module(name: &str) -> bool {
    matches!(name, "META" | "catnip" | "import")
}

fn functions() -> impl Iterator<Item = &'static Builtin> {
    FUNCTIONS.iter().copied().flatten()
}

fn values() -> impl Iterator<Item = &'static (&'static str, Maker)> {
    VALUES.iter().copied().flatten()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    functions().map(|function| function.name).chain(values().map(|&(name, _)| name))
}

pub(crate) fn value(name: &str, module: u32) -> Option<Value> {
    let function = functions().find(|function| function.name == name).map(Value::object);
    function.or_else(|| values().find(|(known, _)| *known == name).map(|(_, make)| make(module)))
}
