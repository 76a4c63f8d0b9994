//! Checks the invariants of SSA. With `CATNIPC_VERIFY=1`, as in the tests, it runs after every pass.
//!
//! Each file checks one group of rules, in time close to linear in the size of the function and of its live sets.

mod definitions;
mod frame_states;
mod ownership;
mod repetition;
mod signatures;

use super::flow::Flow;
use super::{Block, BlockData, Effects, Function, Inst, Program};

/// The error describes the first fault that was found.
type Verdict = Result<(), String>;

/// Returns the first fault in any function, with its place.
pub fn program(program: &Program) -> Result<(), String> {
    for (id, func) in &program.functions {
        function(program, func).map_err(|fault| format!("in {id}:{}: {fault}", program.function_name(id)))?;
    }
    Ok(())
}

fn function(program: &Program, func: &Function) -> Verdict {
    let optimised = Version { program, func, flow: Flow::of(func), is_baseline: false };
    let baseline = func.baseline.as_deref();
    let baseline = baseline.map(|func| Version { program, func, flow: Flow::of(func), is_baseline: true });
    optimised.check()?;
    if let Some(baseline) = &baseline {
        baseline.check().map_err(|fault| format!("in its baseline version: {fault}"))?;
    }
    frame_states::check(&optimised, baseline.as_ref())?;
    repetition::check(&optimised)
}

/// The optimised or the baseline version of a function.
struct Version<'a> {
    program: &'a Program,
    func: &'a Function,
    flow: Flow,
    is_baseline: bool,
}

impl<'a> Version<'a> {
    /// Checks the rules that concern one version alone. Each check may rely on those before it.
    fn check(&self) -> Verdict {
        definitions::check(self)?;
        signatures::check(self)?;
        if self.func.has_refcounts { ownership::check(self) } else { Ok(()) }
    }

    /// Every check asks here what an instruction may do.
    fn effects(&self, inst: &Inst) -> Effects {
        inst.op.effects()
    }

    /// The reachable blocks, in reverse postorder.
    fn blocks(&self) -> impl Iterator<Item = (Block, &'a BlockData)> {
        self.flow.order.iter().map(|&block| (block, &self.func.blocks[block]))
    }

    /// The instructions of the reachable blocks.
    fn insts(&self) -> impl Iterator<Item = &'a Inst> {
        self.blocks().flat_map(|(_, data)| &data.insts)
    }

    /// The text of an instruction, quoted for a message.
    fn quote(&self, inst: &Inst) -> String {
        format!("`{}`", self.program.inst_text(self.func, inst).trim_end())
    }
}

#[cfg(test)]
mod tests;
