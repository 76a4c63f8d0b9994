//! Lists. One whose items are all integers, all floats, all bools, or floats and small integers stores them unboxed,
//! and moves to a wider storage when another kind of item arrives. No program can tell the difference.
//!
//! A short list starts with its items *inline*, in its own block, and moves them out when they must grow or change hands.
//!
//! A list that has met Python stores nothing, and forwards to its [twin](crate::core::twin).
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::{ptr, slice};

use catnipc_abi::layout::{self, LIST_WORDS, TypeId, flag, offset};

pub use super::items::Items;
use super::items::{Item, LEAST_ROOM, each_kind, extend_accepted, storage_for, storage_for_all};
use crate::core::heap::{self, Header};
use crate::core::sync;
use crate::core::twin::{self, EVERY_ITEM, Forwarded, bridge, or_raise_later};
use crate::core::watch::{Rule, Watchable};
use crate::{Result, Value};

/// The fields are those of a `Vec` whose item type the class gives. An empty list whose items are inline has no capacity
/// until its first item has chosen the storage.
#[repr(C)]
pub struct List {
    header: Header,
    len: Cell<usize>,
    data: Cell<*mut u8>,
    capacity: Cell<usize>,
}

impl From<Items> for Value {
    #[inline]
    fn from(items: Items) -> Value {
        heap::collect_if_due();
        let object = heap::allocate(TypeId::LIST_ANY, LIST_WORDS);
        // SAFETY: the block is as large as a list, and `install` writes every other field.
        unsafe {
            object.add(1).cast::<[usize; 3]>().write([0; 3]);
            (*object.cast::<List>()).install(items);
            Value::adopting(object)
        }
    }
}

impl From<Vec<Value>> for Value {
    fn from(values: Vec<Value>) -> Value {
        Items::Any(values).narrowed().into()
    }
}

#[allow(clippy::new_ret_no_self)]
impl List {
    #[inline]
    pub fn new() -> Value {
        List::inline(TypeId::LIST_ANY, LEAST_ROOM, 0)
    }

    /// An empty list that has `room` words for items in its own block, of which it may use `capacity`.
    #[inline(always)]
    fn inline(storage: TypeId, room: usize, capacity: usize) -> Value {
        assert!(storage.is_list() && capacity <= room);
        let object = heap::allocate(storage, LIST_WORDS + room);
        // SAFETY: the block is as large as a list and its room, and these are all of its other fields.
        unsafe {
            object.add(1).cast::<[usize; 3]>().write([0, (*object.cast::<List>()).room().addr(), capacity]);
            Value::adopting(object)
        }
    }

    /// An empty list with the storage of that type id, and room for `count` items.
    #[inline]
    pub(crate) fn with_capacity(storage: TypeId, count: usize) -> Value {
        match layout::list_room(count) {
            Some(room) => List::inline(storage, room, room),
            None => Items::with_capacity(storage, count).into(),
        }
    }

    /// A list of copies of `values`. A short one gets room for a few more.
    #[inline]
    pub fn from_slice(values: &[Value]) -> Value {
        if values.is_empty() {
            return List::new();
        }
        let value = List::with_capacity(storage_for_all(values), values.len());
        let list = value.as_list().expect("it has just been made");
        list.len.set(each_kind!(&mut *list.storage(), vec => (extend_accepted(vec, values), vec.len()).1));
        value
    }

    pub fn of(values: impl IntoIterator<Item = Value>) -> Value {
        Items::from_iter(values).into()
    }

    /// Overwrites the storage, without freeing what was there.
    #[inline(always)]
    fn install(&self, items: Items) {
        self.header.type_id.set(items.type_id());
        each_kind!(items, vec => {
            let mut vec = ManuallyDrop::new(vec);
            self.len.set(vec.len());
            self.capacity.set(vec.capacity());
            self.data.set(vec.as_mut_ptr().cast());
        });
    }

    /// Where inline items are.
    #[inline(always)]
    fn room(&self) -> *mut u8 {
        self.header.at(offset::LIST_ROOM)
    }

    #[inline(always)]
    fn is_inline(&self) -> bool {
        // What follows a list with no room is another allocation, which could be its storage.
        self.data.get() == self.room() && self.header.words() > LIST_WORDS
    }

    /// The storage as a vector that can grow and be dropped. The caller installs another.
    #[inline(always)]
    fn moved_out(&self) -> Items {
        if self.is_inline() { self.spilled() } else { ManuallyDrop::into_inner(self.storage()) }
    }

