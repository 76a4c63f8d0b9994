//! The storages of a list's items, and the moves from one to a wider one.

use catnipc_abi::layout::{self, TypeId};

use crate::core::heap;
use crate::{Number, Result, Value};

/// An empty list that changes its storage keeps room for at most this many items, since it allocates that room anew.
const MOST_KEPT_CAPACITY: usize = 1 << 15;

/// The least capacity of a list that has had an item.
pub(super) const LEAST_ROOM: usize = 4;

/// The items of a list, as they are stored.
#[derive(Clone)]
pub enum Items {
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Numbers(Vec<Number>),
    Bools(Vec<bool>),
    Any(Vec<Value>),
}

/// Evaluates `$body` with `$vec` bound to whichever vector `$items` holds.
macro_rules! each_kind {
    ($items:expr, $vec:pat => $body:expr) => {
        match $items {
            Items::Ints($vec) => $body,
            Items::Floats($vec) => $body,
            Items::Numbers($vec) => $body,
            Items::Bools($vec) => $body,
            Items::Any($vec) => $body,
        }
    };
}

pub(super) use each_kind;

/// The item type of one kind of storage.
pub(super) trait Item: Clone + Into<Value> {
    fn wrap(items: Vec<Self>) -> Items;
    fn accept(value: Value) -> std::result::Result<Self, Value>;

    #[inline(always)]
    fn into_value(self) -> Value {
        self.into()
    }
}

macro_rules! unboxed_items {
    ($($unboxed:ty: $kind:ident, $test:ident;)*) => {$(
        impl Item for $unboxed {
            fn wrap(items: Vec<Self>) -> Items {
                Items::$kind(items)
            }

            #[inline(always)]
            fn accept(value: Value) -> std::result::Result<Self, Value> {
                value.$test().ok_or(value)
            }
        }
    )*};
}
unboxed_items! { i64: Ints, as_int; f64: Floats, as_float; bool: Bools, as_bool; }

impl Item for Number {
    fn wrap(items: Vec<Self>) -> Items {
        Items::Numbers(items)
    }

    #[inline(always)]
    fn accept(value: Value) -> std::result::Result<Self, Value> {
        Number::of(&value).ok_or(value)
    }
}

impl Item for Value {
    fn wrap(items: Vec<Self>) -> Items {
        Items::Any(items)
    }

    #[inline(always)]
    fn accept(value: Value) -> std::result::Result<Self, Value> {
        Ok(value)
    }
}

/// The type id of the narrowest storage that takes `item`.
#[inline(always)]
pub(super) fn storage_for(item: &Value) -> TypeId {
    if item.as_int().is_some() {
        TypeId::LIST_INT
    } else if item.as_float().is_some() {
        TypeId::LIST_FLOAT
    } else if item.as_bool().is_some() {
        TypeId::LIST_BOOL
    } else {
        TypeId::LIST_ANY
    }
}

/// The same, for all of `items`.
#[inline]
pub(super) fn storage_for_all(items: &[Value]) -> TypeId {
    match items.first().map_or(TypeId::LIST_ANY, storage_for) {
        first if first == TypeId::LIST_ANY || items.iter().all(|item| storage_for(item) == first) => first,
        _ if items.iter().all(|item| Number::of(item).is_some()) => TypeId::LIST_NUMBER,
        _ => TypeId::LIST_ANY,
    }
}

impl Default for Items {
    fn default() -> Items {
        Items::Any(Vec::new())
    }
}

impl Items {
    /// Empty storage of the kind that has this type id.
    #[inline]
    pub(super) fn with_capacity(storage: TypeId, capacity: usize) -> Items {
        match storage {
            TypeId::LIST_INT => Items::Ints(Vec::with_capacity(capacity)),
            TypeId::LIST_FLOAT => Items::Floats(Vec::with_capacity(capacity)),
            TypeId::LIST_NUMBER => Items::Numbers(Vec::with_capacity(capacity)),
            TypeId::LIST_BOOL => Items::Bools(Vec::with_capacity(capacity)),
            _ => Items::Any(Vec::with_capacity(capacity)),
        }
    }

