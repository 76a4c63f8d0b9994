//! `Counter`: a dict of counts, which are zero where it has none.

use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_builtins::iterators::Adapter;
use catnipc_builtins::methods::collections::dict::filled;
use catnipc_builtins::sorting;
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::error;
use catnipc_runtime::core::sync::cell::{Cell, SharedRefCell};
use catnipc_runtime::protocol::iter::{self, Cursor};
use catnipc_runtime::protocol::{arith, compare, text};
use catnipc_runtime::types::dict::{self, Dict};
use catnipc_runtime::types::number;
use catnipc_runtime::{
    Builtin, Items, Keywords, List, OrNone, Result, TextBuf, Trace, Tuple, Value, builtins, serialize_data,
};

use super::subtype::{Subtype, Variety, copy, union};

pub(super) static TYPE: TypeObject = TypeObject::new(
    "collections.Counter",
    constructor!(new as "Counter"(source, named) [makes_container, flow(Flow::Counter)]),
    Counter::is_instance,
)
.with_methods(METHODS);

pub(super) static METHODS: &[Builtin] = builtins![
    most_common(this; n) [flow(Flow::Pairs)],
    elements(this) [pure],
    total(this) [pure],
    update(this, source, named) [changes(this)],
    subtract(this, source, named) [changes(this)],
    duplicate as "copy"(this) [pure],
    duplicate as "__copy__"(this) [pure],
];

#[derive(Clone, Trace)]
struct Counts;

serialize_data! { struct Counts {} }

type Counter = Subtype<Counts>;

fn new(source: OrNone<&Value>, named: Keywords) -> Result<Value> {
    let counts = Dict::default();
    tally(&counts, BinaryOp::Add, source, named)?;
    Ok(Subtype::of(Counts, counts))
}

fn duplicate(this: &Counter) -> Value {
    copy(this)
}

fn update(this: &Counter, source: OrNone<&Value>, named: Keywords) -> Result<()> {
    tally(this.dict(), BinaryOp::Add, source, named)
}

fn subtract(this: &Counter, source: OrNone<&Value>, named: Keywords) -> Result<()> {
    tally(this.dict(), BinaryOp::Sub, source, named)
}

fn count_of(counts: &Dict, key: &Value) -> Result<Value> {
    Ok(counts.get(key)?.unwrap_or(0.into()))
}

/// Adds or subtracts the counts of a mapping, or one for each item of another iterable.
fn tally(counts: &Dict, op: BinaryOp, OrNone(source): OrNone<&Value>, named: Keywords) -> Result<()> {
    let adjust = |key: &Value, amount: &Value| counts.insert(key, arith::binary(op, &count_of(counts, key)?, amount)?);
    let named = (!named.is_empty()).then(|| filled(None, named).map(Value::from)).transpose()?;
    for source in source.into_iter().chain(&named) {
        if !dict::is_mapping(source) {
            let step = if op == BinaryOp::Add { 1 } else { -1 };
            iter::for_each(
                source,
                |key| if counts.add_to_count(&key, step)? { Ok(()) } else { adjust(&key, &1.into()) },
            )?;
        } else if counts.is_empty() && op == BinaryOp::Add {
            counts.update(source)?;
        } else {
            filled(Some(source), Keywords::default())?.iter().try_for_each(|(key, amount)| adjust(&key, &amount))?;
        }
    }
    Ok(())
}

/// The first `most` pairs, from the highest count down.
fn ranking(counts: &Dict, most: usize) -> Result<impl Iterator<Item = (Value, Value)>> {
    let (mut keys, amounts): (Vec<Value>, Vec<Value>) = counts.iter().unzip();
    let order = sorting::sorted_order(&amounts, None, true)?.into_iter().take(most);
    Ok(order.map(move |at| (std::mem::take(&mut keys[at as usize]), amounts[at as usize].clone())))
}

fn most_common(this: &Counter, OrNone(n): OrNone<i64>) -> Result<Items> {
    let most = n.map_or(usize::MAX, |n| n.max(0) as usize);
    Ok(ranking(this.dict(), most)?.map(|pair| Tuple::of(pair.into())).collect())
}

fn total(this: &Counter) -> Result<Value> {
    catnipc_builtins::globals::sum(&List::of(this.dict().iter().map(|(_, count)| count)), None)
}

