//! The builtins that measure, walk and order iterables.

use catnipc_abi::operator::CompareOp;
use catnipc_runtime::core::sync::cell::Cell;
use catnipc_runtime::protocol::arith::reduce;
use catnipc_runtime::protocol::iter::{self, Cursor};
use catnipc_runtime::protocol::{call, compare, index, text};
use catnipc_runtime::types::number;
use catnipc_runtime::types::range::Range;
use catnipc_runtime::types::set::Set;
use catnipc_runtime::types::slice::Slice;
use catnipc_runtime::{Args, Builtin, Error, Items, Member, Object, OrNone, Rest, Result, Value, builtins, members};

use crate::iterators::{self, Adapter, Calls, Columns, Enumerate, Filter, Map, Zip};
use crate::methods::Table;
use crate::sorting;
use crate::type_object::{TypeObject, constructor};

pub(super) static FUNCTIONS: &[Builtin] = builtins![
    len(obj) [shallow, monoid, usually(Type::INT), intrinsic(Intrinsic::Len)],
    iterator as "iter"(object, sentinel) [makes_iterable, flow(Flow::Items(Type::ITERATOR))],
    next(iterator, default) [flow(Flow::Next)],
    any(iterable) [monoid, intrinsic(Intrinsic::Any)],
    all(iterable) [monoid, intrinsic(Intrinsic::All)],
    sorted(iterable; ; key, reverse) [calls(key), makes_iterable, flow(Flow::Sorted)],
    min(arguments; ; key, default) [calls(key), monoid, flow(Flow::Extreme), intrinsic(Intrinsic::Min)],
    max(arguments; ; key, default) [calls(key), monoid, flow(Flow::Extreme), intrinsic(Intrinsic::Max)],
];

pub(super) static VALUES: &[Member] = members![
    "range": type RANGE,
    "slice": type SLICE,
    "frozenset": type FROZENSET,
    "reversed": type REVERSED,
    "enumerate": type ENUMERATE,
    "zip": type ZIP,
    "map": type MAP,
    "filter": type FILTER,
];

/// The type of the iterators that the function of the same name returns, from its row of `builtins!`.
macro_rules! iterator_type {
    ($name:ident $parameters:tt $declarations:tt) => {
        TypeObject::new(stringify!($name), constructor!($name $parameters $declarations), |value| {
            value.as_object().is_some_and(|object| object.is_iterator() && object.type_name() == stringify!($name))
        })
    };
}

static REVERSED: TypeObject = iterator_type!(reversed(sequence) [makes_iterable, flow(Flow::Items(Type::ITERATOR)), intrinsic(Intrinsic::Reversed)]);
static ENUMERATE: TypeObject = iterator_type!(enumerate(; iterable, start) [makes_iterable, flow(Flow::Enumerate), intrinsic(Intrinsic::Enumerate)]);
static ZIP: TypeObject =
    iterator_type!(zip(iterables; ; strict) [makes_iterable, flow(Flow::Zip), intrinsic(Intrinsic::Zip)]);
static MAP: TypeObject = iterator_type!(map(arguments) [makes_iterable, flow(Flow::Map), intrinsic(Intrinsic::Map)]);
static FILTER: TypeObject =
    iterator_type!(filter(function, iterable) [makes_iterable, flow(Flow::Filter), intrinsic(Intrinsic::Filter)]);

static RANGE: TypeObject = TypeObject::new(
    "range",
    constructor!("range" = range, [makes_iterable, flow(Flow::Range), intrinsic(Intrinsic::Range)]),
    |value| value.downcast::<Range>().is_some(),
)
.with_method_table(Table::Range);

static SLICE: TypeObject =
    TypeObject::new("slice", constructor!("slice" = slice, [pure]), |value| value.downcast::<Slice>().is_some())
        .with_method_table(Table::Slice);

static FROZENSET: TypeObject =
    TypeObject::new("frozenset", constructor!("frozenset" = frozenset, [flow(Flow::Items(Type::SET))]), is_frozen_set)
        .with_method_table(Table::FrozenSet);

/// The arguments of a constructor that takes from `least` to `most`, and no keyword.
#[inline]
fn positional<'a>(name: &str, args: Args<'a>, least: usize, most: usize) -> Result<&'a [Value]> {
    if !args.keywords.is_empty() {
        return Err(Error::type_error(format!("{name}() takes no keyword arguments")));
    }
    match args.positional.len() {
        given if given < least => Err(wrong_count(name, "least", least, given)),
        given if given > most => Err(wrong_count(name, "most", most, given)),
        _ => Ok(args.positional),
    }
}

#[cold]
fn wrong_count(name: &str, side: &str, limit: usize, given: usize) -> Error {
    let plural = if limit == 1 { "" } else { "s" };
    Error::type_error(format!("{name} expected at {side} {limit} argument{plural}, got {given}"))
}

/// The start, the stop and the step that `range` or `slice` is given, where a lone argument is the stop.
#[inline]
fn bounds(name: &str, args: Args, start: Value, step: Value) -> Result<[Value; 3]> {
    Ok(match positional(name, args, 1, 3)? {
        [stop] => [start, stop.clone(), step],
        given => [given[0].clone(), given[1].clone(), given.get(2).cloned().unwrap_or(step)],
    })
}

fn range(args: Args) -> Result<Value> {
    let [start, stop, step] = bounds("range", args, 0.into(), 1.into())?;
    Range::new(&start, &stop, &step).map(Value::object)
}

