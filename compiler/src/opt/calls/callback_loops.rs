//! Expands `fold`, `reduce`, `min` and `max` with a key, broadcasts of a function, `any`, `all` and `sum` of a `map`, and `map` and
//! `filter` spread in a collection literal into loops, so that later passes can inline their callbacks.
//!
//! A test picks the loop. The runtime's operation stays for another callback than was expected, and for a broadcast whose
//! result is not a list.
//!
//! ```text
//! fold(items, 0, f)   becomes   total = 0; for item in items { total = f(total, item) }
//! ```

use catnipc_abi::descriptor::{EntryKind, Intrinsic};
use catnipc_abi::ids::{CallShapeId, LocationId};
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::{TAG_BITS, TypeId};
use catnipc_abi::metadata::CallShape;
use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::protocol::arith::reduce::Reduction;
use cranelift_entity::SecondaryMap;

use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Facts;
use crate::analysis::speculate::{Speculated, SpeculatedTypes, Speculation};
use crate::opt::each_function;
use crate::opt::late::fuse;
use crate::ssa::{Block, Const, Editor, FunctionId, Inst, Machine, Op, Program, Repr, Rewriter, Storage, Tables, Val};

/// Each loop is much more code than the call that it replaces.
const MOST_LOOPS: usize = 12;

pub fn run(program: &mut Program, facts: &Facts, speculation: &Speculation) -> usize {
    let has_candidate = |&id: &FunctionId| {
        let func = &program.functions[id];
        func.insts().any(|inst| Form::of(inst, func, &program.tables).is_some())
    };
    let candidates: Vec<FunctionId> = CallGraph::of(program).live.into_iter().filter(has_candidate).collect();
    let expand = |id| {
        each_function::apply(program, facts, id, 2, |func, context| {
            let (speculated_types, consumers) = (speculation.of_function(id), consumers(func, context.tables));
            Editor::rewrite(
                func,
                &mut Expander { tables: context.tables, speculation, speculated_types, consumers, loops: 0 },
            )
        })
    };
    candidates.into_iter().map(expand).sum()
}

/// What takes the items of a lazy iterator.
#[derive(Clone, Copy)]
enum Consumer {
    /// They are spread into this list.
    List(Val),
    /// `any` if this is true, and `all` if it is false: the search ends at the first item with this truth.
    Search(bool),
    /// `sum`, `min` or `max`, which takes a list of them just as well if they are numbers.
    Reduction,
}

