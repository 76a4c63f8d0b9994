//! The road from the resolved tree to each back end. Counting and verifying happen here, once.

use catnipc_frontend::hir;
use catnipc_syntax::source::Sources;
use indexmap::IndexMap;

use crate::analysis::facts::Facts;
use crate::opt::{self, Context, Pass, Run, native, tree};
use crate::{lower, ssa};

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
    let local = tree::PASSES.iter().map(|pass| (pass.name, pass.description));
    let on_ssa = opt::SHARED.iter().chain(native::PASSES).map(|pass| (pass.name, pass.description));
    local.chain(on_ssa).collect::<IndexMap<_, _>>().into_iter()
}

/// Gives the SSA that the VM runs and that [`specialize`] starts from.
pub fn lower(mut hir: hir::Program, sources: &Sources, options: &Options) -> ssa::Program {
    let rewrites = tree::run(&mut hir);
    let mut program = ssa::Program { rewrites, ..lower_without_passes(&hir, sources, options) };
    opt::SHARED.iter().for_each(|pass| run(pass, &mut program));
    program.tables.metadata.footprint = crate::analysis::footprint::of(&program);
    program
}

/// Gives the SSA that the first pass starts from.
pub fn lower_without_passes(hir: &hir::Program, sources: &Sources, options: &Options) -> ssa::Program {
    let mut program = lower::program(hir, sources, options.quiet);
    program.verifies = options.verify;
    program.functions.values_mut().for_each(opt::scalar::simplify_cfg::run);
    program.record("lowering", 0);
    program
}

pub fn run(pass: &Pass, program: &mut ssa::Program) {
    if program.settings.values().all(|settings| settings.optimize < pass.level) {
        return;
    }
    if let Run::WithFacts(_) = pass.run {
        program.facts = Facts::of(program);
    }
    let total = match pass.run {
        Run::Program(run) => run(program),
        Run::EachFunction(run) | Run::WithFacts(run) => {
            program.functions.keys().map(|id| program.run_on(id, pass.level, run)).sum()
        }
    };
    program.record(pass.name, total);
}

impl ssa::Program {
    /// Runs a pass on one function, if its file asks for `level`, and tidies up after it.
    pub(crate) fn run_on(
        &mut self,
        id: ssa::FunctionId,
        level: u8,
        run: impl FnOnce(&mut ssa::Function, &mut Context) -> usize,
    ) -> usize {
        let func = &mut self.functions[id];
        if func.is_dead || self.settings[func.module].optimize < level {
            return 0;
        }
        let rewrites = run(func, &mut Context { id, tables: &mut self.tables, facts: &self.facts });
        if rewrites > 0 {
            opt::scalar::simplify_cfg::run(func);
        }
        rewrites
    }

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
pub fn specialize(program: &mut ssa::Program) {
    native::PASSES.iter().for_each(|pass| run(pass, program));
}

/// Gives proved types their own operations, such as `AddInt`, and assumes nothing. It is for reading.
pub fn show_proved_types(program: &mut ssa::Program) {
    opt::specialize::proved_only(program);
}
