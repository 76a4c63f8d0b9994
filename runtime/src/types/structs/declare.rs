//! Running a `struct`, `trait`, `enum` or `union` statement.

use catnipc_abi::ids::DeclarationId;
use catnipc_abi::metadata::{Declaration, DeclarationKind};
use catnipc_abi::shape::{Method, Mistake, Shape};

use super::registry::{self, Trait};
use super::struct_type::Parts;
use super::{StructType, SumType};
use crate::core::program::program;
use crate::types::exception;
use crate::{Error, Name, Result, Value};

/// Runs a declaration of the program metadata on its values, and returns the type; `None` for a trait.
pub(crate) fn declare(id: DeclarationId, values: &[Value]) -> Result<Value> {
    let declaration = &program().metadata.declarations[id];
    let parent_count = if declaration.kind == DeclarationKind::Struct { declaration.parents.len() } else { 0 };
    let (parents, values) = values.split_at(parent_count);
    let mut values = values.iter();
    let mut next_if = |is_given: bool| is_given.then(|| values.next()).flatten().cloned().unwrap_or(Value::UNSET);
    let defaults: Vec<_> = declaration.fields.iter().map(|field| next_if(field.has_default)).collect();
    let functions: Vec<_> = declaration.methods.iter().map(|method| next_if(!method.is_abstract)).collect();

    let declared = match declaration.kind {
        DeclarationKind::Struct => declare_struct(id, declaration, parents, &defaults, &functions)?,
        DeclarationKind::Enum | DeclarationKind::Union => SumType::declare(id, &functions),
        DeclarationKind::Trait => {
            registry::add_trait(declaration.name, Trait { declaration: id, functions });
            Value::NONE
        }
    };
    registry::add_name(declaration.module, declaration.name, id);
    Ok(declared)
}

fn declare_struct(
    id: DeclarationId,
    declaration: &'static Declaration,
    extended: &[Value],
    own_defaults: &[Value],
    functions: &[Value],
) -> Result<Value> {
    let declarations = &program().metadata.declarations;
    let mut caught_as = vec![declaration.name.text()];
    let mut parents = Vec::new();
    for (name, value) in declaration.parents.iter().zip(extended) {
        if let Some(parent) = value.downcast::<StructType>() {
            caught_as.extend(parent.caught_as.iter());
            parents.push((value, parent));
        } else if let Some(class) = exception::as_class(value) {
            caught_as.extend(class.lineage().map(|class| class.name));
        } else {
            return Err(Error::runtime(format!("Unknown base struct '{name}'")));
        }
    }
    // Diamonds would otherwise double the list at each level.
    caught_as[1..].sort_unstable();
    caught_as.dedup();

    let shapes: Vec<_> = parents.iter().map(|(_, parent)| &parent.shape).collect();
    let shape = Shape::of(declarations, id, &shapes, |name| registry::find_trait(name).map(|found| found.declaration))
        .map_err(|mistake| Error::runtime(describe(declaration.name, &mistake)))?;

    let mut ancestors = vec![Value::NONE; shape.mro().len() - 1];
    for ancestor in parents.iter().flat_map(|&(value, parent)| [value].into_iter().chain(&parent.ancestors)) {
        let depth = shape.depth_of(&StructType::of(ancestor).shape).expect("the order holds every ancestor");
        ancestors[depth - 1] = ancestor.clone();
    }
    let default = |name, index: usize| {
        let inherited = parents.iter().find_map(|(_, parent)| Some(&parent.defaults[parent.shape.field_index(name)?]));
        inherited.unwrap_or_else(|| &own_defaults[index]).clone()
    };
    let defaults = shape.fields.iter().map(|field| default(field.name, field.index)).collect();
    let function = |method: &Method| {
        if method.declaration == id {
            return functions[method.index].clone();
        }
        let source = registry::find_trait(declarations[method.declaration].name);
        source.expect("the shape was made from this trait").functions.swap_remove(method.index)
    };
    let own_functions = shape.own_methods().iter().map(function).collect();
    let (name, type_id, caught_as) = (declaration.name, declaration.type_id, caught_as.into());
    Ok(StructType::create(Parts { name, declaration, type_id, shape, ancestors, defaults, own_functions, caught_as }))
}

/// `'a', 'b'`, in alphabetical order.
pub(super) fn quoted(names: impl Iterator<Item = Name>) -> String {
    let mut names: Vec<_> = names.map(Name::text).collect();
    names.sort_unstable();
    format!("'{}'", names.join("', '"))
}

fn describe(name: Name, mistake: &Mistake) -> String {
    match mistake {
        Mistake::UnknownTrait(unknown) => format!("Trait '{unknown}' not found"),
        Mistake::CyclicTrait(cyclic) => format!("Cycle detected in trait hierarchy involving '{cyclic}'"),
        Mistake::InheritedField(field) => format!("Struct '{name}' redefines inherited field '{field}'"),
        Mistake::NoResolutionOrder => format!("Cannot create a consistent MRO for '{name}': C3 linearization failed"),
        Mistake::TraitConflict { method, traits: [first, second] } => {
            format!("Method '{method}' has conflicting definitions from traits '{first}' and '{second}'")
        }
        Mistake::Unimplemented(methods) => {
            format!("struct '{name}' must implement abstract method(s): {}", quoted(methods.iter().copied()))
        }
    }
}
