//! `sum`, `min` and `max` of unboxed numbers.

use catnipc_abi::descriptor::Intrinsic;

use crate::sys::vectors::widest;
use crate::{Items, Value};

/// How many items a loop takes at once.
const LANES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reduction {
    Sum,
    Min,
    Max,
}

impl Reduction {
    pub const ALL: [Reduction; 3] = [Reduction::Sum, Reduction::Min, Reduction::Max];

    pub fn of(builtin: Intrinsic) -> Option<Reduction> {
        match builtin {
            Intrinsic::Sum => Some(Reduction::Sum),
            Intrinsic::Min => Some(Reduction::Min),
            Intrinsic::Max => Some(Reduction::Max),
            _ => None,
        }
    }
}

/// A reduction of items that arrive in parts.
pub(crate) enum Running {
    Empty,
    IntSum(i128),
    FloatSum(Compensated),
    BestInt(i64),
    BestFloat(f64),
}

impl Running {
    /// Takes in more items, unless they are not unboxed numbers of the same kind.
    pub(crate) fn with(self, reduction: Reduction, items: &Items) -> Option<Running> {
        let (is_sum, wants_least) = (reduction == Reduction::Sum, reduction == Reduction::Min);
        Some(match (self, items) {
            (same, _) if items.is_empty() => same,
            (Running::Empty, Items::Ints(all)) if is_sum => Running::IntSum(plus_ints(0, all)),
            (Running::Empty, Items::Floats(all)) if is_sum => Running::FloatSum(Compensated::of(0.0, all)?),
            (Running::Empty, Items::Ints(all)) => Running::BestInt(best(all[0], all, wants_least)),
            (Running::Empty, Items::Floats(all)) => Running::BestFloat(best(all[0], all, wants_least)),
            (Running::IntSum(total), Items::Ints(all)) => Running::IntSum(plus_ints(total, all)),
            (Running::FloatSum(total), Items::Floats(all)) => Running::FloatSum(total.plus_all(all)),
            (Running::BestInt(leader), Items::Ints(all)) => Running::BestInt(best(leader, all, wants_least)),
            (Running::BestFloat(leader), Items::Floats(all)) => Running::BestFloat(best(leader, all, wants_least)),
            _ => return None,
        })
    }

    /// `None` if there were no items.
    pub(crate) fn result(self) -> Option<Value> {
        match self {
            Running::Empty => None,
            Running::IntSum(total) => Some(total.into()),
            Running::FloatSum(total) => Some(total.result().into()),
            Running::BestInt(n) => Some(n.into()),
            Running::BestFloat(x) => Some(x.into()),
        }
    }
}

/// Neumaier's sum: what each addition rounds away is kept apart, and added at the end.
#[derive(Clone, Copy)]
pub struct Compensated {
    pub sum: f64,
    lost: f64,
}

impl Compensated {
    pub fn starting_at(sum: f64) -> Compensated {
        Compensated { sum, lost: 0.0 }
    }

    /// The sum of an integer, which comes as a float, and of some floats. The first addition is not compensated.
    fn of(start: f64, all: &[f64]) -> Option<Compensated> {
        let (first, rest) = all.split_first()?;
        Some(Compensated::starting_at(start + first).plus_all(rest))
    }

    #[inline]
    pub fn plus(self, x: f64) -> Compensated {
        let sum = self.sum + x;
        Compensated { sum, lost: self.lost + rounded_away(self.sum, x, sum) }
    }

    /// [`Compensated::plus`] on each. Only the two running sums are serial: what is lost is found for several at once.
    pub fn plus_all(mut self, all: &[f64]) -> Compensated {
        let (groups, rest) = all.as_chunks::<LANES>();
        if !groups.is_empty() {
            self = widest(
                #[inline(always)]
                move || {
                    let Compensated { mut sum, mut lost } = self;
                    for group in groups {
                        let (mut before, mut losses) = ([0.0; LANES], [0.0; LANES]);
                        for at in 0..LANES {
                            before[at] = sum;
                            sum += group[at];
                        }
                        for at in 0..LANES {
                            losses[at] = rounded_away(before[at], group[at], before[at] + group[at]);
                        }
                        lost = losses.iter().fold(lost, |all, each| all + each);
                    }
                    Compensated { sum, lost }
                },
            );
        }
        rest.iter().copied().fold(self, Compensated::plus)
    }

