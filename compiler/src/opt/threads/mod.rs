//! Keeps the items of a thread-mode broadcast from losing each other's updates. It runs at every level.
//!
//! An item holds the program lock shared until it changes shared data, and then exclusively. Upgrading at the write
//! is too late for an update, since another item may write between the read and the upgrade. So the effect summary
//! of each broadcast gives the places that its items may write, and every read of one of those, in any function that
//! the items can reach, gets a write barrier. A barrier does nothing to an object that the thread has made itself.
//!
//! ```text
//! read(self) => { self.balance }               # gets a barrier, because
//! store(self, n) => { self.balance = n }       # the same items write that field
//! items.[~> (n) => { account.store(account.read() + n) }]
//! ```
//!
//! An item gives up the lock while it waits for I/O, so [`pins`] keeps it where that would split an update.

mod pins;
mod round_trips;

use std::collections::BTreeSet;
use std::rc::Rc;

use catnipc_runtime::operations::Operation;
use cranelift_entity::{EntitySet, SecondaryMap};
use foldhash::HashMap;

use self::round_trips::Helpers;
use crate::analysis::aliases::{self, Aliases, Object, Part, Place, Position, Step};
use crate::analysis::effects::{self, Origins, Summaries, Summary};
use crate::opt::scalar::simplify_cfg;
use crate::ssa::flow::Flow;
use crate::ssa::{Block, Editor, Function, FunctionId, Inst, Op, Program, Rewriter, Terminator, Val};

pub fn run(program: &mut Program) -> usize {
    if !program.has_threads() {
        return 0;
    }
    let summaries = Summaries::of(program);
    let contested = contested_places(program, &summaries);
    // A top level runs before any worker, or in one that holds the lock exclusively to import it.
    let in_workers =
        program.functions.iter().filter(|(id, func)| program.tables.metadata.modules[func.module].function != *id);
    let indexed = pins::with_own_index(program, &summaries, &contested);
    let helpers = Helpers::of(program, &summaries);
    let plan = |id| Plan::of(program, &summaries, &helpers, id, &contested[id], indexed.contains(id));
    let plans: Vec<_> = in_workers.map(|(id, _)| (id, plan(id))).collect();
    let mut rewrites = 0;
    for (id, mut plan) in plans.into_iter().filter(|(_, plan)| !plan.barriers.is_empty() || !plan.pins.is_empty()) {
        rewrites += plan.barriers.len() + plan.pins.len();
        Editor::rewrite(&mut program.functions[id], &mut plan);
        simplify_cfg::run(&mut program.functions[id]);
    }
    rewrites
}

/// Places that the items of a broadcast may write.
#[derive(Clone, Default)]
struct Contested(Vec<Rc<BTreeSet<Place>>>);

impl Contested {
    /// Returns those of them whose change a read of `read` may see.
    fn overlapping(&self, read: Place) -> impl Iterator<Item = Place> {
        // The parts of one object are neighbours in a set, and its items come first.
        let first = if let Place::Part(object, _) = read { Place::Part(object, Part::Items) } else { read };
        let of_object =
            self.0.iter().flat_map(move |places| places.range(first..).take_while(move |it| first.overlaps(**it)));
        of_object.copied().filter(move |written| written.overlaps(read))
    }

    fn has(&self, read: Place) -> bool {
        self.overlapping(read).next().is_some()
    }
}

/// Returns, for each function, what the broadcasts that can reach it may write.
fn contested_places(program: &Program, summaries: &Summaries) -> SecondaryMap<FunctionId, Contested> {
    let mut contested = SecondaryMap::<FunctionId, Contested>::new();
    for (id, func) in &program.functions {
        for position in aliases::positions(program, id) {
            let op = func.blocks[position.block].insts.get(position.index as usize).map(|inst| inst.op);
            if !matches!(op, Some(Op::Runtime(Operation::NdMapInThreads | Operation::NdRecurseInThreads, _))) {
                continue;
            }
            let mut summary = summaries.of_instruction(position, &summaries.origins(id));
            let mut callers = vec![position];
            if summary.runs_unknown_code {
                let Summary { reads, writes, .. } = summaries.of_instruction(Position::UNKNOWN_CODE, &Origins::new());
                summary.reads.extend(reads);
                summary.writes.extend(writes);
                callers.push(Position::UNKNOWN_CODE);
            }
            let written = Rc::new(shared_writes(func, &summaries.aliases, position, summary));
            if !written.is_empty() {
                let callbacks = callers.into_iter().flat_map(|caller| &summaries.aliases.step(caller).calls);
                for function in reachable(summaries, callbacks.map(|call| call.callee)).iter() {
                    contested[function].0.push(written.clone());
                }
            }
        }
    }
    contested
}

/// Returns what the items of a broadcast write, without the objects that no other item could reach.
fn shared_writes(func: &Function, aliases: &Aliases, broadcast: Position, summary: Summary) -> BTreeSet<Place> {
    let Summary { reads, mut writes, .. } = summary;
    let globals: Vec<_> =
        reads.iter().filter_map(|&place| if let Place::Global(id) = place { Some(id) } else { None }).collect();
    let operands = &func.blocks[broadcast.block].insts[broadcast.index as usize].args;
    let shared = aliases.reachable(broadcast.function, operands, &globals);
    writes.retain(|place| !matches!(place, Place::Part(object, _) if !object.is_static() && !shared.contains(object)));

    // An unknown object may be any that has escaped.
    let escaped = aliases.escaped();
    for place in writes.clone() {
        match place {
            Place::Part(Object::Unknown, part) => {
                writes.extend(escaped.iter().map(|&object| Place::Part(object, part)))
            }
            Place::Part(object, part) if escaped.contains(&object) => {
                _ = writes.insert(Place::Part(Object::Unknown, part))
            }
            _ => {}
        }
    }
    writes
}

