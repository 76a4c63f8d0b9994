//! `heapq`: binary heaps kept in lists. Items move exactly as in Python, so that ties fall the same way.

use catnipc_abi::operator::CompareOp;
use catnipc_builtins::iterators::Adapter;
use catnipc_builtins::sorting::{self, less};
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::iter::{self, Cursor};
use catnipc_runtime::protocol::{call, compare};
use catnipc_runtime::{Error, Items, List, OrNone, Rest, Result, Trace, Value, builtins, library_module};

library_module! {
    heapq,
    functions: builtins![
        heappush(heap, item) [changes(heap), flow(Flow::InsertsInOrder)],
        heappop(heap) [changes(heap), flow(Flow::Item)],
        heapify(heap) [changes(heap)],
        heapreplace(heap, item) [changes(heap), flow(Flow::InsertsInOrder)],
        heappushpop(heap, item) [changes(heap), flow(Flow::InsertsInOrder)],
        nlargest(; n, iterable, key) [calls(key)],
        nsmallest(; n, iterable, key) [calls(key)],
        merge(iterables; ; key, reverse) [calls(key)],
    ],
}

/// What has put a heap out of order.
#[derive(Clone, Copy)]
enum Disorder {
    Last,
    First,
    All,
}

/// What a heap is kept in.
trait Storage {
    fn len(&self) -> usize;
    fn swap(&mut self, a: usize, b: usize);
}

impl<T> Storage for Vec<T> {
    #[inline(always)]
    fn len(&self) -> usize {
        Vec::len(self)
    }

    #[inline(always)]
    fn swap(&mut self, a: usize, b: usize) {
        <[T]>::swap(self, a, b);
    }
}

/// A list whose items cannot be taken out cheaply, because they are in Python.
impl Storage for &List {
    fn len(&self) -> usize {
        List::len(self)
    }

    fn swap(&mut self, a: usize, b: usize) {
        if let Some((first, second)) = self.get(a).zip(self.get(b)) {
            self.set(a, second);
            self.set(b, first);
        }
    }
}

/// Tells whether the item at the first index of a heap is less than that at the second. Unless it fails, it leaves the
/// length of the heap as it was.
trait Order<H>: Fn(&mut H, usize, usize) -> Result<bool> {}
impl<H, F: Fn(&mut H, usize, usize) -> Result<bool>> Order<H> for F {}

/// Moves the item at `at` up, no higher than `top`.
#[inline(always)]
fn rise<H: Storage>(heap: &mut H, top: usize, mut at: usize, less: &impl Order<H>) -> Result<()> {
    while at > top && less(heap, at, (at - 1) / 2)? {
        heap.swap(at, (at - 1) / 2);
        at = (at - 1) / 2;
    }
    Ok(())
}

/// Moves the item at `top` down to a leaf and then back up, which takes the fewest comparisons.
#[inline(always)]
fn sink<H: Storage>(heap: &mut H, top: usize, less: &impl Order<H>) -> Result<()> {
    let mut at = top;
    while 2 * at + 1 < heap.len() {
        let mut child = 2 * at + 1;
        if child + 1 < heap.len() {
            child += usize::from(!less(heap, child, child + 1)?);
        }
        heap.swap(at, child);
        at = child;
    }
    rise(heap, top, at, less)
}

#[inline(always)]
fn repair_by_index<H: Storage>(heap: &mut H, disorder: Disorder, less: impl Order<H>) -> Result<()> {
    match disorder {
        Disorder::Last => rise(heap, 0, heap.len().saturating_sub(1), &less),
        Disorder::First => sink(heap, 0, &less),
        Disorder::All => (0..heap.len() / 2).rev().try_for_each(|top| sink(heap, top, &less)),
    }
}

#[inline(always)]
fn repair<T>(heap: &mut Vec<T>, disorder: Disorder, less: impl Fn(&T, &T) -> Result<bool>) -> Result<()> {
    repair_by_index(heap, disorder, |heap: &mut Vec<T>, a: usize, b: usize| less(&heap[a], &heap[b]))
}

#[inline(always)]
fn repair_list(heap: &List, disorder: Disorder) -> Result<()> {
    if heap.is_forwarded() {
        return repair_forwarded(heap, disorder);
    }
    let mut items = heap.take();
    let repaired = match &mut items {
        Items::Ints(items) => repair(items, disorder, |a, b| Ok(a < b)),
        Items::Floats(items) => repair(items, disorder, |a, b| Ok(a < b)),
        Items::Numbers(items) => repair(items, disorder, |a, b| Ok(a.to_f64() < b.to_f64())),
        Items::Bools(items) => repair(items, disorder, |a, b| Ok(a < b)),
        Items::Any(items) => repair_by_index(items, disorder, |items: &mut Vec<Value>, a: usize, b: usize| {
            sorting::plainly_less(&items[a], &items[b]).map_or_else(|| less_in_place(heap, items, a, b), Ok)
        }),
    };
    heap.put_back(items);
    repaired
}

#[cold]
fn repair_forwarded(mut heap: &List, disorder: Disorder) -> Result<()> {
    let len = heap.len();
    repair_by_index(&mut heap, disorder, |heap: &mut &List, a: usize, b: usize| {
        let (left, right) = heap.get(a).zip(heap.get(b)).ok_or_else(changed_size)?;
        let is_less = less(&left, &right)?;
        if List::len(heap) == len { Ok(is_less) } else { Err(changed_size()) }
    })
}

fn changed_size() -> Error {
    Error::runtime("list changed size during iteration")
}