/// Finds the consumer, and its location, of each value whose only use is by the very next instruction.
fn consumers(
    func: &crate::ssa::Function,
    tables: &Tables,
) -> SecondaryMap<Val, Option<(Consumer, Option<LocationId>)>> {
    let (uses, mut consumers) = (func.use_counts(), SecondaryMap::new());
    for [made, used] in func.blocks.values().flat_map(|data| data.insts.array_windows()) {
        let &[first, items] = &used.args[..] else { continue };
        if made.result == Some(items) && uses[items] == 1 {
            let consumer = match (used.op, func.as_constant(first).and_then(|it| tables.intrinsic(it))) {
                (Op::Runtime(Operation::ListExtend, _), _) => Some(Consumer::List(first)),
                (CALL, Some(which @ (Intrinsic::Any | Intrinsic::All))) => {
                    Some(Consumer::Search(which == Intrinsic::Any))
                }
                (CALL, Some(which)) if Reduction::of(which).is_some() => Some(Consumer::Reduction),
                _ => None,
            };
            consumers[items] = consumer.map(|consumer| (consumer, used.location));
        }
    }
    consumers
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Fold,
    Reduce,
    /// A call of `map` or `filter`.
    Lazy {
        filters: bool,
    },
    Broadcast {
        filters: bool,
    },
    /// A `~>` that runs in this thread.
    NdMap,
    /// `min` or `max`, where a later key wins by this comparison.
    Extreme(CompareOp),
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
            (Op::Runtime(Operation::NdMap, _), &[items, callback]) => Some((Form::NdMap, items, callback)),
            (Op::Runtime(Operation::Call, Immediate::Shape(shape)), &[callee, items, key])
                if let [keyword] = tables.metadata.call_shapes[shape].keywords[..] =>
            {
                match (tables.intrinsic(func.as_constant(callee)?)?, tables.names.text(keyword)) {
                    (Intrinsic::Min, "key") => Some((Form::Extreme(CompareOp::Lt), items, key)),
                    (Intrinsic::Max, "key") => Some((Form::Extreme(CompareOp::Gt), items, key)),
                    _ => None,
                }
            }
            (Op::Runtime(Operation::Call, Immediate::Shape(CallShapeId::POSITIONAL)), &[callee, ref args @ ..]) => {
                match (tables.intrinsic(func.as_constant(callee)?)?, args) {
                    (Intrinsic::Fold, &[items, _, callback]) => Some((Form::Fold, items, callback)),
                    // Some of the library's functions are applied to the whole list instead.
                    (Intrinsic::Reduce, &[items, callback])
                        if func.as_constant(callback).is_none_or(|it| tables.function_of(it).is_some()) =>
                    {
                        Some((Form::Reduce, items, callback))
                    }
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
    tables: &'a mut Tables,
    speculation: &'a Speculation,
    speculated_types: &'a SpeculatedTypes,
    consumers: SecondaryMap<Val, Option<(Consumer, Option<LocationId>)>>,
    loops: usize,
}

impl Expander<'_> {
    /// Whether a broadcast is expected to meet no container within its target.
    fn is_flat(&self, target: &Speculated) -> bool {
        let is_leaf = |items: Speculated| !items.kinds.may_be(Type::CONTAINER | Type::OTHER);
        target.kinds.is(Type::LIST | Type::ITERATOR | Type::SET | Type::DEQUE)
            && !target.hides_objects()
            && self.speculation.items_of(target, Type::CONTAINER).all(is_leaf)
    }

    /// Whether the target of a broadcast is expected to be a list of flat lists.
    fn is_matrix(&self, target: &Speculated) -> bool {
        let is_row = |rows: Speculated| rows.kinds.is(Type::LIST) && self.is_flat(&rows);
        target.kinds == Type::LIST
            && !target.hides_objects()
            && !self.is_flat(target)
            && self.speculation.items_of(target, Type::CONTAINER).all(is_row)
    }

    /// Whether the runtime has a loop of its own for this broadcast, which can join those around it.
    fn is_stage(&self, editor: &Editor, items: Val, callback: Val) -> bool {
        let items = &self.speculated_types[editor.original(items)];
        editor.func.as_constant(callback).is_some_and(|it| fuse::function_stage(self.tables, it).is_some())
            && items.kinds == Type::LIST
            && matches!(self.speculation.storage(items), Some(Storage::Floats | Storage::Ints))
    }

    /// Opens an iterable. A range that has just been made becomes a counter.
    fn items(&self, editor: &mut Editor, iterable: Val) -> Items {
        let bounds = match editor.definition(iterable) {
            Some((Op::Runtime(Operation::Call, Immediate::Shape(CallShapeId::POSITIONAL)), [callee, bounds @ ..]))
                if editor.func.as_constant(*callee).and_then(|it| self.tables.intrinsic(it))
                    == Some(Intrinsic::Range) =>
            {
                bounds.to_vec()
            }
            _ => Vec::new(),
        };
        // Python's objects would be asked for their value twice.
        let is_known = |&bound: &Val| !self.tables.metadata.meets_python() || editor.func.as_constant(bound).is_some();
        let bounds = match bounds[..] {
            [stop] if is_known(&stop) => [editor.constant(Const::Word(0)), stop],
            [start, stop] if bounds.iter().all(is_known) => [start, stop],
            _ => return Items::of(editor, iterable),
        };
        Items::Range(bounds.map(|bound| editor.emit(Op::runtime(Operation::RangeBound), &[bound])))
    }

    /// Describes a callback for which a loop is faster than the runtime.
    fn callback(&mut self, editor: &Editor, value: Val, form: Form) -> Option<Callback> {
        if let Some((Op::Runtime(Operation::GetAttr, Immediate::Name(name)), &[receiver])) = editor.definition(value)
            && self.tables.method_intrinsic(name) == Some(Intrinsic::DictGet)
            && self.speculated_types[editor.original(receiver)].kinds == Type::DICT
        {
            let shape = self.tables.call_shape(CallShape { method: Some(name), ..CallShape::default() });
            let call = Op::Runtime(Operation::CallMethod, shape.into());
            return matches!(form, Form::Extreme(_)).then_some(Callback {
                value: receiver,
                call,
                test: Some(Op::HasTypeId(TypeId::DICT)),
                copies: [None; 2],
            });
        }
        if let Some(constant) = editor.func.as_constant(value).filter(|&it| self.tables.intrinsic(it).is_some()) {
            // A type converts a copy, and a function of the library gets the struct itself.
            let global = self.tables.builtin_name(constant).and_then(|name| self.tables.catalogue.global(name));
            let is_function = global.is_none_or(|entry| entry.kind == EntryKind::Function);
            return Some(Callback {
                value,
                call: CALL,
                test: None,
                copies: if is_function { [None; 2] } else { COPIES },
            });
        }
        let speculated = Some(&self.speculated_types[editor.original(value)]).filter(|it| it.kinds == Type::CLOSURE)?;
        match Vec::from_iter(speculated.functions())[..] {
            [only] if !speculated.hides_objects() => {
                let info = &self.tables.metadata.functions[only];
                let copies = [0, 1].map(|at| copy_for(self.tables, only, at));
                (form != Form::NdMap || info.params.len() == 1).then_some(Callback {
                    value,
                    call: CALL,
                    test: Some(Op::IsClosureOf(only)),
                    copies,
                })
            }
            _ => (form != Form::NdMap).then_some(Callback {
                value,
                call: CALL,
                test: Some(Op::HasTypeId(TypeId::CLOSURE)),
                copies: COPIES,
            }),
        }
    }
}

#[derive(Clone, Copy)]
struct Callback {
    /// The function, or the receiver of a method.
    value: Val,
    call: Op,
    /// What shows that it is the expected one.
    test: Option<Op>,
    /// What makes the private copy of each argument, if it may need one.
    copies: [Option<Op>; 2],
}

const CALL: Op = Op::Runtime(Operation::Call, Immediate::Shape(CallShapeId::POSITIONAL));
const COPIES: [Option<Op>; 2] = [Some(Op::Runtime(Operation::PrivateCopy, Immediate::None)); 2];

pub(super) fn copy_for(tables: &Tables, function: FunctionId, param: usize) -> Option<Op> {
    match tables.metadata.functions[function].reads(param) {
        Some(reads) => (!reads.exposed.is_empty()).then(|| Op::Runtime(Operation::CopyFor, function.into())),
        None => COPIES[0],
    }
}

/// What a callback gets for the argument at a place, which `copy` makes.
pub(super) fn passed(editor: &mut Editor, copy: Option<Op>, argument: Val, at: usize) -> Val {
    let place = editor.constant(Const::Int(at as i64));
    match copy {
        Some(op @ Op::Runtime(Operation::CopyFor, _)) => editor.emit(op, &[argument, place]),
        Some(op) => editor.emit(op, &[argument]),
        None => argument,
    }
}

impl Rewriter for Expander<'_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let (form, items, callback) = Form::of(inst, editor.func, self.tables)?;
        let consumer = self.consumers[inst.result?];
        let target = &self.speculated_types[editor.original(items)];
        let is_matrix = form == Form::Broadcast { filters: false } && self.is_matrix(target);
        let applies = match form {
            Form::Fold => true,
            // An empty one is given to the runtime again, for its error.
            Form::Extreme(_) | Form::Reduce => target.kinds.is(Type::CONTAINER),
            Form::Lazy { filters } if matches!(consumer, Some((Consumer::Reduction, _))) => {
                let result = editor.func.as_constant(callback).and_then(|it| self.tables.proved_result(it));
                !filters
                    && target.kinds == Type::LIST
                    && result.is_some_and(|kind| [Type::INT, Type::FLOAT].contains(&kind))
            }
            Form::Lazy { filters } => consumer.is_some_and(|(it, _)| !filters || matches!(it, Consumer::List(_))),
            Form::Broadcast { filters: false } if self.is_stage(editor, items, callback) => false,
            Form::Broadcast { filters: false } if is_matrix => true,
            Form::Broadcast { .. } | Form::NdMap => self.is_flat(target),
        };
        let callback = (applies && self.loops < MOST_LOOPS).then(|| self.callback(editor, callback, form))??;
        self.loops += 1;

        let (done, mut others) = (editor.join(Repr::Boxed), Vec::new());
        if let Some(test) = callback.test {
            let is_expected = editor.emit(test, &[callback.value]);
            others.push(editor.split(is_expected, true));
        }
        let result = match form {
            Form::Fold => {
                let source = self.items(editor, items);
                each_item(editor, source, [inst.args[2]], |editor, [total], item| {
                    [call_back(editor, callback, &[total, item])]
                })[0]
            }
            Form::Reduce => {
                let (source, first) = first_item(editor, items, &mut others);
                each_item(editor, Items::From(source, 1), [first], |editor, [total], item| {
                    [call_back(editor, callback, &[total, item])]
                })[0]
            }
            Form::Extreme(beats) => {
                let is_dict = (target.kinds == Type::DICT).then(|| editor.emit(Op::HasTypeId(TypeId::DICT), &[items]));
                others.extend(is_dict.map(|is_dict| editor.split(is_dict, true)));
                let (source, first) = first_item(editor, items, &mut others);
                // Only a loop over the whole of a dict can go by position.
                let (rest, record) = match is_dict {
                    Some(_) => (Items::of(editor, items), editor.constant(Const::UNSET)),
                    None => (Items::From(source, 1), call_back(editor, callback, &[first])),
                };
                extreme(
                    editor,
                    rest,
                    [first, record],
                    callback,
                    [Op::Runtime(Operation::Compare, beats.into()), self.tables.truth()],
                )
            }
            Form::Lazy { .. } if let Some((Consumer::Reduction, location)) = consumer => {
                // An iterator could have more items than would fit a list.
                let is_stored = editor.emit(Machine::HasTypeIdBelow(TypeId::LIST_FORWARDED), &[items]);
                others.push(editor.split(is_stored, true));
                let (list, items) =
                    (editor.emit(Op::runtime(Operation::MakeListFor), &[items]), Items::of(editor, items));
                editor.location = location.or(inst.location);
                gather(editor, list, items, None, |editor, item| call_back(editor, callback, &[item]));
                list
            }
            Form::Lazy { filters } => {
                let (items, truth) = (self.items(editor, items), self.tables.truth());
                // The callback runs when its result is asked for.
                let (consumer, location) = consumer?;
                editor.location = location.or(inst.location);
                match consumer {
                    Consumer::List(list) => {
                        gather(editor, list, items, filters.then_some(truth), |editor, item| {
                            call_back(editor, callback, &[item])
                        });
                    }
                    Consumer::Reduction => unreachable!("it has a loop of its own"),
                    // The consumer is left with only the item that decides.
                    Consumer::Search(wanted) => {
                        each_item(editor, items, [], |editor, [], item| {
                            let result = call_back(editor, callback, &[item]);
                            let is_true = editor.emit(truth, &[result]);
                            let (goes_on, answer) =
                                (editor.split(is_true, wanted), editor.constant(Const::boxed_bool(wanted)));
                            let decisive = editor.emit(Op::runtime(Operation::MakeTuple), &[answer]);
                            editor.jump(done, &[decisive]);
                            editor.switch_to(goes_on);
                            []
                        });
                    }
                }
                editor.emit(Op::runtime(Operation::MakeTuple), &[])
            }
            Form::Broadcast { .. } | Form::NdMap => {
                let filters = form == Form::Broadcast { filters: true };
                let gives_list = editor.emit(Op::runtime(Operation::BroadcastsToList), &[items]);
                others.push(editor.split(gives_list, true));
                let list = if filters {
                    editor.emit(Op::runtime(Operation::MakeList), &[])
                } else {
                    editor.emit(Op::runtime(Operation::MakeListFor), &[items])
                };
                let items = self.items(editor, items);
                gather(editor, list, items, filters.then(|| self.tables.truth()), |editor, item| {
                    match (filters, is_matrix) {
                        (true, _) => call_back(editor, callback, &[item]),
                        (_, true) => map_row(editor, callback, item),
                        _ => map_item(editor, callback, item),
                    }
                });
                list
            }
        };
        editor.jump(done, &[result]);
        editor.location = inst.location;
        for other in others {
            unexpectedly(editor, other, inst.op, &inst.args, done);
        }
        Some(editor.switch_to(done)[0])
    }
}

