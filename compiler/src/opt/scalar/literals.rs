//! Does not make a list, a tuple, a dict or a range that is written out only to be read.
//!
//! ```text
//! min([a, b, c])                   becomes   min(min(a, b), c)
//! {"x": a, "y": b}["y"]            becomes   b
//! for dx, dy in [tuple(0, 1), …]   becomes   a loop that picks dx and dy by its iteration
//! ```

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::metadata::Constant;
use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_runtime::operations::Operation as O;
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::opt::Context;
use crate::ssa::{Block, Const, Editor, Function, Inst, Machine, Op, Repr, Rewriter, Tables, Val, Vals};

/// A literal with more items than this stays, since each item takes code of its own.
const MOST_ITEMS: usize = 12;
const CALL: Op = Op::Runtime(O::Call, Immediate::Shape(CallShapeId::POSITIONAL));

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let plan = Uses::of(func, context.tables).plan();
    Editor::rewrite(func, &mut Expander { tables: context.tables, plan, picked: SecondaryMap::new() })
}

#[derive(Default)]
struct Plan {
    /// The lists and dicts that are only read.
    unchanged: EntitySet<Val>,
    /// The sources of the loops that pick their items.
    sources: EntitySet<Val>,
    /// The items of such a loop that are only unpacked.
    unpacked: EntitySet<Val>,
    /// The ranges that are only searched by `in`.
    searched: EntitySet<Val>,
}

struct Uses<'a> {
    func: &'a Function,
    tables: &'a Tables,
    counts: SecondaryMap<Val, u32>,
    users: SecondaryMap<Val, Vec<&'a Inst>>,
    definitions: SecondaryMap<Val, Option<&'a Inst>>,
    homes: SecondaryMap<Val, Option<Block>>,
}

fn is_sequence(op: Op) -> bool {
    matches!(op, Op::Runtime(O::MakeList | O::MakeTuple, _))
}

/// The place among `count` items that a constant index names.
fn position(func: &Function, tables: &Tables, index: Val, count: usize) -> Option<usize> {
    catnipc_runtime::protocol::index::within(tables.scalar(func.as_constant(index)?)?.as_int()?, count)
}

/// The place of a constant key among those of a record's template.
fn key_position(func: &Function, tables: &Tables, template: Val, key: Val) -> Option<usize> {
    let Constant::Record(keys) = tables.heap_constant(func.as_constant(template)?)? else { return None };
    let key = tables.text(func.as_constant(key)?)?;
    keys.iter().position(|own| own == key)
}

