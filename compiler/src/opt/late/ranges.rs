//! Finds the range of each unboxed integer, and removes the tests that the ranges decide: overflow, the sign of a
//! division, bounds, whether a number fits a small box, and the [`polls`] of loops that must end soon.
//!
//! It walks the dominator tree until the ranges are stable, widening those that keep growing. A comparison narrows its
//! operands in the code that it dominates, which is what bounds a counter.
//!
//! ```text
//! while i < len(items) { items[i]; i = i + 1 }   from i = 0, needs no bounds check and no overflow check
//! ```

use catnipc_abi::layout::TAG_BITS;
use catnipc_abi::operator::CompareOp;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;
use foldhash::HashSet;

use super::polls::{self, Step};
use crate::opt::Context;
use crate::ssa::flow::Flow;
use crate::ssa::{Block, Const, Function, Inst, IntOp, Machine, Op, Replacements, Repr, Slot, Terminator, Val};

/// An inclusive range, wide enough for the exact result of any one operation on 64-bit integers.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Range {
    least: i128,
    most: i128,
}

const WORD: Range = Range { least: i64::MIN as i128, most: i64::MAX as i128 };
const SMALL: Range = Range { least: WORD.least >> TAG_BITS, most: WORD.most >> TAG_BITS };
/// No container can be longer, since addresses have 48 bits.
const LENGTH: Range = Range { least: 0, most: SMALL.most };
/// A counter that stays within this range runs out sooner than anyone could notice.
const FEW: Range = Range { least: -(1 << 16), most: 1 << 16 };
/// The successive bounds to which a range that keeps growing is widened.
const STOPS: [i128; 5] = [0, 1 << 16, 1 << 31, SMALL.most, WORD.most];

impl Range {
    fn exactly(n: i128) -> Range {
        Range { least: n, most: n }
    }

    fn spanning(ends: [i128; 4]) -> Range {
        Range { least: ends.into_iter().fold(i128::MAX, i128::min), most: ends.into_iter().fold(i128::MIN, i128::max) }
    }

    fn is_within(self, other: Range) -> bool {
        self.least >= other.least && self.most <= other.most
    }

