//! Truth, equality, order and membership.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn truth(value: &Value) -> bool {
    todo!()
}

pub fn compare(op: CompareOp, left: &Value, right: &Value) -> Result<Value> {
    todo!()
}

pub fn test(op: CompareOp, left: &Value, right: &Value) -> Result<bool> {
    todo!()
}

pub fn equals(left: &Value, right: &Value) -> Result<bool> {
    todo!()
}

pub fn same_or_equal(left: &Value, right: &Value) -> Result<bool> {
    todo!()
}

pub fn contains(container: &Value, item: &Value) -> Result<bool> {
    todo!()
}
