//! Modules and their namespaces.
#![allow(unused)]

use crate::error::ExceptionClass;
use crate::operator::*;
use crate::*;

/// A module of the standard library. Each is a static exported as `catnip_module_NAME`, with `_` for
/// `.`, so that an executable links only those that it imports.
pub struct LibraryModule {
    pub name: &'static str,
    pub functions: &'static [Builtin],
    /// Its other members.
    pub values: fn() -> Vec<(&'static str, Value)>,
}

pub fn import_file(module: u32) -> Result<Value> {
    todo!()
}

pub fn import_library(name: Name) -> Result<Value> {
    todo!()
}

pub fn import_name(name: Name, namespace: &Value) -> Result<Value> {
    todo!()
}

pub fn wild_name(name: Name, namespace: &Value) -> Value {
    todo!()
}

pub fn export(module: u32, meta: &Value, globals: &Value) -> Result<Value> {
    todo!()
}
