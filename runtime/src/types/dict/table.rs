//! The storage of a dict: entries in the order of insertion, and an index into them.
//!
//! The index is probed linearly. Each of its slots holds the number of an entry in the bits that the
//! mask covers and the rest of the entry's hash above them, so a miss seldom touches an entry.
//! A *record* has no index, and shares its [`Keys`]. It gets keys of its own when one is removed.
//! Nothing here runs user code or makes an object.

use std::mem::offset_of;

use catnipc_abi::layout::TAG_BITS;

use crate::core::heap;
use crate::core::repr::keys::{Keys, NO_KEYS};
use crate::core::repr::vector::Vector;
use crate::core::watch::Mark;
use crate::protocol::key::Sought;
use crate::{Error, Result, Trace, Value};

/// A table with room for no more entries than this has no index, and is scanned.
const SCANNED: usize = 4;
const EMPTY: u32 = 0;
const VACATED: u32 = 1;
/// What is added to the number of an entry, to tell it from the two marks.
const FIRST_ENTRY: u32 = 2;

/// The words of an entry, outside a record. A removed one has an unset key until the table is rebuilt.
pub(super) const ENTRY_WORDS: usize = 3;
const VALUE: usize = 0;
pub(super) const KEY: usize = 1;
const HASH: usize = 2;

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) key: Value,
    pub(super) value: Value,
    pub(super) hash: u32,
}

#[derive(Trace)]
#[repr(C)]
pub(super) struct Table {
    keys: &'static Keys,
    /// The values of a record, or else the entries.
    words: Vector<Value>,
    len: u32,
    /// The number of entries, with the removed ones.
    end: u32,
    /// How many entries can be added before the table is rebuilt.
    room: u32,
    /// Every entry before this one has been removed, which makes a dict a cheap queue.
    first: u32,
    /// How often the pairs have moved to Python or back, which renumbers them. It is odd while they are there.
    moves: u32,
    is_record: bool,
    #[trace(skip)]
    pub(super) mark: Mark,
    /// Its length is zero or a power of two, and at least half of it is empty.
    slots: Box<[u32]>,
}

pub(super) enum Probe {
    Found(usize),
    Absent,
    /// The pairs are in Python.
    Forwarded,
    /// Only the general comparison can tell whether this entry has the key. If it has not, the
    /// search goes on from the step `resume`.
    Unsure {
        entry: usize,
        resume: usize,
    },
}

/// Spreads a hash, which for an integer is the integer itself, over 32 bits.
#[inline(always)]
pub(super) fn mix(hash: i64) -> u32 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let once = (hash as u64).wrapping_mul(ODD);
    ((once ^ once >> 32).wrapping_mul(ODD) >> 32) as u32
}

#[inline(always)]
fn hash_in(entry: &[Value; ENTRY_WORDS]) -> u32 {
    (entry[HASH].word() >> TAG_BITS) as u32
}

/// What the entry with the key `stored`, met at `step` of a search, says about `key`. `None` sends the search on.
#[inline(always)]
fn verdict(key: impl Sought, stored: &Value, has_hash: bool, entry: usize, step: usize) -> Option<Probe> {
    match key.matches(stored) {
        Some(true) => Some(Probe::Found(entry)),
        Some(false) => None,
        None => (has_hash && !stored.is_unset()).then_some(Probe::Unsure { entry, resume: step + 1 }),
    }
}

impl Entry {
    #[inline(always)]
    fn into_words(self) -> [Value; ENTRY_WORDS] {
        [self.value, self.key, self.hash.into()]
    }
}

impl Default for Table {
    #[inline]
    fn default() -> Table {
        Table {
            keys: &NO_KEYS,
            words: Vector::default(),
            len: 0,
            end: 0,
            room: 0,
            first: 0,
            moves: 0,
            is_record: false,
            mark: Mark::default(),
            slots: Box::default(),
        }
    }
}

