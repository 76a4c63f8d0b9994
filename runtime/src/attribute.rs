//! Reading, writing and calling attributes.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn get(name: Name, object: &Value) -> Result<Value> {
    todo!()
}

pub fn set(name: Name, object: &Value, value: &Value) -> Result<()> {
    todo!()
}

pub fn call_method(name: Name, args: Args) -> Result<Value> {
    todo!()
}

pub fn call_method_shaped(shape: u32, arguments: &[Value]) -> Result<Value> {
    todo!()
}
