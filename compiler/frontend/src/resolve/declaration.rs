//! `struct`, `trait`, `enum` and `union` statements. Each binds a global, wherever it stands.

use super::function::Role;
use super::*;

impl<'a> Resolver<'a, '_> {
    pub(super) fn declare_struct(&mut self, written: &'a ast::Struct) -> ExprKind {
        let mut defaults = Vec::new();
        let fields = written.fields.iter().map(|field| {
            let default = field.default.as_ref().map(|default| {
                defaults.push(self.expr(default));
                defaults.len() - 1
            });
            Field { default, ..required_field(field) }
        });
        let kind = DeclarationKind::Struct { fields: fields.collect(), traits: self.traits(&written.implements) };
        let declaration = self.add_declaration(&written.name, kind, &written.methods);
        let parents = written.extends.iter().map(|parent| self.read_name(parent)).collect();
        ExprKind::Declare(Box::new(Declare { declaration, defaults, parents }))
    }

    pub(super) fn declare_trait(&mut self, written: &'a ast::Trait) -> ExprKind {
        let parents = self.traits(&written.extends);
        // They are read wherever the trait is implemented, which may be in a function.
        for &parent in &parents {
            self.loader.program.globals[parent].read_by_function = true;
        }
        declare(self.add_declaration(&written.name, DeclarationKind::Trait { parents }, &written.methods))
    }

    pub(super) fn declare_enum(&mut self, written: &'a ast::Enum) -> ExprKind {
        declare(self.add_declaration(&written.name, DeclarationKind::Enum { variants: texts(&written.variants) }, &[]))
    }

    pub(super) fn declare_union(&mut self, written: &'a ast::Union) -> ExprKind {
        let variants = written.variants.iter().map(|variant| Variant {
            name: variant.name.text.clone(),
            fields: variant.fields.iter().map(required_field).collect(),
        });
        let kind = DeclarationKind::Union { type_params: texts(&written.type_params), variants: variants.collect() };
        declare(self.add_declaration(&written.name, kind, &written.methods))
    }

    fn traits(&mut self, names: &[ast::Name]) -> Vec<GlobalId> {
        let read = |name: &ast::Name| {
            let global = self.loader.global(self.module, Namespace::Trait, &name.text);
            self.loader.program.globals[global].read_by_function |= self.in_function();
            global
        };
        names.iter().map(read).collect()
    }

    fn add_declaration(
        &mut self,
        name: &ast::Name,
        kind: DeclarationKind,
        written: &'a [ast::Method],
    ) -> DeclarationId {
        let global = if matches!(kind, DeclarationKind::Trait { .. }) {
            let global = self.loader.global(self.module, Namespace::Trait, &name.text);
            self.count_store(global);
            global
        } else {
            self.store_to_global(&name.text)
        };
        let is_struct = matches!(kind, DeclarationKind::Struct { .. });
        let declaration = self.loader.program.declarations.push(Declaration {
            name: name.text.clone(),
            span: name.span,
            module: self.module,
            global,
            kind,
            methods: Vec::new(),
        });
        let mut methods = indexmap::IndexMap::new();
        for method in written {
            let ast::Method { is_static, is_abstract, .. } = *method;
            let role = if is_abstract {
                Role::Abstract
            } else if is_struct && !is_static {
                Role::InstanceMethod(declaration)
            } else {
                Role::Plain
            };
            let function = self.function(&method.function, format!("{}.{}", name.text, method.name.text), role);
            // Of two methods with one name, the later wins.
            methods
                .insert(&method.name.text, Method { name: method.name.text.clone(), function, is_static, is_abstract });
        }
        self.loader.program.declarations[declaration].methods = methods.into_values().collect();
        declaration
    }
}

fn declare(declaration: DeclarationId) -> ExprKind {
    ExprKind::Declare(Box::new(Declare { declaration, defaults: Vec::new(), parents: Vec::new() }))
}

fn required_field(field: &ast::Param) -> Field {
    Field { name: field.name.text.clone(), annotation: field.annotation.clone(), default: None }
}

fn texts(names: &[ast::Name]) -> Vec<String> {
    names.iter().map(|name| name.text.clone()).collect()
}
