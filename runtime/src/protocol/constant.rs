//! The values of a program's constants.

use catnipc_abi::metadata::Constant;
use dashu_int::IBig;
use foldhash::HashMap;

use crate::core::program::program;
use crate::types::set::Set;
use crate::types::{bytes, complex, dict};
use crate::{Closure, Items, Value};

/// Makes the values of the running program's constants. The keys of its records are its strings themselves, which a
/// search then finds by their addresses.
pub fn all() -> Vec<Value> {
    let constants = &program().metadata.constants;
    let unless_record =
        |constant| if matches!(constant, &Constant::Record(_)) { Value::NONE } else { to_value(constant) };
    let mut values = Vec::from_iter(constants.iter().map(unless_record));
    let mut places = None;
    for (at, constant) in constants.iter().enumerate() {
        let Constant::Record(_) = constant else { continue };
        let places = places.get_or_insert_with(|| {
            let texts = constants
                .iter()
                .zip(0..)
                .filter_map(|(it, at)| if let Constant::Str(text) = it { Some((text, at)) } else { None });
            HashMap::<&String, usize>::from_iter(texts)
        });
        let key = |text: &String| places.get(text).map_or_else(|| text.as_str().into(), |&at| values[at].clone());
        values[at] = (program().library.table_literal)(constant, &key);
    }
    values
}

/// Makes the value of a constant. Only a function, a builtin, a decimal or a table needs a running program.
pub fn to_value(constant: &Constant) -> Value {
    match constant {
        Constant::Int(bytes) => IBig::from_le_bytes(bytes).into(),
        Constant::Str(text) => text.as_str().into(),
        Constant::Bytes(data) => bytes::from_slice(data),
        Constant::Decimal(digits) => (program().library.decimal_literal)(digits),
        Constant::Imaginary(bits) => complex::imaginary(f64::from_bits(*bits)),
        Constant::Function(function) => {
            // The compiler lists only the functions that capture nothing.
            assert!(program().metadata.constants.as_ptr_range().contains(&std::ptr::from_ref(constant)));
            Closure::constant(*function)
        }
        Constant::Builtin { name, module } => (program().library.global)(name.text(), *module).unwrap_or_default(),
        &Constant::Member { module, name } => crate::protocol::module::import_library(module)
            .and_then(|namespace| crate::protocol::module::import_name(name, &namespace))
            .expect("the compiler found the member, and linked its module"),
        Constant::Ints(items) => Items::Ints(items.clone()).into(),
        Constant::Record(_) | Constant::Members(_) => {
            (program().library.table_literal)(constant, &|text| text.as_str().into())
        }
    }
}

/// Makes the value of a record's template or of a constant set. `key` gives the string for the key of a record.
pub fn table_literal(constant: &Constant, key: &dyn Fn(&String) -> Value) -> Value {
    match constant {
        Constant::Record(keys) => dict::direct::template(keys.iter().map(key)),
        Constant::Members(members) => {
            let set = Set::new(true);
            members.iter().for_each(|member| set.add(&to_value(member)).expect("a member is a number or a string"));
            set.into()
        }
        _ => to_value(constant),
    }
}
