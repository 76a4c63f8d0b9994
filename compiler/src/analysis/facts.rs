//! What is certain about the whole program: which globals are constants, how structs are laid out,
//! and which attributes are never assigned.

use catnipc_abi::descriptor::Reflection;
use catnipc_abi::ids::{DeclarationId, ModuleId};
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::{Declaration, DeclarationKind, Payload};
use catnipc_abi::shape::Shape;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;
use cranelift_entity::{EntitySet, SecondaryMap};
use foldhash::{HashMap, HashSet};

use super::namespaces::{Namespace, NamespaceUses};
use crate::ssa::flow::Flow;
use crate::ssa::{Const, Function, FunctionId, GlobalId, Inst, Op, Program, Slot, Tables, Val};

/// What a value surely is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Known {
    Constant(Const),
    /// The type of a declaration that runs once.
    Type(DeclarationId),
    Library(Name),
    /// The namespace of a file.
    Namespace(ModuleId),
}

/// What an instance of a class, or a bare variant, has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Owner {
    TypeId(TypeId),
    Variant(u32),
}

#[derive(Default)]
pub struct Facts {
    globals: SecondaryMap<GlobalId, Option<Known>>,
    exports: HashMap<(ModuleId, Name), Known>,
    shapes: HashMap<Owner, Shape>,
    /// The owners that have a field or a method of each name, in ascending order.
    owners_by_member: HashMap<Name, Vec<Owner>>,
    /// For each declaration, what its run is given for each method, and for each field's default.
    methods: HashMap<(DeclarationId, usize), (FunctionId, Option<Const>)>,
    defaults: HashMap<(DeclarationId, usize), Const>,
    /// How many declarations have each name.
    declared_names: HashMap<Name, u32>,
    /// Every method name, with the functions that have it.
    methods_by_name: HashMap<Name, Vec<FunctionId>>,
    method_functions: HashSet<FunctionId>,
    single_declarations: EntitySet<DeclarationId>,
    /// Found only if a namespace that escapes may be changed.
    namespaces: NamespaceUses,
    stored_names: HashSet<Name>,
    /// Whether the program can reach `setattr` or the like.
    stores_any_name: bool,
    /// Whether Python may get hold of an instance, and store to any of its fields.
    meets_python: bool,
}

/// A number for each file that is above those of the files that it imports, unless they form a cycle.
fn import_ranks(tables: &Tables) -> Vec<usize> {
    let modules = &tables.metadata.modules;
    let (mut ranks, mut is_seen, mut next) = (vec![0; modules.len()], vec![false; modules.len()], 0);
    let mut pending = Vec::from_iter(modules.first().map(|main| (0, main.imports.iter())));
    while let Some((module, imports)) = pending.last_mut() {
        is_seen[*module] = true;
        match imports.map(|&(_, file)| file.as_u32() as usize).find(|&file| !is_seen[file]) {
            Some(file) => pending.push((file, modules[file].imports.iter())),
            None => {
                (ranks[*module], next) = (next, next + 1);
                pending.pop();
            }
        }
    }
    ranks
}

impl Facts {
    pub fn of(program: &Program) -> Facts {
        let (mut facts, tables) = (Facts::default(), &program.tables);
        facts.stores_any_name = tables
            .metadata
            .constants
            .iter()
            .any(|constant| tables.descriptor_of(constant).is_some_and(|it| it.reflection == Reflection::Stores));
        tables
            .metadata
            .declarations
            .iter()
            .for_each(|declaration| *facts.declared_names.entry(declaration.name).or_default() += 1);
        facts.meets_python = tables.metadata.meets_python();
        if facts.meets_python || facts.stores_any_name {
            facts.namespaces = NamespaceUses::of(program);
        }
        facts.single_declarations = program.single_declarations.clone();
        facts.stored_names = program.stored_names.clone();
        // A function is numbered after its parent.
        let ranks = import_ranks(tables);
        let mut order: Vec<_> = program.functions.values().collect();
        order.sort_by_key(|func| ranks[func.module.as_u32() as usize]);
        for func in order {
            facts.scan(func, program);
        }
        for (&owner, shape) in &facts.shapes {
            let names = shape.fields.iter().map(|field| field.name).chain(shape.methods().iter().map(|it| it.name));
            names.for_each(|name| facts.owners_by_member.entry(name).or_default().push(owner));
        }
        for owners in facts.owners_by_member.values_mut() {
            owners.sort_unstable();
            owners.dedup();
        }
        facts
    }

