//! The count of references to an object.

use std::sync::atomic::{AtomicU32, Ordering};

use catnipc_abi::layout::IMMORTAL;

use super::Header;
use crate::core::sync::{self, floor};

/// Its owner changes it by plain loads and stores. It is atomic only because readers look at that of a
/// shared object while another may be adding to it.
#[repr(transparent)]
pub(crate) struct Count(AtomicU32);

impl Count {
    #[inline(always)]
    pub fn get(&self) -> u32 {
        self.0.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, count: u32) {
        self.0.store(count, Ordering::Relaxed);
    }

    /// Gives the new count.
    pub fn add_atomically(&self, change: i32) -> u32 {
        self.0.fetch_add(change as u32, Ordering::Relaxed).wrapping_add_signed(change)
    }
}

impl Header {
    /// Whether the running thread may change the object as it is.
    #[inline(always)]
    pub(crate) fn is_own(&self) -> bool {
        self.count.get() >= floor()
    }

    /// Makes the object the thread's own. Other threads may change anything that is shared meanwhile.
    #[inline(always)]
    pub(crate) fn write_barrier(&self) {
        if !self.is_own() {
            sync::exclusive();
        }
    }

    #[inline(always)]
    pub(crate) fn retain(&self) {
        match self.count.get() {
            count if count >= floor() => self.count.set(count + 1),
            IMMORTAL.. => std::hint::cold_path(),
            _ => {
                std::hint::cold_path();
                sync::adjust_shared_refcount(self, 1);
            }
        }
    }

    /// Takes a count off if others remain on an own object. If not, [`Header::release_last`] must follow.
    #[inline(always)]
    pub(crate) fn release_spare(&self) -> bool {
        let count = self.count.get() - 1;
        let is_spare = count > floor();
        if is_spare {
            self.count.set(count);
        }
        is_spare
    }

    /// Takes off the count that [`Header::release_spare`] would not, and tells whether the object is dead.
    #[inline(always)]
    pub(crate) fn release_last(&self) -> bool {
        let is_own = self.is_own();
        if is_own {
            self.count.set(floor());
        } else if self.count.get() < IMMORTAL {
            sync::adjust_shared_refcount(self, -1);
        }
        is_own
    }
}
