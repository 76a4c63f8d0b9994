//! Reduces `and` and `or` between two bool literals, whether written so or left by another pass: `True and False`
//! becomes `False`.

use catnipc_frontend::hir::{Expr, ExprKind, LogicalOp};

use super::{Facts, literal, replace};

pub(super) fn rewrite(expr: &mut Expr, _: Facts) -> usize {
    let ExprKind::Logical { op, left, right } = &expr.kind else { return 0 };
    let reduced = match (op, literal::as_bool(left).zip(literal::as_bool(right))) {
        (LogicalOp::And, Some((left, right))) => left && right,
        (LogicalOp::Or, Some((left, right))) => left || right,
        _ => return 0,
    };
    replace(expr, Some(literal::of_bool(reduced, expr.span)))
}
