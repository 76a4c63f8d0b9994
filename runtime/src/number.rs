//! Conversions between values and Rust's numbers.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn to_i64(value: &Value) -> Result<i64> {
    todo!()
}

pub fn to_f64(value: &Value) -> Result<f64> {
    todo!()
}

pub fn to_integer(value: &Value) -> Result<Value> {
    todo!()
}

pub fn as_ibig(value: &Value) -> Option<dashu_int::IBig> {
    todo!()
}
