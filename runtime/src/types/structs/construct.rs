//! Calling a struct type.

use std::slice;

use catnipc_abi::metadata::DeclarationKind;

use super::StructType;
use super::declare::quoted;
use crate::protocol::call::{self, Arguments};
use crate::{Args, Error, Instance, Result, Typed, Value};

impl StructType {
    /// `this(args)`, where `this` holds `self`.
    pub(super) fn construct(&self, this: &Value, args: Args) -> Result<Value> {
        if self.is_abstract {
            let (name, open) = (self.name, quoted(self.shape.abstract_methods()));
            return Err(Error::type_error(format!(
                "cannot instantiate abstract struct '{name}' (unimplemented: {open})"
            )));
        }
        let (fields, typed) = (&self.shape.fields, self.type_id.map_or(Typed::ByValue(this), Typed::ById));
        let is_in_order = args.keywords.is_empty() && args.positional.len() == fields.len();
        let instance = if is_in_order {
            Instance::new(typed, args.positional)
        } else {
            Instance::new(typed, &self.bind_fields(args)?)
        };
        let slots = instance.as_instance().expect("it has just been made");
        for at in (0..fields.len()).filter(|&at| fields[at].check.is_some()) {
            slots.store(at, self.check_field(at, &slots.field(at))?);
        }
        if let Some(init) = self.overloads.init {
            call::call(self.function(init), Args::new(slice::from_ref(&instance)))?;
        }
        Ok(instance)
    }

    fn bind_fields(&self, Args { positional, keywords }: Args) -> Result<Arguments> {
        let refuse = |complaint: String| Err(Error::type_error(format!("{}() {complaint}", self.name)));
        let (count, given) = (self.shape.fields.len(), positional.len());
        let is_variant = self.declaration.kind == DeclarationKind::Union;
        if given > count {
            return refuse(if is_variant {
                format!("takes at most {count} argument(s) ({given} given)")
            } else {
                format!("takes {count} argument(s) but {given} were given")
            });
        }
        let mut values: Arguments = positional.iter().cloned().collect();
        values.resize(count, Value::UNSET);
        for (name, value) in keywords.iter() {
            match self.shape.field_index(name) {
                Some(at) if values[at].is_unset() => values[at] = value.clone(),
                Some(_) => return refuse(format!("got multiple values for argument '{name}'")),
                None => {
                    let fields = self.shape.fields.iter().map(|field| field.name.text());
                    let refusal = refuse(format!("got an unexpected keyword argument '{name}'"));
                    return refusal.map_err(|error| error.among(name.text(), fields));
                }
            }
        }
        for (value, default) in values.iter_mut().zip(&self.defaults).filter(|(value, _)| value.is_unset()) {
            *value = default.clone();
        }
        let Some(first) = values.iter().position(Value::is_unset) else { return Ok(values) };
        refuse(if is_variant || !keywords.is_empty() {
            format!("missing required argument: '{}'", self.shape.fields[first].name)
        } else {
            format!("missing {} required argument(s)", values.iter().filter(|value| value.is_unset()).count())
        })
    }
}
