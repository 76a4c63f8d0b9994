//! A set whose items are in its [twin](crate::core::twin).
//!
//! Python orders a set differently. So a walk that began before the move goes on in the former table, and a set takes
//! its items back only as it grows, when its order may change anyway.

use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};

use super::Set;
use super::table::{Slot, Table};
use crate::core::sync;
use crate::core::twin::{self, Forwarded, or_raise_later};
use crate::core::watch::Watchable;
use crate::protocol::key;
use crate::{Result, Value};

/// How many walks are reading a set's slots.
#[derive(Default)]
pub(super) struct Walks(AtomicU32);

impl Walks {
    /// Returns the new count.
    #[inline]
    fn add(&self, change: i32) -> u32 {
        if sync::has_shared_lock() {
            return self.0.fetch_add(change as u32, Ordering::Relaxed).wrapping_add_signed(change);
        }
        let count = self.0.load(Ordering::Relaxed).wrapping_add_signed(change);
        self.0.store(count, Ordering::Relaxed);
        count
    }

    fn are_none(&self) -> bool {
        self.0.load(Ordering::Relaxed) == 0
    }
}

/// A set, for the time of one walk.
pub(super) struct Walk<'a>(&'a Set);

impl Deref for Walk<'_> {
    type Target = Set;

    fn deref(&self) -> &Set {
        self.0
    }
}

impl Drop for Walk<'_> {
    #[inline]
    fn drop(&mut self) {
        self.end_walk();
    }
}

impl Set {
    #[inline]
    pub fn is_forwarded(&self) -> bool {
        self.table.borrow().former.is_some()
    }

    /// The twin that has the items.
    #[inline]
    pub(super) fn forwarded(&self) -> Option<Forwarded> {
        self.is_forwarded().then(|| Forwarded::after_uses(Value::word_of(self), 0))?
    }

    /// Forwards from now on, to a twin that has the items.
    pub fn start_forwarding(&self) {
        let former = Box::new(self.table.take());
        self.forget_rules();
        self.table.borrow_mut().former = Some(former);
        if self.walks.are_none() {
            self.forget_former();
        }
    }

    /// Stores the items that it forwarded to.
    pub fn stop_forwarding(&self, items: Set) {
        self.table.replace(items.table.into_inner());
    }

    #[inline(never)]
    pub(super) fn add_to_twin(&self, twin: Forwarded, item: &Value) -> Result<()> {
        let len = twin.len();
        twin.call("add", &[item])?;
        if self.len() > len && self.walks.are_none() {
            Forwarded::after_uses(twin.0, 1);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn walk(&self) -> Walk<'_> {
        self.begin_walk();
        Walk(self)
    }

    #[inline]
    pub(super) fn begin_walk(&self) {
        self.walks.add(1);
    }

    #[inline]
    pub(super) fn end_walk(&self) {
        let is_forwarded = || self.table.try_borrow().is_ok_and(|table| table.former.is_some());
        if self.walks.add(-1) == 0 && !sync::has_shared_lock() && is_forwarded() {
            self.forget_former();
        }
    }

    #[cold]
    pub(super) fn forget_former(&self) {
        let _slots: Option<Table> =
            self.table.try_borrow_mut().ok().and_then(|mut table| table.former.as_deref_mut().map(std::mem::take));
    }
}

impl Forwarded {
    /// A copy of the items of a set's twin.
    #[cold]
    pub(super) fn slots(self) -> std::vec::IntoIter<Slot> {
        let slot = |key| Slot { hash: or_raise_later(key::hash(&key)), key };
        Vec::from_iter(self.contents(twin::ALL).into_iter().map(slot)).into_iter()
    }
}
