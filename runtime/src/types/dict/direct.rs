//! What generated code knows of a dict: its layout, and the operations that need no user code.

use std::mem::offset_of;

use super::table::{self, Entry, Probe, Table};
use super::{Dict, Part, hash_of, known_dict};
use crate::core::object::PAYLOAD;
use crate::core::repr::keys::Keys;
use crate::core::sync::cell::SharedRefCell;
use crate::protocol::key::Sought;
use crate::{Error, Result, Tuple, Value};

const TABLE: i32 = PAYLOAD + (offset_of!(Dict, table) + SharedRefCell::<Table>::CONTENTS) as i32;

/// Byte offsets within a dict.
pub mod offset {
    use super::{TABLE, Table, table};

    /// The address of its [`Keys`](crate::core::repr::keys::Keys).
    pub const KEYS: i32 = TABLE + Table::KEYS as i32;
    /// The address of the values of a record, or of the entries of another dict. Each entry starts with its value.
    pub const WORDS: i32 = TABLE + Table::WORDS as i32;
    /// The number of pairs, in 32 bits.
    pub const LEN: i32 = TABLE + Table::LEN as i32;
    /// The number of entries, with the removed ones, in 32 bits.
    pub const END: i32 = TABLE + Table::END as i32;
    pub const IS_RECORD: i32 = TABLE + Table::IS_RECORD as i32;
    /// A byte that may have [`WATCHED`](catnipc_abi::layout::flag::WATCHED).
    pub const MARK: i32 = TABLE + Table::MARK as i32;
    pub const ENTRY_BYTES: i32 = (table::ENTRY_WORDS * size_of::<u64>()) as i32;
    /// Within an entry.
    pub const KEY: i32 = (table::KEY * size_of::<u64>()) as i32;
}

/// What a search for the address of a value gives for a key that the dict lacks.
pub const ABSENT: i64 = 0;
/// What it gives when only the general lookup can tell.
pub const UNSURE: i64 = -1;

/// The record from which a literal with these distinct keys is made.
pub(crate) fn template(keys: impl Iterator<Item = Value>) -> Value {
    let keys = Vec::from_iter(keys.map(|key| (key.clone(), hash_of(&key).expect("a string has a hash"))));
    let table = Table::record(Keys::of(&keys), vec![Value::NONE; keys.len()]);
    Dict { table: table.into() }.into()
}

pub(crate) fn make_record(template: &Value, values: &[Value]) -> Value {
    let keys = known_dict(template).table.borrow().keys();
    Dict { table: Table::record(keys, values.to_vec()).into() }.into()
}

/// Where the value of `key` is, until the dict gains or loses a key.
#[inline(always)]
pub(crate) fn value_address(dict: &Dict, key: impl Sought) -> i64 {
    let Some(hash) = key.plain_hash() else { return UNSURE };
    let table = dict.table.borrow();
    match table.probe(table::mix(hash), key, 0) {
        Probe::Found(entry) => std::ptr::from_ref(table.value(entry)).expose_provenance() as i64,
        Probe::Absent => ABSENT,
        Probe::Unsure { .. } | Probe::Forwarded => UNSURE,
    }
}

/// Adds a key for which [`value_address`] has just given [`ABSENT`].
pub(crate) fn insert_absent(dict: &Value, key: &Value, value: Value) -> Result<()> {
    let hash = hash_of(key)?;
    known_dict(dict).table_to_store(key, &value).push(Entry { key: key.clone(), value, hash })
}

impl Dict {
    /// An empty dict that will share its keys with those that are given the same ones.
    pub fn record(capacity: usize) -> Dict {
        Dict { table: Table::record(Keys::empty(), Vec::with_capacity(capacity)).into() }
    }

    /// The first entry from `position` on, or else the end.
    #[inline]
    pub(crate) fn skip_gaps(&self, position: usize) -> usize {
        let table = self.table.borrow();
        table.next_from(position).unwrap_or(table.end())
    }

    /// As [`Dict::walked`] on the next entry, which moves `position` past that.
    #[inline(always)]
    pub(crate) fn walk_on(&self, part: Part, position: &mut usize, count: usize, size: usize) -> Result<Option<Value>> {
        let table = self.table.borrow();
        let entry =
            if table.len() == table.end() { *position } else { table.next_from(*position).unwrap_or(table.end()) };
        *position = entry + 1;
        item_at(&table, part, entry, count, size)
    }

    /// What an iterator gives at `position`, which is no gap, after `count` items of a dict that began with `size`.
    #[inline]
    pub(crate) fn walked(&self, part: Part, position: usize, count: usize, size: usize) -> Result<Option<Value>> {
        item_at(&self.table.borrow(), part, position, count, size)
    }
}

#[inline(always)]
fn item_at(table: &Table, part: Part, position: usize, count: usize, size: usize) -> Result<Option<Value>> {
    if table.len() != size {
        return Err(changed_size());
    }
    if position >= table.end() {
        return Ok(None);
    }
    if count >= size {
        return Err(Error::runtime("dictionary keys changed during iteration"));
    }
    Ok(Some(match part {
        Part::Keys => table.key(position).clone(),
        Part::Values => table.value(position).clone(),
        Part::Items => Tuple::of([table.key(position).clone(), table.value(position).clone()]),
    }))
}

#[cold]
pub(super) fn changed_size() -> Error {
    Error::runtime("dictionary changed size during iteration")
}