fn reachable(summaries: &Summaries, roots: impl IntoIterator<Item = FunctionId>) -> EntitySet<FunctionId> {
    let (mut reached, mut pending) = (EntitySet::new(), Vec::from_iter(roots));
    while let Some(function) = pending.pop() {
        if reached.insert(function) {
            pending.extend(summaries.callees(function));
        }
    }
    reached
}

/// Upgrades the program lock if an object is shared, or with no object, in any case.
type Barrier = Option<Val>;

/// What to add to one function.
struct Plan {
    barriers: HashMap<Position, Vec<Barrier>>,
    pins: BTreeSet<Position>,
    /// The instruction that the editor comes to next.
    next: Position,
}

impl Plan {
    fn of(
        program: &Program,
        summaries: &Summaries,
        helpers: &Helpers,
        id: FunctionId,
        contested: &Contested,
        has_own_index: bool,
    ) -> Plan {
        let (func, origins) = (&program.functions[id], summaries.origins(id));
        let (flow, positions) = (Flow::of(func), Vec::from_iter(aliases::positions(program, id)));
        // A variable's barrier comes before its read even where no broadcast is in sight: with none between the
        // operator and the store, `text = text + more` appends in place.
        let steps = positions.iter().map(|&position| summaries.aliases.step(position));
        let mut watched = contested.clone();
        watched.0.push(Rc::new(steps.flat_map(assigned_variables).collect()));

        let mut passed = HashMap::<Barrier, Vec<Block>>::default();
        let mut barriers = HashMap::<Position, Vec<Barrier>>::default();
        for &position in &positions {
            let inst = func.blocks[position.block].insts.get(position.index as usize);
            for barrier in needed(func, inst, summaries.aliases.step(position), &watched, &origins) {
                // The lock stays exclusive to the end of the item.
                let blocks = passed.entry(barrier).or_default();
                if !blocks.iter().rev().take(RECENT_BARRIERS).any(|&block| flow.dominates(block, position.block)) {
                    blocks.push(position.block);
                    barriers.entry(position).or_default().push(barrier);
                }
            }
        }
        let pins = pins::find(program, summaries, helpers, id, contested, &origins, has_own_index);
        Plan { barriers, pins, next: positions[0] }
    }

    /// Adds the barriers of the next instruction, and returns whether that is to be pinned.
    fn advance(&mut self, editor: &mut Editor) -> bool {
        if self.next.block != editor.origin {
            self.next = Position { block: editor.origin, index: 0, ..self.next };
        }
        for barrier in self.barriers.get(&self.next).into_iter().flatten() {
            let operation = if barrier.is_some() { Operation::WriteBarrier } else { Operation::UpgradeLock };
            editor.emit(Op::runtime(operation), barrier.as_slice());
        }
        let is_pinned = self.pins.contains(&self.next);
        self.next.index += 1;
        is_pinned
    }
}

/// How many earlier barriers are tried for one that makes a new one needless. The limit keeps the pass linear.
const RECENT_BARRIERS: usize = 8;

/// Returns the globals and the captures that an instruction assigns.
fn assigned_variables(step: &Step) -> impl Iterator<Item = Place> {
    let captures = step.writes.iter().flat_map(|write| write.places());
    let captures = captures.filter(|place| matches!(place, Place::Part(Object::Closure(_), Part::Capture(_))));
    step.writes_global.map(Place::Global).into_iter().chain(captures)
}

/// Returns the barriers that must come before an instruction, or with `None`, before a terminator.
fn needed(func: &Function, inst: Option<&Inst>, step: &Step, watched: &Contested, origins: &Origins) -> Vec<Barrier> {
    let mut barriers = Vec::new();
    // Generated code stores to variables by itself, and a declaration adds to the program's tables of types.
    match inst.map(|inst| (inst.op, &inst.args)) {
        Some((Op::StoreGlobal(_) | Op::Runtime(Operation::Declare, _), _)) => barriers.push(None),
        Some((Op::Runtime(Operation::SetCapture, _), args)) => barriers.push(Some(args[0])),
        _ if step.reads_global.is_some_and(|global| watched.has(Place::Global(global))) => barriers.push(None),
        _ => {}
    }
    let is_lookup = inst.is_some_and(|inst| inst.op == Op::runtime(Operation::GetItem));
    let can_see = |written: Place| !(is_lookup && matches!(written, Place::Part(_, Part::Keys)));
    for read in step.reads.iter().filter(|read| !effects::is_new(&read.operand, origins)) {
        if read.places().flat_map(|place| watched.overlapping(place)).any(can_see) {
            // A module's members may be read without the module.
            let is_module = |object: &Object| matches!(object, Object::File(_) | Object::Library(_));
            let is_covered = !read.operand.objects.iter().any(is_module);
            barriers.push(read.operand.value.filter(|&value| is_covered && func.as_constant(value).is_none()));
        }
    }
    barriers
}

impl Rewriter for Plan {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        self.advance(editor).then(|| pins::emit(editor, inst.op, &inst.args))
    }

    fn terminator(&mut self, editor: &mut Editor, terminator: &Terminator) -> Option<Terminator> {
        let (true, Terminator::TailCallValue { shape, args, .. }) = (self.advance(editor), terminator) else {
            return None;
        };
        // The frame that a tail call replaces is in no traceback.
        editor.location = None;
        Some(Terminator::Return(pins::emit(editor, Op::Runtime(Operation::Call, (*shape).into()), args)))
    }
}
