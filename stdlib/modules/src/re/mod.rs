//! `re`: Python's regular expressions, translated for the `regex-automata` and `fancy-regex` engines.

mod alphabets;
mod classes;
mod direct;
mod engine;
mod flags;
mod matches;
mod parse;
mod pattern;
mod scanner;
mod search;
mod stand_ins;
mod subject;
mod syntax;
mod template;
mod translate;

use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::delegation;
use catnipc_runtime::core::error::{EXCEPTION, ExceptionClass};
use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::heap;
use catnipc_runtime::core::sync::cell::{PerThread, SharedRefCell};
use catnipc_runtime::core::sync::release_after_work;
use catnipc_runtime::protocol::{compare, foreign, hash, text};
use catnipc_runtime::{Error, Result, Str, TextBuf, Value, builtins, library_module, members, program_local};
use foldhash::HashMap;

use self::matches::Match;
use self::pattern::Pattern;

library_module! {
    re,
    functions: builtins![
        compile(; pattern, flags) [pure],
        search(; pattern, string, flags) [interruptible],
        match_start as "match"(; pattern, string, flags) [interruptible],
        fullmatch(; pattern, string, flags) [interruptible],
        findall(; pattern, string, flags) [interruptible, flow(Flow::Matched(Type::LIST))],
        finditer(; pattern, string, flags) [pure],
        split(; pattern, string, maxsplit, flags) [interruptible],
        sub(; pattern, repl, string, count, flags) [calls(repl), interruptible, flow(Flow::Matched(Type::STR))],
        subn(; pattern, repl, string, count, flags) [calls(repl), interruptible],
        escape(; pattern) [pure],
        purge() [program_state],
    ],
    values: members![
        "error": class ERROR,
        "PatternError": class ERROR,
        "Pattern": type PATTERN,
        "Match": type MATCH,
        "NOFLAG": value 0,
        "IGNORECASE": value flags::IGNORECASE,
        "I": value flags::IGNORECASE,
        "LOCALE": value flags::LOCALE,
        "L": value flags::LOCALE,
        "MULTILINE": value flags::MULTILINE,
        "M": value flags::MULTILINE,
        "DOTALL": value flags::DOTALL,
        "S": value flags::DOTALL,
        "UNICODE": value flags::UNICODE,
        "U": value flags::UNICODE,
        "VERBOSE": value flags::VERBOSE,
        "X": value flags::VERBOSE,
        "ASCII": value flags::ASCII,
        "A": value flags::ASCII,
    ],
    methods: &[("Pattern", pattern::METHODS), ("Match", matches::METHODS)],
}

static ERROR: ExceptionClass = ExceptionClass { name: "PatternError", parent: Some(&EXCEPTION) };

static PATTERN: TypeObject = TypeObject::new(
    "re.Pattern",
    constructor!("Pattern" = |_| Err(Error::type_error("cannot create 're.Pattern' instances")), [pure]),
    |value| value.downcast::<Pattern>().is_some(),
)
.with_methods(pattern::METHODS);

static MATCH: TypeObject = TypeObject::new(
    "re.Match",
    constructor!("Match" = |_| Err(Error::type_error("cannot create 're.Match' instances")), [pure]),
    |value| value.downcast::<Match>().is_some(),
)
.with_methods(matches::METHODS);

const CACHED_PATTERNS: usize = 512;

/// Sources and their patterns, by the hash of the source and the flags.
type Cache = HashMap<(i64, i64), (Value, Value)>;

thread_local! {
    /// What an ND worker has compiled, since adding that to [`CACHE`] would make it wait for the others.
    static OF_WORKER: PerThread<Option<Cache>> = const { PerThread::new(None) };
}

program_local! {
    static CACHE: SharedRefCell<Cache> = {
        release_at_exit(purge);
        SharedRefCell::default()
    };
}

fn purge() {
    CACHE.take();
}

/// Lends the cache that this thread can change without waiting.
fn with_own_cache<T>(work: impl FnOnce(&mut Cache) -> T) -> T {
    if !CACHE.is_shared() {
        return CACHE.with_borrow_mut(work);
    }
    let mut cache = OF_WORKER.take().unwrap_or_else(|| {
        release_after_work(|| OF_WORKER.set(None));
        Cache::default()
    });
    let result = work(&mut cache);
    OF_WORKER.set(Some(cache));
    result
}

fn compile(source: &Value, flags: Option<i64>) -> Result<Value> {
    let (source, flags) = (foreign::plain_text(source), flags.unwrap_or_default());
    delegation::decline_foreign(source)?;
    if source.downcast::<Pattern>().is_some() {
        let refuse = || Error::value("cannot process flags argument with a compiled pattern");
        return (flags == 0).then(|| source.clone()).ok_or_else(refuse);
    }
    let key = (hash::hash(source)?, flags);
    let cached = CACHE.with_borrow(|cache| cache.get(&key).cloned());
    if let Some((known, pattern)) = cached.or_else(|| with_own_cache(|cache| cache.get(&key).cloned()))
        && compare::same_or_equal(&known, source)?
    {
        return Ok(pattern);
    }
    let pattern = Value::object(Pattern::new(source, flags)?);
    with_own_cache(|cache| {
        if cache.len() == CACHED_PATTERNS {
            cache.clear();
        }
        cache.insert(key, (source.clone(), pattern.clone()))
    });
    Ok(pattern)
}

/// Functions that compile their first argument, and call its method on a whole string.
macro_rules! searches {
    ($($name:ident),*) => {$(
        fn $name(source: &Value, string: &Value, flags: Option<i64>) -> Result<Value> {
            pattern::$name(&compile(source, flags)?, string, None, None)
        }
    )*};
}

searches!(search, match_start, fullmatch, findall, finditer);

fn split(source: &Value, string: &Value, most: Option<i64>, flags: Option<i64>) -> Result<Value> {
    pattern::split(&compile(source, flags)?, string, most).map(Value::from)
}

fn sub(source: &Value, new: &Value, string: &Value, most: Option<i64>, flags: Option<i64>) -> Result<Value> {
    pattern::sub(&compile(source, flags)?, new, string, most)
}

fn subn(source: &Value, new: &Value, string: &Value, most: Option<i64>, flags: Option<i64>) -> Result<Value> {
    pattern::subn(&compile(source, flags)?, new, string, most)
}

fn escape(literal: &Value) -> Result<Value> {
    let refuse =
        || Error::type_error(format!("decoding to str: need a bytes-like object, {} found", text::type_name(literal)));
    let ((string, is_bytes), mut escaped) = (subject::as_string(literal).ok_or_else(refuse)?, TextBuf::new());
    for character in string.as_text().unwrap_or_default().code_points() {
        heap::reserve(&mut escaped, 1 + character.len_utf8())?;
        escaped.extend("()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(character.classified()).then_some('\\'));
        escaped.push(character);
    }
    Str::check_room(escaped.len()).map(|()| subject::restored(&escaped, is_bytes))
}

/// Python cuts a long `repr` short within that of a pattern or a match, even losing its closing quote.
fn truncated_repr(shown: &str, characters: usize) -> &str {
    shown.char_indices().nth(characters).map_or(shown, |(end, _)| &shown[..end])
}