impl Table {
    pub(super) const KEYS: usize = offset_of!(Table, keys);
    pub(super) const WORDS: usize = offset_of!(Table, words) + Vector::<Value>::DATA;
    pub(super) const LEN: usize = offset_of!(Table, len);
    pub(super) const END: usize = offset_of!(Table, end);
    pub(super) const IS_RECORD: usize = offset_of!(Table, is_record);
    pub(super) const MARK: usize = offset_of!(Table, mark);

    /// A record with one value for each of `keys`.
    #[inline]
    pub(super) fn record(keys: &'static Keys, values: Vec<Value>) -> Table {
        assert_eq!(keys.hashes().len(), values.len());
        let len = values.len() as u32;
        Table { keys, words: values.into(), len, end: len, is_record: true, ..Table::default() }
    }

    pub(super) fn keys(&self) -> &'static Keys {
        self.keys
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub(super) fn end(&self) -> usize {
        self.end as usize
    }

    #[inline(always)]
    pub(super) fn moves(&self) -> u32 {
        self.moves
    }

    #[inline(always)]
    pub(super) fn is_forwarded(&self) -> bool {
        self.moves % 2 == 1
    }

    /// Gives way to `other` as the pairs move, to Python if `is_forwarded`. Returns what it held.
    pub(super) fn replace_on_move(&mut self, other: Table, is_forwarded: bool) -> Table {
        let moves = self.moves.wrapping_add(if self.is_forwarded() == is_forwarded { 2 } else { 1 });
        std::mem::replace(self, Table { moves, ..other })
    }

    /// Where the search for the next entry starts, once `count` have been read from the start or from the end.
    pub(super) fn position_after(&self, count: usize, backwards: bool) -> usize {
        let mut numbers = (0..self.end()).filter(|&entry| !self.key(entry).is_unset());
        match count.checked_sub(1) {
            None if backwards => usize::MAX,
            None => 0,
            Some(last) if backwards => numbers.nth_back(last).unwrap_or(0),
            Some(last) => numbers.nth(last).map_or(usize::MAX, |entry| entry + 1),
        }
    }

    /// The entries of a table that is no record.
    #[inline(always)]
    fn entries(&self) -> &[[Value; ENTRY_WORDS]] {
        self.words.as_chunks().0
    }

    /// Looks for `key`, leaving out the first `skipped` steps of the search.
    #[inline(always)]
    pub(super) fn probe(&self, hash: u32, key: impl Sought, skipped: usize) -> Probe {
        if self.slots.is_empty() {
            // Where a scan would stop cannot be predicted, so all the hashes are compared.
            let with_match = |bits: u64, own: u32| bits << 1 | u64::from(own == hash);
            let matches = match self.is_record {
                true => self.keys.hashes().iter().copied().rev().fold(0, with_match),
                false => self.entries().iter().map(hash_in).rev().fold(0, with_match),
            };
            let mut candidates = matches.unbounded_shr(skipped as u32).unbounded_shl(skipped as u32);
            while candidates != 0 {
                let entry = candidates.trailing_zeros() as usize;
                if let Some(probe) = verdict(key, self.key(entry), true, entry, entry) {
                    return probe;
                }
                candidates &= candidates - 1;
            }
            return if self.is_forwarded() { Probe::Forwarded } else { Probe::Absent };
        }
        let mask = self.slots.len() - 1;
        let mut step = skipped;
        loop {
            let slot = self.slots[(hash as usize + step) & mask];
            if slot == EMPTY {
                return Probe::Absent;
            }
            if (slot ^ hash) as usize <= mask && slot != VACATED {
                let entry = (slot as usize & mask) - FIRST_ENTRY as usize;
                let words = &self.words[entry * ENTRY_WORDS..][..ENTRY_WORDS];
                let has_hash = (words[HASH].word() >> TAG_BITS) as u32 == hash;
                if let Some(probe) = verdict(key, &words[KEY], has_hash, entry, step) {
                    return probe;
                }
            }
            step += 1;
        }
    }

    /// The key of an entry, which is unset if that has been removed.
    #[inline(always)]
    pub(super) fn key(&self, entry: usize) -> &Value {
        if self.is_record { &self.keys.strings()[entry] } else { &self.words[entry * ENTRY_WORDS + KEY] }
    }

