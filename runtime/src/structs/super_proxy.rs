//! `super`: the methods that come after those of one declaration in an instance's resolution order.

use super::with_type;
use crate::call::BoundMethod;
use crate::{Error, Name, Object, Result, Value};

/// The name under which [`super_method`] gives `super` itself. No method can have it.
pub const SUPER_ITSELF: &str = "<super>";

/// `super.name` in a method of `declaration`, bound to `instance`.
pub fn super_method(name: Name, instance: &Value, declaration: i64) -> Result<Value> {
    let find = |instance| with_type(instance, |kind| kind.super_method(declaration as u32, name));
    match instance.as_instance().and_then(find) {
        Some(function) => Ok(Value::object(BoundMethod { receiver: instance.clone(), function })),
        None if name.text() == SUPER_ITSELF => Ok(Value::object(Proxy { instance: instance.clone(), declaration })),
        None => Err(Error::attribute(format!("super has no method '{name}'"))),
    }
}

/// `super` as a value.
struct Proxy {
    instance: Value,
    declaration: i64,
}

impl Object for Proxy {
    fn type_name(&self) -> &str {
        "SuperProxy"
    }

    fn trace(&self, visit: &mut dyn FnMut(&Value)) {
        visit(&self.instance);
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(super_method(name, &self.instance, self.declaration))
    }
}
