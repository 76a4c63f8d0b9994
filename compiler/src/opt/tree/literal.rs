//! Between the literals of the tree and the values that the runtime computes with.

use catnipc_frontend::hir::{Expr, ExprKind, Literal};
use catnipc_runtime::protocol::compare;
use catnipc_runtime::{Value, View};
use catnipc_syntax::source::Span;

/// Returns the value of a literal. A decimal is refused, since its arithmetic depends on a context that the program can
/// change.
pub(super) fn value(expr: &Expr) -> Option<Value> {
    let ExprKind::Literal(literal) = &expr.kind else { return None };
    match literal {
        Literal::None => Some(Value::NONE),
        Literal::Bool(truth) => Some((*truth).into()),
        Literal::Int(n) => Some(n.clone().into()),
        Literal::Float(x) => Some((*x).into()),
        Literal::Str(text) => Some(text.as_str().into()),
        Literal::Decimal(_) | Literal::Imaginary(_) | Literal::Bytes(_) | Literal::EmptyTopos => None,
    }
}

pub(super) fn of_value(value: &Value, span: Span) -> Option<Expr> {
    let literal = match value.view() {
        View::None => Literal::None,
        View::Bool(truth) => Literal::Bool(truth),
        View::Int(n) => Literal::Int(n.into()),
        View::Big(n) => Literal::Int(n.clone()),
        View::Float(x) => Literal::Float(x),
        View::Str(text) => Literal::Str(text.as_utf8()?.to_owned()),
        _ => return None,
    };
    Some(Expr::new(ExprKind::Literal(literal), span))
}

pub(super) fn of_bool(truth: bool, span: Span) -> Expr {
    Expr::new(ExprKind::Literal(Literal::Bool(truth)), span)
}

pub(super) fn is_literal(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Literal(_))
}

pub(super) fn as_bool(expr: &Expr) -> Option<bool> {
    if let ExprKind::Literal(Literal::Bool(truth)) = expr.kind { Some(truth) } else { None }
}

pub(super) fn truth(expr: &Expr) -> Option<bool> {
    value(expr).as_ref().map(compare::plain_truth)
}
