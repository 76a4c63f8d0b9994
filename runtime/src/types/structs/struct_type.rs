//! A struct type as a value: one run of a declaration, or a variant of a union that has a payload.

use std::sync::Arc;

use catnipc_abi::ids::DeclarationId;
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::Declaration;
use catnipc_abi::shape::{Field, Method, Shape};
use foldhash::HashMap;

use super::operators::Overloads;
use super::registry;
use crate::core::delegation;
use crate::core::object::Sealed;
use crate::core::serialize::{Rebuild, Serializer};
use crate::protocol::call::Arguments;
use crate::protocol::{annotation, module};
use crate::{Args, Error, Instance, Name, Object, Result, TextBuf, Trace, Typed, Value};

#[derive(Trace)]
pub struct StructType {
    pub name: Name,
    /// For a variant, this is the declaration of its union.
    pub declaration: &'static Declaration,
    #[trace(skip)]
    pub shape: Shape,
    #[trace(skip)]
    pub(super) type_id: Option<TypeId>,
    /// The other structs of the resolution order.
    pub(super) ancestors: Vec<Value>,
    /// One for each field; unset for a required one.
    pub(super) defaults: Vec<Value>,
    /// One for each of [`Shape::own_methods`].
    own_functions: Vec<Value>,
    /// One for each of [`Shape::methods`].
    pub(super) functions: Vec<Value>,
    #[trace(skip)]
    members: HashMap<Name, Member>,
    #[trace(skip)]
    pub(super) overloads: Overloads,
    pub(super) is_abstract: bool,
    /// The names by which a handler catches an instance, the type's own first.
    pub(super) caught_as: Arc<[&'static str]>,
}

/// What a name means on an instance: the place of a field, or of a function of the type.
#[derive(Clone, Copy)]
pub(crate) enum Member {
    Field(u32),
    Method(u32),
    Static(u32),
}

/// What a declaration provides; the rest of a [`StructType`] follows from it.
pub(super) struct Parts {
    pub name: Name,
    pub declaration: &'static Declaration,
    /// The class to take, if no earlier run has.
    pub type_id: Option<TypeId>,
    pub shape: Shape,
    pub ancestors: Vec<Value>,
    pub defaults: Vec<Value>,
    pub own_functions: Vec<Value>,
    pub caught_as: Arc<[&'static str]>,
}

#[inline(always)]
pub fn type_of(instance: &Instance) -> Value {
    match instance.typed() {
        Typed::ById(type_id) => registry::type_of_id(type_id),
        Typed::ByValue(value) => value.clone(),
    }
}

/// Lends the type of `instance` to `work`.
#[inline(always)]
pub fn with_type<T>(instance: &Instance, work: impl FnOnce(&StructType) -> T) -> T {
    work(StructType::of(&type_of(instance)))
}

impl StructType {
    pub(super) fn create(parts: Parts) -> Value {
        let Parts { name, declaration, type_id, shape, ancestors, defaults, own_functions, caught_as } = parts;
        let type_id = type_id.filter(|&type_id| registry::type_of_id(type_id).is_none());
        let mut members = HashMap::default();
        for (at, method) in (0..).zip(shape.methods()).filter(|&(_, &it)| shape.method(it.name) == Some(it)) {
            members.insert(method.name, if method.is_static { Member::Static(at) } else { Member::Method(at) });
        }
        members.extend((0..).zip(&shape.fields).map(|(at, field)| (field.name, Member::Field(at))));
        let mut kind = StructType {
            overloads: Overloads::of(&shape),
            is_abstract: shape.is_abstract(),
            functions: Vec::new(),
            name,
            declaration,
            shape,
            type_id,
            ancestors,
            defaults,
            own_functions,
            members,
            caught_as,
        };
        kind.functions = kind.shape.methods().iter().map(|&method| kind.function_of(method).clone()).collect();
        let value = Value::object(kind);
        if let Some(type_id) = type_id {
            registry::take_type_id(type_id, value.clone());
        }
        value
    }

    /// The struct type that `value` is known to be.
    #[inline(always)]
    pub(super) fn of(value: &Value) -> &StructType {
        value.downcast().expect("the type of an instance, and each of its ancestors, is a struct type")
    }

