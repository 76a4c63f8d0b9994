//! The decorators `pure`, `jit` and `cached`, and `_cache`, which controls the last.

use std::sync::Arc;

use catnipc_runtime::core::context::check_stack;
use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::core::sync::cell::{Cell, SharedRefCell};
use catnipc_runtime::protocol::call::{self, Arguments};
use catnipc_runtime::protocol::memo::{Key, Table};
use catnipc_runtime::protocol::{compare, text};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::structs;
use catnipc_runtime::{
    Args, Builtin, Error, Keywords, Member, Name, Object, OrNone, Result, Text, TextBuf, Trace, Value, builtins,
    members, program_local,
};

pub(super) static FUNCTIONS: &[Builtin] = builtins![
    pure(; func) [flow(Flow::First), intrinsic(Intrinsic::Marker)],
    jit(; func) [flow(Flow::First), intrinsic(Intrinsic::Marker)],
    cached(; func, name, key_func, validator) [program_state],
];

pub(super) static VALUES: &[Member] = members![
    "_cache": value Value::object(CacheControl),
];

fn pure(function: Value) -> Value {
    function
}

fn jit(function: Value) -> Result<Value> {
    match function.as_closure() {
        Some(_) => Ok(function),
        None => Err(Error::type_error(format!("jit() expects a Catnip function, got {}", text::type_name(&function)))),
    }
}

/// The results of one function.
#[derive(Trace)]
struct Cache {
    name: TextBuf,
    table: Table,
}

program_local! {
    /// A cache outlives its function, so that `_cache` does not show when that is freed.
    static CACHES: SharedRefCell<Vec<Arc<Cache>>> = SharedRefCell::new(Vec::new());
    static IS_ENABLED: Cell<bool> = Cell::new(true);
    static HITS: Cell<u64> = Cell::new(0);
    static MISSES: Cell<u64> = Cell::new(0);
}

fn cached(function: Value, name: OrNone<&Value>, key_func: OrNone<Value>, validator: OrNone<Value>) -> Result<Value> {
    let name = name.0.map_or_else(|| Ok("anonymous".into()), text::str)?;
    let cache = Arc::new(Cache { name, table: Table::default() });
    CACHES.with(|caches| {
        if caches.borrow().is_empty() {
            release_at_exit(release_caches);
        }
        caches.borrow_mut().push(cache.clone());
    });
    Ok(Value::object(Cached { function, key_func: key_func.0, validator: validator.0, cache }))
}

/// A table may hold its own function, and the cycle collector does not look into it.
fn release_caches() {
    CACHES.with(|caches| caches.take()).iter().for_each(|cache| _ = cache.table.clear());
}

#[derive(Trace)]
struct Cached {
    function: Value,
    key_func: Option<Value>,
    validator: Option<Value>,
    cache: Arc<Cache>,
}

/// [`call::callback`], with `first` before the arguments, and with keywords.
fn call_back(function: &Value, first: Option<&Value>, Args { positional, keywords }: Args) -> Result<Value> {
    let positional: Arguments = first.into_iter().chain(positional).map(structs::private_copy).collect();
    let values: Arguments = keywords.values.iter().map(structs::private_copy).collect();
    call::call(function, Args { positional: &positional, keywords: Keywords { values: &values, ..keywords } })
}

impl Cached {
    fn key(&self, args: Args) -> Result<Option<Key>> {
        Ok(match &self.key_func {
            _ if !IS_ENABLED.get() => None,
            Some(key_func) => Key::of_arguments(Args::new(&[call_back(key_func, None, args)?])),
            None => Key::of_arguments(args),
        })
    }

    fn is_valid(&self, result: &Value, args: Args) -> Result<bool> {
        let Some(validator) = &self.validator else { return Ok(true) };
        call_back(validator, Some(result), args).and_then(|verdict| compare::truth(&verdict))
    }

    fn recall_or_compute(&self, args: Args) -> Result<Value> {
        check_stack()?;
        let Some(key) = self.key(args)? else { return call_back(&self.function, None, args) };
        match self.cache.table.get(&key) {
            Some(result) => {
                HITS.set(HITS.get() + 1);
                if self.is_valid(&result, args)? {
                    return Ok(result);
                }
            }
            None => MISSES.set(MISSES.get() + 1),
        }
        call_back(&self.function, None, args).inspect(|result| self.cache.table.insert(key, result.clone()))
    }
}

impl Object for Cached {
    fn type_name(&self) -> &str {
        "CachedWrapper"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<cached ".into(), &*self.cache.name, ">".into()]);
        Ok(())
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        Some(self.recall_or_compute(args))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        (name.text() == "__wrapped__").then(|| Ok(self.function.clone()))
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        to.put(&self.function).put(&self.cache.name).put(&self.key_func).put(&self.validator);
        Some(|from| {
            cached(from.take(), OrNone(Some(&from.take::<String>().into())), OrNone(from.take()), OrNone(from.take()))
        })
    }
}

/// `_cache`.
#[derive(Trace)]
struct CacheControl;

pub(crate) static CONTROL_METHODS: &[Builtin] = builtins![
    invalidate(this; name) [program_state],
    enable(this) [program_state],
    disable(this) [program_state],
    stats(this) [program_state],
];

impl Object for CacheControl {
    fn type_name(&self) -> &str {
        "_CacheManager"
    }

    fn methods(&self) -> &'static [Builtin] {
        CONTROL_METHODS
    }
}

fn caches() -> Vec<Arc<Cache>> {
    CACHES.with(|caches| caches.borrow().clone())
}

/// Empties the tables of that name; with no name, all of them, and the counters too.
fn invalidate(_: &CacheControl, OrNone(name): OrNone<&Text>) -> usize {
    if name.is_none() {
        HITS.set(0);
        MISSES.set(0);
    }
    caches().iter().filter(|cache| name.is_none_or(|name| *name == *cache.name)).map(|cache| cache.table.clear()).sum()
}

fn enable(_: &CacheControl) {
    IS_ENABLED.set(true);
}

fn disable(_: &CacheControl) {
    IS_ENABLED.set(false);
}

fn stats(_: &CacheControl) -> Result<Value> {
    let (hits, misses) = (HITS.get(), MISSES.get());
    let size: usize = caches().iter().map(|cache| cache.table.entry_count()).sum();
    let rate = hits as f64 / (hits + misses).max(1) as f64 * 100.0;
    let entries: [(&str, Value); 7] = [
        ("backend", "memory".into()),
        ("size", size.into()),
        ("max_size", Value::NONE),
        ("hits", hits.into()),
        ("misses", misses.into()),
        ("hit_rate", format!("{rate:.1}%").into()),
        ("enabled", IS_ENABLED.get().into()),
    ];
    Dict::from_pairs(entries.map(|(key, value)| (key.into(), value))).map(Value::object)
}
