//! The two names of a value's type: the one in messages, and the one that `typeof` gives.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use foldhash::HashMap;

use crate::layout::class;
use crate::{Value, View, run, structs};

/// The name in error messages.
pub fn type_name(value: &Value) -> &str {
    match value.view() {
        View::None => "NoneType",
        View::Bool(_) => "bool",
        View::Int(_) | View::Big(_) => "int",
        View::Float(_) => "float",
        View::Str(_) => "str",
        View::List(_) => "list",
        View::Tuple(_) => "tuple",
        View::Closure(_) => "function",
        View::Instance(instance) => structs::type_name(instance),
        View::Variant(variant) => structs::variant_type_name(variant),
        View::Topos => "NDTopos",
        View::Object(object) => object.type_name(),
    }
}

/// The name in a message about an argument of the wrong type, where `None` is named as itself.
pub fn argument_type_name(value: &Value) -> &str {
    if value.is_none() { "None" } else { type_name(value) }
}

const COMMON_TYPES: usize = 13;

/// The strings that `typeof` has given, so that it allocates each of them once.
#[derive(Default)]
struct Given {
    common: [Option<Value>; COMMON_TYPES],
    by_text: HashMap<Box<str>, Value>,
}

thread_local! {
    static GIVEN: ManuallyDrop<RefCell<Given>> = ManuallyDrop::default();
}

impl Given {
    fn named(&mut self, name: &str) -> Value {
        if let Some(string) = self.by_text.get(name) {
            return string.clone();
        }
        if self.by_text.is_empty() {
            run::release_at_exit(|| drop(GIVEN.with(|given| given.take())));
        }
        self.by_text.entry(name.into()).or_insert(name.into()).clone()
    }
}

/// `typeof(value)`.
pub fn type_of(value: &Value) -> Value {
    let named = |name: &str| GIVEN.with(|given| given.borrow_mut().named(name));
    let (slot, name) = match value.view() {
        View::None => (0, "nil"),
        View::Bool(_) => (1, "bool"),
        View::Int(_) | View::Big(_) => (2, "int"),
        View::Float(_) => (3, "float"),
        View::Str(_) => (4, "string"),
        View::List(_) => (5, "list"),
        View::Tuple(_) => (6, "tuple"),
        View::Closure(_) => (7, "function"),
        View::Topos => (8, "ndtopos"),
        View::Instance(_) | View::Variant(_) => return named(type_name(value)),
        View::Object(object) => match value.class() {
            class::DICT => (9, "dict"),
            class::SET => (10, "set"),
            class::RANGE => (11, "range"),
            class::BYTES => (12, "bytes"),
            _ => return named(&object.type_of()),
        },
    };
    GIVEN.with(|given| {
        let given = &mut *given.borrow_mut();
        given.common[slot].clone().unwrap_or_else(|| {
            let string = given.named(name);
            given.common[slot].insert(string).clone()
        })
    })
}
