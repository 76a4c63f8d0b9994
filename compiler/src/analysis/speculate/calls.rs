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
use crate::ssa::{Const, FunctionId};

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
        let mut result = if callee.hides_objects() { self.unknown_call(args) } else { Speculated::default() };
        let tables = &self.program.tables;
        for &object in &callee.objects {
            result.absorb(&match object {
                Object::Closure(function) => self.call_function(function, args, shape),
                Object::Bound(function) => {
                    self.call_function(function, &[&[Speculated::default()], args].concat(), shape)
                }
                Object::Type(declaration) => {
                    self.construct(self.program.tables.metadata.declarations[declaration].type_id, args, shape)
                }
                Object::Library(constant) => self.library_call(tables.descriptor(Const::Heap(constant)), args, shape),
                Object::Member(module, name) => self.library_call(
                    tables.library_member(module, name).and_then(|it| it.descriptor.as_ref()),
                    args,
                    shape,
                ),
                Object::Owned(_) | Object::Container(..) | Object::Module(_) => continue,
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
        let owners = args[0].owners_of(name, facts).into_iter();
        let methods = Vec::from_iter(owners.filter_map(|owner| Some((owner, facts.method(owner, name)?.0))));
        for &(owner, function) in &methods {
            let receiver = Speculated::object(Object::Owned(owner));
            result.absorb(&self.call_function(function, &[&[receiver], &args[1..]].concat(), shape));
        }
        // These belong to types whose shape is not known.
        for &function in facts.methods_named(name).iter().filter(|_| args[0].is_open()) {
            if methods.iter().all(|&(_, known)| known != function) {
                result.absorb(&self.call_function(function, args, shape));
            }
        }
        result
    }

    pub(super) fn call_method(&mut self, name: Name, args: &[Speculated], shape: CallShapeId) -> Speculated {
        let (program, receiver) = (self.program, &args[0]);
        let mut result = self.methods(name, args, shape);
        if receiver.fields(name, self.facts).next().is_some() {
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
        for module in receiver.objects.iter().filter_map(Object::as_module) {
            result.absorb(&self.call(&self.library_member(module, name), &args[1..], shape));
        }
        let is_only_declared = !self.facts.owners_of(name).is_empty()
            && !program.tables.metadata.meets_python()
            && program.tables.catalogue.all_named(program.tables.names.text(name)).next().is_none();
        if receiver.is_module() || is_only_declared {
            return result;
        }
        if receiver.is_open() || receiver.objects.iter().any(|it| matches!(it, Object::Library(_) | Object::Member(..)))
        {
            let unknown = self.unknown_call(args);
            let found = self.method_of_pattern(program.tables.names.text(name), args.len() - 1);
            return result.or(&found.unwrap_or(unknown));
        }
        result.or(&self.library_method(program.tables.names.text(name), args, shape))
    }
}
