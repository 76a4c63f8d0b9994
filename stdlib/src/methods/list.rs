//! list

use catnipc_runtime::*;

pub(crate) static METHODS: &[Builtin] = builtins![];

pub(crate) static TUPLE_METHODS: &[Builtin] = builtins![];
