//! The tests that `match` makes on structs and variants.

use crate::structs::{self, Member, StructType, SumType, with_type};
use crate::{Error, Name, Result, Value, attribute, compare};

/// Whether `subject` is an instance of a type with the name of `struct_type`, and not of a child.
pub fn is_struct(subject: &Value, struct_type: &Value) -> bool {
    let pair = subject.as_instance().zip(struct_type.downcast::<StructType>());
    pair.is_some_and(|(instance, wanted)| with_type(instance, |kind| kind.name == wanted.name))
}

/// `union` may also be the name of one.
pub fn is_payload_variant(variant: Name, subject: &Value, union: &Value) -> bool {
    if let Some((instance, union)) = subject.as_instance().zip(union.as_str()) {
        return structs::type_name(instance).split_once('.') == Some((union, variant.text()));
    }
    let constructor = union.downcast::<SumType>().and_then(|union| union.variant(variant));
    constructor.is_some_and(|constructor| is_struct(subject, constructor))
}

pub fn is_variant(variant: Name, subject: &Value, owner: &Value) -> Result<bool> {
    match owner.downcast::<SumType>().and_then(|owner| owner.variant(variant)) {
        Some(wanted) => Ok(subject.is(wanted) && wanted.as_object().is_none()),
        None => compare::equals(subject, &attribute::get(variant, owner)?),
    }
}

/// A field of an instance, or unset if it has none of that name.
pub fn field(name: Name, subject: &Value) -> Value {
    match subject.as_instance().map(|instance| (instance, with_type(instance, |kind| kind.member(name)))) {
        Some((instance, Some(Member::Field(at)))) => instance.field(at as usize),
        _ => Value::UNSET,
    }
}

pub fn raise_no_match() -> Result<()> {
    Err(Error::runtime("No matching pattern"))
}
