//! Exception classes and objects as values, and what handlers do with them.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn raise(value: &Value) -> Result<()> {
    todo!()
}

pub fn reraise(caught: &Value) -> Result<()> {
    todo!()
}

pub fn catch() -> Value {
    todo!()
}

pub fn is_caught_by_any(caught: &Value) -> bool {
    todo!()
}

pub fn is_caught_by(class: Name, caught: &Value) -> bool {
    todo!()
}

pub fn message(caught: &Value) -> Value {
    todo!()
}

pub fn exit_context(manager: &Value, caught: &Value) -> Result<bool> {
    todo!()
}

pub fn class_value(class: &'static ExceptionClass) -> Value {
    todo!()
}

pub fn as_class(value: &Value) -> Option<&'static ExceptionClass> {
    todo!()
}
