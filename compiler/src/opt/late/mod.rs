//! Passes on specialised code, which only the native back end runs.

pub mod escape;
pub mod fuse;
pub mod late_boxing;
pub mod loop_bounds;
mod polls;
pub mod ranges;
pub mod refcount;
