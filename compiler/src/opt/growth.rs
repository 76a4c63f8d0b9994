//! Lets `+` and `|` reuse a left operand that something still holds, but is about to let go of.
//!
//! An operand that is not needed again is simply consumed. This is for the others: one that is still in the place where
//! the result will be stored, and one that a handler would need. `Grow` borrows it, and changes it only once nothing can
//! fail, if its references are exactly that of the place and those of the function that end with the operation. Each
//! back end adds the latter as [`holders`], since only it knows which values own a reference.
//!
//! ```text
//! v2 = Binary[+] v1, a               v2 = Grow[+, deferred] v1, a
//! v3 = Binary[+] v2, b     becomes   v3 = Grow[then +, into .text] v1, b, v2, self
//! SetAttr[text] self, v3             SetAttr[text] self, v3
//! ```
//!
//! No analysis knows `Grow`, so each back end runs this once those are done. The values keep their numbers.

use catnipc_abi::growth::{Growth, Step};
use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::{self, BinaryOp};
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;
use foldhash::{HashMap, HashSet};

use crate::analysis::types::Types;
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::liveness::Liveness;
use crate::ssa::{
    Block, Const, Function, FunctionId, Inst, Machine, Op, Region, Repr, Slot, Tables, Terminator, Val, Vals,
};

/// The kinds besides strings that can grow in place. A byte array is among the others.
pub(crate) const CONTAINERS: Type =
    Type::LIST.or(Type::SET).or(Type::DICT).or(Type::BYTES).or(Type::BYTE_ARRAY).or(Type::OTHER);

const MOST_HOLDERS: usize = 6;
/// The most blocks between the first operator of a sum and its last that are searched, and the most values used there.
const MOST_BLOCKS: usize = 64;
const MOST_USED: usize = 8;

/// What a back end knows of a function.
pub(crate) struct Knowledge<'a> {
    /// The kinds that a value is expected to have.
    pub(crate) kinds: &'a dyn Fn(Val) -> Type,
    /// Whether only its loops are worth the larger code.
    pub(crate) is_cold: bool,
    /// Whether the specialiser has a quicker way for two strings whose sum goes to this attribute, or else to a variable.
    pub(crate) appends_text: &'a dyn Fn(Option<(Val, Name)>) -> bool,
}

/// Rewrites a function for the VM.
pub fn on_proved_types(func: &mut Function, id: FunctionId, tables: &Tables) {
    let (types, is_cold) = (Types::of(func, id, tables), tables.metadata.modules[func.module].function == id);
    run(func, tables, &Knowledge { kinds: &|value| types.get(value), is_cold, appends_text: &|_| false });
}

/// The holders to add to the operands of `inst`, if it is a `Grow`. `owns` tells whether a value has a reference of its
/// own, and `ending` gives those that do and that are not used again unless `inst` raises.
pub fn holders(inst: &Inst, owns: impl Fn(Val) -> bool, ending: impl FnOnce() -> Vec<Val>) -> Vals {
    let Op::Runtime(Operation::Grow, Immediate::Growth(growth)) = inst.op else { return Vals::new() };
    let (left, right) = (inst.args[0], inst.args[1]);
    if let Step::DeferUnshared(_) = growth.step {
        return [left].into_iter().filter(|&left| owns(left)).collect();
    }
    let mut ending = ending();
    ending.sort_unstable_by_key(|value| (!inst.args.contains(value), *value));
    ending.dedup();
    ending.into_iter().filter(|&value| value != right).take(MOST_HOLDERS).collect()
}

/// The place of an instruction.
type At = (Block, usize);

struct Finder<'a> {
    func: &'a Function,
    knowledge: &'a Knowledge<'a>,
    flow: Flow,
    loops: Loops,
    liveness: std::cell::OnceCell<Liveness>,
    uses: SecondaryMap<Val, u32>,
    definitions: SecondaryMap<Val, Option<At>>,
    /// Each store, with a value that it stores somewhere in the function.
    stored: HashSet<(Op, Val)>,
    may_overload: bool,
}

/// The instructions that take the place of one. A load gets its value when the edit is made.
#[derive(Default)]
struct Edit {
    load: Option<(Op, Vals)>,
    growth: Option<(Growth, Vals)>,
}