fn elements(this: &Counter) -> Result<Value> {
    let keys = Cursor::new(&this.base)?;
    Ok(Elements { counts: this.base.clone(), keys, key: SharedRefCell::default(), remaining: Cell::new(0) }
        .into_value())
}

#[derive(Trace)]
struct Elements {
    counts: Value,
    keys: Cursor,
    key: SharedRefCell<Value>,
    remaining: Cell<i64>,
}

impl Adapter for Elements {
    const NAME: &'static str = "itertools.chain";

    fn advance(&self) -> Result<Option<Value>> {
        while self.remaining.get() <= 0 {
            let Some(key) = self.keys.next()? else { return Ok(None) };
            self.remaining.set(number::to_i64(&catnipc_runtime::protocol::index::get_item(&self.counts, &key)?)?);
            self.key.replace(key);
        }
        self.remaining.update(|remaining| remaining - 1);
        Ok(Some(self.key.borrow().clone()))
    }
}

/// Each key of either counter, with its two counts.
fn aligned(left: &Dict, right: &Dict) -> Result<Vec<[Value; 3]>> {
    let mut rows = Vec::with_capacity(left.len());
    for (key, count) in left.iter() {
        let other = count_of(right, &key)?;
        rows.push([key, count, other]);
    }
    for (key, count) in right.iter() {
        if !left.has(&key)? {
            rows.push([key, 0.into(), count]);
        }
    }
    Ok(rows)
}

fn all_counts(op: CompareOp, left: &Counter, right: &Counter) -> Result<bool> {
    aligned(left.dict(), right.dict())?.iter().try_fold(true, |all, [_, a, b]| Ok(all && compare::test(op, a, b)?))
}

/// A counter of the positive results of `op`, for which `&` is the least and `|` the greatest.
fn combine(op: BinaryOp, left: &Dict, right: &Dict) -> Result<Value> {
    let result = Dict::default();
    for [key, a, b] in aligned(left, right)? {
        let count = match op {
            BinaryOp::Add | BinaryOp::Sub => arith::binary(op, &a, &b)?,
            _ if sorting::less(&a, &b)? == (op == BinaryOp::BitAnd) => a,
            _ => b,
        };
        if compare::test(CompareOp::Gt, &count, &0.into())? {
            result.insert(&key, count)?;
        }
    }
    Ok(Subtype::of(Counts, result))
}

impl Variety for Counts {
    const NAME: &'static str = "Counter";

    fn methods() -> &'static [Builtin] {
        METHODS
    }

    fn write_contents(this: &Counter, out: &mut TextBuf) -> Result<()> {
        match ranking(this.dict(), usize::MAX) {
            _ if this.dict().is_empty() => Ok(()),
            Ok(pairs) => text::write_repr(&Dict::from_pairs(pairs)?.into(), out),
            Err(failure) if failure.is(&error::TYPE_ERROR) => text::write_repr(&this.base, out),
            Err(failure) => Err(failure),
        }
    }

    fn missing(_: &Counter, _: &Value) -> Result<Value> {
        Ok(0.into())
    }

    fn equals(left: &Counter, right: &Counter) -> Result<bool> {
        all_counts(CompareOp::Eq, left, right)
    }

    fn order(op: CompareOp, left: &Counter, right: &Counter) -> Option<Result<bool>> {
        let loose = if matches!(op, CompareOp::Lt | CompareOp::Le) { CompareOp::Le } else { CompareOp::Ge };
        Some(all_counts(loose, left, right).and_then(|holds| Ok(holds && (op == loose || !Self::equals(left, right)?))))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        let Some((first, second)) = left.downcast::<Counter>().zip(right.downcast::<Counter>()) else {
            return Some(union(op, left, right)?.map(Value::from));
        };
        matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::BitAnd | BinaryOp::BitOr)
            .then(|| combine(op, first.dict(), second.dict()))
    }

    fn unary(op: UnaryOp, this: &Counter) -> Option<Result<Value>> {
        match op {
            UnaryOp::Pos => Some(combine(BinaryOp::Add, this.dict(), &Dict::default())),
            UnaryOp::Neg => Some(combine(BinaryOp::Sub, &Dict::default(), this.dict())),
            _ => None,
        }
    }
}
