//! Run-time checks of annotations.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn check_parameter(check: u32, value: &Value) -> Result<Value> {
    todo!()
}
