//! Marks the calls by plain name that are in tail position.

use crate::hir::{Expr, ExprKind};

/// `expr` is in tail position: it is the body of a function, or gives that body its value.
pub(super) fn mark(expr: &mut Expr) {
    match &mut expr.kind {
        ExprKind::Call(call) => {
            call.is_tail = matches!(call.callee.kind, ExprKind::Read(_)) && call.result_check.is_none();
            find_returns(expr);
        }
        ExprKind::Sequence(steps) => {
            if let Some((last, others)) = steps.split_last_mut() {
                others.iter_mut().for_each(find_returns);
                mark(last);
            }
        }
        ExprKind::Scope(scope) => mark(&mut scope.body),
        ExprKind::If { branches, otherwise } => {
            for branch in branches {
                find_returns(&mut branch.condition);
                mark(&mut branch.body);
            }
            mark(otherwise);
        }
        ExprKind::Match { subject, arms } => {
            find_returns(subject);
            for arm in arms {
                if let Some(guard) = &mut arm.guard {
                    find_returns(guard);
                }
                mark(&mut arm.body);
            }
        }
        _ => find_returns(expr),
    }
}

/// The operand of a `return` is in tail position, except within a loop, `try` or `with`.
fn find_returns(expr: &mut Expr) {
    match &mut expr.kind {
        ExprKind::Return(value) => mark(value),
        ExprKind::While { .. } | ExprKind::For(_) | ExprKind::Try(_) | ExprKind::With(_) => {}
        _ => expr.for_each_child_mut(find_returns),
    }
}
