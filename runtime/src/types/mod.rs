//! The built-in types that are Rust [`Object`](crate::Object)s, and the types that programs declare.

pub mod bytes;
pub mod complex;
pub mod decimal;
pub mod dict;
pub mod exception;
pub mod namespace;
pub mod number;
pub mod os_error;
pub mod range;
pub mod set;
pub mod slice;
pub mod structs;