    fn union(self, other: Range) -> Range {
        Range { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    /// Returns the intersection. If that is empty the code cannot run, and any range will do.
    fn meet(self, other: Range) -> Range {
        Some(Range { least: self.least.max(other.least), most: self.most.min(other.most) })
            .filter(|met| met.least <= met.most)
            .unwrap_or(other)
    }

    fn widened_from(self, before: Range) -> Range {
        let stop = |bound: i128| STOPS.into_iter().find(|&stop| stop >= bound).unwrap_or(WORD.most);
        let least = if self.least >= before.least {
            self.least
        } else if self.least >= 0 {
            0
        } else {
            -stop(-self.least - 1) - 1
        };
        Range { least, most: if self.most > before.most { stop(self.most) } else { self.most } }
    }

    /// The exact range of `self op other`, which may not fit a word.
    fn apply(self, op: IntOp, other: Range) -> Range {
        let (a, b) = (self, other);
        let corners = |f: fn(i128, i128) -> i128, b: Range| {
            Range::spanning([f(a.least, b.least), f(a.least, b.most), f(a.most, b.least), f(a.most, b.most)])
        };
        let counts = b.meet(Range { least: 0, most: 63 });
        match op {
            IntOp::Add => corners(|x, y| x + y, b),
            IntOp::Sub => corners(|x, y| x - y, b),
            IntOp::Mul => corners(|x, y| x * y, b),
            IntOp::Min => corners(i128::min, b),
            IntOp::Max => corners(i128::max, b),
            IntOp::Shl => corners(|x, count| x << count, counts),
            IntOp::Shr => corners(|x, count| x >> count, counts),
            IntOp::FloorDiv | IntOp::Quotient if b.least >= 0 => {
                corners(i128::div_euclid, Range { least: b.least.max(1), most: b.most.max(1) })
            }
            IntOp::Mod | IntOp::Remainder if b.least >= 0 => Range { least: 0, most: (b.most - 1).max(0) },
            IntOp::UnsignedMod if b.least >= 0 => Range { least: 0, most: (b.most - 1).max(0) },
            IntOp::UnsignedShr if counts.least > 0 => Range { least: 0, most: i128::from(u64::MAX >> counts.least) },
            IntOp::And if a.least >= 0 && b.least >= 0 => Range { least: 0, most: a.most.min(b.most) },
            IntOp::And if a.least >= 0 || b.least >= 0 => {
                Range { least: 0, most: if a.least >= 0 { a.most } else { b.most } }
            }
            IntOp::Or | IntOp::Xor if a.least >= 0 && b.least >= 0 => {
                Range { least: 0, most: (a.most.max(b.most) as u128 + 1).next_power_of_two() as i128 - 1 }
            }
            _ => WORD,
        }
    }

    /// Whether `self op other` holds, if the ranges decide it.
    fn decide(self, op: CompareOp, other: Range) -> Option<bool> {
        match op {
            CompareOp::Lt if self.most < other.least => Some(true),
            CompareOp::Lt if self.least >= other.most => Some(false),
            CompareOp::Eq if self.most < other.least || self.least > other.most => Some(false),
            CompareOp::Eq if self == other && self.least == self.most => Some(true),
            CompareOp::Gt => other.decide(CompareOp::Lt, self),
            CompareOp::Ge | CompareOp::Le | CompareOp::Ne => self.decide(negation(op), other).map(|holds| !holds),
            _ => None,
        }
    }
}

fn negation(op: CompareOp) -> CompareOp {
    match op {
        CompareOp::Lt => CompareOp::Ge,
        CompareOp::Ge => CompareOp::Lt,
        CompareOp::Gt => CompareOp::Le,
        CompareOp::Le => CompareOp::Gt,
        CompareOp::Eq => CompareOp::Ne,
        _ => CompareOp::Eq,
    }
}

struct Analysis<'a> {
    flow: &'a Flow,
    /// The range of each value at the current point of the walk.
    ranges: SecondaryMap<Val, Option<Range>>,
    /// The range of each block parameter over all the edges seen so far.
    params: SecondaryMap<Val, Option<Range>>,
    /// The comparison of integers that returns each bool.
    comparisons: SecondaryMap<Val, Option<(CompareOp, Val, Val)>>,
    /// Pairs of which the first is less than the second, at the current point.
    less: HashSet<(Val, Val)>,
    /// The narrowings to undo when the walk returns from a subtree of the dominator tree.
    undo: Vec<Undo>,
    /// For each sum or difference, how it follows from its left operand, as the latest walk has found.
    steps: SecondaryMap<Val, Option<Step>>,
    has_grown: bool,
    /// Set for the last walk, when the ranges are final.
    rewrites: Option<(usize, Replacements)>,
}

enum Undo {
    Range(Val, Option<Range>),
    Less(Val, Val),
}

pub fn run(func: &mut Function, _: &mut Context) -> usize {
    if func.baseline.is_none() {
        return 0;
    }
    let flow = Flow::of(func);
    let mut analysis = Analysis {
        flow: &flow,
        ranges: SecondaryMap::new(),
        params: SecondaryMap::new(),
        comparisons: SecondaryMap::new(),
        less: HashSet::default(),
        undo: Vec::new(),
        steps: SecondaryMap::new(),
        has_grown: true,
        rewrites: None,
    };
    while std::mem::take(&mut analysis.has_grown) {
        analysis.walk(func, Function::ENTRY);
    }
    analysis.rewrites = Some(Default::default());
    analysis.walk(func, Function::ENTRY);
    let (count, replacements) = analysis.rewrites.unwrap_or_default();
    func.replace_uses(&replacements);
    count + polls::remove(func, &flow, &analysis.steps)
}

impl Analysis<'_> {
    fn range(&self, func: &Function, value: Val) -> Range {
        if let Some(Const::Int(n)) = func.as_constant(value) {
            Range::exactly(n.into())
        } else {
            self.ranges[value].unwrap_or(WORD)
        }
    }

