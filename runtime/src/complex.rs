//! Complex numbers.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn imaginary(imag: f64) -> Value {
    todo!()
}

pub fn from_parts(real: f64, imag: f64) -> Value {
    todo!()
}

pub fn power_of_negative(base: f64, exponent: f64) -> Result<Value> {
    todo!()
}
