//! A chain of broadcast stages, such as `sum(x.[* y].[- 0.5].[if > 0])`, in one pass with no lists between the stages.
//!
//! It takes a chunk of the items at a time through every stage, with the loops of `flat`. Each stage must finish before
//! the next begins, which only an exception could show. So if any loop declines, the stages start again, and run one after
//! the other.

use std::ops::Range;

use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use smallvec::SmallVec;

use super::flat::{self, Numbers};
use crate::protocol::arith::C_FUNCTIONS;
use crate::protocol::arith::reduce::{Reduction, Running};
use crate::protocol::call::{self, Arguments};
use crate::{Args, Items, Result, Value};

/// This many numbers, of several operands, stay in the first-level cache from one stage to the next.
const CHUNK: usize = 1024;

/// A step of a chain, in postfix order. It replaces its target and its operand, on a stack, with its result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// Pushes the next operand of the chain.
    Operand,
    /// It has no operand.
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(CompareOp),
    Filter(CompareOp),
    /// The operand is a mask, or any function.
    With,
    /// The operand is `math.sqrt`.
    Sqrt,
    /// The operand is this one of [`C_FUNCTIONS`].
    Function(u8),
    /// The operand is the builtin that does this, which is called on the whole target.
    Reduce(Reduction),
}

impl Stage {
    pub fn code(self) -> i64 {
        let (kind, which) = match self {
            Stage::Operand => (0, 0),
            Stage::Unary(op) => (1, op as u8),
            Stage::Binary(op) => (2, op as u8),
            Stage::Compare(op) => (3, op as u8),
            Stage::Filter(op) => (4, op as u8),
            Stage::With => (5, 0),
            Stage::Sqrt => (6, 0),
            Stage::Function(which) => (7, which),
            Stage::Reduce(reduction) => (8, reduction as u8),
        };
        kind * 100 + i64::from(which)
    }

    fn of_code(code: i64) -> Stage {
        let which = (code % 100) as usize;
        match code / 100 {
            0 => Stage::Operand,
            1 => Stage::Unary(UnaryOp::ALL[which]),
            2 => Stage::Binary(BinaryOp::ALL[which]),
            3 => Stage::Compare(CompareOp::ALL[which]),
            4 => Stage::Filter(CompareOp::ALL[which]),
            5 => Stage::With,
            6 => Stage::Sqrt,
            7 => Stage::Function(which as u8),
            _ => Stage::Reduce(Reduction::ALL[which]),
        }
    }

    /// Whether it is far faster in a chain than by itself, even on a short list.
    pub fn is_function(self) -> bool {
        matches!(self, Stage::Sqrt | Stage::Function(_))
    }
}

pub(crate) fn map_chain(plan: &Value, operands: &[Value]) -> Result<Value> {
    let codes = plan.as_list().expect("a plan is a list").iter().filter_map(|code| code.as_small_int());
    let stages: SmallVec<[Stage; 32]> = codes.map(Stage::of_code).collect();
    fused(&stages, operands).map_or_else(|| one_by_one(&stages, operands), Ok)
}

fn one_by_one(stages: &[Stage], operands: &[Value]) -> Result<Value> {
    let (mut stack, mut operands) = (Arguments::new(), operands.iter());
    for &stage in stages {
        let mut pop = || stack.pop().expect("a stage follows its operands");
        let result = match stage {
            Stage::Operand => operands.next().expect("a plan fits its operands").clone(),
            Stage::Unary(op) => super::map_unary(op, &pop())?,
            _ => match (stage, pop(), pop()) {
                (Stage::Binary(op), operand, target) => super::map_binary(op, &target, &operand)?,
                (Stage::Compare(op), operand, target) => super::map_compare(op, &target, &operand)?,
                (Stage::Filter(op), operand, target) => super::filter_compare(op, &target, &operand)?,
                (Stage::Reduce(_), builtin, target) => call::call(&builtin, Args::new(&[target]))?,
                (_, operand, target) => super::map_with(&target, &operand)?,
            },
        };
        stack.push(result);
    }
    Ok(stack.pop().expect("a chain has a result"))
}

fn fused(stages: &[Stage], operands: &[Value]) -> Option<Value> {
    let length = flat::numeric_list(&operands[0])?.len();
    let is_worth_it = length > CHUNK || stages.iter().any(|stage| stage.is_function());
    let fits = |operand: &Value| operand.as_list().is_none_or(|it| !it.is_forwarded() && it.len() == length);
    (is_worth_it && operands.iter().all(fits)).then_some(())?;
    let chunks = |stages| {
        let starts = (0..length).step_by(CHUNK);
        starts.map(move |start| on_chunk(stages, operands, start..length.min(start + CHUNK)))
    };
    if let [earlier @ .., Stage::Operand, Stage::Reduce(reduction)] = stages {
        return chunks(earlier).try_fold(Running::Empty, |so_far, chunk| so_far.with(*reduction, &chunk?))?.result();
    }
    let mut chunks = chunks(stages);
    let mut all = chunks.next()??;
    all.reserve(length - all.len()).ok()?;
    for chunk in chunks {
        match (&mut all, chunk?) {
            (Items::Ints(all), Items::Ints(more)) => all.extend_from_slice(&more),
            (Items::Floats(all), Items::Floats(more)) => all.extend_from_slice(&more),
            (Items::Bools(all), Items::Bools(more)) => all.extend_from_slice(&more),
            _ => return None,
        }
    }
    // A filter may have left most of the room unused.
    all.shrink_to_twice_its_length();
    Some(all.into())
}

