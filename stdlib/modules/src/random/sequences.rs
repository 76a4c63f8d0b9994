//! Choosing among the items of a sequence.

use std::collections::HashSet;

use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::{index, iter, text};
use catnipc_runtime::types::range::Range;
use catnipc_runtime::types::{dict, number};
use catnipc_runtime::{Error, OrNone, Result, Value};

use super::{Random, random};

fn item(sequence: &Value, at: usize) -> Result<Value> {
    index::get_item(sequence, &at.into())
}

/// The items that `draw` returns, as a list.
fn drawn(count: usize, mut draw: impl FnMut() -> Result<Value>) -> Result<Value> {
    let mut items = Vec::new();
    heap::reserve(&mut items, count)?;
    for _ in 0..count {
        items.push(draw()?);
    }
    Ok(items.into())
}

pub(super) fn choice(generator: &Random, sequence: &Value) -> Result<Value> {
    match index::length(sequence)? {
        0 => Err(Error::index("Cannot choose from an empty sequence")),
        length => item(sequence, generator.below(length as u64) as usize),
    }
}

pub(super) fn shuffle(generator: &Random, sequence: &Value) -> Result<()> {
    sequence.write_barrier();
    for last in (1..index::length(sequence)?).rev() {
        let other = generator.below(last as u64 + 1) as usize;
        let (chosen, displaced) = (item(sequence, other)?, item(sequence, last)?);
        index::set_item(sequence, &last.into(), &chosen)?;
        index::set_item(sequence, &other.into(), &displaced)?;
    }
    Ok(())
}

pub(super) fn choices(
    generator: &Random,
    population: &Value,
    OrNone(weights): OrNone<&Value>,
    OrNone(cum_weights): OrNone<&Value>,
    k: Option<i64>,
) -> Result<Value> {
    let (length, count) = (index::length(population)?, k.unwrap_or(1).max(0) as usize);
    let floats = |values| iter::collect(values)?.iter().map(number::to_f64).collect::<Result<Vec<f64>>>();
    let bounds = match (weights, cum_weights) {
        (None, None) => return drawn(count, || item(population, (random(generator) * length as f64) as usize)),
        (Some(_), Some(_)) => return Err(Error::type_error("Cannot specify both weights and cumulative weights")),
        (Some(weights), None) if weights.plain().as_int().is_some() => {
            return Err(Error::type_error(format!("The number of choices must be a keyword argument: k={weights:?}")));
        }
        (Some(weights), None) => running_totals(floats(weights)?),
        // A few draws look at only a few of the bounds.
        (None, Some(bounds)) if count < length && is_indexed(bounds) => {
            let bound = |at| number::to_f64(&item(bounds, at)?);
            return weighted(generator, population, (length, count), index::length(bounds)?, bound);
        }
        (None, Some(bounds)) => floats(bounds)?,
    };
    weighted(generator, population, (length, count), bounds.len(), |at| Ok(bounds[at]))
}

fn is_indexed(value: &Value) -> bool {
    value.as_list().is_some() || value.as_tuple().is_some() || value.downcast::<Range>().is_some()
}

/// `count` of the `length` items of a population, by the `given` running totals of their weights.
fn weighted(
    generator: &Random,
    population: &Value,
    (length, count): (usize, usize),
    given: usize,
    bound: impl Fn(usize) -> Result<f64>,
) -> Result<Value> {
    if given != length {
        return Err(Error::value("The number of weights does not match the population"));
    }
    let last = length.checked_sub(1).ok_or_else(|| Error::index("list index out of range"))?;
    let total = bound(last)?;
    if total <= 0.0 {
        return Err(Error::value("Total of weights must be greater than zero"));
    }
    if !total.is_finite() {
        return Err(Error::value("Total of weights must be finite"));
    }
    drawn(count, || {
        let (point, mut low, mut high) = (random(generator) * total, 0, last);
        while low < high {
            let middle = usize::midpoint(low, high);
            (low, high) = std::hint::select_unpredictable(point < bound(middle)?, (low, middle), (middle + 1, high));
        }
        item(population, low)
    })
}

fn running_totals(mut weights: Vec<f64>) -> Vec<f64> {
    for at in 1..weights.len() {
        weights[at] += weights[at - 1];
    }
    weights
}

pub(super) fn sample(generator: &Random, population: &Value, k: i64, OrNone(counts): OrNone<&Value>) -> Result<Value> {
    let is_unordered = dict::is_mapping(population)
        || matches!(text::type_name(population), "set" | "frozenset" | "dict_keys" | "dict_values" | "dict_items");
    let length = index::try_length(population).filter(|_| !is_unordered);
    let length = length
        .ok_or_else(|| Error::type_error("Population must be a sequence.  For dicts or sets, use sorted(d)."))??;
    let Some(counts) = counts else {
        return distinct(generator, length, k, |at| item(population, at));
    };
    let (mut bounds, mut total) = (Vec::new(), 0i64);
    for count in iter::collect(counts)? {
        total =
            total.saturating_add(count.plain().as_int().ok_or_else(|| Error::type_error("Counts must be integers"))?);
        bounds.push(total);
    }
    if bounds.len() != length {
        return Err(Error::value("The number of counts does not match the population"));
    }
    let total = usize::try_from(total).map_err(|_| Error::value("Counts must be non-negative"))?;
    distinct(generator, total, k, |at| item(population, bounds.partition_point(|&bound| bound <= at as i64)))
}

/// The items at `count` different positions below `length`.
fn distinct(generator: &Random, length: usize, count: i64, item: impl Fn(usize) -> Result<Value>) -> Result<Value> {
    let count = usize::try_from(count).ok().filter(|&count| count <= length);
    let count = count.ok_or_else(|| Error::value("Sample larger than population or is negative"))?;
    // The two methods draw differently, so the choice between them must be CPython's.
    let set_size = 21.0 + if count > 5 { 4f64.powf(((count as f64 * 3.0).ln() / 4f64.ln()).ceil()) } else { 0.0 };
    if length as f64 <= set_size {
        let mut pool = Vec::new();
        heap::reserve(&mut pool, length)?;
        pool.extend(0..length);
        return drawn(count, || item(pool.swap_remove(generator.below(pool.len() as u64) as usize)));
    }
    let mut taken = HashSet::new();
    drawn(count, || {
        loop {
            let at = generator.below(length as u64) as usize;
            if taken.insert(at) {
                return item(at);
            }
        }
    })
}
