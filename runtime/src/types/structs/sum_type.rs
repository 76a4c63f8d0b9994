//! An enum or a union as a value, whose attributes are its variants.

use std::borrow::Cow;

use catnipc_abi::ids::DeclarationId;
use catnipc_abi::metadata::{Declaration, DeclarationKind, Payload};
use catnipc_abi::shape::Shape;

use super::StructType;
use super::registry::{self, Variant};
use super::struct_type::Parts;
use crate::core::delegation;
use crate::core::program::program;
use crate::core::serialize::{Rebuild, Serializer};
use crate::{Error, Name, Object, Result, TextBuf, Trace, Value};

#[derive(Trace)]
pub struct SumType {
    pub(super) declaration: &'static Declaration,
    /// One for each variant: the variant itself if it is bare, else its constructor.
    variants: Vec<Value>,
    /// One for each method.
    functions: Vec<Value>,
}

impl SumType {
    pub(super) fn declare(id: DeclarationId, functions: &[Value]) -> Value {
        let declarations = &program().metadata.declarations;
        let declaration = &declarations[id];
        let variants = declaration.variants.iter().enumerate().map(|(at, variant)| match &variant.payload {
            Payload::Bare(number) => Value::variant(*number),
            Payload::Fields { type_id, fields } => {
                let name = Name::of(&format!("{}.{}", declaration.name, variant.name));
                let shape = Shape::of_variant(declarations, id, at);
                StructType::create(Parts {
                    own_functions: shape.own_methods().iter().map(|method| functions[method.index].clone()).collect(),
                    type_id: *type_id,
                    ancestors: Vec::new(),
                    defaults: vec![Value::UNSET; fields.len()],
                    caught_as: [name.text()].into(),
                    name,
                    declaration,
                    shape,
                })
            }
        });
        SumType { declaration, variants: variants.collect(), functions: functions.to_vec() }.register(|_| true)
    }

    /// Makes the type a value, and the owner of each bare variant for which `takes_over` is true.
    fn register(self, takes_over: fn(u32) -> bool) -> Value {
        let (declaration, owner) = (self.declaration, Value::object(self));
        registry::add_sum_type(declaration, &owner);
        for variant in &declaration.variants {
            if let Payload::Bare(number) = variant.payload
                && takes_over(number)
            {
                let (type_name, name, owner) = (declaration.name, variant.name, owner.clone());
                registry::add_variant(number, Variant { type_name, name, owner });
            }
        }
        owner
    }

    /// A bare variant, or the constructor of one with a payload.
    pub(crate) fn variant(&self, name: Name) -> Option<&Value> {
        self.declaration.variants.iter().position(|variant| variant.name == name).map(|at| &self.variants[at])
    }

    /// The method `name` of the bare variant numbered `variant`.
    pub(crate) fn method_of(variant: u32, name: Name) -> Option<Value> {
        let owner = registry::variant(variant).owner;
        let owner = owner.downcast::<SumType>()?;
        owner.declaration.methods.iter().position(|method| method.name == name).map(|at| owner.functions[at].clone())
    }

    /// The names of the methods of the bare variant numbered `variant`.
    pub(crate) fn method_names_of(variant: u32) -> impl Iterator<Item = Name> {
        let declaration = registry::variant(variant).owner.downcast::<SumType>().map(|owner| owner.declaration);
        declaration.into_iter().flat_map(|declaration| &declaration.methods).map(|method| method.name)
    }
}

impl Object for SumType {
    fn type_name(&self) -> &str {
        if self.declaration.kind == DeclarationKind::Enum { "enum" } else { "union" }
    }

    fn type_of(&self) -> Cow<'_, str> {
        format!("catnip{}type", self.type_name()).into()
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<", self.type_name(), " '", self.declaration.name.text()]);
        if !self.declaration.type_params.is_empty() {
            let params: Vec<_> = self.declaration.type_params.iter().map(|param| param.text()).collect();
            out.extend(["[", &params.join(", "), "]"]);
        }
        out.push_str("'>");
        Ok(())
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        let found = self.variant(name).cloned().or_else(|| delegation::name_of_type(name, self.declaration.name));
        Some(found.ok_or_else(|| {
            Error::attribute(format!("{} '{}' has no variant '{name}'", self.type_name(), self.declaration.name))
                .among(name.text(), self.declaration.variants.iter().map(|variant| variant.name.text()))
        }))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        self.declaration.variants.iter().map(|variant| variant.name.exact().into()).collect()
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        to.put(&self.declaration).put(&self.variants).put(&self.functions);
        Some(|from| {
            let copy = SumType { declaration: from.take(), variants: from.take(), functions: from.take() };
            registry::adopt_name(copy.declaration);
            Ok(copy.register(|variant| !registry::has_variant(variant)))
        })
    }
}
