//! The methods of sets and frozen sets.

use catnipc_runtime::protocol::{compare, index, iter};
use catnipc_runtime::types::dict::{self, DictView};
use catnipc_runtime::types::set::Set;
use catnipc_runtime::{Builtin, Error, Rest, Result, Value};

use crate::container_methods;

/// The given rows, then the methods that change nothing.
macro_rules! set_methods {
    ($($rows:tt)*) => {
        container_methods![
            $($rows)*
            copy(set) [flow(Flow::Copy)],
            difference(set, others) [flow(Flow::Copy)],
            intersection(set, others) [flow(Flow::Copy)],
            isdisjoint(set, other) [pure],
            issubset(set, other) [pure],
            issuperset(set, other) [pure],
            symmetric_difference(set, other) [flow(Flow::Union)],
            union(set, others) [flow(Flow::Union)],
        ]
    };
}

pub(crate) static FROZEN_METHODS: &[Builtin] = set_methods![];

pub static METHODS: &[Builtin] = set_methods![
    add(set, item) [changes(set), flow(Flow::Adds), intrinsic(Intrinsic::SetAdd)],
    clear(set) [changes(set)],
    difference_update(set, others) [changes(set)],
    discard(set, item) [changes(set)],
    intersection_update(set, others) [changes(set)],
    pop(set) [changes(set), flow(Flow::Pop)],
    remove(set, item) [changes(set)],
    symmetric_difference_update(set, other) [changes(set), flow(Flow::Extends)],
    update(set, others) [changes(set), flow(Flow::Extends)],
];

fn copy(set: &Set) -> Result<Set> {
    set.copy()
}

fn difference(set: &Set, others: Rest) -> Result<Set> {
    let Some((first, rest)) = others.0.split_first() else { return set.copy() };
    let result = set.difference(first)?;
    difference_update(&result, Rest(rest))?;
    Ok(result)
}

fn intersection(set: &Set, others: Rest) -> Result<Set> {
    let Some((first, rest)) = others.0.split_first() else { return set.copy() };
    rest.iter().try_fold(set.intersection(first)?, |common, other| common.intersection(other))
}

/// For a set or a view. Of two such, the smaller is walked.
pub(super) fn isdisjoint(this: &Value, other: &Value) -> Result<bool> {
    let is_set_like = other.downcast::<Set>().is_some() || other.downcast().is_some_and(DictView::is_set_like);
    let is_larger = is_set_like && index::length(other)? > index::length(this)?;
    let (walked, searched) = if is_larger { (this, other) } else { (other, this) };
    Ok(iter::find(walked, |item| compare::contains(searched, item))?.is_none())
}

fn issubset(set: &Set, other: &Value) -> Result<bool> {
    match other.downcast() {
        Some(other) => set.is_subset(other),
        None => Ok(set.intersection(other)?.len() == set.len()),
    }
}

fn issuperset(set: &Set, other: &Value) -> Result<bool> {
    Ok(iter::find(other, |item| Ok(!set.has(item)?))?.is_none())
}

fn symmetric_difference(set: &Set, other: &Value) -> Result<Set> {
    set.symmetric_difference(other)
}

fn union(set: &Set, others: Rest) -> Result<Set> {
    let result = set.copy()?;
    update(&result, others)?;
    Ok(result)
}

fn add(set: &Set, item: &Value) -> Result<()> {
    set.add(item)
}

fn clear(set: &Set) {
    set.remove_all();
}

fn difference_update(set: &Set, others: Rest) -> Result<()> {
    others.0.iter().try_for_each(|other| set.difference_update(other))
}

fn discard(set: &Set, item: &Value) -> Result<()> {
    set.discard(item).map(drop)
}

fn intersection_update(set: &Set, others: Rest) -> Result<()> {
    intersection(set, others).and_then(|common| set.shrink_to(common))
}

fn pop(set: &Set) -> Result<Value> {
    set.pop().ok_or_else(|| Error::key("'pop from an empty set'"))
}

fn remove(set: &Set, item: &Value) -> Result<()> {
    if set.discard(item)? { Ok(()) } else { Err(dict::missing_key(item)) }
}

fn symmetric_difference_update(set: &Set, other: &Value) -> Result<()> {
    set.symmetric_difference_update(other)
}

fn update(set: &Set, others: Rest) -> Result<()> {
    others.0.iter().try_for_each(|other| set.update(other))
}
