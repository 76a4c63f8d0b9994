//! The live views of a dict, and the iterators over it.

use catnipc_abi::operator::{BinaryOp, CompareOp};

use super::{Dict, known_dict};
use crate::core::context;
use crate::core::sync::cell::{Cell, SharedRefCell};
use crate::protocol::{compare, hash, index, iter, text};
use crate::types::set::{self, Set};
use crate::{Object, Result, TextBuf, Trace, Value, serialize_data, serialize_fields};

/// What a view shows of each pair.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Keys,
    Values,
    Items,
}

impl Part {
    pub const ALL: [Part; 3] = [Part::Keys, Part::Values, Part::Items];
}

serialize_data! { enum Part { Keys, Values, Items } }

#[derive(Trace)]
pub struct DictView {
    pub(super) dict: Value,
    #[trace(skip)]
    pub(super) part: Part,
    /// Whether it prints as the view of an `OrderedDict`.
    is_ordered: bool,
}

impl DictView {
    /// `None` if `dict` is not a dict.
    pub fn of(dict: &Value, part: Part) -> Option<Value> {
        let dict = dict.plain();
        dict.downcast::<Dict>().map(|_| Value::object(DictView { dict: dict.clone(), part, is_ordered: false }))
    }

    /// A view of the dict inside an `OrderedDict`.
    pub fn of_ordered(dict: &Value, part: Part) -> Value {
        Value::object(DictView { dict: dict.clone(), part, is_ordered: true })
    }

    pub fn dict(&self) -> &Value {
        &self.dict
    }

    /// Whether it compares and combines as a set does.
    pub fn is_set_like(&self) -> bool {
        self.part != Part::Values
    }

    fn len(&self) -> usize {
        known_dict(&self.dict).len()
    }

    /// Gives `visit` what an iterator would. The program does not meet Python, so the dict does not forward.
    #[inline]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(Value) -> Result<()>) -> Result<()> {
        let (dict, size) = (known_dict(&self.dict), self.len());
        let (mut position, mut count) = (0, 0);
        while let Some(item) = dict.walk_on(self.part, &mut position, count, size)? {
            visit(item)?;
            count += 1;
        }
        Ok(())
    }

    fn items(&self) -> Value {
        iterator(&self.dict, self.part, false)
    }

    fn has_pair(&self, pair: &Value) -> Result<bool> {
        let Some([key, value]) = pair.plain().as_tuple().map(|items| &items[..]) else { return Ok(false) };
        known_dict(&self.dict).get(key)?.map_or(Ok(false), |stored| compare::same_or_equal(&stored, value))
    }

    /// `self op other` as inclusion, if both are like sets.
    fn inclusion(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        let other_is_set_like =
            other.downcast::<Set>().is_some() || other.downcast::<DictView>().is_some_and(DictView::is_set_like);
        let test = || {
            context::check_stack()?;
            let this = Value::object(DictView { dict: self.dict.clone(), ..*self });
            set::compare_by_inclusion(op, (&this, self.len()), (other, index::length(other)?), |part, whole| {
                iter::find(part, |item| Ok(!compare::contains(whole, item)?)).map(|stray| stray.is_none())
            })
        };
        (self.is_set_like() && other_is_set_like).then(test)
    }

    /// The items of `other` that the view has. Those that it lacks need not be hashable.
    fn intersection(&self, this: &Value, other: &Value) -> Result<Set> {
        let (searched, listed) = match (other.downcast::<Set>(), other.downcast::<DictView>()) {
            (Some(set), _) if self.len() <= set.len() => (other, this),
            (_, Some(view)) if view.is_set_like() && view.len() > self.len() => (other, this),
            _ => (this, other),
        };
        let common = Set::new(false);
        iter::for_each(listed, |item| if compare::contains(searched, &item)? { common.add(&item) } else { Ok(()) })?;
        Ok(common)
    }
}

/// `left op right`, where `left` is any iterable and `update` does `op` in place.
fn combine(left: &Value, right: &Value, update: fn(&Set, &Value) -> Result<()>) -> Result<Set> {
    let keys = left.downcast::<DictView>().filter(|view| view.part == Part::Keys);
    let result = Set::of(keys.map_or(left, |view| &view.dict), false)?;
    update(&result, right)?;
    Ok(result)
}

fn shows_items(value: &Value) -> bool {
    value.downcast::<DictView>().is_some_and(|view| view.part == Part::Items)
}

/// The pairs that only one of two views has. Those that both have need not be hashable.
fn unshared_pairs(left: &Value, right: &Value) -> Result<Set> {
    let unshared = Set::new(false);
    for (listed, searched) in [(right, left), (left, right)] {
        iter::for_each(listed, |pair| if compare::contains(searched, &pair)? { Ok(()) } else { unshared.add(&pair) })?;
    }
    Ok(unshared)
}

impl Object for DictView {
    fn type_name(&self) -> &str {
        let name = match self.part {
            Part::Keys => "odict_keys",
            Part::Values => "odict_values",
            Part::Items => "odict_items",
        };
        if self.is_ordered { name } else { &name[1..] }
    }

    fn write_repr(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        text::write_container(this, "...", out, |out| {
            out.extend([self.type_name(), "("]);
            text::write_repr(&iter::collect_items(&self.items())?.into(), out)?;
            out.push(')');
            Ok(())
        })
    }

