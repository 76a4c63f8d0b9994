//! How a broadcast walks its target, and which container holds the results.

use crate::core::context::check_stack;
use crate::core::heap;
use crate::core::interrupt;
use crate::protocol::{compare, foreign, iter};
use crate::types::bytes;
use crate::{Error, Items, Result, Tuple, Value, View};

/// What a broadcast does to one item.
type Step<'a> = &'a mut dyn FnMut(&Value) -> Result<Value>;

/// Whether a broadcast treats `value` as one item, and does not go into it.
#[inline]
pub fn is_leaf(value: &Value) -> bool {
    match value.view() {
        View::List(_) | View::Tuple(_) | View::Topos => false,
        View::Object(_) => {
            foreign::scalar_base(value).is_some() || !iter::is_iterable(value) || bytes::as_bytes(value).is_some()
        }
        _ => true,
    }
}

/// The results so far. A broadcast on a tuple returns a tuple, and on anything else a list.
pub(super) enum Gathered {
    Tuple(Vec<Value>),
    List(Items),
}

impl Gathered {
    pub fn like(target: &Value) -> Gathered {
        match target.as_tuple() {
            Some(tuple) => Gathered::Tuple(Vec::with_capacity(tuple.len())),
            None => Gathered::List(Items::default()),
        }
    }

    #[inline]
    pub fn push(&mut self, item: Value) {
        match self {
            Gathered::Tuple(items) => heap::push(items, item),
            Gathered::List(items) => items.push(item),
        }
    }

    pub fn finish(self) -> Value {
        match self {
            Gathered::Tuple(items) => Tuple::from_vec(items),
            Gathered::List(items) => items.into(),
        }
    }
}

/// The results of `step` on the top-level items of `target`, or on `target` itself if it is a leaf.
pub(crate) fn map_items(target: &Value, step: Step) -> Result<Value> {
    if is_leaf(target) { step(target) } else { map_container(target, step) }
}

#[inline]
fn map_container(target: &Value, mut step: impl FnMut(&Value) -> Result<Value>) -> Result<Value> {
    let mut results = match target.as_list() {
        Some(list) => {
            heap::check_size(list.len(), size_of::<Value>())?;
            Gathered::List(Items::Any(Vec::with_capacity(list.len())))
        }
        None => iter::check_fits(target).map(|()| Gathered::like(target))?,
    };
    iter::for_each(target, |item| interrupt::poll().and_then(|()| step(&item)).map(|result| results.push(result)))?;
    Ok(results.finish())
}

/// The results of `step` on the leaves of `target`, in containers of the same nesting.
pub(crate) fn map_leaves(target: &Value, step: Step) -> Result<Value> {
    Descent::START.map(target, &|_| None, step)
}

/// The top-level items of `target` for which `test` gives something true.
pub(super) fn filter(target: &Value, test: Step) -> Result<Value> {
    let mut kept = Gathered::like(target);
    let mut visit = |item: Value| {
        interrupt::poll()?;
        if compare::truth(&test(&item)?)? {
            kept.push(item);
        }
        Ok(())
    };
    if is_leaf(target) { visit(target.clone()) } else { iter::for_each(target, visit) }?;
    Ok(kept.finish())
}

/// How deeply Python's objects may nest. One whose items are new objects of its own kind, as those of a `UserString` or a
/// `numpy.matrix` are, has no leaves.
const DEEPEST_FOREIGN: u32 = 1000;

/// How far down a traversal is. It notices a container within itself by Brent's method: each one
/// entered is compared with the one entered at the last depth that is a power of two.
#[derive(Clone, Copy)]
pub(super) struct Descent {
    depth: u32,
    foreign_depth: u32,
    anchor: u64,
}

impl Descent {
    pub const START: Descent = Descent { depth: 0, foreign_depth: 0, anchor: 0 };

    pub fn enter(self, container: &Value) -> Result<Descent> {
        check_stack()?;
        if container.word() == self.anchor {
            return Err(Error::recursion("cannot broadcast over a container that contains itself"));
        }
        let (depth, foreign_depth) = (self.depth + 1, self.foreign_depth + u32::from(foreign::of(container).is_some()));
        if foreign_depth > DEEPEST_FOREIGN {
            return Err(Error::recursion("maximum broadcast nesting depth exceeded"));
        }
        Ok(Descent {
            depth,
            foreign_depth,
            anchor: if depth.is_power_of_two() { container.word() } else { self.anchor },
        })
    }

    /// Maps `step` over the leaves, but for the containers that `whole` can map at once.
    pub fn map(self, target: &Value, whole: &dyn Fn(&Value) -> Option<Value>, step: Step) -> Result<Value> {
        if is_leaf(target) {
            return step(target);
        }
        if let Some(result) = whole(target) {
            return Ok(result);
        }
        let inner = self.enter(target)?;
        map_container(target, |item| if is_leaf(item) { step(item) } else { inner.map(item, whole, step) })
    }
}
