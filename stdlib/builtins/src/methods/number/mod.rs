//! The methods and attributes of integers, bools and floats.

mod float;
mod int;

use catnipc_runtime::types::number::{self, Real};
use catnipc_runtime::{Name, Result, Value};

pub use float::{METHODS as FLOAT_METHODS, STATICS as FLOAT_STATICS, exact_ratio};
pub use int::{METHODS as INT_METHODS, STATICS as INT_STATICS};

pub(super) fn attribute(value: &Value, name: Name) -> Option<Result<Value>> {
    Some(match (Real::of(value)?, name.text()) {
        (Real::Integer(_), "real" | "numerator") => number::to_integer(value),
        (Real::Integer(_), "imag") => Ok(0.into()),
        (Real::Integer(_), "denominator") => Ok(1.into()),
        (Real::Float(x), "real") => Ok(x.into()),
        (Real::Float(_), "imag") => Ok(0.0.into()),
        _ => return None,
    })
}
