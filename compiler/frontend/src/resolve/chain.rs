//! Comparison chains. `a < b < c` is `a < b and b < c`, and evaluates `b` twice.
//!
//! A small operand is copied. Copying any other would double the code at each level of nesting and
//! duplicate its lambdas, so its one copy is run twice.

use super::*;

/// The most nodes that an operand may have and still be copied.
const MAX_COPIED_NODES: usize = 24;

impl<'a> Resolver<'a, '_> {
    pub(super) fn comparison(&mut self, first: &'a ast::Expr, links: &'a [(CompareOp, ast::Expr)]) -> Expr {
        let mut left = self.expr(first);
        let ((last_op, last), middle) = links.split_last().expect("a comparison has a link");
        if middle.is_empty() {
            return compare(*last_op, left, self.expr(last));
        }
        self.optional(|this| {
            let mut tests = Vec::new();
            for (op, operand) in middle {
                let operand = this.expr(operand);
                let test;
                (test, left) = if is_copyable(&operand, &mut { MAX_COPIED_NODES }) {
                    (compare(*op, left, operand.clone()), operand)
                } else {
                    this.compare_and_repeat(*op, left, operand)
                };
                tests.push(test);
            }
            tests.push(compare(*last_op, left, this.expr(last)));
            all(tests)
        })
    }

    /// Returns a test of `left op right` that evaluates `right` again if it passes, and a read of
    /// that second value.
    fn compare_and_repeat(&mut self, op: CompareOp, mut left: Expr, mut right: Expr) -> (Expr, Expr) {
        let span = left.span.to(right.span);
        let boolean = |value| Expr::new(ExprKind::Literal(Literal::Bool(value)), span);
        let evaluate_left = self.hold("<left>", &mut left);
        let evaluate_right = self.hold("<middle>", &mut right);
        let passed = Variable::Local(self.frame().temporary("<passed>", span));
        let branches = vec![
            Branch { condition: load(passed, span), body: boolean(false) },
            Branch { condition: compare(op, left, right.clone()), body: assign(passed, boolean(true)) },
        ];
        let go_again = Expr::new(ExprKind::If { branches, otherwise: Box::new(boolean(false)) }, span);
        let repeat = Expr::new(ExprKind::Repeat(Box::new(sequence(vec![evaluate_right, go_again], span))), span);
        (sequence(vec![evaluate_left, assign(passed, boolean(false)), repeat, load(passed, span)], span), right)
    }
}

fn compare(op: CompareOp, left: Expr, right: Expr) -> Expr {
    let span = left.span.to(right.span);
    Expr::new(ExprKind::Compare { op, left: Box::new(left), right: Box::new(right) }, span)
}

/// Joins tests with `and`, as a balanced tree so that a long chain is not a deep one.
fn all(mut tests: Vec<Expr>) -> Expr {
    if tests.len() == 1 {
        return tests.remove(0);
    }
    let second_half = tests.split_off(tests.len() / 2);
    let (left, right) = (Box::new(all(tests)), Box::new(all(second_half)));
    let span = left.span.to(right.span);
    Expr::new(ExprKind::Logical { op: LogicalOp::And, left, right }, span)
}

/// Whether `expr` fits in `budget` nodes, and neither binds a variable nor makes a closure.
fn is_copyable(expr: &Expr, budget: &mut usize) -> bool {
    use ExprKind::*;
    let is_plain = matches!(
        expr.kind,
        Literal(_)
            | FString(_)
            | Collection { .. }
            | Slice { .. }
            | Read(_)
            | Unary { .. }
            | Binary { .. }
            | TypeOf(_)
            | Attribute { .. }
            | Index { .. }
            | Call(_)
            | MethodCall(_)
    );
    if !is_plain || *budget == 0 {
        return false;
    }
    *budget -= 1;
    let mut children_are = true;
    expr.for_each_child(|child| children_are = children_are && is_copyable(child, budget));
    children_are
}