    fn length(&self) -> Option<Result<usize>> {
        Some(Ok(self.len()))
    }

    fn hash(&self) -> Option<Result<i64>> {
        self.is_set_like().then(|| Err(hash::unhashable(self.type_name())))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        self.inclusion(CompareOp::Eq, other)
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        self.inclusion(op, other)
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        let is_left = left.downcast::<DictView>().is_some_and(|view| std::ptr::eq(view, self));
        let result = match op {
            _ if !self.is_set_like() => return None,
            BinaryOp::BitAnd if is_left => self.intersection(left, right),
            BinaryOp::BitAnd => self.intersection(right, left),
            BinaryOp::BitOr => combine(left, right, Set::update),
            BinaryOp::Sub => combine(left, right, Set::difference_update),
            BinaryOp::BitXor if shows_items(left) && shows_items(right) => unshared_pairs(left, right),
            BinaryOp::BitXor => combine(left, right, Set::symmetric_difference_update),
            _ => return None,
        };
        Some(result.map(Value::from))
    }

    fn contains(&self, item: &Value) -> Option<Result<bool>> {
        match self.part {
            Part::Keys => Some(known_dict(&self.dict).has(item)),
            Part::Values => None,
            Part::Items => Some(self.has_pair(item)),
        }
    }

    fn iterate(&self, _: &Value) -> Option<Result<Value>> {
        Some(Ok(self.items()))
    }

    serialize_fields!(dict, part, is_ordered);
}

#[derive(Trace)]
struct DictIterator {
    dict: Value,
    #[trace(skip)]
    part: Part,
    backwards: bool,
    /// `None` once the iterator has ended.
    #[trace(skip)]
    expected: Cell<Option<Expected>>,
    remaining: Cell<usize>,
    /// Where the search for the next entry starts.
    position: Cell<usize>,
    /// Python's iterator over the rest, once the dict forwards.
    rest: SharedRefCell<Value>,
}

/// The state of a dict in which an iterator's position is valid.
#[derive(Clone, Copy)]
struct Expected {
    /// The size that the dict must keep.
    size: usize,
    /// See [`Table::moves`](super::table::Table::moves). It is even, so it matches no dict that forwards.
    moves: u32,
}

impl DictIterator {
    /// The next item, when the dict is not as expected.
    #[cold]
    fn next_after_change(&self, Expected { size, moves }: Expected) -> Result<Option<Value>> {
        let dict = known_dict(&self.dict);
        if dict.len() != size {
            self.expected.set(Some(Expected { size: usize::MAX, moves }));
            return Err(super::direct::changed_size());
        }
        let read = size - self.remaining.get();
        if self.rest.borrow().is_none() {
            let Some(twin) = dict.forwarded(0) else {
                let table = dict.table.borrow();
                let (position, moves) = (table.position_after(read, self.backwards), table.moves());
                drop(table);
                self.position.set(position);
                self.expected.set(Some(Expected { size, moves }));
                return self.next_item();
            };
            let view = twin.call(["keys", "values", "items"][self.part as usize], &[])?;
            let rest = if self.backwards { iter::reversed(&view) } else { iter::iterator(&view) }?;
            (0..read).try_for_each(|_| iter::next(&rest).map(drop))?;
            self.rest.replace(rest);
        }
        let rest = self.rest.borrow().clone();
        let item = iter::next(&rest)?;
        if item.is_none() {
            self.expected.set(None);
        }
        Ok(item)
    }
}

pub(super) fn iterator(dict: &Value, part: Part, backwards: bool) -> Value {
    let (size, moves) = (known_dict(dict).len(), known_dict(dict).table.borrow().moves() & !1);
    let position = Cell::new(if backwards { usize::MAX } else { 0 });
    let (expected, remaining) = (Cell::new(Some(Expected { size, moves })), Cell::new(size));
    let rest = SharedRefCell::default();
    Value::object(DictIterator { dict: dict.clone(), part, backwards, expected, remaining, position, rest })
}

impl Object for DictIterator {
    fn type_name(&self) -> &str {
        match (self.part, self.backwards) {
            (Part::Keys, false) => "dict_keyiterator",
            (Part::Values, false) => "dict_valueiterator",
            (Part::Items, false) => "dict_itemiterator",
            (Part::Keys, true) => "dict_reversekeyiterator",
            (Part::Values, true) => "dict_reversevalueiterator",
            (Part::Items, true) => "dict_reverseitemiterator",
        }
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        let Some(expected) = self.expected.get() else { return Ok(None) };
        let table = known_dict(&self.dict).table.borrow();
        if table.len() != expected.size || table.moves() != expected.moves {
            drop(table);
            return self.next_after_change(expected);
        }
        let position = self.position.get();
        let number = if self.backwards { table.last_before(position) } else { table.next_from(position) };
        drop(table);
        let (number, remaining) = (number.unwrap_or(usize::MAX), self.remaining.get());
        let item = known_dict(&self.dict).walked(self.part, number, expected.size - remaining, expected.size);
        if let Ok(Some(_)) = item {
            self.remaining.set(remaining - 1);
            self.position.set(number + usize::from(!self.backwards));
        } else {
            self.expected.set(None);
        }
        item
    }
}
