//! Finds the calls that may wait in the middle of an update, during which an item must keep the program lock.
//!
//! A value is *stale* for a contested place if it comes from a read of that place and goes on to a write of it. A call
//! that may wait is pinned while such a value is live, as `fetch` is in `total = total + fetch()`. So is one that
//! takes or gives the value, unless each item has its own key: in `range(n).[~> (i) => { rows[i] = fetch(rows[i]) }]`
//! the waits overlap. What a call of Python may write by itself is not counted as the end of an update:
//! [`super::round_trips`] finds the updates of Python's containers.

use std::collections::{BTreeMap, BTreeSet};

use catnipc_runtime::operations::Operation;
use cranelift_entity::{EntitySet, SecondaryMap};

use super::round_trips::Helpers;
use super::{Contested, reachable};
use crate::analysis::aliases::{self, Object, Part, Place, Position};
use crate::analysis::effects::{Origins, Summaries};
use crate::ssa::flow::Flow;
use crate::ssa::liveness::Liveness;
use crate::ssa::{Editor, Function, FunctionId, Op, Program, Terminator, Val};

/// An instruction or a terminator, with what it does to the contested places.
struct Action<'f> {
    position: Position,
    operands: &'f [Val],
    result: Option<Val>,
    reads: BTreeSet<Place>,
    writes: BTreeSet<Place>,
    /// The operands that it may store, which leaves out those that it changes.
    stored: Vec<Val>,
    changed: Vec<Val>,
    /// The key at which it stores an item.
    key: Option<Val>,
    may_wait: bool,
}

/// Returns the functions whose first argument differs between any two calls that run at the same time: only
/// broadcasts over a range call them, and those are not in the items of another that writes.
pub(super) fn with_own_index(
    program: &Program,
    summaries: &Summaries,
    contested: &SecondaryMap<FunctionId, Contested>,
) -> EntitySet<FunctionId> {
    let (aliases, mut indexed) = (&summaries.aliases, EntitySet::new());
    indexed.extend(program.functions.keys());
    let is_range = |object: &Object| matches!(*object, Object::Made(at) if aliases.step(at).makes_range);
    let everywhere = program.functions.keys().flat_map(|id| aliases::positions(program, id));
    for position in everywhere.chain([Position::UNKNOWN_CODE]) {
        let Position { function, block, index } = position;
        let inst = program.functions[function].blocks[block].insts.get(index as usize);
        let broadcast = inst.filter(|inst| matches!(inst.op, Op::Runtime(Operation::NdMapInThreads, _)));
        let counts = broadcast.is_some_and(|inst| aliases.objects(function, inst.args[0]).iter().all(is_range));
        if !counts || !contested[function].0.is_empty() {
            for call in &aliases.step(position).calls {
                indexed.remove(call.callee);
            }
        }
    }
    indexed
}

pub(super) fn find(
    program: &Program,
    summaries: &Summaries,
    helpers: &Helpers,
    id: FunctionId,
    contested: &Contested,
    origins: &Origins,
    has_own_index: bool,
) -> BTreeSet<Position> {
    let (func, summary, mut pins) = (&program.functions[id], &summaries[id], BTreeSet::new());
    if contested.0.is_empty() || !summary.touches_outside && !summary.runs_unknown_code {
        return pins;
    }
    let actions: Vec<_> =
        aliases::positions(program, id).map(|at| Action::at(func, summaries, at, contested, origins)).collect();
    let mut updates = BTreeMap::<Place, [Vec<Val>; 2]>::new();
    for action in &actions {
        for &place in &action.reads {
            updates.entry(place).or_default()[0].extend(action.result);
        }
        for &place in &action.writes {
            updates.entry(place).or_default()[1].extend(&action.stored);
        }
    }
    let (links, liveness) = (Links::of(func, &actions), Liveness::of(func, &Flow::of(func)));
    let waits: Vec<_> = actions
        .iter()
        .filter(|action| action.may_wait)
        .map(|it| (it, live_across(func, &liveness, it.position)))
        .collect();
    let (escaped, own_index) = (summaries.aliases.escaped(), func.params().get(1).copied().filter(|_| has_own_index));
    let meets_python = program.tables.metadata.meets_python();
    for (place, [read, written]) in updates.into_iter().filter(|(_, ends)| ends.iter().all(|end| !end.is_empty())) {
        let (derived, feeding) = (closure(read, &links.users), closure(written, &links.sources));
        let is_stale = |value: &Val| derived.contains(*value) && feeding.contains(*value);
        let mut keys = actions.iter().filter(|action| action.writes.contains(&place)).map(|action| action.key);
        let is_one_of_many = match place {
            // Python is taken to write whatever it is given, so only the program's own stores count.
            Place::Part(object, Part::Items)
                if meets_python && (object == Object::Unknown || escaped.contains(&object)) =>
            {
                keys.flatten().all(|key| Some(key) == own_index)
            }
            Place::Part(Object::Made(_) | Object::Unknown, Part::Items) => {
                own_index.is_some() && keys.all(|key| key == own_index)
            }
            // A lookup stores no key that it has read.
            _ => matches!(place, Place::Part(_, Part::Keys)),
        };
        for (action, live) in &waits {
            let converts = action.operands.iter().any(is_stale)
                || action.reads.contains(&place) && action.result.iter().any(is_stale);
            if live.iter().any(is_stale) || converts && !is_one_of_many {
                pins.insert(action.position);
            }
        }
    }
    let by_position = BTreeMap::from_iter(actions.iter().map(|action| (action.position, action)));
    let at = |position: &Position| by_position[position];
    for [lookups, stores] in helpers.round_trips(program, summaries, id) {
        let stores = stores.iter().map(at).filter(|store| !store.writes.is_empty());
        // The item's own index is its own key, in whichever way it is passed.
        let stores = Vec::from_iter(stores.filter(|store| own_index.is_none_or(|own| !store.operands.contains(&own))));
        let given = stores.iter().flat_map(|store| &store.operands[1..]).copied().collect();
        let read = lookups.iter().filter_map(|lookup| at(lookup).result).collect();
        let (derived, feeding) = (closure(read, &links.users), closure(given, &links.sources));
        let is_stale = |value: &Val| derived.contains(*value) && feeding.contains(*value);
        for (action, live) in &waits {
            if live.iter().chain(action.operands).chain(&action.result).any(is_stale) {
                pins.insert(action.position);
            }
        }
    }
    // A tail call that may lead back here must take no stack.
    pins.retain(|&position| {
        let callees = summaries.aliases.step(position).calls.iter().map(|call| call.callee);
        (position.index as usize) < func.blocks[position.block].insts.len()
            || !reachable(summaries, callees).contains(id)
    });
    pins
}

