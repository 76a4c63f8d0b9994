//! Walks a file, keeps track of what is known, and holds each value to what is asked of it.

use catnipc_syntax::ast::*;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::Span;
use catnipc_syntax::visit::{self, Visitor};
use foldhash::HashMap;

use super::declared::{Declared, Slot};
use super::exhaustive;
use super::infer::{self, Knowledge};
use super::name_usage::NameUsage;
use super::ty::{Sharing, Ty};
use super::variables::Variables;

pub fn check<'ast>(file: &'ast File, name_usage: &'ast NameUsage<'ast>) -> Vec<Diagnostic> {
    let known = Knowledge { declared: Declared::default(), variables: Variables::new(name_usage, file.body.span) };
    let mut checker = Checker { name_usage, known, demands: HashMap::default(), diagnostics: Vec::new() };
    checker.block(&file.body);
    checker.diagnostics
}

struct Checker<'ast> {
    name_usage: &'ast NameUsage<'ast>,
    known: Knowledge<'ast>,
    /// By the span of an expression that the walk has yet to reach, and where it will know its type.
    demands: HashMap<Span, Demand<'ast>>,
    diagnostics: Vec<Diagnostic>,
}

/// What is asked of a value, and by what.
#[derive(Clone)]
struct Demand<'ast> {
    ty: Ty<'ast>,
    role: Role,
}

#[derive(Clone)]
enum Role {
    Argument {
        parameter: String,
        callee: String,
    },
    /// The default of `parameter 'n'` or `struct field 'n'`.
    Default {
        of: String,
    },
    Result,
}

const E300: &str = "E300";

impl<'ast> Checker<'ast> {
    fn demand(&mut self, value: &Expr, ty: &Ty<'ast>, role: impl FnOnce() -> Role) {
        if *ty != Ty::Unknown {
            self.demands.insert(value.span, Demand { ty: ty.clone(), role: role() });
        }
    }

    fn satisfy(&mut self, Demand { ty: wanted, role }: Demand<'ast>, found: &Ty<'ast>, sharing: Sharing, span: Span) {
        if found.fits(&wanted, sharing, &self.known.declared) {
            return;
        }
        let message = match role {
            Role::Argument { parameter, callee } => {
                format!("argument '{parameter}' of '{callee}' expects '{wanted}' but got '{found}'")
            }
            Role::Default { of } => format!("Type mismatch: {of} declared '{wanted}' but value has type '{found}'"),
            Role::Result => {
                format!("Type mismatch: function declared return type '{wanted}' but body produces '{found}'")
            }
        };
        let hint = if found.fits(&wanted, Sharing::Fresh, &self.known.declared) {
            "a list, set or dict that is not written in place must have exactly the annotated item types".to_owned()
        } else {
            format!("give a value of type `{wanted}`, or change the annotation")
        };
        self.diagnostics.push(Diagnostic::error(E300, message, span, hint));
    }

    fn demand_arguments(&mut self, callee: &'ast Expr, args: &'ast Args, call: Span) {
        let (name, slots, positions_are_known) = match &callee.kind {
            ExprKind::Name(name) => {
                if let Some(callback @ Ty::Function(..)) = self.known.variables.constant_parameter(name) {
                    return self.demand_callback_arguments(name, callback.clone(), args, call);
                } else if let Some(function) = self.name_usage.unique_function(name) {
                    // It may be called before any type is declared, so it knows none.
                    (name.clone(), Declared::default().slots(&function.params), true)
                } else if let Some(declared) = self.known.declared.structure(name)
                    && self.name_usage.is_only_called(name)
                {
                    (name.clone(), declared.fields.clone(), declared.positions_are_known)
                } else {
                    return;
                }
            }
            _ => match self.known.variant(callee) {
                Some(variant) => (format!("{}.{}", variant.owner, variant.name), variant.fields.to_vec(), true),
                None => return,
            },
        };
        for (slot, value) in infer::bind(if positions_are_known { &slots } else { &[] }, &slots, args) {
            if let Some(Slot { param, ty }) = slot {
                self.demand(value, ty, || Role::Argument { parameter: param.name.text.clone(), callee: name.clone() });
            }
        }
    }

    fn demand_callback_arguments(&mut self, name: &str, callback: Ty<'ast>, args: &'ast Args, call: Span) {
        let Ty::Function(params, _) = &callback else { return };
        let (wanted, given) = (params.len(), args.positional.len());
        if wanted != given || !args.keywords.is_empty() {
            let keywords = if args.keywords.is_empty() { "" } else { " plus keyword(s)" };
            let message =
                format!("call to '{name}' of type '{callback}' expects {wanted} argument(s) but got {given}{keywords}");
            let hint = "pass one argument, by position, for each type in its annotation";
            return self.diagnostics.push(Diagnostic::error(E300, message, call, hint));
        }
        for (number, (value, ty)) in (1..).zip(args.positional.iter().zip(params)) {
            self.demand(value, ty, || Role::Argument { parameter: format!("#{number}"), callee: name.to_owned() });
        }
    }