    /// Moves inline items to a vector with twice the room.
    #[inline(never)]
    fn spilled(&self) -> Items {
        fn spilled<T: Item>(inline: &mut Vec<T>) -> Items {
            let mut items = Vec::with_capacity(2 * inline.capacity());
            items.append(inline);
            T::wrap(items)
        }
        each_kind!(&mut *self.storage(), vec => spilled(vec))
    }

    /// The storage, which the list still owns. It must not be kept across a change to the list. Nor may it be resized
    /// or dropped, since it may be inline.
    #[inline(always)]
    fn storage(&self) -> ManuallyDrop<Items> {
        let (data, len, capacity) = (self.data.get(), self.len.get(), self.capacity.get());
        // SAFETY: `install` took these parts from a vector of the type that the class names. Or else they describe the
        // list's own room, which the allocator is never shown.
        ManuallyDrop::new(unsafe {
            match self.header.type_id.get() {
                TypeId::LIST_INT => Items::Ints(Vec::from_raw_parts(data.cast(), len, capacity)),
                TypeId::LIST_FLOAT => Items::Floats(Vec::from_raw_parts(data.cast(), len, capacity)),
                TypeId::LIST_NUMBER => Items::Numbers(Vec::from_raw_parts(data.cast(), len, capacity)),
                TypeId::LIST_BOOL => Items::Bools(Vec::from_raw_parts(data.cast(), len, capacity)),
                _ => Items::Any(Vec::from_raw_parts(data.cast(), len, capacity)),
            }
        })
    }

    /// See [`Value::write_barrier`].
    #[inline(always)]
    pub fn write_barrier(&self) {
        self.header.write_barrier();
    }

    #[inline(always)]
    pub fn is_forwarded(&self) -> bool {
        self.header.type_id.get() == TypeId::LIST_FORWARDED
    }

    /// The twin that has the items, if one still does after that many more uses.
    #[inline(always)]
    fn forwarded(&self, uses: usize) -> Option<Forwarded> {
        self.is_forwarded().then(|| Forwarded::after_uses(Value::word_at(ptr::from_ref(self).addr()), uses))?
    }

    /// Like `forwarded`, after the write barrier, during which another thread may hand the list to Python.
    #[inline(always)]
    fn forwarded_to_change(&self, uses: usize) -> Option<Forwarded> {
        self.write_barrier();
        self.forwarded(uses)
    }

    /// Forwards from now on, to a twin that has the items. Returns those that it stored.
    pub fn start_forwarding(&self) -> Items {
        let stored = self.take_stored();
        self.forget_rules();
        self.header.type_id.set(TypeId::LIST_FORWARDED);
        stored
    }

    /// Stores the items that it forwarded to.
    pub fn stop_forwarding(&self, items: Items) {
        let _empty = self.take_stored();
        self.install(items);
    }

    /// Moves out the items that the list stores itself.
    #[inline(always)]
    pub(crate) fn take_stored(&self) -> Items {
        self.write_barrier();
        if self.is_forwarded() { Items::default() } else { self.take_storage() }
    }

    /// Moves the items out of a writable list that does not forward.
    #[inline(always)]
    fn take_storage(&self) -> Items {
        let items = self.moved_out();
        self.install(Items::default());
        items
    }

    /// Moves the items out, and leaves the list empty.
    #[inline(always)]
    pub fn take(&self) -> Items {
        self.put_back(Items::default())
    }

    /// Gives the list new items, and returns those that it had.
    #[inline(always)]
    pub fn replace(&self, items: Items) -> Items {
        self.write_barrier();
        self.note_stores(&items);
        self.put_back(items)
    }

    #[inline(always)]
    fn note_stores(&self, items: &Items) {
        if self.is_watched() {
            items.all_possible(|item| (self.note_store(None, item), self.is_watched()).1);
        }
    }

    /// [`List::replace`] in constant time, for items that were taken from this list with no user code run since.
    #[inline(always)]
    pub fn put_back(&self, items: Items) -> Items {
        if let Some(twin) = self.forwarded_to_change(EVERY_ITEM) {
            return twin.replace_items(items);
        }
        let old = self.moved_out();
        self.install(items);
        old
    }

