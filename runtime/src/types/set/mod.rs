//! Sets and frozen sets.

mod algebra;
pub mod direct;
mod forwarding;
mod table;

use std::borrow::Cow;

pub(crate) use algebra::compare_by_inclusion;
use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::{BinaryOp, CompareOp};
use forwarding::Walks;
use table::{Probe, Search, Slot, Table};

use crate::core::context;
use crate::core::object::Sealed;
use crate::core::serialize::{self, Rebuild, Serializer};
use crate::core::sync::cell::{Cell, SharedRefCell};
use crate::core::twin::{Forwarded, bridge};
use crate::core::watch::{Mark, Rule, Watchable};
use crate::protocol::{compare, hash, iter, key, text};
use crate::{Object, Result, TextBuf, Trace, Value};

#[derive(Trace)]
#[repr(C)]
pub struct Set {
    table: SharedRefCell<Table>,
    /// A frozen set is changed only while it is being built.
    frozen: bool,
    #[trace(skip)]
    mark: Mark,
    /// The hash of a frozen set, once it is known.
    hash: Cell<Option<i64>>,
    #[trace(skip)]
    walks: Walks,
}

/// Where an item is.
enum Place {
    /// Its slot, which is valid until the set changes.
    Slot(usize),
    Absent,
    /// Only the set's twin can tell.
    Twin(Forwarded),
}

crate::typed_results! { SET: Set; }

impl From<Set> for Value {
    fn from(set: Set) -> Value {
        Value::object(set)
    }
}

/// The hash under which `item` is looked for. A set finds the frozen set that it equals.
#[inline(always)]
fn sought_hash(item: &Value) -> Result<i64> {
    item.downcast::<Set>().map_or_else(|| key::hash(item), |set| Ok(set.hash_of_items()))
}

impl Set {
    pub fn new(frozen: bool) -> Set {
        Set {
            table: SharedRefCell::default(),
            frozen,
            mark: Mark::default(),
            hash: Cell::new(None),
            walks: Walks::default(),
        }
    }

    /// A set of the items of any iterable.
    pub fn of(items: &Value, frozen: bool) -> Result<Set> {
        let set = Set::new(frozen);
        set.update(items)?;
        Ok(set)
    }

    pub fn is_frozen(&self) -> bool {
        self.frozen
    }

    #[inline]
    pub fn len(&self) -> usize {
        let stored = || self.table.borrow().len();
        match stored() {
            0 => self.forwarded().map_or_else(stored, Forwarded::len),
            len => len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn find(&self, hash: i64, key: &Value) -> Result<Place> {
        let probe = self.table.borrow().probe(hash, key, &mut Search::new(hash));
        match probe {
            Probe::Found(at) => Ok(Place::Slot(at)),
            Probe::Absent => Ok(Place::Absent),
            Probe::Unsure(_) | Probe::Forwarded => self.find_by_comparing(hash, key),
        }
    }

    /// Like `find`, for comparisons that may run user code, which may change the set.
    #[inline(never)]
    fn find_by_comparing(&self, hash: i64, key: &Value) -> Result<Place> {
        let mut search = Search::new(hash);
        loop {
            let table = self.table.borrow();
            let at = match table.probe(hash, key, &mut search) {
                Probe::Found(at) => return Ok(Place::Slot(at)),
                Probe::Absent => return Ok(Place::Absent),
                Probe::Forwarded => {
                    drop(table);
                    return self
                        .forwarded()
                        .map_or_else(|| self.find_by_comparing(hash, key), |it| Ok(Place::Twin(it)));
                }
                Probe::Unsure(at) => at,
            };
            let (stored, size) = (table.slots()[at].key.clone(), table.slots().len());
            drop(table);
            let equal = compare::equals(&stored, key)?;
            let table = self.table.borrow();
            if table.slots().len() != size || !table.slots()[at].key.is(&stored) {
                search = Search::new(hash);
            } else if equal {
                return Ok(Place::Slot(at));
            }
        }
    }

    #[inline]
    fn has_hashed(&self, hash: i64, key: &Value) -> Result<bool> {
        match self.find(hash, key)? {
            Place::Slot(_) => Ok(true),
            Place::Absent => Ok(false),
            Place::Twin(twin) => bridge().contains(twin, key),
        }
    }

    #[inline]
    pub fn has(&self, item: &Value) -> Result<bool> {
        self.has_hashed(sought_hash(item)?, item)
    }

    #[inline]
    fn add_hashed(&self, hash: i64, key: &Value) -> Result<()> {
        self.table.write_barrier();
        match self.find(hash, key)? {
            Place::Slot(_) => Ok(()),
            Place::Absent => {
                self.note_store(None, key);
                self.table.borrow_mut().insert(Slot { key: key.clone(), hash })
            }
            Place::Twin(twin) => self.add_to_twin(twin, key),
        }
    }

    #[inline]
    pub fn add(&self, item: &Value) -> Result<()> {
        self.add_hashed(key::hash(item)?, item)
    }

    fn discard_hashed(&self, hash: i64, key: &Value) -> Result<bool> {
        self.table.write_barrier();
        let _removed = match self.find(hash, key)? {
            Place::Slot(at) => self.table.borrow_mut().remove(at),
            Place::Twin(twin) if bridge().contains(twin, key)? => twin.call("discard", &[key])?,
            Place::Absent | Place::Twin(_) => return Ok(false),
        };
        Ok(true)
    }

    /// Removes `item`, and returns whether it was there.
    pub fn discard(&self, item: &Value) -> Result<bool> {
        self.discard_hashed(sought_hash(item)?, item)
    }

    pub fn pop(&self) -> Option<Value> {
        self.table.write_barrier();
        self.forwarded().map_or_else(|| self.table.borrow_mut().pop(), |twin| twin.take_one("pop"))
    }

    pub fn remove_all(&self) {
        self.table.write_barrier();
        match self.forwarded() {
            Some(twin) => drop(twin.run("clear", &[])),
            None => drop(self.table.take()),
        }
    }

    /// The first key from the slot `position` on, which is moved past it. The caller has begun a walk.
    #[inline(always)]
    fn next_slot(&self, position: &mut usize) -> Option<Slot> {
        let table = self.table.borrow();
        let table = table.former.as_deref().unwrap_or(&table);
        *position = table.next_from(*position)? + 1;
        Some(table.slots()[*position - 1].clone())
    }

    fn slots(&self) -> impl Iterator<Item = Slot> + '_ {
        let mut copied = self.forwarded().map(Forwarded::slots);
        let (walk, mut position) = (self.walk(), 0);
        std::iter::from_fn(move || copied.as_mut().map_or_else(|| walk.next_slot(&mut position), Iterator::next))
    }

    /// The items. The set may change meanwhile, and that is no error.
    pub fn iter(&self) -> impl Iterator<Item = Value> + '_ {
        self.slots().map(|slot| slot.key)
    }

