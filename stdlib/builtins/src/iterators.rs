//! The lazy iterators that `enumerate`, `zip`, `map`, `filter` and `iter` return.

use catnipc_abi::operator::BinaryOp;
use catnipc_runtime::core::context::check_stack;
use catnipc_runtime::core::error::STOP_ITERATION;
use catnipc_runtime::core::interrupt;
use catnipc_runtime::core::sync::cell::Cell;
use catnipc_runtime::protocol::call::{self, Arguments};
use catnipc_runtime::protocol::iter::{self, Cursor};
use catnipc_runtime::protocol::{arith, compare};
use catnipc_runtime::{Error, Object, Result, Trace, Tuple, Value};

/// The next item of an iterator, or `StopIteration`.
pub fn next(iterator: &Value) -> Result<Value> {
    iter::next(iterator)?.ok_or_else(|| Error::new(&STOP_ITERATION, ""))
}

/// An iterator that draws on other values, which may be iterators nested to any depth.
pub trait Adapter: Sized + Trace + 'static {
    const NAME: &'static str;

    fn advance(&self) -> Result<Option<Value>>;

    fn into_value(self) -> Value {
        Value::object(Lazy(self))
    }

    /// Whether any `StopIteration` from [`Adapter::advance`] is its end.
    fn ends_on_stop(&self) -> bool {
        true
    }
}

#[derive(Trace)]
struct Lazy<T>(T);

impl<T: Adapter> Object for Lazy<T> {
    fn type_name(&self) -> &str {
        T::NAME
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        check_stack()?;
        interrupt::poll()?;
        ended_by_stop(self.0.advance(), self.0.ends_on_stop())
    }
}

/// As in Python, a function that raises `StopIteration` may end the iterator that called it.
fn ended_by_stop<T>(outcome: Result<Option<T>>, ends: bool) -> Result<Option<T>> {
    outcome.or_else(|error| if ends && error.is(&STOP_ITERATION) { Ok(None) } else { Err(error) })
}

/// Calls the function of `map` or `filter`. What a function of the program raises goes on, as it does from a loop.
fn call_or_end(function: &Value, arguments: &[Value]) -> Result<Option<Value>> {
    ended_by_stop(call::callback(function, arguments).map(Some), function.as_closure().is_none())
}

#[derive(Trace)]
pub(crate) struct Enumerate {
    pub items: Cursor,
    pub start: Value,
    pub taken: Cell<i64>,
}

impl Adapter for Enumerate {
    const NAME: &'static str = "enumerate";

    fn advance(&self) -> Result<Option<Value>> {
        let Some(item) = self.items.next()? else { return Ok(None) };
        let taken = self.taken.replace(self.taken.get() + 1);
        Ok(Some(Tuple::of([arith::binary(BinaryOp::Add, &self.start, &taken.into())?, item])))
    }
}

/// Several iterables that are read in step.
#[derive(Trace)]
pub(crate) struct Columns(Box<[Cursor]>);

impl Columns {
    pub fn new(iterables: &[Value]) -> Result<Columns> {
        iterables.iter().map(Cursor::new).collect::<Result<_>>().map(Columns)
    }

    /// Takes an item from each into `row`, up to the first that has none. Tells whether all had one.
    #[inline]
    fn read(&self, row: &mut Arguments) -> Result<bool> {
        for column in &self.0 {
            let Some(item) = column.next()? else { return Ok(false) };
            row.push(item);
        }
        Ok(!row.is_empty())
    }
}

#[derive(Trace)]
pub(crate) struct Zip {
    pub columns: Columns,
    pub strict: bool,
}

impl Zip {
    /// Raises unless every column ends where the one numbered `ended` has.
    fn check_lengths(&self, ended: usize) -> Result<()> {
        let uneven = |column: usize, comparison: &str| {
            let earlier = if column == 1 { "argument 1".into() } else { format!("arguments 1-{column}") };
            Err(Error::value(format!("zip() argument {} is {comparison} than {earlier}", column + 1)))
        };
        if ended > 0 {
            return uneven(ended, "shorter");
        }
        for (number, column) in self.columns.0.iter().enumerate().skip(1) {
            if column.next()?.is_some() {
                return uneven(number, "longer");
            }
        }
        Ok(())
    }
}

