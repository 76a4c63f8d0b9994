//! The globals that describe the program itself: `catnip`, `ND`, `RUNTIME`, `META` and `import`.

use catnipc_abi::ids::ModuleId;
use catnipc_runtime::core::program::program;
use catnipc_runtime::protocol::module;
use catnipc_runtime::types::namespace::{Kind, Namespace};
use catnipc_runtime::{List, Member, Value, members};

use super::import::Importer;

/// The range of the reference interpreter's small integers. Integers behave the same beyond it.
const SMALL_INT_MAX: i64 = (1 << 46) - 1;

pub(super) static VALUES: &[Member] = members![
    "catnip": per_module catnip,
    "ND": value nd(),
    "RUNTIME": value runtime(),
    "META": per_module module::meta,
    "import": importer |module| Value::object(Importer { module }),
];

fn catnip(module: ModuleId) -> Value {
    let settings = &program().metadata.modules[module].settings;
    let members = [
        ("optimize", settings.optimize.into()),
        ("tco", settings.tco.into()),
        ("jit", settings.jit.into()),
        ("cache", settings.cache.into()),
        ("debug", settings.debug.into()),
        ("version", crate::LANGUAGE_VERSION.into()),
        ("modules", List::new()),
        ("extensions", List::new()),
    ];
    Namespace::value(Kind::ReadOnly, "CatnipRuntime", members)
}

fn nd() -> Value {
    Namespace::value(Kind::Constants, "ND", ["sequential", "thread", "process"].map(|mode| (mode, mode.into())))
}

fn runtime() -> Value {
    let members = [("smallint_max", SMALL_INT_MAX.into()), ("smallint_min", (-SMALL_INT_MAX - 1).into())];
    Namespace::value(Kind::Constants, "RUNTIME", members)
}
