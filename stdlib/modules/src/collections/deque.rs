//! `deque`: a sequence that grows and shrinks cheaply at both ends.

use std::collections::VecDeque;

use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_builtins::container_methods;
use catnipc_builtins::iterators::Adapter;
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::heap;
use catnipc_runtime::core::serialize::{self, Rebuild, Serializer};
use catnipc_runtime::core::sync::cell::{Cell, SharedRefCell};
use catnipc_runtime::protocol::{arith, compare, hash, index, iter, text};
use catnipc_runtime::types::number;
use catnipc_runtime::types::slice::Span;
use catnipc_runtime::{Builtin, Error, List, Name, Object, OrNone, Result, TextBuf, Trace, Value};

pub(super) static TYPE: TypeObject = TypeObject::new(
    "collections.deque",
    constructor!(new as "deque"(; iterable, maxlen) [makes_container, flow(Flow::Items(Type::DEQUE))]),
    |value| value.downcast::<Deque>().is_some(),
)
.with_methods(METHODS);

pub(super) static METHODS: &[Builtin] = container_methods![assignable:
    append(this, item) [changes(this), flow(Flow::Adds)],
    appendleft(this, item) [changes(this), flow(Flow::Adds)],
    pop(this) [changes(this), flow(Flow::Item)],
    popleft(this) [changes(this), flow(Flow::Item), intrinsic(Intrinsic::PopLeft)],
    extend(this, iterable) [changes(this), flow(Flow::Extends)],
    extendleft(this, iterable) [changes(this), flow(Flow::Extends)],
    rotate(this, n) [changes(this)],
    reverse(this) [changes(this)],
    clear(this) [changes(this)],
    copy(this) [flow(Flow::Copy)],
    copy as "__copy__"(this) [pure],
    count(this, value) [pure],
    position as "index"(this, value, start, stop) [pure],
    insert(this, index, item) [changes(this), flow(Flow::Inserts)],
    remove(this, value) [changes(this)],
];

#[derive(Trace)]
struct Deque {
    items: SharedRefCell<VecDeque<Value>>,
    /// `usize::MAX` if it has no bound.
    limit: usize,
    /// Counts the changes of shape, which iterators refuse.
    version: Cell<u64>,
}

impl Deque {
    fn holding(items: Option<&Value>, limit: usize) -> Result<Value> {
        let deque = Deque { items: SharedRefCell::default(), limit, version: Cell::new(0) };
        items.map_or(Ok(()), |items| extend(&deque, items))?;
        Ok(Value::object(deque))
    }

    /// Changes the shape. What `edit` returns is dropped once the items are no longer borrowed.
    #[inline(always)]
    fn edit<T>(&self, edit: impl FnOnce(&mut VecDeque<Value>) -> T) -> T {
        self.version.update(|version| version + 1);
        edit(&mut self.items.borrow_mut())
    }

    fn len(&self) -> usize {
        self.items.borrow().len()
    }

    fn get(&self, at: usize) -> Option<Value> {
        self.items.borrow().get(at).cloned()
    }

    fn to_list(&self) -> Value {
        List::of((0..self.len()).filter_map(|at| self.get(at)))
    }

    fn locate(&self, key: &Value) -> Result<usize> {
        let refuse = || Error::type_error(format!("sequence index must be integer, not '{}'", text::type_name(key)));
        let index = number::Integer::of(key).ok_or_else(refuse)?.saturated();
        index::within(index, self.len()).ok_or_else(|| Error::index("deque index out of range"))
    }

