//! How several threads run one program.
//!
//! A thread that runs Catnip code is a *reader* or the *writer*. Readers run at once. What a reader
//! allocates is *private* to it, and all else is *shared*: nothing writes to that while there is a reader.
//! A reader that must change something shared publishes its objects, waits for the other readers to
//! finish an item or to wait, and becomes the writer. The writer is alone and owns everything, as the one
//! thread of a sequential program does. It stays the writer to the end of its item, so a private object
//! is never reachable from a shared one.
//!
//! The count of a private object has [`THREAD_LOCAL`] added to it, so one comparison with [`floor`] tells
//! whether an object is the running thread's own, and entering a parallel broadcast marks nothing.
//!
//! A thread may lose sight of the heap only where user code could run: in [`exclusive`] and [`blocking`].
#![allow(unsafe_code)]

pub mod cell;
mod deferred;
mod handle;
mod local;
mod program_lock;
mod section;

use std::cell::UnsafeCell;

pub use self::deferred::Pending;
pub(crate) use self::deferred::{adjust_shared_refcount, lend_borrow, return_borrow};
pub use self::handle::Handle;
pub use self::local::ProgramLocal;
pub(crate) use self::program_lock::{Reading, after_fork, assert_locked, wait_for_others};
pub use self::program_lock::{before_waiting, blocking, blocking_unchecked, exclusive, lock, pin_lock, unpin_lock};
pub use self::section::release_after_work;
pub(crate) use self::section::{Section, Worker, is_in_section};
use catnipc_abi::layout::THREAD_LOCAL;

use crate::types::namespace::{Kind, Namespace};
use crate::{Builtin, Value};

struct Floor(UnsafeCell<u32>);

// SAFETY: only the writer changes it, and no other thread reads it before its next turn.
unsafe impl Sync for Floor {}

static FLOOR: Floor = Floor(UnsafeCell::new(0));

/// What the count of an own object is when nothing refers to it: [`THREAD_LOCAL`] for a reader, else zero.
#[inline(always)]
pub(crate) fn floor() -> u32 {
    // SAFETY: see `Floor`.
    unsafe { *FLOOR.0.get() }
}

/// For the writer, as it starts or ends its turn.
fn set_floor(for_readers: bool) {
    let wanted = if for_readers { THREAD_LOCAL } else { 0 };
    if floor() != wanted {
        // SAFETY: see `Floor`.
        unsafe { *FLOOR.0.get() = wanted };
    }
}

/// The heap that the threads of this program have in common.
pub(crate) fn common_heap() -> std::sync::MutexGuard<'static, crate::core::heap::Common> {
    program_lock::world().heap()
}

/// Whether other threads may be running, so that a shared cache is better left unfilled.
#[inline(always)]
pub fn has_shared_lock() -> bool {
    floor() != 0
}

/// Claims the receiver of a method that changes it, so that the method is one step to other threads.
#[inline(always)]
pub(crate) fn before_method(method: &Builtin, receiver: &Value) {
    if has_shared_lock() && method.needs_write_barrier {
        receiver.write_barrier();
    }
}

pub(crate) fn container_write_barrier(value: &Value) {
    if value.as_instance().is_none() {
        early_write_barrier(value);
    }
}

/// Claims a value that code reads and may then change. `module.add(...)` changes no module.
pub(crate) fn early_write_barrier(value: &Value) {
    if has_shared_lock() && value.downcast::<Namespace>().is_none_or(|namespace| namespace.kind() != Kind::Module) {
        value.write_barrier();
    }
}
