//! Compiles and runs Catnip programs from Rust, as the `catnipc` command does.
//!
//! ```
//! use catnipc::{Backend, Script};
//!
//! let script = Script::new("print(argv[1], 6 * 7, catnip.optimize)").optimize("level:3,tco:off")?;
//! assert!(script.check()?.is_empty());
//! let output = script.run(Backend::Vm, &["answer"])?;
//! assert_eq!(output.stdout, b"answer 42 3\n");
//! assert!(output.status.success());
//! # Ok::<(), catnipc::Error>(())
//! ```

mod api;
mod arguments;
mod cache;
mod commands;
mod compile;
mod graph;
mod input;
mod native;
mod phases;
mod python;
mod report;

pub use catnipc_runtime::core::heap::Allocator;
pub use catnipc_syntax::diagnostic::Severity;

pub use crate::api::{Backend, Diagnostic, Error, Script};
/// The command itself, for `main.rs`. It is no part of the API.
#[doc(hidden)]
pub use crate::commands::main;
