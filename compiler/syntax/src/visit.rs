//! A walk over the syntax tree, in the order of evaluation.
//!
//! A visitor overrides the nodes that it cares about, and calls the matching `walk_` function to go
//! on into their children.

use super::ast::*;

pub trait Visitor<'ast>: Sized {
    fn block(&mut self, block: &'ast Block) {
        block.stmts.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &'ast Stmt) {
        walk_stmt(self, stmt);
    }

    fn expr(&mut self, expr: &'ast Expr) {
        walk_expr(self, expr);
    }

    /// A lambda or a method.
    fn lambda(&mut self, lambda: &'ast Lambda) {
        walk_lambda(self, lambda);
    }

    fn binder(&mut self, binder: &'ast Binder) {
        walk_binder(self, binder);
    }

    fn pattern(&mut self, pattern: &'ast Pattern) {
        walk_pattern(self, pattern);
    }

    fn annotation(&mut self, annotation: &'ast Type) {
        walk_annotation(self, annotation);
    }
}

pub fn walk_stmt<'ast>(visitor: &mut impl Visitor<'ast>, stmt: &'ast Stmt) {
    match &stmt.kind {
        StmtKind::Break | StmtKind::Continue | StmtKind::Pragma(_) | StmtKind::Enum(_) => {}
        StmtKind::Expr(expr) => visitor.expr(expr),
        StmtKind::Return(value) | StmtKind::Raise(value) => {
            if let Some(value) = value {
                visitor.expr(value);
            }
        }
        StmtKind::Assign(assign) => {
            visitor.expr(&assign.value);
            assign.targets.iter().for_each(|target| walk_target(visitor, target));
        }
        StmtKind::While { condition, body } => {
            visitor.expr(condition);
            visitor.block(body);
        }
        StmtKind::For { binder, iterable, body } => {
            visitor.expr(iterable);
            visitor.binder(binder);
            visitor.block(body);
        }
        StmtKind::Try(Try { body, handlers, finally }) => {
            visitor.block(body);
            handlers.iter().map(|handler| &handler.body).chain(finally).for_each(|block| visitor.block(block));
        }
        StmtKind::With { items, body } => {
            items.iter().for_each(|item| visitor.expr(&item.value));
            visitor.block(body);
        }
        StmtKind::Struct(Struct { fields, methods, .. }) => {
            walk_params(visitor, fields);
            walk_methods(visitor, methods);
        }
        StmtKind::Trait(Trait { methods, .. }) => walk_methods(visitor, methods),
        StmtKind::Union(Union { variants, methods, .. }) => {
            variants.iter().for_each(|variant| walk_params(visitor, &variant.fields));
            walk_methods(visitor, methods);
        }
    }
}

pub fn walk_target<'ast>(visitor: &mut impl Visitor<'ast>, target: &'ast Target) {
    match target {
        Target::Binder(binder) => visitor.binder(binder),
        Target::Attribute { object, .. } => visitor.expr(object),
        Target::Index { object, key, .. } => {
            visitor.expr(object);
            visitor.expr(key);
        }
    }
}

fn walk_methods<'ast>(visitor: &mut impl Visitor<'ast>, methods: &'ast [Method]) {
    methods.iter().for_each(|method| visitor.lambda(&method.function));
}

pub fn walk_params<'ast>(visitor: &mut impl Visitor<'ast>, params: &'ast [Param]) {
    for param in params {
        if let Some(annotation) = &param.annotation {
            visitor.annotation(annotation);
        }
        if let Some(default) = &param.default {
            visitor.expr(default);
        }
    }
}

pub fn walk_lambda<'ast>(visitor: &mut impl Visitor<'ast>, lambda: &'ast Lambda) {
    walk_params(visitor, &lambda.params);
    if let Some(result) = &lambda.result {
        visitor.annotation(result);
    }
    visitor.block(&lambda.body);
}

