//! Makes a loop over a dict, one of its views or a set go by position, so that it needs no iterator and no tuple.
//!
//! The loop gains a position, which skips the gaps of the table. For any other value than was expected, the source of
//! the loop is an iterator as before, and the same operations run that.
//!
//! ```text
//! LoopItem (LoopSource d.items()), i   becomes   WalkItem[items] d, (SkipGaps d, position), i, (WalkSize d)
//! ```

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use super::counters::{add_counter, counted_loops};
use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Facts;
use crate::analysis::speculate::{SpeculatedTypes, Speculation};
use crate::opt::each_function;
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Editor, Function, Inst, Machine, Op, Program, Repr, Rewriter, Table, Tables, Terminator, Val};

pub fn run(program: &mut Program, facts: &Facts, speculation: &Speculation) -> usize {
    // A table that Python holds has no positions.
    if program.tables.metadata.meets_python() {
        return 0;
    }
    let live = CallGraph::of(program).live;
    let rewrite = |id| {
        each_function::apply(program, facts, id, 2, |func, context| {
            rewrite(func, context.tables, speculation.of_function(id))
        })
    };
    live.into_iter().map(rewrite).sum()
}

#[derive(Clone, Copy)]
struct Walk {
    table: Table,
    /// The call that makes a view, and the number of its part.
    view: Option<(Op, u8)>,
    /// The parameter that the loop has gained, and its next value.
    position: [Val; 2],
}

fn rewrite(func: &mut Function, tables: &Tables, types: &SpeculatedTypes) -> usize {
    let flow = Flow::of(func);
    let (loops, uses, definitions) = (Loops::of(&flow), func.use_counts(), func.definitions());
    let walk_of = |(index, item, opening): (usize, &Inst, &Inst)| {
        let (table, view) = walked(func, opening, tables, types, &uses)?;
        Some((index, item.args[0], table, view.map(|(made, part)| (made, definitions[made].map(|it| it.op), part))))
    };
    let found = Vec::from_iter(counted_loops(func, &flow, &loops).into_iter().filter_map(walk_of));
    let (count, mut rewriter) = (found.len(), Walks::default());
    for (index, source, table, view) in found {
        let position = add_counter(func, &flow, &loops, index);
        view.into_iter().for_each(|(made, ..)| rewriter.is_view[made] = true);
        rewriter.walks[source] = Some(Walk { table, view: view.and_then(|(_, op, part)| Some((op?, part))), position });
    }
    if count > 0 {
        Editor::rewrite(func, &mut rewriter);
    }
    count
}

/// Returns the table that `opening`, a `LoopSource`, is expected to walk, with the view of it that it is given.
fn walked(
    func: &Function,
    opening: &Inst,
    tables: &Tables,
    types: &SpeculatedTypes,
    uses: &SecondaryMap<Val, u32>,
) -> Option<(Table, Option<(Val, u8)>)> {
    let (source, iterable) = (opening.result?, opening.args[0]);
    if !types[iterable].kinds.may_be(Type::DICT | Type::SET | Type::ITERATOR) {
        return None;
    }
    let mut readers = func.insts().filter(|inst| inst.op.is_loop_item() && inst.args[0] == source);
    readers.nth(1).is_none().then_some(())?;
    if let Some(table) = Table::of(types[iterable].kinds - Type::NONE) {
        return Some((table, None));
    }
    // The call is put off until the loop opens, so nothing may lie between the two.
    let (data, at) = func
        .blocks
        .values()
        .find_map(|data| Some((data, data.insts.iter().position(|it| it.result == Some(iterable))?)))?;
    let after_handler = || match &data.terminator {
        Terminator::Try { ok, .. } => func.blocks[ok.to].insts.first(),
        _ => None,
    };
    let made = Some(&data.insts[at])
        .filter(|_| data.insts.get(at + 1).or_else(after_handler).is_some_and(|it| it.result == Some(source)))?;
    let (Op::Runtime(Operation::CallMethod, Immediate::Shape(shape)), &[receiver]) = (made.op, &made.args[..]) else {
        return None;
    };
    let name = tables.metadata.call_shapes[shape].method?;
    let Intrinsic::DictView(part) = tables.method_intrinsic(name)? else { return None };
    (uses[iterable] == 1 && types[receiver].receiver_kinds(name, tables) == Type::DICT)
        .then_some((Table::Dict, Some((iterable, part))))
}

#[derive(Default)]
struct Walks {
    /// By the source of the loop.
    walks: SecondaryMap<Val, Option<Walk>>,
    is_view: SecondaryMap<Val, bool>,
    /// By the new source.
    sizes: SecondaryMap<Val, Option<Val>>,
}

impl Rewriter for Walks {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let (result, first) = (inst.result?, *inst.args.first()?);
        if self.is_view[result] {
            return Some(first);
        }
        if let Some(walk) = self.walks[result] {
            let (opened, is_table) =
                (editor.join(Repr::Boxed), editor.emit(Op::HasTypeId(walk.table.type_id()), &[first]));
            let other = editor.split(is_table, true);
            let table = editor.emit(Machine::Narrow(walk.table.type_id()), &[first]);
            editor.jump(opened, &[table]);
            editor.switch_to(other);
            editor.emit(Machine::Unexpected, &[]);
            let iterable = walk.view.map_or(first, |(call, _)| editor.emit(call, &[first]));
            let iterator = editor.emit(Op::runtime(Operation::LoopSource), &[iterable]);
            editor.jump(opened, &[iterator]);
            let source = editor.switch_to(opened)[0];
            self.sizes[source] = Some(editor.emit(Op::runtime(Operation::WalkSize), &[source]));
            return Some(source);
        }
        let size = self.sizes[first].filter(|_| inst.op == Op::runtime(Operation::LoopItem))?;
        let Walk { view, position: [position, next], .. } = self.walks[editor.original(first)]?;
        let position = editor.emit(Op::runtime(Operation::SkipGaps), &[first, position]);
        editor.push(Inst::new(Op::NextIteration, &[position], Some(next)));
        let part = Immediate::Number(view.map_or(0, |(_, part)| part.into()));
        Some(editor.emit(Op::Runtime(Operation::WalkItem, part), &[first, position, inst.args[1], size]))
    }
}
