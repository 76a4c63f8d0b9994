//! `catnipc ir`.

use catnipc_compiler::analysis::effects::Summaries;
use catnipc_frontend::hir;

use crate::arguments::{Ir, Phase};
use crate::compile::Job;
use crate::report::{self, Reporter, Result};

pub fn ir(arguments: &Ir, reporter: Reporter) -> Result<u8> {
    let job = Job::of_file(&arguments.file, &arguments.common)?;
    let resolve = || job.resolve(reporter);
    report::print(match arguments.phase {
        Phase::Ast => syntax_tree(&job, reporter)?,
        Phase::Ir => resolve()?.program.to_string(),
        Phase::Optimized => {
            let mut compilation = resolve()?.lower();
            compilation.show_proved_types();
            compilation.program.to_string()
        }
        Phase::Ssa => resolve()?.lower().program.to_string(),
        Phase::Effects => Summaries::of(&resolve()?.lower().program).to_string(),
        Phase::Specialized => resolve()?.specialize().program.to_string(),
        Phase::Bytecode => catnipc_vm::disassemble(&resolve()?.lower().program),
    })?;
    Ok(0)
}

/// Returns the syntax tree of the main file, which is shown even if a later phase refuses the program.
fn syntax_tree(job: &Job, reporter: Reporter) -> Result<String> {
    let analysis = job.analyze();
    match analysis.trees.iter().find(|(module, _)| *module == hir::Program::MAIN) {
        Some((_, tree)) => Ok(tree.to_string()),
        None => {
            analysis.diagnostics.iter().for_each(|error| reporter.diagnostic(error, &analysis.sources));
            Err(report::Failure::Refused)
        }
    }
}
