//! Structs, traits, enums and unions.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn declare(declaration: u32, values: &[Value]) -> Result<Value> {
    todo!()
}

pub fn type_of_class(class: u32) -> Value {
    todo!()
}

pub fn check_field_of_class(class: u32, field: i64, value: &Value) -> Result<Value> {
    todo!()
}

pub fn private_copy(value: &Value) -> Value {
    todo!()
}

pub fn super_method(name: Name, instance: &Value, declaration: i64) -> Result<Value> {
    todo!()
}

pub fn type_name(instance: &Instance) -> &'static str {
    todo!()
}

pub fn variant_type_name(variant: u32) -> &'static str {
    todo!()
}

pub fn write_instance(instance: &Instance, out: &mut String) -> Result<()> {
    todo!()
}

pub fn write_variant(variant: u32, out: &mut String) {
    todo!()
}

pub fn hash(instance: &Instance) -> Result<i64> {
    todo!()
}

pub fn binary(op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
    todo!()
}

pub fn unary(op: UnaryOp, operand: &Value) -> Option<Result<Value>> {
    todo!()
}

pub fn compare(op: CompareOp, left: &Value, right: &Value) -> Option<Result<Value>> {
    todo!()
}

pub fn raised_as(instance: &Instance) -> Result<Error> {
    todo!()
}
