//! Sorts the members of a struct, trait or union, and refuses those that it cannot have.

use super::ast::*;
use super::build::Signature;
use super::{Result, refuse};
use crate::source::Span;

/// Anything that the grammar accepts in the body of a struct, trait or union.
pub enum Member {
    /// In a union, a bare variant.
    Field(Param),
    Variant(Variant),
    Method(WrittenMethod),
}

pub struct WrittenMethod {
    pub decorators: Vec<Name>,
    pub name: MethodName,
    pub signature: Signature,
    pub body: Option<Block>,
    pub span: Span,
}

pub enum MethodName {
    Word(Name),
    /// `op` and a symbol.
    Operator(&'static str, Span),
}

pub fn structure(name: Name, (extends, implements): (Vec<Name>, Vec<Name>), members: Vec<Member>) -> Result<Struct> {
    let mut fields = Vec::new();
    let mut methods = Vec::new();
    for member in members {
        match member {
            Member::Method(written) => methods.push(method(written)?),
            Member::Field(field) if methods.is_empty() => fields.push(field),
            Member::Field(Param { name, .. }) | Member::Variant(Variant { name, .. }) => {
                return refuse(format!("field `{}` must come before the methods", name.text), name.span, "move it up");
            }
        }
    }
    Ok(Struct { name, extends, implements, fields, methods })
}

pub fn trait_(name: Name, extends: Option<Vec<Name>>, members: Vec<Member>) -> Result<Trait> {
    let only_method = |member| match member {
        Member::Method(written) => method(written),
        Member::Field(Param { name, .. }) | Member::Variant(Variant { name, .. }) => refuse(
            format!("a trait cannot have a field, such as `{}`", name.text),
            name.span,
            "declare it in the structs that implement the trait",
        ),
    };
    let methods = members.into_iter().map(only_method).collect::<Result<_>>()?;
    Ok(Trait { name, extends: extends.unwrap_or_default(), methods })
}

pub fn union(name: Name, type_params: Option<Vec<Name>>, members: Vec<Member>) -> Result<Union> {
    let mut variants = Vec::new();
    let mut methods = Vec::new();
    for member in members {
        let variant = match member {
            Member::Method(written) => {
                if let Some(decorator) = written.decorators.first() {
                    return refuse(
                        "the methods of a union take no decorator",
                        decorator.span,
                        "remove it, or make this a function outside the union",
                    );
                }
                methods.push(method(written)?);
                continue;
            }
            Member::Variant(variant) => variant,
            Member::Field(Param { name, annotation: None, default: None }) => Variant { name, fields: Vec::new() },
            Member::Field(Param { name, .. }) => {
                let hint = format!("a payload goes in parentheses: `{}(value: int)`", name.text);
                return refuse("a variant has neither a type nor a value", name.span, hint);
            }
        };
        if !methods.is_empty() {
            return refuse(
                format!("variant `{}` must come before the methods", variant.name.text),
                variant.name.span,
                "move it up",
            );
        }
        if let Some(default) = variant.fields.iter().find_map(|field| field.default.as_ref()) {
            return refuse(
                "the fields of a variant cannot have defaults",
                default.span,
                "remove it, and give the value at each construction",
            );
        }
        variants.push(variant);
    }
    Ok(Union { name, type_params: type_params.unwrap_or_default(), variants, methods })
}

fn method(WrittenMethod { decorators, name, signature, body, span }: WrittenMethod) -> Result<Method> {
    let name = match name {
        MethodName::Word(name) => name,
        MethodName::Operator(symbol, span) => operator_name(symbol, &signature, span)?,
    };
    let (markers, ignored_decorators): (Vec<_>, _) =
        decorators.into_iter().partition(|decorator| matches!(&*decorator.text, "static" | "abstract"));
    let [is_static, is_abstract] = ["static", "abstract"].map(|marker| markers.iter().any(|it| it.text == marker));
    if body.is_none() && !is_abstract {
        let hint = "add `=> { ... }`, or mark it `@abstract`";
        return refuse(format!("method `{}` has no body", name.text), name.span, hint);
    }
    let body = body.unwrap_or(Block { stmts: Vec::new(), span });
    Ok(Method { name, is_static, is_abstract, ignored_decorators, function: signature.with_body(body, span) })
}

/// The name under which `op SYMBOL` declares its method, which depends on the number of parameters.
fn operator_name(symbol: &str, signature: &Signature, span: Span) -> Result<Name> {
    let unary = UnaryOp::ALL.into_iter().find(|op| op.symbol() == symbol).and_then(UnaryOp::method_name);
    let arithmetic = BinaryOp::ALL.into_iter().find(|op| op.symbol() == symbol).map(BinaryOp::method_name);
    let comparison = CompareOp::ALL.into_iter().find(|op| op.symbol() == symbol).and_then(CompareOp::method_name);
    let count = signature.params.len() + usize::from(signature.rest.is_some());
    let wanted = match (count, unary, arithmetic.or(comparison)) {
        (1, Some(name), _) | (2, _, Some(name)) => return Ok(Name { text: name.to_owned(), span }),
        (_, None, None) => {
            return refuse(format!("`{symbol}` cannot be overloaded"), span, "declare a method with a name instead");
        }
        (_, Some(_), None) => "1 parameter",
        (_, None, Some(_)) => "2 parameters",
        (_, Some(_), Some(_)) => "1 or 2 parameters",
    };
    refuse(
        format!("`op {symbol}` takes {wanted}, counting `self`, but has {count}"),
        span,
        "a binary operator takes `(self, other)`, and a unary one `(self)`",
    )
}
