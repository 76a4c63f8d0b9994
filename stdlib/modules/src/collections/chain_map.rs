//! `ChainMap`: several mappings searched in turn, of which the first takes the changes.

use catnipc_abi::operator::BinaryOp;
use catnipc_builtins::container_methods;
use catnipc_builtins::methods::collections::dict::filled;
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::context::check_stack;
use catnipc_runtime::core::error;
use catnipc_runtime::protocol::{attribute, compare, hash, index, iter, text};
use catnipc_runtime::types::dict::{self, Dict, DictView, Part};
use catnipc_runtime::{
    Args, Builtin, Error, Keywords, List, Name, Object, OrNone, Rest, Result, TextBuf, Trace, Value, builtins,
    serialize_fields,
};

pub(super) static TYPE: TypeObject = TypeObject::new(
    "collections.ChainMap",
    constructor!(new as "ChainMap"(maps) [needs(&["clear", "copy", "pop", "popitem"])]),
    |value| value.downcast::<ChainMap>().is_some(),
)
.with_statics(builtins![fromkeys(iterable, value)[pure]]);

pub(super) static METHODS: &[Builtin] = container_methods![assignable:
    get(this; key, default) [pure],
    keys(this) [pure],
    values(this) [pure],
    items(this) [pure],
    new_child(this; m; named) [pure],
    copy(this) [pure],
    copy as "__copy__"(this) [pure],
    pop(this, key, default) [changes(this)],
    popitem(this) [changes(this)],
    clear(this) [changes(this)],
    setdefault(this; key, default) [changes(this)],
    update(this, source, named) [changes(this)],
];

#[derive(Trace)]
struct ChainMap {
    /// A list, which programs may change.
    maps: Value,
}

fn chain(maps: impl IntoIterator<Item = Value>) -> Value {
    let maps: Vec<Value> = maps.into_iter().collect();
    Value::object(ChainMap { maps: if maps.is_empty() { List::of([dict::new()]) } else { maps.into() } })
}

impl ChainMap {
    fn maps(&self) -> Vec<Value> {
        self.maps.as_list().map(List::to_vec).unwrap_or_default()
    }

    fn first(&self) -> Result<Value> {
        check_stack().and_then(|()| index::get_item(&self.maps, &0.into()))
    }

    /// Calls a method of the first mapping.
    fn delegate(&self, method: &str, arguments: &[Value]) -> Result<Value> {
        let all: Vec<Value> = [self.first()?].into_iter().chain(arguments.iter().cloned()).collect();
        attribute::call_method(Name::of(method), Args::new(&all))
    }

