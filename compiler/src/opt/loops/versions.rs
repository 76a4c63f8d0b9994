//! Loop versioning: where the storage of a list cannot be predicted, it is tested once before the loop that uses its
//! items, and a copy of the loop runs that is made for floats, integers, both, or boxed objects. A matrix is
//! judged by its first row.
//!
//! The original stays for every other case. The copy still guards the storage, in case the loop changes it.
//!
//! ```text
//! for x in xs { total = total + x }   becomes   if xs holds floats { <a loop on floats> } else { <the loop> }
//! ```

use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Facts;
use crate::analysis::speculate::{SpeculatedTypes, Speculation};
use crate::opt::each_function;
use crate::ssa::duplication::Duplication;
use crate::ssa::flow::{Flow, Loop, Loops};
use crate::ssa::{Block, Edge, Function, Inst, Machine, Op, Program, Repr, Terminator, Val, Vals};

/// The largest loop, in instructions, that is copied.
const LARGEST_LOOP: usize = 100;
/// How many instructions the copies may add to one function.
const BUDGET: usize = 600;
/// Repairing SSA form takes more than linear time, and a much larger function would not be specialised.
pub(super) const LARGEST_FUNCTION: usize = 2500;

const VERSIONS: [(Type, TypeId); 3] = [
    (Type::FLOAT, TypeId::LIST_FLOAT),
    (Type::INT, TypeId::LIST_INT),
    (Type::INT.or(Type::FLOAT), TypeId::LIST_NUMBER),
];

pub fn run(program: &mut Program, facts: &Facts, speculation: &Speculation) -> usize {
    let live = CallGraph::of(program).live.into_iter().filter(|&id| speculation.is_reached(id));
    live.map(|id| {
        each_function::apply(program, facts, id, 2, |func, _| rewrite(func, speculation, speculation.of_function(id)))
    })
    .sum()
}

/// A value that a loop does not change.
#[derive(Clone, Copy, PartialEq)]
enum Invariant {
    Value(Val),
    /// An instruction within the loop, which takes no operands.
    Global(Op),
}

struct Tested {
    list: Invariant,
    /// The values that stand for it within the loop.
    values: Vec<Val>,
    holds: Holds,
}

/// What a loop takes the items of a list for.
#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Numbers,
    /// Lists of numbers.
    Rows,
    Objects,
}

struct Plan {
    lists: Vec<Tested>,
    /// The kinds of item that all the lists of numbers may hold.
    items: Type,
}

impl Plan {
    /// The storage of the lists of numbers in each version.
    fn versions(&self) -> Vec<TypeId> {
        if self.lists.iter().all(|list| list.holds == Holds::Objects) {
            return vec![TypeId::LIST_ANY];
        }
        VERSIONS.into_iter().filter(|&(kinds, _)| kinds.is(self.items)).map(|(_, storage)| storage).collect()
    }
}

fn rewrite(func: &mut Function, speculation: &Speculation, types: &SpeculatedTypes) -> usize {
    let flow = Flow::of(func);
    let loops = Loops::of(&flow);
    if loops.all.is_empty() || func.size() > LARGEST_FUNCTION {
        return 0;
    }
    let planner = Planner {
        func,
        loops: &loops,
        speculation,
        types,
        definitions: func.definitions(),
        homes: func.defining_blocks(),
    };
    let plans = Vec::from_iter((0..loops.all.len()).filter_map(|index| Some((index, planner.plan(index)?))));
    let (mut duplication, mut budget, mut count) = (Duplication::default(), BUDGET, 0);
    // Every entry is in place before any copy, since one loop may lead straight into the next.
    let entries = Vec::from_iter(plans.iter().map(|&(index, _)| add_entry(func, &flow, &loops, index)));
    for ((index, plan), mut entry) in plans.into_iter().zip(entries) {
        for storage in plan.versions() {
            if let Some(left) = budget.checked_sub(size(func, &loops.all[index])) {
                entry = add_version(func, &mut duplication, &loops.all[index], &plan, storage, entry);
                (budget, count) = (left, count + 1);
            }
        }
    }
    if count > 0 {
        duplication.repair(func);
    }
    count
}

