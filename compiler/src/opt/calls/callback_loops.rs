//! Expands `fold`, broadcasts of a function, and `map` and `filter` spread in a collection literal into loops, so that
//! later passes can inline their callbacks.
//!
//! A test picks the loop. The runtime's operation stays for a callback that is not a closure, and for a broadcast whose
//! result is not a list.
//!
//! ```text
//! fold(items, 0, f)   becomes   total = 0; for item in items { total = f(total, item) }
//! ```

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Facts;
use crate::analysis::speculate::{Speculated, SpeculatedTypes, Speculation};
use crate::opt::each_function;
use crate::ssa::{Block, Const, Editor, FunctionId, Inst, Machine, Op, Program, Repr, Rewriter, Tables, Val};

/// Each loop is much more code than the call that it replaces.
const MOST_LOOPS: usize = 12;

pub fn run(program: &mut Program, facts: &Facts) -> usize {
    let graph = CallGraph::of(program);
    let has_candidate = |&id: &FunctionId| {
        let func = &program.functions[id];
        func.insts().any(|inst| Form::of(inst, func, &program.tables).is_some())
    };
    let candidates: Vec<FunctionId> = graph.live.iter().copied().filter(has_candidate).collect();
    if candidates.is_empty() {
        return 0;
    }
    let speculation = Speculation::of(program, facts, &graph);
    let expand = |id| {
        each_function::apply(program, facts, id, 2, |func, context| {
            let (speculated_types, spread) = (speculation.of_function(id), spread_at_once(func));
            Editor::rewrite(
                func,
                &mut Expander { tables: context.tables, speculation: &speculation, speculated_types, spread, loops: 0 },
            )
        })
    };
    candidates.into_iter().map(expand).sum()
}

/// Maps each value whose only use is to be spread, by the very next instruction, to the list that it is spread into.
fn spread_at_once(func: &crate::ssa::Function) -> SecondaryMap<Val, Option<Val>> {
    let (uses, mut lists) = (func.use_counts(), SecondaryMap::new());
    for [made, used] in func.blocks.values().flat_map(|data| data.insts.array_windows()) {
        if used.op == Op::runtime(Operation::ListExtend) && made.result == Some(used.args[1]) && uses[used.args[1]] == 1
        {
            lists[used.args[1]] = Some(used.args[0]);
        }
    }
    lists
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Fold,
    /// A call of `map` or `filter`.
    Lazy {
        filters: bool,
    },
    Broadcast {
        filters: bool,
    },
}

