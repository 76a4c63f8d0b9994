//! Bytes and byte arrays.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn from_slice(data: &[u8]) -> Value {
    todo!()
}

pub fn as_bytes(value: &Value) -> Option<&[u8]> {
    todo!()
}
