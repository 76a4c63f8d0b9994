//! The builtins that Catnip inherits from Python, and that do little without Python's classes.

use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::protocol::{call, foreign};
use catnipc_runtime::{
    Args, Builtin, Error, Member, Name, Object, Result, Trace, Value, builtins, members, serialize_fields,
};

use crate::type_object::{TypeObject, constructor};

pub(super) static FUNCTIONS: &[Builtin] = builtins![vars(object)[stores_attributes]];

pub(super) static VALUES: &[Member] = members![
    "object": type OBJECT,
    "staticmethod": type STATIC_METHOD,
    "classmethod": type CLASS_METHOD,
    "property": type PROPERTY,
    "memoryview": type crate::memory_view::TYPE,
];

pub(super) static OBJECT: TypeObject = TypeObject::new("object", constructor!(object()[pure]), |_| true);
static STATIC_METHOD: TypeObject =
    TypeObject::new("staticmethod", constructor!(staticmethod(function)[pure]), |it| is(it, &STATIC_METHOD));
static CLASS_METHOD: TypeObject =
    TypeObject::new("classmethod", constructor!(classmethod(function)[pure]), |it| is(it, &CLASS_METHOD));
static PROPERTY: TypeObject =
    TypeObject::new("property", constructor!(property(; fget) [pure]), |it| is(it, &PROPERTY));

/// The dict in which a value keeps its attributes, as a `SimpleNamespace` does.
pub(super) fn own_dict(object: &Value) -> Option<Value> {
    object.as_object()?.attribute(object, Name::of("__dict__"))?.ok()
}

fn vars(object: &Value) -> Result<Value> {
    foreign::apply("vars", &[object]).unwrap_or_else(|| {
        own_dict(object).ok_or_else(|| Error::type_error("vars() argument must have __dict__ attribute"))
    })
}

/// A bare `object()`, which serves as a sentinel, or a function wrapped for a class to find.
#[derive(Trace)]
struct Marker {
    kind: &'static TypeObject,
    function: Value,
}

fn is(value: &Value, kind: &TypeObject) -> bool {
    value.downcast::<Marker>().is_some_and(|marker| std::ptr::eq(marker.kind, kind))
}

fn object() -> Value {
    Value::object(Marker { kind: &OBJECT, function: Value::NONE })
}

fn staticmethod(function: Value) -> Value {
    Value::object(Marker { kind: &STATIC_METHOD, function })
}

fn classmethod(function: Value) -> Value {
    Value::object(Marker { kind: &CLASS_METHOD, function })
}

fn property(fget: Option<Value>) -> Value {
    Value::object(Marker { kind: &PROPERTY, function: fget.unwrap_or_default() })
}

fn duplicate(this: &Marker) -> Value {
    Value::object(Marker { kind: this.kind, function: this.function.clone() })
}

pub(crate) static MARKER_METHODS: &[Builtin] = builtins![duplicate as "__copy__"(this) [pure]];

impl Object for Marker {
    fn type_name(&self) -> &str {
        self.kind.name
    }

    fn methods(&self) -> &'static [Builtin] {
        MARKER_METHODS
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        (!std::ptr::eq(self.kind, &OBJECT)).then(|| Ok(Recipe::new(self.kind.name, [self.function.clone()])))
    }

    fn is_callable(&self) -> bool {
        std::ptr::eq(self.kind, &STATIC_METHOD)
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        self.is_callable()
            .then(|| catnipc_runtime::core::context::check_stack().and_then(|()| call::call(&self.function, args)))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        (std::ptr::eq(self.kind, &PROPERTY) && name.text() == "fget").then(|| Ok(self.function.clone()))
    }

    serialize_fields!(kind, function);
}