impl<'a> Uses<'a> {
    fn of(func: &'a Function, tables: &'a Tables) -> Uses<'a> {
        let mut users = SecondaryMap::<Val, Vec<&Inst>>::new();
        func.insts().for_each(|inst| inst.args.iter().for_each(|&arg| users[arg].push(inst)));
        Uses {
            func,
            tables,
            counts: func.use_counts(),
            users,
            definitions: func.definitions(),
            homes: func.defining_blocks(),
        }
    }

    fn all(&self, value: Option<Val>, test: impl Fn(&Inst) -> bool) -> bool {
        value.is_some_and(|value| {
            self.users[value].len() == self.counts[value] as usize && self.users[value].iter().all(|user| test(user))
        })
    }

    /// Whether `user` does the same with a tuple as with the list that `made` makes.
    fn only_reads(&self, user: &Inst, made: &Inst) -> bool {
        let intrinsic = |callee| self.func.as_constant(callee).and_then(|callee| self.tables.intrinsic(callee));
        match (user.op, &user.args[..]) {
            (Op::Runtime(O::LoopSource, _), _) => self.all(user.result, |it| it.op == Op::runtime(O::LoopItem)),
            (Op::Runtime(O::GetItem, _), &[_, index]) => {
                position(self.func, self.tables, index, made.args.len()).is_some()
            }
            (Op::Runtime(O::Compare, Immediate::Compare(CompareOp::In | CompareOp::NotIn)), &[item, _]) => {
                Some(item) != made.result
            }
            (CALL, &[callee, _]) => {
                matches!(intrinsic(callee), Some(Intrinsic::Len | Intrinsic::Min | Intrinsic::Max | Intrinsic::Sum))
            }
            _ => false,
        }
    }

    fn is_searched_range(&self, made: &Inst) -> bool {
        let is_search = |user: &Inst| {
            matches!(user.op, Op::Runtime(O::Compare, Immediate::Compare(CompareOp::In | CompareOp::NotIn)))
                && Some(user.args[0]) != made.result
        };
        made.op == CALL
            && matches!(made.args.len(), 2 | 3)
            && self.func.as_constant(made.args[0]).and_then(|it| self.tables.intrinsic(it)) == Some(Intrinsic::Range)
            && self.all(made.result, is_search)
    }

    fn plan(&self) -> Plan {
        let mut plan = Plan::default();
        for (made, value) in self.func.insts().filter_map(|inst| Some((inst, inst.result?))) {
            if self.is_searched_range(made) {
                plan.searched.insert(value);
            }
            let has_key = |user: &Inst| {
                user.op == Op::runtime(O::GetItem)
                    && key_position(self.func, self.tables, made.args[0], user.args[1]).is_some()
            };
            let is_unchanged = match made.op {
                Op::Runtime(O::MakeList, _) => {
                    made.args.len() <= MOST_ITEMS && self.all(made.result, |user| self.only_reads(user, made))
                }
                Op::Runtime(O::MakeRecord, _) => self.all(made.result, has_key),
                _ => false,
            };
            let is_fixed = is_unchanged && is_sequence(made.op) || made.op == Op::runtime(O::MakeTuple);
            let sources = self.users[value].iter().filter(|user| user.op == Op::runtime(O::LoopSource));
            if is_fixed && (1..=MOST_ITEMS).contains(&made.args.len()) {
                sources.clone().for_each(|source| self.plan_loop(made, source, &mut plan));
            }
            // Any other loop reads a list faster than a tuple.
            if is_unchanged && sources.flat_map(|source| source.result).all(|source| plan.sources.contains(source)) {
                plan.unchanged.insert(value);
            }
        }
        plan
    }

    fn plan_loop(&self, literal: &Inst, source: &Inst, plan: &mut Plan) {
        let is_step = |user: &Inst| match user.op {
            Op::Runtime(O::Same, _) => self.func.as_constant(user.args[1]) == Some(Const::UNSET),
            op => op == Op::Present,
        };
        let is_item = |user: &Inst| user.op == Op::runtime(O::LoopItem) && self.all(user.result, is_step);
        let Some(source) = source.result.filter(|&it| self.all(Some(it), is_item)) else { return };
        // A literal that is made for the loop costs more than picking does.
        if self.homes[source] == literal.result.and_then(|it| self.homes[it]) {
            plan.sources.insert(source);
        }
        // Nothing else can have changed a row that is used once, in a literal that is.
        let is_private = |value: Val| self.counts[value] == 1;
        let width = |&row: &Val| {
            self.definitions[row].filter(|it| is_sequence(it.op) && is_private(row)).map(|it| it.args.len())
        };
        let Some(count) = literal.args.iter().map(width).reduce(|a, b| a.filter(|_| a == b)).flatten() else { return };
        let items = self.users[source].iter().flat_map(|item| item.result).flat_map(|item| &self.users[item]);
        let presents = Vec::from_iter(items.filter(|user| user.op == Op::Present).flat_map(|user| user.result));
        let unpacks = |user: &Inst| user.op == Op::Runtime(O::Unpack, Immediate::Number(count as u32));
        if literal.result.is_some_and(is_private) && presents.iter().all(|&present| self.all(Some(present), unpacks)) {
            plan.sources.insert(source);
            plan.unpacked.extend(presents);
        }
    }
}

struct Expander<'a> {
    tables: &'a mut Tables,
    plan: Plan,
    /// For what stands in for the item of a loop that picks: the items, and the iteration.
    picked: SecondaryMap<Val, Option<(Vals, Val)>>,
}

