//! The report of an uncaught exception.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

pub fn render(error: &Error) -> String {
    todo!()
}
