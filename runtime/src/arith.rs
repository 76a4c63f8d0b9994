//! Arithmetic and bitwise operators, on every kind of value.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn binary(op: BinaryOp, left: &Value, right: &Value) -> Result<Value> {
    todo!()
}

pub fn binary_in_place(op: BinaryOp, left: Value, right: &Value) -> Result<Value> {
    todo!()
}

pub fn unary(op: UnaryOp, operand: &Value) -> Result<Value> {
    todo!()
}

pub fn float_floor_div(left: f64, right: f64) -> f64 {
    todo!()
}

pub fn float_mod(left: f64, right: f64) -> f64 {
    todo!()
}
