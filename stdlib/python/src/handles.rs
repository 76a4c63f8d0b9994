//! The Catnip values that Python's objects refer to, by number.

use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::{Error, Result, Value, program_local};

use super::ffi;
use super::twins::{self, Tied};

#[derive(Default)]
enum Handle {
    #[default]
    Free,
    Owning(Value),
    /// It belongs to the value's twin, and the value lasts for as long as it has that.
    OfTwin(Tied),
}

#[derive(Default)]
struct Handles {
    all: Vec<Handle>,
    free: Vec<usize>,
}

program_local! {
    static HANDLES: SharedRefCell<Handles> = {
        release_at_exit(|| drop(HANDLES.take()));
        SharedRefCell::default()
    };
}

pub fn add(value: Value) -> usize {
    HANDLES.with_borrow_mut(|Handles { all, free }| {
        let handle = free.pop().unwrap_or_else(|| {
            all.push(Handle::Free);
            all.len() - 1
        });
        all[handle] = Handle::Owning(value);
        handle
    })
}

#[inline]
pub fn get(handle: usize) -> Result<Value> {
    let value = HANDLES.with_borrow(|handles| match handles.all.get(handle)? {
        Handle::Free => None,
        Handle::Owning(value) => Some(value.clone()),
        Handle::OfTwin(tied) => Some(tied.value()),
    });
    value.ok_or_else(|| Error::type_error("this object does not stand for a value of this program"))
}

/// Whether Python still has a handle that was added for `value`.
pub fn is_kept(handle: usize, value: &Value) -> bool {
    !ffi::is_buried(handle) && get(handle).is_ok_and(|own| own.is(value))
}

fn replace(handle: usize, new: Handle) -> Option<Handle> {
    HANDLES.with_borrow_mut(|handles| Some(std::mem::replace(handles.all.get_mut(handle)?, new)))
}

pub fn give_to_twin(handle: usize, tied: Tied) {
    replace(handle, Handle::OfTwin(tied));
}

/// Makes a handle own its value again, which is about to lose its twin.
pub fn take_from_twin(handle: usize, value: &Value) {
    replace(handle, Handle::Owning(value.clone()));
}

/// Drops the values that Python no longer refers to.
#[inline]
pub fn release_dead() {
    for handle in ffi::take_dead_handles().into_iter().flatten() {
        release(handle);
    }
}

fn release(handle: usize) {
    if HANDLES.with_borrow(|handles| matches!(handles.all.get(handle), Some(Handle::OfTwin(_)))) {
        get(handle).iter().for_each(twins::remove);
    }
    if let Some(_value) = replace(handle, Handle::Free) {
        HANDLES.with_borrow_mut(|handles| handles.free.push(handle));
    }
}
