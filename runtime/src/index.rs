//! Indexing and slicing.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn get_item(container: &Value, key: &Value) -> Result<Value> {
    todo!()
}

pub fn set_item(container: &Value, key: &Value, item: &Value) -> Result<()> {
    todo!()
}

pub fn get_slice(container: &Value, start: &Value, stop: &Value, step: &Value) -> Result<Value> {
    todo!()
}

pub fn make_slice(start: &Value, stop: &Value, step: &Value) -> Value {
    todo!()
}

pub fn length(value: &Value) -> Result<usize> {
    todo!()
}
