//! What a running Catnip program needs, on either back end: values, the heap, operators and calls.
//!
//! Generated code and the VM reach all of it through the table in [`operations`].

// The derive of `Trace` names this crate as its other users do.
extern crate self as catnipc_runtime;

pub mod core;
pub mod host;
pub mod operations;
pub mod parallel;
pub mod protocol;
pub mod sys;
pub mod types;

pub use catnipc_abi::text::{CodePoint, Piece, Text, TextBuf};
pub use catnipc_abi::{Name, Names, concat_text};
pub use catnipc_derive::Trace;

pub use self::core::builtin::{Args, Builtin, Keywords};
pub use self::core::error::{Error, Result};
pub use self::core::library::{LibraryModule, Member};
pub use self::core::object::Object;
pub use self::core::repr::closure::Closure;
pub use self::core::repr::instance::{Instance, Typed};
pub use self::core::repr::list::{Items, List};
pub use self::core::repr::number::Number;
pub use self::core::repr::string::Str;
pub use self::core::repr::tuple::Tuple;
pub use self::core::trace::Trace;
pub use self::core::value::{Value, View};
pub use self::protocol::builtin::parameters::{FromValue, OrNone, Place, Rest};
