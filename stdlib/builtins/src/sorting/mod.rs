//! Stable sorting, for `sorted` and `list.sort`.
//!
//! Keys of one plain kind are turned into integer ranks and sorted unboxed. Whatever the ranks leave
//! undecided is compared with `<`, by a sort that tolerates any answer.

mod merge;

use std::cmp::Ordering;

use catnipc_abi::operator::CompareOp;
use catnipc_runtime::core::heap;
use catnipc_runtime::core::interrupt;
use catnipc_runtime::protocol::{call, compare};
use catnipc_runtime::{Error, Items, Result, Value};

/// The most ranks or unboxed items that are sorted with no check for an interrupt.
const LONGEST_UNCHECKED: usize = 1 << 23;

/// Each further column of tuples that is ranked may keep the ranks of those before it.
const MOST_RANKED_COLUMNS: usize = 3;

/// What sorting boxed items takes for each: its key, its rank, and its place in two orders.
const SCRATCH_BYTES: usize = 32;

/// Sorts `items`. If a comparison fails, they are left as they were.
pub fn sort(items: &mut Items, key: Option<&Value>, reverse: bool) -> Result<()> {
    if key.is_none() && sort_unboxed(items, reverse)? {
        return Ok(());
    }
    if u32::try_from(items.len()).is_err() {
        return Err(Error::memory("too many items to sort"));
    }
    heap::check_size(items.len(), SCRATCH_BYTES)?;
    let mut values = std::mem::take(items).into_values();
    let order = sorted_order(&values, key, reverse);
    *items = match &order {
        Ok(order) => order.iter().map(|&at| std::mem::take(&mut values[at as usize])).collect(),
        Err(_) => values.into_iter().collect(),
    };
    order.map(drop)
}