    /// An instance of the struct type `this` whose fields are all `None`, with no check and no `init`.
    pub(crate) fn empty_instance(this: &Value, is_frozen: bool) -> Value {
        let kind = StructType::of(this);
        let fields = Arguments::from_elem(Value::NONE, kind.shape.fields.len());
        let instance = Instance::new(kind.type_id.map_or(Typed::ByValue(this), Typed::ById), &fields);
        instance.as_instance().filter(|_| is_frozen).into_iter().for_each(Instance::freeze);
        instance
    }

    fn function_of(&self, method: Method) -> &Value {
        let owner = method.depth.checked_sub(1).map_or(self, |above| StructType::of(&self.ancestors[above]));
        let at = owner.shape.own_methods().iter().position(|&own| own == Method { depth: 0, ..method });
        &owner.own_functions[at.expect("a method's depth is that of the struct which adds it")]
    }

    #[inline]
    pub(crate) fn member(&self, name: Name) -> Option<Member> {
        self.members.get(&name).copied()
    }

    #[inline]
    pub(crate) fn function(&self, at: u32) -> &Value {
        &self.functions[at as usize]
    }

    /// The names by which a handler catches an instance, the type's own first.
    pub fn lineage(&self) -> &[&'static str] {
        &self.caught_as
    }

    pub fn member_names(&self) -> impl Iterator<Item = Name> + '_ {
        self.members.keys().copied()
    }

    pub(super) fn super_method(&self, declaration: DeclarationId, name: Name) -> Option<Value> {
        self.shape.super_method(declaration, name).map(|method| self.function_of(method).clone())
    }

    /// Whether this struct, or one that it extends, is called `name`.
    pub(crate) fn descends_from(&self, name: Name) -> bool {
        self.name == name || self.ancestors.iter().any(|ancestor| StructType::of(ancestor).name == name)
    }

    /// Tests and converts a value for the field at `index`.
    #[inline]
    pub(crate) fn check_field(&self, index: usize, value: &Value) -> Result<Value> {
        let field = &self.shape.fields[index];
        match field.check {
            Some(check) => annotation::check_field(check, self, field.name, value),
            None => Ok(value.clone()),
        }
    }
}

crate::serialize_data! { struct Field { name, check, has_default, declaration, index } }
crate::serialize_data! { struct Method { name, declaration, index, is_static, is_abstract, depth } }

impl Object for StructType {
    fn header_type_id(_: Sealed) -> TypeId {
        TypeId::STRUCT_TYPE
    }

    fn type_name(&self) -> &str {
        "struct"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<struct '", self.name.text(), "'>"]);
        Ok(())
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, this: &Value, args: Args) -> Option<Result<Value>> {
        Some(self.construct(this, args))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        let function = self.shape.static_method(name).map(|method| self.function_of(method).clone());
        Some(function.or_else(|| delegation::name_of_type(name, self.name)).ok_or_else(|| {
            Error::attribute(format!("'{}' has no attribute '{name}'", self.name))
                .among(name.text(), self.attribute_names().iter().map(|known| known.escaped().into_owned()))
        }))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        let statics = self.shape.methods().iter().filter_map(|method| self.shape.static_method(method.name));
        statics.map(|method| method.name.exact().into()).collect()
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        // The receiver imports such a file too, and must use the type from its own run of the declaration.
        let is_imported = module::files_imported_since_fork().contains(&self.declaration.module);
        to.put(&self.type_id).put(&is_imported).put(&self.ancestors);
        let Shape { fields, .. } = &self.shape;
        to.put(&self.shape.declaration()).put(fields);
        to.put(&self.shape.own_methods().to_vec()).put(&self.shape.methods().to_vec());
        to.put(&self.name).put(&self.declaration).put(&self.defaults).put(&self.own_functions).put(&self.caught_as);
        Some(|from| {
            let (type_id, is_imported, ancestors): (Option<TypeId>, bool, Vec<Value>) =
                (from.take(), from.take(), from.take());
            let own = type_id.filter(|_| is_imported).map(registry::type_of_id);
            Ok(own.filter(|own| !own.is_none()).unwrap_or_else(|| {
                let shapes = ancestors.iter().map(|ancestor| &StructType::of(ancestor).shape);
                let shape = Shape::from_members(from.take(), from.take(), [from.take(), from.take()], shapes);
                let (name, declaration) = (from.take(), from.take());
                let (defaults, own_functions, caught_as) = (from.take(), from.take(), from.take());
                registry::adopt_name(declaration);
                StructType::create(Parts {
                    name,
                    declaration,
                    type_id,
                    shape,
                    ancestors,
                    defaults,
                    own_functions,
                    caught_as,
                })
            }))
        })
    }
}