    fn narrow(&mut self, func: &Function, value: Val, to: Range) {
        // Code that cannot run so far must not widen what follows it, so it keeps a part of the value's own range.
        let own = self.range(func, value);
        let narrowed = Range { least: to.least.clamp(own.least, own.most), most: to.most.clamp(own.least, own.most) };
        self.undo.push(Undo::Range(value, self.ranges[value].replace(narrowed)));
    }

    /// Notes that a bool has a value from here on.
    fn assume(&mut self, func: &Function, condition: Val, truth: bool) {
        let Some((op, left, right)) = self.comparisons[condition] else { return };
        let (lower, upper, gap) = match if truth { op } else { negation(op) } {
            CompareOp::Lt => (left, right, 1),
            CompareOp::Le => (left, right, 0),
            CompareOp::Gt => (right, left, 1),
            CompareOp::Ge => (right, left, 0),
            CompareOp::Eq => return self.narrow(func, left, self.range(func, right)),
            _ => {
                let (own, other) = (self.range(func, left), self.range(func, right));
                let step = |end: i128| i128::from(other == Range::exactly(end) && own.least < own.most);
                return self.narrow(
                    func,
                    left,
                    Range { least: own.least + step(own.least), most: own.most - step(own.most) },
                );
            }
        };
        let (least, most) = (self.range(func, lower).least + gap, self.range(func, upper).most - gap);
        self.narrow(func, lower, Range { most: most.max(WORD.least), ..WORD });
        self.narrow(func, upper, Range { least: least.min(WORD.most), ..WORD });
        if gap == 1 && self.less.insert((lower, upper)) {
            self.undo.push(Undo::Less(lower, upper));
        }
    }

    fn restore(&mut self, mark: usize) {
        while self.undo.len() > mark {
            match self.undo.pop() {
                Some(Undo::Range(value, before)) => self.ranges[value] = before,
                Some(Undo::Less(lower, upper)) => _ = self.less.remove(&(lower, upper)),
                None => {}
            }
        }
    }

    /// Visits `block`, then those that it dominates.
    fn walk(&mut self, func: &mut Function, block: Block) {
        let mark = self.undo.len();
        if let [only] = self.flow.predecessors[block][..]
            && let Terminator::Branch { condition, ref then, .. } = func.blocks[only].terminator
        {
            self.assume(func, condition, then.to == block);
        }
        func.blocks[block].params.iter().for_each(|&param| self.ranges[param] = self.params[param]);
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        insts.retain_mut(|inst| self.inst(func, inst));
        func.blocks[block].insts = insts;

        let terminator = &func.blocks[block].terminator;
        for (side, edge) in terminator.edges().enumerate() {
            let edge_mark = self.undo.len();
            if let Terminator::Branch { condition, .. } = *terminator {
                self.assume(func, condition, side == 0);
            }
            let is_backward = self.flow.position[edge.to] <= self.flow.position[block];
            for (&param, &arg) in
                func.blocks[edge.to].params.iter().zip(&edge.args).filter(|&(&param, _)| func.repr(param) == Repr::Int)
            {
                let (before, given) = (self.params[param], self.range(func, arg));
                let joined = before.map_or(given, |before| {
                    if is_backward { given.union(before).widened_from(before) } else { given.union(before) }
                });
                self.has_grown |= self.params[param].replace(joined) != Some(joined) && is_backward;
            }
            self.restore(edge_mark);
        }
        self.flow.children[block].iter().for_each(|&child| self.walk(func, child));
        self.restore(mark);
    }

