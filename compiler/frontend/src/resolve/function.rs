//! Lambdas, definitions and methods.

use super::*;

/// What a function is, besides a lambda.
#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    Plain,
    Definition(&'a str),
    /// `super` works in it.
    InstanceMethod(DeclarationId),
    /// Its body is ignored.
    Abstract,
}

impl<'a> Resolver<'a, '_> {
    pub(super) fn function(&mut self, lambda: &'a ast::Lambda, name: String, role: Role<'a>) -> FunctionId {
        let (parent, membership) = (self.frame().function, self.frame().membership());
        let id = self.loader.add_function(self.module, Some(parent), name, lambda.span);
        let mut frame = Frame::new(id);
        if let Role::Definition(name) = role {
            frame.own_name = Some(name);
            frame.group = membership.map(|membership| membership.group);
        }
        self.frames.push(frame);
        self.open_group(&lambda.body);
        let mut params = Vec::new();
        for param in &lambda.params {
            params.push(self.param(param));
            if let Role::InstanceMethod(declaration) = role {
                self.frame().receiver = Some((declaration, params[0].local));
            }
        }
        if let Some(rest) = &lambda.rest {
            params.push(Param { local: self.declare_param(rest), annotation: None, default: None, is_variadic: true });
        }
        let body = match role {
            Role::Abstract => Expr::none(lambda.body.span),
            _ => self.statements(&lambda.body),
        };
        let body = self.keep_instance(body);
        // Every call starts with its locals unset.
        self.close_group();

        let mut frame = self.frames.pop().expect("it was pushed above");
        let function = &mut self.loader.program.functions[id];
        function.params = params;
        function.result = lambda.result.clone();
        function.locals = std::mem::take(&mut frame.locals);
        function.captures = std::mem::take(&mut frame.captures);
        function.body = body;
        self.finished.push(id);
        if let (Role::Definition(name), Some(membership)) = (role, membership) {
            self.join_group(membership, name, frame);
        }
        id
    }

    fn param(&mut self, param: &'a ast::Param) -> Param {
        let default = param.default.as_ref().map(|default| self.optional(|this| this.expr(default)));
        let local = self.declare_param(&param.name);
        if let Some(Type { kind: TypeKind::Function { result, .. }, .. }) = &param.annotation {
            self.frame().facts[local].callback = Some(self.callbacks.len());
            self.callbacks.push(Callback { result, is_assigned: false });
        }
        Param { local, annotation: param.annotation.clone(), default, is_variadic: false }
    }

    /// A name that two parameters have means the first.
    fn declare_param(&mut self, name: &'a ast::Name) -> LocalId {
        let frame = self.frame();
        let local = match frame.innermost(&name.text) {
            Some(_) => frame.temporary(&name.text, name.span),
            None => frame.declare(&name.text, name.span),
        };
        frame.flow.set(local);
        local
    }

    /// `super.name`, if `object` is the `super` of an instance method.
    pub(super) fn super_method(&mut self, object: &ast::Expr, name: &str) -> Option<ExprKind> {
        let frame = self.frame();
        let (declaration, receiver) = frame.receiver?;
        let is_super = matches!(&object.kind, ast::ExprKind::Name(name) if name == "super");
        (is_super && frame.innermost("super").is_none()).then(|| {
            let instance = Box::new(load(Variable::Local(receiver), object.span));
            ExprKind::Super { declaration, instance, name: name.into() }
        })
    }

    /// If a method assigns its first parameter, keeps a copy of the instance for `super`.
    fn keep_instance(&mut self, mut body: Expr) -> Expr {
        fn redirect(expr: &mut Expr, copy: Variable) {
            match &mut expr.kind {
                ExprKind::Super { instance, .. } => instance.kind = ExprKind::Read(Read::of(copy)),
                _ => expr.for_each_child_mut(|child| redirect(child, copy)),
            }
        }

        let frame = self.frame();
        let Some((_, receiver)) = frame.receiver.filter(|&(_, local)| frame.facts[local].assignment_sites > 0) else {
            return body;
        };
        let span = body.span;
        let copy = Variable::Local(frame.temporary("<instance>", span));
        redirect(&mut body, copy);
        sequence(vec![assign(copy, load(Variable::Local(receiver), span)), body], span)
    }
}
