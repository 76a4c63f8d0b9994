//! The ND operators: recursion through `again`, and broadcasts whose items are independent.

mod batches;
mod common_results;
pub(crate) mod memo;
mod pace;
mod process;
mod threads;

use std::slice;
use std::sync::Arc;

use catnipc_abi::ids::ModuleId;
use catnipc_abi::metadata::RunSettings;

use self::common_results::CommonResults;
use crate::core::interrupt;
use crate::core::program::program;
use crate::core::serialize::{Rebuild, Serializer};
use crate::core::sync::cell::Cell;
use crate::parallel::broadcast;
use crate::protocol::memo::{Key, Table};
use crate::protocol::{call, iter};
use crate::{Args, Error, Items, Object, Result, TextBuf, Trace, Tuple, Value, serialize_fields};

/// How many calls of `again` may be nested in one recursion.
pub const MAX_DEPTH: u32 = 300;
pub const TOO_DEEP: &str = "maximum ND recursion depth exceeded";

/// What an ND broadcast does to each top-level item.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The module whose settings apply.
    module: ModuleId,
    function: &'a Value,
    /// Whether the item is the seed of a recursion. If not, the function is mapped over its leaves.
    recurses: bool,
    common: Option<&'a Arc<CommonResults>>,
}

impl Job<'_> {
    fn settings(self) -> &'static RunSettings {
        settings(self.module)
    }

    fn run(self, item: &Value) -> Result<Value> {
        interrupt::poll()?;
        if self.recurses {
            start(self.module, item, self.function, self.common)
        } else {
            broadcast::map_leaves(item, &mut |leaf| call::callback(self.function, slice::from_ref(leaf)))
        }
    }
}

/// Runs a job on each item. It returns the results in order, or the exception of the lowest item that raised.
type Pool = fn(Job, &[Value]) -> Result<Vec<Value>>;

/// Where the items of a broadcast run. Each mode has its own operations, so a program links only the pools it uses.
pub type Mode = fn(Job, &Value) -> Result<Value>;

pub fn in_order(job: Job, target: &Value) -> Result<Value> {
    broadcast::map_items(target, &mut |item| job.run(item))
}

pub fn in_threads(job: Job, target: &Value) -> Result<Value> {
    schedule(threads::run, job, target)
}

pub fn in_processes(job: Job, target: &Value) -> Result<Value> {
    schedule(process::run, job, target)
}

/// Hands the top-level items of `target` to a pool, and returns its results in a container like `target`.
fn schedule(pool: Pool, job: Job, target: &Value) -> Result<Value> {
    let common = (job.recurses && job.settings().nd_memoize).then(Arc::default);
    let job = Job { common: common.as_ref(), ..job };
    if broadcast::is_leaf(target) {
        return pool(job, slice::from_ref(target)).map(|mut results| results.remove(0));
    }
    let items = iter::collect(target)?;
    let results = if items.is_empty() { items } else { pool(job, &items)? };
    Ok(if target.as_tuple().is_some() { Tuple::from_vec(results) } else { Items::from_iter(results).into() })
}

fn settings(module: ModuleId) -> &'static RunSettings {
    &program().metadata.modules[module].settings
}

/// `~>(target, function)` and `target.[~> function]`.
#[inline]
pub fn map(mode: Mode) -> impl Fn(ModuleId, &Value, &Value) -> Result<Value> {
    move |module, target, function| {
        require_parameters(function, 1, "~> expects a function with 1 parameters")?;
        mode(Job { module, function, recurses: false, common: None }, target)
    }
}

/// `target.[~~ function]`.
#[inline]
pub fn recurse_each(mode: Mode) -> impl Fn(ModuleId, &Value, &Value) -> Result<Value> {
    move |module, target, function| {
        mode(Job { module, function: checked_step(function)?, recurses: true, common: None }, target)
    }
}

/// `~~(seed, function)`.
pub fn recurse(module: ModuleId, seed: &Value, function: &Value) -> Result<Value> {
    start(module, seed, checked_step(function)?, None)
}

