//! The bytecode VM. It runs SSA as it is before specialisation, on the same runtime as native code.
//!
//! SSA is translated to instructions on registers, in one pass. A register owns its value, and the
//! last use of a value releases it, so a dead register never holds an object: a result is written
//! without looking at what it replaces, and a return has nothing to clear.

mod bytecode;
mod calls;
mod dispatch;
mod display;
mod frames;
mod layout;
mod moves;
mod registers;
mod shortcuts;
mod translate;

use std::ffi::OsString;

use catnipc_abi::metadata::Metadata;
use catnipc_compiler::ssa;
use catnipc_runtime::core::library::Library;
use catnipc_runtime::core::program::Program;
use catnipc_runtime::host::run;

use self::frames::Loaded;

/// Runs a program and returns its exit status. The caller is within [`run::on_large_stack`].
pub fn run(program: &ssa::Program, library: &'static Library, arguments: Vec<OsString>) -> u8 {
    install(program.tables.finished_metadata(), library, arguments);
    Loaded::install(translate::program(program));
    run::run_main(Loaded::release)
}

fn install(metadata: Metadata, library: &'static Library, arguments: Vec<OsString>) {
    frames::install_program(Program {
        metadata,
        library,
        arguments,
        invoke: frames::invoke,
        global: frames::global,
        set_global: frames::set_global,
        entries: &[],
    });
}

/// The text form of a program's bytecode.
pub fn disassemble(program: &ssa::Program) -> String {
    display::Listing { program, bytecode: &translate::program(program) }.to_string()
}