    #[inline(always)]
    fn value_index(&self, entry: usize) -> usize {
        if self.is_record { entry } else { entry * ENTRY_WORDS + VALUE }
    }

    #[inline(always)]
    pub(super) fn value(&self, entry: usize) -> &Value {
        &self.words[self.value_index(entry)]
    }

    pub(super) fn entry(&self, entry: usize) -> Entry {
        let hash = if self.is_record { self.keys.hashes()[entry] } else { hash_in(&self.entries()[entry]) };
        Entry { key: self.key(entry).clone(), value: self.value(entry).clone(), hash }
    }

    #[inline(always)]
    pub(super) fn replace_value(&mut self, entry: usize, value: Value) -> Value {
        let at = self.value_index(entry);
        std::mem::replace(&mut self.words[at], value)
    }

    /// The number of the first entry from `start` on.
    #[inline]
    pub(super) fn next_from(&self, start: usize) -> Option<usize> {
        (start.max(self.first as usize)..self.end()).find(|&entry| !self.key(entry).is_unset())
    }

    /// The number of the last entry before `end`.
    pub(super) fn last_before(&self, end: usize) -> Option<usize> {
        (self.first as usize..end.min(self.end())).rfind(|&entry| !self.key(entry).is_unset())
    }

    /// Adds an entry whose key is absent.
    #[inline]
    pub(super) fn push(&mut self, entry: Entry) -> Result<()> {
        if self.is_record
            && let Some(keys) = self.keys.successor(&entry.key, entry.hash)
        {
            self.keys = keys;
            self.words.edit(|values| {
                values.reserve_exact(if values.len() == values.capacity() { SCANNED } else { 0 });
                values.push(entry.value);
            });
        } else {
            self.make_room()?;
            self.link(entry.hash, self.end());
            self.words.edit(|words| words.extend(entry.into_words()));
            self.room -= 1;
        }
        self.len += 1;
        self.end += 1;
        Ok(())
    }

    /// Makes sure that the next `push` succeeds. It may renumber the entries.
    #[inline(always)]
    pub(super) fn make_room(&mut self) -> Result<()> {
        if self.room == 0 { self.rebuild(0) } else { Ok(()) }
    }

    /// Makes sure that the next `count` calls of `push` succeed. They are at most half as many as its pairs.
    pub(super) fn make_room_for(&mut self, count: usize) -> Result<()> {
        if (self.room as usize) < count { self.rebuild(0) } else { Ok(()) }
    }

    /// Makes sure that the next `push_first` succeeds. It may renumber the entries.
    pub(super) fn make_room_first(&mut self) -> Result<()> {
        if self.room == 0 || self.first == 0 { self.rebuild(self.len() / 2 + 1) } else { Ok(()) }
    }

    /// Adds an entry whose key is absent, before all the others.
    pub(super) fn push_first(&mut self, entry: Entry) -> Result<()> {
        self.make_room_first()?;
        self.first -= 1;
        let number = self.first as usize;
        self.link(entry.hash, number);
        self.words.as_chunks_mut().0[number] = entry.into_words();
        self.len += 1;
        self.room -= 1;
        Ok(())
    }

    pub(super) fn remove(&mut self, number: usize) -> (Value, Value) {
        self.unshare_keys();
        let entry: &mut [Value; ENTRY_WORDS] = &mut self.words.as_chunks_mut().0[number];
        let pair = (std::mem::replace(&mut entry[KEY], Value::UNSET), std::mem::take(&mut entry[VALUE]));
        if let Some(mask) = self.slots.len().checked_sub(1) {
            let mut at = hash_in(entry) as usize & mask;
            while self.slots[at] as usize & mask != number + FIRST_ENTRY as usize {
                at = (at + 1) & mask;
            }
            self.slots[at] = if self.slots[(at + 1) & mask] == EMPTY { EMPTY } else { VACATED };
        }
        self.len -= 1;
        self.first = self.next_from(0).unwrap_or(self.end()) as u32;
        pair
    }