impl<'f> Action<'f> {
    fn at(
        func: &'f Function,
        summaries: &Summaries,
        position: Position,
        contested: &Contested,
        origins: &Origins,
    ) -> Self {
        let (data, step) = (&func.blocks[position.block], summaries.aliases.step(position));
        let inst = data.insts.get(position.index as usize);
        let operands = inst.map_or(data.terminator.operands(), |inst| &inst.args);
        let summary = summaries.of_instruction(position, origins);
        let passed = step.calls.iter().flat_map(|call| call.arguments.iter().zip(&summaries[call.callee].params));
        let passed = passed.filter(|(_, effects)| !effects.changed.is_empty()).map(|(argument, _)| argument);
        let changed: Vec<Val> =
            step.writes.iter().map(|write| &write.operand).chain(passed).filter_map(|it| it.value).collect();
        let is_call = inst.is_some() || matches!(data.terminator, Terminator::TailCallValue { .. });
        Action {
            position,
            operands,
            result: inst.and_then(|inst| inst.result),
            reads: summary.reads.into_iter().flat_map(|place| contested.overlapping(place)).collect(),
            writes: summary.writes.into_iter().filter(|&place| contested.has(place)).collect(),
            stored: operands.iter().copied().filter(|operand| !changed.contains(operand)).collect(),
            changed,
            key: inst.filter(|it| it.op == Op::runtime(Operation::SetItem)).map(|it| it.args[1]),
            may_wait: is_call && (summary.touches_outside || summary.runs_unknown_code),
        }
    }
}

/// The edges of data flow within a function, in both directions.
#[derive(Default)]
struct Links {
    users: SecondaryMap<Val, Vec<Val>>,
    sources: SecondaryMap<Val, Vec<Val>>,
}

impl Links {
    fn of(func: &Function, actions: &[Action]) -> Links {
        let mut links = Links::default();
        let computed = func.insts().flat_map(|inst| inst.args.iter().filter_map(|&arg| Some((arg, inst.result?))));
        let edges = func.blocks.values().flat_map(|data| data.terminator.edges());
        let passed = edges.flat_map(|edge| edge.args.iter().copied().zip(func.blocks[edge.to].params.iter().copied()));
        let stored = actions
            .iter()
            .flat_map(|it| it.changed.iter().flat_map(|&holder| it.stored.iter().map(move |&value| (value, holder))));
        for (source, user) in
            computed.chain(passed).chain(stored).filter(|&(source, _)| func.as_constant(source).is_none())
        {
            links.users[source].push(user);
            links.sources[user].push(source);
        }
        links
    }
}

/// Returns `pending`, and every value that `next` leads to from there.
fn closure(mut pending: Vec<Val>, next: &SecondaryMap<Val, Vec<Val>>) -> EntitySet<Val> {
    let mut found = EntitySet::new();
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(&next[value]);
        }
    }
    found
}

/// Returns the values from before an instruction that are used after it.
fn live_across(func: &Function, liveness: &Liveness, position: Position) -> Vec<Val> {
    let Some((inst, later)) = func.blocks[position.block].insts[position.index as usize..].split_first() else {
        return Vec::new();
    };
    let mut live = liveness.before_terminator(func, position.block);
    live.extend(later.iter().flat_map(|inst| &inst.args));
    for result in later.iter().chain([inst]).filter_map(|inst| inst.result) {
        live.remove(&result);
    }
    live.into_iter().collect()
}

/// Adds an operation with the program lock pinned around it, however it ends.
pub(super) fn emit(editor: &mut Editor, op: Op, args: &[Val]) -> Val {
    let (failed, done) = (editor.func.new_block(), editor.func.new_block());
    editor.emit(Op::runtime(Operation::PinLock), &[]);
    let outer = editor.handler.replace(failed.into());
    let result = editor.emit(op, args);
    editor.handler = outer;
    editor.jump(done, &[]);

    editor.switch_to(failed);
    let caught = editor.emit(Op::runtime(Operation::Catch), &[]);
    editor.emit(Op::runtime(Operation::UnpinLock), &[]);
    // The exception already has this function in its traceback.
    let location = editor.location.take();
    editor.emit(Op::runtime(Operation::Reraise), &[caught]);
    editor.location = location;
    editor.terminate(Terminator::Unreachable);

    editor.switch_to(done);
    editor.emit(Op::runtime(Operation::UnpinLock), &[]);
    result
}
