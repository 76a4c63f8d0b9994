//! Partial escape analysis: moves the allocation of an object down to the paths that keep it.
//!
//! Until then only frame states mention the object, and `escape` has their side exits build it. A path may get its own
//! allocation only if the object is dead wherever that path meets another, since two would not be the same object.
//!
//! ```text
//! p = Point(x, y); if ok { found.append(p) }   becomes   if ok { found.append(Point(x, y)) }
//! ```

use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;
use foldhash::{HashMap, HashSet};

use crate::opt::Context;
use crate::ssa::flow::Flow;
use crate::ssa::liveness::Liveness;
use crate::ssa::{Block, Function, Inst, Machine, Op, Repr, Terminator, Val};

/// An object with more uses than this stays where it is.
const MOST_USERS: usize = 8;

fn is_object(op: Op) -> bool {
    use Machine::{Character, CharacterOrEmpty, NewTuple};
    matches!(
        op,
        Op::NewInstance(_)
            | Op::Machine(NewTuple | Character | CharacterOrEmpty)
            | Op::Runtime(Operation::MakeComplex, _)
    )
}

pub fn run(func: &mut Function, _: &mut Context) -> usize {
    if func.baseline.is_none() {
        return 0;
    }
    let mut objects = SecondaryMap::<Val, Option<Inst>>::new();
    for inst in func.insts().filter(|inst| is_object(inst.op)) {
        inst.result.into_iter().for_each(|result| objects[result] = Some(inst.clone()));
    }
    if objects.is_empty() {
        return 0;
    }
    split_edges(func, &objects);
    let flow = Flow::of(func);
    let (homes, liveness) = (func.defining_blocks(), Liveness::of(func, &flow));
    let (mut users, mut live_in) = (SecondaryMap::<Val, Vec<Block>>::new(), SecondaryMap::<Val, Vec<Block>>::new());
    for &block in &flow.order {
        let data = &func.blocks[block];
        let used = data.insts.iter().flat_map(|inst| inst.args.iter().copied()).chain(data.terminator.uses());
        for value in used.filter(|&value| objects[value].is_some()) {
            // The blocks come in order, so each one that dominates others comes before them.
            if users[value].len() <= MOST_USERS && !users[value].iter().any(|&earlier| flow.dominates(earlier, block)) {
                users[value].push(block);
            }
        }
        liveness.live_in[block]
            .iter()
            .filter(|&&value| objects[value].is_some())
            .for_each(|&it| live_in[it].push(block));
    }
    let parts: HashSet<Val> = objects.values().flatten().flat_map(|inst| inst.args.iter().copied()).collect();
    let mut moves = SecondaryMap::<Block, Vec<Val>>::new();
    for (value, users) in users.iter().filter(|(_, users)| users.len() <= MOST_USERS) {
        let outlives = |user: Block| {
            let is_outside = |block: &&Block| **block == user || !flow.dominates(user, **block);
            live_in[value]
                .iter()
                .filter(is_outside)
                .flat_map(|&it| &flow.predecessors[it])
                .any(|&from| flow.dominates(user, from))
        };
        // The part of an object that is built in two places would be, too.
        if !parts.contains(&value) && users.iter().all(|&user| Some(user) != homes[value] && !outlives(user)) {
            users.iter().for_each(|&user| moves[user].push(value));
        }
    }
    apply(func, &flow, &objects, &moves)
}

/// Gives each edge that passes an object a block of its own, in which the object can be made.
fn split_edges(func: &mut Function, objects: &SecondaryMap<Val, Option<Inst>>) {
    for block in func.blocks.keys() {
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        if let Terminator::Branch { then, otherwise, .. } = &mut terminator {
            for edge in [then, otherwise].into_iter().filter(|edge| edge.args.iter().any(|&arg| objects[arg].is_some()))
            {
                let between = func.new_block();
                func.blocks[between].terminator = Terminator::Jump(std::mem::replace(edge, between.into()));
            }
        }
        func.blocks[block].terminator = terminator;
    }
}

/// Makes each object anew at the start of the blocks that `moves` names, and renames it in all that those dominate.
fn apply(
    func: &mut Function,
    flow: &Flow,
    objects: &SecondaryMap<Val, Option<Inst>>,
    moves: &SecondaryMap<Block, Vec<Val>>,
) -> usize {
    let (mut pending, mut count) = (vec![(Function::ENTRY, HashMap::<Val, Val>::default())], 0);
    while let Some((block, mut names)) = pending.pop() {
        let mut made = Vec::new();
        for inst in moves[block].iter().filter_map(|&value| objects[value].clone()) {
            let new = func.new_value(Repr::Boxed);
            names.extend(inst.result.map(|old| (old, new)));
            made.push(Inst { result: Some(new), ..inst });
        }
        count += made.len();
        if !names.is_empty() {
            let renamed = |value: Val| names.get(&value).copied().unwrap_or(value);
            func.blocks[block].insts.splice(..0, made);
            for inst in &mut func.blocks[block].insts {
                inst.args.iter_mut().for_each(|arg| *arg = renamed(*arg));
                // Other blocks may share the side exit.
                if let Some(id) =
                    inst.side_exit.filter(|&id| func.side_exits[id].values.iter().any(|it| names.contains_key(it)))
                {
                    let mut side_exit = func.side_exits[id].clone();
                    side_exit.values.iter_mut().for_each(|value| *value = renamed(*value));
                    inst.side_exit = Some(func.side_exits.push(side_exit));
                }
            }
            func.blocks[block].terminator.map_uses(renamed);
        }
        pending.extend(flow.children[block].iter().map(|&child| (child, names.clone())));
    }
    count
}
