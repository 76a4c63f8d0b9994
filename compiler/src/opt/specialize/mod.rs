//! Rewrites each function into operations on unboxed values.
//!
//! A proved type needs no test. In hot code, a speculated type gets a guard. A guard that fails deoptimises: the
//! function's baseline version, which is its code before this pass, resumes at the last *deoptimisation point*. There
//! is one after each effect and where paths meet, so no effect is repeated. The first iteration of a small loop is
//! peeled, so that value numbering can remove the guards and loads that later iterations repeat.
//!
//! ```text
//! v2 = Binary[+] v1, 1   becomes   v3: i64 = Unbox(Int) v1  else resume 1(v1)
//!                                  v4: i64 = AddInt v3, 1   else resume 1(v1)
//! ```

mod arithmetic;
mod baseline;
mod builtins;
mod comparison;
mod complex;
mod containers;
pub mod conventions;
mod dispatch;
mod fields;
mod formats;
mod growth;
mod iteration;
mod lifetimes;
mod membership;
mod methods;
mod mixed;
mod numbers;
mod operands;
mod tables;
mod templates;
mod text;
mod unsigned;
mod wide;

use catnipc_abi::ids::ModuleId;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;
use foldhash::HashMap;
use indexmap::IndexMap;

use self::baseline::Point;
use self::conventions::Conventions;
pub use self::dispatch::Dispatch;
use self::operands::Location;
use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Facts;
use crate::analysis::speculate::{SpeculatedTypes, Speculation};
use crate::analysis::types::Types;
use crate::opt::scalar::simplify_cfg;
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::liveness::Liveness;
use crate::ssa::{
    Block, Builder, Const, Edge, Function, FunctionId, Inst, Machine, Op, Passing, Program, Repr, SideExitId, Tables,
    Terminator, Val,
};

/// The largest loop, in instructions, that is peeled.
const LARGEST_PEELED_LOOP: usize = 150;
/// The most instructions that are guarded. Each guard's frame state has every live value, so their cost grows faster
/// than the code.
const LARGEST_GUARDED_CODE: usize = 4000;

/// How much of a function runs on speculated types.
#[derive(Clone, Copy, Default, PartialEq)]
enum Guarding {
    #[default]
    Nothing,
    Loops,
    Everything,
}

/// Which copy of a loop is being written. The number is the loop's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Version {
    Main,
    /// Its first iteration.
    Peeled(usize),
    /// The copy that the baseline version goes back to, in a loop that has no OSR entry into its main one.
    Resumed(usize),
}

/// What the specialisation of each function reads of the others.
#[derive(Clone, Copy)]
struct WholeProgram<'a> {
    facts: &'a Facts,
    speculation: &'a Speculation,
    conventions: &'a Conventions,
}

pub(crate) fn run(
    program: &mut Program,
    facts: &Facts,
    speculation: &Speculation,
    dispatches: &mut Vec<Dispatch>,
) -> usize {
    let graph = CallGraph::of(program);
    graph.live.iter().for_each(|&id| baseline::prepare(&mut program.functions[id]));
    let optimised: Vec<FunctionId> = graph.live.iter().copied().filter(|&id| program.is_optimised(id)).collect();
    let (mut cold, mut guarding) = (graph.cold_functions(), SecondaryMap::new());
    for id in optimised {
        // Speculation sees every call of a method, so a method that it does not reach is called only by baseline
        // versions.
        cold[id] |= !speculation.is_reached(id) && facts.is_method(id);
        guarding[id] = choose_guarding(&program.functions[id], cold[id]);
    }
    let conventions = conventions::choose(program, &graph, speculation, |id| guarding[id] == Guarding::Everything);
    graph.live.iter().for_each(|&id| growth::prepare(program, id, (guarding[id], cold[id]), facts, speculation));
    let mut is_live = SecondaryMap::<FunctionId, bool>::new();
    graph.live.iter().for_each(|&id| is_live[id] = true);
    program.functions.iter_mut().for_each(|(id, func)| func.is_dead = !is_live[id]);
    let whole = WholeProgram { facts, speculation, conventions: &conventions };
    graph.live.iter().map(|&id| specialize(program, id, guarding[id], cold[id], whole, dispatches)).sum()
}