    fn find(&self, value: &Value, positions: impl Iterator<Item = usize>) -> Result<Option<usize>> {
        let version = self.version.peek();
        for at in positions {
            let is_found = compare::same_or_equal(&self.get(at).unwrap_or_default(), value)?;
            self.check_unchanged(version)?;
            if is_found {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    fn require(&self, value: &Value, positions: impl Iterator<Item = usize>) -> Result<usize> {
        match self.find(value, positions)? {
            Some(at) => Ok(at),
            None => Err(Error::value(format!("{} is not in deque", text::repr(value)?))),
        }
    }

    fn check_unchanged(&self, version: u64) -> Result<()> {
        if self.version.peek() == version { Ok(()) } else { Err(Error::runtime("deque mutated during iteration")) }
    }

    /// Adds each item of `iterable`, which may be the deque itself.
    fn add_all(&self, iterable: &Value, add: impl Fn(&Deque, Value) -> Result<()>) -> Result<()> {
        if self.limit == usize::MAX {
            iter::check_fits(iterable)?;
        }
        let snapshot = iterable.downcast::<Deque>().map(Deque::to_list);
        iter::for_each(snapshot.as_ref().unwrap_or(iterable), |item| add(self, item))
    }
}

fn new(iterable: Option<&Value>, OrNone(maxlen): OrNone<i64>) -> Result<Value> {
    let limit = maxlen.map_or(Ok(usize::MAX), usize::try_from);
    Deque::holding(iterable, limit.map_err(|_| Error::value("maxlen must be non-negative"))?)
}

#[inline]
fn append(this: &Deque, item: Value) -> Result<()> {
    this.edit(|items| {
        heap::reserve(items, 1)?;
        items.push_back(item);
        Ok((items.len() > this.limit).then(|| items.pop_front()))
    })
    .map(drop)
}

#[inline]
fn appendleft(this: &Deque, item: Value) -> Result<()> {
    this.edit(|items| {
        heap::reserve(items, 1)?;
        items.push_front(item);
        Ok((items.len() > this.limit).then(|| items.pop_back()))
    })
    .map(drop)
}

fn pop(this: &Deque) -> Result<Value> {
    this.edit(VecDeque::pop_back).ok_or_else(|| Error::index("pop from an empty deque"))
}

fn popleft(this: &Deque) -> Result<Value> {
    this.edit(VecDeque::pop_front).ok_or_else(|| Error::index("pop from an empty deque"))
}

fn extend(this: &Deque, iterable: &Value) -> Result<()> {
    this.add_all(iterable, append)
}

fn extendleft(this: &Deque, iterable: &Value) -> Result<()> {
    this.add_all(iterable, appendleft)
}

fn rotate(this: &Deque, n: Option<i64>) {
    if let Some(steps) = n.unwrap_or(1).checked_rem_euclid(this.len() as i64) {
        this.edit(|items| items.rotate_right(steps as usize));
    }
}

fn reverse(this: &Deque) {
    this.edit(|items| items.make_contiguous().reverse());
}

fn clear(this: &Deque) {
    this.edit(std::mem::take);
}

fn copy(this: &Deque) -> Result<Value> {
    Deque::holding(Some(&this.to_list()), this.limit)
}

fn count(this: &Deque, value: &Value) -> Result<usize> {
    let (mut positions, mut count) = (0..this.len(), 0);
    while this.find(value, &mut positions)?.is_some() {
        count += 1;
    }
    Ok(count)
}

fn position(this: &Deque, value: &Value, start: Option<Value>, stop: Option<Value>) -> Result<usize> {
    let span = Span::new(&start.unwrap_or_default(), &stop.unwrap_or_default(), &Value::NONE, this.len())?;
    this.require(value, span.positions())
}

fn insert(this: &Deque, index: i64, item: Value) -> Result<()> {
    let len = this.len();
    if len == this.limit {
        return Err(Error::index("deque already at its maximum size"));
    }
    let at = index::within(index, len).unwrap_or(if index < 0 { 0 } else { len });
    this.edit(|items| items.insert(at, item));
    Ok(())
}

fn remove(this: &Deque, value: &Value) -> Result<()> {
    let at = this.require(value, 0..this.len())?;
    this.edit(|items| items.remove(at));
    Ok(())
}

impl Object for Deque {
    fn enqueue(&self, item: &Value) -> Option<Result<()>> {
        Some(append(self, item.clone()))
    }

    fn dequeue(&self) -> Option<Value> {
        self.items.write_barrier();
        let is_filled = self.len() > 0;
        is_filled.then(|| self.edit(VecDeque::pop_front))?
    }

    fn type_name(&self) -> &str {
        "collections.deque"
    }

    fn clear(&self) {
        self.items.take();
    }

    fn write_repr(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        let close = if self.limit == usize::MAX { ")".into() } else { format!(", maxlen={})", self.limit) };
        text::write_container(this, "[...]", out, |out| {
            text::write_items("deque(", [self.to_list()].into_iter(), &close, out)
        })
    }

    fn length(&self) -> Option<Result<usize>> {
        Some(Ok(self.len()))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Err(hash::unhashable("collections.deque")))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        self.order(CompareOp::Eq, other)
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        other.downcast::<Deque>().map(|other| compare::test(op, &self.to_list(), &other.to_list()))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        let operand = match (op, left.downcast::<Deque>(), right.downcast::<Deque>()) {
            (BinaryOp::Add, Some(_), Some(second)) => second.to_list(),
            (BinaryOp::Add, Some(_), None) if text::type_name(right) == "deque" => match iter::collect(right) {
                Ok(items) => items.into(),
                Err(error) => return Some(Err(error)),
            },
            (BinaryOp::Add, Some(_), None) => {
                let found = text::type_name(right);
                return Some(Err(Error::type_error(format!("can only concatenate deque (not \"{found}\") to deque"))));
            }
            (BinaryOp::Mul, Some(_), _) => right.clone(),
            (BinaryOp::Mul, None, _) => left.clone(),
            _ => return None,
        };
        Some(arith::binary(op, &self.to_list(), &operand).and_then(|items| Deque::holding(Some(&items), self.limit)))
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(self.locate(key).map(|at| self.items.borrow()[at].clone()))
    }

    fn set_item(&self, key: &Value, item: &Value) -> Option<Result<()>> {
        Some(self.locate(key).map(|at| std::mem::replace(&mut self.items.borrow_mut()[at], item.clone())).map(drop))
    }

    fn contains(&self, item: &Value) -> Option<Result<bool>> {
        Some(self.find(item, 0..self.len()).map(|found| found.is_some()))
    }

    fn iterate(&self, this: &Value) -> Option<Result<Value>> {
        Some(Ok(Walk { deque: this.clone(), version: self.version.peek(), position: Cell::new(0) }.into_value()))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        (name.text() == "maxlen").then(|| Ok((self.limit != usize::MAX).then_some(self.limit).into()))
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        let contents = to.put(&self.limit).contents(|this, from| {
            serialize::rebuilt::<Deque>(this).items.replace(from.rest().collect());
            Ok(())
        });
        self.items.borrow().iter().for_each(|item| _ = contents.put(item));
        Some(|from| {
            Ok(Value::object(Deque { items: SharedRefCell::default(), limit: from.take(), version: Cell::new(0) }))
        })
    }
}

#[derive(Trace)]
struct Walk {
    deque: Value,
    version: u64,
    position: Cell<usize>,
}

impl Adapter for Walk {
    const NAME: &'static str = "collections._deque_iterator";

    fn advance(&self) -> Result<Option<Value>> {
        let deque: &Deque = self.deque.downcast().expect("only a deque makes this iterator");
        deque.check_unchanged(self.version)?;
        Ok(deque.get(self.position.replace(self.position.get() + 1)))
    }
}
