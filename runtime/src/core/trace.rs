//! [`Trace`]: how the cycle collector finds the values that a Rust type owns.
#![allow(unsafe_code)]

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use crate::core::sync::cell::{Cell, SharedRefCell};
use crate::{CodePoint, Name, TextBuf, Value};

/// A type that can be part of an [`Object`](crate::Object). Derive it.
///
/// `#[trace(skip)]` marks a field, or a whole type, that cannot hold a value: see [`Untraced`].
///
/// ```
/// #![forbid(unsafe_code)]
/// use catnipc_runtime::{Object, Trace, Value};
///
/// #[derive(Trace)]
/// struct Labelled {
///     items: Vec<Value>,
///     #[trace(skip)]
///     path: std::path::PathBuf,
/// }
///
/// impl Object for Labelled {
///     fn type_name(&self) -> &str {
///         "labelled"
///     }
/// }
///
/// let mut visits = 0;
/// Labelled { items: vec![1.into(), "two".into()], path: "a".into() }.trace(&mut |_| visits += 1);
/// assert_eq!(visits, 2);
/// ```
///
/// Safe code cannot write its own, which might visit a value twice and so have a live object freed:
///
/// ```compile_fail,E0200
/// use catnipc_runtime::{Trace, Value};
///
/// struct Twice(Value);
///
/// impl Trace for Twice {
///     fn trace(&self, visit: &mut dyn FnMut(&Value)) {
///         visit(&self.0);
///         visit(&self.0);
///     }
/// }
/// ```
///
/// Nor can it reach a value that the type does not own:
///
/// ```compile_fail,E0277
/// #[derive(catnipc_runtime::Trace)]
/// struct Borrowed(&'static catnipc_runtime::Value);
/// ```
///
/// Several threads may reach an object, so the cells of `std` are refused, even in a field that is skipped:
///
/// ```compile_fail,E0277
/// #[derive(catnipc_runtime::Trace)]
/// struct Racy(#[trace(skip)] std::cell::RefCell<Vec<u8>>);
/// ```
///
/// # Safety
/// - `trace` visits only values whose references `self` alone owns, and each at most once. It may leave some out.
/// - It visits the same values each time while no other code runs. It changes nothing, and makes or drops no value.
/// - Through `&self`, the type changes only by the cells of [`crate::core::sync::cell`] or by a `Sync` type.
pub unsafe trait Trace {
    fn trace(&self, visit: &mut dyn FnMut(&Value));
}

/// A type that holds no value and that the threads of a program may share, so that a field of it may be skipped.
///
/// `Reason` only keeps the implementations apart. It is inferred.
///
/// # Safety
/// The last rule of [`Trace`] holds for the type.
pub unsafe trait Untraced<Reason> {}

pub enum IsSync {}
pub enum IsInCell {}

// SAFETY: any threads may share it. A `Value` is neither `Send` nor `Sync`.
unsafe impl<T: Send + Sync> Untraced<IsSync> for T {}
// SAFETY: a thread that changes the cell has it to itself.
unsafe impl<T: Send + Sync> Untraced<IsInCell> for Cell<T> {}
// SAFETY: a thread that changes the cell has it to itself.
unsafe impl<T: Send + Sync> Untraced<IsInCell> for SharedRefCell<T> {}

/// What the derive calls on a skipped field, for the bound alone.
#[doc(hidden)]
#[inline(always)]
pub fn skip<Reason>(_: &impl Untraced<Reason>) {}

// SAFETY: a value owns its reference.
unsafe impl Trace for Value {
    #[inline(always)]
    fn trace(&self, visit: &mut dyn FnMut(&Value)) {
        visit(self);
    }
}

macro_rules! trace_nothing {
    ($($type:ty $(where [$($generics:tt)*])?),*) => {$(
        // SAFETY: it visits nothing, and the type is `Sync` or changes only as a `Trace` type does.
        unsafe impl $(<$($generics)*>)? Trace for $type {
            #[inline(always)]
            fn trace(&self, _: &mut dyn FnMut(&Value)) {}
        }
    )*};
}

trace_nothing!(bool, char, u8, u16, u32, u64, usize, i32, i64, f64, str, String, Name, dashu_int::IBig);
trace_nothing!(CodePoint, TextBuf);
// A reference and a `Weak` own nothing. A `Cell` lends no reference to its contents.
trace_nothing!(&T where [T: Sync + ?Sized], Weak<T> where [T: Trace], Cell<T> where [T: Trace]);

