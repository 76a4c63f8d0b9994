//! The storage of a set. It probes and grows as CPython's does, so that a set of numbers is printed
//! in the order that programs written for the reference show. Nothing here runs user code.

use std::mem::offset_of;

use crate::core::heap;
use crate::core::repr::vector::Vector;
use crate::protocol::key;
use crate::{Result, Trace, Value, serialize_data};

const MIN_SLOTS: usize = 8;
/// How many neighbours of a slot are tried before the search jumps.
const LINEAR_PROBES: usize = 9;
const PERTURB_SHIFT: u32 = 5;
/// How many slots have a bit in [`Table::occupied`].
const MARKED: usize = u64::BITS as usize;

#[derive(Clone, Trace)]
#[repr(C)]
pub(super) struct Slot {
    /// Unset if the slot holds nothing; the hash then says whether it ever did.
    pub(super) key: Value,
    pub(super) hash: i64,
}

serialize_data! { struct Slot { key, hash } }

const EMPTY: Slot = Slot { key: Value::UNSET, hash: 0 };
const VACATED: Slot = Slot { key: Value::UNSET, hash: -1 };

#[derive(Default, Trace)]
#[repr(C)]
pub(super) struct Table {
    /// None at all, or a power of two of which some are empty.
    slots: Vector<Slot>,
    len: usize,
    /// How many slots are not empty.
    filled: usize,
    /// A bit for each of the first slots that holds a key, so that a walk of a small set needs no branch for a gap.
    occupied: u64,
    /// Where `pop` looks first.
    finger: usize,
    /// It is there while the items are in Python, and has the slots that walks from before the move are still reading.
    pub(super) former: Option<Box<Table>>,
}

/// A place in the sequence of slots that is searched for a hash.
#[derive(Clone, Copy)]
pub(super) struct Search {
    start: usize,
    offset: usize,
    perturb: u64,
}

impl Search {
    #[inline(always)]
    pub(super) fn new(hash: i64) -> Search {
        Search { start: hash as usize, offset: 0, perturb: hash as u64 }
    }

    #[inline(always)]
    fn next(&mut self, mask: usize) -> usize {
        let start = self.start & mask;
        let at = (start + self.offset) & mask;
        if self.offset < LINEAR_PROBES && start + LINEAR_PROBES <= mask {
            self.offset += 1;
        } else {
            self.perturb >>= PERTURB_SHIFT;
            (self.start, self.offset) = ((start * 5 + 1).wrapping_add(self.perturb as usize), 0);
        }
        at
    }
}

pub(super) enum Probe {
    Found(usize),
    Absent,
    /// The items are in Python.
    Forwarded,
    /// Only the general comparison can tell whether this slot has the key.
    Unsure(usize),
}

/// The number of slots that a table of `len` keys must exceed when it is rebuilt.
fn roomy(len: usize) -> usize {
    len * if len > 50_000 { 2 } else { 4 }
}

/// The bit of [`Table::occupied`] for a slot, if it has one.
#[inline(always)]
fn bit(at: usize) -> u64 {
    if at < MARKED { 1 << at } else { 0 }
}

fn slots_above(least: usize) -> usize {
    (least + 1).next_power_of_two().max(MIN_SLOTS)
}

/// Raises `MemoryError` if there is no room for a table of more than `least` slots.
fn check_room(least: usize) -> Result<()> {
    heap::check_size(slots_above(least), size_of::<Slot>())
}

impl Table {
    pub(super) const SLOTS: usize = offset_of!(Table, slots) + Vector::<Slot>::DATA;
    pub(super) const END: usize = offset_of!(Table, slots) + Vector::<Slot>::LEN;
    pub(super) const LEN: usize = offset_of!(Table, len);
    pub(super) const OCCUPIED: usize = offset_of!(Table, occupied);

