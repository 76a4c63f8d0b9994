//! `types`: `SimpleNamespace`, an object that takes any attribute.

use catnipc_builtins::methods::collections::dict::filled;
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::protocol::{compare, hash, text};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{
    Builtin, Error, Keywords, Name, Object, Result, TextBuf, Trace, Value, builtins, library_module, members,
    serialize_fields,
};

library_module! {
    types,
    values: members![
        "SimpleNamespace": type TYPE,
    ],
    methods: &[("SimpleNamespace", METHODS)],
}

static TYPE: TypeObject =
    TypeObject::new("types.SimpleNamespace", constructor!(new as "SimpleNamespace"(source, named) [pure]), |value| {
        value.downcast::<SimpleNamespace>().is_some()
    });

#[derive(Trace)]
struct SimpleNamespace {
    /// A dict, which is the namespace's `__dict__`.
    members: Value,
}

impl SimpleNamespace {
    fn members(&self) -> &Dict {
        self.members.downcast().expect("it was made as a dict")
    }
}

fn new(source: Option<&Value>, named: Keywords) -> Result<Value> {
    let members = filled(source, named)?;
    if members.iter().any(|(name, _)| name.plain().as_text().is_none()) {
        return Err(Error::type_error("keywords must be strings"));
    }

    Ok(Value::object(SimpleNamespace { members: members.into() }))
}

fn replace(this: &SimpleNamespace, changes: Keywords) -> Result<Value> {
    new(Some(&this.members), changes)
}

static METHODS: &[Builtin] = builtins![
    replace as "__replace__"(this, changes) [pure],
    replace as "__copy__"(this, changes) [pure],
];

impl Object for SimpleNamespace {
    fn type_name(&self) -> &str {
        "types.SimpleNamespace"
    }

    fn write_repr(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        text::write_container(this, "namespace(...)", out, |out| {
            out.push_str("namespace(");
            for (at, (name, value)) in self.members().iter().enumerate() {
                out.push_str(if at == 0 { "" } else { ", " });
                text::write_str(&name, out)?;
                out.push('=');
                text::write_repr(&value, out)?;
            }
            out.push(')');
            Ok(())
        })
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Err(hash::unhashable("types.SimpleNamespace")))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        other.downcast::<SimpleNamespace>().map(|other| compare::equals(&self.members, &other.members))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        match name.text() {
            "__dict__" => Some(Ok(self.members.clone())),
            _ => self.members().get(&name.into()).transpose(),
        }
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        Some(self.members().insert(&name.into(), value.clone()))
    }

    fn added_attributes(&self) -> usize {
        self.members().len()
    }

    fn stores_attribute(&self, name: Name, value: &Value) -> bool {
        self.members().plainly_holds(&name.into(), value)
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        self.members().iter().filter_map(|(name, _)| name.plain().as_text().map(TextBuf::from)).collect()
    }

    serialize_fields!(members);
}
