//! What the types that derive from `dict` have in common. They inherit its methods through their base.

use std::borrow::Cow;

use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_runtime::core::serialize::Serialize;
use catnipc_runtime::protocol::{compare, hash, iter, text};
use catnipc_runtime::types::dict::{self, Dict};
use catnipc_runtime::{Builtin, Name, Object, Result, TextBuf, Trace, Value, serialize_fields};

/// How one subtype differs from `dict`.
pub(super) trait Variety: Clone + Serialize + Trace + 'static {
    const NAME: &'static str;

    fn methods() -> &'static [Builtin];

    /// What its printed form has between the parentheses.
    fn write_contents(this: &Subtype<Self>, out: &mut TextBuf) -> Result<()>;

    /// The result of reading a key that it does not have.
    fn missing(_: &Subtype<Self>, key: &Value) -> Result<Value> {
        Err(dict::missing_key(key))
    }

    /// Equality with another value of the same subtype.
    fn equals(left: &Subtype<Self>, right: &Subtype<Self>) -> Result<bool> {
        compare::equals(&left.base, &right.base)
    }

    fn order(_: CompareOp, _: &Subtype<Self>, _: &Subtype<Self>) -> Option<Result<bool>> {
        None
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        Some(union(op, left, right)?.map(|merged| Subtype::of(self.clone(), merged)))
    }

    fn unary(_: UnaryOp, _: &Subtype<Self>) -> Option<Result<Value>> {
        None
    }

    /// The name and the place of the one attribute that it may have.
    fn slot(&self) -> Option<(&'static str, &catnipc_runtime::core::sync::cell::SharedRefCell<Value>)> {
        None
    }
}

/// `left | right`, if both are dicts of any type.
pub(super) fn union(op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Dict>> {
    right.plain().downcast::<Dict>().filter(|_| op == BinaryOp::BitOr)?;
    let merged = left.plain().downcast::<Dict>()?.clone();
    Some(merged.update(right).map(|()| merged))
}

#[derive(Trace)]
pub(super) struct Subtype<V> {
    pub(super) variety: V,
    pub(super) base: Value,
}

impl<V: Variety> Subtype<V> {
    pub(super) fn of(variety: V, dict: Dict) -> Value {
        Value::object(Subtype { variety, base: dict.into() })
    }

    pub(super) fn is_instance(value: &Value) -> bool {
        value.downcast::<Self>().is_some()
    }

    #[inline]
    pub(super) fn dict(&self) -> &Dict {
        self.base.downcast().expect("the base was made as a dict")
    }

    /// The value of [`Variety::slot`]. Once the dict forwards, Python can change it too.
    pub(super) fn slot_value(&self) -> Result<Value> {
        let Some((name, slot)) = self.variety.slot() else { return Ok(Value::NONE) };
        let twin = self.dict().forwarded(1);
        twin.map_or_else(|| Ok(slot.borrow().clone()), |twin| twin.call("__getattribute__", &[&name.into()]))
    }
}

pub(super) fn copy<V: Variety>(this: &Subtype<V>) -> Value {
    Subtype::of(this.variety.clone(), this.dict().clone())
}

impl<V: Variety> Object for Subtype<V> {
    fn type_name(&self) -> &str {
        V::NAME
    }

    fn type_of(&self) -> Cow<'_, str> {
        "dict".into()
    }

    fn base(&self) -> Option<&Value> {
        Some(&self.base)
    }

    fn backing_dict(&self) -> Option<&Value> {
        Some(&self.base)
    }

    fn clear(&self) {
        self.variety.slot().map(|(_, slot)| slot.take());
    }

    fn write_repr(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        text::write_container(this, "...", out, |out| {
            out.extend([V::NAME.trim_start_matches("collections."), "("]);
            V::write_contents(self, out).map(|()| out.push(')'))
        })
    }

    fn length(&self) -> Option<Result<usize>> {
        Some(Ok(self.dict().len()))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Err(hash::unhashable(V::NAME)))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(match other.downcast() {
            Some(other) => V::equals(self, other),
            None => compare::equals(&self.base, other.plain()),
        })
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        V::order(op, self, other.downcast()?)
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        self.variety.binary(op, left, right)
    }

    fn unary(&self, op: UnaryOp) -> Option<Result<Value>> {
        V::unary(op, self)
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(self.dict().get(key).transpose().unwrap_or_else(|| V::missing(self, key)))
    }

    fn set_item(&self, key: &Value, item: &Value) -> Option<Result<()>> {
        Some(self.dict().insert(key, item.clone()))
    }

    fn contains(&self, key: &Value) -> Option<Result<bool>> {
        Some(self.dict().has(key))
    }

    fn iterate(&self, _: &Value) -> Option<Result<Value>> {
        Some(iter::iterator(&self.base))
    }

    fn methods(&self) -> &'static [Builtin] {
        V::methods()
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        self.variety.slot().filter(|(known, _)| *known == name.text()).map(|_| self.slot_value())
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        let (_, slot) = self.variety.slot().filter(|(known, _)| *known == name.text())?;
        slot.replace(value.clone());
        let twin = self.dict().forwarded(1);
        Some(twin.map_or(Ok(()), |twin| twin.call("__setattr__", &[&name.into(), value]).map(drop)))
    }

    serialize_fields!(variety, base);
}
