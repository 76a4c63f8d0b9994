//! `sum`, `min` and `max` of unboxed numbers.

use crate::{Items, Value};

#[derive(Clone, Copy)]
pub enum Reduction {
    Sum,
    Min,
    Max,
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

    #[inline]
    pub fn plus(self, x: f64) -> Compensated {
        let sum = self.sum + x;
        let lost = if self.sum.abs() >= x.abs() { (self.sum - sum) + x } else { (x - sum) + self.sum };
        Compensated { sum, lost: self.lost + lost }
    }

    pub fn result(self) -> f64 {
        // Adding zero would lose the sign of a zero, and adding NaN would lose an infinity.
        if self.lost != 0.0 && self.lost.is_finite() { self.sum + self.lost } else { self.sum }
    }
}

pub fn sum_of_ints(start: i64, all: &[i64]) -> Value {
    all.iter().fold(i128::from(start), |total, &n| total + i128::from(n)).into()
}

/// `None` if there are none.
pub fn sum_of_floats(start: f64, all: &[f64]) -> Option<Value> {
    let (first, rest) = all.split_first()?;
    Some(rest.iter().copied().fold(Compensated::starting_at(start + first), Compensated::plus).result().into())
}

/// The first of the least items, or of the greatest.
pub fn extreme<T: Copy + PartialOrd + Into<Value>>(all: &[T], wants_least: bool) -> Option<Value> {
    let best = match wants_least {
        true => all.iter().copied().reduce(|best, next| if next < best { next } else { best }),
        false => all.iter().copied().reduce(|best, next| if next > best { next } else { best }),
    };
    best.map(Into::into)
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
