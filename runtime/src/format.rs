//! Format specs.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn convert(letter: u32, value: &Value) -> Result<Value> {
    todo!()
}

pub fn format_field(value: &Value, spec: &Value) -> Result<Value> {
    todo!()
}

pub fn interpolate(parts: &[Value]) -> Result<Value> {
    todo!()
}

pub fn percent(template: &str, arguments: &Value) -> Result<Value> {
    todo!()
}
