//! The storage of a dict: entries in the order of insertion, and an index into them.
//!
//! The index is probed linearly. Each of its slots holds the number of an entry in the bits that the
//! mask covers and the rest of the entry's hash above them, so a miss seldom touches an entry.
//! Nothing here runs user code or makes an object.

use crate::core::heap;
use crate::protocol::key;
use crate::{Error, Result, Trace, Value};

/// A table with room for no more entries than this has no index, and is scanned.
const SCANNED: usize = 4;
const EMPTY: u32 = 0;
const VACATED: u32 = 1;
/// What is added to the number of an entry, to tell it from the two marks.
const FIRST_ENTRY: u32 = 2;

/// A removed entry has an unset key until the table is rebuilt.
#[derive(Clone, Trace)]
pub(super) struct Entry {
    pub(super) key: Value,
    pub(super) value: Value,
    pub(super) hash: u32,
}

#[derive(Default, Trace)]
pub(super) struct Table {
    entries: Vec<Entry>,
    /// Its length is zero or a power of two, and at least half of it is empty.
    slots: Box<[u32]>,
    len: u32,
    /// How many entries can be added before the table is rebuilt.
    room: u32,
    /// Every entry before this one has been removed, which makes a dict a cheap queue.
    first: u32,
    /// How often the pairs have moved to Python or back, which renumbers them. It is odd while they are there.
    moves: u32,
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

impl Table {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len as usize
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
        let mut numbers = (0..self.entries.len()).filter(|&entry| !self.entries[entry].key.is_unset());
        match count.checked_sub(1) {
            None if backwards => usize::MAX,
            None => 0,
            Some(last) if backwards => numbers.nth_back(last).unwrap_or(0),
            Some(last) => numbers.nth(last).map_or(usize::MAX, |entry| entry + 1),
        }
    }

    /// What `entry`, met at `step` of a search, says about `key`. `None` sends the search on.
    #[inline(always)]
    fn verdict(&self, hash: u32, key: &Value, entry: usize, step: usize) -> Option<Probe> {
        let stored = &self.entries[entry];
        match key::plainly_equal(&stored.key, key) {
            Some(true) => Some(Probe::Found(entry)),
            Some(false) => None,
            None => {
                (stored.hash == hash && !stored.key.is_unset()).then_some(Probe::Unsure { entry, resume: step + 1 })
            }
        }
    }

