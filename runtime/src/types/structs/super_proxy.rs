//! `super`: the methods that come after those of one declaration in an instance's resolution order.

use catnipc_abi::ids::DeclarationId;
use catnipc_abi::metadata::SUPER_ITSELF;

use super::{StructType, with_type};
use crate::protocol::call::BoundMethod;
use crate::{Error, Name, Object, Result, Trace, Value, serialize_fields};

/// `super.name` in a method of `declaration`, bound to `instance`.
pub fn super_method(name: Name, instance: &Value, declaration: i64) -> Result<Value> {
    if name.text() == SUPER_ITSELF {
        return Ok(Value::object(Proxy { instance: instance.clone(), declaration }));
    }
    let function = super_function(name, instance, declaration)?;
    Ok(Value::object(BoundMethod { receiver: instance.clone(), function }))
}

/// The function of `super.name`, which takes `instance` first.
pub fn super_function(name: Name, instance: &Value, declaration: i64) -> Result<Value> {
    let find =
        |instance| with_type(instance, |kind| kind.super_method(DeclarationId::from_u32(declaration as u32), name));
    instance
        .as_instance()
        .and_then(find)
        .ok_or_else(|| missing(name, instance, DeclarationId::from_u32(declaration as u32)))
}

#[cold]
fn missing(name: Name, instance: &Value, declaration: DeclarationId) -> Error {
    let inherited = |kind: &StructType| -> Vec<_> {
        kind.member_names().filter(|&name| kind.shape.super_method(declaration, name).is_some()).collect()
    };
    let known = instance.as_instance().into_iter().flat_map(|instance| with_type(instance, inherited));
    Error::attribute(format!("super has no method '{name}'")).among(name.text(), known.map(Name::text))
}

/// `super` as a value.
#[derive(Trace)]
struct Proxy {
    instance: Value,
    declaration: i64,
}

impl Object for Proxy {
    fn type_name(&self) -> &str {
        "SuperProxy"
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(super_method(name, &self.instance, self.declaration))
    }

    serialize_fields!(instance, declaration);
}