    /// Fills an empty set from the slots of another process. They keep their order, unless a key hashes differently
    /// here.
    fn fill(&self, slots: Vec<Slot>) -> Result<()> {
        let mut used = slots.iter().filter(|slot| !slot.key.is_unset());
        self.hash.set(None);
        self.forget_rules();
        if used.clone().all(|slot| key::hash(&slot.key).is_ok_and(|hash| hash == slot.hash)) {
            self.table.replace(Table::of_slots(slots));
            return Ok(());
        }
        used.try_for_each(|slot| self.add(&slot.key))
    }

    /// Python's hash of a frozen set, which does not depend on the order of the items.
    fn hash_of_items(&self) -> i64 {
        if let Some(known) = self.hash.peek() {
            return known;
        }
        let shuffle = |hash: u64| (hash ^ 89_869_747 ^ hash << 16).wrapping_mul(3_644_798_167);
        let mut hash = self.slots().fold(0, |hash, slot| hash ^ shuffle(slot.hash as u64));
        hash ^= (self.len() as u64 + 1).wrapping_mul(1_927_868_237);
        hash ^= hash >> 11 ^ hash >> 25;
        let hash = match hash.wrapping_mul(69_069).wrapping_add(907_133_923) as i64 {
            -1 => 590_923_713,
            hash => hash,
        };
        self.hash.set_unless_shared(self.frozen.then_some(hash));
        hash
    }

    fn inclusion(&self, op: CompareOp, other: &Set) -> Result<bool> {
        context::check_stack()?;
        compare_by_inclusion(op, (self, self.len()), (other, other.len()), Set::is_subset)
    }
}

impl Watchable for Set {
    #[inline(always)]
    fn mark(&self) -> u8 {
        self.mark.get()
    }

    fn set_mark(&self, flags: u8) {
        self.mark.set(flags);
    }

    fn count_if_all_keep(&self, rule: Rule) -> Option<usize> {
        (!self.is_forwarded() && self.iter().all(|item| rule.admits(None, &item))).then(|| self.len())
    }
}

impl Object for Set {
    #[inline(always)]
    fn header_type_id(_: Sealed) -> TypeId {
        TypeId::SET
    }

    fn type_name(&self) -> &str {
        if self.frozen { "frozenset" } else { "set" }
    }