fn size(func: &Function, found: &Loop) -> usize {
    found.blocks.iter().map(|&block| func.blocks[block].insts.len()).sum()
}

/// Whether a loop is a small innermost one, of which there may be two.
pub(super) fn is_copyable(func: &Function, found: &Loop) -> bool {
    let insts = || found.blocks.iter().flat_map(|&block| &func.blocks[block].insts);
    // An item is loaded where it is found present, which must be within the copy.
    let is_loaded = |item| insts().any(|inst| inst.op == Op::Present && inst.args[0] == item);
    let may_repeat = |inst: &Inst| match inst.op {
        Op::Runtime(Operation::Declare, _) => false,
        op => !op.is_loop_item() || inst.result.is_some_and(is_loaded),
    };
    found.is_innermost && size(func, found) <= LARGEST_LOOP && insts().all(may_repeat)
}

struct Planner<'a> {
    func: &'a Function,
    loops: &'a Loops,
    speculation: &'a Speculation,
    types: &'a SpeculatedTypes,
    definitions: SecondaryMap<Val, Option<&'a Inst>>,
    homes: SecondaryMap<Val, Option<Block>>,
}

impl Planner<'_> {
    fn plan(&self, index: usize) -> Option<Plan> {
        let found = Some(&self.loops.all[index]).filter(|found| is_copyable(self.func, found))?;
        let insts = || found.blocks.iter().flat_map(|&block| &self.func.blocks[block].insts);
        let mut plan = Plan { lists: Vec::new(), items: Type::INT | Type::FLOAT };
        let invariant = |list: Val| {
            let is_inside = self.homes[list].is_some_and(|it| self.loops.contains(index, it));
            match self.definitions[list].map(|inst| inst.op) {
                Some(global @ Op::FixedGlobal(_)) if is_inside => Some(Invariant::Global(global)),
                _ => (!is_inside).then_some(Invariant::Value(list)),
            }
        };
        let numbers = insts().flat_map(|inst| self.calculated_operands(inst)).map(|item| (item, Holds::Numbers));
        let objects = insts().filter_map(object_of).map(|item| (item, Holds::Objects));
        for (item, holds) in numbers.chain(objects) {
            let Some(list) = self.list_of(item) else { continue };
            let speculated = &self.types[list];
            let items =
                if speculated.hides_objects() { Type::ANY } else { self.speculation.all_items(speculated).kinds };
            let is_open = self.speculation.storage(speculated).is_none()
                || holds == Holds::Objects && speculated.kinds.may_be(Type::KEYED | Type::STR);
            let wanted = if holds == Holds::Numbers { plan.items } else { Type::ANY - Type::NUMBER };
            let (list, holds) = match self.list_of(list) {
                Some(matrix) if holds == Holds::Numbers && invariant(list).is_none() => (matrix, Holds::Rows),
                _ => (list, holds),
            };
            if let Some(invariant) =
                invariant(list).filter(|_| speculated.kinds.may_be(Type::LIST) && items.may_be(wanted) && is_open)
            {
                if holds != Holds::Objects {
                    plan.items = plan.items & items;
                }
                match plan.lists.iter_mut().find(|known| known.list == invariant) {
                    Some(known) => known.values.push(list),
                    None => plan.lists.push(Tested { list: invariant, values: vec![list], holds }),
                }
            }
        }
        (!plan.lists.is_empty()).then_some(plan)
    }

    /// The operands of `inst` that may be numbers, if it calculates with them.
    fn calculated_operands<'i>(&self, inst: &'i Inst) -> impl Iterator<Item = Val> + 'i {
        let calculates = match inst.op {
            Op::Runtime(Operation::Compare, Immediate::Compare(op)) => op <= CompareOp::Ge,
            op => matches!(op, Op::Runtime(Operation::Binary | Operation::Unary, _)),
        };
        let on_numbers = inst.args.iter().all(|&arg| self.types[arg].kinds.may_be(Type::NUMBER));
        inst.args.iter().copied().filter(move |_| calculates && on_numbers)
    }

    /// The container from which `item` is read by position.
    fn list_of(&self, item: Val) -> Option<Val> {
        let inst = self.definitions[item]?;
        match inst.op {
            Op::Present => self.list_of(inst.args[0]),
            Op::Runtime(Operation::LoopItem, _) => Some(inst.args[0]),
            Op::Runtime(Operation::GetItem, _) => {
                Some(inst.args[0]).filter(|_| self.types[inst.args[1]].kinds.may_be(Type::INT))
            }
            _ => None,
        }
    }
}