impl Rewriter for Expander<'_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let result = inst.result?;
        if inst.op == Op::runtime(O::MakeList) && self.plan.unchanged.contains(result) {
            return Some(editor.emit(Op::runtime(O::MakeTuple), &inst.args));
        }
        match (inst.op, &inst.args[..]) {
            (Op::Runtime(O::LoopSource, _), &[literal]) if self.plan.sources.contains(result) => {
                let items = Vals::from(editor.definition(literal)?.1);
                let source = editor.emit(Op::runtime(O::MakeTuple), &items);
                self.plan.sources.insert(source);
                Some(source)
            }
            (Op::Runtime(O::LoopItem, _), &[source, iteration]) if self.plan.sources.contains(source) => {
                let (items, stand_in) = (items_of(editor, source)?, editor.emit(Op::Box, &[iteration]));
                self.picked[stand_in] = Some((items, iteration));
                Some(stand_in)
            }
            (Op::Runtime(O::Same, _), &[item, _]) => {
                let (items, iteration) = self.picked[item].as_ref()?;
                let count = editor.constant(Const::Int(items.len() as i64));
                Some(editor.emit(Machine::Compare(CompareOp::Ge), &[*iteration, count]))
            }
            (Op::Present, &[item]) => {
                let (items, iteration) = self.picked[item].as_ref()?;
                if !self.plan.unpacked.contains(result) {
                    let rows = Vec::from_iter(items.iter().map(|&item| Vals::from_slice(&[item])));
                    return Some(pick(editor, &rows, *iteration)[0]);
                }
                let parts = |&row: &Val| editor.definition(row).expect("the plan has seen each row").1.into();
                let parts = pick(editor, &Vec::from_iter(items.iter().map(parts)), *iteration);
                Some(editor.emit(Op::runtime(O::MakeTuple), &parts))
            }
            (Op::Runtime(O::GetItem, _), &[container, key]) => match editor.definition(container)? {
                (Op::Runtime(O::MakeTuple, _), items) => {
                    Some(items[position(editor.func, self.tables, key, items.len())?])
                }
                (Op::Runtime(O::MakeRecord, _), [template, values @ ..]) if self.plan.unchanged.contains(container) => {
                    Some(values[key_position(editor.func, self.tables, *template, key)?])
                }
                _ => None,
            },
            (CALL, [_, bounds @ ..]) if self.plan.searched.contains(result) => {
                let zero = editor.constant(self.tables.int(0));
                let bounds = if let &[stop] = bounds { [zero, stop] } else { [bounds[0], bounds[1]] };
                let bounds = bounds.map(|bound| editor.emit(Op::runtime(O::RangeBound), &[bound]));
                let stand_in = editor.emit(Op::runtime(O::MakeTuple), &bounds);
                self.plan.searched.insert(stand_in);
                Some(stand_in)
            }
            (Op::Runtime(O::Compare, Immediate::Compare(op)), &[item, range]) if self.plan.searched.contains(range) => {
                let bounds = items_of(editor, range)?;
                let found = editor.emit(Op::runtime(O::InRange), &[item, bounds[0], bounds[1]]);
                let holds = if op == CompareOp::In { found } else { editor.emit(Op::Not, &[found]) };
                Some(editor.emit(Op::Box, &[holds]))
            }
            (CALL, &[callee, ref args @ ..]) => self.call(editor, callee, args),
            _ => None,
        }
    }
}

impl Expander<'_> {
    fn call(&mut self, editor: &mut Editor, callee: Val, args: &[Val]) -> Option<Val> {
        let candidates = match (self.tables.intrinsic(editor.func.as_constant(callee)?)?, args) {
            (Intrinsic::Len, &[literal]) => {
                let count = items_of(editor, literal)?.len();
                return Some(editor.constant(self.tables.int(count as i64)));
            }
            (Intrinsic::Pow, [_, _]) => return Some(editor.emit(Op::Runtime(O::Binary, BinaryOp::Pow.into()), args)),
            (Intrinsic::Min | Intrinsic::Max, &[literal]) => items_of(editor, literal)?,
            (Intrinsic::Min | Intrinsic::Max, [_, _, _, ..]) => args.into(),
            _ => return None,
        };
        let candidates = Some(candidates).filter(|it| it.len() <= MOST_ITEMS)?;
        candidates.into_iter().reduce(|best, next| editor.emit(CALL, &[callee, best, next]))
    }
}

fn items_of(editor: &Editor, tuple: Val) -> Option<Vals> {
    editor.definition(tuple).filter(|&(op, _)| op == Op::runtime(O::MakeTuple)).map(|(_, items)| items.into())
}

/// Emits the choice of one of `rows`, by its number.
fn pick(editor: &mut Editor, rows: &[Vals], number: Val) -> Vals {
    let done = editor.func.new_block();
    rows[0].iter().for_each(|_| _ = editor.func.add_param(done, Repr::Boxed));
    let mut pending = vec![(None, 0..rows.len())];
    while let Some((block, mut range)) = pending.pop() {
        block.map(|block| editor.switch_to(block));
        while range.len() > 1 {
            let middle = range.start.midpoint(range.end);
            let limit = editor.constant(Const::Int(middle as i64));
            let is_below = editor.emit(Machine::Compare(CompareOp::Lt), &[number, limit]);
            pending.push((Some(editor.split(is_below, true)), middle..range.end));
            range.end = middle;
        }
        editor.jump(done, &rows[range.start]);
    }
    editor.switch_to(done)
}
