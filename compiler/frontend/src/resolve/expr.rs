//! Expressions and calls.

use catnipc_abi::metadata::SUPER_ITSELF;

use super::function::Role;
use super::*;

impl<'a> Resolver<'a, '_> {
    pub(super) fn expr(&mut self, expr: &'a ast::Expr) -> Expr {
        let span = expr.span;
        let kind = match &expr.kind {
            ast::ExprKind::Literal(literal) => ExprKind::Literal(literal.clone()),
            ast::ExprKind::FString(parts) => ExprKind::FString(parts.iter().map(|part| self.part(part)).collect()),
            ast::ExprKind::Name(name) => {
                self.super_method(expr, SUPER_ITSELF).unwrap_or_else(|| ExprKind::Read(self.read(name).read))
            }
            ast::ExprKind::Collection { kind, items } => {
                let items = items.iter().map(|item| Item { spread: item.spread, value: self.expr(&item.value) });
                ExprKind::Collection { kind: *kind, items: items.collect() }
            }
            ast::ExprKind::Dict(entries) => ExprKind::Dict(entries.iter().map(|entry| self.entry(entry)).collect()),
            ast::ExprKind::Unary { op, operand } => ExprKind::Unary { op: *op, operand: self.boxed(operand) },
            ast::ExprKind::Binary { op, left, right } => {
                ExprKind::Binary { op: *op, left: self.boxed(left), right: self.boxed(right) }
            }
            ast::ExprKind::Logical { op, left, right } => {
                ExprKind::Logical { op: *op, left: self.boxed(left), right: self.optional(|this| this.boxed(right)) }
            }
            ast::ExprKind::Compare { first, links } => self.comparison(first, links).kind,
            ast::ExprKind::Attribute { object, name } => self
                .super_method(object, &name.text)
                .unwrap_or_else(|| ExprKind::Attribute { object: self.boxed(object), name: name.text.clone() }),
            ast::ExprKind::Index { object, key } => {
                ExprKind::Index { object: self.boxed(object), key: self.boxed(key) }
            }
            ast::ExprKind::Slice { start, stop, step } => {
                let [start, stop, step] = [start, stop, step].map(|bound| self.boxed_or_none(bound.as_deref(), span));
                ExprKind::Slice { start, stop, step }
            }
            ast::ExprKind::Call { callee, args } => self.call(callee, args, span),
            ast::ExprKind::Broadcast { target, broadcast } => {
                ExprKind::Broadcast { target: self.boxed(target), broadcast: self.broadcast(broadcast) }
            }
            ast::ExprKind::NdCall { op, args } => ExprKind::Nd { op: *op, args: Box::new(self.args(args)) },
            ast::ExprKind::NdLift { op, function } => {
                let args = Args { positional: vec![self.expr(function)], keywords: Vec::new() };
                ExprKind::Nd { op: *op, args: Box::new(args) }
            }
            ast::ExprKind::Lambda(lambda) => ExprKind::Lambda(self.function(lambda, "<lambda>".into(), Role::Plain)),
            ast::ExprKind::Block(block) => return self.block(block),
            ast::ExprKind::If { branches, otherwise } => self.conditional(branches, otherwise.as_ref(), span),
            ast::ExprKind::Match { subject, arms } => self.match_expr(subject, arms),
        };
        Expr::new(kind, self.own_span(expr))
    }

    /// A link of a chain that goes over several lines starts on its own line, which a traceback then names.
    fn own_span(&self, expr: &ast::Expr) -> Span {
        let link = match &expr.kind {
            ast::ExprKind::Attribute { name, .. } => Some(name.span),
            ast::ExprKind::Call { callee, .. } if let ast::ExprKind::Attribute { name, .. } = &callee.kind => {
                Some(name.span)
            }
            ast::ExprKind::Broadcast { broadcast, .. } => match &**broadcast {
                // Arithmetic stages are fused only if they report one line.
                ast::Broadcast::Map(ast::BroadcastOp::Binary(..)) => None,
                other => other.operand().map(|operand| operand.span),
            },
            _ => None,
        };
        let line = |span| self.loader.sources.position(span).line;
        link.filter(|&link| line(link) > line(expr.span)).map_or(expr.span, |link| link.to(expr.span))
    }

    pub(super) fn boxed(&mut self, expr: &'a ast::Expr) -> Box<Expr> {
        Box::new(self.expr(expr))
    }

    pub(super) fn boxed_or_none(&mut self, expr: Option<&'a ast::Expr>, span: Span) -> Box<Expr> {
        Box::new(expr.map_or(Expr::none(span), |expr| self.expr(expr)))
    }

    fn part(&mut self, part: &'a ast::FStringPart) -> FStringPart {
        match part {
            ast::FStringPart::Text(text) => FStringPart::Text(text.clone()),
            ast::FStringPart::Field { value, conversion, spec } => {
                FStringPart::Field { value: self.expr(value), conversion: *conversion, spec: spec.clone() }
            }
        }
    }

    fn entry(&mut self, entry: &'a ast::Entry) -> Entry {
        match entry {
            ast::Entry::Pair { key, value } => Entry::Pair { key: self.expr(key), value: self.expr(value) },
            ast::Entry::Spread(mapping) => Entry::Spread(self.expr(mapping)),
            ast::Entry::Source(source) => Entry::Source(self.expr(source)),
        }
    }

    fn call(&mut self, callee: &'a ast::Expr, args: &'a ast::Args, span: Span) -> ExprKind {
        let kind = match &callee.kind {
            ast::ExprKind::Name(name) => {
                if let Some(form) = self.special_form(name, args, span) {
                    return form;
                }
                let binding = self.read(name);
                self.callback_calls.extend(binding.callback.map(|callback| (span, callback)));
                ExprKind::Read(binding.read)
            }
            ast::ExprKind::Attribute { object, name } => match self.super_method(object, &name.text) {
                Some(method) => method,
                None => {
                    let call =
                        MethodCall { receiver: self.expr(object), name: name.text.clone(), args: self.args(args) };
                    return ExprKind::MethodCall(Box::new(call));
                }
            },
            _ => self.expr(callee).kind,
        };
        let is_import = matches!(&callee.kind, ast::ExprKind::Name(name) if name == "import");
        let callee = Expr::new(kind, callee.span);
        let call = Box::new(Call { callee, args: self.args(args), result_check: None, is_tail: false });
        if is_import { self.computed_import(call, args, span) } else { ExprKind::Call(call) }
    }

    /// The calls that are syntax. Only `import` can be rebound.
    fn special_form(&mut self, name: &str, args: &'a ast::Args, span: Span) -> Option<ExprKind> {
        match (name, &args.positional[..], &args.keywords[..]) {
            ("typeof", [value], []) => Some(ExprKind::TypeOf(self.boxed(value))),
            ("globals", [], []) => Some(self.list_globals()),
            ("locals", [], []) => Some(self.list_locals()),
            ("import", ..) => self.import_call(args, span),
            _ => None,
        }
    }

    fn args(&mut self, args: &'a ast::Args) -> Args {
        Args {
            positional: args.positional.iter().map(|value| self.expr(value)).collect(),
            keywords: args.keywords.iter().map(|(name, value)| (name.text.clone(), self.expr(value))).collect(),
        }
    }

    fn broadcast(&mut self, broadcast: &'a ast::Broadcast) -> Box<Broadcast> {
        Box::new(match broadcast {
            ast::Broadcast::Map(op) => Broadcast::Map(self.broadcast_op(op)),
            ast::Broadcast::Filter(op) => Broadcast::Filter(self.broadcast_op(op)),
            ast::Broadcast::Nd { op, function } => Broadcast::Nd { op: *op, function: self.expr(function) },
            ast::Broadcast::Nested(inner) => Broadcast::Nested(self.optional(|this| this.broadcast(inner))),
        })
    }

    fn broadcast_op(&mut self, op: &'a ast::BroadcastOp) -> BroadcastOp {
        match op {
            ast::BroadcastOp::Binary(op, operand) => BroadcastOp::Binary(*op, self.expr(operand)),
            ast::BroadcastOp::Compare(op, operand) => BroadcastOp::Compare(*op, self.expr(operand)),
            ast::BroadcastOp::Logical(op, operand) => BroadcastOp::Logical(*op, self.expr(operand)),
            ast::BroadcastOp::Unary(op) => BroadcastOp::Unary(*op),
            ast::BroadcastOp::Expr(operand) => BroadcastOp::Expr(self.expr(operand)),
        }
    }
}
