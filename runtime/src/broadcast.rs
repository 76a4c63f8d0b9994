//! Broadcast.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn map_binary(op: BinaryOp, target: &Value, operand: &Value) -> Result<Value> {
    todo!()
}

pub fn map_compare(op: CompareOp, target: &Value, operand: &Value) -> Result<Value> {
    todo!()
}

pub fn map_logical(is_and: u32, target: &Value, operand: &Value) -> Result<Value> {
    todo!()
}

pub fn map_unary(op: UnaryOp, target: &Value) -> Result<Value> {
    todo!()
}

pub fn map_with(target: &Value, operand: &Value) -> Result<Value> {
    todo!()
}

pub fn filter_binary(op: BinaryOp, target: &Value, operand: &Value) -> Result<Value> {
    todo!()
}

pub fn filter_compare(op: CompareOp, target: &Value, operand: &Value) -> Result<Value> {
    todo!()
}

pub fn filter_logical(is_and: u32, target: &Value, operand: &Value) -> Result<Value> {
    todo!()
}

pub fn filter_unary(op: UnaryOp, target: &Value) -> Result<Value> {
    todo!()
}

pub fn filter_with(target: &Value, operand: &Value) -> Result<Value> {
    todo!()
}
