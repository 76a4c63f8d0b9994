//! Unpacking, for binders and for patterns.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn exactly(count: u32, value: &Value) -> Result<Value> {
    todo!()
}

pub fn starred(count: u32, value: &Value, star: i64) -> Result<Value> {
    todo!()
}

pub fn match_exactly(count: u32, subject: &Value) -> Result<Value> {
    todo!()
}

pub fn match_starred(count: u32, subject: &Value, star: i64) -> Result<Value> {
    todo!()
}
