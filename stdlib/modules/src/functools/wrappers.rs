//! `partial`, `wraps` and `cmp_to_key`.

use catnipc_abi::operator::CompareOp;
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::delegation;
use catnipc_runtime::protocol::call::{self, Arguments};
use catnipc_runtime::protocol::{attribute, compare, hash, text};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{
    Args, Builtin, Error, Keywords, Name, Object, Rest, Result, TextBuf, Trace, Tuple, Value, builtins,
    serialize_fields,
};

use super::{decorator, forward};

pub(super) static PARTIAL: TypeObject =
    TypeObject::new("functools.partial", constructor!(partial(func, args, keywords)[pure]), |value| {
        value.downcast::<Partial>().is_some()
    });

#[derive(Trace)]
struct Partial {
    function: Value,
    positional: Arguments,
    names: Vec<Name>,
    values: Vec<Value>,
}

impl Partial {
    /// The same function, with more arguments given.
    fn extended(&self, Args { positional, keywords }: Args) -> Partial {
        let (mut names, mut values) = (self.names.clone(), self.values.clone());
        for (name, value) in keywords.iter() {
            if let Some(at) = names.iter().position(|&known| known == name) {
                values[at] = value.clone();
            } else {
                names.push(name);
                values.push(value.clone());
            }
        }
        let positional = self.positional.iter().chain(positional).cloned().collect();
        Partial { function: self.function.clone(), positional, names, values }
    }

    fn keywords(&self) -> Keywords<'_> {
        Keywords { names: &self.names, values: &self.values }
    }
}

fn partial(function: &Value, Rest(positional): Rest, keywords: Keywords) -> Result<Value> {
    if !call::is_callable(function) {
        return Err(Error::type_error("the first argument must be callable"));
    }
    let mut placeholders = positional.iter().filter(|argument| text::type_name(argument) == "_PlaceholderType");
    placeholders.try_for_each(delegation::decline_foreign)?;
    let bare = Partial { function: function.clone(), positional: Arguments::new(), names: vec![], values: vec![] };
    Ok(Value::object(function.downcast().unwrap_or(&bare).extended(Args { positional, keywords })))
}

impl Object for Partial {
    fn type_name(&self) -> &str {
        "functools.partial"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let leading = [&self.function].into_iter().chain(&self.positional).cloned();
        text::write_items("functools.partial(", leading, "", out)?;
        for (name, value) in self.keywords().iter() {
            out.extend([", ".into(), name.exact(), "=".into()]);
            text::write_repr(value, out)?;
        }
        out.push(')');
        Ok(())
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        let whole = self.extended(args);
        Some(forward(&self.function, Args { positional: &whole.positional, keywords: whole.keywords() }))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        let pairs = self.keywords().iter().map(|(name, value)| (name.into(), value.clone()));
        match name.text() {
            "func" => Some(Ok(self.function.clone())),
            "args" => Some(Ok(Tuple::from_slice(&self.positional))),
            "keywords" => Some(Dict::from_pairs(pairs).map(Value::from)),
            _ => None,
        }
    }

    serialize_fields!(function, positional, names, values);
}

/// The attributes that a wrapper takes from the function that it stands for.
pub(super) fn wrapped_attribute(wrapped: &Value, name: Name) -> Option<Result<Value>> {
    match name.text() {
        "__wrapped__" => Some(Ok(wrapped.clone())),
        "__name__" | "__qualname__" | "__doc__" => Some(attribute::get(name, wrapped)),
        _ => None,
    }
}

/// A function cannot be given attributes, so this stands in for one that has been.
#[derive(Trace)]
struct Wrapper {
    wrapper: Value,
    wrapped: Value,
}

pub(super) fn update_wrapper(wrapper: Value, wrapped: Value) -> Value {
    Value::object(Wrapper { wrapper, wrapped })
}

pub(super) fn wraps(wrapped: Value) -> Value {
    fn finish(wrapped: Value, wrapper: Value) -> Value {
        update_wrapper(wrapper, wrapped)
    }
    static FINISH: &[Builtin] = builtins![
        finish as "update_wrapper"(wrapped; wrapper) [changes(wrapper)],
    ];
    decorator(&FINISH[0], wrapped)
}

impl Object for Wrapper {
    fn type_name(&self) -> &str {
        "function"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        text::write_repr(&self.wrapped, out)
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        Some(catnipc_runtime::core::context::check_stack().and_then(|()| call::call(&self.wrapper, args)))
    }

    fn attribute(&self, this: &Value, name: Name) -> Option<Result<Value>> {
        let of_twin = this.has_twin().then(|| delegation::attribute(this, name)).flatten();
        of_twin.or_else(|| wrapped_attribute(&self.wrapped, name)).or_else(|| Some(attribute::get(name, &self.wrapper)))
    }

    serialize_fields!(wrapper, wrapped);
}

/// An item that is ordered by a function of two.
#[derive(Trace)]
struct SortKey {
    comparison: Value,
    item: Value,
}

pub(super) fn cmp_to_key(comparison: Value) -> Value {
    fn key(comparison: Value, item: Value) -> Value {
        Value::object(SortKey { comparison, item })
    }
    static KEY: &[Builtin] = builtins![key as "K"(comparison; obj) [pure]];
    decorator(&KEY[0], comparison)
}

impl Object for SortKey {
    fn type_name(&self) -> &str {
        "functools.KeyWrapper"
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Err(hash::unhashable("functools.KeyWrapper")))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        self.order(CompareOp::Eq, other)
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        let other = other.downcast::<SortKey>().ok_or_else(|| Error::type_error("other argument must be K instance"));
        let sign = other.and_then(|other| call::callback(&self.comparison, &[self.item.clone(), other.item.clone()]));
        Some(sign.and_then(|sign| compare::test(op, &sign, &0.into())))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        (name.text() == "obj").then(|| Ok(self.item.clone()))
    }

    serialize_fields!(comparison, item);
}
