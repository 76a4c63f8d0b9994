//! Types by their names and instances by the names of their fields, as a pickle holds them.

use catnipc_abi::ids::{DeclarationId, ModuleId};
use catnipc_abi::metadata::{Declaration, Payload};

use super::{StructType, SumType, registry, with_type};
use crate::core::program::program;
use crate::{Error, Instance, Name, Result, Value, View};

/// The type that the first run of a declaration has made, or one of the variants of that union.
pub struct FirstRun {
    pub value: Value,
    pub module: ModuleId,
    pub name: Name,
    pub is_top_level: bool,
}

/// One entry for each type that the program can declare, in the same order in every process. It is `None` until the
/// declaration has run.
pub fn first_runs() -> Vec<Option<FirstRun>> {
    let (metadata, mut runs) = (&program().metadata, Vec::new());
    for (number, declaration) in (0..).zip(&metadata.declarations) {
        let own = match declaration.type_id {
            Some(type_id) => registry::type_of_id(type_id),
            None => registry::sum_type(DeclarationId::from_u32(number)),
        };
        let constructors = declaration.variants.iter().filter_map(|variant| match variant.payload {
            Payload::Fields { type_id, .. } => Some(registry::type_of_id(type_id?)),
            Payload::Bare(_) => None,
        });
        let is_top_level = metadata.top_level_declarations.contains(&number);
        runs.extend(constructors.chain([own]).map(|value| {
            let (declaration, name) = declaration_of(&value)?;
            Some(FirstRun { module: declaration.module, value, name, is_top_level })
        }));
    }
    runs
}

/// The declaration and the name of a struct type, an enum or a union.
pub fn declaration_of(kind: &Value) -> Option<(&'static Declaration, Name)> {
    let of_sum_type = || kind.downcast::<SumType>().map(|sum| (sum.declaration, sum.declaration.name));
    kind.downcast::<StructType>().map(|kind| (kind.declaration, kind.name)).or_else(of_sum_type)
}

/// The enum or the union of a bare variant, and the variant's name.
pub fn owner_of(variant: &Value) -> Option<(Value, Name)> {
    let View::Variant(number) = variant.view() else { return None };
    let variant = registry::variant(number);
    Some((variant.owner, variant.name))
}

/// An instance whose `given` fields are `None` until [`restore_field`] sets them, and whose others have their defaults.
/// Its `init` does not run.
pub fn blank(this: &Value, given: &[Name]) -> Result<Value> {
    let kind = this.downcast::<StructType>().filter(|kind| !kind.is_abstract);
    let kind = kind.ok_or_else(|| Error::type_error("the pickle has an instance of a type that can have none"))?;
    given.iter().try_for_each(|&name| field_index(kind, name).map(drop))?;
    let made = StructType::empty_instance(this, false);
    let instance = made.as_instance().expect("it has just been made");
    for (at, field) in kind.shape.fields.iter().enumerate().filter(|(_, field)| !given.contains(&field.name)) {
        if kind.defaults[at].is_unset() {
            let (kind, field) = (kind.name, field.name);
            return Err(Error::type_error(format!(
                "the pickled '{kind}' lacks the field '{field}', which has no default"
            )));
        }
        instance.store(at, kind.check_field(at, &kind.defaults[at])?);
    }
    Ok(made)
}

/// Sets a field of an instance that is being loaded or copied. A cycle may have made it a key already, which froze it.
pub fn restore_field(instance: &Instance, name: Name, value: &Value) -> Result<()> {
    with_type(instance, |kind| {
        let at = field_index(kind, name)?;
        instance.store(at, kind.check_field(at, value)?);
        Ok(())
    })
}

fn field_index(kind: &StructType, name: Name) -> Result<usize> {
    let refusal = || format!("the pickled '{}' has a field '{name}', which the program's struct lacks", kind.name);
    kind.shape.field_index(name).ok_or_else(|| Error::type_error(refusal()))
}
