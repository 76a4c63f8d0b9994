//! The code of a [`VectorLoop`]: what it does once, and then a loop on vectors of two numbers.

use catnipc_abi::layout::offset;
use catnipc_compiler::ssa::{Inst, IntOp, Machine, Op, Storage, Val, VectorLoop, VectorStep};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, F64X2, I64, I64X2};
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, Value};
use foldhash::HashMap;

use super::body::Body;
use super::emitter::{Emitter, WORD};

/// Each turn of the loop works on this many vectors.
const UNROLL: usize = 4;
const LANES: usize = 2;
/// The iterations in one turn.
const WIDTH: i64 = (UNROLL * LANES) as i64;

/// A value in each iteration of a turn.
type Vectors = [Value; UNROLL];

struct Writer<'w, 'a, 'e> {
    body: &'w mut Body<'a, 'e>,
    /// What is uniform, and each index in the first iteration.
    scalars: HashMap<Val, Value>,
    vectors: HashMap<Val, Vectors>,
    /// How many iterations may run, as far as is known.
    count: Value,
    /// The list that is appended to, with its length and the address of its end at the start.
    appended: Option<[Value; 3]>,
}

impl Body<'_, '_> {
    /// See [`Machine::VectorLoop`].
    pub(super) fn vector_loop(&mut self, plan: &VectorLoop, args: &[Value]) -> Value {
        let (declined, done, count) = (self.e.next_block(), self.e.join(I64), self.e.word(i64::MAX as u64));
        let scalars = [&plan.counter].into_iter().chain(&plan.inputs).copied().zip(args.iter().copied()).collect();
        let mut writer = Writer { body: self, scalars, vectors: HashMap::default(), count, appended: None };
        writer.prepare(plan, declined);
        let finished = writer.turns(plan);
        let reached = self.e.ins().iadd(args[0], finished);
        self.e.jump(done, &[reached]);
        self.e.switch_to_block(declined);
        self.e.conclude(done, args[0])
    }
}

impl Writer<'_, '_, '_> {
    /// Runs what is done once. It branches to `declined` unless a whole turn can run.
    fn prepare(&mut self, plan: &VectorLoop, declined: Block) {
        for step in &plan.steps {
            match *step {
                VectorStep::Once(ref inst) => self.once(inst, declined),
                VectorStep::Below { index, limit } => {
                    self.keep_below(self.scalars[&index], self.scalars[&limit], declined)
                }
                VectorStep::Rename(new, old) => self.scalars.extend(self.scalars.get(&old).map(|&value| (new, value))),
                VectorStep::Append { storage, list, .. } => {
                    let (e, type_id) = (&mut *self.body.e, storage.type_id());
                    let list = e.require_type_id(self.scalars[&list], type_id, type_id, declined);
                    let [length, data, capacity] =
                        [offset::LIST_LEN, offset::LIST_DATA, offset::LIST_CAPACITY].map(|at| e.load(I64, list, at));
                    self.appended = Some([list, length, e.item_address(storage, data, length)]);
                    self.keep_below(length, capacity, declined);
                }
                VectorStep::Each(_) => {}
            }
        }
        for [a, b] in &plan.distinct {
            let are_one = self.body.e.ins().icmp(IntCC::Equal, self.scalars[a], self.scalars[b]);
            self.body.e.branch_if(are_one, declined);
        }
    }

    fn once(&mut self, inst: &Inst, declined: Block) {
        let (e, args) = (&mut *self.body.e, Vec::from_iter(inst.args.iter().map(|arg| self.scalars[arg])));
        let is_guard = inst.side_exit.is_some() || matches!(inst.op, Op::Machine(Machine::Guard(_)));
        let result = match inst.op {
            // A remedy could move the items whose address the loop has.
            Op::Machine(Machine::Require(fact)) => return e.test_fact(fact, args[0], declined),
            Op::Machine(machine) => e.machine(machine, &args, is_guard.then_some(declined)),
            Op::LoadGlobal(global) | Op::FixedGlobal(global) => Some(e.load_global(global)),
            other => unreachable!("{other:?} is not vectorised"),
        };
        self.scalars.extend(inst.result.zip(result));
    }

    /// See [`VectorStep::Below`].
    fn keep_below(&mut self, index: Value, limit: Value, declined: Block) {
        let e = &mut *self.body.e;
        let (signs, room) = (e.ins().bor(index, limit), e.ins().isub(limit, index));
        e.require(room, IntCC::SignedGreaterThanOrEqual, WIDTH, declined);
        e.require(signs, IntCC::SignedGreaterThanOrEqual, 0, declined);
        self.count = e.ins().smin(self.count, room);
    }

    /// Writes the loop, and returns how many iterations it has run.
    fn turns(&mut self, plan: &VectorLoop) -> Value {
        let e = &mut *self.body.e;
        let (turn, left, done) = (e.join(I64), e.next_block(), e.join(I64));
        let (end, zero) = (e.ins().band_imm_s(self.count, -WIDTH), e.word(0));
        let finished = e.conclude(turn, zero);
        plan.steps.iter().for_each(|step| self.step(step, finished, left));
        let e = &mut *self.body.e;
        let next = e.ins().iadd_imm_u(finished, WIDTH);
        let is_last = e.ins().icmp(IntCC::Equal, next, end);
        e.ins().brif(is_last, done, &[next.into()], turn, &[next.into()]);
        e.switch_to_block(left);
        let finished = e.conclude(done, finished);
        if let Some([list, length, _]) = self.appended {
            let length = e.ins().iadd(length, finished);
            e.store(length, list, offset::LIST_LEN);
        }
        finished
    }

    fn lanes(&mut self, value: Val) -> Vectors {
        self.vectors.get(&value).copied().unwrap_or_else(|| {
            let (e, scalar) = (&mut *self.body.e, self.scalars[&value]);
            let ty = if e.func.dfg.value_type(scalar) == F64 { F64X2 } else { I64X2 };
            [e.ins().splat(ty, scalar); UNROLL]
        })
    }

    /// The address of the items of this turn, from the operands of a load or a store.
    fn address(&mut self, storage: Storage, inst: &Inst, finished: Value) -> Value {
        let [data, index] = [1, 2].map(|at| self.scalars[&inst.args[at]]);
        let first = self.body.e.item_address(storage, data, index);
        self.body.e.item_address(storage, first, finished)
    }

    /// Writes one step of the turn that follows `finished` iterations. It branches to `left` if a lane fails a guard.
    fn step(&mut self, step: &VectorStep, finished: Value, left: Block) {
        let inst = match *step {
            VectorStep::Once(_) | VectorStep::Below { .. } => return,
            VectorStep::Rename(new, old) => return self.vectors.extend(self.vectors.get(&old).map(|&it| (new, it))),
            VectorStep::Append { storage, item, .. } => {
                let ([.., end], items) = (self.appended.expect("it has been prepared"), self.lanes(item));
                let address = self.body.e.item_address(storage, end, finished);
                return self.body.e.store_vectors(items, address);
            }
            VectorStep::Each(ref inst) => inst,
        };
        let result = match inst.op {
            Op::Machine(Machine::LoadItem(storage)) => {
                let address = self.address(storage, inst, finished);
                self.body.e.load_vectors(storage, address, left)
            }
            Op::Machine(Machine::StoreItem(storage)) => {
                let (address, items) = (self.address(storage, inst, finished), self.lanes(inst.args[3]));
                return self.body.e.store_vectors(items, address);
            }
            Op::Machine(Machine::Guard(wanted)) => {
                let masks = self.lanes(inst.args[0]);
                let failures = masks.map(|mask| if wanted { self.body.e.ins().bnot(mask) } else { mask });
                return self.body.e.branch_if_any_sign(failures, left);
            }
            _ => {
                let operands = Vec::from_iter(inst.args.iter().map(|&arg| self.lanes(arg)));
                self.body.e.on_vectors(inst, &operands, left)
            }
        };
        self.vectors.extend(inst.result.map(|value| (value, result)));
    }
}