pub fn walk_expr<'ast>(visitor: &mut impl Visitor<'ast>, expr: &'ast Expr) {
    match &expr.kind {
        ExprKind::Literal(_) | ExprKind::Name(_) => {}
        ExprKind::FString(parts) => {
            for part in parts {
                if let FStringPart::Field { value, .. } = part {
                    visitor.expr(value);
                }
            }
        }
        ExprKind::Collection { items, .. } => items.iter().for_each(|item| visitor.expr(&item.value)),
        ExprKind::Dict(entries) => {
            for entry in entries {
                match entry {
                    Entry::Pair { key, value } => {
                        visitor.expr(key);
                        visitor.expr(value);
                    }
                    Entry::Spread(mapping) | Entry::Source(mapping) => visitor.expr(mapping),
                }
            }
        }
        ExprKind::Unary { operand, .. }
        | ExprKind::Attribute { object: operand, .. }
        | ExprKind::NdLift { function: operand, .. } => visitor.expr(operand),
        ExprKind::Binary { left, right, .. }
        | ExprKind::Logical { left, right, .. }
        | ExprKind::Index { object: left, key: right } => {
            visitor.expr(left);
            visitor.expr(right);
        }
        ExprKind::Compare { first, links } => {
            visitor.expr(first);
            links.iter().for_each(|(_, operand)| visitor.expr(operand));
        }
        ExprKind::Slice { start, stop, step } => {
            [start, stop, step].into_iter().flatten().for_each(|bound| visitor.expr(bound));
        }
        ExprKind::Call { callee, args } => {
            visitor.expr(callee);
            walk_args(visitor, args);
        }
        ExprKind::NdCall { args, .. } => walk_args(visitor, args),
        ExprKind::Broadcast { target, broadcast } => {
            visitor.expr(target);
            if let Some(operand) = broadcast.operand() {
                visitor.expr(operand);
            }
        }
        ExprKind::Lambda(lambda) => visitor.lambda(lambda),
        ExprKind::Block(block) => visitor.block(block),
        ExprKind::If { branches, otherwise } => {
            for branch in branches {
                visitor.expr(&branch.condition);
                visitor.block(&branch.body);
            }
            if let Some(block) = otherwise {
                visitor.block(block);
            }
        }
        ExprKind::Match { subject, arms } => {
            visitor.expr(subject);
            for arm in arms {
                arm.patterns.iter().for_each(|pattern| visitor.pattern(pattern));
                if let Some(guard) = &arm.guard {
                    visitor.expr(guard);
                }
                visitor.block(&arm.body);
            }
        }
    }
}

pub fn walk_args<'ast>(visitor: &mut impl Visitor<'ast>, args: &'ast Args) {
    args.positional.iter().chain(args.keywords.iter().map(|(_, value)| value)).for_each(|value| visitor.expr(value));
}

pub fn walk_binder<'ast>(visitor: &mut impl Visitor<'ast>, binder: &'ast Binder) {
    if let Binder::Unpack { slots, .. } = binder {
        slots.iter().for_each(|slot| visitor.binder(slot));
    }
}

pub fn walk_pattern<'ast>(visitor: &mut impl Visitor<'ast>, pattern: &'ast Pattern) {
    match &pattern.kind {
        PatternKind::Literal(value) => visitor.expr(value),
        PatternKind::Sequence(items) => items.iter().for_each(|item| visitor.pattern(item)),
        _ => {}
    }
}

pub fn walk_annotation<'ast>(visitor: &mut impl Visitor<'ast>, annotation: &'ast Type) {
    match &annotation.kind {
        TypeKind::Named { args: parts, .. } | TypeKind::Union(parts) => {
            parts.iter().for_each(|part| visitor.annotation(part));
        }
        TypeKind::Function { params, result } => {
            params.iter().for_each(|param| visitor.annotation(param));
            visitor.annotation(result);
        }
    }
}
