//! Writes a recursion of `~~` as plain calls, if its function is known and does nothing with `again` but call it.
//!
//! The function gets a clone that takes the depth of the recursion, and the table of results in the place of `again`.
//!
//! ```text
//! ~~(n, (n, again) => { again(n - 1) })   becomes   step = (n, memo, depth) => { step(n - 1, memo, depth + 1) }
//! ```

use catnipc_abi::ids::{CallShapeId, ModuleId};
use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_runtime::operations::Operation;
use catnipc_runtime::parallel::nd::{MAX_DEPTH, TOO_DEEP};
use foldhash::HashMap;

use super::callback_loops::{Items, copy_for, gather, passed, unexpectedly};
use crate::opt::scalar::simplify_cfg;
use crate::ssa::{Const, Editor, Function, FunctionId, Inst, Op, Program, Repr, Rewriter, Tables, Terminator, Val};

/// A function, and whether its recursion remembers results.
type Step = (FunctionId, bool);

const CALL: Op = Op::Runtime(Operation::Call, Immediate::Shape(CallShapeId::POSITIONAL));

pub fn run(program: &mut Program) -> usize {
    // A broadcast in a parallel mode may copy or share the frames of a recursion.
    if program.has_threads() {
        return 0;
    }
    let (mut clones, mut rewrites, mut next) = (HashMap::<Step, FunctionId>::default(), 0, 0);
    // The clones are visited too, since one recursion may start another.
    while let Some(id) = Some(FunctionId::from_u32(next)).filter(|&id| program.functions.is_valid(id)) {
        next += 1;
        let func = &program.functions[id];
        if !program.is_optimised(id) || !func.insts().any(|inst| module_of(inst).is_some()) {
            continue;
        }
        let definitions = func.definitions();
        let step_of = |inst: &Inst| {
            let memoizes = program.tables.metadata.modules[module_of(inst)?].settings.nd_memoize;
            let function = match definitions[inst.args[1]].map(|made| made.op) {
                Some(Op::Runtime(Operation::MakeClosure, Immediate::Function(function))) => function,
                _ => program.tables.function_of(func.as_constant(inst.args[1])?)?,
            };
            Some((inst.result?, (function, memoizes))).filter(|_| only_calls_again(program, function))
        };
        let steps = Vec::from_iter(func.insts().filter_map(step_of));
        let mut starts = HashMap::default();
        for (result, step) in steps {
            starts.insert(result, (*clones.entry(step).or_insert_with(|| add_clone(program, step)), step.1));
        }
        let Program { functions, tables, .. } = program;
        rewrites += Editor::rewrite(&mut functions[id], &mut Starts { tables, starts });
        simplify_cfg::run(&mut functions[id]);
    }
    rewrites
}

/// The module whose settings apply, if `inst` starts a recursion in this thread.
fn module_of(inst: &Inst) -> Option<ModuleId> {
    match inst.op {
        Op::Runtime(Operation::NdRecurse | Operation::NdRecurseEach, Immediate::Module(module)) => Some(module),
        _ => None,
    }
}

fn only_calls_again(program: &Program, id: FunctionId) -> bool {
    let (func, info) = (&program.functions[id], &program.tables.metadata.functions[id]);
    let &[_, _, again] = func.params() else { return false };
    let calls = func.insts().filter(|inst| inst.op == CALL).map(|inst| &inst.args);
    let tail_calls = func.blocks.values().filter_map(|data| match &data.terminator {
        Terminator::TailCallValue { shape: CallShapeId::POSITIONAL, args, .. } => Some(args),
        _ => None,
    });
    let count = calls.chain(tail_calls).filter(|args| args.len() == 2 && args[0] == again).count();
    let declares = func.insts().any(|inst| matches!(inst.op, Op::Runtime(Operation::Declare, _)));
    program.is_optimised(id) && !info.variadic && !declares && count == func.use_counts()[again] as usize
}

fn add_clone(program: &mut Program, (function, memoizes): Step) -> FunctionId {
    let (clone, name) = (program.add_clone(function), program.tables.name("depth"));
    let Program { functions, tables, .. } = program;
    let (func, info) = (&mut functions[clone], &mut tables.metadata.functions[clone]);
    info.params.push(name);
    info.has_default.push(false);
    func.add_param(Function::ENTRY, Repr::Boxed);
    Editor::rewrite(func, &mut Agains { tables, clone, memoizes });
    simplify_cfg::run(func);
    clone
}

