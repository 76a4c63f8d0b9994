//! Copies the bodies of small functions into the hot code that calls them.
//!
//! Each copied site remembers the call that it stands in for, so tracebacks do not change. A caller
//! may grow only by so much, which keeps the time to compile linear.

use catnipc_abi::ids::{LocationId, ModuleId};
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::SourceLocation;
use catnipc_frontend::settings::{Inline, Settings};
use catnipc_runtime::operations::Operation;
use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::analysis::calls::CallGraph;
use crate::opt::scalar::simplify_cfg;
use crate::ssa::flow::{self, Flow, Loops};
use crate::ssa::{Edge, Editor, Function, FunctionId, Inst, Op, Program, Repr, Rewriter, Tables, Terminator, Val};

/// The largest callees, in instructions, for a call in a loop and for one elsewhere in a hot function.
const LIMIT_IN_LOOP: usize = 120;
const LIMIT: usize = 40;
/// That of a function which is copied into itself.
const RECURSIVE_LIMIT: usize = 16;
const ALWAYS_LIMIT: usize = 1000;
/// No function is made larger than this by inlining, unless it asks for that.
const LARGEST_CALLER: usize = 500;

pub fn run(program: &mut Program) -> usize {
    let graph = CallGraph::of(program);
    let cold = graph.cold_functions();
    let mut total = 0;
    for id in graph.callees_first(|_| true) {
        if graph.nodes[id].calls.is_empty() || !program.is_optimised(id) {
            continue;
        }
        let mut func = program.functions[id].clone();
        let (loops, size) = (Loops::of(&Flow::of(&func)), func.size());
        // Cold statements, of which a script may have thousands, are no reason to spare its loops.
        let size = if cold[id] { 0 } else { size };
        let Program { functions, tables, settings, .. } = program;
        total += Editor::rewrite(
            &mut func,
            &mut Inliner { functions, tables, settings, id, is_cold: cold[id], loops, size },
        );
        simplify_cfg::run(&mut func);
        program.functions[id] = func;
    }
    total
}

struct Inliner<'a> {
    functions: &'a PrimaryMap<FunctionId, Function>,
    tables: &'a mut Tables,
    settings: &'a PrimaryMap<ModuleId, Settings>,
    id: FunctionId,
    is_cold: bool,
    loops: Loops,
    size: usize,
}

impl Rewriter for Inliner<'_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let Op::CallKnown(id) = inst.op else { return None };
        let callee = &self.functions[id];
        let (size, settings) = (callee.size(), &self.settings[callee.module]);
        let name = &self.tables.metadata.functions[id].name;
        let limit = match settings.inline.get(name) {
            _ if settings.optimize < 2 => return None,
            Inline::Never => return None,
            _ if id == self.id => RECURSIVE_LIMIT,
            Inline::Always if self.size < 10 * ALWAYS_LIMIT => ALWAYS_LIMIT,
            _ if self.size + size > LARGEST_CALLER => return None,
            _ if self.loops.innermost[editor.origin].is_some() => LIMIT_IN_LOOP,
            _ if self.is_cold => return None,
            // With no effects, more of a copy folds away or is shared with its neighbours.
            _ if settings.pure.get(name) => LIMIT_IN_LOOP,
            _ => LIMIT,
        };
        // A declaration is known to run once only as long as there is one copy of it.
        if size > limit || callee.insts().any(|inst| matches!(inst.op, Op::Runtime(Operation::Declare, _))) {
            return None;
        }
        self.size += size;
        Some(
            Copier { editor, callee, tables: self.tables, call_location: inst.location, values: SecondaryMap::new() }
                .copy(&inst.args),
        )
    }
}

struct Copier<'a, 'f> {
    editor: &'a mut Editor<'f>,
    callee: &'a Function,
    tables: &'a mut Tables,
    call_location: Option<LocationId>,
    values: SecondaryMap<Val, Option<Val>>,
}

impl Copier<'_, '_> {
    fn value(&mut self, value: Val) -> Val {
        let (callee, func) = (self.callee, &mut *self.editor.func);
        *self.values[value].get_or_insert_with(|| match callee.as_constant(value) {
            Some(constant) => func.constant(constant),
            None => func.new_value(callee.repr(value)),
        })
    }

    /// A site of the callee, as seen through the call.
    fn location(&mut self, location: Option<LocationId>) -> Option<LocationId> {
        let Some(location) = location else { return self.call_location };
        let own = self.tables.metadata.locations[location];
        let caller = self.location(own.caller);
        Some(self.tables.location(SourceLocation { caller, ..own }))
    }

    fn copy(mut self, args: &[Val]) -> Val {
        let (callee, outer_handler) = (self.callee, self.editor.handler.clone());
        let (order, done) = (flow::reverse_postorder(callee), self.editor.join(Repr::Boxed));
        callee.params().iter().zip(args).for_each(|(&param, &arg)| self.values[param] = Some(arg));
        let mut blocks = SecondaryMap::new();
        for &block in &order[1..] {
            let (copy, params) = (
                self.editor.func.new_block(),
                callee.blocks[block].params.iter().map(|&param| self.value(param)).collect(),
            );
            self.editor.func.blocks[copy].params = params;
            blocks[block] = Some(copy);
        }
        for block in order {
            blocks[block].into_iter().for_each(|copy| _ = self.editor.switch_to(copy));
            let data = &callee.blocks[block];
            let mut terminator = data.terminator.clone();
            terminator.map_uses(|value| self.value(value));
            terminator.edges_mut().for_each(|edge| edge.to = blocks[edge.to].expect("no edge leads to the entry"));
            for (at, inst) in data.insts.iter().enumerate() {
                self.editor.handler = match &terminator {
                    Terminator::Try { raised, .. } if at + 1 == data.insts.len() => Some(raised.clone()),
                    _ => outer_handler.clone(),
                };
                let args: Vec<Val> = inst.args.iter().map(|&arg| self.value(arg)).collect();
                let result = inst.result.map(|result| self.value(result));
                // What is raised again has already been recorded, with the calls that lead to it.
                let is_recorded = inst.location.is_none() && inst.op == Op::runtime(Operation::Reraise);
                let location =
                    if is_recorded || !inst.op.effects().raises { None } else { self.location(inst.location) };
                self.editor.push(Inst { location, ..Inst::new(inst.op, &args, result) });
            }
            (self.editor.handler, self.editor.location) = (outer_handler.clone(), self.call_location);
            let returning = |result| Terminator::Jump(Edge { to: done, args: [result].into_iter().collect() });
            let terminator = match terminator {
                Terminator::Return(result) => returning(result),
                Terminator::Try { ok, .. } => Terminator::Jump(ok),
                Terminator::TailCall { callee, args } => returning(self.editor.emit(Op::CallKnown(callee), &args)),
                // A closure takes the place of the callee's frame, and anything else is called from it.
                Terminator::TailCallValue { shape, args, location } => {
                    let is_closure = self.editor.emit(Op::HasTypeId(TypeId::CLOSURE), &args[..1]);
                    let (other, call) =
                        (self.editor.split(is_closure, true), Op::Runtime(Operation::Call, Immediate::Shape(shape)));
                    let result = self.editor.emit(call, &args);
                    self.editor.terminate(returning(result));
                    self.editor.switch_to(other);
                    self.editor.location = self.location(location);
                    returning(self.editor.emit(call, &args))
                }
                other => other,
            };
            self.editor.terminate(terminator);
        }
        self.editor.switch_to(done)[0]
    }
}
