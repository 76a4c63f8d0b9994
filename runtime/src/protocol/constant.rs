//! The values of a program's constants.

use catnipc_abi::metadata::Constant;
use dashu_int::IBig;

use crate::core::program::program;
use crate::types::set::Set;
use crate::types::{bytes, complex, dict};
use crate::{Closure, Items, Value};

/// Makes the value of a constant. Only a function, a builtin or a decimal needs a running program.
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
        Constant::Record(keys) => dict::direct::template(keys),
        Constant::Members(members) => {
            let set = Set::new(true);
            members.iter().for_each(|member| set.add(&to_value(member)).expect("a member is a number or a string"));
            set.into()
        }
    }
}