impl Adapter for Zip {
    const NAME: &'static str = "zip";

    fn advance(&self) -> Result<Option<Value>> {
        let mut row = Arguments::new();
        if self.columns.read(&mut row)? {
            return Ok(Some(Tuple::from_slice(&row)));
        }
        if self.strict {
            self.check_lengths(row.len())?;
        }
        Ok(None)
    }
}

#[derive(Trace)]
pub(crate) struct Map {
    pub function: Value,
    pub columns: Columns,
}

impl Adapter for Map {
    const NAME: &'static str = "map";

    fn advance(&self) -> Result<Option<Value>> {
        let mut row = Arguments::new();
        if self.columns.read(&mut row)? { call_or_end(&self.function, &row) } else { Ok(None) }
    }

    fn ends_on_stop(&self) -> bool {
        false
    }
}

#[derive(Trace)]
pub(crate) struct Filter {
    /// `None` keeps the items that are true.
    pub test: Value,
    pub items: Cursor,
}

impl Adapter for Filter {
    const NAME: &'static str = "filter";

    fn advance(&self) -> Result<Option<Value>> {
        while let Some(item) = self.items.next()? {
            let is_kept = if self.test.is_none() {
                compare::truth(&item)?
            } else {
                let Some(answer) = call_or_end(&self.test, std::slice::from_ref(&item))? else { break };
                compare::truth(&answer)?
            };
            if is_kept {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    fn ends_on_stop(&self) -> bool {
        false
    }
}

/// `iter(function, sentinel)`.
#[derive(Trace)]
pub(crate) struct Calls {
    pub function: Value,
    pub(crate) sentinel: Value,
    pub has_ended: Cell<bool>,
}

impl Adapter for Calls {
    const NAME: &'static str = "callable_iterator";

    fn advance(&self) -> Result<Option<Value>> {
        if self.has_ended.get() {
            return Ok(None);
        }
        let item =
            call::callback(&self.function, &[]).inspect_err(|error| self.has_ended.set(error.is(&STOP_ITERATION)))?;
        self.has_ended.set(compare::same_or_equal(&self.sentinel, &item)?);
        Ok((!self.has_ended.get()).then_some(item))
    }
}

/// For one of this file's iterators, how Python makes an equal one: the name of a builtin, its arguments, and a state to
/// set afterwards or `None`.
pub fn adapter_parts(iterator: &Value) -> Result<Option<Value>> {
    let rests = |columns: &Columns| Vec::from_iter(columns.0.iter().map(Cursor::rest));
    let mut state = Value::NONE;
    let (name, arguments) = if let Some(Lazy(Enumerate { items, start, taken })) = iterator.downcast() {
        ("enumerate", vec![items.rest(), arith::binary(BinaryOp::Add, start, &taken.get().into())?])
    } else if let Some(Lazy(Zip { columns, strict })) = iterator.downcast() {
        state = strict.then_some(true).into();
        ("zip", rests(columns))
    } else if let Some(Lazy(Map { function, columns })) = iterator.downcast() {
        ("map", [vec![function.clone()], rests(columns)].concat())
    } else if let Some(Lazy(Filter { test, items })) = iterator.downcast() {
        ("filter", vec![test.clone(), items.rest()])
    } else if let Some(Lazy(Calls { function, sentinel, has_ended })) = iterator.downcast() {
        ("iter", if has_ended.get() { vec![Tuple::of([])] } else { vec![function.clone(), sentinel.clone()] })
    } else {
        return Ok(None);
    };
    Ok(Some(Tuple::of([name.into(), Tuple::from_vec(arguments), state])))
}
