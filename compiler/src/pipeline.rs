//! The road from the resolved tree to each back end. Counting and verifying happen here, once.

use indexmap::IndexMap;

use crate::passes::{self, Context, Pass};
use crate::source::Sources;
use crate::{hir, local, lower, ssa};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Do not print the main file's last value.
    pub quiet: bool,
    /// Run the verifier after each pass.
    pub verify: bool,
}

/// How many rewrites each pass has made, by name.
pub type Rewrites = IndexMap<&'static str, usize>;

/// The name and description of every pass, in the order in which they run.
pub fn all_passes() -> impl Iterator<Item = (&'static str, &'static str)> {
    let local = local::PASSES.iter().map(|pass| (pass.name, pass.description));
    local.chain(passes::SHARED.iter().map(|pass| (pass.name, pass.description)))
}

/// Gives the SSA that the VM runs and that [`specialize`] starts from.
pub fn lower(mut hir: hir::Program, sources: &Sources, options: &Options) -> ssa::Program {
    let rewrites = local::run(&mut hir);
    let mut program = ssa::Program { rewrites, ..lower::program(&hir, sources, options.quiet) };
    program.verifies = options.verify;
    program.functions.values_mut().for_each(passes::tidy::run);
    program.record("lowering", 0);
    passes::SHARED.iter().for_each(|pass| run(pass, &mut program));
    program
}

/// Runs a pass on each function whose file asks for its level.
pub(crate) fn run(pass: &Pass, program: &mut ssa::Program) {
    let mut total = 0;
    for (id, func) in &mut program.functions {
        if program.settings[func.module as usize].optimize >= pass.level {
            let rewrites = (pass.run)(func, &mut Context { id, tables: &mut program.tables });
            if rewrites > 0 {
                passes::tidy::run(func);
            }
            total += rewrites;
        }
    }
    program.record(pass.name, total);
}

impl ssa::Program {
    /// Notes that a pass has run.
    pub(crate) fn record(&mut self, pass: &'static str, rewrites: usize) {
        if rewrites > 0 {
            *self.rewrites.entry(pass).or_default() += rewrites;
        }
        if self.verifies {
            ssa::verify::program(self).unwrap_or_else(|fault| panic!("after {pass}: {fault}"));
        }
    }
}

/// Makes the SSA ready for native code generation.
pub fn specialize(_program: &mut ssa::Program) {}
