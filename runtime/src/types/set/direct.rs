//! What generated code knows of a set: its layout, and the steps of a loop that needs no iterator.

use super::Set;
use super::table::{Probe, Search};
use crate::protocol::key::Sought;
use crate::types::dict::direct::{ABSENT, UNSURE};
use crate::{Error, Result, Value};

/// Byte offsets within a set.
pub mod offset {
    use super::super::Set;
    use super::super::table::{Slot, Table};
    use crate::core::object::PAYLOAD;
    use crate::core::sync::cell::SharedRefCell;

    const TABLE: i32 = PAYLOAD + (std::mem::offset_of!(Set, table) + SharedRefCell::<Table>::CONTENTS) as i32;
    /// The address of the slots. Each starts with its item, which is unset in a gap.
    pub const SLOTS: i32 = TABLE + Table::SLOTS as i32;
    /// The number of slots, in 32 bits.
    pub const END: i32 = TABLE + Table::END as i32;
    pub const LEN: i32 = TABLE + Table::LEN as i32;
    pub const SLOT_BYTES: i32 = size_of::<Slot>() as i32;
}

impl Set {
    /// A positive number if the set has `key`, and else [`ABSENT`] or [`UNSURE`].
    #[inline(always)]
    pub(crate) fn locate(&self, key: impl Sought) -> i64 {
        let Some(hash) = key.plain_hash() else { return UNSURE };
        match self.table.borrow().probe(hash, key, &mut Search::new(hash)) {
            Probe::Found(_) => 1,
            Probe::Absent => ABSENT,
            Probe::Unsure(_) | Probe::Forwarded => UNSURE,
        }
    }

    /// The first slot from `position` on that has an item, or else the end.
    pub(crate) fn skip_gaps(&self, position: usize) -> usize {
        let table = self.table.borrow();
        table.next_from(position).unwrap_or(table.slots().len())
    }

    /// What an iterator gives at `position`, which is no gap, in a set that began with `size` items.
    pub(crate) fn walked(&self, position: usize, size: usize) -> Result<Option<Value>> {
        let table = self.table.borrow();
        if table.len() == size {
            Ok(table.slots().get(position).map(|slot| slot.key.clone()))
        } else {
            Err(changed_size())
        }
    }
}

#[cold]
pub(super) fn changed_size() -> Error {
    Error::runtime("Set changed size during iteration")
}
