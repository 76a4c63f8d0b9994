//! Merges a block into the block around it: `{ { x }; y }` becomes `{ x; y }`.
//!
//! A block that declares variables is an [`ExprKind::Scope`], and stays, since they let go of their values at its end.

use catnipc_frontend::hir::{Expr, ExprKind};

use super::{Facts, replace};

pub(super) fn rewrite(expr: &mut Expr, _: Facts) -> usize {
    let ExprKind::Sequence(steps) = &mut expr.kind else { return 0 };
    if let [only] = &mut steps[..] {
        let only = only.take();
        return replace(expr, Some(only));
    }
    let nested = steps.iter().filter(|step| matches!(step.kind, ExprKind::Sequence(_))).count();
    if nested > 0 {
        for step in std::mem::take(steps) {
            match step.kind {
                ExprKind::Sequence(inner) => steps.extend(inner),
                _ => steps.push(step),
            }
        }
    }
    nested
}
