//! Makes the nodes of expressions and statements for the grammar's actions, and refuses the
//! arrangements that the grammar lets through in order to describe them better.

use super::ast::*;
use super::{Result, refuse};
use crate::source::{SourceFile, Span};

/// Turns the parser's offsets into spans and text.
pub struct Builder<'a> {
    pub source: &'a SourceFile,
}

impl Builder<'_> {
    pub fn span(&self, start: u32, end: u32) -> Span {
        Span::new(self.source.id, start, end)
    }

    pub fn text(&self, span: Span) -> String {
        self.source.slice(span).to_owned()
    }

    pub fn name(&self, start: u32, end: u32) -> Name {
        let span = self.span(start, end);
        Name { text: self.text(span), span }
    }

    pub fn file(&self, stmts: Vec<Stmt>) -> File {
        File { body: Block { stmts, span: self.span(0, self.source.text.len() as u32) } }
    }

    pub fn expr(&self, start: u32, kind: ExprKind, end: u32) -> Expr {
        Expr { kind, span: self.span(start, end) }
    }

    pub fn unary(&self, start: u32, op: UnaryOp, operand: Expr, end: u32) -> Expr {
        self.expr(start, ExprKind::Unary { op, operand: Box::new(operand) }, end)
    }

    pub fn binary(&self, start: u32, left: Expr, op: BinaryOp, right: Expr, end: u32) -> Expr {
        self.expr(start, ExprKind::Binary { op, left: Box::new(left), right: Box::new(right) }, end)
    }
}

/// A value, with its keyword if it has one.
pub type Argument = (Option<Name>, Expr);

pub fn args(arguments: Vec<Argument>) -> Result<Args> {
    let mut args = Args::default();
    for (keyword, value) in arguments {
        match keyword {
            Some(name) => args.keywords.push((name, value)),
            None if args.keywords.is_empty() => args.positional.push(value),
            None => {
                return refuse(
                    "a positional argument cannot follow a keyword argument",
                    value.span,
                    "move it before them, or name it too",
                );
            }
        }
    }
    Ok(args)
}

pub enum DictArgument {
    Argument(Argument),
    Entry(Entry),
}

pub fn dict_entries(arguments: Vec<DictArgument>) -> Result<Vec<Entry>> {
    let entry = |(position, argument)| match argument {
        DictArgument::Entry(entry) => Ok(entry),
        DictArgument::Argument((Some(Name { text, span }), value)) => {
            Ok(Entry::Pair { key: Expr { kind: ExprKind::Literal(Literal::Str(text)), span }, value })
        }
        DictArgument::Argument((None, source)) if position == 0 => Ok(Entry::Source(source)),
        DictArgument::Argument((None, other)) => refuse(
            "only the first argument of `dict` can be a plain value",
            other.span,
            "the others are `name=value`, `(key, value)` or `**mapping`",
        ),
    };
    arguments.into_iter().enumerate().map(entry).collect()
}

pub fn index(object: Expr, keys: Vec<Expr>, span: Span) -> ExprKind {
    let key = match <[Expr; 1]>::try_from(keys) {
        Ok([key]) => key,
        Err(keys) => {
            let items = keys.into_iter().map(|value| Item { spread: false, value }).collect();
            Expr { kind: ExprKind::Collection { kind: CollectionKind::Tuple, items }, span }
        }
    };
    ExprKind::Index { object: Box::new(object), key: Box::new(key) }
}

/// `.[~> f]` parses as a map of the expression `~> f`, but is a form of its own.
pub fn map(op: BroadcastOp) -> Broadcast {
    match op {
        BroadcastOp::Expr(Expr { kind: ExprKind::NdLift { op: NdOp::Map, function }, .. }) => {
            Broadcast::Nd { op: NdOp::Map, function: *function }
        }
        op => Broadcast::Map(op),
    }
}

pub enum Parameter {
    Plain(Param),
    Rest(Name),
}

/// A function without its body.
pub struct Signature {
    pub params: Vec<Param>,
    pub rest: Option<Name>,
    result: Option<Type>,
}

impl Signature {
    pub fn new(parameters: Vec<Parameter>, result: Option<Type>) -> Result<Self> {
        let mut signature = Self { params: Vec::with_capacity(parameters.len()), rest: None, result };
        for parameter in parameters {
            if let Some(rest) = &signature.rest {
                return refuse(format!("`*{}` must be the last parameter", rest.text), rest.span, "move it to the end");
            }
            match parameter {
                Parameter::Plain(param) => signature.params.push(param),
                Parameter::Rest(name) => signature.rest = Some(name),
            }
        }
        Ok(signature)
    }

