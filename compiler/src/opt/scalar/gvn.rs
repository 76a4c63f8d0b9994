//! Global value numbering: an instruction that repeats one which dominates it takes that one's result.
//!
//! A load or a guard repeats another only if nothing between them writes what it reads, so each is numbered with the
//! version of its region of memory. An instruction that may raise can be removed too: had it raised the first time,
//! control would not be here.
//!
//! ```text
//! v2 = LoadGlobal[x]; v3 = LoadGlobal[x]; v4 = Binary[+] v2, v3   becomes   v2 = LoadGlobal[x]; v4 = Binary[+] v2, v2
//! ```

use catnipc_abi::layout::TypeId;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::opt::Context;
use crate::ssa::flow::Flow;
use crate::ssa::{
    Block, Const, Effects, Fact, Function, Inst, Machine, Op, Region, Replacements, Repr, Slot, Storage, Terminator,
    Val, Vals,
};

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let types = context.types(func);
    with_effects(func, |inst| types.effects(inst))
}

/// The latest write to each region. Numbers only grow, so that equal versions mean no write between.
#[derive(Clone, Default)]
struct Memory(SmallVec<[(Region, u32); 4]>);

impl Memory {
    /// Beyond this many regions, a write counts as one to everything.
    const MOST_REGIONS: usize = 32;

    fn version(&self, read: Region) -> u32 {
        self.0.iter().filter(|(written, _)| written.overlaps(read)).map(|&(_, version)| version).max().unwrap_or(0)
    }

    fn write(&mut self, region: Region, clock: &mut u32) {
        if region != Region::Nothing {
            let region = if self.0.len() == Memory::MOST_REGIONS { Region::Everything } else { region };
            *clock += 1;
            self.0.retain(|(written, _)| *written != region && region != Region::Everything);
            self.0.push((region, *clock));
        }
    }
}

type Key = (Op, Vals, u32);

struct Numbering<'a, E> {
    flow: &'a Flow,
    effects: E,
    /// The results of each computation so far, with the block from which each is available.
    available: HashMap<Key, SmallVec<[(Block, Val); 1]>>,
    /// The fields of each instance that is made here, with the state of memory at that time.
    made: HashMap<Val, (Vals, Memory)>,
    replacements: Replacements,
    clock: u32,
    rewrites: usize,
}

pub(crate) fn with_effects(func: &mut Function, effects: impl Fn(&Inst) -> Effects) -> usize {
    let flow = Flow::of(func);
    let mut written = SecondaryMap::<Block, Memory>::new();
    flow.order.iter().for_each(|&block| {
        func.blocks[block].insts.iter().for_each(|inst| written[block].write(effects(inst).writes, &mut 0))
    });
    let mut numbering = Numbering {
        flow: &flow,
        effects,
        available: HashMap::default(),
        made: HashMap::default(),
        replacements: Replacements::default(),
        clock: 0,
        rewrites: 0,
    };
    let mut pending = vec![(Function::ENTRY, Memory::default())];
    let mut visited_for = SecondaryMap::<Block, Option<Block>>::new();
    while let Some((block, mut memory)) = pending.pop() {
        // Whatever lies on a path from the immediate dominator may have been written since.
        let mut between: Vec<Block> = flow.predecessors[block].to_vec();
        while let Some(earlier) = between.pop() {
            if Some(earlier) != flow.parent[block] && visited_for[earlier].replace(block) != Some(block) {
                written[earlier].0.iter().for_each(|&(region, _)| memory.write(region, &mut numbering.clock));
                between.extend(&flow.predecessors[earlier]);
            }
        }
        numbering.block(func, block, &mut memory);
        pending.extend(flow.children[block].iter().rev().map(|&child| (child, memory.clone())));
    }
    func.replace_uses(&numbering.replacements);
    numbering.rewrites
}

