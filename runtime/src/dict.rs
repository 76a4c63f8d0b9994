//! Dicts.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn new() -> Value {
    todo!()
}

pub fn merge(dict: &Value, other: &Value) -> Result<()> {
    todo!()
}

pub fn update(dict: &Value, source: &Value) -> Result<()> {
    todo!()
}

pub fn of_variables(shape: u32, values: &[Value]) -> Value {
    todo!()
}

pub fn pairs(dict: &Value) -> Option<Vec<(Value, Value)>> {
    todo!()
}
