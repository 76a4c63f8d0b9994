//! Facts about SSA, kept in side tables. Nothing here changes a function.

pub mod calls;
pub mod conduct;
pub mod facts;
pub mod flow;
pub mod liveness;
pub mod types;
