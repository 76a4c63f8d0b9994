//! Tuples whose items also have names: those of `namedtuple`, and the system's, such as `stat_result`.

mod declared;

pub(crate) use self::declared::METHODS;

use std::borrow::Cow;

use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::core::serialize::Constant;
use catnipc_runtime::protocol::{arith, compare, hash, index, iter, text};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{
    Builtin, Error, Name, Object, Result, TextBuf, Trace, Tuple, Value, serialize_data, serialize_fields,
};

use self::declared::as_type;
pub use self::declared::{NamedTupleType, make, record};

/// The names in one of the system's tuples.
pub struct Layout {
    /// The type's name in the printed form.
    pub name: &'static str,
    /// The names of the items.
    pub fields: &'static [&'static str],
    /// Attributes that are not items. One that is named like a field hides it.
    pub extras: &'static [&'static str],
}

#[derive(Clone, Trace)]
enum Kind {
    /// It holds a [`NamedTupleType`].
    Declared(Value),
    /// With the values of the extras, which are numbers and strings.
    System(&'static Layout, Box<[Value]>),
}

impl Constant for Layout {}

serialize_data! { enum Kind { Declared(kind), System(layout, extras) } }

#[derive(Trace)]
struct NamedTuple {
    kind: Kind,
    items: Value,
}

impl Layout {
    pub fn make(&'static self, items: Vec<Value>, extras: Vec<Value>) -> Value {
        NamedTuple::of(Kind::System(self, extras.into()), Tuple::from_vec(items))
    }

    /// `None` unless `value` has this layout.
    pub fn extras_of<'a>(&'static self, value: &'a Value) -> Option<&'a [Value]> {
        match &value.downcast::<NamedTuple>()?.kind {
            Kind::System(layout, extras) if std::ptr::eq(*layout, self) => Some(extras),
            _ => None,
        }
    }
}

/// The [`NamedTupleType`] of `value`, if it has one.
pub fn type_of(value: &Value) -> Option<&Value> {
    match &value.downcast::<NamedTuple>()?.kind {
        Kind::Declared(kind) => Some(kind),
        Kind::System(..) => None,
    }
}

impl NamedTuple {
    fn of(kind: Kind, items: Value) -> Value {
        Value::object(NamedTuple { kind, items })
    }

    fn items(&self) -> &[Value] {
        self.items.as_tuple().map_or(&[], |items| items)
    }

    fn fields(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        let name = |at: usize| match &self.kind {
            Kind::Declared(kind) => as_type(kind).fields[at].text(),
            Kind::System(layout, _) => layout.fields[at],
        };
        self.items().iter().enumerate().map(move |(at, item)| (name(at), item))
    }

    /// The fields and the other attributes. One that hides another of the same name comes first.
    fn attributes(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        let (names, extras) = match &self.kind {
            Kind::Declared(_) => Default::default(),
            Kind::System(layout, extras) => (layout.extras, &extras[..]),
        };
        names.iter().copied().zip(extras).chain(self.fields())
    }

    fn full_name(&self) -> &str {
        match &self.kind {
            Kind::Declared(kind) => &as_type(kind).name,
            Kind::System(layout, _) => layout.name,
        }
    }
}

impl Object for NamedTuple {
    fn type_name(&self) -> &str {
        self.full_name().rsplit('.').next().unwrap_or_default()
    }

    fn type_of(&self) -> Cow<'_, str> {
        "tuple".into()
    }

    fn base(&self) -> Option<&Value> {
        Some(&self.items)
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        let Kind::System(layout, extras) = &self.kind else { return None };
        if layout.name == "datetime.IsoCalendarDate" {
            return Some(Ok(Recipe::new("iso_calendar_date", self.items())));
        }
        // The functions of these modules take no other tuple in their place.
        matches!(layout.name.split_once('.')?.0, "time" | "os" | "posix").then(|| {
            let extras = Dict::from_pairs(layout.extras.iter().map(|&name| name.into()).zip(extras.iter().cloned()))?;
            Ok(Recipe::new(layout.name, [self.items.clone(), extras.into()]))
        })
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend([self.full_name(), "("]);
        for (at, (name, item)) in self.fields().enumerate() {
            out.extend([if at == 0 { "" } else { ", " }, name, "="]);
            text::write_repr(item, out)?;
        }
        out.push(')');
        Ok(())
    }

    fn length(&self) -> Option<Result<usize>> {
        Some(Ok(self.items().len()))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(hash::hash(&self.items))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(compare::equals(&self.items, other.plain()))
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        other.plain().as_tuple().map(|_| compare::test(op, &self.items, other.plain()))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        arith::try_binary(op, left.plain(), right.plain())
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(index::get_item(&self.items, key))
    }

    fn iterate(&self, _: &Value) -> Option<Result<Value>> {
        Some(iter::iterator(&self.items))
    }

    fn methods(&self) -> &'static [Builtin] {
        if matches!(self.kind, Kind::Declared(_)) { declared::METHODS } else { &[] }
    }

    fn field(&self, name: Name) -> Option<&Value> {
        let Kind::Declared(kind) = &self.kind else { return None };
        self.items().get(as_type(kind).fields.iter().position(|&field| field == name)?)
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        let Kind::Declared(kind) = &self.kind else {
            return self.attributes().find(|(known, _)| *known == name.text()).map(|(_, value)| Ok(value.clone()));
        };
        self.field(name).cloned().map(Ok).or_else(|| as_type(kind).shared_attribute(kind, name))
    }

    fn set_attribute(&self, name: Name, _: &Value) -> Option<Result<()>> {
        self.attributes().any(|(known, _)| known == name.text()).then(|| Err(Error::attribute("can't set attribute")))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        self.attributes().map(|(name, _)| name.into()).collect()
    }

    serialize_fields!(kind, items);
}
