//! Plain data on which the compiler, generated code and the runtime agree. Nothing here handles a running value.

pub mod binding;
pub mod descriptor;
pub mod growth;
pub mod ids;
pub mod immediate;
pub mod import;
pub mod layout;
pub mod metadata;
mod name;
pub mod operator;
pub mod shape;
pub mod suggest;
pub mod text;
pub mod value_type;

pub use name::{Name, Names, RunningNames};