/// Items are aligned only as single numbers are.
fn unaligned() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

fn offset_of(vector: usize) -> i32 {
    (vector * LANES) as i32 * WORD
}

impl Emitter<'_> {
    /// It branches to `left` if a list of numbers may have an integer there, which lies as a NaN.
    fn load_vectors(&mut self, storage: Storage, address: Value, left: Block) -> Vectors {
        let ty = if storage == Storage::Ints { I64X2 } else { F64X2 };
        let loaded = std::array::from_fn(|at| self.ins().load(ty, unaligned(), address, offset_of(at)));
        if storage == Storage::Numbers {
            let pairs = loaded.as_chunks::<2>().0.iter();
            let has_nan = Vec::from_iter(pairs.map(|&[a, b]| self.ins().fcmp(FloatCC::Unordered, a, b)));
            self.branch_if_any_sign(has_nan, left);
        }
        loaded
    }

    fn store_vectors(&mut self, vectors: Vectors, address: Value) {
        for (at, vector) in vectors.into_iter().enumerate() {
            self.ins().store(unaligned(), vector, address, offset_of(at));
        }
    }

    fn branch_if_any_sign(&mut self, vectors: impl IntoIterator<Item = Value>, elsewhere: Block) {
        let any = vectors.into_iter().reduce(|a, b| self.ins().bor(a, b)).expect("there are vectors");
        let signs = self.ins().vhigh_bits(I64, any);
        self.branch_if(signs, elsewhere);
    }

    /// Arithmetic or a comparison. It branches to `left` on an overflow that `inst` tests for.
    fn on_vectors(&mut self, inst: &Inst, operands: &[Vectors], left: Block) -> Vectors {
        let results = std::array::from_fn(|at| {
            let args = Vec::from_iter(operands.iter().map(|vectors| vectors[at]));
            match inst.op {
                Op::Machine(Machine::Float(op)) => self.float_op(op, &args),
                Op::Machine(Machine::Int(op)) => self.int_op(op, &args, None),
                Op::Machine(Machine::Compare(op)) => self.compare(op, args[0], args[1]),
                _ => {
                    let little = MemFlagsData::new().with_endianness(cranelift_codegen::ir::Endianness::Little);
                    let mask = self.ins().bitcast(F64X2, little, args[0]);
                    self.ins().bitselect(mask, args[1], args[2])
                }
            }
        });
        if let (Op::Machine(Machine::Int(op)), Some(_)) = (inst.op, inst.side_exit) {
            // A sum has overflowed if its sign is that of neither term. A difference is a term of its left operand.
            let [a, b, sum] = if op == IntOp::Add {
                [operands[0], operands[1], results]
            } else {
                [results, operands[1], operands[0]]
            };
            let overflows: Vectors = std::array::from_fn(|at| {
                let differences = [a[at], b[at]].map(|term| self.ins().bxor(term, sum[at]));
                self.ins().band(differences[0], differences[1])
            });
            self.branch_if_any_sign(overflows, left);
        }
        results
    }
}
