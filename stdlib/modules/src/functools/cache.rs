//! `lru_cache` and `cache`.

use catnipc_builtins::named_tuple;
use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::core::sync::cell::Cell;
use catnipc_runtime::protocol::call::{self, Arguments};
use catnipc_runtime::protocol::text;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::number::Integer;
use catnipc_runtime::{
    Args, Builtin, Error, Name, Object, Result, Trace, Tuple, Value, builtins, serialize_data, serialize_fields,
};

use super::wrappers::wrapped_attribute;
use super::{decorator, forward};

const DEFAULT_SIZE: usize = 128;

#[derive(Clone, Copy, Trace)]
#[trace(skip)]
struct Settings {
    limit: Option<usize>,
    typed: bool,
}

serialize_data! { struct Settings { limit, typed } }

impl Object for Settings {
    fn type_name(&self) -> &str {
        "object"
    }

    serialize_fields!(self);
}

#[derive(Trace)]
struct Cached {
    function: Value,
    settings: Settings,
    /// From the least recently used on.
    results: Dict,
    /// Separates the keywords in a key: no argument can be equal to it.
    separator: Value,
    hits: Cell<u64>,
    misses: Cell<u64>,
}

fn wrap(&settings: &Settings, function: &Value) -> Result<Value> {
    if !call::is_callable(function) {
        return Err(Error::type_error("the first argument must be callable"));
    }
    let (results, hits, misses) = Default::default();
    let separator = Value::object(settings);
    Ok(Value::object(Cached { function: function.clone(), settings, results, separator, hits, misses }))
}

pub(super) fn cache(function: &Value) -> Result<Value> {
    wrap(&Settings { limit: None, typed: false }, function)
}

pub(super) fn lru_cache(maxsize: Option<&Value>, typed: Option<bool>) -> Result<Value> {
    static WRAP: &[Builtin] = builtins![wrap as "decorating_function"(settings; user_function) [pure]];
    let usual = Settings { limit: Some(DEFAULT_SIZE), typed: typed == Some(true) };
    let limit = match maxsize {
        None => usual.limit,
        Some(size) if size.is_none() => None,
        Some(size) if let Some(size) = Integer::of(size) => Some(size.saturated().max(0) as usize),
        Some(function) if call::is_callable(function) => return wrap(&usual, function),
        Some(_) => return Err(Error::type_error("Expected first argument to be an integer, a callable, or None")),
    };
    Ok(decorator(&WRAP[0], Value::object(Settings { limit, ..usual })))
}

impl Cached {
    #[inline]
    fn key(&self, Args { positional, keywords }: Args) -> Value {
        if keywords.is_empty() && !self.settings.typed {
            return match positional {
                [only] if only.as_int().is_some() || only.as_text().is_some() => only.clone(),
                _ => Tuple::from_slice(positional),
            };
        }
        let mut parts: Arguments = positional.iter().chain([&self.separator]).cloned().collect();
        parts.extend(keywords.iter().flat_map(|(name, value)| [name.0.into(), value.clone()]));
        if self.settings.typed {
            parts.extend(positional.iter().chain(keywords.values).map(text::type_of));
        }
        Tuple::from_slice(&parts)
    }

    fn answer(&self, args: Args) -> Result<Value> {
        let (key, limit) = (self.key(args), self.settings.limit);
        let known = match limit {
            None => self.results.get(&key)?,
            Some(0) => None,
            Some(_) => self.results.move_to_end(&key)?,
        };
        if let Some(result) = known {
            self.hits.update(|hits| hits + 1);
            return Ok(result);
        }
        self.misses.update(|misses| misses + 1);
        let result = forward(&self.function, args)?;
        if limit != Some(0) {
            self.results.insert(&key, result.clone())?;
        }
        if limit.is_some_and(|limit| self.results.len() > limit) {
            self.results.pop_first();
        }
        Ok(result)
    }
}

fn cache_info(this: &Cached) -> Value {
    let fields = [
        ("hits", this.hits.get().into()),
        ("misses", this.misses.get().into()),
        ("maxsize", this.settings.limit.into()),
        ("currsize", this.results.len().into()),
    ];
    named_tuple::record("CacheInfo", fields)
}

fn cache_clear(this: &Cached) {
    this.results.remove_all();
    this.hits.set(0);
    this.misses.set(0);
}

fn cache_parameters(Cached { settings, .. }: &Cached) -> Result<Dict> {
    Dict::from_pairs([("maxsize".into(), settings.limit.into()), ("typed".into(), settings.typed.into())])
}

pub(super) static METHODS: &[Builtin] =
    builtins![cache_info(this)[pure], cache_clear(this)[changes(this)], cache_parameters(this)[pure],];

impl Object for Cached {
    fn type_name(&self) -> &str {
        "functools._lru_cache_wrapper"
    }

    fn clear(&self) {
        self.results.remove_all();
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        Some(self.answer(args))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        wrapped_attribute(&self.function, name)
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        to.put(&self.function).put(&self.settings).put(&self.separator);
        Some(|from| {
            let (function, settings, separator) = (from.take(), from.take(), from.take());
            let (results, hits, misses) = Default::default();
            Ok(Value::object(Cached { function, settings, results, separator, hits, misses }))
        })
    }
}
