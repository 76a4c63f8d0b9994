//! A dict whose pairs are in its [twin](crate::core::twin). Its table is empty, so a search that finds a key pays
//! nothing for this.

use super::table::{Entry, Table};
use super::{Dict, hash_of};
use crate::Value;
use crate::core::twin::{self, EVERY_ITEM, Forwarded, or_raise_later};
use crate::core::watch::Watchable;

impl Dict {
    #[inline]
    pub fn is_forwarded(&self) -> bool {
        self.table.borrow().is_forwarded()
    }

    /// The twin that has the pairs, if one still does after that many more uses.
    #[inline]
    pub fn forwarded(&self, uses: usize) -> Option<Forwarded> {
        self.is_forwarded().then(|| Forwarded::after_uses(Value::word_of(self), uses))?
    }

    /// Forwards from now on, to a twin that has the pairs. Returns those that it stored.
    pub fn start_forwarding(&self) -> Dict {
        self.table.write_barrier();
        self.forget_rules();
        Dict { table: self.table.borrow_mut().replace_on_move(Table::default(), true).into() }
    }

    /// Stores the pairs that it forwarded to.
    pub fn stop_forwarding(&self, pairs: Dict) {
        self.table.borrow_mut().replace_on_move(pairs.table.into_inner(), false);
    }

    /// A copy of all but the first `skipped` entries, for a walk that cannot go on by position.
    #[cold]
    pub(super) fn entries_after_move(&self, skipped: usize) -> std::vec::IntoIter<Entry> {
        let entry = |(key, value)| Entry { hash: or_raise_later(hash_of(&key)), key, value };
        let entries: Vec<Entry> = match self.forwarded(EVERY_ITEM) {
            Some(twin) => twin.pairs().skip(skipped).map(entry).collect(),
            None => self.entries().skip(skipped).collect(),
        };
        entries.into_iter()
    }
}

/// What the twin of a dict does for it.
impl Forwarded {
    pub(super) fn pairs(self) -> impl Iterator<Item = (Value, Value)> {
        let mut parts = self.contents(twin::ALL).into_iter();
        std::iter::from_fn(move || parts.next().zip(parts.next()))
    }

    pub(super) fn pop_pair(self) -> Option<(Value, Value)> {
        let pair = self.take_one("popitem")?;
        let [key, value] = &pair.as_tuple()?[..] else { return None };
        Some((key.clone(), value.clone()))
    }
}
