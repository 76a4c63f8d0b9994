//! The tests that `match` makes on structs and variants.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn is_struct(subject: &Value, struct_type: &Value) -> bool {
    todo!()
}

pub fn is_payload_variant(variant: Name, subject: &Value, union: &Value) -> bool {
    todo!()
}

pub fn is_variant(variant: Name, subject: &Value, owner: &Value) -> Result<bool> {
    todo!()
}

pub fn field(name: Name, subject: &Value) -> Value {
    todo!()
}

pub fn raise_no_match() -> Result<()> {
    todo!()
}