    /// The table that had these slots.
    pub(super) fn of_slots(slots: Vec<Slot>) -> Table {
        let len = slots.iter().filter(|slot| !slot.key.is_unset()).count();
        let vacated = slots.iter().filter(|slot| slot.key.is_unset() && slot.hash == VACATED.hash).count();
        let occupied = slots.iter().enumerate().filter(|(_, slot)| !slot.key.is_unset()).map(|(at, _)| bit(at)).sum();
        Table { slots: slots.into(), len, filled: len + vacated, occupied, ..Table::default() }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn slots(&self) -> &[Slot] {
        &self.slots
    }

    fn mask(&self) -> usize {
        self.slots.len().max(MIN_SLOTS) - 1
    }

    #[inline(always)]
    pub(super) fn probe(&self, hash: i64, key: impl key::Sought, search: &mut Search) -> Probe {
        let Some(mask) = self.slots.len().checked_sub(1) else {
            return if self.former.is_some() { Probe::Forwarded } else { Probe::Absent };
        };
        loop {
            let at = search.next(mask);
            let slot = &self.slots[at];
            if slot.key.is_unset() {
                if slot.hash == EMPTY.hash {
                    return Probe::Absent;
                }
            } else if slot.hash == hash {
                match key.matches(&slot.key) {
                    Some(true) => return Probe::Found(at),
                    Some(false) => {}
                    None => return Probe::Unsure(at),
                }
            }
        }
    }

    /// The first slot from `start` on that holds a key.
    #[inline]
    pub(super) fn next_from(&self, start: usize) -> Option<usize> {
        match self.occupied.unbounded_shr(start.min(MARKED) as u32) {
            0 => (start.max(MARKED)..self.slots.len()).find(|&at| !self.slots[at].key.is_unset()),
            ahead => Some(start + ahead.trailing_zeros() as usize),
        }
    }

    /// Stores an absent key, in the last vacated slot of its search or else in the empty one.
    #[inline(always)]
    fn place(&mut self, new: Slot) {
        let (mask, mut search, mut vacated) = (self.mask(), Search::new(new.hash), None);
        let empty = loop {
            let at = search.next(mask);
            match &self.slots[at] {
                slot if !slot.key.is_unset() => {}
                slot if slot.hash == EMPTY.hash => break at,
                _ => vacated = Some(at),
            }
        };
        let at = vacated.unwrap_or(empty);
        // A gap holds nothing to drop.
        std::mem::forget(std::mem::replace(&mut self.slots[at], new));
        self.occupied |= bit(at);
        self.filled += usize::from(vacated.is_none());
        self.len += 1;
    }

    /// Adds a key that is absent.
    #[inline]
    pub(super) fn insert(&mut self, new: Slot) -> Result<()> {
        if self.slots.is_empty() {
            self.resize(0);
        }
        if self.is_crowded_by(1) {
            check_room(roomy(self.len + 1))?;
        }
        self.place(new);
        if self.is_crowded_by(0) {
            self.resize(roomy(self.len));
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, at: usize) -> Value {
        self.len -= 1;
        self.occupied &= !bit(at);
        std::mem::replace(&mut self.slots[at], VACATED).key
    }

    pub(super) fn pop(&mut self) -> Option<Value> {
        let at = self.next_from(self.finger & self.mask()).or_else(|| self.next_from(0))?;
        self.finger = at + 1;
        Some(self.remove(at))
    }

    fn is_crowded_by(&self, extra: usize) -> bool {
        (self.filled + extra) * 5 >= self.mask() * 3
    }

    /// Grows once, ahead of `extra` insertions.
    pub(super) fn reserve(&mut self, extra: usize) -> Result<()> {
        if self.is_crowded_by(extra) {
            check_room((self.len + extra) * 2)?;
            self.resize((self.len + extra) * 2);
        }
        Ok(())
    }

    /// Rebuilds a table of which much has been vacated.
    pub(super) fn compact(&mut self) {
        if self.filled - self.len > self.mask() / 4 {
            self.resize(roomy(self.len));
        }
    }

    /// Whether a copy would have the same slots. One that grows is like its copy until it is half full.
    pub(super) fn is_like_its_copy(&self) -> bool {
        let least = if Table::default().is_crowded_by(self.len) { 2 * self.len } else { 0 };
        self.filled == self.len && self.slots.len() == slots_above(least)
    }

    /// Takes the keys of `other`, if it has never held any itself.
    pub(super) fn try_fill_from(&mut self, other: &Table) -> bool {
        if self.filled != 0 {
            return false;
        }
        if self.slots.is_empty() {
            self.resize(0);
        }
        if self.slots.len() == other.slots.len() && other.filled == other.len {
            self.slots.clone_from_slice(&other.slots);
            (self.len, self.filled, self.occupied) = (other.len, other.len, other.occupied);
        } else {
            let used = std::iter::successors(other.next_from(0), |&at| other.next_from(at + 1));
            used.for_each(|at| self.place(other.slots[at].clone()));
        }
        true
    }

    /// Moves the keys to a table of more than `least` slots.
    #[inline(never)]
    fn resize(&mut self, least: usize) {
        let slots = vec![EMPTY; slots_above(least)];
        let mut old = Table {
            slots: std::mem::replace(&mut self.slots, slots.into()),
            occupied: self.occupied,
            ..Table::default()
        };
        (self.len, self.filled, self.occupied) = (0, 0, 0);
        let mut next = old.next_from(0);
        while let Some(at) = next {
            self.place(std::mem::replace(&mut old.slots[at], EMPTY));
            next = old.next_from(at + 1);
        }
        old.slots.forget_items();
    }
}
