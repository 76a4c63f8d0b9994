//! Hashing.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn hash(value: &Value) -> Result<i64> {
    todo!()
}

pub fn of_items(items: &[Value]) -> Result<i64> {
    todo!()
}
