//! `os.environ` and `os.environb`: dicts that take only strings, or only bytes.

use std::ffi::OsString;

use catnipc_abi::operator::BinaryOp;
use catnipc_builtins::filesystem::{PathText, environment};
use catnipc_builtins::methods::collections::dict::filled;
use catnipc_builtins::methods::container::set_item;
use catnipc_runtime::protocol::{arith, compare, index, iter, text};
use catnipc_runtime::types::dict::{self, Dict};
use catnipc_runtime::{Builtin, Error, Keywords, Object, Result, Text, TextBuf, Trace, Tuple, Value, builtins};

#[derive(Trace)]
pub(super) struct Environ {
    variables: Value,
    is_bytes: bool,
}

/// The methods that change it, or that take keywords. The dict's own serve for the rest.
pub(super) static METHODS: &[Builtin] = builtins![
    get(environ; key, default) [program_state],
    pop(environ; key, default) [changes(environ), program_state],
    popitem(environ) [changes(environ), program_state],
    clear(environ) [changes(environ), program_state],
    setdefault(environ; key, value) [changes(environ), program_state],
    update(environ, other, named) [changes(environ), program_state],
    set_item as "__setitem__"(environ, key, value) [changes(environ), program_state],
];

impl Environ {
    fn new(is_bytes: bool) -> Environ {
        Environ {
            variables: if is_bytes { environment::encoded_variables() } else { environment::variables() },
            is_bytes,
        }
    }

    pub fn value() -> Value {
        Value::object(Environ::new(false))
    }

    pub fn of_bytes() -> Value {
        Value::object(Environ::new(true))
    }

    /// The system's form of a name or a value.
    fn word(&self, value: &Value) -> Result<OsString> {
        let word = PathText::of_plain(value).filter(|word| word.is_bytes == self.is_bytes).ok_or_else(|| {
            let expected = if self.is_bytes { "bytes" } else { "str" };
            Error::type_error(format!("{expected} expected, not {}", text::type_name(value)))
        })?;
        Ok(word.to_os()?.into_owned())
    }

    fn find(&self, key: &Value) -> Result<Option<Value>> {
        // Escaped bytes that make up a character name the same variable as that character.
        let name = self.word(key)?;
        let key = PathText { text: Text::from_os(&name), is_bytes: self.is_bytes }.to_value();
        self.variables.downcast::<Dict>().expect("the variables are a dict").get(&key)
    }

    fn store(&self, key: &Value, value: &Value) -> Result<()> {
        let (name, value) = (self.word(key)?, self.word(value)?);
        if [&name, &value].iter().any(|word| word.as_encoded_bytes().contains(&0)) {
            return Err(Error::value("embedded null byte"));
        }
        if name.is_empty() || name.as_encoded_bytes().contains(&b'=') {
            return Err(Error::value("illegal environment variable name"));
        }
        environment::set(&name, Some(&value))
    }
}

impl Object for Environ {
    fn type_name(&self) -> &str {
        environment::TYPE_NAME
    }

    fn base(&self) -> Option<&Value> {
        Some(&self.variables)
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        text::write_items("environ(", [self.variables.clone()].into_iter(), ")", out)
    }

    fn length(&self) -> Option<Result<usize>> {
        index::try_length(&self.variables)
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(compare::equals(&self.variables, other.plain()))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        arith::try_binary(op, left.plain(), right.plain())
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(self.find(key).and_then(|found| found.ok_or_else(|| dict::missing_key(key))))
    }

    fn set_item(&self, key: &Value, item: &Value) -> Option<Result<()>> {
        Some(self.store(key, item))
    }

    fn contains(&self, key: &Value) -> Option<Result<bool>> {
        Some(self.find(key).map(|found| found.is_some()))
    }

    /// Over a copy of the names, so that the loop may change the variables.
    fn iterate(&self, _: &Value) -> Option<Result<Value>> {
        Some(iter::to_tuple(&self.variables).and_then(|names| iter::iterator(&names)))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }
}

fn get(environ: &Environ, key: &Value, default: Option<Value>) -> Result<Value> {
    Ok(environ.find(key)?.or(default).into())
}

fn pop(environ: &Environ, key: &Value, default: Option<Value>) -> Result<Value> {
    match environ.find(key)? {
        Some(value) => environment::set(&environ.word(key)?, None).map(|()| value),
        None => default.ok_or_else(|| dict::missing_key(key)),
    }
}

/// Takes the first variable, where a dict takes its last item.
fn popitem(environ: &Environ) -> Result<Value> {
    let key = iter::next(&iter::iterator(&environ.variables)?)?.ok_or_else(|| Error::key(""))?;
    let value = pop(environ, &key, None)?;
    Ok(Tuple::from_vec(vec![key, value]))
}

fn clear(environ: &Environ) -> Result<()> {
    iter::collect(&environ.variables)?.iter().try_for_each(|key| environment::set(&environ.word(key)?, None))
}

fn setdefault(environ: &Environ, key: &Value, value: &Value) -> Result<Value> {
    if environ.find(key)?.is_none() {
        environ.store(key, value)?;
    }
    get(environ, key, None)
}

fn update(environ: &Environ, other: Option<&Value>, named: Keywords) -> Result<()> {
    filled(other, named)?.iter().try_for_each(|(key, value)| environ.store(&key, &value))
}

pub(super) fn getenv(key: &Value, default: Option<Value>) -> Result<Value> {
    get(&Environ::new(false), key, default)
}

pub(super) fn getenvb(key: &Value, default: Option<Value>) -> Result<Value> {
    get(&Environ::new(true), key, default)
}
