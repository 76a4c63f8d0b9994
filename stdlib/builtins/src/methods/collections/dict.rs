//! The methods of dicts and of their views.

use catnipc_runtime::types::dict::{self, Dict, DictView, Part};
use catnipc_runtime::{Builtin, Error, Keywords, Result, Tuple, Value};

use super::set::isdisjoint;
use crate::container_methods;

pub static METHODS: &[Builtin] = container_methods![assignable:
    get(dict, key, default) [flow(Flow::Get), intrinsic(Intrinsic::DictGet)],
    clear(dict) [changes(dict)],
    copy(dict) [flow(Flow::Copy)],
    fromkeys(dict, iterable, value) [pure],
    items(dict) [makes_iterable, flow(Flow::Pairs), intrinsic(Intrinsic::DictView(2))],
    keys(dict) [makes_iterable, flow(Flow::Keys), intrinsic(Intrinsic::DictView(0))],
    pop(dict, key, default) [changes(dict), flow(Flow::Pop)],
    popitem(dict) [changes(dict), flow(Flow::Pair)],
    setdefault(dict, key, default) [changes(dict), flow(Flow::SetDefault)],
    update(dict, other, named) [changes(dict), flow(Flow::Updates)],
    values(dict) [makes_iterable, flow(Flow::Values), intrinsic(Intrinsic::DictView(1))],
];

pub(crate) static SET_VIEW_METHODS: &[Builtin] = container_methods![isdisjoint(view, other)[pure],];

pub(crate) static VALUES_METHODS: &[Builtin] = container_methods![];

fn get(dict: &Dict, key: &Value, default: Option<&Value>) -> Result<Option<Value>> {
    Ok(dict.get(key)?.or_else(|| default.cloned()))
}

fn clear(dict: &Dict) {
    dict.remove_all();
}

fn copy(dict: &Dict) -> Result<Dict> {
    dict.copy()
}

fn fromkeys(_: &Dict, iterable: &Value, value: Option<Value>) -> Result<Dict> {
    Dict::with_keys(iterable, value)
}

fn items(dict: &Value) -> Option<Value> {
    DictView::of(dict, Part::Items)
}

fn keys(dict: &Value) -> Option<Value> {
    DictView::of(dict, Part::Keys)
}

fn values(dict: &Value) -> Option<Value> {
    DictView::of(dict, Part::Values)
}

fn pop(dict: &Dict, key: &Value, default: Option<Value>) -> Result<Value> {
    // An empty dict does not hash the key.
    let removed = if dict.is_empty() { None } else { dict.remove(key)? };
    removed.or(default).ok_or_else(|| dict::missing_key(key))
}

fn popitem(dict: &Dict) -> Result<Value> {
    let pair = dict.pop_last().ok_or_else(|| Error::key("'popitem(): dictionary is empty'"))?;
    Ok(Tuple::of(pair.into()))
}

fn setdefault(dict: &Dict, key: &Value, default: Option<Value>) -> Result<Value> {
    dict.get_or_insert(key, default.unwrap_or_default())
}

fn update(dict: &Dict, other: Option<&Value>, named: Keywords) -> Result<()> {
    other.map_or(Ok(()), |other| dict.update(other))?;
    named.iter().try_for_each(|(name, value)| dict.insert(&name.into(), value.clone()))
}

/// `dict(source, **named)`.
pub fn filled(source: Option<&Value>, named: Keywords) -> Result<Dict> {
    let dict = Dict::default();
    update(&dict, source, named).map(|()| dict)
}
