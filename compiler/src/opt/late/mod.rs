//! Passes on specialised code, which only the native back end runs.

mod chain_loops;
pub mod costs;
pub mod escape;
pub mod fuse;
pub mod late_boxing;
pub mod loop_bounds;
mod polls;
pub mod ranges;
pub mod refcount;
pub mod reuse;
pub mod shortcuts;
pub mod sink;
mod split_params;
pub mod split_ranges;
pub mod vectorise;
