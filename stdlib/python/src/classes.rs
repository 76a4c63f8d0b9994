//! Python's classes that Catnip has too, such as `int`, `ValueError` and `datetime.date`. They arrive as Catnip's.

use catnipc_abi::ids::ModuleId;
use catnipc_abi::metadata::Constant;
use catnipc_builtins::type_object::TypeObject;
use catnipc_runtime::core::library::MemberKind;
use catnipc_runtime::core::program::program;
use catnipc_runtime::protocol::module;
use catnipc_runtime::types::exception;
use catnipc_runtime::{Result, Value};

use super::ffi::{Gil, Py};
use super::glue::ask;

/// Catnip's own value for `class`. A program that does not name it has no use for that, and has not linked it.
pub fn own(gil: Gil, class: &Py) -> Result<Option<Value>> {
    let [module, name] = &gil.items(&ask(gil, "shared_class", [class])?)[..] else { return Ok(None) };
    let own = match (gil.as_str(module)?, gil.as_str(name)?) {
        ("builtins", name) => global(name),
        (module, name) => member(module, name),
    };
    Ok(own.filter(|own| TypeObject::from_value(own).is_some() || exception::as_class(own).is_some()))
}

fn global(wanted: &str) -> Option<Value> {
    let is_it = |constant: &Constant| matches!(constant, Constant::Builtin { name, .. } if name.text() == wanted);
    program().metadata.constants.iter().any(is_it).then(|| (program().library.global)(wanted, ModuleId::MAIN))?
}

fn member(module: &str, name: &str) -> Option<Value> {
    module::imported_library(module)?;
    let member = (program().library.module)(module)?.values.iter().find(|member| member.name == name)?;
    let is_own = !program().metadata.borrows_member(module, name);
    (is_own && matches!(member.kind, MemberKind::Type(_) | MemberKind::Value)).then(|| (member.make)(ModuleId::MAIN))
}