    fn scan(&mut self, func: &Function, program: &Program) {
        let (flow, tables) = (Flow::of(func), &program.tables);
        let definitions = func.definitions();
        let mut known = SecondaryMap::<Val, Option<Known>>::new();
        for &block in &flow.order {
            for inst in &func.blocks[block].insts {
                let of = |value| func.as_constant(value).map(Known::Constant).or(known[value]);
                let found = match inst.op {
                    // Only a global that has one store is ever read as fixed.
                    Op::StoreGlobal(global) => {
                        self.globals[global] = of(inst.args[0]);
                        None
                    }
                    Op::Runtime(Operation::Declare, Immediate::Declaration(declaration)) => {
                        self.declare(declaration, &inst.args, tables, of, |value| match definitions[value]?.op {
                            Op::Runtime(Operation::MakeClosure, Immediate::Function(function)) => Some(function),
                            _ => None,
                        });
                        self.result_of(inst.op, None, tables)
                    }
                    Op::Runtime(Operation::Export, Immediate::Module(module)) => {
                        definitions[inst.args[1]]
                            .into_iter()
                            .for_each(|globals| self.export(module, globals, program, of));
                        None
                    }
                    op => self.result_of(op, inst.args.first().and_then(|&first| of(first)), tables),
                };
                inst.result.into_iter().for_each(|result| known[result] = found);
            }
        }
    }

    /// What is known of the result of `op`, given its first argument.
    pub fn result_of(&self, op: Op, first: Option<Known>, tables: &Tables) -> Option<Known> {
        match (op, first) {
            (Op::FixedGlobal(global), _) => self.globals[global],
            (Op::Runtime(Operation::Declare, Immediate::Declaration(declaration)), _) => {
                self.single_declarations.contains(declaration).then_some(Known::Type(declaration))
            }
            (Op::Runtime(Operation::ImportFile, Immediate::Module(module)), _) => Some(Known::Namespace(module)),
            (Op::Runtime(Operation::ImportLibrary, Immediate::Name(name)), _) => {
                tables.is_library_module(name).then_some(Known::Library(name))
            }
            (
                Op::Runtime(Operation::GetAttr | Operation::ImportName, Immediate::Name(name)),
                Some(Known::Namespace(module)),
            ) => self
                .exports
                .get(&(module, name))
                .copied()
                .filter(|_| self.is_fixed_member(Namespace::File(module), name)),
            _ => None,
        }
    }

    /// Notes what is known of the exports of a module.
    fn export(&mut self, module: ModuleId, globals: &Inst, program: &Program, of: impl Fn(Val) -> Option<Known>) {
        let Op::Runtime(Operation::VariablesDict, Immediate::Shape(shape)) = globals.op else { return };
        let names = &program.tables.metadata.call_shapes[shape].keywords;
        for (&name, &value) in names.iter().zip(&globals.args) {
            if let Some(known) = of(value).filter(|&known| known != Known::Constant(Const::UNSET))
                && program.exported_names.contains(&(module, name))
            {
                self.exports.insert((module, name), known);
            }
        }
    }