/// Sorts unboxed items of which equal ones cannot be told apart. Returns `false` for any other items.
fn sort_unboxed(items: &mut Items, reverse: bool) -> Result<bool> {
    fn sort_ints(ints: &mut [i64], reverse: bool) -> Result<()> {
        sort_numbers(ints)?;
        if reverse {
            ints.reverse();
        }
        Ok(())
    }
    match items {
        Items::Ints(ints) => sort_ints(ints, reverse)?,
        Items::Floats(floats) if floats.iter().all(|x| !x.is_nan() && x.to_bits() != (-0.0_f64).to_bits()) => {
            heap::check_size(floats.len(), size_of::<i64>())?;
            let mut ranks: Vec<i64> = floats.iter().map(|x| flip_negative(x.to_bits() as i64)).collect();
            sort_ints(&mut ranks, reverse)?;
            *floats = ranks.into_iter().map(|rank| f64::from_bits(flip_negative(rank) as u64)).collect();
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// A long input is split at its median, so that an interrupt need not wait for the whole sort.
fn sort_numbers<T: Ord>(numbers: &mut [T]) -> Result<()> {
    if numbers.len() <= LONGEST_UNCHECKED || numbers.is_sorted() {
        numbers.sort_unstable();
        return Ok(());
    }
    let (lower, _, upper) = numbers.select_nth_unstable(numbers.len() / 2);
    [lower, upper].into_iter().try_for_each(|half| interrupt::check().and_then(|()| sort_numbers(half)))
}

/// Makes the bits of floats compare as the floats do, and back again.
fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// The positions of `values`, in sorted order.
pub fn sorted_order(values: &[Value], key: Option<&Value>, reverse: bool) -> Result<Vec<u32>> {
    let computed = key.map(|key| call::callback_on_each(key, values)).transpose()?;
    let keys = computed.as_deref().unwrap_or(values);
    // Reversing before and after keeps equal items in their first order.
    let mut order: Vec<u32> = (0..values.len() as u32).collect();
    if reverse {
        order.reverse();
    }
    sort_from_column(keys, &mut order, 0)?;
    if reverse {
        order.reverse();
    }
    Ok(order)
}

/// Sorts the positions `order` by their keys. If those are tuples, they are equal before `column`.
fn sort_from_column(keys: &[Value], order: &mut [u32], column: usize) -> Result<()> {
    if column == 0 && sort_by_narrow_ints(keys, order)? {
        return Ok(());
    }
    let is_less = |left: u32, right: u32| less(&keys[left as usize], &keys[right as usize]);
    let Some(mut ranked) = ranked(keys, order, column) else { return merge::sort(order, &is_less) };
    sort_numbers(&mut ranked)?;
    let sorted: Vec<u32> = ranked.iter().map(|&entry| order[entry as u32 as usize]).collect();
    order.copy_from_slice(&sorted);
    drop(sorted);
    let mut rest = order;
    for tied in ranked.chunk_by(|left, right| left >> u32::BITS == right >> u32::BITS) {
        let tied = rest.split_off_mut(..tied.len()).expect("there is a rank for each position");
        // The rank of a string comes from its start alone.
        let item = |at: u32| keys[at as usize].as_tuple().map(|items| items[column].as_text());
        if column < MOST_RANKED_COLUMNS
            && tied.len() >= merge::SHORT
            && item(tied[0]).is_some()
            && tied.iter().all(|&at| item(at) == item(tied[0]))
        {
            sort_from_column(keys, tied, column + 1)?;
        } else if tied.len() > 1 {
            merge::sort(tied, &is_less)?;
        }
    }
    Ok(())
}

/// Sorts `order` if the keys are integers, or tuples of as many integers, that fit one word together with their places.
/// Returns whether they are.
fn sort_by_narrow_ints(keys: &[Value], order: &mut [u32]) -> Result<bool> {
    let Some(first) = keys.first() else { return Ok(true) };
    let columns = first.as_tuple().map(|items| items.len());
    let item = |at: u32, column: usize| match (&keys[at as usize], columns) {
        (key, None) => key.as_small_int(),
        (key, Some(count)) => key.as_tuple().filter(|items| items.len() == count)?[column].as_small_int(),
    };
    if columns == Some(0) || (0..columns.unwrap_or(1)).any(|column| item(0, column).is_none()) {
        return Ok(false);
    }
    let place_bits = order.len().next_power_of_two().ilog2();
    let (mut ranked, mut used) = (Vec::from_iter(0..order.len() as u64), place_bits);
    for column in (0..columns.unwrap_or(1)).rev() {
        let widened = |(least, most): (i64, i64), &at| item(at, column).map(|n| (least.min(n), most.max(n)));
        let Some((least, most)) = order.iter().try_fold((i64::MAX, i64::MIN), widened) else { return Ok(false) };
        let bits = u64::BITS - most.abs_diff(least).leading_zeros();
        if used + bits >= u64::BITS {
            return Ok(false);
        }
        for (rank, &at) in ranked.iter_mut().zip(&*order) {
            *rank |= item(at, column).map_or(0, |n| n.abs_diff(least)) << used;
        }
        used += bits;
    }
    sort_numbers(&mut ranked)?;
    ranked.iter_mut().for_each(|rank| *rank = order[*rank as usize & ((1 << place_bits) - 1)].into());
    order.iter_mut().zip(ranked).for_each(|(position, sorted)| *position = sorted as u32);
    Ok(true)
}

/// Maps the keys of one kind to 96 bits, so that a lower rank means a lower key.
type Rank = fn(&Value) -> Option<u128>;

const RANKS: [Rank; 3] = [
    |key| key.as_int().map(rank_of_int),
    // Adding zero makes the two zeros one.
    |key| key.as_float().filter(|x| !x.is_nan()).map(|x| rank_of_int(flip_negative((x + 0.0).to_bits() as i64))),
    |key| {
        let mut prefix = [0; 16];
        prefix[4..].iter_mut().zip(key.as_text()?.bytes()).for_each(|(slot, byte)| *slot = byte);
        Some(u128::from_be_bytes(prefix))
    },
];

fn rank_of_int(n: i64) -> u128 {
    n.abs_diff(i64::MIN).into()
}

/// The rank of each key of `order` above its place there, if the keys are many and all have one.
/// Tuples are ranked by their items at `column`.
fn ranked(keys: &[Value], order: &[u32], column: usize) -> Option<Vec<u128>> {
    if order.len() < merge::SHORT {
        return None;
    }
    let are_tuples = keys[0].as_tuple().is_some();
    let leader = |at: u32| {
        let key = &keys[at as usize];
        if are_tuples { key.as_tuple()?.get(column) } else { Some(key) }
    };
    RANKS.iter().find_map(|rank| {
        order.iter().zip(0..).map(|(&at, place)| Some(rank(leader(at)?)? << u32::BITS | place)).collect()
    })
}

/// `left < right`, with tuples of plain items compared in one pass.
#[inline]
pub fn less(left: &Value, right: &Value) -> Result<bool> {
    plainly_less(left, right).map_or_else(|| compare::test(CompareOp::Lt, left, right), Ok)
}

/// `left < right`, if the two are plain items or tuples of those, which no code of the program compares.
#[inline]
pub fn plainly_less(left: &Value, right: &Value) -> Option<bool> {
    let order = match (left.as_tuple(), right.as_tuple()) {
        (Some(left), Some(right)) => {
            let mut orders = left.iter().zip(right.iter()).map(|(left, right)| plain_order(left, right));
            orders.find(|order| *order != Some(Ordering::Equal)).unwrap_or(Some(left.len().cmp(&right.len())))
        }
        _ => plain_order(left, right),
    };
    order.map(Ordering::is_lt)
}

/// The order of two integers, two floats or two strings.
#[inline]
fn plain_order(left: &Value, right: &Value) -> Option<Ordering> {
    if let (Some(left), Some(right)) = (left.as_small_int(), right.as_small_int()) {
        Some(left.cmp(&right))
    } else if let (Some(left), Some(right)) = (left.as_text(), right.as_text()) {
        Some(left.cmp(right))
    } else {
        left.as_float()?.partial_cmp(&right.as_float()?)
    }
}

#[cfg(test)]
mod tests {
    use catnipc_runtime::Tuple;

    use super::*;

    #[test]
    fn ranks_agree_with_a_stable_sort_by_comparison() {
        let mut random = fastrand::Rng::with_seed(1);
        let makers: [fn(i64) -> Value; 10] = [
            |n| Tuple::of([(n / 4).into(), (-n % 3).into(), 7.into()]),
            |n| Tuple::of([(n / 4).into(), (n << 42).into(), (-n << 20).into()]),
            Value::from,
            |n| (n << 42).into(),
            |n| (n << 58).into(),
            |n| (if n == 1 { -0.0 } else { n as f64 / 2.0 }).into(),
            |n| format!("{}{n}", "é".repeat(n.unsigned_abs() as usize)).into(),
            |n| Tuple::of([(n / 4).into(), (-n).to_string().into()]),
            |n| Tuple::of([format!("a long common start {}", n % 2).into(), (n % 3).into(), (n as f64).into()]),
            |n| if n % 2 == 0 { n.into() } else { (n as f64).into() },
        ];
        for (make, reverse) in makers.into_iter().flat_map(|make| [(make, false), (make, true)]) {
            let values: Vec<Value> = (0..300).map(|_| make(random.i64(-20..20))).collect();
            let mut expected: Vec<u32> = (0..300).collect();
            let below =
                |a: u32, b: u32| compare::test(CompareOp::Lt, &values[a as usize], &values[b as usize]).unwrap();
            expected
                .sort_by(|&a, &b| if reverse { below(a, b).cmp(&below(b, a)) } else { below(b, a).cmp(&below(a, b)) });
            assert_eq!(sorted_order(&values, None, reverse).unwrap(), expected);
        }
    }
}
