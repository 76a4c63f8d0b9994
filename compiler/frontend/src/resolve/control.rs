//! Statements, blocks, branches, loops, `try` and `with`.

use super::group::Membership;
use super::*;

impl<'a> Resolver<'a, '_> {
    /// The statements of a block, in the current scope.
    pub(super) fn statements(&mut self, block: &'a ast::Block) -> Expr {
        sequence(block.stmts.iter().map(|stmt| self.statement(stmt)).collect(), block.span)
    }

    /// A block that is a scope of its own.
    pub(super) fn block(&mut self, block: &'a ast::Block) -> Expr {
        self.open_group(block);
        let body = self.statements(block);
        scope(self.close_group(), body)
    }

    fn statement(&mut self, stmt: &'a ast::Stmt) -> Expr {
        let span = stmt.span;
        let kind = match &stmt.kind {
            // Removing the braces is left to a pass, as it is for a block of several statements.
            ast::StmtKind::Expr(ast::Expr { kind: ast::ExprKind::Block(block), .. }) if block.stmts.len() == 1 => {
                ExprKind::Sequence(vec![self.block(block)])
            }
            ast::StmtKind::Expr(expr) => return self.expression_statement(expr),
            ast::StmtKind::Assign(assign) => return self.assignment(assign, span),
            ast::StmtKind::While { condition, body } => return self.while_loop(condition, body, span),
            ast::StmtKind::For { binder, iterable, body } => return self.for_loop(binder, iterable, body, span),
            ast::StmtKind::Try(attempt) => return self.try_statement(attempt, span),
            ast::StmtKind::With { items, body } => return self.with_statement(items, body, span),
            ast::StmtKind::Break => ExprKind::Break,
            ast::StmtKind::Continue => ExprKind::Continue,
            ast::StmtKind::Return(value) => ExprKind::Return(self.boxed_or_none(value.as_ref(), span)),
            ast::StmtKind::Raise(value) => ExprKind::Raise(value.as_ref().map(|value| self.boxed(value))),
            ast::StmtKind::Pragma(pragma) => {
                self.pragmas.push(pragma);
                ExprKind::Literal(Literal::None)
            }
            ast::StmtKind::Struct(declaration) => self.declare_struct(declaration),
            ast::StmtKind::Trait(declaration) => self.declare_trait(declaration),
            ast::StmtKind::Enum(declaration) => self.declare_enum(declaration),
            ast::StmtKind::Union(declaration) => self.declare_union(declaration),
        };
        if matches!(kind, ExprKind::Break | ExprKind::Continue | ExprKind::Return(_) | ExprKind::Raise(_)) {
            self.frame().flow.leave();
        }
        Expr::new(kind, span)
    }

    pub(super) fn conditional(
        &mut self,
        written: &'a [ast::Branch],
        otherwise: Option<&'a ast::Block>,
        span: Span,
    ) -> ExprKind {
        let mut branches = Vec::new();
        let mut outcomes = Vec::new();
        let otherwise = self.optional(|this| {
            for branch in written {
                let condition = this.expr(&branch.condition);
                let (body, outcome) = this.branch(|this| this.statements(&branch.body));
                branches.push(Branch { condition, body });
                outcomes.push(outcome);
            }
            let (body, outcome) =
                this.branch(|this| otherwise.map_or(Expr::none(span), |block| this.statements(block)));
            outcomes.push(outcome);
            Box::new(body)
        });
        self.frame().flow.join(outcomes);
        ExprKind::If { branches, otherwise }
    }

    /// A loop is one scope for all its iterations, and its definitions join the group around it.
    fn in_loop(&mut self, span: Span, walk: impl FnOnce(&mut Self) -> ExprKind) -> Expr {
        let frame = self.frame();
        let membership = frame.membership().map(|outer| Membership { in_loop: outer.in_loop.or(Some(span)), ..outer });
        frame.open_scope(membership);
        let kind = self.optional(walk);
        scope(self.frame().close_scope(), Expr::new(kind, span))
    }

    fn while_loop(&mut self, condition: &'a ast::Expr, body: &'a ast::Block, span: Span) -> Expr {
        self.in_loop(span, |this| ExprKind::While {
            condition: this.boxed(condition),
            body: Box::new(this.statements(body)),
        })
    }

    fn for_loop(&mut self, binder: &'a ast::Binder, iterable: &'a ast::Expr, body: &'a ast::Block, span: Span) -> Expr {
        let iterable = self.expr(iterable);
        self.in_loop(span, |this| {
            let frame = this.frame();
            let target = assign::target(binder, &mut |name| {
                let local = frame.declare(&name.text, name.span);
                frame.flow.set(local);
                Variable::Local(local)
            });
            ExprKind::For(Box::new(For { iterable, target, body: this.statements(body) }))
        })
    }

    fn try_statement(&mut self, attempt: &'a ast::Try, span: Span) -> Expr {
        let (body, outcome) = self.branch(|this| this.block(&attempt.body));
        let (handlers, mut outcomes): (Vec<_>, Vec<_>) =
            attempt.handlers.iter().map(|handler| self.branch(|this| this.handler(handler))).unzip();
        outcomes.push(outcome);
        // `finally` can start anywhere in the body or a handler, so it relies on nothing that they set.
        let finally = attempt.finally.as_ref().map(|block| self.block(block));
        self.frame().flow.join(outcomes);
        if handlers.is_empty() && finally.is_none() {
            return body;
        }
        Expr::new(ExprKind::Try(Box::new(Try { body, handlers, finally })), span)
    }

    fn handler(&mut self, handler: &'a ast::Handler) -> Handler {
        Handler {
            classes: handler.types.iter().map(|class| class.text.clone()).collect(),
            binding: handler.binding.as_ref().map(|name| self.store_capture(&name.text, name.span)),
            body: self.block(&handler.body),
        }
    }

    fn with_statement(&mut self, items: &'a [ast::WithItem], body: &'a ast::Block, span: Span) -> Expr {
        self.open_group(body);
        // A manager may suppress an exception, and so skip the rest of the statement.
        let nested = self.optional(|this| {
            let bindings: Vec<_> = items
                .iter()
                .map(|item| (this.expr(&item.value), this.store(&item.name.text, item.name.span)))
                .collect();
            bindings.into_iter().rfold(this.statements(body), |body, (manager, variable)| {
                Expr::new(ExprKind::With(Box::new(With { manager, variable, body })), span)
            })
        });
        scope(self.close_group(), nested)
    }
}