/// Fills `block` with the general operation.
pub(crate) fn unexpectedly(editor: &mut Editor, block: Block, op: Op, args: &[Val], done: Block) {
    editor.switch_to(block);
    editor.emit(Machine::Unexpected, &[]);
    let result = editor.emit(op, args);
    editor.jump(done, &[result]);
}

fn call_back(editor: &mut Editor, callback: Callback, args: &[Val]) -> Val {
    let pass = |(at, &arg): (usize, &Val)| passed(editor, callback.copies[at], arg, at);
    let operands: Vec<Val> = [callback.value].into_iter().chain(args.iter().enumerate().map(pass)).collect();
    editor.emit(callback.call, &operands)
}

/// Emits the broadcast of `callback` on one item, which descends into the item if that is a container.
fn map_item(editor: &mut Editor, callback: Callback, item: Val) -> Val {
    let (done, is_leaf) = (editor.join(Repr::Boxed), editor.emit(Op::runtime(Operation::IsLeaf), &[item]));
    let nested = editor.split(is_leaf, true);
    let result = call_back(editor, callback, &[item]);
    editor.jump(done, &[result]);
    unexpectedly(editor, nested, Op::runtime(Operation::MapWith), &[item, callback.value], done);
    editor.switch_to(done)[0]
}

/// The same, on an item that is expected to be a flat list.
fn map_row(editor: &mut Editor, callback: Callback, row: Val) -> Val {
    let (done, gives_list) = (editor.join(Repr::Boxed), editor.emit(Op::runtime(Operation::BroadcastsToList), &[row]));
    let other = editor.split(gives_list, true);
    let (list, items) = (editor.emit(Op::runtime(Operation::MakeListFor), &[row]), Items::of(editor, row));
    gather(editor, list, items, None, |editor, item| map_item(editor, callback, item));
    editor.jump(done, &[list]);
    unexpectedly(editor, other, Op::runtime(Operation::MapWith), &[row, callback.value], done);
    editor.switch_to(done)[0]
}