/// The object whose field, item or method `inst` uses.
fn object_of(inst: &Inst) -> Option<Val> {
    use Operation::{CallMethod, GetAttr, GetItem, SetAttr, SetItem};
    matches!(inst.op, Op::Runtime(GetAttr | SetAttr | GetItem | SetItem | CallMethod, _)).then(|| inst.args[0])
}

/// Makes the one block through which control enters a loop.
pub(super) fn add_entry(func: &mut Function, flow: &Flow, loops: &Loops, index: usize) -> Block {
    let (header, entry) = (loops.all[index].header, func.new_block());
    let args = func.blocks[header].params.clone().into_iter().map(|it| func.add_param(entry, func.repr(it))).collect();
    func.blocks[entry].terminator = Terminator::Jump(Edge { to: header, args });
    for &from in flow.predecessors[header].iter().filter(|&&from| !loops.contains(index, from)) {
        func.blocks[from].terminator.edges_mut().filter(|edge| edge.to == header).for_each(|edge| edge.to = entry);
    }
    entry
}

/// Adds the tests for one storage to `entry`, and the copy that they lead to. Returns the block that now enters the
/// original loop.
fn add_version(
    func: &mut Function,
    duplication: &mut Duplication,
    found: &Loop,
    plan: &Plan,
    numbers: TypeId,
    entry: Block,
) -> Block {
    let (original, mut current) = (func.new_block(), entry);
    func.blocks[original].terminator = std::mem::take(&mut func.blocks[entry].terminator);
    let mut substitutes = Vec::new();
    for Tested { list: invariant, values, holds } in &plan.lists {
        let list = match *invariant {
            Invariant::Value(list) => list,
            Invariant::Global(op) => push(func, current, op, &[], Repr::Boxed),
        };
        let storage = if *holds == Holds::Numbers { numbers } else { TypeId::LIST_ANY };
        let (test, narrowing) = match holds {
            Holds::Rows => (Op::Runtime(Operation::StartsWithRow, numbers.into()), Machine::ExpectRows(numbers)),
            _ => (Op::HasTypeId(storage), Machine::Narrow(storage)),
        };
        let (condition, passed) = (push(func, current, test, &[list], Repr::Bool), func.new_block());
        func.blocks[current].terminator =
            Terminator::Branch { condition, then: passed.into(), otherwise: original.into() };
        current = passed;
        let narrowed = push(func, current, narrowing.into(), &[list], Repr::Boxed);
        let same_global = |inst: &&Inst| Invariant::Global(inst.op) == *invariant;
        let loads = found.blocks.iter().flat_map(|&block| &func.blocks[block].insts).filter(same_global);
        substitutes
            .extend(values.iter().copied().chain(loads.filter_map(|inst| inst.result)).map(|value| (value, narrowed)));
    }
    let args: Vals = func.blocks[original].terminator.uses().collect();
    func.blocks[current].terminator =
        Terminator::Jump(Edge { to: duplication.copy(func, &found.blocks, &substitutes), args });
    original
}

fn push(func: &mut Function, block: Block, op: Op, args: &[Val], repr: Repr) -> Val {
    let result = func.new_value(repr);
    func.blocks[block].insts.push(Inst::new(op, args, Some(result)));
    result
}
