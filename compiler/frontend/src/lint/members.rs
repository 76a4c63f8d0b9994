//! Members, fields, methods and variants that their owner lacks. Using one raises an error that a
//! program may mean to catch, so these are warnings.

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::suggest;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::{Sources, Span};
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::inferred_kinds::{InferredKind, InferredKinds, imported};
use super::{MAX_HINTS, from_python, library_types, walk};
use crate::hir::*;
use crate::python;

/// How many members a hint may list.
const MAX_LISTED: usize = 8;

pub(super) struct Finder<'a> {
    program: &'a Program,
    sources: &'a Sources,
    inferred_kinds: &'a InferredKinds<'a>,
    /// The attributes that the program sets on anything, which may be a module.
    added: HashSet<&'a str>,
    /// The attributes that the program asks `hasattr` about.
    tested: HashSet<&'a str>,
    /// The structs that have parents or traits.
    heirs: HashSet<DeclarationId>,
    /// The fields and methods of every type, any of which an heir may have.
    inheritable: HashSet<&'a str>,
    members: HashMap<InferredKind, HashSet<&'a str>>,
    seen: HashSet<(FunctionId, InferredKind, &'a str)>,
}

/// A name that is looked up in something, and is written somewhere within the span.
type Use<'a> = (InferredKind, &'a str, Span);

impl<'a> Finder<'a> {
    pub fn new(program: &'a Program, sources: &'a Sources, inferred_kinds: &'a InferredKinds<'a>) -> Self {
        let (mut added, mut tested, mut heirs) = (HashSet::default(), HashSet::default(), HashSet::default());
        walk(program, None, |_, expr| match &expr.kind {
            ExprKind::SetAttribute { name, .. } => _ = added.insert(name.as_str()),
            ExprKind::Call(call) => {
                added.extend(attribute_given_to(Intrinsic::SetAttr, call, program));
                tested.extend(attribute_given_to(Intrinsic::HasAttr, call, program));
            }
            ExprKind::Declare(declare) => {
                let kind = &program.declarations[declare.declaration].kind;
                let has_traits = matches!(kind, DeclarationKind::Struct { traits, .. } if !traits.is_empty());
                heirs.extend((has_traits || !declare.parents.is_empty()).then_some(declare.declaration));
            }
            _ => {}
        });
        let inheritable = program.declarations.values().flat_map(own_members).collect();
        let (members, seen) = Default::default();
        Finder { program, sources, inferred_kinds, added, tested, heirs, inheritable, members, seen }
    }

    pub fn in_library(&mut self) -> Vec<Diagnostic> {
        let mut found = self.find(None, |owner| matches!(owner, InferredKind::Library(_)));
        found.extend(library_types::missing_members(self.program, self.sources, self.inferred_kinds, &self.added));
        found
    }

    pub fn taken_from_python(&mut self) -> IndexSet<String> {
        let mut found = IndexSet::new();
        walk(self.program, None, |function, expr| {
            for (owner, name, _) in self.uses(function, expr) {
                if let InferredKind::Library(module) = owner
                    && python::has_member(module, name)
                    && self.lacks(owner, name)
                {
                    found.insert(format!("{module}.{name}"));
                }
            }
        });
        found
    }

    pub fn elsewhere(&mut self) -> Vec<Diagnostic> {
        self.find(Some("AttributeError"), |owner| {
            !matches!(owner, InferredKind::Library(_) | InferredKind::Function(_))
        })
    }

