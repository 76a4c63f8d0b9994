//! Removes what can never run: decided branches, `while False`, match arms that cannot be taken, and statements after a
//! jump.
//!
//! Only literal conditions decide anything: `if False { a } else { b }` becomes `b`.

use catnipc_frontend::hir::{Arm, Branch, Expr, ExprKind, Pattern};

use super::{Facts, after, literal, replace};

pub(super) fn rewrite(expr: &mut Expr, facts: Facts) -> usize {
    let span = expr.span;
    let (rewrites, replacement) = match &mut expr.kind {
        ExprKind::If { branches, otherwise } => {
            (prune_branches(branches, otherwise), branches.is_empty().then(|| otherwise.take()))
        }
        ExprKind::While { condition, .. } if literal::truth(condition) == Some(false) => (1, Some(Expr::none(span))),
        ExprKind::Sequence(steps) => (truncate_after(steps, is_jump), None),
        ExprKind::Match { subject, arms } => {
            let pruned = prune_arms(arms, facts);
            match &mut arms[..] {
                [only] if always_taken(only) && only.captures.is_empty() => {
                    (pruned + 1, Some(after(subject.take(), only.body.take())))
                }
                _ => (pruned, None),
            }
        }
        _ => (0, None),
    };
    replace(expr, replacement);
    rewrites
}

fn is_jump(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Return(_) | ExprKind::Break | ExprKind::Continue | ExprKind::Raise(_))
}

/// Drops what follows the first item that is final, and returns the number dropped.
fn truncate_after<T>(items: &mut Vec<T>, is_final: impl Fn(&T) -> bool) -> usize {
    let kept = items.iter().position(is_final).map_or(items.len(), |at| at + 1);
    items.drain(kept..).count()
}

fn prune_branches(branches: &mut Vec<Branch>, otherwise: &mut Expr) -> usize {
    let before = branches.len();
    branches.retain(|branch| literal::truth(&branch.condition) != Some(false));
    if let Some(at) = branches.iter().position(|branch| literal::truth(&branch.condition) == Some(true)) {
        *otherwise = branches[at].body.take();
        branches.truncate(at);
    }
    before - branches.len()
}

fn guard_truth(arm: &Arm) -> Option<bool> {
    arm.guard.as_ref().map_or(Some(true), literal::truth)
}

fn always_taken(arm: &Arm) -> bool {
    matches!(arm.alternatives[..], [Pattern::Wildcard | Pattern::Capture(_), ..]) && guard_truth(arm) == Some(true)
}

/// Removes the arms that cannot be taken. If that is all of them they stay, so that the `match` raises.
fn prune_arms(arms: &mut Vec<Arm>, facts: Facts) -> usize {
    // Trying any other pattern may raise, run an overload or use up an iterator.
    let is_inert = |pattern: &Pattern| match pattern {
        Pattern::Wildcard | Pattern::Capture(_) => true,
        Pattern::Literal(value) => literal::is_literal(value) && !facts.overloads_equality,
        _ => false,
    };
    let is_dead = |arm: &Arm| guard_truth(arm) == Some(false) && arm.alternatives.iter().all(is_inert);
    let dead = if arms.iter().all(is_dead) { 0 } else { arms.extract_if(.., |arm| is_dead(arm)).count() };
    dead + truncate_after(arms, always_taken)
}
