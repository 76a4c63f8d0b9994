//! `OrderedDict`: a dict whose order can be changed, and counts in comparisons.

use catnipc_builtins::methods::collections::dict::filled;
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::protocol::{compare, text};
use catnipc_runtime::types::dict::{self, Dict, DictView, Part};
use catnipc_runtime::{Builtin, Error, Keywords, Result, TextBuf, Trace, Tuple, Value, builtins, serialize_data};

use super::subtype::{Subtype, Variety, copy};

pub(super) static TYPE: TypeObject = TypeObject::new(
    "collections.OrderedDict",
    constructor!(new as "OrderedDict"(source, named) [makes_container, flow(Flow::Mapping)]),
    OrderedDict::is_instance,
)
.with_statics(builtins![fromkeys(; iterable, value) [pure]])
.with_methods(METHODS);

pub(super) static METHODS: &[Builtin] = builtins![
    move_to_end(this; key, last) [changes(this)],
    popitem(this; last) [changes(this)],
    keys(this) [pure],
    values(this) [pure],
    items(this) [pure],
    duplicate as "copy"(this) [pure],
    duplicate as "__copy__"(this) [pure],
];

#[derive(Clone, Trace)]
struct Ordered;

serialize_data! { struct Ordered {} }

type OrderedDict = Subtype<Ordered>;

fn new(source: Option<&Value>, named: Keywords) -> Result<Value> {
    Ok(Subtype::of(Ordered, filled(source, named)?))
}

fn fromkeys(iterable: &Value, value: Option<Value>) -> Result<Value> {
    Ok(Subtype::of(Ordered, Dict::with_keys(iterable, value)?))
}

fn duplicate(this: &OrderedDict) -> Value {
    copy(this)
}

fn move_to_end(this: &OrderedDict, key: &Value, last: Option<bool>) -> Result<()> {
    let dict = this.dict();
    if let Some(twin) = dict.forwarded(1) {
        return twin.call("move_to_end", &[key, &(last != Some(false)).into()]).map(drop);
    }
    let moved = if last == Some(false) { dict.move_to_front(key) } else { dict.move_to_end(key) }?;
    moved.map(drop).ok_or_else(|| dict::missing_key(key))
}

fn popitem(this: &OrderedDict, last: Option<bool>) -> Result<Value> {
    if let Some(twin) = this.dict().forwarded(1) {
        return twin.call("popitem", &[&(last != Some(false)).into()]);
    }
    let pair = if last == Some(false) { this.dict().pop_first() } else { this.dict().pop_last() };
    pair.map(|pair| Tuple::of(pair.into())).ok_or_else(|| Error::key("'dictionary is empty'"))
}

fn keys(this: &OrderedDict) -> Value {
    DictView::of_ordered(&this.base, Part::Keys)
}

fn values(this: &OrderedDict) -> Value {
    DictView::of_ordered(&this.base, Part::Values)
}

fn items(this: &OrderedDict) -> Value {
    DictView::of_ordered(&this.base, Part::Items)
}

impl Variety for Ordered {
    const NAME: &'static str = "collections.OrderedDict";

    fn methods() -> &'static [Builtin] {
        METHODS
    }

    fn write_contents(this: &OrderedDict, out: &mut TextBuf) -> Result<()> {
        if this.dict().is_empty() { Ok(()) } else { text::write_repr(&this.base, out) }
    }

    fn equals(left: &OrderedDict, right: &OrderedDict) -> Result<bool> {
        let mut pairs = left.dict().iter().zip(right.dict().iter());
        let same_pairs = compare::equals(&left.base, &right.base)?;
        pairs.try_fold(same_pairs, |same, ((a, _), (b, _))| Ok(same && compare::same_or_equal(&a, &b)?))
    }
}
