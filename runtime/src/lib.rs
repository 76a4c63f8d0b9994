//! What a running Catnip program needs, on either back end: values, the heap, operators and calls.
//!
//! Code asks for all of it through the table in [`operations`].

pub mod annotation;
pub mod arith;
pub mod attribute;
pub mod broadcast;
pub mod builtin;
pub mod bytes;
pub mod call;
mod closure;
pub mod compare;
pub mod complex;
pub mod console;
pub mod context;
pub mod decimal;
pub mod dict;
pub mod error;
pub mod exception;
pub mod format;
pub mod hash;
pub mod heap;
pub mod image;
pub mod index;
mod instance;
pub mod iter;
pub mod layout;
mod list;
pub mod module;
mod name;
pub mod nd;
pub mod number;
mod object;
pub mod operations;
pub mod operator;
pub mod pattern;
pub mod program;
pub mod run;
pub mod set;
mod string;
pub mod structs;
pub mod text;
mod traceback;
mod tuple;
pub mod unpack;
mod value;

pub use builtin::{Args, Builtin, FromValue, Keywords, OrNone, Place, Rest};
pub use closure::Closure;
pub use error::{Error, Result};
pub use instance::{Instance, Typed};
pub use list::{Items, List};
pub use name::{Name, Names};
pub use object::Object;
pub use string::Str;
pub use tuple::Tuple;
pub use value::{Value, View};
