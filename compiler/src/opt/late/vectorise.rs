//! Runs several iterations of a counted loop over unboxed lists at once, before the loop itself runs the rest.
//!
//! The loop must have one path round it, carry nothing but its counter, and test nothing after its first store. So each
//! lane does just what its iteration would, and the results are the same to the bit. Whatever would leave the loop, be it
//! its end or a guard, only hands over to the loop itself.
//!
//! ```text
//! i = 0; while i < n { a[i] = a[i] + b[i]; i = i + 1 }   becomes   i = VectorLoop 0, n, a, b; while i < n { ... }
//! ```

use catnipc_abi::operator::CompareOp;
use cranelift_entity::SecondaryMap;
use foldhash::HashMap;

use crate::opt::Context;
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{
    Block, Const, Edge, Fact, FloatOp, Function, Inst, IntOp, Machine, Op, Repr, Slot, Storage, Terminator, Val,
    VectorLoop, VectorStep,
};

/// The largest loop, in instructions, that is vectorised.
const LARGEST_LOOP: usize = 200;

pub fn run(func: &mut Function, _: &mut Context) -> usize {
    let flow = Flow::of(func);
    let (loops, defining_blocks) = (Loops::of(&flow), func.defining_blocks());
    let innermost = (0..loops.all.len()).filter(|&index| loops.all[index].is_innermost);
    innermost.filter_map(|index| vectorise(func, &flow, &loops, index, &defining_blocks)).count()
}

fn vectorise(
    func: &mut Function,
    flow: &Flow,
    loops: &Loops,
    index: usize,
    defining_blocks: &SecondaryMap<Val, Option<Block>>,
) -> Option<()> {
    let (header, is_within) = (loops.all[index].header, |block: Block| loops.contains(index, block));
    // The baseline version comes back for only the rest of one run of the loop.
    let resumes = |inst: &Inst| matches!(inst.op, Op::Machine(Machine::TakeFrameState { .. }));
    let is_entry = |&&from: &&Block| !is_within(from) && !func.blocks[from].insts.iter().any(resumes);
    let before = *flow.predecessors[header].iter().find(is_entry)?;
    let mut entry = func.blocks[before].terminator.edges().find(|edge| edge.to == header)?.clone();
    let (path, back_edge) = only_path(func, header, is_within)?;
    let params = func.blocks[header].params.clone();
    let [place] = Vec::from_iter((0..params.len()).filter(|&at| params[at] != back_edge.args[at]))[..] else {
        return None;
    };
    let (counter, one) = (params[place], func.constant(Const::Int(1)));
    let counts = |inst: &Inst| inst.op == Machine::Int(IntOp::Add).into() && inst.args[..] == [counter, one];
    path.iter().find(|inst| inst.result == Some(back_edge.args[place])).filter(|inst| counts(inst))?;

    let plan = Planner::new(func, counter).plan(path)?;
    let is_input = |value: Val| defining_blocks[value].is_none_or(|it| !is_within(it)) || params.contains(&value);
    let mut inputs = Vec::from_iter(plan.steps.iter().flat_map(operands).filter(|&it| is_input(it) && it != counter));
    inputs.sort();
    inputs.dedup();
    let on_entry = |value: &Val| params.iter().position(|param| param == value).map_or(*value, |at| entry.args[at]);
    let args = Vec::from_iter([counter].iter().chain(&inputs).map(on_entry));

    let (between, reached) = (func.new_block(), func.new_value(Repr::Int));
    let op = Machine::VectorLoop(func.vector_loops.len() as u32);
    func.vector_loops.push(VectorLoop { inputs, ..plan });
    entry.args[place] = reached;
    func.blocks[between].insts.push(Inst::new(op.into(), &args, Some(reached)));
    func.blocks[between].terminator = Terminator::Jump(entry);
    *func.blocks[before].terminator.edges_mut().find(|edge| edge.to == header)? = between.into();
    Some(())
}

/// The instructions on the only path round a loop, with a guard for each way out of it, and the edge that ends the path.
fn only_path(func: &Function, header: Block, is_within: impl Fn(Block) -> bool) -> Option<(Vec<Inst>, Edge)> {
    let (mut path, mut block) = (Vec::new(), header);
    loop {
        let data = &func.blocks[block];
        (path.len() + data.insts.len() <= LARGEST_LOOP).then(|| path.extend(data.insts.iter().cloned()))?;
        let edge = match &data.terminator {
            Terminator::Jump(edge) => edge,
            Terminator::Branch { condition, then, otherwise } if is_within(then.to) != is_within(otherwise.to) => {
                path.push(Inst::new(Machine::Guard(is_within(then.to)).into(), &[*condition], None));
                if is_within(then.to) { then } else { otherwise }
            }
            _ => return None,
        };
        if edge.to == header {
            return Some((path, edge.clone()));
        }
        block = edge.args.is_empty().then_some(edge.to)?;
    }
}

