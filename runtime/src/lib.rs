//! runtime

pub mod operator;