/// Appends what `step` gives for each item, or each item for which that is true, if `filter` is the operation
/// that tests it.
pub(super) fn gather(
    editor: &mut Editor,
    list: Val,
    items: Items,
    filter: Option<Op>,
    step: impl FnOnce(&mut Editor, Val) -> Val,
) {
    each_item(editor, items, [], |editor, [], item| {
        let result = step(editor, item);
        let Some(truth) = filter else {
            editor.emit(Op::runtime(Operation::ListPush), &[list, result]);
            return [];
        };
        let is_kept = editor.emit(truth, &[result]);
        let next = editor.split(is_kept, true);
        editor.emit(Op::runtime(Operation::ListPush), &[list, item]);
        editor.jump(next, &[]);
        editor.switch_to(next);
        []
    });
}

/// Emits the search for the first item whose key no later one beats. It starts with an item and its key. If that is
/// unset, the item comes again.
fn extreme(editor: &mut Editor, rest: Items, start: [Val; 2], key: Callback, [beats, truth]: [Op; 2]) -> Val {
    let unset = editor.constant(Const::UNSET);
    let step = |editor: &mut Editor, [leader, record]: [Val; 2], item| {
        let (score, next) = (call_back(editor, key, &[item]), editor.join(Repr::Boxed));
        editor.func.add_param(next, Repr::Boxed);
        let mut record = record;
        if start[1] == unset {
            let is_first = editor.emit(Op::runtime(Operation::Same), &[record, unset]);
            let later = editor.split(is_first, true);
            editor.jump(next, &[item, score]);
            editor.switch_to(later);
            record = editor.emit(Op::Present, &[record]);
        }
        let wins = editor.emit(beats, &[score, record]);
        let wins = editor.emit(truth, &[wins]);
        let loses = editor.split(wins, true);
        editor.jump(next, &[item, score]);
        editor.switch_to(loses);
        editor.jump(next, &[leader, record]);
        let best = editor.switch_to(next);
        [best[0], best[1]]
    };
    each_item(editor, rest, start, step)[0]
}

