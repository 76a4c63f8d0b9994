//! string

use catnipc_runtime::*;

pub(crate) static METHODS: &[Builtin] = builtins![];