    fn find(&self, key: &Value) -> Result<Option<Value>> {
        check_stack()?;
        for map in self.maps() {
            let found = match map.downcast::<Dict>() {
                Some(dict) => dict.get(key)?,
                None => (index::get_item(&map, key).map(Some))
                    .or_else(|failure| if failure.is(&error::KEY_ERROR) { Ok(None) } else { Err(failure) })?,
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn has(&self, key: &Value) -> Result<bool> {
        check_stack()?;
        self.maps().iter().try_fold(false, |found, map| Ok(found || compare::contains(map, key)?))
    }

    /// A dict of what the chain shows now.
    fn flattened(&self) -> Result<Value> {
        check_stack()?;
        let merged = Dict::default();
        self.maps().iter().rev().try_for_each(|map| merged.update(map))?;
        Ok(merged.into())
    }
}

fn new(Rest(maps): Rest) -> Value {
    chain(maps.iter().cloned())
}

fn fromkeys(iterable: &Value, value: Option<Value>) -> Result<Value> {
    Ok(chain([Dict::with_keys(iterable, value)?.into()]))
}

fn get(this: &ChainMap, key: &Value, default: Option<Value>) -> Result<Option<Value>> {
    if this.has(key)? { this.find(key) } else { Ok(default) }
}

fn keys(this: &ChainMap) -> Result<Option<Value>> {
    Ok(DictView::of(&this.flattened()?, Part::Keys))
}

fn values(this: &ChainMap) -> Result<Option<Value>> {
    Ok(DictView::of(&this.flattened()?, Part::Values))
}

fn items(this: &ChainMap) -> Result<Option<Value>> {
    Ok(DictView::of(&this.flattened()?, Part::Items))
}

fn new_child(this: &ChainMap, OrNone(map): OrNone<Value>, named: Keywords) -> Result<Value> {
    let map = map.unwrap_or_else(dict::new);
    let mut named = named.iter().filter(|(name, _)| name.text() != "m");
    named.try_for_each(|(name, value)| index::set_item(&map, &name.into(), value))?;
    Ok(chain([map].into_iter().chain(this.maps())))
}

fn copy(this: &ChainMap) -> Result<Value> {
    Ok(chain([this.delegate("copy", &[])?].into_iter().chain(this.maps().into_iter().skip(1))))
}

fn pop(this: &ChainMap, key: &Value, default: Option<Value>) -> Result<Value> {
    if compare::contains(&this.first()?, key)? {
        return this.delegate("pop", std::slice::from_ref(key));
    }
    let message = format!("Key not found in the first mapping: {}", text::repr(key)?);
    default.ok_or_else(|| dict::missing_key(&message.into()))
}

fn popitem(this: &ChainMap) -> Result<Value> {
    if compare::truth(&this.first()?)? {
        this.delegate("popitem", &[])
    } else {
        Err(Error::key("'No keys found in the first mapping.'"))
    }
}

fn clear(this: &ChainMap) -> Result<Value> {
    this.delegate("clear", &[])
}

fn setdefault(this: &ChainMap, key: &Value, default: Option<Value>) -> Result<Value> {
    let default = default.unwrap_or_default();
    this.find(key)?.map_or_else(|| index::set_item(&this.first()?, key, &default).map(|()| default), Ok)
}

fn update(this: &ChainMap, source: Option<&Value>, named: Keywords) -> Result<()> {
    let first = this.first()?;
    filled(source, named)?.iter().try_for_each(|(key, value)| index::set_item(&first, &key, &value))
}

fn merge(left: &Value, right: &Value) -> Result<Value> {
    let Some(chained) = left.downcast::<ChainMap>() else {
        let merged = filled(Some(left), Keywords::default())?;
        return merged.update(right).map(|()| chain([merged.into()]));
    };
    let merged = copy(chained)?;
    merged.downcast().map_or(Ok(()), |merged| update(merged, Some(right), Keywords::default()))?;
    Ok(merged)
}

impl Object for ChainMap {
    fn type_name(&self) -> &str {
        "ChainMap"
    }

    fn write_repr(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        text::write_container(this, "...", out, |out| text::write_items("ChainMap(", self.maps().into_iter(), ")", out))
    }

    fn truth(&self) -> bool {
        self.maps().iter().any(compare::plain_truth)
    }

    fn length(&self) -> Option<Result<usize>> {
        Some(self.flattened().and_then(|merged| index::length(&merged)))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Err(hash::unhashable("ChainMap")))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        dict::is_mapping(other).then(|| compare::equals(&self.flattened()?, other))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        (op == BinaryOp::BitOr && dict::is_mapping(left) && dict::is_mapping(right)).then(|| merge(left, right))
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(self.find(key).and_then(|found| found.ok_or_else(|| dict::missing_key(key))))
    }

    fn set_item(&self, key: &Value, item: &Value) -> Option<Result<()>> {
        Some(self.first().and_then(|first| index::set_item(&first, key, item)))
    }

    fn contains(&self, key: &Value) -> Option<Result<bool>> {
        Some(self.has(key))
    }

    fn iterate(&self, _: &Value) -> Option<Result<Value>> {
        Some(self.flattened().and_then(|merged| iter::iterator(&merged)))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        match name.text() {
            "maps" => Some(Ok(self.maps.clone())),
            "parents" => Some(Ok(chain(self.maps().into_iter().skip(1)))),
            _ => None,
        }
    }

    serialize_fields!(maps);
}
