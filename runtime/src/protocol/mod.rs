//! The operations that apply to any value: arithmetic, comparison, indexing, iteration, calls and printing.

pub mod annotation;
pub mod arith;
pub mod attribute;
pub mod builtin;
pub mod call;
pub mod compare;
pub mod constant;
pub mod foreign;
pub mod format;
pub mod hash;
pub mod index;
pub mod iter;
pub(crate) mod key;
pub mod memo;
pub mod module;
pub mod pattern;
pub mod text;
pub mod unpack;