/// An entry of the stack, for one chunk.
enum Column<'a> {
    /// An operand that is no list.
    One(&'a Value),
    /// One item for each of the chunk's.
    Whole(Items),
    /// What a filter has left, which no longer lines up with any other list.
    Filtered(Items),
}

fn on_chunk(stages: &[Stage], operands: &[Value], range: Range<usize>) -> Option<Items> {
    let (mut stack, mut operands) = (SmallVec::<[Column; 4]>::new(), operands.iter());
    for &stage in stages {
        if stage == Stage::Operand {
            let operand = operands.next()?;
            stack.push(operand.as_list().map_or(Column::One(operand), |it| Column::Whole(it.slice(range.clone()))));
            continue;
        }
        let operand = if let Stage::Unary(_) = stage { None } else { stack.pop() };
        let (target, is_whole) = match stack.pop()? {
            Column::One(_) => return None,
            Column::Whole(items) => (items, true),
            Column::Filtered(items) => (items, false),
        };
        let right = || match &operand {
            Some(Column::One(number)) => Numbers::one(number),
            Some(Column::Whole(items)) if is_whole => Numbers::each(items),
            _ => None,
        };
        let result = match (stage, &operand) {
            (Stage::Unary(op), _) => flat::apply_unary(op, &target),
            (Stage::Binary(op), _) => flat::apply_binary(op, &target, right()?),
            (Stage::Compare(op), _) => flat::test_each(op, &target, right()?).map(Items::Bools),
            (Stage::Filter(op), Some(Column::One(_))) => flat::keep(&target, &flat::test_each(op, &target, right()?)?),
            (Stage::With, Some(Column::Whole(Items::Bools(mask)))) if is_whole => flat::keep(&target, mask),
            (Stage::Sqrt, _) => flat::apply_function(&target, f64::sqrt),
            (Stage::Function(which), _) => flat::apply_function(&target, C_FUNCTIONS[usize::from(which)].1),
            _ => None,
        }?;
        let stays_whole = is_whole && !matches!(stage, Stage::Filter(_) | Stage::With);
        stack.push(if stays_whole { Column::Whole(result) } else { Column::Filtered(result) });
    }
    match stack.pop()? {
        Column::Whole(items) | Column::Filtered(items) => Some(items),
        Column::One(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::List;

    #[test]
    fn a_fused_chain_gives_what_its_stages_give() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut column = |make: fn(i64) -> Value| List::of((0..CHUNK * 2 + 7).map(|_| make(random.i64(-9..40))));
        let lists = [column(Value::from), column(|n| (n as f64 / 4.0).into()), column(|n| (n as f64 + 9.5).into())];
        let numbers = [Value::from(2), 0.into(), 0.5.into(), (-3).into(), (1_i64 << 60).into()];
        let mut taken = 0;
        for _ in 0..300 {
            let (mut stages, mut operands) = (vec![Stage::Operand], vec![random.choice(&lists).unwrap().clone()]);
            for _ in 0..random.usize(1..4) {
                let (list, number) = (random.choice(&lists).unwrap().clone(), random.choice(&numbers).unwrap().clone());
                let (test, op) = (CompareOp::ALL[random.usize(..6)], BinaryOp::ALL[random.usize(..6)]);
                let (more, given) = match random.u8(..6) {
                    0 => (vec![Stage::Unary(UnaryOp::Neg)], vec![]),
                    1 => (vec![Stage::Operand, Stage::Filter(test)], vec![number]),
                    2 => (vec![Stage::Operand, Stage::Operand, Stage::Compare(test), Stage::With], vec![list, number]),
                    3 => (vec![Stage::Operand, Stage::Binary(op)], vec![list]),
                    _ => (vec![Stage::Operand, Stage::Binary(op)], vec![number]),
                };
                stages.extend(more);
                operands.extend(given);
            }
            assert!(stages.iter().all(|&stage| Stage::of_code(stage.code()) == stage));
            if let Some(result) = fused(&stages, &operands) {
                assert_eq!(format!("{result:?}"), format!("{:?}", one_by_one(&stages, &operands).unwrap()));
                taken += 1;
            }
        }
        assert!(taken > 100, "only {taken} chains were fused");
    }
}
