//! Finds type mismatches (E300) and `match` expressions that may miss a case (I103).
//!
//! Programs catch the run-time `TypeError` on purpose, so the language fixes exactly which
//! expressions have a known type. This module knows no more than that, whatever the optimiser could
//! prove, and works on the syntax tree so that dead code and optimisation levels change nothing.

mod checker;
mod declared;
mod exhaustive;
mod infer;
mod name_usage;
mod ty;
mod variables;

use catnipc_syntax::ast;
use catnipc_syntax::diagnostic::Diagnostic;

/// The errors and hints of a file, in the order of its text.
pub fn types(file: &ast::File) -> Vec<Diagnostic> {
    let mut diagnostics = checker::check(file, &name_usage::NameUsage::of(file));
    diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
    diagnostics
}
