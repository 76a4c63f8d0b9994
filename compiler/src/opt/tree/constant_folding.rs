//! Computes an operator whose operands are all literals: `2 + 3 * 4` becomes `14`.
//!
//! It runs the runtime's own arithmetic through [`fold`], which refuses what raises or is huge. There are no identities
//! such as `x * 0` or `x + 0`: without types, none of them holds.

use catnipc_abi::immediate::Immediate;
use catnipc_frontend::hir::{CompareOp, Expr, ExprKind, LogicalOp};
use catnipc_runtime::Value;
use catnipc_runtime::operations::Operation;

use super::{Facts, literal, replace};
use crate::opt::scalar::fold;

pub(super) fn rewrite(expr: &mut Expr, _: Facts) -> usize {
    let folded = value_of(expr).and_then(|value| literal::of_value(&value, expr.span));
    replace(expr, folded)
}

fn value_of(expr: &Expr) -> Option<Value> {
    let both = |left, right| Some([literal::value(left)?, literal::value(right)?]);
    match &expr.kind {
        ExprKind::Unary { op, operand } => {
            fold::operation(Operation::Unary, Immediate::Unary(*op), &[literal::value(operand)?])
        }
        ExprKind::TypeOf(operand) => fold::operation(Operation::TypeOf, Immediate::None, &[literal::value(operand)?]),
        ExprKind::Binary { op, left, right } => {
            fold::operation(Operation::Binary, Immediate::Binary(*op), &both(left, right)?)
        }
        ExprKind::Compare { op: op @ (CompareOp::Is | CompareOp::IsNot), left, right } => {
            let same = fold::operation(Operation::Same, Immediate::None, &both(left, right)?)?.as_bool()?;
            Some((same == (*op == CompareOp::Is)).into())
        }
        ExprKind::Compare { op, left, right } => {
            fold::operation(Operation::Compare, Immediate::Compare(*op), &both(left, right)?)
        }
        ExprKind::Logical { op: LogicalOp::Coalesce, left, right } => {
            both(left, right).map(|[left, right]| if left.is_none() { right } else { left })
        }
        // Strength reduction handles two bools.
        ExprKind::Logical { op, left, right } if literal::as_bool(left).and(literal::as_bool(right)).is_none() => {
            let (left, right) = (literal::truth(left)?, literal::truth(right)?);
            Some(if *op == LogicalOp::And { left && right } else { left || right }.into())
        }
        _ => None,
    }
}
