//! decimal

use catnipc_runtime::{Builtin, Value};

pub(super) fn of(_: &Value) -> Option<&'static [Builtin]> {
    None
}
