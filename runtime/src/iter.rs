//! Iteration.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn iterator(iterable: &Value) -> Result<Value> {
    todo!()
}

pub fn is_iterable(value: &Value) -> bool {
    todo!()
}

pub fn for_each(iterable: &Value, visit: impl FnMut(Value) -> Result<()>) -> Result<()> {
    todo!()
}

pub fn collect(iterable: &Value) -> Result<Vec<Value>> {
    todo!()
}

pub fn extend_list(list: &Value, items: &Value) -> Result<()> {
    todo!()
}

pub fn to_tuple(items: &Value) -> Result<Value> {
    todo!()
}

pub fn loop_source(iterable: &Value) -> Result<Value> {
    todo!()
}

pub fn loop_item(source: &Value, turn: i64) -> Result<Value> {
    todo!()
}

pub fn range_step(step: &Value) -> Result<Value> {
    todo!()
}
