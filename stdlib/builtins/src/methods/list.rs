//! The methods of lists and tuples.

use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::{compare, index, iter, text};
use catnipc_runtime::types::number;
use catnipc_runtime::types::slice::Span;
use catnipc_runtime::{Builtin, Error, Items, List, OrNone, Result, Tuple, Value};

use crate::{container_methods, sorting};

pub static METHODS: &[Builtin] = container_methods![assignable:
    append(list, item) [changes(list), no_user_code, flow(Flow::Adds), intrinsic(Intrinsic::ListAppend)],
    pop(list, index) [changes(list), inert(list), flow(Flow::Pop), intrinsic(Intrinsic::ListPop)],
    clear(list) [changes(list)],
    copy(list) [no_user_code, flow(Flow::Copy)],
    count(list, value) [usually(Type::INT)],
    extend(list, iterable) [changes(list), flow(Flow::Extends)],
    list_index as "index"(list, value, start, stop) [usually(Type::INT)],
    insert(list, index, item) [changes(list), inert(list), inert(item), flow(Flow::Inserts)],
    remove(list, value) [changes(list)],
    reverse(list) [changes(list), no_user_code],
    sort(list; ; key, reverse) [changes(list), calls(key), flow(Flow::Sorts)],
];

pub(crate) static TUPLE_METHODS: &[Builtin] = container_methods![indexed:
    count(tuple, value) [usually(Type::INT)],
    tuple_index as "index"(tuple, value, start, stop) [usually(Type::INT)],
];

fn append(list: &List, item: Value) {
    list.push(item);
}

fn pop(list: &List, index: Option<i64>) -> Result<Value> {
    match index {
        Some(index) if !list.is_empty() => {
            let position = index::within(index, list.len()).ok_or_else(|| Error::index("pop index out of range"))?;
            Ok(list.remove(position))
        }
        _ => list.pop().ok_or_else(|| Error::index("pop from empty list")),
    }
}

fn clear(list: &List) {
    list.clear();
}

fn copy(list: &List) -> Result<Items> {
    heap::check_size(list.len(), size_of::<Value>()).map(|()| list.items())
}

/// How many items of any iterable equal `value`.
pub fn count(items: &Value, value: &Value) -> Result<usize> {
    let mut found = 0;
    iter::for_each(items, |item| compare::same_or_equal(&item, value).map(|equal| found += usize::from(equal)))?;
    Ok(found)
}

fn extend(list: &Value, iterable: &Value) -> Result<()> {
    iter::extend_list(list, iterable)
}

/// The position of the first of `items` that equals `value`.
pub(super) fn position(items: impl Iterator<Item = Result<Value>>, value: &Value) -> Result<Option<usize>> {
    for (position, item) in items.enumerate() {
        if compare::same_or_equal(&item?, value)? {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

/// The position of the first item that equals `value`, between the optional bounds of `index`. `get` reads the items.
fn position_between(
    len: usize,
    get: impl Fn(usize) -> Option<Value>,
    value: &Value,
    bounds: [Option<&Value>; 2],
) -> Result<Option<usize>> {
    if bounds.iter().flatten().any(|bound| number::Integer::of(bound).is_none()) {
        return Err(Error::type_error("slice indices must be integers or have an __index__ method"));
    }
    let [start, stop] = bounds.map(|bound| bound.cloned().unwrap_or_default());
    let span = Span::new(&start, &stop, &Value::NONE, len)?;
    Ok(position(span.positions().map_while(get).map(Ok), value)?.map(|found| span.start + found))
}

/// The `ValueError` for a value that is not in a container of the given kind.
pub(super) fn not_in(kind: &str, value: &Value) -> Error {
    text::repr(value).map_or_else(|error| error, |shown| Error::value(format!("{shown} is not in {kind}")))
}

fn list_index(list: &List, value: &Value, start: Option<&Value>, stop: Option<&Value>) -> Result<usize> {
    position_between(list.len(), |at| list.get(at), value, [start, stop])?.ok_or_else(|| not_in("list", value))
}

fn tuple_index(tuple: &Tuple, value: &Value, start: Option<&Value>, stop: Option<&Value>) -> Result<usize> {
    let found = position_between(tuple.len(), |at| tuple.get(at).cloned(), value, [start, stop])?;
    found.ok_or_else(|| Error::value("tuple.index(x): x not in tuple"))
}

fn insert(list: &List, index: i64, item: Value) {
    let end = if index < 0 { 0 } else { list.len() };
    list.insert(index::within(index, list.len()).unwrap_or(end), item);
}

fn remove(list: &List, value: &Value) -> Result<()> {
    let found = position(list.iter().map(Ok), value)?.ok_or_else(|| Error::value("list.remove(x): x not in list"))?;
    // A comparison may have shortened the list.
    if found < list.len() {
        list.remove(found);
    }
    Ok(())
}

fn reverse(list: &List) {
    list.reverse();
}

/// The list is empty while it is sorted, so that user code cannot disturb the sort.
fn sort(list: &List, key: OrNone<&Value>, reverse: Option<bool>) -> Result<()> {
    let mut items = list.take();
    let outcome = sorting::sort(&mut items, key.0, reverse.unwrap_or(false));
    let intruders = list.replace(items);
    outcome?;
    if intruders.is_empty() { Ok(()) } else { Err(Error::value("list modified during sort")) }
}
