//! iteration

use catnipc_runtime::{Builtin, builtins};

pub(super) static FUNCTIONS: &[Builtin] = builtins![];
