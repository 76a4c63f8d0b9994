//! The iterators that select, join or transform the items of others, one at a time.

use std::slice;

use catnipc_abi::operator::BinaryOp;
use catnipc_builtins::iterators::Adapter;
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::sync::cell::Cell;
use catnipc_runtime::protocol::call::{self, Arguments};
use catnipc_runtime::protocol::iter::{self, Cursor};
use catnipc_runtime::protocol::{arith, compare, text};
use catnipc_runtime::types::number::Integer;
use catnipc_runtime::{Error, OrNone, Rest, Result, Trace, Tuple, Value, builtins};

use super::Kept;

/// Declares an iterator over the `items` of one iterable, with the values that it holds for life,
/// its other state, and its step.
macro_rules! stream {
    ($kind:ident = $name:literal ($($held:ident),*; $($field:ident: $state:ty),*) |$this:ident| $step:block) => {
        #[derive(Trace)]
        struct $kind {
            items: Cursor,
            $($held: Value,)*
            $($field: $state,)*
        }

        impl Adapter for $kind {
            const NAME: &'static str = concat!("itertools.", $name);

            fn advance(&self) -> Result<Option<Value>> {
                let $this = self;
                $step
            }
        }
    };
}

fn passes(predicate: &Value, item: &Value) -> Result<bool> {
    call::callback(predicate, slice::from_ref(item)).and_then(|answer| compare::truth(&answer))
}

/// The next of `items` that is wanted.
fn next_where(items: &Cursor, is_wanted: impl Fn(&Value) -> Result<bool>) -> Result<Option<Value>> {
    while let Some(item) = items.next()? {
        if is_wanted(&item)? {
            return Ok(Some(item));
        }
    }
    Ok(None)
}

pub(super) static CHAIN: TypeObject =
    TypeObject::new("itertools.chain", constructor!(chain(iterables)[pure, flow(Flow::Chained)]), |value| {
        text::type_name(value) == Chain::NAME
    })
    .with_statics(builtins![from_iterable(iterables)[pure]]);

fn chain(Rest(iterables): Rest) -> Result<Value> {
    from_iterable(&Tuple::from_slice(iterables))
}

fn from_iterable(iterables: &Value) -> Result<Value> {
    Ok(Chain { items: Cursor::new(iterables)?, current: Kept::default() }.into_value())
}

stream!(Chain = "chain" (; current: Kept) |this| {
    loop {
        if let Some(item) = this.current.get().map_or(Ok(None), |current| iter::next(&current))? {
            return Ok(Some(item));
        }
        this.current.replace(None);
        let Some(iterable) = this.items.next()? else { return Ok(None) };
        this.current.replace(Some(iter::iterator(&iterable)?));
    }
});

pub(super) fn accumulate(iterable: &Value, function: Option<Value>, OrNone(initial): OrNone<Value>) -> Result<Value> {
    let (items, function) = (Cursor::new(iterable)?, function.unwrap_or_default());
    Ok(Accumulate { items, function, initial: Kept(initial.into()), total: Kept::default() }.into_value())
}

stream!(Accumulate = "accumulate" (function; initial: Kept, total: Kept) |this| {
    let Some(item) = this.initial.replace(None).map(Ok).or_else(|| this.items.next().transpose()) else {
        return Ok(None);
    };
    let total = match this.total.get() {
        None => item?,
        Some(total) if this.function.is_none() => arith::binary(BinaryOp::Add, &total, &item?)?,
        Some(total) => call::callback(&this.function, &[total, item?])?,
    };
    this.total.replace(Some(total.clone()));
    Ok(Some(total))
});

pub(super) fn compress(data: &Value, selectors: &Value) -> Result<Value> {
    Ok(Compress { items: Cursor::new(data)?, selectors: iter::iterator(selectors)? }.into_value())
}

stream!(Compress = "compress" (selectors;) |this| {
    while let Some(item) = this.items.next()?
        && let Some(selector) = iter::next(&this.selectors)?
    {
        if compare::truth(&selector)? {
            return Ok(Some(item));
        }
    }
    Ok(None)
});

pub(super) fn dropwhile(predicate: Value, iterable: &Value) -> Result<Value> {
    Ok(DropWhile { items: Cursor::new(iterable)?, predicate, has_started: Cell::new(false) }.into_value())
}

stream!(DropWhile = "dropwhile" (predicate; has_started: Cell<bool>) |this| {
    let item = next_where(&this.items, |item| Ok(this.has_started.get() || !passes(&this.predicate, item)?))?;
    this.has_started.set(true);
    Ok(item)
});

pub(super) fn takewhile(predicate: Value, iterable: &Value) -> Result<Value> {
    Ok(TakeWhile { items: Cursor::new(iterable)?, predicate, has_ended: Cell::new(false) }.into_value())
}

stream!(TakeWhile = "takewhile" (predicate; has_ended: Cell<bool>) |this| {
    if !this.has_ended.get()
        && let Some(item) = this.items.next()?
        && passes(&this.predicate, &item)?
    {
        return Ok(Some(item));
    }
    this.has_ended.set(true);
    Ok(None)
});