/// Opens an iterable, and returns that with its first item. If there is none, control goes to a new one of `others`.
fn first_item(editor: &mut Editor, iterable: Val, others: &mut Vec<Block>) -> (Val, Val) {
    let (source, zero) = (editor.emit(Op::runtime(Operation::LoopSource), &[iterable]), editor.constant(Const::Int(0)));
    let (first, empty) = item_of(editor, source, zero);
    others.push(empty);
    (source, first)
}

/// Returns the item of an iteration, and the block that is reached if there is none.
fn item_of(editor: &mut Editor, source: Val, iteration: Val) -> (Val, Block) {
    let (item, unset) =
        (editor.emit(Op::runtime(Operation::LoopItem), &[source, iteration]), editor.constant(Const::UNSET));
    let has_ended = editor.emit(Op::runtime(Operation::Same), &[item, unset]);
    let after = editor.split(has_ended, false);
    (editor.emit(Op::Present, &[item]), after)
}

/// What a loop takes its items from.
#[derive(Clone, Copy)]
pub(super) enum Items {
    /// The result of `LoopSource`, from an iteration on.
    From(Val, i64),
    /// The integers from the first up to the second.
    Range([Val; 2]),
}

impl Items {
    pub(super) fn of(editor: &mut Editor, iterable: Val) -> Items {
        Items::From(editor.emit(Op::runtime(Operation::LoopSource), &[iterable]), 0)
    }
}

