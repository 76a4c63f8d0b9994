//! The rare ways out of a function: exceptions, side exits to the baseline version, and on-stack replacement back to
//! the optimised code. Their blocks are written last, and shared where they do the same.

use catnipc_abi::ids::LocationId;
use catnipc_abi::layout::word;
use catnipc_compiler::ssa::{Built, Const, Edge, Inst, Machine, Op, Passing, Repr, SideExitId, Val};
use catnipc_runtime::core::context::Context;
use catnipc_runtime::operations::Operation;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value};
use foldhash::HashMap;

use super::body::Body;
use super::emitter::WORD;
use super::symbols::{Routine, machine_type};

/// Cranelift finds the dominator of a block in a time that grows with the square of its predecessors.
const MOST_SHARING_RAISES: usize = 1000;

#[derive(Default)]
pub(super) struct SideExits<'a> {
    unwritten: Vec<(Block, Path<'a>)>,
    /// The block that releases a value and then jumps to another. The key `None` has the block that returns `RAISED`.
    cleanups: HashMap<Option<(Val, Block)>, Block>,
    raises: HashMap<(LocationId, Block), Block>,
    to_baseline: HashMap<(SideExitId, &'a [Val]), Block>,
    /// In a baseline version, the block at which each resume point is entered.
    resumes: Vec<Block>,
}

enum Path<'a> {
    ReturnRaised,
    Release(Val, Block),
    PassThrough(LocationId, Block),
    Handle(&'a Edge),
    /// If the instruction is a call, the block's parameter is its boxed result.
    ToBaseline(&'a Inst),
}

pub(super) fn frame_state_slot(at: usize) -> i32 {
    Context::FRAME_STATE + at as i32 * WORD
}

impl<'a> Body<'a, '_> {
    fn later(&mut self, path: Path<'a>) -> Block {
        let block = self.e.cold_block();
        self.side_exits.unwritten.push((block, path));
        block
    }

    fn cleanup(&mut self, step: Option<(Val, Block)>) -> Block {
        let block = self.side_exits.cleanups.get(&step).copied();
        let block = block
            .unwrap_or_else(|| self.later(step.map_or(Path::ReturnRaised, |(value, next)| Path::Release(value, next))));
        self.side_exits.cleanups.insert(step, block);
        block
    }

    /// Returns the block that an exception goes to, from a location at which the function owns `held`.
    pub(super) fn raise_from(&mut self, location: Option<LocationId>, held: &[Val]) -> Block {
        if self.is_huge && self.side_exits.raises.len() >= MOST_SHARING_RAISES {
            self.side_exits.raises.clear();
            self.side_exits.cleanups.clear();
        }
        let next = match self.handler {
            Some(edge) => self.later(Path::Handle(edge)),
            None => {
                let end = self.cleanup(None);
                held.iter().fold(end, |next, &value| self.cleanup(Some((value, next))))
            }
        };
        let Some(location) = location else { return next };
        let block = self
            .side_exits
            .raises
            .get(&(location, next))
            .copied()
            .unwrap_or_else(|| self.later(Path::PassThrough(location, next)));
        self.side_exits.raises.insert((location, next), block);
        block
    }

    pub(super) fn check_raised(&mut self, inst: &Inst, word: Value) {
        let (has_raised, raised) = (self.e.is_word(word, word::RAISED), self.raise_from(inst.location, &inst.held));
        self.e.branch_if(has_raised, raised);
    }

    /// Returns the block that a guard goes to when it fails.
    pub(super) fn side_exit(&mut self, inst: &'a Inst) -> Block {
        let key = (inst.side_exit.expect("a guard has an exit"), &inst.held[..]);
        let block =
            self.side_exits.to_baseline.get(&key).copied().unwrap_or_else(|| self.later(Path::ToBaseline(inst)));
        self.side_exits.to_baseline.insert(key, block);
        block
    }

    /// Returns the block that a direct call goes to when its result has no unboxed form.
    pub(super) fn side_exit_after_call(&mut self, inst: &'a Inst) -> Block {
        let block = self.later(Path::ToBaseline(inst));
        self.e.append_block_param(block, I64);
        block
    }

    pub(super) fn write_side_exits(&mut self) {
        let Some(baseline) = self.optimised.baseline.as_deref() else { return self.write_paths(&HashMap::default()) };
        let points = baseline.insts().filter_map(|inst| match inst.op {
            Op::Machine(Machine::ResumePoint(point)) => {
                Some((point, inst.args.iter().map(|&arg| baseline.repr(arg)).collect()))
            }
            _ => None,
        });
        self.write_paths(&points.collect());
    }

    /// `points` gives the representations in which the baseline version takes the values of each resume point.
    fn write_paths(&mut self, points: &HashMap<u32, Vec<Repr>>) {
        for (block, path) in std::mem::take(&mut self.side_exits.unwritten) {
            self.e.switch_to_block(block);
            match path {
                Path::ReturnRaised => {
                    let raised = self.e.word(word::RAISED);
                    self.return_word(raised);
                }
                Path::Release(value, next) => {
                    self.release_compactly(value);
                    self.e.jump(next, &[]);
                }
                Path::PassThrough(location, next) => {
                    let location = self.e.word(location.as_u32().into());
                    self.e.call(Routine::PreserveAll(Operation::PassThrough), &[location]);
                    self.e.jump(next, &[]);
                }
                Path::Handle(edge) => self.follow(edge),
                Path::ToBaseline(inst) => self.cross_to_baseline(inst, points),
            }
        }
    }

    pub(super) fn release_compactly(&mut self, value: Val) {
        let value = self.get(value);
        self.e.call(Routine::Release, &[value]);
    }

    fn build(&mut self, built: &Built) -> Value {
        let holds_values = Built::holds_values(built.op);
        let parts: Vec<Value> =
            built.parts.iter().map(|&part| if holds_values { self.owned_copy(part) } else { self.get(part) }).collect();
        match built.op {
            Op::NewInstance(type_id) => self.e.allocate(type_id, &parts),
            Op::Machine(Machine::NewTuple) => self.e.new_tuple(&parts),
            Op::Machine(Machine::BoxMixed) => self.e.box_mixed(parts[0], parts[1]),
            Op::Machine(Machine::NewClosure(function)) => self.e.new_closure(function, &parts),
            Op::Machine(Machine::Character | Machine::CharacterOrEmpty) => self.e.character(parts[0]),
            Op::Runtime(operation, _) => self.e.call_preserving(operation, &parts),
            _ => parts[0],
        }
    }

    /// Returns the value boxed, with a reference of its own.
    fn owned_copy(&mut self, value: Val) -> Value {
        let (own, repr) = (self.get(value), self.func.repr(value));
        if repr == Repr::Boxed {
            self.e.retain(own);
        }
        self.e.boxed(repr, own)
    }

    fn cross_to_baseline(&mut self, inst: &Inst, points: &HashMap<u32, Vec<Repr>>) {
        let side_exit = &self.func.side_exits[inst.side_exit.expect("a guard has an exit")];
        let call_result = self.e.params().pop();
        let mut held = inst.held.clone();
        for built in &side_exit.built {
            let object = self.build(built);
            self.redefine(built.value, object);
            held.push(built.value);
        }
        let mut masks = vec![[0_u64; 2]; side_exit.values.len().div_ceil(64)];
        for (at, (&value, &wanted)) in side_exit.values.iter().zip(&points[&side_exit.point]).enumerate() {
            let [unboxed_ints, borrowed] = &mut masks[at / 64];
            let word = call_result.filter(|_| inst.result == Some(value)).unwrap_or_else(|| {
                let (own, repr) = (self.get(value), self.func.repr(value));
                match repr {
                    Repr::Boxed => match held.iter().position(|&owned| owned == value) {
                        Some(place) => _ = held.remove(place),
                        None if matches!(self.func.as_constant(value), Some(Const::Word(_))) => {}
                        None => *borrowed |= 1 << (at % 64),
                    },
                    _ if repr == wanted => {}
                    Repr::Int => *unboxed_ints |= 1 << (at % 64),
                    Repr::Float | Repr::Bool => return self.e.boxed(repr, own),
                }
                own
            });
            self.e.store_context(word, frame_state_slot(at));
        }
        for (chunk, [unboxed_ints, borrowed]) in masks.into_iter().enumerate().filter(|(_, masks)| *masks != [0, 0]) {
            let args = [chunk as u64 * 64, unboxed_ints, borrowed].map(|word| self.e.word(word));
            self.e.call(Routine::PreserveAll(Operation::PrepareFrameState), &args);
        }
        for value in held {
            self.release_compactly(value);
        }
        if let Some(unused) =
            call_result.filter(|_| inst.result.is_none_or(|result| !side_exit.values.contains(&result)))
        {
            self.e.call(Routine::Release, &[unused]);
        }
        let point = self.e.ins().iconst(I32, i64::from(side_exit.point));
        self.e.tail_call(Routine::Baseline(self.id), &[point]);
    }

    /// Emits the start of a baseline version, which jumps to a resume point by its number. They are numbered from zero,
    /// without gaps.
    pub(super) fn dispatch_resumes(&mut self) {
        let count = self.func.insts().filter(|inst| matches!(inst.op, Op::Machine(Machine::ResumePoint(_)))).count();
        self.side_exits.resumes = (0..count).map(|_| self.e.create_block()).collect();
        let targets: Vec<_> =
            self.side_exits.resumes.iter().map(|&block| self.e.func.dfg.block_call(block, &[])).collect();
        let table = self.e.create_jump_table(JumpTableData::new(targets[0], &targets));
        let point = self.e.params()[0];
        self.e.ins().br_table(point, table);
    }

    pub(super) fn resume_point(&mut self, point: u32, live: &[Val]) {
        let next = self.e.next_block();
        self.e.jump(next, &[]);
        self.e.switch_to_block(self.side_exits.resumes[point as usize]);
        for (at, &value) in live.iter().enumerate() {
            let word = self.e.load_context(machine_type(self.func.repr(value)), frame_state_slot(at));
            self.set(value, word);
        }
        self.e.jump(next, &[]);
        self.e.switch_to_block(next);
    }

    /// Emits an attempt at on-stack replacement. Every reference that the baseline version owns is to one of `live`,
    /// and moves with it.
    pub(super) fn try_osr(&mut self, number: u32, live: &[Val], values: &[Value]) {
        let stay = self.e.next_block();
        let wanted = &self.optimised.osr_entries[number as usize - 1];
        for (at, ((&value, &repr), &own)) in live.iter().zip(wanted).zip(values).enumerate() {
            let word = if self.func.repr(value) == repr { own } else { self.e.unbox(repr, own, stay) };
            self.e.store_context(word, frame_state_slot(at));
        }
        // An integer of more than 48 bits has left its box behind.
        for (&value, _) in
            live.iter().zip(wanted).filter(|&(&value, &repr)| repr == Repr::Int && self.func.repr(value) != repr)
        {
            self.release_compactly(value);
        }
        let number = self.e.word(number.into());
        self.e.store_context(number, Context::RESUME);
        let passed = self.optimised.convention.params.iter().filter(|&&passing| passing != Passing::Unused);
        let args: Vec<Value> = passed.map(|passing| self.placeholder(passing.repr())).collect();
        self.e.tail_call(Routine::Body(self.id), &args);
        self.e.switch_to_block(stay);
    }
}
