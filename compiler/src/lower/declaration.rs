//! The metadata of types and annotations, and the statements that declare and import.

use catnipc_abi::ids::{CheckId, ModuleId};
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::{self, Annotation, Check, FieldInfo, MethodInfo, Payload, VariantInfo};
use catnipc_frontend::hir::{self, DeclarationKind, GlobalId, ImportForm, ImportTarget, Type, TypeKind, Variable};
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;
use foldhash::HashMap;

use super::{Lowering, Shared};
use crate::ssa::{Tables, Val};

fn annotation(tables: &mut Tables, written: &Type) -> Annotation {
    let mut all = |types: &[Type]| types.iter().map(|part| annotation(tables, part)).collect();
    match &written.kind {
        TypeKind::Union(members) => Annotation::Either(all(members)),
        TypeKind::Function { params, .. } => Annotation::Function { arity: params.len() as u32 },
        TypeKind::Named { name, args } => match name.as_str() {
            "int" => Annotation::Int,
            "float" => Annotation::Float,
            "str" => Annotation::Str,
            "bool" => Annotation::Bool,
            "None" => Annotation::None,
            "list" => Annotation::List(all(args)),
            "set" => Annotation::Set(all(args)),
            "dict" => Annotation::Dict(all(args)),
            "tuple" => Annotation::Tuple(all(args)),
            _ => Annotation::Named { arguments: all(args), name: tables.name(name) },
        },
    }
}

impl Shared<'_> {
    fn check(&mut self, written: &Type, module: ModuleId) -> CheckId {
        let annotation = annotation(&mut self.tables, written);
        self.tables.check(Check { annotation, text: written.to_string(), module })
    }

    fn fields(&mut self, fields: &[hir::Field], module: ModuleId) -> Vec<FieldInfo> {
        let describe = |field: &hir::Field| FieldInfo {
            name: self.tables.name(&field.name),
            check: field.annotation.as_ref().map(|written| self.check(written, module)),
            has_default: field.default.is_some(),
        };
        fields.iter().map(describe).collect()
    }

    fn names_of(&mut self, globals: &[GlobalId]) -> Vec<Name> {
        globals.iter().map(|&global| self.tables.name(&self.hir.globals[global].name)).collect()
    }

    /// Adds each declaration to the metadata. A struct's parents are added later, when its statement is lowered.
    pub(super) fn describe_declarations(&mut self) {
        let mut type_ids = (TypeId::FIRST_STRUCT.as_u16()..TypeId::LAST.as_u16()).map(TypeId::from_u16);
        let mut variant_numbers = HashMap::default();
        for source in self.hir.declarations.values() {
            let (name, module) = (self.tables.name(&source.name), source.module);
            let method = |method: &hir::Method| MethodInfo {
                name: self.tables.name(&method.name),
                is_static: method.is_static,
                is_abstract: method.is_abstract,
            };
            let mut declaration = metadata::Declaration {
                kind: metadata::DeclarationKind::Struct,
                name,
                module,
                type_id: None,
                parents: Vec::new(),
                traits: Vec::new(),
                type_params: Vec::new(),
                fields: Vec::new(),
                methods: source.methods.iter().map(method).collect(),
                variants: Vec::new(),
            };
            let mut variant = |this: &mut Self, own_name: &str, fields: &[hir::Field]| {
                let (own_name, next) = (this.tables.name(own_name), variant_numbers.len() as u32);
                let payload = match fields {
                    [] => Payload::Bare(*variant_numbers.entry((name, own_name)).or_insert(next)),
                    _ => Payload::Fields { type_id: type_ids.next(), fields: this.fields(fields, module) },
                };
                VariantInfo { name: own_name, payload }
            };
            match &source.kind {
                DeclarationKind::Struct { fields, traits } => {
                    declaration.type_id = type_ids.next();
                    declaration.fields = self.fields(fields, module);
                    declaration.traits = self.names_of(traits);
                }
                DeclarationKind::Trait { parents } => {
                    declaration.kind = metadata::DeclarationKind::Trait;
                    declaration.parents = self.names_of(parents);
                }
                DeclarationKind::Enum { variants } => {
                    declaration.kind = metadata::DeclarationKind::Enum;
                    declaration.variants = variants.iter().map(|name| variant(self, name, &[])).collect();
                }
                DeclarationKind::Union { type_params, variants } => {
                    declaration.kind = metadata::DeclarationKind::Union;
                    declaration.type_params = type_params.iter().map(|name| self.tables.name(name)).collect();
                    declaration.variants =
                        variants.iter().map(|each| variant(self, &each.name, &each.fields)).collect();
                }
            }
            self.tables.metadata.declarations.push(declaration);
        }
    }
}

