//! The builtins that look at any object, and the classes of exceptions.

use std::ptr;

use catnipc_runtime::core::context::check_stack;
use catnipc_runtime::core::error::{self, ExceptionClass};
use catnipc_runtime::protocol::{attribute, call, foreign, text};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::exception;
use catnipc_runtime::types::namespace::Namespace;
use catnipc_runtime::{Builtin, Error, Keywords, List, Member, Name, Rest, Result, Value, builtins, members};

use super::compatibility::{OBJECT, own_dict};
use crate::named_tuple::{self, NamedTupleType};
use crate::type_object::{TypeObject, TypeUnion};

pub(super) static FUNCTIONS: &[Builtin] = builtins![
    isinstance(object, classes) [intrinsic(Intrinsic::IsInstance)],
    issubclass(class, classes) [pure],
    callable(object) [pure],
    hash(object) [flow(Flow::WordInt)],
    id(object) [volatile, keeps_nothing, flow(Flow::WordInt), intrinsic(Intrinsic::Identity)],
    getattr(object, name, default) [reflects, intrinsic(Intrinsic::GetAttr)],
    setattr(object, name, value) [changes(object), stores_attributes, intrinsic(Intrinsic::SetAttr)],
    hasattr(object, name) [reflects, intrinsic(Intrinsic::HasAttr)],
    delattr(object, name) [changes(object), stores_attributes],
    dir(object) [reflects],
    breakpoint(arguments; ; keywords) [io],
];

pub(super) static VALUES: &[Member] = members![
    "Exception": class error::EXCEPTION,
    "ArithmeticError": class error::ARITHMETIC_ERROR,
    "AttributeError": class error::ATTRIBUTE_ERROR,
    "IndexError": class error::INDEX_ERROR,
    "KeyError": class error::KEY_ERROR,
    "KeyboardInterrupt": class error::KEYBOARD_INTERRUPT,
    "LookupError": class error::LOOKUP_ERROR,
    "MemoryError": class error::MEMORY_ERROR,
    "NameError": class error::NAME_ERROR,
    "RecursionError": class error::RECURSION_ERROR,
    "RuntimeError": class error::RUNTIME_ERROR,
    "TypeError": class error::TYPE_ERROR,
    "ValueError": class error::VALUE_ERROR,
    "ZeroDivisionError": class error::ZERO_DIVISION_ERROR,
];

