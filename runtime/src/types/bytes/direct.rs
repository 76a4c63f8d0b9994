//! What generated code knows of a byte array, whose bytes it reads and writes in place.

use super::ByteArray;
use crate::Value;

fn known(array: &Value) -> &ByteArray {
    array.downcast().expect("code has read its length")
}

pub(crate) fn length(value: &Value) -> i64 {
    value.downcast::<ByteArray>().map_or(-1, |array| array.own_bytes().len() as i64)
}

pub(crate) fn address(array: &Value) -> i64 {
    known(array).own_bytes().cast::<u8>().expose_provenance() as i64
}

pub(crate) fn address_to_change(array: &Value) -> i64 {
    known(array).start_to_change().expose_provenance() as i64
}