impl Form {
    /// Returns the form of `inst`, with its iterable and its callback.
    fn of(inst: &Inst, func: &crate::ssa::Function, tables: &Tables) -> Option<(Form, Val, Val)> {
        match (inst.op, &inst.args[..]) {
            (Op::Runtime(Operation::MapWith, _), &[items, callback]) => {
                Some((Form::Broadcast { filters: false }, items, callback))
            }
            (Op::Runtime(Operation::FilterWith, _), &[items, callback]) => {
                Some((Form::Broadcast { filters: true }, items, callback))
            }
            (Op::Runtime(Operation::Call, Immediate::Shape(CallShapeId::POSITIONAL)), &[callee, ref args @ ..]) => {
                match (tables.intrinsic(func.as_constant(callee)?)?, args) {
                    (Intrinsic::Fold, &[items, _, callback]) => Some((Form::Fold, items, callback)),
                    (lazy @ (Intrinsic::Map | Intrinsic::Filter), &[callback, items]) => {
                        Some((Form::Lazy { filters: lazy == Intrinsic::Filter }, items, callback))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

struct Expander<'a> {
    tables: &'a Tables,
    speculation: &'a Speculation,
    speculated_types: &'a SpeculatedTypes,
    spread: SecondaryMap<Val, Option<Val>>,
    loops: usize,
}

impl Expander<'_> {
    /// Whether a broadcast is expected to meet no container within its target.
    fn is_flat(&self, target: &Speculated) -> bool {
        let is_leaf = |items: Speculated| !items.kinds.may_be(Type::CONTAINER | Type::OTHER);
        target.kinds.is(Type::LIST | Type::ITERATOR) && self.speculation.items_of(target, Type::CONTAINER).all(is_leaf)
    }
}

impl Rewriter for Expander<'_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let (form, items, callback) = Form::of(inst, editor.func, self.tables)?;
        let into = self.spread[inst.result?];
        let applies = match form {
            Form::Fold => true,
            Form::Lazy { .. } => into.is_some(),
            Form::Broadcast { .. } => self.is_flat(&self.speculated_types[editor.original(items)]),
        };
        let is_closure = self.speculated_types[editor.original(callback)].kinds == Type::CLOSURE;
        if !applies || !is_closure || self.loops == MOST_LOOPS {
            return None;
        }
        self.loops += 1;

        let done = editor.join(Repr::Boxed);
        let is_closure = editor.emit(Op::HasTypeId(TypeId::CLOSURE), &[callback]);
        let mut others = vec![editor.split(is_closure, true)];
        let result = match form {
            Form::Fold => each_item(editor, items, inst.args[2], |editor, total, item| {
                call_back(editor, callback, &[total, item])
            }),
            Form::Lazy { filters } => {
                gather(editor, into?, items, filters.then(|| self.tables.truth()), |editor, item| {
                    call_back(editor, callback, &[item])
                });
                editor.emit(Op::runtime(Operation::MakeTuple), &[])
            }
            Form::Broadcast { filters } => {
                let gives_list = editor.emit(Op::runtime(Operation::BroadcastsToList), &[items]);
                others.push(editor.split(gives_list, true));
                let list = if filters {
                    editor.emit(Op::runtime(Operation::MakeList), &[])
                } else {
                    editor.emit(Op::runtime(Operation::MakeListFor), &[items])
                };
                gather(editor, list, items, filters.then(|| self.tables.truth()), |editor, item| {
                    if filters { call_back(editor, callback, &[item]) } else { map_item(editor, callback, item) }
                });
                list
            }
        };
        editor.jump(done, &[result]);
        for other in others {
            unexpectedly(editor, other, inst.op, &inst.args, done);
        }
        Some(editor.switch_to(done)[0])
    }
}

/// Fills `block` with the general operation.
fn unexpectedly(editor: &mut Editor, block: Block, op: Op, args: &[Val], done: Block) {
    editor.switch_to(block);
    editor.emit(Machine::Unexpected, &[]);
    let result = editor.emit(op, args);
    editor.jump(done, &[result]);
}

fn call_back(editor: &mut Editor, callback: Val, args: &[Val]) -> Val {
    let copies = args.iter().map(|&arg| editor.emit(Op::runtime(Operation::PrivateCopy), &[arg]));
    let operands: Vec<Val> = [callback].into_iter().chain(copies).collect();
    editor.emit(Op::Runtime(Operation::Call, CallShapeId::POSITIONAL.into()), &operands)
}

/// Emits the broadcast of `callback` on one item, which descends into the item if that is a container.
fn map_item(editor: &mut Editor, callback: Val, item: Val) -> Val {
    let (done, is_leaf) = (editor.join(Repr::Boxed), editor.emit(Op::runtime(Operation::IsLeaf), &[item]));
    let nested = editor.split(is_leaf, true);
    let result = call_back(editor, callback, &[item]);
    editor.jump(done, &[result]);
    unexpectedly(editor, nested, Op::runtime(Operation::MapWith), &[item, callback], done);
    editor.switch_to(done)[0]
}

/// Appends what `step` gives for each item, or each item for which that is true, if `filter` is the operation
/// that tests it.
fn gather(editor: &mut Editor, list: Val, items: Val, filter: Option<Op>, step: impl FnOnce(&mut Editor, Val) -> Val) {
    let nothing = editor.constant(Const::NONE);
    each_item(editor, items, nothing, |editor, _, item| {
        let result = step(editor, item);
        let Some(truth) = filter else { return editor.emit(Op::runtime(Operation::ListPush), &[list, result]) };
        let is_kept = editor.emit(truth, &[result]);
        let next = editor.split(is_kept, true);
        editor.emit(Op::runtime(Operation::ListPush), &[list, item]);
        editor.jump(next, &[]);
        editor.switch_to(next);
        nothing
    });
}

/// Emits a loop over `items`. `step` takes the accumulator and an item, and returns the next accumulator.
fn each_item(editor: &mut Editor, items: Val, start: Val, step: impl FnOnce(&mut Editor, Val, Val) -> Val) -> Val {
    let (source, header) = (editor.emit(Op::runtime(Operation::LoopSource), &[items]), editor.join(Repr::Boxed));
    let (iteration, zero, unset) =
        (editor.func.add_param(header, Repr::Int), editor.constant(Const::Int(0)), editor.constant(Const::UNSET));
    editor.jump(header, &[start, zero]);
    let so_far = editor.switch_to(header)[0];
    let item = editor.emit(Op::runtime(Operation::LoopItem), &[source, iteration]);
    let has_ended = editor.emit(Op::runtime(Operation::Same), &[item, unset]);
    let after = editor.split(has_ended, false);
    let item = editor.emit(Op::Present, &[item]);
    let next = [step(editor, so_far, item), editor.emit(Op::NextIteration, &[iteration])];
    editor.emit(Op::runtime(Operation::Poll), &[]);
    editor.jump(header, &next);
    editor.switch_to(after);
    so_far
}
