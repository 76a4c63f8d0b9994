//! The passes. Each file is one, and exports `run`, which returns its number of rewrites. [`crate::pipeline`] orders them.

pub(crate) mod calls;
pub(crate) mod each_function;
pub mod growth;
pub(crate) mod late;
pub(crate) mod loops;
pub(crate) mod scalar;
pub mod specialize;
pub(crate) mod thread_jumps;
pub(crate) mod threads;
pub mod tree;

use crate::analysis::facts::Facts;
use crate::analysis::types::Types;
use crate::ssa::{Function, FunctionId, Tables};

/// What a pass over one function may consult, and add constants to.
pub struct Context<'a> {
    pub id: FunctionId,
    pub tables: &'a mut Tables,
    pub facts: &'a Facts,
}

impl Context<'_> {
    pub fn types(&self, func: &Function) -> Types {
        Types::of(func, self.id, self.tables)
    }
}