/// Specialises every function on its proved types alone.
pub(crate) fn proved_only(program: &mut Program, facts: &Facts) {
    let conventions: Conventions =
        program.functions.values().map(|func| conventions::generic(func.params().len(), true)).collect();
    let whole = WholeProgram { facts, speculation: &Speculation::default(), conventions: &conventions };
    for id in program.functions.keys() {
        specialize(program, id, Guarding::Nothing, false, whole, &mut Vec::new());
    }
}

fn choose_guarding(func: &Function, is_cold: bool) -> Guarding {
    let flow = Flow::of(func);
    let (loops, liveness) = (Loops::of(&flow), Liveness::of(func, &flow));
    let hot = flow.order.iter().filter(|&&block| !is_cold || loops.innermost[block].is_some());
    let size: usize = hot.map(|&block| 1 + func.blocks[block].insts.len()).sum();
    if size == 0 || size > LARGEST_GUARDED_CODE || !baseline::fits_frame_state(func, &flow, &liveness) {
        Guarding::Nothing
    } else if is_cold {
        Guarding::Loops
    } else {
        Guarding::Everything
    }
}

/// Specialises one function, and returns the number of its operations that now run on speculated types.
fn specialize(
    program: &mut Program,
    id: FunctionId,
    guarding: Guarding,
    is_cold: bool,
    WholeProgram { facts, speculation, conventions }: WholeProgram,
    dispatches: &mut Vec<Dispatch>,
) -> usize {
    let source = std::mem::replace(&mut program.functions[id], Function::new(ModuleId::MAIN));
    let flow = Flow::of(&source);
    let mut specializer = Specializer {
        id,
        source: &source,
        definitions: source.definitions(),
        uses: source.use_counts(),
        types: Types::of(&source, id, &program.tables),
        loops: Loops::of(&flow),
        liveness: (guarding != Guarding::Nothing).then(|| Liveness::of(&source, &flow)),
        flow: &flow,
        has_threads: program.has_threads(),
        tables: &mut program.tables,
        facts,
        dispatches,
        speculation,
        speculated_types: speculation.of_function(id),
        conventions,
        guarding,
        is_cold,
        b: Builder::new(source.module),
        locations: SecondaryMap::new(),
        blocks: HashMap::default(),
        version: Version::Main,
        block: Function::ENTRY,
        deopt_point: DeoptPoint { point: (Function::ENTRY, 0), side_exit: None },
        inherited: SecondaryMap::new(),
        has_acted: false,
        deferred: IndexMap::new(),
        marked: Vec::new(),
        points: IndexMap::new(),
        osr_search: None,
        osr_entries: Vec::new(),
        rewrites: 0,
    };
    specializer.function();
    let Specializer { b, marked, points, osr_entries, rewrites, .. } = specializer;
    let mut func = b.finish();
    baseline::number_deopt_points(&mut func, &marked, &points);
    simplify_cfg::run(&mut func);
    baseline::check_stack(&mut func);
    (func.convention, func.origin) = (conventions[id].clone(), source.origin);
    func.is_cold = is_cold || !speculation.is_reached(id);
    if !points.is_empty() || func.convention.params.iter().any(|passing| matches!(passing, Passing::Unboxed(_))) {
        func.baseline = Some(Box::new(baseline::of(source, &points, &osr_entries, func.convention.clone())));
    }
    func.osr_entries = osr_entries.into_iter().map(|osr_entry| osr_entry.reprs).collect();
    program.functions[id] = func;
    rewrites
}

#[derive(Clone, Copy)]
struct DeoptPoint {
    point: Point,
    /// The side exit to `point`, which is made when a guard first needs it.
    side_exit: Option<SideExitId>,
}