    /// Lends the storage to `work`, for a loop on unboxed items. The list looks empty meanwhile, so `work` should run
    /// no user code, and should not read the list by another reference. A list that forwards lends no items.
    #[inline(always)]
    pub fn with_items<T>(&self, work: impl FnOnce(&Items) -> T) -> T {
        // Other threads may be reading a shared list. Nothing changes it while this thread keeps the shared lock.
        let is_taken = self.header.is_writable() && !self.is_forwarded();
        let items = self.lend(is_taken);
        let _read_only = (!is_taken).then(sync::ReadOnly::begin);
        let result = work(&items);
        if is_taken {
            self.end_loan(items);
        }
        result
    }

    #[inline]
    fn lend(&self, is_taken: bool) -> ManuallyDrop<Items> {
        let items = self.storage();
        if is_taken {
            self.install(Items::default());
        }
        items
    }

    #[inline]
    fn end_loan(&self, items: ManuallyDrop<Items>) {
        assert!(self.capacity.get() == 0 && !self.is_forwarded(), "a list was changed while it was lent");
        self.install(ManuallyDrop::into_inner(items));
    }

    /// Lends the storage of a writable list that does not forward to `work`, which changes it and runs no user code.
    #[inline(always)]
    fn edit_items<T>(&self, work: impl FnOnce(&mut Items) -> T) -> T {
        let mut items = self.take_storage();
        let result = work(&mut items);
        self.install(items);
        result
    }

    /// # Safety
    /// The slice is not kept across a change to the list.
    #[inline]
    pub(crate) unsafe fn boxed_items(&self) -> &[Value] {
        match self.header.type_id.get() {
            // SAFETY: this class stores values.
            TypeId::LIST_ANY => unsafe { slice::from_raw_parts(self.data.get().cast(), self.len.get()) },
            _ => &[],
        }
    }

    /// Frees the storage of a dying list whose items have been released.
    #[inline]
    pub(crate) fn free_storage(&self) {
        if !self.is_inline() {
            self.len.set(0);
            each_kind!(ManuallyDrop::into_inner(self.storage()), vec => drop(vec));
        }
    }

    pub fn to_value(&self) -> Value {
        Value::retaining(&self.header)
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        match self.stored_len() {
            0 => self.forwarded(1).map_or_else(|| self.stored_len(), Forwarded::len),
            len => len,
        }
    }

    /// How many items the list stores itself.
    #[inline(always)]
    pub fn stored_len(&self) -> usize {
        self.len.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Value> {
        self.stored(index).or_else(|| self.is_forwarded().then(|| self.get_forwarded(index))?)
    }

    /// The item at `index`, if the list stores it itself.
    #[inline(always)]
    pub fn stored(&self, index: usize) -> Option<Value> {
        each_kind!(&*self.storage(), vec => vec.get(index).cloned().map(Item::into_value))
    }

    #[cold]
    #[inline(never)]
    fn get_forwarded(&self, index: usize) -> Option<Value> {
        self.forwarded(1).map_or_else(|| self.stored(index), |twin| or_raise_later(bridge().get(twin, &index.into())))
    }

    /// Iterates by position, and reads the length anew at each step, so the list may change meanwhile.
    pub fn iter(&self) -> impl Iterator<Item = Value> + '_ {
        (0..).map_while(|index| self.get(index))
    }

    /// A copy of the items.
    pub fn items(&self) -> Items {
        self.forwarded(EVERY_ITEM).map_or_else(|| Items::clone(&self.storage()), |twin| twin.items(twin::ALL))
    }

    pub fn to_vec(&self) -> Vec<Value> {
        self.items().into_values()
    }

    /// Moves a list of numbers to the storage for integers and floats, unless other threads may be reading it.
    pub(crate) fn mix(&self) {
        if self.header.is_writable() && !self.is_forwarded() && self.header.type_id.get() != TypeId::LIST_NUMBER {
            self.edit_items(|items| {
                if !items.mix() && items.is_empty() {
                    *items = Items::Numbers(Vec::new());
                }
                items.mix_boxed();
            });
            if self.header.type_id.get() == TypeId::LIST_NUMBER {
                self.note_stores(&Items::Numbers(Vec::new()));
            }
        }
    }

