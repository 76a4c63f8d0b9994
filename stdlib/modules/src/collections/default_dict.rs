//! `defaultdict`: a dict that makes the values that it lacks.

use catnipc_builtins::methods::collections::dict::filled;
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::{call, text};
use catnipc_runtime::types::dict;
use catnipc_runtime::{Builtin, Error, Keywords, Result, TextBuf, Trace, Value, builtins, serialize_data};

use super::subtype::{Subtype, Variety, copy};

pub(super) static TYPE: TypeObject = TypeObject::new(
    "collections.defaultdict",
    constructor!(new as "defaultdict"(factory, source, named) [makes_container, flow(Flow::DefaultDict)]),
    Subtype::<Factory>::is_instance,
)
.with_statics(builtins![fromkeys(iterable, value)[pure]]);

#[derive(Clone, Trace)]
struct Factory(SharedRefCell<Value>);

serialize_data! { struct Factory { 0 } }

fn new(factory: Option<Value>, source: Option<&Value>, named: Keywords) -> Result<Value> {
    let factory = factory.unwrap_or_default();
    if !factory.is_none() && !call::is_callable(&factory) {
        return Err(Error::type_error("first argument must be callable or None"));
    }
    Ok(Subtype::of(Factory(factory.into()), filled(source, named)?))
}

fn fromkeys(iterable: &Value, value: Option<Value>) -> Result<Value> {
    Ok(Subtype::of(Factory(SharedRefCell::default()), dict::Dict::with_keys(iterable, value)?))
}

fn duplicate(this: &Subtype<Factory>) -> Value {
    copy(this)
}

pub(super) static METHODS: &[Builtin] = builtins![
    duplicate as "copy"(this) [pure],
    duplicate as "__copy__"(this) [pure],
];

impl Variety for Factory {
    const NAME: &'static str = "collections.defaultdict";

    fn methods() -> &'static [Builtin] {
        METHODS
    }

    fn write_contents(this: &Subtype<Self>, out: &mut TextBuf) -> Result<()> {
        let factory = this.slot_value()?;
        text::write_items("", [factory, this.base.clone()].into_iter(), "", out)
    }

    fn missing(this: &Subtype<Self>, key: &Value) -> Result<Value> {
        let factory = this.slot_value()?;
        if factory.is_none() {
            return Err(dict::missing_key(key));
        }
        // Another thread may have been first to miss the key.
        this.variety.0.write_barrier();
        if let Some(value) = this.dict().get(key)? {
            return Ok(value);
        }
        let value = call::callback(&factory, &[])?;
        this.dict().insert(key, value.clone()).map(|()| value)
    }

    fn slot(&self) -> Option<(&'static str, &SharedRefCell<Value>)> {
        Some(("default_factory", &self.0))
    }
}