/// What `isinstance` and `issubclass` understand.
#[derive(Clone, Copy)]
enum Class {
    Type(&'static TypeObject),
    Exception(&'static ExceptionClass),
    /// A type of named tuple, by its identity.
    NamedTuple(u64),
    /// Written `None`, in a union.
    NoneType,
}

impl Class {
    fn from_value(value: &Value) -> Option<Class> {
        let named = || value.downcast::<NamedTupleType>().map(|_| Class::NamedTuple(value.word()));
        let exception = || exception::as_class(value).map(Class::Exception);
        TypeObject::from_value(value).map(Class::Type).or_else(exception).or_else(named)
    }

    fn has_instance(self, object: &Value) -> bool {
        match self {
            Class::Type(kind) => (kind.is_instance)(object),
            Class::NamedTuple(kind) => named_tuple::type_of(object).is_some_and(|own| own.word() == kind),
            Class::Exception(_) => exception::class_of(object).is_some_and(|own| Class::Exception(own).extends(self)),
            Class::NoneType => object.is_none(),
        }
    }

    fn extends(self, other: Class) -> bool {
        match (self, other) {
            (_, Class::Type(other)) if ptr::eq(other, &OBJECT) => true,
            (Class::Type(own), Class::Type(other)) => own.lineage().any(|kind| ptr::eq(kind, other)),
            // By name, as in a handler: a class with two parents repeats one of them in its chain.
            (Class::Exception(own), Class::Exception(other)) => own.lineage().any(|class| class.name == other.name),
            (Class::NamedTuple(own), Class::NamedTuple(other)) => own == other,
            _ => false,
        }
    }
}

/// Whether `test` holds for a class, or for one in a union or in nested tuples.
fn any_class(classes: &Value, test: &dyn Fn(Class) -> bool, refusal: &str) -> Result<bool> {
    if let Some(TypeUnion(members)) = classes.downcast() {
        return Ok(members.iter().any(|member| test(Class::from_value(member).unwrap_or(Class::NoneType))));
    }
    let Some(tuple) = classes.plain().as_tuple() else {
        return Class::from_value(classes).map(test).ok_or_else(|| Error::type_error(refusal));
    };
    check_stack()?;
    tuple.iter().try_fold(false, |found, item| Ok(found || any_class(item, test, refusal)?))
}

/// Python answers if the subject or one of the classes is its own.
fn ask_python(question: &str, subject: &Value, classes: &Value) -> Option<Result<bool>> {
    let listed = classes.as_tuple().map_or(&[][..], |classes| classes);
    let python = [subject, classes].into_iter().chain(listed).find_map(foreign::of)?;
    Some(python.apply(question, &[subject.clone(), classes.clone()]).map(|answer| answer.is(&Value::TRUE)))
}

fn isinstance(object: &Value, classes: &Value) -> Result<bool> {
    if let Some(answer) = ask_python("isinstance", object, classes) {
        return answer;
    }
    is_own_instance(object, classes)
}

/// `isinstance` without asking Python.
pub fn is_own_instance(object: &Value, classes: &Value) -> Result<bool> {
    if let Some(answer) = classes.as_object().and_then(|class| class.has_instance(object)) {
        return Ok(answer);
    }
    let refusal = "isinstance() arg 2 must be a type, a tuple of types, or a union";
    any_class(classes, &|class| class.has_instance(object), refusal)
}

pub fn issubclass(class: &Value, classes: &Value) -> Result<bool> {
    if let Some(answer) = ask_python("issubclass", class, classes) {
        return answer;
    }
    let class = Class::from_value(class).ok_or_else(|| Error::type_error("issubclass() arg 1 must be a class"))?;
    let refusal = "issubclass() arg 2 must be a class, a tuple of classes, or a union";
    any_class(classes, &|other| class.extends(other), refusal)
}

fn callable(object: &Value) -> bool {
    call::is_callable(object)
}

fn hash(object: &Value) -> Result<i64> {
    catnipc_runtime::protocol::hash::hash(object)
}

/// The word of the value, turned so that an address or a small integer gives a small number.
fn id(object: &Value) -> u64 {
    object.word().rotate_right(catnipc_abi::layout::TAG_BITS)
}

fn attribute_name(name: &Value) -> Result<Name> {
    let refuse = || Error::type_error(format!("attribute name must be string, not '{}'", text::type_name(name)));
    name.plain().as_text().map(Name::of_text).ok_or_else(refuse)
}

fn getattr(object: &Value, name: &Value, default: Option<Value>) -> Result<Value> {
    match default {
        Some(default) => Ok(attribute::try_get(attribute_name(name)?, object)?.unwrap_or(default)),
        None => attribute::get(attribute_name(name)?, object),
    }
}

fn hasattr(object: &Value, name: &Value) -> Result<bool> {
    Ok(attribute::try_get(attribute_name(name)?, object)?.is_some())
}

fn setattr(object: &Value, name: &Value, value: &Value) -> Result<()> {
    attribute::set(attribute_name(name)?, object, value)
}

/// Only namespaces have attributes that can be removed.
fn delattr(object: &Value, name: &Value) -> Result<()> {
    if let Some(outcome) = foreign::apply("delattr", &[object, name]) {
        return outcome.map(drop);
    }
    let name = attribute_name(name)?;
    if object.downcast::<Namespace>().and_then(|namespace| namespace.remove(name)).is_some() {
        return Ok(());
    }
    if let Some(members) = own_dict(object).as_ref().and_then(Value::downcast::<Dict>) {
        return members.remove(&name.into())?.map(drop).ok_or_else(|| attribute::missing(name, object));
    }
    Err(match object.as_instance() {
        Some(_) => Error::attribute("can't delete attribute"),
        None => attribute::read_only(name, object),
    })
}

fn dir(object: &Value) -> Value {
    List::of(attribute::names(object).into_iter().map(Value::from))
}

/// A compiled program has no debugger to stop in.
fn breakpoint(_: Rest, _: Keywords) {}
