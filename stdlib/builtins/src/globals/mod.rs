//! The names that every module starts with.

mod aggregation;
pub(crate) mod caching;
pub(crate) mod compatibility;
pub mod console;
mod conversion;
mod import;
mod iteration;
mod numbers;
mod objects;
mod serialisation;
mod settings;
mod text;

use catnipc_abi::ids::ModuleId;
use catnipc_runtime::{Builtin, Member, Value};

pub use aggregation::accumulate;
pub use numbers::sum;
pub use objects::{is_own_instance, issubclass};

pub static FUNCTIONS: &[&[Builtin]] = &[
    aggregation::FUNCTIONS,
    caching::FUNCTIONS,
    console::FUNCTIONS,
    conversion::FUNCTIONS,
    iteration::FUNCTIONS,
    compatibility::FUNCTIONS,
    numbers::FUNCTIONS,
    objects::FUNCTIONS,
    serialisation::FUNCTIONS,
    text::FUNCTIONS,
];

pub static VALUES: &[&[Member]] = &[
    caching::VALUES,
    console::VALUES,
    conversion::VALUES,
    iteration::VALUES,
    compatibility::VALUES,
    objects::VALUES,
    settings::VALUES,
    text::VALUES,
];

/// The global of that name, as `module` sees it. An executable must not call this, which would link them all.
pub fn value(name: &str, module: ModuleId) -> Option<Value> {
    if let Some(function) = FUNCTIONS.iter().copied().flatten().find(|function| function.name == name) {
        return Some(Value::object(function));
    }
    VALUES.iter().copied().flatten().find(|value| value.name == name).map(|value| (value.make)(module))
}