pub(super) fn filterfalse(predicate: Value, iterable: &Value) -> Result<Value> {
    Ok(FilterFalse { items: Cursor::new(iterable)?, predicate }.into_value())
}

stream!(FilterFalse = "filterfalse" (predicate;) |this| {
    next_where(&this.items, |item| {
        Ok(!if this.predicate.is_none() { compare::truth(item)? } else { passes(&this.predicate, item)? })
    })
});

pub(super) fn starmap(function: Value, iterable: &Value) -> Result<Value> {
    Ok(StarMap { items: Cursor::new(iterable)?, function }.into_value())
}

stream!(StarMap = "starmap" (function;) |this| {
    let apply = |row: Value| match row.as_tuple() {
        Some(arguments) => call::callback(&this.function, arguments),
        None => call::callback(&this.function, &iter::collect(&row)?),
    };
    this.items.next()?.map(apply).transpose()
});

pub(super) fn pairwise(iterable: &Value) -> Result<Value> {
    Ok(Pairwise { items: Cursor::new(iterable)?, previous: Kept::default() }.into_value())
}

stream!(Pairwise = "pairwise" (; previous: Kept) |this| {
    while let Some(item) = this.items.next()? {
        if let Some(previous) = this.previous.replace(Some(item.clone())) {
            return Ok(Some(Tuple::of([previous, item])));
        }
    }
    Ok(None)
});

pub(super) fn batched(iterable: &Value, n: i64, strict: Option<bool>) -> Result<Value> {
    let Ok(size @ 1..) = usize::try_from(n) else { return Err(Error::value("n must be at least one")) };
    Ok(Batched { items: Cursor::new(iterable)?, size, strict: strict == Some(true) }.into_value())
}

stream!(Batched = "batched" (; size: usize, strict: bool) |this| {
    let batch: Arguments = (0..this.size).map_while(|_| this.items.next().transpose()).collect::<Result<_>>()?;
    if this.strict && (1..this.size).contains(&batch.len()) {
        return Err(Error::value("batched(): incomplete batch"));
    }
    Ok((!batch.is_empty()).then(|| Tuple::from_slice(&batch)))
});

pub(super) fn islice(iterable: &Value, Rest(bounds): Rest) -> Result<Value> {
    let none = Value::NONE;
    let (start, stop, step) = match bounds {
        [] => return Err(Error::type_error("islice expected at least 2 arguments, got 1")),
        [stop] => (&none, stop, &none),
        [start, stop] => (start, stop, &none),
        [start, stop, step] => (start, stop, step),
        _ => return Err(Error::type_error(format!("islice expected at most 4 arguments, got {}", bounds.len() + 1))),
    };
    let read = |bound: &Value, default: i64, least: i64, subject: &str| {
        let n = if bound.is_none() { Some(default) } else { Integer::expected(bound).ok().map(Integer::saturated) };
        n.filter(|&n| n >= least).ok_or_else(|| {
            Error::value(match least {
                0 => format!("{subject} for islice() must be None or an integer: 0 <= x <= sys.maxsize."),
                _ => format!("{subject} for islice() must be a positive integer or None."),
            })
        })
    };
    let stop = read(stop, i64::MAX, 0, "Stop argument")?;
    let (wanted, step) = (read(start, 0, 0, "Indices")?.into(), read(step, 1, 1, "Step")?);
    Ok(Slice { items: Cursor::new(iterable)?, taken: Cell::new(0), wanted, stop, step }.into_value())
}

stream!(Slice = "islice" (; taken: Cell<i64>, wanted: Cell<i64>, stop: i64, step: i64) |this| {
    while this.taken.get() < this.wanted.get().max(this.stop) {
        let Some(item) = this.items.next()? else { break };
        let position = this.taken.replace(this.taken.get() + 1);
        if position == this.wanted.get() {
            this.wanted.set(position.saturating_add(this.step).min(this.stop));
            return Ok(Some(item));
        }
    }
    Ok(None)
});

#[derive(Trace)]
struct ZipLongest {
    /// Each with whether it has ended.
    columns: Vec<(Cursor, Cell<bool>)>,
    filler: Value,
}

pub(super) fn zip_longest(Rest(iterables): Rest, filler: Option<Value>) -> Result<Value> {
    let columns = iterables.iter().map(|iterable| Ok((Cursor::new(iterable)?, Cell::new(false))));
    Ok(ZipLongest { columns: columns.collect::<Result<_>>()?, filler: filler.unwrap_or_default() }.into_value())
}

impl Adapter for ZipLongest {
    const NAME: &'static str = "itertools.zip_longest";

    fn advance(&self) -> Result<Option<Value>> {
        let mut row = Arguments::new();
        for (column, has_ended) in &self.columns {
            let item = if has_ended.get() { None } else { column.next()? };
            has_ended.set(item.is_none());
            row.push(item.unwrap_or_else(|| self.filler.clone()));
        }
        Ok(self.columns.iter().any(|(_, has_ended)| !has_ended.get()).then(|| Tuple::from_slice(&row)))
    }
}
