//! Sets.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn from_iterable(items: &Value) -> Result<Value> {
    todo!()
}

pub fn is_mutable_set(value: &Value) -> bool {
    todo!()
}
