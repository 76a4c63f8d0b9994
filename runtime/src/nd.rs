//! The ND operators.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn recurse(module: u32, seed: &Value, function: &Value) -> Result<Value> {
    todo!()
}

pub fn function(module: u32, function: &Value) -> Result<Value> {
    todo!()
}

pub fn recurse_each(module: u32, target: &Value, function: &Value) -> Result<Value> {
    todo!()
}

pub fn map(module: u32, target: &Value, function: &Value) -> Result<Value> {
    todo!()
}
