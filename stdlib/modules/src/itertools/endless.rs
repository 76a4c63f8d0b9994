//! The iterators that need not end.

use catnipc_abi::operator::BinaryOp;
use catnipc_builtins::iterators::Adapter;
use catnipc_runtime::core::interrupt;
use catnipc_runtime::core::sync::cell::{Cell, SharedRefCell};
use catnipc_runtime::protocol::iter::Cursor;
use catnipc_runtime::protocol::{arith, text};
use catnipc_runtime::types::complex::Complex;
use catnipc_runtime::types::decimal;
use catnipc_runtime::types::number::Real;
use catnipc_runtime::{Error, List, Object, Result, TextBuf, Trace, Value, serialize_fields};

#[derive(Trace)]
struct Count {
    next: SharedRefCell<Value>,
    step: Value,
}

pub(super) fn count(start: Option<Value>, step: Option<Value>) -> Result<Value> {
    let (start, step) = (start.unwrap_or(0.into()), step.unwrap_or(1.into()));
    let is_number = |x: &Value| Real::of(x).is_some() || decimal::is_decimal(x) || x.downcast::<Complex>().is_some();
    if !is_number(&start) || !is_number(&step) {
        return Err(Error::type_error("a number is required"));
    }
    Ok(Value::object(Count { next: start.into(), step }))
}

impl Object for Count {
    fn type_name(&self) -> &str {
        "itertools.count"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let step = Some(self.step.clone()).filter(|step| step.as_int() != Some(1));
        text::write_items("count(", [self.next.borrow().clone()].into_iter().chain(step), ")", out)
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        interrupt::poll()?;
        let following = arith::binary(BinaryOp::Add, &self.next.borrow(), &self.step)?;
        Ok(Some(self.next.replace(following)))
    }

    serialize_fields!(next, step);
}

#[derive(Trace)]
struct Repeat {
    item: Value,
    remaining: Cell<Option<u64>>,
}

pub(super) fn repeat(item: Value, times: Option<i64>) -> Value {
    Value::object(Repeat { item, remaining: Cell::new(times.map(|times| times.max(0) as u64)) })
}

impl Object for Repeat {
    fn type_name(&self) -> &str {
        "itertools.repeat"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let arguments = [self.item.clone()].into_iter().chain(self.remaining.get().map(Value::from));
        text::write_items("repeat(", arguments, ")", out)
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        interrupt::poll()?;
        let remaining = self.remaining.get();
        self.remaining.set(remaining.map(|count| count.saturating_sub(1)));
        Ok((remaining != Some(0)).then(|| self.item.clone()))
    }

    serialize_fields!(item, remaining);
}

#[derive(Trace)]
struct Cycle {
    items: Cursor,
    /// A list of the items of the first pass.
    saved: Value,
    /// The place in `saved`, once the first pass has ended.
    position: Cell<Option<usize>>,
}

pub(super) fn cycle(iterable: &Value) -> Result<Value> {
    Ok(Cycle { items: Cursor::new(iterable)?, saved: List::new(), position: Cell::new(None) }.into_value())
}

impl Adapter for Cycle {
    const NAME: &'static str = "itertools.cycle";

    fn advance(&self) -> Result<Option<Value>> {
        let saved = self.saved.as_list().expect("it was made as a list");
        if self.position.get().is_none()
            && let Some(item) = self.items.next()?
        {
            saved.push(item.clone());
            return Ok(Some(item));
        }
        let at = self.position.get().filter(|&at| at < saved.len()).unwrap_or(0);
        self.position.set(Some(at + 1));
        Ok(saved.get(at))
    }
}