/// Calls a clone as the runtime calls a callback. `others` are the memo and the depth.
fn call_step(
    editor: &mut Editor,
    tables: &Tables,
    clone: FunctionId,
    closure: Val,
    argument: Val,
    others: [Val; 2],
) -> Val {
    let argument = passed(editor, copy_for(tables, clone, 0), argument, 0);
    editor.emit(Op::CallKnown(clone), &[closure, argument, others[0], others[1]])
}

struct Starts<'a> {
    tables: &'a mut Tables,
    /// By the result of the instruction.
    starts: HashMap<Val, (FunctionId, bool)>,
}

impl Rewriter for Starts<'_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let &(clone, memoizes) = self.starts.get(&inst.result?)?;
        let ([target, closure], zero) = ([inst.args[0], inst.args[1]], editor.constant(self.tables.int(0)));
        let start = |editor: &mut Editor, seed| {
            let memo = if memoizes {
                editor.emit(Op::runtime(Operation::MakeMemo), &[])
            } else {
                editor.constant(Const::NONE)
            };
            call_step(editor, self.tables, clone, closure, seed, [memo, zero])
        };
        if matches!(inst.op, Op::Runtime(Operation::NdRecurse, _)) {
            return Some(start(editor, target));
        }
        let (done, gives_list) =
            (editor.join(Repr::Boxed), editor.emit(Op::runtime(Operation::BroadcastsToList), &[target]));
        let other = editor.split(gives_list, true);
        let list = editor.emit(Op::runtime(Operation::MakeListFor), &[target]);
        let seeds = Items::of(editor, target);
        gather(editor, list, seeds, None, start);
        editor.jump(done, &[list]);
        unexpectedly(editor, other, inst.op, &inst.args, done);
        Some(editor.switch_to(done)[0])
    }
}

/// Rewrites the calls of `again` in a clone.
struct Agains<'a> {
    tables: &'a mut Tables,
    clone: FunctionId,
    memoizes: bool,
}

impl Agains<'_> {
    fn again(&mut self, editor: &mut Editor, args: &[Val]) -> Option<Val> {
        let &[closure, _, memo, depth] = editor.func.params() else { unreachable!("a clone has three parameters") };
        let argument = *args.get(1).filter(|_| args[0] == memo)?;
        let done = editor.join(Repr::Boxed);
        if self.memoizes {
            let (known, unset) =
                (editor.emit(Op::runtime(Operation::Recall), &[memo, argument, depth]), editor.constant(Const::UNSET));
            let is_new = editor.emit(Op::runtime(Operation::Same), &[known, unset]);
            let new = editor.split(is_new, false);
            let known = editor.emit(Op::Present, &[known]);
            editor.jump(done, &[known]);
            editor.switch_to(new);
        }
        let [limit, one, message] =
            [self.tables.int(MAX_DEPTH.into()), self.tables.int(1), self.tables.string(TOO_DEEP)];
        let [limit, one, message] = [limit, one, message].map(|constant| editor.constant(constant));
        let is_full = editor.emit(Op::Runtime(Operation::Compare, CompareOp::Eq.into()), &[depth, limit]);
        let is_full = editor.emit(Op::runtime(Operation::Truth), &[is_full]);
        let has_room = editor.split(is_full, true);
        editor.emit(Op::Runtime(Operation::RaiseClass, self.tables.name("RecursionError").into()), &[message]);
        editor.terminate(Terminator::Unreachable);
        editor.switch_to(has_room);
        let deeper = editor.emit(Op::Runtime(Operation::Binary, BinaryOp::Add.into()), &[depth, one]);
        let result = call_step(editor, self.tables, self.clone, closure, argument, [memo, deeper]);
        if self.memoizes {
            editor.emit(Op::runtime(Operation::Remember), &[memo, depth, result]);
        }
        editor.jump(done, &[result]);
        Some(editor.switch_to(done)[0])
    }
}

impl Rewriter for Agains<'_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        (inst.op == CALL).then(|| self.again(editor, &inst.args))?
    }

    fn terminator(&mut self, editor: &mut Editor, terminator: &Terminator) -> Option<Terminator> {
        let Terminator::TailCallValue { args, location, .. } = terminator else { return None };
        editor.location = *location;
        self.again(editor, args).map(Terminator::Return)
    }
}
