//! The program lock, which lets several threads run one program.
//!
//! A thread that runs Catnip code has the lock, *shared* or *exclusive*. The one thread of a sequential program has it
//! exclusive throughout. Threads with the shared lock run in parallel. What such a thread allocates is *thread-local*;
//! every other object is *shared*, and nothing writes to it while any thread has the shared lock.
//!
//! A *write barrier* comes before each change. If the object is shared, the thread upgrades its lock: it waits until
//! the others are between items or blocked, and publishes its thread-local objects. It keeps the exclusive lock to the
//! end of its item, so a thread-local object is never reachable from a shared one.
//!
//! The refcount of a thread-local object is biased by [`THREAD_LOCAL`]. One comparison with the current bias therefore
//! tells whether an object is writable, and starting a parallel broadcast marks nothing.
//!
//! A thread releases the lock only where user code could run: in [`exclusive`] and [`blocking`], and at a poll
//! after a signal.
#![allow(unsafe_code)]

pub mod cell;
mod deferred;
mod gate;
mod handle;
mod local;
mod program_lock;
mod section;
mod turns;

use std::cell::UnsafeCell;

pub use self::deferred::DeferredRefcount;
pub(crate) use self::deferred::adjust_shared_refcount;
pub use self::handle::Handle;
pub use self::local::ProgramLocal;
pub(crate) use self::program_lock::give_way;
pub(crate) use self::program_lock::{
    ReadOnly, admitting_external_threads, after_fork, assert_locked, has_external_threads, is_lock_awaited,
    is_lock_wanted, may_allocate, may_upgrade, release_host, wait_for_others,
};
pub use self::program_lock::{
    before_blocking, before_waiting, between_updates, blocking, blocking_briefly, blocking_unchecked, exclusive, lock,
    pin_lock, unpin_lock,
};
pub(crate) use self::section::{Section, Worker};
pub use self::section::{is_in_section, release_after_work};
pub(crate) use self::turns::note_signal;
use catnipc_abi::layout::THREAD_LOCAL;

use crate::{Builtin, Value};

struct RefcountBias(UnsafeCell<u32>);

// SAFETY: only the thread with the exclusive lock changes it, and the program's other threads read it under the lock.
unsafe impl Sync for RefcountBias {}

static REFCOUNT_BIAS: RefcountBias = RefcountBias(UnsafeCell::new(0));

/// The refcount of a writable object that nothing refers to: [`THREAD_LOCAL`] under the shared lock, and otherwise
/// zero.
#[inline(always)]
pub(crate) fn refcount_bias() -> u32 {
    // SAFETY: see `RefcountBias`.
    unsafe { *REFCOUNT_BIAS.0.get() }
}

/// The caller has just taken the exclusive lock, or is about to release it.
fn set_refcount_bias(is_for_shared_lock: bool) {
    let wanted = if is_for_shared_lock { THREAD_LOCAL } else { 0 };
    if refcount_bias() != wanted {
        // SAFETY: see `RefcountBias`.
        unsafe { *REFCOUNT_BIAS.0.get() = wanted };
        deferred::note_bias_change();
    }
}

/// The heap that the threads of this program have in common.
pub(crate) fn common_heap() -> std::sync::MutexGuard<'static, crate::core::heap::Common> {
    program_lock::shared_state().heap()
}

/// Whether other threads may be running, so that a shared cache is better left unfilled.
#[inline(always)]
pub fn has_shared_lock() -> bool {
    refcount_bias() != 0
}

/// The write barrier on the receiver of a method that changes it, which makes the method atomic to other threads.
#[inline(always)]
pub(crate) fn before_method(method: &Builtin, receiver: &Value) {
    if has_shared_lock() && method.needs_write_barrier {
        receiver.write_barrier();
    }
}
