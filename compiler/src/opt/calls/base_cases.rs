//! Tests the base case of a recursive function where it is called. Half of the calls in a tree of calls end there.
//!
//! The function is split after its first test. The *head*, which is the test and the base case, is copied into the hot
//! code that calls it. The rest becomes a clone, which those copies call.
//!
//! ```text
//! fib(n - 1)   becomes   m = n - 1; if m < 2 { m } else { rest_of_fib(m) }
//! ```

use catnipc_frontend::settings::Inline;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use super::inline;
use crate::analysis::calls::CallGraph;
use crate::opt::scalar::simplify_cfg;
use crate::ssa::flow::Flow;
use crate::ssa::liveness::Liveness;
use crate::ssa::{
    Edge, Editor, Function, FunctionId, Inst, Op, Program, Replacements, Rewriter, Tables, Terminator, Val,
};

/// The most instructions in a head, and in a function that is split.
const LARGEST_HEAD: usize = 10;
const LARGEST_FUNCTION: usize = 300;

pub fn run(program: &mut Program) -> usize {
    let graph = CallGraph::of(program);
    let mut heads = SecondaryMap::<FunctionId, Option<Function>>::new();
    let (cold, mut callers) = (graph.cold_functions(), graph.live.clone());
    for &id in &graph.live {
        let recurses = graph.nodes[id].calls.iter().any(|call| call.callee == id && !call.is_tail);
        let (func, name) = (&program.functions[id], &program.tables.metadata.functions[id].name);
        let may_inline = program.is_optimised(id) && program.settings[func.module].inline.get(name) != Inline::Never;
        let rest_id = program.functions.next_key();
        if let Some((head, mut rest)) = (recurses && may_inline).then(|| split(func, rest_id)).flatten() {
            program.add_clone(id);
            rest.origin = Some(program.origin(id));
            program.functions[rest_id] = rest;
            heads[id] = Some(head);
            callers.push(rest_id);
        }
    }
    let has_head = |inst: &Inst| matches!(inst.op, Op::CallKnown(callee) if heads[callee].is_some());
    callers.retain(|&id| !cold[id] && program.is_optimised(id) && program.functions[id].insts().any(has_head));
    let copy_heads = |id| {
        let func = &mut program.functions[id];
        let count = Editor::rewrite(func, &mut Copier { heads: &heads, tables: &mut program.tables });
        simplify_cfg::run(func);
        count
    };
    callers.into_iter().map(copy_heads).sum()
}

/// Returns the head of a function, which calls `rest_id`, and the rest.
fn split(func: &Function, rest_id: FunctionId) -> Option<(Function, Function)> {
    let entry = &func.blocks[Function::ENTRY];
    // A declaration is known to run once only as long as there is one copy of it.
    let declares = func.insts().any(|inst| matches!(inst.op, Op::Runtime(Operation::Declare, _)));
    if !matches!(entry.terminator, Terminator::Branch { .. }) || declares || func.size() > LARGEST_FUNCTION {
        return None;
    }
    let liveness = Liveness::of(func, &Flow::of(func));
    entry.terminator.edges().enumerate().find_map(|(side, onward)| {
        let needed = Vec::from_iter(liveness.live_in[onward.to].iter().chain(&onward.args).copied());
        let args = passed(func, &needed)?;
        let mut head = func.clone();
        let call = head.new_block();
        head.blocks[call].terminator = Terminator::TailCall { callee: rest_id, args: args[..].into() };
        *head.blocks[Function::ENTRY].terminator.edges_mut().nth(side)? = call.into();
        let kept = Flow::of(&head).order;
        let insts = || kept.iter().flat_map(|&block| &head.blocks[block].insts);
        let ends_here = |&block| block == call || matches!(head.blocks[block].terminator, Terminator::Return(_));
        let goes_on = |&block| head.blocks[block].terminator.edges().next().is_some();
        let is_base = insts().count() <= LARGEST_HEAD
            && insts().all(|inst| !matches!(inst.op, Op::CallKnown(_)))
            && kept.iter().all(|block| ends_here(block) || goes_on(block));
        is_base.then(|| (head.clone(), rest_of(func, onward, &args)))
    })
}

/// The arguments for the rest, which has the parameters of the whole. It may need those, or their checked values.
fn passed(func: &Function, needed: &[Val]) -> Option<Vec<Val>> {
    let checked = |param: Val| {
        let checks = |inst: &&Inst| matches!(inst.op, Op::Runtime(Operation::CheckValue, _)) && inst.args[0] == param;
        func.blocks[Function::ENTRY].insts.iter().find(checks)?.result
    };
    let args = Vec::from_iter(func.params().iter().map(|&param| checked(param).unwrap_or(param)));
    needed.iter().all(|&value| args.contains(&value) || func.as_constant(value).is_some()).then_some(args)
}

fn rest_of(func: &Function, start: &Edge, args: &[Val]) -> Function {
    let (mut rest, mut replacements) = (func.clone(), Replacements::default());
    args.iter().zip(func.params()).for_each(|(&arg, &param)| replacements.insert(arg, param));
    rest.blocks[Function::ENTRY].insts.clear();
    rest.blocks[Function::ENTRY].terminator = Terminator::Jump(start.clone());
    rest.replace_uses(&replacements);
    simplify_cfg::run(&mut rest);
    rest
}

struct Copier<'a> {
    heads: &'a SecondaryMap<FunctionId, Option<Function>>,
    tables: &'a mut Tables,
}

impl Rewriter for Copier<'_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let Op::CallKnown(callee) = inst.op else { return None };
        Some(inline::copy(editor, self.heads[callee].as_ref()?, self.tables, inst))
    }
}