    fn find(&mut self, unless_caught: Option<&str>, is_wanted: impl Fn(InferredKind) -> bool) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        walk(self.program, unless_caught, |function, expr| {
            for (owner, name, span) in self.uses(function, expr) {
                if is_wanted(owner) && self.lacks(owner, name) && self.seen.insert((function, owner, name)) {
                    found.extend(self.diagnostic((owner, name, span)));
                }
            }
        });
        found
    }

    /// The names that `expr` itself looks up.
    fn uses(&self, function: FunctionId, expr: &'a Expr) -> Vec<Use<'a>> {
        let of = |object: &Expr, name: &'a str| {
            let span = Span { start: object.span.end.clamp(expr.span.start, expr.span.end), ..expr.span };
            Some((self.inferred_kinds.of_expression(function, object)?, name, span))
        };
        match &expr.kind {
            ExprKind::Attribute { object, name } | ExprKind::SetAttribute { object, name, .. } => {
                Vec::from_iter(of(object, name))
            }
            ExprKind::MethodCall(call) => Vec::from_iter(of(&call.receiver, &call.name)),
            ExprKind::Call(call) if let Some(owner) = self.inferred_kinds.of_expression(function, expr) => {
                let span = Span { start: call.callee.span.end.clamp(expr.span.start, expr.span.end), ..expr.span };
                call.args.keywords.iter().map(|(field, _)| (owner, field.as_str(), span)).collect()
            }
            ExprKind::Import(import)
                if let (ImportForm::Names(names), Some(owner)) = (&import.form, imported(self.program, import)) =>
            {
                names.iter().map(|(name, _)| (owner, name.as_str(), expr.span)).collect()
            }
            ExprKind::Match { arms, .. } => {
                let in_pattern = |pattern: &'a Pattern| match pattern {
                    Pattern::Variant { owner, variant } | Pattern::Struct { owner, variant: Some(variant), .. } => {
                        Vec::from_iter(of(owner, variant))
                    }
                    Pattern::Struct { owner, fields, .. } => (fields.iter().filter_map(|(field, _)| of(owner, field)))
                        .filter_map(|(owner, field, span)| match owner {
                            InferredKind::Type(id) => Some((InferredKind::Instance(id), field, span)),
                            _ => None,
                        })
                        .collect(),
                    _ => Vec::new(),
                };
                arms.iter().flat_map(|arm| &arm.alternatives).flat_map(in_pattern).collect()
            }
            _ => Vec::new(),
        }
    }

    fn lacks(&mut self, owner: InferredKind, name: &str) -> bool {
        let may_have = match owner {
            InferredKind::Library(_) => self.added.contains(name),
            _ if name.starts_with("__") || self.tested.contains(name) => true,
            InferredKind::File(_) => self.added.contains(name),
            _ => self.may_inherit(owner) && self.inheritable.contains(name),
        };
        !may_have && !self.members.entry(owner).or_insert_with(|| members(self.program, owner)).contains(name)
    }

    fn may_inherit(&self, owner: InferredKind) -> bool {
        match owner {
            InferredKind::Instance(id) | InferredKind::Type(id) => self.heirs.contains(&id),
            InferredKind::Receiver(_) => !self.heirs.is_empty(),
            _ => false,
        }
    }

    fn diagnostic(&self, (owner, name, within): Use) -> Option<Diagnostic> {
        if let InferredKind::Library(module) = owner
            && python::has_member(module, name)
        {
            return Some(from_python(&format!("{module}.{name}"), self.sources[within.file].find_word(within, name)));
        }
        let gives_hint = self.seen.len() <= MAX_HINTS;
        let inherited = self.inheritable.iter().take_while(|_| self.may_inherit(owner));
        let mut known: Vec<_> =
            self.members[&owner].iter().chain(inherited).take_while(|_| gives_hint).copied().collect();
        known.sort_unstable();
        let nearest = suggest::for_attribute(name, &known);
        let type_name = |id: DeclarationId| &self.program.declarations[id].name;
        let message = match owner {
            InferredKind::Library(module) => format!("the library module `{module}` has no member `{name}`"),
            InferredKind::File(id) => {
                format!("the module `{}` does not define `{name}`", self.program.modules[id].name)
            }
            // A struct of a file that imports this one may supply it.
            InferredKind::Receiver(_) if nearest.is_none() => return None,
            InferredKind::Instance(id) | InferredKind::Receiver(id) => {
                format!("`{}` has no field or method `{name}`", type_name(id))
            }
            InferredKind::Type(id) if matches!(self.program.declarations[id].kind, DeclarationKind::Struct { .. }) => {
                format!("`{}` has no static method `{name}`", type_name(id))
            }
            InferredKind::Type(id) => format!("`{}` has no variant `{name}`", type_name(id)),
            _ => format!("a {} has no method `{name}`", built_in_type(owner)?),
        };
        known.retain(|name| !name.starts_with("__"));
        let hint = nearest.unwrap_or_else(|| match known.len() {
            1..=MAX_LISTED if !self.may_inherit(owner) => format!("it has `{}`", known.join("`, `")),
            _ => "`dir(value)` lists what it has".to_owned(),
        });
        let code = if matches!(owner, InferredKind::Library(_)) { "missing-member" } else { "missing-attribute" };
        Some(Diagnostic::warning(code, message, self.sources[within.file].find_word(within, name), hint))
    }
}

/// The literal name of an attribute, if this is a call of that builtin.
fn attribute_given_to<'a>(builtin: Intrinsic, call: &'a Call, program: &Program) -> Option<&'a str> {
    let ExprKind::Read(read) = &call.callee.kind else { return None };
    let is_builtin = matches!(read.single()?, Variable::Global(global) if program.catalogue.intrinsic(&program.globals[global].name) == Some(builtin));
    match &call.args.positional.get(1)?.kind {
        ExprKind::Literal(Literal::Str(name)) if is_builtin => Some(name),
        _ => None,
    }
}

fn members(program: &Program, owner: InferredKind) -> HashSet<&str> {
    match owner {
        InferredKind::Library(name) => {
            program.catalogue.module(name).iter().flat_map(|module| &module.members).map(|it| it.name).collect()
        }
        InferredKind::File(id) => {
            program.modules[id].bound.iter().map(|&it| program.globals[it].name.as_str()).collect()
        }
        InferredKind::Instance(id) | InferredKind::Receiver(id) => own_members(&program.declarations[id]).collect(),
        InferredKind::Type(id) => match &program.declarations[id] {
            Declaration { kind: DeclarationKind::Enum { variants }, .. } => {
                variants.iter().map(String::as_str).collect()
            }
            Declaration { kind: DeclarationKind::Union { variants, .. }, .. } => {
                variants.iter().map(|variant| variant.name.as_str()).collect()
            }
            Declaration { methods, .. } => {
                methods.iter().filter(|it| it.is_static).map(|it| it.name.as_str()).collect()
            }
        },
        _ => {
            let table = built_in_type(owner).and_then(|name| program.catalogue.methods_of(name));
            table.iter().flat_map(|table| &table.methods).map(|method| method.name).collect()
        }
    }
}

fn own_members(declaration: &Declaration) -> impl Iterator<Item = &str> {
    let fields = if let DeclarationKind::Struct { fields, .. } = &declaration.kind { &fields[..] } else { &[] };
    fields.iter().map(|field| field.name.as_str()).chain(declaration.methods.iter().map(|method| method.name.as_str()))
}

fn built_in_type(kind: InferredKind) -> Option<&'static str> {
    Some(match kind {
        InferredKind::Str => "str",
        InferredKind::Dict => "dict",
        InferredKind::Collection(CollectionKind::List) => "list",
        InferredKind::Collection(CollectionKind::Tuple) => "tuple",
        InferredKind::Collection(CollectionKind::Set) => "set",
        _ => return None,
    })
}
