//! Visits the direct children of a node, in the order of evaluation.
//!
//! The body of a lambda is not a child: it belongs to another [`Function`].

use super::*;

/// Writes the shared and the mutable visitor from one description of the tree.
macro_rules! visitors {
    ($expr:ident, $args:ident, $pattern:ident, $operand:ident, $root:ident $(, $mut:tt)?) => {
        impl Expr {
            pub fn $expr<'a>(&'a $($mut)? self, mut visit: impl FnMut(&'a $($mut)? Expr)) {
                match &$($mut)? self.kind {
                    ExprKind::Literal(_)
                    | ExprKind::Lambda(_)
                    | ExprKind::Read(_)
                    | ExprKind::SetCapture(_)
                    | ExprKind::Variables { .. }
                    | ExprKind::Meta
                    | ExprKind::Break
                    | ExprKind::Continue
                    | ExprKind::Raise(None)
                    | ExprKind::Fail { .. }
                    | ExprKind::Import(_) => {}
                    ExprKind::Assign { value: only, .. }
                    | ExprKind::Unary { operand: only, .. }
                    | ExprKind::TypeOf(only)
                    | ExprKind::ComputedImport { call: only, .. }
                    | ExprKind::Attribute { object: only, .. }
                    | ExprKind::Super { instance: only, .. }
                    | ExprKind::Repeat(only)
                    | ExprKind::Return(only)
                    | ExprKind::Raise(Some(only)) => visit(only),
                    ExprKind::Binary { left: first, right: second, .. }
                    | ExprKind::Compare { left: first, right: second, .. }
                    | ExprKind::Logical { left: first, right: second, .. }
                    | ExprKind::SetAttribute { object: first, value: second, .. }
                    | ExprKind::Index { object: first, key: second }
                    | ExprKind::While { condition: first, body: second } => {
                        visit(first);
                        visit(second);
                    }
                    ExprKind::Slice { start: first, stop: second, step: third }
                    | ExprKind::SetIndex { object: first, key: second, value: third } => {
                        visit(first);
                        visit(second);
                        visit(third);
                    }
                    ExprKind::FString(parts) => {
                        for part in parts {
                            if let FStringPart::Field { value, .. } = part {
                                visit(value);
                            }
                        }
                    }
                    ExprKind::Collection { items, .. } => {
                        for item in items {
                            visit(&$($mut)? item.value);
                        }
                    }
                    ExprKind::Dict(entries) => {
                        for entry in entries {
                            match entry {
                                Entry::Pair { key, value } => {
                                    visit(key);
                                    visit(value);
                                }
                                Entry::Spread(value) | Entry::Source(value) => visit(value),
                            }
                        }
                    }
                    ExprKind::Call(call) => {
                        visit(&$($mut)? call.callee);
                        call.args.$args(visit);
                    }
                    ExprKind::MethodCall(call) => {
                        visit(&$($mut)? call.receiver);
                        call.args.$args(visit);
                    }
                    ExprKind::Broadcast { target, broadcast } => {
                        visit(target);
                        if let Some(operand) = broadcast.$operand() {
                            visit(operand);
                        }
                    }
                    ExprKind::Nd { args, .. } => args.$args(visit),
                    ExprKind::Sequence(exprs) => {
                        for expr in exprs {
                            visit(expr);
                        }
                    }
                    ExprKind::Scope(scope) => visit(&$($mut)? scope.body),
                    ExprKind::If { branches, otherwise } => {
                        for branch in branches {
                            visit(&$($mut)? branch.condition);
                            visit(&$($mut)? branch.body);
                        }
                        visit(otherwise);
                    }
                    ExprKind::For(each) => {
                        visit(&$($mut)? each.iterable);
                        visit(&$($mut)? each.body);
                    }
                    ExprKind::Match { subject, arms } => {
                        visit(subject);
                        for arm in arms {
                            for pattern in &$($mut)? arm.alternatives {
                                pattern.$pattern(&mut visit);
                            }
                            if let Some(guard) = &$($mut)? arm.guard {
                                visit(guard);
                            }
                            visit(&$($mut)? arm.body);
                        }
                    }
                    ExprKind::Try(attempt) => {
                        visit(&$($mut)? attempt.body);
                        for handler in &$($mut)? attempt.handlers {
                            visit(&$($mut)? handler.body);
                        }
                        if let Some(finally) = &$($mut)? attempt.finally {
                            visit(finally);
                        }
                    }
                    ExprKind::With(with) => {
                        visit(&$($mut)? with.manager);
                        visit(&$($mut)? with.body);
                    }
                    ExprKind::Declare(declare) => {
                        for default in &$($mut)? declare.defaults {
                            visit(default);
                        }
                        for parent in &$($mut)? declare.parents {
                            visit(parent);
                        }
                    }
                }
            }
        }

        impl Args {
            pub fn $args<'a>(&'a $($mut)? self, mut visit: impl FnMut(&'a $($mut)? Expr)) {
                for value in &$($mut)? self.positional {
                    visit(value);
                }
                for (_, value) in &$($mut)? self.keywords {
                    visit(value);
                }
            }
        }

        impl Pattern {
            pub fn $pattern<'a>(&'a $($mut)? self, visit: &mut impl FnMut(&'a $($mut)? Expr)) {
                match self {
                    Pattern::Wildcard | Pattern::Capture(_) => {}
                    Pattern::Literal(expr) | Pattern::Variant { owner: expr, .. } | Pattern::Struct { owner: expr, .. } => {
                        visit(expr)
                    }
                    Pattern::Sequence { items, .. } => {
                        for item in items {
                            item.$pattern(visit);
                        }
                    }
                }
            }
        }

        impl Function {
            /// Visits the defaults of the parameters, then the body.
            pub fn $root<'a>(&'a $($mut)? self, mut visit: impl FnMut(&'a $($mut)? Expr)) {
                for param in &$($mut)? self.params {
                    if let Some(default) = &$($mut)? param.default {
                        visit(default);
                    }
                }
                visit(&$($mut)? self.body);
            }
        }
    };
}

visitors!(for_each_child, for_each_value, for_each_expr, operand, for_each_root);
visitors!(for_each_child_mut, for_each_value_mut, for_each_expr_mut, operand_mut, for_each_root_mut, mut);

impl Target {
    /// Visits the variables stored to, from left to right.
    pub fn for_each_variable(&self, visit: &mut impl FnMut(Variable)) {
        match self {
            Target::Variable(variable) => visit(*variable),
            Target::Unpack { slots, .. } => slots.iter().for_each(|slot| slot.for_each_variable(visit)),
        }
    }

    pub fn for_each_variable_mut(&mut self, visit: &mut impl FnMut(&mut Variable)) {
        match self {
            Target::Variable(variable) => visit(variable),
            Target::Unpack { slots, .. } => slots.iter_mut().for_each(|slot| slot.for_each_variable_mut(visit)),
        }
    }
}
