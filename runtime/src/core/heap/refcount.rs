//! Reference counts.

use std::sync::atomic::{AtomicU32, Ordering};

use catnipc_abi::layout::IMMORTAL;

use super::Header;
use crate::core::sync::{self, refcount_bias};

/// A thread for which the object is writable changes this by plain loads and stores. It is atomic only because one
/// thread may read the refcount of a shared object while another flushes its deferred updates to it.
#[repr(transparent)]
pub(crate) struct Refcount(AtomicU32);

impl Refcount {
    #[inline(always)]
    pub fn get(&self) -> u32 {
        self.0.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, refcount: u32) {
        self.0.store(refcount, Ordering::Relaxed);
    }

    /// Returns the new refcount.
    pub fn add_atomically(&self, change: i32) -> u32 {
        self.0.fetch_add(change as u32, Ordering::Relaxed).wrapping_add_signed(change)
    }
}

impl Header {
    /// Whether the running thread may change the object without upgrading its lock.
    #[inline(always)]
    pub(crate) fn is_writable(&self) -> bool {
        self.refcount.get() >= refcount_bias()
    }

    /// Makes the object writable, by upgrading the lock if it must. Other threads may change any shared object
    /// meanwhile.
    #[inline(always)]
    pub(crate) fn write_barrier(&self) {
        if !self.is_writable() {
            sync::exclusive();
        }
    }

    #[inline(always)]
    pub(crate) fn retain(&self) {
        match self.refcount.get() {
            refcount if refcount >= refcount_bias() => self.refcount.set(refcount + 1),
            IMMORTAL.. => std::hint::cold_path(),
            _ => {
                std::hint::cold_path();
                sync::adjust_shared_refcount(self, 1);
            }
        }
    }

    /// Decrements the refcount if the object is writable and other references remain. If it returns `false`,
    /// [`Header::release_last`] must follow.
    #[inline(always)]
    pub(crate) fn release_spare(&self) -> bool {
        let refcount = self.refcount.get() - 1;
        let is_spare = refcount > refcount_bias();
        if is_spare {
            self.refcount.set(refcount);
        }
        is_spare
    }

    /// Makes the decrement that [`Header::release_spare`] has refused, and returns whether the object is dead.
    #[inline(always)]
    pub(crate) fn release_last(&self) -> bool {
        let is_writable = self.is_writable();
        if is_writable {
            self.refcount.set(refcount_bias());
        } else if self.refcount.get() < IMMORTAL {
            sync::adjust_shared_refcount(self, -1);
        }
        is_writable
    }
}
