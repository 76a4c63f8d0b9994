//! Unions, intersections and differences. Which operand is walked decides the order of the result,
//! so each choice is CPython's.

use catnipc_abi::operator::CompareOp;

use super::Set;
use super::table::{Probe, Search};
use crate::core::watch::Watchable;
use crate::protocol::{iter, key};
use crate::types::dict::Dict;
use crate::{Result, Value};

impl Set {
    /// A new set of the same kind, with the same items.
    pub fn copy(&self) -> Result<Set> {
        let copy = Set::new(self.frozen);
        copy.merge(self)?;
        Ok(copy)
    }

    fn reserve(&self, extra: usize) -> Result<()> {
        let mut table = self.table.borrow_mut();
        if table.former.is_some() { Ok(()) } else { table.reserve(extra) }
    }

    /// Whether [`Set::merge`] runs no user code, cannot fail half way, and gives the order that it would in a copy.
    pub(crate) fn can_grow_by(&self, other: &Set) -> bool {
        let is_plain = |set: &Set, hash, key: &Value| {
            matches!(set.table.borrow().probe(hash, key, &mut Search::new(hash)), Probe::Found(_) | Probe::Absent)
        };
        // The items of `other` meet each other too, once some have been added.
        !self.frozen
            && !other.is_forwarded()
            && self.table.borrow().is_like_its_copy()
            && other.slots().all(|slot| [self, other].iter().all(|set| is_plain(set, slot.hash, &slot.key)))
    }

    pub(crate) fn merge(&self, other: &Set) -> Result<()> {
        if std::ptr::eq(self, other) || other.is_empty() {
            return Ok(());
        }
        self.reserve(other.len())?;
        if !self.is_forwarded()
            && !other.is_forwarded()
            && !self.is_watched()
            && self.table.borrow_mut().try_fill_from(&other.table.borrow())
        {
            return Ok(());
        }
        other.slots().try_for_each(|slot| self.add_hashed(slot.hash, &slot.key))
    }

    /// Adds the items of any iterable.
    pub fn update(&self, items: &Value) -> Result<()> {
        if let Some(other) = items.downcast::<Set>() {
            return self.merge(other);
        }
        if let Some(dict) = items.downcast::<Dict>() {
            self.reserve(dict.len())?;
        }
        iter::check_fits(items)?;
        iter::for_each(items, |item| self.add(&item))
    }

    pub fn union(&self, items: &Value) -> Result<Set> {
        let result = self.copy()?;
        result.update(items)?;
        Ok(result)
    }

    /// A new set of the kind of `self`, with those items of `source` that pass `test`.
    fn select(&self, source: &Set, test: impl Fn(i64, &Value) -> Result<bool>) -> Result<Set> {
        let result = Set::new(self.frozen);
        for slot in source.slots() {
            if test(slot.hash, &slot.key)? {
                result.add_hashed(slot.hash, &slot.key)?;
            }
        }
        Ok(result)
    }

    pub fn intersection(&self, items: &Value) -> Result<Set> {
        match items.downcast::<Set>() {
            Some(other) if std::ptr::eq(self, other) => self.copy(),
            Some(other) if other.len() > self.len() => self.select(self, |hash, key| other.has_hashed(hash, key)),
            Some(other) => self.select(other, |hash, key| self.has_hashed(hash, key)),
            None => {
                let result = Set::new(self.frozen);
                iter::for_each(items, |item| {
                    let hash = key::hash(&item)?;
                    if self.has_hashed(hash, &item)? { result.add_hashed(hash, &item) } else { Ok(()) }
                })?;
                Ok(result)
            }
        }
    }

    /// Takes the items of `other`, which are among its own, in place of those.
    pub fn shrink_to(&self, other: Set) -> Result<()> {
        self.table.write_barrier();
        match self.forwarded() {
            Some(twin) => twin.call("intersection_update", &[&other.into()]).map(drop),
            None => {
                // An item may have given way to an equal one of another type.
                self.forget_rules();
                self.table.replace(other.table.into_inner());
                Ok(())
            }
        }
    }

    pub fn difference(&self, items: &Value) -> Result<Set> {
        let is_walked = |other_len: usize| self.len() / 4 <= other_len;
        if let Some(other) = items.downcast::<Set>().filter(|other| is_walked(other.len())) {
            return self.select(self, |hash, key| Ok(!other.has_hashed(hash, key)?));
        }
        if let Some(dict) = items.downcast::<Dict>().filter(|dict| is_walked(dict.len())) {
            return self.select(self, |_, key| Ok(!dict.has(key)?));
        }
        let result = self.copy()?;
        result.difference_update(items)?;
        Ok(result)
    }

    pub fn difference_update(&self, items: &Value) -> Result<()> {
        let discard_all =
            |other: &Set| other.slots().try_for_each(|slot| self.discard_hashed(slot.hash, &slot.key).map(drop));
        match items.downcast::<Set>() {
            Some(other) if std::ptr::eq(self, other) => self.remove_all(),
            Some(other) if other.len() / 8 > self.len() => discard_all(&self.intersection(items)?)?,
            Some(other) => discard_all(other)?,
            None => iter::for_each(items, |item| self.discard_hashed(key::hash(&item)?, &item).map(drop))?,
        }
        self.table.borrow_mut().compact();
        Ok(())
    }

    fn toggle_all(&self, other: &Set) -> Result<()> {
        for slot in other.slots() {
            if !self.discard_hashed(slot.hash, &slot.key)? {
                self.add_hashed(slot.hash, &slot.key)?;
            }
        }
        Ok(())
    }

    pub fn symmetric_difference(&self, items: &Value) -> Result<Set> {
        let result = Set::of(items, self.frozen)?;
        result.toggle_all(self)?;
        Ok(result)
    }

    pub fn symmetric_difference_update(&self, items: &Value) -> Result<()> {
        match items.downcast::<Set>() {
            Some(other) if std::ptr::eq(self, other) => self.remove_all(),
            Some(other) => self.toggle_all(other)?,
            None => self.toggle_all(&Set::of(items, false)?)?,
        }
        Ok(())
    }

    pub fn is_subset(&self, other: &Set) -> Result<bool> {
        if self.len() > other.len() {
            return Ok(false);
        }
        for slot in self.slots() {
            if !other.has_hashed(slot.hash, &slot.key)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// `left op right` for two things like sets, each given with its size.
pub(crate) fn compare_by_inclusion<T>(
    op: CompareOp,
    (left, left_len): (T, usize),
    (right, right_len): (T, usize),
    is_within: impl FnOnce(T, T) -> Result<bool>,
) -> Result<bool> {
    match op {
        CompareOp::Eq if left_len == right_len => is_within(left, right),
        CompareOp::Lt if left_len < right_len => is_within(left, right),
        CompareOp::Le if left_len <= right_len => is_within(left, right),
        CompareOp::Gt if left_len > right_len => is_within(right, left),
        CompareOp::Ge if left_len >= right_len => is_within(right, left),
        _ => Ok(false),
    }
}
