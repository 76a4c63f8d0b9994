//! `os.environ`: a dict that takes only strings.

use catnipc_abi::operator::BinaryOp;
use catnipc_builtins::filesystem::environment;
use catnipc_builtins::methods::collections::dict::filled;
use catnipc_builtins::methods::container::set_item;
use catnipc_runtime::protocol::{arith, compare, foreign, index, iter, text};
use catnipc_runtime::types::dict;
use catnipc_runtime::{Builtin, Error, Keywords, Object, Result, Trace, Tuple, Value, builtins};

#[derive(Trace)]
pub(super) struct Environ(Value);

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

fn string(value: &Value) -> Result<&str> {
    foreign::plain_text(value)
        .as_str()
        .ok_or_else(|| Error::type_error(format!("str expected, not {}", text::type_name(value))))
}

impl Environ {
    pub fn value() -> Value {
        Value::object(Environ(environment::variables()))
    }

    fn store(&self, key: &Value, value: &Value) -> Result<()> {
        let (name, text) = (string(key)?, string(value)?);
        if name.contains('\0') || text.contains('\0') {
            return Err(Error::value("embedded null byte"));
        }
        if name.is_empty() || name.contains('=') {
            return Err(Error::value("illegal environment variable name"));
        }
        environment::set(name, Some(text))
    }
}

impl Object for Environ {
    fn type_name(&self) -> &str {
        environment::TYPE_NAME
    }

    fn base(&self) -> Option<&Value> {
        Some(&self.0)
    }

    fn write_repr(&self, _: &Value, out: &mut String) -> Result<()> {
        text::write_items("environ(", [self.0.clone()].into_iter(), ")", out)
    }

    fn length(&self) -> Option<Result<usize>> {
        index::try_length(&self.0)
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(compare::equals(&self.0, other.plain()))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        arith::try_binary(op, left.plain(), right.plain())
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(string(key).and_then(|_| index::get_item(&self.0, key)))
    }

    fn set_item(&self, key: &Value, item: &Value) -> Option<Result<()>> {
        Some(self.store(key, item))
    }

    fn contains(&self, key: &Value) -> Option<Result<bool>> {
        Some(string(key).and_then(|_| compare::contains(&self.0, key)))
    }

    /// Over a copy of the names, so that the loop may change the variables.
    fn iterate(&self, _: &Value) -> Option<Result<Value>> {
        Some(iter::to_tuple(&self.0).and_then(|names| iter::iterator(&names)))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }
}

fn get(_: &Environ, key: &Value, default: Option<Value>) -> Result<Value> {
    getenv(key, default)
}

fn pop(_: &Environ, key: &Value, default: Option<Value>) -> Result<Value> {
    let name = string(key)?;
    match environment::get(name) {
        Some(value) => environment::set(name, None).map(|()| value.into()),
        None => default.ok_or_else(|| dict::missing_key(key)),
    }
}

/// Takes the first variable, where a dict takes its last item.
fn popitem(environ: &Environ) -> Result<Value> {
    let (key, _) = environment::with_variables(|variables| variables.iter().next()).ok_or_else(|| Error::key(""))?;
    let value = pop(environ, &key, None)?;
    Ok(Tuple::from_vec(vec![key, value]))
}

fn clear(environ: &Environ) -> Result<()> {
    iter::collect(&environ.0)?.iter().try_for_each(|key| environment::set(string(key)?, None))
}

fn setdefault(environ: &Environ, key: &Value, value: &Value) -> Result<Value> {
    if !compare::contains(&environ.0, key)? {
        environ.store(key, value)?;
    }
    index::get_item(&environ.0, key)
}

fn update(environ: &Environ, other: Option<&Value>, named: Keywords) -> Result<()> {
    filled(other, named)?.iter().try_for_each(|(key, value)| environ.store(&key, &value))
}

pub(super) fn getenv(key: &Value, default: Option<Value>) -> Result<Value> {
    Ok(environment::get(string(key)?).map(Value::from).or(default).into())
}
