//! The road from the resolved tree to each back end.

use crate::source::Sources;
use crate::{hir, lower, passes, ssa};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Do not print the main file's last value.
    pub quiet: bool,
    /// Run the verifier after each pass.
    pub verify: bool,
}

/// Gives the SSA that the VM runs and that [`specialize`] starts from.
pub fn lower(hir: hir::Program, sources: &Sources, options: &Options) -> ssa::Program {
    let mut program = lower::program(&hir, sources, options.quiet);
    program.functions.values_mut().for_each(passes::tidy::run);
    if options.verify {
        ssa::verify::program(&program).unwrap_or_else(|fault| panic!("after lowering: {fault}"));
    }
    program
}

/// Makes the SSA ready for native code generation.
pub fn specialize(_program: &mut ssa::Program) {}
