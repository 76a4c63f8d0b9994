//! `dict | other` in place, when that can run no user code and cannot fail half way.

use catnipc_abi::layout::TypeId;

use super::table::Probe;
use super::{Dict, hash_of};
use crate::{Result, Value};

/// A copy of a smaller dict costs little, and keeps a record one.
const LEAST_GROWN: usize = 16;

impl Dict {
    /// Whether the value of `key` is this very `value`, and finding it runs no user code.
    pub fn plainly_holds(&self, key: &Value, value: &Value) -> bool {
        let is_scalar = |part: &Value| part.type_id() <= TypeId::LAST_SCALAR;
        let is_plain = key.as_tuple().map_or_else(|| is_scalar(key), |parts| parts.iter().all(is_scalar));
        is_plain
            && hash_of(key).is_ok_and(|hash| {
                let table = self.table.borrow();
                matches!(table.probe(hash, key, 0), Probe::Found(entry) if table.value(entry).is(value))
            })
    }

    /// Whether [`Dict::grow`] can take `other`, and is cheaper than a copy.
    pub(crate) fn can_grow_by(&self, other: &Dict) -> bool {
        let is_plain = |dict: &Dict, hash, key: &Value| {
            matches!(dict.table.borrow().probe(hash, key, 0), Probe::Found(_) | Probe::Absent)
        };
        // The keys of `other` meet each other too, once some have been added.
        !self.is_forwarded()
            && !other.is_forwarded()
            && self.len() >= LEAST_GROWN.max(2 * other.len())
            && other.entries().all(|entry| [self, other].iter().all(|dict| is_plain(dict, entry.hash, &entry.key)))
    }

    /// Adds the pairs of `other`. A failure leaves the pairs as they were.
    pub(crate) fn grow(&self, other: &Dict) -> Result<()> {
        self.table.borrow_mut().make_room_for(other.len())?;
        other.entries().try_for_each(|entry| self.insert_hashed(entry.hash, &entry.key, entry.value))
    }
}
