//! The two names of a value's type: the one in messages, and the one that `typeof` gives.

use catnipc_abi::layout::TypeId;
use foldhash::HashMap;

use crate::core::exit::release_at_exit;
use crate::core::sync::cell::SharedRefCell;
use crate::types::structs;
use crate::{Value, View, program_local};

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

program_local! {
    static GIVEN: SharedRefCell<Given> = {
        release_at_exit(|| drop(GIVEN.take()));
        SharedRefCell::default()
    };
}

fn named(name: &str) -> Value {
    let known = GIVEN.borrow().by_text.get(name).cloned();
    known.unwrap_or_else(|| {
        let string = Value::from(name);
        if !GIVEN.is_shared() {
            GIVEN.borrow_mut().by_text.insert(name.into(), string.clone());
        }
        string
    })
}

/// `typeof(value)`.
pub fn type_of(value: &Value) -> Value {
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
        View::Object(object) => match value.type_id() {
            TypeId::DICT => (9, "dict"),
            TypeId::SET => (10, "set"),
            TypeId::RANGE => (11, "range"),
            TypeId::BYTES => (12, "bytes"),
            _ => return named(&object.type_of()),
        },
    };
    let known = GIVEN.borrow().common[slot].clone();
    known.unwrap_or_else(|| {
        let string = named(name);
        if !GIVEN.is_shared() {
            GIVEN.borrow_mut().common[slot] = Some(string.clone());
        }
        string
    })
}
