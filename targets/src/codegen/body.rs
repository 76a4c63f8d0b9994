//! Translates the blocks of one function.

use catnipc_abi::layout::word;
use catnipc_compiler::ssa::flow::{Flow, Loops};
use catnipc_compiler::ssa::{
    self, Const, Edge, Function, FunctionId, Inst, Machine, Op, Passing, Repr, Terminator, Val,
};
use catnipc_runtime::operations::Operation;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{Block, InstBuilder, SourceLoc, StackSlot, TrapCode, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use cranelift_frontend::Variable;

use super::debug::{Place, Places};
use super::deopt::SideExits;
use super::emitter::{Emitter, WORD, block_args};
use super::far_values;
use super::known_objects::KnownObjects;
use super::rotation::Rotations;
use super::symbols::{Table, machine_type};

/// The size, in instructions, from which a function is compiled with less effort. The time that Cranelift takes grows
/// faster than the number of blocks, and such a function is mostly calls into the runtime.
const HUGE_FUNCTION: usize = 20_000;
/// Loops nested this deep cost as much, since the state of each lives through all those within it.
const HUGE_NESTING: usize = 50;

pub(super) fn is_huge(func: &Function) -> bool {
    let is_deeply_nested = || {
        let loops = Loops::of(&Flow::of(func));
        loops.all.iter().any(|found| loops.around(found.header).nth(HUGE_NESTING).is_some())
    };
    func.size() >= HUGE_FUNCTION || is_deeply_nested()
}

/// What a test loads from an object.
#[derive(Clone, Copy, PartialEq)]
enum Tested {
    TypeId,
    Function,
}

/// Where a value is kept. A baseline version can be entered in the middle, so its values are variables with several
/// definitions.
#[derive(Clone, Copy)]
enum Location {
    Value(Value),
    Variable(Variable),
    Memory(StackSlot),
}

pub(super) struct Body<'a, 'e> {
    pub(super) e: &'e mut Emitter<'a>,
    pub(super) id: FunctionId,
    /// The optimised function, whose convention a baseline version shares.
    pub(super) optimised: &'a Function,
    pub(super) func: &'a Function,
    pub(super) is_baseline: bool,
    pub(super) is_huge: bool,
    far_values: EntitySet<Val>,
    rotations: Rotations,
    /// Whether the current block releases values by a call, and not inline.
    pub(super) is_compact: bool,
    /// The source locations of the code, if debugging information is wanted.
    places: Option<&'e mut Places>,
    locations: SecondaryMap<Val, Option<Location>>,
    blocks: SecondaryMap<ssa::Block, Option<Block>>,
    loops: Loops,
    known_objects: KnownObjects,
    /// The value that has just been tested, with what was loaded for that.
    tested: Option<(Val, Tested, Value)>,
    /// The same, at the start of a block that only such a test leads to.
    tested_before: SecondaryMap<ssa::Block, Option<(Val, Tested, Value)>>,
    has_one_way_in: EntitySet<ssa::Block>,
    /// The edge that an exception from the current instruction takes.
    pub(super) handler: Option<&'a Edge>,
    /// Room for the arguments that the runtime takes as an array.
    pub(super) argument_array: Option<StackSlot>,
    pub(super) side_exits: SideExits<'a>,
}

pub(super) fn translate(e: &mut Emitter, id: FunctionId, is_baseline: bool, places: Option<&mut Places>) {
    let optimised = &e.symbols.program.functions[id];
    let func = optimised.baseline.as_deref().filter(|_| is_baseline).unwrap_or(optimised);
    let (locations, blocks, flow) = (SecondaryMap::new(), SecondaryMap::new(), Flow::of(func));
    let (is_huge, loops) = (is_huge(func), Loops::of(&flow));
    let mut has_one_way_in = EntitySet::new();
    has_one_way_in.extend(flow.order.iter().copied().filter(|&block| flow.predecessors[block].len() == 1));
    let mut body = Body {
        e,
        id,
        optimised,
        func,
        is_baseline,
        is_huge,
        far_values: if is_huge { far_values::of(func, &flow, &loops) } else { EntitySet::new() },
        rotations: if is_baseline || is_huge { Rotations::default() } else { Rotations::of(func, &loops) },
        is_compact: is_baseline,
        places,
        locations,
        blocks,
        loops,
        known_objects: KnownObjects::default(),
        tested: None,
        tested_before: SecondaryMap::new(),
        has_one_way_in,
        handler: None,
        argument_array: None,
        side_exits: SideExits::default(),
    };
    body.create_blocks(&flow.order);
    if is_baseline {
        body.dispatch_resumes();
    } else {
        body.enter();
    }
    flow.order.iter().for_each(|&block| body.block(block, &flow));
    body.locate(None);
    body.write_side_exits();
}

impl<'a> Body<'a, '_> {
    fn create_blocks(&mut self, order: &[ssa::Block]) {
        let mut is_usual = SecondaryMap::<ssa::Block, bool>::new();
        is_usual[Function::ENTRY] = true;
        for &block in order {
            let data = &self.func.blocks[block];
            let is_cold = !is_usual[block] || data.terminator == Terminator::Unreachable && block != Function::ENTRY;
            let created = if is_cold { self.e.cold_block() } else { self.e.create_block() };
            self.blocks[block] = Some(created);
            data.params
                .iter()
                .for_each(|&param| _ = self.e.append_block_param(created, machine_type(self.func.repr(param))));
            let resumes = data.insts.iter().any(|inst| inst.op == Machine::TakeResume.into());
            let usual_edges = if resumes || matches!(data.terminator, Terminator::Try { .. }) { 1 } else { 2 };
            data.terminator.edges().take(usual_edges).for_each(|edge| is_usual[edge.to] |= !is_cold);
        }
    }

    pub(super) fn target(&self, block: ssa::Block) -> Block {
        self.blocks[block].expect("edges lead to reachable blocks")
    }

    fn enter(&mut self) {
        let mut given = self.e.params().into_iter();
        let passed = self
            .func
            .convention
            .params
            .iter()
            .map(|&passing| if passing == Passing::Unused { None } else { given.next() });
        let args: Vec<Value> = passed.map(|value| value.unwrap_or_else(|| self.e.word(word::NONE))).collect();
        self.e.jump(self.target(Function::ENTRY), &args);
    }

    pub(super) fn get(&mut self, value: Val) -> Value {
        match (self.func.as_constant(value), self.locations[value]) {
            (Some(Const::Word(word)), _) => self.e.word(word),
            (Some(Const::Int(n)), _) => self.e.ins().iconst(I64, n),
            (Some(Const::Float(bits)), _) => self.e.ins().f64const(f64::from_bits(bits)),
            (Some(Const::Bool(truth)), _) => self.e.ins().iconst(I8, i64::from(truth)),
            (Some(Const::Heap(index)), _) => {
                let constants = self.e.table(Table::Constants);
                self.e.load(I64, constants, index as i32 * WORD)
            }
            (None, Some(Location::Value(value))) => value,
            (None, Some(Location::Variable(variable))) => self.e.use_var(variable),
            (None, Some(Location::Memory(slot))) => {
                self.e.ins().stack_load(I64, machine_type(self.func.repr(value)), slot, 0)
            }
            (None, None) => unreachable!("{value} is used before its definition"),
        }
    }

    pub(super) fn get_all(&mut self, values: &[Val]) -> Vec<Value> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    pub(super) fn set(&mut self, value: Val, to: Value) {
        let fresh = || {
            if self.far_values.contains(value) {
                Location::Memory(self.e.stack_word())
            } else if self.is_baseline || self.rotations.values.contains(value) {
                Location::Variable(self.e.declare_var(machine_type(self.func.repr(value))))
            } else {
                Location::Value(to)
            }
        };
        match *self.locations[value].get_or_insert_with(fresh) {
            Location::Value(_) => {}
            Location::Variable(variable) => self.e.def_var(variable, to),
            Location::Memory(slot) => _ = self.e.ins().stack_store(I64, to, slot, 0),
        }
    }

    /// Sets the latest definition of a value that each side exit builds for itself.
    pub(super) fn redefine(&mut self, value: Val, to: Value) {
        self.locations[value] = Some(Location::Value(to));
    }

    fn block(&mut self, block: ssa::Block, flow: &Flow) {
        let (data, own) = (&self.func.blocks[block], self.target(block));
        self.e.switch_to_block(own);
        let innermost_loop = self.loops.innermost[block];
        let place = |location| Some(Place { location, innermost_loop });
        let is_guarded_loop = innermost_loop.is_some() && self.func.baseline.is_some();
        self.is_compact = self.is_baseline || self.is_huge && !is_guarded_loop;
        // Code of no known line is taken for more of the code before it.
        self.e.set_srcloc(SourceLoc::default());
        data.params.iter().zip(self.e.params()).for_each(|(&param, value)| self.set(param, value));
        self.tested = self.tested_before[block];
        for (at, inst) in data.insts.iter().enumerate() {
            if !matches!(
                inst.op,
                Op::HasTypeId(_)
                    | Op::IsClosureOf(_)
                    | Op::Machine(Machine::HasTypeIdBelow(_) | Machine::DeoptPoint(_))
            ) {
                self.tested = None;
            }
            self.handler = match &data.terminator {
                Terminator::Try { raised, .. } if at + 1 == data.insts.len() => Some(raised),
                _ => None,
            };
            if let Some(location) = inst.location {
                self.locate(place(location));
            }
            let objects = inst.args.iter().filter(|&&arg| self.known_objects.contains(arg, block, flow));
            let objects = Vec::from_iter(objects.filter(|&&arg| !self.far_values.contains(arg)).copied());
            self.e.known_objects = self.get_all(&objects).into();
            self.define(inst);
            self.e.known_objects.clear();
            if !self.is_baseline {
                self.known_objects.note(inst, block, flow);
            }
        }
        self.handler = None;
        // A baseline version is also entered in the middle.
        for edge in data.terminator.edges().filter(|edge| self.has_one_way_in.contains(edge.to) && !self.is_baseline) {
            self.tested_before[edge.to] = self.tested;
        }
        if let Terminator::TailCallValue { location: Some(location), .. } = data.terminator {
            self.locate(place(location));
        }
        match &data.terminator {
            Terminator::Jump(edge) if self.rotations.headers.contains(edge.to) && flow.dominates(edge.to, block) => {
                self.repeat_header(edge)
            }
            terminator => self.terminator(terminator),
        }
    }

    /// Loads what a test of `subject` needs. A chain of tests loads it once.
    fn load_tested(&mut self, subject: Val, what: Tested, value: Value) -> Value {
        let known = self.tested.filter(|earlier| (earlier.0, earlier.1) == (subject, what)).map(|earlier| earlier.2);
        let loaded = known.unwrap_or_else(|| match what {
            Tested::TypeId => {
                let address = self.e.address_or_zeroes(value);
                self.e.type_id_at(address)
            }
            Tested::Function => self.function_of(value),
        });
        self.tested = Some((subject, what, loaded));
        loaded
    }

    fn locate(&mut self, place: Option<Place>) {
        if let Some(places) = &mut self.places {
            self.e.set_srcloc(places.mark(place));
        }
    }

    pub(super) fn follow(&mut self, edge: &Edge) {
        let args = self.get_all(&edge.args);
        self.e.jump(self.target(edge.to), &args);
    }

    pub(super) fn terminator(&mut self, terminator: &Terminator) {
        match terminator {
            Terminator::Jump(edge) | Terminator::Try { ok: edge, .. } => self.follow(edge),
            Terminator::Branch { condition, then, otherwise } => {
                // The fall-through edge is the one that stays in the loop, or else the first.
                let rank = |edge: &Edge| {
                    (!self.e.func.layout.is_cold(self.target(edge.to)), self.loops.around(edge.to).count())
                };
                let (goes_on_if_true, condition) = (rank(then) >= rank(otherwise), self.get(*condition));
                let (is_away, away, on) = if goes_on_if_true {
                    (self.e.negation(condition), otherwise, then)
                } else {
                    (condition, then, otherwise)
                };
                let [(away, away_args), (on, on_args)] =
                    [away, on].map(|edge| (self.target(edge.to), block_args(&self.get_all(&edge.args))));
                self.e.ins().brif(is_away, away, &away_args, on, &on_args);
            }
            &Terminator::Return(result) => {
                let value = self.get(result);
                if self.func.repr(result) == Repr::Boxed {
                    return self.return_word(value);
                }
                let is_unboxed = self.e.word(word::UNSET);
                self.e.ins().return_(&[value, is_unboxed]);
            }
            Terminator::TailCall { callee, args } => self.tail_call(*callee, args),
            Terminator::TailCallValue { shape, args, location } => self.tail_call_value(*shape, args, *location),
            Terminator::Unreachable => _ = self.e.ins().trap(TrapCode::unwrap_user(1)),
        }
    }

    /// Returns a boxed value or `RAISED`, whatever the convention.
    pub(super) fn return_word(&mut self, word: Value) {
        let unboxed = Some(self.optimised.convention.result)
            .filter(|&repr| repr != Repr::Boxed)
            .map(|repr| self.placeholder(repr));
        self.e.ins().return_(&unboxed.into_iter().chain([word]).collect::<Vec<_>>());
    }

    /// A value that nothing will look at, and that is safe to release.
    pub(super) fn placeholder(&mut self, repr: Repr) -> Value {
        if repr == Repr::Float { self.e.ins().f64const(0.0) } else { self.e.ins().iconst(machine_type(repr), 0) }
    }

    /// Emits an instruction, and keeps its result.
    pub(super) fn define(&mut self, inst: &'a Inst) {
        if let (Some(value), Some(result)) = (self.inst(inst), inst.result) {
            self.set(result, value);
        }
    }

    fn inst(&mut self, inst: &'a Inst) -> Option<Value> {
        if let Op::Machine(Machine::ResumePoint(point)) = inst.op {
            self.resume_point(point, &inst.args);
            return None;
        }
        let args = self.get_all(&inst.args);
        let e = &mut *self.e;
        Some(match inst.op {
            Op::Runtime(Operation::Same, _) => e.ins().icmp(IntCC::Equal, args[0], args[1]),
            Op::Runtime(Operation::Keep, _) => return None,
            Op::Runtime(Operation::Poll | Operation::Finalize, _) => {
                self.poll(inst);
                return None;
            }
            Op::Runtime(operation, immediate) => self.dynamic(inst, operation, immediate, &args),
            Op::CallKnown(callee) => self.call_known(inst, callee, &args),
            Op::LoadGlobal(global) | Op::FixedGlobal(global) => e.load_global(global),
            Op::StoreGlobal(global) => {
                let globals = e.table(Table::Globals);
                e.replace(args[0], globals, global.as_u32() as i32 * WORD);
                return None;
            }
            Op::Present => args[0],
            Op::Box => e.boxed(self.func.repr(inst.args[0]), args[0]),
            Op::Not => e.negation(args[0]),
            Op::NextIteration => e.ins().iadd_imm_u(args[0], 1),
            Op::NewInstance(type_id) => e.allocate(type_id, &args),
            Op::HasTypeId(type_id) => {
                let own = self.load_tested(inst.args[0], Tested::TypeId, args[0]);
                self.e.is_between(own, type_id, type_id)
            }
            Op::Machine(Machine::HasTypeIdBelow(type_id)) => {
                let own = self.load_tested(inst.args[0], Tested::TypeId, args[0]);
                self.e.ins().icmp_imm_u(IntCC::UnsignedLessThan, own, i64::from(type_id.as_u16()))
            }
            Op::IsClosureOf(function) => {
                let own = self.load_tested(inst.args[0], Tested::Function, args[0]);
                self.e.ins().icmp_imm_u(IntCC::Equal, own, i64::from(function.as_u32()))
            }
            Op::Machine(machine) => return self.machine(inst, machine, &args),
        })
    }
}
