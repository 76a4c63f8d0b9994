//! The names that every module starts with.

mod aggregation;
mod caching;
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

use std::sync::LazyLock;

use catnipc_abi::ids::ModuleId;
use catnipc_runtime::{Builtin, Value};

pub use aggregation::accumulate;
pub use numbers::sum;
pub use objects::issubclass;

/// Makes a global that is not a plain function, for the module with the given number.
type Maker = fn(ModuleId) -> Value;

static FUNCTIONS: &[&[Builtin]] = &[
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

static VALUES: &[&[(&str, Maker)]] = &[
    caching::VALUES,
    console::VALUES,
    conversion::VALUES,
    iteration::VALUES,
    compatibility::VALUES,
    objects::VALUES,
    settings::VALUES,
    text::VALUES,
];

/// Whether each module has its own value of this builtin.
pub fn is_per_module(name: &str) -> bool {
    matches!(name, "META" | "catnip" | "import")
}

/// One builtin, which refers to no other.
#[derive(Clone, Copy)]
pub enum Global {
    Function(Builtin),
    Made(&'static str, Maker),
}

impl Global {
    pub fn name(&self) -> &'static str {
        match *self {
            Global::Function(Builtin { name, .. }) | Global::Made(name, _) => name,
        }
    }

    pub fn value(&'static self, module: ModuleId) -> Value {
        match self {
            Global::Function(function) => Value::object(function),
            Global::Made(_, make) => make(module),
        }
    }
}

/// The item at `place` in the groups laid end to end, or else how far `place` is past them.
const fn item_at<T: Copy>(mut groups: &[&[T]], mut place: usize) -> Result<T, usize> {
    while let [group, rest @ ..] = groups {
        if place < group.len() {
            return Ok(group[place]);
        }
        (groups, place) = (rest, place - group.len());
    }
    Err(place)
}

pub const fn nth(number: usize) -> Option<Global> {
    match item_at(FUNCTIONS, number) {
        Ok(function) => Some(Global::Function(function)),
        Err(number) => match item_at(VALUES, number) {
            Ok((name, make)) => Some(Global::Made(name, make)),
            Err(_) => None,
        },
    }
}

static ALL: LazyLock<Vec<Global>> = LazyLock::new(|| (0..).map_while(nth).collect());

pub fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(Global::name)
}

pub fn value(name: &str, module: ModuleId) -> Option<Value> {
    ALL.iter().find(|global| global.name() == name).map(|global| global.value(module))
}
