//! Orders the copies of an edge, which happen at once in SSA, so that none overwrites the source of another.

use foldhash::HashMap;

use super::bytecode::Operand;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Move {
    pub to: Operand,
    pub from: Operand,
}

/// The same moves, one after another. `spare` is a free register, for breaking cycles. The last read
/// of a source is marked, unless it `survives` the edge.
pub(super) fn in_order(moves: &[Move], spare: Operand, survives: impl Fn(Operand) -> bool) -> Vec<Move> {
    let mut readers = HashMap::<Operand, usize>::default();
    // A move to itself is never made, so its source is taken to have a reader to the end.
    moves.iter().for_each(|step| *readers.entry(step.from).or_default() += 1);
    let wanted = || moves.iter().filter(|step| step.to != step.from);
    let mut waiting: HashMap<Operand, Operand> = wanted().map(|step| (step.to, step.from)).collect();
    let mut ordered = Vec::new();
    for breaking_cycles in [false, true] {
        for &Move { to: start, .. } in wanted() {
            if !waiting.contains_key(&start) || !breaking_cycles && readers.contains_key(&start) {
                continue;
            }
            if breaking_cycles {
                ordered.push(Move { to: spare, from: start.last() });
            }
            // Each move may free its source, which can then be written in turn.
            let mut to = start;
            while let Some(from) = waiting.remove(&to) {
                let count = readers.entry(from).or_default();
                *count -= 1;
                if *count > 0 {
                    ordered.push(Move { to, from });
                    break;
                }
                readers.remove(&from);
                let source = if from == start { spare } else { from };
                ordered.push(Move { to, from: if survives(from) { source } else { source.last() } });
                to = from;
            }
        }
    }
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_parallel_move_keeps_its_meaning_and_overwrites_nothing_live() {
        const COUNT: u32 = 7;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let targets: Vec<u32> = (0..COUNT).filter(|_| random.u8(..4) > 0).collect();
            let pairs: Vec<(u32, u32)> = targets.iter().map(|&to| (to, random.u32(..COUNT))).collect();
            let moves =
                pairs.iter().map(|&(to, from)| Move { to: Operand::register(to), from: Operand::register(from) });
            let survivor = (0..COUNT).find(|index| !targets.contains(index));
            let is_live = |index| Some(index) == survivor || pairs.iter().any(|&(_, from)| from == index);
            let mut registers: Vec<_> = (0..=COUNT).map(|index| is_live(index).then_some(index)).collect();

            let survives = |operand| Some(operand) == survivor.map(Operand::register);
            for Move { to, from } in in_order(&moves.collect::<Vec<_>>(), Operand::register(COUNT), survives) {
                let source = &mut registers[from.offset() as usize];
                let value = if from.is_last() { source.take() } else { *source };
                assert_eq!(std::mem::replace(&mut registers[to.offset() as usize], value), None, "{pairs:?}");
            }

            let moved = |index| pairs.iter().find(|&&(to, _)| to == index).map(|&(_, from)| from);
            let expected = (0..=COUNT).map(|index| moved(index).or(survivor.filter(|&kept| kept == index)));
            assert_eq!(registers, expected.collect::<Vec<_>>(), "{pairs:?}");
        }
    }
}