    /// Asks `ty` of the last statement of `block`, through blocks, branches, arms and `return`.
    fn demand_result(&mut self, block: &'ast Block, ty: &Ty<'ast>) {
        let Some(last) = block.stmts.last() else { return };
        let value = match &last.kind {
            StmtKind::Expr(value) | StmtKind::Return(Some(value)) => value,
            StmtKind::Return(None) => {
                return self.satisfy(
                    Demand { ty: ty.clone(), role: Role::Result },
                    &Ty::None,
                    Sharing::Fresh,
                    last.span,
                );
            }
            _ => return,
        };
        match &value.kind {
            ExprKind::Block(block) => self.demand_result(block, ty),
            ExprKind::If { branches, otherwise } => {
                let bodies = branches.iter().map(|branch| &branch.body).chain(otherwise);
                bodies.for_each(|body| self.demand_result(body, ty));
            }
            ExprKind::Match { arms, .. } => arms.iter().for_each(|arm| self.demand_result(&arm.body, ty)),
            _ => self.demand(value, ty, || Role::Result),
        }
    }

    /// Checks the annotation of a parameter or field, and walks its default. Returns its type.
    fn param(&mut self, Param { name, annotation, default }: &'ast Param, is_field: bool) -> Ty<'ast> {
        let described = || format!("{} '{name}'", if is_field { "struct field" } else { "parameter" });
        let ty = self.annotated_type(annotation, described);
        if let Some(default) = default {
            if is_field || default.kind != ExprKind::Literal(Literal::None) {
                self.demand(default, &ty, || Role::Default { of: described() });
            }
            self.expr(default);
        }
        ty
    }

    /// Resolves an annotation, and checks the number of type arguments that it gives to unions.
    fn annotated_type(&mut self, annotation: &'ast Option<Type>, described: impl Fn() -> String) -> Ty<'ast> {
        let mut arity = UnionArity { declared: &self.known.declared, mistakes: Vec::new() };
        if let Some(annotation) = annotation {
            arity.annotation(annotation);
        }
        let hint = "give one for each type parameter of the union, or none";
        let describe = |(mistake, span)| Diagnostic::error(E300, format!("{}: {mistake}", described()), span, hint);
        self.diagnostics.extend(arity.mistakes.into_iter().map(describe));
        self.known.declared.resolve_optional(annotation)
    }

    fn methods(&mut self, methods: &'ast [Method]) {
        methods.iter().filter(|method| !method.is_abstract).for_each(|method| self.lambda(&method.function));
    }

    /// Walks code that may not run, and leaves the variables as they were.
    fn branch(&mut self, walk: impl FnOnce(&mut Self)) {
        let mark = self.known.variables.mark();
        walk(self);
        self.known.variables.undo(mark);
    }

    /// Walks an operand that may be skipped.
    fn optional(&mut self, operand: &'ast Expr) {
        self.expr(operand);
        self.known.variables.forget_assigned(operand.span);
    }

    fn assign(&mut self, Assign { decorators, targets, value }: &'ast Assign) {
        let ty = if decorators.is_empty() { self.known.type_of(value) } else { Ty::Unknown };
        self.expr(value);
        for target in targets {
            match target {
                Target::Binder(Binder::Name(name)) => self.known.variables.assign(&name.text, ty.clone()),
                Target::Binder(Binder::Unpack { span, .. }) => self.known.variables.forget_assigned(*span),
                _ => visit::walk_target(self, target),
            }
        }
    }

    fn arm(&mut self, Arm { patterns, guard, body }: &'ast Arm) {
        // What a guard assigns stays assigned when the next arm is tried.
        if let Some(guard) = guard {
            self.known.variables.forget_assigned(guard.span);
        }
        self.branch(|this| {
            for pattern in patterns {
                this.pattern(pattern);
                this.known.variables.forget_assigned(pattern.span);
            }
            if let Some(guard) = guard {
                this.expr(guard);
            }
            this.block(body);
        });
    }
}

impl<'ast> Visitor<'ast> for Checker<'ast> {
    fn stmt(&mut self, stmt: &'ast Stmt) {
        match &stmt.kind {
            StmtKind::Assign(assign) => self.assign(assign),
            StmtKind::While { .. } => {
                self.known.variables.forget_assigned(stmt.span);
                self.branch(|this| visit::walk_stmt(this, stmt));
            }
            StmtKind::For { iterable, body, .. } => {
                self.expr(iterable);
                self.known.variables.forget_assigned(stmt.span);
                self.branch(|this| this.block(body));
            }
            StmtKind::Try(Try { body, handlers, finally }) => {
                self.branch(|this| this.block(body));
                self.known.variables.forget_assigned(body.span);
                for Handler { binding, body, .. } in handlers {
                    self.branch(|this| {
                        if let Some(name) = binding {
                            this.known.variables.assign(&name.text, Ty::Unknown);
                        }
                        this.block(body);
                    });
                }
                handlers.iter().for_each(|handler| self.known.variables.forget_assigned(handler.span));
                if let Some(block) = finally {
                    self.block(block);
                }
                self.known.variables.forget_assigned(stmt.span);
            }
            StmtKind::With { items, body } => {
                for WithItem { name, value } in items {
                    self.expr(value);
                    self.known.variables.assign(&name.text, Ty::Unknown);
                }
                self.block(body);
                self.known.variables.forget_assigned(stmt.span);
            }
            StmtKind::Struct(declaration) => {
                for field in &declaration.fields {
                    self.param(field, true);
                }
                self.known.declared.add_struct(declaration);
                self.methods(&declaration.methods);
            }
            StmtKind::Trait(declaration) => self.methods(&declaration.methods),
            StmtKind::Enum(declaration) => self.known.declared.add_enum(declaration),
            StmtKind::Union(declaration) => {
                self.known.declared.add_union(declaration);
                self.methods(&declaration.methods);
            }
            _ => visit::walk_stmt(self, stmt),
        }
    }

    fn expr(&mut self, expr: &'ast Expr) {
        if let Some(demand) = self.demands.remove(&expr.span) {
            let sharing =
                if matches!(expr.kind, ExprKind::Collection { .. }) { Sharing::Fresh } else { Sharing::Shared };
            self.satisfy(demand, &self.known.type_of(expr), sharing, expr.span);
        }
        match &expr.kind {
            ExprKind::Call { callee, args } => {
                self.demand_arguments(callee, args, expr.span);
                visit::walk_expr(self, expr);
            }
            ExprKind::Logical { left, right, .. } => {
                self.expr(left);
                self.optional(right);
            }
            ExprKind::Compare { first, links } => {
                self.expr(first);
                links.iter().for_each(|(_, operand)| self.optional(operand));
            }
            ExprKind::Block(block) => {
                let mark = self.known.variables.mark();
                self.block(block);
                self.known.variables.forget_declared(mark);
            }
            ExprKind::If { branches, otherwise } => {
                for Branch { condition, body } in branches {
                    self.expr(condition);
                    self.branch(|this| this.block(body));
                }
                if let Some(body) = otherwise {
                    self.branch(|this| this.block(body));
                }
                self.known.variables.forget_assigned(expr.span);
            }
            ExprKind::Match { subject, arms } => {
                let ty = self.known.type_of(subject);
                self.diagnostics.extend(exhaustive::check(&ty, arms, &self.known.declared, expr.span));
                self.expr(subject);
                arms.iter().for_each(|arm| self.arm(arm));
                self.known.variables.forget_assigned(expr.span);
            }
            _ => visit::walk_expr(self, expr),
        }
    }

    fn lambda(&mut self, lambda: &'ast Lambda) {
        let entry = self.known.variables.enter_function(lambda);
        for param in &lambda.params {
            let ty = self.param(param, false);
            self.known.variables.add_parameter(&param.name.text, ty);
        }
        if let Some(name) = &lambda.rest {
            self.known.variables.add_parameter(&name.text, Ty::Unknown);
        }
        let result = self.annotated_type(&lambda.result, || "return type".to_owned());
        self.demand_result(&lambda.body, &result);
        self.block(&lambda.body);
        self.known.variables.leave_function(entry);
    }
}

/// Finds the unions that an annotation gives a wrong number of type arguments.
struct UnionArity<'d, 'ast> {
    declared: &'d Declared<'ast>,
    mistakes: Vec<(String, Span)>,
}

impl<'ast> Visitor<'ast> for UnionArity<'_, 'ast> {
    fn annotation(&mut self, annotation: &'ast Type) {
        if let TypeKind::Named { name, args } = &annotation.kind
            && let Some(declared) = self.declared.variants(name).filter(|declared| declared.keyword == "union")
            && let (wanted, given @ 1..) = (declared.type_params.len(), args.len())
            && wanted != given
        {
            let mistake = format!("union '{name}' expects {wanted} type argument(s), got {given}");
            self.mistakes.push((mistake, annotation.span));
        }
        visit::walk_annotation(self, annotation);
    }
}
