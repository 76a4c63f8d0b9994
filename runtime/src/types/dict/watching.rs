//! A dict that is [watched](crate::core::watch).

use catnipc_abi::layout::flag;

use super::Dict;
use super::table::Table;
use crate::Value;
use crate::core::sync::cell::RefMut;
use crate::core::watch::{Rule, Watchable};

impl Dict {
    /// Lends the table, for a store of this pair.
    #[inline(always)]
    pub(super) fn table_to_store(&self, key: &Value, value: &Value) -> RefMut<'_, Table> {
        #[cold]
        #[inline(never)]
        fn note(dict: &Dict, key: &Value, value: &Value) {
            dict.note_store(Some(key), value);
        }
        let table = self.table.borrow_mut();
        if table.mark.get() & flag::WATCHED == 0 {
            return table;
        }
        drop(table);
        note(self, key, value);
        self.table.borrow_mut()
    }
}

impl Watchable for Dict {
    #[inline]
    fn mark(&self) -> u8 {
        self.table.borrow().mark.get()
    }

    fn set_mark(&self, flags: u8) {
        self.table.borrow().mark.set(flags);
    }

    fn count_if_all_keep(&self, rule: Rule) -> Option<usize> {
        (!self.is_forwarded() && self.iter().all(|(key, value)| rule.admits(Some(&key), &value))).then(|| self.len())
    }
}