/// The state of the rewriting of one function. A `Val` belongs to `source`, unless the builder `b` has returned it.
struct Specializer<'a> {
    id: FunctionId,
    source: &'a Function,
    definitions: SecondaryMap<Val, Option<&'a Inst>>,
    uses: SecondaryMap<Val, u32>,
    types: Types,
    flow: &'a Flow,
    loops: Loops,
    liveness: Option<Liveness>,
    tables: &'a mut Tables,
    facts: &'a Facts,
    dispatches: &'a mut Vec<Dispatch>,
    speculation: &'a Speculation,
    speculated_types: &'a SpeculatedTypes,
    conventions: &'a Conventions,
    guarding: Guarding,
    is_cold: bool,
    has_threads: bool,

    b: Builder,
    locations: SecondaryMap<Val, Option<Location>>,
    /// The new block for each block of the source, in each version.
    blocks: HashMap<(Block, Version), Block>,
    version: Version,
    block: Block,
    deopt_point: DeoptPoint,
    /// The deoptimisation point that a block takes over from its only predecessor.
    inherited: SecondaryMap<Block, Option<DeoptPoint>>,
    /// Whether the current instruction has done something that must not be done twice.
    has_acted: bool,
    /// Arithmetic that would outgrow 64 bits, and is put off in case its only user needs just a part of the result.
    deferred: IndexMap<Val, &'a Inst>,
    /// The point of each `DeoptPoint` instruction that has been emitted.
    marked: Vec<Point>,
    /// The frame state of each deoptimisation point that has a side exit.
    points: IndexMap<Point, Vec<Val>>,
    /// The block that tests for the next OSR entry, and the number of the entry that the baseline version has asked
    /// for.
    osr_search: Option<(Block, Val)>,
    osr_entries: Vec<baseline::OsrEntry>,
    rewrites: usize,
}

impl<'a> Specializer<'a> {
    fn is_in_loop(&self, block: Block) -> bool {
        self.loops.innermost[block].is_some()
    }

    fn is_guarded_at(&self, block: Block) -> bool {
        // A block that only a loop leads to may still have to load the item of the loop's last iteration.
        let follows_loop = || {
            matches!(self.flow.predecessors[block][..], [only] if self.is_in_loop(only))
                && self.source.blocks[block].insts.first().is_some_and(|first| first.op == Op::Present)
        };
        self.guarding == Guarding::Everything
            || self.guarding == Guarding::Loops && (self.is_in_loop(block) || follows_loop())
    }

    /// Whether the current block may rely on speculated types.
    fn is_guarded(&self) -> bool {
        self.is_guarded_at(self.block)
    }

    fn function(&mut self) {
        for (&param, passing) in self.source.params().iter().zip(&self.conventions[self.id].params) {
            let given = self.b.func.add_param(Function::ENTRY, passing.repr());
            self.define(param, given);
        }
        self.begin_osr_search();
        let mut is_written = SecondaryMap::<Block, bool>::new();
        for &block in &self.flow.order {
            let headed = self.loops.headed_by(block);
            let peeled = headed.filter(|&index| self.is_worth_peeling(index));
            if let Some(index) = headed.filter(|&index| self.has_osr_entry(index)) {
                self.offer_osr(index, self.first_version(index));
            }
            let blocks = peeled.map_or_else(|| vec![block], |index| self.loops.all[index].blocks.clone());
            if let Some(index) = peeled {
                self.write_loop(index, Version::Peeled(index));
            }
            blocks
                .into_iter()
                .filter(|&each| !std::mem::replace(&mut is_written[each], true))
                .for_each(|each| self.write_block(each));
        }
        for index in self.resumed_loops() {
            self.offer_osr(index, Version::Resumed(index));
            self.write_loop(index, Version::Resumed(index));
        }
    }

    fn write_loop(&mut self, index: usize, version: Version) {
        self.version = version;
        self.loops.all[index].blocks.clone().into_iter().for_each(|block| self.write_block(block));
        self.version = Version::Main;
    }

    /// The version of a loop that control enters from before it.
    fn first_version(&self, index: usize) -> Version {
        if self.is_worth_peeling(index) { Version::Peeled(index) } else { Version::Main }
    }

    fn is_worth_peeling(&self, index: usize) -> bool {
        let found = &self.loops.all[index];
        let insts = || found.blocks.iter().flat_map(|&block| &self.source.blocks[block].insts);
        let calls = |inst: &Inst| matches!(inst.op, Op::CallKnown(_));
        found.is_innermost
            && self.is_guarded_at(found.header)
            && insts().count() <= LARGEST_PEELED_LOOP
            && !insts().any(calls)
    }