macro_rules! trace_each {
    ($([$($generics:tt)*] $type:ty: $items:ident;)*) => {$(
        // SAFETY: the container owns its items, and yields each once.
        unsafe impl<$($generics)*> Trace for $type {
            #[inline]
            fn trace(&self, visit: &mut dyn FnMut(&Value)) {
                for item in self.$items() {
                    Trace::trace(item, visit);
                }
            }
        }
    )*};
}

trace_each! {
    [T: Trace] [T]: iter;
    [T: Trace, const N: usize] [T; N]: iter;
    [T: Trace] Option<T>: as_slice;
    [T: Trace] Vec<T>: iter;
    [T: Trace] VecDeque<T>: iter;
    [T: Trace] std::vec::IntoIter<T>: as_slice;
    [A: smallvec::Array<Item: Trace>] SmallVec<A>: iter;
    [K: Send + Sync, V: Trace, S: Send + Sync] HashMap<K, V, S>: values;
}

// SAFETY: a pair owns both of its fields.
unsafe impl<A: Trace, B: Trace> Trace for (A, B) {
    #[inline]
    fn trace(&self, visit: &mut dyn FnMut(&Value)) {
        self.0.trace(visit);
        self.1.trace(visit);
    }
}

// SAFETY: a box owns its contents.
unsafe impl<T: Trace + ?Sized> Trace for Box<T> {
    #[inline]
    fn trace(&self, visit: &mut dyn FnMut(&Value)) {
        T::trace(self, visit);
    }
}

// SAFETY: the contents are visited only through their sole owner. Whoever reaches them by a `Weak` makes a second one.
unsafe impl<T: Trace + ?Sized> Trace for Arc<T> {
    #[inline]
    fn trace(&self, visit: &mut dyn FnMut(&Value)) {
        if Arc::strong_count(self) == 1 {
            T::trace(self, visit);
        }
    }
}

// SAFETY: the cell owns its contents. The collector may run while they are being changed, and then leaves them out.
unsafe impl<T: Trace> Trace for SharedRefCell<T> {
    #[inline]
    fn trace(&self, visit: &mut dyn FnMut(&Value)) {
        if let Ok(contents) = self.try_borrow() {
            T::trace(&contents, visit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::heap;
    use crate::{List, Object, Trace};

    #[derive(Trace)]
    enum Holder {
        Empty,
        Owner { first: Value, rest: SharedRefCell<Vec<(Name, Value)>> },
        Sharer(Arc<Value>),
    }

    impl Object for Holder {
        fn type_name(&self) -> &str {
            "holder"
        }
    }

    fn visits(holder: &Holder) -> Vec<i64> {
        let mut seen = Vec::new();
        holder.trace(&mut |value| seen.extend(value.as_int()));
        seen
    }

    /// Leaves `holders` in a list that only it refers to, and runs the collector.
    fn collect_in_cycle(holders: impl IntoIterator<Item = Holder>) {
        let cycle = List::of(holders.into_iter().map(Value::object));
        cycle.as_list().unwrap().push(cycle.clone());
        drop(cycle);
        heap::collect();
    }

    #[test]
    fn the_derive_visits_each_owned_value_once() {
        assert_eq!(visits(&Holder::Empty), []);
        let owner = Holder::Owner { first: 1.into(), rest: SharedRefCell::new(vec![(Name::GET, 2.into())]) };
        assert_eq!(visits(&owner), [1, 2]);
        let Holder::Owner { rest, .. } = &owner else { unreachable!() };
        let _changing = rest.borrow_mut();
        assert_eq!(visits(&owner), [1]);
    }

    #[test]
    fn a_value_that_two_objects_share_by_an_arc_is_not_counted_twice() {
        let kept = List::of([Value::from("some text")]);
        let shared = Arc::new(kept.clone());
        collect_in_cycle([Holder::Sharer(shared.clone()), Holder::Sharer(shared)]);
        assert_eq!(kept.as_list().unwrap().len(), 1);
        assert_eq!(heap::live_objects(), 2);
    }

    #[test]
    fn a_cycle_through_an_arc_with_one_owner_is_freed() {
        let list = List::new();
        list.as_list().unwrap().push(Value::object(Holder::Sharer(Arc::new(list.clone()))));
        drop(list);
        heap::collect();
        assert_eq!(heap::live_objects(), 0);
    }
}
