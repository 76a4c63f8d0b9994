//! Simplifies roundabout logic: `not (a == b)` becomes `a != b`, and `not not b`, `b and True` and `b or False` become
//! `b`.
//!
//! An ordering is never inverted, because of NaN, nor is an equality that an overload could see. `and` and `or` return
//! a bool, so an operand replaces the whole expression only if it is a bool too.

use catnipc_frontend::hir::{CompareOp, Expr, ExprKind, LogicalOp, UnaryOp};

use super::{Facts, after, literal, replace};

pub(super) fn rewrite(expr: &mut Expr, facts: Facts) -> usize {
    let simpler = match &mut expr.kind {
        ExprKind::Unary { op: UnaryOp::Not, operand } => negation(operand, facts),
        ExprKind::Logical { op: LogicalOp::And, left, right } => connective(false, left, right, facts),
        ExprKind::Logical { op: LogicalOp::Or, left, right } => connective(true, left, right, facts),
        _ => None,
    };
    replace(expr, simpler)
}

fn negation(operand: &mut Expr, facts: Facts) -> Option<Expr> {
    let is_plain = is_bool(operand, facts);
    match &mut operand.kind {
        ExprKind::Unary { op: UnaryOp::Not, operand } => is_bool(operand, facts).then(|| operand.take()),
        ExprKind::Compare { op, .. } if is_plain => {
            *op = match op {
                CompareOp::Eq => CompareOp::Ne,
                CompareOp::Ne => CompareOp::Eq,
                CompareOp::Is => CompareOp::IsNot,
                CompareOp::IsNot => CompareOp::Is,
                _ => return None,
            };
            Some(operand.take())
        }
        _ => None,
    }
}

/// `decisive` is the operand that settles the result: false for `and`, true for `or`.
fn connective(decisive: bool, left: &mut Expr, right: &mut Expr, facts: Facts) -> Option<Expr> {
    let (constant, other_is_left) = match (literal::as_bool(left), literal::as_bool(right)) {
        (Some(constant), None) if is_bool(right, facts) => (constant, false),
        (None, Some(constant)) if is_bool(left, facts) => (constant, true),
        _ => return None,
    };
    Some(match (constant == decisive, other_is_left) {
        (true, true) => after(left.take(), right.take()),
        (true, false) | (false, true) => left.take(),
        (false, false) => right.take(),
    })
}

/// Whether `expr` surely has a bool value. A comparison qualifies only if no overload can take part in it.
fn is_bool(expr: &Expr, facts: Facts) -> bool {
    match &expr.kind {
        ExprKind::Unary { op: UnaryOp::Not, .. }
        | ExprKind::Logical { op: LogicalOp::And | LogicalOp::Or, .. }
        | ExprKind::Compare { op: CompareOp::Is | CompareOp::IsNot, .. } => true,
        ExprKind::Compare { op: CompareOp::Eq | CompareOp::Ne, .. } => !facts.overloads_equality,
        _ => literal::as_bool(expr).is_some(),
    }
}
