//! Frees objects whose refcount has reached zero, in bounded stack however long the chain.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::{ptr, slice};

use catnipc_abi::layout::{TypeId, flag, offset};
use dashu_int::IBig;

use super::{Header, deallocate};
use crate::core::context::context;
use crate::core::repr::positions;
use crate::core::{object, twin};
use crate::{List, Value};

/// Objects nested deeper than this wait in [`DEFERRED`].
const MAX_DEPTH: u32 = 64;

thread_local! {
    static DEFERRED: ManuallyDrop<RefCell<Vec<*mut Header>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// The values that a tuple, a closure or an instance holds in its own block.
///
/// # Safety
/// `object` is one of those, and the slice is not kept across a store to it.
#[inline(always)]
pub(super) unsafe fn slots(object: &Header) -> &[Value] {
    let start = if object.type_id.get() == TypeId::CLOSURE { offset::CLOSURE_CAPTURES } else { offset::FIELDS };
    // SAFETY: the constructors of these three fill every word from `start` on with a value.
    unsafe { slice::from_raw_parts(object.at(start), object.words() - start as usize / super::WORD) }
}

/// # Safety
/// The caller gives up a reference to `object`, for which [`Header::release_spare`] has returned `false`.
#[inline(never)]
pub(crate) unsafe fn release_last(object: *mut Header) {
    // SAFETY: the caller's reference keeps the object alive, and was the last if the object is then dead.
    unsafe {
        if (*object).release_last() {
            destroy(object);
        }
    }
}

/// # Safety
/// The refcount of `object` has just reached zero.
#[inline(always)]
pub(crate) unsafe fn destroy(object: *mut Header) {
    // SAFETY: the caller hands the object over.
    unsafe { destroy_nested(object, context().free_depth.get()) };
    destroy_deferred_if_outermost();
}

#[inline(always)]
pub(super) fn destroy_deferred_if_outermost() {
    if context().has_deferred.get() && context().free_depth.get() == 0 {
        destroy_deferred();
    }
}

/// Releases an object that holds no other, or that is shared. If freeing it would concern more than its page, it is
/// deferred.
///
/// # Safety
/// The caller gives up a reference to `object`.
#[inline(always)]
pub(super) unsafe fn release_unobserved(object: &Header) {
    if object.release_spare() || !object.release_last() {
        return;
    }
    if object.is_block() && !object.has_flag(flag::TWINNED) {
        // SAFETY: that was the last reference.
        unsafe { destroy_nested(object.at(0), 0) }
    } else {
        defer(object.at(0));
    }
}

/// # Safety
/// `object` is a list of values, a tuple, a closure or an instance. Its values have been released, and it is not used again.
#[inline(always)]
pub(super) unsafe fn free_emptied(object: &Header) {
    // SAFETY: the class says what the object is, and the caller hands it over.
    unsafe {
        if object.type_id.get() == TypeId::LIST_ANY {
            (*object.at::<List>(0)).free_storage();
        }
        deallocate(object.at(0));
    }
}

#[cold]
fn destroy_deferred() {
    while let Some(object) = DEFERRED.with(|deferred| deferred.borrow_mut().pop()) {
        // SAFETY: only objects that nothing refers to are deferred, each once.
        unsafe { destroy_nested(object, 0) };
    }
    context().has_deferred.set(false);
}

#[cold]
fn defer(object: *mut Header) {
    DEFERRED.with(|deferred| deferred.borrow_mut().push(object));
    context().has_deferred.set(true);
}

/// # Safety
/// The caller gives up the references in `values`, and does not read them again.
#[inline(always)]
unsafe fn release_all(values: &[Value], depth: u32) {
    for header in values.iter().filter_map(Value::header) {
        if !header.release_spare() && header.release_last() {
            // SAFETY: that was the last reference.
            unsafe { destroy_nested(header.at(0), depth + 1) };
        }
    }
}

/// # Safety
/// The contract of [`destroy`] applies.
unsafe fn destroy_nested(object: *mut Header, depth: u32) {
    // SAFETY: the object has not been freed yet.
    if unsafe { (*object).has_flag(flag::TWINNED) && twin::survives(&*object) } {
        return;
    }
    if depth > MAX_DEPTH {
        return defer(object);
    }
    // SAFETY: the class says what the object holds, and nothing else refers to it.
    unsafe {
        let header = &*object;
        if header.type_id.get() >= TypeId::TUPLE {
            release_all(slots(header), depth);
        } else if header.type_id.get() != TypeId::STR || header.has_flag(flag::INDEXED) {
            destroy_contents(header, depth);
        }
        deallocate(object);
    }
}

/// # Safety
/// The contract of [`destroy`] applies.
#[inline(never)]
unsafe fn destroy_contents(header: &Header, depth: u32) {
    // SAFETY: the class says what the object holds, and nothing else refers to it.
    unsafe {
        match header.type_id.get() {
            TypeId::STR => positions::forget(ptr::from_ref(header).addr()),
            TypeId::WIDE_INT | TypeId::LIST_FORWARDED => {}
            TypeId::BIG_INT => ptr::drop_in_place(header.at::<IBig>(offset::FIELDS)),
            type_id if type_id.is_list() => {
                let list = &*header.at::<List>(0);
                release_all(list.boxed_items(), depth);
                list.free_storage();
            }
            _ => {
                // Rust drops the object's fields, whose values come back through `destroy`.
                let outer = context().free_depth.replace(depth + 1);
                ptr::drop_in_place(object::payload(header));
                context().free_depth.set(outer);
            }
        }
    }
}