    fn type_of(&self) -> Cow<'_, str> {
        "set".into()
    }

    fn clear(&self) {
        // What a set forwards to is Python's, which may still use it.
        if self.is_forwarded() { self.forget_former() } else { self.remove_all() }
    }

    fn write_repr(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        let (open, close, cycle) = match (self.frozen, self.is_empty()) {
            (false, true) => ("set(", ")", ""),
            (false, false) => ("{", "}", "set(...)"),
            (true, true) => ("frozenset(", ")", ""),
            (true, false) => ("frozenset({", "})", "frozenset(...)"),
        };
        text::write_container(this, cycle, out, |out| text::write_items(open, self.iter(), close, out))
    }

    fn length(&self) -> Option<Result<usize>> {
        Some(Ok(self.len()))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(if self.frozen { Ok(self.hash_of_items()) } else { Err(hash::unhashable(self.type_name())) })
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(self.inclusion(CompareOp::Eq, other.downcast()?))
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        Some(self.inclusion(op, other.downcast()?))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        let left = left.downcast::<Set>().filter(|_| right.type_id() == TypeId::SET)?;
        let result = match op {
            BinaryOp::BitOr => left.union(right),
            BinaryOp::BitAnd => left.intersection(right),
            BinaryOp::Sub => left.difference(right),
            BinaryOp::BitXor => left.symmetric_difference(right),
            _ => return None,
        };
        Some(result.map(Value::from))
    }

    fn contains(&self, item: &Value) -> Option<Result<bool>> {
        Some(self.has(item))
    }

    fn iterate(&self, this: &Value) -> Option<Result<Value>> {
        if let Some(twin) = self.forwarded() {
            return Some(twin.call("__iter__", &[]).and_then(|iterator| iter::iterator(&iterator)));
        }
        self.begin_walk();
        let size = Cell::new(Some(self.len()));
        Some(Ok(Value::object(SetIterator { set: this.clone(), size, position: Cell::new(0) })))
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        if self.is_forwarded() {
            return self.copy().ok()?.serialize(to);
        }
        let contents = to.put(&self.frozen).contents(|this, from| serialize::rebuilt::<Set>(this).fill(from.take()));
        contents.put(&self.table.borrow().slots().to_vec());
        Some(|from| Ok(Set::new(from.take()).into()))
    }
}

#[derive(Trace)]
struct SetIterator {
    set: Value,
    /// The size that the set must keep; `None` once the iterator has ended.
    size: Cell<Option<usize>>,
    position: Cell<usize>,
}

impl Drop for SetIterator {
    fn drop(&mut self) {
        self.set.downcast::<Set>().inspect(|set| set.end_walk());
    }
}

impl Object for SetIterator {
    fn type_name(&self) -> &str {
        "set_iterator"
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        let (Some(size), Some(set)) = (self.size.get(), self.set.downcast::<Set>()) else { return Ok(None) };
        if set.len() != size {
            self.size.set(Some(usize::MAX));
            return Err(direct::changed_size());
        }
        let mut position = self.position.get();
        let slot = set.next_slot(&mut position);
        self.position.set(position);
        self.size.set(slot.as_ref().map(|_| size));
        Ok(slot.map(|slot| slot.key))
    }
}

pub fn from_iterable(items: &Value) -> Result<Value> {
    Set::of(items, false).map(Value::from)
}

pub fn is_mutable_set(value: &Value) -> bool {
    value.downcast::<Set>().is_some_and(|set| !set.frozen)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn small_integers_come_in_the_order_of_cpython() {
        let set = Set::new(false);
        [8, 0, 16, 3, 100, 24, 32, 64].into_iter().for_each(|n: i64| set.add(&n.into()).unwrap());
        assert!(set.iter().filter_map(|item| item.as_int()).eq([0, 32, 64, 3, 100, 8, 16, 24]));
    }

    #[test]
    fn behaves_as_a_set() {
        let mut random = fastrand::Rng::with_seed(1);
        for span in [4, 30, 500] {
            let (mut set, mut model) = (Set::new(false), BTreeSet::new());
            for _ in 0..4000 {
                let n = random.i64(-span..span) << 7;
                assert_eq!(set.has(&n.into()).unwrap(), model.contains(&n));
                match random.u8(..32) {
                    0 => set = set.copy().unwrap(),
                    1 => assert!(set.pop().is_none_or(|item| model.remove(&item.as_int().unwrap()))),
                    2..14 => assert_eq!(set.discard(&n.into()).unwrap(), model.remove(&n)),
                    _ => (set.add(&n.into()).unwrap(), model.insert(n)).0,
                }
                assert_eq!(set.len(), model.len());
            }
        }
    }
}