pub(crate) fn run(func: &mut Function, tables: &Tables, knowledge: &Knowledge) {
    if func.insts().all(|inst| joined_kinds(inst, knowledge) == Type::NOTHING) {
        return;
    }
    let mut edits = Finder::new(func, tables, knowledge).edits();
    for block in func.blocks.keys() {
        let mut insts = Vec::new();
        for (at, mut inst) in std::mem::take(&mut func.blocks[block].insts).into_iter().enumerate() {
            match edits.remove(&(block, at)) {
                None => {}
                Some(Edit { growth: None, .. }) => continue,
                Some(Edit { load, growth: Some((growth, mut args)) }) => {
                    if let Some((op, owner)) = load {
                        let present = func.new_value(Repr::Boxed);
                        insts.push(Inst::new(op, &owner, Some(present)));
                        args.push(present);
                    }
                    (inst.op, inst.args) = (Op::Runtime(Operation::Grow, growth.into()), args);
                }
            }
            insts.push(inst);
        }
        func.blocks[block].insts = insts;
    }
}

fn operator_of(inst: &Inst) -> Option<BinaryOp> {
    if let Op::Runtime(Operation::Binary, Immediate::Binary(op)) = inst.op { Some(op) } else { None }
}

/// The kinds that can grow in place, and that `inst` may join two of.
fn joined_kinds(inst: &Inst, knowledge: &Knowledge) -> Type {
    let growing = match operator_of(inst) {
        Some(BinaryOp::Add) => Type::STR | Type::LIST | Type::BYTES,
        Some(BinaryOp::BitOr) => Type::SET | Type::DICT,
        _ => return Type::NOTHING,
    };
    let kinds = inst.args.iter().map(|&arg| (knowledge.kinds)(arg));
    kinds.fold(growing, |common, kinds| if kinds.may_be(Type::OTHER) { common } else { common & kinds })
}

/// The load that reads what `store` writes, if that is a variable in memory.
fn load_of(store: Op) -> Option<Op> {
    match store {
        Op::StoreGlobal(global) => Some(Op::LoadGlobal(global)),
        Op::Runtime(Operation::SetCapture, capture) => Some(Op::Runtime(Operation::GetCapture, capture)),
        Op::Runtime(Operation::SetSlot, slot) => Some(Op::Runtime(Operation::GetSlot, slot)),
        Op::Machine(Machine::Store(slot @ Slot::Capture { .. })) => Some(Machine::Load(slot).into()),
        _ => None,
    }
}

fn step_of(store: Op) -> Option<Step> {
    match store {
        Op::Runtime(Operation::SetAttr, Immediate::Name(name)) => Some(Step::SetAttribute(name)),
        Op::Runtime(Operation::SetItem, _) => Some(Step::SetItem),
        _ => load_of(store).map(|_| Step::Overwrite),
    }
}

impl<'a> Finder<'a> {
    fn new(func: &'a Function, tables: &Tables, knowledge: &'a Knowledge<'a>) -> Finder<'a> {
        let (flow, mut definitions) = (Flow::of(func), SecondaryMap::new());
        for &block in &flow.order {
            for (at, inst) in func.blocks[block].insts.iter().enumerate() {
                inst.result.into_iter().for_each(|result| definitions[result] = Some((block, at)));
            }
        }
        let stores = func.insts().filter(|inst| step_of(inst.op).is_some());
        let mut methods = tables.metadata.declarations.iter().flat_map(|declaration| &declaration.methods);
        Finder {
            func,
            knowledge,
            loops: Loops::of(&flow),
            flow,
            liveness: Default::default(),
            uses: func.use_counts(),
            definitions,
            stored: stores.filter_map(|store| Some((store.op, *store.args.last()?))).collect(),
            may_overload: tables.metadata.meets_python()
                || methods.any(|method| operator::is_overload(tables.names.text(method.name))),
        }
    }

    fn inst(&self, (block, at): At) -> &'a Inst {
        &self.func.blocks[block].insts[at]
    }

    fn edits(&self) -> HashMap<At, Edit> {
        let (mut edits, mut seen) = (HashMap::default(), HashSet::default());
        for &block in self.flow.order.iter().rev() {
            if self.knowledge.is_cold && self.loops.innermost[block].is_none() {
                continue;
            }
            for last in (0..self.func.blocks[block].insts.len()).rev().map(|at| (block, at)) {
                if joined_kinds(self.inst(last), self.knowledge) != Type::NOTHING && !seen.contains(&last) {
                    let mut sum = Vec::from_iter(std::iter::successors(Some(last), |&link| self.link_before(link)));
                    sum.reverse();
                    seen.extend(sum.iter().copied());
                    self.edit(&sum, &mut edits);
                }
            }
        }
        edits
    }

