//! What every other part of the runtime builds on: values, the heap, errors and the rules for threads.

pub(crate) mod builtin;
pub(crate) mod call;
pub mod context;
pub mod delegation;
pub mod depth;
pub mod error;
pub mod exit;
pub(crate) mod foreign;
pub mod heap;
pub(crate) mod holds;
pub mod interrupt;
pub mod library;
pub(crate) mod object;
pub mod program;
pub mod repr;
pub mod serialize;
pub mod sync;
pub mod trace;
pub mod trail;
pub mod twin;
pub mod user_code;
pub(crate) mod value;
pub(crate) mod watch;
