//! The printed forms of values, and the names of their types.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn type_name(value: &Value) -> &str {
    todo!()
}

pub fn type_of(value: &Value) -> Value {
    todo!()
}

pub fn repr(value: &Value) -> Result<String> {
    todo!()
}

pub fn str(value: &Value) -> Result<String> {
    todo!()
}

pub fn write_repr(value: &Value, out: &mut String) -> Result<()> {
    todo!()
}

pub fn write_str(value: &Value, out: &mut String) -> Result<()> {
    todo!()
}

pub fn write_float(x: f64, out: &mut String) {
    todo!()
}

pub fn write_container(
    container: &Value,
    placeholder: &str,
    out: &mut String,
    write: impl FnOnce(&mut String) -> Result<()>,
) -> Result<()> {
    todo!()
}
