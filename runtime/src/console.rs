//! Buffered standard output.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn print_result(value: &Value) -> Result<()> {
    todo!()
}

pub fn finish() -> Result<()> {
    todo!()
}
