//! Structs, traits, enums and unions: the types that a program declares.

mod construct;
mod copy;
mod declare;
mod operators;
pub(crate) mod registry;
pub mod stored;
mod struct_type;
mod sum_type;
mod super_proxy;

pub(crate) use copy::CopyTest;
pub use copy::{copy_for, copy_with, needs_copy, private_copy, shallow_copy};
pub(crate) use declare::declare;
pub use operators::{binary, compare, hash, unary};
pub use registry::type_of_id;
pub(crate) use struct_type::Member;
pub use struct_type::{StructType, type_of, with_type};
pub use sum_type::SumType;
pub use super_proxy::{super_function, super_method};

use catnipc_abi::layout::TypeId;

use crate::core::error::Cause;
use crate::protocol::text;
use crate::{Error, Instance, Result, TextBuf, Value};

/// Tests and converts a value for a field of the instances of a class.
pub(crate) fn check_field_of_type(type_id: TypeId, field: i64, value: &Value) -> Result<Value> {
    StructType::of(&type_of_id(type_id)).check_field(field as usize, value)
}

pub fn type_name(instance: &Instance) -> &'static str {
    with_type(instance, |kind| kind.name.text())
}

pub(crate) fn variant_type_name(variant: u32) -> &'static str {
    registry::variant(variant).type_name.text()
}

pub(crate) fn write_instance(instance: &Instance, out: &mut TextBuf) -> Result<()> {
    with_type(instance, |kind| {
        out.extend([kind.name.text(), "("]);
        text::write_container(&instance.to_value(), "...", out, |out| {
            kind.shape.fields.iter().enumerate().try_for_each(|(at, field)| {
                out.extend([if at == 0 { "" } else { ", " }, field.name.text(), "="]);
                text::write_repr(&instance.field(at), out)
            })
        })?;
        out.push(')');
        Ok(())
    })
}

pub(crate) fn write_variant(variant: u32, out: &mut TextBuf) {
    let variant = registry::variant(variant);
    out.extend([variant.type_name.text(), ".", variant.name.text()]);
}

/// The exception that `raise instance` raises.
pub fn raised_as(instance: &Instance) -> Result<Error> {
    with_type(instance, |kind| {
        let message = if kind.shape.fields.is_empty() { TextBuf::new() } else { text::str(&instance.field(0))? };
        Ok(Error::with_cause(Cause::Struct(kind.caught_as.clone()), message))
    })
}
