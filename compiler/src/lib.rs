//! From Catnip source to SSA, the passes over it, and the bytecode VM. `docs/architecture.md` is the map.
//!
//! This crate does no I/O: [`frontend`] is handed its files.

/// Declares the `u32` indices of tables, each with the prefix of its text form.
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}

pub mod analysis;
pub mod check;
pub mod diagnostic;
pub mod fold;
pub mod frontend;
pub mod hir;
pub mod lint;
pub mod local;
mod lower;
pub mod native;
pub mod passes;
pub mod pipeline;
mod pragma;
pub mod python;
mod resolve;
mod search;
pub mod settings;
pub mod source;
pub mod ssa;
pub mod syntax;
pub mod vm;

pub use catnipc_runtime::suggest;