    #[inline(always)]
    pub(super) fn type_id(&self) -> TypeId {
        match self {
            Items::Ints(_) => TypeId::LIST_INT,
            Items::Floats(_) => TypeId::LIST_FLOAT,
            Items::Numbers(_) => TypeId::LIST_NUMBER,
            Items::Bools(_) => TypeId::LIST_BOOL,
            Items::Any(_) => TypeId::LIST_ANY,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        each_kind!(self, vec => vec.len())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn push(&mut self, item: Value) {
        if self.is_empty() && self.type_id() != storage_for(&item) {
            let capacity = each_kind!(&*self, vec => vec.capacity());
            *self = Items::with_capacity(storage_for(&item), capacity.clamp(LEAST_ROOM, MOST_KEPT_CAPACITY));
        }
        if let Err(other) = each_kind!(&mut *self, vec => Item::accept(item).map(|unboxed| heap::push(vec, unboxed))) {
            self.widen_for(&other);
            let _ = each_kind!(&mut *self, vec => Item::accept(other).map(|wide| heap::push(vec, wide)));
        }
    }

    /// Moves to the narrowest storage that also takes `item`, which the present one does not.
    #[inline(never)]
    pub(super) fn widen_for(&mut self, item: &Value) {
        if Number::of(item).is_none() || !self.mix() {
            *self = Items::Any(std::mem::take(self).into_values());
        }
    }

    /// Moves integers or floats to the storage for both. Returns whether the items now have that.
    pub(super) fn mix(&mut self) -> bool {
        *self = match self {
            Items::Ints(ints) if ints.iter().fold(true, |all, &n| all & layout::small_int(n).is_some()) => {
                Items::Numbers(std::mem::take(ints).into_iter().map(Number::of_small).collect())
            }
            Items::Floats(floats) => Items::Numbers(std::mem::take(floats).into_iter().map(Number::of_float).collect()),
            _ => return matches!(self, Items::Numbers(_)),
        };
        true
    }

    /// Unboxes items that are boxed only because they are both integers and floats.
    pub fn mix_boxed(&mut self) {
        if matches!(self, Items::Any(all) if all.iter().all(|it| Number::of(it).is_some())) {
            *self = Items::Numbers(std::mem::take(self).into_values().iter().filter_map(Number::of).collect());
        }
    }

    pub fn into_values(self) -> Vec<Value> {
        fn boxed<T: Item>(items: Vec<T>) -> Vec<Value> {
            items.into_iter().map(T::into).collect()
        }
        match self {
            Items::Any(values) => values,
            unboxed => each_kind!(unboxed, vec => boxed(vec)),
        }
    }

    /// The same items, unboxed if they can be.
    pub(super) fn narrowed(self) -> Items {
        let Items::Any(values) = &self else { return self };
        match storage_for_all(values) {
            TypeId::LIST_ANY => self,
            storage => {
                let mut unboxed = Items::with_capacity(storage, values.len());
                each_kind!(&mut unboxed, vec => extend_accepted(vec, values));
                unboxed
            }
        }
    }

    /// Whether `test` holds of the items. Generated code adds to unboxed storage unseen, so there it must hold of
    /// whatever that can take.
    pub(super) fn all_possible(&self, mut test: impl FnMut(&Value) -> bool) -> bool {
        match self {
            Items::Ints(_) => test(&0.into()),
            Items::Floats(_) | Items::Numbers(_) => test(&0.into()) && test(&0.5.into()),
            Items::Bools(_) => test(&Value::TRUE),
            Items::Any(values) => values.iter().all(test),
        }
    }

    pub(crate) fn shrink_to_twice_its_length(&mut self) {
        each_kind!(self, vec => vec.shrink_to(2 * vec.len()));
    }

    /// Makes room for `more` items, or raises `MemoryError`.
    #[inline]
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        each_kind!(self, vec => heap::reserve(vec, more))
    }
}

/// Appends those of `values` that the storage takes, as far as it has room.
#[inline(always)]
pub(super) fn extend_accepted<T: Item>(items: &mut Vec<T>, values: &[Value]) {
    let room = items.capacity() - items.len();
    values.iter().take(room).filter_map(|value| T::accept(value.clone()).ok()).for_each(|item| items.push(item));
}

impl FromIterator<Value> for Items {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Items {
        let mut values = values.into_iter();
        let Some(first) = values.next() else { return Items::default() };
        let mut items = Items::with_capacity(storage_for(&first), values.size_hint().0 + 1);
        let _ = each_kind!(&mut items, vec => Item::accept(first).map(|unboxed| vec.push(unboxed)));
        values.for_each(|value| items.push(value));
        items
    }
}