    fn new_block_for(&mut self, block: Block, version: Version) -> Block {
        let is_header = self.loops.headed_by(block).is_some() && !matches!(version, Version::Peeled(_));
        *self
            .blocks
            .entry((block, version))
            .or_insert_with(|| if is_header { self.b.loop_header() } else { self.b.block() })
    }

    /// The new block that an edge from the current block leads to.
    fn target(&mut self, to: Block) -> Block {
        let version = match (self.version, self.loops.headed_by(to)) {
            (Version::Resumed(_), _) => self.version,
            (_, Some(index)) if !self.loops.contains(index, self.block) => self.first_version(index),
            (Version::Peeled(index), None) if self.loops.innermost[to] == Some(index) => self.version,
            _ => Version::Main,
        };
        self.new_block_for(to, version)
    }

    fn write_block(&mut self, block: Block) {
        if block != Function::ENTRY {
            let new = self.new_block_for(block, self.version);
            self.b.switch_to(new);
        }
        if !self.b.is_live() {
            return;
        }
        self.block = block;
        match self.inherited[block] {
            Some(inherited) => self.deopt_point = inherited,
            None => self.pass_deopt_point((block, 0)),
        }
        let data = &self.source.blocks[block];
        for (at, inst) in data.insts.iter().enumerate() {
            if inst.op == Machine::Unexpected.into() && self.is_guarded() {
                return self.deoptimise();
            }
            let (next, raised) = match &data.terminator {
                Terminator::Try { ok, raised } if at + 1 == data.insts.len() => ((ok.to, 0), Some(raised)),
                _ => ((block, at + 1), None),
            };
            self.b.handler = raised.map(|_| self.b.block());
            self.b.location = inst.location;
            self.inst(inst, (block, at), next);
            if std::mem::take(&mut self.has_acted) {
                self.pass_deopt_point(next);
            }
            if let Some((landing, raised)) = self.b.handler.take().zip(raised) {
                let ok = self.b.current();
                self.b.switch_to(landing);
                self.follow(raised, false);
                self.b.switch_to(ok);
            }
        }
        self.force_deferred();
        self.terminator(&data.terminator);
    }

    /// Ends the current block with a side exit.
    fn deoptimise(&mut self) {
        let never = self.b.constant(Const::Bool(false));
        self.guard(never, true);
        self.deferred.clear();
        self.b.terminate(Terminator::Unreachable);
    }

    fn terminator(&mut self, terminator: &Terminator) {
        match terminator {
            Terminator::Jump(edge) | Terminator::Try { ok: edge, .. } => self.follow(edge, true),
            Terminator::Branch { condition, then, otherwise } => {
                let (condition, sides) =
                    (self.convert(*condition, Repr::Bool), [then, otherwise].map(|edge| (edge, self.b.block())));
                self.b.branch(condition, sides[0].1, sides[1].1);
                let deopt_point = self.deopt_point;
                for (edge, side) in sides {
                    self.deopt_point = deopt_point;
                    self.b.switch_to(side);
                    self.follow(edge, true);
                }
            }
            Terminator::Return(result) => {
                let result = self.convert(*result, self.conventions[self.id].result);
                self.b.terminate(Terminator::Return(result));
            }
            Terminator::TailCall { callee, args } => {
                let args = self.passed(*callee, args).into();
                self.b.terminate(Terminator::TailCall { callee: *callee, args });
            }
            Terminator::TailCallValue { shape, args, location } => {
                self.note_open_call(args[0], *location);
                let args = args.iter().map(|&arg| self.boxed(arg)).collect();
                self.b.terminate(Terminator::TailCallValue { shape: *shape, args, location: *location });
            }
            Terminator::Unreachable => self.b.terminate(Terminator::Unreachable),
        }
    }

