//! Dicts, which keep their keys in the order of insertion.

pub mod direct;
mod forwarding;
mod growth;
mod table;
mod view;
mod watching;

use table::{Entry, Probe, Table};
pub use view::{DictView, Part};

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::BinaryOp;

use crate::core::context;
use crate::core::object::Sealed;
use crate::core::serialize::{self, Rebuild, Serializer};
use crate::core::sync::cell::SharedRefCell;
use crate::core::twin::{EVERY_ITEM, Forwarded, bridge, or_raise_later};
use crate::core::watch::Watchable;
use crate::protocol::{call, compare, hash, iter, key, text};
use crate::{Error, Object, Result, Text, TextBuf, Trace, Value};

#[derive(Default, Trace)]
#[repr(C)]
pub struct Dict {
    table: SharedRefCell<Table>,
}

/// Where a key is.
enum Place {
    /// The number of its entry, which is valid until the dict changes.
    Entry(usize),
    Absent,
    /// Only the dict's twin can tell.
    Twin(Forwarded),
}

impl Clone for Dict {
    fn clone(&self) -> Dict {
        match self.forwarded(EVERY_ITEM) {
            Some(twin) => or_raise_later(Dict::from_pairs(twin.pairs())),
            None => Dict { table: self.table.clone() },
        }
    }
}

crate::typed_results! { DICT: Dict; }

impl From<Dict> for Value {
    #[inline]
    fn from(dict: Dict) -> Value {
        Value::object(dict)
    }
}

#[inline(always)]
fn hash_of(key: &Value) -> Result<u32> {
    key::hash(key).map(table::mix)
}

impl Dict {
    pub fn from_pairs(pairs: impl IntoIterator<Item = (Value, Value)>) -> Result<Dict> {
        let dict = Dict::default();
        pairs.into_iter().try_for_each(|(key, value)| dict.insert(&key, value))?;
        Ok(dict)
    }

    /// `fromkeys`.
    pub fn with_keys(keys: &Value, value: Option<Value>) -> Result<Dict> {
        let (dict, value) = (Dict::default(), value.unwrap_or_default());
        iter::check_fits(keys)?;
        iter::for_each(keys, |key| dict.insert(&key, value.clone())).map(|()| dict)
    }