fn operands(step: &VectorStep) -> Vec<Val> {
    match *step {
        VectorStep::Once(ref inst) | VectorStep::Each(ref inst) => inst.args.to_vec(),
        VectorStep::Below { index, limit } => vec![index, limit],
        VectorStep::Rename(_, value) => vec![value],
        VectorStep::Append { list, item, .. } => vec![list, item],
    }
}

/// How a value differs from one iteration to the next.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// It is the same in each.
    Uniform,
    /// It is an integer that rises by one.
    Index,
    /// It is any float, boxed or not.
    Floats,
    Ints,
    /// It is any bool.
    Mask,
    /// It is false in each, because the lanes hold no integers.
    False,
    /// It tells whether the first value, an index, is below the second; or else the opposite.
    IsBelow(Val, Val, bool),
}

/// A load or a store of an unboxed item.
struct Access {
    storage: Storage,
    data: Val,
    index: Val,
    stores: bool,
}

struct Planner<'a> {
    func: &'a Function,
    plan: VectorLoop,
    /// The values that are not uniform.
    shapes: HashMap<Val, Shape>,
    accesses: Vec<Access>,
    /// The lists whose lengths or items are read.
    lists: Vec<Val>,
    appended: Option<Val>,
}

impl<'a> Planner<'a> {
    fn new(func: &'a Function, counter: Val) -> Planner<'a> {
        let plan = VectorLoop { counter, inputs: Vec::new(), steps: Vec::new(), distinct: Vec::new() };
        let shapes = HashMap::from_iter([(counter, Shape::Index)]);
        Planner { func, plan, shapes, accesses: Vec::new(), lists: Vec::new(), appended: None }
    }

    fn plan(mut self, path: Vec<Inst>) -> Option<VectorLoop> {
        path.into_iter().try_for_each(|inst| self.inst(inst))?;
        let is_bounded = self.plan.steps.iter().any(|step| matches!(step, VectorStep::Below { .. }));
        (is_bounded && self.has_stored()).then_some(())?;
        for store in self.accesses.iter().filter(|access| access.stores) {
            let may_overlap = |it: &&Access| it.storage.region() == store.storage.region() && it.index != store.index;
            self.plan.distinct.extend(self.accesses.iter().filter(may_overlap).map(|it| [store.data, it.data]));
        }
        self.plan.distinct.extend(self.appended.iter().flat_map(|&own| self.lists.iter().map(move |&it| [own, it])));
        self.plan.distinct.sort();
        self.plan.distinct.dedup();
        self.plan.distinct.iter().all(|[a, b]| a != b).then_some(self.plan)
    }

    fn shape(&self, value: Val) -> Shape {
        self.shapes.get(&value).copied().unwrap_or(Shape::Uniform)
    }

    fn has_stored(&self) -> bool {
        self.appended.is_some() || self.accesses.iter().any(|access| access.stores)
    }

    /// Whether each of `values` is a vector of this shape, or a uniform number that can be made one.
    fn are_lanes(&self, values: &[Val], lanes: Shape) -> bool {
        let repr = if lanes == Shape::Floats { Repr::Float } else { Repr::Int };
        values
            .iter()
            .all(|&it| self.shape(it) == lanes || self.shape(it) == Shape::Uniform && self.func.repr(it) == repr)
    }

    fn add(&mut self, step: Option<VectorStep>, result: Option<Val>, shape: Shape) -> Option<()> {
        self.plan.steps.extend(step);
        self.shapes.extend(result.map(|result| (result, shape)));
        Some(())
    }

    fn inst(&mut self, inst: Inst) -> Option<()> {
        use Machine as M;
        use Shape::{False, Floats, Index, Ints, Mask, Uniform};
        let (args, result) = (&inst.args[..], inst.result);
        let shapes = Vec::from_iter(args.iter().map(|&arg| self.shape(arg)));
        let (once, each) = (Some(VectorStep::Once(inst.clone())), Some(VectorStep::Each(inst.clone())));
        let same_as = |value| result.map(|result| VectorStep::Rename(result, value));
        let machine = match inst.op {
            Op::Machine(machine) => machine,
            Op::FixedGlobal(_) | Op::LoadGlobal(_) => return self.add(once, result, Uniform),
            Op::Box if self.are_lanes(args, Floats) => return self.add(same_as(args[0]), result, Floats),
            _ => return None,
        };
        if let M::LoadItem(storage) | M::StoreItem(storage) = machine
            && storage != Storage::Boxed
        {
            self.accesses.push(Access { storage, data: args[1], index: args[2], stores: result.is_none() });
        }
        if matches!(machine, M::Load(Slot::ListLength) | M::LoadItem(_) | M::StoreItem(_)) {
            self.lists.push(args[0]);
        }
        let may_leave = !self.has_stored();
        match (machine, &shapes[..]) {
            (M::DeoptPoint(_) | M::CheckInterrupt, _) => Some(()),
            _ if runs_once(machine) && shapes.iter().all(|&it| it == Uniform) => self.add(once, result, Uniform),

            (M::Int(IntOp::Add), [Index, Uniform] | [Uniform, Index]) | (M::Int(IntOp::Sub), [Index, Uniform]) => {
                self.add(once, result, Index)
            }
            (M::CheckBelow | M::CheckIndex, [Index, Uniform]) => {
                self.plan.steps.push(VectorStep::Below { index: args[0], limit: args[1] });
                self.add(same_as(args[0]), result, Index)
            }
            (M::Compare(op @ (CompareOp::Lt | CompareOp::Ge)), [Index, Uniform]) => {
                self.add(None, result, Shape::IsBelow(args[0], args[1], op == CompareOp::Lt))
            }
            (M::Guard(wanted), &[Shape::IsBelow(index, limit, if_true)]) if wanted == if_true => {
                self.add(Some(VectorStep::Below { index, limit }), None, Uniform)
            }

            (M::LoadItem(storage), [Uniform, Uniform, Index]) if may_leave || storage != Storage::Numbers => {
                self.add(each, result, lanes_of(storage)?)
            }
            (M::StoreItem(storage), [Uniform, Uniform, Index, _]) if self.are_lanes(&args[3..], lanes_of(storage)?) => {
                self.add(each, None, Uniform)
            }
            (M::Append(storage), [Uniform, _]) if self.are_lanes(&args[1..], lanes_of(storage)?) => {
                self.appended.replace(args[0]).is_none().then_some(())?;
                self.add(Some(VectorStep::Append { storage, list: args[0], item: args[1] }), None, Uniform)
            }

            (M::NumberToFloat | M::Unbox(Repr::Float) | M::Require(Fact::SmallNumber), [Floats])
            | (M::BoxMixed, [Floats, False]) => self.add(same_as(args[0]), result, Floats),
            (M::IsSmallInt, [Floats]) | (M::Both, [False, _] | [_, False]) => self.add(None, result, False),
            (M::Mixed(op), [_, _, False]) if self.are_lanes(&args[..2], Floats) => {
                self.add(Some(VectorStep::Each(Inst::new(M::Float(op).into(), &args[..2], result))), result, Floats)
            }

            (M::Float(FloatOp::Floor | FloatOp::Ceil | FloatOp::Copy), _) => None,
            (M::Float(_), _) if self.are_lanes(args, Floats) => self.add(each, result, Floats),
            (M::Compare(_), _) if self.are_lanes(args, Floats) => self.add(each, result, Mask),
            (M::Select(Repr::Float), [Mask, _, _]) if self.are_lanes(&args[1..], Floats) => {
                self.add(each, result, Floats)
            }
            (M::Guard(_), [Mask]) if may_leave => self.add(each, None, Uniform),
            (M::Int(IntOp::Add | IntOp::Sub | IntOp::And | IntOp::Or | IntOp::Xor), _)
                if self.are_lanes(args, Ints) && (may_leave || inst.side_exit.is_none()) =>
            {
                self.add(each, result, Ints)
            }
            _ => None,
        }
    }
}

fn lanes_of(storage: Storage) -> Option<Shape> {
    match storage {
        Storage::Floats | Storage::Numbers => Some(Shape::Floats),
        Storage::Ints => Some(Shape::Ints),
        Storage::Bools | Storage::Boxed => None,
    }
}

/// Whether an operation on uniform values changes nothing, and allocates nothing.
fn runs_once(machine: Machine) -> bool {
    use Machine as M;
    match machine {
        M::Require(fact) => !matches!(fact, Fact::ListOfTypeId(_)),
        M::Int(_) | M::Float(_) | M::Compare(_) | M::IntToFloat | M::Both | M::Guard(_) => true,
        M::Unbox(_) | M::NumberToFloat | M::IsSmallInt | M::CheckIndex | M::CheckBelow => true,
        M::Load(_) | M::LoadItem(_) | M::LoadTupleItem => true,
        _ => false,
    }
}
