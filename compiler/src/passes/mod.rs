//! Passes over SSA. Each file is one pass, and exports one `run`, which gives its number of rewrites.

pub mod tidy;

use crate::analysis::types::Types;
use crate::ssa::{Function, FunctionId, Tables};

/// What a pass over one function may consult, and add constants to.
pub struct Context<'a> {
    pub id: FunctionId,
    pub tables: &'a mut Tables,
}

impl Context<'_> {
    pub fn types(&self, func: &Function) -> Types {
        Types::of(func, self.id, self.tables)
    }
}

/// A row of the pipeline's table. [`tidy`] runs after a pass that has made a rewrite.
pub struct Pass {
    pub name: &'static str,
    pub description: &'static str,
    /// The least level at which it runs.
    pub level: u8,
    pub run: fn(&mut Function, &mut Context) -> usize,
}

/// The passes whose result both back ends take, in order.
pub static SHARED: &[Pass] = &[];