    #[inline]
    pub fn len(&self) -> usize {
        let stored = || self.table.borrow().len();
        match stored() {
            0 => self.forwarded(1).map_or_else(stored, Forwarded::len),
            len => len,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn find(&self, hash: u32, key: &Value) -> Result<Place> {
        let probe = self.table.borrow().probe(hash, key, 0);
        match probe {
            Probe::Found(entry) => Ok(Place::Entry(entry)),
            Probe::Absent => Ok(Place::Absent),
            Probe::Unsure { .. } | Probe::Forwarded => self.find_by_comparing(hash, key),
        }
    }

    /// Like `find`, for comparisons that may run user code, which may change the dict.
    #[inline(never)]
    fn find_by_comparing(&self, hash: u32, key: &Value) -> Result<Place> {
        let mut skipped = 0;
        loop {
            let table = self.table.borrow();
            let (entry, resume) = match table.probe(hash, key, skipped) {
                Probe::Found(entry) => return Ok(Place::Entry(entry)),
                Probe::Absent => return Ok(Place::Absent),
                Probe::Forwarded => {
                    drop(table);
                    return self
                        .forwarded(1)
                        .map_or_else(|| self.find_by_comparing(hash, key), |it| Ok(Place::Twin(it)));
                }
                Probe::Unsure { entry, resume } => (entry, resume),
            };
            let stored = table.key(entry).clone();
            drop(table);
            let equal = compare::equals(&stored, key)?;
            let table = self.table.borrow();
            let in_place = entry < table.end() && table.key(entry).is(&stored);
            if equal && in_place {
                return Ok(Place::Entry(entry));
            }
            skipped = if in_place { resume } else { 0 };
        }
    }

    /// Like `find`, but runs the write barrier first, for a caller that will change the dict.
    #[inline(always)]
    fn find_to_change(&self, hash: u32, key: &Value) -> Result<Place> {
        self.table.write_barrier();
        self.find(hash, key)
    }

    #[inline(always)]
    fn get_hashed(&self, hash: u32, key: &Value) -> Result<Option<Value>> {
        let table = self.table.borrow();
        match table.probe(hash, key, 0) {
            Probe::Found(entry) => return Ok(Some(table.value(entry).clone())),
            Probe::Absent => return Ok(None),
            Probe::Unsure { .. } | Probe::Forwarded => drop(table),
        }
        self.get_by_comparing(hash, key)
    }

    #[inline(never)]
    fn get_by_comparing(&self, hash: u32, key: &Value) -> Result<Option<Value>> {
        match self.find_by_comparing(hash, key)? {
            Place::Entry(entry) => Ok(Some(self.table.borrow().value(entry).clone())),
            Place::Absent => Ok(None),
            Place::Twin(twin) => bridge().get(twin, key),
        }
    }

    #[inline]
    pub fn get(&self, key: &Value) -> Result<Option<Value>> {
        self.get_hashed(hash_of(key)?, key)
    }

    /// `dict[key]`.
    #[inline]
    pub fn item(&self, key: &Value) -> Result<Value> {
        self.get(key)?.ok_or_else(|| missing_key(key))
    }

    #[inline]
    pub fn has(&self, key: &Value) -> Result<bool> {
        match self.find(hash_of(key)?, key)? {
            Place::Entry(_) => Ok(true),
            Place::Absent => Ok(false),
            Place::Twin(twin) => bridge().contains(twin, key),
        }
    }

    #[inline(always)]
    fn insert_hashed(&self, hash: u32, key: &Value, value: Value) -> Result<()> {
        match self.find_to_change(hash, key)? {
            Place::Entry(entry) => drop(self.table_to_store(key, &value).replace_value(entry, value)),
            Place::Absent => self.table_to_store(key, &value).push(Entry { key: key.clone(), value, hash })?,
            Place::Twin(twin) => bridge().set(twin, key, &value)?,
        }
        Ok(())
    }

    /// `dict[key] = value`. A key that is already there keeps its place.
    #[inline]
    pub fn insert(&self, key: &Value, value: Value) -> Result<()> {
        self.insert_hashed(hash_of(key)?, key, value)
    }

    /// Like [`Dict::insert`], for a key that is a string.
    pub fn insert_str<'a>(&self, key: impl Into<&'a Text>, value: Value) {
        // Only a struct with the hash of the string can make a comparison fail.
        let _ = self.insert(&key.into().into(), value);
    }

    /// The value of `key`, which is given `default` if it has none.
    pub fn get_or_insert(&self, key: &Value, default: Value) -> Result<Value> {
        let hash = hash_of(key)?;
        match self.find_to_change(hash, key)? {
            Place::Entry(entry) => Ok(self.table.borrow().value(entry).clone()),
            Place::Absent => {
                self.table_to_store(key, &default).push(Entry { key: key.clone(), value: default.clone(), hash })?;
                Ok(default)
            }
            Place::Twin(twin) => twin.call("setdefault", &[key, &default]),
        }
    }

    pub fn remove(&self, key: &Value) -> Result<Option<Value>> {
        match self.find_to_change(hash_of(key)?, key)? {
            Place::Entry(entry) => Ok(Some(self.table.borrow_mut().remove(entry).1)),
            Place::Absent => Ok(None),
            Place::Twin(twin) => Ok(Some(twin.call("pop", &[key, &Value::UNSET])?).filter(|value| !value.is_unset())),
        }
    }

    /// Removes the pair that was inserted last.
    pub fn pop_last(&self) -> Option<(Value, Value)> {
        self.table.write_barrier();
        self.forwarded(1).map_or_else(|| self.table.borrow_mut().pop(), Forwarded::pop_pair)
    }

    /// Removes the pair that was inserted first, from a dict that does not forward.
    pub fn pop_first(&self) -> Option<(Value, Value)> {
        let mut table = self.table.borrow_mut();
        table.next_from(0).map(|entry| table.remove(entry))
    }

    /// Makes `key` the last in a dict that does not forward, and returns its value; `None` if it is absent.
    pub fn move_to_end(&self, key: &Value) -> Result<Option<Value>> {
        let hash = hash_of(key)?;
        // The pair must not be lost between its removal and its return.
        self.table.borrow_mut().make_room()?;
        let Place::Entry(entry) = self.find(hash, key)? else { return Ok(None) };
        let mut table = self.table.borrow_mut();
        let (key, value) = table.remove(entry);
        table.push(Entry { key, value: value.clone(), hash })?;
        Ok(Some(value))
    }

    /// Like [`Dict::move_to_end`], but makes `key` the first.
    pub fn move_to_front(&self, key: &Value) -> Result<Option<Value>> {
        let hash = hash_of(key)?;
        self.table.borrow_mut().make_room_first()?;
        let Place::Entry(entry) = self.find(hash, key)? else { return Ok(None) };
        let mut table = self.table.borrow_mut();
        let (key, value) = table.remove(entry);
        table.push_first(Entry { key, value: value.clone(), hash })?;
        Ok(Some(value))
    }

    /// Adds `step` to the count under `key`, which starts from zero, in one search. It returns `false`
    /// and changes nothing if what is there is not a small integer, or if the dict forwards.
    #[inline]
    pub fn add_to_count(&self, key: &Value, step: i32) -> Result<bool> {
        let hash = hash_of(key)?;
        let found = match self.find_to_change(hash, key)? {
            Place::Entry(entry) => Some(entry),
            Place::Absent => None,
            Place::Twin(_) => return Ok(false),
        };
        let mut table = self.table_to_store(key, &step.into());
        match found.map(|entry| (entry, table.value(entry).as_small_int())) {
            None => table.push(Entry { key: key.clone(), value: step.into(), hash })?,
            Some((entry, Some(count))) => drop(table.replace_value(entry, (count + i64::from(step)).into())),
            Some((_, None)) => return Ok(false),
        }
        Ok(true)
    }

    /// Like `clone`, but raises `MemoryError` if there is no room.
    pub fn copy(&self) -> Result<Dict> {
        self.table.borrow().check_copy()?;
        Ok(self.clone())
    }

    pub fn remove_all(&self) {
        self.table.write_barrier();
        match self.forwarded(1) {
            Some(twin) => drop(twin.run("clear", &[])),
            None => {
                let pairs = self.table.take();
                self.set_mark(pairs.mark.get());
            }
        }
    }

    /// Iterates by position, and reads the dict anew at each step, so it may change meanwhile.
    fn entries(&self) -> impl Iterator<Item = Entry> + '_ {
        let (mut position, mut count, mut rest) = (0, 0, None);
        let moves = self.table.borrow().moves() & !1;
        std::iter::from_fn(move || {
            let table = self.table.borrow();
            if table.moves() != moves {
                drop(table);
                return rest.get_or_insert_with(|| self.entries_after_move(count)).next();
            }
            (position, count) = (table.next_from(position)? + 1, count + 1);
            Some(table.entry(position - 1))
        })
    }