    /// The `+` that gives the `+` at `link` its left operand, and serves nothing else.
    fn link_before(&self, link: At) -> Option<At> {
        let left = self.inst(link).args[0];
        let before = self.definitions[left].filter(|_| self.uses[left] == 1)?;
        let are_sums = [before, link].iter().all(|&at| operator_of(self.inst(at)) == Some(BinaryOp::Add));
        (are_sums && self.loops.innermost[before.0] == self.loops.innermost[link.0]).then_some(before)
    }

    fn edit(&self, sum: &[At], edits: &mut HashMap<At, Edit>) {
        let (first, last) = (sum[0], sum[sum.len() - 1]);
        let kinds = sum.iter().fold(Type::ANY, |kinds, &link| kinds & joined_kinds(self.inst(link), self.knowledge));
        let left = self.inst(first).args[0];
        let store = self.store_after(last).filter(|store| self.may_be_stored_by(store, left));
        let is_held = kinds != Type::NOTHING
            && self.func.as_constant(left).is_none()
            && match store {
                Some(store) => !(kinds == Type::STR && sum.len() == 1 && self.is_plain_append(last, store)),
                None => self.is_only_for_handler(left, sum),
            };
        for &link in sum {
            let inst = self.inst(link);
            let (op, item) = (operator_of(inst).expect("a link is an operator"), self.single_item(link));
            if !is_held && item.is_none() {
                continue;
            }
            let right = item.map_or(inst.args[1], |list| self.inst(list).args[0]);
            let (follows, mut load) = (is_held && link != first, None);
            let mut args = Vals::from_slice(&[if is_held { left } else { inst.args[0] }, right]);
            args.extend(follows.then_some(inst.args[0]));
            let step = match store {
                _ if !is_held => Step::Keep,
                _ if link == first && link != last => self.first_step(sum, kinds, &mut args),
                _ if link != last => Step::Defer,
                None => Step::Keep,
                Some(store) => {
                    let place = &store.args[..store.args.len() - 1];
                    load = load_of(store.op).map(|op| (op, Vals::from_slice(place)));
                    args.extend(place.iter().copied().filter(|_| load.is_none()));
                    step_of(store.op).expect("it was found as a store")
                }
            };
            let growth = Growth { op, takes_item: item.is_some(), follows, step };
            edits.insert(link, Edit { load, growth: Some((growth, args)) });
            edits.extend(item.map(|list| (list, Edit::default())));
        }
    }

    /// The instruction that makes the right operand of `link` as a list of one item, for it alone.
    fn single_item(&self, link: At) -> Option<At> {
        let right = self.inst(link).args[1];
        self.definitions[right].filter(|&list| {
            let Inst { op, args, .. } = self.inst(list);
            *op == Op::runtime(Operation::MakeList) && args.len() == 1 && self.uses[right] == 1 && list.0 == link.0
        })
    }