    /// Replaces the item at `index`, which is within the list.
    #[inline]
    pub fn set(&self, index: usize, item: Value) {
        if let Some(twin) = self.forwarded_to_change(1) {
            return or_raise_later(bridge().set(twin, &index.into(), &item));
        }
        self.note_store(None, &item);
        // The old item is dropped after the store, when the storage is no longer in use.
        let stored = each_kind!(&mut *self.storage(), vec => {
            Item::accept(item).map(|unboxed| vec.get_mut(index).map(|old| std::mem::replace(old, unboxed).into_value()))
        });
        if let Err(other) = stored {
            self.edit_items(|items| items.widen_for(&other));
            self.set(index, other);
        }
    }

    #[inline]
    pub fn push(&self, item: Value) {
        self.write_barrier();
        self.note_store(None, &item);
        let len = self.stored_len();
        let mut item = item;
        if len == 0 && self.is_inline() {
            self.header.type_id.set(storage_for(&item));
            self.capacity.set(self.header.words() - LIST_WORDS);
        }
        if len < self.capacity.get() && (len != 0 || self.header.type_id.get() == storage_for(&item)) {
            match each_kind!(&mut *self.storage(), vec => Item::accept(item).map(|unboxed| vec.push(unboxed))) {
                Ok(()) => return self.len.set(len + 1),
                Err(other) => item = other,
            }
        }
        match self.forwarded(1) {
            Some(twin) => or_raise_later(bridge().append(twin, &item)),
            None => self.edit_items(|items| items.push(item)),
        }
    }

    #[inline]
    pub fn pop(&self) -> Option<Value> {
        if let Some(twin) = self.forwarded_to_change(1) {
            return twin.take_one("pop");
        }
        let last =
            each_kind!(&mut *self.storage(), vec => vec.pop().map(|item| (self.len.set(vec.len()), item.into_value())));
        last.map(|((), item)| item)
    }

    /// Inserts before `index`, which is at most the length.
    pub fn insert(&self, index: usize, item: Value) {
        if let Some(twin) = self.forwarded_to_change(1) {
            return drop(twin.run("insert", &[&index.into(), &item]));
        }
        let index = index.min(self.stored_len());
        self.push(item);
        each_kind!(&mut *self.storage(), vec => vec[index..].rotate_right(1));
    }

    /// Removes the item at `index`, which is within the list.
    pub fn remove(&self, index: usize) -> Value {
        if let Some(twin) = self.forwarded_to_change(1) {
            return twin.run("pop", &[&index.into()]);
        }
        let removed = each_kind!(&mut *self.storage(), vec => vec.remove(index).into_value());
        self.len.set(self.stored_len() - 1);
        removed
    }

    pub fn clear(&self) {
        match self.forwarded_to_change(1) {
            Some(twin) => drop(twin.run("clear", &[])),
            None => drop(self.take_storage()),
        }
    }

    pub fn reverse(&self) {
        match self.forwarded_to_change(1) {
            Some(twin) => drop(twin.run("reverse", &[])),
            None => each_kind!(&mut *self.storage(), vec => vec.reverse()),
        }
    }

    /// A copy of the items in `range`, which lies within the list.
    pub fn slice(&self, range: Range<usize>) -> Items {
        if let Some(twin) = self.forwarded(range.len()) {
            return twin.items(range);
        }
        each_kind!(&*self.storage(), vec => Item::wrap(vec[range].to_vec())).narrowed()
    }

    /// Puts `new` in place of the items in `range`, which lies within the list.
    pub fn splice(&self, range: Range<usize>, new: Items) {
        fn splice<T>(items: &mut Vec<T>, range: Range<usize>, new: Vec<T>) {
            items.splice(range, new);
        }
        if let Some(twin) = self.forwarded_to_change(range.len() + new.len()) {
            return twin.splice(range, new);
        }
        self.note_stores(&new);
        let edited = match (self.take_storage(), new) {
            (old, new) if range.len() == old.len() => new,
            (mut old, new) if new.is_empty() => {
                each_kind!(&mut old, vec => drop(vec.drain(range)));
                old
            }
            (mut old, new) => {
                match (&mut old, new) {
                    (Items::Ints(old), Items::Ints(new)) => splice(old, range, new),
                    (Items::Floats(old), Items::Floats(new)) => splice(old, range, new),
                    (Items::Numbers(old), Items::Numbers(new)) => splice(old, range, new),
                    (Items::Bools(old), Items::Bools(new)) => splice(old, range, new),
                    (old, mut new) => {
                        if new.mix()
                            && old.mix()
                            && let (Items::Numbers(old), Items::Numbers(new)) = (&mut *old, &mut new)
                        {
                            splice(old, range, std::mem::take(new));
                        } else {
                            let mut boxed = std::mem::take(old).into_values();
                            splice(&mut boxed, range, new.into_values());
                            *old = Items::Any(boxed);
                        }
                    }
                }
                old
            }
        };
        self.put_back(edited);
    }

