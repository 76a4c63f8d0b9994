//! Assignment statements: definitions, decorators, unpacking and chains.

use super::function::Role;
use super::*;

/// A target whose object and key have been resolved. Names wait until the value has been.
enum Place<'a> {
    Binder(&'a ast::Binder),
    Attribute { object: Box<Expr>, name: String, span: Span },
    Index { object: Box<Expr>, key: Box<Expr>, span: Span },
}

/// The lambda within a nest of calls that each have one positional argument.
fn innermost_lambda(mut expr: &Expr) -> Option<FunctionId> {
    loop {
        let args = match &expr.kind {
            ExprKind::Lambda(function) => return Some(*function),
            ExprKind::Call(call) => &call.args,
            ExprKind::MethodCall(call) => &call.args,
            _ => return None,
        };
        let [only] = &args.positional[..] else { return None };
        expr = only;
    }
}

impl<'a> Resolver<'a, '_> {
    pub(super) fn assignment(&mut self, statement: &'a ast::Assign, span: Span) -> Expr {
        if let Some((name, lambda)) = statement.as_definition() {
            let function = self.function(lambda, name.text.clone(), Role::Definition(&name.text));
            let closure = Expr::new(ExprKind::Lambda(function), statement.value.span);
            return Expr { span, ..assign(self.store(&name.text, name.span), closure) };
        }
        let [target] = &statement.targets[..] else {
            return self.chained(statement, span);
        };
        let place = self.place(target);
        let value = self.decorated(statement);
        if let (Place::Binder(ast::Binder::Name(name)), Some(function)) = (&place, innermost_lambda(&value)) {
            self.loader.program.functions[function].decorated_name = Some(name.text.clone());
        }
        let store = Expr { span, ..self.store_in(place, value) };
        match last_of_flat_unpacking(&store) {
            Some(last) => sequence(vec![store, load(last, span)], span),
            None => store,
        }
    }

    /// `a = b[i] = value`: the objects and keys from left to right, the value, then the stores from
    /// right to left.
    fn chained(&mut self, statement: &'a ast::Assign, span: Span) -> Expr {
        let mut steps = Vec::new();
        let mut places = Vec::new();
        for target in &statement.targets {
            let mut place = self.place(target);
            if let Place::Attribute { object, .. } | Place::Index { object, .. } = &mut place {
                steps.push(self.hold("<object>", object));
            }
            if let Place::Index { key, .. } = &mut place {
                steps.push(self.hold("<key>", key));
            }
            places.push(place);
        }
        let mut value = self.expr(&statement.value);
        steps.push(self.hold("<value>", &mut value));
        for place in places.into_iter().rev() {
            steps.push(self.store_in(place, value.clone()));
        }
        steps.push(value);
        sequence(steps, span)
    }

    /// Replaces `expr` with a read of a new temporary, and returns the assignment that fills it.
    pub(super) fn hold(&mut self, name: &str, expr: &mut Expr) -> Expr {
        let temporary = Variable::Local(self.frame().temporary(name, expr.span));
        assign(temporary, std::mem::replace(expr, load(temporary, expr.span)))
    }

    fn decorated(&mut self, statement: &'a ast::Assign) -> Expr {
        let decorators: Vec<Expr> = statement.decorators.iter().map(|name| self.read_name(name)).collect();
        decorators.into_iter().rfold(self.expr(&statement.value), |value, callee| {
            let span = callee.span;
            let args = Args { positional: vec![value], keywords: Vec::new() };
            Expr::new(ExprKind::Call(Box::new(Call { callee, args, result_check: None, is_tail: false })), span)
        })
    }

    fn place(&mut self, target: &'a ast::Target) -> Place<'a> {
        match target {
            ast::Target::Binder(binder) => Place::Binder(binder),
            ast::Target::Attribute { object, name, span } => {
                Place::Attribute { object: self.boxed(object), name: name.text.clone(), span: *span }
            }
            ast::Target::Index { object, key, span } => {
                Place::Index { object: self.boxed(object), key: self.boxed(key), span: *span }
            }
        }
    }

    fn store_in(&mut self, place: Place<'a>, value: Expr) -> Expr {
        let value = Box::new(value);
        match place {
            Place::Binder(binder) => {
                let (ast::Binder::Name(ast::Name { span, .. })
                | ast::Binder::Star(ast::Name { span, .. })
                | ast::Binder::Unpack { span, .. }) = *binder;
                let target = target(binder, &mut |name| self.store(&name.text, name.span));
                Expr::new(ExprKind::Assign { value, target }, span)
            }
            Place::Attribute { object, name, span } => Expr::new(ExprKind::SetAttribute { object, name, value }, span),
            Place::Index { object, key, span } => Expr::new(ExprKind::SetIndex { object, key, value }, span),
        }
    }
}

pub(super) fn target<'a>(binder: &'a ast::Binder, bind: &mut impl FnMut(&'a ast::Name) -> Variable) -> Target {
    match binder {
        ast::Binder::Name(name) | ast::Binder::Star(name) => Target::Variable(bind(name)),
        ast::Binder::Unpack { slots, .. } => Target::Unpack {
            slots: slots.iter().map(|slot| target(slot, bind)).collect(),
            rest: slots.iter().position(|slot| matches!(slot, ast::Binder::Star(_))),
        },
    }
}

/// An unpacking into names alone has the value of its last item.
fn last_of_flat_unpacking(store: &Expr) -> Option<Variable> {
    let ExprKind::Assign { target: Target::Unpack { slots, rest: None }, .. } = &store.kind else {
        return None;
    };
    slots.iter().try_fold(None, |_, slot| match slot {
        Target::Variable(variable) => Some(Some(*variable)),
        Target::Unpack { .. } => None,
    })?
}
