//! The tests that `match` makes on structs and variants.

use crate::protocol::{attribute, compare};
use crate::types::structs::{self, Member, StructType, SumType, with_type};
use crate::{Error, Name, Result, Str, Value};

/// The test of a pattern `Type{...}`. `name` is how the pattern spells `struct_type`.
pub fn is_struct(name: Name, subject: &Value, struct_type: &Value) -> Result<bool> {
    let refusal = || Error::type_error(format!("match pattern '{}' is not a struct type", name.text()));
    Ok(is_named_as(subject, struct_type.downcast().ok_or_else(refusal)?))
}

/// Whether `subject` is an instance of a type with the name of `wanted`, and not of a child.
fn is_named_as(subject: &Value, wanted: &StructType) -> bool {
    subject.as_instance().is_some_and(|instance| with_type(instance, |kind| kind.name == wanted.name))
}

/// The test of a pattern `Union.Variant{...}`. `union` is the union, or its name.
pub(crate) fn is_payload_variant(variant: Name, subject: &Value, union: &Value) -> bool {
    if let Some((instance, union)) = subject.as_instance().zip(union.as_string().and_then(Str::as_utf8)) {
        return structs::type_name(instance).split_once('.') == Some((union, variant.text()));
    }
    let constructor = union.downcast::<SumType>().and_then(|union| union.variant(variant));
    constructor.and_then(Value::downcast).is_some_and(|wanted| is_named_as(subject, wanted))
}

pub(crate) fn is_variant(variant: Name, subject: &Value, owner: &Value) -> Result<bool> {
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

pub(crate) fn raise_no_match() -> Result<()> {
    Err(Error::runtime("No matching pattern"))
}