    /// The store of the result at `link`, if it is the very next thing to run.
    fn store_after(&self, link: At) -> Option<&'a Inst> {
        let (mut block, mut at) = (link.0, link.1 + 1);
        while at == self.func.blocks[block].insts.len() {
            let (Terminator::Jump(edge) | Terminator::Try { ok: edge, .. }) = &self.func.blocks[block].terminator
            else {
                return None;
            };
            (block, at) =
                (Some(edge.to).filter(|&to| self.flow.predecessors[to].len() == 1 && edge.args.is_empty())?, 0);
        }
        let (next, result) = (self.inst((block, at)), self.inst(link).result?);
        let (&value, place) = next.args.split_last()?;
        (step_of(next.op).is_some() && value == result && !place.contains(&result)).then_some(next)
    }

    /// Whether `value` is likely to be in the place that `store` writes.
    fn may_be_stored_by(&self, store: &Inst, value: Val) -> bool {
        let Some(definition) = self.definitions[value].map(|at| self.inst(at)) else {
            return load_of(store.op).is_some();
        };
        self.stored.contains(&(store.op, value))
            || match (definition.op, step_of(store.op)) {
                (Op::Present, _) => self.may_be_stored_by(store, definition.args[0]),
                (Op::Runtime(Operation::GetAttr, read), Some(Step::SetAttribute(name))) => read == name.into(),
                (Op::Machine(Machine::Load(Slot::Field { name, .. })), step) => step == Some(Step::SetAttribute(name)),
                (Op::Runtime(Operation::GetItem | Operation::CallMethod, _), step) => step == Some(Step::SetItem),
                (load, _) => load_of(store.op) == Some(load),
            }
    }

    fn is_plain_append(&self, link: At, store: &Inst) -> bool {
        self.handler_of(link).is_none()
            && match step_of(store.op) {
                Some(Step::Overwrite) => !matches!(store.op, Op::Runtime(..)) && (self.knowledge.appends_text)(None),
                Some(Step::SetAttribute(name)) => (self.knowledge.appends_text)(Some((store.args[0], name))),
                _ => false,
            }
    }

    fn handler_of(&self, (block, at): At) -> Option<&'a Terminator> {
        let data = &self.func.blocks[block];
        Some(&data.terminator).filter(|it| matches!(it, Terminator::Try { .. }) && at + 1 == data.insts.len())
    }

    /// Whether the last operator of `sum` has a handler that needs `value`, and nothing after that operator does.
    fn is_only_for_handler(&self, value: Val, sum: &[At]) -> bool {
        let Some(Terminator::Try { ok, raised }) = self.handler_of(sum[sum.len() - 1]) else { return false };
        let liveness = self.liveness.get_or_init(|| Liveness::of(self.func, &self.flow));
        let needs = |edge| liveness.along(self.func, edge).any(|live| live == value);
        needs(raised) && !needs(ok)
    }

    /// The step of the first operator of `sum`, whose operands it adds. A list must not change before the last one.
    fn first_step(&self, sum: &[At], kinds: Type, args: &mut Vals) -> Step {
        let used = match kinds.may_be(Type::LIST).then(|| self.between(sum)).flatten() {
            Some((false, _)) => return Step::Defer,
            Some((true, used)) if used.len() <= MOST_USED => used,
            // The left operand itself keeps every list from being deferred.
            _ => vec![args[0]],
        };
        args.extend(used.iter().copied());
        Step::DeferUnshared(used.len() as u32)
    }

    /// Whether the code between the operators of `sum` may change a list, and the earlier values that it uses.
    fn between(&self, sum: &[At]) -> Option<(bool, Vec<Val>)> {
        let (first, last) = (sum[0], sum[sum.len() - 1]);
        let (mut may_write, mut used, mut defined) = (false, Vec::new(), HashSet::default());
        let (mut pending, mut seen) = (vec![(last.0, last.1)], HashSet::default());
        while let Some((block, end)) = pending.pop() {
            let data = &self.func.blocks[block];
            for at in if block == first.0 { first.1 + 1 } else { 0 }..end {
                let inst = &data.insts[at];
                defined.extend(inst.result);
                if !sum.contains(&(block, at)) {
                    may_write |= self.may_change_list(inst);
                    used.extend(&inst.args);
                }
            }
            if block == first.0 {
                continue;
            }
            defined.extend(&data.params);
            for &earlier in &self.flow.predecessors[block] {
                let edges = self.func.blocks[earlier].terminator.edges();
                used.extend(edges.filter(|edge| edge.to == block).flat_map(|edge| &edge.args));
                if seen.insert(earlier) {
                    pending.push((earlier, self.func.blocks[earlier].insts.len()));
                }
            }
            if seen.len() > MOST_BLOCKS {
                return None;
            }
        }
        let is_earlier_object = |value: &Val| {
            !defined.contains(value) && self.func.as_constant(*value).is_none() && self.func.repr(*value) == Repr::Boxed
        };
        used.retain(is_earlier_object);
        used.sort_unstable();
        used.dedup();
        Some((may_write, used))
    }

    fn may_change_list(&self, inst: &Inst) -> bool {
        use Operation as O;
        match inst.op {
            Op::Runtime(O::Binary, Immediate::Binary(BinaryOp::Add | BinaryOp::Mul)) | Op::Runtime(O::Unary, _) => {
                self.may_overload
            }
            // An object of the library may run a function that its other operand holds, as a view's `|` runs a lazy `map`.
            Op::Runtime(O::Binary, _) => {
                let is_number = |&arg: &Val| self.func.as_constant(arg).is_some_and(|it| !matches!(it, Const::Heap(_)));
                self.may_overload || !inst.args.iter().any(is_number)
            }
            op => op.effects().writes.overlaps(Region::Lists),
        }
    }
}
