//! number

use catnipc_runtime::*;

pub(crate) static INT_METHODS: &[Builtin] = builtins![];

pub(crate) static FLOAT_METHODS: &[Builtin] = builtins![];

pub(super) fn attribute(_: &Value, _: Name) -> Option<Result<Value>> {
    None
}