    /// The keys and their values, in order. The dict may change meanwhile, and that is no error.
    pub fn iter(&self) -> impl Iterator<Item = (Value, Value)> + '_ {
        self.entries().map(|entry| (entry.key, entry.value))
    }

    /// Adds the pairs of a dict, or of an iterable of pairs.
    pub fn update(&self, source: &Value) -> Result<()> {
        let Some(other) = source.plain().downcast::<Dict>() else { return self.insert_pairs(source) };
        self.table.write_barrier();
        if self.is_empty() && !self.is_forwarded() && !other.is_forwarded() && !self.is_watched() {
            other.table.borrow().check_copy()?;
            let copy = other.table.borrow().clone();
            self.table.replace(copy);
            return Ok(());
        }
        other.entries().try_for_each(|entry| self.insert_hashed(entry.hash, &entry.key, entry.value))
    }

    fn insert_pairs(&self, pairs: &Value) -> Result<()> {
        if let Some(dict) = crate::protocol::foreign::apply("builtins.dict", &[pairs]) {
            return self.update(&dict?);
        }
        if is_mapping(pairs) {
            return iter::for_each(pairs, |key| self.insert(&key, crate::protocol::index::get_item(pairs, &key)?));
        }
        let mut number = 0;
        iter::for_each(pairs, |pair| {
            if !iter::is_iterable(&pair) {
                let message = format!("cannot convert dictionary update sequence element #{number} to a sequence");
                return Err(Error::type_error(message));
            }
            let pair = iter::to_tuple(&pair)?;
            match pair.as_tuple().map_or(&[][..], |items| items) {
                [key, value] => self.insert(key, value.clone())?,
                items => {
                    return Err(Error::value(format!(
                        "dictionary update sequence element #{number} has length {}; 2 is required",
                        items.len()
                    )));
                }
            }
            number += 1;
            Ok(())
        })
    }

    fn has_same_pairs(&self, other: &Dict) -> Result<bool> {
        context::check_stack()?;
        if self.len() != other.len() {
            return Ok(false);
        }
        for entry in self.entries() {
            match other.get_hashed(entry.hash, &entry.key)? {
                Some(value) if compare::same_or_equal(&entry.value, &value)? => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}

impl Object for Dict {
    #[inline(always)]
    fn header_type_id(_: Sealed) -> TypeId {
        TypeId::DICT
    }

    fn type_name(&self) -> &str {
        "dict"
    }

    fn clear(&self) {
        // What a dict forwards to is Python's, which may still use it.
        if !self.is_forwarded() {
            self.remove_all();
        }
    }

    fn write_repr(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        text::write_container(this, "{...}", out, |out| {
            out.push('{');
            for (position, (key, value)) in self.iter().enumerate() {
                out.push_str(if position == 0 { "" } else { ", " });
                text::write_repr(&key, out)?;
                out.push_str(": ");
                text::write_repr(&value, out)?;
            }
            out.push('}');
            Ok(())
        })
    }

    fn length(&self) -> Option<Result<usize>> {
        Some(Ok(self.len()))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Err(hash::unhashable(self.type_name())))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(self.has_same_pairs(other.downcast()?))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        let first = left.downcast::<Dict>().filter(|_| op == BinaryOp::BitOr && right.type_id() == TypeId::DICT)?;
        Some(first.copy().and_then(|merged| merged.update(right).map(|()| merged.into())))
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(self.item(key))
    }

    fn set_item(&self, key: &Value, item: &Value) -> Option<Result<()>> {
        Some(self.insert(key, item.clone()))
    }

    fn contains(&self, item: &Value) -> Option<Result<bool>> {
        Some(self.has(item))
    }

    fn iterate(&self, this: &Value) -> Option<Result<Value>> {
        Some(Ok(view::iterator(this, Part::Keys, false)))
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        let contents = to.contents(|this, from| {
            let (dict, mut parts) = (serialize::rebuilt::<Dict>(this), from.rest());
            std::iter::from_fn(|| parts.next().zip(parts.next())).try_for_each(|(key, value)| dict.insert(&key, value))
        });
        self.iter().for_each(|pair| _ = contents.put(&pair));
        Some(|_| Ok(new()))
    }
}

/// The `KeyError` for a key that a dict or a set does not have.
#[cold]
pub fn missing_key(key: &Value) -> Error {
    text::repr(key).map_or_else(|error| error, Error::key)
}

/// `reversed(value)`, for a dict or a view of one.
pub(crate) fn reversed(value: &Value) -> Option<Value> {
    let value = value.plain();
    match value.downcast::<DictView>() {
        Some(view) => Some(view::iterator(&view.dict, view.part, true)),
        None => (value.type_id() == TypeId::DICT).then(|| view::iterator(value, Part::Keys, true)),
    }
}

/// Whether `value` is a dict of any type, or another object that has `keys` to be indexed by.
pub fn is_mapping(value: &Value) -> bool {
    let has_keys = |object: &dyn Object| object.methods().iter().any(|method| method.name == "keys");
    let is_foreign_mapping = || {
        crate::protocol::foreign::apply("is_mapping", &[value])
            .is_some_and(|answer| answer.is_ok_and(|it| it.is(&Value::TRUE)))
    };
    value.plain().type_id() == TypeId::DICT || value.as_object().is_some_and(has_keys) || is_foreign_mapping()
}

fn known_dict(value: &Value) -> &Dict {
    value.downcast().expect("the value was made as a dict")
}

pub fn new() -> Value {
    Dict::default().into()
}

/// `dict(source)`, or `**source` in a collection literal.
pub fn update(dict: &Value, source: &Value) -> Result<()> {
    known_dict(dict).update(source)
}

/// A dict from the keywords of a call shape to those of `values` that are set.
pub(crate) fn of_variables(shape: CallShapeId, values: &[Value]) -> Value {
    let dict = Dict::default();
    for (name, value) in call::shape(shape).keywords.iter().zip(values).filter(|(_, value)| !value.is_unset()) {
        dict.insert_str(name.exact(), value.clone());
    }
    dict.into()
}

/// A copy of the pairs of a dict; `None` for any other value.
pub fn pairs(dict: &Value) -> Option<Vec<(Value, Value)>> {
    Some(dict.plain().downcast::<Dict>()?.iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tuple;

    #[test]
    fn behaves_as_a_list_of_pairs() {
        let mut random = fastrand::Rng::with_seed(1);
        for span in [3, 12, 40, 300] {
            let keys: Vec<Value> = (0..span)
                .map(|n: i64| match n % 4 {
                    0 => Value::from(n << 20),
                    1 => format!("key {n}").into(),
                    2 => Tuple::of([n.into(), "x".into()]),
                    _ => Value::from(n as f64 + 0.5),
                })
                .collect();
            let (mut dict, mut model) = (Dict::record(0), Vec::<(usize, i64)>::new());
            for turn in 0..4000_i64 {
                let key = random.usize(..keys.len());
                let place = model.iter().position(|&(known, _)| known == key);
                let stored = dict.get(&keys[key]).unwrap();
                assert_eq!(stored.and_then(|value| value.as_int()), place.map(|at| model[at].1));
                match (random.u8(..16), place) {
                    (0, _) => assert_eq!(dict.pop_last().is_some(), model.pop().is_some()),
                    (1, _) => dict = dict.clone(),
                    (2, Some(at)) => {
                        dict.move_to_front(&keys[key]).unwrap();
                        model[..=at].rotate_right(1);
                    }
                    (2..8, _) => {
                        let removed = dict.remove(&keys[key]).unwrap();
                        assert_eq!(removed.is_some(), place.map(|at| model.remove(at)).is_some());
                    }
                    (_, Some(at)) => (dict.insert(&keys[key], turn.into()).unwrap(), model[at].1 = turn).0,
                    (_, None) => (dict.insert(&keys[key], turn.into()).unwrap(), model.push((key, turn))).0,
                }
                assert_eq!(dict.len(), model.len());
                let shown = |key: &Value| text::repr(key).unwrap();
                assert!(dict.iter().map(|(key, _)| shown(&key)).eq(model.iter().map(|&(key, _)| shown(&keys[key]))));
            }
        }
    }

    #[test]
    fn records_with_the_same_keys_share_them_until_one_is_removed() {
        let filled = || {
            let record = Dict::record(0);
            (0..9).for_each(|n: i64| record.insert_str(format!("key {n}").as_str(), n.into()));
            record
        };
        let (first, second) = (filled(), filled());
        let are_shared = || std::ptr::eq(first.table.borrow().keys(), second.table.borrow().keys());
        assert!(are_shared());
        assert_eq!(first.remove(&"key 3".into()).unwrap().and_then(|it| it.as_int()), Some(3));
        assert!(!are_shared());
        for record in [&first, &second] {
            assert_eq!(record.get(&"key 8".into()).unwrap().and_then(|it| it.as_int()), Some(8));
        }
        assert_eq!((first.has(&"key 3".into()).unwrap(), second.has(&"key 3".into()).unwrap()), (false, true));
    }
}