/// Emits a loop. `step` takes the state and an item, and returns the next state.
fn each_item<const N: usize>(
    editor: &mut Editor,
    items: Items,
    start: [Val; N],
    step: impl FnOnce(&mut Editor, [Val; N], Val) -> [Val; N],
) -> [Val; N] {
    let header = editor.func.new_block();
    let first = match items {
        Items::From(_, first) => editor.constant(Const::Int(first)),
        Items::Range([first, _]) => first,
    };
    let state = start.map(|_| editor.func.add_param(header, Repr::Boxed));
    let counter = editor.func.add_param(header, editor.func.repr(first));
    editor.jump(header, &[&start[..], &[first]].concat());
    editor.switch_to(header);
    let (item, after) = match items {
        Items::From(source, _) => item_of(editor, source, counter),
        Items::Range([_, stop]) => {
            let goes_on = editor.emit(Op::Runtime(Operation::Compare, CompareOp::Lt.into()), &[counter, stop]);
            let goes_on = editor.emit(Op::runtime(Operation::Truth), &[goes_on]);
            (counter, editor.split(goes_on, true))
        }
    };
    let (next_state, one) = (step(editor, state, item), editor.constant(Const::Word(1 << TAG_BITS)));
    let next = match items {
        Items::From(..) => editor.emit(Op::NextIteration, &[counter]),
        Items::Range(_) => editor.emit(Op::Runtime(Operation::Binary, BinaryOp::Add.into()), &[counter, one]),
    };
    editor.emit(Op::runtime(Operation::Poll), &[]);
    editor.jump(header, &[&next_state[..], &[next]].concat());
    editor.switch_to(after);
    state
}