    /// Makes room for [`List::extend`] to add `more` items, or raises `MemoryError`.
    pub fn reserve(&self, more: usize) -> Result<()> {
        self.write_barrier();
        if self.stored_len() == 0 { Ok(()) } else { self.edit_items(|items| items.reserve(more)) }
    }

    pub fn extend(&self, new: Items) {
        match self.forwarded_to_change(new.len()) {
            Some(twin) => drop(twin.run("extend", &[&new.into()])),
            None => self.splice(self.stored_len()..self.stored_len(), new),
        }
    }

    /// The items, `count` times over.
    pub fn repeat(&self, count: usize) -> Result<Items> {
        fn repeat<T: Item>(items: &[T], count: usize) -> Result<Items> {
            let total = items.len().saturating_mul(count);
            heap::check_size(total, size_of::<T>())?;
            Ok(T::wrap(match items {
                [only] => vec![only.clone(); count],
                _ => {
                    let mut repeated = Vec::with_capacity(total);
                    (0..count.min(total)).for_each(|_| repeated.extend_from_slice(items));
                    repeated
                }
            }))
        }
        match self.forwarded(EVERY_ITEM) {
            Some(twin) => each_kind!(twin.items(twin::ALL), vec => repeat(&vec, count)),
            None => each_kind!(&*self.storage(), vec => repeat(vec, count)),
        }
    }

    pub fn is(&self, other: &List) -> bool {
        ptr::eq(self, other)
    }
}

impl Watchable for List {
    #[inline(always)]
    fn mark(&self) -> u8 {
        self.header.flags() & (flag::CHECKED | flag::WATCHED)
    }

    fn set_mark(&self, flags: u8) {
        self.header.flip_flag(self.mark() ^ flags);
    }

    fn count_if_all_keep(&self, rule: Rule) -> Option<usize> {
        // Testing a rule changes no list.
        (!self.is_forwarded() && self.storage().all_possible(|item| rule.admits(None, item))).then(|| self.stored_len())
    }
}

/// What the twin of a list does for it.
impl Forwarded {
    #[inline(never)]
    fn items(self, range: Range<usize>) -> Items {
        Items::Any(self.contents(range)).narrowed()
    }

    #[inline(never)]
    fn splice(self, range: Range<usize>, new: Items) {
        or_raise_later(bridge().splice(self, range, &new.into()));
    }

    #[inline(never)]
    fn replace_items(self, new: Items) -> Items {
        let old = self.items(twin::ALL);
        // Only the items that could be read are given up.
        self.splice(0..old.len(), new);
        old
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_storage_behaves_as_a_vector_of_values() {
        let mut random = fastrand::Rng::with_seed(1);
        let samples = [Value::from(3), Value::from(1_i64 << 60), Value::from(0.5), Value::TRUE, Value::from("text")];
        for _ in 0..500 {
            let mut model = Vec::from_iter((0..random.usize(..3)).map(|_| random.choice(&samples).unwrap().clone()));
            let value = List::from_slice(&model);
            let list = value.as_list().unwrap();
            let usual = random.usize(..samples.len());
            for _ in 0..12 {
                let item = samples[if random.u8(..8) == 0 { random.usize(..samples.len()) } else { usual }].clone();
                let at = random.usize(..=model.len());
                match random.u8(..5) {
                    0 if at < model.len() => (list.set(at, item.clone()), model[at] = item).0,
                    1 if at < model.len() => drop((list.remove(at), model.remove(at))),
                    2 => drop((list.pop(), model.pop())),
                    3 => (list.splice(at..at, [item.clone()].into_iter().collect()), model.insert(at, item)).0,
                    _ => (list.insert(at, item.clone()), model.insert(at, item)).0,
                }
                assert_eq!(list.with_items(Items::len), model.len());
                assert!(
                    list.iter().zip(&model).all(|(a, b)| a.is(b) || a.as_int().is_some_and(|n| b.as_int() == Some(n)))
                );
            }
        }
        drop(samples);
        assert_eq!(heap::live_objects(), 0);
    }
}
