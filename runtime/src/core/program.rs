//! The program that this thread is running: its metadata, its names and the way into its code.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::OsString;

use catnipc_abi::RunningNames;
use catnipc_abi::ids::FunctionId;
use catnipc_abi::metadata::Metadata;

use crate::Value;
use crate::core::library::Library;

/// Runs a closure on exactly its parameters, of which the missing ones are unset. It consumes the closure and the
/// values, and returns [`catnipc_abi::layout::word::RAISED`] or the word of the result.
pub type Invoke =
    unsafe extern "C" fn(context: *const crate::core::context::Context, closure: u64, args: *const u64) -> u64;

pub struct Program {
    pub metadata: Metadata,
    pub library: &'static Library,
    /// `sys.argv`.
    pub arguments: Vec<OsString>,
    pub invoke: Invoke,
    /// The value of a global, which may be unset.
    pub global: fn(u32) -> Value,
    /// Gives a forked process a global that its parent has assigned since.
    pub set_global: fn(u32, Value),
    /// The address of each function's machine code; none on the VM.
    pub entries: &'static [usize],
}

/// The tables of a compiled program, as its `main` hands them to the runtime.
#[repr(C)]
pub struct Executable {
    pub metadata: *const u8,
    pub metadata_len: usize,
    pub constants: *mut Value,
    pub globals: *mut Value,
    pub entries: *const usize,
    /// The link units of the library that were linked in. Only the library knows their type.
    pub link_units: *const *const (),
    pub link_unit_count: usize,
    pub invoke: Invoke,
}

/// A [`Program`] that has been started.
pub struct Running {
    program: Program,
    names: RunningNames,
}

thread_local! {
    static RUNNING: Cell<Option<&'static Running>> = const { Cell::new(None) };
}

#[inline(always)]
pub fn program() -> &'static Running {
    try_program().expect("a program is running")
}

#[inline(always)]
pub(crate) fn try_program() -> Option<&'static Running> {
    RUNNING.get()
}

/// Panics if the program runs as machine code. That code relies on what the compiler proved of closures and instances,
/// without the checks that the VM makes, so only the compiled code and the runtime may then make or change them.
#[inline(always)]
pub(crate) fn assert_interpreted() {
    assert!(try_program().is_none_or(|program| program.entries.is_empty()), "only the VM may do this");
}

impl Program {
    /// Makes this the program of the current thread, for as long as the thread lasts.
    ///
    /// # Safety
    /// `invoke` keeps the contract of [`Invoke`] for every function of `metadata`. `entries` is empty, or is the
    /// machine code that was compiled with `metadata`. No value of an earlier program is used again.
    pub unsafe fn install(self) {
        let names = RunningNames::new(&self.metadata.names);
        Box::leak(Box::new(Running { program: self, names })).adopt();
        crate::core::heap::shortage::take_reserve();
    }
}

impl std::ops::Deref for Running {
    type Target = Program;

    #[inline(always)]
    fn deref(&self) -> &Program {
        &self.program
    }
}

impl Running {
    /// Makes this the program of another thread too.
    pub(crate) fn adopt(&'static self) {
        RUNNING.set(Some(self));
        self.names.install();
    }

    #[inline]
    pub(crate) fn entry(&self, function: FunctionId) -> usize {
        self.entries.get(function.as_u32() as usize).copied().unwrap_or(0)
    }
}

/// Installs a program with no code, for the unit tests of what needs names or a library.
pub fn install_empty(library: &'static Library) {
    extern "C" fn no_code(_: *const crate::core::context::Context, _: u64, _: *const u64) -> u64 {
        unreachable!("an empty program has no closure")
    }
    assert!(try_program().is_none_or(|program| program.metadata.functions.is_empty()), "a program is running");
    let empty = Program {
        metadata: Metadata::default(),
        library,
        arguments: vec![],
        invoke: no_code,
        global: |_| Value::UNSET,
        set_global: |_, _| (),
        entries: &[],
    };
    // SAFETY: neither this program nor the one that it replaces has any function.
    unsafe { empty.install() };
}

#[cfg(test)]
mod tests {
    use catnipc_abi::layout::TypeId;

    use super::*;
    use crate::core::library;
    use crate::operations::Operation;
    use crate::{Instance, Typed};

    fn install_compiled() {
        install_empty(&library::EMPTY);
        let Program { library, invoke, global, set_global, .. } = **program();
        let compiled = Program {
            metadata: Metadata::default(),
            library,
            arguments: vec![],
            invoke,
            global,
            set_global,
            entries: &[1],
        };
        // SAFETY: the program has no function, so its entry is never used.
        unsafe { compiled.install() };
    }

    #[test]
    #[should_panic = "only the VM may do this"]
    fn safe_code_cannot_hand_machine_code_an_instance_with_too_few_fields() {
        install_compiled();
        Instance::new_interpreted(Typed::ById(TypeId::FIRST_STRUCT), &[]);
    }

    #[test]
    #[should_panic = "only the VM may do this"]
    fn safe_code_cannot_hand_machine_code_a_closure_with_too_few_captures() {
        install_compiled();
        let _ = Operation::MakeClosure.function()(0, &[]);
    }
}
