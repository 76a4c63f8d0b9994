//! The builtins and the tables of methods, as numbered parts that an executable links one by one.
//!
//! Each part is a static with a symbol of its own. The compiler lists those that a program can reach, and the
//! linker drops the others with all that only they use.

#[cfg(feature = "executable")]
pub(crate) mod linked;

use catnipc_builtins::globals::{self, Global};
use catnipc_builtins::methods::TABLES;
use catnipc_runtime::Builtin;

#[derive(Clone, Copy)]
pub enum Part {
    /// One of [`TABLES`], with its place there.
    Methods(usize, &'static [Builtin]),
    Global(Global),
}

/// The builtins and methods that look up an attribute whose name is a value.
const REFLECTIVE: [&str; 7] = ["getattr", "setattr", "hasattr", "delattr", "dir", "format", "format_map"];

const fn numbered(number: usize) -> Option<Part> {
    if number < TABLES.len() {
        return Some(Part::Methods(number, TABLES[number]));
    }
    match globals::nth(number - TABLES.len()) {
        Some(global) => Some(Part::Global(global)),
        None => None,
    }
}

/// The symbols of the parts that a program needs. Each is that of an `Option<Part>`.
///
/// `is_named` tells whether the program has a name, as a builtin or an attribute. A module that it imports may look up
/// any method.
pub fn needed(is_named: impl Fn(&str) -> bool, has_imports: bool) -> Vec<String> {
    let is_reflective = has_imports || REFLECTIVE.into_iter().any(&is_named);
    let is_needed = |part: &Part| match part {
        Part::Methods(_, table) => is_reflective || table.iter().any(|method| is_named(method.name)),
        Part::Global(global) => is_named(global.name()),
    };
    let parts = (0..).map_while(numbered).enumerate();
    parts.filter(|(_, part)| is_needed(part)).map(|(number, _)| format!("catnip_part_{number:02}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(names: &[&str]) -> usize {
        needed(|name| names.contains(&name), false).len()
    }

    #[test]
    fn a_program_gets_the_parts_that_it_names() {
        assert_eq!(count(&["print", "total"]), 1);
        // Strings, bytes and byte arrays have it.
        assert_eq!(count(&["upper"]), 3);
        assert_eq!(count(&["getattr"]), 1 + TABLES.len());
        assert_eq!(needed(|_| false, true).len(), TABLES.len());
    }

    #[test]
    fn no_table_has_a_method_that_the_runtime_calls_unasked() {
        assert_eq!(count(&["flush", "__fspath__", "__enter__", "__exit__"]), 0);
        assert!(TABLES.iter().copied().flatten().all(|method| method.name != "write"));
    }
}
