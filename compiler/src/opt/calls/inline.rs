//! Copies the bodies of small functions into the hot code that calls them.
//!
//! Callees are processed before their callers. Each copied source location records the call that it was inlined at, so
//! tracebacks do not change. A caller's growth is limited, which keeps compile time linear.
//!
//! ```text
//! double = (x) => { x + x }
//! for n in items { total = total + double(n) }   becomes   for n in items { total = total + (n + n) }
//! ```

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
/// The size limit for a function that is inlined into itself.
const RECURSIVE_LIMIT: usize = 30;
const ALWAYS_LIMIT: usize = 1000;
/// No function is made larger than this by inlining, unless it asks for that.
const LARGEST_CALLER: usize = 500;
/// Level 3 allows this many times the usual sizes of callees and callers.
const LEVEL_3_SCALE: usize = 3;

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
        // A script may have thousands of cold statements, which must not use up the budget of its loops.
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
        let scale = if settings.optimize > 2 { LEVEL_3_SCALE } else { 1 };
        let limit = match settings.inline.get(name) {
            _ if settings.optimize < 2 => return None,
            Inline::Never => return None,
            _ if id == self.id && allocates_before_recursing(callee, id) => return None,
            _ if id == self.id => RECURSIVE_LIMIT,
            Inline::Always if self.size < 10 * ALWAYS_LIMIT => ALWAYS_LIMIT,
            _ if self.size + size > scale * LARGEST_CALLER => return None,
            _ if self.loops.innermost[editor.origin].is_some() => scale * LIMIT_IN_LOOP,
            _ if self.is_cold => return None,
            // With no effects, more of a copy folds away or is shared with its neighbours.
            _ if settings.pure.get(name) => scale * LIMIT_IN_LOOP,
            _ => scale * LIMIT,
        };
        // A declaration is known to run once only as long as there is one copy of it.
        if size > limit || callee.insts().any(|inst| matches!(inst.op, Op::Runtime(Operation::Declare, _))) {
            return None;
        }
        self.size += size;
        Some(copy(editor, callee, self.tables, inst))
    }
}

/// Emits the body of `callee` in place of a `call`, and returns its result.
pub(super) fn copy(editor: &mut Editor, callee: &Function, tables: &mut Tables, call: &Inst) -> Val {
    Copier { editor, callee, tables, call_location: call.location, values: SecondaryMap::new() }.copy(&call.args)
}

/// Whether each level of a recursion may hold a new object. The limit on its depth counts frames, so with several levels
/// in one frame, an endless one would take several times the memory before it is stopped.
fn allocates_before_recursing(func: &Function, id: FunctionId) -> bool {
    use Operation as O;
    let allocates = |inst: &Inst| match inst.op {
        Op::Runtime(O::Call | O::CallMethod | O::Interpolate | O::GetSlice | O::CollectTuple | O::CollectSet, _) => {
            true
        }
        op => op.effects().allocates && !op.effects().runs_user_code(),
    };
    let flow = Flow::of(func);
    let mut has_allocated = SecondaryMap::new();
    flow.order.iter().any(|&block| {
        has_allocated[block] = flow.predecessors[block].iter().any(|&from| has_allocated[from]);
        func.blocks[block].insts.iter().any(|inst| {
            has_allocated[block] |= allocates(inst);
            has_allocated[block] && inst.op == Op::CallKnown(id)
        })
    })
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

    /// Returns a source location of the callee, marked as inlined at the call.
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
            if let Some(copy) = blocks[block] {
                self.editor.switch_to(copy);
            }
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
                // An exception that is raised again already has this frame and its callers in its traceback.
                let is_recorded = inst.location.is_none() && inst.op == Op::runtime(Operation::Reraise);
                let location = if is_recorded || !inst.op.effects().raises && !inst.op.effects().allocates {
                    None
                } else {
                    self.location(inst.location)
                };
                self.editor.push(Inst { location, ..Inst::new(inst.op, &args, result) });
            }
            (self.editor.handler, self.editor.location) = (outer_handler.clone(), self.call_location);
            let returning = |result| Terminator::Jump(Edge { to: done, args: [result].into_iter().collect() });
            let terminator = match terminator {
                Terminator::Return(result) => returning(result),
                Terminator::Try { ok, .. } => Terminator::Jump(ok),
                Terminator::TailCall { callee, args } => returning(self.editor.emit(Op::CallKnown(callee), &args)),
                // A closure replaces the callee's frame in a traceback, and any other value is called from that frame.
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
