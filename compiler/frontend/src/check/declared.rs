//! The structs, enums and unions declared so far in a file, and the meaning of annotations.

use catnipc_syntax::ast::{Enum, Name, Param, Struct, Type, TypeKind, Union};
use foldhash::{HashMap, HashSet, HashSetExt};
use indexmap::IndexMap;

use super::ty::{Container, Ty};

#[derive(Default)]
pub struct Declared<'ast> {
    types: HashMap<&'ast str, Declaration<'ast>>,
}

enum Declaration<'ast> {
    Struct(StructType<'ast>),
    Variants(VariantsType<'ast>),
}

pub struct StructType<'ast> {
    parents: &'ast [Name],
    /// The inherited ones first.
    pub fields: Vec<Slot<'ast>>,
    /// False if an ancestor is not declared here, and so may have fields of its own.
    pub positions_are_known: bool,
}

/// An enum or a union.
pub struct VariantsType<'ast> {
    pub keyword: &'static str,
    pub type_params: &'ast [Name],
    /// The fields of each variant.
    pub variants: IndexMap<&'ast str, Vec<Slot<'ast>>>,
}

/// A parameter or a field: what an argument is checked against.
#[derive(Clone)]
pub struct Slot<'ast> {
    pub param: &'ast Param,
    pub ty: Ty<'ast>,
}

impl<'ast> Declared<'ast> {
    pub fn structure(&self, name: &str) -> Option<&StructType<'ast>> {
        match self.types.get(name)? {
            Declaration::Struct(declared) => Some(declared),
            Declaration::Variants(_) => None,
        }
    }

    pub fn variants(&self, name: &str) -> Option<&VariantsType<'ast>> {
        match self.types.get(name)? {
            Declaration::Variants(declared) => Some(declared),
            Declaration::Struct(_) => None,
        }
    }

    pub fn add_struct(&mut self, Struct { name, extends, fields, .. }: &'ast Struct) {
        let parents = || extends.iter().map(|parent| self.structure(&parent.text));
        let mut seen = HashSet::new();
        let fields = (parents().flatten().flat_map(|parent| parent.fields.iter().cloned()))
            .chain(self.slots(fields))
            .filter(|field| seen.insert(&field.param.name.text))
            .collect();
        let positions_are_known = parents().all(|parent| parent.is_some_and(|parent| parent.positions_are_known));
        self.types
            .insert(&name.text, Declaration::Struct(StructType { parents: extends, fields, positions_are_known }));
    }

    pub fn add_enum(&mut self, Enum { name, variants }: &'ast Enum) {
        let variants = variants.iter().map(|variant| (variant.text.as_str(), Vec::new())).collect();
        self.types
            .insert(&name.text, Declaration::Variants(VariantsType { keyword: "enum", type_params: &[], variants }));
    }

    pub fn add_union(&mut self, Union { name, type_params, variants, .. }: &'ast Union) {
        let declaration = |variants| Declaration::Variants(VariantsType { keyword: "union", type_params, variants });
        // The fields may name the union itself, and its type parameters hide other types.
        self.types.insert(&name.text, declaration(IndexMap::new()));
        let hidden: Vec<_> =
            type_params.iter().filter_map(|param| self.types.remove_entry(param.text.as_str())).collect();
        let variants =
            variants.iter().map(|variant| (variant.name.text.as_str(), self.slots(&variant.fields))).collect();
        self.types.extend(hidden);
        self.types.insert(&name.text, declaration(variants));
    }

    /// Whether the struct `name` is `ancestor` or may descend from it.
    pub fn may_extend(&self, name: &'ast str, ancestor: &str) -> bool {
        let mut seen = HashSet::new();
        let mut pending = vec![name];
        while let Some(name) = pending.pop() {
            // A parent that is not declared here could be an alias of anything.
            let Some(declared) = self.structure(name).filter(|_| name != ancestor) else { return true };
            pending
                .extend(declared.parents.iter().map(|parent| parent.text.as_str()).filter(|&name| seen.insert(name)));
        }
        false
    }

    pub fn slots(&self, params: &'ast [Param]) -> Vec<Slot<'ast>> {
        params.iter().map(|param| Slot { param, ty: self.resolve_optional(&param.annotation) }).collect()
    }

    pub fn resolve_optional(&self, annotation: &'ast Option<Type>) -> Ty<'ast> {
        annotation.as_ref().map_or(Ty::Unknown, |annotation| self.resolve(annotation))
    }

    fn resolve(&self, annotation: &'ast Type) -> Ty<'ast> {
        match &annotation.kind {
            TypeKind::Named { name, args } => self.resolve_named(name, args),
            TypeKind::Function { params, result } => {
                Ty::Function(self.resolve_all(params), Box::new(self.resolve(result)))
            }
            TypeKind::Union(members) => match self.resolve_all(members) {
                members if members.contains(&Ty::Unknown) => Ty::Unknown,
                members => Ty::OneOf(members),
            },
        }
    }

    fn resolve_all(&self, annotations: &'ast [Type]) -> Vec<Ty<'ast>> {
        annotations.iter().map(|annotation| self.resolve(annotation)).collect()
    }

    fn resolve_named(&self, name: &'ast str, args: &'ast [Type]) -> Ty<'ast> {
        let arg = |position: usize| args.get(position).map_or(Ty::Unknown, |arg| self.resolve(arg));
        match (name, args) {
            ("int", []) => Ty::Int,
            ("float", []) => Ty::Float,
            ("str", []) => Ty::Str,
            ("bool", []) => Ty::Bool,
            ("None", []) => Ty::None,
            ("list", _) => Ty::Mutable(Container::List, vec![arg(0)]),
            ("set", _) => Ty::Mutable(Container::Set, vec![arg(0)]),
            ("dict", [_, _]) => Ty::Mutable(Container::Dict, vec![arg(0), arg(1)]),
            ("dict", _) => Ty::Mutable(Container::Dict, vec![Ty::Unknown; 2]),
            ("tuple", []) => Ty::Tuple(None),
            ("tuple", _) => Ty::Tuple(Some(self.resolve_all(args))),
            _ => match self.types.get(name) {
                Some(Declaration::Struct(_)) if args.is_empty() => Ty::Struct(name),
                Some(Declaration::Variants(declared))
                    if args.is_empty() || args.len() == declared.type_params.len() =>
                {
                    Ty::Variants(name, self.resolve_all(args))
                }
                _ => Ty::Unknown,
            },
        }
    }
}
