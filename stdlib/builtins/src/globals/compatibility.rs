//! The builtins that Catnip inherits from Python, and that do little without Python's classes.

use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::protocol::{call, compare, foreign, index, iter, text};
use catnipc_runtime::types::bytes;
use catnipc_runtime::{
    Args, Builtin, Error, List, Member, Name, Object, Rest, Result, Trace, Value, builtins, members, serialize_fields,
};

use crate::type_object::{TypeObject, constructor};

pub(super) static FUNCTIONS: &[Builtin] = builtins![vars(object)[stores_attributes]];

pub(super) static VALUES: &[Member] = members![
    "object": type OBJECT,
    "staticmethod": type STATIC_METHOD,
    "classmethod": type CLASS_METHOD,
    "property": type PROPERTY,
    "memoryview": type MEMORY_VIEW,
];

pub(super) static OBJECT: TypeObject = TypeObject::new("object", constructor!(object()[pure]), |_| true);
static STATIC_METHOD: TypeObject =
    TypeObject::new("staticmethod", constructor!(staticmethod(function)[pure]), |it| is(it, &STATIC_METHOD));
static CLASS_METHOD: TypeObject =
    TypeObject::new("classmethod", constructor!(classmethod(function)[pure]), |it| is(it, &CLASS_METHOD));
static PROPERTY: TypeObject =
    TypeObject::new("property", constructor!(property(; fget) [pure]), |it| is(it, &PROPERTY));
static MEMORY_VIEW: TypeObject = TypeObject::new("memoryview", constructor!(memoryview(; object) [pure]), |it| {
    it.downcast::<MemoryView>().is_some()
});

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

/// A view of all of a bytes or bytearray. A slice of it is a copy.
#[derive(Trace)]
struct MemoryView(Value);

/// What a memoryview shows, or else the value itself.
pub(crate) fn viewed(value: &Value) -> &Value {
    value.downcast::<MemoryView>().map_or(value, |view| &view.0)
}

pub(crate) fn memoryview(object: &Value) -> Result<Value> {
    if let Some(view) = foreign::apply("builtins.memoryview", &[object]) {
        return view;
    }
    let viewed = viewed(object);
    if bytes::data(viewed).is_none() {
        let kind = text::type_name(object);
        return Err(Error::type_error(format!("memoryview: a bytes-like object is required, not '{kind}'")));
    }
    Ok(Value::object(MemoryView(viewed.clone())))
}

fn tobytes(view: &MemoryView) -> Result<Value> {
    bytes::require(&view.0).map(|data| bytes::from_slice(&data))
}

fn tolist(view: &MemoryView) -> Result<Value> {
    iter::collect(&view.0).map(List::of)
}

fn hex(view: &MemoryView) -> Result<String> {
    Ok(bytes::require(&view.0)?.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// A view does not lock what it shows, so there is nothing to release.
fn release(_: &MemoryView) {}

fn enter(view: Value) -> Value {
    view
}

fn exit(_: &MemoryView, _details: Rest) {}

pub(crate) static VIEW_METHODS: &[Builtin] = builtins![
    tobytes(view) [pure],
    tolist(view) [pure],
    hex(view) [pure],
    release(view) [pure],
    enter as "__enter__"(view) [flow(Flow::Entered)],
    exit as "__exit__"(view, details) [pure],
];

impl Object for MemoryView {
    fn type_name(&self) -> &str {
        "memoryview"
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        Some(Ok(Recipe::new("builtins.memoryview", [self.0.clone()])))
    }

    fn length(&self) -> Option<Result<usize>> {
        Some(index::length(&self.0))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(compare::equals(&self.0, other))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(catnipc_runtime::protocol::hash::hash(&self.0))
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        let part = index::get_item(&self.0, key);
        Some(part.and_then(|part| if part.as_int().is_some() { Ok(part) } else { memoryview(&part) }))
    }

    fn set_item(&self, key: &Value, item: &Value) -> Option<Result<()>> {
        Some(index::set_item(&self.0, key, item))
    }

    fn iterate(&self, _: &Value) -> Option<Result<Value>> {
        Some(iter::iterator(&self.0))
    }

    fn methods(&self) -> &'static [Builtin] {
        VIEW_METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        match name.text() {
            "nbytes" => Some(index::length(&self.0).map(Value::from)),
            "itemsize" => Some(Ok(1.into())),
            "readonly" => Some(Ok(bytes::as_bytes(&self.0).is_some().into())),
            _ => None,
        }
    }

    serialize_fields!(0);
}