impl<E: Fn(&Inst) -> Effects> Numbering<'_, E> {
    fn key(op: impl Into<Op>, args: &[Val], memory: &Memory) -> Key {
        let op = op.into();
        (op, args.into(), memory.version(op.effects().reads))
    }

    fn find(&mut self, key: &Key, block: Block) -> Option<Val> {
        self.available
            .get(key)?
            .iter()
            .rev()
            .take(4)
            .find(|&&(defining_block, _)| self.flow.dominates(defining_block, block))
            .map(|&(_, value)| value)
    }

    fn record(&mut self, key: Key, block: Block, value: Val) {
        self.available.entry(key).or_default().push((block, value));
    }

    fn block(&mut self, func: &mut Function, block: Block, memory: &mut Memory) {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        let count = insts.len();
        for (at, mut inst) in insts.into_iter().enumerate() {
            let effects = (self.effects)(&inst);
            inst.args.iter_mut().for_each(|arg| *arg = self.replacements.get(*arg));
            let key = (inst.op, inst.args.clone(), memory.version(effects.reads));
            // Wrapping and checked arithmetic are the same `Op`, so only the checked kind is recorded for reuse.
            let is_repeatable =
                !effects.acts && !effects.allocates && (inst.side_exit.is_some() || !is_checked_elsewhere(inst.op));
            let is_idle_guard = matches!(inst.op, Op::Machine(Machine::Guard(wanted)) if func.as_constant(inst.args[0]) == Some(Const::Bool(wanted)));
            if let Some(earlier) = self
                .find(&key, block)
                .filter(|_| is_repeatable || is_checked_elsewhere(inst.op))
                .or(is_idle_guard.then(|| inst.args[0]))
                .or_else(|| self.initial_field(&inst, memory))
                .or_else(|| self.narrower_test(&inst, block, memory))
            {
                if let Some(result) = inst.result {
                    self.replacements.insert(result, earlier);
                }
                self.rewrites += 1;
                continue;
            }
            if let Op::Machine(Machine::Store(slot)) = inst.op
                && let Some(old) = self.find(&Self::key(Machine::Load(slot), &inst.args[..1], memory), block)
                && [Machine::Unbox(Repr::Float), Machine::NumberToFloat]
                    .into_iter()
                    .any(|unbox| self.find(&Self::key(unbox, &[old], memory), block).is_some())
            {
                inst.op = Machine::Overwrite(slot).into();
            }
            memory.write(effects.writes, &mut self.clock);
            // A handler is reached without the result of the instruction that it covers.
            let defining_block = match &terminator {
                Terminator::Try { ok, .. } if at + 1 == count => {
                    Some(ok.to).filter(|&ok| self.flow.predecessors[ok].len() == 1)
                }
                _ => Some(block),
            };
            if let Some(defining_block) = defining_block {
                if is_repeatable && let Some(value) = inst.result.or(inst.args.first().copied()) {
                    self.record(key, defining_block, value);
                }
                self.record_consequences(func, &inst, defining_block, memory);
            }
            func.blocks[block].insts.push(inst);
        }
        terminator.map_uses(|value| self.replacements.get(value));
        if let Terminator::Branch { condition, then, otherwise } = &mut terminator {
            let decided = [true, false]
                .into_iter()
                .find(|&truth| self.find(&Self::key(Machine::Guard(truth), &[*condition], memory), block).is_some());
            for (edge, truth) in [(then, true), (otherwise, false)]
                .into_iter()
                .filter(|(edge, _)| self.flow.predecessors[edge.to].len() == 1)
            {
                self.record(Self::key(Machine::Guard(truth), &[*condition], memory), edge.to, *condition);
                if let Some(&Inst { op: Op::HasTypeId(type_id), ref args, result, .. }) =
                    func.blocks[block].insts.last()
                    && truth
                    && result == Some(*condition)
                {
                    self.record(Self::key(Machine::Require(Fact::TypeId(type_id)), args, memory), edge.to, args[0]);
                }
            }
            if let Some(truth) = decided {
                *condition = func.constant(Const::Bool(truth));
                self.rewrites += 1;
            }
        }
        func.blocks[block].terminator = terminator;
    }

    /// Returns the operand of a guard for several type ids, if an earlier guard has shown it to have one of them.
    fn narrower_test(&mut self, inst: &Inst, block: Block, memory: &Memory) -> Option<Val> {
        let Op::Machine(Machine::Require(Fact::TypeIdAmong { first, mask })) = inst.op else { return None };
        let mut type_ids = (0..u32::BITS as u16).filter(|bit| mask >> bit & 1 != 0).map(|bit| first.plus(bit));
        type_ids.find_map(|type_id| {
            self.find(&Self::key(Machine::Require(Fact::TypeId(type_id)), &inst.args, memory), block)
        })
    }

    /// Returns the result of a load from a new instance, if the field has not been written since the allocation.
    fn initial_field(&self, inst: &Inst, memory: &Memory) -> Option<Val> {
        let Op::Machine(Machine::Load(slot @ Slot::Field { index, .. })) = inst.op else { return None };
        let (fields, then) = self.made.get(&inst.args[0])?;
        fields.get(usize::from(index)).copied().filter(|_| then.version(slot.region()) == memory.version(slot.region()))
    }

    /// Notes what other instructions would give, now that `inst` has run.
    fn record_consequences(&mut self, func: &mut Function, inst: &Inst, block: Block, memory: &Memory) {
        use Machine as M;
        let (args, result) = (&inst.args[..], inst.result.as_slice());
        let mut note = |op: Op, operands: &[Val], value| self.record(Self::key(op, operands, memory), block, value);
        if matches!(inst.op, Op::Box | Op::Machine(M::BoxSmall | M::BoxMixed) | Op::Runtime(Operation::BoxUnsigned, _))
        {
            note(
                Op::runtime(Operation::Same),
                &[result[0], func.constant(Const::UNSET)],
                func.constant(Const::Bool(false)),
            );
        }
        match inst.op {
            Op::StoreGlobal(global) => note(Op::LoadGlobal(global), &[], args[0]),
            Op::Machine(M::Store(slot) | M::Overwrite(slot)) => note(M::Load(slot).into(), &args[..1], args[1]),
            Op::Machine(M::StoreItem(storage)) => note(M::LoadItem(storage).into(), &args[..3], args[3]),
            Op::Machine(M::LoadKey) => note(Op::runtime(Operation::Locate), &[args[0], result[0]], args[2]),
            Op::Machine(M::StoreEntry) => note(M::LoadEntry.into(), &args[..2], args[2]),
            Op::Machine(M::LoadItem(Storage::Numbers) | M::Pop(Storage::Numbers)) => {
                note(M::Require(Fact::SmallNumber).into(), result, result[0]);
            }
            Op::Machine(M::NumberToFloat) => note(M::Require(Fact::SmallNumber).into(), args, args[0]),
            Op::Machine(M::CharacterOrEmpty) => note(M::Require(Fact::TypeId(TypeId::STR)).into(), result, result[0]),
            Op::Machine(M::Character) => {
                note(M::Require(Fact::TypeId(TypeId::STR)).into(), result, result[0]);
                note(M::Load(Slot::StrLength).into(), result, func.constant(Const::Int(1)));
            }
            Op::Runtime(Operation::MakeComplex, _) => {
                note(Op::runtime(Operation::IsComplex), result, func.constant(Const::Bool(true)));
                for (part, &value) in (0..).zip(args) {
                    note(Op::runtime(Operation::ComplexPart), &[result[0], func.constant(Const::Int(part))], value);
                }
            }
            Op::Box | Op::Machine(M::BoxSmall) => {
                note(M::Unbox(func.repr(args[0])).into(), result, args[0]);
                if func.repr(args[0]) == Repr::Float {
                    note(M::Require(Fact::SmallNumber).into(), result, args[0]);
                    note(M::NumberToFloat.into(), result, args[0]);
                    note(M::IsSmallInt.into(), result, func.constant(Const::Bool(false)));
                }
            }
            Op::Runtime(Operation::BoxUnsigned, _) => {
                note(M::LowBits.into(), result, args[0]);
                note(M::UnboxUnsigned.into(), result, args[0]);
                note(M::Require(Fact::Integer).into(), result, args[0]);
            }
            Op::Machine(M::UnboxUnsigned) => {
                note(M::LowBits.into(), args, result[0]);
                note(M::Require(Fact::Integer).into(), args, args[0]);
            }
            Op::Runtime(operation, _) if let Some(type_id) = made_type_id(operation).filter(|_| !result.is_empty()) => {
                note(M::Require(Fact::TypeId(type_id)).into(), result, result[0]);
            }
            Op::Machine(M::BoxMixed) => {
                note(M::Require(Fact::SmallNumber).into(), result, args[0]);
                note(M::NumberToFloat.into(), result, args[0]);
                note(M::IsSmallInt.into(), result, args[1]);
            }
            Op::Machine(M::Unbox(_)) => note(Op::Box, result, args[0]),
            Op::Machine(M::Require(Fact::TypeId(type_id))) => {
                note(Op::HasTypeId(type_id), args, func.constant(Const::Bool(true)));
                if type_id.is_list() {
                    Fact::OF_ANY_LIST.into_iter().for_each(|fact| note(M::Require(fact).into(), args, args[0]));
                }
            }
            Op::Machine(M::Require(Fact::ListOf(_) | Fact::ListOfTypeId(_) | Fact::Numbers { .. })) => {
                Fact::OF_ANY_LIST.into_iter().for_each(|fact| note(M::Require(fact).into(), args, args[0]));
            }
            Op::NewInstance(type_id) => {
                note(M::Require(Fact::TypeId(type_id)).into(), result, result[0]);
                note(M::Require(Fact::Unfrozen).into(), result, result[0]);
                note(M::Require(Fact::Writable).into(), result, result[0]);
                note(Op::HasTypeId(type_id), result, func.constant(Const::Bool(true)));
                self.made.insert(result[0], (args.into(), memory.clone()));
            }
            Op::Machine(M::NewList(storage)) => {
                let facts = [Fact::TypeId(storage.type_id()), Fact::Writable].into_iter().chain(Fact::OF_ANY_LIST);
                facts.for_each(|fact| note(M::Require(fact).into(), result, result[0]));
                note(M::Load(Slot::ListLength).into(), result, func.constant(Const::Int(args.len() as i64)));
            }
            Op::Machine(M::NewTuple) => {
                note(M::Require(Fact::TypeId(TypeId::TUPLE)).into(), result, result[0]);
                note(M::Load(Slot::TupleLength).into(), result, func.constant(Const::Int(args.len() as i64)));
                for (at, &item) in args.iter().enumerate() {
                    note(M::LoadTupleItem.into(), &[result[0], func.constant(Const::Int(at as i64))], item);
                }
            }
            _ => {}
        }
    }
}

/// The type id of every result of an operation, if that never changes.
fn made_type_id(operation: Operation) -> Option<TypeId> {
    match operation.signature().returns {
        Type::STR => Some(TypeId::STR),
        Type::DICT => Some(TypeId::DICT),
        _ => None,
    }
}

/// Whether the operation tests for overflow when it has a side exit. The checked result can replace the wrapping one,
/// but not the other way round.
fn is_checked_elsewhere(op: Op) -> bool {
    matches!(op, Op::Machine(Machine::Int(op)) if op.can_overflow())
}
