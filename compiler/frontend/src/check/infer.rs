//! The known type of an expression.

use catnipc_syntax::ast::*;

use super::declared::{Declared, Slot, VariantsType};
use super::ty::{Container, Ty};
use super::variables::Variables;

/// What is known at one point of the file.
pub struct Knowledge<'ast> {
    pub declared: Declared<'ast>,
    pub variables: Variables<'ast>,
}

/// `Owner.name`, where `Owner` is an enum or a union.
pub struct VariantUse<'k, 'ast> {
    pub owner: &'ast str,
    pub name: &'ast str,
    pub declaration: &'k VariantsType<'ast>,
    pub fields: &'k [Slot<'ast>],
}

impl<'ast> Knowledge<'ast> {
    pub fn type_of(&self, expr: &'ast Expr) -> Ty<'ast> {
        self.try_type_of(expr).unwrap_or(Ty::Unknown)
    }

    fn try_type_of(&self, expr: &'ast Expr) -> Option<Ty<'ast>> {
        match &expr.kind {
            ExprKind::Literal(literal) => literal_type(literal),
            ExprKind::Unary { op: UnaryOp::Neg | UnaryOp::Pos, operand } => match &operand.kind {
                ExprKind::Literal(number @ (Literal::Int(_) | Literal::Float(_))) => literal_type(number),
                _ => None,
            },
            ExprKind::Name(name) => self.variables.known(name).cloned(),
            ExprKind::Collection { kind, items } => Some(self.collection_type(*kind, items)),
            ExprKind::Dict(_) => Some(Ty::Mutable(Container::Dict, vec![Ty::Unknown; 2])),
            ExprKind::Lambda(lambda) => self.lambda_type(lambda),
            ExprKind::Attribute { object, name } => match self.variant(expr) {
                Some(variant) => variant.fields.is_empty().then(|| Ty::Variants(variant.owner, Vec::new())),
                None => self.field_type(object, name),
            },
            ExprKind::Call { callee, args } => self.result_type(callee, args),
            _ => None,
        }
    }

    fn collection_type(&self, kind: CollectionKind, items: &'ast [Item]) -> Ty<'ast> {
        let types = items.iter().map(|item| if item.spread { Ty::Unknown } else { self.type_of(&item.value) });
        match kind {
            CollectionKind::List => Ty::Mutable(Container::List, vec![Ty::common(types)]),
            CollectionKind::Set => Ty::Mutable(Container::Set, vec![Ty::common(types)]),
            CollectionKind::Tuple => Ty::Tuple(items.iter().all(|item| !item.spread).then(|| types.collect())),
        }
    }

    fn lambda_type(&self, Lambda { params, rest, result, .. }: &'ast Lambda) -> Option<Ty<'ast>> {
        if rest.is_some() || params.iter().any(|param| param.default.is_some()) {
            return None;
        }
        let params = params.iter().map(|param| self.declared.resolve_optional(&param.annotation)).collect();
        Some(Ty::Function(params, Box::new(self.declared.resolve_optional(result))))
    }

    fn field_type(&self, object: &Expr, name: &Name) -> Option<Ty<'ast>> {
        let ExprKind::Name(variable) = &object.kind else { return None };
        let Ty::Struct(owner) = self.variables.known(variable)? else { return None };
        let field = self.declared.structure(owner)?.fields.iter().find(|field| field.param.name.text == name.text)?;
        Some(field.ty.clone())
    }

    fn result_type(&self, callee: &'ast Expr, args: &'ast Args) -> Option<Ty<'ast>> {
        let ExprKind::Name(name) = &callee.kind else {
            let variant = self.variant(callee).filter(|variant| !variant.fields.is_empty())?;
            return Some(Ty::Variants(variant.owner, self.type_arguments(&variant, args)));
        };
        match self.variables.constant_parameter(name) {
            Some(Ty::Function(_, result)) => Some((**result).clone()),
            _ if self.variables.exists(name) => None,
            _ => self.declared.structure(name).map(|_| Ty::Struct(name)),
        }
    }

    /// For each type parameter of a union, the type of the arguments given to its fields.
    fn type_arguments(&self, variant: &VariantUse<'_, 'ast>, args: &'ast Args) -> Vec<Ty<'ast>> {
        let argument = |type_param: &Name| {
            let is_declared_with = |slot: &Slot<'_>| {
                let annotation = slot.param.annotation.as_ref().map(|annotation| &annotation.kind);
                matches!(annotation, Some(TypeKind::Named { name, args }) if *name == type_param.text && args.is_empty())
            };
            let given =
                bind(variant.fields, variant.fields, args).filter(|(slot, _)| slot.is_some_and(is_declared_with));
            Ty::common(given.map(|(_, value)| self.type_of(value)))
        };
        variant.declaration.type_params.iter().map(argument).collect()
    }

    pub fn variant(&self, expr: &'ast Expr) -> Option<VariantUse<'_, 'ast>> {
        let ExprKind::Attribute { object, name } = &expr.kind else { return None };
        let ExprKind::Name(owner) = &object.kind else { return None };
        let declaration = self.declared.variants(owner).filter(|_| !self.variables.exists(owner))?;
        let fields = declaration.variants.get(name.text.as_str())?;
        Some(VariantUse { owner, name: &name.text, declaration, fields })
    }
}

/// Each argument, with the slot that it fills: one of `by_position`, or for a keyword one of `by_name`.
pub fn bind<'s, 'ast>(
    by_position: &'s [Slot<'ast>],
    by_name: &'s [Slot<'ast>],
    args: &'ast Args,
) -> impl Iterator<Item = (Option<&'s Slot<'ast>>, &'ast Expr)> {
    let positional = args.positional.iter().enumerate().map(|(position, value)| (by_position.get(position), value));
    let named = |keyword: &Name| by_name.iter().find(|slot| slot.param.name.text == keyword.text);
    positional.chain(args.keywords.iter().map(move |(keyword, value)| (named(keyword), value)))
}

fn literal_type<'ast>(literal: &Literal) -> Option<Ty<'ast>> {
    match literal {
        Literal::None => Some(Ty::None),
        Literal::Bool(_) => Some(Ty::Bool),
        Literal::Int(int) => i64::try_from(int).ok().map(|_| Ty::Int),
        Literal::Float(_) => Some(Ty::Float),
        Literal::Str(_) => Some(Ty::Str),
        Literal::Decimal(_) | Literal::Imaginary(_) | Literal::Bytes(_) | Literal::EmptyTopos => None,
    }
}
