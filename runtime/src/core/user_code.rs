//! Checks, in builds with debug assertions, that what declares that it runs no user code indeed runs none.
//!
//! The optimiser keeps values in registers and borrows them across such operations, so a false declaration
//! would be a use after free. User code is a Catnip closure, or anything that Python runs.

use std::cell::Cell;

thread_local! {
    /// The name of the running operation or builtin, if it has declared that it runs no user code.
    static FORBIDDEN_BY: Cell<Option<&'static str>> = const { Cell::new(None) };
    static POSSIBLE_CHANGES: Cell<u64> = const { Cell::new(0) };
}

/// Counts the start of something that may change any container: user code, or a builtin that declares a change.
pub(crate) fn note_possible_change() {
    POSSIBLE_CHANGES.set(POSSIBLE_CHANGES.get() + 1);
}

pub(crate) fn possible_changes() -> u64 {
    POSSIBLE_CHANGES.get()
}

/// Runs `work`, which must enter no user code if `is_forbidden`. `name` is the operation or builtin to blame.
#[inline(always)]
pub fn forbid_if<T>(is_forbidden: bool, name: &'static str, work: impl FnOnce() -> T) -> T {
    if !cfg!(debug_assertions) || !is_forbidden {
        return work();
    }
    let outer = FORBIDDEN_BY.replace(Some(name));
    let result = work();
    FORBIDDEN_BY.set(outer);
    result
}

/// Panics if the running operation has declared that it runs no user code.
#[inline(always)]
pub fn assert_allowed() {
    if cfg!(debug_assertions) {
        note_possible_change();
    }
    if cfg!(debug_assertions)
        && let Some(name) = FORBIDDEN_BY.get()
    {
        panic!("`{name}` declares that it runs no user code, and has entered some");
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "`Same` declares that it runs no user code"]
    fn entering_user_code_where_it_is_forbidden_fails() {
        forbid_if(true, "Same", || forbid_if(false, "Call", assert_allowed));
    }
}