/// One recursion of a function of two parameters.
fn start(module: ModuleId, seed: &Value, function: &Value, common: Option<&Arc<CommonResults>>) -> Result<Value> {
    let memo = settings(module).nd_memoize.then(Table::default);
    let again = Value::object(Again { function: function.clone(), depth: Cell::new(0), memo, common: common.cloned() });
    call::callback(function, &[seed.clone(), again])
}

/// `~~(function)`.
pub fn function(module: ModuleId, function: &Value) -> Result<Value> {
    Ok(Value::object(Recursion { module, function: step_of(function).clone() }))
}

/// The function of two parameters that `function` is, or that `~~` made it from.
fn step_of(function: &Value) -> &Value {
    function.downcast::<Recursion>().map_or(function, |made| &made.function)
}

fn checked_step(function: &Value) -> Result<&Value> {
    let step = step_of(function);
    require_parameters(step, 2, "~~ expects a function with 2 parameters (value, recur)").map(|()| step)
}

/// Unlike a call, an ND operator refuses a lambda with another number of parameters.
fn require_parameters(function: &Value, count: usize, expectation: &str) -> Result<()> {
    match function.as_closure().map(|closure| closure.info().params.len()) {
        Some(found) if found != count => Err(Error::type_error(format!("{expectation}, got {found}"))),
        _ => Ok(()),
    }
}

fn only_argument<'a>(callee: &str, args: Args<'a>) -> Result<&'a Value> {
    match args.positional {
        [only] if args.keywords.is_empty() => Ok(only),
        given => {
            Err(Error::type_error(format!("{callee} takes exactly one positional argument ({} given)", given.len())))
        }
    }
}

/// What `~~(function)` gives.
#[derive(Trace)]
struct Recursion {
    #[trace(skip)]
    module: ModuleId,
    function: Value,
}

impl Object for Recursion {
    fn type_name(&self) -> &str {
        "NDDeclaration"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.push_str("NDDeclaration(~~)");
        Ok(())
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        Some(
            only_argument("a function made by ~~", args)
                .and_then(|seed| start(self.module, seed, &self.function, None)),
        )
    }

    serialize_fields!(module, function);
}

/// The second argument of the function of one recursion.
#[derive(Trace)]
struct Again {
    function: Value,
    depth: Cell<u32>,
    memo: Option<Table>,
    #[trace(skip)]
    common: Option<Arc<CommonResults>>,
}

impl Again {
    fn step(&self, this: &Value, value: &Value) -> Result<Value> {
        interrupt::poll()?;
        let depth = self.depth.get();
        if depth == MAX_DEPTH {
            return Err(Error::recursion(TOO_DEEP));
        }
        self.depth.set(depth + 1);
        let result = call::callback(&self.function, &[value.clone(), this.clone()]);
        self.depth.set(depth);
        result
    }

    fn remember_or_step(&self, this: &Value, value: &Value) -> Result<Value> {
        let Some((memo, key)) = self.memo.as_ref().and_then(|memo| Some((memo, Key::of_hashable(value)?))) else {
            return self.step(this, value);
        };
        if let Some(known) = memo.get(&key) {
            return Ok(known);
        }
        let result = match self.common.as_ref().and_then(|common| common.get(&key)) {
            Some(known) => known,
            None => {
                self.step(this, value).inspect(|result| self.common.iter().for_each(|all| all.offer(&key, result)))?
            }
        };
        memo.insert(key, result.clone());
        Ok(result)
    }
}

impl Object for Again {
    fn type_name(&self) -> &str {
        "NDRecur"
    }

    fn clear(&self) {
        self.memo.iter().for_each(|memo| _ = memo.clear());
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, this: &Value, args: Args) -> Option<Result<Value>> {
        Some(only_argument("the recursion of ~~", args).and_then(|value| self.remember_or_step(this, value)))
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        to.put(&self.function).put(&self.depth).put(&self.memo.is_some());
        Some(|from| {
            let (function, depth, memoizes) = (from.take(), from.take(), from.take::<bool>());
            Ok(Value::object(Again { function, depth, memo: memoizes.then(Table::default), common: None }))
        })
    }
}
