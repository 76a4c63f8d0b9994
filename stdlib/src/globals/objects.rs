//! objects

use catnipc_runtime::{Builtin, builtins};

pub(super) static FUNCTIONS: &[Builtin] = builtins![];

pub(super) static VALUES: &[(&str, super::Maker)] = &[];
