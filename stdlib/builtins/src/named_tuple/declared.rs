//! The types that `namedtuple` makes, and the methods that their instances have.

use catnipc_runtime::protocol::call::BoundMethod;
use catnipc_runtime::protocol::{index, iter};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{
    Args, Builtin, Error, Keywords, Name, Object, Result, TextBuf, Trace, Tuple, Value, builtins, serialize_fields,
};

use super::{Kind, NamedTuple};

/// What `namedtuple` returns.
#[derive(Trace)]
pub struct NamedTupleType {
    pub name: String,
    pub fields: Vec<Name>,
    /// The default values of the last fields.
    pub defaults: Vec<Value>,
}

/// A named tuple that the library returns, of a type that programs do not name.
pub fn record<const N: usize>(name: &str, fields: [(&str, Value); N]) -> Value {
    let names = fields.iter().map(|(field, _)| Name::of(field)).collect();
    let kind = Value::object(NamedTupleType { name: name.into(), fields: names, defaults: Vec::new() });
    NamedTuple::of(Kind::Declared(kind), Tuple::of(fields.map(|(_, item)| item)))
}

impl NamedTupleType {
    fn first_default(&self) -> usize {
        self.fields.len() - self.defaults.len()
    }

    /// The tuple of the fields' values, from the arguments of a call to the type.
    fn bind(&self, Args { positional, keywords }: Args) -> Result<Value> {
        if keywords.is_empty() && positional.len() == self.fields.len() {
            return Ok(Tuple::from_slice(positional));
        }
        let refuse = |complaint: String| Err(Error::type_error(format!("{}.__new__() {complaint}", self.name)));
        let mut items = vec![Value::UNSET; self.fields.len()];
        items.iter_mut().zip(positional).for_each(|(slot, item)| *slot = item.clone());
        for (name, item) in keywords.iter() {
            match self.fields.iter().position(|&field| field == name) {
                None => return refuse(format!("got an unexpected keyword argument '{name}'")),
                Some(at) if at < positional.len() => {
                    return refuse(format!("got multiple values for argument '{name}'"));
                }
                Some(at) => items[at] = item.clone(),
            }
        }
        if positional.len() > items.len() {
            // Python counts the class among the arguments.
            let (least, most, given) = (self.first_default() + 1, items.len() + 1, positional.len() + 1);
            let allowed = if least < most { format!("from {least} to {most}") } else { most.to_string() };
            let plural = if most == 1 { "" } else { "s" };
            return refuse(format!("takes {allowed} positional argument{plural} but {given} were given"));
        }
        let optional = items[self.first_default()..].iter_mut().zip(&self.defaults);
        optional.filter(|(slot, _)| slot.is_unset()).for_each(|(slot, default)| *slot = default.clone());
        let unset = self.fields.iter().zip(&items).filter(|(_, item)| item.is_unset());
        let missing: Vec<String> = unset.map(|(field, _)| format!("'{field}'")).collect();
        let (plural, listed) = match &missing[..] {
            [] => return Ok(Tuple::from_vec(items)),
            [only] => ("", only.clone()),
            [first, second] => ("s", format!("{first} and {second}")),
            [most @ .., last] => ("s", format!("{}, and {last}", most.join(", "))),
        };
        refuse(format!("missing {} required positional argument{plural}: {listed}", missing.len()))
    }

    /// An attribute that the type shares with its instances.
    pub(super) fn shared_attribute(&self, this: &Value, name: Name) -> Option<Result<Value>> {
        static MAKE: &[Builtin] = builtins![make as "_make"(kind; iterable) [pure]];
        let names = self.fields.iter().map(|field| Value::from(field.text()));
        Some(match name.text() {
            "_fields" => Ok(Tuple::from_vec(names.collect())),
            "_field_defaults" => {
                Dict::from_pairs(names.skip(self.first_default()).zip(self.defaults.iter().cloned())).map(Value::from)
            }
            "_make" => Ok(Value::object(BoundMethod { receiver: this.clone(), function: Value::object(&MAKE[0]) })),
            _ => return None,
        })
    }
}

pub(super) fn as_type(kind: &Value) -> &NamedTupleType {
    kind.downcast().expect("the value was made as a type of named tuple")
}

pub fn make(kind: &Value, iterable: &Value) -> Result<Value> {
    let items = iter::to_tuple(iterable)?;
    let (expected, got) = (as_type(kind).fields.len(), index::length(&items)?);
    if expected != got {
        return Err(Error::type_error(format!("Expected {expected} arguments, got {got}")));
    }
    Ok(NamedTuple::of(Kind::Declared(kind.clone()), items))
}

impl Object for NamedTupleType {
    fn type_name(&self) -> &str {
        "type"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<class '__main__.", &self.name, "'>"]);
        Ok(())
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, this: &Value, args: Args) -> Option<Result<Value>> {
        Some(self.bind(args).map(|items| NamedTuple::of(Kind::Declared(this.clone()), items)))
    }

    fn attribute(&self, this: &Value, name: Name) -> Option<Result<Value>> {
        if name.text() == "__name__" { Some(Ok(self.name.as_str().into())) } else { self.shared_attribute(this, name) }
    }

    serialize_fields!(name, fields, defaults);
}

pub(crate) static METHODS: &[Builtin] = builtins![
    as_dict as "_asdict"(tuple) [pure],
    replace as "_replace"(tuple, changes) [pure],
    replace as "__replace__"(tuple, changes) [pure],
];

fn as_dict(tuple: &NamedTuple) -> Result<Dict> {
    Dict::from_pairs(tuple.fields().map(|(name, item)| (name.into(), item.clone())))
}

fn replace(tuple: &NamedTuple, changes: Keywords) -> Result<Value> {
    let unknown = changes.names.iter().filter(|name| tuple.fields().all(|(field, _)| field != name.text()));
    let unknown: Vec<String> = unknown.map(|name| format!("'{name}'")).collect();
    if !unknown.is_empty() {
        return Err(Error::type_error(format!("Got unexpected field names: [{}]", unknown.join(", "))));
    }
    let items = tuple.fields().map(|(name, item)| changes.get(name).unwrap_or(item).clone());
    Ok(NamedTuple::of(tuple.kind.clone(), Tuple::from_vec(items.collect())))
}
