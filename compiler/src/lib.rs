//! From the resolved tree to SSA, and the passes over it. `docs/architecture.md` is the map.

pub mod analysis;
mod lower;
pub mod opt;
pub mod pipeline;
pub mod ssa;
