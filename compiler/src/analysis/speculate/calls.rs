//! Follows values through calls of functions, methods and constructors.

use catnipc_abi::binding::{Source, binding_plan};
use catnipc_abi::ids::CallShapeId;
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::Payload;
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;

use super::speculated::Object;
use super::{Place, Speculated, Speculator};
use crate::analysis::facts::Owner;
use crate::ssa::FunctionId;

impl Speculator<'_> {
    fn call_function(&mut self, function: FunctionId, args: &[Speculated], shape: CallShapeId) -> Speculated {
        let metadata = &self.program.tables.metadata;
        let keywords = &metadata.call_shapes[shape].keywords;
        let positional = args.len() - keywords.len();
        let params = binding_plan(&metadata.functions[function], positional, keywords).map(|source| match source {
            Source::Argument(at) => args[at].clone(),
            Source::Surplus(from) => self.container(
                Type::LIST,
                4,
                &args[from..positional].iter().fold(Speculated::default(), Speculated::or),
            ),
            Source::Default => Speculated::of(Type::UNSET),
            Source::Missing => Speculated::of(Type::NONE),
        });
        let params: Vec<Speculated> = params.collect();
        self.enter(function, &params)
    }

    pub(super) fn call(&mut self, callee: &Speculated, args: &[Speculated], shape: CallShapeId) -> Speculated {
        let mut result = if callee.is_open() { self.unknown_call(args) } else { Speculated::default() };
        for &object in &callee.objects {
            result.absorb(&match object {
                Object::Closure(function) => self.call_function(function, args, shape),
                Object::Bound(function) => {
                    self.call_function(function, &[&[Speculated::default()], args].concat(), shape)
                }
                Object::Type(declaration) => {
                    self.construct(self.program.tables.metadata.declarations[declaration].type_id, args, shape)
                }
                Object::Library(constant) => self.library_call(constant, args, shape),
                Object::Owned(_) | Object::Container(..) => continue,
            });
        }
        result
    }

    fn construct(&mut self, type_id: Option<TypeId>, args: &[Speculated], shape: CallShapeId) -> Speculated {
        let program = self.program;
        let Some((type_id, layout)) =
            type_id.and_then(|type_id| Some((type_id, self.facts.shape(Owner::TypeId(type_id))?)))
        else {
            return self.unknown_call(args);
        };
        let keywords = &program.tables.metadata.call_shapes[shape].keywords;
        let (positional, named) = args.split_at(args.len() - keywords.len());
        for (at, field) in layout.fields.iter().enumerate() {
            let given =
                positional.get(at).or_else(|| named.get(keywords.iter().position(|&keyword| keyword == field.name)?));
            let value = given.cloned().unwrap_or_else(|| self.read(Place::Default(field.declaration, field.name)));
            self.set_field(type_id, field.name, &value);
        }
        let instance = Speculated::object(Object::Owned(Owner::TypeId(type_id)));
        self.methods(Name::INIT, std::slice::from_ref(&instance), CallShapeId::POSITIONAL);
        instance
    }

    /// Calls the method `name` of each struct or variant that the first argument may be.
    pub(super) fn methods(&mut self, name: Name, args: &[Speculated], shape: CallShapeId) -> Speculated {
        let facts = self.facts;
        let mut result = Speculated::default();
        for (owner, (function, _)) in args[0].owners().filter_map(|owner| Some((owner, facts.method(owner, name)?))) {
            result.absorb(&self.call_function(
                function,
                &[&[Speculated::object(Object::Owned(owner))], &args[1..]].concat(),
                shape,
            ));
        }
        for &function in facts.methods_named(name).iter().filter(|_| args[0].is_open()) {
            result.absorb(&self.call_function(function, args, shape));
        }
        result
    }

    pub(super) fn call_method(&mut self, name: Name, args: &[Speculated], shape: CallShapeId) -> Speculated {
        let (program, receiver) = (self.program, &args[0]);
        let mut result = self.methods(name, args, shape);
        if receiver.type_ids().any(|type_id| self.facts.field(type_id, name).is_some()) {
            let held = self.field(receiver, name);
            result.absorb(&self.call(&held, &args[1..], shape));
        }
        for &object in &receiver.objects {
            let Object::Type(declaration) = object else { continue };
            let variant =
                program.tables.metadata.declarations[declaration].variants.iter().find(|variant| variant.name == name);
            result.absorb(&match variant.map(|variant| &variant.payload) {
                Some(&Payload::Fields { type_id, .. }) => self.construct(type_id, &args[1..], shape),
                _ => self.unknown_call(args),
            });
        }
        if receiver.is_open() || receiver.objects.iter().any(|object| matches!(object, Object::Library(_))) {
            return result.or(&self.unknown_call(args));
        }
        result.or(&self.library_method(program.tables.names.text(name), args, shape))
    }
}
