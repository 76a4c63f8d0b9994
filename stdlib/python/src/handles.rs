//! The Catnip values that Python's objects refer to, by number.

use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::{Error, Result, Value, program_local};

use super::ffi;

#[derive(Default)]
struct Handles {
    values: Vec<Value>,
    free: Vec<usize>,
}

program_local! {
    static HANDLES: SharedRefCell<Handles> = {
        release_at_exit(|| drop(HANDLES.take()));
        SharedRefCell::default()
    };
}

pub fn add(value: Value) -> usize {
    HANDLES.with_borrow_mut(|Handles { values, free }| match free.pop() {
        Some(handle) => {
            values[handle] = value;
            handle
        }
        None => {
            values.push(value);
            values.len() - 1
        }
    })
}

#[inline]
pub fn get(handle: usize) -> Result<Value> {
    let value = HANDLES.with_borrow(|handles| handles.values.get(handle).cloned());
    value.ok_or_else(|| Error::type_error("this object does not stand for a value of this program"))
}

/// Drops the values that Python no longer refers to.
#[inline]
pub fn release_dead() {
    for handle in ffi::take_dead_handles().into_iter().flatten() {
        let value = HANDLES.with_borrow_mut(|Handles { values, free }| {
            free.push(handle);
            std::mem::take(&mut values[handle])
        });
        drop(value);
    }
}
