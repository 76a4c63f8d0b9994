//! Facts about SSA, kept in side tables. Nothing here changes a function.

pub mod aliases;
pub mod calls;
pub mod components;
pub mod effects;
pub mod facts;
pub mod finalizers;
pub mod footprint;
pub mod namespaces;
pub(crate) mod speculate;
pub mod types;