fn slice(args: Args) -> Result<Value> {
    Ok(Value::object(Slice { bounds: bounds("slice", args, Value::NONE, Value::NONE)? }))
}

fn is_frozen_set(value: &Value) -> bool {
    value.downcast().is_some_and(Set::is_frozen)
}

fn frozenset(args: Args) -> Result<Value> {
    match positional("frozenset", args, 0, 1)? {
        [items] if is_frozen_set(items) => Ok(items.clone()),
        [items] => Set::of(items, true).map(Value::from),
        _ => Ok(Set::new(true).into()),
    }
}

fn len(value: &Value) -> Result<usize> {
    index::length(value)
}

fn iterator(object: &Value, sentinel: Option<Value>) -> Result<Value> {
    let Some(sentinel) = sentinel else { return iter::iterator(object) };
    if !call::is_callable(object) {
        return Err(Error::type_error("iter(v, w): v must be callable"));
    }
    Ok(Calls { function: object.clone(), sentinel, has_ended: Cell::new(false) }.into_value())
}

fn next(iterator: &Value, default: Option<Value>) -> Result<Value> {
    if !iterator.as_object().is_some_and(Object::is_iterator) {
        return Err(Error::type_error(format!("'{}' object is not an iterator", text::type_name(iterator))));
    }
    match default {
        Some(default) => Ok(iter::next(iterator)?.unwrap_or(default)),
        None => iterators::next(iterator),
    }
}

fn any(iterable: &Value) -> Result<bool> {
    Ok(iter::find(iterable, compare::truth)?.is_some())
}

fn all(iterable: &Value) -> Result<bool> {
    Ok(iter::find(iterable, |item| Ok(!compare::truth(item)?))?.is_none())
}

fn sorted(iterable: &Value, key: OrNone<&Value>, reverse: Option<bool>) -> Result<Items> {
    let mut items = iter::collect_items(iterable)?;
    sorting::sort(&mut items, key.0, reverse.unwrap_or(false))?;
    Ok(items)
}

fn reversed(sequence: &Value) -> Result<Value> {
    iter::reversed(sequence)
}

fn enumerate(iterable: &Value, start: Option<&Value>) -> Result<Value> {
    let start = start.map_or(Ok(0.into()), number::to_integer)?;
    Ok(Enumerate { items: Cursor::new(iterable)?, start, taken: Cell::new(0) }.into_value())
}

fn zip(iterables: Rest, strict: Option<bool>) -> Result<Value> {
    Ok(Zip { columns: Columns::new(iterables.0)?, strict: strict.unwrap_or(false) }.into_value())
}

fn map(arguments: Rest) -> Result<Value> {
    let [function, iterables @ ..] = arguments.0 else { return Err(too_few_to_map()) };
    if iterables.is_empty() {
        return Err(too_few_to_map());
    }
    Ok(Map { function: function.clone(), columns: Columns::new(iterables)? }.into_value())
}

fn too_few_to_map() -> Error {
    Error::type_error("map() must have at least two arguments.")
}

fn filter(test: Value, iterable: &Value) -> Result<Value> {
    Ok(Filter { test, items: Cursor::new(iterable)? }.into_value())
}

fn min(arguments: Rest, key: OrNone<&Value>, default: Option<Value>) -> Result<Value> {
    extreme("min", CompareOp::Lt, arguments.0, key.0, default)
}

fn max(arguments: Rest, key: OrNone<&Value>, default: Option<Value>) -> Result<Value> {
    extreme("max", CompareOp::Gt, arguments.0, key.0, default)
}

/// The first item that no later one `beats`.
#[inline]
fn extreme(
    name: &str,
    beats: CompareOp,
    given: &[Value],
    key: Option<&Value>,
    default: Option<Value>,
) -> Result<Value> {
    let mut best: Option<(Value, Option<Value>)> = None;
    let mut consider = |item: Value| {
        let score = key.map(|key| call::callback(key, std::slice::from_ref(&item))).transpose()?;
        if let Some((leader, record)) = &best
            && !compare::test(beats, score.as_ref().unwrap_or(&item), record.as_ref().unwrap_or(leader))?
        {
            return Ok(());
        }
        best = Some((item, score));
        Ok(())
    };
    match given {
        [] => return Err(wrong_count(name, "least", 1, 0)),
        [items]
            if key.is_none()
                && let Some(found) = unboxed_extreme(items, beats) =>
        {
            return Ok(found);
        }
        [items] => iter::for_each(items, consider)?,
        _ if default.is_some() => {
            let message = format!("Cannot specify a default for {name}() with multiple positional arguments");
            return Err(Error::type_error(message));
        }
        items => items.iter().cloned().try_for_each(&mut consider)?,
    }
    best.map(|(item, _)| item).or(default).ok_or_else(|| Error::value(format!("{name}() iterable argument is empty")))
}

/// The fast path of [`extreme`], for a list of unboxed numbers that is not empty.
fn unboxed_extreme(list: &Value, beats: CompareOp) -> Option<Value> {
    list.as_list()?.with_items(|items| match items {
        Items::Ints(items) => reduce::extreme(items, beats == CompareOp::Lt),
        Items::Floats(items) => reduce::extreme(items, beats == CompareOp::Lt),
        Items::Numbers(_) | Items::Bools(_) | Items::Any(_) => None,
    })
}