    /// Jumps along an edge. `may_go_back` is false if an exception is pending: the target then cannot deoptimise to an
    /// earlier point.
    fn follow(&mut self, edge: &Edge, may_go_back: bool) {
        let leaves_copy = matches!(self.version, Version::Resumed(index) if !self.loops.contains(index, edge.to));
        if leaves_copy && may_go_back {
            return self.deoptimise();
        }
        let params = &self.source.blocks[edge.to].params;
        let values: Vec<Val> = params
            .iter()
            .zip(&edge.args)
            .map(|(&param, &arg)| self.convert(arg, self.param_repr(edge.to, param)))
            .collect();
        params.iter().zip(values).for_each(|(&param, value)| self.define(param, value));
        if leaves_copy {
            let deopt_point = self.deopt_point;
            self.pass_deopt_point((edge.to, 0));
            self.deoptimise();
            self.deopt_point = deopt_point;
            return;
        }
        let goes_on = may_go_back && self.flow.predecessors[edge.to].len() == 1 && params.is_empty();
        // The peeled iteration and the loop both lead to the block after them, so neither one's side exit serves there.
        let side_exit =
            self.deopt_point.side_exit.filter(|_| self.loops.innermost[edge.to] == self.loops.innermost[self.block]);
        let is_kept = goes_on && (self.is_guarded() || !self.is_guarded_at(edge.to));
        self.inherited[edge.to] = is_kept.then_some(DeoptPoint { point: self.deopt_point.point, side_exit });
        let target = self.target(edge.to);
        self.b.jump(target);
    }

    /// The instruction that follows `inst` in the current block.
    fn next_after(&self, inst: &Inst) -> Option<&'a Inst> {
        let insts = &self.source.blocks[self.block].insts;
        insts.get(insts.element_offset(inst)? + 1)
    }

    /// The arguments of a direct call.
    fn passed(&mut self, callee: FunctionId, args: &[Val]) -> Vec<Val> {
        let params = &self.conventions[callee].params;
        let pass = |(&arg, &passing)| {
            if passing == Passing::Unused {
                self.b.constant(Const::NONE)
            } else {
                self.convert(arg, Passing::repr(passing))
            }
        };
        args.iter().zip(params).map(pass).collect()
    }

    /// Rewrites one instruction. `here` is the point just before it, and `next` the point just after.
    fn inst(&mut self, inst: &'a Inst, here: Point, next: Point) {
        let result = match inst.op {
            Op::CallKnown(callee) if self.is_guarded() => return self.call_direct(inst, callee, next),
            Op::Machine(Machine::Unexpected) => return,
            // A peeled iteration leads only to its loop, which polls.
            Op::Runtime(Operation::Poll, _) if matches!(self.version, Version::Peeled(_)) => return,
            Op::Runtime(Operation::Poll, _) if self.is_guarded() => return self.check_interrupt(here),
            _ if self.puts_off_loop_item(inst) && !self.acts_after(inst) => return,
            _ if self.defers(inst) => return,
            _ => self
                .specific(inst)
                .inspect(|_| self.rewrites += usize::from(self.is_guarded()))
                .unwrap_or_else(|| self.generic(inst)),
        };
        if let Some(own) = inst.result {
            self.define(own, result);
            self.mix_if_new_list(own);
        }
    }

    /// Makes a poll a guard, so that the loop around it may assume that no signal handler runs.
    fn check_interrupt(&mut self, here: Point) {
        self.force_deferred();
        // A point of its own keeps alive only what the next iteration needs anyway.
        self.pass_deopt_point(here);
        self.checked(Machine::CheckInterrupt, &[]);
    }

    fn call_direct(&mut self, inst: &Inst, callee: FunctionId, next: Point) {
        let (args, repr) = (self.passed(callee, &inst.args), self.conventions[callee].result);
        self.force_deferred();
        let (own, result) = (inst.result.expect("a call has a result"), self.b.func.new_value(repr));
        let side_exit = (repr != Repr::Boxed).then(|| self.side_exit_at(next, Some((own, result))));
        self.b.note_drop();
        self.b.append(Inst { side_exit, ..Inst::new(Machine::CallDirect(callee).into(), &args, Some(result)) });
        self.define(own, result);
        self.has_acted = true;
    }
}
