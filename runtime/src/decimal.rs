//! Decimal numbers.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn from_literal(digits: &str) -> Value {
    todo!()
}

pub fn is_decimal(value: &Value) -> bool {
    todo!()
}

pub fn to_f64(value: &Value) -> Option<Result<f64>> {
    todo!()
}

pub fn truncate(value: &Value) -> Option<Result<Value>> {
    todo!()
}

pub fn round(value: &Value, digits: Option<i64>) -> Option<Result<Value>> {
    todo!()
}
