//! The iterators that share one source: the groups of `groupby` and the branches of `tee`.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use catnipc_builtins::iterators::Adapter;
use catnipc_runtime::core::heap;
use catnipc_runtime::core::sync::cell::{Cell, SharedRefCell};
use catnipc_runtime::protocol::iter::Cursor;
use catnipc_runtime::protocol::{call, compare};
use catnipc_runtime::{Error, OrNone, Result, Trace, Tuple, Value};

use super::Kept;

#[derive(Trace)]
struct Runs {
    items: Cursor,
    key: Option<Value>,
    /// The item that has been read and not yet given out.
    item: Kept,
    /// The key of the last item read.
    item_key: Kept,
    /// The key of the current group.
    group_key: Kept,
    /// The number of the current group. Earlier ones have ended.
    group: Cell<u64>,
}

impl Runs {
    /// Reads the next item, and tells whether there was one.
    fn step(&self) -> Result<bool> {
        let Some(item) = self.items.next()? else { return Ok(false) };
        let key = self.key.as_ref().map(|key| call::callback(key, std::slice::from_ref(&item))).transpose()?;
        self.item_key.replace(Some(key.unwrap_or_else(|| item.clone())));
        self.item.replace(Some(item));
        Ok(true)
    }

    /// Whether the last item read, if any, belongs to the current group.
    fn is_within_group(&self) -> Result<bool> {
        match (self.group_key.get(), self.item_key.get()) {
            (Some(group), Some(item)) => compare::same_or_equal(&group, &item),
            (_, item) => Ok(item.is_none()),
        }
    }
}

pub(super) fn groupby(iterable: &Value, OrNone(key): OrNone<Value>) -> Result<Value> {
    let (item, item_key, group_key, group) = Default::default();
    Ok(GroupBy(Arc::new(Runs { items: Cursor::new(iterable)?, key, item, item_key, group_key, group })).into_value())
}

#[derive(Trace)]
struct GroupBy(Arc<Runs>);

impl Adapter for GroupBy {
    const NAME: &'static str = "itertools.groupby";

    /// What is shared has no one owner to report it.
    fn advance(&self) -> Result<Option<Value>> {
        let runs = &self.0;
        runs.group.update(|group| group + 1);
        while runs.is_within_group()? {
            if !runs.step()? {
                return Ok(None);
            }
        }
        runs.group_key.replace(runs.item_key.get());
        let group = Group { runs: runs.clone(), number: runs.group.get() };
        Ok(Some(Tuple::of([runs.item_key.get().into(), group.into_value()])))
    }
}

#[derive(Trace)]
struct Group {
    runs: Arc<Runs>,
    number: u64,
}

impl Adapter for Group {
    const NAME: &'static str = "itertools._grouper";

    fn advance(&self) -> Result<Option<Value>> {
        let runs = &self.runs;
        let has_item = runs.group.get() == self.number && (runs.item.get().is_some() || runs.step()?);
        Ok(if has_item && runs.is_within_group()? { runs.item.replace(None) } else { None })
    }
}

/// The items that a branch has yet to give, which another has read from the source.
type Backlog = SharedRefCell<VecDeque<Value>>;

#[derive(Trace)]
struct Trunk {
    items: Cursor,
    backlogs: Vec<Weak<Backlog>>,
}

#[derive(Trace)]
struct Branch {
    trunk: Arc<Trunk>,
    backlog: Arc<Backlog>,
}

pub(super) fn tee(iterable: &Value, n: Option<i64>) -> Result<Value> {
    let n = usize::try_from(n.unwrap_or(2)).map_err(|_| Error::value("n must be >= 0"))?;
    heap::check_size(n, size_of::<Backlog>() + size_of::<Branch>())?;
    let backlogs: Vec<Arc<Backlog>> = (0..n).map(|_| Arc::default()).collect();
    let trunk =
        Arc::new(Trunk { items: Cursor::new(iterable)?, backlogs: backlogs.iter().map(Arc::downgrade).collect() });
    let branches = backlogs.into_iter().map(|backlog| Branch { trunk: trunk.clone(), backlog }.into_value());
    Ok(Tuple::from_vec(branches.collect()))
}

impl Adapter for Branch {
    const NAME: &'static str = "itertools._tee";

    fn advance(&self) -> Result<Option<Value>> {
        if self.backlog.borrow().is_empty()
            && let Some(item) = self.trunk.items.next()?
        {
            let living = self.trunk.backlogs.iter().filter_map(Weak::upgrade);
            living.for_each(|backlog| backlog.borrow_mut().push_back(item.clone()));
        }
        Ok(self.backlog.borrow_mut().pop_front())
    }
}