    fn declare(
        &mut self,
        id: DeclarationId,
        values: &[Val],
        tables: &Tables,
        of: impl Fn(Val) -> Option<Known>,
        closure: impl Fn(Val) -> Option<FunctionId>,
    ) {
        let declarations = &tables.metadata.declarations;
        let declaration = &declarations[id];
        let (parents, rest) =
            values.split_at(if declaration.kind == DeclarationKind::Struct { declaration.parents.len() } else { 0 });
        let mut rest = rest
            .iter()
            .map(|&value| (value, if let Some(Known::Constant(constant)) = of(value) { Some(constant) } else { None }));
        for (at, _) in declaration.fields.iter().enumerate().filter(|(_, field)| field.has_default) {
            self.defaults.extend(rest.next().and_then(|(_, constant)| constant).map(|constant| ((id, at), constant)));
        }
        for ((at, method), (value, constant)) in
            declaration.methods.iter().enumerate().filter(|(_, method)| !method.is_abstract).zip(rest)
        {
            let function = constant.and_then(|constant| tables.function_of(constant)).or_else(|| closure(value));
            self.methods.extend(function.map(|function| ((id, at), (function, constant))));
            self.methods_by_name.entry(method.name).or_default().extend(function);
            self.method_functions.extend(function);
        }

        for (at, variant) in declaration.variants.iter().enumerate() {
            let owner = match variant.payload {
                Payload::Bare(number) => self.has_unique_name(declaration).then_some(Owner::Variant(number)),
                Payload::Fields { type_id, .. } => type_id.map(Owner::TypeId),
            };
            self.shapes.extend(owner.map(|owner| (owner, Shape::of_variant(declarations, id, at))));
        }
        let Some(type_id) = declaration.type_id else { return };
        let is_exception_class =
            |parent| matches!(parent, Some(Known::Constant(constant)) if tables.builtin_name(constant).is_some());
        let parent_shape = |parent| match parent {
            Some(Known::Type(parent)) => self.shape(Owner::TypeId(declarations[parent].type_id?)),
            _ => None,
        };
        let parents: Option<Vec<&Shape>> = parents
            .iter()
            .map(|&parent| of(parent))
            .filter(|&parent| !is_exception_class(parent))
            .map(parent_shape)
            .collect();
        let find_trait = |name| {
            let found = declarations.iter().position(|each| {
                each.name == name && each.kind == DeclarationKind::Trait && self.has_unique_name(each)
            });
            found.map(|at| DeclarationId::from_u32(at as u32))
        };
        let shape = parents.and_then(|parents| Shape::of(declarations, id, &parents, find_trait).ok());
        self.shapes.extend(shape.map(|shape| (Owner::TypeId(type_id), shape)));
    }

    /// Patterns and variants go by the name of a type, so only then does its class stand for it.
    pub fn has_unique_name(&self, declaration: &Declaration) -> bool {
        self.declared_names[&declaration.name] == 1
    }

    /// What a file exports under a name, until something replaces it.
    pub fn original_export(&self, module: ModuleId, name: Name) -> Option<Known> {
        self.exports.get(&(module, name)).copied()
    }

    pub fn owners_of(&self, member: Name) -> &[Owner] {
        self.owners_by_member.get(&member).map_or(&[], Vec::as_slice)
    }

    pub fn shape(&self, owner: Owner) -> Option<&Shape> {
        self.shapes.get(&owner)
    }

    /// The function of a method of a shape, and its closure if that is a constant.
    pub fn function(&self, method: catnipc_abi::shape::Method) -> Option<(FunctionId, Option<Const>)> {
        self.methods.get(&(method.declaration, method.index)).copied()
    }

    /// As [`Facts::function`], for what `receiver.name(...)` calls with the receiver first.
    pub fn method(&self, owner: Owner, name: Name) -> Option<(FunctionId, Option<Const>)> {
        let shape = self.shape(owner).filter(|shape| shape.field_index(name).is_none())?;
        self.function(shape.method(name).filter(|method| !method.is_static)?)
    }

    /// As [`Facts::function`], for `super.name` in a method of `declaration`.
    pub fn super_method(&self, type_id: TypeId, declaration: i64, name: Name) -> Option<(FunctionId, Option<Const>)> {
        self.function(
            self.shape(Owner::TypeId(type_id))?.super_method(DeclarationId::from_u32(declaration as u32), name)?,
        )
    }

    pub fn field(&self, type_id: TypeId, name: Name) -> Option<Slot> {
        let index = self.shape(Owner::TypeId(type_id))?.field_index(name)?.try_into().ok()?;
        Some(Slot::Field { index, name, fixed: !self.may_be_stored(name) })
    }

    /// Whether anything may store to a field of that name, once its instance is made.
    pub fn may_be_stored(&self, name: Name) -> bool {
        self.meets_python || self.stores_any_name || self.stored_names.contains(&name)
    }

    pub fn default_of(&self, field: &catnipc_abi::shape::Field) -> Option<Const> {
        self.defaults.get(&(field.declaration, field.index)).copied()
    }

    pub fn is_method(&self, function: FunctionId) -> bool {
        self.method_functions.contains(&function)
    }

    pub fn methods_named(&self, name: Name) -> &[FunctionId] {
        self.methods_by_name.get(&name).map_or(&[], Vec::as_slice)
    }

    /// Whether nothing can replace a member of a module: no statement assigns that name, and neither `setattr` nor
    /// Python can get hold of the namespace.
    pub fn is_fixed_member(&self, namespace: Namespace, name: Name) -> bool {
        !self.stored_names.contains(&name) && !self.namespaces.escapes(namespace)
    }
}