    /// Looks for `key`, leaving out the first `skipped` steps of the search.
    #[inline(always)]
    pub(super) fn probe(&self, hash: u32, key: &Value, skipped: usize) -> Probe {
        if self.slots.is_empty() {
            // Where a scan would stop cannot be predicted, so all the hashes are compared.
            let matches =
                self.entries.iter().rev().fold(0_u32, |bits, entry| bits << 1 | u32::from(entry.hash == hash));
            let mut candidates = matches >> skipped << skipped;
            while candidates != 0 {
                let entry = candidates.trailing_zeros() as usize;
                if let Some(probe) = self.verdict(hash, key, entry, entry) {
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
            if (slot ^ hash) as usize <= mask
                && slot != VACATED
                && let Some(probe) = self.verdict(hash, key, (slot as usize & mask) - FIRST_ENTRY as usize, step)
            {
                return probe;
            }
            step += 1;
        }
    }

    #[inline(always)]
    pub(super) fn entry(&self, entry: usize) -> Option<&Entry> {
        self.entries.get(entry)
    }

    #[inline(always)]
    pub(super) fn value(&self, entry: usize) -> &Value {
        &self.entries[entry].value
    }

    #[inline(always)]
    pub(super) fn replace_value(&mut self, entry: usize, value: Value) -> Value {
        std::mem::replace(&mut self.entries[entry].value, value)
    }

    /// The number of the first entry from `start` on.
    #[inline]
    pub(super) fn next_from(&self, start: usize) -> Option<usize> {
        (start.max(self.first as usize)..self.entries.len()).find(|&entry| !self.entries[entry].key.is_unset())
    }

    /// The number of the last entry before `end`.
    pub(super) fn last_before(&self, end: usize) -> Option<usize> {
        (self.first as usize..end.min(self.entries.len())).rfind(|&entry| !self.entries[entry].key.is_unset())
    }

    /// Adds an entry whose key is absent.
    #[inline]
    pub(super) fn push(&mut self, entry: Entry) -> Result<()> {
        self.make_room()?;
        if !self.slots.is_empty() {
            link(&mut self.slots, entry.hash, self.entries.len());
        }
        self.entries.push(entry);
        self.len += 1;
        self.room -= 1;
        Ok(())
    }

    /// Makes sure that the next `push` succeeds. It may renumber the entries.
    #[inline(always)]
    pub(super) fn make_room(&mut self) -> Result<()> {
        if self.room == 0 { self.rebuild() } else { Ok(()) }
    }

    pub(super) fn remove(&mut self, number: usize) -> (Value, Value) {
        let entry = &mut self.entries[number];
        let pair = (std::mem::replace(&mut entry.key, Value::UNSET), std::mem::take(&mut entry.value));
        if let Some(mask) = self.slots.len().checked_sub(1) {
            let mut at = entry.hash as usize & mask;
            while self.slots[at] as usize & mask != number + FIRST_ENTRY as usize {
                at = (at + 1) & mask;
            }
            self.slots[at] = if self.slots[(at + 1) & mask] == EMPTY { EMPTY } else { VACATED };
        }
        self.len -= 1;
        self.first = self.next_from(0).unwrap_or(self.entries.len()) as u32;
        pair
    }

    /// Removes the last entry, with the gaps after it, so that no later search crosses them.
    pub(super) fn pop(&mut self) -> Option<(Value, Value)> {
        let last = self.last_before(usize::MAX)?;
        self.entries.truncate(last + 1);
        let pair = self.remove(last);
        self.entries.pop();
        self.first = self.first.min(last as u32);
        Some(pair)
    }

    /// Closes the gaps, and makes room for at least half as many entries again. A failure leaves the table as it was.
    #[inline(never)]
    fn rebuild(&mut self) -> Result<()> {
        let capacity = (self.len() + self.len() / 2).next_power_of_two().max(SCANNED);
        if capacity > (u32::MAX / 4) as usize {
            return Err(Error::memory(""));
        }
        let more = capacity.saturating_sub(self.entries.len());
        heap::reserve_exact(&mut self.entries, more)?;
        heap::check_size(2 * capacity, size_of::<u32>())?;
        if self.entries.len() > self.len() {
            self.entries.retain(|entry| !entry.key.is_unset());
            self.entries.shrink_to(capacity);
        }
        self.slots = Box::default();
        if capacity > SCANNED {
            self.slots = vec![EMPTY; 2 * capacity].into();
            self.entries.iter().enumerate().for_each(|(number, entry)| link(&mut self.slots, entry.hash, number));
        }
        (self.room, self.first) = (capacity as u32 - self.len, 0);
        Ok(())
    }

    /// Raises `MemoryError` if there is no room for a copy.
    pub(super) fn check_copy(&self) -> Result<()> {
        heap::check_size(self.entries.capacity() * size_of::<Entry>() + size_of_val(&*self.slots), 1)
    }
}

#[inline(always)]
fn link(slots: &mut [u32], hash: u32, entry: usize) {
    let mask = slots.len() - 1;
    let mut at = hash as usize & mask;
    while slots[at] > VACATED {
        at = (at + 1) & mask;
    }
    slots[at] = hash & !(mask as u32) | (entry as u32 + FIRST_ENTRY);
}

impl Clone for Table {
    fn clone(&self) -> Table {
        let mut entries = Vec::with_capacity(self.entries.len() + self.room as usize);
        entries.extend_from_slice(&self.entries);
        Table { entries, slots: self.slots.clone(), ..*self }
    }
}
