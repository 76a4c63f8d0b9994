//! What every other part of the runtime builds on: values, the heap, errors and the rules for threads.

pub mod arity;
pub mod builtin;
pub mod context;
pub mod error;
pub mod heap;
pub mod library;
pub(crate) mod object;
pub mod program;
pub(crate) mod repr;
pub mod row;
pub mod serialize;
pub mod sync;
pub mod trace;
pub mod user_code;
pub(crate) mod value;
