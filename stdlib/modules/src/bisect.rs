//! `bisect`: binary search in sorted sequences.

use catnipc_abi::layout::TypeId;
use catnipc_builtins::sorting::less;
use catnipc_runtime::protocol::{attribute, call, index};
use catnipc_runtime::{Args, Error, Items, Name, OrNone, Result, Value, builtins, library_module};

library_module! {
    bisect,
    functions: builtins![
        bisect_left(; a, x, lo, hi; key) [calls(key), usually(Type::INT)],
        bisect_right(; a, x, lo, hi; key) [calls(key), usually(Type::INT)],
        bisect_right as "bisect"(; a, x, lo, hi; key) [calls(key), usually(Type::INT)],
        insort_left(; a, x, lo, hi; key) [changes(a), calls(key), needs(&["insert"]), flow(Flow::InsertsInOrder)],
        insort_right(; a, x, lo, hi; key) [changes(a), calls(key), needs(&["insert"]), flow(Flow::InsertsInOrder)],
        insort_right as "insort"(; a, x, lo, hi; key) [changes(a), calls(key), needs(&["insert"]), flow(Flow::InsertsInOrder)],
    ],
}

/// Which side of the items equal to the one sought is wanted.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
}

/// The first position in `low..high` that does not come before the place sought. The probes are
/// Python's, so that even an unsorted sequence gives its answer.
#[inline(always)]
fn partition(mut low: usize, mut high: usize, is_before: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if is_before(middle)? { (middle + 1, high) } else { (low, middle) };
    }
    Ok(low)
}

#[inline(always)]
fn is_before<T>(side: Side, item: &T, x: &T, less: impl Fn(&T, &T) -> Result<bool>) -> Result<bool> {
    if side == Side::Left { less(item, x) } else { less(x, item).map(|is_after| !is_after) }
}

#[inline(always)]
fn search(side: Side, a: &Value, x: &Value, lo: Option<i64>, hi: Option<i64>, key: Option<&Value>) -> Result<usize> {
    let low = usize::try_from(lo.unwrap_or(0)).map_err(|_| Error::value("lo must be non-negative"))?;
    let high = hi.filter(|&hi| hi != -1).map_or_else(|| index::length(a), |hi| Ok(hi.max(0) as usize))?;
    if let Some(list) = a.as_list().filter(|list| key.is_none() && high <= list.len() && a.type_id() < TypeId::LIST_ANY)
    {
        let unboxed = list.with_items(|items| match items {
            Items::Ints(all) => {
                x.as_int().map(|x| partition(low, high, |at| is_before(side, &all[at], &x, unboxed_less)))
            }
            Items::Floats(all) => {
                x.as_float().map(|x| partition(low, high, |at| is_before(side, &all[at], &x, unboxed_less)))
            }
            _ => None,
        });
        if let Some(found) = unboxed {
            return found;
        }
    }
    partition(low, high, |at| is_before(side, &keyed(key, index::get_item(a, &at.into())?)?, x, less))
}

#[inline(always)]
fn unboxed_less<T: PartialOrd>(a: &T, b: &T) -> Result<bool> {
    Ok(a < b)
}

#[inline(always)]
fn keyed(key: Option<&Value>, item: Value) -> Result<Value> {
    match key {
        Some(key) => call::callback(key, &[item]),
        None => Ok(item),
    }
}

fn insert(side: Side, a: &Value, x: Value, lo: Option<i64>, hi: Option<i64>, key: Option<&Value>) -> Result<()> {
    a.write_barrier();
    let at = search(side, a, &keyed(key, x.clone())?, lo, hi, key)?;
    match a.as_list() {
        Some(list) => list.insert(at.min(list.len()), x),
        None => drop(attribute::call_method(Name::of("insert"), Args::new(&[a.clone(), at.into(), x]))?),
    }
    Ok(())
}

fn bisect_left(a: &Value, x: &Value, lo: Option<i64>, hi: OrNone<i64>, key: OrNone<&Value>) -> Result<usize> {
    search(Side::Left, a, x, lo, hi.0, key.0)
}

fn bisect_right(a: &Value, x: &Value, lo: Option<i64>, hi: OrNone<i64>, key: OrNone<&Value>) -> Result<usize> {
    search(Side::Right, a, x, lo, hi.0, key.0)
}

fn insort_left(a: &Value, x: Value, lo: Option<i64>, hi: OrNone<i64>, key: OrNone<&Value>) -> Result<()> {
    insert(Side::Left, a, x, lo, hi.0, key.0)
}

fn insort_right(a: &Value, x: Value, lo: Option<i64>, hi: OrNone<i64>, key: OrNone<&Value>) -> Result<()> {
    insert(Side::Right, a, x, lo, hi.0, key.0)
}
