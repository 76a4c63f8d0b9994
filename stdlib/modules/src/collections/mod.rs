//! `collections`: specialised containers.

mod chain_map;
mod counter;
mod default_dict;
mod deque;
mod ordered_dict;
mod subtype;

use catnipc_builtins::methods::string::is_identifier;
use catnipc_builtins::named_tuple::NamedTupleType;
use catnipc_runtime::protocol::{iter, text};
use catnipc_runtime::{Error, Name, OrNone, Result, Text, TextBuf, Value, builtins, library_module, members};

library_module! {
    collections,
    functions: builtins![namedtuple(; typename, field_names; rename, defaults, module) [program_state]],
    values: members![
        "ChainMap": type chain_map::TYPE,
        "Counter": type counter::TYPE,
        "OrderedDict": type ordered_dict::TYPE,
        "defaultdict": type default_dict::TYPE,
        "deque": type deque::TYPE,
    ],
    methods: &[
        ("ChainMap", chain_map::METHODS),
        ("Counter", counter::METHODS),
        ("OrderedDict", ordered_dict::METHODS),
        ("defaultdict", default_dict::METHODS),
        ("deque", deque::METHODS),
    ],
}

const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else \
    except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

/// Why a type or a field cannot have this name.
fn name_fault(name: &str) -> Option<&'static str> {
    if !is_identifier(name) {
        return Some("Type names and field names must be valid identifiers");
    }
    PYTHON_KEYWORDS.split(' ').any(|word| word == name).then_some("Type names and field names cannot be a keyword")
}

/// Why a field cannot have this name after `earlier` ones.
/// The names in `listed`, which commas and spaces separate.
fn words(mut listed: &Text) -> Vec<TextBuf> {
    let separates = |character: char| character == ',' || character.is_whitespace();
    let next = || {
        let word;
        listed = listed.trim_start_while(separates);
        (word, listed) = listed.split_at(listed.position(separates).unwrap_or(listed.len()));
        (!word.is_empty()).then(|| word.to_owned())
    };
    std::iter::from_fn(next).collect()
}

fn field_fault(name: &str, earlier: &[Name]) -> Option<&'static str> {
    let repeated = || earlier.iter().any(|field| field.text() == name).then_some("Encountered duplicate field name");
    let private = || name.starts_with('_').then_some("Field names cannot start with an underscore");
    name_fault(name).or_else(private).or_else(repeated)
}

fn namedtuple(
    typename: &Value,
    field_names: &Value,
    rename: Option<bool>,
    OrNone(defaults): OrNone<&Value>,
    _module: Option<&Value>,
) -> Result<Value> {
    let refuse = |fault: &str, name: &Text| Err(Error::value(format!("{fault}: {}", text::repr(&name.into())?)));
    let name = text::str(typename)?;
    if let Some(fault) = name_fault(&name.classified()) {
        return refuse(fault, &name);
    }
    let names: Vec<TextBuf> = match field_names.plain().as_text() {
        Some(listed) => words(listed),
        None => iter::collect(field_names)?.iter().map(text::str).collect::<Result<_>>()?,
    };
    let mut fields = Vec::new();
    for field in names {
        fields.push(match field_fault(&field.classified(), &fields) {
            None => Name::of_text(&field),
            Some(_) if rename == Some(true) => Name::of(&format!("_{}", fields.len())),
            Some(fault) => return refuse(fault, &field),
        });
    }
    let defaults = defaults.map_or(Ok(Vec::new()), iter::collect)?;
    if defaults.len() > fields.len() {
        return Err(Error::type_error("Got more default values than field names"));
    }
    Ok(Value::object(NamedTupleType { name: name.to_str()?.into(), fields, defaults }))
}