    pub fn result(self) -> f64 {
        // Adding zero would lose the sign of a zero, and adding NaN would lose an infinity.
        if self.lost != 0.0 && self.lost.is_finite() { self.sum + self.lost } else { self.sum }
    }
}

#[inline(always)]
fn rounded_away(a: f64, b: f64, sum: f64) -> f64 {
    let (larger, smaller) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
    (larger - sum) + smaller
}

fn plus_ints(start: i128, all: &[i64]) -> i128 {
    all.iter().fold(start, |total, &n| total + i128::from(n))
}

pub fn sum_of_ints(start: i64, all: &[i64]) -> Value {
    plus_ints(start.into(), all).into()
}

/// `None` if there are none.
pub fn sum_of_floats(start: f64, all: &[f64]) -> Option<Value> {
    Some(Compensated::of(start, all)?.result().into())
}

/// The first of the least items, or of the greatest.
pub fn extreme<T: Copy + Default + PartialOrd + Into<Value>>(all: &[T], wants_least: bool) -> Option<Value> {
    Some(best(*all.first()?, all, wants_least).into())
}

/// The same, with `leader` before them.
fn best<T: Copy + Default + PartialOrd>(leader: T, all: &[T], wants_least: bool) -> T {
    #[inline(always)]
    fn search<T: Copy + Default + PartialOrd>(leader: T, all: &[T], better: impl Fn(T, T) -> T + Copy) -> T {
        let (groups, rest) = all.as_chunks::<LANES>();
        if groups.is_empty() {
            return rest.iter().copied().fold(leader, better);
        }
        let lanes = widest(
            #[inline(always)]
            || {
                let mut lanes = [leader; LANES];
                for group in groups {
                    lanes.iter_mut().zip(group).for_each(|(lane, &next)| *lane = better(*lane, next));
                }
                lanes
            },
        );
        match lanes.iter().chain(rest).copied().fold(leader, better) {
            // The two zeros are equal, and the first of them counts.
            zero if zero == T::default() => [leader].iter().chain(all).copied().find(|&it| it == zero).unwrap_or(zero),
            found => found,
        }
    }
    match wants_least {
        true => search(leader, all, |best, next| if next < best { next } else { best }),
        false => search(leader, all, |best, next| if next > best { next } else { best }),
    }
}

/// The [`Reduction`] of that number on `list[start:stop]`; or unset, unless that holds unboxed integers or floats.
pub(crate) fn of_slice(reduction: u32, list: &Value, start: &Value, stop: &Value) -> Value {
    let (is_sum, wants_least) = (reduction == Reduction::Sum as u32, reduction == Reduction::Min as u32);
    let reduced = list.as_list().filter(|list| !list.is_forwarded()).and_then(|list| {
        let len = list.stored_len() as i64;
        let place = |bound: &Value, end| {
            let index = if bound.is_none() { end } else { bound.as_small_int()? };
            Some((if index < 0 { index + len } else { index }).clamp(0, len) as usize)
        };
        let (start, stop) = (place(start, 0)?, place(stop, len)?);
        let range = start..stop.max(start);
        list.with_items(|items| match items {
            Items::Ints(all) if is_sum => Some(sum_of_ints(0, &all[range])),
            Items::Floats(all) if is_sum => sum_of_floats(0.0, &all[range]),
            Items::Ints(all) => extreme(&all[range], wants_least),
            Items::Floats(all) => extreme(&all[range], wants_least),
            _ => None,
        })
    });
    reduced.unwrap_or(Value::UNSET)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_give_what_single_items_give() {
        let mut random = fastrand::Rng::with_seed(1);
        let samples = [0.0, -0.0, 0.1, -0.7, 1e16, -1e16, 1e-9, f64::MAX, f64::INFINITY, f64::NAN];
        let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        for _ in 0..3000 {
            let choices = &samples[..random.usize(2..=samples.len())];
            let all = Vec::from_iter((0..random.usize(1..70)).map(|_| *random.choice(choices).unwrap()));
            let start = Compensated::starting_at(0.5);
            assert!(same(start.plus_all(&all).result(), all.iter().copied().fold(start, Compensated::plus).result()));
            let least = all.iter().fold(all[0], |best, &next| if next < best { next } else { best });
            let most = all.iter().fold(all[0], |best, &next| if next > best { next } else { best });
            assert!(same(best(all[0], &all, true), least) && same(best(all[0], &all, false), most));
        }
    }
}