/// Compares two of the `items` that were taken from `heap`. It has them back meanwhile, since an operator of the program
/// may read it or change it.
fn less_in_place(heap: &List, items: &mut Vec<Value>, a: usize, b: usize) -> Result<bool> {
    let (left, right, len) = (items[a].clone(), items[b].clone(), items.len());
    heap.put_back(Items::Any(std::mem::take(items)));
    let is_less = compare::test(CompareOp::Lt, &left, &right);
    drop((left, right));
    *items = heap.take().into_values();
    if is_less.is_ok() && items.len() != len { Err(changed_size()) } else { is_less }
}

fn heappush(heap: &List, item: Value) -> Result<()> {
    heap.push(item);
    repair_list(heap, Disorder::Last)
}

fn heappop(heap: &List) -> Result<Value> {
    match heap.pop() {
        Some(last) if heap.is_empty() => Ok(last),
        last => heapreplace(heap, last.unwrap_or_default()),
    }
}

fn heapify(heap: &List) -> Result<()> {
    repair_list(heap, Disorder::All)
}

fn heapreplace(heap: &List, item: Value) -> Result<Value> {
    heap.write_barrier();
    let least = heap.get(0).ok_or_else(|| Error::index("index out of range"))?;
    heap.set(0, item);
    repair_list(heap, Disorder::First).map(|()| least)
}

fn heappushpop(heap: &List, item: Value) -> Result<Value> {
    heap.write_barrier();
    match heap.get(0) {
        Some(least) if less(&least, &item)? => heapreplace(heap, item),
        _ => Ok(item),
    }
}

/// An item of a heap that the library keeps. Of two with equal keys, the one with the lower `order` is taken first.
#[derive(Trace)]
struct Ranked {
    key: Value,
    order: usize,
    item: Value,
}

impl Ranked {
    fn new(item: Value, key: Option<&Value>, order: usize) -> Result<Ranked> {
        let key = key.map_or_else(|| Ok(item.clone()), |key| call::callback(key, std::slice::from_ref(&item)))?;
        Ok(Ranked { key, order, item })
    }

    fn precedes(&self, other: &Ranked, reverse: bool) -> Result<bool> {
        if compare::same_or_equal(&self.key, &other.key)? {
            Ok(self.order < other.order)
        } else if reverse {
            less(&other.key, &self.key)
        } else {
            less(&self.key, &other.key)
        }
    }
}

/// The first `n` items of the sorted order, found with a heap whose root is the worst one kept.
fn leading(n: i64, iterable: &Value, key: Option<&Value>, reverse: bool) -> Result<Items> {
    let Ok(n @ 1..) = usize::try_from(n) else { return Ok(Items::default()) };
    let is_worse = |a: &Ranked, b: &Ranked| b.precedes(a, reverse);
    let (mut kept, mut order) = (Vec::<Ranked>::new(), 0);
    iter::for_each(iterable, |item| {
        order += 1;
        let next = Ranked::new(item, key, order)?;
        if kept.len() < n {
            kept.push(next);
            return if kept.len() == n { repair(&mut kept, Disorder::All, is_worse) } else { Ok(()) };
        }
        if if reverse { less(&kept[0].key, &next.key) } else { less(&next.key, &kept[0].key) }? {
            kept[0] = next;
            repair(&mut kept, Disorder::First, is_worse)?;
        }
        Ok(())
    })?;
    kept.sort_unstable_by_key(|ranked| ranked.order);
    let (keys, items): (Vec<Value>, Vec<Value>) = kept.into_iter().map(|ranked| (ranked.key, ranked.item)).unzip();
    Ok(sorting::sorted_order(&keys, None, reverse)?.into_iter().map(|at| items[at as usize].clone()).collect())
}

fn nlargest(n: i64, iterable: &Value, OrNone(key): OrNone<&Value>) -> Result<Items> {
    leading(n, iterable, key, true)
}

fn nsmallest(n: i64, iterable: &Value, OrNone(key): OrNone<&Value>) -> Result<Items> {
    leading(n, iterable, key, false)
}

fn merge(Rest(iterables): Rest, OrNone(key): OrNone<Value>, reverse: Option<bool>) -> Result<Value> {
    let inputs = iterables.iter().map(Cursor::new).collect::<Result<_>>()?;
    Ok(Merge { inputs, key, reverse: reverse == Some(true), heads: SharedRefCell::new(None) }.into_value())
}

#[derive(Trace)]
struct Merge {
    inputs: Vec<Cursor>,
    key: Option<Value>,
    reverse: bool,
    /// A heap of one item from each input, whose root has been given out; `None` before the first.
    heads: SharedRefCell<Option<Vec<Ranked>>>,
}

impl Merge {
    fn read(&self, input: usize) -> Result<Option<Ranked>> {
        self.inputs[input].next()?.map(|item| Ranked::new(item, self.key.as_ref(), input)).transpose()
    }
}

impl Adapter for Merge {
    const NAME: &'static str = "generator";

    fn advance(&self) -> Result<Option<Value>> {
        // A failure leaves no heads, which ends the iterator as it does a generator.
        let (mut heads, disorder) = match self.heads.replace(Some(Vec::new())) {
            None => {
                let firsts = (0..self.inputs.len()).filter_map(|input| self.read(input).transpose());
                (firsts.collect::<Result<_>>()?, Disorder::All)
            }
            Some(mut heads) => {
                let Some(given) = heads.first() else { return Ok(None) };
                heads.extend(self.read(given.order)?);
                heads.swap_remove(0);
                (heads, Disorder::First)
            }
        };
        repair(&mut heads, disorder, |a: &Ranked, b| a.precedes(b, self.reverse))?;
        let item = heads.first().map(|head| head.item.clone());
        self.heads.replace(Some(heads));
        Ok(item)
    }
}