    pub fn with_body(self, body: Block, span: Span) -> Lambda {
        Lambda { params: self.params, rest: self.rest, result: self.result, body, span }
    }
}

pub fn union_type(members: Vec<Type>) -> Type {
    match <[Type; 1]>::try_from(members) {
        Ok([only]) => only,
        Err(members) => {
            Type { span: members[0].span.to(members[members.len() - 1].span), kind: TypeKind::Union(members) }
        }
    }
}

/// Reads the expression on the left of `=` as a place.
pub fn target(expr: Expr) -> Result<Target> {
    let span = expr.span;
    check_target_head(&expr)?;
    match expr.kind {
        ExprKind::Name(text) => Ok(Target::Binder(Binder::Name(Name { text, span }))),
        ExprKind::Attribute { object, name } => Ok(Target::Attribute { object: *object, name, span }),
        ExprKind::Index { object, key } => Ok(Target::Index { object: *object, key: *key, span }),
        other => {
            let hint = match other {
                ExprKind::Call { .. } => "a function is written `name = (a, b) => { ... }`",
                ExprKind::Literal(Literal::Bool(_) | Literal::None) => "a keyword cannot be the name of a variable",
                _ => "to compare two values, write `==`",
            };
            refuse("only a name, an attribute or an item can be assigned", span, hint)
        }
    }
}

/// A place starts with a name, a block or parentheses; not with a literal, a collection literal or a call.
fn check_target_head(target: &Expr) -> Result<()> {
    let mut suffixed = target;
    while let Some(inner) = suffixed.before_suffix() {
        let in_parentheses = inner.span.start > suffixed.span.start;
        let head = match (&inner.kind, &suffixed.kind) {
            _ if in_parentheses => break,
            (ExprKind::Name(_), ExprKind::Call { .. }) if suffixed.span != target.span => Some(suffixed),
            (ExprKind::Literal(_) | ExprKind::FString(_) | ExprKind::Collection { .. } | ExprKind::Dict(_), _) => {
                Some(inner)
            }
            _ => None,
        };
        if let Some(head) = head {
            let message = "the target of an assignment cannot start with a call or a literal";
            return refuse(message, head.span, "put it in parentheses: `(g())[0] = 1`");
        }
        suffixed = inner;
    }
    Ok(())
}

pub fn handler(binding: Option<Name>, mut types: Vec<Name>, body: Block, span: Span) -> Result<Handler> {
    if matches!(&types[..], [only] if only.text == "_") {
        types.clear();
    }
    match binding.iter().chain(&types).find(|name| name.text == "_") {
        Some(wildcard) => refuse(
            "in a handler, `_` catches everything and stands alone before `=>`",
            wildcard.span,
            "write `_ => { ... }`, or `e: Exception => { ... }` to get the message",
        ),
        None => Ok(Handler { binding, types, body, span }),
    }
}

pub fn pragma(arguments: Vec<Argument>) -> Result<Pragma> {
    let Args { positional, keywords } = args(arguments)?;
    if let ([], [(option, _), ..]) = (&positional[..], &keywords[..]) {
        return refuse(
            "a pragma starts with the name of its directive, as a string",
            option.span,
            "write `pragma(\"optimize\", 3)`",
        );
    }
    Ok(Pragma {
        args: positional.into_iter().map(setting).collect::<Result<_>>()?,
        options: keywords.into_iter().map(|(name, value)| Ok((name, setting(value)?))).collect::<Result<_>>()?,
    })
}

fn setting(Expr { kind, span }: Expr) -> Result<Setting> {
    let value = match kind {
        ExprKind::Literal(Literal::Str(text)) => SettingValue::Str(text),
        ExprKind::Literal(Literal::Int(int)) => SettingValue::Int(int),
        ExprKind::Literal(Literal::Bool(flag)) => SettingValue::Bool(flag),
        ExprKind::Attribute { object, name } if matches!(object.kind, ExprKind::Name(_)) => {
            SettingValue::Str(name.text)
        }
        _ => {
            return refuse(
                "the arguments of `pragma` are not expressions",
                span,
                "write a string, an unsigned integer, `True`, `False` or a constant such as `ND.thread`",
            );
        }
    };
    Ok(Setting { value, span })
}