    /// Finds the range of the result, and in the last walk improves the instruction. Returns whether it stays.
    fn inst(&mut self, func: &mut Function, inst: &mut Inst) -> bool {
        let arg = |at: usize| self.range(func, inst.args[at]);
        let mut better = (inst.op, inst.side_exit);
        let (mut same_as, mut step) = (None, None);
        let range = match inst.op {
            Op::Machine(Machine::Int(IntOp::MulAddMod)) => arg(0).apply(IntOp::Mod, arg(3)),
            Op::Machine(Machine::Int(op)) => {
                let exact = arg(0).apply(op, arg(1));
                match op {
                    IntOp::FloorDiv | IntOp::Mod if arg(0).least >= 0 && arg(1).least >= 0 => {
                        better.0 =
                            Machine::Int(if op == IntOp::Mod { IntOp::Remainder } else { IntOp::Quotient }).into();
                    }
                    _ if exact.is_within(WORD) => better.1 = None,
                    _ => {}
                }
                let (a, b) = (inst.args[0], inst.args[1]);
                let at_most = |lower: Val, upper: Val| {
                    self.range(func, lower).most <= self.range(func, upper).least || self.less.contains(&(lower, upper))
                };
                same_as = match op {
                    IntOp::Min | IntOp::Max if at_most(a, b) => Some(if op == IntOp::Min { a } else { b }),
                    IntOp::Min | IntOp::Max if at_most(b, a) => Some(if op == IntOp::Min { b } else { a }),
                    IntOp::Add if arg(1) == Range::exactly(0) => Some(a),
                    _ => None,
                };
                let may_wrap = inst.side_exit.is_none() && !exact.is_within(WORD);
                let moves = matches!(op, IntOp::Add | IntOp::Sub) && !may_wrap && (arg(1).least > 0 || arg(1).most < 0);
                let rises = (op == IntOp::Add) == (arg(1).least > 0);
                step = moves.then(|| Step { from: inst.args[0], rises, is_confined: exact.is_within(FEW) });
                if may_wrap { WORD } else { exact.meet(WORD) }
            }
            Op::Machine(Machine::Load(Slot::ListLength | Slot::TupleLength | Slot::StrLength | Slot::StrBytes))
            | Op::Machine(Machine::Load(Slot::TableLength(_) | Slot::TableEnd(_)) | Machine::SkipGaps(_))
            | Op::Runtime(Operation::BytesLength | Operation::ByteOffset, _) => LENGTH,
            Op::Machine(Machine::LoadByte) => Range { least: 0, most: u8::MAX.into() },
            Op::Machine(Machine::BoolToInt) => Range { least: 0, most: 1 },
            Op::Machine(Machine::LoadCode) => Range { least: 0, most: u32::from(char::MAX).into() },
            Op::Machine(Machine::CheckIndex) => {
                let (index, length) = (inst.args[0], inst.args[1]);
                if arg(0).least >= 0 && (self.less.contains(&(index, length)) || arg(0).most < arg(1).least) {
                    same_as = Some(index);
                } else if arg(0).least >= 0 {
                    better.0 = Machine::CheckBelow.into();
                }
                let within = Range { least: -LENGTH.most, ..LENGTH };
                self.narrow(func, index, within);
                LENGTH
            }
            Op::Machine(Machine::Compare(op)) if func.repr(inst.args[0]) == Repr::Int => {
                same_as = arg(0).decide(op, arg(1)).map(|holds| func.constant(Const::Bool(holds)));
                if let Some(result) = inst.result {
                    self.comparisons[result] = Some((op, inst.args[0], inst.args[1]));
                }
                WORD
            }
            Op::Machine(Machine::Guard(wanted)) => {
                self.assume(func, inst.args[0], wanted);
                let decided = self
                    .rewrites
                    .as_ref()
                    .and_then(|(_, replacements)| func.as_constant(replacements.get(inst.args[0])));
                return decided != Some(Const::Bool(wanted));
            }
            Op::Box if func.repr(inst.args[0]) == Repr::Int && arg(0).is_within(SMALL) => {
                better.0 = Machine::BoxSmall.into();
                WORD
            }
            _ => WORD,
        };
        if let Some(result) = inst.result {
            (self.ranges[result], self.steps[result]) = (Some(range), step);
        }
        let Some((count, replacements)) = &mut self.rewrites else { return true };
        *count += usize::from(better != (inst.op, inst.side_exit) || same_as.is_some());
        (inst.op, inst.side_exit) = better;
        if inst.op == Machine::CheckBelow.into()
            && let Some(result) = inst.result.take()
        {
            replacements.insert(result, inst.args[0]);
        }
        if let Some((result, value)) = inst.result.zip(same_as) {
            replacements.insert(result, value);
        }
        same_as.is_none()
    }
}