    /// Removes the last entry, with the gaps after it, so that no later search crosses them.
    pub(super) fn pop(&mut self) -> Option<(Value, Value)> {
        let last = self.last_before(usize::MAX)?;
        self.end = last as u32 + 1;
        let pair = self.remove(last);
        self.words.edit(|words| words.truncate(last * ENTRY_WORDS));
        (self.end, self.first) = (last as u32, self.first.min(last as u32));
        Some(pair)
    }

    /// Makes a record an ordinary table, whose entries have the same numbers.
    fn unshare_keys(&mut self) {
        if self.is_record {
            let capacity = capacity_for(self.len());
            let mut words = Vec::with_capacity(capacity * ENTRY_WORDS);
            words.extend((0..self.end()).flat_map(|entry| self.entry(entry).into_words()));
            (self.words, self.keys, self.is_record) = (words.into(), &NO_KEYS, false);
            self.index(capacity);
        }
    }

    /// Closes the gaps, leaves `gaps` new ones at the start, and makes room for at least half as many entries again. A
    /// failure leaves the pairs as they were.
    #[inline(never)]
    fn rebuild(&mut self, gaps: usize) -> Result<()> {
        self.unshare_keys();
        let (len, capacity) = (self.len(), capacity_for(self.len() + gaps));
        if capacity > (u32::MAX / 4) as usize {
            return Err(Error::memory(""));
        }
        let more = capacity.saturating_sub(self.end());
        self.words.edit(|words| heap::reserve_exact(words, more * ENTRY_WORDS))?;
        heap::check_size(2 * capacity, size_of::<u32>())?;
        if self.end() > len || gaps > 0 {
            self.words.edit(|words| {
                let (entries, mut kept) = (words.as_chunks_mut::<ENTRY_WORDS>().0, 0);
                for at in 0..entries.len() {
                    if !entries[at][KEY].is_unset() {
                        entries.swap(kept, at);
                        kept += 1;
                    }
                }
                words.truncate(len * ENTRY_WORDS);
                words.splice(..0, (0..gaps).flat_map(|_| [Value::NONE, Value::UNSET, 0.into()]));
                words.shrink_to(capacity * ENTRY_WORDS);
            });
        }
        (self.end, self.first) = ((gaps + len) as u32, gaps as u32);
        self.index(capacity);
        Ok(())
    }

    /// Builds the index for `capacity` entries. The only gaps are at the start.
    fn index(&mut self, capacity: usize) {
        self.slots = Box::default();
        if capacity > SCANNED {
            self.slots = vec![EMPTY; 2 * capacity].into();
            (self.first as usize..self.end()).for_each(|entry| self.link(hash_in(&self.entries()[entry]), entry));
        }
        self.room = capacity as u32 - self.end;
    }

    #[inline(always)]
    fn link(&mut self, hash: u32, entry: usize) {
        let Some(mask) = self.slots.len().checked_sub(1) else { return };
        let mut at = hash as usize & mask;
        while self.slots[at] > VACATED {
            at = (at + 1) & mask;
        }
        self.slots[at] = hash & !(mask as u32) | (entry as u32 + FIRST_ENTRY);
    }

    /// Raises `MemoryError` if there is no room for a copy.
    pub(super) fn check_copy(&self) -> Result<()> {
        heap::check_size(self.words.capacity() * size_of::<Value>() + size_of_val(&*self.slots), 1)
    }
}

/// The room that a table of `count` entries is given, which is more than that.
fn capacity_for(count: usize) -> usize {
    (count + count / 2).max(count + 1).next_power_of_two().max(SCANNED)
}

impl Clone for Table {
    fn clone(&self) -> Table {
        let mut words = Vec::with_capacity(self.words.len() + self.room as usize * ENTRY_WORDS);
        words.extend_from_slice(&self.words);
        Table { words: words.into(), slots: self.slots.clone(), mark: Mark::default(), ..*self }
    }
}