impl Lowering<'_, '_> {
    /// Checks `value` against an annotation, and returns it converted.
    pub(super) fn checked(&mut self, value: Val, written: &Type) -> Val {
        let check = self.shared.check(written, self.source.module);
        self.run_with(Operation::CheckValue, check, &[value])
    }

    pub(super) fn declare(&mut self, declare: &hir::Declare) -> Val {
        let (source, number) = (&self.shared.hir.declarations[declare.declaration], declare.declaration);
        let defaults: Vec<Val> = declare.defaults.iter().map(|default| self.value(default)).collect();
        let methods: Vec<Val> = source
            .methods
            .iter()
            .filter(|method| !method.is_abstract)
            .map(|method| self.lambda(method.function))
            .collect();
        let mut values = Vec::new();
        for parent in &declare.parents {
            let name = self.shared.tables.name(self.shared.sources[parent.span.file].slice(parent.span));
            self.shared.tables.metadata.declarations[number].parents.push(name);
            values.push(self.read_or_unset(parent));
        }
        values.extend(defaults.into_iter().chain(methods));
        if self.is_top_level()
            && self.repetition == 0
            && self.shared.reruns.runs_once(self.source.module, self.statement)
        {
            self.shared.single_declarations.insert(declare.declaration);
        }
        let declared = self.run_with(Operation::Declare, number, &values);
        if !matches!(source.kind, DeclarationKind::Trait { .. }) {
            self.store(Variable::Global(source.global), declared);
        }
        self.none()
    }

    /// Returns a builtin that has a different value in each module, such as `META`.
    pub(super) fn module_builtin(&mut self, name: &str) -> Val {
        let builtin = self.shared.tables.builtin(name, self.source.module);
        self.b.constant(builtin.expect("the library defines what the language needs"))
    }

    pub(super) fn import(&mut self, import: &hir::Import) -> Val {
        let library_module = self.shared.hir.catalogue.module(&import.spec);
        let namespace = match import.target {
            ImportTarget::File(module) => self.run_with(Operation::ImportFile, module, &[]),
            ImportTarget::External(protocol) if !protocol.admits(library_module.is_some_and(|it| it.is_rust)) => {
                let error = catnipc_runtime::protocol::module::not_found(&import.spec);
                self.fail_with(error.class_name(), &error.message().escaped())
            }
            ImportTarget::External(_) => {
                let name = catnipc_abi::import::external_name(&import.spec, self.source.module);
                self.run_named(Operation::ImportLibrary, &name, &[])
            }
        };
        match &import.form {
            ImportForm::Namespace => return namespace,
            ImportForm::Names(names) => {
                for (name, global) in names {
                    let value = self.run_named(Operation::ImportName, name, &[namespace]);
                    self.store(Variable::Global(*global), value);
                }
            }
            ImportForm::Wild(globals) => self.bind_members(namespace, globals),
        }
        self.none()
    }

    pub(super) fn computed_import(&mut self, call: &hir::Expr, globals: &[GlobalId]) -> Val {
        let bindings = self.value(call);
        self.bind_members(bindings, globals);
        self.run_named(Operation::ImportName, catnipc_abi::import::RESULT_MEMBER, &[bindings])
    }

    /// Stores in each global the member of its name, if there is one.
    fn bind_members(&mut self, namespace: Val, globals: &[GlobalId]) {
        for &global in globals {
            let value = self.run_named(Operation::WildName, &self.shared.hir.globals[global].name, &[namespace]);
            self.if_set(value, |this, value| this.store(Variable::Global(global), value));
        }
    }

    /// Builds the module's namespace, which the top level of an imported file returns.
    pub(super) fn namespace(&mut self) -> Val {
        let meta = match self.module.meta {
            Some(global) => self.load(Variable::Global(global)),
            None => self.module_builtin("META"),
        };
        let globals = self.variables(true, &[]);
        self.run_with(Operation::Export, self.source.module, &[meta, globals])
    }
}
