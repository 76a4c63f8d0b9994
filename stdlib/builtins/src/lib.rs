//! The builtins, the methods of built-in types, and the files, codecs and iterators that they share with the modules.

pub mod arguments;
pub mod buffer;
pub mod codec;
pub mod file;
pub mod filesystem;
pub mod globals;
pub mod iterators;
mod memory_view;
pub mod methods;
pub mod named_tuple;
pub mod sorting;
pub mod type_object;

/// The version of Catnip that catnipc implements.
pub const LANGUAGE_VERSION: &str = "0.1.3";
